// The kernels that follow the forces, with a thread for each atom. constraints/members.h tells how a cluster's
// cooperate.
#pragma once

#include "kernels/md/constraints/body_totals.h"
#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/lanes.cuh"
#include "kernels/md/gpu/steering.cuh"
#include <type_traits>

namespace {

// `thread` counts from the first for this form, whose bodies are `first` to `end` - 1. Spare threads at the end of a
// warp take part in its shuffles, as places that the last body lacks.
template <BodyForm FORM, class Use>
__device__ __forceinline__ void with_listed_body(const System &system, Phase phase, int64_t thread, int64_t first,
                                                 int64_t end, Use use) {
    const int64_t index = first + thread / threads_of(FORM);
    const BodyTerms *terms = system.tables.bodies + min(index, end - 1);
    Body body;
    body.first_place = index < end ? static_cast<int>(thread % threads_of(FORM)) : MAX_CLUSTER_ATOMS;
    const uint32_t atom_index = __ldg(&terms->atoms[min(body.first_place, MAX_CLUSTER_ATOMS - 1)]);
    const uint32_t place = system.place_of_atom[atom_index]; // an absent member names atom 0
    const BodyTerms own_terms = *terms;
    describe_body(&body, FORM, &own_terms);
    if (index >= end) body.held.count = 0;
    if (has_member(&body, FORM, 0)) {
        body.atoms[0] = load_atom(system.atoms, place);
        load_force(system, place, body.force[0]);
    }
    meet_surroundings(&body, FORM, &system.tables);
    catch_up(&body, FORM, &system.constants, &system.control->drive, phase);
    use(body, std::integral_constant<BodyForm, FORM>{}, &place);
}

// The atom at this place, in a model with neither a table of bodies nor surroundings.
__device__ __forceinline__ Body lone_body(const System &system, Phase phase, uint32_t place, const FastReal force[3]) {
    const Atom atom = load_atom(system.atoms, place);
    Body body;
    make_lone_body(&body, &system.tables, &atom, force);
    catch_up(&body, LONE_ATOM, &system.constants, &system.control->drive, phase);
    return body;
}

// Calls use(body, form, places) if this thread has a body. The form is a constant of a type of its own. Clusters need
// many registers, so a model without a table of bodies has kernels of its own.
template <bool HAS_TABLE, class Use>
__device__ __forceinline__ void with_body(const System &system, Phase phase, Use use) {
    const MdTables &tables = system.tables;
    const int64_t thread = thread_index();
    if (thread >= tables.thread_count) return;
    if constexpr (HAS_TABLE) {
        if (thread < tables.first_star_thread) {
            with_listed_body<WATER>(system, phase, thread, 0, tables.water_count, use);
        } else if (thread < tables.first_lone_thread) {
            with_listed_body<STAR>(system, phase, thread - tables.first_star_thread, tables.water_count,
                                   tables.cluster_count, use);
        } else {
            with_listed_body<LONE_ATOM>(system, phase, thread - tables.first_lone_thread, tables.cluster_count,
                                        tables.body_count, use);
        }
    } else {
        const auto place = static_cast<uint32_t>(thread);
        const Atom atom = load_atom(system.atoms, place);
        FastReal force[3];
        load_force(system, place, force);
        if (is_copy(&system.constants, atom.index)) return;
        Body body;
        make_lone_body(&body, &tables, &atom, force);
        meet_surroundings(&body, LONE_ATOM, &tables);
        catch_up(&body, LONE_ATOM, &system.constants, &system.control->drive, phase);
        use(body, std::integral_constant<BodyForm, LONE_ATOM>{}, &place);
    }
}

// Moves the thread's atom and stores it.
__device__ __forceinline__ StepWork advance_body(const System &system, Phase phase, Body &body, BodyForm form,
                                                 const uint32_t *places) {
    Anchor anchors[1] = {};
    FOR_EACH_MEMBER(k, &body, form) anchors[k] = load_row(system.anchors + places[k]);
    StepWork work = {};
    const Drift outcome =
        move_body(&body, form, anchors, &system.constants, &system.control->drive, phase, system.images, &work);
    if (outcome != DRIFT_RUNAWAY || leads_body(&body, form))
        report_drift(system, outcome, body.atoms[0].index, phase.step);
    FOR_EACH_MEMBER(k, &body, form) {
        store_atom(system.atoms, places[k], body.atoms[k]);
        system.sites(phase.step + 1)[places[k]] = site_of(&body.atoms[k], &system.constants);
    }
    return work;
}

// For a measurement or a minimiser.
template <bool HAS_TABLE>
__global__ void __launch_bounds__(BLOCK_SIZE) sum_body_totals(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    double totals[TOTAL_COUNT] = {};
    with_body<HAS_TABLE>(system, phase_of(system, step), [&](Body &body, auto form, const uint32_t *) {
        add_body_totals(&body, form.value, &system.constants, &system.tables, totals);
    });
    contribute_each<TOTAL_KINETIC, TOTAL_WALL_ENERGY>(system, FROM_BODIES, 1, totals);
    if (system.tables.outside && slot == PRESENT)
        contribute_each<TOTAL_WALL_ENERGY, TOTAL_COUNT>(system, FROM_BODIES, 1, totals);
}

// One thread, after collect_totals.
__global__ void steer_descent(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (slot_runs(system, slot, step))
        steer_minimiser(&system.control->drive, &system.constants, system.control->totals);
}

// It does nothing unless the step is a steered one.
template <bool HAS_TABLE>
__global__ void __launch_bounds__(BLOCK_SIZE) steer_bodies(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Phase phase = phase_of(system, step);
    if (!phase.is_steered) {
        if (blockIdx.x == 0) discard_totals(system);
        return;
    }
    FastReal sums[STEERING_SUM_COUNT] = {}, bath_kinetic = 0;
    int bath = NO_BATH;
    with_body<HAS_TABLE>(system, phase, [&](Body &body, auto form, const uint32_t *) {
        add_steering_sums(&body, form.value, &system.constants, sums);
        bath = bath_of(&body);
        if (bath != NO_BATH) bath_kinetic = kinetic_in_bath(&body, form.value, bath);
    });
    store_bath_sums(system, bath, bath_kinetic);
    (void)steer_by_sums(system, phase, sums, system.constants.barostat.is_on);
}

// Only the rare stars of `mixed` and `single` want more registers than this leaves them.
constexpr int MOVING_BLOCKS_PER_SM = FAST_REAL_BITS == 64 ? 2 : 4;

template <bool HAS_TABLE>
__global__ void __launch_bounds__(BLOCK_SIZE, HAS_TABLE ? MOVING_BLOCKS_PER_SM : 5)
    move_bodies(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Phase phase = phase_of(system, step);
    StepWork work = {};
    int bath = NO_BATH;
    with_body<HAS_TABLE>(system, phase, [&](Body &body, auto form, const uint32_t *places) {
        work = advance_body(system, phase, body, form.value, places);
        FOR_EACH_MEMBER(k, &body, form.value) clear_force(system, places[k]);
        bath = bath_of(&body);
    });
    const bool stirs_baths = system.constants.is_stirred && bath_count(system) > 0;
    if (stirs_baths) store_bath_sums(system, bath, work.stirring);
    conclude_in_last_block(system, phase, work.stirring + work.driving, stirs_baths);
}

// After their originals have moved.
__global__ void __launch_bounds__(BLOCK_SIZE) move_copies(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    const int64_t i = thread_index();
    if (!slot_runs(system, slot, step) || i >= system.atom_count) return;
    Atom atom = load_atom(system.atoms, i);
    if (!is_copy(&system.constants, atom.index)) return;
    const Particle original = system.atoms.particles[system.place_of_atom[original_of(&system.constants, atom.index)]];
    FOR_EACH_AXIS atom.position[axis] = original.position[axis];
    offset_copy(&atom, &system.constants);
    store_atom(system.atoms, i, atom);
    system.sites(step + 1)[i] = site_of(&atom, &system.constants);
    clear_force(system, i);
}

} // namespace
