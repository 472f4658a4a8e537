#include "app/report/pictures.h"

#include "app/output/json.h"
#include "app/output/stored_inputs.h"
#include "app/report/markup.h"
#include "app/report/scale.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

// Showing an input may mean hashing its file, or for some formats reading all of it.
enum { MAX_INPUT_SAMPLES_A_PIXEL = 256, BYTES_A_SAMPLE = 8 };

Detail detail_for(int64_t job_count) {
    return job_count <= 40 ? (Detail){512, 1000, 6} : job_count <= 300 ? (Detail){160, 300, 2} : (Detail){64, 80, 2};
}

Path picture_name(const Easel *easel, const char *subject) {
    return format_path("job.%s.%s", easel->job->name, subject);
}

Label label_with_unit(hid_t file, const char *path, const char *name) {
    const Path unit = attribute_text(file, path, "units");
    Label label = {""};
    text_append(label.text, sizeof label, "%s", name);
    if (unit.text[0] && strcmp(unit.text, "1") != 0)
        text_append(label.text, sizeof label, " (%s)", raise_exponents(unit.text).text);
    return label;
}

typedef struct {
    Label name, unit;
    double first, spacing;
    bool grows_upwards;
} Coordinate;

typedef struct {
    const char *name;
    Label label; // of its values
    Sampled array;
    Coordinate axes[MAX_AXES + 1];
    int upright; // the axis that goes with `across_axis`, or -1 for a curve
    Pick picks[MAX_AXES + 1];
    Path title, footnote;
} View;

static void count_by_index(View *view) {
    const int rank = view->array.rank;
    for (int axis = 0; axis < rank; axis++) {
        const char *name = rank == 1 ? "sample" : axis == rank - 1 ? "column" : axis == rank - 2 ? "row" : "plane";
        view->axes[axis] = (Coordinate){.spacing = 1};
        text_append(view->axes[axis].name.text, sizeof(Label), "%s", name);
    }
}

// Images have the names that their solver gave the axes, which also tell whether the channels come last.
static void name_image_axes(hid_t file, View *view) {
    const Path names = attribute_text(file, view->array.path, "axis_names");
    if (!strstr(names.text, "row column") || view->array.is_complex) return;
    const int rank = view->array.rank;
    const char *name = names.text;
    for (int axis = 0; axis < rank && *name; axis++) {
        const size_t length = strcspn(name, " ");
        snprintf(view->axes[axis].name.text, sizeof(Label), "%.*s", (int)length, name);
        name += length + (name[length] == ' ');
    }
    view->array.has_channels_last = rank > 2 && strcmp(view->axes[rank - 2].name.text, "column") == 0;
}

static Label axis_label(const Coordinate *axis) {
    Label label = axis->name;
    if (axis->unit.text[0]) text_append(label.text, sizeof label, " (%s)", axis->unit.text);
    return label;
}

// The frames' times need not be even, but only the last of them is shown.
static bool read_coordinate(Easel *easel, View *view, int axis, Error *error) {
    const Label name = coordinate_name(easel->file, view->array.path, axis);
    if (!name.text[0]) return true;
    const Path path = format_path("/%s", name.text), unit = attribute_text(easel->file, path.text, "units");
    const int64_t last = view->array.length[axis] - 1;
    Sampled stored;
    if (!sampled_dataset(easel->file, path.text, &stored, error)) return false;
    if (stored.rank != 1) return FAIL(error, "%s is not a coordinate", path.text);
    const double *ends = read_samples(&stored, &(Pick){0, max_int64(last, 1), 1 + (last > 0)}, &easel->arena, error);
    if (!ends) return false;
    view->axes[axis] = (Coordinate){name, raise_exponents(strcmp(unit.text, "1") == 0 ? "" : unit.text), ends[0],
                                    last > 0 ? (ends[1] - ends[0]) / (double)last : 1,
                                    strcmp(attribute_text(easel->file, path.text, "axis").text, "Y") == 0 ||
                                        strcmp(attribute_text(easel->file, path.text, "positive").text, "up") == 0};
    return true;
}

