#include "validation/reference/md/analysis_transport.h"

static const TransportPlan *plan_of(const TransportObserver *observer) { return &transport_of(observer->md)->plan; }

void transport_allocate(TransportObserver *observer, Arena *arena) {
    const int64_t count = observer->atoms->count, size = profile_size(plan_of(observer));
    observer->atoms->velocities = ARENA_NEW(arena, double, 3 * count);
    observer->atoms->velocity_errors = ARENA_NEW(arena, double, 3 * count);
    if (plan_of(observer)->has_shares) observer->shares = ARENA_NEW(arena, Shares, count);
    observer->sums = new_bounded(arena, size);
    observer->newest = new_bounded(arena, size);
}

static bool look_at_velocities(const TransportObserver *observer, Error *error) {
    const Snapshot *atoms = observer->atoms;
    return md_dynamics_reference.stepper.read(observer->dynamics, MD_VELOCITY, 0, atoms->count, atoms->velocities,
                                              error) &&
           (!observer->is_judge || md_dynamics_reference.expect(observer->dynamics, MD_VELOCITY, atoms->velocities,
                                                                atoms->velocities, atoms->velocity_errors, error));
}

static bool look_at_shares(const TransportObserver *observer, Error *error) {
    return look_at_velocities(observer, error) && reference_shares(observer->dynamics, observer->shares, error);
}

// A patch cannot tell what is in a bin.
bool transport_sample(TransportObserver *observer, Error *error) {
    const Bounded sums = observer->sums, newest = observer->newest;
    if (!observer->patch) {
        if (!look_at_velocities(observer, error)) return false;
        sample_profile(observer->md, observer->atoms, newest);
    }
    for (int64_t k = 0; k < profile_size(plan_of(observer)); k++) {
        if (observer->patch) newest.errors[k] = INFINITY;
        sums.errors[k] += newest.errors[k] + ROUNDING * (fabs(sums.values[k]) + fabs(newest.values[k]));
        sums.values[k] += newest.values[k];
    }
    return true;
}

bool transport_restore(TransportObserver *observer, const State *state) {
    const MdTransport *transport = transport_of(observer->md);
    const double *sums = state->arrays[MD_PROFILE_SUMS], *newest = state->arrays[MD_PROFILE_NEWEST];
    const bool retakes = observer->is_judge && !observer->patch && is_profile_sampled(transport, state->step),
               has_none = profile_samples(transport, state->step) == retakes;
    for (int64_t k = 0; k < profile_size(&transport->plan); k++) {
        observer->sums.values[k] = has_none ? 0 : sums[k] - (retakes ? newest[k] : 0);
        observer->newest.values[k] = has_none ? 0 : newest[k];
        observer->sums.errors[k] = observer->newest.errors[k] = 0;
    }
    return retakes;
}

bool transport_observe(TransportObserver *observer, double values[], double tolerance[], Error *error) {
    const MdTransport *transport = transport_of(observer->md);
    double flux[FLUX_OBSERVABLE_COUNT] = {0}, errors[FLUX_OBSERVABLE_COUNT] = {0};
    if (transport->flux_count > 0 && !observer->patch) {
        if (!look_at_shares(observer, error)) return false;
        measure_flux(observer->md, observer->atoms, observer->shares, flux, errors);
    }
    for (int k = 0; k < transport->flux_count; k++) {
        values[transport->flux_place + k] = flux[k];
        tolerance[transport->flux_place + k] = observer->patch || isnan(errors[k]) ? INFINITY : errors[k];
    }
    return true;
}

bool transport_read(TransportObserver *observer, int64_t step, int array, int64_t first, int64_t count,
                    Bounded elements, Error *error) {
    const MdProblem *md = observer->md;
    const bool is_of_atoms = md->problem.arrays[array].per_site > 0;
    if (is_of_atoms && !look_at_shares(observer, error)) return false;
    const Bounded sums = array == MD_PROFILE_NEWEST ? observer->newest : observer->sums;
    for (int64_t k = 0; k < count; k++) {
        double bound = 0;
        elements.values[k] =
            is_of_atoms ? measure_atom(md, observer->atoms, observer->patch, observer->shares, array, first + k, &bound)
                        : profile_element(md, sums, step, array, first + k, &bound);
        if (elements.errors)
            elements.errors[k] = isnan(bound) ? INFINITY : bound; // NaN is of an infinite bound times 0
    }
    return true;
}
