// A chart as data, from which both its SVG and its CSV are made.
//
//     Chart chart = {CHART_DOTS, "Title", .place = {"job"}, .value = {"Speedup", .is_log = true}, .guide = 1};
//     const int ours = chart_series(&chart, (Series){"measured", .style = 0});
//     const double row = chart_row(&chart, "melt", "12x");
//     chart_point(&chart, (Point){ours, row, 12, .low = 11, .high = 13});
//     gallery_chart(page->gallery, page->out, "name", &chart);
//
// Texts given to the functions are copied. A failed allocation is reported when the chart is saved.
#pragma once

#include "kernels/runtime/arena.h"
#include <stdio.h>

typedef enum {
    CHART_PLOT,  // values up, against places across
    CHART_DOTS,  // named rows, each with a dot for each series; values across
    CHART_STACKS // named rows, each a bar of its values end to end, in the order that they were added
} ChartKind;

enum { STYLE_COUNT = 8, STYLE_BLACK = STYLE_COUNT - 1 };

typedef struct {
    const char *name;
    int style; // picks a colour, and a mark that tells it apart without colour
    bool is_joined, is_dashed, has_no_marks;
} Series;

typedef struct {
    int series;
    double place;       // or the row
    double value;       // one that the axis cannot show is only in the CSV, and leaves a gap in a line
    double low, high;   // an interval, if low < high
    const char *job;    // may be NULL
    const char *caveat; // a reason to doubt the point, which makes its mark hollow; may be NULL or empty
    bool starts_line;
} Point;

typedef struct {
    const char *label; // with the unit
    bool is_log, has_zero;
} ChartAxis;

typedef struct {
    const char *name, *note; // to the left and to the right
} ChartRow;

// Of a plot's places. It lasts until the next one starts.
typedef struct {
    const char *name;
    double start;
} ChartPeriod;

typedef struct {
    ChartKind kind;
    const char *title;
    ChartAxis place, value;
    double guide;         // a value to draw a line at, or 0
    const char *footnote; // may be NULL

    Arena arena;
    Series *series;
    ChartRow *rows;
    Point *points;
    ChartPeriod *periods;
    int64_t series_count, row_count, point_count, period_count;
} Chart;

// Each returns the index to put in a point. A series is added only if there is none of that name.
int chart_series(Chart *chart, Series series);
double chart_row(Chart *chart, const char *name, const char *note);

void chart_point(Chart *chart, Point point);

// In rising order.
void chart_period(Chart *chart, const char *name, double start);

// Adds a sentence to the footnote, unless it is there already.
void chart_remark(Chart *chart, const char *sentence);

void chart_put_csv(FILE *out, const Chart *chart);

// chart_svg.c. A thumbnail is of a plot, and has neither its title nor its footnote.
void chart_put_svg(FILE *out, const Chart *chart);
void chart_put_thumbnail(FILE *out, const Chart *chart);
