// Drawing a chart.
#include "app/report/chart.h"

#include "app/report/svg.h"
#include "kernels/runtime/basics.h"

enum {
    PLOT_WIDTH = 540,
    PLOT_HEIGHT = 250,
    LOWEST_PLOT = 110,
    ROWS_WIDTH = 400,
    WIDEST_ROW_TEXT = 300,
    WIDEST_KEY_TEXT = 440,
    NARROWEST_CUT_NAME = 90, // of a period; with less room, too little of it would be left
    DOT_PITCH = 6,           // between the series of one row
    CROWDED_POINTS = 300     // above this, marks are small and have no tooltip
};

// Okabe and Ito's colours, which all common kinds of colour blindness tell apart.
static const char *const colours[STYLE_COUNT] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                 "#e69f00", "#56b4e9", "#999999", "#000000"};
static const char *const fills[STYLE_COUNT] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                               "#e69f00", "#56b4e9", "#999999", "#f0e442"};

// Paths from the mark's centre: a disc, a square, a diamond, and triangles that point four ways.
static const char *const marks[] = {"m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0z",
                                    "m-3-3h6v6h-6z",
                                    "m0-4.2l4.2 4.2-4.2 4.2-4.2-4.2z",
                                    "m0-4l3.8 7h-7.6z",
                                    "m0 4l3.8-7h-7.6z",
                                    "m4 0l-7 3.8v-7.6z",
                                    "m-4 0l7 3.8v-7.6z"};

typedef struct {
    FILE *out;
    const Chart *chart;
    Frame frame;
    Scale places, values;
    double width, row_height;
    bool is_thumbnail;
} Sheet;

static const char *colour_of(const Chart *chart, const Series *series) {
    return (chart->kind == CHART_STACKS ? fills : colours)[series->style % STYLE_COUNT];
}

static const char *dashes_of(const Series *series) { return series->is_dashed ? " stroke-dasharray='4 3'" : ""; }

static void put_mark(const Sheet *sheet, const Series *series, double x, double y, const Point *point) {
    fprintf(sheet->out, "<path d='M%.1f %.1f%s'%s", x, y, marks[series->style % COUNT_OF(marks)],
            point && point->caveat[0] ? " fill='#fff'" : "");
    if (!point) {
        fputs("/>\n", sheet->out);
        return;
    }
    markup(sheet->out, "><title>%s%s%s: %.4g", point->job, point->job[0] ? ", " : "", series->name, point->value);
    if (point->low < point->high) markup(sheet->out, " (%.4g to %.4g)", point->low, point->high);
    markup(sheet->out, "%s%s</title></path>\n", point->caveat[0] ? "; " : "", point->caveat);
}

static void begin_series(const Sheet *sheet, const Series *series) {
    const char *colour = colour_of(sheet->chart, series);
    fprintf(sheet->out, "<g fill='%s' stroke='%s' stroke-width='1.2'>\n", colour, colour);
}

// Returns its height. It is drawn only if the sheet has a stream.
static double put_key(const Sheet *sheet, double top) {
    const Chart *chart = sheet->chart;
    if (chart->series_count == 1 && chart->series->has_no_marks)
        return sheet->is_thumbnail ? 8 : 10; // the axis names a lone curve
    const double room = fmin(WIDEST_KEY_TEXT, sheet->width - 60);
    double x = SVG_MARGIN, y = top + 12;
    for (const Series *series = chart->series; series < chart->series + chart->series_count; series++) {
        const double sample = series->is_joined ? (sheet->is_thumbnail ? 14 : 32) : 12,
                     width = sample + 5 + fmin(svg_text_width(series->name), room);
        if (x > SVG_MARGIN && x + width > sheet->width - SVG_MARGIN) x = SVG_MARGIN, y += SVG_LINE + 1;
        if (sheet->out) {
            begin_series(sheet, series);
            if (series->is_joined)
                fprintf(sheet->out, "<path d='M%.0f %.0fh%.0f' stroke-width='1.6'%s/>", x, y, sample,
                        dashes_of(series));
            if (chart->kind == CHART_STACKS) {
                fprintf(sheet->out, "<path d='M%.0f %.0fh10v10h-10z'/>", x + 1, y - 5);
            } else if (!series->has_no_marks) {
                put_mark(sheet, series, x + sample / 2, y, NULL);
            }
            fputs("</g>\n", sheet->out);
            svg_text(sheet->out, x + sample + 5, y + 4, "", room, series->name);
        }
        x += width + 14;
    }
    return y + 14 - top;
}

static bool is_shown(const Chart *chart, const Point *point) {
    return is_drawable(point->value, chart->value.is_log) && is_drawable(point->place, chart->place.is_log);
}

