// A step and a stage of docs/md-protocols.md, written to be read against that page.
#include "validation/reference/md/judge.h"

#include "solvers/md/protocol/deformation.h"
#include <string.h>

static bool set_stage_velocities(System *system, int stage, Error *error) {
    const MdModel *model = &system->model;
    Arena scratch = {0};
    double *velocities = ARENA_NEW(&scratch, double, 3 * model->atom_count);
    if (!arena_ok(&scratch, error)) return false;
    md_stage_velocities(system->md, stage, velocities);
    for (Particle *p = system->particles; p < system->particles + system->count; p++) {
        for (int axis = 0; axis < 3; axis++) p->velocity[axis] = velocities[3 * p->atom_index + axis];
    }
    arena_free(&scratch);
    project_velocities(system);
    if (!system->is_patch) return true;

    // The stored pressure is out of date, and the kinetic energy is known unless clusters were projected.
    const double kinetic = model->thermostat.degrees_of_freedom * system->md->stages[stage].start_thermal_energy / 2;
    system->stored.kinetic_outside = kinetic - system_kinetic_energy(system);
    const bool needs_kinetic = scales_velocities(&model->thermostat) && kinetic > 0;
    if (system->judge && (model->barostat.is_on || (needs_kinetic && model->topology.cluster_count > 0)))
        system->judge->is_lost = true;
    return true;
}

static void remove_net_momentum(System *system) {
    StoredTotals *stored = &system->stored;
    const double mass = system->md->total_mass * system->md->units->inertia_of_mass;
    double kinetic = system_kinetic_energy(system) + stored->kinetic_outside;
    if (system->judge && system->is_patch && !stored->are_current) system->judge->is_lost = true;
    for (int axis = 0; axis < 3; axis++) {
        long double sum = 0;
        for (const Particle *p = system->particles; p < system->particles + system->count; p++)
            sum += p->mass * p->velocity[axis];
        const double drift =
            ((system->is_patch ? stored->momentum[axis] : (double)sum) + system->jitter.momentum) / mass;
        for (Particle *p = system->particles; p < system->particles + system->count; p++) {
            if (p->mass > 0 && !is_held(system, p, axis)) p->velocity[axis] -= drift;
        }
        stored->stress[axis] -= mass * drift * drift;
        kinetic -= mass * drift * drift / 2;
    }
    if (system->is_patch) stored->kinetic_outside = kinetic - system_kinetic_energy(system);
}

bool is_between_stages(const System *system) {
    return md_stage_at(system->md, system->step + 1) != md_stage_at(system->md, system->step);
}

// The forces are then out of date, and so are the stored totals that a patch steers by.
static void change_forces(System *system, const MdStage *stage) {
    const int64_t changing = stage->restraints.count + stage[-1].restraints.count + stage->surroundings.force_count +
                             stage[-1].surroundings.force_count;
    if (changing == 0 && !stage[-1].deformation.is_on) return;
    system->has_forces = false;
    if (system->judge && system->is_patch && (stage->barostat.is_on || stage->minimiser.is_on))
        system->judge->is_lost = true;
}

bool begin_stage(System *system, Error *error) {
    const int stage = md_stage_at(system->md, system->step + 1);
    const double old_dt = system->model.dt;
    take_stage_model(system, stage, &system->model.box);
    system->deformation =
        md_begin_deformation(&system->md->stages[stage], system->model.box.origin, system->model.box.edges);
    memset(system->baths, 0, sizeof system->baths);
    // The stored temperatures of the groups are those of the earlier stage's axes and velocities.
    if (system->judge && system->is_patch && has_scaling_bath(&system->model.surroundings))
        system->judge->is_lost = true;
    // In the middle scheme, the stored pressure holds a term in the time step.
    if (system->judge && system->is_patch && system->model.is_middle && system->model.barostat.is_on &&
        system->model.dt != old_dt)
        system->judge->is_lost = true;
    system->thermostat = (ThermostatState){{0}};
    system->barostat = (BarostatState){{0}};
    system->minimiser = (MinimiserState){0};
    change_forces(system, &system->md->stages[stage]);
    if (system->md->stages[stage].removes_drift) remove_net_momentum(system);
    return !system->md->stages[stage].sets_velocities || set_stage_velocities(system, stage, error);
}

static void half_kick(System *system) {
    for (Particle *p = system->particles; p < system->particles + system->count; p++) {
        for (int axis = 0; p->mass > 0 && axis < 3; axis++)
            p->velocity[axis] += p->force[axis] / p->mass * system->model.dt / 2;
    }
}

// Parts 1 to 4.
static bool begin_dynamics(System *system, Error *error) {
    if (system->model.barostat.is_on && begins_interval(system, system->step)) {
        stir_piston(system);
        push_piston(system);
    }
    if ((stretch_time(system, system->step) > 0 || system->model.deformation.is_on) && !check_next_box(system, error))
        return false;
    apply_thermostat(system);
    slow_bodies(system, system->step);
    half_kick(system);
    system->pending = PENDING_KICK;
    return move_bodies(system, system->model.dt, error);
}

bool begin_step(System *system, Error *error) {
    if (!(system->model.minimiser.is_on ? minimiser_step(system, error) : begin_dynamics(system, error))) return false;
    system->step++;
    return true;
}

// Parts 5 and 6, as far as they can be done.
void finish_step(System *system) {
    const bool has_push = system->model.barostat.is_on && begins_interval(system, system->step);
    if (system->pending == PENDING_NOTHING || system->has_stale_halo) return;
    if (system->pending == PENDING_KICK) {
        half_kick(system);
        project_velocities(system);
        slow_bodies(system, system->step - 1);
    }
    const bool lacks_pressure = system->is_patch && system->judge && !system->stored.are_current;
    system->pending = has_push && lacks_pressure ? PENDING_PISTON : PENDING_NOTHING;
    if (has_push && !lacks_pressure) push_piston(system);
}

bool system_step(System *system, Error *error) {
    if ((is_between_stages(system) && !begin_stage(system, error)) || !system_find_forces(system, error) ||
        !begin_step(system, error) || !check_escapes(system, error) || !system_find_forces(system, error))
        return false;
    finish_step(system);
    return true;
}
