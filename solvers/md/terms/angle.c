// Angles: the deck's md.angle group, and what the loaders need to know of them.
#include "solvers/md/terms/bonded.h"

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/urey_bradley.h"

const char md_angle_help[] = "The potential of a data file's angles.";

static const Key type_keys[] = {
    {"type", KEY_INTEGER, .help = "The angle type, from 1.", .is_required = true,
     .range = BETWEEN(1, MD_MAX_BOND_TYPES)},
    {"k", KEY_REAL, .help = "The stiffness per radian squared, with no factor of a half.", .is_required = true,
     .range = AT_LEAST(0)},
    {"theta0", KEY_REAL, .help = "The angle at rest, in degrees.", .is_required = true, .range = BETWEEN(0, 180)},
    {"k_ub", KEY_REAL, .help = "charmm: the stiffness of the Urey-Bradley spring between the two ends."},
    {"r_ub", KEY_REAL, .help = "charmm: its length at rest.", .range = AT_LEAST(0)},
    {0},
};

const Key md_angle_keys[] = {
    {"style", KEY_CHOICE, .help = "A spring in the angle, or that and one between its ends.",
     .derived = "the data file's, or harmonic", .choices = CHOICES("harmonic", "charmm")},
    {"coefficients", KEY_GROUP, .help = "Coefficients by angle type. They override a data file's.",
     .derived = "the data file's", .members = type_keys, .most_items = MD_MAX_BOND_TYPES},
    {0},
};

enum { CHARMM_K_UB = ANGLE_THETA0 + 1, CHARMM_R_UB };

static const char *convert_charmm(const double values[], double parameters[]) {
    parameters[ANGLE_K] = values[ANGLE_K];
    parameters[ANGLE_THETA0] = values[ANGLE_THETA0];
    return NULL;
}

static bool add_springs(MdProblem *md, Arena *arena, Error *error) {
    Topology *topology = &md->model.topology;
    if (!reserve_implied(topology, BONDED_UREY_BRADLEY, topology->bonded[BONDED_ANGLE].count, arena, error))
        return false;
    FOR_EACH_INTERACTION(angle, topology, BONDED_ANGLE) {
        const double *values = style_values_of(&md->atoms, BONDED_ANGLE, angle->type);
        if (values[CHARMM_K_UB] == 0) continue;
        double *spring = add_implied(topology, BONDED_UREY_BRADLEY, (uint32_t[]){angle->atoms[0], angle->atoms[2]});
        spring[UREY_BRADLEY_K] = values[CHARMM_K_UB];
        spring[UREY_BRADLEY_R0] = values[CHARMM_R_UB];
    }
    return true;
}

static const BondedStyle styles[] = {
    {.name = "harmonic", .keys = CHOICES("type", "k", "theta0"), .in_degrees = "theta0"},
    {.name = "charmm",
     .keys = CHOICES("type", "k", "theta0", "k_ub", "r_ub"),
     .in_degrees = "theta0",
     .convert = convert_charmm,
     .add_implied_terms = add_springs},
};

static double highest_frequency(const MdProblem *md, Arena *scratch) {
    (void)scratch;
    const MdModel *model = &md->model;
    double highest = 0, vector[3];
    FOR_EACH_INTERACTION(angle, &model->topology, BONDED_ANGLE) {
        const uint32_t *atoms = angle->atoms;
        const double first = 1 / nearest_image(&md->atoms, atoms[1], atoms[0], vector, NULL),
                     second = 1 / nearest_image(&md->atoms, atoms[1], atoms[2], vector, NULL);
        const double mobility = first * first / md_inertia_of(model, atoms[0]) +
                                second * second / md_inertia_of(model, atoms[2]) +
                                (first + second) * (first + second) / md_inertia_of(model, atoms[1]);
        const double k = parameters_of(&model->topology, BONDED_ANGLE, angle->type)[ANGLE_K];
        if (isfinite(mobility)) highest = fmax(highest, 2 * k * mobility);
    }
    return highest;
}

const BondedTerm md_angle_term = {
    .name = "angle",
    .title = "Angle",
    .atom_layout = "atom vertex atom",
    .type_keys = type_keys,
    .styles = styles,
    .style_count = COUNT_OF(styles),
    .highest_frequency = highest_frequency,
};
