// The keys, arrays and observables of the per-atom values, the heat flux and the profiles.
#include "solvers/md/analysis/transport.h"

#include "solvers/md/parts.h"
#include "solvers/md/surroundings/surroundings.h"

const Key md_profile_keys[] = {
    {"axis", KEY_CHOICE, .help = "The edge of the box along which the bins lie.", .is_required = true,
     .choices = CHOICES("x", "y", "z")},
    {"bins", KEY_INTEGER, .help = "Equal slabs of the box.", .default_value = "50", .range = BETWEEN(1, 10000)},
    {"every", KEY_INTEGER, .help = "Steps between samples.", .default_value = "100", .range = BETWEEN(1, 1e14)},
    FROM_STAGE_KEY,
    SKIP_KEY,
    {"group", KEY_TEXT, .help = "Count only the atoms of this group.", .default_value = "all"},
    {"by_type", KEY_BOOL, .help = "Give a number density for each type, of which there may be 16.",
     .derived = "true for 2 to 4 types"},
    {0},
};

// The first key that needs each atom's energy and virial, or NULL.
static const Setting *find_share_key(const Setting *md_group) {
    static const char *const paths[] = {"analysis.per_atom", "analysis.heat_flux", "analysis.green_kubo.conductivity"};
    for (int k = 0; k < COUNT_OF(paths); k++) {
        if (setting_integer(md_group, paths[k])) return setting_find(md_group, paths[k]);
    }
    return NULL;
}

bool md_wants_transport(const Setting *md_group) {
    return find_share_key(md_group) || setting_find(md_group, "analysis.profile");
}

// The first part of the model that is not shared among the atoms, or NULL.
static const char *find_unshared_term(const MdProblem *md) {
    return md->model.coulomb.charge               ? "Ewald's sum (md.coulomb)"
           : md->model.topology.cluster_count > 0 ? "constraints or virtual sites"
           : md->restrained.count > 0             ? "restraints"
                                                  : NULL;
}

static void describe_atoms(MdProblem *md) {
    const Units *units = md->units;
    const Axis atom = {.name = "atom", .length = md->atoms.count, .labels = md->atoms.id};
    ArrayInfo *arrays = md->problem.arrays;
    arrays[MD_ATOM_ENERGY] = (ArrayInfo){.name = "atom_energy",
                                         .unit = units->energy,
                                         .type = ELEMENT_FLOAT64,
                                         .rank = 1,
                                         .axes = {atom},
                                         .roles = ROLE_OUTPUT,
                                         .per_site = 1};
    arrays[MD_ATOM_VIRIAL] = (ArrayInfo){.name = "atom_virial",
                                         .unit = units->energy,
                                         .type = ELEMENT_FLOAT64,
                                         .rank = 2,
                                         .axes = {atom, {.name = "component", .length = TRIANGLE_SIZE}},
                                         .roles = ROLE_EXTRA,
                                         .per_site = TRIANGLE_SIZE};
    ArrayInfo *stress = &arrays[MD_ATOM_STRESS];
    *stress = arrays[MD_ATOM_VIRIAL];
    stress->name = "atom_stress", stress->roles = ROLE_OUTPUT;
    stress->unit = units->atom_stress;
}

static void load_flux(const Setting *conductivity, Arena *arena, MdProblem *md, MdTransport *transport,
                      Faults *faults) {
    static const char *const names[] = {"heat_flux", "convected_flux", "conducted_flux"};
    const bool is_conducted = conductivity && conductivity->integer;
    transport->plan.flux_groups = is_conducted ? md->model.type_count : 1;
    if (transport->plan.flux_groups > MAX_FLUX_GROUPS)
        setting_fault(faults, conductivity, "serves at most %d types, and there are %d", MAX_FLUX_GROUPS,
                      md->model.type_count);
    transport->flux_place = md->problem.observable_count;
    transport->flux_count = is_conducted ? FLUX_OBSERVABLE_COUNT : CONDUCTED_FLUX;
    const char *unit = arena_format(arena, "%s %s", md->units->energy, md->units->velocity);
    for (int k = 0; k < transport->flux_count; k++) {
        const Observable flux = {.name = arena_format(arena, "%s_%c", names[k / 3], "xyz"[k % 3]),
                                 .unit = unit,
                                 .is_averaged = k < CONVECTED_FLUX};
        problem_add_observable(&md->problem, flux, arena);
    }
}

// A cluster's atoms share its constraints evenly. An atom that is held along any axis has no temperature.
static double *find_freedom(const MdModel *model, GroupSet group, Arena *arena) {
    const int dimensions = box_dimensions(&model->box);
    double *freedom = ARENA_NEW(arena, double, model->atom_count);
    if (!freedom) return NULL;
    for (int64_t i = 0; i < model->atom_count; i++) freedom[i] = dimensions;
    FOR_EACH_CLUSTER(cluster, &model->topology) {
        for (int k = 0; k < cluster->atom_count; k++)
            freedom[cluster->atoms[k]] -= (double)cluster->side_count / cluster->atom_count;
    }
    const GroupSet *memberships = model->surroundings.memberships;
    for (int64_t i = 0; i < model->atom_count; i++) {
        for (int axis = 0; axis < dimensions; axis++) freedom[i] = md_is_held(model, i, axis) ? 0 : freedom[i];
        if (md_inertia_of(model, i) == 0 || (memberships && !(memberships[i] & group))) freedom[i] = -1;
    }
    return freedom;
}

