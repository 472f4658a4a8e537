// A step runs the first tile, which is usually the whole job. Reading the result runs the others: while one is
// fetched, the next has been read from its file and is on its way through the back end. Richardson-Lucy's steps
// iterate the tile that the back end holds, and reading another repeats them on that.
#include "solvers/convolution/parts.h"

#include "kernels/runtime/device.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    int64_t tile; // that it holds, or -1
    void *input;  // NULL if the problem's own samples serve
    void *terms;  // from extract_terms, if there are any
    Arena marks_arena;
    const uint8_t *has_input; // from mark_windows_with_input, if that is worth while
    bool is_pinned, has_run;
} Slot;

typedef struct {
    Arena arena;
    const ConvolutionProblem *convolution;
    const ConvolutionEngine *table;
    void *engine;
    Tiling tiling;
    Slot slots[MAX_SLOTS];
    int threads;
    int64_t step, first_step;
    int64_t iterations; // that the tile in the first slot has had
    void *backgrounds;  // of that tile; NULL if they are all alike
    EngineOrder order;
    bool is_on_gpu;
    double planning_seconds, step_seconds, seconds_in_read;
    Label plan;
} Instance;

static bool plan(const ConvolutionProblem *convolution, InstanceOptions options, const ConvolutionEngine **table,
                 Tiling *tiling, Error *error) {
    *table = (options.backend == BACKEND_GPU ? gpu_convolution : cpu_convolution)(convolution->problem.precision);
    Hardware hardware = {.threads = options.threads, .shuns_fusion = convolution->shuns_fusion};
    double free_bytes = 0;
    return (*table || FAIL(error, "this build has no CUDA")) && (*table)->describe(&hardware, &free_bytes, error) &&
           plan_tiling(convolution,
                       options.variant == METHOD_AUTO && convolution->needs_direct_sum ? METHOD_DIRECT
                                                                                       : (Method)options.variant,
                       hardware, free_bytes, tiling, error);
}

static bool needs_own_input(const ConvolutionProblem *convolution, const Tiling *tiling) {
    return tiling->count > 1 || !convolution->samples || has_terms(convolution);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const ConvolutionProblem *convolution = (const ConvolutionProblem *)problem;
    const ConvolutionEngine *table = NULL;
    Tiling tiling = {.bytes = 0};
    MemoryNeed need = {0};
    if (!plan(convolution, (InstanceOptions){backend, host_core_count(), problem->variant}, &table, &tiling,
              &need.refusal))
        return need;
    const double slots = slot_count(&tiling);
    need.host = needs_own_input(convolution, &tiling) * slots *
                (double)(input_bytes(&tiling.shape) + has_terms(convolution) * output_bytes(&tiling.shape));
    if (has_backgrounds(convolution)) need.host += (double)output_bytes(&tiling.shape);
    if (mends_outputs(convolution, &tiling) && has_many_zeros(convolution))
        need.host +=
            slots * (double)(tiling.inputs * (input_samples(&tiling.shape) + RANK * output_samples(&tiling.shape)));
    *(backend == BACKEND_GPU ? &need.device : &need.host) += tiling.bytes;
    return need;
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (!instance) return;
    if (instance->engine) instance->table->destroy(instance->engine);
    Error ignored; // it fails only after a fault that an earlier call has reported
    for (Slot *slot = instance->slots; slot < instance->slots + MAX_SLOTS; slot++) {
        arena_free(&slot->marks_arena);
        if (slot->is_pinned) (void)device_unpin(slot->input, &ignored);
    }
    arena_free(&instance->arena);
    free(instance);
}

static const void *input_of(const Instance *instance, const Slot *slot) {
    return slot->input ? slot->input : instance->convolution->samples;
}

static bool mark_windows(const Instance *instance, Slot *slot, Error *error) {
    if (!mends_outputs(instance->convolution, &instance->tiling) || !has_many_zeros(instance->convolution)) return true;
    arena_free(&slot->marks_arena);
    slot->has_input = mark_windows_with_input(&instance->tiling, input_of(instance, slot), &slot->marks_arena);
    return arena_ok(&slot->marks_arena, error);
}

