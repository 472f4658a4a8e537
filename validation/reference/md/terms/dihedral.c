// The reference for the dihedrals of kernels/md/terms/dihedral.h.
#include "kernels/md/terms/dihedral.h"

#include "validation/reference/md/terms/torsion.h"

static void cross(const double a[3], const double b[3], double product[3]) {
    for (int k = 0; k < 3; k++) product[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

// The gradient is that of Blondel and Karplus, J. Comput. Chem. 17, 1132 (1996).
Torsion torsion_of(double arms[][3]) {
    const double *a = arms[0], *b = arms[1], *c = arms[2], axis_length = length_of(b);
    double m[3], n[3];
    cross(a, b, m);
    cross(b, c, n);
    if (dot(m, m) <= square(LEAST_TORSION_SINE) * dot(a, a) * dot(b, b) ||
        dot(n, n) <= square(LEAST_TORSION_SINE) * dot(b, b) * dot(c, c))
        return (Torsion){0};
    Torsion torsion = {.angle = atan2(axis_length * dot(a, n), dot(m, n))};
    const double before = dot(a, b) / dot(b, b), after = dot(c, b) / dot(b, b);
    for (int k = 0; k < 3; k++) {
        const double first = -axis_length * m[k] / dot(m, m), last = axis_length * n[k] / dot(n, n);
        torsion.gradient[0][k] = first;
        torsion.gradient[1][k] = -(1 + before) * first + after * last;
        torsion.gradient[2][k] = before * first - (1 + after) * last;
        torsion.gradient[3][k] = last;
    }
    return torsion;
}

static Point ryckaert_bellemans_at(const double c[6], double phi) {
    Point u = {c[0], 0};
    for (int n = 1; n <= 5; n++) {
        u.value += c[n] * pow(cos(phi - M_PI), n);
        u.slope -= c[n] * n * pow(cos(phi - M_PI), n - 1) * sin(phi - M_PI);
    }
    return u;
}

static Point opls_at(const double k[4], double phi) {
    Point u = {0};
    for (int n = 1; n <= 4; n++) {
        const double sign = n % 2 == 1 ? 1 : -1;
        u.value += k[n - 1] / 2 * (1 + sign * cos(n * phi));
        u.slope -= k[n - 1] / 2 * sign * n * sin(n * phi);
    }
    return u;
}

static Point torsion_at(const double *type, double phi) {
    const int form = (int)type[TORSION_FORM];
    const double k = type[TORSION_K], phase = type[TORSION_PHASE], n = type[TORSION_MULTIPLICITY];
    if (form == TORSION_RYCKAERT_BELLEMANS) return ryckaert_bellemans_at(type + TORSION_SERIES, phi);
    if (form == TORSION_OPLS) return opls_at(type + TORSION_SERIES, phi);
    if (form == TORSION_PERIODIC) return (Point){k * (1 + cos(n * phi - phase)), -k * n * sin(n * phi - phase)};
    const double twist = form == TORSION_HARMONIC ? remainder(phi - phase, 2 * M_PI) : phi - copysign(phase, phi);
    return (Point){k * square(twist), 2 * k * twist};
}

// Of the cosines that the energy and its slope are sums of. A spring has none, but its angle rounds as its phase does.
static Point size_of_parts(const double *type) {
    const int form = (int)type[TORSION_FORM];
    const double k = fabs(type[TORSION_K]);
    if (form == TORSION_PERIODIC)
        return (Point){k * (1 + fabs(type[TORSION_MULTIPLICITY])), k * fabs(type[TORSION_MULTIPLICITY])};
    if (form == TORSION_HARMONIC || form == TORSION_UNSIGNED_HARMONIC) return (Point){0, k * fabs(type[TORSION_PHASE])};
    double sum = 0;
    for (int n = 0; n < (form == TORSION_OPLS ? 4 : 6); n++) sum += fabs(type[TORSION_SERIES + n]);
    return (Point){sum, sum};
}

Bonded torsion_term(const System *system, const LocalInteraction *interaction, double arms[][3]) {
    const Torsion phi = torsion_of(arms);
    const double *type = parameters_of(&system->model.topology, interaction->term, interaction->type);
    const Point u = torsion_at(type, phi.angle), size = size_of_parts(type);
    Bonded result = {.energy = u.value, .energy_size = size.value, .force_size = size.slope * gradient_size(&phi)};
    for (int k = 0; k < 4 * 3; k++) result.force[k / 3][k % 3] = -u.slope * phi.gradient[k / 3][k % 3];
    return result;
}

void reference_dihedral(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    add_bonded(system, torsion_term, TERM_BONDED + BONDED_DIHEDRAL, interaction, i, tally);
}
