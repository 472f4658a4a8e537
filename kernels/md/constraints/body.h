// The general step, for a body: one atom, or a cluster that constraints hold together. docs/md-protocols.md has the
// equations.
//
// The arithmetic is in FastReal, and works out only changes: of each velocity, and of each position. Those are added to
// the state at its own precision, so `mixed` uses double just for that addition.
#pragma once

#include "kernels/md/constraints/rattle.h"
#include "kernels/md/drive.h"
#include "kernels/md/motion.h"

enum { SITE_OF_WATER = 3 }; // the place of a water's virtual site among its atoms

// An engine calls describe_body, fills in `atoms` and `force` wherever has_member, and then calls catch_up.
typedef struct {
    int member_count; // with any virtual site
    Atom atoms[MAX_CLUSTER_ATOMS];
    AtomVectors force;
    FastReal inertia[MAX_CLUSTER_ATOMS], site_weight;
    Constraints held;
    AtomVectors arm;            // from the first atom
    AtomVectors velocity, gain; // `gain` is what `velocity` has gained over the atom's own
} Body;

#define FOR_EACH_MEMBER(k, body, form)                                                                                 \
    UNROLLED for (int k = 0; (k) < atoms_in(form) + ((form) == WATER); (k)++) if (has_member(body, form, k))

POINTWISE bool has_member(const Body *body, BodyForm form, int k) {
    return k < (form == STAR ? 2 : atoms_in(form)) || k < body->member_count;
}

// Waters come first in the table of bodies, and then stars.
POINTWISE BodyForm form_of_body(const MdTables *tables, int64_t index) {
    return index < tables->water_count ? WATER : index < tables->cluster_count ? STAR : LONE_ATOM;
}

POINTWISE void describe_body(Body *body, BodyForm form, const BodyTerms *terms) {
    UNROLLED for (int k = 2; k < atoms_in(form) + (form == WATER); k++) { // those that it may lack
        Atom *atom = &body->atoms[k];
        atom->index = atom->kind = 0;
        FOR_EACH_AXIS atom->position[axis] = 0, atom->velocity[axis] = 0, body->force[k][axis] = 0;
    }
    body->member_count = terms->member_count;
    body->site_weight = terms->site_weight;
    body->held.count = terms->side_count;
    FOR_EACH_ATOM (k, form)
        body->inertia[k] = terms->inertia[k];
    FOR_EACH_SIDE (c, form)
        body->held.length_squared[c] = terms->length_squared[c];
}

// For a model without a table of bodies, in place of describe_body and the filling in.
POINTWISE void make_lone_body(Body *body, const MdTables *tables, const Atom *atom, const FastReal force[3]) {
    body->atoms[0] = *atom;
    body->inertia[0] = type_of(tables, atom)->fast_inertia;
    FOR_EACH_AXIS body->force[0][axis] = force[axis];
}

POINTWISE FastReal inertia_of(const Body *body, BodyForm form) {
    FastReal sum = body->inertia[0];
    UNROLLED for (int k = 1; k < atoms_in(form); k++) sum += body->inertia[k];
    return sum;
}

// The mean, weighted by mass.
POINTWISE void at_centre(const Body *body, BodyForm form, AtomVectors vectors, FastReal centre[3]) {
    const FastReal per_inertia = 1 / inertia_of(body, form);
    FOR_EACH_AXIS {
        FastReal moment = 0;
        FOR_EACH_ATOM (k, form)
            moment += body->inertia[k] * vectors[k][axis];
        centre[axis] = form == LONE_ATOM ? vectors[0][axis] : moment * per_inertia;
    }
}

POINTWISE void add_velocity(Body *body, int k, int axis, FastReal change) {
    body->velocity[k][axis] += change;
    body->gain[k][axis] += change;
}

POINTWISE void kick_body(Body *body, BodyForm form, FastReal time) {
    FOR_EACH_COMPONENT (form)
        add_velocity(body, k, axis, time * body->held.mobility[k] * body->force[k][axis]);
}

POINTWISE void slow_centre(Body *body, BodyForm form, const BoxMotion *box) {
    FastReal centre[3];
    at_centre(body, form, body->velocity, centre);
    FOR_EACH_COMPONENT (form)
        add_velocity(body, k, axis, box->slowing[axis] * centre[axis]);
}

POINTWISE void find_arms(Body *body, BodyForm form, const BoxMotion *box) {
    FOR_EACH_ATOM (k, form) {
        FastReal units[3] = {0};
        if (k > 0 && has_member(body, form, k)) {
            FOR_EACH_AXIS units[axis] =
                (FastReal)(int64_t)(body->atoms[k].position[axis] - body->atoms[0].position[axis]);
        }
        const FastReal arm[3] = TRIANGLE_TIMES(box->length_of_unit, units);
        FOR_EACH_AXIS body->arm[k][axis] = k == 0 ? 0 : arm[axis];
    }
    find_sides(form, body->arm, body->held.sides);
}

