// A step, as kernels. Nothing here waits, so all of it can go into a graph. Which of a slot's kernels have work to do
// is decided on the device, by the step's Phase.
#pragma once

#include "kernels/md/gpu/cluster_forces.cuh"
#include "kernels/md/gpu/integrate.cuh"
#include "kernels/md/gpu/memory.cuh"

namespace {

// schedule.cuh has these. With `wants_totals`, the forces add to the totals wherever takes_totals is true.
bool enqueue_embedding(const Engine &engine, int slot, bool wants_totals, Error *error);
bool enqueue_forces(const Engine &engine, int slot, bool wants_totals, Error *error);

using StepKernel = void (*)(System, int);

#define FOR_BODIES_OF(engine, kernel) ((engine).system.tables.bodies ? kernel<true> : kernel<false>)

// After the forces.
bool enqueue_totals(const Engine &engine, int slot, Error *error) {
    return engine.run(FOR_BODIES_OF(engine, sum_body_totals), engine.body_threads(), error, slot) &&
           launch_blocks(collect_totals, TOTAL_STEERING, COLLECT_BLOCK_SIZE, engine.stream, error, engine.system, slot);
}

template <class Gather> StepKernel fused_kernel_for(const MdConstants &constants) {
    return constants.moves_bodies ? fused_driven_step<Gather> : fused_step<Gather>;
}

// NULL unless one kernel can take a whole step.
StepKernel fused_kernel(const System &system) {
    const MdConstants &constants = system.constants;
    if (constants.is_many_body) return nullptr;
    if (system.reduction != REDUCTION_TREE || system.other_forces || system.tables.bodies || system.tables.outside ||
        constants.minimiser.is_on)
        return nullptr;
#if FAST_REAL_BITS == 32
    if (system.clusters.mode == FULL_CLUSTERS) return fused_kernel_for<ClusterGather>(constants);
#endif
    switch (constants.loop) {
    case LOOP_PLAIN: return fused_kernel_for<AtomGather<LOOP_PLAIN>>(constants);
    case LOOP_LJ: return fused_kernel_for<AtomGather<LOOP_LJ>>(constants);
    case LOOP_CURVES: return fused_kernel_for<AtomGather<LOOP_CURVES>>(constants);
    case LOOP_EMBEDDED: return fused_kernel_for<AtomGather<LOOP_EMBEDDED>>(constants);
    case LOOP_ALLOY: return fused_kernel_for<AtomGather<LOOP_ALLOY>>(constants);
    default: return nullptr;
    }
}

// The most slots that this many steps can take.
int64_t slots_for(const System &system, int64_t steps) {
    const bool repeats_steps = system.constants.is_steered && fused_kernel(system);
    return steps + (repeats_steps ? divide_up(steps, system.constants.thermostat.interval) : 0);
}

bool enqueue_steering(const Engine &engine, int slot, Error *error) {
    const MdConstants &constants = engine.system.constants;
    if (constants.minimiser.is_on)
        return enqueue_totals(engine, slot, error) &&
               launch(steer_descent, 1, 1, engine.stream, error, engine.system, slot);
    return !constants.is_steered || engine.run(FOR_BODIES_OF(engine, steer_bodies), engine.body_threads(), error, slot);
}

bool enqueue_step(const Engine &engine, int slot, Error *error) {
    const MdConstants &constants = engine.system.constants;
    if (const StepKernel fused = fused_kernel(engine.system))
        return enqueue_embedding(engine, slot, false, error) &&
               engine.run_early(fused, engine.pair_threads(), error, slot);
    const StepKernel move = constants.moves_bodies ? FOR_BODIES_OF(engine, move_bodies) : move_atoms;
    return enqueue_forces(engine, slot, constants.barostat.is_on, error) && enqueue_steering(engine, slot, error) &&
           (constants.is_steered ? engine.run_early(move, engine.body_threads(), error, slot)
                                 : engine.run(move, engine.body_threads(), error, slot)) &&
           (constants.own_share == 1 || engine.run(move_copies, engine.atom_threads(), error, slot));
}

} // namespace
