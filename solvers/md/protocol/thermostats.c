#include "solvers/md/protocol/thermostats.h"

#include "solvers/md/surroundings/surroundings.h"
#include <inttypes.h>

// In the order of the choices of a thermostat's style.
static const ThermostatKind thermostat_kinds[] = {THERMOSTAT_NOSE_HOOVER, THERMOSTAT_LANGEVIN, THERMOSTAT_V_RESCALE};

// The fewest intervals in a damping time: by default, and for a stable run.
enum { THERMOSTAT_INTERVALS = 10, BAROSTAT_INTERVALS = 100, STABLE_INTERVALS = 5, MAX_INTERVAL = 1000 };

#define THERMOSTAT_KEYS                                                                                                \
    {"style", KEY_CHOICE,                                                                                              \
     .help = "A Nose-Hoover chain of three, Langevin friction and noise, or stochastic velocity rescaling.",           \
     .derived = "v_rescale with constraints = \"h_bonds\", but langevin for a group in the middle scheme; "            \
                "otherwise nose_hoover",                                                                               \
     .choices = CHOICES("nose_hoover", "langevin", "v_rescale")},                                                      \
        {"temperature", KEY_REAL, .help = "The target.", .is_required = true, .range = POSITIVE},                      \
        {"end_temperature", KEY_REAL, .help = "Ramp the target to this, in a straight line.", .range = POSITIVE},      \
        {"ramp_steps", KEY_INTEGER, .help = "The steps that the ramp takes. The target then stays.",                   \
         .derived = "the stage's steps", .range = BETWEEN(1, MD_MAX_STEPS)},                                           \
    {                                                                                                                  \
        "damping", KEY_REAL, .help = "The relaxation time, as in LAMMPS.",                                             \
            .derived = "100 dt; 1 ps with constraints = \"h_bonds\"", .range = POSITIVE                                \
    }

const Key md_thermostat_keys[] = {
    THERMOSTAT_KEYS,
    {"interval", KEY_INTEGER,
     .help = "The steps between the actions of nose_hoover, v_rescale and the barostat. Langevin acts in every step.",
     .derived = "up to 25: a tenth of the thermostat's damping, and a hundredth of the barostat's", .formerly = "1",
     .default_edition = 3, .range = BETWEEN(1, MAX_INTERVAL)},
    {"seed", KEY_INTEGER, .help = "For the noise of Langevin, v_rescale and a barostat.", .default_value = "1",
     .range = AT_LEAST(0)},
    {"stream", KEY_INTEGER,
     .help = "Joins the seed, so that different runs get different noise. With 0, runs of one seed share theirs.",
     .derived = "a checksum of the start, the forces and the stages so far; 0 without noise", .formerly = "0",
     .range = AT_LEAST(0)},
    {"remove_drift", KEY_BOOL,
     .help = "Langevin noise pushes the centre of mass. Leave that out of the temperature, and out of later stages.",
     .derived = "true for Langevin", .formerly = "false"},
    {0},
};

const Key md_bath_keys[] = {
    {"group", KEY_TEXT, .help = "The atoms that it acts on.", .is_required = true},
    {"axes", KEY_CHOICE,
     .help = "It measures and acts on the velocities along these. Leave out the direction of a flow.", .derived = "all",
     .choices = MD_AXIS_CHOICES, .least_items = 1, .most_items = 3},
    THERMOSTAT_KEYS,
    {0},
};

// The group's place among the baths, or their count.
static int find_bath(const Surroundings *surroundings, GroupSet atoms) {
    int place = 0;
    while (place < surroundings->bath_count && surroundings->baths[place].atoms != atoms) place++;
    return place;
}

// Returns 0 if the group splits a constrained cluster, or leaves out an axis of one.
static double freedoms_of_bath(const MdProblem *md, const Bath *bath) {
    double count = 0;
    for (int64_t k = 0; k < 3 * md->atoms.count; k++)
        count +=
            md->memberships[k / 3] & bath->atoms && bath->axes[k % 3] && !md_is_held(&md->model, k / 3, (int)(k % 3));
    FOR_EACH_CLUSTER(cluster, &md->model.topology) {
        int inside = 0;
        for (int a = 0; a < cluster->atom_count; a++) inside += (md->memberships[cluster->atoms[a]] & bath->atoms) != 0;
        if (inside == 0) continue;
        if (inside < cluster->atom_count || !(bath->axes[0] && bath->axes[1] && bath->axes[2])) return 0;
        count -= cluster->side_count;
    }
    return count;
}

static void list_baths_of(const Setting *stage_group, MdProblem *md, Faults *faults) {
    Surroundings *surroundings = &md->model.surroundings;
    FOR_EACH_CHILD(entry, setting_find(stage_group, "thermostats")) {
        const MdGroup *group = md_find_group(md, setting_find(entry, "group"), faults);
        if (!group || find_bath(surroundings, group->atoms) < surroundings->bath_count) continue;
        if (surroundings->bath_count == MD_MAX_BATHS) {
            setting_fault(faults, entry, "at most %d groups of a run can have thermostats; merge some", MD_MAX_BATHS);
            continue;
        }
        md->bath_names[surroundings->bath_count] = group->name;
        Bath *bath = &surroundings->baths[surroundings->bath_count++];
        *bath = (Bath){.atoms = group->atoms, .axes = {true, true, true}};
        bath->thermostat.degrees_of_freedom = freedoms_of_bath(md, bath);
    }
}

