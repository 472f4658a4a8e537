// What is measured of a body that has caught up with the present step: the sums that steer a step, the totals of a
// measurement, and its atoms' rows of a field.
#pragma once

#include "kernels/md/constraints/body.h"

// The thread's part in the pressure tensor, times the volume, is the sum of the outer products of these pairs. The
// first two are zero unless it leads the body.
typedef struct {
    FastReal momentum[3], velocity[3]; // of the centre
    FastReal impulse[3], kick[3];      // of half a step; zero unless the scheme is the middle one
    AtomVectors inwards;               // from each of its own atoms to the centre, which goes with the atom's force
} BodyStress;

POINTWISE BodyStress stress_of(Body *body, BodyForm form, const MdConstants *constants) {
    BodyStress stress;
    AtomVectors forces;
    FastReal inertia = 0, centre[3];
    const FastReal time = constants->is_middle ? constants->fast_dt / 2 : 0, share = leads_body(body, form) ? 1 : 0;
    FOR_EACH_ATOM(place, form) inertia += body->inertias[place];
    find_centre_velocity(body, form, stress.velocity);
    at_centre(body, form, body->arms, centre);
    gather(form, atoms_in(form), body->force, forces);
    FOR_EACH_AXIS {
        FastReal impulse = 0;
        FOR_EACH_ATOM(place, form) impulse += time * forces[place][axis];
        stress.momentum[axis] = share * inertia * stress.velocity[axis];
        stress.impulse[axis] = share * impulse;
        stress.kick[axis] = impulse * reciprocal(inertia);
        FOR_EACH_OWN(k, form) stress.inwards[k][axis] = centre[axis] - body->arm[k][axis];
    }
    return stress;
}

POINTWISE void add_steering_sums(Body *body, BodyForm form, const MdConstants *constants,
                                 FastReal sums[STEERING_SUM_COUNT]) {
    project_velocities(body, form);
    FOR_EACH_OWN(k, form) sums[SUM_KINETIC] += body->inertia[k] * dot(body->velocity[k], body->velocity[k]) / 2;
    if (constants->is_middle) {
        AtomVectors acceleration;
        find_accelerations(body, form, acceleration);
        FOR_EACH_OWN(k, form) sums[SUM_PUSH] += body->inertia[k] * dot(acceleration[k], acceleration[k]);
    }
    if (!constants->barostat.is_on) return;
    const BodyStress stress = stress_of(body, form, constants);
    FOR_EACH_AXIS {
        FastReal sum = stress.momentum[axis] * stress.velocity[axis] + stress.impulse[axis] * stress.kick[axis];
        FOR_EACH_OWN(k, form) sum += form == LONE_ATOM ? 0 : stress.inwards[k][axis] * body->force[k][axis];
        sums[SUM_STRESS + axis] += sum;
    }
}

// After add_steering_sums: the kinetic energy that the thermostat of the body's bath acts on.
POINTWISE FastReal kinetic_in_bath(const Body *body, BodyForm form, int bath) {
    FastReal kinetic = 0;
    FOR_EACH_COMPONENT(form) {
        if (is_heated(body, form, bath, axis))
            kinetic += body->inertia[k] * body->velocity[k][axis] * body->velocity[k][axis] / 2;
    }
    return kinetic;
}

POINTWISE double exact_velocity(const Body *body, int k, int axis) {
    return (double)body->atoms[k].velocity[axis] + (double)body->gain[k][axis];
}

// Adds the symmetric part of a (x) b.
#define ADD_OUTER_PRODUCT(tensor, a, b)                                                                                \
    UNROLLED for (int entry = 0; entry < TRIANGLE_SIZE; entry++)(tensor)[entry] +=                                     \
        ((double)(a)[ROW_OF(entry)] * (double)(b)[COLUMN_OF(entry)] +                                                  \
         (double)(a)[COLUMN_OF(entry)] * (double)(b)[ROW_OF(entry)]) /                                                 \
        2

// In double, since a minimiser's sums of squares can pass the range of a float.
POINTWISE void add_body_totals(Body *body, BodyForm form, const MdConstants *constants, const MdTables *tables,
                               double totals[TOTAL_COUNT]) {
    AtomVectors acceleration;
    project_velocities(body, form);
    find_accelerations(body, form, acceleration);
    const BodyStress stress = stress_of(body, form, constants);
    FOR_EACH_MEMBER(k, body, form) {
        const double inertia = tables->bodies ? (double)body->inertia[k] : type_of(tables, &body->atoms[k])->inertia;
        double velocity[3], momentum[3];
        OutsideShare share;
        FOR_EACH_AXIS {
            const double force = inertia * (double)acceleration[k][axis];
            velocity[axis] = exact_velocity(body, k, axis);
            momentum[axis] = inertia * velocity[axis];
            totals[TOTAL_MOMENTUM + axis] += momentum[axis];
            totals[TOTAL_KINETIC] += momentum[axis] * velocity[axis] / 2;
            const double hidden = constants->is_middle ? constants->dt * constants->dt / 8 : 0;
            share.force[axis] = (double)(body->force[k][axis] + body->resisted[axis]);
            share.heat[axis] = momentum[axis] * velocity[axis] / 2 + hidden * force * (double)acceleration[k][axis];
            totals[TOTAL_POWER] += force * velocity[axis];
            totals[TOTAL_PUSH] += force * (double)acceleration[k][axis];
            totals[TOTAL_FORCE_SQUARES] += force * force;
            if (form != LONE_ATOM)
                totals[TOTAL_INNER_VIRIAL] += (double)stress.inwards[k][axis] * (double)body->force[k][axis];
        }
        if (body->outside) add_outside_totals(body->outside, probe_of(body, k), share, totals);
        if (form == LONE_ATOM) {
            ADD_OUTER_PRODUCT(totals + TOTAL_FLUX_TENSOR, momentum, velocity);
        } else {
            ADD_OUTER_PRODUCT(totals + TOTAL_FLUX_TENSOR, stress.inwards[k], body->force[k]);
        }
    }
    if (form != LONE_ATOM) ADD_OUTER_PRODUCT(totals + TOTAL_FLUX_TENSOR, stress.momentum, stress.velocity);
    if (constants->is_middle) ADD_OUTER_PRODUCT(totals + TOTAL_FLUX_TENSOR, stress.impulse, stress.kick);
}

// The position, the velocity or the force, into `values`, which starts at atom index `first`. A virtual site has
// neither a velocity nor, once it has passed it on, a force.
POINTWISE void export_rows_of_body(Body *body, BodyForm form, const MdConstants *constants, const Drive *drive,
                                   MdField field, int64_t first, int64_t count, double *values) {
    if (field == FIELD_VELOCITY) project_velocities(body, form);
    const OutsideVector carried = held_velocity(body, form);
    FOR_EACH_MEMBER(k, body, form) {
        const Atom *atom = &body->atoms[k];
        if (!is_in_rows(atom, first, count)) continue;
        double fraction[3];
        FOR_EACH_AXIS fraction[axis] = 0x1p-53 * (double)(int64_t)(atom->position[axis] >> 11);
        const double relative[3] = TRIANGLE_TIMES(drive->present.metric.edges, fraction);
        FOR_EACH_AXIS {
            values[3 * (atom->index - first) + axis] =
                field == FIELD_POSITION   ? constants->box.origin[axis] + relative[axis]
                : is_site(body, form, k)  ? 0
                : field == FIELD_VELOCITY ? exact_velocity(body, k, axis) + (double)carried.along[axis]
                                          : (double)body->force[k][axis];
        }
    }
}
