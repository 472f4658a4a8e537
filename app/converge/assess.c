#include "app/converge/assess.h"

#include "app/converge/richardson.h"
#include "app/converge/transfer.h"
#include "app/output/averages.h"
#include "app/output/job_folder.h"
#include "app/output/json.h"
#include "app/output/summary_reader.h"
#include "validation/compare/result_paths.h"
#include <string.h>

// With fewer rows than this, two differences could have the same shape by chance.
enum { LEAST_COMMON_ROWS = 8 };

// Rounding errors add up as a random walk, of this many units in the last place for each step.
#define ROUNDINGS_PER_STEP 8.0

typedef struct {
    Job job;
    hid_t file;
    Summary summary;
    int64_t frame_count, row_count;
    const int64_t *steps; // of the series
    const double *times;
    Averages averages;
} Level;

typedef struct {
    const Levels *levels;
    Level level[LEVEL_COUNT];
    const Problem *problem; // of the coarsest level; all have the same arrays and observables
    double rounding;
    double *largest; // the greatest magnitude of each series, at the coarsest level
    Arena arena;
    json_t *quantities;
} Assessor;

static json_t *numbers_json(const double *values, int count) {
    json_t *list = json_array();
    for (int k = 0; k < count; k++) list = with_item(list, to_json_number(values[k]));
    return list;
}

static void add_quantity(Assessor *assessor, const char *kind, const char *name, const char *unit, Convergence found) {
    assessor->quantities =
        with_item(assessor->quantities,
                  json_pack("{so ss so ss so so so so so}", "name", to_json_text(name), "kind", kind, "unit",
                            to_json_text(unit), "trend", trend_names[found.trend], "order", to_json_number(found.order),
                            "error", to_json_number(found.error), "scale", to_json_number(found.scale), "differences",
                            numbers_json(found.differences, 2), "errors", numbers_json(found.errors, LEVEL_COUNT)));
}

static const ArrayInfo *find_array(const Problem *problem, const char *name) {
    for (int k = 0; k < problem->array_count; k++) {
        if (problem->arrays[k].name && strcmp(problem->arrays[k].name, name) == 0) return &problem->arrays[k];
    }
    return NULL;
}

static StoredArray stored_array(const Level *level, const ArrayInfo *array, int64_t frame, Arena *arena) {
    const char *path = arena_format(arena, "%s", array_path(level->job.entry->solver->layout, array).text);
    return (StoredArray){.file = level->file,
                         .path = path ? path : "",
                         .frame = array->roles & ROLE_SERIES ? -1 : frame,
                         .array = array};
}

static double *read_frame(const Level *level, const char *name, int64_t frame, Arena *arena, Error *error) {
    const ArrayInfo *array = find_array(level->job.problem, name);
    return read_at_points(stored_array(level, array, frame, arena), array->axes, false, arena, error);
}

// H5MD wraps positions into the box, and counts the crossings in `image`.
static bool add_unwrapped(const Level *level, int64_t frame, double sign, double *sums, Arena *arena, Error *error) {
    const double *position = read_frame(level, "position", frame, arena, error),
                 *image = position ? read_frame(level, "image", frame, arena, error) : NULL,
                 *edges = image ? read_frame(level, "box/edges", frame, arena, error) : NULL;
    for (int64_t k = 0; edges && k < 3 * level->job.problem->site_count; k++) {
        const double *crossed = image + k / 3 * 3, *along = edges + k % 3;
        sums[k] += sign * (position[k] + crossed[0] * along[0] + crossed[1] * along[3] + crossed[2] * along[6]);
    }
    return edges;
}

static double *read_displacements(const Level *level, Arena *arena, Error *error) {
    double *moves = ARENA_NEW(arena, double, 3 * level->job.problem->site_count);
    const bool ok = arena_ok(arena, error) && add_unwrapped(level, level->frame_count - 1, 1, moves, arena, error) &&
                    add_unwrapped(level, 0, -1, moves, arena, error);
    return ok ? moves : NULL;
}

