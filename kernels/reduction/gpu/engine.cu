// The gpu back end. Only the first reduction is the job's; later ones are being timed. Those cycle through copies of
// the input that together exceed the L2 cache, and run in a CUDA graph, so that neither cache hits nor launch overhead
// distort the timing.
#include "kernels/reduction/gpu/passes.cuh"
#include "kernels/runtime/transfer.cuh"

#include <new>

namespace {

constexpr int64_t CACHES_IN_ROTATION = 4, MAX_COPIES = 1024, COPY_ALIGNMENT = 256;
constexpr int64_t MAX_ROTATED_BYTES = 1 << 30;
constexpr int64_t GRAPH_BYTES = 1 << 28; // bytes that a graph reads, so that its launch cost is negligible

struct Engine {
    const ReductionTask *task;
    Rung rung;
    DeviceArena arena;
    Workspace space;
    int64_t pitch; // bytes from one operand to the next
    char *input;   // the operands
    char *copies;  // of those
    int64_t copy_count, next_copy;
    bool has_run;
    cudaGraphExec_t graph; // whole rounds of the copies, from the first
    int64_t graph_length;
};

template <ReductionOperation operation, class Element, class Total, class Use>
bool use_as(const Engine &engine, const char *input, Use use) {
    const auto *first = reinterpret_cast<const Element *>(input);
    const auto *second = operation == REDUCE_DOT ? reinterpret_cast<const Element *>(input + engine.pitch) : nullptr;
    return use(Terms<operation, Element, Total>{first, second, engine.task->count, engine.task->stride});
}

template <class Element, class Sum, class Use> bool use_by_operation(const Engine &engine, const char *input, Use use) {
    switch (engine.task->operation) {
    case REDUCE_SUM: return use_as<REDUCE_SUM, Element, Sum>(engine, input, use);
    case REDUCE_MIN: return use_as<REDUCE_MIN, Element, Element>(engine, input, use);
    case REDUCE_MAX: return use_as<REDUCE_MAX, Element, Element>(engine, input, use);
    default: return use_as<REDUCE_DOT, Element, Sum>(engine, input, use);
    }
}

bool has_int32_total(const ReductionTask *task) {
    return task->type == NUMBER_INT32 && task->operation != REDUCE_DOT &&
           (task->operation != REDUCE_SUM || task->fits_int32);
}

// Calls `use` with the Terms of the task's own types.
template <class Use> bool use_terms(const Engine &engine, const char *input, Use use) {
    const ReductionTask *task = engine.task;
    if (task->type == NUMBER_FLOAT) return use_by_operation<float, float>(engine, input, use);
    if (task->type == NUMBER_DOUBLE) return use_by_operation<double, double>(engine, input, use);
    if (task->operation == REDUCE_SUM && has_int32_total(task)) return use_as<REDUCE_SUM, int, int>(engine, input, use);
    return use_by_operation<int, Wide>(engine, input, use);
}

int64_t copy_bytes(const Engine &engine) { return operand_count(engine.task) * engine.pitch; }

bool enqueue_next(Engine &engine, Error *error) {
    const char *input =
        engine.next_copy == 0 ? engine.input : engine.copies + (engine.next_copy - 1) * copy_bytes(engine);
    engine.next_copy = (engine.next_copy + 1) % (engine.copy_count + 1);
    return use_terms(engine, input,
                     [&](auto terms) { return enqueue_reduction(terms, engine.rung, engine.space, error); });
}

bool prepare_rotation(Engine &engine, Error *error) {
    const ReductionTask *task = engine.task;
    cudaStream_t stream = engine.space.stream;
    int device = 0, cache_bytes = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, device), error)) {
        return false;
    }
    // A cache holds sectors of 32 bytes, and a wide stride touches few of them.
    const int64_t bytes = copy_bytes(engine), touched = min_int64(bytes, 32 * operand_count(task) * task->count);
    const int64_t round =
        max_int64(1, min_int64(MAX_COPIES, min_int64(divide_up(CACHES_IN_ROTATION * cache_bytes, touched),
                                                     divide_up(MAX_ROTATED_BYTES, bytes))));
    engine.copy_count = round - 1;
    bool ok = round == 1 || device_new(engine.arena, engine.copies, engine.copy_count * bytes, stream, error);
    for (int64_t k = 0; ok && k < engine.copy_count; k++)
        ok = CUDA_OK(cudaMemcpyAsync(engine.copies + k * bytes, engine.input, bytes, cudaMemcpyDeviceToDevice, stream),
                     error);
    engine.graph_length = round * max_int64(1, min_int64(MAX_COPIES, GRAPH_BYTES / touched) / round);
    const auto enqueue_rounds = [&] {
        for (int64_t k = 0; k < engine.graph_length; k++) {
            if (!enqueue_next(engine, error)) return false;
        }
        return true;
    };
    return ok && capture_graph(stream, enqueue_rounds, &engine.graph, error);
}

