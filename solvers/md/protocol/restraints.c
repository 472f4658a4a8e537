#include "solvers/md/protocol/restraints.h"

#include "kernels/md/terms/restraint.h"
#include "solvers/md/parts.h"
#include "solvers/md/topology/molecules.h"
#include "solvers/md/topology/selection.h"
#include <inttypes.h>
#include <string.h>

const Key md_restraint_keys[] = {
    {"atoms", KEY_TEXT, .help = "A selection, such as \"backbone\" or \"solute and heavy\".", .is_required = true},
    {"k", KEY_REAL,
     .help = "The energy per squared distance, with no factor of a half: one value, or one for each of x, y and z.",
     .is_required = true, .range = AT_LEAST(0), .least_items = 1, .most_items = 3},
    {0},
};

// With a GROMACS topology, a k of this much is more likely in its kJ/mol/nm^2, of which this many make one of ours.
#define DOUBTFUL_STIFFNESS 200.0
#define GROMACS_STIFFNESS 836.8

typedef struct {
    MdProblem *md;
    Arena *arena, scratch;
    double (*stiffness[MD_MAX_STAGES])[3]; // by atom index; NULL for a stage that has no restraints
    bool *is_restrained;                   // in any stage
    double (*whole)[3], (*centre)[3];      // positions with no molecule split by the boundary, and their centres
} Loader;

static void add_stiffness(const Loader *loader, int stage, int64_t atom_index, const double k[3]) {
    for (int axis = 0; axis < 3; axis++) loader->stiffness[stage][atom_index][axis] += k[axis];
    loader->is_restrained[atom_index] = true;
}

static bool add_entry(Loader *loader, int stage, const Setting *entry, Error *error) {
    const Atoms *atoms = &loader->md->atoms;
    const char *text = setting_text(entry, "atoms");
    double k[3];
    const int given = setting_numbers(setting_find(entry, "k"), 3, k);
    if (given == 2) return FAIL(error, "k must be one value or three, not two");
    if (given == 1) k[1] = k[2] = k[0];
    const double stiffest = fmax(k[0], fmax(k[1], k[2]));
    const char *format = atoms->force_field.format;
    if (format && strcmp(format, "GROMACS") == 0 && stiffest >= DOUBTFUL_STIFFNESS) {
        setting_note(entry, "a restraint's k is in kcal/mol/A^2, and %g is very stiff; for %g kJ/mol/nm^2, write %.4g",
                     stiffest, stiffest, stiffest / GROMACS_STIFFNESS);
    }
    bool *is_selected = ARENA_NEW(&loader->scratch, bool, atoms->count);
    if (!arena_ok(&loader->scratch, error) || !select_atoms(atoms, text, is_selected, error)) return false;
    const Topology *topology = &atoms->topology;
    for (int64_t n = 0; n < topology->virtual_site_count; n++) is_selected[topology->virtual_sites[n].atom] = false;
    int64_t count = 0;
    for (int64_t i = 0; i < atoms->count; i++) {
        if (is_selected[i]) add_stiffness(loader, stage, i, k), count++;
    }
    if (count == 0) return FAIL(error, "\"%.200s\" selects no atom that can be restrained; correct it", text);
    setting_reading(entry, "%" PRId64 " atoms are restrained%s%s: %.200s", count,
                    loader->md->stage_count > 1 ? " in " : "",
                    loader->md->stage_count > 1 ? loader->md->stages[stage].name : "", text);
    return true;
}

