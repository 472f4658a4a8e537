// The deck's md.constraints and md.hydrogen_mass: which atoms move together as clusters, and what they weigh.
#include "solvers/md/topology/molecules.h"

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/bond.h"
#include "solvers/md/parts.h"
#include <inttypes.h>
#include <string.h>

// In g/mol. It takes in deuterium and the usual repartitioned hydrogen, but not helium.
#define HEAVIEST_HYDROGEN 3.5

// What repartitioning must leave to an atom, in g/mol.
#define LEAST_MASS 1.0

bool is_hydrogen(const Atoms *atoms, int64_t index) {
    if (atoms->is_hydrogen) return atoms->is_hydrogen[index];
    return mass_of(atoms, index) > 0 && mass_of(atoms, index) < HEAVIEST_HYDROGEN;
}

// A deck of LAMMPS files that says nothing keeps the key out of its resolved deck, as it was before there was one.
static Constrained choose_constraints(Setting *md_group, Arena *arena, const Atoms *atoms) {
    if (atoms->force_field.format) setting_or(arena, md_group, "constraints", "h_bonds");
    if (setting_find(md_group, "constraints")) return (Constrained)setting_integer(md_group, "constraints");
    return setting_find(md_group, "rigid_water") ? CONSTRAIN_WATER : CONSTRAIN_NONE;
}

static bool add_waters(Topology *topology, const Atoms *atoms, int64_t *cluster_of, Cluster *clusters, Error *error) {
    const double bond = topology->water_bond;
    for (const RigidWater *water = topology->waters; water < topology->waters + topology->water_count; water++) {
        cluster_of[water->atoms[0]] = topology->cluster_count + 1;
        clusters[topology->cluster_count++] =
            (Cluster){.atoms = {water->atoms[0], water->atoms[1], water->atoms[2]},
                      .atom_count = 3,
                      .side_count = 3,
                      .is_water = true,
                      .lengths = {bond, bond, 2 * bond * sin(topology->water_angle / 2)}};
    }
    for (int64_t k = 0; k < topology->virtual_site_count; k++) {
        const VirtualSite *site = &topology->virtual_sites[k];
        const uint32_t *parents = site->parents;
        if (cluster_of[parents[0]] == 0) {
            cluster_of[parents[0]] = topology->cluster_count + 1;
            clusters[topology->cluster_count++] =
                (Cluster){.atoms = {parents[0], parents[1], parents[2]}, .atom_count = 3, .is_water = true};
        }
        Cluster *water = &clusters[cluster_of[parents[0]] - 1];
        const bool has_parents = (water->atoms[1] == parents[1] && water->atoms[2] == parents[2]) ||
                                 (water->atoms[1] == parents[2] && water->atoms[2] == parents[1]);
        if (water->has_site || !has_parents) {
            return FAIL(error,
                        "the virtual site %" PRId64 " is not the only one of a water, built on its three atoms; only "
                        "four-site waters may have virtual sites",
                        atoms->id[site->atom]);
        }
        water->has_site = true;
        water->atoms[3] = site->atom;
        water->site_weight = site->weight;
    }
    return true;
}

