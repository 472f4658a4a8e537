// Profiles along an axis, and the running integrals of Green-Kubo.
#include "app/report/pictures.h"

#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

#define PROFILE_GROUP ANALYSIS_GROUP "/profile"

enum { ERROR_BARS = 12 };

// A few columns of values, with a row for each of a curve's points.
typedef struct {
    const double *values;
    int64_t rows, columns;
} Columns;

static bool read_columns(Canvas *canvas, const char *group, const char *name, Columns *columns, Error *error) {
    enum { MAX_VALUES = 1000000 };
    const Path path = format_path("%s/%s", group, name);
    H5Shape shape;
    if (!h5_shape(canvas->file, path.text, &shape, error)) return false;
    if (shape.rank == 0 || shape.elements == 0 || shape.elements > MAX_VALUES ||
        (columns->rows > 0 && shape.length[0] != columns->rows))
        return FAIL(error, "%s has a shape that cannot be drawn", path.text);
    *columns = (Columns){
        .values = h5_read_all(canvas->file, path.text, ELEMENT_FLOAT64, &canvas->arena, &shape.elements, error),
        .rows = shape.length[0]};
    columns->columns = shape.elements / columns->rows;
    return columns->values;
}

typedef struct {
    const char *name, *title;
    bool has_zero;
    bool needs_atoms; // a bin that is exactly 0 had none that move, and is left out
} Profiled;

static bool draw_profile(Canvas *canvas, const Profiled *quantity, const Columns *places, const char *place_label,
                         Error *error) {
    Columns curves = {.rows = places->rows};
    if (!read_columns(canvas, PROFILE_GROUP, quantity->name, &curves, error)) return false;
    if (strcmp(quantity->name, "number_density") == 0 && curves.columns == 1)
        return true; // it would repeat the density
    const Label label =
        label_with_unit(canvas->file, format_path(PROFILE_GROUP "/%s", quantity->name).text, quantity->title);
    const Path title = format_path("Profile of %s", quantity->title);
    Chart chart = {.kind = CHART_PLOT,
                   .title = title.text,
                   .place = {.label = place_label},
                   .value = {.label = label.text, .has_zero = quantity->has_zero}};
    const Pick bins = pick_spread(curves.rows, canvas->detail.points);
    if (bins.stride > 1)
        chart_remark(&chart, format_path("Sampled at %" PRId64 " of %" PRId64 " bins.", bins.count, curves.rows).text);
    for (int column = 0; column < min_int64(curves.columns, STYLE_COUNT); column++) {
        const Path name = curves.columns == 1     ? format_path("%s", quantity->title)
                          : quantity->needs_atoms ? format_path("along %c", "xyz"[column % 3])
                                                  : format_path("type %d", column + 1);
        const int series =
            chart_series(&chart, (Series){.name = name.text, .style = column, .is_joined = true, .has_no_marks = true});
        for (int64_t bin = 0; bin < curves.rows; bin += bins.stride) {
            const double value = curves.values[bin * curves.columns + column];
            chart_point(&chart, (Point){.series = series,
                                        .place = places->values[bin],
                                        .value = quantity->needs_atoms && value == 0 ? NAN : value});
        }
    }
    show_chart(canvas, format_path("profile.%s", quantity->name).text, RANK_FIELD, &chart);
    return true;
}

static bool draw_profiles(Canvas *canvas, Error *error) {
    static const Profiled quantities[] = {{.name = "density", .title = "density", .has_zero = true},
                                          {.name = "number_density", .title = "number density", .has_zero = true},
                                          {.name = "velocity", .title = "velocity", .needs_atoms = true},
                                          {.name = "temperature", .title = "temperature", .needs_atoms = true}};
    if (!h5_exists(canvas->file, PROFILE_GROUP)) return true;
    Columns places = {0};
    const char *axis = h5_read_text(canvas->file, PARAMETER_GROUP "/profile_axis", &canvas->arena, error);
    bool ok = axis && read_columns(canvas, PROFILE_GROUP, "position", &places, error);
    for (int k = 0; ok && k < COUNT_OF(quantities); k++)
        ok = draw_profile(canvas, &quantities[k], &places,
                          label_with_unit(canvas->file, PROFILE_GROUP "/position", axis).text, error);
    return ok;
}

