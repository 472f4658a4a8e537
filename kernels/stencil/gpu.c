// Launches the kernels that solvers/stencil/cuda_source.c prints.
#include "kernels/stencil/stencil.h"

#include "kernels/runtime/cuda_module.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"
#include <stdio.h>
#include <stdlib.h>

enum { SUMMARISING_THREADS = 256, THREADS_PER_MULTIPROCESSOR = 1536, SLOWEST_BLOCKED_DOUBLE = 4 };

// These two are as the source declares them.
typedef struct {
    int length[AXIS_COUNT], pitch;
    int held_first, held_count;
    int first, end, march;
    unsigned blocks_x, blocks_y;
    int64_t step;
    const int64_t *replay_shift;
    double dt;
} Launch;

typedef struct {
    int64_t row_count, count, first;
} BandRange;

typedef struct {
    Arena arena;
    const StencilCode *code;
    DeviceRates rates;
    void **passes, *two_steps, *summarise;
    void **arrays; // for one launch, which copies them
} Module;

static void close_module(void *opened) {
    arena_free(&((Module *)opened)->arena);
    free(opened);
}

static bool find_kernels(Module *module, int variant, Error *error) {
    const StencilCode *code = module->code;
    void *loaded = load_cuda_module(code->cuda_sources[variant], &module->arena, error);
    if (!loaded) return false;
    for (int pass = 0; pass < code->pass_count; pass++) {
        char name[32];
        snprintf(name, sizeof name, "pass%d", pass);
        module->passes[pass] = find_cuda_kernel(loaded, name, error);
        if (!module->passes[pass]) return false;
    }
    if (variant == STENCIL_TUNED && code->two_steps.result_count > 0) {
        module->two_steps = find_cuda_kernel(loaded, "two_steps", error);
        if (!module->two_steps) return false;
    }
    module->summarise = find_cuda_kernel(loaded, "summarise", error);
    return module->summarise != NULL;
}

static void *open_module(const void *constants, int variant, Error *error) {
    Module *module = new_zeroed(sizeof *module, error);
    if (!module) return NULL;
    module->code = constants;
    module->passes = ARENA_NEW(&module->arena, void *, module->code->pass_count);
    module->arrays = ARENA_NEW(&module->arena, void *, module->code->slot_count);
    if (arena_ok(&module->arena, error) && device_rates(&module->rates, error) && find_kernels(module, variant, error))
        return module;
    close_module(module);
    return NULL;
}

// Also points the module's arrays at those of a step with this parity.
static Launch begin_launch(const StepContext *context, int64_t step, int64_t parity) {
    const Module *module = context->constants;
    const StencilCode *code = module->code;
    for (int slot = 0; slot < code->slot_count; slot++)
        module->arrays[slot] = field_in_slot(code, context, slot, parity)->values;
    return (Launch){.length = {(int)code->length[AXIS_X], (int)code->length[AXIS_Y], (int)code->length[AXIS_Z]},
                    .pitch = (int)context->fields->pitch,
                    .held_first = (int)context->slab.held.first,
                    .held_count = (int)(context->slab.held.end - context->slab.held.first),
                    .step = step,
                    .replay_shift = context->replay_shift,
                    .dt = code->dt};
}

// A longer march repeats fewer loads, and a shorter one gives a small grid more threads.
static bool launch_tiles(const StepContext *context, void *kernel, StencilTile tile, Launch launch, PlaneRange planes,
                         Error *error) {
    const Module *module = context->constants;
    const int64_t packs = launch.length[AXIS_X] / tile.pack, strips = divide_up(launch.length[AXIS_Y], tile.rows),
                  count = planes.end - planes.first,
                  wanted = (int64_t)module->rates.multiprocessors * THREADS_PER_MULTIPROCESSOR;
    const int64_t longest = min_int64(tile.longest_march,
                                      max_int64(max_int64(1, tile.warm_up), packs * strips * count / wanted)),
                  marches = divide_up(count, longest);
    launch.first = (int)planes.first, launch.end = (int)planes.end, launch.march = (int)divide_up(count, marches);
    launch.blocks_x = (unsigned)divide_up(packs, tile.block_x),
    launch.blocks_y = (unsigned)divide_up(strips, tile.block_y);
    const LaunchShape shape = {.blocks_x = marches * launch.blocks_x * launch.blocks_y,
                               .blocks_y = 1,
                               .threads_x = tile.block_x,
                               .threads_y = tile.block_y,
                               .stream = context->stream};
    return launch_cuda_kernel(kernel, shape,
                              (const void *[]){&launch, (void *)module->arrays, module->code->parameters}, error);
}

static bool run_pass(const StepContext *context, int64_t step, int pass, Error *error) {
    const Module *module = context->constants;
    return launch_tiles(context, module->passes[pass], module->code->kernels[pass].tiles[context->variant],
                        begin_launch(context, step, step), context->slab.owned, error);
}

// A card that is slow in double has no arithmetic to spare for the repeated work.
static bool plan_blocking(const StepContext *context, Blocking *blocking, Error *error) {
    (void)error;
    const Module *module = context->constants;
    const bool is_slow =
        context->fields->element_bytes == sizeof(double) && module->rates.double_cost > SLOWEST_BLOCKED_DOUBLE;
    *blocking = (Blocking){.steps_in_pass = module->code->has_blocked_steps && module->two_steps && !is_slow ? 2 : 1};
    return true;
}

// Each launch goes from one of a field's arrays to the other, as a single step does.
static bool run_blocked_steps(const StepContext *context, int64_t step, Error *error) {
    const Module *module = context->constants;
    const StencilKernel *kernel = &module->code->two_steps;
    bool ok = true;
    for (int64_t k = 0; ok && k < BLOCKED_STEPS / 2; k++)
        ok = launch_tiles(
            context, module->two_steps, kernel->tiles[STENCIL_TUNED], begin_launch(context, step + 2 * k, step + k),
            planes_to_compute(module->code, context->slab, (BLOCKED_STEPS / 2 - 1 - k) * kernel->reach[AXIS_Z]), error);
    return ok;
}

static bool reduce(const StepContext *context, int64_t step, Bands bands, FieldSummary *summaries, Error *error) {
    const Module *module = context->constants;
    const Launch launch = begin_launch(context, step, step);
    const BandRange range = {.row_count = bands.row_count, .count = bands.count, .first = bands.first};
    const LaunchShape shape = {.blocks_x = bands.end - bands.first,
                               .blocks_y = module->code->quantity_count,
                               .threads_x = SUMMARISING_THREADS,
                               .threads_y = 1,
                               .stream = context->stream};
    return launch_cuda_kernel(
        module->summarise, shape,
        (const void *[]){&launch, (void *)module->arrays, module->code->parameters, &range, (void *)&summaries}, error);
}

const GridKernels stencil_gpu = {.run_pass = run_pass,
                                 .reduce = reduce,
                                 .plan_blocking = plan_blocking,
                                 .run_blocked_steps = run_blocked_steps,
                                 .open = open_module,
                                 .close = close_module};