static bool add_hydrogen_bond(const Interaction *bond, const BondGraph *graph, MdProblem *md, int64_t *cluster_of,
                              Cluster *clusters, bool *is_held, Error *error) {
    const Atoms *atoms = &md->atoms;
    Topology *topology = &md->model.topology;
    const int end = is_hydrogen(atoms, bond->atoms[1]);
    const uint32_t hydrogen = bond->atoms[end], centre = bond->atoms[1 - end];
    if (!is_hydrogen(atoms, hydrogen) || is_held[centre]) return true;
    const double length = parameters_of(&atoms->topology, BONDED_BOND, bond->type)[BOND_R0];
    if (atoms->topology.bonded[BONDED_BOND].style != BOND_HARMONIC || !(length > 0)) {
        return FAIL(error,
                    "the bond of the hydrogen %" PRId64 " has no harmonic r0 above 0 to hold it at; give its type one",
                    atoms->id[hydrogen]);
    }
    if (graph->first[hydrogen + 1] - graph->first[hydrogen] > 1) {
        return FAIL(error,
                    "the hydrogen %" PRId64 " has more than one bond and is not in a water, so it cannot be "
                    "constrained; set constraints = \"water\" or \"none\"",
                    atoms->id[hydrogen]);
    }
    if (cluster_of[centre] == 0) {
        cluster_of[centre] = topology->cluster_count + 1;
        clusters[topology->cluster_count++] = (Cluster){.atoms = {centre}, .atom_count = 1};
    }
    Cluster *star = &clusters[cluster_of[centre] - 1];
    if (star->is_water || star->atom_count == MAX_CLUSTER_ATOMS) {
        return FAIL(error, "atom %" PRId64 " has %s, so its bonds cannot be constrained; set constraints = \"none\"",
                    atoms->id[centre], star->is_water ? "a virtual site but is no water" : "over four hydrogens");
    }
    star->atoms[star->atom_count++] = hydrogen;
    star->lengths[star->side_count++] = length;
    is_held[hydrogen] = true;
    return true;
}

static bool list_clusters(Constrained constrained, const BondGraph *graph, Arena *arena, Arena *scratch, MdProblem *md,
                          bool *is_held, Error *error) {
    const Atoms *atoms = &md->atoms;
    Topology *topology = &md->model.topology;
    if (constrained != CONSTRAIN_H_BONDS && topology->water_count + topology->virtual_site_count == 0) return true;
    int64_t *cluster_of = ARENA_NEW(scratch, int64_t, atoms->count); // by first atom, from 1
    Cluster *clusters = ARENA_NEW(scratch, Cluster, atoms->count / 2 + 1);
    if (!arena_ok(scratch, error) || !add_waters(topology, atoms, cluster_of, clusters, error)) return false;
    FOR_EACH_INTERACTION(bond, &atoms->topology, BONDED_BOND) {
        if (constrained == CONSTRAIN_H_BONDS &&
            !add_hydrogen_bond(bond, graph, md, cluster_of, clusters, is_held, error))
            return false;
    }
    Cluster *kept = ARENA_NEW(arena, Cluster, topology->cluster_count);
    if (!arena_ok(arena, error)) return false;
    if (kept) memcpy(kept, clusters, (size_t)topology->cluster_count * sizeof *kept);
    topology->clusters = kept;
    return true;
}

// A water's hydrogens keep their mass: it is rigid, so they need none, and more would only slow it.
static bool repartition(double hydrogen_mass, const BondGraph *graph, Arena *arena, MdProblem *md, int64_t *changed,
                        Error *error) {
    Atoms *atoms = &md->atoms;
    double *mass = ARENA_NEW(arena, double, atoms->count);
    if (!mass) return FAIL_ARENA(arena, error);
    for (int64_t i = 0; i < atoms->count; i++) mass[i] = mass_of(atoms, i);
    for (int64_t i = 0; i < atoms->count; i++) {
        if (is_hydrogen(atoms, i) || is_water_oxygen(atoms, graph, i)) continue;
        for (int64_t k = graph->first[i]; k < graph->first[i + 1]; k++) {
            const uint32_t other = graph->partners[k];
            if (!is_hydrogen(atoms, other)) continue;
            mass[i] -= hydrogen_mass - mass[other];
            mass[other] = hydrogen_mass;
            ++*changed;
        }
        if (mass[i] < LEAST_MASS && mass[i] != mass_of(atoms, i))
            return FAIL(error, "this leaves atom %" PRId64 " with a mass of %.4g; lower it", atoms->id[i], mass[i]);
    }
    atoms->own_mass = mass;
    return true;
}

static bool load_hydrogen_mass(const Setting *setting, const BondGraph *graph, Arena *arena, MdProblem *md,
                               Error *error) {
    if (!setting) return true;
    int64_t changed = 0;
    if (!repartition(setting->real, graph, arena, md, &changed, error)) return false;
    md_find_inertia(arena, md);
    setting_reading(setting, "%" PRId64 " hydrogens outside water have the mass %g, taken from their heavy atoms",
                    changed, setting->real);
    return arena_ok(arena, error);
}