static bool is_of_frames(const View *view, int axis) { return strcmp(view->axes[axis].name.text, "time") == 0; }

// Every axis but those that are drawn is cut in its middle, or for frames at its end.
static void choose_picks(View *view, Detail detail) {
    const int last = across_axis(&view->array);
    for (int axis = 0; axis < view->array.rank; axis++) {
        const int64_t length = view->array.length[axis];
        const Coordinate *coordinate = &view->axes[axis];
        Pick *pick = &view->picks[axis];
        if (axis == last && view->upright < 0) {
            // Keeping only every nth sample would alias a signal.
            *pick = (Pick){max_int64(0, length - detail.points) / 2, 1, min_int64(length, detail.points)};
            if (pick->count < length)
                text_append(view->footnote.text, sizeof(Path), "The middle %" PRId64 " of %" PRId64 " samples.",
                            pick->count, length);
        } else if (axis == last || axis == view->upright) {
            *pick = pick_spread(length, detail.side);
        } else {
            *pick = (Pick){is_of_frames(view, axis) ? length - 1 : length / 2, 1, 1};
            text_append(view->title.text, sizeof(Path), ", %s = %.6g%s%s", coordinate->name.text,
                        coordinate->first + coordinate->spacing * (double)pick->first,
                        coordinate->unit.text[0] ? " " : "", coordinate->unit.text);
        }
    }
    if (view->upright >= 0 && view->picks[last].stride * view->picks[view->upright].stride > 1)
        view->footnote = format_path("Sampled at %" PRId64 " × %" PRId64 " of %" PRId64 " × %" PRId64 " points.",
                                     view->picks[last].count, view->picks[view->upright].count,
                                     view->array.length[last], view->array.length[view->upright]);
}

static RasterAxis raster_axis(const View *view, int axis) {
    const Coordinate *coordinate = &view->axes[axis];
    const Pick *pick = &view->picks[axis];
    return (RasterAxis){axis_label(coordinate), pick->count,
                        coordinate->first + coordinate->spacing * (double)pick->first,
                        coordinate->spacing * (double)pick->stride};
}

static bool draw_view(Easel *easel, View *view, Error *error) {
    const int last = across_axis(&view->array);
    if (last < 0 || last > MAX_AXES) return FAIL(error, "%s has a shape that cannot be drawn", view->name);
    choose_picks(view, easel->detail);
    const double *values = read_samples(&view->array, view->picks, &easel->arena, error);
    if (!values) return false;
    const RasterAxis across = raster_axis(view, last);
    const Path label = format_path(view->array.is_complex ? "magnitude of %s" : "%s", view->label.text),
               name = picture_name(easel, view->name);
    easel->count++;
    if (view->upright < 0) {
        Chart chart = {
            CHART_PLOT, view->title.text, {across.label.text}, {label.text}, .footnote = view->footnote.text};
        chart_series(&chart, (Series){view->name, .is_joined = true, .has_no_marks = across.count > 1});
        for (int64_t k = 0; k < across.count; k++)
            chart_point(&chart, (Point){0, across.first + across.spacing * (double)k, values[k]});
        gallery_chart(easel->gallery, easel->out, name.text, &chart);
        return true;
    }
    const Coordinate *upright = &view->axes[view->upright];
    gallery_raster(easel->gallery, easel->out, name.text,
                   &(Raster){view->title.text, label.text, view->footnote.text, across,
                             raster_axis(view, view->upright), !upright->grows_upwards,
                             strcmp(upright->unit.text, view->axes[last].unit.text) == 0, values});
    return true;
}

