// The kernels with a thread for each body. They follow the forces.
#pragma once

#include "kernels/md/constraints/body_totals.h"
#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/lanes.cuh"
#include "kernels/md/gpu/steering.cuh"
#include <type_traits>

namespace {

template <BodyForm FORM, class Use>
__device__ __forceinline__ void with_listed_body(const System &system, Phase phase, int64_t index, Use use) {
    const BodyTerms terms = system.tables.bodies[index];
    Body body;
    uint32_t places[MAX_CLUSTER_ATOMS] = {};
    describe_body(&body, FORM, &terms);
    FOR_EACH_MEMBER(k, &body, FORM) places[k] = system.place_of_atom[terms.atoms[k]];
    FOR_EACH_MEMBER(k, &body, FORM) {
        body.atoms[k] = load_atom(system.atoms, places[k]);
        load_force(system, places[k], body.force[k]);
    }
    catch_up(&body, FORM, &system.constants, &system.control->drive, phase);
    use(body, std::integral_constant<BodyForm, FORM>{}, places);
}

// The atom at this place, in a model without a table of bodies.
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
    const int64_t index = thread_index();
    if (index >= system.tables.body_count) return;
    if constexpr (HAS_TABLE) {
        const BodyForm form = form_of_body(&system.tables, index);
        if (form == WATER) with_listed_body<WATER>(system, phase, index, use);
        if (form == STAR) with_listed_body<STAR>(system, phase, index, use);
        if (form == LONE_ATOM) with_listed_body<LONE_ATOM>(system, phase, index, use);
    } else {
        const auto place = static_cast<uint32_t>(index);
        FastReal force[3];
        load_force(system, place, force);
        Body body = lone_body(system, phase, place, force);
        use(body, std::integral_constant<BodyForm, LONE_ATOM>{}, &place);
    }
}

// Moves the body and stores its atoms. Returns Langevin's work.
__device__ __forceinline__ FastReal advance_body(const System &system, Phase phase, Body &body, BodyForm form,
                                                 const uint32_t *places) {
    Anchor anchors[MAX_CLUSTER_ATOMS];
    FOR_EACH_MEMBER(k, &body, form) anchors[k] = load_row(system.anchors + places[k]);
    FastReal work = 0;
    const Drift outcome =
        move_body(&body, form, anchors, &system.constants, &system.control->drive, phase, system.images, &work);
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
    contribute_each<TOTAL_KINETIC, TOTAL_COUNT>(system, FROM_BODIES, 1, totals);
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
    FastReal sums[STEERING_SUM_COUNT] = {};
    with_body<HAS_TABLE>(system, phase, [&](Body &body, auto form, const uint32_t *) {
        add_steering_sums(&body, form.value, &system.constants, sums);
    });
    (void)steer_by_sums(system, phase, sums, system.constants.barostat.is_on);
}

template <bool HAS_TABLE>
__global__ void __launch_bounds__(BLOCK_SIZE) move_bodies(const __grid_constant__ System system, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Phase phase = phase_of(system, step);
    FastReal work = 0;
    with_body<HAS_TABLE>(system, phase, [&](Body &body, auto form, const uint32_t *places) {
        work = advance_body(system, phase, body, form.value, places);
        FOR_EACH_MEMBER(k, &body, form.value) clear_force(system, places[k]);
    });
    conclude_in_last_block(system, phase, work);
}

} // namespace
