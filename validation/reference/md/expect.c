// A judge's answers: what each stored value should be, and how far off it may be.
#include "validation/reference/md/doubt.h"

// An atom within its doubt of a face may rightly be stored on either side, with the image to match.
// Returns the particle as seen from the side that `stored` took.
static Particle on_stored_side(const Fluid *fluid, int64_t i, int array, const double stored[3]) {
    const Box *box = &fluid->model.box;
    Particle particle = fluid->particles[i];
    double fraction[3], stored_fraction[3], boxes[3];
    fractions_in_box(box, particle.position, fraction);
    fractions_in_box(box, stored, stored_fraction);
    // The box carries a water by its centre, so a doubt in the box moves its atoms against the faces.
    const double doubt = fluid->doubt->particles[i].position + fluid->doubt->strain * fluid->model.molecules.water_bond;
    for (int axis = 0; axis < 3; axis++) {
        const double margin = 2 * doubt / box_width(box, axis);
        const double taken =
            array == MD_IMAGE ? particle.image[axis] - stored[axis] : round(stored_fraction[axis] - fraction[axis]);
        const bool is_allowed = (taken == 1 && fraction[axis] < margin) || (taken == -1 && fraction[axis] > 1 - margin);
        boxes[axis] = is_allowed ? taken : 0;
    }
    move_by_boxes(box, boxes, &particle);
    return particle;
}

static double tolerance_of_atom(const Fluid *fluid, int64_t i, int array) {
    const ParticleDoubt *own = &fluid->doubt->particles[i];
    if (!fluid->particles[i].is_active) return INFINITY;
    if (array == MD_POSITION) return own->position + fluid->doubt->strain * box_extent(&fluid->model.box);
    if (array == MD_VELOCITY) return fluid->left == KICK_LEFT ? INFINITY : own->velocity;
    if (array == MD_FORCE) return fluid->has_left_others_behind ? INFINITY : own->force;
    return isfinite(own->position) ? 0 : INFINITY;
}

static void find_global_tolerances(const Fluid *fluid, int array, const double *expected, int64_t count,
                                   double *tolerance) {
    const Doubt *doubt = fluid->doubt;
    for (int64_t k = 0; k < count; k++) {
        if (array == MD_BOX_EDGES) tolerance[k] = doubt->strain * fabs(expected[k]);
        if (array == MD_THERMOSTAT)
            tolerance[k] = k < NOSE_HOOVER_LINKS ? doubt->friction[k] : fluid->is_patch ? INFINITY : doubt->work;
        if (array == MD_BAROSTAT)
            tolerance[k] = !fluid->model.barostat.moves[k] ? 0
                           : fluid->left == NOTHING_LEFT   ? doubt->strain_rate
                                                           : INFINITY;
    }
    if (array != MD_MINIMISER) return;
    const MinimiserState *state = &fluid->minimiser;
    const Descent descent = !fluid->model.minimiser.is_on ? (Descent){0}
                            : fluid->is_patch             ? (Descent){INFINITY, INFINITY, INFINITY}
                                                          : descent_doubt(fluid);
    *(MinimiserState *)tolerance =
        (MinimiserState){doubt->sum_rounding * state->dt, doubt->sum_rounding * state->mixing, .power = descent.power,
                         .push = descent.push};
}

bool fluid_expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    Fluid *fluid = opaque;
    const ArrayInfo *info = &fluid->md->problem.arrays[array];
    const int64_t count = array > MD_IMAGE ? array_elements(info) : 3 * fluid->count;
    if (array > MD_IMAGE) {
        if (!fluid_read(fluid, array, 0, info->axes[0].length, expected, error)) return false;
        find_global_tolerances(fluid, array, expected, count, tolerance);
    }
    if (array == MD_FORCE && !fluid_find_forces(fluid, error)) return false;
#pragma omp parallel for num_threads(fluid->threads) if (array <= MD_IMAGE && fluid->count > 4096)
    for (int64_t i = 0; i < (array <= MD_IMAGE ? fluid->count : 0); i++) {
        const bool has_side = array == MD_POSITION || array == MD_IMAGE;
        const Particle particle = has_side ? on_stored_side(fluid, i, array, stored + 3 * i) : fluid->particles[i];
        for (int axis = 0; axis < 3; axis++) {
            expected[3 * i + axis] = field_of(&particle, array)[axis];
            tolerance[3 * i + axis] = tolerance_of_atom(fluid, i, array);
        }
    }
    for (int64_t k = 0; k < count; k++) {
        // A doubt that has overflowed may be NaN.
        if (fluid->doubt->is_lost || isnan(tolerance[k])) tolerance[k] = INFINITY;
    }
    return true;
}

bool fluid_expect_observables(void *opaque, double expected[], double tolerance[], Error *error) {
    Fluid *fluid = opaque;
    double values[MD_OBSERVABLE_COUNT], doubts[MD_OBSERVABLE_COUNT];
    if (!fluid_find_forces(fluid, error)) return false;
    fluid_observe(fluid, values);
    doubt_observables(fluid, values, doubts);
    md_pack_observables(fluid->md, values, expected);
    md_pack_observables(fluid->md, doubts, tolerance);
    return true;
}
