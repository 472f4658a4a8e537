// The protocol of a run: the deck's md.stages, or the md group itself as the only stage.
#include "solvers/md/parts.h"

#include "kernels/md/piston.h"
#include "solvers/md/protocol/restraints.h"
#include <inttypes.h>
#include <string.h>

// In the order of the choices of a thermostat's style, and of a barostat's coupling.
static const ThermostatKind thermostat_kinds[] = {THERMOSTAT_NOSE_HOOVER, THERMOSTAT_LANGEVIN, THERMOSTAT_V_RESCALE};
static const Coupling couplings[] = {COUPLING_ISOTROPIC, COUPLING_PER_AXIS, COUPLING_SEMI_ISOTROPIC};

enum { INTEGRATOR_VERLET, INTEGRATOR_MIDDLE };

// The fewest intervals in a damping time: by default, and for a stable run.
enum { THERMOSTAT_INTERVALS = 10, BAROSTAT_INTERVALS = 100, STABLE_INTERVALS = 5, MAX_INTERVAL = 1000 };

const Key md_thermostat_keys[] = {
    {"style", KEY_CHOICE,
     .help = "A Nose-Hoover chain of three, Langevin friction and noise, or stochastic velocity rescaling.",
     .derived = "v_rescale with constraints = \"h_bonds\"; otherwise nose_hoover",
     .choices = CHOICES("nose_hoover", "langevin", "v_rescale")},
    {"temperature", KEY_REAL, .help = "The target.", .is_required = true, .range = POSITIVE},
    {"end_temperature", KEY_REAL, .help = "Ramp the target to this, in a straight line.", .range = POSITIVE},
    {"ramp_steps", KEY_INTEGER, .help = "The steps that the ramp takes. The target then stays.",
     .derived = "the stage's steps", .range = BETWEEN(1, MD_MAX_STEPS)},
    {"damping", KEY_REAL, .help = "The relaxation time, as in LAMMPS.",
     .derived = "100 dt; 1 ps with constraints = \"h_bonds\"", .range = POSITIVE},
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

const Key md_barostat_keys[] = {
    {"pressure", KEY_REAL, .help = "The target: one value, or one for each of x, y and z.", .is_required = true,
     .least_items = 1, .most_items = 3},
    {"damping", KEY_REAL, .help = "The relaxation time, as in LAMMPS.",
     .derived = "1000 dt, and more if it is cold; 5 ps with constraints = \"h_bonds\"", .range = POSITIVE},
    {"coupling", KEY_CHOICE,
     .help = "Whether the axes keep their proportions, each follows its own pressure, or only x and y keep theirs.",
     .derived = "isotropic for one pressure, per_axis for three",
     .choices = CHOICES("isotropic", "per_axis", "semi_isotropic")},
    {"axes", KEY_CHOICE, .help = "The axes that move.", .derived = "all three", .choices = CHOICES("x", "y", "z"),
     .least_items = 1, .most_items = 3},
    {0},
};

const Key md_minimiser_keys[] = {
    {"force_tolerance", KEY_REAL, .help = "It has converged once the RMS force on an atom is this small.",
     .derived = "0.001 epsilon / sigma, or their like; with bonds, 1 in lj units, 0.01 in metal and 0.25 in real",
     .default_edition = 2, .range = AT_LEAST(0)},
    {"longest_move", KEY_REAL, .help = "Of an atom in one step; under a quarter of the cutoff.",
     .derived = "0.03 sigma, or its like; 0.1 A with constraints = \"h_bonds\"", .range = POSITIVE},
    {0},
};

const Key md_stage_keys[] = {
    {"name", KEY_TEXT, .help = "For messages and the report.", .derived = "stage 1, stage 2 and so on",
     .reach = REACH_END},
    {"steps", KEY_INTEGER, .help = "The steps of this stage.", .is_required = true, .range = BETWEEN(1, MD_MAX_STEPS),
     .reach = REACH_END},
    // This is why a run goes on from its checkpoint if the last stage's steps change, but not if another's do.
    {"first_step", KEY_INTEGER, .help = "Where the stage starts. Any value that the deck gives is replaced.",
     .derived = "the steps of the stages before", .range = AT_LEAST(0)},
    {"dt", KEY_REAL, .help = "The time step.", .derived = "md.dt", .range = POSITIVE},
    {"temperature", KEY_REAL, .help = "Draw new velocities at this temperature as the stage begins.",
     .derived = "after a minimisation, md.atoms.temperature or else the thermostat's; otherwise none",
     .range = AT_LEAST(0)},
    {"seed", KEY_INTEGER, .help = "For those velocities.",
     .derived = "md.atoms.seed in the first stage; later, a checksum of the run so far", .default_edition = 2,
     .range = AT_LEAST(0)},
    MD_PROTOCOL_KEYS,
    MD_RESTRAINTS_KEY,
    {0},
};

static void check_barostat(const Setting *stage, const Setting *md_group, Faults *faults) {
    const Setting *barostat = setting_find(stage, "barostat"), *pressure = setting_find(barostat, "pressure");
    if (!barostat) return;
    if (!setting_find(stage, "thermostat"))
        setting_fault(faults, barostat, "needs a thermostat beside it; add thermostat = { temperature = ...; }");
    if (setting_integer(md_group, "frozen_list"))
        setting_fault(faults, barostat, "changes the box, so it does not go with md.frozen_list; remove one");
    if (pressure && pressure->child_count == 2) setting_fault(faults, pressure, "must be one value or three, not two");
}

static void check_protocol(const Setting *stage, const Setting *md_group, Faults *faults) {
    if (setting_find(stage, "minimise")) {
        md_refuse_key(stage, "thermostat", "does not go with \"minimise\", and needs a stage of its own in md.stages",
                      faults);
        md_refuse_key(stage, "barostat", "does not go with \"minimise\", and needs a stage of its own in md.stages",
                      faults);
        if (stage != md_group)
            md_refuse_key(stage, "temperature", "does not go with \"minimise\", which starts from rest", faults);
        return;
    }
    check_barostat(stage, md_group, faults);
    if (!setting_find(stage, "thermostat.end_temperature"))
        md_refuse_key(stage, "thermostat.ramp_steps", "applies only with \"end_temperature\"", faults);
}

void md_check_stages(const Setting *md_group, Faults *faults) {
    const Setting *stages = setting_find(md_group, "stages");
    if (!stages) {
        md_require_key(md_group, "steps", faults);
        check_protocol(md_group, md_group, faults);
        return;
    }
    static const char *const own_keys[] = {"steps", "thermostat", "barostat", "minimise"};
    for (int k = 0; k < COUNT_OF(own_keys); k++)
        md_refuse_key(md_group, own_keys[k], "belongs in each stage, since the deck has md.stages", faults);
    FOR_EACH_CHILD(stage, stages->kind == VALUE_LIST ? stages : NULL) {
        if (stage->kind == VALUE_GROUP) check_protocol(stage, md_group, faults);
    }
}

Setting *md_first_stage_group(const Setting *md_group) {
    const Setting *stages = setting_find(md_group, "stages");
    return stages ? stages->first : setting_find(md_group->parent, md_group->name);
}

Setting *md_start_temperature_group(const Setting *md_group) {
    Setting *stage = md_first_stage_group(md_group), *atoms = setting_find(md_group, "atoms");
    return setting_find(stage, "temperature") ? stage : setting_find(atoms, "temperature") ? atoms : NULL;
}

typedef struct {
    Setting *md_group;
    MdProblem *md;
    Arena *arena;
    Faults *faults;
} Loader;

static void check_damping(const Loader *loader, const Setting *group, const char *what, const MdStage *stage) {
    const int interval = stage->thermostat.interval;
    const double least = STABLE_INTERVALS * interval * stage->dt;
    if (!group || setting_real(group, "damping") >= least) return;
    const Setting *damping = setting_find(group, "damping");
    setting_fault(loader->faults, damping ? damping : group,
                  "is a time, and %s needs at least %d dt (%g) to be stable%s", what, STABLE_INTERVALS * interval,
                  least, interval > 1 ? " at this thermostat.interval" : "");
}

static bool is_biomolecular(const MdProblem *md) { return md->constrained == CONSTRAIN_H_BONDS; }

static void load_thermostat(const Loader *loader, Setting *group, MdStage *stage) {
    const MdProblem *md = loader->md;
    Thermostat *thermostat = &stage->thermostat;
    thermostat->degrees_of_freedom = degrees_of_freedom(&md->model) - (double)count_constraints(&md->model.topology);
    thermostat->interval = thermostat->chain_substeps = 1;
    if (!group) return;
    setting_or(loader->arena, group, "style", is_biomolecular(md) ? "v_rescale" : "nose_hoover");
    thermostat->kind = thermostat_kinds[setting_integer(group, "style")];
    thermostat->thermal_energy = md->units->boltzmann * setting_real(group, "temperature");
    const bool is_langevin = thermostat->kind == THERMOSTAT_LANGEVIN;
    thermostat->damping = setting_real_or(loader->arena, group, "damping",
                                          is_biomolecular(md) ? 1000 * md_femtosecond(md) : 100 * stage->dt);
    setting_or(loader->arena, group, "remove_drift", is_langevin ? "true" : "false");
    stage->discounts_drift = is_langevin && md->atoms.count > 1 && setting_integer(group, "remove_drift");
    if (!setting_find(group, "end_temperature")) return;
    thermostat->end_thermal_energy = md->units->boltzmann * setting_real(group, "end_temperature");
    thermostat->ramp_start = stage->first_step;
    thermostat->ramp_steps =
        md_integer_or(loader->arena, group, "ramp_steps", max_int64(1, stage->last_step - stage->first_step));
}

static void load_axes(const Loader *loader, Setting *group, Barostat *barostat) {
    if (!setting_find(group, "axes")) {
        Setting *all = setting_resolve(loader->arena, group, "axes", NULL);
        for (int axis = 0; all && axis < 3; axis++) setting_resolve(loader->arena, all, NULL, all->key->choices[axis]);
    }
    FOR_EACH_CHILD(axis, setting_find(group, "axes")) {
        if (barostat->moves[axis->integer])
            setting_fault(loader->faults, axis, "this axis is listed twice; remove one");
        barostat->moves[axis->integer] = true;
    }
}

// The piston's inertia goes with the temperature, and a solid's stiffness does not, so a cold piston swings fast. This
// is kB T over the depth of the pair potential.
static double warmth(const MdProblem *md, const Thermostat *thermostat) {
    const double hottest =
        fmax(thermostat->thermal_energy, thermostat->ramp_steps > 0 ? thermostat->end_thermal_energy : 0);
    return hottest > 0 ? hottest / md->model.energy_scale : 1;
}

static double default_piston_damping(const MdProblem *md, const MdStage *stage) {
    const double usual = is_biomolecular(md) ? 5000 * md_femtosecond(md) : 1000 * stage->dt;
    return usual * sqrt(fmax(1, 0.1 / warmth(md, &stage->thermostat)));
}

static void load_barostat(const Loader *loader, Setting *group, MdStage *stage) {
    Barostat *barostat = &stage->barostat;
    if (!group) return;
    barostat->is_on = true;
    double pressures[3];
    const int count = setting_numbers(setting_find(group, "pressure"), 3, pressures);
    setting_or(loader->arena, group, "coupling", count == 1 ? "isotropic" : "per_axis");
    barostat->coupling = couplings[setting_integer(group, "coupling")];
    barostat->damping = setting_real_or(loader->arena, group, "damping", default_piston_damping(loader->md, stage));
    load_axes(loader, group, barostat);
    bool are_even = true;
    for (int axis = 0; axis < 3; axis++) {
        barostat->pressure[axis] = pressures[axis % count] / loader->md->units->pressure_of_energy_density;
        for (int other = 0; barostat->moves[axis] && other < axis; other++)
            are_even &= !moves_with(barostat, axis, other) || barostat->pressure[axis] == barostat->pressure[other];
    }
    if (!are_even)
        setting_fault(loader->faults, group,
                      "isotropic axes cannot have different pressures; give one, or set coupling = \"per_axis\"");
}

// It divides round numbers of steps, so that frames fall where an interval ends.
static int default_interval(const MdProblem *md, const MdStage *stage) {
    static const int choices[] = {25, 20, 10, 5, 4, 2};
    const Thermostat *thermostat = &stage->thermostat;
    double most = scales_velocities(thermostat) ? thermostat->damping / THERMOSTAT_INTERVALS : INFINITY;
    if (stage->barostat.is_on)
        most = fmin(most, stage->barostat.damping * sqrt(fmin(1, 2 * warmth(md, thermostat))) / BAROSTAT_INTERVALS);
    for (int k = 0; isfinite(most) && k < COUNT_OF(choices); k++) {
        if (choices[k] * stage->dt <= most * (1 + 1e-9)) return choices[k];
    }
    return 1;
}

static void load_interval(const Loader *loader, Setting *group, MdStage *stage) {
    Thermostat *thermostat = &stage->thermostat;
    Setting *own = setting_find(group, "thermostat");
    if (!own) return;
    thermostat->interval = (int)md_integer_or(loader->arena, own, "interval", default_interval(loader->md, stage));
    // Far from its target, the chain's second link swings in about this time.
    const double swing = thermostat->damping * pow(3 / thermostat->degrees_of_freedom, 0.25);
    thermostat->chain_substeps = (int)fmin(thermostat->interval, ceil(3 * thermostat->interval * stage->dt / swing));
    if (thermostat->kind == THERMOSTAT_NOSE_HOOVER) check_damping(loader, own, "a Nose-Hoover chain", stage);
    check_damping(loader, setting_find(group, "barostat"), "a barostat", stage);
}

static void load_minimiser(const Loader *loader, Setting *group, MdStage *stage) {
    const MdModel *model = &loader->md->model;
    if (!group || !(model->cutoff > 0 && model->energy_scale > 0)) return; // the pairs have failed to load
    // The least sigma of a force field for molecules is that of a hydrogen, which may be tiny.
    const double move = fmin(is_biomolecular(loader->md) ? 0.1 : 0.03 * model->length_scale, 0.1 * model->cutoff);
    // Molecules have soft modes that creep for ever, long after the strain that could harm a run has gone.
    const double tolerance = has_bonds(&loader->md->atoms.topology) ? loader->md->units->relaxed_force
                                                                    : 1e-3 * model->energy_scale / model->length_scale;
    stage->minimiser =
        (Minimiser){.is_on = true,
                    .force_tolerance = setting_real_or(loader->arena, group, "force_tolerance", tolerance),
                    .longest_move = setting_real_or(loader->arena, group, "longest_move", move)};
    if (stage->minimiser.longest_move >= model->cutoff / 4)
        setting_fault(loader->faults, setting_find(group, "longest_move"),
                      "must be under a quarter of the cutoff, which is %g", model->cutoff / 4);
}

static void load_protocol(const Loader *loader, Setting *group, MdStage *stage) {
    stage->last_step = stage->first_step + setting_integer(group, "steps");
    load_thermostat(loader, setting_find(group, "thermostat"), stage);
    load_barostat(loader, setting_find(group, "barostat"), stage);
    load_interval(loader, group, stage);
    load_minimiser(loader, setting_find(group, "minimise"), stage);
    stage->is_middle = setting_integer(loader->md_group, "integrator") == INTEGRATOR_MIDDLE && !stage->minimiser.is_on;
}

// What a minimiser leaves in the velocities is not thermal motion. The first stage's go into the start.
static void load_stage_velocities(const Loader *loader, Setting *group, int index) {
    MdStage *stage = &loader->md->stages[index];
    const Setting *atoms = setting_find(loader->md_group, "atoms");
    if (index > 0 && stage[-1].minimiser.is_on && !stage->minimiser.is_on) {
        setting_real_or(loader->arena, group, "temperature",
                        setting_find(atoms, "temperature") ? setting_real(atoms, "temperature")
                                                           : setting_real(group, "thermostat.temperature"));
    }
    const bool is_drawn = setting_find(group, "temperature");
    stage->sets_velocities = index > 0 && (is_drawn || stage->minimiser.is_on);
    stage->removes_drift = index > 0 && stage[-1].discounts_drift && !stage->sets_velocities &&
                           stage->thermostat.kind != THERMOSTAT_LANGEVIN;
    if (!is_drawn) {
        md_refuse_key(group, "seed",
                      "applies only to a stage that draws velocities; a thermostat has a seed of its own",
                      loader->faults);
        return;
    }
    stage->start_thermal_energy = loader->md->units->boltzmann * setting_real(group, "temperature");
}

static void load_stage(const Loader *loader, Setting *group, int index, double dt) {
    MdStage *stage = &loader->md->stages[index];
    Arena *arena = loader->arena;
    if (index > 0) {
        stage->first_step = stage[-1].last_step;
        stage->first_time = stage[-1].first_time + (double)(stage[-1].last_step - stage[-1].first_step) * stage[-1].dt;
    }
    const char *first_step = arena_format(arena, "%" PRId64, stage->first_step),
               *name = arena_format(arena, "stage %d", index + 1);
    if (!first_step || !name) return;
    setting_resolve(arena, group, "first_step", first_step);
    setting_or(arena, group, "name", name);
    stage->name = setting_text(group, "name");
    for (const MdStage *earlier = loader->md->stages; stage->name && earlier < stage; earlier++) {
        if (strcmp(earlier->name, stage->name) == 0)
            setting_fault(loader->faults, setting_find(group, "name"), "an earlier stage has this name; change one");
    }
    stage->dt = setting_real_or(arena, group, "dt", dt);
    load_protocol(loader, group, stage);
    load_stage_velocities(loader, group, index);
    if ((double)stage->last_step > MD_MAX_STEPS)
        setting_fault(loader->faults, group, "the stages so far have more than %g steps; shorten them", MD_MAX_STEPS);
}

bool md_load_stages(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    const int64_t faults_before = faults->count;
    const Loader loader = {.md_group = md_group, .md = md, .arena = arena, .faults = faults};
    const double dt =
        setting_real_or(arena, md_group, "dt", md->units->default_dt); // if the forces have failed to load
    setting_or(arena, md_group, "integrator", is_biomolecular(md) ? "middle" : "verlet");
    FOR_EACH_CHILD(group, setting_find(md_group, "stages")) load_stage(&loader, group, md->stage_count++, dt);
    if (md->stage_count == 0) {
        md->stages[md->stage_count++].dt = dt;
        load_protocol(&loader, md_group, md->stages);
    }
    if (faults->count == faults_before) md_load_restraints(md_group, arena, md, faults);
    md->problem.step_count = md->stages[md->stage_count - 1].last_step;
    md->model = md_model_of_stage(md, 0, md->atoms.box.edges);
    return faults->count == faults_before;
}