static bool has_interval(const Chart *chart, const Point *point) {
    return point->low < point->high && is_drawable(point->low, chart->value.is_log) &&
           is_drawable(point->high, chart->value.is_log);
}

static void put_line(const Sheet *sheet, int index) {
    const Chart *chart = sheet->chart;
    const Series *series = &chart->series[index];
    const bool is_faint = chart->point_count > CROWDED_POINTS && !series->has_no_marks;
    fprintf(sheet->out, "<path fill='none' stroke-linejoin='round' stroke-width='%s'%s d='", is_faint ? ".5" : "1.6",
            dashes_of(series));
    bool is_down = false;
    for (const Point *point = chart->points; point < chart->points + chart->point_count; point++) {
        if (point->series != index) continue;
        if (is_shown(chart, point))
            fprintf(sheet->out, "%c%.1f %.1f", is_down && !point->starts_line ? 'L' : 'M',
                    scale_place(&sheet->places, point->place), scale_place(&sheet->values, point->value));
        is_down = is_shown(chart, point);
    }
    fputs("'/>\n", sheet->out);
}

static double middle_of_row(const Sheet *sheet, double row) {
    return sheet->frame.top + (row + 0.5) * sheet->row_height;
}

typedef struct {
    double x, y;
} Spot;

// Where a value would lie at the place of a point.
static Spot spot_of(const Sheet *sheet, const Point *point, double value) {
    const Chart *chart = sheet->chart;
    const double along = scale_place(&sheet->values, value);
    if (chart->kind == CHART_PLOT) return (Spot){scale_place(&sheet->places, point->place), along};
    return (Spot){along, middle_of_row(sheet, point->place) +
                             DOT_PITCH * (point->series - (double)(chart->series_count - 1) / 2)};
}

static void put_intervals(const Sheet *sheet, int index) {
    const Chart *chart = sheet->chart;
    const char *cap = chart->point_count > CROWDED_POINTS ? ""
                      : chart->kind == CHART_PLOT         ? "m-3 0h6m-3 0"
                                                          : "m0-3v6m0-3";
    fputs("<path fill='none' d='M0 0", sheet->out);
    for (const Point *point = chart->points; point < chart->points + chart->point_count; point++) {
        if (point->series != index || !is_shown(chart, point) || !has_interval(chart, point)) continue;
        const Spot low = spot_of(sheet, point, point->low), high = spot_of(sheet, point, point->high);
        fprintf(sheet->out, "M%.1f %.1f%sL%.1f %.1f%s", low.x, low.y, cap, high.x, high.y, cap);
    }
    fputs("'/>\n", sheet->out);
}

// Thousands of elements would slow a browser, so these are the ends of tiny lines in one path.
static void put_crowd(const Sheet *sheet, int index, bool is_hollowing) {
    const Chart *chart = sheet->chart;
    fprintf(sheet->out, "<path stroke-linecap='%s' %s d='M0 0", chart->series[index].style % 2 ? "square" : "round",
            is_hollowing ? "stroke-width='2' stroke='#fff'" : "stroke-width='3.6'");
    for (const Point *point = chart->points; point < chart->points + chart->point_count; point++) {
        if (point->series != index || !is_shown(chart, point) || (is_hollowing && !point->caveat[0])) continue;
        const Spot spot = spot_of(sheet, point, point->value);
        fprintf(sheet->out, "M%.1f %.1fh.01", spot.x, spot.y);
    }
    fputs("'/>\n", sheet->out);
}

static void put_points(const Sheet *sheet, int index) {
    const Chart *chart = sheet->chart;
    put_intervals(sheet, index);
    if (chart->point_count > CROWDED_POINTS) {
        put_crowd(sheet, index, false);
        put_crowd(sheet, index, true);
        return;
    }
    for (const Point *point = chart->points; point < chart->points + chart->point_count; point++) {
        if (point->series != index || !is_shown(chart, point)) continue;
        const Spot spot = spot_of(sheet, point, point->value);
        put_mark(sheet, &chart->series[index], spot.x, spot.y, point);
    }
}

static void put_series(const Sheet *sheet, int index) {
    const Series *series = &sheet->chart->series[index];
    begin_series(sheet, series);
    if (series->is_joined && sheet->chart->kind == CHART_PLOT) put_line(sheet, index);
    if (!series->has_no_marks) put_points(sheet, index);
    fputs("</g>\n", sheet->out);
}

// Where the bar of a point ends, given where the one before it did.
static double stack_end(const Chart *chart, const Point *point, double end_before) {
    const bool continues = point > chart->points && point[-1].place == point->place;
    return (continues ? end_before : 0) + (is_drawable(point->value, true) ? point->value : 0);
}

