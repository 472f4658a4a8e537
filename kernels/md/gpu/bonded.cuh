// Bonded terms and special pairs, whatever the reduction method: a block for each tile of terms/tiles.h, a warp for
// each batch in turn, and then a thread for each atom.
#pragma once

#include "kernels/md/gpu/forces.cuh"

#include "kernels/md/terms/bonded_forces.h"

namespace {

constexpr int BONDED_BLOCK_SIZE = MAX_TILE_ATOMS, BONDED_WARPS = BONDED_BLOCK_SIZE / WARP_SIZE;
static_assert(MAX_BATCH_SIZE == WARP_SIZE && BONDED_TOTAL_COUNT <= BONDED_BLOCK_SIZE);

// Each warp adds in FastReal first, which leaves a few doubles for each total. All threads of the block must call this.
__device__ __forceinline__ void contribute_tile(const System &system, const FastReal totals[BONDED_TOTAL_COUNT]) {
    __shared__ FastReal warp_sums[BONDED_WARPS][BONDED_TOTAL_COUNT];
    UNROLLED for (int t = 0; t < BONDED_TOTAL_COUNT; t++) {
        const FastReal sum = __any_sync(WHOLE_WARP, totals[t] != 0) ? shuffle_sum(totals[t], WARP_SIZE) : 0;
        if (threadIdx.x % WARP_SIZE == 0) warp_sums[threadIdx.x / WARP_SIZE][t] = sum;
    }
    __syncthreads();
    // Embedded atoms have no special pairs, and their embedding energy takes that row of this source.
    if (threadIdx.x >= BONDED_TOTAL_COUNT ||
        (threadIdx.x == TOTAL_PAIR_ENERGY && system.constants.loop >= LOOP_EMBEDDED))
        return;
    const bool is_tensor = threadIdx.x >= TOTAL_VIRIAL_TENSOR && threadIdx.x < TOTAL_VIRIAL_TENSOR + TRIANGLE_SIZE;
    if (is_tensor && !system.constants.wants_tensors) return;
    double sum = 0;
    for (const auto &of_warp : warp_sums) sum += static_cast<double>(of_warp[threadIdx.x]);
    deposit(system, FROM_BONDED, static_cast<int>(threadIdx.x), sum);
}

template <bool WANTS_TOTALS>
__global__ void __launch_bounds__(BONDED_BLOCK_SIZE)
    find_bonded_forces(const __grid_constant__ System system, int slot) {
    __shared__ FastReal slots[GPU_TILE_SLOTS][3], edges[TRIANGLE_SIZE];
    const MdTables &tables = system.tables;
    const Tile tile = load_row(tables.bonded + blockIdx.x);
    if (threadIdx.x < TRIANGLE_SIZE)
        edges[threadIdx.x] = static_cast<FastReal>(system.control->drive.present.metric.edges[threadIdx.x]);
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;

    // These loads are not needed until the end, so they hide behind the interactions.
    const bool has_atom = threadIdx.x < tile.atom_count;
    const SlotRange own = has_atom ? slots_of_atom(&tables, &tile, threadIdx.x) : SlotRange{0, 0};
    const uint32_t place = has_atom ? system.place_of_atom[tile.first_atom + threadIdx.x] : 0;
    const uint32_t slot_count = slots_of_atom(&tables, &tile, tile.atom_count - 1).end;

    const Positions positions = {system.atoms.particles->position, sizeof(Particle) / sizeof(uint64_t), 1,
                                 system.place_of_atom};
    TileWork work = {&system.constants, &tables, positions, edges, slots, 0, GPU_TILE_SLOTS};
    FastReal force[3] = {}, totals[BONDED_TOTAL_COUNT] = {};
    const int lane = static_cast<int>(threadIdx.x % WARP_SIZE);
    const bool adds_totals = WANTS_TOTALS && takes_totals(system, slot, step);
    do {
        __syncthreads();
        for (uint32_t k = threadIdx.x / WARP_SIZE; k < tile.batch_count; k += BONDED_WARPS) {
            const Batch batch = load_row(tables.batches + tile.first_batch + k);
            if (lane >= batch.size) continue;
            // Two calls, since a pointer that is chosen at run time would move `totals` out of registers.
            if (adds_totals) {
                work_out_batch(&work, &batch, lane, lane + 1, totals);
            } else {
                work_out_batch(&work, &batch, lane, lane + 1, nullptr);
            }
        }
        __syncthreads();
        if (has_atom) add_slots(&work, own, force);
        work.first_slot += GPU_TILE_SLOTS;
    } while (work.first_slot < slot_count);
    for (int axis = 0; has_atom && axis < 3; axis++) *other_force(system, place, axis) = force[axis];
    if (adds_totals) contribute_tile(system, totals);
}

bool enqueue_bonded_forces(const System &system, int slot, bool wants_totals, cudaStream_t stream, Error *error) {
    return !system.tables.bonded ||
           launch_blocks(wants_totals ? find_bonded_forces<true> : find_bonded_forces<false>,
                         system.tables.bonded_count, BONDED_BLOCK_SIZE, stream, error, system, slot);
}

} // namespace
