#include "app/report/raster.h"

#include "app/output/csv.h"
#include "app/report/png.h"
#include "app/report/svg.h"
#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"

enum { LEVELS = 127, ANCHORS = 9, WIDEST = 370, TALLEST = 280, NARROWEST = 90, BAR_WIDTH = 12, RANKED_VALUES = 4001 };
enum { CELLS_AT_ONCE = 1 << 14 };

// A few values far above the rest, as near a source, would leave everything else blank.
#define KEPT_SHARE 0.99
#define OUTLIER_FACTOR 5.0

// A direct wave fills up to a tenth of a shot gather. Where the rest is silent, the clip stays at a share of the peak.
#define GATHER_KEPT_SHARE 0.9
#define LEAST_GATHER_CLIP 0.002

// Of an image's range. A background that varies by less is constant but for rounding.
#define ROUNDING_SHARE 1e-7

// Viridis, and ColorBrewer's blue to red. Both are safe for colour-blind readers.
static const uint32_t rising[ANCHORS] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                         0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
static const uint32_t diverging[ANCHORS] = {0x2166ac, 0x4393c3, 0x92c5de, 0xd1e5f0, 0xf7f7f7,
                                            0xfddbc7, 0xf4a582, 0xd6604d, 0xb2182b};

typedef struct {
    Span span;
    bool is_signed, is_clipped, has_gaps;
    double saturated; // the share of the values that a stretch leaves outside the span
} Colouring;

static double usual_magnitude(const double *values, int64_t count, double share) {
    double sizes[RANKED_VALUES];
    size_t found = 0;
    for (int64_t k = 0; k < count; k += divide_up(count, RANKED_VALUES) | 1) {
        if (is_drawable(values[k], false)) sizes[found++] = fabs(values[k]);
    }
    sort_values(sizes, found);
    return found ? sizes[(size_t)(share * (double)found)] : 0;
}

static void narrow_span(const double *values, int64_t count, Span span, Colouring *colouring) {
    colouring->span = span;
    for (int64_t k = 0; k < count; k++)
        colouring->saturated += (values[k] < span.least || values[k] > span.most) / (double)count;
}

// From a little under the background's noise to well above it, or to all but the brightest values.
static void stretch(const double *values, int64_t count, Colouring *colouring) {
    double ranked[RANKED_VALUES];
    size_t found = 0;
    for (int64_t k = 0; k < count; k += divide_up(count, RANKED_VALUES) | 1) {
        if (is_drawable(values[k], false)) ranked[found++] = values[k];
    }
    if (found == 0) return;
    sort_values(ranked, found);
    const double median = ranked[found / 2], deviation = median - ranked[(size_t)(0.16 * (double)found)];
    const Span whole = colouring->span,
               span = {
                   fmax(whole.least, fmin(median - 3 * deviation, ranked[(size_t)((1 - KEPT_SHARE) * (double)found)])),
                   fmin(whole.most, fmax(median + 10 * deviation, ranked[(size_t)(KEPT_SHARE * (double)found)]))};
    const double width = span.most - span.least, whole_width = whole.most - whole.least;
    if (!(width > ROUNDING_SHARE * whole_width && 2 * width < whole_width)) return;
    narrow_span(values, count, span, colouring);
}

static Colouring choose_colouring(const Raster *raster) {
    const double *values = raster->values;
    const int64_t count = raster->across.count * raster->upright.count;
    Colouring colouring = {EMPTY_SPAN};
    for (int64_t k = 0; k < count; k++) {
        span_include(&colouring.span, values[k], false);
        colouring.has_gaps |= !is_drawable(values[k], false);
    }
    const double below = -colouring.span.least, above = colouring.span.most, largest = fmax(below, above);
    if (raster->is_gather && largest > 0) {
        const double clip = fmax(usual_magnitude(values, count, GATHER_KEPT_SHARE), LEAST_GATHER_CLIP * largest);
        colouring.is_signed = true;
        narrow_span(values, count, (Span){-clip, clip}, &colouring);
        return colouring;
    }
    colouring.is_signed = largest > 0 && fmin(below, above) > 0.15 * largest;
    if (!colouring.is_signed && raster->is_stretched) stretch(values, count, &colouring);
    if (!colouring.is_signed) return colouring;
    const double usual = usual_magnitude(values, count, KEPT_SHARE);
    colouring.is_clipped = largest > OUTLIER_FACTOR * usual && usual > 1e-4 * largest;
    colouring.span = colouring.is_clipped ? (Span){-usual, usual} : (Span){-largest, largest};
    return colouring;
}

