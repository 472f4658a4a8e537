#include "kernels/runtime/transfer.cuh"

#include "kernels/runtime/host.h"
#include <atomic>
#include <cstring>
#include <pthread.h>

namespace {

// A large copy goes through pinned buffers, in lanes: host threads that each stage one piece at a time. A piece is
// small enough to stay in cache. A lane is worth its thread and buffer only if it moves SHARE_BYTES.
constexpr int64_t PIECE_BYTES = 2 << 20, SHARE_BYTES = 32 << 20;

// A lane alternates between memcpy and waiting for the GPU, so three are no faster than the driver's own pageable copy.
// More than eight gain nothing.
constexpr int FEWEST_LANES = 4, MAX_LANES = 8;

enum class Route { DIRECT, RELAY_TO_DEVICE, RELAY_TO_HOST };

struct Relay {
    RowCopy copy;
    Route route;
    int device;
    std::atomic<int64_t> next_row;
};

// Lanes never wait for each other, so one that has to share its core holds up nothing.
struct Lane {
    Relay *relay;
    char *buffer; // pinned
    pthread_t thread;
    bool has_thread, has_failed;
    Error error;
};

bool enqueue_directly(const RowCopy &copy, cudaStream_t stream, Error *error) {
    const bool is_packed = copy.to_pitch == copy.row_bytes && copy.from_pitch == copy.row_bytes;
    return is_packed
               ? CUDA_OK(cudaMemcpyAsync(copy.to, copy.from, copy.rows * copy.row_bytes, cudaMemcpyDefault, stream),
                         error)
               : CUDA_OK(cudaMemcpy2DAsync(copy.to, copy.to_pitch, copy.from, copy.from_pitch, copy.row_bytes,
                                           copy.rows, cudaMemcpyDefault, stream),
                         error);
}

// 0 where a relay would not pay.
int lanes_for(int64_t bytes) {
    if (bytes < FEWEST_LANES * SHARE_BYTES || host_core_count() < FEWEST_LANES) return 0;
    return static_cast<int>(min_int64(bytes / SHARE_BYTES, min_int64(host_core_count(), MAX_LANES)));
}

bool choose_route(const RowCopy &copy, Route *route, Error *error) {
    cudaPointerAttributes to, from;
    if (!CUDA_OK(cudaPointerGetAttributes(&to, copy.to), error) ||
        !CUDA_OK(cudaPointerGetAttributes(&from, copy.from), error))
        return false;
    *route = Route::DIRECT;
    if (from.type == cudaMemoryTypeUnregistered && copy.from_pitch == copy.row_bytes) *route = Route::RELAY_TO_DEVICE;
    if (to.type == cudaMemoryTypeUnregistered && copy.to_pitch == copy.row_bytes) *route = Route::RELAY_TO_HOST;
    return true;
}

bool relay_piece(Lane &lane, int64_t first_row, int64_t rows) {
    const RowCopy &copy = lane.relay->copy;
    char *to = static_cast<char *>(copy.to) + first_row * copy.to_pitch;
    const char *from = static_cast<const char *>(copy.from) + first_row * copy.from_pitch;
    const bool is_upload = lane.relay->route == Route::RELAY_TO_DEVICE;
    const RowCopy over_link = {is_upload ? to : lane.buffer,
                               copy.to_pitch,
                               is_upload ? lane.buffer : from,
                               copy.from_pitch,
                               copy.row_bytes,
                               rows};
    if (is_upload) memcpy(lane.buffer, from, rows * copy.row_bytes);
    if (!enqueue_directly(over_link, cudaStreamPerThread, &lane.error) ||
        !CUDA_OK(cudaStreamSynchronize(cudaStreamPerThread), &lane.error))
        return false;
    if (!is_upload) memcpy(to, lane.buffer, rows * copy.row_bytes);
    return true;
}

void *run_lane(void *opaque) {
    Lane &lane = *static_cast<Lane *>(opaque);
    Relay &relay = *lane.relay;
    const int64_t rows = relay.copy.rows, piece_rows = PIECE_BYTES / relay.copy.row_bytes;
    bool ok = CUDA_OK(cudaSetDevice(relay.device), &lane.error);
    for (int64_t row = relay.next_row.fetch_add(piece_rows); ok && row < rows;
         row = relay.next_row.fetch_add(piece_rows))
        ok = relay_piece(lane, row, min_int64(piece_rows, rows - row));
    lane.has_failed = !ok;
    return nullptr;
}

// The caller is the first lane. The others take over the share of a lane that gets no thread.
bool run_lanes(Relay &relay, char *buffers, int count, Error *error) {
    Lane lanes[MAX_LANES] = {};
    for (int k = 0; k < count; k++) {
        lanes[k].relay = &relay;
        lanes[k].buffer = buffers + k * PIECE_BYTES;
        lanes[k].has_thread = k > 0 && pthread_create(&lanes[k].thread, nullptr, run_lane, &lanes[k]) == 0;
    }
    run_lane(lanes);
    bool ok = true;
    for (const Lane &lane : lanes) {
        if (lane.has_thread) (void)pthread_join(lane.thread, nullptr); // it fails only for a thread that is not ours
        if (ok && lane.has_failed) *error = lane.error;
        ok = ok && !lane.has_failed;
    }
    return ok;
}

bool enqueue_rows(const RowCopy &copy, cudaStream_t stream, Error *error) {
    Relay relay = {copy, Route::DIRECT, 0, {0}};
    const int lanes = copy.row_bytes <= PIECE_BYTES ? lanes_for(copy.rows * copy.row_bytes) : 0;
    if (lanes > 0 && !choose_route(copy, &relay.route, error)) return false;
    char *buffers = nullptr;
    Error ignored; // without pinned buffers the copy is only slower
    if (relay.route == Route::DIRECT || !CUDA_OK(cudaMallocHost(&buffers, lanes * PIECE_BYTES), &ignored))
        return enqueue_directly(copy, stream, error);
    const bool ok = CUDA_OK(cudaGetDevice(&relay.device), error) && CUDA_OK(cudaStreamSynchronize(stream), error) &&
                    run_lanes(relay, buffers, lanes, error);
    return CUDA_OK(cudaFreeHost(buffers), ok ? error : &ignored) && ok;
}

} // namespace

// As rows of one piece each, and what is left over.
bool enqueue_copy(void *to, const void *from, int64_t bytes, cudaStream_t stream, Error *error) {
    const int64_t pieces = lanes_for(bytes) > 0 ? bytes / PIECE_BYTES : 0, done = pieces * PIECE_BYTES;
    const int64_t rest = bytes - done;
    return (pieces == 0 || enqueue_rows({to, PIECE_BYTES, from, PIECE_BYTES, PIECE_BYTES, pieces}, stream, error)) &&
           (rest == 0 || enqueue_directly({static_cast<char *>(to) + done, rest, static_cast<const char *>(from) + done,
                                           rest, rest, 1},
                                          stream, error));
}

bool copy_and_wait(void *to, const void *from, int64_t bytes, cudaStream_t stream, Error *error) {
    return enqueue_copy(to, from, bytes, stream, error) && CUDA_OK(cudaStreamSynchronize(stream), error);
}

bool copy_rows_and_wait(const RowCopy &copy, cudaStream_t stream, Error *error) {
    if (copy.to_pitch == copy.row_bytes && copy.from_pitch == copy.row_bytes)
        return copy_and_wait(copy.to, copy.from, copy.rows * copy.row_bytes, stream, error);
    return enqueue_rows(copy, stream, error) && CUDA_OK(cudaStreamSynchronize(stream), error);
}
