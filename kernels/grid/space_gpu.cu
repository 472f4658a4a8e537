#include "kernels/grid/space.h"

#include "kernels/runtime/cuda_support.cuh"
#include <cub/block/block_reduce.cuh>
#include <new>

namespace {

constexpr int SUMMARY_BLOCKS = 1024, SUMMARY_THREADS = 256;

// Below this many cells a step takes about as long as its launch, so steps are replayed from a graph.
constexpr int64_t SMALL_GRID_CELLS = 4 << 20;
constexpr int STEPS_PER_GRAPH = 32;

struct Space {
    DeviceArena arena;
    const StepContext *context = nullptr;
    GridStep *step = nullptr;
    cudaStream_t stream = nullptr;
    cudaGraphExec_t steps_from_even = nullptr;
    FieldSummary *parts = nullptr;
};

struct Merge {
    __host__ __device__ FieldSummary operator()(const FieldSummary &a, const FieldSummary &b) const {
        return {a.sum + b.sum, fmin(a.least, b.least), fmax(a.most, b.most)};
    }
};

using BlockReduce = cub::BlockReduce<FieldSummary, SUMMARY_THREADS>;

// A warp takes a row at a time, so that narrow grids use the whole block too.
template <class T> __global__ void summarise_rows(const Field field, FieldSummary *parts) {
    __shared__ BlockReduce::TempStorage storage;
    FieldSummary summary = {0, HUGE_VAL, -HUGE_VAL};
    for (int64_t row = thread_index() / WARP_SIZE; row < field.ny * field.nz;
         row += SUMMARY_BLOCKS * SUMMARY_THREADS / WARP_SIZE) {
        const T *values = static_cast<const T *>(field.values) + row * field.pitch;
#pragma unroll 4
        for (int64_t x = threadIdx.x % WARP_SIZE; x < field.nx; x += WARP_SIZE)
            summary = Merge()(summary, {values[x], values[x], values[x]});
    }
    summary = BlockReduce(storage).Reduce(summary, Merge());
    if (threadIdx.x == 0) parts[blockIdx.x] = summary;
}

// Destroying a handle fails only after a fault that an earlier call has reported.
void destroy(void *opaque) {
    auto *space = static_cast<Space *>(opaque);
    if (space && space->steps_from_even) (void)cudaGraphExecDestroy(space->steps_from_even);
    if (space && space->stream) (void)cudaStreamDestroy(space->stream);
    delete space;
}

void *create(StepContext *context, int field_count, GridStep *step, Error *error) {
    auto *space = new (std::nothrow) Space;
    if (!space) {
        error_set(error, "out of host memory");
        return nullptr;
    }
    space->context = context;
    space->step = step;
    bool ok = CUDA_OK(cudaStreamCreateWithFlags(&space->stream, cudaStreamNonBlocking), error) &&
              device_new(space->arena, space->parts, SUMMARY_BLOCKS, space->stream, error);
    context->stream = space->stream;
    for (Field *field = context->fields; ok && field < context->fields + field_count; field++) {
        field->values = space->arena.allocate(field_bytes(field), space->stream, error);
        ok = field->values != nullptr;
    }
    if (ok) return space;
    destroy(space);
    return nullptr;
}

bool copy_rows(void *space, void *to, int64_t to_pitch, const void *from, int64_t from_pitch, const Field *field,
               int64_t rows, Error *error) {
    cudaStream_t stream = static_cast<Space *>(space)->stream;
    const int64_t size = field->element_bytes;
    if (to_pitch == from_pitch) return copy_and_wait(to, from, rows * to_pitch * size, stream, error);
    return CUDA_OK(cudaMemcpy2DAsync(to, to_pitch * size, from, from_pitch * size, field->nx * size, rows,
                                     cudaMemcpyDefault, stream),
                   error) &&
           CUDA_OK(cudaStreamSynchronize(stream), error);
}

bool upload(void *space, const Field *field, const void *rows, Error *error) {
    return copy_rows(space, field->values, field->pitch, rows, field->nx, field, field->ny * field->nz, error);
}

bool download(void *space, const Field *field, int64_t first_row, int64_t row_count, void *rows, Error *error) {
    const char *first = static_cast<const char *>(field->values) + first_row * field->pitch * field->element_bytes;
    return copy_rows(space, rows, field->nx, first, field->pitch, field, row_count, error);
}

bool summarise(void *opaque, const Field *field, FieldSummary *summary, Error *error) {
    const Space &space = *static_cast<Space *>(opaque);
    FieldSummary parts[SUMMARY_BLOCKS];
    if (!launch(field->element_bytes == sizeof(float) ? summarise_rows<float> : summarise_rows<double>,
                int64_t{SUMMARY_BLOCKS} * SUMMARY_THREADS, SUMMARY_THREADS, space.stream, error, *field, space.parts) ||
        !copy_and_wait(parts, space.parts, sizeof parts, space.stream, error)) {
        return false;
    }
    *summary = {0, HUGE_VAL, -HUGE_VAL};
    for (const FieldSummary &part : parts) *summary = Merge()(*summary, part);
    return true;
}

bool replay_steps(Space &space, Error *error) {
    const auto enqueue = [&] {
        bool ok = true;
        for (int step = 0; ok && step < STEPS_PER_GRAPH; step++) ok = space.step(space.context, step, error);
        return ok;
    };
    return (space.steps_from_even || capture_graph(space.stream, enqueue, &space.steps_from_even, error)) &&
           CUDA_OK(cudaGraphLaunch(space.steps_from_even, space.stream), error);
}

bool run(void *opaque, int64_t first_step, int64_t count, Error *error) {
    Space &space = *static_cast<Space *>(opaque);
    const Field *first = space.context->fields;
    const bool is_small = first->nx * first->ny * first->nz < SMALL_GRID_CELLS;
    for (int64_t step = first_step, end = first_step + count; step < end;) {
        const bool replays = is_small && step % 2 == 0 && end - step >= STEPS_PER_GRAPH;
        if (!(replays ? replay_steps(space, error) : space.step(space.context, step, error))) return false;
        step += replays ? STEPS_PER_GRAPH : 1;
    }
    return CUDA_OK(cudaStreamSynchronize(space.stream), error);
}

} // namespace

const GridSpace *gpu_space(void) {
    static const GridSpace table = {create, upload, download, summarise, run, destroy};
    return &table;
}
