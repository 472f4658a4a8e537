// The default time step: the usual one of the units, shortened to follow the fastest vibration or collision.
#include "solvers/md/parts.h"

#include "solvers/md/terms/bonded.h"

// The most of a bond's or an angle's phase that a step takes, in radians. Velocity Verlet then has its frequency within
// 0.2%, and its energy within 1%.
#define MAX_PHASE 0.2

// The most of a collision's time, sigma sqrt(m / (epsilon + kB T)), that a step takes. The usual 0.005 of lj units then
// serves up to T = 4.7.
#define MAX_OF_COLLISION 0.012

// The fastest atom of a large thermal system has an m v^2 of about this many kB T.
#define FASTEST_THERMAL_ATOM 40.0

// With the bonds to hydrogen constrained, practice has settled on 2 fs, and on 4 fs if the hydrogens are three times as
// heavy. Each serves up to a temperature, in kelvin, and only while the stiffest term that is left is stable.
#define HEAVY_HYDROGEN 2.9
#define HOTTEST_AT_2_FS 600.0
#define HOTTEST_AT_4_FS 400.0
#define MAX_CONSTRAINED_PHASE 2.0

// AMBER's and GROMACS's users are used to picoseconds. Their steps and relaxation times are at most these numbers,
// which nobody means in femtoseconds.
#define LONGEST_STEP_IN_PS 0.02
#define LONGEST_DAMPING_IN_PS 10.0

// With the bonds to hydrogen constrained, the longest steps in common use, in fs.
#define LONGEST_LIGHT_STEP 3.0
#define LONGEST_HEAVY_STEP 5.0

static double squared(double x) { return x * x; }

// Squared.
static double highest_frequency(const MdProblem *md, Arena *scratch) {
    double highest = 0;
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        if (md_bonded_terms[term]->highest_frequency && md->model.topology.bonded[term].count > 0)
            highest = fmax(highest, md_bonded_terms[term]->highest_frequency(md, scratch));
    }
    return highest;
}

static double hottest_target(const Setting *thermostat) {
    return fmax(setting_real(thermostat, "temperature"), setting_real(thermostat, "end_temperature"));
}

static double hottest_setting(const Setting *group) {
    double hottest = fmax(setting_real(group, "temperature"), hottest_target(setting_find(group, "thermostat")));
    FOR_EACH_CHILD(entry, setting_find(group, "thermostats")) hottest = fmax(hottest, hottest_target(entry));
    return hottest;
}

// The highest kB T that the deck asks for, or that the start's own velocities amount to.
static double hottest_thermal_energy(const Setting *md_group, const MdProblem *md) {
    const Atoms *atoms = &md->atoms;
    double hottest = fmax(hottest_setting(md_group), setting_real(md_group, "atoms.temperature"));
    FOR_EACH_CHILD(stage, setting_find(md_group, "stages")) hottest = fmax(hottest, hottest_setting(stage));
    hottest *= md->units->boltzmann;
    if (md_start_temperature_group(md_group) || setting_find(md_first_stage_group(md_group), "minimise"))
        return hottest;
    for (int64_t i = 0; i < atoms->count; i++) {
        const double *v = atoms->velocity + 3 * i, speed_squared = squared(v[0]) + squared(v[1]) + squared(v[2]);
        hottest = fmax(hottest, md_inertia_of(&md->model, i) * speed_squared / FASTEST_THERMAL_ATOM);
    }
    return fmax(hottest, twice_kinetic_energy(atoms, &md->model) / (3 * (double)atoms->count));
}

// The hydrogens of molecules may have tiny cores, but their bonds keep them from meeting at those. So in a system with
// bonds, a core under half the largest does not count.
static double shortest_collision(const MdProblem *md, double thermal_energy) {
    const MdModel *model = &md->model;
    const int count = model->type_count;
    bool is_present[MD_MAX_TYPES] = {false};
    for (int64_t i = 0; i < model->atom_count; i++) is_present[model->type[i]] |= md_inertia_of(model, i) > 0;
    double least_core = 0;
    for (int k = 0; model->pairs && has_bonds(&md->atoms.topology) && k < count * count; k++) {
        if (model->pairs[k].epsilon > 0) least_core = fmax(least_core, lj_core(&model->pairs[k]) / 2);
    }
    double shortest = INFINITY;
    for (int k = 0; k < count * count; k++) {
        const int a = k / count, b = k % count;
        const double epsilon = model->pairs ? model->pairs[k].epsilon : model->energy_scale,
                     sigma = model->pairs ? lj_core(&model->pairs[k]) : model->length_scale;
        if (!is_present[a] || !is_present[b] || epsilon == 0 || sigma <= least_core) continue;
        const double inertia = 2 / (1 / model->inertia[a] + 1 / model->inertia[b]);
        shortest = fmin(shortest, sigma * sqrt(inertia / (epsilon + thermal_energy)));
    }
    return shortest;
}

