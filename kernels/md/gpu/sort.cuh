// Sorting atoms by cell, which comes before listing their neighbours.
#pragma once

#include "kernels/md/gpu/segments.cuh"
#include "kernels/md/gpu/system.cuh"

namespace {

// The cells' counts are summed in chunks, a block for each.
constexpr int SCAN_BLOCK_SIZE = 256, CELLS_PER_THREAD = 8, CELLS_IN_CHUNK = SCAN_BLOCK_SIZE * CELLS_PER_THREAD;

// With room for the end of the last cell.
int64_t chunk_count(const CellGrid &grid) { return grid.total / CELLS_IN_CHUNK + 1; }

// Also copies the atoms aside. Atomics hand out places within a cell in any order, which move_to_cells makes fixed.
__global__ void count_cells(const __grid_constant__ System system) {
    const int64_t i = thread_index();
    if (!rebuild_runs(system)) return;
    uint32_t chunk = UINT32_MAX;
    if (i < system.atom_count) {
        const Atom atom = load_atom(system.atoms, i);
        const uint32_t cell = cell_of(&system.constants.grid, atom.position);
        store_atom(system.spare_atoms, i, atom);
        system.arrivals[i] = {cell, atomicAdd(&system.cell_count[cell], 1U)};
        chunk = cell / CELLS_IN_CHUNK;
    }
    const uint32_t peers = __match_any_sync(WHOLE_WARP, chunk);
    if (chunk != UINT32_MAX && peers >> lane_index() == 1) atomicAdd(&system.chunk_count[chunk], __popc(peers));
}

// Turns the counts into starts, and clears them for the next rebuild. The mesh reads the starts at every step, so they
// must stay as they are when the rebuild does not run.
__global__ void __launch_bounds__(SCAN_BLOCK_SIZE) find_cell_starts(const __grid_constant__ System system) {
    __shared__ uint32_t earlier_of_warp[SCAN_BLOCK_SIZE / WARP_SIZE], own_of_warp[SCAN_BLOCK_SIZE / WARP_SIZE];
    if (!rebuild_runs(system)) return;
    auto *counts = reinterpret_cast<uint4 *>(system.cell_count) + 2 * thread_index();
    const uint4 low = counts[0], high = counts[1];
    counts[0] = counts[1] = {};
    uint32_t earlier = 0,
             starts[CELLS_PER_THREAD + 1] = {0, low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    for (uint32_t chunk = threadIdx.x; chunk < blockIdx.x; chunk += SCAN_BLOCK_SIZE)
        earlier += system.chunk_count[chunk];
    UNROLLED for (int k = 1; k <= CELLS_PER_THREAD; k++) starts[k] += starts[k - 1];
    const uint32_t within_warp = running_sum(starts[CELLS_PER_THREAD]), warp = threadIdx.x / WARP_SIZE;
    earlier = running_sum(earlier);
    if (lane_index() == WARP_SIZE - 1) earlier_of_warp[warp] = earlier, own_of_warp[warp] = within_warp;
    __syncthreads();
    uint32_t base = within_warp - starts[CELLS_PER_THREAD];
    UNROLLED for (uint32_t w = 0; w < SCAN_BLOCK_SIZE / WARP_SIZE; w++) base +=
        earlier_of_warp[w] + (w < warp ? own_of_warp[w] : 0);
    auto *stored = reinterpret_cast<uint4 *>(system.cell_start) + 2 * thread_index();
    stored[0] = {base, base + starts[1], base + starts[2], base + starts[3]};
    stored[1] = {base + starts[4], base + starts[5], base + starts[6], base + starts[7]};
}

__global__ void gather_cell_members(const __grid_constant__ System system) {
    const int64_t i = thread_index();
    if (!rebuild_runs(system) || i >= system.atom_count) return;
    const CellArrival arrival = system.arrivals[i];
    system.cell_members[system.cell_start[arrival.cell] + arrival.order] = {static_cast<uint32_t>(i),
                                                                            system.spare_atoms.particles[i].index};
    if (arrival.order == 0) system.chunk_count[arrival.cell / CELLS_IN_CHUNK] = 0; // ready for the next rebuild
}

// Ordering a cell by atom index makes the sorted order a function of the positions alone.
__global__ void move_to_cells(const __grid_constant__ System system) {
    const int64_t i = thread_index();
    if (!rebuild_runs(system) || i >= system.atom_count) return;
    const Atom atom = load_atom(system.spare_atoms, system.cell_members[i].old_place);
    const uint32_t cell = cell_of(&system.constants.grid, atom.position), end = system.cell_start[cell + 1];
    uint32_t place = system.cell_start[cell];
    for (uint32_t k = place; k < end; k++) place += system.cell_members[k].atom_index < atom.index;
    store_atom(system.atoms, place, atom);
    system.sites(system.control->step)[place] = site_of(&atom, &system.constants);
    system.anchors[place] = anchor_at(atom.position, cell);
    if (system.place_of_atom) system.place_of_atom[atom.index] = place;
}

} // namespace