static bool load_tile(Instance *instance, int64_t index, Error *error) {
    const ConvolutionProblem *convolution = instance->convolution;
    const int place = (int)(index % instance->order.slots);
    Slot *slot = &instance->slots[place];
    const Tile tile = tile_at(convolution, &instance->tiling, index);
    const bool was_busy = slot->has_run;
    slot->tile = index, slot->has_run = false;
    return (!was_busy || instance->table->finish(instance->engine, place, &instance->seconds_in_read, error)) &&
           (!slot->input || read_tile(convolution, &instance->tiling, tile, slot->input, error)) &&
           (!slot->terms || extract_terms(convolution, &instance->tiling, tile, slot->input, slot->terms, error)) &&
           instance->table->load(instance->engine, place, input_of(instance, slot), error) &&
           mark_windows(instance, slot, error);
}

static bool start_tile(Instance *instance, int64_t index, Error *error) {
    const int place = (int)(index % instance->order.slots);
    instance->slots[place].has_run = true;
    instance->iterations++;
    return instance->table->start(instance->engine, place,
                                  tile_at(instance->convolution, &instance->tiling, index).kernel, error);
}

static bool make_slots(Instance *instance, Error *error) {
    const int count = instance->order.slots;
    const ConvolutionShape *shape = &instance->tiling.shape;
    for (Slot *slot = instance->slots; slot < instance->slots + count; slot++) {
        slot->tile = -1;
        if (needs_own_input(instance->convolution, &instance->tiling))
            slot->input = ARENA_NEW(&instance->arena, char, input_bytes(shape));
        if (has_terms(instance->convolution)) slot->terms = ARENA_NEW(&instance->arena, char, output_bytes(shape));
        if (!arena_ok(&instance->arena, error)) return false;
        Error ignored; // memory that cannot be pinned is only slower
        slot->is_pinned = instance->is_on_gpu && count > 1 && device_pin(slot->input, input_bytes(shape), &ignored);
    }
    return true;
}

static void fill_with_first_estimate(const ConvolutionProblem *convolution, int64_t count, void *values) {
    for (int64_t k = 0; k < count; k++) set_real(values, convolution->shape.real_bytes, k, convolution->first_estimate);
}

static bool start_estimate(Instance *instance, Error *error) {
    const ConvolutionShape *shape = &instance->tiling.shape;
    const int64_t count = shape->inputs * output_samples(shape);
    Arena arena = {0};
    void *estimate = arena_alloc(&arena, count, (size_t)shape->real_bytes);
    if (estimate) fill_with_first_estimate(instance->convolution, count, estimate);
    instance->iterations = 0;
    const bool ok = arena_ok(&arena, error) && instance->table->set_estimate(instance->engine, estimate, error);
    arena_free(&arena);
    return ok;
}

static bool load_backgrounds(const Instance *instance, int64_t index, Error *error) {
    const Tile tile = tile_at(instance->convolution, &instance->tiling, index);
    return round_backgrounds(instance->convolution, tile.first, tile.count, instance->backgrounds, error);
}

// A GPU's engine copies the backgrounds when it is made.
static bool change_backgrounds(Instance *instance, int64_t index, Error *error) {
    const ConvolutionProblem *convolution = instance->convolution;
    if (!convolution->masks_gaps && convolution->background_count <= input_samples(&convolution->shape)) return true;
    if (!load_backgrounds(instance, index, error)) return false;
    if (!instance->is_on_gpu) return true;
    double seconds = 0;
    instance->table->destroy(instance->engine);
    instance->engine = instance->table->create(&instance->order, &seconds, error);
    return instance->engine;
}

// Brings a tile to the present step.
static bool deconvolve_tile(Instance *instance, int64_t index, double *seconds, Error *error) {
    const int64_t due = instance->step - instance->first_step;
    bool ok = (instance->slots[0].tile == index && instance->iterations <= due) ||
              (change_backgrounds(instance, index, error) && load_tile(instance, index, error) &&
               start_estimate(instance, error));
    while (ok && instance->iterations < due) ok = start_tile(instance, index, error);
    return ok && instance->table->finish(instance->engine, 0, seconds, error);
}

