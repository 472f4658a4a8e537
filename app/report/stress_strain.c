// Each series "stress_NAME" against its "strain_NAME", with the modulus of its elastic part.
#include "app/report/pictures.h"

#include "app/report/scale.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include <math.h>
#include <string.h>

// The fit ends at this strain, or halfway to the peak stress if that comes first.
#define ELASTIC_STRAIN 0.02

// The share of the stress's variance that a line must explain to give a modulus.
#define LEAST_EXPLAINED 0.6

// A stress at the start is worth a remark if it would take this strain to give it.
#define LARGE_PRESTRAIN 0.003

enum { MAX_ROWS = 200000, LEAST_FITTED_ROWS = 4 };

// From the row at which straining begins.
typedef struct {
    int64_t count;
    const double *strain, *stress;
} Curve;

typedef struct {
    int64_t rows;
    double slope, intercept, explained;
} Fit;

static int64_t count_elastic_rows(const Curve *curve) {
    const double *strain = curve->strain, *stress = curve->stress;
    int64_t loading = 1, peak = 0, rows = 0;
    for (; loading < curve->count && fabs(strain[loading]) > fabs(strain[loading - 1]); loading++) {
        if ((stress[loading] - stress[peak]) * strain[loading] > 0) peak = loading;
    }
    // A curve that is still rising at its end has no peak.
    const bool has_peak = fabs(strain[peak]) < 0.9 * fabs(strain[loading - 1]);
    const double limit = fmin(ELASTIC_STRAIN, has_peak ? fabs(strain[peak]) / 2 : INFINITY);
    while (rows < loading && fabs(strain[rows]) <= limit * (1 + 1e-9)) rows++;
    return rows;
}

static Fit fit_line(const Curve *curve) {
    const int64_t rows = count_elastic_rows(curve);
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
    for (int64_t k = 0; k < rows; k++)
        mean_x += curve->strain[k] / (double)rows, mean_y += curve->stress[k] / (double)rows;
    for (int64_t k = 0; k < rows; k++) {
        const double x = curve->strain[k] - mean_x, y = curve->stress[k] - mean_y;
        xx += x * x, xy += x * y, yy += y * y;
    }
    return (Fit){
        .rows = rows, .slope = xy / xx, .intercept = mean_y - xy / xx * mean_x, .explained = xy * xy / (xx * yy)};
}

// `unit` is that of the chart's stress, or "". Returns the modulus, whose value is NaN if there is none.
static KeyNumber add_modulus(const Curve *curve, double scale, const char *unit, Chart *chart) {
    KeyNumber modulus = {.value = NAN};
    // A row's stress is that of the strain one step earlier, except in the first, which would tilt the line.
    const Curve strained = {.count = curve->count - 1, .strain = curve->strain + 1, .stress = curve->stress + 1};
    const Fit fit = fit_line(&strained);
    if (fit.rows < LEAST_FITTED_ROWS) {
        chart_remark(chart,
                     "No modulus: too few rows come before the sample yields. Lower output.thermo_every or the rate.");
        return modulus;
    }
    if (!(fit.slope > 0 && fit.explained >= LEAST_EXPLAINED)) {
        chart_remark(
            chart, "No modulus: the stress does not rise in a line. The sample flows, or is too small for its noise.");
        return modulus;
    }
    const double end = strained.strain[fit.rows - 1];
    const int line = chart_series(
        chart,
        (Series){
            .name = "elastic fit", .style = STYLE_BLACK, .is_joined = true, .is_dashed = true, .has_no_marks = true});
    chart_point(chart, (Point){.series = line, .place = 0, .value = scale * fit.intercept});
    chart_point(chart, (Point){.series = line, .place = end, .value = scale * (fit.intercept + fit.slope * end)});
    chart_remark(chart, format_path("Modulus %.3g%s%s: the least-squares slope up to a strain of %.3g.",
                                    scale * fit.slope, unit[0] ? " " : "", unit, end)
                            .text);
    modulus.value = scale * fit.slope, modulus.text = brief_number(modulus.value, 3);
    if (fabs(fit.intercept) < LARGE_PRESTRAIN * fit.slope) return modulus;
    modulus.doubt = "the sample began under stress; relax it for longer";
    chart_remark(chart, format_path("The sample began under a stress of %.3g%s%s, as at a strain of %.2g, so this is "
                                    "not the modulus of the relaxed material. "
                                    "Relax it for longer, or with a lower barostat.damping.",
                                    scale * fit.intercept, unit[0] ? " " : "", unit, fit.intercept / fit.slope)
                            .text);
    return modulus;
}

