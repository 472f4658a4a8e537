// The reference for pair style nep. docs/md-many-body.md has the equations.
#include "validation/reference/md/pairs.h"

#include <complex.h>

enum { MAX_DESCRIPTORS = NEP_MAX_FUNCTIONS * (NEP_MAX_DEGREE + 3), ORDERS = NEP_MAX_DEGREE + 1 };

// The harmonic of l and m is Z_lm(z) (x + i y)^m. These are the coefficients of Z_lm, by rising power.
static const double polar_coefficients[ORDERS][ORDERS][ORDERS] = {
    [1] = {{0, 1}, {1}},
    [2] = {{-1, 0, 3}, {0, 1}, {1}},
    [3] = {{0, -3, 0, 5}, {-1, 0, 5}, {0, 1}, {1}},
    [4] = {{3, 0, -30, 0, 35}, {0, -3, 0, 7}, {-1, 0, 7}, {0, 1}, {1}},
};

// Times pi. They make the sum over m of the harmonics of two bonds (2 l + 1) / (4 pi) P_l(cos theta).
static const double weights[ORDERS][ORDERS] = {
    [1] = {3.0 / 4, 3.0 / 4},
    [2] = {5.0 / 16, 15.0 / 4, 15.0 / 16},
    [3] = {7.0 / 16, 21.0 / 32, 105.0 / 16, 35.0 / 32},
    [4] = {9.0 / 256, 45.0 / 32, 45.0 / 64, 315.0 / 32, 315.0 / 256},
};

// By l and m. A slope by a complex number has that by its real part, plus i times that by its imaginary part.
typedef double complex Moments[ORDERS][ORDERS];

// The products of the parts of two complex numbers, added.
static double inner(double complex a, double complex b) { return creal(a) * creal(b) + cimag(a) * cimag(b); }

static Point polar_part(int l, int m, double z) {
    Point sum = {0, 0};
    for (int power = l - m; power >= 0; power--)
        sum = (Point){sum.value * z + polar_coefficients[l][m][power], sum.slope * z + sum.value};
    return sum;
}

static void find_powers(const double unit[3], double complex powers[ORDERS]) {
    powers[0] = 1;
    for (int m = 1; m < ORDERS; m++) powers[m] = powers[m - 1] * (unit[0] + unit[1] * (double complex)I);
}

// g_n of a bond, for all n. `sizes`, unless NULL, gets the sums of the sizes of the terms of their slopes.
static void find_functions(const MdModel *model, const NepFunctions *functions, const Site *site, const SiteBond *bond,
                           Point g[], double sizes[]) {
    const double s = bond->r / functions->cutoff - 1, x = 2 * s * s - 1, x_slope = 4 * s / functions->cutoff;
    const Point cut = cosine_switch(0, functions->cutoff, bond->r);
    Point chebyshev[NEP_MAX_FUNCTIONS] = {{1, 0}, {x, 1}}, f[NEP_MAX_FUNCTIONS];
    for (int k = 0; k < functions->basis_count; k++) {
        const Point *t = chebyshev + k;
        if (k > 1)
            chebyshev[k] =
                (Point){2 * x * t[-1].value - t[-2].value, 2 * (t[-1].value + x * t[-1].slope) - t[-2].slope};
        f[k] =
            (Point){(t->value + 1) / 2 * cut.value, (t->slope * x_slope * cut.value + (t->value + 1) * cut.slope) / 2};
    }
    const int64_t types = model->type_count;
    const double *c = functions->coefficients + site->type * types + bond->type;
    for (int n = 0; n < functions->count; n++) {
        Point sum = {0, 0};
        double size = 0;
        for (int k = 0; k < functions->basis_count; k++, c += types * types) {
            sum.value += *c * f[k].value, sum.slope += *c * f[k].slope;
            size += fabs(*c * f[k].slope);
        }
        g[n] = sum;
        if (sizes) sizes[n] = size;
    }
}

