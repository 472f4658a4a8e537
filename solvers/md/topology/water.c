// Which atoms are waters, and what shape they have: by the deck's md.rigid_water group, or else by the topology.
#include "solvers/md/topology/molecules.h"

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/bond.h"
#include "solvers/md/parts.h"
#include <inttypes.h>

#define LEAST_ANGLE 10
#define MAX_ANGLE 170

// Of a molecule, in g/mol: from light water to heavy, but neither NH2 nor H2S.
#define LEAST_WATER_MASS 17.5
#define MAX_WATER_MASS 24.5

const Key md_water_keys[] = {
    {"bond_length", KEY_REAL, .help = "From the oxygen to each hydrogen.", .derived = "the r0 of those bonds",
     .range = POSITIVE},
    {"angle", KEY_REAL, .help = "H-O-H, in degrees.", .derived = "the theta0 of that angle",
     .range = BETWEEN(LEAST_ANGLE, MAX_ANGLE)},
    {"types", KEY_INTEGER, .help = "The atom types of the oxygen and the hydrogen.",
     .derived = "those of the molecules of three atoms", .range = BETWEEN(1, MD_MAX_TYPES), .least_items = 2,
     .most_items = 2},
    {0},
};

// Counted from 0. False if the deck gives none.
static bool deck_types(const Setting *group, int32_t types[2]) {
    const Setting *given = setting_find(group, "types");
    if (!given) return false;
    types[0] = (int32_t)given->first->integer - 1;
    types[1] = (int32_t)given->last->integer - 1;
    return true;
}

static bool is_followed_by_two(const Atoms *atoms, int64_t i, int32_t type) {
    return i + 2 < atoms->count && atoms->type[i + 1] == type && atoms->type[i + 2] == type;
}

bool bond_bare_waters(const Setting *group, Arena *arena, Atoms *atoms, Error *error) {
    if (!group || count_interactions(&atoms->topology) > 0) return true;
    int32_t types[2];
    if (!deck_types(group, types))
        return FAIL(
            error,
            "there are no bonds to find the waters by; give md.rigid_water.types, with the atoms in the order O H H");
    int64_t count = 0;
    for (int64_t i = 0; i < atoms->count; i++) {
        if (atoms->type[i] != types[0]) continue;
        count++;
        if (types[0] != types[1] && is_followed_by_two(atoms, i, types[1])) continue;
        return FAIL(error,
                    "atom %" PRId64 " is an oxygen by md.rigid_water.types, but the next two are not hydrogens; "
                    "without bonds, the atoms must be in the order O H H",
                    atoms->id[i]);
    }
    if (count == 0) return FAIL(error, "no atom has type %d, the oxygen's; correct md.rigid_water.types", types[0] + 1);
    const bool numbers_molecules = !atoms->molecule;
    if (numbers_molecules) atoms->molecule = ARENA_NEW(arena, int64_t, atoms->count);
    InteractionList *bonds = &atoms->topology.bonded[BONDED_BOND], *angles = &atoms->topology.bonded[BONDED_ANGLE];
    bonds->items = ARENA_NEW(arena, Interaction, 2 * count);
    angles->items = ARENA_NEW(arena, Interaction, count);
    if (!arena_ok(arena, error)) return false;
    if (bonds->type_count == 0) bonds->type_count = 1;
    if (angles->type_count == 0) angles->type_count = 1;
    for (uint32_t i = 0; i < atoms->count; i++) {
        if (atoms->type[i] != types[0]) continue;
        bonds->items[bonds->count++] = (Interaction){.atoms = {i, i + 1}};
        bonds->items[bonds->count++] = (Interaction){.atoms = {i, i + 2}};
        angles->items[angles->count++] = (Interaction){.atoms = {i + 1, i, i + 2}};
        for (uint32_t k = 0; numbers_molecules && k < 3; k++) atoms->molecule[i + k] = angles->count;
    }
    return true;
}

// Whether this atom is bonded to two others, and they to nothing else, except perhaps each other.
static bool is_centre_of_three(const BondGraph *graph, int64_t centre) {
    if (graph->first[centre + 1] - graph->first[centre] != 2) return false;
    const uint32_t *ends = graph->partners + graph->first[centre];
    for (int side = 0; side < 2; side++) {
        for (int64_t k = graph->first[ends[side]]; k < graph->first[ends[side] + 1]; k++) {
            if (graph->partners[k] != centre && graph->partners[k] != ends[1 - side]) return false;
        }
    }
    return ends[0] != ends[1];
}

// The same, where the two are of one other type.
static bool is_water_centre(const Atoms *atoms, const BondGraph *graph, int64_t centre) {
    if (!is_centre_of_three(graph, centre)) return false;
    const uint32_t *ends = graph->partners + graph->first[centre];
    return atoms->type[ends[0]] == atoms->type[ends[1]] && atoms->type[ends[0]] != atoms->type[centre];
}

