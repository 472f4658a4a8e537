// A judge's answers: what each stored value should be, and how far off it may be.
#include "validation/reference/md/judge.h"

// An atom within its error of a face may rightly be stored on either side, with the image to match.
// Returns the particle as seen from the side that `stored` took.
static Particle on_stored_side(const System *system, int64_t i, int array, const double stored[3]) {
    const Box *box = &system->model.box;
    Particle particle = system->particles[i];
    double fraction[3], stored_fraction[3], boxes[3];
    fractions_in_box(box, particle.position, fraction);
    fractions_in_box(box, stored, stored_fraction);
    // The box carries a cluster by its centre, so an error in the box moves its atoms against the faces.
    const double reach = system->judge->atoms[i].position + system->judge->strain * system->cluster_width;
    for (int axis = 0; axis < 3; axis++) {
        const double margin = 2 * reach / box_width(box, axis);
        const double taken =
            array == MD_IMAGE ? particle.image[axis] - stored[axis] : round(stored_fraction[axis] - fraction[axis]);
        const bool is_allowed = (taken == 1 && fraction[axis] < margin) || (taken == -1 && fraction[axis] > 1 - margin);
        boxes[axis] = is_allowed && !box->is_open[axis] ? taken : 0;
    }
    move_by_boxes(box, boxes, &particle);
    return particle;
}

static double tolerance_of_atom(const System *system, int64_t i, int array) {
    const AtomError *own = &system->judge->atoms[i];
    if (!system->particles[i].is_active) return INFINITY;
    if (array == MD_POSITION) return own->position + system->judge->strain * box_extent(&system->model.box);
    if (array == MD_VELOCITY) return system->pending == PENDING_KICK ? INFINITY : own->velocity;
    if (array == MD_FORCE) return system->has_stale_halo ? INFINITY : own->force;
    return isfinite(own->position) ? 0 : INFINITY;
}

// An engine projects a cluster's velocities after the half kick, so what it leaves along the sides is the rounding of
// that kick. In a slow water the kick is the far larger, and a restart from a stored state has no twins to show it.
static void allow_for_projected_kicks(const System *system, double *tolerance) {
    for (const Body *body = system->bodies; body < system->bodies + system->body_count && body->cluster; body++) {
        double errors[MAX_CLUSTER_ATOMS];
        for (int a = 0; a < body->count; a++) {
            const Particle *particle = &system->particles[body->atoms[a]];
            const double kick = length_of(particle->force) / particle->mass * system->model.dt / 2;
            errors[a] = system->judge->rounding.velocity * kick;
        }
        pool_over_body(system, body, errors);
        for (int n = 0; n < 3 * body->count; n++) tolerance[3 * (int64_t)body->atoms[n / 3] + n % 3] += errors[n / 3];
    }
}

static void find_global_tolerances(const System *system, int array, const double *expected, int64_t count,
                                   double *tolerance) {
    const Judge *judge = system->judge;
    const double *change = system->deformation.change, extent = box_extent(&system->model.box);
    const double of_origin = (judge->strain + DOUBLE_ROUNDING) * (length_of(system->model.box.origin) + extent);
    for (int64_t k = 0; k < count; k++) {
        // Under shear a tilt passes through zero, and its error does not.
        if (array == MD_BOX_EDGES)
            tolerance[k] =
                judge->strain * (system->model.deformation.shears && k % 3 <= k / 3 ? extent : fabs(expected[k]));
        if (array == MD_BOX_ORIGIN) tolerance[k] = of_origin;
        if (array == MD_DEFORMATION)
            tolerance[k] = k < TRIANGLE_SIZE
                               ? (judge->strain + DOUBLE_ROUNDING) * (length_of(change) + length_of(change + BOX_XY))
                               : of_origin;
        if (array == MD_BATHS) {
            const int64_t width = sizeof(ThermostatState) / sizeof(double);
            tolerance[k] = k % width < NOSE_HOOVER_LINKS ? judge->bath_friction[k / width][k % width]
                           : system->is_patch            ? INFINITY
                                                         : judge->work;
        }
        if (array == MD_THERMOSTAT)
            tolerance[k] = k < NOSE_HOOVER_LINKS ? judge->friction[k] : system->is_patch ? INFINITY : judge->work;
        if (array == MD_BAROSTAT)
            tolerance[k] = !system->model.barostat.moves[k]     ? 0
                           : system->pending == PENDING_NOTHING ? judge->strain_rate
                                                                : INFINITY;
    }
    if (array != MD_MINIMISER) return;
    const MinimiserState *state = &system->minimiser;
    const Descent descent = !system->model.minimiser.is_on ? (Descent){0}
                            : system->is_patch             ? (Descent){.power = INFINITY, .push = INFINITY}
                                                           : descent_errors(system);
    *(MinimiserState *)tolerance = (MinimiserState){.dt = judge->rounding.sum * state->dt,
                                                    .mixing = judge->rounding.sum * state->mixing,
                                                    .power = descent.power,
                                                    .push = descent.push};
}

bool system_expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    System *system = opaque;
    const ArrayInfo *info = &system->md->problem.arrays[array];
    const int64_t count = array > MD_IMAGE ? array_elements(info) : 3 * system->count;
    if (array > MD_IMAGE) {
        if (!system_read(system, array, 0, info->axes[0].length, expected, error)) return false;
        find_global_tolerances(system, array, expected, count, tolerance);
    }
    const bool needs_kicks = array == MD_VELOCITY && system->model.topology.cluster_count > 0 &&
                             !system->judge->has_twins && system->pending == PENDING_NOTHING;
    if ((array == MD_FORCE || needs_kicks) && !system_find_forces(system, error)) return false;
#pragma omp parallel for num_threads(system->threads) if (array <= MD_IMAGE && system->count > 4096)
    for (int64_t i = 0; i < (array <= MD_IMAGE ? system->count : 0); i++) {
        const bool has_side = array == MD_POSITION || array == MD_IMAGE;
        const Particle particle = has_side ? on_stored_side(system, i, array, stored + 3 * i) : system->particles[i];
        for (int axis = 0; axis < 3; axis++) {
            expected[3 * i + axis] = value_of_particle(system, &particle, array, axis);
            tolerance[3 * i + axis] = tolerance_of_atom(system, i, array);
            if (array == MD_VELOCITY)
                tolerance[3 * i + axis] +=
                    system->judge->rounding.velocity * fabs(held_velocity(system, &particle, axis));
        }
    }
    if (needs_kicks) allow_for_projected_kicks(system, tolerance);
    for (int64_t k = 0; k < count; k++) {
        // An error that has overflowed may be NaN.
        if (system->judge->is_lost || isnan(tolerance[k])) tolerance[k] = INFINITY;
    }
    return true;
}

bool system_expect_observables(void *opaque, double expected[], double tolerance[], Error *error) {
    System *system = opaque;
    double values[MD_OBSERVABLE_COUNT], errors[MD_OBSERVABLE_COUNT];
    if (!system_find_forces(system, error)) return false;
    const Totals totals = system_totals(system);
    observe_totals(system, &totals, values);
    observable_errors(system, &totals, errors);
    for (int k = 0; k < MD_OBSERVABLE_COUNT; k++) {
        if (system->judge->is_lost || (system->is_patch && k != MD_VOLUME) || isnan(errors[k])) errors[k] = INFINITY;
    }
    md_pack_observables(system->md, values, expected);
    md_pack_observables(system->md, errors, tolerance);
    return true;
}