static void describe_profile(MdProblem *md, const TransportPlan *plan, Arena *arena) {
    const Units *units = md->units;
    const int dimensions = box_dimensions(&md->model.box);
    const struct {
        const char *name, *unit;
        Axis across; // none if it has no name
    } curves[] = {
        [0] = {"profile/position", units->length},
        [MD_PROFILE_DENSITY - MD_PROFILE_POSITION] = {"profile/density", units->density},
        [MD_PROFILE_NUMBER_DENSITY - MD_PROFILE_POSITION] = {"profile/number_density",
                                                             arena_format(arena, "%s-%d", units->length, dimensions),
                                                             {"type", plan->density_groups, md_type_numbers}},
        [MD_PROFILE_VELOCITY -
         MD_PROFILE_POSITION] = {"profile/velocity", units->velocity, {"component", 3, .letters = "xyz"}},
        [MD_PROFILE_TEMPERATURE - MD_PROFILE_POSITION] = {"profile/temperature", units->temperature},
        [MD_PROFILE_SUMS - MD_PROFILE_POSITION] = {"profile/sums", NULL, {"variable", profile_width(plan)}},
        [MD_PROFILE_NEWEST - MD_PROFILE_POSITION] = {"profile/newest_sums", NULL, {"variable", profile_width(plan)}},
    };
    for (int k = 0; k < COUNT_OF(curves); k++) {
        const int array = MD_PROFILE_POSITION + k;
        md->problem.arrays[array] =
            (ArrayInfo){.name = curves[k].name,
                        .unit = curves[k].unit,
                        .type = ELEMENT_FLOAT64,
                        .rank = curves[k].across.name ? 2 : 1,
                        .axes = {{.name = "bin", .length = plan->bins}, curves[k].across},
                        .roles = ROLE_RESULT | ROLE_ANALYSIS | (array >= MD_PROFILE_SUMS ? ROLE_STATE : 0)};
    }
}

static void load_profile(Setting *group, Arena *arena, MdProblem *md, MdTransport *transport, Faults *faults) {
    TransportPlan *plan = &transport->plan;
    plan->bins = (int)setting_integer(group, "bins");
    plan->axis = (int)setting_integer(group, "axis");
    if (plan->axis >= box_dimensions(&md->model.box))
        setting_fault(faults, setting_find(group, "axis"), "must be x or y in two dimensions");
    plan->density_groups = md_load_by_type(group, arena, md, faults);
    const MdGroup *members = md_find_group(md, setting_find(group, "group"), faults);
    plan->freedom = find_freedom(&md->model, members ? members->atoms : 0, arena);
    transport->first_sample = md_load_first_sample(group, md, faults);
    transport->sample_every = setting_integer(group, "every");
    md_describe_sampling(&md->problem, transport->first_sample, transport->sample_every);
    describe_profile(md, plan, arena);
    problem_add_parameter(&md->problem, (Parameter){.name = "profile_axis", .text = setting_text(group, "axis")},
                          arena);
}

bool md_load_transport(Setting *md_group, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults) {
    if (!md_wants_transport(md_group)) return true;
    const int64_t faults_before = faults->count;
    const Setting *asking = find_share_key(md_group),
                  *conductivity = setting_find(md_group, "analysis.green_kubo.conductivity");
    const char *unshared = asking ? find_unshared_term(md) : NULL;
    if (unshared)
        setting_fault(faults, asking, "needs each atom's energy and virial, which are not worked out for %s; remove it",
                      unshared);
    MdTransport *transport = ARENA_NEW(arena, MdTransport, 1);
    double *inertia = ARENA_NEW(arena, double, md->atoms.count);
    if (!transport || !inertia) return false;
    for (int64_t i = 0; i < md->atoms.count; i++) inertia[i] = md_inertia_of(&md->model, i);
    transport->plan = (TransportPlan){
        .model = &md->model, .inertia = inertia, .has_shares = asking, .shifts_energy = md->shifts_energy};
    analysis->transport = transport;
    if (setting_integer(md_group, "analysis.per_atom")) describe_atoms(md);
    if (setting_integer(md_group, "analysis.heat_flux") || (conductivity && conductivity->integer))
        load_flux(conductivity, arena, md, transport, faults);
    Setting *profile = setting_find(md_group, "analysis.profile");
    if (profile) load_profile(profile, arena, md, transport, faults);
    return faults->count == faults_before;
}
