#include "kernels/grid/space.h"

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/device.h"
#include "kernels/runtime/transfer.cuh"
#include <new>

namespace {

// Below this many cells a step takes about as long as its launch, so steps are replayed from a graph.
constexpr int64_t SMALL_GRID_CELLS = 4 << 20;
constexpr int STEPS_PER_GRAPH = 16;
constexpr int FIRST_RECORDED_STEP = 2; // even, and not the special step 0

struct Space {
    DeviceArena arena;
    StepContext *context = nullptr;
    const GridKernels *kernels = nullptr;
    cudaStream_t stream = nullptr;
    cudaGraphExec_t steps_from_even = nullptr;
    int64_t *replay_shift = nullptr;
    char *stage = nullptr;
    FieldSummary *parts = nullptr;
    FieldSummary host_parts[MOST_SURVEY_PARTS * MOST_SURVEYED];
};

__global__ void set_shift(int64_t *shift, int64_t value) { *shift = value; }
__global__ void add_to_shift(int64_t *shift, int64_t steps) { *shift += steps; }

// Destroying a handle fails only after a fault that an earlier call has reported.
void destroy(void *opaque) {
    auto *space = static_cast<Space *>(opaque);
    if (space && space->steps_from_even) (void)cudaGraphExecDestroy(space->steps_from_even);
    if (space && space->stream) (void)cudaStreamDestroy(space->stream);
    delete space;
}

// Only where it leaves room for the second instance that is timed.
bool prepare_bursts(Space &space, Error *error) {
    Bursts bursts = space.context->bursts;
    double free_bytes = 0;
    if (!space.kernels->plan_bursts(space.context, &bursts, error) || !device_free_bytes(&free_bytes, error))
        return false;
    const auto needed = static_cast<double>(space.arena.bytes() + 2 * field_bytes(&bursts.spare));
    if (bursts.steps_in_pass == 1 || needed > free_bytes) return true;
    bursts.spare.values = space.arena.allocate(field_bytes(&bursts.spare), space.stream, error);
    space.context->bursts = bursts;
    return bursts.spare.values != nullptr;
}

void *create(StepContext *context, const GridKernels *kernels, Error *error) {
    auto *space = new (std::nothrow) Space;
    if (!space) {
        error_set(error, "out of host memory");
        return nullptr;
    }
    space->context = context;
    space->kernels = kernels;
    const Field *grid = context->fields;
    bool ok =
        CUDA_OK(cudaStreamCreateWithFlags(&space->stream, cudaStreamNonBlocking), error) &&
        device_new(space->arena, space->replay_shift, 1, space->stream, error) &&
        device_new(space->arena, space->stage, staged_rows(grid) * grid->nx * grid->element_bytes, space->stream,
                   error) &&
        device_new(space->arena, space->parts, survey_parts(grid) * kernels->surveyed_count, space->stream, error);
    context->stream = space->stream;
    context->bursts = {1, {}};
    for (Field *field = context->fields; ok && field < context->fields + MOST_FIELDS; field++) {
        if (field_bytes(field) == 0) continue;
        field->values = space->arena.allocate(field_bytes(field), space->stream, error);
        ok = field->values != nullptr;
    }
    if (ok && (!kernels->burst || prepare_bursts(*space, error))) return space;
    destroy(space);
    return nullptr;
}

bool copy_rows(void *space, void *to, int64_t to_pitch, const void *from, int64_t from_pitch, const Field *field,
               int64_t rows, Error *error) {
    const int64_t size = field->element_bytes;
    return copy_rows_and_wait({to, to_pitch * size, from, from_pitch * size, field->nx * size, rows},
                              static_cast<Space *>(space)->stream, error);
}

bool upload(void *space, const Field *field, const void *rows, Error *error) {
    return copy_rows(space, field->values, field->pitch, rows, field->nx, field, field->ny * field->nz, error);
}

bool download(void *space, const Field *field, int64_t first_row, int64_t row_count, void *rows, Error *error) {
    const char *first = static_cast<const char *>(field->values) + first_row * field->pitch * field->element_bytes;
    return copy_rows(space, rows, field->nx, first, field->pitch, field, row_count, error);
}

bool derive(void *opaque, int64_t step, int quantity, int64_t first_row, int64_t row_count, void *rows, Error *error) {
    const Space &space = *static_cast<Space *>(opaque);
    const Field *grid = space.context->fields;
    const int64_t row_bytes = grid->nx * grid->element_bytes;
    for (int64_t row = 0; row < row_count; row += staged_rows(grid)) {
        const int64_t count = min_int64(staged_rows(grid), row_count - row);
        if (!space.kernels->derive(space.context, step, quantity, first_row + row, count, space.stage, error) ||
            !CUDA_OK(cudaMemcpyAsync(static_cast<char *>(rows) + row * row_bytes, space.stage, count * row_bytes,
                                     cudaMemcpyDeviceToHost, space.stream),
                     error)) {
            return false;
        }
    }
    return CUDA_OK(cudaStreamSynchronize(space.stream), error);
}

bool survey(void *opaque, int64_t step, FieldSummary summaries[MOST_SURVEYED], Error *error) {
    Space &space = *static_cast<Space *>(opaque);
    const int64_t parts = survey_parts(space.context->fields);
    const int quantities = space.kernels->surveyed_count;
    if (!space.kernels->survey(space.context, step, space.parts, error) ||
        !copy_and_wait(space.host_parts, space.parts, parts * quantities * int64_t{sizeof(FieldSummary)}, space.stream,
                       error)) {
        return false;
    }
    merge_survey(space.host_parts, parts, quantities, summaries);
    return true;
}

bool enqueue_steps(const Space &space, int64_t step, int64_t end, Error *error) {
    return start_steps(space.kernels, space.context, step, end, error);
}

bool record_graph(Space &space, Error *error) {
    const auto enqueue = [&] {
        return enqueue_steps(space, FIRST_RECORDED_STEP, FIRST_RECORDED_STEP + STEPS_PER_GRAPH, error) &&
               launch(add_to_shift, 1, 1, space.stream, error, space.replay_shift, int64_t{STEPS_PER_GRAPH});
    };
    space.context->replay_shift = space.replay_shift;
    const bool ok = capture_graph(space.stream, enqueue, &space.steps_from_even, error);
    space.context->replay_shift = nullptr;
    return ok;
}

bool replay_graph(Space &space, int64_t first_step, int64_t times, Error *error) {
    bool ok = (space.steps_from_even || record_graph(space, error)) &&
              launch(set_shift, 1, 1, space.stream, error, space.replay_shift, first_step - FIRST_RECORDED_STEP);
    for (int64_t k = 0; ok && k < times; k++) ok = CUDA_OK(cudaGraphLaunch(space.steps_from_even, space.stream), error);
    return ok;
}

bool run(void *opaque, int64_t first_step, int64_t count, Error *error) {
    Space &space = *static_cast<Space *>(opaque);
    const Field *grid = space.context->fields;
    const bool is_small = grid->nx * grid->ny * grid->nz < SMALL_GRID_CELLS;
    const int64_t end = first_step + count;
    const int64_t even = min_int64(end, max_int64(FIRST_RECORDED_STEP, first_step + first_step % 2));
    const int64_t replays = is_small ? (end - even) / STEPS_PER_GRAPH : 0;
    return (replays == 0 ? enqueue_steps(space, first_step, end, error)
                         : enqueue_steps(space, first_step, even, error) && replay_graph(space, even, replays, error) &&
                               enqueue_steps(space, even + replays * STEPS_PER_GRAPH, end, error)) &&
           (!space.kernels->pause || space.kernels->pause(space.context, end, error)) &&
           CUDA_OK(cudaStreamSynchronize(space.stream), error);
}

} // namespace

const GridSpace *gpu_space(void) {
    static const GridSpace table = {create, upload, download, derive, survey, run, destroy};
    return &table;
}
