// Observables against time.
#include "app/report/pictures.h"

#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    Canvas *canvas;
    Pick rows;
    const double *times;
    Label time_label, footnote;
} Timeline;

static Path path_of(const char *observable) { return format_path(SERIES_GROUP "/%s", observable); }

static const double *read_series(const Timeline *timeline, const char *path, Error *error) {
    return read_dataset_samples(timeline->canvas->file, path, 1, &timeline->rows, &timeline->canvas->arena, error);
}

// A minimiser's velocities are its own device, so their temperature is left out.
static bool blank_minimising(const Timeline *timeline, Chart *chart, Error *error) {
    const Canvas *canvas = timeline->canvas;
    const double *steps = read_series(timeline, SERIES_STEP_PATH, error);
    if (!steps) return false;
    const json_t *stages = json_object_get(canvas->job->summary, "stages");
    size_t stage = 0;
    for (int64_t k = 0; k < chart->point_count; k++) {
        while (stage + 1 < json_array_size(stages) && steps[k] > number_at(json_array_get(stages, stage), "last_step"))
            stage++;
        if (stage < MAX_STAGES && canvas->minimising >> stage & 1) chart->points[k].value = NAN;
    }
    chart_remark(chart, "A minimisation has no temperature.");
    return true;
}

static bool only_minimises(const Canvas *canvas) {
    const size_t stages = json_array_size(json_object_get(canvas->job->summary, "stages"));
    return canvas->minimising != 0 && stages <= MAX_STAGES && canvas->minimising >= (1U << stages) - 1;
}

static bool add_curve(const Timeline *timeline, const char *observable, bool shows_change, Chart *chart, Error *error) {
    const double *values = read_series(timeline, path_of(observable).text, error);
    if (!values) return false;
    const int style = (int)chart->series_count;
    const int series =
        chart_series(chart, (Series){observable, style, .is_joined = true,
                                     .is_dashed = style == 3 || style >= STYLE_COUNT, .has_no_marks = true});
    for (int64_t k = 0; k < timeline->rows.count; k++)
        chart_point(chart, (Point){series, timeline->times[k], values[k] - (shows_change ? values[0] : 0)});
    return true;
}

// Observables that share a chart.
typedef struct {
    const char *subject, *title, *quantity;
    bool (*has)(const char *observable);
    bool shows_change, is_log;
    bool is_minor; // a report of many jobs has no room for it
    PictureRank rank;
} Family;

static bool is_energy(const char *observable) { return text_ends_with(observable, "energy"); }

static bool is_energy_term(const char *observable) {
    static const char *const terms[] = {"pair_",     "tail_",         "bond_", "angle_", "coulomb",   "dihedral_",
                                        "improper_", "urey_bradley_", "cmap_", "lj14_",  "restraint_"};
    bool is_term = false;
    for (int k = 0; k < COUNT_OF(terms); k++) is_term |= text_starts_with(observable, terms[k]);
    return is_term && is_energy(observable);
}

static bool is_whole_energy(const char *observable) { return is_energy(observable) && !is_energy_term(observable); }
static bool is_displacement(const char *observable) { return text_starts_with(observable, "msd"); }
static bool is_pressure_component(const char *observable) { return text_starts_with(observable, "pressure_"); }
static bool is_heat_flux(const char *observable) { return text_starts_with(observable, "heat_flux_"); }
static bool is_x_load(const char *observable) { return text_starts_with(observable, "force_x_on_"); }
static bool is_y_load(const char *observable) { return text_starts_with(observable, "force_y_on_"); }
static bool is_z_load(const char *observable) { return text_starts_with(observable, "force_z_on_"); }
static bool is_rmsd(const char *observable) { return strcmp(observable, "rmsd") == 0; }
static bool is_gyration(const char *observable) { return strcmp(observable, "radius_of_gyration") == 0; }
static bool is_residual(const char *observable) { return strcmp(observable, "force_rms") == 0; }

// Energies can differ far more in size than they change, so their changes are drawn.
static const Family energies = {"energy",        "Energy against time", "change since the start",
                                is_whole_energy, .shows_change = true,  .rank = RANK_CURVE};

