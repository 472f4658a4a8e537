// Uploads and runs go in order on one stream. Outputs are fetched on another, while the next tile is on its way.
#include "kernels/convolution/gpu/direct.cuh"
#include "kernels/convolution/gpu/fused.cuh"
#include "kernels/convolution/gpu/passes.cuh"
#include "kernels/convolution/gpu/transforms.cuh"

#include "kernels/convolution/richardson_lucy.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"
#include "kernels/runtime/transfer.cuh"
#include <new>

namespace {

constexpr int POINT_THREADS = 256;

template <class Sample> struct Methods {
    FusedFilter<Sample> fused;
    FusedPasses<Sample> passes;
    Transforms<Sample> transforms;
};

struct Slot {
    char *input = nullptr, *output = nullptr;
    cudaEvent_t began = nullptr, ended = nullptr;
    bool is_running = false;
};

struct Engine {
    DeviceArena arena;
    EngineOrder order = {};
    cudaStream_t stream = nullptr, fetch_stream = nullptr;
    Slot slots[MAX_SLOTS];
    char *kernels = nullptr;
    Real *ratio = nullptr, *correction = nullptr, *backgrounds = nullptr; // Richardson-Lucy's
    Methods<Real> real;
    Methods<Complex> complex;
};

__global__ void divide_into(const Real *measured, const Real *backgrounds, int64_t count, Coefficients c, Real *ratio) {
    const int64_t k = thread_index();
    if (k < count) ratio[k] = data_ratio(c, measured[k], ratio[k], backgrounds ? backgrounds[k] : c.background);
}

// A kernel of its own, since it reads the neighbours that multiply_into overwrites.
__global__ void regularise(const Real *estimate, ConvolutionShape shape, int64_t count, Coefficients c,
                           Real *correction) {
    const int64_t k = thread_index();
    if (k >= count) return;
    int64_t rest = k;
    const int64_t x = take_digit(rest, shape.axes[2].output), y = take_digit(rest, shape.axes[1].output),
                  z = take_digit(rest, shape.axes[0].output);
    correction[k] = regularised(c, correction[k], estimate + k, neighbours_at(shape.axes, z, y, x));
}

__global__ void multiply_into(const Real *correction, int64_t count, Real least, Real *estimate) {
    const int64_t k = thread_index();
    if (k < count) estimate[k] *= at_least(correction[k], least);
}

bool describe(Hardware *hardware, double *free_bytes, Error *error) {
    hardware->is_gpu = true, hardware->threads = 1;
    const bool ok = device_rates(&hardware->gpu, error) && device_free_bytes(free_bytes, error);
    *free_bytes *= 0.85; // cuFFT's code and tables take some too
    return ok;
}

// Destroying a handle fails only after a fault that an earlier call has reported.
void destroy(void *opaque) {
    auto *engine = static_cast<Engine *>(opaque);
    if (!engine) return;
    if (engine->stream) (void)cudaStreamSynchronize(engine->stream); // an upload may still be reading the host's memory
    for (const Slot &slot : engine->slots) {
        if (slot.began) (void)cudaEventDestroy(slot.began);
        if (slot.ended) (void)cudaEventDestroy(slot.ended);
    }
    cudaStream_t streams[] = {engine->stream, engine->fetch_stream};
    delete engine;
    for (cudaStream_t stream : streams) {
        if (stream) (void)cudaStreamDestroy(stream);
    }
}

template <class Sample> bool prepare(Engine &engine, Methods<Sample> &methods, Error *error) {
    const Recipe &recipe = engine.order.recipe;
    const auto *kernels = reinterpret_cast<const Sample *>(engine.kernels);
    const auto prepare_one = [&](auto &method) {
        return method.prepare(engine.order, kernels, engine.arena, engine.stream, error);
    };
    return recipe.method == METHOD_DIRECT || (recipe.fusion == FUSION_WHOLE    ? prepare_one(methods.fused)
                                              : recipe.fusion == FUSION_PASSES ? prepare_one(methods.passes)
                                                                               : prepare_one(methods.transforms));
}

bool allocate(Engine &engine, Error *error) {
    const ConvolutionShape &shape = engine.order.shape;
    const int64_t kernel_bytes = shape.stored_kernels * kernel_samples(&shape) * sample_bytes(&shape),
                  samples = shape.inputs * output_samples(&shape);
    const void *backgrounds = engine.order.model.backgrounds;
    bool ok = CUDA_OK(cudaStreamCreateWithFlags(&engine.stream, cudaStreamNonBlocking), error) &&
              CUDA_OK(cudaStreamCreateWithFlags(&engine.fetch_stream, cudaStreamNonBlocking), error);
    for (Slot *slot = engine.slots; ok && slot < engine.slots + engine.order.slots; slot++) {
        ok = CUDA_OK(cudaEventCreate(&slot->began), error) && CUDA_OK(cudaEventCreate(&slot->ended), error) &&
             device_new(engine.arena, slot->input, input_bytes(&shape), engine.stream, error) &&
             device_new(engine.arena, slot->output, output_bytes(&shape), engine.stream, error);
    }
    return ok &&
           (!shape.deconvolves || (device_new(engine.arena, engine.ratio, samples, engine.stream, error) &&
                                   device_new(engine.arena, engine.correction, samples, engine.stream, error))) &&
           (!backgrounds ||
            (device_new(engine.arena, engine.backgrounds, samples, engine.stream, error) &&
             copy_and_wait(engine.backgrounds, backgrounds, output_bytes(&shape), engine.stream, error))) &&
           device_new(engine.arena, engine.kernels, kernel_bytes, engine.stream, error) &&
           copy_and_wait(engine.kernels, engine.order.kernels, kernel_bytes, engine.stream, error);
}

void *create(const EngineOrder *order, double *planning_seconds, Error *error) {
    auto *engine = new (std::nothrow) Engine;
    if (!engine) {
        error_set(error, "out of host memory");
        return nullptr;
    }
    engine->order = *order;
    bool ok = allocate(*engine, error);
    const double start = clock_seconds();
    ok = ok &&
         (order->shape.is_complex ? prepare(*engine, engine->complex, error) : prepare(*engine, engine->real, error)) &&
         CUDA_OK(cudaStreamSynchronize(engine->stream), error);
    *planning_seconds = clock_seconds() - start;
    if (ok) return engine;
    destroy(engine);
    return nullptr;
}

bool load(void *opaque, int slot, const void *input, Error *error) {
    const Engine &engine = *static_cast<Engine *>(opaque);
    return enqueue_copy(engine.slots[slot].input, input, input_bytes(&engine.order.shape), engine.stream, error);
}

template <class Sample>
bool convolve(const Engine &engine, const Methods<Sample> &methods, int64_t first_kernel, const void *from, void *to,
              Error *error) {
    const EngineOrder &order = engine.order;
    const auto *inputs = static_cast<const Sample *>(from);
    auto *outputs = static_cast<Sample *>(to);
    if (order.recipe.method == METHOD_DIRECT)
        return enqueue_direct(order.shape, inputs,
                              reinterpret_cast<const Sample *>(engine.kernels) +
                                  first_kernel * kernel_samples(&order.shape),
                              outputs, engine.stream, error);
    const auto enqueue = [&](const auto &method) { return method.enqueue(first_kernel, inputs, outputs, error); };
    return order.recipe.fusion == FUSION_WHOLE    ? enqueue(methods.fused)
           : order.recipe.fusion == FUSION_PASSES ? enqueue(methods.passes)
                                                  : enqueue(methods.transforms);
}

bool iterate(const Engine &engine, const Slot &slot, Error *error) {
    const int64_t count = engine.order.shape.inputs * output_samples(&engine.order.shape);
    const Coefficients c = coefficients_of(&engine.order.model);
    auto *estimate = reinterpret_cast<Real *>(slot.output);
    return convolve(engine, engine.real, 0, estimate, engine.ratio, error) &&
           launch(divide_into, count, POINT_THREADS, engine.stream, error, reinterpret_cast<const Real *>(slot.input),
                  engine.backgrounds, count, c, engine.ratio) &&
           convolve(engine, engine.real, 1, engine.ratio, engine.correction, error) &&
           (c.lambda == 0 || launch(regularise, count, POINT_THREADS, engine.stream, error, estimate,
                                    engine.order.shape, count, c, engine.correction)) &&
           launch(multiply_into, count, POINT_THREADS, engine.stream, error, engine.correction, count, c.least,
                  estimate);
}

bool start(void *opaque, int index, int64_t first_kernel, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    Slot &slot = engine.slots[index];
    if (!slot.is_running && !CUDA_OK(cudaEventRecord(slot.began, engine.stream), error)) return false;
    slot.is_running = true;
    const ConvolutionShape &shape = engine.order.shape;
    return (shape.deconvolves  ? iterate(engine, slot, error)
            : shape.is_complex ? convolve(engine, engine.complex, first_kernel, slot.input, slot.output, error)
                               : convolve(engine, engine.real, first_kernel, slot.input, slot.output, error)) &&
           CUDA_OK(cudaEventRecord(slot.ended, engine.stream), error);
}

bool finish(void *opaque, int index, double *seconds, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    Slot &slot = engine.slots[index];
    if (!slot.is_running) return CUDA_OK(cudaStreamSynchronize(engine.stream), error);
    slot.is_running = false;
    float milliseconds = 0;
    const bool ok = CUDA_OK(cudaEventSynchronize(slot.ended), error) &&
                    CUDA_OK(cudaEventElapsedTime(&milliseconds, slot.began, slot.ended), error);
    *seconds += 1e-3 * milliseconds;
    return ok;
}

bool fetch(void *opaque, int slot, int64_t first, int64_t count, void *bytes, Error *error) {
    const Engine &engine = *static_cast<Engine *>(opaque);
    return copy_and_wait(bytes, engine.slots[slot].output + first, count, engine.fetch_stream, error);
}

bool set_estimate(void *opaque, const void *estimate, Error *error) {
    const Engine &engine = *static_cast<Engine *>(opaque);
    return copy_and_wait(engine.slots[0].output, estimate, output_bytes(&engine.order.shape), engine.stream, error);
}

} // namespace

extern "C" const ConvolutionEngine PRECISION_NAME(convolution_gpu) = {describe, create, load,         start,
                                                                      finish,   fetch,  set_estimate, destroy};
