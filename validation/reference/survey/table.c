// What the survey's reference expects of a result, and within what tolerances. A window is one whole shot.
#include "validation/reference/reference.h"
#include "validation/reference/survey/shots.h"
#include "validation/reference/survey/waves.h"

#include "solvers/wave/parts.h"
#include <stdlib.h>
#include <string.h>

// A judge of migration keeps the source's waves at as many nodes as fit in this, and judges only those.
#define JUDGED_FRAME_BYTES 4e8

// The rounding of a strong wave is heard everywhere. So a tolerance is a share of the local signal, plus this much of
// the strongest.
#define STRONGEST_SHARE 0.01

// A shot whose waves have not reached a receiver has only their numerical forerunner to show, which rounding swamps.
#define FAINTEST_SHARE 1e-5

typedef struct {
    const SurveyProblem *survey;
    int threads;
    int64_t shots_done;
    bool has_fired; // since its state was set
    ShotResults results;
    double *gathers; // a ring of the newest
    int64_t ring_depth;
    double *stacks[IMAGE_ARRAY], *tolerances[IMAGE_ARRAY];
    Arena arena;
} Judge;

static ReferenceLimits limits(const Problem *problem) {
    const bool is_3d = ((const SurveyProblem *)problem)->wave.constants.is_3d;
    return (ReferenceLimits){.horizon = 1, .window_steps = 1, .seconds_per_site_step = is_3d ? 2e-8 : 1e-8};
}

static bool is_stack(const Problem *problem, int array) { return problem->arrays[array].roles & ROLE_STATE; }

static double frame_bytes(const SurveyProblem *survey) {
    const int64_t frames = survey->task == TASK_MIGRATE ? survey->time_steps / survey->steps_per_sample : 0;
    return (double)model_node_count(survey) * (double)frames * sizeof(double);
}

static int64_t gather_size(const Problem *problem) {
    return problem->series_depth > 0 ? array_row_elements(&problem->arrays[GATHERS_ARRAY]) : 0;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const SurveyProblem *survey = (const SurveyProblem *)problem;
    const double nodes = (double)grid_nodes(survey) * (survey->task == TASK_MODEL ? WAVES_ARRAYS : 3 * WAVES_ARRAYS);
    return (MemoryNeed){.host = frame_bytes(survey) +
                                (nodes + (double)(gather_size(problem) * problem->series_depth)) * sizeof(double)};
}

static void destroy(void *judge) {
    if (judge) arena_free(&((Judge *)judge)->arena);
    free(judge);
}

