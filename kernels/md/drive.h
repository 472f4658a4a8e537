// The global state of the thermostat, the barostat and the minimiser, which steers all atoms.
//
// Most steps need no sum over the atoms. Only a steered step does, which is the first of each interval: one thread
// calls `steer` with its sums before any atom moves. The box stretches in that step and in the interval's last, so that
// the piston does its work just where the pressure is known. After a change of the box, or any work from outside, one
// thread calls conclude_step.
#pragma once

#include "kernels/md/metric.h"
#include "kernels/md/thermostat.h"

// FIRE's constants.
enum { DOWNHILL_STEPS_BEFORE_GROWTH = 5, LONGEST_STEP_IN_DT = 10, SHORTEST_STEPS_IN_DT = 50 };
#define FIRST_MIXING 0.1
#define MIXING_DECAY 0.99
#define STEP_GROWTH 1.1

// What a step does besides velocity Verlet. It follows from the step's number, so no cut of a run can change it.
typedef struct {
    int64_t step;
    bool is_half_step_behind; // the stored velocities are, as always but at a start
    bool is_steered;
    bool stretches, was_stretched; // the barostat does, in this step and in the one before
    bool moves_box;                // that, or a deformation
} Phase;

POINTWISE Phase phase_at(const MdConstants *constants, int64_t step, bool is_half_step_behind) {
    const int interval = constants->thermostat.interval, place = interval > 1 ? (int)(step % interval) : 0;
    const bool has_piston = constants->barostat.is_on;
    const bool stretches = has_piston && (place == 0 || place == interval - 1);
    const Phase phase = {step,      is_half_step_behind,      constants->is_steered && place == 0,
                         stretches, has_piston && place <= 1, stretches || constants->deformation.is_on};
    return phase;
}

// The sums over all atoms that a steered step of dynamics needs.
enum {
    SUM_KINETIC,
    SUM_PUSH,   // of m a.a, in the middle scheme
    SUM_STRESS, // three for a barostat: see kick_piston
    STEERING_SUM_COUNT = SUM_STRESS + 3,
    SUM_OF_BATH =
        STEERING_SUM_COUNT, // each bath's kinetic energy; these are apart, since few kernels have a use for them
    SUM_COUNT = SUM_OF_BATH + MD_MAX_BATHS
};

// The box, and the stretch that led to it.
typedef struct {
    Metric metric;
    BarostatState half_step;
    FastReal length_of_unit[TRIANGLE_SIZE], units_of_length[TRIANGLE_SIZE]; // a unit is 2^-64 of an edge
    // Over half of the stretch, what a length and a body's velocity gain, as shares of themselves.
    FastReal growth[3], slowing[3];
} BoxMotion;

// The minimiser's next step: v = kept v + gained a, for `time`, which is 0 once it has converged.
typedef struct {
    FastReal kept, gained, time, per_top_speed;
} Descent;

typedef struct {
    BoxMotion present, next; // force boxes: of this state, and after the next step that moves the box
    double strain;           // the largest of the interval's stretches
    ThermostatState thermostat;
    FastReal heating; // see find_heating
    MinimiserState minimiser;
    Descent descent;
    ThermostatState baths[MD_MAX_BATHS];
    FastReal bath_heating[MD_MAX_BATHS];
} Drive;

POINTWISE Piston piston_of(const MdConstants *constants) {
    const Piston piston = {&constants->barostat, &constants->thermostat, constants->thermostat.interval * constants->dt,
                           constants->uniform_virial};
    return piston;
}

// An interval has two stretches, unless it is a single step.
POINTWISE double time_of_stretch(const MdConstants *constants) {
    const int interval = constants->thermostat.interval;
    return interval > 1 ? interval * constants->dt / 2 : constants->dt;
}

// The box with these edges, after `stretches` (0 or 1) at this strain rate. A resumed run must round as the first did.
ONE_COPY void set_box_motion(BoxMotion *box, const MdConstants *constants, const double old_edges[TRIANGLE_SIZE],
                             BarostatState half_step, int stretches) {
    double edges[TRIANGLE_SIZE], factor[3];
    for (int axis = 0; axis < 3; axis++) {
        const double growth = expm1(half_step.strain_rate[axis] * time_of_stretch(constants) / 2);
        box->growth[axis] = (FastReal)growth;
        box->slowing[axis] = (FastReal)(-growth / (1 + growth));
        factor[axis] = 1 + stretches * growth * (2 + growth);
    }
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) edges[k] = old_edges[k] * factor[ROW_OF(k)];
    box->metric = metric_for(constants, edges);
    box->half_step = half_step;
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        box->length_of_unit[k] = (FastReal)(0x1p-64 * box->metric.edges[k]);
        box->units_of_length[k] = (FastReal)(0x1p64 * box->metric.inverse[k]);
    }
}