static bool is_peak_w(const char *observable) {
    return strcmp(observable, "w_max") == 0 || strcmp(observable, "w_min") == 0;
}
static const Family updrafts = {
    .subject = "updraft", .title = "Peak updraft and downdraft", .quantity = "w", .has = is_peak_w, .rank = RANK_CURVE};

static const Family families[] = {
    {"rmsd", "RMSD from the start, after fitting", "RMSD", is_rmsd, .rank = RANK_ANALYSIS},
    {"gyration", "Radius of gyration", "radius of gyration", is_gyration, .rank = RANK_ANALYSIS},
    {"msd", "Mean-square displacement", "mean-square displacement", is_displacement, .rank = RANK_MAIN_CURVE},
    {"pressure_tensor", "Pressure tensor against time", "pressure", is_pressure_component},
    {"heat_flux", "Heat flux against time", "heat flux", is_heat_flux},
    {"energy_terms", "Terms of the energy against time", "change since the start", is_energy_term, .shows_change = true,
     .is_minor = true},
    {"force_rms", "RMS force against time", "force", is_residual, .is_log = true, .is_minor = true},
};

// On frozen and moving groups.
static const Family loads[] = {
    {.subject = "force_x", .title = "Force along x on the held groups", .quantity = "force", .has = is_x_load},
    {.subject = "force_y", .title = "Force along y on the held groups", .quantity = "force", .has = is_y_load},
    {.subject = "force_z", .title = "Force along z on the held groups", .quantity = "force", .has = is_z_load},
};

static void finish_chart(const Timeline *timeline, const char *subject, PictureRank rank, bool ok, Chart *chart) {
    Canvas *canvas = timeline->canvas;
    const json_t *stages = json_object_get(canvas->job->summary, "stages");
    for (size_t k = 0; json_array_size(stages) > 1 && k < json_array_size(stages); k++) {
        const json_t *stage = json_array_get(stages, k);
        chart_period(chart, text_at(stage, "name"), number_at(stage, "first_time"));
    }
    if (ok) show_chart(canvas, subject, rank, chart);
    arena_free(&chart->arena);
}

static bool draw_family(const Timeline *timeline, const Family *family, H5Paths observables, Error *error) {
    int64_t first = 0;
    while (first < observables.count && !family->has(observables.paths[first])) first++;
    if (first == observables.count) return true;
    const Label label =
        label_with_unit(timeline->canvas->file, path_of(observables.paths[first]).text, family->quantity);
    Chart chart = {CHART_PLOT,
                   family->title,
                   {timeline->time_label.text},
                   {label.text, .is_log = family->is_log},
                   .footnote = timeline->footnote.text};
    bool ok = true;
    for (int64_t k = first; ok && k < observables.count; k++) {
        const char *name = observables.paths[k];
        ok = !family->has(name) || add_curve(timeline, name, family->shows_change, &chart, error);
    }
    const bool is_main = family->has == is_residual && timeline->canvas->ending == ENDS_MINIMISING;
    finish_chart(timeline, family->subject, is_main ? RANK_MAIN_CURVE : family->rank, ok, &chart);
    return ok;
}

static bool draw_observable(const Timeline *timeline, const char *observable, Error *error) {
    const bool is_temperature = strcmp(observable, "temperature") == 0;
    if (is_temperature && only_minimises(timeline->canvas)) return true;
    const Label label = label_with_unit(timeline->canvas->file, path_of(observable).text, observable);
    const Path title = format_path("%s against time", observable);
    Chart chart = {
        CHART_PLOT, title.text, {timeline->time_label.text}, {label.text}, .footnote = timeline->footnote.text};
    const bool ok = add_curve(timeline, observable, false, &chart, error) &&
                    (!is_temperature || !timeline->canvas->minimising || blank_minimising(timeline, &chart, error));
    const bool is_main = is_temperature && timeline->canvas->ending != ENDS_MINIMISING;
    const bool is_array_too = h5_exists(timeline->canvas->file, format_path("/%s", observable).text);
    finish_chart(timeline, format_path("%s%s", observable, is_array_too ? "-series" : "").text,
                 is_main ? RANK_MAIN_CURVE : RANK_CURVE, ok, &chart);
    timeline->canvas->count++;
    return ok;
}