static bool has_steps(const Setting *md_group) {
    return setting_find(md_group, "stages") || setting_integer(md_group, "steps") > 0;
}

static bool load_waters(Setting *md_group, Constrained constrained, const BondGraph *graph, Arena *arena, MdProblem *md,
                        bool *is_held, Error *error) {
    Topology *topology = &md->model.topology;
    Setting *group = setting_find(md_group, "rigid_water");
    if (constrained == CONSTRAIN_NONE) {
        if (group) return FAIL(error, "does not go with constraints = \"none\"; remove one");
        if (topology->water_count > 0 && has_steps(md_group))
            return FAIL(error,
                        "the topology's waters are rigid, and have no bonds to hold them together; set \"water\", "
                        "or choose flexible ones with md.atoms.defines");
        topology->water_count = 0;
        return true;
    }
    if (group && topology->water_count > 0) return FAIL(error, "the topology gives its own rigid waters; remove it");
    if (!(group ? find_waters(group, graph, arena, md, is_held, error)
                : recognise_waters(graph, arena, md, is_held, error)))
        return false;
    return constrained != CONSTRAIN_WATER || topology->water_count > 0 ||
           FAIL(error,
                "no molecule is an oxygen with two hydrogens; name their types in md.rigid_water, or remove this");
}

static void report_constraints(const Setting *setting, const MdProblem *md, double furthest_move) {
    const Topology *topology = &md->model.topology;
    if (topology->water_count > 0) {
        setting_reading(setting, "%" PRId64 " rigid waters, with bonds of %g at %g degrees", topology->water_count,
                        topology->water_bond, topology->water_angle * 180 / M_PI);
    }
    const int64_t others = count_constraints(topology) - 3 * topology->water_count;
    if (others > 0) setting_reading(setting, "%" PRId64 " other bonds to hydrogen are constrained", others);
    // A smaller move is only the rounding of a file's coordinates. The tools that prepare AMBER's and GROMACS's files
    // also place hydrogens at about 1 angstrom from any atom, even sulphur, and use one box of water for all models.
    const double usual_share = md->atoms.force_field.format ? 1.0 / 3 : 1e-3;
    if (furthest_move > usual_share * cluster_reach(topology)) {
        setting_note(setting, "atoms were moved by up to %.2g to give each %s", furthest_move,
                     others > 0 ? "constrained bond its length" : "water its rigid shape");
    }
}

bool load_constraints(Setting *md_group, const BondGraph *graph, Arena *arena, Arena *scratch, MdProblem *md,
                      bool *is_held, const Setting **blamed, Error *error) {
    const Constrained constrained = md->constrained = choose_constraints(md_group, arena, &md->atoms);
    *blamed = setting_find(md_group, "hydrogen_mass");
    if (md->units->is_reduced && (*blamed || constrained == CONSTRAIN_H_BONDS)) {
        if (!*blamed) *blamed = setting_find(md_group, "constraints");
        return FAIL(error, "needs masses in g/mol to find the hydrogens by; set md.units");
    }
    if (!load_hydrogen_mass(*blamed, graph, arena, md, error)) return false;
    *blamed = setting_find(md_group, "rigid_water");
    if (!*blamed) *blamed = setting_find(md_group, "constraints");
    if (!*blamed) *blamed = md_group;
    double furthest_move = 0;
    if (!load_waters(md_group, constrained, graph, arena, md, is_held, error) ||
        !list_clusters(constrained, graph, arena, scratch, md, is_held, error) ||
        !shape_clusters(&md->model.topology, &md->atoms, &furthest_move, error))
        return false;
    report_constraints(*blamed, md, furthest_move);
    return true;
}

bool is_constrained(int term, const Interaction *interaction, const bool *is_held) {
    return (term == BONDED_BOND && (is_held[interaction->atoms[0]] || is_held[interaction->atoms[1]])) ||
           (term == BONDED_ANGLE && is_held[interaction->atoms[ANGLE_VERTEX]]);
}
