// From the start's Topology to the model's, which has special pairs and clusters too.
#include "solvers/md/topology/molecules.h"

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/bond.h"
#include "solvers/io/text/text.h"
#include "solvers/md/parts.h"
#include "solvers/md/terms/bonded.h"
#include "solvers/md/terms/potential.h"
#include <inttypes.h>

// LAMMPS's default leaves out the 1-4 pairs, which nearly every force field with dihedrals needs in some measure.
static bool check_weights_are_given(const Setting *group, const Topology *topology, Error *error) {
    const InteractionList *dihedrals = &topology->bonded[BONDED_DIHEDRAL];
    return dihedrals->count == 0 || md_dihedral_term.styles[dihedrals->style].add_implied_terms ||
           setting_find(group, "special") ||
           FAIL(error, "a data file with dihedrals does not say how much its 1-4 pairs weigh; copy special_bonds from "
                       "the input script to md.bond.special, which is [0.0, 0.0, 0.5] for OPLS, or [0, 0, 0] if the "
                       "script has none");
}

static void load_weights(Setting *group, Arena *arena, Topology *topology) {
    // A FENE bond holds the repulsion of its own two beads, and only theirs. Without the others a chain folds up.
    if (topology->bonded[BONDED_BOND].style == BOND_FENE) topology->pair_weight[1] = topology->pair_weight[2] = 1;
    setting_numbers(setting_list_or(arena, group, "special", 3, topology->pair_weight), 3, topology->pair_weight);
    setting_numbers(setting_list_or(arena, group, "special_coulomb", 3, topology->pair_weight), 3,
                    topology->coulomb_weight);
    const double *pair = topology->pair_weight, *coulomb = topology->coulomb_weight;
    char charges[100] = "";
    if (setting_find(group->parent, "coulomb"))
        text_append(charges, sizeof charges, ", and Coulomb weights %g, %g, %g", coulomb[0], coulomb[1], coulomb[2]);
    setting_reading(group, "atoms 1, 2 and 3 bonds apart have pair weights %g, %g, %g%s", pair[0], pair[1], pair[2],
                    charges);
}

static bool keep_flexible(int term, const bool *is_held, Arena *arena, MdProblem *md, Error *error) {
    const Topology *start = &md->atoms.topology;
    const BondedTerm *own = md_bonded_terms[term];
    InteractionList *kept = &md->model.topology.bonded[term];
    if (md->model.topology.cluster_count > 0) kept->items = ARENA_NEW(arena, Interaction, kept->count);
    if (!arena_ok(arena, error)) return false;
    kept->count = 0;
    FOR_EACH_INTERACTION(interaction, start, term) {
        if (is_constrained(term, interaction, is_held)) continue;
        if (!require_parameters(start, term, interaction, error) ||
            (own->check_start && !own->check_start(md, interaction, error)))
            return false;
        kept->items[kept->count++] = *interaction;
    }
    return true;
}

// No force uses a type without parameters, but an export writes it. It gets the shape of any rigid water, which is all
// that could have it.
static void fill_spare_types(const Topology *topology) {
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        for (int type = 0; type < topology->bonded[term].type_count; type++) {
            double *parameters = parameters_of(topology, term, (uint32_t)type);
            if (!isnan(parameters[0])) continue;
            parameters[0] = 0;
            if (term == BONDED_BOND) parameters[BOND_R0] = topology->water_bond;
            if (term == BONDED_ANGLE) parameters[ANGLE_THETA0] = topology->water_angle;
        }
    }
}

// It follows the pairs, whose coefficients a style may need.
static bool add_implied_terms(const Setting *md_group, Arena *arena, MdProblem *md, const Setting **blamed,
                              Error *error) {
    for (int term = 0; md->model.cutoff > 0 && term < STYLED_TERM_COUNT; term++) {
        const InteractionList *list = &md->model.topology.bonded[term];
        const BondedStyle *style = &md_bonded_terms[term]->styles[list->style];
        if (list->count == 0 || !style->add_implied_terms) continue;
        *blamed = setting_find(md_group, bonded_name(term));
        if (!style->add_implied_terms(md, arena, error)) return false;
    }
    return true;
}

// `blamed` is left at the setting that a failure concerns.
static bool build(Setting *md_group, Arena *arena, Arena *scratch, MdProblem *md, const Setting **blamed,
                  Error *error) {
    const Atoms *atoms = &md->atoms;
    Topology *topology = &md->model.topology;
    *topology = atoms->topology;
    const bool has_own_exclusions = atoms->force_field.format;
    if (has_bonds(topology) && !has_own_exclusions) {
        Setting *group = setting_find(md_group, "bond");
        *blamed = group;
        if (!check_weights_are_given(group, topology, error)) return false;
        load_weights(group, arena, topology);
    }
    *blamed = setting_find(md_group, "pair");
    if (pair_style_at(md->pair_style)->is_of_elements)
        return FAIL(error, "style %s takes no %s, and the start has some; remove them", setting_text(*blamed, "style"),
                    list_bonded_names("s", " or ").text);
    *blamed = setting_find(md_group, "atoms");
    BondGraph graph;
    bool *is_held = ARENA_NEW(scratch, bool, atoms->count);
    if (!make_bond_graph(atoms, scratch, &graph, error) || !check_bonds_fit_box(atoms, error) ||
        (!has_own_exclusions && !find_special_pairs(atoms, &graph, arena, topology, error)))
        return false;
    if (!load_constraints(md_group, &graph, arena, scratch, md, is_held, blamed, error)) return false;
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        *blamed = setting_find(md_group, has_own_exclusions ? "atoms" : md_bonded_terms[term]->name);
        if (topology->bonded[term].count > 0 && !keep_flexible(term, is_held, arena, md, error)) return false;
    }
    fill_spare_types(topology);
    return add_implied_terms(md_group, arena, md, blamed, error);
}

bool md_load_topology(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    if (!load_bonded_parameters(md_group, arena, &md->atoms, faults)) return false;
    if (count_interactions(&md->atoms.topology) == 0 && !md->atoms.force_field.format) {
        md_refuse_key(md_group, "hydrogen_mass", "needs bonds, and the start has none", faults);
        if (setting_integer(md_group, "constraints") != CONSTRAIN_NONE)
            md_refuse_key(md_group, "constraints", "needs bonds, and the start has none", faults);
        return true;
    }
    Arena scratch = {0};
    const Setting *blamed = NULL;
    Error error;
    const bool ok = build(md_group, arena, &scratch, md, &blamed, &error);
    if (!ok) setting_fault(faults, blamed, "%s", error.message);
    arena_free(&scratch);
    return ok;
}
