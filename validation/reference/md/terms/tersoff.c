// The reference for pair style tersoff. docs/md-many-body.md has the equations.
#include "validation/reference/md/pairs.h"

static Point cutoff_function(const double *p, double r) {
    return cosine_switch(p[TERSOFF_MIDDLE] - p[TERSOFF_HALF_WIDTH], p[TERSOFF_MIDDLE] + p[TERSOFF_HALF_WIDTH], r);
}

// 1 + c^2 / d^2 - c^2 / (d^2 + h^2), over one denominator so that nothing cancels.
static Point angle_function(const double *p, double cosine) {
    const double c2 = square(p[TERSOFF_C]), d2 = square(p[TERSOFF_D]), h = cosine - p[TERSOFF_COS_THETA0];
    if (c2 == 0) return (Point){p[TERSOFF_GAMMA], 0};
    return scaled(p[TERSOFF_GAMMA], (Point){1 + c2 * h * h / (d2 * (d2 + h * h)), 2 * c2 * h / square(d2 + h * h)});
}

static Point length_function(const double *p, double difference) {
    const double x = p[TERSOFF_LAMBDA3] * difference;
    const Point power = p[TERSOFF_M] == 3 ? (Point){x * x * x, 3 * x * x} : (Point){x, 1};
    const double value = exp(fmin(power.value, TERSOFF_LARGEST_EXPONENT));
    return (Point){value, value * power.slope * p[TERSOFF_LAMBDA3]};
}

// What `third` adds to the zeta of `bond`, as the term's energy.
static AngleTerm zeta_term(const MdModel *model, const Site *site, const SiteBond *bond, const SiteBond *third) {
    const double *p = triplet_numbers(model, site->type, bond->type, third->type);
    const Point cut = cutoff_function(p, third->r);
    if (third == bond || cut.value == 0) return (AngleTerm){0};
    const Point g = angle_function(p, dot(bond->unit, third->unit)), e = length_function(p, bond->r - third->r);
    return (AngleTerm){.energy = cut.value * g.value * e.value,
                       .by_cosine = cut.value * g.slope * e.value,
                       .by_first = cut.value * g.value * e.slope,
                       .by_second = g.value * (cut.slope * e.value - cut.value * e.slope)};
}

static Point bond_order(const double *p, double zeta) {
    const double n = p[TERSOFF_N], x = p[TERSOFF_BETA] * zeta;
    if (x == 0 || n == 0) return (Point){1, 0};
    // Above 1, the power is taken of 1 / x, where it cannot overflow.
    const double power = pow(x, x < 1 ? n : -n), order = pow(1 + power, -1 / (2 * n)) / (x < 1 ? 1 : sqrt(x));
    return (Point){order, -order * (x < 1 ? power : 1) / (2 * zeta * (1 + power))};
}

static void add_bond(const MdModel *model, Site *site, SiteBond *bond) {
    const double *p = triplet_numbers(model, site->type, bond->type, bond->type);
    const Point cut = scaled(0.5, cutoff_function(p, bond->r));
    if (cut.value == 0) return;
    double zeta = 0;
    for (int64_t k = 0; k < site->count; k++) zeta += zeta_term(model, site, bond, &site->bonds[k]).energy;
    const Point order = bond_order(p, zeta);
    const double lambda1 = p[TERSOFF_LAMBDA1], lambda2 = p[TERSOFF_LAMBDA2];
    const double repulsion = p[TERSOFF_REPULSION] * exp(-lambda1 * bond->r);
    const double full_attraction = p[TERSOFF_ATTRACTION] * exp(-lambda2 * bond->r),
                 attraction = order.value * full_attraction;
    add_bond_term(
        site, bond,
        (Point){cut.value * (repulsion - attraction),
                cut.slope * (repulsion - attraction) + cut.value * (lambda2 * attraction - lambda1 * repulsion)});
    site->energy_size += cut.value * (repulsion + attraction);
    site->force_size += cut.value * (lambda1 * repulsion + lambda2 * attraction);

    const double by_zeta = -cut.value * full_attraction * order.slope;
    for (SiteBond *third = site->bonds; third < site->bonds + site->count; third++) {
        const AngleTerm term = zeta_term(model, site, bond, third);
        if (term.energy == 0) continue;
        add_angle_term(site, bond, third,
                       (AngleTerm){.by_cosine = by_zeta * term.by_cosine,
                                   .by_first = by_zeta * term.by_first,
                                   .by_second = by_zeta * term.by_second});
    }
}

static void site_energy(const MdModel *model, Site *site) {
    for (int64_t j = 0; j < site->count; j++) add_bond(model, site, &site->bonds[j]);
}

const PairReference tersoff_pairs = {.site = site_energy};
