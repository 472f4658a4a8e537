// Observables against time.
#include "app/report/pictures.h"

#include "solvers/support/text.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    Easel *easel;
    Pick rows;
    const double *times;
    Label time_label, footnote;
} Timeline;

static Path path_of(const char *observable) { return format_path(SERIES_GROUP "/%s", observable); }

static const double *read_series(const Timeline *timeline, const char *path, Error *error) {
    Sampled series;
    if (!sampled_dataset(timeline->easel->file, path, &series, error)) return NULL;
    if (series.rank == 1) return read_samples(&series, &timeline->rows, &timeline->easel->arena, error);
    error_set(error, "%s is not a series", path);
    return NULL;
}

static bool add_curve(const Timeline *timeline, const char *observable, bool shows_change, Chart *chart, Error *error) {
    const double *values = read_series(timeline, path_of(observable).text, error);
    if (!values) return false;
    const int style = (int)chart->series_count;
    const int series = chart_series(
        chart, (Series){observable, style, .is_joined = true, .is_dashed = style == 3, .has_no_marks = true});
    for (int64_t k = 0; k < timeline->rows.count; k++)
        chart_point(chart, (Point){series, timeline->times[k], values[k] - (shows_change ? values[0] : 0)});
    return true;
}

static bool is_energy(const char *observable) { return text_ends_with(observable, "energy"); }

// Energies can differ far more in size than they change, so their changes are drawn.
static bool draw_energies(const Timeline *timeline, H5Paths observables, Error *error) {
    Easel *easel = timeline->easel;
    int64_t first = 0;
    while (first < observables.count && !is_energy(observables.paths[first])) first++;
    if (first == observables.count) return true;
    const Label label = label_with_unit(easel->file, path_of(observables.paths[first]).text, "change since the start");
    Chart chart = {CHART_PLOT,
                   "Energy against time",
                   {timeline->time_label.text},
                   {label.text},
                   .footnote = timeline->footnote.text};
    bool ok = true;
    for (int64_t k = first; ok && k < observables.count; k++)
        ok = !is_energy(observables.paths[k]) || add_curve(timeline, observables.paths[k], true, &chart, error);
    if (ok) gallery_chart(easel->gallery, easel->out, picture_name(easel, "energy").text, &chart);
    arena_free(&chart.arena);
    return ok;
}

static bool draw_observable(const Timeline *timeline, const char *observable, Error *error) {
    Easel *easel = timeline->easel;
    const Label label = label_with_unit(easel->file, path_of(observable).text, observable);
    const Path title = format_path("%s against time", observable);
    Chart chart = {
        CHART_PLOT, title.text, {timeline->time_label.text}, {label.text}, .footnote = timeline->footnote.text};
    const bool ok = add_curve(timeline, observable, false, &chart, error);
    if (ok) gallery_chart(easel->gallery, easel->out, picture_name(easel, observable).text, &chart);
    arena_free(&chart.arena);
    easel->count++;
    return ok;
}

bool draw_curves(Easel *easel, Error *error) {
    Sampled times;
    H5Paths observables;
    if (!list_members(easel->file, SERIES_GROUP, &easel->arena, &observables, error) ||
        !sampled_dataset(easel->file, SERIES_TIME_PATH, &times, error))
        return false;
    if (times.length[0] < 2) return true;
    Timeline timeline = {easel, pick_spread(times.length[0], easel->detail.points),
                         .time_label = label_with_unit(easel->file, SERIES_TIME_PATH, "time")};
    if (timeline.rows.stride > 1)
        text_append(timeline.footnote.text, sizeof(Label), "Sampled at %" PRId64 " of %" PRId64 " times.",
                    timeline.rows.count, times.length[0]);
    timeline.times = read_series(&timeline, SERIES_TIME_PATH, error);
    if (!timeline.times || !draw_energies(&timeline, observables, error)) return false;

    // The other observables of the frames stand in for fields.
    bool ok = true, has_energy = false;
    for (int64_t k = 0; k < observables.count; k++) has_energy |= is_energy(observables.paths[k]);
    const int room = easel->count > 0 ? 0 : easel->detail.count - 2 * has_energy;
    for (int64_t k = 0; ok && k < observables.count && easel->count < room; k++) {
        const char *name = observables.paths[k];
        if (!is_energy(name) && h5_exists(easel->file, format_path("/observables/%s", name).text))
            ok = draw_observable(&timeline, name, error);
    }
    return ok;
}