static bool compare_array(Assessor *assessor, const ArrayInfo *array, Error *error) {
    const Comparability *comparability = &assessor->levels->comparability;
    const bool is_wrapped =
        assessor->level->job.entry->solver->layout == LAYOUT_H5MD && !strcmp(array->name, "position");
    const ArrayInfo *arrays[LEVEL_COUNT];
    for (int k = 0; k < LEVEL_COUNT; k++) {
        arrays[k] = find_array(assessor->level[k].job.problem, array->name);
        if (!arrays[k]) return true;
    }
    Axis points[MAX_AXES];
    const int64_t count = common_points(arrays, comparability, points);
    Arena scratch = {0};
    double *values[LEVEL_COUNT];
    bool ok = true;
    for (int k = 0; ok && count > 0 && k < LEVEL_COUNT; k++) {
        const Level *level = &assessor->level[k];
        values[k] = is_wrapped ? read_displacements(level, &scratch, error)
                               : read_at_points(stored_array(level, arrays[k], level->frame_count - 1, &scratch),
                                                points, comparability->holds_means, &scratch, error);
        ok = values[k];
    }
    if (ok && count > 0) {
        Convergence found = judge_values(assessor->levels, values, count, assessor->rounding, 0);
        // A constant background, such as the depth at rest, would make any error look small.
        found.scale = variation_of(values[LEVEL_COUNT - 1], count);
        add_quantity(assessor, "field", is_wrapped ? "displacement" : array->name, array->unit, found);
    }
    arena_free(&scratch);
    return ok;
}

static bool compare_arrays(Assessor *assessor, Error *error) {
    for (int k = 0; k < assessor->problem->array_count; k++) {
        const ArrayInfo *array = &assessor->problem->arrays[k];
        if (!array->name) continue;
        const bool is_real = array->type == ELEMENT_FLOAT64 || array->type == ELEMENT_FLOAT32;
        const bool is_result =
            (assessor->level->job.is_in_frames[k] && !(array->roles & ROLE_GEOMETRY)) || (array->roles & ROLE_SERIES);
        if (is_real && is_result && !compare_array(assessor, array, error)) return false;
    }
    return true;
}

static double *read_series(Assessor *assessor, const Level *level, int observable, Error *error) {
    double *values = ARENA_NEW(&assessor->arena, double, level->row_count);
    const bool ok = arena_ok(&assessor->arena, error) &&
                    h5_read(level->file, series_path(&assessor->problem->observables[observable]).text, H5_WHOLE,
                            ELEMENT_FLOAT64, level->row_count, values, error);
    return ok ? values : NULL;
}

// Keeps the rows at the times that all levels have, and returns their number.
static int64_t keep_common_rows(const Assessor *assessor, double *const values[LEVEL_COUNT]) {
    const Level *coarsest = assessor->level;
    const double slack = 1e-9 * fabs(coarsest->times[coarsest->row_count - 1]);
    int64_t rows[LEVEL_COUNT] = {0}, count = 0;
    for (; rows[0] < coarsest->row_count; rows[0]++) {
        bool is_common = true;
        for (int k = 1; k < LEVEL_COUNT; k++) {
            const Level *level = &assessor->level[k];
            while (rows[k] < level->row_count - 1 && level->times[rows[k]] < coarsest->times[rows[0]] - slack)
                rows[k]++;
            is_common &= fabs(level->times[rows[k]] - coarsest->times[rows[0]]) <= slack;
        }
        for (int k = 0; is_common && k < LEVEL_COUNT; k++) values[k][count] = values[k][rows[k]];
        count += is_common;
    }
    return count;
}

// The root mean square of its departure from its first value, over the rows for which it should be conserved.
static double departure(const Level *level, int observable, const double *values) {
    const Problem *problem = level->job.problem;
    double sum = 0, count = 0;
    for (const Invariant *kept = problem->invariants; kept < problem->invariants + problem->invariant_count; kept++) {
        double first = NAN;
        for (int64_t row = 0; kept->observable == observable && row < level->row_count; row++) {
            if (level->steps[row] < kept->first_step || (kept->last_step > 0 && level->steps[row] > kept->last_step))
                continue;
            if (isnan(first)) first = values[row];
            sum += (values[row] - first) * (values[row] - first), count++;
        }
    }
    return sqrt(sum / fmax(1, count));
}