static void add_bond_to_sums(const MdModel *model, const Site *site, const SiteBond *bond, double q[], Moments s[]) {
    const Nep *nep = &model->many_body->nep;
    Point g[NEP_MAX_FUNCTIONS];
    find_functions(model, &nep->radial, site, bond, g, NULL);
    for (int n = 0; n < nep->radial.count; n++) q[n] += g[n].value;
    if (bond->r >= nep->angular.cutoff) return;
    find_functions(model, &nep->angular, site, bond, g, NULL);
    double complex powers[ORDERS];
    find_powers(bond->unit, powers);
    for (int l = 1; l <= nep->degree; l++) {
        for (int m = 0; m <= l; m++) {
            const double complex harmonic = polar_part(l, m, bond->unit[2]).value * powers[m];
            for (int n = 0; n < nep->angular.count; n++) s[n][l][m] += g[n].value * harmonic;
        }
    }
}

// Each of these returns an invariant of the moments of one n, and adds `weight` times its slopes by them.
static double three_body(int l, Moments s, double weight, Moments slopes) {
    double q = 0;
    for (int m = 0; m <= l; m++) {
        q += weights[l][m] / M_PI * inner(s[l][m], s[l][m]);
        slopes[l][m] += weight * 2 * weights[l][m] / M_PI * s[l][m];
    }
    return q;
}

static double four_body(Moments s, double weight, Moments slopes) {
    const double factor = sqrt(2.0 / 35) * pow(5 / (16 * M_PI), 1.5), a = creal(s[2][0]);
    const double complex b = s[2][1], c = s[2][2];
    slopes[2][0] += weight * factor * (-3 * a * a - 18 * inner(b, b) + 9 * inner(c, c));
    slopes[2][1] += weight * factor * (-36 * a * b - 108 * c * conj(b));
    slopes[2][2] += weight * factor * (18 * a * c - 54 * b * b);
    return factor * (-a * a * a - 18 * a * inner(b, b) + 9 * a * inner(c, c) - 54 * inner(b * b, c));
}

static double five_body(Moments s, double weight, Moments slopes) {
    const double factor = 21 / (80 * M_PI * M_PI), squared = inner(s[1][0], s[1][0]) + inner(s[1][1], s[1][1]);
    for (int m = 0; m <= 1; m++) slopes[1][m] += weight * factor * 4 * squared * s[1][m];
    return factor * squared * squared;
}

// Sets the angular descriptors, and adds to the energy's slopes by the moments from those by the descriptors.
static void find_invariants(const Nep *nep, Moments s[], double q[], const double by_q[], Moments by_s[]) {
    for (int n = 0; n < nep->angular.count; n++) {
        int d = nep->radial.count + n;
        for (int l = 1; l <= nep->degree; l++, d += nep->angular.count) q[d] = three_body(l, s[n], by_q[d], by_s[n]);
        if (nep->has_four_body) q[d] = four_body(s[n], by_q[d], by_s[n]), d += nep->angular.count;
        if (nep->has_five_body) q[d] = five_body(s[n], by_q[d], by_s[n]);
    }
}

static void run_network(const Nep *nep, const double q[], Site *site, double by_q[]) {
    const int count = nep->descriptor_count;
    const double *w0 = nep->networks + site->type * nep_network_size(nep);
    const double *b0 = w0 + (int64_t)nep->neuron_count * count, *w1 = b0 + nep->neuron_count;
    site->energy -= nep->bias;
    site->energy_size += fabs(nep->bias);
    for (int h = 0; h < nep->neuron_count; h++, w0 += count) {
        double input = -b0[h];
        for (int d = 0; d < count; d++) input += w0[d] * nep->scales[d] * q[d];
        const double output = tanh(input), slope = w1[h] * (1 - output * output);
        site->energy += w1[h] * output;
        site->energy_size += fabs(w1[h] * output) + fabs(slope * b0[h]);
        for (int d = 0; d < count; d++) by_q[d] += slope * w0[d] * nep->scales[d];
    }
}

static void add_radial_gradient(const MdModel *model, const double by_q[], Site *site, SiteBond *bond) {
    const NepFunctions *radial = &model->many_body->nep.radial;
    Point g[NEP_MAX_FUNCTIONS];
    double sizes[NEP_MAX_FUNCTIONS];
    find_functions(model, radial, site, bond, g, sizes);
    for (int n = 0; n < radial->count; n++) {
        for (int axis = 0; axis < 3; axis++) bond->gradient[axis] += by_q[n] * g[n].slope * bond->unit[axis];
        site->force_size += fabs(by_q[n]) * sizes[n];
    }
}