// A volume is shown as an upright section, unless its levels are merely numbered.
static bool draw_field(Easel *easel, View *view, Error *error) {
    for (int axis = 0; axis < view->array.rank; axis++) {
        if (!read_coordinate(easel, view, axis, error)) return false;
    }
    const int last = view->array.rank - 1;
    view->upright = -1;
    for (int axis = 0; view->upright < 0 && axis < last; axis++) {
        const bool is_of_levels =
            axis + 2 == last && !view->axes[axis].unit.text[0] && view->array.length[axis + 1] > 1;
        if (!is_of_frames(view, axis) && !is_of_levels && view->array.length[axis] > 1) view->upright = axis;
    }
    return draw_view(easel, view, error);
}

static bool draw_plain(Easel *easel, View *view, Error *error) {
    view->upright = -1;
    for (int axis = 0; axis < across_axis(&view->array); axis++) {
        if (view->array.length[axis] > 1) view->upright = axis;
    }
    return draw_view(easel, view, error);
}

// An input that is no longer where it was may be stored in the result, and is small if so.
static bool is_input_small(const Easel *easel, const Job *job) {
    const int64_t most = MAX_INPUT_SAMPLES_A_PIXEL * easel->detail.side * easel->detail.side;
    bool is_small = integer_at(easel->job->summary, "sites") <= most;
    for (int k = 0; k < job->input_count; k++)
        is_small &=
            has_stored_values(easel->file, k) || file_size(job->inputs[k].setting->text) <= most * BYTES_A_SAMPLE;
    return is_small;
}

static bool open_input(Easel *easel, const InputArray *input, Job *job, Error *error) {
    const Path path = format_path("%s/" RESULT_NAME, easel->job->folder);
    const char *deck = h5_read_text(easel->file, DECK_PATH, &easel->arena, error);
    if (!deck) return false;
    Faults faults = {.count = 0};
    const bool is_read = job_read_stored(deck, path.text, job, &faults) && job->entry->solver->input == input;
    if (!is_input_small(easel, job)) return FAIL(error, "it is too large to load for a report");
    return (is_read && open_stored_input(easel->file, path.text, job, &faults)) ||
           FAIL(error, "%s", faults.count > 0 ? faults.listed[0].message : "its job cannot be loaded");
}

static void draw_input(Easel *easel, const InputArray *input) {
    Job job = {0};
    Error error;
    bool ok = open_input(easel, input, &job, &error);
    if (ok) {
        View view = {"input", {"input"}, sampled_input(input, job.problem), .title = {"Before: input"}};
        count_by_index(&view);
        ok = draw_plain(easel, &view, &error);
    }
    if (!ok) markup(easel->out, "<p class='absent'>The input is not shown: %s</p>\n", error.message);
    job_free(&job);
}

bool draw_arrays(Easel *easel, Error *error) {
    if (text_at(easel->job->summary, "value")[0]) return true; // any arrays beside one number are only its workings
    H5Paths members;
    if (!list_members(easel->file, "/", &easel->arena, &members, error)) return false;
    const Registered *entry = registry_find(text_at(easel->job->summary, "solver"));
    const bool is_grid = entry && entry->solver->layout == LAYOUT_CF;
    const InputArray *input = entry ? entry->solver->input : NULL;
    bool ok = true;
    for (int64_t k = 0; ok && k < members.count && easel->count < easel->detail.count; k++) {
        const char *name = members.paths[k];
        const Path path = format_path("/%s", name);
        View view = {name, label_with_unit(easel->file, path.text, name)};
        if (!sampled_dataset(easel->file, path.text, &view.array, error)) return false;
        // Lists beside a grid are its coordinates, and a single number is in the summary.
        if (view.array.rank == 1 && (is_grid || view.array.length[0] == 1)) continue;
        if (input && easel->count == 0) draw_input(easel, input);
        view.title = format_path(input ? "After: %s" : "%s", name);
        count_by_index(&view);
        if (!is_grid) name_image_axes(easel->file, &view);
        ok = (is_grid ? draw_field : draw_plain)(easel, &view, error);
    }
    return ok;
}
