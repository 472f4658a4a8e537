#include "kernels/runtime/transfer.cuh"

#include "kernels/runtime/host.h"
#include "kernels/runtime/waiting.h"
#include <atomic>
#include <cstring>
#include <mutex>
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

// A pinned page for the calling thread's small copies. Pages are passed on from thread to thread and never freed, since
// freeing pinned memory waits for every job on the device.
class PinnedPage {
  public:
    static constexpr int64_t BYTES = 4096;

    PinnedPage() = default;
    PinnedPage(const PinnedPage &) = delete;
    PinnedPage &operator=(const PinnedPage &) = delete;
    ~PinnedPage() {
        const std::lock_guard<std::mutex> guard(lock);
        if (page_) give_back(page_);
    }

    // NULL on failure.
    void *get(Error *error) {
        if (page_) return page_;
        const std::lock_guard<std::mutex> guard(lock);
        Spare *block = nullptr;
        if (!spares && !CUDA_OK(cudaHostAlloc(&block, PAGES_IN_BLOCK * BYTES, cudaHostAllocPortable), error))
            return nullptr;
        for (int k = 0; block && k < PAGES_IN_BLOCK; k++) give_back(block + k);
        page_ = spares;
        spares = page_->next;
        return page_;
    }

  private:
    static constexpr int PAGES_IN_BLOCK = 64;
    struct alignas(BYTES) Spare {
        Spare *next;
    };

    static void give_back(Spare *page) { page->next = spares, spares = page; }

    static inline std::mutex lock;
    static inline Spare *spares = nullptr;
    Spare *page_ = nullptr;
};

bool download_through_page(void *to, const void *from, int64_t bytes, cudaStream_t stream, Error *error) {
    static thread_local PinnedPage own;
    void *page = own.get(error);
    if (!page || !CUDA_OK(cudaMemcpyAsync(page, from, bytes, cudaMemcpyDefault, stream), error) ||
        !wait_for_stream(stream, error))
        return false;
    memcpy(to, page, bytes);
    return true;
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

// The driver holds a lock through a copy to pageable memory, while that waits for the work before it in its stream.
// That would keep the other jobs of the process from launching. So such a copy starts only on an idle stream, or, where
// a second wait would cost as much as the copy, goes through a pinned page.
bool copy_and_wait(void *to, const void *from, int64_t bytes, cudaStream_t stream, Error *error) {
    Route route = Route::DIRECT;
    if (!choose_route({to, bytes, from, bytes, bytes, 1}, &route, error)) return false;
    if (route == Route::RELAY_TO_HOST && bytes <= PinnedPage::BYTES)
        return download_through_page(to, from, bytes, stream, error);
    return (route == Route::DIRECT || wait_for_stream(stream, error)) && enqueue_copy(to, from, bytes, stream, error) &&
           wait_for_stream(stream, error);
}

bool copy_rows_and_wait(const RowCopy &copy, cudaStream_t stream, Error *error) {
    if (copy.to_pitch == copy.row_bytes && copy.from_pitch == copy.row_bytes)
        return copy_and_wait(copy.to, copy.from, copy.rows * copy.row_bytes, stream, error);
    return wait_for_stream(stream, error) && enqueue_rows(copy, stream, error) && wait_for_stream(stream, error);
}