static const Invariant *find_invariant(const Problem *problem, int observable) {
    for (const Invariant *kept = problem->invariants; kept < problem->invariants + problem->invariant_count; kept++) {
        if (kept->observable == observable && !kept->may_fall && !kept->is_from_row_to_row) return kept;
    }
    return NULL;
}

static bool find_largest(Assessor *assessor, Error *error) {
    assessor->largest = ARENA_NEW(&assessor->arena, double, assessor->problem->observable_count);
    if (!arena_ok(&assessor->arena, error)) return false;
    for (int k = 0; k < assessor->problem->observable_count; k++) {
        const double *values = read_series(assessor, assessor->level, k, error);
        if (!values) return false;
        for (int64_t row = 0; row < assessor->level->row_count; row++)
            assessor->largest[k] = fmax(assessor->largest[k], fabs(values[row]));
    }
    return true;
}

static void compare_drifts(Assessor *assessor, const Invariant *kept, double *const values[LEVEL_COUNT]) {
    double errors[LEVEL_COUNT];
    for (int k = 0; k < LEVEL_COUNT; k++) errors[k] = departure(&assessor->level[k], kept->observable, values[k]);
    const double scale = pow(assessor->largest[kept->scale_observable], kept->scale_power);
    const Observable *observable = &assessor->problem->observables[kept->observable];
    add_quantity(assessor, "drift", observable->name, observable->unit,
                 judge_errors(assessor->levels, errors, scale, assessor->rounding * scale));
}

static bool compare_series(Assessor *assessor, int observable, Error *error) {
    double *values[LEVEL_COUNT];
    for (int k = 0; k < LEVEL_COUNT; k++) {
        values[k] = read_series(assessor, &assessor->level[k], observable, error);
        if (!values[k]) return false;
    }
    const Invariant *kept = find_invariant(assessor->problem, observable);
    if (kept) {
        compare_drifts(assessor, kept, values);
        return true;
    }
    const Observable *own = &assessor->problem->observables[observable];
    const int64_t count = keep_common_rows(assessor, values);
    if (count < LEAST_COMMON_ROWS || assessor->levels->comparability.is_random) return true;
    const Comparability *comparability = &assessor->levels->comparability;
    const double terms =
        comparability->size_of_terms
            ? comparability->size_of_terms(assessor->problem, observable, assessor->largest, &assessor->arena)
            : 0;
    add_quantity(assessor, "series", own->name, own->unit,
                 judge_values(assessor->levels, values, count, assessor->rounding, terms));
    return true;
}

// An average that carries a warning has no standard error to judge it by.
static void compare_averages(Assessor *assessor, int stage) {
    const StageAverages *coarsest = &assessor->level->averages.stages[stage];
    for (int item = 0; item < coarsest->count; item++) {
        const Average *own = &coarsest->list[item];
        double means[LEVEL_COUNT], deviations[LEVEL_COUNT];
        bool is_sound = true;
        for (int k = 0; k < LEVEL_COUNT; k++) {
            const StageAverages *all = &assessor->level[k].averages.stages[stage];
            if (all->count != coarsest->count) return;
            means[k] = all->list[item].mean, deviations[k] = all->list[item].error;
            is_sound &= !all->list[item].warning;
        }
        const Label label = stage_label(assessor->problem, &assessor->problem->stages[stage]);
        const Path name = assessor->problem->stage_count > 1 ? format_path("%s in %s", own->name, label.text)
                                                             : format_path("%s", own->name);
        add_quantity(assessor, "average", name.text, own->unit,
                     judge_means(assessor->levels, means, is_sound ? deviations : NULL));
    }
}

