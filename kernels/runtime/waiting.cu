#include "kernels/runtime/waiting.h"

#include "kernels/runtime/cuda_support.cuh"
#include <atomic>

namespace {

std::atomic<bool> is_process_crowded;
thread_local bool is_thread_eager;

// Made at a thread's first use, on the device that it has open.
struct BlockingEvent {
    cudaEvent_t event = nullptr;

    BlockingEvent() = default;
    BlockingEvent(const BlockingEvent &) = delete;
    BlockingEvent &operator=(const BlockingEvent &) = delete;
    ~BlockingEvent() {
        if (event) (void)cudaEventDestroy(event); // fails only after a fault that has been reported
    }
};

} // namespace

void device_set_crowded(bool is_crowded) { is_process_crowded = is_crowded; }

void device_wait_eagerly(void) { is_thread_eager = true; }

bool wait_for_stream(cudaStream_t stream, Error *error) {
    if (!is_process_crowded || is_thread_eager) return CUDA_OK(cudaStreamSynchronize(stream), error);
    static thread_local BlockingEvent own;
    return (own.event ||
            CUDA_OK(cudaEventCreateWithFlags(&own.event, cudaEventBlockingSync | cudaEventDisableTiming), error)) &&
           CUDA_OK(cudaEventRecord(own.event, stream), error) && CUDA_OK(cudaEventSynchronize(own.event), error);
}