static void add_angular_gradient(const MdModel *model, Moments by_s[], Site *site, SiteBond *bond) {
    const Nep *nep = &model->many_body->nep;
    Point g[NEP_MAX_FUNCTIONS];
    double complex powers[ORDERS];
    find_functions(model, &nep->angular, site, bond, g, NULL);
    find_powers(bond->unit, powers);
    double along = 0, by_unit[3] = {0, 0, 0};
    for (int l = 1; l <= nep->degree; l++) {
        for (int m = 0; m <= l; m++) {
            double complex weight = 0, weight_slope = 0;
            for (int n = 0; n < nep->angular.count; n++)
                weight += g[n].value * by_s[n][l][m], weight_slope += g[n].slope * by_s[n][l][m];
            const Point polar = polar_part(l, m, bond->unit[2]);
            const double complex by_x = m > 0 ? m * polar.value * powers[m - 1] : 0;
            along += polar.value * inner(weight_slope, powers[m]);
            by_unit[0] += inner(weight, by_x);
            by_unit[1] += inner(weight, by_x * (double complex)I);
            by_unit[2] += polar.slope * inner(weight, powers[m]);
        }
    }
    const double outward = dot(by_unit, bond->unit);
    for (int axis = 0; axis < 3; axis++)
        bond->gradient[axis] += along * bond->unit[axis] + (by_unit[axis] - outward * bond->unit[axis]) / bond->r;
    site->force_size += fabs(along) + length_of(by_unit) / bond->r;
}

static void add_half_zbl(const Nep *nep, Site *site, SiteBond *bond) {
    static const double terms[4][2] = {{0.18175, 3.1998}, {0.50986, 0.94229}, {0.28022, 0.4029}, {0.02817, 0.20162}};
    const double a = nep->atomic_numbers[site->type], b = nep->atomic_numbers[bond->type];
    const double per_length = 2.134563 * (pow(a, 0.23) + pow(b, 0.23));
    Point screening = {0, 0};
    for (int k = 0; k < 4; k++) {
        const double term = terms[k][0] * exp(-terms[k][1] * per_length * bond->r);
        screening.value += term, screening.slope -= terms[k][1] * per_length * term;
    }
    const Point u = over_distance(scaled(nep->coulomb_constant * a * b / 2, screening), bond->r);
    const Point cut = cosine_switch(nep->zbl_from, nep->zbl_cutoff, bond->r);
    site->energy += u.value * cut.value;
    site->energy_size += u.value * cut.value;
    for (int axis = 0; axis < 3; axis++)
        bond->gradient[axis] += (u.slope * cut.value + u.value * cut.slope) * bond->unit[axis];
}

static void site_energy(const MdModel *model, Site *site) {
    const Nep *nep = &model->many_body->nep;
    double q[MAX_DESCRIPTORS] = {0}, by_q[MAX_DESCRIPTORS] = {0};
    Moments s[NEP_MAX_FUNCTIONS] = {0}, by_s[NEP_MAX_FUNCTIONS] = {0};
    for (int64_t j = 0; j < site->count; j++) add_bond_to_sums(model, site, &site->bonds[j], q, s);
    find_invariants(nep, s, q, by_q, by_s); // for the descriptors, and once their slopes are known, again
    run_network(nep, q, site, by_q);
    find_invariants(nep, s, q, by_q, by_s);
    for (SiteBond *bond = site->bonds; bond < site->bonds + site->count; bond++) {
        add_radial_gradient(model, by_q, site, bond);
        if (bond->r < nep->angular.cutoff) add_angular_gradient(model, by_s, site, bond);
        if (bond->r < nep->zbl_cutoff) add_half_zbl(nep, site, bond);
        add_outer(bond->given_virial, -1, bond->apart, bond->gradient);
    }
}

const PairReference nep_pairs = {.site = site_energy};