static void describe_plan(Instance *instance) {
    const Recipe *recipe = &instance->tiling.recipe;
    const int rank = instance->convolution->rank;
    text_append(instance->plan.text, sizeof instance->plan, "%s", convolution_solver.variants[recipe->method].name);
    if (recipe->method != METHOD_DIRECT)
        text_append(instance->plan.text, sizeof instance->plan, " with %stransforms of %s",
                    recipe->fusion == FUSION_NONE ? "" : "fused ", format_shape(recipe->size + RANK - rank, rank).text);
    if (instance->tiling.count > 1)
        text_append(instance->plan.text, sizeof instance->plan, ", streamed in %" PRId64 " tiles",
                    instance->tiling.count);
}

// FFTW finds a plan for a block within a fifth of a second, and seldom a better one later. A long job and a thorough
// timing can afford to look on.
static double planning_allowance(const ConvolutionProblem *convolution, const Tiling *tiling) {
    const double job_seconds = tiling->recipe.seconds * (double)tiling->count * (double)convolution->problem.step_count;
    return convolution->is_timed_thoroughly ? 1 : fmin(1, fmax(0.2, job_seconds / 50));
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    const ConvolutionProblem *convolution = instance->convolution = (const ConvolutionProblem *)problem;
    const Tiling *tiling = &instance->tiling;
    bool ok = plan(convolution, options, &instance->table, &instance->tiling, error);
    if (ok && has_backgrounds(convolution)) {
        instance->backgrounds = ARENA_NEW(&instance->arena, char, output_bytes(&tiling->shape));
        ok = arena_ok(&instance->arena, error) && load_backgrounds(instance, 0, error);
    }
    instance->order = (EngineOrder){.shape = tiling->shape,
                                    .recipe = tiling->recipe,
                                    .kernels = convolution->rounded_kernels,
                                    .slots = slot_count(tiling),
                                    .threads = options.threads,
                                    .model = convolution->model,
                                    .planning_seconds = planning_allowance(convolution, tiling)};
    instance->order.model.backgrounds = instance->backgrounds;
    instance->threads = options.threads, instance->is_on_gpu = options.backend == BACKEND_GPU;
    if (ok) instance->engine = instance->table->create(&instance->order, &instance->planning_seconds, error);
    ok = instance->engine && make_slots(instance, error) && load_tile(instance, 0, error) &&
         (!convolution->shape.deconvolves || start_estimate(instance, error)) &&
         instance->table->finish(instance->engine, 0, &instance->step_seconds, error);
    if (ok) describe_plan(instance);
    if (ok) return instance;
    destroy(instance);
    return NULL;
}

// A job that is deconvolved by tile has no checkpoints, so only a timing sets its state. It then iterates afresh.
static bool set_state(void *opaque, const State *state, Error *error) {
    Instance *instance = opaque;
    instance->step = instance->first_step = state->step;
    return !state->arrays[0] || instance->table->set_estimate(instance->engine, state->arrays[0], error);
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    const int64_t tile = instance->convolution->deconvolves_by_tile ? instance->slots[0].tile : 0;
    bool ok = instance->slots[0].tile == tile || load_tile(instance, tile, error);
    for (; ok && instance->step < step_of_goal(goal, 1); instance->step++) ok = start_tile(instance, tile, error);
    *arrival = arrival_at(&instance->convolution->problem, instance->step, 1);
    return ok && instance->table->finish(instance->engine, 0, &instance->step_seconds, error);
}

static bool interpolate(const Instance *instance, const TileData *data, int slot, int64_t first, int64_t count,
                        void *values, Error *error) {
    const ConvolutionShape *shape = &instance->tiling.shape;
    const int size = shape->real_bytes;
    Arena arena = {0};
    void *missing = arena_alloc(&arena, count, (size_t)size);
    const bool ok = arena_ok(&arena, error) &&
                    instance->table->fetch(instance->engine, slot, output_bytes(shape) / 2 + first * size, count * size,
                                           missing, error);
    if (ok) divide_by_weights(data, first, count, missing, values, instance->threads);
    arena_free(&arena);
    return ok;
}

