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

constexpr int COPIES_IN_LAUNCH = 32, COPY_THREADS = 256, WORDS_PER_THREAD = 4;
using Word = uint4; // rows start on multiples of ROW_ALIGNMENT

struct CopyList {
    StridedCopy copies[COPIES_IN_LAUNCH];
    unsigned end_blocks[COPIES_IN_LAUNCH]; // of each copy, counted from the launch's first
};

// A run may be one short row, so a block's words are numbered across the runs.
__global__ void __launch_bounds__(COPY_THREADS) copy_planes(const __grid_constant__ CopyList list) {
    int index = 0;
    while (blockIdx.x >= list.end_blocks[index]) index++;
    const StridedCopy &copy = list.copies[index];
    const int64_t block = blockIdx.x - (index > 0 ? list.end_blocks[index - 1] : 0);
    Word words[WORDS_PER_THREAD];
    char *targets[WORDS_PER_THREAD];
#pragma unroll
    for (int k = 0; k < WORDS_PER_THREAD; k++) {
        const int64_t byte = ((block * WORDS_PER_THREAD + k) * COPY_THREADS + threadIdx.x) * int64_t{sizeof(Word)};
        const int64_t run = byte < copy.run_bytes ? 0 : byte / copy.run_bytes, offset = byte - run * copy.run_bytes;
        // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): every copy has both its ends
        targets[k] = run < copy.runs ? static_cast<char *>(copy.to) + run * copy.to_pitch + offset : nullptr;
        if (targets[k])
            words[k] =
                *reinterpret_cast<const Word *>(static_cast<const char *>(copy.from) + run * copy.from_pitch + offset);
    }
#pragma unroll
    for (int k = 0; k < WORDS_PER_THREAD; k++) {
        if (targets[k]) *reinterpret_cast<Word *>(targets[k]) = words[k];
    }
}

bool enqueue_planes(void *space, const StridedCopy *copies, int count, Error *error) {
    constexpr int64_t BLOCK_BYTES = int64_t{sizeof(Word)} * WORDS_PER_THREAD * COPY_THREADS;
    for (int first = 0; first < count; first += COPIES_IN_LAUNCH) {
        CopyList list = {};
        int64_t blocks = 0;
        for (int k = 0; k < min_int64(COPIES_IN_LAUNCH, count - first); k++) {
            list.copies[k] = copies[first + k];
            blocks += divide_up(list.copies[k].runs * list.copies[k].run_bytes, BLOCK_BYTES);
            list.end_blocks[k] = static_cast<unsigned>(blocks);
        }
        if (!launch_blocks(copy_planes, blocks, COPY_THREADS, static_cast<Space *>(space)->stream, error, list))
            return false;
    }
    return true;
}

// The sum wraps, since only a pair of stamps with opposite signs is small.
__global__ void stamp_time(int64_t *total, int sign) {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    *total = static_cast<int64_t>(static_cast<uint64_t>(*total) + (sign > 0 ? now : -now));
}

bool enqueue_stamp(void *space, int64_t *total, int sign, Error *error) {
    return launch(stamp_time, 1, 1, static_cast<Space *>(space)->stream, error, total, sign);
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
    const int64_t replays = source.cells < SMALL_GRID_CELLS && !source.has_links ? (end - even) / STEPS_PER_GRAPH : 0;
    if (replays == 0) return source.enqueue(source.owner, step, end, nullptr, error);
    return source.enqueue(source.owner, step, even, nullptr, error) &&
           replay_graph(*static_cast<Space *>(space), source, even, replays, error) &&
           source.enqueue(source.owner, even + replays * STEPS_PER_GRAPH, end, nullptr, error);
}

bool wait_for_stream(void *space, Error *error) { return wait_for_stream(static_cast<Space *>(space)->stream, error); }

} // namespace

const GridSpace *gpu_space(void) {
    static const GridSpace table = {
        true,           create,        allocate,      device_free_bytes, enqueue_runs, copy_runs_and_wait,
        enqueue_planes, enqueue_stamp, enqueue_steps, wait_for_stream,   destroy,      &gpu_link};
    return &table;
}