static bool open_level(const Task *task, const char *output_folder, Arena *arena, Level *level, Error *error) {
    const JobFolder folder = job_folder_at(output_folder, task->name);
    if (!summary_read(job_folder_file(&folder, SUMMARY_NAME).text, &level->summary))
        return FAIL(error, "%s has no summary", task->name);
    Faults faults = {.count = 0};
    if (!job_read(task->deck, 0, &level->job, &faults) || !job_appraise(&level->job, BACKEND_CPU, &faults))
        return FAIL(error, "%s", faults.listed[0].message);
    level->file = h5_open_result(job_folder_file(&folder, RESULT_NAME).text, error);
    int64_t time_count = 0;
    if (level->file < 0 || !h5_read_all(level->file, FRAME_STEP_PATH, ELEMENT_INT64, arena, &level->frame_count, error))
        return false;
    level->steps = h5_read_all(level->file, SERIES_STEP_PATH, ELEMENT_INT64, arena, &level->row_count, error);
    level->times = h5_read_all(level->file, SERIES_TIME_PATH, ELEMENT_FLOAT64, arena, &time_count, error);
    return level->steps && level->times &&
           ((time_count == level->row_count && time_count > 0) || FAIL(error, "%s has a damaged series", task->name)) &&
           (level->job.problem->block_count == 0 ||
            find_averages(level->file, level->job.problem, arena, &level->averages, error));
}

static bool compare_levels(Assessor *assessor, Error *error) {
    const Problem *finest = assessor->level[LEVEL_COUNT - 1].job.problem;
    assessor->problem = assessor->level->job.problem;
    const bool is_double = strcmp(assessor->level->summary.precision.text, "double") == 0;
    assessor->rounding = ROUNDINGS_PER_STEP * (is_double ? 0x1p-53 : 0x1p-24) * sqrt((double)finest->step_count);
    bool ok = compare_arrays(assessor, error) && find_largest(assessor, error);
    for (int k = 0; ok && k < assessor->problem->observable_count; k++) ok = compare_series(assessor, k, error);
    for (int k = 0; ok && k < assessor->problem->stage_count; k++) {
        if (!assessor->levels->comparability.is_stage_unlike[k]) compare_averages(assessor, k);
    }
    return ok;
}

static json_t *study_json(const Assessor *assessor, const char *name, const Task jobs[LEVEL_COUNT]) {
    const Levels *levels = assessor->levels;
    json_t *list = json_array();
    for (int k = 0; k < LEVEL_COUNT; k++) {
        const Level *level = &assessor->level[k];
        list = with_item(list, json_pack("{so sf so ss ss}", "job", to_json_text(jobs[k].name), "factor",
                                         level_factor(levels, k), "problem", to_json_text(level->job.problem->headline),
                                         "status", status_names[level->summary.headline.status], "fingerprint",
                                         level->summary.fingerprint.hex));
    }
    return json_pack("{so so so si sb so sO}", "name", to_json_text(name), "precision",
                     to_json_text(assessor->level->summary.precision.text), "levels", list, "own_level",
                     levels->own_level, "keeps_grid", levels->comparability.keeps_grid, "caveat",
                     to_json_text(levels->comparability.caveat), "quantities", assessor->quantities);
}

json_t *assess_levels(const char *name, const Levels *levels, const Task jobs[LEVEL_COUNT], const char *output_folder,
                      Error *error) {
    Assessor assessor = {.levels = levels, .quantities = json_array()};
    bool ok = true;
    for (int k = 0; ok && k < LEVEL_COUNT; k++)
        ok = open_level(&jobs[k], output_folder, &assessor.arena, &assessor.level[k], error);
    ok = ok && compare_levels(&assessor, error);
    json_t *study = ok ? study_json(&assessor, name, jobs) : NULL;
    if (ok && !study) error_set(error, "out of host memory");
    for (Level *level = assessor.level; level < assessor.level + LEVEL_COUNT; level++) {
        if (level->file > 0) (void)H5Fclose(level->file); // it was only read
        job_free(&level->job);
    }
    json_decref(assessor.quantities);
    arena_free(&assessor.arena);
    return study;
}
