// Where the shots are fired and heard: from lines, tables of points, or a table of traces.
#include "solvers/survey/parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TRACES = 100000000, MAX_RECEIVERS = 10000000 };

typedef double Point[AXIS_COUNT];

typedef struct {
    Point *points;
    int64_t count;
} Points;

void source_position(const Geometry *geometry, int64_t shot, double position[AXIS_COUNT]) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) position[axis] = geometry->sources[axis][shot];
}

bool receiver_position(const Geometry *geometry, int64_t shot, int64_t receiver, double position[AXIS_COUNT]) {
    const int64_t index = geometry->is_fixed ? receiver : shot * geometry->receiver_count + receiver;
    for (int axis = 0; axis < AXIS_COUNT; axis++) position[axis] = geometry->receivers[axis][index];
    return !isnan(position[AXIS_X]);
}

static bool is_3d(const SurveyLoader *loader) { return loader->survey->wave.constants.is_3d; }

static void point_from(const double *numbers, int64_t count, Point point) {
    point[AXIS_X] = numbers[0], point[AXIS_Y] = count == AXIS_COUNT ? numbers[1] : 0;
    point[AXIS_Z] = numbers[count - 1];
}

// It may have either number of columns.
static bool read_table(const SurveyLoader *loader, const Setting *source, int64_t columns, int64_t other_columns,
                       const char *meaning, FileArray *table) {
    const ArrayForm form = {.axes = "yx", .other_axes = "x", .most_values = 2.0 * AXIS_COUNT * MAX_TRACES};
    Error error;
    bool ok = read_array_as(source, form, loader->medium.scratch, table, &error);
    if (ok && table->rank == 1) table->rank = 2, table->shape[1] = table->shape[0], table->shape[0] = 1;
    ok = ok && (!exceeds_form(table, form) || FAIL(&error, "it has more than %d rows", MAX_TRACES));
    ok = ok && (table->shape[1] == columns || table->shape[1] == other_columns ||
                FAIL(&error, "it has %" PRId64 " columns; give %s", table->shape[1], meaning));
    for (int64_t k = 0; ok && k < table->count; k++)
        ok = isfinite(table->values[k]) || FAIL(&error, "row %" PRId64 " lacks a value", k / table->shape[1]);
    if (!ok) setting_fault(loader->medium.faults, source, "%s", error.message);
    return ok;
}

static bool add_point(const SurveyLoader *loader, const Setting *line, const Point point, Points *list) {
    Error error;
    Point *longer = arena_extend(loader->medium.scratch, list->points, list->count, sizeof(Point));
    if (!arena_ok(loader->medium.scratch, &error) ||
        !(list->count < MAX_RECEIVERS || FAIL(&error, "the list would have more than %d points", MAX_RECEIVERS))) {
        setting_fault(loader->medium.faults, line, "%s", error.message);
        return false;
    }
    list->points = longer;
    for (int axis = 0; axis < AXIS_COUNT; axis++) longer[list->count][axis] = point[axis];
    list->count++;
    return true;
}

static bool add_line(const SurveyLoader *loader, const Setting *line, Points *list) {
    const Setting *file = setting_find(line, "positions"), *start = setting_find(line, "position"),
                  *end = setting_find(line, "to");
    const GridProblem *grid = &loader->survey->wave.grid;
    const int64_t columns = 2 + is_3d(loader);
    FileArray table = {.shape = {max_int64(1, setting_integer(line, "count"))}};
    Point from = {0}, to = {0}, point;
    if (file ? !read_table(loader, file, columns, columns, is_3d(loader) ? "x, y and z" : "x and z", &table)
             : !require_each_axis(grid, start, loader->medium.faults) ||
                   !require_each_axis(grid, end, loader->medium.faults))
        return false;
    if (start) numbers_by_axis(start, from);
    if (end) numbers_by_axis(end, to);
    for (int64_t k = 0; k < table.shape[0]; k++) {
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            point[axis] = from[axis] + (k ? (to[axis] - from[axis]) * (double)k / (double)(table.shape[0] - 1) : 0);
        if (file) point_from(table.values + k * columns, columns, point);
        if (!add_point(loader, line, point, list)) return false;
    }
    return true;
}

