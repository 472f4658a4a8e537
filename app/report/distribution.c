// The radial distribution function.
#include "app/report/pictures.h"

#include "validation/compare/result_paths.h"
#include <inttypes.h>

#define RADIUS_PATH ANALYSIS_GROUP "/rdf/radius"
#define TOTAL_PATH ANALYSIS_GROUP "/rdf/total"
#define PARTIAL_PATH ANALYSIS_GROUP "/rdf/partial"

typedef struct {
    Canvas *canvas;
    Pick bins;
    const double *radii;
    Chart chart;
} Plot;

// The last of `picks` is that of the bins.
static const double *read_curve(Plot *plot, const char *path, int rank, const Pick picks[], Error *error) {
    return read_dataset_samples(plot->canvas->file, path, rank, picks, &plot->canvas->arena, error);
}

static bool add_curve(Plot *plot, const char *name, int style, const double *values) {
    const int series = chart_series(&plot->chart, (Series){name, style, .is_joined = true, .has_no_marks = true});
    for (int64_t k = 0; values && k < plot->bins.count; k++)
        chart_point(&plot->chart, (Point){series, plot->radii[k], values[k]});
    return values;
}

static bool add_partials(Plot *plot, Error *error) {
    Sampled partial;
    if (!sampled_dataset(plot->canvas->file, PARTIAL_PATH, &partial, error)) return false;
    int style = 0;
    for (int64_t b = 0; b < partial.length[0]; b++) {
        for (int64_t a = 0; a <= b; a++, style++) {
            if (style == STYLE_BLACK) {
                chart_remark(&plot->chart, RESULT_NAME " has the other pairs of types.");
                return true;
            }
            const Pick picks[] = {{a, 1, 1}, {b, 1, 1}, plot->bins};
            if (!add_curve(plot, format_path("types %" PRId64 " and %" PRId64, a + 1, b + 1).text, style,
                           read_curve(plot, PARTIAL_PATH, COUNT_OF(picks), picks, error)))
                return false;
        }
    }
    return true;
}

bool draw_distribution(Canvas *canvas, Error *error) {
    Sampled radii;
    if (!h5_exists(canvas->file, RADIUS_PATH)) return true;
    if (!sampled_dataset(canvas->file, RADIUS_PATH, &radii, error)) return false;
    const Label label = label_with_unit(canvas->file, RADIUS_PATH, "r");
    Plot plot = {
        canvas, pick_spread(radii.length[0], canvas->detail.points),
        .chart = {CHART_PLOT, "Radial distribution function", {label.text}, {"g(r)", .has_zero = true}, .guide = 1}};
    if (plot.bins.stride > 1) {
        chart_remark(&plot.chart,
                     format_path("Sampled at %" PRId64 " of %" PRId64 " bins.", plot.bins.count, radii.length[0]).text);
    }
    plot.radii = read_curve(&plot, RADIUS_PATH, 1, &plot.bins, error);
    const bool ok = plot.radii && (!h5_exists(canvas->file, PARTIAL_PATH) || add_partials(&plot, error)) &&
                    add_curve(&plot, "all atoms", STYLE_BLACK, read_curve(&plot, TOTAL_PATH, 1, &plot.bins, error));
    if (ok) show_chart(canvas, "rdf", RANK_ANALYSIS, &plot.chart);
    arena_free(&plot.chart.arena);
    return ok;
}
