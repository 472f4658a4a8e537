// The functions of distance in docs/md-forces.md.
#pragma once

#include "validation/reference/md/gather.h"

static inline Point scaled(double factor, Point point) { return (Point){factor * point.value, factor * point.slope}; }

static inline Radial unshifted(Point u) {
    return (Radial){.energy = u.value, .shifted_energy = u.value, .slope = u.slope};
}

static inline Point over_distance(Point point, double r) {
    return (Point){point.value / r, point.slope / r - point.value / (r * r)};
}

static inline int32_t piece_of(const Curve *curve, double x) {
    const double place = (x - curve->start) / curve->spacing;
    return !(place > 0) ? 0 : place < curve->knots - 2 ? (int32_t)place : curve->knots - 2;
}

static inline Point curve_at(const Curve *curve, double x) {
    const int32_t k = piece_of(curve, x);
    const double h = curve->spacing, t = (x - curve->start) / h - k, s = 1 - t;
    const double left = curve->slope[k], right = curve->slope[k + 1], rise = curve->value[k + 1] - curve->value[k];
    if (t > 1) return (Point){curve->value[k + 1] + right * (t - 1) * h, right};
    return (Point){curve->value[k] + rise * t * t * (3 - 2 * t) + h * t * s * (left * s - right * t),
                   6 * t * s * rise / h + left * s * (1 - 3 * t) + right * t * (3 * t - 2)};
}

static inline Point lj_at(double epsilon, double sigma, double r) {
    const double s2 = square(sigma / r), s6 = s2 * s2 * s2;
    return (Point){4 * epsilon * (s6 * s6 - s6), -4 * epsilon * (12 * s6 * s6 - 6 * s6) / r};
}

// erfc(alpha r) / r
static inline Point screened_at(double alpha, double r) {
    return over_distance((Point){erfc(alpha * r), -M_2_SQRTPI * alpha * exp(-square(alpha * r))}, r);
}

// erf(alpha r) / r
static inline Point smeared_at(double alpha, double r) {
    return over_distance((Point){erf(alpha * r), M_2_SQRTPI * alpha * exp(-square(alpha * r))}, r);
}

// The index of the coefficients of two particles.
static inline int pair_of(const System *system, int64_t i, int64_t j) {
    return system->particles[i].type * system->model.type_count + system->particles[j].type;
}

// 0 for a pair that does not interact.
static inline double cutoff_of_pair(const MdModel *model, int pair) {
    if (model->pair_form != PAIR_LJ) return model->curves[pair].cutoff;
    return model->pairs[pair].epsilon == 0 ? 0 : model->pairs[pair].cutoff;
}

// The two atoms of an interaction, as i sees them. `apart` is where their separation is kept.
static inline Pair listed_pair(const System *system, int64_t i, const LocalInteraction *interaction, double apart[3]) {
    const int64_t j = interaction->atoms[interaction->atoms[0] == i];
    nearest_separation(&system->model.box, system->particles[i].position, system->particles[j].position, apart);
    return (Pair){.i = i, .j = j, .apart = apart, .r = length_of(apart), .type = interaction->type};
}

// The Coulomb energy of a pair at unit distance.
static inline double charge_product(const System *system, const Pair *pair) {
    return system->model.coulomb.constant * system->particles[pair->i].charge * system->particles[pair->j].charge;
}
