// The general step, for a body: one atom, or a cluster that constraints hold together. docs/md-protocols.md has the
// equations.
//
// The arithmetic is in FastReal, and works out only changes: of each velocity, and of each position. Those are added to
// the state at its own precision, so `mixed` uses double just for that addition.
#pragma once

#include "kernels/md/constraints/outside.h"
#include "kernels/md/drive.h"
#include "kernels/md/motion.h"

POINTWISE void add_velocity(Body *body, int k, int axis, FastReal change) {
    body->velocity[k][axis] += change;
    body->gain[k][axis] += change;
}

POINTWISE void kick_body(Body *body, BodyForm form, FastReal time) {
    FOR_EACH_COMPONENT(form) add_velocity(body, k, axis, time * body->mobility[k] * body->force[k][axis]);
}

POINTWISE void find_centre_velocity(Body *body, BodyForm form, FastReal centre[3]) {
    AtomVectors velocities;
    gather(form, atoms_in(form), body->velocity, velocities);
    at_centre(body, form, velocities, centre);
}

POINTWISE void slow_centre(Body *body, BodyForm form, const BoxMotion *box) {
    FastReal centre[3];
    find_centre_velocity(body, form, centre);
    FOR_EACH_COMPONENT(form) add_velocity(body, k, axis, box->slowing[axis] * centre[axis]);
}

POINTWISE void find_arms(Body *body, BodyForm form, const BoxMotion *box) {
    uint64_t first[3];
    FOR_EACH_AXIS first[axis] = OF_MEMBER(form, body->atoms, 0, .position[axis]);
    FOR_EACH_OWN(k, form) {
        FastReal units[3];
        FOR_EACH_AXIS units[axis] = (FastReal)(int64_t)(body->atoms[k].position[axis] - first[axis]);
        const FastReal arm[3] = TRIANGLE_TIMES(box->length_of_unit, units);
        FOR_EACH_AXIS body->arm[k][axis] = form != LONE_ATOM && has_member(body, form, k) ? arm[axis] : 0;
    }
    gather(form, places_in(form), body->arm, body->arms);
    find_sides(form, body->arms, body->held.sides);
}

POINTWISE void spread_site_force(Body *body) {
    FOR_EACH_AXIS {
        const FastReal force = OF_MEMBER(WATER, body->force, SITE_OF_WATER, [axis]), weight = body->site_weight;
        FOR_EACH_OWN(k, WATER) {
            const int place = place_of(body, WATER, k);
            body->force[k][axis] += force * (place == 0 ? 1 - 2 * weight : place == SITE_OF_WATER ? -1 : weight);
        }
    }
}

// Finishes the last step, which brings the velocities up to the present one. What they do along the sides is left:
// the next move's constraints take that out anyway, so only a measurement needs project_velocities.
POINTWISE void catch_up(Body *body, BodyForm form, const MdConstants *constants, const Drive *drive, Phase phase) {
    FOR_EACH_COMPONENT(form) body->velocity[k][axis] = (FastReal)body->atoms[k].velocity[axis], body->gain[k][axis] = 0;
    if (form == WATER) spread_site_force(body);
    if (body->outside) feel_surroundings(body, form);
    find_arms(body, form, &drive->present);
    if (!phase.is_half_step_behind || constants->minimiser.is_on) return;
    kick_body(body, form, constants->fast_dt / 2);
    if (phase.was_stretched) slow_centre(body, form, &drive->present);
}

// What would stop the thread's own velocities or accelerations from stretching a side.
POINTWISE void find_projection(Body *body, BodyForm form, AtomVectors rates, AtomVectors change) {
    AtomVectors all_rates, all_changes = {{0}};
    gather(form, atoms_in(form), rates, all_rates);
    project_rates(&body->held, form, all_rates, all_changes);
    pick(body, form, all_changes, change);
}

POINTWISE void project(Body *body, BodyForm form, AtomVectors rates) {
    if (form == LONE_ATOM) return;
    AtomVectors change = {{0}};
    find_projection(body, form, rates, change);
    FOR_EACH_COMPONENT(form) rates[k][axis] += change[k][axis];
}

POINTWISE void project_velocities(Body *body, BodyForm form) {
    if (form == LONE_ATOM) return;
    AtomVectors change = {{0}};
    find_projection(body, form, body->velocity, change);
    FOR_EACH_COMPONENT(form) add_velocity(body, k, axis, change[k][axis]);
}