bool is_water_oxygen(const Atoms *atoms, const BondGraph *graph, int64_t centre) {
    if (is_hydrogen(atoms, centre) || !is_centre_of_three(graph, centre)) return false;
    const uint32_t *ends = graph->partners + graph->first[centre];
    const double mass = mass_of(atoms, centre) + mass_of(atoms, ends[0]) + mass_of(atoms, ends[1]);
    return is_hydrogen(atoms, ends[0]) && is_hydrogen(atoms, ends[1]) && mass > LEAST_WATER_MASS &&
           mass < MAX_WATER_MASS;
}

static bool derive_types(const Atoms *atoms, const BondGraph *graph, int32_t types[2], Error *error) {
    types[0] = types[1] = -1;
    for (int64_t i = 0; i < atoms->count; i++) {
        if (!is_water_centre(atoms, graph, i)) continue;
        const int32_t own[2] = {atoms->type[i], atoms->type[graph->partners[graph->first[i]]]};
        if (types[0] >= 0 && (own[0] != types[0] || own[1] != types[1])) {
            return FAIL(error, "the waters could be of types [%d, %d] or [%d, %d]; choose with \"types\"", types[0] + 1,
                        types[1] + 1, own[0] + 1, own[1] + 1);
        }
        types[0] = own[0], types[1] = own[1];
    }
    return types[0] >= 0 ||
           FAIL(error,
                "no molecule is an atom bonded to two of another type; check the Bonds section, or remove this group");
}

static bool list_waters(const int32_t types[2], const BondGraph *graph, Arena *arena, MdProblem *md, bool *is_held,
                        Error *error) {
    const Atoms *atoms = &md->atoms;
    Topology *topology = &md->model.topology;
    int64_t count = 0;
    for (int64_t i = 0; i < atoms->count; i++) count += atoms->type[i] == types[0];
    if (count == 0) return FAIL(error, "no atom has type %d, the oxygen's; correct \"types\"", types[0] + 1);
    RigidWater *waters = ARENA_NEW(arena, RigidWater, count);
    if (!waters) return FAIL_ARENA(arena, error);
    for (int64_t i = 0; i < atoms->count; i++) {
        if (atoms->type[i] != types[0]) continue;
        const uint32_t *ends = graph->partners + graph->first[i];
        if (!is_water_centre(atoms, graph, i) || atoms->type[ends[0]] != types[1]) {
            return FAIL(error,
                        "atom %" PRId64 " has the oxygen's type, %d, but is not in a molecule with just two atoms of "
                        "type %d; check \"types\" and its bonds",
                        atoms->id[i], types[0] + 1, types[1] + 1);
        }
        waters[topology->water_count++] = (RigidWater){{(uint32_t)i, ends[0], ends[1]}};
        is_held[i] = is_held[ends[0]] = is_held[ends[1]] = true;
    }
    topology->waters = waters;
    return true;
}

// The value that all have so far, or NaN once two differ. It starts at 0.
static double agreed(double so_far, double value) { return so_far == 0 || so_far == value ? value : NAN; }

static double derive_bond_length(const Atoms *atoms, int32_t oxygen) {
    double length = atoms->topology.bonded[BONDED_BOND].style == BOND_HARMONIC ? 0 : NAN;
    FOR_EACH_INTERACTION(bond, &atoms->topology, BONDED_BOND) {
        if (atoms->type[bond->atoms[0]] == oxygen || atoms->type[bond->atoms[1]] == oxygen)
            length = agreed(length, parameters_of(&atoms->topology, BONDED_BOND, bond->type)[BOND_R0]);
    }
    return length;
}

// In degrees, rounded so that it is the number that was written.
static double derive_angle(const Atoms *atoms, int32_t oxygen) {
    double radians = 0;
    FOR_EACH_INTERACTION(angle, &atoms->topology, BONDED_ANGLE) {
        if (atoms->type[angle->atoms[ANGLE_VERTEX]] == oxygen)
            radians = agreed(radians, parameters_of(&atoms->topology, BONDED_ANGLE, angle->type)[ANGLE_THETA0]);
    }
    return round(radians * 180 / M_PI * 1e12) / 1e12;
}

// An angle whose vertex is rigid is taken to be the water's own.
static bool check_angles(const Atoms *atoms, const BondGraph *graph, const bool *is_held, Error *error) {
    FOR_EACH_INTERACTION(angle, &atoms->topology, BONDED_ANGLE) {
        const uint32_t vertex = angle->atoms[ANGLE_VERTEX], *partners = graph->partners + graph->first[vertex];
        if (!is_held[vertex]) continue;
        bool is_own = graph->first[vertex + 1] - graph->first[vertex] == 2;
        for (int k = 0; is_own && k < 3; k += 2)
            is_own = angle->atoms[k] == partners[0] || angle->atoms[k] == partners[1];
        if (is_own) continue;
        return FAIL(error,
                    "the angle at atom %" PRId64 ", which is in a water, is not between that atom's two bonds; the "
                    "vertex goes in the middle of a line of Angles",
                    atoms->id[vertex]);
    }
    return true;
}

