// The protocol of a run: the deck's md.stages, or the md group itself as the only stage.
#include "solvers/md/parts.h"

#include "kernels/md/piston.h"
#include "solvers/md/protocol/deformation.h"
#include "solvers/md/protocol/restraints.h"
#include "solvers/md/protocol/thermostats.h"
#include "solvers/md/surroundings/surroundings.h"
#include <inttypes.h>
#include <string.h>

// In the order of the choices of a barostat's coupling.
static const Coupling couplings[] = {COUPLING_ISOTROPIC, COUPLING_PER_AXIS, COUPLING_SEMI_ISOTROPIC};

enum { INTEGRATOR_VERLET, INTEGRATOR_MIDDLE };

const Key md_barostat_keys[] = {
    {"pressure", KEY_REAL, .help = "The target: one value, or one for each of x, y and z.", .is_required = true,
     .least_items = 1, .most_items = 3},
    {"damping", KEY_REAL, .help = "The relaxation time, as in LAMMPS.",
     .derived = "1000 dt, and more if it is cold; 5 ps with constraints = \"h_bonds\"", .range = POSITIVE},
    {"coupling", KEY_CHOICE,
     .help = "Whether the axes keep their proportions, each follows its own pressure, or only x and y keep theirs.",
     .derived = "isotropic for one pressure; per_axis for three, or with deform",
     .choices = CHOICES("isotropic", "per_axis", "semi_isotropic")},
    {"axes", KEY_CHOICE, .help = "The axes that move.",
     .derived = "all that are periodic, and that deform does not stretch", .choices = MD_AXIS_CHOICES, .least_items = 1,
     .most_items = 3},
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
    MD_DRIVING_KEYS,
    {0},
};

static void check_barostat(const Setting *stage, const Setting *md_group, Faults *faults) {
    const Setting *barostat = setting_find(stage, "barostat"), *pressure = setting_find(barostat, "pressure");
    if (!barostat) return;
    if (!setting_find(stage, "thermostat") && !setting_find(stage, "thermostats"))
        setting_fault(faults, barostat, "needs a thermostat beside it; add thermostat = { temperature = ...; }");
    if (setting_integer(md_group, "frozen_list"))
        setting_fault(faults, barostat, "changes the box, so it does not go with md.frozen_list; remove one");
    if (pressure && pressure->child_count == 2) setting_fault(faults, pressure, "must be one value or three, not two");
}