// `first` counts samples from the tile's start.
static bool fetch_from_tile(Instance *instance, int64_t index, int64_t first, int64_t count, void *values,
                            Error *error) {
    for (int64_t next = index;
         next < min_int64(index + MAX_SLOTS, instance->tiling.count) && instance->tiling.count > 1; next++) {
        const Slot *slot = &instance->slots[next % MAX_SLOTS];
        if ((slot->tile != next && !load_tile(instance, next, error)) ||
            (!slot->has_run && !start_tile(instance, next, error)))
            return false;
    }
    const ConvolutionShape *shape = &instance->tiling.shape;
    const int slot = (int)(index % MAX_SLOTS);
    const int64_t parts = 1 + shape->is_complex;
    const TileData data = {.convolution = instance->convolution,
                           .tiling = &instance->tiling,
                           .tile = tile_at(instance->convolution, &instance->tiling, index),
                           .input = input_of(instance, &instance->slots[slot]),
                           .terms = instance->slots[slot].terms,
                           .has_input = instance->slots[slot].has_input};
    if ((instance->tiling.count > 1 &&
         !instance->table->finish(instance->engine, slot, &instance->seconds_in_read, error)) ||
        !instance->table->fetch(instance->engine, slot, first * sample_bytes(shape), count * sample_bytes(shape),
                                values, error)) {
        return false;
    }
    for (int64_t k = 0; data.terms && k < count * parts; k++)
        add_real(values, shape->real_bytes, k, real_at(data.terms, shape->real_bytes, first * parts + k));
    if (mends_outputs(data.convolution, data.tiling))
        mend_faint_outputs(&data, first, count, values, instance->threads);
    return !has_masks(data.convolution) || interpolate(instance, &data, slot, first, count, values, error);
}

// Only the result's iterations count as the job's own. The others are repeated for validation.
static bool fetch_estimate(Instance *instance, int array, int64_t index, int64_t first, int64_t count, void *values,
                           Error *error) {
    if (instance->step == 0) {
        fill_with_first_estimate(instance->convolution, count, values);
        return true;
    }
    const int64_t size = sample_bytes(&instance->tiling.shape);
    return deconvolve_tile(instance, index, array == RESULT_ARRAY ? &instance->seconds_in_read : &(double){0}, error) &&
           instance->table->fetch(instance->engine, 0, first * size, count * size, values, error);
}

static bool read_result(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    Instance *instance = opaque;
    const ConvolutionProblem *convolution = instance->convolution;
    const ArrayInfo *info = &convolution->problem.arrays[array];
    const int64_t row_samples = array_row_elements(info) / info->per_site, first = first_row * row_samples,
                  end = first + row_count * row_samples;
    for (int64_t sample = first; sample < end;) {
        const int64_t index = tile_of_sample(convolution, &instance->tiling, sample);
        const Tile tile = tile_at(convolution, &instance->tiling, index);
        const int64_t count = min_int64(end, tile.first + tile.count) - sample;
        void *to = (char *)values + (sample - first) * sample_bytes(&convolution->shape);
        if (!(convolution->deconvolves_by_tile
                  ? fetch_estimate(instance, array, index, sample - tile.first, count, to, error)
                  : fetch_from_tile(instance, index, sample - tile.first, count, to, error)))
            return false;
        sample += count;
    }
    return true;
}

// The counts are those of the whole job.
static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    const ConvolutionProblem *convolution = instance->convolution;
    const ConvolutionShape *shape = &convolution->shape;
    const double share =
        (double)tile_at(convolution, &instance->tiling, 0).count / (double)convolution->problem.site_count;
    return (Profile){(double)input_bytes(shape) + (shape->deconvolves ? 2 : 1) * (double)output_bytes(shape),
                     (shape->deconvolves ? 2 : 1) * instance->tiling.recipe.operations / share,
                     shape->real_bytes == sizeof(double),
                     instance->tiling.bytes,
                     .planning_seconds = instance->planning_seconds,
                     .tile_count = instance->tiling.count,
                     .share_of_step = share,
                     .seconds_in_read = instance->seconds_in_read,
                     .plan = instance->plan};
}

Seams seams_of(const void *opaque) {
    const Instance *instance = opaque;
    const Tiling *tiling = &instance->tiling;
    return (Seams){.tile_rows = tiling->rows,
                   .block = {tiling->recipe.step[0], tiling->recipe.step[1], tiling->recipe.step[2]},
                   .costly_inputs =
                       instance->convolution->deconvolves_by_tile && instance->step > 0 ? tiling->inputs : 0};
}

const Stepper convolution_stepper = {memory_needed,   create,      set_state, advance,
                                     observe_nothing, read_result, profile,   destroy};