static bool read_lines(const SurveyLoader *loader, const Setting *lines, Points *list) {
    FOR_EACH_CHILD(line, lines) {
        if (!add_line(loader, line, list)) return false;
    }
    return true;
}

// Every shot starts with no receivers.
static bool make_room(const SurveyLoader *loader, const Setting *source, Geometry *geometry) {
    Arena *arena = loader->medium.arena;
    const int64_t places = (geometry->is_fixed ? 1 : geometry->shot_count) * geometry->receiver_count;
    if (places > MAX_TRACES || geometry->receiver_count > MAX_RECEIVERS) {
        setting_fault(loader->medium.faults, source,
                      "%" PRId64 " shots of up to %" PRId64 " receivers are too many; split the survey",
                      geometry->shot_count, geometry->receiver_count);
        return false;
    }
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        geometry->sources[axis] = ARENA_NEW(arena, double, geometry->shot_count);
        geometry->receivers[axis] = ARENA_NEW(arena, double, places);
        if (!geometry->sources[axis] || !geometry->receivers[axis]) return false;
        for (int64_t k = 0; k < places; k++) geometry->receivers[axis][k] = NAN;
    }
    geometry->traces_before = ARENA_NEW(arena, int64_t, geometry->shot_count + 1);
    return geometry->traces_before;
}

static void store_point(double *const coordinates[AXIS_COUNT], int64_t index, const Point point) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) coordinates[axis][index] = point[axis];
}

// A moving spread loses the receivers that leave the model sideways.
static bool place_spread(const SurveyLoader *loader, const Setting *lines, int64_t shot, Points receivers) {
    const Geometry *geometry = &loader->survey->geometry;
    for (int64_t k = 0; k < receivers.count; k++) {
        Point point = {receivers.points[k][AXIS_X], receivers.points[k][AXIS_Y], receivers.points[k][AXIS_Z]};
        for (int axis = 0; !geometry->is_fixed && axis < AXIS_Z; axis++) point[axis] += geometry->sources[axis][shot];
        const int outside = axis_outside_model(&loader->medium, point);
        if (outside >= 0 && outside < AXIS_Z && !geometry->is_fixed) continue;
        if (outside >= 0)
            return require_in_model(&loader->medium, lines, format_path("receiver %" PRId64 " ", k).text, point);
        store_point(geometry->receivers, shot * receivers.count + k, point);
    }
    return true;
}

static bool load_lines(const SurveyLoader *loader) {
    Geometry *geometry = &loader->survey->geometry;
    const Setting *group = loader->medium.group, *receiver_lines = setting_find(group, "receivers");
    Points shots = {0}, receivers = {0};
    if (!read_lines(loader, setting_find(group, "shots"), &shots) || !read_lines(loader, receiver_lines, &receivers))
        return false;
    *geometry = (Geometry){.shot_count = shots.count,
                           .receiver_count = receivers.count,
                           .is_fixed = setting_integer(group, "spread") == SPREAD_FIXED};
    if (!make_room(loader, receiver_lines, geometry)) return false;
    for (int64_t shot = 0; shot < shots.count; shot++) {
        store_point(geometry->sources, shot, shots.points[shot]);
        if ((shot == 0 || !geometry->is_fixed) && !place_spread(loader, receiver_lines, shot, receivers)) return false;
    }
    return true;
}

// From a table's coordinates to the model's.
typedef struct {
    double origin[2], along[2];
    double farthest_aside; // from a 2-D model's line
} Frame;

static void to_model(const SurveyLoader *loader, Frame *frame, const double *numbers, int64_t count, Point point) {
    point_from(numbers, count, point);
    const double east = point[AXIS_X] - frame->origin[0], north = count == 2 ? 0 : point[AXIS_Y] - frame->origin[1];
    // Turning rounds, and must not push a point at the model's edge out of it.
    const double grain = 1e-6 * loader->survey->wave.constants.spacing[AXIS_X];
    point[AXIS_X] = east * frame->along[0] + north * frame->along[1];
    point[AXIS_Y] = north * frame->along[0] - east * frame->along[1];
    for (int axis = 0; axis < AXIS_Z; axis++) {
        const double spacing = loader->survey->wave.constants.spacing[axis], node = round(point[axis] / spacing);
        if (fabs(point[axis] - node * spacing) < grain) point[axis] = node * spacing;
    }
    if (is_3d(loader)) return;
    frame->farthest_aside = fmax(frame->farthest_aside, fabs(point[AXIS_Y]));
    point[AXIS_Y] = 0;
}