POINTWISE void spread_site_force(Body *body) {
    FOR_EACH_AXIS {
        const FastReal force = body->force[SITE_OF_WATER][axis], share = body->site_weight * force;
        body->force[0][axis] += force - 2 * share;
        body->force[1][axis] += share;
        body->force[2][axis] += share;
    }
}

// Finishes the last step, which brings the velocities up to the present one. What they do along the sides is left:
// the next move's constraints take that out anyway, so only a measurement needs project_velocities.
POINTWISE void catch_up(Body *body, BodyForm form, const MdConstants *constants, const Drive *drive, Phase phase) {
    FOR_EACH_ATOM (k, form) {
        body->held.mobility[k] = has_member(body, form, k) ? 1 / body->inertia[k] : 0;
        FOR_EACH_AXIS body->velocity[k][axis] = (FastReal)body->atoms[k].velocity[axis], body->gain[k][axis] = 0;
    }
    if (form == WATER && has_member(body, form, SITE_OF_WATER)) spread_site_force(body);
    find_arms(body, form, &drive->present);
    if (!phase.is_half_step_behind || constants->minimiser.is_on) return;
    kick_body(body, form, constants->fast_dt / 2);
    if (phase.was_stretched) slow_centre(body, form, &drive->present);
}

POINTWISE void project_velocities(Body *body, BodyForm form) {
    if (form == LONE_ATOM) return;
    AtomVectors change = {{0}};
    project_rates(&body->held, form, body->velocity, change);
    FOR_EACH_COMPONENT (form)
        add_velocity(body, k, axis, change[k][axis]);
}

POINTWISE void find_accelerations(Body *body, BodyForm form, AtomVectors acceleration) {
    FOR_EACH_COMPONENT (form)
        acceleration[k][axis] = body->held.mobility[k] * body->force[k][axis];
    project_rates(&body->held, form, acceleration, acceleration);
}

// Langevin's friction and noise for one step. `change` gets what they add to the velocities, and the energy that they
// add is returned.
POINTWISE FastReal stir_body(Body *body, BodyForm form, const MdConstants *constants, int64_t step,
                             AtomVectors change) {
    const FastReal energy = langevin_noise_energy(constants, step);
    FOR_EACH_ATOM (k, form) {
        FastReal normal[3] = {0};
        if (has_member(body, form, k))
            normal_vector(random_bits(constants->thermostat.seed, body->atoms[k].index, step, RANDOM_FOR_LANGEVIN),
                          normal);
        const FastReal spread = FAST_MATH(sqrt)(energy * body->held.mobility[k]);
        FOR_EACH_AXIS change[k][axis] = spread * normal[axis] - constants->langevin_loss * body->velocity[k][axis];
    }
    project_rates(&body->held, form, change, change);
    FastReal work = 0;
    FOR_EACH_COMPONENT (form) {
        work += body->inertia[k] * change[k][axis] * (body->velocity[k][axis] + change[k][axis] / 2);
        add_velocity(body, k, axis, change[k][axis]);
    }
    return work;
}

// Parts 2 and 3 of a step of dynamics. Returns Langevin's work.
POINTWISE FastReal accelerate_body(Body *body, BodyForm form, const MdConstants *constants, const Drive *drive,
                                   Phase phase, AtomVectors move) {
    const FastReal dt = constants->fast_dt;
    const bool is_langevin = constants->thermostat.kind == THERMOSTAT_LANGEVIN;
    const bool is_stirred_last = is_langevin && constants->is_middle;
    if (phase.is_steered && !is_langevin) {
        FOR_EACH_COMPONENT (form)
            add_velocity(body, k, axis, drive->heating * body->velocity[k][axis]);
    }
    // Two turns of a loop, so that the code of the noise is there only once.
    AtomVectors stirring = {{0}};
    FastReal work = 0;
    const int first_turn = is_langevin && !is_stirred_last ? 0 : 1;
    NOT_UNROLLED for (int turn = first_turn; turn < 2; turn++) {
        if (turn == 1 && phase.stretches) slow_centre(body, form, &drive->next);
        if (turn == 1) kick_body(body, form, dt / 2);
        if (turn == 0 || is_stirred_last) work = stir_body(body, form, constants, phase.step, stirring);
    }
    // In the middle scheme, half of the drift comes before the noise.
    const FastReal lag = is_stirred_last ? (FastReal)0.5 : 0;
    FOR_EACH_COMPONENT (form)
        move[k][axis] = (body->velocity[k][axis] - lag * stirring[k][axis]) * dt;
    return work;
}

