// Putting a system into the deck's start, or into a stored state.
#include "validation/reference/md/judge.h"

#include <inttypes.h>
#include <string.h>

void take_stage_model(System *system, int stage, const Box *box) {
    const Box kept = *box; // it may be the old model's
    system->model = md_model_of_stage(system->md, stage, kept.edges);
    system->model.box = kept;
}

// The arrays hold all atoms of the problem if `is_whole`, and otherwise just the system's. Values that a pending part
// of the last step is yet to change are not loaded.
static bool load(System *system, const MdState *state, bool is_whole, Error *error) {
    Box box = system->md->model.box;
    memcpy(box.edges, state->edges, sizeof box.edges);
    memcpy(box.origin, state->origin, sizeof box.origin);
    take_stage_model(system, md_stage_at(system->md, state->step), &box);
    if (!is_whole && (system->md->problem.arrays[MD_BOX_EDGES].roles & ROLE_STATE) &&
        !md_check_box(system->md, state->edges, 0, state->step, error))
        return false;
    double largest_coordinate = 0;
    for (int64_t i = 0; i < system->count; i++) {
        Particle *particle = &system->particles[i];
        const int64_t first = 3 * (is_whole ? particle->atom_index : i);
        for (int axis = 0; axis < 3; axis++) {
            particle->position[axis] = state->position[first + axis];
            particle->image[axis] = state->image[first + axis];
            if (system->pending != PENDING_KICK)
                particle->velocity[axis] = is_held(system, particle, axis) ? 0 : state->velocity[first + axis];
        }
        if (!isfinite(length_of(particle->position) + length_of(particle->velocity))) {
            return FAIL(error, "atom %" PRId64 " is not finite at step %" PRId64,
                        system->md->atoms.id[particle->atom_index], state->step);
        }
        // Only the deck's own start may lie outside the box; a stored state cannot widen its tolerance so.
        if (is_whole) largest_coordinate = fmax(largest_coordinate, length_of(particle->position));
        wrap_particle(&system->model.box, particle);
    }
    system->step = state->step;
    system->thermostat = state->thermostat;
    system->minimiser = state->minimiser;
    memcpy(system->baths, state->baths, sizeof system->baths);
    system->deformation = state->deformation;
    if (system->pending == PENDING_NOTHING) system->barostat = state->barostat;
    system->has_forces = system->has_stale_halo = false;
    if (system->judge) judge_restart(system, largest_coordinate);
    if (system->pending != PENDING_KICK) project_velocities(system);
    return true;
}

bool system_load_start(System *system, Error *error) {
    const MdState start = md_start_state(system->md);
    return load(system, &start, true, error);
}

static double stored_observable(const MdProblem *md, const State *state, int observable) {
    return md->place_of_observable[observable] < 0 ? 0 : state->observables[md->place_of_observable[observable]];
}

static void take_totals(System *system, const State *state) {
    const MdProblem *md = system->md;
    const double force_squares = square(stored_observable(md, state, MD_FORCE_RMS)) * (double)md->atoms.count;
    system->stored = (StoredTotals){
        .are_current = true,
        .descent = {.force_squares = force_squares, .power = system->minimiser.power, .push = system->minimiser.push}};
    for (int axis = 0; axis < 3; axis++) {
        system->stored.stress[axis] = stored_observable(md, state, MD_PRESSURE_XX + axis) /
                                      md->units->pressure_of_energy_density * box_measure(&system->model.box);
        system->stored.momentum[axis] = state->observables[MD_MOMENTUM_X + axis] * md->units->inertia_of_mass;
    }
    if (!system->model.is_middle) return;

    // The temperature is all that tells the kinetic energy of the half steps.
    double heat =
        state->observables[MD_TEMPERATURE] * md->units->boltzmann * system->model.thermostat.degrees_of_freedom / 2;
    if (md->stages[md_stage_at(md, state->step)].discounts_drift)
        heat +=
            dot(system->stored.momentum, system->stored.momentum) / (2 * md->total_mass * md->units->inertia_of_mass);
    system->stored.descent.push = (heat - state->observables[MD_KINETIC_ENERGY]) * 8 / square(system->model.dt);
}

bool system_load_state(System *system, const State *state, Error *error) {
    if (state->step != system->step || !system->judge || system->judge->is_lost) system->pending = PENDING_NOTHING;
    const MdState unpacked = md_unpack_state(system->md, state);
    if (!load(system, &unpacked, false, error)) return false;
    if (!system->is_patch) return true;
    take_totals(system, state);
    if (system->judge && !judge_resume_step(system, error)) return false;
    system->stored.kinetic_outside = state->observables[MD_KINETIC_ENERGY] - system_kinetic_energy(system);
    for (int b = 0; b < system->model.surroundings.bath_count; b++) {
        const Bath *bath = &system->model.surroundings.baths[b];
        const double thermal_energy =
            stored_observable(system->md, state, MD_BATH_TEMPERATURE + b) * system->md->units->boltzmann;
        system->stored.bath_kinetic_outside[b] =
            bath->thermostat.degrees_of_freedom * thermal_energy / 2 - bath_kinetic_energy(system, bath);
    }
    return true;
}
