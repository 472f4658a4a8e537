// The cpu and gpu back ends: sharing out the shots, and stacking them in order, so that no bit depends on how many run
// together.
#include "solvers/survey/batch.h"

#include "solvers/grid/starts.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>
#include <string.h>

// Enough to hide the launches, and few enough for their two pressures to stay in a recent card's L2 cache.
enum { NODES_ON_GPU = 3300000 };

// The GPU has one batch of several shots. The CPU has a batch of one shot for each thread, or one for all its threads.
typedef struct {
    int batch_count, capacity;
    Replay replay;
} Sharing;

typedef struct {
    const SurveyProblem *survey;
    Sharing sharing;
    int threads;
    Earth earth;
    Batch *batches;
    int64_t shots_done;
    char *gathers;               // a ring of the newest
    double *stacks[IMAGE_ARRAY]; // by the problem's array
    Arena arena;
} Instance;

// Migration takes fewer shots at once rather than run their waves more than twice.
static Sharing share_out(const SurveyProblem *survey, Backend backend, int threads) {
    const bool is_gpu = backend == BACKEND_GPU;
    const int most = (int)survey->problem.steps_per_cycle;
    const int on_gpu = (int)min_int64(most, max_int64(1, NODES_ON_GPU / grid_nodes(survey)));
    int together = is_gpu ? (survey->wave.constants.is_3d ? 1 : on_gpu) : most >= threads ? threads : 1;
    Replay replay = {0};
    for (; survey->task == TASK_MIGRATE; together = is_gpu ? together - 1 : 1) {
        replay = plan_replay(survey, survey->wavefield_memory / together);
        if (replay.reruns <= 1 || together == 1) break;
    }
    return (Sharing){.batch_count = is_gpu ? 1 : together, .capacity = is_gpu ? together : 1, .replay = replay};
}

static int64_t gather_bytes(const SurveyProblem *survey) {
    return survey->task == TASK_MIGRATE
               ? 0
               : array_row_elements(&survey->problem.arrays[GATHERS_ARRAY]) * real_bytes(survey);
}

static bool is_stack(const Problem *problem, int array) { return problem->arrays[array].roles & ROLE_STATE; }

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const SurveyProblem *survey = (const SurveyProblem *)problem;
    const Sharing sharing = share_out(survey, backend, host_core_count());
    const double field = (double)(wavefield_layout(survey).field_size * real_bytes(survey));
    const double own = sharing.batch_count * batch_bytes(survey, sharing.capacity, sharing.replay) +
                       field * (1 + (survey->potential != NULL) + (survey->reflectivity != NULL));
    double host = field + (double)gather_bytes(survey) * (double)problem->series_depth;
    for (int k = 0; k < IMAGE_ARRAY; k++) host += is_stack(problem, k) * (double)model_node_count(survey) * 8;
    return backend == BACKEND_GPU ? (MemoryNeed){.host = host, .device = own} : (MemoryNeed){.host = host + own};
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (!instance) return;
    for (int k = 0; instance->batches && k < instance->sharing.batch_count; k++) {
        Batch *batch = &instance->batches[k];
        if (batch->shop.space) batch->shop.space->destroy(batch->shop.memory);
        arena_free(&batch->arena);
    }
    arena_free(&instance->arena);
    free(instance);
}

static bool allocate(Instance *instance, Backend backend, Error *error) {
    const SurveyProblem *survey = instance->survey;
    Arena *arena = &instance->arena;
    instance->batches = ARENA_NEW(arena, Batch, instance->sharing.batch_count);
    instance->gathers = ARENA_NEW(arena, char, gather_bytes(survey) * survey->problem.series_depth);
    for (int k = 0; k < IMAGE_ARRAY; k++) {
        if (is_stack(&survey->problem, k)) instance->stacks[k] = ARENA_NEW(arena, double, model_node_count(survey));
    }
    bool ok = arena_ok(arena, error);
    for (int k = 0; ok && k < instance->sharing.batch_count; k++) {
        Batch *batch = &instance->batches[k];
        *batch = (Batch){
            .earth = &instance->earth, .capacity = instance->sharing.capacity, .replay = instance->sharing.replay};
        ok = workshop_open(&batch->shop, survey, backend, instance->threads, error) &&
             (k > 0 || upload_earth(&batch->shop, &instance->earth, error)) && batch_allocate(batch, error);
    }
    return ok;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    const SurveyProblem *survey = (const SurveyProblem *)problem;
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    *instance = (Instance){
        .survey = survey, .sharing = share_out(survey, options.backend, options.threads), .threads = options.threads};
    if (allocate(instance, options.backend, error)) return instance;
    destroy(instance);
    return NULL;
}

