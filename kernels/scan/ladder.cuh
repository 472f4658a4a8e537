// The prefix sum's ladder. Rungs 1 to 3 follow M. Harris, "Parallel Prefix Sum (Scan) with CUDA" (2007). Rung 4 is
// after D. Merrill and M. Garland, "Single-pass Parallel Prefix Scan with Decoupled Look-back" (2016), with a fixed
// order of sums.
#pragma once

#include "kernels/runtime/cuda_support.cuh"
#include <cuda_pipeline.h>

template <class Input, class Sum> struct Scan {
    const Input *input;
    Sum *result; // may be the input
    int64_t count;
    bool is_inclusive;
};

// Rungs 1 to 3 take three steps: scan each tile by itself, scan the tiles' totals in the same way, and add those back.
// So the array is read twice and written twice.
constexpr int TREE_TILE = 512;

template <class Sum> __global__ void add_offsets(Sum *result, int64_t count, const Sum *offsets) {
    const Sum offset = offsets[blockIdx.x];
    for (unsigned k = threadIdx.x; k < TREE_TILE; k += blockDim.x) {
        const int64_t index = int64_t{blockIdx.x} * TREE_TILE + k;
        if (index < count) result[index] += offset;
    }
}

// Rung 1, Hillis and Steele's scan, has a thread for each element. In each round it adds the element at twice the last
// round's distance. That takes only log n rounds, but n log n additions where a serial loop needs n.
template <class Input, class Sum> __global__ void hillis_steele(Scan<Input, Sum> scan, Sum *totals) {
    __shared__ Sum sums[2][TREE_TILE]; // a round reads one and writes the other
    const unsigned k = threadIdx.x;
    const int64_t index = thread_index();
    int now = 0;
    sums[now][k] = index < scan.count ? scan.input[index] : 0;
    __syncthreads();
    for (unsigned distance = 1; distance < TREE_TILE; distance *= 2, now = 1 - now) {
        sums[1 - now][k] = sums[now][k] + (k >= distance ? sums[now][k - distance] : 0);
        __syncthreads();
    }
    if (index < scan.count) scan.result[index] = scan.is_inclusive ? sums[now][k] : k > 0 ? sums[now][k - 1] : 0;
    if (k == TREE_TILE - 1) totals[blockIdx.x] = sums[now][k];
}