// The colour after the levels is the grey of a missing value.
static void fill_palette(const uint32_t anchors[ANCHORS], uint8_t palette[LEVELS + 1][3]) {
    for (int channel = 0; channel < 3; channel++) {
        for (int level = 0; level < LEVELS; level++) {
            const double place = (double)level * (ANCHORS - 1) / (LEVELS - 1);
            const int left = level == LEVELS - 1 ? ANCHORS - 2 : (int)place, shift = 16 - 8 * channel;
            const double from = anchors[left] >> shift & 255, to = anchors[left + 1] >> shift & 255;
            palette[level][channel] = (uint8_t)lround(from + (place - left) * (to - from));
        }
        palette[LEVELS][channel] = 128;
    }
}

static bool put_image(FILE *out, Frame frame, const IndexedImage *image, Error *error) {
    fprintf(out, "<image x='%.1f' y='%.1f' width='%.1f' height='%.1f' preserveAspectRatio='none' ", frame.left,
            frame.top, frame.right - frame.left, frame.bottom - frame.top);
    // Smoothing would pass a coarse grid off as a fine one.
    if (2 * (double)image->columns < frame.right - frame.left || 2 * (double)image->rows < frame.bottom - frame.top)
        fputs("image-rendering='optimizeSpeed' style='image-rendering:pixelated' ", out);
    fputs("xlink:href='", out);
    const bool ok = put_png_address(out, image, error);
    fputs("'/>\n", out);
    svg_frame(out, frame);
    return ok;
}

// An image that is shown at under its own size would blur a star of one pixel away.
static void widen_brightest(uint8_t *pixels, int64_t rows, int64_t columns) {
    for (int64_t row = rows - 2; row >= 0; row--) {
        for (int64_t column = columns - 2; column >= 0; column--) {
            uint8_t *pixel = pixels + row * columns + column;
            uint8_t *const neighbours[] = {pixel + 1, pixel + columns, pixel + columns + 1};
            for (int k = 0; *pixel == LEVELS - 1 && k < COUNT_OF(neighbours); k++) {
                if (*neighbours[k] != LEVELS) *neighbours[k] = LEVELS - 1;
            }
        }
    }
}

static bool put_images(FILE *out, const Raster *raster, const Colouring *colouring, Frame frame, Frame bar,
                       Error *error) {
    const int64_t rows = raster->upright.count, columns = raster->across.count;
    const Scale levels = scale_over(colouring->span, false, 0, 0, LEVELS);
    uint8_t palette[LEVELS + 1][3], ramp[LEVELS];
    fill_palette(colouring->is_signed ? diverging : rising, palette);
    const bool is_level = bar.right - bar.left > bar.bottom - bar.top;
    for (int k = 0; k < LEVELS; k++) ramp[k] = (uint8_t)(is_level ? k : LEVELS - 1 - k);
    Arena arena = {0};
    uint8_t *pixels = ARENA_NEW(&arena, uint8_t, rows *columns);
    bool ok = arena_ok(&arena, error);
    for (int64_t row = 0; ok && row < rows; row++) {
        const double *values = raster->values + (raster->grows_downwards ? row : rows - 1 - row) * columns;
        for (int64_t k = 0; k < columns; k++)
            pixels[row * columns + k] = (uint8_t)(is_drawable(values[k], false)
                                                      ? (int)fmin(fmax(scale_place(&levels, values[k]), 0), LEVELS - 1)
                                                      : LEVELS);
    }
    if (ok && !colouring->is_signed && colouring->saturated > 0 && (double)columns > frame.right - frame.left)
        widen_brightest(pixels, rows, columns);
    ok = ok && put_image(out, frame, &(IndexedImage){rows, columns, pixels, palette[0], LEVELS + 1}, error) &&
         put_image(out, bar, &(IndexedImage){is_level ? 1 : LEVELS, is_level ? LEVELS : 1, ramp, palette[0], LEVELS},
                   error);
    arena_free(&arena);
    return ok;
}