static bool starts_shot(const FileArray *table, int64_t row) {
    const int64_t columns = table->shape[1];
    bool differs = row == 0;
    for (int64_t k = 0; !differs && k < columns / 2; k++)
        differs = table->values[row * columns + k] != table->values[(row - 1) * columns + k];
    return differs;
}

// Consecutive rows of a table that have the same source.
typedef struct {
    Point source;
    int64_t first, count;
    int64_t leader; // the first row of any run with that source
} Run;

static int compare_sources(const Run *a, const Run *b) {
    int axis = 0;
    while (axis < AXIS_Z && a->source[axis] == b->source[axis]) axis++;
    return (a->source[axis] > b->source[axis]) - (a->source[axis] < b->source[axis]);
}

static int by_leader(const void *left, const void *right) {
    const Run *a = left, *b = right;
    const int64_t gap = a->leader != b->leader ? a->leader - b->leader : a->first - b->first;
    return (gap > 0) - (gap < 0);
}

static int by_source(const void *a, const void *b) {
    const int order = compare_sources(a, b);
    return order != 0 ? order : by_leader(a, b);
}

// Brings the rows of each source together. Sources keep the order in which they first appear.
static bool gather_by_source(const SurveyLoader *loader, const Setting *source, FileArray *table, Error *error) {
    Arena *scratch = loader->medium.scratch;
    const int64_t traces = table->shape[0], columns = table->shape[1];
    int64_t count = 0;
    for (int64_t row = 0; row < traces; row++) count += starts_shot(table, row);
    Run *runs = ARENA_NEW(scratch, Run, count);
    if (!arena_ok(scratch, error)) return false;
    for (int64_t row = 0, k = -1; row < traces; row++) {
        if (row == 0 || starts_shot(table, row)) {
            runs[++k] = (Run){.first = row, .leader = row};
            point_from(table->values + row * columns, columns / 2, runs[k].source);
        }
        runs[k].count++;
    }
    qsort(runs, (size_t)count, sizeof *runs, by_source);
    int64_t shots = count;
    for (int64_t k = 1; k < count; k++) {
        if (compare_sources(&runs[k - 1], &runs[k]) == 0) runs[k].leader = runs[k - 1].leader, shots--;
    }
    if (shots == count) return true;
    qsort(runs, (size_t)count, sizeof *runs, by_leader);
    int64_t *rows = ARENA_NEW(loader->medium.arena, int64_t, traces), trace = 0;
    double *values = ARENA_NEW(scratch, double, table->count);
    if (!arena_ok(loader->medium.arena, error) || !arena_ok(scratch, error)) return false;
    for (const Run *run = runs; run < runs + count; run++) {
        memcpy(values + trace * columns, table->values + run->first * columns,
               (size_t)(run->count * columns) * sizeof *values);
        for (int64_t k = 0; k < run->count; k++) rows[trace++] = run->first + k;
    }
    table->values = values, loader->survey->geometry.rows = rows;
    setting_reading(source, "geometry: the %" PRId64 " traces are gathered by source into %" PRId64 " shots", traces,
                    shots);
    return true;
}

static bool read_frame(const SurveyLoader *loader, Frame *frame) {
    const WaveLoader *medium = &loader->medium;
    const double azimuth = setting_real_or(medium->arena, medium->group, "azimuth", 90) * M_PI / 180;
    *frame = (Frame){.along = {sin(azimuth), cos(azimuth)}};
    setting_numbers(setting_list_or(medium->arena, medium->group, "origin", 2, frame->origin), 2, frame->origin);
    return medium->arena->failed_bytes == 0;
}