POINTWISE void find_accelerations(Body *body, BodyForm form, AtomVectors acceleration) {
    FOR_EACH_COMPONENT(form) acceleration[k][axis] = body->mobility[k] * body->force[k][axis];
    project(body, form, acceleration);
}

// Langevin's friction and noise for one step. `change` gets what they add to the velocities, and the energy that they
// add is returned.
POINTWISE FastReal stir_body(Body *body, BodyForm form, const MdConstants *constants, int64_t step,
                             AtomVectors change) {
    FastReal energy = langevin_noise_energy(&constants->thermostat, &constants->langevin, step);
    FastReal loss = constants->langevin.loss;
    const int bath = bath_of(body);
    if (bath != NO_BATH) {
        const BathTerms *own = &body->outside->baths[bath];
        energy = langevin_noise_energy(&own->given.thermostat, &own->langevin, step);
        loss = own->langevin.loss;
    }
    FOR_EACH_OWN(k, form) {
        FastReal normal[3] = {0};
        if (body->mobility[k] > 0)
            normal_vector(random_bits(constants->thermostat.seed, body->atoms[k].index, step, RANDOM_FOR_LANGEVIN),
                          normal);
        const FastReal spread = FAST_MATH(sqrt)(energy * body->mobility[k]);
        FOR_EACH_AXIS change[k][axis] =
            is_heated(body, form, bath, axis) ? spread * normal[axis] - loss * body->velocity[k][axis] : 0;
    }
    project(body, form, change);
    FastReal work = 0;
    FOR_EACH_COMPONENT(form) {
        work += body->inertia[k] * change[k][axis] * (body->velocity[k][axis] + change[k][axis] / 2);
        add_velocity(body, k, axis, change[k][axis]);
    }
    return work;
}

POINTWISE void scale_velocities_of(Body *body, BodyForm form, const Drive *drive) {
    const int bath = bath_of(body);
    const FastReal heating = bath == NO_BATH ? drive->heating : drive->bath_heating[bath];
    FOR_EACH_COMPONENT(form)
        add_velocity(body, k, axis, is_heated(body, form, bath, axis) ? heating * body->velocity[k][axis] : 0);
}

// Parts 2 and 3 of a step of dynamics. Returns Langevin's work.
POINTWISE FastReal accelerate_body(Body *body, BodyForm form, const MdConstants *constants, const Drive *drive,
                                   Phase phase, AtomVectors move) {
    const FastReal dt = constants->fast_dt;
    const bool is_langevin = constants->is_stirred;
    const bool is_stirred_last = is_langevin && constants->is_middle;
    if (phase.is_steered && constants->thermostat.kind != THERMOSTAT_LANGEVIN) scale_velocities_of(body, form, drive);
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
    FOR_EACH_COMPONENT(form) move[k][axis] = (body->velocity[k][axis] - lag * stirring[k][axis]) * dt;
    if (form == LONE_ATOM && body->outside) {
        const OutsideVector carried = held_velocity(body, form);
        FOR_EACH_AXIS move[0][axis] += carried.along[axis] * dt;
    }
    return work;
}

// FIRE's new velocities replace the atoms' own.
POINTWISE void turn_downhill(Body *body, BodyForm form, const Drive *drive, AtomVectors move) {
    AtomVectors acceleration;
    project_velocities(body, form);
    find_accelerations(body, form, acceleration);
    FOR_EACH_COMPONENT(form)
        body->velocity[k][axis] =
            drive->descent.kept * body->velocity[k][axis] + drive->descent.gained * acceleration[k][axis];
    AtomVectors excess; // of each atom's move over the limit
    gather(form, atoms_in(form), body->velocity, excess);
    FastReal excess_squared = 1;
    FOR_EACH_ATOM(place, form) {
        FOR_EACH_AXIS excess[place][axis] *= drive->descent.per_top_speed;
        excess_squared = FAST_MATH(fmax)(excess_squared, dot(excess[place], excess[place]));
    }
    const FastReal share = 1 / FAST_MATH(sqrt)(excess_squared);
    FOR_EACH_COMPONENT(form) {
        body->atoms[k].velocity[axis] = 0;
        body->gain[k][axis] = share * body->velocity[k][axis];
        move[k][axis] = body->gain[k][axis] * drive->descent.time;
    }
}

