// The velocities that a run starts with.
#include "solvers/md/parts.h"

#include "solvers/md/protocol/thermostats.h"
#include "solvers/md/topology/molecules.h"
#include <string.h>

// The order of the choices of md.atoms.adjust_velocities.
enum { ADJUST_NONE, ADJUST_REMOVE_DRIFT, ADJUST_DRAW };

// To a thermostat that only scales velocities, a start below this share of its target is as good as at rest.
#define NEARLY_AT_REST 0.01

// A net momentum is rounding if it carries less than this share of the kinetic energy of one degree of freedom.
#define NEGLIGIBLE_DRIFT 1e-6

// No one degree of freedom of a thermal state has this many times its share of the kinetic energy.
#define MAX_THERMAL_SHARE 60.0

// Of the velocities as they stand.
static double thermal_energy_of(const MdProblem *md) {
    return twice_kinetic_energy(&md->atoms, &md->model) / md->model.thermostat.degrees_of_freedom;
}

static int64_t count_copies(const Setting *atoms_group) {
    double copies[3] = {1, 1, 1};
    if (!setting_find(atoms_group, "topology")) setting_numbers(setting_find(atoms_group, "replicate"), 3, copies);
    return (int64_t)(copies[0] * copies[1] * copies[2]);
}

// Whether the motion of the first copy is heat alone: no atom is a projectile, and there is no flow, which would show
// in the net momentum or in the longest waves of that copy's box.
static bool is_only_heat(const Setting *atoms_group, const MdProblem *md) {
    const Atoms *atoms = &md->atoms;
    const double most = MAX_THERMAL_SHARE * thermal_energy_of(md);
    double copies[3], inverse[TRIANGLE_SIZE], flows[7][3] = {{0}}, total_inertia = 0;
    setting_numbers(setting_find(atoms_group, "replicate"), 3, copies);
    box_inverse(&atoms->box, inverse);
    for (int64_t i = 0, count = atoms->count / count_copies(atoms_group); i < count; i++) {
        const double inertia = md_inertia_of(&md->model, i), *velocity = atoms->velocity + 3 * i;
        const double fraction[3] = TRIANGLE_TIMES(inverse, atoms->position + 3 * i);
        double waves[7] = {[6] = 1};
        for (int axis = 0; axis < 3; axis++) {
            if (inertia * velocity[axis] * velocity[axis] > most) return false;
            waves[axis] = M_SQRT2 * cos(2 * M_PI * copies[axis] * fraction[axis]);
            waves[3 + axis] = M_SQRT2 * sin(2 * M_PI * copies[axis] * fraction[axis]);
        }
        for (int k = 0; k < 7 * 3; k++) flows[k / 3][k % 3] += inertia * waves[k / 3] * velocity[k % 3];
        total_inertia += inertia;
    }
    for (int k = 0; k < 7 * 3; k++) {
        if (pow(flows[k / 3][k % 3], 2) / total_inertia > most) return false;
    }
    return true;
}

static double drift_speed(const MdProblem *md) {
    double drift[3];
    find_drift(&md->atoms, &md->model, drift);
    return md->atoms.count > 1 ? sqrt(drift[0] * drift[0] + drift[1] * drift[1] + drift[2] * drift[2]) : 0;
}

// A Langevin run leaves a net momentum in its output. In anyone else's file, that may be meant.
static bool has_inherited_drift(const Setting *atoms_group, const MdProblem *md) {
    const double inertia = md->total_mass * md->units->inertia_of_mass;
    return md_is_afloat(&md->model) && !is_driven(&md->model.surroundings) &&
           (md->atoms.is_own_output || strcmp(setting_text(atoms_group, "format"), "result") == 0) &&
           inertia * pow(drift_speed(md), 2) > NEGLIGIBLE_DRIFT * thermal_energy_of(md);
}

static bool is_too_cold_to_scale(const MdProblem *md) {
    const Thermostat *thermostat = &md->model.thermostat;
    return (scales_velocities(thermostat) || has_scaling_bath(&md->model.surroundings)) &&
           thermal_energy_of(md) < NEARLY_AT_REST * thermostat->thermal_energy;
}