// `members` gets the atoms of the molecule of `root`, made whole. Returns their number, negated if the molecule joins
// its own image, as a crystal or a sheet does.
static int64_t walk_molecule(const Loader *loader, const BondGraph *graph, uint32_t root, bool *is_placed,
                             uint32_t *members) {
    const Atoms *atoms = &loader->md->atoms;
    int64_t count = 1;
    bool is_endless = false;
    members[0] = root;
    is_placed[root] = true;
    memcpy(loader->whole[root], atoms->position + 3 * (int64_t)root, sizeof loader->whole[root]);
    for (int64_t next = 0; next < count; next++) {
        const uint32_t atom = members[next];
        for (int64_t k = graph->first[atom]; k < graph->first[atom + 1]; k++) {
            const uint32_t partner = graph->partners[k];
            double bond[3];
            nearest_image(atoms, atom, partner, bond, NULL);
            for (int axis = 0; axis < 3; axis++) {
                const double place = loader->whole[atom][axis] + bond[axis];
                if (!is_placed[partner]) loader->whole[partner][axis] = place;
                is_endless |= fabs(loader->whole[partner][axis] - place) > atoms->box.edges[axis] / 2;
            }
            if (!is_placed[partner]) members[count++] = partner;
            is_placed[partner] = true;
        }
    }
    return is_endless ? -count : count;
}

// An atom's centre is the mean position of its molecule. An endless molecule must stretch with the box, so there each
// atom is its own centre.
static bool find_centres(Loader *loader, Error *error) {
    const Atoms *atoms = &loader->md->atoms;
    BondGraph graph;
    loader->whole = arena_alloc(&loader->scratch, atoms->count, sizeof *loader->whole);
    loader->centre = arena_alloc(&loader->scratch, atoms->count, sizeof *loader->centre);
    bool *is_placed = ARENA_NEW(&loader->scratch, bool, atoms->count);
    uint32_t *members = ARENA_NEW(&loader->scratch, uint32_t, atoms->count);
    if (!arena_ok(&loader->scratch, error) || !make_bond_graph(atoms, &loader->scratch, &graph, error)) return false;
    for (uint32_t root = 0; root < atoms->count; root++) {
        if (is_placed[root] || !loader->is_restrained[root]) continue;
        const int64_t count = walk_molecule(loader, &graph, root, is_placed, members);
        double mean[3] = {0};
        for (int64_t k = 0; k < 3 * count; k++) mean[k % 3] += loader->whole[members[k / 3]][k % 3] / (double)count;
        for (int64_t k = 0; k < imaxabs(count); k++)
            memcpy(loader->centre[members[k]], count > 0 ? mean : loader->whole[members[k]], sizeof mean);
    }
    return true;
}

static void set_reference(const Loader *loader, uint32_t atom, double *parameters) {
    const Box *box = &loader->md->atoms.box;
    double inverse[TRIANGLE_SIZE], relative[3];
    box_inverse(box, inverse);
    for (int axis = 0; axis < 3; axis++) relative[axis] = loader->centre[atom][axis] - box->origin[axis];
    double fraction[3] = TRIANGLE_TIMES(inverse, relative);
    for (int axis = 0; axis < 3; axis++)
        fraction[axis] = RESTRAINT_CENTRE_STEP * rint(fraction[axis] / RESTRAINT_CENTRE_STEP);
    const double centre[3] = TRIANGLE_TIMES(box->edges, fraction);
    for (int axis = 0; axis < 3; axis++) {
        parameters[RESTRAINT_CENTRE + axis] = fraction[axis] - floor(fraction[axis]);
        parameters[RESTRAINT_OFFSET + axis] = loader->whole[atom][axis] - box->origin[axis] - centre[axis];
    }
}