void md_list_baths(const Setting *md_group, MdProblem *md, Faults *faults) {
    list_baths_of(md_group, md, faults);
    FOR_EACH_CHILD(stage, setting_find(md_group, "stages")) list_baths_of(stage, md, faults);
}

static void load_target(Setting *group, Arena *arena, const MdProblem *md, const MdStage *stage, Thermostat *thermostat,
                        Faults *faults) {
    setting_or(arena, group, "style", md_is_biomolecular(md) ? "v_rescale" : "nose_hoover");
    thermostat->kind = thermostat_kinds[setting_integer(group, "style")];
    thermostat->thermal_energy = md->units->boltzmann * setting_real(group, "temperature");
    thermostat->damping =
        setting_real_or(arena, group, "damping", md_is_biomolecular(md) ? 1000 * md_femtosecond(md) : 100 * stage->dt);
    if (!setting_find(group, "end_temperature")) {
        if (setting_find(group, "group"))
            md_refuse_key(group, "ramp_steps", "applies only with \"end_temperature\"", faults);
        return;
    }
    thermostat->end_thermal_energy = md->units->boltzmann * setting_real(group, "end_temperature");
    thermostat->ramp_start = stage->first_step;
    thermostat->ramp_steps =
        md_integer_or(arena, group, "ramp_steps", max_int64(1, stage->last_step - stage->first_step));
}

// Returns NULL after reporting a fault. `heated` has the groups of the earlier entries.
static Bath *load_bath(Setting *entry, GroupSet heated, Arena *arena, const MdProblem *md, MdStage *stage,
                       Faults *faults) {
    const GroupSet atoms = md_find_group(md, setting_find(entry, "group"), faults)->atoms;
    Bath *bath = &stage->surroundings.baths[find_bath(&stage->surroundings, atoms)];
    md_read_axes(setting_find(entry, "axes"), &md->model.box, bath->axes);
    bath->thermostat.degrees_of_freedom = freedoms_of_bath(md, bath);
    if (stage->is_middle) setting_or(arena, entry, "style", "langevin");
    load_target(entry, arena, md, stage, &bath->thermostat, faults);
    const int64_t shared = md_common_atom(md, heated, atoms);
    if (shared >= 0) {
        setting_fault(faults, entry, "atom %" PRId64 " has an earlier thermostat too; part the groups",
                      md->atoms.id[shared]);
    } else if (bath->thermostat.degrees_of_freedom == 0) {
        setting_fault(
            faults, entry,
            md_constrained_atom(md, atoms) >= 0
                ? "must act on the whole of each constrained cluster, and along every axis; choose whole molecules"
                : "has nothing to heat, since these atoms are held; choose another group");
    } else if (stage->is_middle && scales_velocities(&bath->thermostat)) {
        setting_fault(faults, entry,
                      "in the middle scheme, a group's thermostat must be langevin; set that style, or md.integrator = "
                      "\"verlet\"");
    } else {
        return bath;
    }
    return NULL;
}

// The stage's own thermostat gets the baths' mean target, which a barostat's noise follows.
static void load_baths(const Setting *list, Arena *arena, const MdProblem *md, MdStage *stage, Faults *faults) {
    Thermostat *mean = &stage->thermostat;
    mean->kind = THERMOSTAT_BY_GROUP;
    mean->ramp_start = stage->first_step;
    GroupSet heated = 0;
    double freedoms = 0;
    FOR_EACH_CHILD(entry, list) {
        Bath *bath = load_bath(entry, heated, arena, md, stage, faults);
        if (!bath) continue;
        heated |= bath->atoms;
        Thermostat *own = &bath->thermostat;
        const double share = own->degrees_of_freedom / (freedoms += own->degrees_of_freedom);
        mean->thermal_energy += share * (own->thermal_energy - mean->thermal_energy);
        mean->end_thermal_energy +=
            share * ((own->ramp_steps > 0 ? own->end_thermal_energy : own->thermal_energy) - mean->end_thermal_energy);
        mean->ramp_steps = max_int64(mean->ramp_steps, own->ramp_steps);
        // Heating one part moves the centre of mass, but scaling all of a motion that sums to zero does not.
        const bool scales_all = scales_velocities(own) &&
                                md_find_group(md, setting_find(entry, "group"), faults)->count == md->groups[0].count;
        for (int axis = 0; axis < 3; axis++) {
            if (!bath->axes[axis] || !md_keeps_momentum(&md->model, axis) || md->atoms.count == 1) continue;
            own->degrees_of_freedom -= scales_all;
            stage->frees_momentum[axis] |= !scales_all;
        }
    }
}