// The judged nodes should fall in every column and row.
static int64_t node_stride_for(const SurveyProblem *survey) {
    int64_t stride = (int64_t)fmax(1, ceil(frame_bytes(survey) / JUDGED_FRAME_BYTES));
    const int64_t level = survey->model_nodes[AXIS_X] * survey->model_nodes[AXIS_Y];
    for (int64_t divisor = 2; divisor <= stride; divisor++) {
        if (stride % divisor == 0 && level % divisor == 0) stride++, divisor = 1;
    }
    return stride;
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    (void)patch;
    const SurveyProblem *survey = (const SurveyProblem *)problem;
    Judge *judge = new_zeroed(sizeof *judge, error);
    if (!judge) return NULL;
    *judge =
        (Judge){.survey = survey, .threads = threads, .results.node_stride = is_judge ? node_stride_for(survey) : 1};
    Arena *arena = &judge->arena;
    const int64_t nodes = injects_traces(survey->task) ? model_node_count(survey) : 0;
    judge->ring_depth = is_judge ? 1 : max_int64(1, problem->series_depth);
    judge->gathers = ARENA_NEW(arena, double, gather_size(problem) * judge->ring_depth);
    judge->results.correlation = ARENA_NEW(arena, double, nodes);
    judge->results.largest_correlation = ARENA_NEW(arena, double, nodes);
    judge->results.sent_power = ARENA_NEW(arena, double, nodes);
    judge->results.heard_power = ARENA_NEW(arena, double, nodes);
    for (int k = 0; k < IMAGE_ARRAY; k++) {
        if (!is_stack(problem, k)) continue;
        judge->stacks[k] = ARENA_NEW(arena, double, nodes);
        judge->tolerances[k] = ARENA_NEW(arena, double, nodes);
    }
    if (arena_ok(arena, error)) return judge;
    destroy(judge);
    return NULL;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static bool set_state(void *opaque, const State *state, Error *error) {
    (void)error;
    Judge *judge = opaque;
    const size_t bytes = (size_t)model_node_count(judge->survey) * sizeof(double);
    judge->shots_done = state->step, judge->has_fired = false;
    for (int k = 0; k < IMAGE_ARRAY; k++) {
        if (!judge->stacks[k]) continue;
        memcpy(judge->stacks[k], state->arrays[k], bytes);
        memset(judge->tolerances[k], 0, bytes);
    }
    return true;
}

// The share of a wave that rounding may change in a whole shot. An error in the Laplacian's weights, which no longer
// sum to zero, shifts a wave's phase a little in every step, and the more so the longer the wave. Rounding the
// pressures themselves adds up as a random walk, to which the scheme responds more as its steps get shorter.
static double relative_error(const SurveyProblem *survey) {
    const WaveProblem *wave = &survey->wave;
    const double steps = (double)survey->time_steps, dt = wave->grid.clock.dt,
                 turn = fmin(1, 2 * M_PI * survey->frequency * dt);
    const double stiffness = pow(highest_grid_frequency(wave) * dt, 2);
    return grid_rounding(&wave->grid) * (64 + (steps * stiffness / 2 + 16 * sqrt(steps)) / turn);
}

static void add_to_stack(Judge *judge, int array, const double *added, const double *sizes) {
    const int64_t nodes = model_node_count(judge->survey), stride = judge->results.node_stride;
    const double share = 2 * relative_error(judge->survey);
    double strongest = 0;
    for (int64_t node = 0; node < nodes; node += stride) strongest = fmax(strongest, sizes[node]);
    for (int64_t node = 0; node < nodes; node++) {
        judge->stacks[array][node] += added[node];
        judge->tolerances[array][node] +=
            node % stride ? INFINITY
                          : share * (sizes[node] + STRONGEST_SHARE * sqrt(sizes[node]) * sqrt(strongest) +
                                     STRONGEST_SHARE * STRONGEST_SHARE * strongest) +
                                0x1p-52 * fabs(judge->stacks[array][node]);
    }
}

static double *gather_of(const Judge *judge, int64_t shot) {
    return judge->gathers + shot % judge->ring_depth * gather_size(&judge->survey->problem);
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Judge *judge = opaque;
    const SurveyProblem *survey = judge->survey;
    ShotResults *results = &judge->results;
    for (; judge->shots_done < step_of_goal(goal, 1); judge->shots_done++) {
        results->gather = survey->task == TASK_MIGRATE ? NULL : gather_of(judge, judge->shots_done);
        if (!reference_shot(survey, judge->shots_done % survey->geometry.shot_count, judge->threads, results, error))
            return false;
        judge->has_fired = true;
        if (survey->task == TASK_REVERSE) add_to_stack(judge, FOCUS_ARRAY, results->heard_power, results->heard_power);
        if (survey->task != TASK_MIGRATE) continue;
        add_to_stack(judge, ADJOINT_ARRAY, results->correlation, results->largest_correlation);
        add_to_stack(judge, ILLUMINATION_ARRAY, results->sent_power, results->sent_power);
    }
    *arrival = arrival_at(&survey->problem, judge->shots_done, 1);
    return true;
}

// `tolerance` may be NULL. It serves stacks that were set, not summed.
static void form_image(const Judge *judge, int64_t first, int64_t count, double *image, double *tolerance) {
    const SurveyProblem *survey = judge->survey;
    const int64_t nodes = model_node_count(survey), level = nodes / survey->model_nodes[AXIS_Z];
    const double *adjoint = judge->stacks[ADJOINT_ARRAY], *illumination = judge->stacks[ILLUMINATION_ARRAY];
    double mean = 0;
    for (int64_t node = 0; node < nodes; node++) mean += illumination[node] / (double)nodes;
    for (int64_t node = first; node < first + count; node++) {
        const int64_t ends[2] = {node < level ? node : node - level, node + level < nodes ? node + level : node};
        const int64_t levels = (ends[1] - ends[0]) / level;
        const double distance = (double)levels * survey->wave.constants.spacing[AXIS_Z];
        double slopes[2] = {0};
        for (int k = 0; k < 2 && mean > 0 && distance > 0; k++)
            slopes[k] = adjoint[ends[k]] / (illumination[ends[k]] + ILLUMINATION_FLOOR * mean) / distance;
        image[node - first] = slopes[1] - slopes[0];
        if (tolerance) tolerance[node - first] = 0x1p-53 * (double)(16 + nodes) * (fabs(slopes[0]) + fabs(slopes[1]));
    }
}

static bool read_rows(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Judge *judge = opaque;
    const ArrayInfo *info = &judge->survey->problem.arrays[array];
    const int64_t row = array_row_elements(info);
    if (info->constant || (info->roles & ROLE_STATE)) {
        copy_rows(info, info->constant ? info->constant : judge->stacks[array], first_row, row_count, values);
    } else if (info->roles & ROLE_SERIES) {
        for (int64_t k = 0; k < row_count; k++)
            memcpy((double *)values + k * row, gather_of(judge, first_row + k), (size_t)row * sizeof(double));
    } else {
        form_image(judge, first_row * row, row_count * row, values, NULL);
    }
    return true;
}

// Each trace is held to its own peak, so that a faint one is judged too.
static void expect_gather(const Judge *judge, double *expected, double *tolerance) {
    const SurveyProblem *survey = judge->survey;
    const int64_t count = gather_size(&survey->problem), traces = count / survey->sample_count;
    const double share = relative_error(survey);
    memcpy(expected, judge->gathers, (size_t)count * sizeof *expected);
    double strongest = 0;
    for (int64_t k = 0; k < count; k++) strongest = fmax(strongest, fabs(expected[k]));
    for (int64_t trace = 0; trace < traces; trace++) {
        double peak = 0;
        for (int64_t k = trace; k < count; k += traces) peak = fmax(peak, fabs(expected[k]));
        const double allowed = share * (peak + STRONGEST_SHARE * strongest + FAINTEST_SHARE * judge->results.loudest) +
                               grid_underflow(&survey->wave.grid);
        for (int64_t k = trace; k < count; k += traces) tolerance[k] = judge->has_fired ? allowed : INFINITY;
    }
}

static bool expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)stored, (void)error;
    const Judge *judge = opaque;
    const ArrayInfo *info = &judge->survey->problem.arrays[array];
    const int64_t nodes = model_node_count(judge->survey);
    if (info->roles & ROLE_SERIES) {
        expect_gather(judge, expected, tolerance);
    } else if (info->roles & ROLE_STATE) {
        memcpy(expected, judge->stacks[array], (size_t)nodes * sizeof *expected);
        memcpy(tolerance, judge->tolerances[array], (size_t)nodes * sizeof *tolerance);
    } else {
        form_image(judge, 0, nodes, expected, tolerance);
        for (int64_t node = 0; judge->has_fired && node < nodes; node++) tolerance[node] = INFINITY;
    }
    return true;
}

static Profile profile(void *judge) {
    return (Profile){.computes_in_double = true, .bytes_held = (double)((const Judge *)judge)->arena.bytes};
}

const Reference survey_reference = {.stepper = {.memory_needed = memory_needed,
                                                .create = create,
                                                .set_state = set_state,
                                                .advance = advance,
                                                .observe = observe_nothing,
                                                .read = read_rows,
                                                .profile = profile,
                                                .destroy = destroy},
                                    .limits = limits,
                                    .create_on = create_on,
                                    .expect = expect};
