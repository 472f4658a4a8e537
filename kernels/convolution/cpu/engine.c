#include "kernels/convolution/cpu/direct.h"
#include "kernels/convolution/cpu/transforms.h"

#include "kernels/convolution/richardson_lucy.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>

typedef struct {
    Arena arena;
    EngineOrder order;
    Transforms transforms;
    const Real *inputs[MAX_SLOTS];
    Real *outputs[MAX_SLOTS];
    double seconds[MAX_SLOTS];
    Real *ratio, *correction; // Richardson-Lucy's
} Engine;

static bool describe(Hardware *hardware, double *free_bytes, Error *error) {
    (void)error;
    hardware->is_gpu = false;
    *free_bytes = host_free_bytes() / 2;
    return true;
}

static void destroy(void *opaque) {
    Engine *engine = opaque;
    if (engine) release_transforms(&engine->transforms), arena_free(&engine->arena);
    free(engine);
}

// Its pages are mapped now, so that the first run does not pay for them.
static Real *new_output(Engine *engine) {
    enum { PAGE_BYTES = 4096 };
    const int64_t bytes = output_bytes(&engine->order.shape);
    char *output = ARENA_NEW(&engine->arena, char, bytes);
#pragma omp parallel for num_threads(engine->order.threads) if (bytes > (1 << 22))
    for (int64_t k = 0; k < (output ? bytes : 0); k += PAGE_BYTES) ((volatile char *)output)[k] = 0;
    return (Real *)output;
}

static void *create(const EngineOrder *order, double *planning_seconds, Error *error) {
    Engine *engine = new_zeroed(sizeof *engine, error);
    if (!engine) return NULL;
    engine->order = *order;
    for (int slot = 0; slot < order->slots; slot++) engine->outputs[slot] = new_output(engine);
    if (order->shape.deconvolves) engine->ratio = new_output(engine), engine->correction = new_output(engine);
    const double start = clock_seconds();
    const bool ok = arena_ok(&engine->arena, error) &&
                    (order->recipe.method == METHOD_DIRECT ||
                     prepare_transforms(&engine->transforms, &engine->order, &engine->arena, error));
    *planning_seconds = clock_seconds() - start;
    if (ok) return engine;
    destroy(engine);
    return NULL;
}

static bool load(void *engine, int slot, const void *input, Error *error) {
    (void)error;
    ((Engine *)engine)->inputs[slot] = input;
    return true;
}

static void convolve(const Engine *engine, int64_t first_kernel, const Real *inputs, Real *outputs) {
    if (engine->order.recipe.method == METHOD_DIRECT) {
        convolve_directly(&engine->order, first_kernel, inputs, outputs);
    } else {
        convolve_by_transforms(&engine->transforms, first_kernel, inputs, outputs);
    }
}

// The inner samples of a row have the same offsets, and so make a vector loop.
static void regularise(const Engine *engine, Coefficients c) {
    const ConvolutionShape *shape = &engine->order.shape;
    const Extent *axes = shape->axes;
    const int64_t width = axes[LAST].output, pieces = divide_up(width, REALS_PER_TASK),
                  rows = shape->inputs * axes[0].output * axes[1].output;
#pragma omp parallel for num_threads(engine->order.threads) if (rows * width > 10000)
    for (int64_t task = 0; task < rows * pieces; task++) {
        const int64_t row = task / pieces, z = row / axes[1].output % axes[0].output, y = row % axes[1].output,
                      first = task % pieces * REALS_PER_TASK, end = min_int64(first + REALS_PER_TASK, width - 1);
        const Real *u = engine->outputs[0] + row * width;
        Real *correction = engine->correction + row * width;
        Neighbours inner = neighbours_at(axes, z, y, 1);
        inner.ahead[LAST] = 1;
        for (int64_t x = 0; first == 0 && x < width; x += max_int64(1, width - 1))
            correction[x] = regularised(c, correction[x], u + x, neighbours_at(axes, z, y, x));
#pragma GCC ivdep
        for (int64_t x = max_int64(first, 1); x < end; x++) correction[x] = regularised(c, correction[x], u + x, inner);
    }
}

static void iterate(const Engine *engine) {
    const int64_t count = engine->order.shape.inputs * output_samples(&engine->order.shape);
    const Real *measured = engine->inputs[0], *backgrounds = engine->order.model.backgrounds;
    Real *estimate = engine->outputs[0], *ratio = engine->ratio, *correction = engine->correction;
    const Coefficients c = coefficients_of(&engine->order.model);
    convolve(engine, 0, estimate, ratio);
    if (backgrounds) {
#pragma omp parallel for simd num_threads(engine->order.threads) if (parallel : count > 100000)
        for (int64_t k = 0; k < count; k++) ratio[k] = data_ratio(c, measured[k], ratio[k], backgrounds[k]);
    } else {
#pragma omp parallel for simd num_threads(engine->order.threads) if (parallel : count > 100000)
        for (int64_t k = 0; k < count; k++) ratio[k] = data_ratio(c, measured[k], ratio[k], c.background);
    }
    convolve(engine, 1, ratio, correction);
    if (c.lambda > 0) regularise(engine, c);
#pragma omp parallel for simd num_threads(engine->order.threads) if (parallel : count > 100000)
    for (int64_t k = 0; k < count; k++) estimate[k] *= at_least(correction[k], c.least);
}

static bool start(void *opaque, int slot, int64_t first_kernel, Error *error) {
    (void)error;
    Engine *engine = opaque;
    const double began = clock_seconds();
    if (engine->order.shape.deconvolves) {
        iterate(engine);
    } else {
        convolve(engine, first_kernel, engine->inputs[slot], engine->outputs[slot]);
    }
    engine->seconds[slot] += clock_seconds() - began;
    return true;
}

static bool finish(void *opaque, int slot, double *seconds, Error *error) {
    (void)error;
    Engine *engine = opaque;
    *seconds += engine->seconds[slot];
    engine->seconds[slot] = 0;
    return true;
}

static bool fetch(void *opaque, int slot, int64_t first, int64_t count, void *bytes, Error *error) {
    (void)error;
    const Engine *engine = opaque;
    copy_in_parallel(bytes, (const char *)engine->outputs[slot] + first, count, engine->order.threads);
    return true;
}

static bool set_estimate(void *opaque, const void *estimate, Error *error) {
    (void)error;
    const Engine *engine = opaque;
    copy_in_parallel(engine->outputs[0], estimate, output_bytes(&engine->order.shape), engine->order.threads);
    return true;
}

const ConvolutionEngine ISA_NAME(PRECISION_NAME(convolution_cpu)) = {describe, create, load,         start,
                                                                     finish,   fetch,  set_estimate, destroy};
