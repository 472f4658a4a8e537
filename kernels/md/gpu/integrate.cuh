// The kernels that move lone atoms. With full lists and nothing but pairs, one kernel takes a whole step, and the
// forces never reach memory.
#pragma once

#include "kernels/md/gpu/bodies.cuh"
#include "kernels/md/gpu/forces.cuh"

namespace {

__device__ __forceinline__ void verlet_step(const System &system, int64_t i, int64_t step, const FastReal force[3]) {
    Atom atom = load_atom(system.atoms, i);
    const TypeTerms *type = type_of(&system.tables, &atom);
    if (step != system.control->loaded_step) half_kick(&atom, force, type);
    half_kick(&atom, force, type);
    const Anchor anchor = load_row(system.anchors + i);
    report_drift(system, drift(&atom, &anchor, &system.constants, system.images), atom.index, step);
    store_atom(system.atoms, i, atom);
    system.sites(step + 1)[i] = site_of(&atom, &system.constants);
}

// At constant energy, after the forces.
__global__ void __launch_bounds__(BLOCK_SIZE) move_atoms(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    const int64_t i = thread_index();
    if (!slot_runs(system, slot, step) || i >= system.atom_count) return;
    FastReal force[3];
    load_force(system, i, force);
    clear_force(system, i);
    verlet_step(system, i, step, force);
}

// A whole step at constant energy.
template <class Gather>
__global__ void __launch_bounds__(BLOCK_SIZE, Gather::BLOCKS_PER_SM)
    fused_step(const __grid_constant__ System system, int slot) {
    Gather gather(system);
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const uint32_t place = gather.place();
    FastReal force[3];
    gather.find(step, force);
    if (gather.is_leader()) verlet_step(system, place, step, force);
}

// A whole step under a thermostat, a barostat or a deformation. No atom may move in a steered step until the sums are
// complete, so that step takes two slots. The first stores the forces, steers, and sets the count of steps back by one,
// so that the next slot has the same step, and moves the atoms.
template <class Gather>
__global__ void __launch_bounds__(BLOCK_SIZE, Gather::DRIVEN_BLOCKS_PER_SM)
    fused_driven_step(const __grid_constant__ System system, int slot) {
    Gather gather(system);
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Phase phase = phase_of(system, step);
    const bool must_steer = phase.is_steered && system.control->steered_steps != step + 1;
    const uint32_t place = gather.place();
    FastReal force[3], sums[STEERING_SUM_COUNT] = {}, work = 0;
    if (phase.is_steered && !must_steer) {
        FOR_EACH_AXIS force[axis] = *force_component<FastReal>(system, place, axis);
    } else if (must_steer && system.constants.barostat.is_on) {
        gather.find(step, force, sums + SUM_STRESS);
    } else {
        gather.find(step, force);
    }
    if (gather.is_leader()) {
        Body body = lone_body(system, phase, place, force);
        if (must_steer) {
            FOR_EACH_AXIS *force_component<FastReal>(system, place, axis) = force[axis];
            add_steering_sums(&body, LONE_ATOM, &system.constants, sums);
        } else {
            work = advance_body(system, phase, body, LONE_ATOM, &place).stirring;
        }
    }
    if (!must_steer) {
        conclude_in_last_block(system, phase, work, false);
    } else if (steer_by_sums(system, phase, sums, false)) {
        system.control->steered_steps = step + 1;
        system.control->step--;
    }
}

} // namespace