// A shot is a run of traces that have the same source. A list of recorded traces is gathered first. Modelled ones are
// not, so that an export has the order of the table.
static bool load_trace_table(const SurveyLoader *loader, const Setting *source) {
    Geometry *geometry = &loader->survey->geometry;
    FileArray table;
    Frame frame;
    if (!read_frame(loader, &frame) ||
        !read_table(loader, source, 6, is_3d(loader) ? 6 : 4,
                    "the source's position and then the receiver's, or for a SEG-Y file add dataset = \"geometry\"",
                    &table))
        return false;
    Error error;
    if (loader->survey->recorded.stream.array.rank == 2 && !gather_by_source(loader, source, &table, &error)) {
        setting_fault(loader->medium.faults, source, "%s", error.message);
        return false;
    }
    for (int64_t row = 0, in_shot = 0; row < table.shape[0]; row++) {
        if (starts_shot(&table, row)) geometry->shot_count++, in_shot = 0;
        geometry->receiver_count = max_int64(geometry->receiver_count, ++in_shot);
    }
    if (!make_room(loader, source, geometry)) return false;
    const int64_t half = table.shape[1] / 2;
    for (int64_t row = 0, shot = -1, place = 0; row < table.shape[0]; row++, place++) {
        Point point;
        if (starts_shot(&table, row)) {
            to_model(loader, &frame, table.values + 2 * half * row, half, point);
            store_point(geometry->sources, ++shot, point);
            place = shot * geometry->receiver_count;
        }
        to_model(loader, &frame, table.values + 2 * half * row + half, half, point);
        store_point(geometry->receivers, place, point);
        if (axis_outside_model(&loader->medium, point) >= 0)
            return require_in_model(&loader->medium, source,
                                    format_path("with this \"origin\" and \"azimuth\", the receiver of trace %" PRId64
                                                " ",
                                                geometry->rows ? geometry->rows[row] : row)
                                        .text,
                                    point);
    }
    if (frame.farthest_aside * loader->survey->frequency > loader->medium.least_speed / 4) {
        setting_fault(loader->medium.faults, source,
                      "has a point %.4g m to the side of the model, which is over a quarter of a wavelength; set "
                      "\"origin\" and \"azimuth\" to follow the line, or use a 3-D model",
                      frame.farthest_aside);
        return false;
    }
    if (geometry->shot_count > 100 && table.shape[0] < 2 * geometry->shot_count)
        setting_note(source, "nearly every trace is a shot of its own, which is slow; sort the table's rows by source");
    return true;
}

static bool check_shots(const SurveyLoader *loader, const Setting *source) {
    const WaveProblem *wave = &loader->survey->wave;
    Geometry *geometry = &loader->survey->geometry;
    int64_t heard = 0, deaf = 0;
    for (int64_t shot = 0; shot < geometry->shot_count; shot++) {
        Point point;
        source_position(geometry, shot, point);
        if (axis_outside_model(&loader->medium, point) >= 0)
            return require_in_model(&loader->medium, source, format_path("shot %" PRId64 " ", shot).text, point);
        if (is_on_free_surface(wave, point)) {
            setting_fault(loader->medium.faults, source,
                          "shot %" PRId64 " is on the free surface, where it would be silent; give it some depth",
                          shot);
            return false;
        }
        if (shot == 0 || !geometry->is_fixed) {
            int64_t nodes = heard = 0;
            for (int64_t k = 0; k < geometry->receiver_count; k++) {
                if (receiver_position(geometry, shot, k, point))
                    heard++, nodes += footprint_size(wave, point), deaf += is_on_free_surface(wave, point);
            }
            geometry->most_receiver_nodes = max_int64(geometry->most_receiver_nodes, nodes);
        }
        geometry->traces_before[shot + 1] = geometry->traces_before[shot] + heard;
    }
    const int64_t traces = geometry->traces_before[geometry->shot_count];
    if (deaf == (geometry->is_fixed ? heard : traces)) {
        setting_fault(loader->medium.faults, loader->medium.group,
                      traces == 0 ? "no receiver is ever in the model; a moving spread's positions are offsets"
                                  : "every receiver is on the free surface, where it records zero; give them depth");
        return false;
    }
    if (deaf > 0) setting_note(source, "a receiver on the free surface records zero; give it some depth");
    return true;
}

bool load_survey_geometry(const SurveyLoader *loader) {
    const Setting *table = setting_find(loader->medium.group, "geometry");
    return (table ? load_trace_table(loader, table) : load_lines(loader)) &&
           check_shots(loader, table ? table : setting_find(loader->medium.group, "shots"));
}