// The site goes to its place between the water's atoms, wherever rounding has left it.
POINTWISE void find_site_move(const Body *body, AtomVectors moves) {
    FOR_EACH_AXIS {
        const FastReal arms = body->arms[1][axis] + body->arms[2][axis];
        const FastReal arms_move = moves[1][axis] + moves[2][axis] - 2 * moves[0][axis];
        moves[SITE_OF_WATER][axis] = (body->site_weight * arms - body->arms[SITE_OF_WATER][axis]) +
                                     (moves[0][axis] + body->site_weight * arms_move);
    }
}

// Corrects `move` for the constraints, and adds their impulses to the velocities. `moves` gets the whole body's.
// Returns false for a runaway.
POINTWISE bool constrain_move(Body *body, BodyForm form, const MdConstants *constants, FastReal time, AtomVectors move,
                              AtomVectors moves) {
    AtomVectors corrections = {{0}}, correction;
    gather(form, atoms_in(form), move, moves);
    bool is_sound = correct_move(&body->held, form, moves, corrections);
    FOR_EACH_ATOM(place, form) {
        FOR_EACH_AXIS moves[place][axis] += form == LONE_ATOM ? 0 : corrections[place][axis];
        is_sound &= dot(moves[place], moves[place]) < constants->longest_move_squared;
    }
    if (form == LONE_ATOM) return is_sound;
    if (form == WATER) find_site_move(body, moves);
    pick(body, form, moves, move);
    pick(body, form, corrections, correction);
    // A bias here would spin the cluster up or down.
    FOR_EACH_COMPONENT(form) body->gain[k][axis] += quotient(correction[k][axis], time);
    return is_sound;
}

// Fractional coordinates stretch with the box, but a cluster must not. So this makes `move` the displacement beyond
// that stretch.
POINTWISE void carry_with_box(Body *body, BodyForm form, const BoxMotion *box, AtomVectors moves, AtomVectors move) {
    FastReal centre_move[3], centre[3];
    at_centre(body, form, moves, centre_move);
    at_centre(body, form, body->arms, centre);
    FOR_EACH_COMPONENT(form) {
        const FastReal growth = box->growth[axis];
        move[k][axis] += growth * (centre_move[axis] - (2 + growth) * (body->arm[k][axis] - centre[axis]));
    }
}

// What a step does to the thread's own atoms from outside.
typedef struct {
    FastReal stirring, driving;
} StepWork;

// The rest of a step, from a body that has caught up to the next state of the thread's own atoms. All threads of a body
// agree on a runaway.
POINTWISE Drift move_body(Body *body, BodyForm form, const Anchor anchors[], const MdConstants *constants,
                          const Drive *drive, Phase phase, int32_t *images, StepWork *work) {
    const bool minimises = constants->minimiser.is_on;
    if (minimises && drive->descent.time == 0) {
        FOR_EACH_COMPONENT(form) body->atoms[k].velocity[axis] = 0;
        return DRIFT_NEAR;
    }
    AtomVectors move, moves;
    if (minimises) {
        turn_downhill(body, form, drive, move);
    } else {
        work->stirring = accelerate_body(body, form, constants, drive, phase, move);
    }
    if (!constrain_move(body, form, constants, minimises ? drive->descent.time : constants->fast_dt, move, moves))
        return DRIFT_RUNAWAY;
    if (body->outside && !minimises) work->driving = driving_work(body, form, move);
    const BoxMotion *box = phase.moves_box ? &drive->next : &drive->present;
    if (phase.stretches) carry_with_box(body, form, box, moves, move);

    bool is_stale = false, is_lost = false;
    FOR_EACH_MEMBER(k, body, form) {
        const FastReal exact[3] = TRIANGLE_TIMES(box->units_of_length, move[k]);
        int64_t units[3] = {(int64_t)exact[0], (int64_t)exact[1], (int64_t)exact[2]};
        if (!is_site(body, form, k)) FOR_EACH_AXIS body->atoms[k].velocity[axis] += (Real)body->gain[k][axis];
        if (form == LONE_ATOM && body->outside) reflect_move(body, units);
        is_stale |= shift_atom(&body->atoms[k], units, &anchors[k], &constants->grid, box->metric.stale_move_squared,
                               images) == DRIFT_STALE;
        is_lost |= body->outside && has_escaped(body->outside, probe_of(body, k));
    }
    return is_lost ? DRIFT_ESCAPED : is_stale ? DRIFT_STALE : DRIFT_NEAR;
}