// For the step from `step`, at the present strain rate. A steered step replaces it.
POINTWISE void prepare_next_box(Drive *drive, const MdConstants *constants, int64_t step) {
    double edges[TRIANGLE_SIZE];
    find_state_edges(constants, &drive->present.metric, step, edges);
    const bool stretches = !constants->deformation.is_on || phase_at(constants, step, true).stretches;
    set_box_motion(&drive->next, constants, edges, drive->present.half_step, stretches);
}

// The host's exp may round differently from the device's, so the gpu engine calls this on the device.
POINTWISE void resume_box_motion(Drive *drive, const MdConstants *constants, int64_t step) {
    set_box_motion(&drive->present, constants, drive->present.metric.edges, drive->present.half_step, 0);
    prepare_next_box(drive, constants, step);
}

// To be followed by resume_box_motion.
static inline Drive drive_of_state(const MdState *state) {
    Drive drive;
    memset(&drive, 0, sizeof drive);
    memcpy(drive.present.metric.edges, state->edges, sizeof state->edges);
    drive.present.half_step = state->barostat;
    drive.thermostat = state->thermostat;
    drive.minimiser = state->minimiser;
    memcpy(drive.baths, state->baths, sizeof drive.baths);
    return drive;
}

static inline void report_drive(const Drive *drive, MdStatus *status) {
    memcpy(status->edges, drive->present.metric.edges, sizeof status->edges);
    status->strain = drive->strain;
    status->thermostat = drive->thermostat;
    status->barostat = drive->present.half_step;
    status->minimiser = drive->minimiser;
    memcpy(status->baths, drive->baths, sizeof status->baths);
}

// Returns the energy that friction and noise have given the piston.
POINTWISE double shake_piston(Piston piston, int64_t step, BarostatState *state) {
    const Barostat *barostat = piston.barostat;
    FastReal normal[3];
    normal_vector(random_bits(piston.thermostat->seed, 0, step, RANDOM_FOR_BAROSTAT), normal);
    const double before = piston_energy(piston, state), loss = -expm1(-piston.time / barostat->damping);
    const double variance = loss * (2 - loss) * thermal_energy_at(piston.thermostat, step) / piston_inertia(piston);
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        if (!barostat->moves[axis]) continue;
        const double own = (double)(leading_axis(barostat, axis) == axis ? normal[axis] : normal[0]);
        state->strain_rate[axis] +=
            sqrt(variance / axes_moving_with(barostat, axis)) * own - loss * state->strain_rate[axis];
    }
    return piston_energy(piston, state) - before;
}

// Returns the work of the piston's friction and noise. A strain that is too large is recorded, but not applied, and
// conclude_step stops the run.
ONE_COPY double steer_box(Drive *drive, const MdConstants *constants, const double stress[3], Phase phase) {
    if (!constants->barostat.is_on) return 0;
    const Piston piston = piston_of(constants);
    double edges[TRIANGLE_SIZE];
    find_state_edges(constants, &drive->present.metric, phase.step, edges);
    const double volume = users_measure(constants, edges);
    BarostatState state = drive->present.half_step;
    BarostatState kick = {{0}};
    kick_piston(piston, stress, volume, phase.step, &kick);
    for (int axis = 0; phase.is_half_step_behind && axis < 3; axis++) state.strain_rate[axis] += kick.strain_rate[axis];
    const double work = shake_piston(piston, phase.step, &state);
    for (int axis = 0; axis < 3; axis++) state.strain_rate[axis] += kick.strain_rate[axis];

    drive->strain = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double strain = state.strain_rate[axis] * time_of_stretch(constants);
        if (!(fabs(strain) <= fabs(drive->strain))) drive->strain = strain;
    }
    if (fabs(drive->strain) <= MD_LARGEST_STRAIN) set_box_motion(&drive->next, constants, edges, state, 1);
    return work;
}