// FIRE's new velocities replace the atoms' own.
POINTWISE void turn_downhill(Body *body, BodyForm form, const Drive *drive, AtomVectors move) {
    AtomVectors acceleration;
    project_velocities(body, form);
    find_accelerations(body, form, acceleration);
    FastReal excess_squared = 1; // of the longest move over its limit
    FOR_EACH_ATOM (k, form) {
        FastReal excess[3];
        FOR_EACH_AXIS {
            body->velocity[k][axis] =
                drive->descent.kept * body->velocity[k][axis] + drive->descent.gained * acceleration[k][axis];
            excess[axis] = body->velocity[k][axis] * drive->descent.per_top_speed;
        }
        excess_squared = FAST_MATH(fmax)(excess_squared, dot(excess, excess));
    }
    const FastReal share = 1 / FAST_MATH(sqrt)(excess_squared);
    FOR_EACH_COMPONENT (form) {
        body->atoms[k].velocity[axis] = 0;
        body->gain[k][axis] = share * body->velocity[k][axis];
        move[k][axis] = body->gain[k][axis] * drive->descent.time;
    }
}

// Fractional coordinates stretch with the box, but a cluster must not. So this makes `move` the displacement beyond
// that stretch.
POINTWISE void carry_with_box(Body *body, BodyForm form, const BoxMotion *box, AtomVectors move) {
    FastReal centre_move[3], centre[3];
    at_centre(body, form, move, centre_move);
    at_centre(body, form, body->arm, centre);
    FOR_EACH_COMPONENT (form) {
        const FastReal growth = box->growth[axis];
        move[k][axis] += growth * (centre_move[axis] - (2 + growth) * (body->arm[k][axis] - centre[axis]));
    }
}

// To its place between the water's atoms, which have moved. That is linear, and so the same in fractions of the edges.
POINTWISE void find_site_move(const Body *body, int64_t units[3]) {
    const Atom *atoms = body->atoms;
    FOR_EACH_AXIS {
        const uint64_t oxygen = atoms[0].position[axis];
        const int64_t arms = (int64_t)(atoms[1].position[axis] + atoms[2].position[axis] - 2 * oxygen);
        units[axis] = (int64_t)(oxygen + (uint64_t)(int64_t)(body->site_weight * (FastReal)arms) -
                                atoms[SITE_OF_WATER].position[axis]);
    }
}

// The rest of a step, from a body that has caught up to its atoms' next state. `work` gets Langevin's.
POINTWISE Drift move_body(Body *body, BodyForm form, const Anchor anchors[], const MdConstants *constants,
                          const Drive *drive, Phase phase, int32_t *images, FastReal *work) {
    const bool minimises = constants->minimiser.is_on;
    if (minimises && drive->descent.time == 0) {
        FOR_EACH_COMPONENT (form)
            body->atoms[k].velocity[axis] = 0;
        return DRIFT_NEAR;
    }
    AtomVectors move, correction = {{0}};
    if (minimises) {
        turn_downhill(body, form, drive, move);
    } else {
        *work = accelerate_body(body, form, constants, drive, phase, move);
    }
    bool is_sound = correct_move(&body->held, form, move, correction);
    const FastReal per_time = 1 / (minimises ? drive->descent.time : constants->fast_dt);
    FOR_EACH_ATOM (k, form) {
        FOR_EACH_AXIS {
            if (form == LONE_ATOM) continue;
            move[k][axis] += correction[k][axis];
            body->gain[k][axis] += correction[k][axis] * per_time;
        }
        is_sound &= dot(move[k], move[k]) < constants->longest_move_squared;
    }
    if (!is_sound) return DRIFT_RUNAWAY;
    const BoxMotion *box = phase.stretches ? &drive->next : &drive->present;
    if (phase.stretches) carry_with_box(body, form, box, move);

    bool is_stale = false;
    FOR_EACH_MEMBER (k, body, form) {
        int64_t units[3];
        if (k < atoms_in(form)) {
            const FastReal exact[3] = TRIANGLE_TIMES(box->units_of_length, move[k]);
            FOR_EACH_AXIS {
                units[axis] = (int64_t)exact[axis];
                body->atoms[k].velocity[axis] += (Real)body->gain[k][axis];
            }
        } else {
            find_site_move(body, units);
        }
        is_stale |= shift_atom(&body->atoms[k], units, &anchors[k], &constants->grid, box->metric.stale_move_squared,
                               images) == DRIFT_STALE;
    }
    return is_stale ? DRIFT_STALE : DRIFT_NEAR;
}
