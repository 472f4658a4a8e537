// Several ranges of places, numbered through as one, so that every thread has an atom however short the ranges are.
#pragma once

#include "kernels/md/gpu/lanes.cuh"
#include "kernels/runtime/cuda_support.cuh"

namespace {

__device__ __forceinline__ uint32_t lane_index() { return threadIdx.x % WARP_SIZE; }

// Over this lane and those before it.
__device__ __forceinline__ uint32_t running_sum(uint32_t value) {
    UNROLLED for (uint32_t distance = 1; distance < WARP_SIZE; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (lane_index() >= distance) value += earlier;
    }
    return value;
}

// Empty unless `end` is after `begin`.
struct PlaceRange {
    uint32_t begin, end;

    __device__ uint32_t length() const { return end > begin ? end - begin : 0; }
};

struct Segment {
    alignas(8) uint32_t end; // the number after its last
    uint32_t shift;          // from a number to a place
};

class Segments {
  public:
    // `table` is in shared memory.
    __device__ explicit Segments(Segment *table) : table_(table) {}

    // A whole warp calls this, and the ranges are added in the order of its lanes.
    template <int N> __device__ __forceinline__ void append(const PlaceRange (&ranges)[N]) {
        uint32_t own = 0, row = rows_;
        UNROLLED for (int n = 0; n < N; n++) {
            const uint32_t filled = __ballot_sync(WHOLE_WARP, ranges[n].length() > 0);
            own += ranges[n].length();
            row += __popc(filled & ((1U << lane_index()) - 1));
            rows_ += __popc(filled);
        }
        const uint32_t sum = running_sum(own);
        uint32_t end = count_ + sum - own;
        UNROLLED for (int n = 0; n < N; n++) {
            end += ranges[n].length();
            if (ranges[n].length() > 0) table_[row++] = {end, ranges[n].end - end};
        }
        count_ += __shfl_sync(WHOLE_WARP, sum, WARP_SIZE - 1);
        __syncwarp();
    }

    __device__ uint32_t count() const { return count_; }
    __device__ const Segment *table() const { return table_; }

  private:
    Segment *table_;
    uint32_t rows_ = 0, count_ = 0;
};

// For numbers under the count, which must not go down from one call to the next.
class SegmentCursor {
  public:
    __device__ explicit SegmentCursor(const Segments &segments) : at_(segments.table()), segment_(*at_) {}

    __device__ __forceinline__ uint32_t place_of(uint32_t number) {
#pragma unroll 1
        while (number >= segment_.end) segment_ = *++at_;
        return number + segment_.shift;
    }

  private:
    const Segment *at_;
    Segment segment_;
};

} // namespace
