// Listing the neighbours of sorted atoms.
#pragma once

#include "kernels/md/gpu/list_writer.cuh"

namespace {

// An atom's special pairs are left to special_pair.h, so they stay off its list.
class SpecialPairs {
  public:
    __device__ SpecialPairs(const System &system, uint32_t atom) {
        const int64_t *start = system.tables.special_start + system.atoms.particles[atom].index;
        first_ = system.tables.special_partners + start[0];
        end_ = system.tables.special_partners + start[1];
        for (const uint32_t *partner = first_; partner < end_; partner++) {
            least_ = min(least_, system.place_of_atom[*partner]);
            most_ = max(most_, system.place_of_atom[*partner]);
        }
    }

    // As the bits of Hits that end at `last`.
    __device__ __forceinline__ uint32_t among(const System &system, uint32_t last) const {
        uint32_t bits = 0;
        if (last < least_ || last >= most_ + 32) return bits;
        for (const uint32_t *partner = first_; partner < end_; partner++)
            bits |= bit_of_place(last, system.place_of_atom[*partner]);
        return bits;
    }

  private:
    const uint32_t *first_, *end_;
    uint32_t least_ = NO_ATOM, most_ = 0; // of their places
};

struct NoSpecialPairs {
    __device__ NoSpecialPairs(const System & /*system*/, uint32_t /*atom*/) {}
    __device__ __forceinline__ static uint32_t among(const System & /*system*/, uint32_t /*last*/) { return 0; }
};

// The anchors may be read this far past the last atom.
constexpr int SCAN_UNROLL = 4;

// Tests from 1 to 32 atoms without a branch for each: a hit is the sign bit of the distance's excess over the radius.
template <bool IS_TILTED>
__device__ __forceinline__ Hits scan(const System &system, const Anchor &own, uint32_t begin, uint32_t count) {
    const CellGrid *grid = &system.constants.grid;
    const auto *candidates = reinterpret_cast<const uint4 *>(system.anchors + begin);
    uint32_t bits = 0;
    int left = static_cast<int>(count);
#pragma unroll 1
    do {
#pragma unroll
        for (int u = 0; u < SCAN_UNROLL; u++) {
            const uint4 words = __ldg(candidates + u);
            const Anchor other = {{words.x, words.y, words.z}, words.w};
            const float excess = anchor_distance_squared(grid, &own, &other, IS_TILTED) - grid->radius_squared;
            bits = __funnelshift_l(__float_as_uint(excess), bits, 1);
        }
        candidates += SCAN_UNROLL, left -= SCAN_UNROLL;
    } while (left > 0);
    return {begin + count - 1, bits >> -left};
}

// The distance to a row of cells from a point that is `past_start` beyond its start, along one axis.
__device__ __forceinline__ float gap_to_row(float past_start, float spacing) {
    return fmaxf(0, fmaxf(-past_start, past_start - spacing));
}

// The cells of a row that a chord of the list's sphere touches, given the square of half its length.
__device__ __forceinline__ CellSpan cells_of_chord(const CellGrid &grid, int cell, float within, float squared) {
    float root = 0;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(squared));
    const float reach = root * grid.cells_per_length + 1e-3F; // rounded up
    return cell_span(cell + __float2int_rd(within - reach), cell + __float2int_rd(within + reach), grid.count[0]);
}

// On a multiprocessor: the most that compute capability 7.5 holds. It allows the search 64 registers.
constexpr int LISTING_BLOCKS = 8;

// One thread for each atom. A half list keeps only the neighbours that come later in the sorted order.
template <bool IS_TILTED, class Specials>
__global__ void __launch_bounds__(BLOCK_SIZE, LISTING_BLOCKS) list_neighbours(const __grid_constant__ System system) {
    __shared__ Hits queues[QUEUE_LENGTH * BLOCK_SIZE];
    if (thread_index() >= system.atom_count || !rebuild_runs(system)) return;
    const auto i = static_cast<uint32_t>(thread_index());
    const CellGrid &grid = system.constants.grid;
    const uint32_t lowest = system.reduction == REDUCTION_TREE || system.constants.is_many_body ? 0 : i + 1;
    const Particle particle = system.atoms.particles[i];
    const uint64_t *position = particle.position;
    const Anchor own = anchor_at(position, 0);
    int cell[3];
    float within[3];
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t coordinate = cell_coordinate(&grid, axis, position[axis]);
        cell[axis] = static_cast<int>(coordinate >> 32);
        within[axis] = 0x1p-32F * static_cast<float>(static_cast<uint32_t>(coordinate));
    }

    ListWriter writer(system.list, i, queues);
    const Specials specials(system, i);
    const auto list_cells = [&](uint32_t first_cell, uint32_t end_cell) {
        const uint32_t end = __ldg(system.cell_start + end_cell);
#pragma unroll 1
        for (uint32_t begin = max(__ldg(system.cell_start + first_cell), lowest); begin < end; begin += 32) {
            Hits hits = scan<IS_TILTED>(system, own, begin, min(end - begin, 32U));
            hits.bits &= ~(bit_of_place(hits.last, i) | specials.among(system, hits.last));
            writer.add(hits);
        }
    };

    const CellSpan ys = cell_span(cell[1] - grid.reach[1], cell[1] + grid.reach[1], grid.count[1]);
    const CellSpan zs = cell_span(cell[2] - grid.reach[2], cell[2] + grid.reach[2], grid.count[2]);
    // The spans' lengths, in a form that the compiler can see is the same for every thread.
    const int y_rows = min(2 * grid.reach[1] + 1, grid.count[1]), z_rows = min(2 * grid.reach[2] + 1, grid.count[2]);
    const float first_y = (within[1] + static_cast<float>(grid.reach[1])) * grid.row_spacing[1];
    float z = (within[2] + static_cast<float>(grid.reach[2])) * grid.row_spacing[2];
#pragma unroll 1
    for (int kz = 0; kz < z_rows; kz++, z -= grid.row_spacing[2]) {
        const float gap_z = gap_to_row(z, grid.row_spacing[2]), disc_squared = grid.radius_squared - gap_z * gap_z;
        const int plane = span_cell(zs, kz, grid.count[2]) * grid.count[1];
        float y = first_y;
#pragma unroll 1
        for (int ky = 0; ky < y_rows; ky++, y -= grid.row_spacing[1]) {
            writer.make_room_together();
            const float gap_y = gap_to_row(y, grid.row_spacing[1]), chord_squared = disc_squared - gap_y * gap_y;
            if (chord_squared <= 0) continue;
            const CellSpan xs = cells_of_chord(grid, cell[0], within[0], chord_squared);
            const int row = (plane + span_cell(ys, ky, grid.count[1])) * grid.count[0];
            // A span that passes the end of the row continues from its start.
#pragma unroll 1
            for (int first = xs.first, end = xs.first + xs.length; end > 0; first = 0, end -= grid.count[0])
                list_cells(row + first, row + min(end, grid.count[0]));
        }
    }
    const uint32_t groups = writer.finish(i);
    system.list.group_count[i] = groups;
    if (groups > system.list.rounds << system.list.lane_bits) atomicMax(&system.control->longest_list, groups);
}

} // namespace
