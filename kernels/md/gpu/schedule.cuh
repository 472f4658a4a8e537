// Which kernels make up a rebuild, the forces and a batch. Nothing here waits, so all of it can go into a graph.
#pragma once

#include "kernels/md/gpu/bonded.cuh"
#include "kernels/md/gpu/embedding.cuh"
#include "kernels/md/gpu/memory.cuh"
#include "kernels/md/gpu/sort.cuh"
#include "kernels/md/gpu/step.cuh"

namespace {

using SlotKernel = void (*)(System, int);

bool enqueue_rebuild(const Engine &engine, Error *error) {
    const System &system = engine.system;
    const int64_t threads = engine.atom_threads();
    void (*const listers[2][2])(System) = {
        {list_neighbours<false, NoSpecialPairs>, list_neighbours<false, SpecialPairs>},
        {list_neighbours<true, NoSpecialPairs>, list_neighbours<true, SpecialPairs>}};
    return engine.run(count_cells, threads, error) &&
           engine.prefix_sum.enqueue(system.cell_count, system.cell_start, engine.stream, error) &&
           engine.run(move_to_cells, threads, error) && engine.run(order_within_cells, threads, error) &&
           engine.run(listers[system.constants.grid.is_tilted][engine.model->topology.special_count > 0], threads,
                      error) &&
           launch(open_slots, 1, 1, engine.stream, error, system.control);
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

bool enqueue_other_forces(const Engine &engine, int slot, bool wants_totals, Error *error) {
    const System &system = engine.system;
    return CUDA_OK(cudaEventRecord(engine.forked, engine.stream), error) &&
           CUDA_OK(cudaStreamWaitEvent(engine.side_stream, engine.forked), error) &&
           enqueue_bonded_forces(system, slot, wants_totals, engine.side_stream, error) &&
           (!system.constants.screening.is_on || engine.mesh.enqueue(system, slot, wants_totals, error)) &&
           CUDA_OK(cudaEventRecord(engine.joined, engine.side_stream), error);
}

bool enqueue_forces(const Engine &engine, int slot, bool wants_totals, Error *error) {
    const System &system = engine.system;
    return (!system.other_forces || enqueue_other_forces(engine, slot, wants_totals, error)) &&
           enqueue_embedding(engine, slot, wants_totals, error) &&
           engine.run(wants_totals ? pair_kernel<true>(system) : pair_kernel<false>(system), engine.pair_threads(),
                      error, slot) &&
           (!system.other_forces || CUDA_OK(cudaStreamWaitEvent(engine.stream, engine.joined), error));
}

bool enqueue_batch(const Engine &engine, int slots, Error *error) {
    bool ok = enqueue_rebuild(engine, error);
    for (int slot = 0; ok && slot < slots; slot++) ok = enqueue_step(engine, slot, error);
    return ok && launch(close_slots, 1, 1, engine.stream, error, engine.system.control, slots);
}

} // namespace
