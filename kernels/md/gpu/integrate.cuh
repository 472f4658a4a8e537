// The kernels that move atoms, and those that report on them without moving them.
#pragma once

#include "kernels/md/gpu/forces.cuh"
#include "kernels/md/motion.h"
#include "kernels/md/thermostat.h"

namespace {

// The atom with its velocity brought up to `step`.
__device__ __forceinline__ Atom synchronised(const System &system, int64_t i, int64_t step, const FastReal force[3]) {
    Atom atom = load_atom(system, system.atoms, i);
    if (step != system.control->loaded_step) half_kick(&atom, force, &system.types[atom.type]);
    return atom;
}

__device__ __forceinline__ void move_on(const System &system, int64_t i, int64_t step, const FastReal force[3],
                                        Atom &atom) {
    half_kick(&atom, force, &system.types[atom.type]);
    const Anchor anchor = load_row(system.anchors + i);
    const Drift outcome = drift(&atom, &anchor, &system.constants, system.images);
    if (outcome == DRIFT_RUNAWAY) report_runaway(system, atom.rank, step);
    if (outcome == DRIFT_STALE) {
        system.control->is_stale = true;
        system.control->stop = step + 1;
    }
    store_motion(system, system.atoms, i, atom);
    system.sites(step + 1)[i] = site_of(&atom, &system.constants);
}

// A whole step in one kernel, for full lists without a thermostat: forces never reach memory.
template <bool IS_PLAIN> __global__ void __launch_bounds__(BLOCK_SIZE) fused_step(const System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const AtomThread thread = this_thread(system);
    FastReal force[3];
    gather_force<IS_PLAIN>(system, thread, step, nullptr, force);
    if (!thread.is_leader) return;
    Atom atom = synchronised(system, thread.atom, step, force);
    move_on(system, thread.atom, step, force, atom);
}

// The rest of a step, after find_forces.
__global__ void __launch_bounds__(BLOCK_SIZE) move_atoms(const System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const int64_t i = thread_index();
    double work = 0;
    if (i < system.atom_count) {
        FastReal force[3];
        load_force(system, i, force);
        clear_force(system, i);
        Atom atom = synchronised(system, i, step, force);
        work = apply_thermostat(&atom, &system.types[atom.type], &system.constants, step,
                                system.control->nose_hoover_factor);
        move_on(system, i, step, force, atom);
    }
    if (system.constants.thermostat.kind == THERMOSTAT_LANGEVIN) contribute(system, TOTAL_KINETIC, work);
}

// Contributes the first COUNT totals from TOTAL_KINETIC, after find_forces.
template <int COUNT> __global__ void __launch_bounds__(BLOCK_SIZE) sum_atom_totals(const System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const int64_t i = thread_index();
    double totals[ATOM_TOTAL_COUNT] = {};
    if (i < system.atom_count) {
        FastReal force[3];
        load_force(system, i, force);
        const Atom atom = synchronised(system, i, step, force);
        add_atom_totals(&atom, &system.types[atom.type], totals);
    }
#pragma unroll
    for (int t = 0; t < COUNT; t++) contribute(system, TOTAL_KINETIC + t, totals[t]);
}

// One block. It collects the kinetic energy for Nose-Hoover, or the energy that Langevin added.
__global__ void update_thermostat(const System system, int slot, uint32_t atom_blocks) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const double energy = collect(system, TOTAL_KINETIC, atom_blocks);
    if (threadIdx.x != 0) return;
    ThermostatState state = system.control->thermostat;
    if (system.constants.thermostat.kind == THERMOSTAT_LANGEVIN) {
        state.work += energy;
    } else {
        system.control->nose_hoover_factor = advance_nose_hoover(&state, energy, &system.constants);
    }
    system.control->thermostat = state;
}

// `values` is [atom_count][3], by rank. The images and types are in place already.
__global__ void import_field(const System system, MdField field, const double *values) {
    const int64_t i = thread_index();
    if (i >= system.atom_count) return;
    Atom atom = load_atom(system, system.atoms, i);
    atom.rank = static_cast<uint32_t>(i);
    if (field == FIELD_POSITION) {
        place_atom(&atom, &system.constants, values + 3 * i, system.images + 3 * i);
    } else {
        for (int axis = 0; axis < 3; axis++) atom.velocity[axis] = static_cast<Real>(values[3 * i + axis]);
    }
    store_atom(system, system.atoms, i, atom);
}

// The same for an exact field. Anchors come first, while the atoms are in the order of their ranks.
__global__ void import_exact_rows(const System system, MdField field, const uint64_t *words) {
    const int64_t i = thread_index();
    if (i >= system.atom_count) return;
    Atom atom = load_atom(system, system.atoms, i);
    if (field == FIELD_ANCHOR) atom.rank = static_cast<uint32_t>(i);
    import_exact_field(&atom, field, words + 3 * int64_t{atom.rank});
    store_atom(system, system.atoms, i, atom);
    system.sites(system.control->step)[i] = site_of(&atom, &system.constants);
}

// Writes ranks `first` to `first + count - 1`, after find_forces.
__global__ void export_rows(const System system, MdField field, int64_t first, int64_t count, double *values) {
    const int64_t i = thread_index();
    if (i >= system.atom_count) return;
    const int64_t row = system.atoms.rank[i] - first;
    if (row < 0 || row >= count) return;
    if (field >= FIELD_ANCHOR) {
        const Atom atom = load_atom(system, system.atoms, i);
        export_exact_field(&atom, &system.anchors[i], field, reinterpret_cast<uint64_t *>(values) + 3 * row);
        return;
    }
    FastReal force[3];
    load_force(system, i, force);
    const Atom atom = synchronised(system, i, system.control->step, force);
    export_field(&atom, force, &system.constants, field, values + 3 * row);
}

} // namespace
