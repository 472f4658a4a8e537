// Which kernels make up a rebuild, the forces and a batch. Nothing here waits, so all of it can go into a graph.
#pragma once

#include "kernels/md/gpu/bonded.cuh"
#include "kernels/md/gpu/cluster_forces.cuh"
#include "kernels/md/gpu/cluster_lists.cuh"
#include "kernels/md/gpu/embedding.cuh"
#include "kernels/md/gpu/memory.cuh"
#include "kernels/md/gpu/sort.cuh"
#include "kernels/md/gpu/step.cuh"

namespace {

using SlotKernel = void (*)(System, int);

bool enqueue_listing(const Engine &engine, Error *error) {
    const System &system = engine.system;
    if (system.clusters.mode != NO_CLUSTERS)
        return engine.run_early(list_clusters, int64_t{system.clusters.slot_count} * WARP_SIZE, error);
    void (*const listers[2][2])(System) = {
        {list_neighbours<false, NoSpecialPairs>, list_neighbours<false, SpecialPairs>},
        {list_neighbours<true, NoSpecialPairs>, list_neighbours<true, SpecialPairs>}};
    return engine.run(listers[system.constants.grid.is_tilted][system.tables.special_start != nullptr],
                      engine.atom_threads(), error);
}

bool enqueue_rebuild(const Engine &engine, Error *error) {
    const System &system = engine.system;
    const int64_t threads = engine.atom_threads();
    return engine.run(count_cells, threads, error) &&
           launch_early(find_cell_starts, chunk_count(system.constants.grid), SCAN_BLOCK_SIZE, engine.stream, error,
                        system) &&
           engine.run_early(gather_cell_members, threads, error) && engine.run_early(move_to_cells, threads, error) &&
           enqueue_listing(engine, error) && (!engine.many_body || enqueue_mirrors(engine.many_body, &system, error)) &&
           launch_early(open_slots, 1, 1, engine.stream, error, system.control);
}

template <Reduction REDUCTION, bool WANTS_TOTALS>
constexpr SlotKernel PAIR_KERNELS[LOOP_COUNT] = {
    find_forces<REDUCTION, LOOP_PLAIN, WANTS_TOTALS>,      find_forces<REDUCTION, LOOP_LJ, WANTS_TOTALS>,
    find_forces<REDUCTION, LOOP_CHARGED_LJ, WANTS_TOTALS>, find_forces<REDUCTION, LOOP_SWITCHED_LJ, WANTS_TOTALS>,
    find_forces<REDUCTION, LOOP_CURVES, WANTS_TOTALS>,     find_forces<REDUCTION, LOOP_EMBEDDED, WANTS_TOTALS>,
    find_forces<REDUCTION, LOOP_ALLOY, WANTS_TOTALS>};

template <bool WANTS_TOTALS> SlotKernel pair_kernel(const System &system) {
    const MdConstants &constants = system.constants;
    const PairLoop loop =
        constants.loop == LOOP_PLAIN && WANTS_TOTALS && constants.wants_tensors ? LOOP_LJ : constants.loop;
    const SlotKernel *const kernels[REDUCTION_COUNT] = {PAIR_KERNELS<REDUCTION_TREE, WANTS_TOTALS>,
                                                        PAIR_KERNELS<REDUCTION_ATOMIC, WANTS_TOTALS>,
                                                        PAIR_KERNELS<REDUCTION_ATOMIC_FIXED, WANTS_TOTALS>};
    return kernels[system.reduction][loop];
}

SlotKernel any_pair_kernel(const System &system, [[maybe_unused]] int slot, bool wants_totals) {
#if FAST_REAL_BITS == 32
    if (system.clusters.mode != NO_CLUSTERS)
        return slot == PRESENT ? cluster_kernel<true>(system) : cluster_kernel<false>(system);
#endif
    return wants_totals ? pair_kernel<true>(system) : pair_kernel<false>(system);
}

template <PairLoop LOOP>
constexpr SlotKernel DENSITY_KERNELS[REDUCTION_COUNT] = {sum_densities<REDUCTION_TREE, LOOP>,
                                                         sum_densities<REDUCTION_ATOMIC, LOOP>,
                                                         sum_densities<REDUCTION_ATOMIC_FIXED, LOOP>};

bool enqueue_embedding(const Engine &engine, int slot, bool wants_totals, Error *error) {
    const System &system = engine.system;
    if (system.constants.loop < LOOP_EMBEDDED) return true;
    const SlotKernel *kernels =
        system.constants.loop == LOOP_ALLOY ? DENSITY_KERNELS<LOOP_ALLOY> : DENSITY_KERNELS<LOOP_EMBEDDED>;
    return engine.run(kernels[system.reduction], engine.pair_threads(), error, slot) &&
           engine.run(embed_atoms, engine.atom_threads(), error, slot, wants_totals);
}

// Bonded terms and the mesh run beside the pairs and each other, until the mesh's forces are added to the bonded ones.
bool enqueue_other_forces(const Engine &engine, int slot, bool wants_totals, Error *error) {
    const System &system = engine.system;
    const bool has_bonded = system.tables.bonded != nullptr;
    const auto wait = [&](cudaStream_t stream, cudaEvent_t event) {
        return CUDA_OK(cudaStreamWaitEvent(stream, event), error);
    };
    const auto record = [&](cudaEvent_t event, cudaStream_t stream) {
        return CUDA_OK(cudaEventRecord(event, stream), error);
    };
    const bool has_mesh = system.constants.screening.is_on;
    return record(engine.forked, engine.stream) && wait(engine.mesh_stream, engine.forked) &&
           (!has_mesh || engine.mesh.enqueue_potential(system, slot, wants_totals, error)) &&
           (!has_bonded ||
            (wait(engine.bonded_stream, engine.forked) &&
             enqueue_bonded_forces(system, slot, wants_totals, engine.bonded_stream, error) &&
             record(engine.bonded_done, engine.bonded_stream) && wait(engine.mesh_stream, engine.bonded_done))) &&
           (!has_mesh || engine.mesh.enqueue_gather(system, slot, has_bonded, error)) &&
           record(engine.mesh_done, engine.mesh_stream);
}

bool enqueue_forces(const Engine &engine, int slot, bool wants_totals, Error *error) {
    const System &system = engine.system;
    if (engine.many_body) return enqueue_many_body_forces(engine.many_body, &system, slot, wants_totals, error);
    return (!system.other_forces || enqueue_other_forces(engine, slot, wants_totals, error)) &&
           enqueue_embedding(engine, slot, wants_totals, error) &&
           engine.run(any_pair_kernel(system, slot, wants_totals), engine.pair_threads(), error, slot) &&
           (!system.other_forces || CUDA_OK(cudaStreamWaitEvent(engine.stream, engine.mesh_done), error));
}

bool enqueue_batch(const Engine &engine, int slots, Error *error) {
    bool ok = enqueue_rebuild(engine, error);
    for (int slot = 0; ok && slot < slots; slot++) ok = enqueue_step(engine, slot, error);
    return ok && launch_early(close_slots, 1, 1, engine.stream, error, engine.system.control, slots);
}

} // namespace