static bool set_state(void *opaque, const State *state, Error *error) {
    (void)error;
    Instance *instance = opaque;
    instance->shots_done = state->step;
    for (int k = 0; k < IMAGE_ARRAY; k++) {
        if (instance->stacks[k])
            memcpy(instance->stacks[k], state->arrays[k], (size_t)model_node_count(instance->survey) * sizeof(double));
    }
    return true;
}

static char *gather_of(const Instance *instance, int64_t shot) {
    const SurveyProblem *survey = instance->survey;
    return instance->gathers + shot % max_int64(1, survey->problem.series_depth) * gather_bytes(survey);
}

// A few last shots are quicker one by one on all threads than on a thread each.
static bool take_shots(Instance *instance, int64_t wanted, Error *error) {
    const Sharing sharing = instance->sharing;
    const int batches = 2 * wanted > sharing.batch_count ? (int)min_int64(wanted, sharing.batch_count) : 1,
              shots = (int)min_int64(wanted, sharing.capacity);
    bool ok = true;
    if (batches == 1) {
        instance->batches->shop.crew.threads = instance->threads;
        ok = batch_run(instance->batches, instance->shots_done, shots, error);
    } else {
#pragma omp parallel for num_threads(batches) schedule(static)
        for (int k = 0; k < batches; k++) {
            Error own;
            instance->batches[k].shop.crew.threads = 1;
            if (!batch_run(&instance->batches[k], instance->shots_done + (int64_t)k * shots, shots, &own))
                note_failure(&ok, &own, error);
        }
    }
    for (int k = 0; ok && k < batches * shots; k++)
        ok = batch_collect(&instance->batches[k / shots], k % shots, gather_of(instance, instance->shots_done++),
                           instance->stacks, error);
    return ok;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    const int64_t end = step_of_goal(goal, 1);
    bool ok = true;
    while (ok && instance->shots_done < end) ok = take_shots(instance, end - instance->shots_done, error);
    *arrival = arrival_at(&instance->survey->problem, instance->shots_done, 1);
    return ok;
}

// The slope with depth of the adjoint over the illumination, which turns a step in the speed into a peak.
static void form_image(const Instance *instance, int64_t first_level, int64_t level_count, double *image) {
    const SurveyProblem *survey = instance->survey;
    const double *adjoint = instance->stacks[ADJOINT_ARRAY], *illumination = instance->stacks[ILLUMINATION_ARRAY];
    const int64_t nz = survey->model_nodes[AXIS_Z], nodes = model_node_count(survey), level = nodes / nz;
    double total = 0;
    for (int64_t node = 0; node < nodes; node++) total += illumination[node];
    const double least = fmax(ILLUMINATION_FLOOR * total / (double)nodes, 0x1p-1022);
    for (int64_t z = first_level; z < first_level + level_count; z++) {
        const int64_t above = max_int64(z - 1, 0), below = min_int64(z + 1, nz - 1);
        const double distance = (double)max_int64(below - above, 1) * survey->wave.constants.spacing[AXIS_Z];
        for (int64_t k = 0; k < level; k++)
            *image++ = (adjoint[below * level + k] / (illumination[below * level + k] + least) -
                        adjoint[above * level + k] / (illumination[above * level + k] + least)) /
                       distance;
    }
}

static bool read_rows(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Instance *instance = opaque;
    const ArrayInfo *info = &instance->survey->problem.arrays[array];
    if (info->constant || (info->roles & ROLE_STATE)) {
        copy_rows(info, info->constant ? info->constant : instance->stacks[array], first_row, row_count, values);
    } else if (info->roles & ROLE_SERIES) {
        const int64_t bytes = gather_bytes(instance->survey);
        for (int64_t k = 0; k < row_count; k++)
            memcpy((char *)values + k * bytes, gather_of(instance, first_row + k), (size_t)bytes);
    } else {
        form_image(instance, first_row, row_count, values);
    }
    return true;
}

static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    const SurveyProblem *survey = instance->survey;
    const Sharing sharing = instance->sharing;
    const double sites = (double)survey->problem.site_count;
    Profile profile = {.bytes_per_step = sites * survey->wave.grid.bytes_per_cell,
                       .operations_per_step = sites * survey->wave.grid.operations_per_cell,
                       .computes_in_double = survey->problem.precision == PRECISION_DOUBLE};
    for (int k = 0; k < sharing.batch_count; k++) profile.bytes_held += instance->batches[k].shop.bytes;
    text_append(profile.plan.text, sizeof profile.plan, "shots %d at a time", sharing.batch_count * sharing.capacity);
    if (sharing.replay.reruns > 0)
        text_append(profile.plan.text, sizeof profile.plan, ", source waves run up to %d times",
                    sharing.replay.reruns + 1);
    return profile;
}

const Stepper survey_stepper = {.memory_needed = memory_needed,
                                .create = create,
                                .set_state = set_state,
                                .advance = advance,
                                .observe = observe_nothing,
                                .read = read_rows,
                                .profile = profile,
                                .destroy = destroy};