static void put_stacks(const Sheet *sheet) {
    const Chart *chart = sheet->chart;
    double end = 0;
    for (const Point *point = chart->points; point < chart->points + chart->point_count; point++) {
        end = stack_end(chart, point, end);
        if (!is_drawable(point->value, true)) continue;
        const Series *series = &chart->series[point->series];
        const double left = scale_place(&sheet->values, end - point->value);
        markup(sheet->out,
               "<rect x='%.2f' y='%.1f' width='%.2f' height='14' fill='%s' stroke='#fff' stroke-width='.4'>"
               "<title>%s: %.3g</title></rect>\n",
               left, middle_of_row(sheet, point->place) - 7, scale_place(&sheet->values, end) - left,
               colour_of(chart, series), series->name, point->value);
    }
}

static void put_rows(const Sheet *sheet) {
    const Frame frame = sheet->frame;
    for (int64_t row = 0; row < sheet->chart->row_count; row++) {
        const double y = middle_of_row(sheet, (double)row);
        const ChartRow *texts = &sheet->chart->rows[row];
        if (row % 2 == 1 && sheet->chart->kind == CHART_DOTS)
            fprintf(sheet->out, "<rect x='%d' y='%.1f' width='%.0f' height='%.0f' fill='#f4f4f4'/>", SVG_MARGIN,
                    y - sheet->row_height / 2, sheet->width - 2 * SVG_MARGIN, sheet->row_height);
        svg_text(sheet->out, frame.left - 7, y + 4, SVG_RIGHT, WIDEST_ROW_TEXT, texts->name);
        if (texts->note[0]) svg_text(sheet->out, frame.right + 7, y + 4, "", WIDEST_ROW_TEXT, texts->note);
    }
}

static void find_spans(const Chart *chart, Span *places, Span *values) {
    *places = *values = EMPTY_SPAN;
    if (chart->guide != 0) span_include(values, chart->guide, chart->value.is_log);
    if (chart->value.has_zero || chart->kind == CHART_STACKS) span_include(values, 0, chart->value.is_log);
    double end = 0;
    for (const Point *point = chart->points; point < chart->points + chart->point_count; point++) {
        end = stack_end(chart, point, end);
        span_include(places, point->place, chart->place.is_log);
        if (!is_shown(chart, point)) continue;
        span_include(values, chart->kind == CHART_STACKS ? end : point->value, chart->value.is_log);
        if (!has_interval(chart, point)) continue;
        span_include(values, point->low, chart->value.is_log);
        span_include(values, point->high, chart->value.is_log);
    }
}

static double header_height(const Sheet *sheet) {
    const double title_end =
        sheet->is_thumbnail ? 0 : SVG_MARGIN + svg_title(sheet->out, SVG_MARGIN, sheet->width, sheet->chart->title);
    return title_end + put_key(sheet, title_end);
}

// Frames lie on half pixels, so that their lines are sharp on a screen.
static Sheet lay_out_plot(const Chart *chart, Span places, Span values, bool is_thumbnail) {
    Sheet sheet = {NULL, chart, .width = is_thumbnail ? THUMBNAIL_WIDTH : PLOT_WIDTH, .is_thumbnail = is_thumbnail};
    bool has_marks = false;
    for (int k = 0; k < chart->series_count; k++) has_marks |= !chart->series[k].has_no_marks;
    const double top = header_height(&sheet) + (chart->period_count > 0 ? SVG_LINE : 0) + 0.5;
    const double height = is_thumbnail
                              ? fmax(LOWEST_PLOT, THUMBNAIL_HEIGHT - top - svg_axis_depth(NULL, SIDE_BOTTOM) - 1.5)
                              : PLOT_HEIGHT;
    sheet.values = scale_over(values, chart->value.is_log, 0.06, top + height, top);
    sheet.frame =
        (Frame){SVG_MARGIN + svg_axis_depth(&sheet.values, SIDE_LEFT) + 0.5, top, sheet.width - 25.5, top + height};
    sheet.places = scale_over(places, chart->place.is_log, has_marks ? 0.04 : 0, sheet.frame.left, sheet.frame.right);
    return sheet;
}

