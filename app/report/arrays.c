// The pictures of a result's arrays: images of fields, curves of signals, and inputs beside their results.
#include "app/report/pictures.h"

#include "app/output/json.h"
#include "app/output/stored_inputs.h"
#include "app/report/markup.h"
#include "app/report/reduce.h"
#include "app/report/scale.h"
#include "app/report/spectrum.h"
#include "solvers/io/arrays/array_export.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

// Showing an input may mean hashing its file, or for some formats reading all of it.
enum { MAX_INPUT_SAMPLES_A_PIXEL = 256, BYTES_A_SAMPLE = 8 };

// A plane with more samples than this for each that a picture may hold is sampled, and not read through, which would
// take as long as a job on a GPU. A picture of the sky is worth more time, since its stars lie between any samples.
enum { MAX_REDUCED_SAMPLES_A_PIXEL = 128, MAX_REDUCED_OF_SKY = 1024 };

// Up to this many signals, one is drawn as a curve. More make an image.
enum { MAX_CHANNELS_OF_CURVES = 8 };

// The arrays that show a flow's structure, or are what a job computes. Of a deck's own fields, those that change.
static PictureRank rank_of_array(const Canvas *canvas, const char *name) {
    static const char *const main_arrays[] = {"result", "image", "focus", "traces", "vorticity", "theta_pert"};
    for (int k = 0; k < COUNT_OF(main_arrays); k++) {
        if (strcmp(name, main_arrays[k]) == 0) return RANK_MAIN_FIELD;
    }
    return is_of_field(canvas->file, format_path("mean_%s", name).text) ? RANK_MAIN_FIELD : RANK_FIELD;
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
    bool is_reduced;       // its picks are blocks, where otherwise they are single samples
    bool is_image;         // of a solver that takes no steps
    bool is_of_sky;        // its input was FITS
    bool is_of_signals;    // its other axes only list them
    const Sampled *addend; // is added to its values, and has its last axes; may be NULL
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

static bool is_listing(const Axis *axis) {
    return strcmp(axis->name, "input") == 0 || strcmp(axis->name, "channel") == 0 || strcmp(axis->name, "kernel") == 0;
}

// An axis keeps the name that its solver gave it if that says more than its place does. Those names also tell whether
// the channels come last. FITS has its first row at the bottom, and a map has north at the top.
static bool name_plain_axes(Canvas *canvas, View *view, Error *error) {
    ResultArray stored;
    if (!open_result_array(canvas->file, view->array.path, &canvas->arena, &stored, error)) return false;
    const int rank = view->array.rank;
    const bool has_rows = strstr(attribute_text(canvas->file, stored.path, AXIS_NAMES_ATTRIBUTE).text, "row column");
    view->is_of_sky = h5_exists(canvas->file, PARAMETER_GROUP "/" FITS_HEADERS_PARAMETER);
    view->is_image = true;
    view->is_of_signals = true;
    for (int k = 0; k < rank; k++) {
        const Axis *axis = &stored.axes[k];
        Coordinate *shown = &view->axes[k];
        view->is_of_signals &= k == rank - 1 || is_listing(axis);
        if (has_rows || is_listing(axis) || axis->spacing != 0)
            snprintf(shown->name.text, sizeof(Label), "%s", axis->name);
        if (k == rank - 1 && view->is_of_signals && axis->spacing == 0) shown->name = (Label){"sample"};
        if (axis->spacing != 0) shown->first = axis->start, shown->spacing = axis->spacing;
        if (axis->spacing != 0 && axis->unit) shown->unit = raise_exponents(axis->unit);
        shown->grows_upwards = view->is_of_sky || (text_ends_with(shown->unit.text, "north") && axis->spacing > 0);
    }
    view->array.has_channels_last =
        has_rows && !view->array.is_complex && rank > 2 && strcmp(stored.axes[rank - 2].name, "column") == 0;
    return true;
}

static Label axis_label(const Coordinate *axis) {
    Label label = axis->name;
    if (axis->unit.text[0]) text_append(label.text, sizeof label, " (%s)", axis->unit.text);
    return label;
}

// The frames' times need not be even, but only the last of them is shown.
static bool read_coordinate(Canvas *canvas, View *view, int axis, Error *error) {
    const Label name = coordinate_name(canvas->file, view->array.path, axis);
    if (!name.text[0]) return true;
    const Path path = format_path("/%s", name.text);
    const int64_t last = view->array.length[axis] - 1;
    const Pick both_ends = {.stride = max_int64(last, 1), .count = 1 + (last > 0)};
    const double *ends = read_dataset_samples(canvas->file, path.text, 1, &both_ends, &canvas->arena, error);
    if (!ends) return false;
    view->axes[axis] = (Coordinate){name, shown_unit(canvas->file, path.text), ends[0],
                                    last > 0 ? (ends[1] - ends[0]) / (double)last : 1,
                                    strcmp(attribute_text(canvas->file, path.text, "axis").text, "Y") == 0 ||
                                        strcmp(attribute_text(canvas->file, path.text, "positive").text, "up") == 0};
    return true;
}

static bool is_of_frames(const View *view, int axis) { return strcmp(view->axes[axis].name.text, "time") == 0; }

// Every axis but those that are drawn is cut in its middle, or for frames at its end.
static void choose_picks(View *view, Detail detail) {
    const int last = across_axis(&view->array);
    const int64_t rows = view->upright < 0 ? 1 : view->array.length[view->upright], columns = view->array.length[last];
    view->is_reduced = !view->addend &&
                       (view->upright < 0 ? columns > detail.points : max_int64(rows, columns) > detail.side) &&
                       rows * columns <= (view->is_of_sky ? MAX_REDUCED_OF_SKY : MAX_REDUCED_SAMPLES_A_PIXEL) *
                                             detail.side * detail.side;
    for (int axis = 0; axis < view->array.rank; axis++) {
        const int64_t length = view->array.length[axis];
        const Coordinate *coordinate = &view->axes[axis];
        Pick *pick = &view->picks[axis];
        if (axis == last && view->upright < 0 && view->is_reduced) {
            *pick = pick_spread(length, detail.points / 2);
            view->footnote = format_path("The least and the most of every %" PRId64 " samples.", pick->stride);
        } else if (axis == last && view->upright < 0) {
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
    if (view->upright < 0) return;
    const Pick across = view->picks[last], down = view->picks[view->upright];
    if (view->is_reduced) {
        view->footnote =
            format_path("A pixel is the mean of %" PRId64 " × %" PRId64 " points, or one of them that stands out.",
                        across.stride, down.stride);
    } else if (across.stride * down.stride > 1) {
        view->footnote = format_path("Sampled at %" PRId64 " × %" PRId64 " of %" PRId64 " × %" PRId64 " points.",
                                     across.count, down.count, columns, rows);
    }
}

static RasterAxis raster_axis(const View *view, int axis) {
    const Coordinate *coordinate = &view->axes[axis];
    const Pick *pick = &view->picks[axis];
    const double middle = view->is_reduced ? (double)(pick->stride - 1) / 2 : 0;
    return (RasterAxis){axis_label(coordinate), pick->count,
                        coordinate->first + coordinate->spacing * ((double)pick->first + middle),
                        coordinate->spacing * (double)pick->stride};
}

static double *read_view(Canvas *canvas, const View *view, Error *error) {
    if (view->is_reduced)
        return view->upright < 0 ? reduce_signal(&view->array, view->picks, &canvas->arena, error)
                                 : reduce_image(&view->array, view->picks, view->upright, &canvas->arena, error);
    double *values = read_samples(&view->array, view->picks, &canvas->arena, error);
    if (!values || !view->addend) return values;
    const Pick *picks = view->picks + view->array.rank - view->addend->rank;
    const double *added = read_samples(view->addend, picks, &canvas->arena, error);
    for (int64_t k = 0; added && k < picks[0].count * picks[1].count; k++) values[k] += added[k];
    return added ? values : NULL;
}

// A survey's illumination would otherwise be dark everywhere else.
static bool peaks_at_sources(const View *view) { return strcmp(view->name, "illumination") == 0; }

static bool draw_view(Canvas *canvas, View *view, Error *error) {
    const int last = across_axis(&view->array);
    if (last < 0 || last > MAX_AXES) return FAIL(error, "%s has a shape that cannot be drawn", view->name);
    choose_picks(view, canvas->detail);
    const double *values = read_view(canvas, view, error);
    if (!values) return false;
    const RasterAxis across = raster_axis(view, last);
    const Path label = format_path(view->array.is_complex ? "magnitude of %s" : "%s", view->label.text);
    canvas->count++;
    if (view->upright < 0) {
        Chart chart = {
            CHART_PLOT, view->title.text, {across.label.text}, {label.text}, .footnote = view->footnote.text};
        chart_series(&chart, (Series){view->name, .is_joined = true, .has_no_marks = across.count > 1});
        for (int64_t k = 0; k < across.count; k++) {
            for (int end = 0; end <= view->is_reduced; end++)
                chart_point(&chart, (Point){.place = across.first + across.spacing * (double)k, .value = *values++});
        }
        show_chart(canvas, view->name, rank_of_array(canvas, view->name), &chart);
        return true;
    }
    const Coordinate *upright = &view->axes[view->upright];
    show_raster(canvas, view->name, rank_of_array(canvas, view->name),
                &(Raster){view->title.text, label.text, view->footnote.text, across, raster_axis(view, view->upright),
                          !upright->grows_upwards,
                          strcmp(upright->unit.text, view->axes[last].unit.text) == 0 && !view->is_of_signals, values,
                          .is_stretched = view->is_image || peaks_at_sources(view),
                          .is_gather = strcmp(view->name, "traces") == 0});
    return true;
}

// A volume is shown as an upright section, unless its levels are merely numbered.
static bool draw_field(Canvas *canvas, View *view, Error *error) {
    for (int axis = 0; axis < view->array.rank; axis++) {
        if (!read_coordinate(canvas, view, axis, error)) return false;
    }
    const int last = view->array.rank - 1;
    view->upright = -1;
    for (int axis = 0; view->upright < 0 && axis < last; axis++) {
        const bool is_of_levels =
            axis + 2 == last && !view->axes[axis].unit.text[0] && view->array.length[axis + 1] > 1;
        if (!is_of_frames(view, axis) && !is_of_levels && view->array.length[axis] > 1) view->upright = axis;
    }
    return draw_view(canvas, view, error);
}

// Water over an uneven bed shows the bed in its depth, and its waves in its surface.
static bool draw_surface_or_field(Canvas *canvas, View *view, Error *error) {
    Sampled bed;
    if (strcmp(view->name, "h") != 0 || view->array.rank != 3 || !h5_exists(canvas->file, "/orography"))
        return draw_field(canvas, view, error);
    if (!sampled_dataset(canvas->file, "/orography", &bed, error)) return false;
    if (bed.rank != 2) return FAIL(error, "/orography is not a map");
    View surface = *view;
    surface.name = "surface", surface.addend = &bed;
    surface.label = label_with_unit(canvas->file, view->array.path, surface.name);
    surface.title = format_path("surface, h + orography");
    return draw_field(canvas, &surface, error);
}

static bool draw_plain(Canvas *canvas, View *view, Error *error) {
    view->upright = -1;
    for (int axis = 0; axis < across_axis(&view->array); axis++) {
        if (view->array.length[axis] > (view->is_of_signals ? MAX_CHANNELS_OF_CURVES : 1)) view->upright = axis;
    }
    return draw_view(canvas, view, error);
}

static bool add_spectrum_of(const Canvas *canvas, const View *view, Series series, Chart *chart, Error *error) {
    const int last = view->array.rank - 1;
    Pick picks[MAX_AXES + 1] = {{0}};
    for (int axis = 0; axis < last; axis++) picks[axis].first = view->array.length[axis] / 2;
    series.is_joined = series.has_no_marks = true;
    return add_spectrum(&view->array, picks, fabs(view->axes[last].spacing), canvas->detail.points / 2, series, chart,
                        error);
}

static bool has_spectrum(const View *view) {
    return view->is_of_signals && !view->array.is_complex &&
           view->array.length[view->array.rank - 1] >= SHORTEST_SPECTRUM;
}

static bool draw_spectra(Canvas *canvas, const View *before, const View *after, Error *error) {
    if (!has_spectrum(before) || !has_spectrum(after)) return true;
    const char *unit = after->axes[after->array.rank - 1].unit.text;
    const bool is_in_hertz = strcmp(unit, "s") == 0;
    const Path frequency = is_in_hertz ? format_path("frequency (Hz)")
                                       : format_path("frequency (cycles per %s)", unit[0] ? unit : "sample");
    Chart chart = {.kind = CHART_PLOT,
                   .title = "Spectra before and after",
                   .place = {.label = frequency.text, .is_log = true},
                   .value = {.label = is_in_hertz ? "power per Hz" : "power density", .is_log = true},
                   .footnote = after->array.rank > 1 ? "Of the middle signal." : NULL};
    const bool ok = add_spectrum_of(canvas, before, (Series){.name = "input", .style = 1}, &chart, error) &&
                    add_spectrum_of(canvas, after, (Series){.name = after->name, .style = 0}, &chart, error);
    if (ok) show_chart(canvas, "spectra", RANK_PURPOSE, &chart);
    arena_free(&chart.arena);
    return ok;
}

// An input that is no longer where it was may be stored in the result, and is small if so.
static bool is_input_small(const Canvas *canvas, const Job *job) {
    const int64_t most = MAX_INPUT_SAMPLES_A_PIXEL * canvas->detail.side * canvas->detail.side;
    bool is_small = integer_at(canvas->job->summary, "sites") <= most;
    for (int k = 0; k < job->input_count; k++)
        is_small &=
            has_stored_values(canvas->file, k) || file_size(job->inputs[k].setting->text) <= most * BYTES_A_SAMPLE;
    return is_small;
}

static bool open_input(Canvas *canvas, const InputArray *input, Job *job, Error *error) {
    const Path path = job_result_path(canvas->job);
    const char *deck = h5_read_text(canvas->file, DECK_PATH, &canvas->arena, error);
    if (!deck) return false;
    Faults faults = {.count = 0};
    const bool is_read = job_read_stored(deck, path.text, job, &faults) && job->entry->solver->input == input;
    if (!is_input_small(canvas, job)) return FAIL(error, "it is too large to load for a report");
    return (is_read && open_stored_input(canvas->file, path.text, job, &faults)) ||
           FAIL(error, "%s", faults.count > 0 ? faults.listed[0].message : "its job cannot be loaded");
}

// The input has the result's last axes. Where their lengths differ, its coordinates start from 0.
static View view_of_input(Sampled input, const View *result) {
    View view = {.name = "input",
                 .label = {"input"},
                 .array = input,
                 .is_image = true,
                 .is_of_sky = result->is_of_sky,
                 .is_of_signals = result->is_of_signals,
                 .title = {"Before: input"}};
    count_by_index(&view);
    for (int axis = (int)min_int64(input.rank, MAX_AXES) - 1, other = result->array.rank - 1; axis >= 0 && other >= 0;
         axis--, other--) {
        view.axes[axis] = result->axes[other];
        if (input.length[axis] != result->array.length[other]) view.axes[axis].first = 0;
    }
    return view;
}

static bool draw_before_and_after(Canvas *canvas, const InputArray *input, View *after, Error *error) {
    Job job = {0};
    Error why_not;
    View before;
    bool has_input = open_input(canvas, input, &job, &why_not);
    if (has_input) before = view_of_input(sampled_input(input, job.problem), after);
    has_input = has_input && draw_plain(canvas, &before, &why_not);
    if (!has_input) markup(canvas->out, "<p class='absent'>The input is not shown: %s</p>\n", why_not.message);
    after->title = format_path("After: %s", after->name);
    const bool ok = draw_plain(canvas, after, error) && (!has_input || draw_spectra(canvas, &before, after, error));
    job_free(&job);
    return ok;
}

// Where a survey's receivers move with its shots, their positions are tables, and not fields.
static bool is_of_positions(const Canvas *canvas, const char *name) {
    return text_starts_with(name, "receiver_") && h5_exists(canvas->file, "/shot");
}

// A report of many jobs has room for only the first few.
static void put_main_arrays_first(const Canvas *canvas, H5Paths names) {
    for (int64_t k = 0, placed = 0; k < names.count; k++) {
        const char *name = names.paths[k];
        if (rank_of_array(canvas, name) != RANK_MAIN_FIELD) continue;
        for (int64_t at = k; at > placed; at--) names.paths[at] = names.paths[at - 1];
        names.paths[placed++] = name;
    }
}

bool draw_arrays(Canvas *canvas, Error *error) {
    if (has_terrain(canvas)) return draw_weather(canvas, error);
    if (text_at(canvas->job->summary, "value")[0]) return true; // any arrays beside one number are only its workings
    H5Paths members;
    if (!list_members(canvas->file, "/", &canvas->arena, &members, error)) return false;
    const Registered *entry = registry_find(text_at(canvas->job->summary, "solver"));
    const bool is_grid = entry && entry->solver->layout == LAYOUT_CF;
    const InputArray *input = entry ? entry->solver->input : NULL;
    put_main_arrays_first(canvas, members);
    bool ok = true;
    for (int64_t k = 0; ok && k < members.count && canvas->count < canvas->detail.count; k++) {
        const char *name = members.paths[k];
        const Path path = format_path("/%s", name);
        View view = {name, label_with_unit(canvas->file, path.text, name)};
        if (!sampled_dataset(canvas->file, path.text, &view.array, error)) return false;
        // Lists beside a grid or a result are its coordinates, and a single number is in the summary.
        if (view.array.rank == 1 && (is_grid || view.array.length[0] == 1 ||
                                     H5Aexists_by_name(canvas->file, path.text, "CLASS", H5P_DEFAULT) > 0))
            continue;
        if (is_of_positions(canvas, name)) continue;
        view.title = format_path("%s", name);
        count_by_index(&view);
        ok = is_grid
                 ? draw_surface_or_field(canvas, &view, error)
                 : name_plain_axes(canvas, &view, error) &&
                       (input ? draw_before_and_after(canvas, input, &view, error) : draw_plain(canvas, &view, error));
    }
    return ok;
}