// To 1, 2, 2.5, 4 or 5 times a power of ten, each of which divides round times evenly.
static double round_down(double limit) {
    static const double leads[] = {5, 4, 2.5, 2};
    const double power = floor(log10(limit)), scale = pow(10, fabs(power));
    for (int k = 0; k < COUNT_OF(leads); k++) {
        const double step = power < 0 ? leads[k] / scale : leads[k] * scale;
        if (step <= limit) return step;
    }
    return power < 0 ? 1 / scale : scale;
}

static bool has_heavy_hydrogens(const MdProblem *md) {
    bool has = false;
    FOR_EACH_CLUSTER(cluster, &md->model.topology) {
        for (int k = 1; !cluster->is_water && k < cluster->atom_count; k++) {
            if (mass_of(&md->atoms, cluster->atoms[k]) < HEAVY_HYDROGEN) return false;
            has = true;
        }
    }
    return has;
}

static void load_constrained_step(Setting *md_group, double frequency, Arena *arena, const MdProblem *md) {
    const double temperature = hottest_thermal_energy(md_group, md) / md->units->boltzmann, fs = md_femtosecond(md);
    const bool is_heavy = has_heavy_hydrogens(md) && temperature <= HOTTEST_AT_4_FS;
    const double usual = is_heavy ? 4 : 2 * sqrt(fmin(1, HOTTEST_AT_2_FS / temperature));
    const double limit = fmin(usual * fs, MAX_CONSTRAINED_PHASE / frequency);
    const double dt = setting_real_or(arena, md_group, "dt", round_down(limit * (1 + 1e-9)));
    setting_reading(md_group, "md.dt is %g %s, %s", dt, md->units->time,
                    limit < usual * fs ? "to follow the stiffest bond or angle"
                    : is_heavy         ? "since the hydrogens are heavy and their bonds are constrained"
                                       : "since the bonds to hydrogen are constrained");
}

static bool has_light_hydrogens(const MdProblem *md) {
    const Topology *topology = &md->model.topology;
    return count_constraints(topology) > 3 * topology->water_count && !has_heavy_hydrogens(md);
}

static void note_doubtful_step(const Setting *dt, const MdProblem *md) {
    if (dt->real <= LONGEST_STEP_IN_PS) {
        setting_note(dt, "dt is in femtoseconds, and %g is very short; for %g ps, write %g", dt->real, dt->real,
                     1000 * dt->real);
    } else if (dt->real > LONGEST_HEAVY_STEP) {
        setting_note(dt, "a dt of %g fs is too long for most force fields; remove it to get the usual one", dt->real);
    } else if (dt->real > LONGEST_LIGHT_STEP && has_light_hydrogens(md)) {
        setting_note(dt, "a dt of %g fs needs heavy hydrogens to be stable; add md.hydrogen_mass = 3.024", dt->real);
    }
}

// `group` is md or one of its stages.
static void note_doubtful_times(const Setting *group, const MdProblem *md) {
    if (!md->atoms.force_field.format) return;
    const Setting *dt = setting_find(group, "dt"), *damping = setting_find(group, "thermostat.damping");
    if (dt && !setting_find(group, "minimise")) note_doubtful_step(dt, md);
    if (damping && damping->real <= LONGEST_DAMPING_IN_PS) {
        setting_note(damping, "thermostat.damping is in femtoseconds, and %g is very short; for %g ps, write %g",
                     damping->real, damping->real, 1000 * damping->real);
    }
}

bool md_load_time_step(Setting *md_group, Arena *arena, const MdProblem *md, Faults *faults) {
    note_doubtful_times(md_group, md);
    FOR_EACH_CHILD(stage, setting_find(md_group, "stages")) note_doubtful_times(stage, md);
    if (setting_find(md_group, "dt")) return true;
    Arena scratch = {0};
    Error error;
    const double frequency = sqrt(highest_frequency(md, &scratch));
    const bool ok = arena_ok(&scratch, &error);
    arena_free(&scratch);
    if (!ok) {
        setting_fault(faults, md_group, "%s", error.message);
        return false;
    }
    if (md->constrained == CONSTRAIN_H_BONDS && count_constraints(&md->model.topology) > 0) {
        load_constrained_step(md_group, frequency, arena, md);
        return true;
    }
    const double of_bonds = MAX_PHASE / frequency,
                 of_pairs = MAX_OF_COLLISION * shortest_collision(md, hottest_thermal_energy(md_group, md));
    const double limit = fmin(of_bonds, of_pairs), usual = md->units->default_dt;
    const bool is_shortened = limit > 0 && limit < usual;
    const double dt = setting_real_or(arena, md_group, "dt", is_shortened ? round_down(limit) : usual);
    if (is_shortened) {
        setting_reading(md_group, "md.dt is %g %s, to follow the %s", dt, md->units->time,
                        of_bonds < of_pairs ? "stiffest bond or angle" : "fastest collisions");
    }
    return true;
}