static void check_protocol(const Setting *stage, const Setting *md_group, Faults *faults) {
    if (setting_find(stage, "minimise")) {
        static const char *const keys[] = {"thermostat", "thermostats", "barostat", "deform", "moving"};
        for (int k = 0; k < COUNT_OF(keys); k++)
            md_refuse_key(stage, keys[k], "does not go with \"minimise\", and needs a stage of its own in md.stages",
                          faults);
        if (stage != md_group)
            md_refuse_key(stage, "temperature", "does not go with \"minimise\", which starts from rest", faults);
        return;
    }
    check_barostat(stage, md_group, faults);
    if (setting_find(stage, "thermostats"))
        md_refuse_key(stage, "thermostat", "does not go with \"thermostats\"", faults);
    if (setting_integer(md_group, "frozen_list"))
        md_refuse_key(stage, "deform", "changes the box, so it does not go with md.frozen_list", faults);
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
    static const char *const own_keys[] = {"steps", "thermostat", "thermostats", "barostat", "minimise", "deform"};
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

static void load_axes(const Loader *loader, Setting *group, MdStage *stage) {
    const bool *is_open = loader->md->atoms.box.is_open;
    const double *rate = stage->deformation.rate;
    if (!setting_find(group, "axes")) {
        Setting *all = setting_resolve(loader->arena, group, "axes", NULL);
        for (int axis = 0; all && axis < 3; axis++) {
            if (!is_open[axis] && rate[axis] == 0) setting_resolve(loader->arena, all, NULL, all->key->choices[axis]);
        }
        if (all && all->child_count == 0)
            setting_fault(loader->faults, group, "has no axis to move, since each is open or stretched; remove it");
    }
    FOR_EACH_CHILD(axis, setting_find(group, "axes")) {
        if (stage->barostat.moves[axis->integer])
            setting_fault(loader->faults, axis, "this axis is listed twice; remove one");
        if (is_open[axis->integer] || rate[axis->integer] != 0)
            setting_fault(loader->faults, axis, "%s, so a barostat cannot move it; remove it",
                          is_open[axis->integer] ? "this axis is not periodic" : "\"deform\" stretches this axis");
        stage->barostat.moves[axis->integer] = true;
    }
}

static double default_piston_damping(const MdProblem *md, const MdStage *stage) {
    const double usual = md_is_biomolecular(md) ? 5000 * md_femtosecond(md) : 1000 * stage->dt;
    return usual * sqrt(fmax(1, 0.1 / md_warmth(md, &stage->thermostat)));
}

// A deformation's stress, in this stage or a later one, relies on the box having found its pressure.
static void note_slow_piston(const Setting *group, const MdProblem *md, const MdStage *stage) {
    const double time = (double)(stage->last_step - stage->first_step) * stage->dt, damping = stage->barostat.damping;
    const bool is_cold = !setting_is_given(group, "damping") && md_warmth(md, &stage->thermostat) < 0.1;
    if (is_cold)
        setting_reading(group, "the barostat's damping is %.3g %s, since a cold piston is light", damping,
                        md->units->time);
    bool is_relied_on = stage->deformation.is_on;
    for (const Setting *later = group->parent; later && !later->name; later = later->next)
        is_relied_on |= setting_find(later, "deform") != NULL;
    if (time >= damping || !is_relied_on) return;
    setting_note(
        group,
        "this stage lasts %.3g %s, which is under the barostat's damping of %.3g, so the box will not reach its "
        "pressure; take more steps, or lower \"damping\"",
        time, md->units->time, damping);
}

static void load_barostat(const Loader *loader, Setting *group, MdStage *stage) {
    Barostat *barostat = &stage->barostat;
    if (!group) return;
    barostat->is_on = true;
    double pressures[3];
    const int count = setting_numbers(setting_find(group, "pressure"), 3, pressures);
    setting_or(loader->arena, group, "coupling", count == 1 && !stage->deformation.is_on ? "isotropic" : "per_axis");
    barostat->coupling = couplings[setting_integer(group, "coupling")];
    barostat->damping = setting_real_or(loader->arena, group, "damping", default_piston_damping(loader->md, stage));
    note_slow_piston(group, loader->md, stage);
    load_axes(loader, group, stage);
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

static void load_minimiser(const Loader *loader, Setting *group, MdStage *stage) {
    const MdModel *model = &loader->md->model;
    if (!group || !(model->cutoff > 0 && model->energy_scale > 0)) return; // the pairs have failed to load
    // The least sigma of a force field for molecules is that of a hydrogen, which may be tiny.
    const double move = fmin(md_is_biomolecular(loader->md) ? 0.1 : 0.03 * model->length_scale, 0.1 * model->cutoff);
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
    const MdProblem *md = loader->md;
    stage->surroundings = md->model.surroundings;
    load_minimiser(loader, setting_find(group, "minimise"), stage);
    stage->is_middle = setting_integer(loader->md_group, "integrator") == INTEGRATOR_MIDDLE && !stage->minimiser.is_on;
    md_load_deformation(setting_find(group, "deform"), md, stage, loader->faults);
    md_load_driving(loader->md_group, group, md, stage, loader->faults);
    md_load_thermostats(group, loader->arena, md, stage, loader->faults);
    load_barostat(loader, setting_find(group, "barostat"), stage);
    md_load_interval(group, loader->arena, md, stage, loader->faults);
}

// What a minimiser leaves in the velocities is not thermal motion. The first stage's go into the start.
static void load_stage_velocities(const Loader *loader, Setting *group, int index) {
    MdStage *stage = &loader->md->stages[index];
    const Setting *atoms = setting_find(loader->md_group, "atoms");
    if (index > 0 && stage[-1].minimiser.is_on && !stage->minimiser.is_on) {
        setting_real_or(loader->arena, group, "temperature",
                        setting_find(atoms, "temperature") ? setting_real(atoms, "temperature")
                                                           : md_target_temperature(group, loader->md, stage));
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
    setting_or(arena, md_group, "integrator", md_is_biomolecular(md) ? "middle" : "verlet");
    // Groups are missing only if an earlier fault has kept them from loading.
    if (md->group_count == 0 && md_names_groups(md_group)) return false;
    md_list_baths(md_group, md, faults);
    if (faults->count > faults_before) return false;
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
