// The reference for pair style sw. docs/md-many-body.md has the equations.
#include "validation/reference/md/pairs.h"

// exp(strength sigma / (r - a sigma))
static Point decay(const double *p, double strength, double r) {
    const double gap = r - p[SW_CUTOFF] * p[SW_SIGMA], exponent = strength * p[SW_SIGMA] / gap;
    return gap < 0 ? (Point){exp(exponent), -exp(exponent) * exponent / gap} : (Point){0, 0};
}

static void add_half_pair(const MdModel *model, Site *site, SiteBond *bond) {
    const double *p = triplet_numbers(model, site->type, bond->type, bond->type);
    const Point f = scaled(p[SW_A] * p[SW_EPSILON] / 2, decay(p, 1, bond->r));
    if (f.value == 0) return;
    const double repulsion = p[SW_B] * pow(p[SW_SIGMA] / bond->r, p[SW_P]),
                 attraction = pow(p[SW_SIGMA] / bond->r, p[SW_Q]);
    const double slope = (p[SW_Q] * attraction - p[SW_P] * repulsion) / bond->r;
    add_bond_term(site, bond,
                  (Point){(repulsion - attraction) * f.value, slope * f.value + (repulsion - attraction) * f.slope});
    site->energy_size += (repulsion + attraction) * f.value;
    site->force_size += fabs(slope) * f.value + (repulsion + attraction) * fabs(f.slope);
}

static Point screening(const MdModel *model, const Site *site, const SiteBond *bond) {
    const double *p = triplet_numbers(model, site->type, bond->type, bond->type);
    return decay(p, p[SW_GAMMA], bond->r);
}

static void site_energy(const MdModel *model, Site *site) {
    for (SiteBond *first = site->bonds; first < site->bonds + site->count; first++) {
        add_half_pair(model, site, first);
        const Point u = screening(model, site, first);
        for (SiteBond *second = site->bonds; u.value > 0 && second < first; second++) {
            const double *p = triplet_numbers(model, site->type, first->type, second->type);
            const double stiffness = p[SW_LAMBDA] * p[SW_EPSILON],
                         h = dot(first->unit, second->unit) - p[SW_COS_THETA0];
            const Point v = screening(model, site, second);
            const AngleTerm term = {.energy = stiffness * h * h * u.value * v.value,
                                    .by_cosine = 2 * stiffness * h * u.value * v.value,
                                    .by_first = stiffness * h * h * u.slope * v.value,
                                    .by_second = stiffness * h * h * u.value * v.slope};
            add_angle_term(site, first, second, term);
            site->energy_size += term.energy;
        }
    }
}

const PairReference sw_pairs = {.site = site_energy};
