// What the many-body potentials need of the GPU besides gpu/lanes.cuh. A team is a warp, and cpu_lanes.h says what its
// functions do.
#pragma once

#include "kernels/md/gpu/lanes.cuh"
#include "kernels/md/many_body/terms.h"
#include "kernels/runtime/cuda_support.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster

POINTWISE bool lanes_any(LaneMask mask) { return mask; }
POINTWISE Lanes lanes_exp(Lanes x) { return FAST_MATH(exp)(x); }
POINTWISE Lanes lanes_log(Lanes x) { return FAST_MATH(log)(x); }

constexpr int TEAM_WIDTH = WARP_SIZE;

POINTWISE int team_lane() { return static_cast<int>(threadIdx.x % TEAM_WIDTH); }
POINTWISE void team_sync() { __syncwarp(); }
POINTWISE LaneMask team_has(int count) { return team_lane() < count; }
POINTWISE Quad load_quad(const FastReal *from) { return *reinterpret_cast<const Quad *>(from); }
POINTWISE Lanes team_load(const FastReal *from) { return from[team_lane()]; }
POINTWISE Lanes team_load_table(const FastReal *from) { return __ldg(from + team_lane()); }
POINTWISE WordLanes team_load_words(const FastWord *from) { return from[team_lane()]; }
POINTWISE Lanes team_load_some(const FastReal *from, int count) { return team_has(count) ? team_load(from) : 0; }

POINTWISE void team_store_some(FastReal *to, int count, Lanes values) {
    if (team_has(count)) to[team_lane()] = values;
}

POINTWISE void team_load_quads(const FastReal *first, int stride, int count, Lanes columns[4]) {
    const Quad quad = team_has(count) ? load_quad(first + team_lane() * stride) : Quad{};
    UNROLLED for (int c = 0; c < 4; c++) columns[c] = quad.value[c];
}

POINTWISE void team_store_quads(FastReal *first, int stride, int count, const Lanes columns[4]) {
    if (team_has(count))
        *reinterpret_cast<Quad *>(first + team_lane() * stride) = {{columns[0], columns[1], columns[2], columns[3]}};
}

// The first two rounds of shuffles also deal the four sums out among the lanes, which saves fourteen more.
POINTWISE void team_add_sums(FastReal to[4], const Lanes columns[4]) {
    const bool is_odd = (team_lane() & 1) != 0, is_upper = (team_lane() & 2) != 0;
    const auto deal = [](bool keeps_second, Lanes first, Lanes second, int distance) {
        return (keeps_second ? second : first) + __shfl_xor_sync(WHOLE_WARP, keeps_second ? first : second, distance);
    };
    const Lanes low = deal(is_odd, columns[0], columns[1], 1), high = deal(is_odd, columns[2], columns[3], 1);
    Lanes sum = deal(is_upper, low, high, 2);
    UNROLLED for (int distance = 4; distance < TEAM_WIDTH; distance *= 2) sum +=
        __shfl_xor_sync(WHOLE_WARP, sum, distance);
    if (team_has(4)) to[team_lane()] += sum;
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