// Langevin noise soon replaces whatever the atoms start with.
static bool keeps_own_motion(const Setting *md_group, const MdProblem *md) {
    return !md_start_temperature_group(md_group) && !md->model.minimiser.is_on &&
           md->model.thermostat.kind != THERMOSTAT_LANGEVIN && md->problem.step_count > 0;
}

static int default_adjustment(const Setting *md_group, const MdProblem *md) {
    const Setting *group = setting_find(md_group, "atoms");
    if (!keeps_own_motion(md_group, md)) return ADJUST_NONE;
    if (is_too_cold_to_scale(md)) return ADJUST_DRAW;
    if (count_copies(group) > 1 && thermal_energy_of(md) > 0 && is_only_heat(group, md)) return ADJUST_DRAW;
    return has_inherited_drift(group, md) ? ADJUST_REMOVE_DRIFT : ADJUST_NONE;
}

static void choose_temperature(Setting *md_group, Arena *arena, const MdProblem *md) {
    const bool takes_target = is_too_cold_to_scale(md);
    const double temperature =
        setting_real_or(arena, setting_find(md_group, "atoms"), "temperature",
                        takes_target ? md_target_temperature(md_first_stage_group(md_group), md, md->stages)
                                     : thermal_energy_of(md) / md->units->boltzmann);
    setting_reading(md_group, "velocities are drawn at %s temperature, %.6g",
                    takes_target ? "the thermostat's" : "the start's own", temperature);
}

static void note_own_motion(const Setting *group, const MdProblem *md) {
    if (count_copies(group) > 1 && setting_find(group, "file")) {
        setting_note(group, "the copies of the start keep its velocities, and so will move alike; "
                            "md.atoms.temperature draws new ones");
    }
    const double way = drift_speed(md) * md->model.dt * (double)md->stages[0].last_step;
    if (way > md->model.length_scale && md_is_afloat(&md->model)) {
        setting_note(group,
                     "the start has a net momentum, which will carry all atoms along by %.3g; "
                     "md.atoms.adjust_velocities = \"remove_drift\" takes it away",
                     way);
    }
}

void md_adjust_velocities(Setting *md_group, Arena *arena, MdProblem *md) {
    Setting *group = setting_find(md_group, "atoms");
    const char *const *choices = schema_member(group->key, "adjust_velocities")->choices;
    project_start_velocities(&md->model.topology, &md->atoms);
    setting_or(arena, group, "adjust_velocities", choices[default_adjustment(md_group, md)]);
    const int64_t adjustment = setting_integer(group, "adjust_velocities");
    if (md_start_temperature_group(md_group) || md->model.minimiser.is_on) return;
    if (adjustment == ADJUST_DRAW) choose_temperature(md_group, arena, md);
    if (adjustment == ADJUST_REMOVE_DRIFT) {
        setting_reading(group, "the start's net momentum is removed; its centre of mass had the speed %.3g",
                        drift_speed(md));
        remove_drift(&md->atoms, &md->model);
    }
    if (keeps_own_motion(md_group, md)) note_own_motion(group, md);
}

void md_draw_start_velocities(const Setting *md_group, MdProblem *md) {
    Atoms *atoms = &md->atoms;
    const MdModel *model = &md->model;
    const Setting *drawn = md_start_temperature_group(md_group);
    if (model->minimiser.is_on) memset(atoms->velocity, 0, 3 * (size_t)atoms->count * sizeof *atoms->velocity);
    if (model->minimiser.is_on || !drawn) return;
    const double thermal_energy = md->units->boltzmann * setting_real(drawn, "temperature");
    draw_velocities(atoms, model, thermal_energy, (uint64_t)setting_integer(drawn, "seed"));
    if (model->topology.cluster_count == 0) return;
    project_start_velocities(&model->topology, atoms);
    scale_velocities(atoms, model, model->thermostat.degrees_of_freedom * thermal_energy);
}
