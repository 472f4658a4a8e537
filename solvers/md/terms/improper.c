// Impropers: the deck's md.improper group, and LAMMPS's styles in the forms of the engines.
#include "solvers/md/terms/bonded.h"

#include "kernels/md/terms/improper.h"

const char md_improper_help[] = "The potential of a data file's impropers.";

static const Key type_keys[] = {
    {"type", KEY_INTEGER, .help = "The improper type, from 1.", .is_required = true,
     .range = BETWEEN(1, MD_MAX_BOND_TYPES)},
    {"k", KEY_REAL,
     .help = "harmonic: the stiffness per radian squared, with no factor of a half. cvff: half the barrier's height."},
    {"chi0", KEY_REAL, .help = "harmonic: the angle at rest, in degrees.", .range = BETWEEN(0, 180)},
    {"sign", KEY_INTEGER, .help = "cvff: of the cosine, 1 or -1. LAMMPS calls it d.", .range = BETWEEN(-1, 1)},
    {"n", KEY_INTEGER, .help = "cvff: the multiplicity.", .range = BETWEEN(0, MAX_MULTIPLICITY)},
    {0},
};

const Key md_improper_keys[] = {
    {"style", KEY_CHOICE, .help = "A spring in the angle, or a cosine of it.",
     .derived = "the data file's, or harmonic", .choices = CHOICES("harmonic", "cvff")},
    {"coefficients", KEY_GROUP, .help = "Coefficients by improper type. They override a data file's.",
     .derived = "the data file's", .members = type_keys, .most_items = MD_MAX_BOND_TYPES},
    {0},
};

static const char *convert_harmonic(const double values[], double parameters[]) {
    parameters[TORSION_FORM] = TORSION_UNSIGNED_HARMONIC;
    parameters[TORSION_K] = values[0];
    parameters[TORSION_PHASE] = values[1];
    return NULL;
}

static const BondedStyle styles[] = {
    {.name = "harmonic", .keys = CHOICES("type", "k", "chi0"), .in_degrees = "chi0", .convert = convert_harmonic},
    {.name = "cvff", .keys = CHOICES("type", "k", "sign", "n"), .convert = convert_signed_cosine},
};

const BondedTerm md_improper_term = {
    .name = "improper",
    .title = "Improper",
    .atom_layout = "atom atom atom atom",
    .type_keys = type_keys,
    .styles = styles,
    .style_count = COUNT_OF(styles),
};