POINTWISE void steer_thermostat(Drive *drive, const MdConstants *constants, const double sums[STEERING_SUM_COUNT],
                                Phase phase) {
    drive->heating = find_heating(&drive->thermostat, sums[SUM_KINETIC], sums[SUM_PUSH], &constants->thermostat,
                                  constants->dt, phase.step);
}

// `outside` may be NULL.
POINTWISE void steer_baths(Drive *drive, const MdConstants *constants, const OutsideTerms *outside,
                           const double kinetic[MD_MAX_BATHS], Phase phase) {
    if (!outside) return;
    NOT_UNROLLED for (int b = 0; b < outside->bath_count; b++) {
        ThermostatState *state = &drive->baths[b];
        const FastReal heating = drive->bath_heating[b] =
            find_heating(state, kinetic[b], 0, &outside->baths[b].given.thermostat, constants->dt, phase.step);
        drive->thermostat.work += work_of_heating(kinetic[b], heating);
    }
}

// Before the atoms move in a steered step of dynamics. A GPU runs the two parts side by side.
POINTWISE void steer(Drive *drive, const MdConstants *constants, const OutsideTerms *outside,
                     const double sums[SUM_COUNT], Phase phase) {
    steer_thermostat(drive, constants, sums, phase);
    steer_baths(drive, constants, outside, sums + SUM_OF_BATH, phase);
    drive->thermostat.work += steer_box(drive, constants, sums + SUM_STRESS, phase);
}

POINTWISE void add_work_of_stretch(Drive *drive, const MdConstants *constants, Phase phase) {
    const Piston piston = piston_of(constants);
    double edges[TRIANGLE_SIZE], pushes[2][3];
    find_state_edges(constants, &drive->present.metric, phase.step, edges);
    find_outside_push(piston, users_measure(constants, edges), phase.step, pushes[0]);
    find_outside_push(piston, users_measure(constants, drive->next.metric.edges), phase.step, pushes[1]);
    for (int axis = 0; axis < 3; axis++)
        drive->thermostat.work += (pushes[0][axis] + pushes[1][axis]) / 2 * drive->next.half_step.strain_rate[axis] *
                                  time_of_stretch(constants);
}

// After the atoms have moved, with the work that was done on them. Returns whether the run must pause, because the box
// has changed too much.
ONE_COPY bool conclude_step(Drive *drive, const MdConstants *constants, Phase phase, double work) {
    drive->thermostat.work += work;
    if (!phase.moves_box) return false;
    if (!(fabs(drive->strain) <= MD_LARGEST_STRAIN)) return true;
    if (phase.stretches) add_work_of_stretch(drive, constants, phase);
    drive->present = drive->next;
    if (constants->deformation.is_on || (phase.is_steered && constants->thermostat.interval > 1))
        prepare_next_box(drive, constants, phase.step + 1);
    return has_outgrown_box(constants, &drive->present.metric);
}

// Before the atoms move in each step of a minimiser.
POINTWISE void steer_minimiser(Drive *drive, const MdConstants *constants, const double totals[TOTAL_COUNT]) {
    MinimiserState *state = &drive->minimiser;
    if (sqrt(totals[TOTAL_FORCE_SQUARES] / constants->own_count) <= constants->minimiser.force_tolerance)
        state->has_converged = 1;
    drive->descent.time = 0;
    if (state->has_converged != 0) return;
    if (state->dt == 0) state->dt = constants->dt, state->mixing = FIRST_MIXING;
    double kept = 0, mixed = 0;
    if (totals[TOTAL_POWER] >= 0) {
        kept = 1 - state->mixing;
        mixed = state->mixing * sqrt(2 * totals[TOTAL_KINETIC] / totals[TOTAL_PUSH]);
        if (++state->downhill_steps > DOWNHILL_STEPS_BEFORE_GROWTH) {
            state->dt = fmin(state->dt * STEP_GROWTH, LONGEST_STEP_IN_DT * constants->dt);
            state->mixing *= MIXING_DECAY;
        }
    } else {
        state->dt = fmax(state->dt / 2, constants->dt / SHORTEST_STEPS_IN_DT);
        state->mixing = FIRST_MIXING;
        state->downhill_steps = 0;
    }
    drive->descent.kept = (FastReal)kept;
    drive->descent.gained = (FastReal)(mixed + state->dt);
    drive->descent.time = (FastReal)state->dt;
    drive->descent.per_top_speed = (FastReal)(state->dt / constants->minimiser.longest_move);
}