static bool list_restraints(Loader *loader, Error *error) {
    MdProblem *md = loader->md;
    InteractionList *list = &md->restrained;
    for (int64_t i = 0; i < md->atoms.count; i++) list->type_count += loader->is_restrained[i];
    list->items = ARENA_NEW(loader->arena, Interaction, list->type_count);
    if (!arena_ok(loader->arena, error) || !find_centres(loader, error)) return false;
    for (uint32_t i = 0; i < md->atoms.count; i++) {
        if (!loader->is_restrained[i]) continue;
        list->items[list->count] = (Interaction){.atoms = {i}, .type = (uint32_t)list->count};
        list->count++;
    }
    const int64_t stride = bonded_parameter_count(BONDED_RESTRAINT);
    for (int stage = 0; stage < md->stage_count; stage++) {
        if (!loader->stiffness[stage]) continue;
        InteractionList *own = &md->stages[stage].restraints;
        *own = *list;
        own->parameters = ARENA_NEW(loader->arena, double, list->count *stride);
        for (int64_t k = 0; own->parameters && k < list->count; k++) {
            const uint32_t atom = list->items[k].atoms[0];
            memcpy(own->parameters + k * stride + RESTRAINT_K, loader->stiffness[stage][atom], sizeof(double[3]));
            set_reference(loader, atom, own->parameters + k * stride);
        }
    }
    return arena_ok(loader->arena, error);
}

// `blamed` is left at the setting that a failure concerns.
static bool load(Loader *loader, const Setting *md_group, const Setting **blamed, Error *error) {
    MdProblem *md = loader->md;
    const Topology *file = &md->atoms.topology;
    const Setting *group = md_first_stage_group(md_group);
    for (int stage = 0; stage < md->stage_count; stage++, group = group->next) {
        const Setting *entries = setting_find(group, "restraints");
        if (!entries && file->bonded[BONDED_RESTRAINT].count == 0) continue;
        if (!loader->is_restrained) loader->is_restrained = ARENA_NEW(&loader->scratch, bool, md->atoms.count);
        loader->stiffness[stage] = arena_alloc(&loader->scratch, md->atoms.count, sizeof(double[3]));
        if (!arena_ok(&loader->scratch, error)) return false;
        FOR_EACH_INTERACTION(given, file, BONDED_RESTRAINT)
            add_stiffness(loader, stage, given->atoms[0],
                          parameters_of(file, BONDED_RESTRAINT, given->type) + RESTRAINT_K);
        FOR_EACH_CHILD(entry, entries) {
            *blamed = entry;
            if (!add_entry(loader, stage, entry, error)) return false;
        }
    }
    return !loader->is_restrained || list_restraints(loader, error);
}

// Along an axis with a restraint, the centre of mass shares in the heat. A stage that leaves its motion out of the
// temperature has no need to count it, and a lone atom's three are counted already.
static void count_centre_of_mass(const MdProblem *md, MdStage *stage) {
    if (stage->discounts_drift || md->atoms.count == 1 || !stage->restraints.parameters) return;
    const int64_t stride = bonded_parameter_count(BONDED_RESTRAINT);
    for (int axis = 0; axis < 3; axis++) {
        bool is_held = false;
        for (int64_t k = 0; k < stage->restraints.count; k++)
            is_held |= stage->restraints.parameters[k * stride + RESTRAINT_K + axis] > 0;
        stage->thermostat.degrees_of_freedom +=
            is_held && md_keeps_momentum(&md->model, axis) && !stage->frees_momentum[axis];
    }
}

void md_load_restraints(const Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    if (setting_find(md_group, "stages"))
        md_refuse_key(md_group, "restraints", "belongs in each stage, since the deck has md.stages", faults);
    Loader loader = {.md = md, .arena = arena};
    const Setting *blamed = md_group;
    Error error;
    const bool ok = load(&loader, md_group, &blamed, &error);
    arena_free(&loader.scratch);
    if (!ok) setting_fault(faults, blamed, "%s", error.message);
    for (int stage = 0; stage < md->stage_count; stage++) count_centre_of_mass(md, &md->stages[stage]);
    // Restraints push the centre of mass, and a free stage would keep that motion for ever.
    for (MdStage *stage = md->stages + 1; stage < md->stages + md->stage_count; stage++) {
        stage->removes_drift |= stage[-1].restraints.count > 0 && md_is_afloat(&md->model) &&
                                stage->restraints.count == 0 && !stage->sets_velocities &&
                                stage->thermostat.kind != THERMOSTAT_LANGEVIN;
    }
}
