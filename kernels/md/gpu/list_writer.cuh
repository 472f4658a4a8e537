// From the hits of an atom's search to the groups of its list.
//
// Threads find their hits at different times, so a warp that stored each as it came would leave most threads idle.
// Hits wait in shared memory instead, as masks, until the whole warp turns them into groups together.
#pragma once

#include "kernels/md/gpu/system.cuh"

namespace {

// Up to 32 consecutive atoms. Bit k stands for the atom at `last - k`.
struct Hits {
    alignas(8) uint32_t last;
    uint32_t bits;
};

// 0 if the atom at `place` is not among the 32 that end at `last`.
__device__ __forceinline__ uint32_t bit_of_place(uint32_t last, uint32_t place) {
    return __funnelshift_lc(0, 1, last - place);
}

// A longer queue is drained less often, but takes its room from the L1 cache, which the search depends on.
constexpr int QUEUE_LENGTH = 14;
constexpr int QUEUE_RESERVE = 2; // what a row usually adds at most

// Keeps the order in which the hits were added, whenever it is drained.
class ListWriter {
  public:
    // `queues` is the block's, [QUEUE_LENGTH][BLOCK_SIZE].
    __device__ ListWriter(const NeighbourList &list, uint32_t atom, Hits *queues)
        : first_(list.first_group(int64_t{atom} << list.lane_bits)), lane_bits_(list.lane_bits), rounds_(list.rounds),
          queue_(queues + threadIdx.x), tail_(queue_) {}

    __device__ __forceinline__ void add(Hits hits) {
        if (hits.bits == 0) return;
        if (!has_room_for(1)) drain();
        *tail_ = hits;
        tail_ += BLOCK_SIZE;
        waiting_ += __popc(hits.bits);
    }

    // Only saves time, so it does not matter which threads take part.
    __device__ __forceinline__ void make_room_together() {
        if (__any_sync(__activemask(), !has_room_for(QUEUE_RESERVE))) drain();
    }

    // Returns the number of groups, counting any that did not fit.
    __device__ __forceinline__ uint32_t finish(uint32_t padding) {
#pragma unroll 1
        while (waiting_ % 4 != 0) add({padding, 1});
        drain();
        return group_count_;
    }

  private:
    __device__ __forceinline__ bool has_room_for(int entries) const {
        return tail_ <= queue_ + int64_t{QUEUE_LENGTH - entries} * BLOCK_SIZE;
    }

    __device__ __forceinline__ uint32_t take(const Hits *&head) {
        if (front_.bits == 0) front_ = *head, head += BLOCK_SIZE;
        const uint32_t bit = 31 - __clz(static_cast<int>(front_.bits));
        front_.bits ^= 1U << bit;
        return front_.last - bit;
    }

    // Stores whole groups, since single words would each cost a cache sector. Up to three hits stay in the queue.
    __device__ __forceinline__ void drain() {
        const Hits *head = queue_, *end = tail_;
#pragma unroll 1
        for (; waiting_ >= 4; waiting_ -= 4, group_count_++) {
            const uint4 group = {take(head), take(head), take(head), take(head)};
            const uint32_t round = group_count_ >> lane_bits_;
            if (round < rounds_) first_[round * WARP_SIZE + (group_count_ - (round << lane_bits_))] = group;
        }
#pragma unroll 1
        for (tail_ = queue_; head != end; head += BLOCK_SIZE, tail_ += BLOCK_SIZE) *tail_ = *head;
    }

    uint4 *first_;
    int lane_bits_;
    uint32_t rounds_;
    Hits *queue_, *tail_;
    Hits front_ = {};      // what is left of the entry last taken from the queue
    uint32_t waiting_ = 0; // hits in `front_` and the queue
    uint32_t group_count_ = 0;
};

} // namespace
