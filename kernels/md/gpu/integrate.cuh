// The kernels that move lone atoms. With full lists and nothing but pairs, one kernel takes a whole step, and the forces
// never reach memory.
#pragma once

#include "kernels/md/gpu/bodies.cuh"
#include "kernels/md/gpu/forces.cuh"

namespace {

__device__ __forceinline__ void verlet_step(const System &system, int64_t i, int64_t step, const FastReal force[3]) {
    Atom atom = load_atom(system, system.atoms, i);
    const TypeTerms *type = type_of(&system.tables, &atom);
    if (step != system.control->loaded_step) half_kick(&atom, force, type);
    half_kick(&atom, force, type);
    const Anchor anchor = load_row(system.anchors + i);
    report_drift(system, drift(&atom, &anchor, &system.constants, system.images), atom.index, step);
    store_motion(system, system.atoms, i, atom);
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
template <PairLoop LOOP>
__global__ void __launch_bounds__(BLOCK_SIZE) fused_step(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const AtomThread thread = this_thread(system);
    FastReal force[3];
    gather_force<LOOP>(system, thread, step, nullptr, force);
    if (thread.is_leader) verlet_step(system, thread.atom, step, force);
}

// The code that steers runs in one thread, so it may as well spill as take registers from the pair loop.
constexpr int DRIVEN_BLOCKS_PER_SM = FAST_REAL_BITS == 64 ? 5 : 8;

// A whole step under a thermostat, and perhaps a barostat. No atom may move in a steered step until the sums are
// complete, so that step takes two slots. The first stores the forces, steers, and sets the count of steps back by one,
// so that the next slot has the same step, and moves the atoms.
template <PairLoop LOOP>
__global__ void __launch_bounds__(BLOCK_SIZE, DRIVEN_BLOCKS_PER_SM)
    fused_driven_step(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Phase phase = phase_of(system, step);
    const bool must_steer = phase.is_steered && system.control->steered_steps != step + 1;
    const AtomThread thread = this_thread(system);
    FastReal force[3], sums[STEERING_SUM_COUNT] = {}, work = 0;
    if (phase.is_steered && !must_steer) {
        FOR_EACH_AXIS force[axis] = *force_component<FastReal>(system, thread.atom, axis);
    } else if (must_steer && system.constants.barostat.is_on) {
        FastReal totals[PAIR_TOTAL_COUNT] = {};
        gather_force<LOOP == LOOP_PLAIN ? LOOP_LJ : LOOP>(system, thread, step, totals, force);
        FOR_EACH_AXIS sums[SUM_STRESS + axis] = totals[TOTAL_VIRIAL_TENSOR + axis] / 2; // each pair is met twice
    } else {
        gather_force<LOOP>(system, thread, step, nullptr, force);
    }
    if (thread.is_leader) {
        Body body = lone_body(system, phase, thread.atom, force);
        if (must_steer) {
            FOR_EACH_AXIS *force_component<FastReal>(system, thread.atom, axis) = force[axis];
            add_steering_sums(&body, LONE_ATOM, &system.constants, sums);
        } else {
            work = advance_body(system, phase, body, LONE_ATOM, &thread.atom);
        }
    }
    if (!must_steer) {
        conclude_in_last_block(system, phase, work);
    } else if (steer_by_sums(system, phase, sums, false)) {
        system.control->steered_steps = step + 1;
        system.control->step--;
    }
}

} // namespace