static const double *read_series(Canvas *canvas, const char *path, int64_t *count, Error *error) {
    Sampled series;
    if (!sampled_dataset(canvas->file, path, &series, error)) return NULL;
    if (series.rank != 1 || (*count > 0 && pick_spread(series.length[0], MAX_ROWS).count != *count)) {
        error_set(error, "%s is not a series", path);
        return NULL;
    }
    const Pick rows = pick_spread(series.length[0], MAX_ROWS);
    *count = rows.count;
    return read_samples(&series, &rows, &canvas->arena, error);
}

// The strength of a solid is quoted in gigapascals, and that of a sheet in newtons a metre.
typedef struct {
    const char *stored, *name;
    double factor;
} UsualUnit;

static UsualUnit usual_unit(const char *label) {
    static const UsualUnit units[] = {{.stored = "(bar)", .name = "GPa", .factor = 1e-4},
                                      {.stored = "(atm)", .name = "GPa", .factor = 1.01325e-4},
                                      {.stored = "(bar Angstrom)", .name = "N/m", .factor = 1e-5},
                                      {.stored = "(atm Angstrom)", .name = "N/m", .factor = 1.01325e-5}};
    for (int k = 0; k < COUNT_OF(units); k++) {
        if (strstr(label, units[k].stored)) return units[k];
    }
    return (UsualUnit){.name = "", .factor = 1};
}

// Of a solid.
static void add_key_numbers(Cover *cover, const char *component, KeyNumber modulus, const Curve *curve, double scale) {
    int64_t peak = 0;
    for (int64_t k = 1; k < curve->count; k++) peak = fabs(curve->stress[k]) > fabs(curve->stress[peak]) ? k : peak;
    KeyNumber stress = {.unit = modulus.unit, .value = scale * curve->stress[peak]},
              strain = {.value = curve->strain[peak]};
    text_append(modulus.name.text, sizeof(Label), "modulus, %s", component);
    text_append(stress.name.text, sizeof(Label), "peak stress, %s", component);
    text_append(strain.name.text, sizeof(Label), "strain at the peak, %s", component);
    cover_add_number(cover, modulus);
    cover_add_number(cover, stress);
    cover_add_number(cover, strain);
}

static bool draw_component(Canvas *canvas, const char *name, Error *error) {
    const Path strains = format_path(SERIES_GROUP "/strain_%s", name),
               stresses = format_path(SERIES_GROUP "/stress_%s", name);
    if (!h5_exists(canvas->file, strains.text) || !h5_exists(canvas->file, stresses.text)) return true;
    Curve curve = {0};
    curve.strain = read_series(canvas, strains.text, &curve.count, error);
    curve.stress = curve.strain ? read_series(canvas, stresses.text, &curve.count, error) : NULL;
    if (!curve.stress) return false;
    for (; curve.count > 1 && curve.strain[1] == 0; curve.count--) curve.strain++, curve.stress++;
    if (curve.count < 2) return true;

    const Label stored = label_with_unit(canvas->file, stresses.text, "stress");
    const UsualUnit usual = usual_unit(stored.text);
    const double scale = usual.factor;
    const Path label = usual.name[0] ? format_path("stress (%s)", usual.name) : format_path("%s", stored.text);
    const Path title = format_path("Stress against strain, %s", name);
    Chart chart = {.kind = CHART_PLOT,
                   .title = title.text,
                   .place = {.label = "engineering strain"},
                   .value = {.label = label.text, .has_zero = true}};
    const int series = chart_series(&chart, (Series){.name = "stress", .is_joined = true, .has_no_marks = true});
    for (int64_t k = 0, stride = divide_up(curve.count, canvas->detail.points); k < curve.count; k += stride)
        chart_point(&chart, (Point){.series = series, .place = curve.strain[k], .value = scale * curve.stress[k]});
    KeyNumber modulus = add_modulus(&curve, scale, usual.name, &chart);
    modulus.unit =
        raise_exponents(usual.name[0] ? usual.name : attribute_text(canvas->file, stresses.text, "units").text);
    if (!isnan(modulus.value)) add_key_numbers(&canvas->cover, name, modulus, &curve, scale);
    show_chart(canvas, format_path("stress_%s", name).text, RANK_PURPOSE, &chart);
    return true;
}

bool draw_stress_strain(Canvas *canvas, Error *error) {
    static const char *const names[] = {"x", "y", "z", "xy", "xz", "yz"};
    bool ok = true;
    for (int k = 0; ok && k < COUNT_OF(names); k++) ok = draw_component(canvas, names[k], error);
    return ok;
}