// Rung 2, Blelloch's scan, needs only 2n additions, and a thread for each two elements. A sweep up a binary tree leaves
// the total of each subtree in its last element, and a sweep down hands each subtree the sum of all that lies before
// it.
//
// The tree's strides are powers of two, so a warp's accesses crowd into a few of shared memory's 32 banks and take
// turns. Rung 3 is PADDED with an unused element after every 32, which spreads them out.
template <bool PADDED, class Input, class Sum> __global__ void blelloch(Scan<Input, Sum> scan, Sum *totals) {
    __shared__ Sum storage[TREE_TILE + TREE_TILE / WARP_SIZE];
    const auto node = [&](unsigned k) -> Sum & { return storage[PADDED ? k + k / WARP_SIZE : k]; };
    const int64_t first = int64_t{blockIdx.x} * TREE_TILE;
    Sum own[2];
    for (unsigned half = 0, k = threadIdx.x; half < 2; half++, k += TREE_TILE / 2)
        node(k) = own[half] = first + k < scan.count ? scan.input[first + k] : 0;

    for (unsigned stride = 1; stride < TREE_TILE; stride *= 2) {
        __syncthreads();
        const unsigned right = 2 * stride * (threadIdx.x + 1) - 1;
        if (right < TREE_TILE) node(right) += node(right - stride);
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = node(TREE_TILE - 1), node(TREE_TILE - 1) = 0;
    for (unsigned stride = TREE_TILE / 2; stride > 0; stride /= 2) {
        __syncthreads();
        const unsigned right = 2 * stride * (threadIdx.x + 1) - 1;
        if (right >= TREE_TILE) continue;
        const Sum before = node(right);
        node(right) = before + node(right - stride);
        node(right - stride) = before;
    }
    __syncthreads();
    for (unsigned half = 0, k = threadIdx.x; half < 2; half++, k += TREE_TILE / 2) {
        if (first + k < scan.count) scan.result[first + k] = node(k) + (scan.is_inclusive ? own[half] : 0);
    }
}

// Rung 4 reads and writes the array only once. A block loads its tile into shared memory, posts the tile's total, and
// holds the tile until it has learnt the sum of all earlier ones from what other blocks have posted.
//
// The posts form a tree. Level 0 has the total of each tile, level 1 that of each 32 tiles, and so on. What lies before
// a tile is the sum, over the levels, of the earlier siblings of its ancestor there. Unlike the usual look-back, which
// takes whatever sums happen to be ready, this adds the same numbers in the same order in every run, and its rounding
// error grows only with the depth of the tree.
constexpr int LEVEL_BITS = 5, MAX_LEVELS = 7;

// Each word carries 32 bits of the value and a flag that it is there, so no fence is needed between value and flag.
template <class Sum> struct Post {
    static constexpr int WORDS = sizeof(Sum) / sizeof(uint32_t);
    volatile uint64_t words[WORDS];

    __device__ void write(Sum value) {
        uint32_t parts[WORDS];
        memcpy(parts, &value, sizeof value);
        for (int k = 0; k < WORDS; k++) words[k] = uint64_t{1} << 32 | parts[k];
    }
    __device__ Sum await() const {
        uint32_t parts[WORDS];
        for (int k = 0; k < WORDS; k++) {
            uint64_t word = words[k];
            while (word == 0) word = words[k];
            parts[k] = static_cast<uint32_t>(word);
        }
        Sum value;
        memcpy(&value, parts, sizeof value);
        return value;
    }
};

// All zero at the launch.
template <class Sum> struct Board {
    unsigned *tiles_begun;
    Post<Sum> *posts; // level by level
    unsigned tiles;

    __device__ Post<Sum> &post(int level, unsigned node) const {
        for (int below = 0; below < level; below++) node += (tiles >> (below * LEVEL_BITS)) + 1;
        return posts[node];
    }
};

template <class Sum> __device__ Sum warp_inclusive_sum(Sum value) {
#pragma unroll
    for (unsigned distance = 1; distance < WARP_SIZE; distance *= 2) {
        const Sum earlier = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (threadIdx.x >= distance) value += earlier;
    }
    return value;
}

template <class Sum> __device__ Sum from_last_lane(Sum value) { return __shfl_sync(WHOLE_WARP, value, WARP_SIZE - 1); }

// A whole warp calls it, and each lane waits for one sibling.
template <class Sum> __device__ Sum earlier_siblings(const Board<Sum> &board, int level, unsigned tile) {
    const unsigned node = tile >> (level * LEVEL_BITS), place = node % WARP_SIZE;
    const Sum sibling = threadIdx.x < place ? board.post(level, node - place + threadIdx.x).await() : 0;
    return from_last_lane(warp_inclusive_sum(sibling));
}

// The last of 32 siblings also posts their parent's total. That never waits for a post on the parent's level, so no
// chain of waiting is longer than the tree is deep.
template <class Sum> __device__ void post_totals(const Board<Sum> &board, unsigned tile, Sum total) {
    for (unsigned level = 0, node = tile;; level++, node /= WARP_SIZE) {
        if (threadIdx.x == 0) board.post(level, node).write(total);
        if (node % WARP_SIZE != WARP_SIZE - 1) return;
        total += earlier_siblings(board, level, tile);
    }
}

// What a thread loads or stores in one instruction.
template <class T, int LENGTH> struct alignas(LENGTH * sizeof(T)) Pack {
    T at[LENGTH];
};

// A warp takes ROUNDS successive stretches of a tile, each of one pack for every lane. A block's wait costs about the
// same whatever its tile, so the tile is nearly the 48 KiB of shared memory that any GPU gives a block.
constexpr int WARPS = 8, ROUNDS = 11;
static_assert(WARPS > MAX_LEVELS, "one warp posts, and one looks back on each level");

template <class Sum> struct Tiling {
    static constexpr int PACK = 16 / sizeof(Sum), STRETCH = WARP_SIZE * PACK, TILE = WARPS * ROUNDS * STRETCH;
};

// The copies go straight to shared memory, and so need no registers while they are all in flight. `left` counts the
// elements from `from` to the array's end, beyond which a pack has zeros.
template <int PACK, class Input>
__device__ void load_packs(const Input *from, int left, Pack<Input, PACK> (&packs)[ROUNDS][WARP_SIZE]) {
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const int at = round * WARP_SIZE * PACK;
        Pack<Input, PACK> &pack = packs[round][threadIdx.x];
        if (at + PACK <= left) {
            __pipeline_memcpy_async(&pack, from + at, sizeof pack);
        } else {
#pragma unroll 1
            for (int k = 0; k < PACK; k++) pack.at[k] = at + k < left ? from[at + k] : 0;
        }
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

// Scans one stretch, and moves `before`, the sum of what precedes it in the tile, past it.
template <int PACK, class Input, class Sum>
__device__ Pack<Sum, PACK> scan_stretch(Pack<Input, PACK> pack, bool is_inclusive, Sum &before) {
    Pack<Sum, PACK> sums;
    Sum running = 0;
    for (int k = 0; k < PACK; k++) {
        const Sum next = running + pack.at[k];
        sums.at[k] = is_inclusive ? next : running;
        running = next;
    }
    const Sum through_lane = warp_inclusive_sum(running), before_lane = __shfl_up_sync(WHOLE_WARP, through_lane, 1);
    for (Sum &sum : sums.at) sum += threadIdx.x > 0 ? before + before_lane : before;
    before += from_last_lane(through_lane);
    return sums;
}

template <class Input, class Sum>
__global__ void __launch_bounds__(WARPS *WARP_SIZE) single_pass(Scan<Input, Sum> scan, Board<Sum> board) {
    constexpr int PACK = Tiling<Sum>::PACK, STRETCH = Tiling<Sum>::STRETCH, TILE = Tiling<Sum>::TILE;
    __shared__ Pack<Input, PACK> held[WARPS][ROUNDS][WARP_SIZE];
    __shared__ Sum warp_totals[WARPS], level_sums[MAX_LEVELS];
    __shared__ unsigned ticket;
    const unsigned lane = threadIdx.x, warp = threadIdx.y;

    // Tiles are handed out in the order in which blocks start. So a block waits only for blocks that are already
    // running, and cannot deadlock however little of the GPU other kernels leave it.
    if (lane == 0 && warp == 0) ticket = atomicAdd(board.tiles_begun, 1);
    __syncthreads();
    const unsigned tile = ticket;
    const int64_t first = int64_t{tile} * TILE + (warp * ROUNDS * STRETCH + lane * PACK);
    const int left = static_cast<int>(min(scan.count - first, int64_t{TILE}));
    load_packs(scan.input + first, left, held[warp]);

    // Other blocks wait for the tile's total, so that comes first.
    Sum total = 0;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const Pack<Input, PACK> pack = held[warp][round][lane];
        Sum of_pack = pack.at[0];
        for (int k = 1; k < PACK; k++) of_pack += pack.at[k];
        total += of_pack;
    }
    total = warp_inclusive_sum(total);
    if (lane == WARP_SIZE - 1) warp_totals[warp] = total;
    __syncthreads();
    Sum before = from_last_lane(warp_inclusive_sum(lane < warp ? warp_totals[lane] : 0));
    if (warp == WARPS - 1) post_totals(board, tile, before + warp_totals[warp]);

    if (warp < MAX_LEVELS) {
        const Sum sum = earlier_siblings(board, warp, tile);
        if (lane == 0) level_sums[warp] = sum;
    }
    __syncthreads();
    Sum before_tile = 0;
    for (const Sum sum : level_sums) before_tile += sum;

#pragma unroll 4
    for (int round = 0; round < ROUNDS; round++) {
        Pack<Sum, PACK> sums = scan_stretch(held[warp][round][lane], scan.is_inclusive, before);
        for (Sum &sum : sums.at) sum += before_tile;
        const int at = round * STRETCH;
        if (at + PACK <= left) {
            *reinterpret_cast<Pack<Sum, PACK> *>(scan.result + first + at) = sums;
        } else {
            for (int k = 0; k < PACK; k++) {
                if (at + k < left) scan.result[first + at + k] = sums.at[k];
            }
        }
    }
}