// Destroying a handle fails only after a fault that an earlier call has reported.
void destroy(void *opaque) {
    auto *engine = static_cast<Engine *>(opaque);
    if (engine && engine->graph) (void)cudaGraphExecDestroy(engine->graph);
    if (engine && engine->space.stream) (void)cudaStreamDestroy(engine->space.stream);
    delete engine;
}

bool set_up(Engine &engine, Error *error) {
    const ReductionTask *task = engine.task;
    Workspace &space = engine.space;
    space.stops_at_tiles = task->tile_totals != nullptr;
    engine.pitch = divide_up(operand_bytes(task), COPY_ALIGNMENT) * COPY_ALIGNMENT;
    return CUDA_OK(cudaStreamCreateWithFlags(&space.stream, cudaStreamNonBlocking), error) &&
           device_new(engine.arena, engine.input, copy_bytes(engine), space.stream, error) &&
           use_terms(engine, engine.input,
                     [&](auto terms) { return size_workspace(terms, engine.rung, space, error); }) &&
           device_new(engine.arena, space.result, sizeof(ReductionResult), space.stream, error) &&
           device_new(engine.arena, space.partials[0], static_cast<int64_t>(space.partial_bytes), space.stream,
                      error) &&
           device_new(engine.arena, space.partials[1], static_cast<int64_t>(space.partial_bytes), space.stream,
                      error) &&
           copy_and_wait(engine.input, task->first, operand_bytes(task), space.stream, error) &&
           (task->operation != REDUCE_DOT ||
            copy_and_wait(engine.input + engine.pitch, task->second, operand_bytes(task), space.stream, error));
}

void *create(const ReductionTask *task, Rung rung, int /*threads*/, Error *error) {
    auto *engine = new (std::nothrow) Engine{};
    if (engine) engine->task = task, engine->rung = rung;
    if (engine ? set_up(*engine, error) : FAIL(error, "out of host memory")) return engine;
    destroy(engine);
    return nullptr;
}

bool run(void *opaque, int64_t repeats, ReductionResult *result, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    bool ok = engine.graph || !engine.has_run || prepare_rotation(engine, error);
    engine.has_run = true;
    while (ok && repeats > 0) {
        const bool takes_graph = engine.graph && engine.next_copy == 0 && repeats >= engine.graph_length;
        ok = takes_graph ? CUDA_OK(cudaGraphLaunch(engine.graph, engine.space.stream), error)
                         : enqueue_next(engine, error);
        repeats -= takes_graph ? engine.graph_length : 1;
    }
    const ReductionTask *task = engine.task;
    if (ok && task->tile_totals)
        return copy_and_wait(task->tile_totals, engine.space.partials[0], tile_count(task) * number_bytes(task->type),
                             engine.space.stream, error);
    if (!ok || !copy_and_wait(result, engine.space.result, sizeof *result, engine.space.stream, error)) return false;
    if (has_int32_total(engine.task)) result->as_integer = static_cast<int32_t>(result->as_integer);
    return true;
}

int64_t bytes_held(const void *engine) { return static_cast<const Engine *>(engine)->arena.bytes(); }

const ReductionEngine table = {create, run, bytes_held, destroy};

} // namespace

const ReductionEngine *gpu_reduction(void) { return &table; }