static Span edges_of(const RasterAxis *axis) {
    Span span = EMPTY_SPAN;
    span_include(&span, axis->first - axis->spacing / 2, false);
    span_include(&span, axis->first + axis->spacing * ((double)axis->count - 0.5), false);
    return span;
}

// A scale whose coordinates may fall as well as rise.
static Scale scale_of(const RasterAxis *axis, double from, double to) {
    return axis->spacing < 0 ? scale_over(edges_of(axis), false, 0, to, from)
                             : scale_over(edges_of(axis), false, 0, from, to);
}

bool raster_put_svg(FILE *out, const Raster *raster, Error *error) {
    const Colouring colouring = choose_colouring(raster);
    const Span across = edges_of(&raster->across), upright = edges_of(&raster->upright);
    const double aspect =
        raster->is_to_scale ? (upright.most - upright.least) / (across.most - across.least) : (double)TALLEST / WIDEST;
    const double height = round(fmin(fmax(WIDEST * aspect, NARROWEST), TALLEST)),
                 width = round(fmin(fmax(TALLEST / aspect, NARROWEST), WIDEST));
    Path footnote = format_path("%s", raster->footnote);
    if (raster->is_to_scale && fabs(height / width / aspect - 1) > 0.02)
        text_append(footnote.text, sizeof footnote, " Not to scale.");
    if (colouring.is_clipped) text_append(footnote.text, sizeof footnote, " The largest 1%% of values saturate.");
    if (colouring.saturated > 0)
        text_append(footnote.text, sizeof footnote, " %.2g%% of values saturate.", 100 * colouring.saturated);
    if (colouring.has_gaps)
        text_append(footnote.text, sizeof footnote, " %s",
                    raster->gap_meaning ? raster->gap_meaning : "Grey values are not finite.");

    Scale rows = scale_of(&raster->upright, 0, height), colours = scale_over(colouring.span, false, 0, 0, height);
    const double left = SVG_MARGIN + svg_axis_depth(&rows, SIDE_LEFT) + 0.5, bar_left = left + width + 16,
                 sheet = fmax(400, ceil(bar_left + BAR_WIDTH + svg_axis_depth(&colours, SIDE_RIGHT) + SVG_MARGIN));
    const double top = SVG_MARGIN + svg_title(NULL, SVG_MARGIN, sheet, raster->title) + 12.5, bottom = top + height;
    const Frame frame = {left, top, left + width, bottom}, bar = {bar_left, top, bar_left + BAR_WIDTH, bottom};
    const Scale columns = scale_of(&raster->across, frame.left, frame.right);
    rows = raster->grows_downwards ? scale_of(&raster->upright, top, bottom) : scale_of(&raster->upright, bottom, top);
    colours.from = bottom, colours.to = top;

    const double foot = bottom + svg_axis_depth(&columns, SIDE_BOTTOM) + 4;
    const char *remarks = footnote.text + (footnote.text[0] == ' ');
    svg_begin(out, sheet, foot + svg_footnote(NULL, foot, sheet, remarks) + 6, raster->title);
    svg_title(out, SVG_MARGIN, sheet, raster->title);
    const bool ok = put_images(out, raster, &colouring, frame, bar, error);
    svg_axis(out, frame, &columns, SIDE_BOTTOM, false, raster->across.label.text);
    svg_axis(out, frame, &rows, SIDE_LEFT, false, raster->upright.label.text);
    svg_axis(out, bar, &colours, SIDE_RIGHT, false, raster->value_label);
    svg_footnote(out, foot, sheet, remarks);
    svg_end(out);
    return ok;
}

