#include "kernels/grid/space.h"

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/device.h"
#include "kernels/runtime/transfer.cuh"
#include "kernels/runtime/waiting.h"
#include <new>

namespace {

// Below this many cells a step takes about as long as its launch, so steps are replayed from a graph.
constexpr int64_t SMALL_GRID_CELLS = 4 << 20;
constexpr int STEPS_PER_GRAPH = 16;
constexpr int FIRST_RECORDED_STEP = 2; // even, and not the special step 0

// A device arena has a fixed number of blocks and a grid may have any number of fields, so each allocation has its own.
struct Allocation {
    DeviceArena arena;
    Allocation *older = nullptr;
};

struct Space {
    Allocation *newest = nullptr;
    cudaStream_t stream = nullptr;
    cudaGraphExec_t steps_from_even = nullptr;
    int64_t *replay_shift = nullptr;
};

__global__ void set_shift(int64_t *shift, int64_t value) { *shift = value; }
__global__ void add_to_shift(int64_t *shift, int64_t steps) { *shift += steps; }

// Destroying a handle fails only after a fault that an earlier call has reported.
void destroy(void *opaque) {
    auto *space = static_cast<Space *>(opaque);
    if (!space) return;
    if (space->steps_from_even) (void)cudaGraphExecDestroy(space->steps_from_even);
    if (space->stream) (void)cudaStreamDestroy(space->stream);
    while (const Allocation *allocation = space->newest) {
        space->newest = allocation->older;
        delete allocation;
    }
    delete space;
}

template <class T> T *new_on_host(Error *error) {
    T *item = new (std::nothrow) T;
    if (!item) error_set(error, "out of host memory");
    return item;
}

void *allocate(void *opaque, int64_t bytes, int /*index*/, Error *error) {
    Space &space = *static_cast<Space *>(opaque);
    auto *allocation = new_on_host<Allocation>(error);
    if (!allocation) return nullptr;
    allocation->older = space.newest;
    space.newest = allocation;
    return allocation->arena.allocate(bytes, space.stream, error);
}

void *create(int /*threads*/, void **stream, Error *error) {
    auto *space = new_on_host<Space>(error);
    if (space && CUDA_OK(cudaStreamCreateWithFlags(&space->stream, cudaStreamNonBlocking), error)) {
        *stream = space->stream;
        space->replay_shift = static_cast<int64_t *>(allocate(space, sizeof(int64_t), 0, error));
        if (space->replay_shift) return space;
    }
    destroy(space);
    return nullptr;
}

bool enqueue_runs(void *space, StridedCopy copy, Error *error) {
    auto *stream = static_cast<Space *>(space)->stream;
    if (copy.runs == 1)
        return CUDA_OK(cudaMemcpyAsync(copy.to, copy.from, copy.run_bytes, cudaMemcpyDefault, stream), error);
    return CUDA_OK(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.run_bytes, copy.runs,
                                     cudaMemcpyDefault, stream),
                   error);
}

bool copy_runs_and_wait(void *space, StridedCopy copy, Error *error) {
    return copy_rows_and_wait({copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.run_bytes, copy.runs},
                              static_cast<Space *>(space)->stream, error);
}

bool record_graph(Space &space, const StepSource &source, Error *error) {
    const auto enqueue = [&] {
        return source.enqueue(source.owner, FIRST_RECORDED_STEP, FIRST_RECORDED_STEP + STEPS_PER_GRAPH,
                              space.replay_shift, error) &&
               launch(add_to_shift, 1, 1, space.stream, error, space.replay_shift, int64_t{STEPS_PER_GRAPH});
    };
    return capture_graph(space.stream, enqueue, &space.steps_from_even, error);
}

bool replay_graph(Space &space, const StepSource &source, int64_t first_step, int64_t times, Error *error) {
    bool ok = (space.steps_from_even || record_graph(space, source, error)) &&
              launch(set_shift, 1, 1, space.stream, error, space.replay_shift, first_step - FIRST_RECORDED_STEP);
    for (int64_t k = 0; ok && k < times; k++) ok = CUDA_OK(cudaGraphLaunch(space.steps_from_even, space.stream), error);
    return ok;
}

bool enqueue_steps(void *space, StepSource source, int64_t step, int64_t end, Error *error) {
    const int64_t even = min_int64(end, max_int64(FIRST_RECORDED_STEP, step + step % 2));
    const int64_t replays = source.cells < SMALL_GRID_CELLS ? (end - even) / STEPS_PER_GRAPH : 0;
    if (replays == 0) return source.enqueue(source.owner, step, end, nullptr, error);
    return source.enqueue(source.owner, step, even, nullptr, error) &&
           replay_graph(*static_cast<Space *>(space), source, even, replays, error) &&
           source.enqueue(source.owner, even + replays * STEPS_PER_GRAPH, end, nullptr, error);
}

bool wait_for_stream(void *space, Error *error) { return wait_for_stream(static_cast<Space *>(space)->stream, error); }

} // namespace

const GridSpace *gpu_space(void) {
    static const GridSpace table = {
        true,          create,          allocate, device_free_bytes, enqueue_runs, copy_runs_and_wait,
        enqueue_steps, wait_for_stream, destroy};
    return &table;
}