bool find_waters(Setting *group, const BondGraph *graph, Arena *arena, MdProblem *md, bool *is_held, Error *error) {
    const Atoms *atoms = &md->atoms;
    int32_t atom_types[2];
    if ((!deck_types(group, atom_types) && !derive_types(atoms, graph, atom_types, error)) ||
        !list_waters(atom_types, graph, arena, md, is_held, error) || !check_angles(atoms, graph, is_held, error))
        return false;
    setting_list_or(arena, group, "types", 2, (double[]){atom_types[0] + 1, atom_types[1] + 1});
    const double length = derive_bond_length(atoms, atom_types[0]), angle = derive_angle(atoms, atom_types[0]);
    if (!setting_find(group, "bond_length") && !(length > 0))
        return FAIL(
            error, "\"bond_length\" is missing, and the waters' bonds have no one harmonic r0 to take it from; add it");
    if (!setting_find(group, "angle") && !(angle >= LEAST_ANGLE && angle <= MAX_ANGLE))
        return FAIL(error,
                    "\"angle\" is missing, and the waters' angles have no one theta0 from %d to %d degrees to take it "
                    "from; add it",
                    LEAST_ANGLE, MAX_ANGLE);
    md->model.topology.water_bond = setting_real_or(arena, group, "bond_length", length);
    md->model.topology.water_angle = setting_real_or(arena, group, "angle", angle) * M_PI / 180;
    return true;
}

// What the bonded terms say of the waters that have no shape yet. Each is 0 if nothing does, and NaN if two differ.
typedef struct {
    double bond, span, angle; // O-H, H-H and H-O-H
} WaterTerms;

static WaterTerms find_water_terms(const Atoms *atoms, const bool *is_new) {
    const Topology *topology = &atoms->topology;
    WaterTerms terms = {.bond = topology->bonded[BONDED_BOND].style == BOND_HARMONIC ? 0 : NAN};
    FOR_EACH_INTERACTION(bond, topology, BONDED_BOND) {
        if (!is_new[bond->atoms[0]]) continue;
        const bool is_span = is_hydrogen(atoms, bond->atoms[0]) && is_hydrogen(atoms, bond->atoms[1]);
        double *length = is_span ? &terms.span : &terms.bond;
        *length = agreed(*length, parameters_of(topology, BONDED_BOND, bond->type)[BOND_R0]);
    }
    FOR_EACH_INTERACTION(angle, topology, BONDED_ANGLE) {
        const uint32_t vertex = angle->atoms[ANGLE_VERTEX];
        if (is_new[vertex] && !is_hydrogen(atoms, vertex))
            terms.angle = agreed(terms.angle, parameters_of(topology, BONDED_ANGLE, angle->type)[ANGLE_THETA0]);
    }
    return terms;
}

// AMBER gives a water's angle by a bond between its hydrogens.
static bool take_shape(WaterTerms terms, bool has_shape, Topology *topology, Error *error) {
    const double angle = terms.span != 0 ? 2 * asin(terms.span / (2 * terms.bond)) : terms.angle;
    const bool is_sound = terms.bond > 0 && angle >= LEAST_ANGLE * M_PI / 180 && angle <= MAX_ANGLE * M_PI / 180;
    const bool agrees = !has_shape || (fabs(terms.bond / topology->water_bond - 1) < 1e-4 &&
                                       fabs(angle - topology->water_angle) < 1e-3);
    if (!is_sound || !agrees) {
        return FAIL(error, "the waters' bonds and angles give no one shape; give it in md.rigid_water, or use one "
                           "model of water");
    }
    if (!has_shape) topology->water_bond = terms.bond, topology->water_angle = angle;
    return true;
}

bool recognise_waters(const BondGraph *graph, Arena *arena, MdProblem *md, bool *is_held, Error *error) {
    const Atoms *atoms = &md->atoms;
    Topology *topology = &md->model.topology;
    const int64_t given = topology->water_count;
    int64_t most = given;
    for (int64_t i = 0; i < atoms->count; i++) most += is_water_oxygen(atoms, graph, i);
    Arena scratch = {0};
    RigidWater *waters = ARENA_NEW(arena, RigidWater, most);
    bool *is_new = ARENA_NEW(&scratch, bool, atoms->count), ok = arena_ok(arena, error) && arena_ok(&scratch, error);
    for (int64_t k = 0; ok && k < given; k++) {
        waters[k] = topology->waters[k];
        for (int a = 0; a < 3; a++) is_held[waters[k].atoms[a]] = true;
    }
    for (int64_t i = 0; ok && i < atoms->count; i++) {
        if (is_held[i] || !is_water_oxygen(atoms, graph, i)) continue;
        const uint32_t *ends = graph->partners + graph->first[i];
        const RigidWater water = waters[topology->water_count++] = (RigidWater){{(uint32_t)i, ends[0], ends[1]}};
        for (int a = 0; a < 3; a++) is_held[water.atoms[a]] = is_new[water.atoms[a]] = true;
    }
    topology->waters = waters;
    ok = ok &&
         (topology->water_count == given || take_shape(find_water_terms(atoms, is_new), given > 0, topology, error));
    arena_free(&scratch);
    return ok;
}