static Path describe_axis(const RasterAxis *axis) {
    const double rim = axis->is_resampled ? 0.5 : 0;
    return format_path("%s %s to %s", axis->label.text, brief_number(axis->first - rim * axis->spacing, 3).text,
                       brief_number(axis->first + axis->spacing * ((double)(axis->count - 1) + rim), 3).text);
}

bool raster_put_thumbnail(FILE *out, const Raster *raster, Error *error) {
    enum { ROOM = THUMBNAIL_HEIGHT - 40, FLATTEST = 110, BAR_LENGTH = 80 };
    const Colouring colouring = choose_colouring(raster);
    const Span across = edges_of(&raster->across), upright = edges_of(&raster->upright);
    const double widest = THUMBNAIL_WIDTH - 1,
                 aspect = raster->is_to_scale ? (upright.most - upright.least) / (across.most - across.least)
                                              : ROOM / widest;
    const double height = round(fmin(fmax(widest * aspect, FLATTEST), ROOM)),
                 width = round(fmin(fmax(ROOM / aspect, FLATTEST), widest));
    const double left = floor((widest - width) / 2) + 0.5, top = floor((ROOM - height) / 2) + 0.5;
    const bool saturates = colouring.is_clipped || colouring.saturated > 0;
    const Path least = format_path("%s%s", saturates ? "≤ " : "", brief_number(colouring.span.least, 3).text),
               most = format_path("%s%s", saturates ? "≥ " : "", brief_number(colouring.span.most, 3).text),
               axes =
                   format_path("%s; %s%s", describe_axis(&raster->across).text, describe_axis(&raster->upright).text,
                               raster->is_to_scale && fabs(height / width / aspect - 1) > 0.02 ? "; not to scale" : "");
    const double bar_right = floor(widest - svg_text_width(most.text)) - 4.5, bar_left = bar_right - BAR_LENGTH;
    svg_begin(out, THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT, raster->title);
    const bool ok = put_images(out, raster, &colouring, (Frame){left, top, left + width, top + height},
                               (Frame){bar_left, ROOM + 8.5, bar_right, ROOM + 17.5}, error);
    svg_text(out, bar_left - 5, ROOM + 17, SVG_RIGHT " font-size='11'", INFINITY, least.text);
    svg_text(out, bar_right + 5, ROOM + 17, " font-size='11'", INFINITY, most.text);
    svg_text(out, 1, ROOM + 17, " font-size='11'", bar_left - svg_text_width(least.text) - 12, raster->value_label);
    svg_text(out, 1, ROOM + 34, " font-size='10' fill='#555'", widest * 12 / 10 - 10, axes.text);
    svg_end(out);
    return ok;
}

void raster_put_csv(FILE *out, const Raster *raster) {
    const RasterAxis *across = &raster->across, *upright = &raster->upright;
    const Path corner =
        format_path("%s by %s down and %s across", raster->value_label, upright->label.text, across->label.text);
    csv_put_text(out, corner.text, ',');
    for (int64_t k = 0; k < across->count; k++)
        fprintf(out, "%s%.10g", k ? "," : "", across->first + across->spacing * (double)k);
    // Formatting the numbers takes longer than all else in a picture, so the threads share each batch of them.
    const int64_t total = upright->count * across->count;
    for (int64_t first = 0; first < total; first += CELLS_AT_ONCE) {
        const int64_t count = min_int64(CELLS_AT_ONCE, total - first);
        const double *values = raster->values + first;
        char cells[CELLS_AT_ONCE][sizeof ",-1.234567e-308"];
#pragma omp parallel for schedule(static) if (total > 4 * CELLS_AT_ONCE)
        for (int64_t k = 0; k < count; k++)
            snprintf(cells[k], sizeof *cells, isfinite(values[k]) ? ",%.7g" : ",", values[k]);
        for (int64_t k = 0; k < count; k++) {
            const int64_t row = (first + k) / across->count;
            if (first + k == row * across->count)
                fprintf(out, "\n%.10g", upright->first + upright->spacing * (double)row);
            fputs(cells[k], out);
        }
    }
    fputc('\n', out);
}
