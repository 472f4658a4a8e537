// The gpu back end, which launches the rungs of ladder.cuh, or CUB.
#include "kernels/scan/scan.h"

#include "kernels/scan/cub_scan.cuh"
#include "kernels/scan/ladder.cuh"

namespace {

constexpr int64_t COUNTER_BYTES = 128; // the counter of tiles has a cache line to itself

// All the levels above the first have under a sixteenth as many posts.
template <class Sum> int64_t board_bytes(int64_t tiles) {
    return COUNTER_BYTES + (tiles + tiles / 16 + MAX_LEVELS) * int64_t{sizeof(Post<Sum>)};
}

int64_t work_bytes(const ArrayTask *task, int method, int /*threads*/) {
    const int64_t count = reinterpret_cast<const ScanTask *>(task)->count;
    if (method == SCAN_CUB) return cub_work_bytes(count);
    if (method == SCAN_SINGLE_PASS) return board_bytes<double>(divide_up(count, Tiling<double>::TILE));
    return (count / (TREE_TILE - 1) + MAX_LEVELS) * int64_t{sizeof(double)}; // the totals of every level
}

template <class Input, class Sum>
bool enqueue_three_steps(const Scan<Input, Sum> &scan, Sum *totals, const Workspace &space, Error *error) {
    const int64_t tiles = divide_up(scan.count, TREE_TILE);
    const auto kernel = space.method == SCAN_HILLIS_STEELE ? hillis_steele<Input, Sum>
                        : space.method == SCAN_BLELLOCH    ? blelloch<false, Input, Sum>
                                                           : blelloch<true, Input, Sum>;
    const int threads = space.method == SCAN_HILLIS_STEELE ? TREE_TILE : TREE_TILE / 2;
    if (!launch_blocks(kernel, tiles, threads, space.stream, error, scan, totals)) return false;
    const Scan<Sum, Sum> of_totals = {.input = totals, .result = totals, .count = tiles, .is_inclusive = false};
    return tiles == 1 || (enqueue_three_steps(of_totals, totals + tiles, space, error) &&
                          launch_blocks(add_offsets<Sum>, tiles, TREE_TILE / 4, space.stream, error, scan.result,
                                        scan.count, totals));
}

template <class Input, class Sum>
bool enqueue_single_pass(const Scan<Input, Sum> &scan, const Workspace &space, Error *error) {
    const int64_t tiles = divide_up(scan.count, Tiling<Sum>::TILE);
    const Board<Sum> board = {.tiles_begun = static_cast<unsigned *>(space.work),
                              .posts = reinterpret_cast<Post<Sum> *>(static_cast<char *>(space.work) + COUNTER_BYTES),
                              .tiles = static_cast<unsigned>(tiles)};
    return CUDA_OK(cudaMemsetAsync(space.work, 0, board_bytes<Sum>(tiles), space.stream), error) &&
           launch_blocks(single_pass<Input, Sum>, tiles, dim3(WARP_SIZE, WARPS), space.stream, error, scan, board);
}

template <class Input, class Sum> bool enqueue(const Workspace &space, Error *error) {
    const auto &task = *reinterpret_cast<const ScanTask *>(space.task);
    const Scan<Input, Sum> scan = {.input = static_cast<const Input *>(space.inputs[0]),
                                   .result = static_cast<Sum *>(space.result),
                                   .count = task.count,
                                   .is_inclusive = task.is_inclusive};
    if (space.method == SCAN_CUB) return enqueue_cub_scan(scan, space.work, space.stream, error);
    if (space.method == SCAN_SINGLE_PASS) return enqueue_single_pass(scan, space, error);
    return enqueue_three_steps(scan, static_cast<Sum *>(space.work), space, error);
}

bool compute(Workspace *space, Error *error) {
    if (reinterpret_cast<const ScanTask *>(space->task)->is_integer) return enqueue<int32_t, int64_t>(*space, error);
    return space->task->is_double ? enqueue<double, double>(*space, error) : enqueue<float, float>(*space, error);
}

} // namespace

const ArrayKernels scan_gpu = {.work_bytes = work_bytes, .prepare = nullptr, .compute = compute, .release = nullptr};
