// From the deck's md.analysis group to what the run measures.
#include "solvers/md/analysis/transport.h"

#include "solvers/io/text/text.h"
#include "solvers/md/parts.h"
#include <inttypes.h>
#include <string.h>

_Static_assert(MAX_STAGES - MD_MAX_STAGES >= 0, "the driver must know of every stage");

enum { MAX_GROUPS_BY_DEFAULT = 4, MAX_BINS = 4096 };

static const Key rdf_keys[] = {
    {"range", KEY_REAL, .help = "The longest distance: at most half the box's least width.",
     .derived = "two cutoffs, if the box allows", .range = POSITIVE},
    {"bins", KEY_INTEGER, .help = "Equal bins from 0 to the range.", .default_value = "200",
     .range = BETWEEN(2, MAX_BINS)},
    {"every", KEY_INTEGER, .help = "Steps between samples.", .default_value = "100", .range = BETWEEN(1, 1e14)},
    FROM_STAGE_KEY,
    SKIP_KEY,
    {"by_type", KEY_BOOL, .help = "Also give a curve for each pair of types, of which there may be 16.",
     .derived = "true for 2 to 4 types"},
    {"within_molecules", KEY_BOOL, .help = "Count the pairs that share a molecule id, bonded or not.",
     .default_value = "true"},
    {0},
};

static const Key msd_keys[] = {
    FROM_STAGE_KEY,
    SKIP_KEY,
    {"by_type", KEY_BOOL, .help = "Also give a series for each type, of which there may be 16.",
     .derived = "true for 2 to 4 types"},
    {0},
};

static const Key average_keys[] = {
    {"skip", KEY_INTEGER, .help = "Steps of equilibration to leave out at the start of each stage.",
     .derived = "a fifth of each stage", .range = BETWEEN(0, 1e14)},
    {"blocks", KEY_INTEGER, .help = "The number of blocks whose scatter gives the error.", .default_value = "10",
     .range = BETWEEN(4, 1000)},
    {0},
};

const Key md_analysis_keys[] = {
    {"pressure_tensor", KEY_BOOL, .help = "Add its six components to the series.", .default_value = "false"},
    {"rdf", KEY_GROUP, .help = "The radial distribution function.", .is_optional = true, .members = rdf_keys},
    {"msd", KEY_GROUP,
     .help = "The mean-square displacement, and from it the diffusion coefficient, unless the thermostat is Langevin.",
     .is_optional = true, .members = msd_keys},
    {"per_atom", KEY_BOOL, .help = "Add each atom's potential energy and stress to the frames.", .derived = "false"},
    {"heat_flux", KEY_BOOL, .help = "Add the heat flux, not divided by the volume, to the series.", .derived = "false"},
    {"profile", KEY_GROUP, .help = "The mean density, velocity and temperature along an axis.", .is_optional = true,
     .members = md_profile_keys},
    {"green_kubo", KEY_GROUP, .help = "The viscosity and the thermal conductivity, from fluctuations in equilibrium.",
     .is_optional = true, .members = md_green_kubo_keys},
    {"rmsd", KEY_TEXT, .help = "The atoms whose RMSD from the start, after fitting, is a series; or \"none\".",
     .derived = "a protein's backbone, or a nucleic acid's heavy atoms"},
    {"gyration", KEY_TEXT, .help = "The atoms whose radius of gyration is a series; or \"none\".",
     .derived = "a protein, or a nucleic acid"},
    {"averages", KEY_GROUP, .help = "Block averages of the series, for each stage that does not minimise.",
     .members = average_keys, .reach = REACH_END},
    {0},
};

bool md_analysis_wants_tensors(const Setting *md_group) {
    return setting_integer(md_group, "analysis.pressure_tensor") ||
           setting_integer(md_group, "analysis.green_kubo.viscosity");
}

// `averages` may be NULL.
static void load_stages(const Setting *averages, MdProblem *md) {
    Problem *problem = &md->problem;
    problem->stage_count = md->stage_count;
    problem->block_count = (int)setting_integer(averages, "blocks");
    for (int k = 0; k < md->stage_count; k++) {
        const MdStage *own = &md->stages[k];
        StageInfo *stage = &problem->stages[k];
        *stage = (StageInfo){.name = own->name,
                             .first_step = own->first_step,
                             .last_step = own->last_step,
                             .first_time = own->first_time,
                             .is_averaged = averages && !own->minimiser.is_on};
        stage->settling_steps =
            setting_find(averages, "skip") ? setting_integer(averages, "skip") : (own->last_step - own->first_step) / 5;
        if (!own->minimiser.is_on) continue;
        stage->target = (Target){.cure = "give it more steps, or raise its force_tolerance",
                                 .observable = md->place_of_observable[MD_FORCE_RMS],
                                 .most = own->minimiser.force_tolerance};
    }
    for (int k = 0; averages && k < MD_OBSERVABLE_COUNT; k++) {
        const bool is_a_check = (k >= MD_VIRIAL && k <= MD_MOMENTUM_Z) || k == MD_FORCE_RMS;
        if (md->place_of_observable[k] >= 0) problem->observables[md->place_of_observable[k]].is_averaged = !is_a_check;
    }
}