bool is_of_field(hid_t file, const char *observable) {
    const char *field = strchr(observable, '_');
    return (text_starts_with(observable, "mean_") || text_starts_with(observable, "minimum_") ||
            text_starts_with(observable, "maximum_")) &&
           h5_exists(file, format_path(SERIES_GROUP "/mean%s", field).text) &&
           h5_exists(file, format_path(SERIES_GROUP "/minimum%s", field).text) &&
           h5_exists(file, format_path(SERIES_GROUP "/maximum%s", field).text);
}

// The scale of a conserved series.
static bool is_magnitude(hid_t file, const char *observable) {
    const int stem = (int)strlen(observable) - (int)strlen("_magnitude");
    return text_ends_with(observable, "_magnitude") && stem > 0 &&
           h5_exists(file, format_path(SERIES_GROUP "/%.*s", stem, observable).text);
}

bool is_plain_series(hid_t file, const char *observable) {
    return strcmp(observable, "step") != 0 && strcmp(observable, "time") != 0 && !is_magnitude(file, observable);
}

// The series that a deck has defined, beside those of its fields, which stand in if there is nothing else to show.
static bool draw_own_series(const Timeline *timeline, H5Paths observables, Error *error) {
    Canvas *canvas = timeline->canvas;
    bool ok = true;
    for (int wants_fields = 0; wants_fields < 2 && (!wants_fields || canvas->count == 0); wants_fields++) {
        const int room = canvas->count + canvas->detail.count;
        for (int64_t k = 0; ok && k < observables.count && canvas->count < room; k++) {
            const char *name = observables.paths[k];
            if (!is_plain_series(canvas->file, name)) continue;
            if (is_of_field(canvas->file, name) == wants_fields) ok = draw_observable(timeline, name, error);
        }
    }
    return ok;
}

bool draw_curves(Canvas *canvas, Error *error) {
    Sampled times;
    H5Paths observables;
    if (!list_members(canvas->file, SERIES_GROUP, &canvas->arena, &observables, error) ||
        !sampled_dataset(canvas->file, SERIES_TIME_PATH, &times, error))
        return false;
    for (int64_t k = 0; k < observables.count && canvas->own_series.count == 0; k++) {
        if (is_of_field(canvas->file, observables.paths[k])) canvas->own_series = observables;
    }
    if (times.length[0] < 2) return true;
    Timeline timeline = {canvas, pick_spread(times.length[0], canvas->detail.points),
                         .time_label = label_with_unit(canvas->file, SERIES_TIME_PATH, "time")};
    if (timeline.rows.stride > 1)
        text_append(timeline.footnote.text, sizeof(Label), "Sampled at %" PRId64 " of %" PRId64 " times.",
                    timeline.rows.count, times.length[0]);
    timeline.times = read_series(&timeline, SERIES_TIME_PATH, error);
    if (!timeline.times) return false;
    if (canvas->own_series.count > 0) return draw_own_series(&timeline, observables, error);
    if (!draw_family(&timeline, &energies, observables, error)) return false;
    if (has_terrain(canvas)) return draw_family(&timeline, &updrafts, observables, error);

    // The other observables of the frames stand in for fields.
    bool ok = true, has_energy = false;
    for (int64_t k = 0; k < observables.count; k++) has_energy |= is_energy(observables.paths[k]);
    const int room = canvas->count > 0 ? 0 : canvas->detail.count - 2 * has_energy;
    for (int64_t k = 0; ok && k < observables.count && canvas->count < room; k++) {
        const char *name = observables.paths[k];
        if (!is_energy(name) && h5_exists(canvas->file, format_path("/observables/%s", name).text))
            ok = draw_observable(&timeline, name, error);
    }
    const bool has_room = canvas->detail.count == detail_for(1).count;
    for (int k = 0; ok && k < COUNT_OF(families); k++)
        ok = (families[k].is_minor && !has_room) || draw_family(&timeline, &families[k], observables, error);
    for (int k = 0; ok && k < COUNT_OF(loads); k++) {
        Family family = loads[k];
        if (family.has(canvas->load.text)) family.rank = RANK_MAIN_FIELD;
        if (has_room || family.rank != RANK_NONE) ok = draw_family(&timeline, &family, observables, error);
    }
    return ok;
}