// `errors` may be NULL.
static void draw_by_lag(Canvas *canvas, const char *subject, const Columns *lags, const double *values,
                        const double *errors, Chart *chart) {
    const int line = chart_series(chart, (Series){.name = "mean", .is_joined = true, .has_no_marks = true});
    for (int64_t k = 0; k < lags->rows; k++)
        chart_point(chart, (Point){.series = line, .place = lags->values[k], .value = values[k]});
    for (int64_t k = lags->rows - 1; errors && k > 0; k -= divide_up(lags->rows, ERROR_BARS))
        chart_point(chart,
                    (Point){.series = chart_series(chart, (Series){.name = "one standard error over the blocks"}),
                            .place = lags->values[k],
                            .value = values[k],
                            .low = values[k] - errors[k],
                            .high = values[k] + errors[k]});
    show_chart(canvas, subject, errors ? RANK_PURPOSE : RANK_CURVE, chart);
}

static bool draw_integral(Canvas *canvas, size_t stage, const char *name, const json_t *average, Error *error) {
    const Path group = format_path(INTEGRALS_GROUP "/%zu/%s", stage + 1, name);
    if (!h5_exists(canvas->file, group.text)) return true;
    Columns lags = {0};
    if (!read_columns(canvas, group.text, "lag", &lags, error)) return false;
    Columns integral = lags, errors = lags, correlation = lags;
    if (!read_columns(canvas, group.text, "integral", &integral, error) ||
        !read_columns(canvas, group.text, "error", &errors, error) ||
        !read_columns(canvas, group.text, "correlation", &correlation, error))
        return false;
    const json_t *stages = json_object_get(canvas->job->summary, "stages");
    const Path subject = json_array_size(stages) > 1
                             ? format_path("%s in %s", name, text_at(json_array_get(stages, stage), "name"))
                             : format_path("%s", name);
    const Label lag = label_with_unit(canvas->file, format_path("%s/lag", group.text).text, "lag"),
                value = label_with_unit(canvas->file, format_path("%s/integral", group.text).text, name),
                rate = label_with_unit(canvas->file, format_path("%s/correlation", group.text).text, "correlation");
    const Path running = format_path("Running integral: %s", subject.text),
               decay = format_path("Correlation: %s", subject.text);
    Chart chart = {
        .kind = CHART_PLOT, .title = running.text, .place = {lag.text}, .value = {value.text, .has_zero = true}};
    if (text_at(average, "warning")[0])
        chart_remark(&chart, format_path("Warning: %s.", text_at(average, "warning")).text);
    draw_by_lag(canvas, format_path("%s.%zu", name, stage + 1).text, &lags, integral.values, errors.values, &chart);
    chart =
        (Chart){.kind = CHART_PLOT, .title = decay.text, .place = {lag.text}, .value = {rate.text, .has_zero = true}};
    draw_by_lag(canvas, format_path("%s.%zu.correlation", name, stage + 1).text, &lags, correlation.values, NULL,
                &chart);
    return true;
}

bool draw_transport(Canvas *canvas, Error *error) {
    const json_t *stages = json_object_get(canvas->job->summary, "stages");
    bool ok = draw_profiles(canvas, error);
    for (size_t stage = 0; ok && stage < json_array_size(stages); stage++) {
        json_t *averages = json_object_get(json_object_get(json_array_get(stages, stage), "averages"), "values");
        for (void *at = json_object_iter(averages); ok && at; at = json_object_iter_next(averages, at))
            ok = draw_integral(canvas, stage, json_object_iter_key(at), json_object_iter_value(at), error);
    }
    return ok;
}