static const MdStage *find_stage(const Setting *name, const MdProblem *md, Faults *faults) {
    char known[400] = "";
    for (const MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++) {
        if (!stage->name) continue;
        if (strcmp(stage->name, name->text) == 0) return stage;
        text_append(known, sizeof known, "%s\"%s\"", known[0] ? ", " : "", stage->name);
    }
    setting_fault(faults, name, "there is no stage \"%s\"; %s%s", name->text, known[0] ? "choose among " : "remove it",
                  known);
    return NULL;
}

int64_t md_load_first_sample(const Setting *group, const MdProblem *md, Faults *faults) {
    const Setting *name = setting_find(group, "from_stage"), *skip = setting_find(group, "skip");
    const MdStage *stage = name ? find_stage(name, md, faults) : &md->stages[md_stage_at(md, md->problem.step_count)];
    if (!stage) return 0;
    if (skip->integer > stage->last_step - stage->first_step) {
        setting_fault(faults, skip, "is more than the stage's %" PRId64 " steps; lower it",
                      stage->last_step - stage->first_step);
    }
    return stage->first_step + skip->integer;
}

int md_load_by_type(Setting *group, Arena *arena, const MdProblem *md, Faults *faults) {
    const int types = md->model.type_count;
    const Setting *by_type =
        setting_or(arena, group, "by_type", types > 1 && types <= MAX_GROUPS_BY_DEFAULT ? "true" : "false");
    if (!by_type || !by_type->integer) return 1;
    if (types > MAX_GROUPS)
        setting_fault(faults, by_type, "serves at most %d types, and there are %d; turn it off", MAX_GROUPS, types);
    return types;
}

static void load_rdf(Setting *group, Arena *arena, const MdProblem *md, MdAnalysis *analysis, Faults *faults) {
    AnalysisPlan *plan = &analysis->plan;
    const double half_width = box_least_width(&md->model.box) / 2;
    plan->range = setting_real_or(arena, group, "range", fmin(2 * md->model.cutoff, half_width));
    if (plan->range > half_width * (1 + 1e-12)) {
        setting_fault(faults, setting_find(group, "range"),
                      "is over half the box's least width; use a larger box, or a range of at most %s",
                      format_real(half_width).text);
    }
    plan->bins = (int)setting_integer(group, "bins");
    plan->pair_groups = md_load_by_type(group, arena, md, faults);
    analysis->first_sample = md_load_first_sample(group, md, faults);
    analysis->sample_every = setting_integer(group, "every");
    if (setting_integer(group, "within_molecules")) return;
    plan->molecule = md->atoms.molecule;
    if (!plan->molecule) {
        setting_fault(faults, setting_find(group, "within_molecules"),
                      "needs molecule ids, and the atoms have none; remove it");
    }
}

static bool load_measurements(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    Setting *rdf = setting_find(md_group, "analysis.rdf"), *msd = setting_find(md_group, "analysis.msd");
    if (!rdf && !msd && !md_wants_molecules(md_group) && !md_wants_transport(md_group)) return true;

    const MdModel *model = &md->model;
    MdAnalysis *analysis = ARENA_NEW(arena, MdAnalysis, 1);
    int64_t *type_sizes = ARENA_NEW(arena, int64_t, model->type_count);
    if (!analysis || !type_sizes) return false;
    for (int64_t i = 0; i < model->atom_count; i++) type_sizes[model->type[i]]++;
    *analysis = (MdAnalysis){.plan = {.atom_count = model->atom_count,
                                      .type = model->type,
                                      .type_count = model->type_count,
                                      .inertia = model->inertia},
                             .type_sizes = type_sizes};
    const int64_t faults_before = faults->count;
    if (rdf) load_rdf(rdf, arena, md, analysis, faults);
    if (msd) {
        analysis->plan.move_groups = md_load_by_type(msd, arena, md, faults);
        analysis->origin_step = md_load_first_sample(msd, md, faults);
    }
    if (faults->count > faults_before) return false;
    if (msd && md_msd_feels_friction(md, analysis)) {
        setting_note(msd, "Langevin friction slows the atoms, so the MSD gives damped_msd_slope and no diffusion "
                          "coefficient; for the material's own, measure in a stage with nose_hoover or no thermostat");
    }
    md_describe_analysis(md, analysis, arena);
    md->analysis = analysis;
    return arena->failed_bytes == 0 && md_load_molecules(md_group, arena, md, analysis, faults) &&
           md_load_transport(md_group, arena, md, analysis, faults);
}

bool md_load_analysis(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    md_imply_molecule_outputs(md_group, arena, md);
    load_stages(setting_find(md_group, "analysis.averages"), md);
    return load_measurements(md_group, arena, md, faults) && md_load_green_kubo(md_group, arena, md, faults);
}