static Sheet lay_out_rows(const Chart *chart, Span values) {
    double names = 0, notes = 12;
    for (const ChartRow *row = chart->rows; row < chart->rows + chart->row_count; row++) {
        names = fmax(names, fmin(ceil(svg_text_width(row->name)), WIDEST_ROW_TEXT));
        notes = fmax(notes, fmin(ceil(svg_text_width(row->note)), WIDEST_ROW_TEXT));
    }
    const bool is_stacked = chart->kind == CHART_STACKS;
    const double left = SVG_MARGIN + names + 12.5, right = left + ROWS_WIDTH;
    Sheet sheet = {NULL, chart, .width = ceil(right + 12 + notes + SVG_MARGIN),
                   .row_height = is_stacked ? 20 : fmax(22, (double)(DOT_PITCH * chart->series_count + 8))};
    const double top = header_height(&sheet) + 0.5;
    sheet.frame = (Frame){left, top, right, top + sheet.row_height * (double)chart->row_count};
    sheet.values = scale_over(values, chart->value.is_log, is_stacked ? 0 : 0.05, left, right);
    return sheet;
}

static void put_guide(const Sheet *sheet) {
    const Frame frame = sheet->frame;
    const double place = scale_place(&sheet->values, sheet->chart->guide);
    const bool is_level = sheet->chart->kind == CHART_PLOT;
    fprintf(sheet->out, "<path stroke='#333' stroke-dasharray='2 3' d='M%.1f %.1f%c%.1f'/>\n",
            is_level ? frame.left : place, is_level ? place : frame.top, is_level ? 'H' : 'V',
            is_level ? frame.right : frame.bottom);
}

// Every other one is shaded, and each has its name above it if there is room. The first may use the margin.
static void put_periods(const Sheet *sheet) {
    const Chart *chart = sheet->chart;
    const Frame frame = sheet->frame;
    for (int64_t k = 0; k < chart->period_count; k++) {
        const double left = fmax(frame.left, scale_place(&sheet->places, chart->periods[k].start));
        const double right = k + 1 < chart->period_count
                                 ? fmin(frame.right, scale_place(&sheet->places, chart->periods[k + 1].start))
                                 : frame.right;
        if (!(left < right)) continue;
        markup(sheet->out,
               "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s' stroke='#bbb'><title>%s</title></rect>\n",
               left, frame.top - SVG_LINE, right - left, frame.bottom - frame.top + SVG_LINE,
               k % 2 ? "#f1f1f1" : "#fff", chart->periods[k].name);
        const char *name = chart->periods[k].name;
        const double width = svg_text_width(name);
        if (right - left >= fmin(width, NARROWEST_CUT_NAME)) {
            svg_text(sheet->out, (left + right) / 2, frame.top - 4, SVG_CENTRED, right - left, name);
        } else if (k == 0 && width + SVG_MARGIN <= right) {
            svg_text(sheet->out, right - 2, frame.top - 4, SVG_RIGHT, INFINITY, name);
        }
    }
}

static void put_chart(FILE *out, const Chart *chart, bool is_thumbnail) {
    Span places, values;
    find_spans(chart, &places, &values);
    const bool is_plot = chart->kind == CHART_PLOT;
    Sheet sheet = is_plot ? lay_out_plot(chart, places, values, is_thumbnail) : lay_out_rows(chart, values);
    sheet.out = out;
    const double foot = sheet.frame.bottom + svg_axis_depth(&sheet.values, SIDE_BOTTOM) + 4;
    const char *footnote = is_thumbnail ? NULL : chart->footnote;
    svg_begin(out, sheet.width, is_thumbnail ? foot - 2.5 : foot + svg_footnote(NULL, foot, sheet.width, footnote) + 6,
              chart->title);
    header_height(&sheet);
    if (is_plot) put_periods(&sheet);
    if (is_plot) svg_axis(out, sheet.frame, &sheet.places, SIDE_BOTTOM, true, chart->place.label);
    if (!is_plot) put_rows(&sheet);
    svg_axis(out, sheet.frame, &sheet.values, is_plot ? SIDE_LEFT : SIDE_BOTTOM, true,
             is_thumbnail ? "" : chart->value.label);
    if (is_thumbnail) // the label must not reach up into the key
        svg_upright_text(out, SVG_MARGIN + 11.5, (sheet.frame.top + sheet.frame.bottom) / 2,
                         sheet.frame.bottom - sheet.frame.top + 14, chart->value.label);
    if (chart->guide != 0) put_guide(&sheet);
    if (chart->kind == CHART_STACKS) put_stacks(&sheet);
    svg_frame(out, sheet.frame);
    for (int k = 0; chart->kind != CHART_STACKS && k < chart->series_count; k++) put_series(&sheet, k);
    svg_footnote(out, foot, sheet.width, footnote);
    svg_end(out);
}

void chart_put_svg(FILE *out, const Chart *chart) { put_chart(out, chart, false); }
void chart_put_thumbnail(FILE *out, const Chart *chart) { put_chart(out, chart, true); }