void md_load_thermostats(Setting *stage_group, Arena *arena, const MdProblem *md, MdStage *stage, Faults *faults) {
    Thermostat *thermostat = &stage->thermostat;
    Setting *group = setting_find(stage_group, "thermostat");
    thermostat->interval = thermostat->chain_substeps = 1;
    if (setting_find(stage_group, "thermostats"))
        load_baths(setting_find(stage_group, "thermostats"), arena, md, stage, faults);
    if (group) {
        load_target(group, arena, md, stage, thermostat, faults);
        const bool is_langevin = thermostat->kind == THERMOSTAT_LANGEVIN, is_free = md_is_afloat(&md->model);
        setting_or(arena, group, "remove_drift", is_langevin && is_free ? "true" : "false");
        if (!is_free && setting_integer(group, "remove_drift"))
            setting_fault(faults, setting_find(group, "remove_drift"),
                          "does not apply with walls or held atoms; remove it");
        stage->discounts_drift = is_langevin && md->atoms.count > 1 && setting_integer(group, "remove_drift");
        for (int axis = 0; is_langevin && !is_free && axis < 3; axis++)
            stage->frees_momentum[axis] = md_keeps_momentum(&md->model, axis);
    }
    thermostat->degrees_of_freedom = degrees_of_freedom(&md->model) - (double)count_constraints(&md->model.topology);
    for (int axis = 0; axis < 3; axis++) thermostat->degrees_of_freedom += stage->frees_momentum[axis];
}

double md_target_temperature(const Setting *stage_group, const MdProblem *md, const MdStage *stage) {
    return stage->thermostat.kind == THERMOSTAT_BY_GROUP ? stage->thermostat.thermal_energy / md->units->boltzmann
                                                         : setting_real(stage_group, "thermostat.temperature");
}

double md_warmth(const MdProblem *md, const Thermostat *thermostat) {
    const double hottest =
        fmax(thermostat->thermal_energy, thermostat->ramp_steps > 0 ? thermostat->end_thermal_energy : 0);
    return hottest > 0 ? hottest / md->model.energy_scale : 1;
}

static double longest_interval(const Thermostat *thermostat) {
    return scales_velocities(thermostat) ? thermostat->damping / THERMOSTAT_INTERVALS : INFINITY;
}

// It divides round numbers of steps, so that frames fall where an interval ends.
static int default_interval(const MdProblem *md, const MdStage *stage) {
    static const int choices[] = {25, 20, 10, 5, 4, 2};
    double most = longest_interval(&stage->thermostat);
    for (int b = 0; b < stage->surroundings.bath_count; b++)
        most = fmin(most, longest_interval(&stage->surroundings.baths[b].thermostat));
    if (stage->barostat.is_on)
        most = fmin(most, stage->barostat.damping * sqrt(fmin(1, 2 * md_warmth(md, &stage->thermostat))) /
                              BAROSTAT_INTERVALS);
    for (int k = 0; isfinite(most) && k < COUNT_OF(choices); k++) {
        if (choices[k] * stage->dt <= most * (1 + 1e-9)) return choices[k];
    }
    return 1;
}

static void check_damping(const Setting *group, const char *what, const MdStage *stage, Faults *faults) {
    const int interval = stage->thermostat.interval;
    const double least = STABLE_INTERVALS * interval * stage->dt;
    if (!group || setting_real(group, "damping") >= least) return;
    const Setting *damping = setting_find(group, "damping");
    setting_fault(faults, damping ? damping : group, "is a time, and %s needs at least %d dt (%g) to be stable%s", what,
                  STABLE_INTERVALS * interval, least, interval > 1 ? " at this thermostat.interval" : "");
}

static void fit_to_interval(const Setting *group, const MdStage *stage, Thermostat *thermostat, Faults *faults) {
    thermostat->interval = stage->thermostat.interval;
    // Far from its target, the chain's second link swings in about this time.
    const double swing = thermostat->damping * pow(3 / thermostat->degrees_of_freedom, 0.25);
    thermostat->chain_substeps = (int)fmin(thermostat->interval, ceil(3 * thermostat->interval * stage->dt / swing));
    if (thermostat->kind == THERMOSTAT_NOSE_HOOVER) check_damping(group, "a Nose-Hoover chain", stage, faults);
}

void md_load_interval(Setting *stage_group, Arena *arena, const MdProblem *md, MdStage *stage, Faults *faults) {
    Setting *own = setting_find(stage_group, "thermostat");
    if (stage->thermostat.kind == THERMOSTAT_NONE) return;
    const int usual = default_interval(md, stage);
    stage->thermostat.interval = own ? (int)md_integer_or(arena, own, "interval", usual) : usual;
    if (own) fit_to_interval(own, stage, &stage->thermostat, faults);
    FOR_EACH_CHILD(entry, setting_find(stage_group, "thermostats")) {
        const GroupSet atoms = md_find_group(md, setting_find(entry, "group"), faults)->atoms;
        fit_to_interval(entry, stage, &stage->surroundings.baths[find_bath(&stage->surroundings, atoms)].thermostat,
                        faults);
    }
    check_damping(setting_find(stage_group, "barostat"), "a barostat", stage, faults);
}
