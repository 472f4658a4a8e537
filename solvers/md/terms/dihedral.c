// Dihedrals: the deck's md.dihedral group, and LAMMPS's styles in the forms of the engines.
#include "solvers/md/terms/bonded.h"

#include "kernels/md/terms/coulomb14.h"
#include "kernels/md/terms/dihedral.h"
#include "kernels/md/terms/lj14.h"

const char md_dihedral_help[] = "The potential of a data file's dihedrals.";

static const Key type_keys[] = {
    {"type", KEY_INTEGER, .help = "The dihedral type, from 1.", .is_required = true,
     .range = BETWEEN(1, MD_MAX_BOND_TYPES)},
    {"k", KEY_REAL, .help = "harmonic, charmm: half the barrier's height."},
    {"sign", KEY_INTEGER, .help = "harmonic: of the cosine, 1 or -1. LAMMPS calls it d.", .range = BETWEEN(-1, 1)},
    {"n", KEY_INTEGER, .help = "harmonic, charmm: the multiplicity.", .range = BETWEEN(0, MAX_MULTIPLICITY)},
    {"phase", KEY_REAL, .help = "charmm: in degrees. LAMMPS calls it d.", .range = BETWEEN(-360, 360)},
    {"weight", KEY_REAL, .help = "charmm: of the 1-4 pair of its end atoms.", .range = BETWEEN(0, 1)},
    {"k1", KEY_REAL, .help = "opls: the height of the term in phi."},
    {"k2", KEY_REAL, .help = "opls: of that in 2 phi."},
    {"k3", KEY_REAL, .help = "opls: of that in 3 phi."},
    {"k4", KEY_REAL, .help = "opls: of that in 4 phi."},
    {"a1", KEY_REAL, .help = "multi/harmonic: the constant."},
    {"a2", KEY_REAL, .help = "multi/harmonic: the coefficient of cos(phi)."},
    {"a3", KEY_REAL, .help = "multi/harmonic: of its square."},
    {"a4", KEY_REAL, .help = "multi/harmonic: of its cube."},
    {"a5", KEY_REAL, .help = "multi/harmonic: of its fourth power."},
    {0},
};

const Key md_dihedral_keys[] = {
    {"style", KEY_CHOICE, .help = "As in LAMMPS. multi/harmonic is Ryckaert and Bellemans's form.",
     .derived = "the data file's, or harmonic", .choices = CHOICES("harmonic", "charmm", "opls", "multi/harmonic")},
    {"coefficients", KEY_GROUP, .help = "Coefficients by dihedral type. They override a data file's.",
     .derived = "the data file's", .members = type_keys, .most_items = MD_MAX_BOND_TYPES},
    {0},
};

enum { CHARMM_K, CHARMM_N, CHARMM_PHASE, CHARMM_WEIGHT };

const char *convert_signed_cosine(const double values[], double parameters[]) {
    parameters[TORSION_FORM] = TORSION_PERIODIC;
    parameters[TORSION_K] = values[0];
    parameters[TORSION_PHASE] = values[1] < 0 ? M_PI : 0;
    parameters[TORSION_MULTIPLICITY] = values[2];
    return values[1] == 0 ? "its sign must be 1 or -1" : NULL;
}

static const char *convert_charmm(const double values[], double parameters[]) {
    parameters[TORSION_FORM] = TORSION_PERIODIC;
    parameters[TORSION_K] = values[CHARMM_K];
    parameters[TORSION_PHASE] = values[CHARMM_PHASE];
    parameters[TORSION_MULTIPLICITY] = values[CHARMM_N];
    return NULL;
}

static const char *convert_opls(const double values[], double parameters[]) {
    parameters[TORSION_FORM] = TORSION_OPLS;
    for (int n = 0; n < 4; n++) parameters[TORSION_SERIES + n] = values[n];
    return NULL;
}

static const char *convert_powers(const double values[], double parameters[]) {
    parameters[TORSION_FORM] = TORSION_RYCKAERT_BELLEMANS;
    for (int n = 0; n < 5; n++) parameters[TORSION_SERIES + n] = n % 2 == 0 ? values[n] : -values[n];
    return NULL;
}

static void add_end_pair(MdProblem *md, const uint32_t ends[2], double weight) {
    const Atoms *atoms = &md->atoms;
    const LjCoefficients *table = md->pairs14 ? md->pairs14 : md->model.pairs;
    const LjCoefficients *pair = &table[atoms->type[ends[0]] * atoms->type_count + atoms->type[ends[1]]];
    const double s6 = pow(pair->sigma, 6), b = 4 * weight * pair->epsilon * s6;
    double *parameters = add_implied(&md->model.topology, BONDED_LJ14, ends);
    parameters[LJ14_A] = b * s6;
    parameters[LJ14_B] = b;
    const double product = atoms->charge ? atoms->charge[ends[0]] * atoms->charge[ends[1]] : 0;
    if (product != 0) add_implied(&md->model.topology, BONDED_COULOMB14, ends)[COULOMB14_PRODUCT] = weight * product;
}

// Each dihedral adds a share of the pair of its end atoms, so that a ring's pairs do not count twice.
static bool add_end_pairs(MdProblem *md, Arena *arena, Error *error) {
    Topology *topology = &md->model.topology;
    const int64_t count = topology->bonded[BONDED_DIHEDRAL].count;
    if (!reserve_implied(topology, BONDED_LJ14, count, arena, error) ||
        !reserve_implied(topology, BONDED_COULOMB14, count, arena, error))
        return false;
    FOR_EACH_INTERACTION(dihedral, topology, BONDED_DIHEDRAL) {
        const double weight = style_values_of(&md->atoms, BONDED_DIHEDRAL, dihedral->type)[CHARMM_WEIGHT];
        if (weight == 0) continue;
        if (!md->model.pairs)
            return FAIL(error, "dihedral type %u has a 1-4 weight, which needs the coefficients of pair style lj",
                        dihedral->type + 1);
        if (topology->pair_weight[2] != 0 || topology->coulomb_weight[2] != 0)
            return FAIL(error,
                        "dihedral type %u has a 1-4 weight, and so has md.bond, so those pairs would count twice; end "
                        "md.bond.special and special_coulomb with 0, or make the dihedrals' weights 0",
                        dihedral->type + 1);
        add_end_pair(md, (uint32_t[]){dihedral->atoms[0], dihedral->atoms[3]}, weight);
    }
    return true;
}

static const BondedStyle styles[] = {
    {.name = "harmonic", .keys = CHOICES("type", "k", "sign", "n"), .convert = convert_signed_cosine},
    {.name = "charmm",
     .keys = CHOICES("type", "k", "n", "phase", "weight"),
     .in_degrees = "phase",
     .convert = convert_charmm,
     .add_implied_terms = add_end_pairs},
    {.name = "opls", .keys = CHOICES("type", "k1", "k2", "k3", "k4"), .convert = convert_opls},
    {.name = "multi/harmonic", .keys = CHOICES("type", "a1", "a2", "a3", "a4", "a5"), .convert = convert_powers},
};

const BondedTerm md_dihedral_term = {
    .name = "dihedral",
    .title = "Dihedral",
    .atom_layout = "atom atom atom atom",
    .type_keys = type_keys,
    .styles = styles,
    .style_count = COUNT_OF(styles),
};
