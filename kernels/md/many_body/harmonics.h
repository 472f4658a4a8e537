// The angular part of a NEP's descriptors. The harmonics of a unit vector are b = Z_lm(z) X_m and Z_lm(z) Y_m, where
// X_m + i Y_m = (x + i y)^m. They are not normalised. Those of degree l begin at l^2 - 1, with m = 0.
#pragma once

#include "kernels/md/many_body/bond.h"

typedef struct {
    Lanes real[NEP_MAX_DEGREE + 1], imaginary[NEP_MAX_DEGREE + 1]; // X_m and Y_m
} Azimuth;

POINTWISE Azimuth azimuth_of(const Lanes unit[3]) {
    Azimuth powers;
    powers.real[0] = lanes_of(1), powers.imaginary[0] = lanes_of(0);
    powers.real[1] = unit[0], powers.imaginary[1] = unit[1];
    UNROLLED for (int m = 2; m <= NEP_MAX_DEGREE; m++) {
        powers.real[m] = powers.real[m - 1] * unit[0] - powers.imaginary[m - 1] * unit[1];
        powers.imaginary[m] = powers.real[m - 1] * unit[1] + powers.imaginary[m - 1] * unit[0];
    }
    return powers;
}

// Z_lm and its slope. Pass l and m as constants.
POINTWISE CurvePoint polar_part(int l, int m, Lanes z) {
    const Lanes z2 = z * z;
    CurvePoint part = {lanes_of(1), lanes_of(0)};
    if (l - m == 1) part.value = z, part.slope = lanes_of(1);
    if (l - m == 2) part.value = (FastReal)(2 * l - 1) * z2 - 1, part.slope = (FastReal)(4 * l - 2) * z;
    if (l - m == 3) part.value = ((FastReal)(2 * l - 1) * z2 - 3) * z, part.slope = (FastReal)(6 * l - 3) * z2 - 3;
    if (l - m == 4) part.value = (35 * z2 - 30) * z2 + 3, part.slope = (140 * z2 - 60) * z;
    return part;
}

// Of the harmonic with X_m. That with Y_m follows it, unless m is 0.
POINTWISE int harmonic_index(int l, int m) { return l * l - 1 + (m == 0 ? 0 : 2 * m - 1); }

#define FOR_EACH_ORDER(l, m)                                                                                           \
    UNROLLED for (int l = 1; l <= NEP_MAX_DEGREE; l++) UNROLLED for (int m = 0; m <= NEP_MAX_DEGREE; m++) if (m <= l)

POINTWISE void find_harmonics(const Lanes unit[3], Lanes harmonics[HARMONIC_COUNT]) {
    const Azimuth powers = azimuth_of(unit);
    FOR_EACH_ORDER(l, m) {
        const Lanes polar = polar_part(l, m, unit[2]).value;
        harmonics[harmonic_index(l, m)] = polar * powers.real[m];
        if (m > 0) harmonics[harmonic_index(l, m) + 1] = polar * powers.imaginary[m];
    }
}

// Of the weighted sum of the harmonics, as a polynomial in x, y and z.
POINTWISE void harmonic_gradient(const Lanes unit[3], const Lanes weights[HARMONIC_COUNT], Lanes gradient[3]) {
    const Azimuth powers = azimuth_of(unit);
    gradient[0] = gradient[1] = gradient[2] = lanes_of(0);
    FOR_EACH_ORDER(l, m) {
        const CurvePoint polar = polar_part(l, m, unit[2]);
        const Lanes of_real = weights[harmonic_index(l, m)];
        if (m == 0) {
            gradient[2] += polar.slope * of_real;
            continue;
        }
        const Lanes of_imaginary = weights[harmonic_index(l, m) + 1], factor = (FastReal)m * polar.value;
        const Lanes x = powers.real[m - 1], y = powers.imaginary[m - 1];
        gradient[0] += factor * (m == 1 ? of_real : of_real * x + of_imaginary * y);
        gradient[1] += factor * (m == 1 ? of_imaginary : of_imaginary * x - of_real * y);
        if (m < l) gradient[2] += polar.slope * (of_real * powers.real[m] + of_imaginary * powers.imaginary[m]);
    }
}

// The square of a harmonic's normalisation, doubled unless m is 0.
POINTWISE FastReal harmonic_weight(int l, int m) {
    const double times_pi[NEP_MAX_DEGREE][NEP_MAX_DEGREE + 1] = {
        {3.0 / 4, 3.0 / 4},
        {5.0 / 16, 15.0 / 4, 15.0 / 16},
        {7.0 / 16, 21.0 / 32, 105.0 / 16, 35.0 / 32},
        {9.0 / 256, 45.0 / 32, 45.0 / 64, 315.0 / 32, 315.0 / 256}};
    return (FastReal)(times_pi[l - 1][m] / M_PI);
}

// The invariants of the moments s: one of three bodies for each l, and then those of four and five.
enum { FOUR_BODY = NEP_MAX_DEGREE, FIVE_BODY, INVARIANT_COUNT };

#define FOUR_BODY_FACTOR ((FastReal)0.007499480826664)
#define FIVE_BODY_FACTOR ((FastReal)0.026596810706114)

POINTWISE void find_invariants(const Lanes s[HARMONIC_COUNT], Lanes invariants[INVARIANT_COUNT]) {
    FOR_EACH_ORDER(l, m) {
        const Lanes *own = s + harmonic_index(l, m);
        if (m == 0) invariants[l - 1] = harmonic_weight(l, m) * own[0] * own[0];
        if (m > 0) invariants[l - 1] += harmonic_weight(l, m) * (own[0] * own[0] + own[1] * own[1]);
    }
    const Lanes first = s[4] * s[4] + s[5] * s[5], second = s[6] * s[6] + s[7] * s[7], dipole = dot_product(s, s);
    invariants[FOUR_BODY] = FOUR_BODY_FACTOR * (s[3] * (9 * second - 18 * first - s[3] * s[3]) +
                                                54 * s[6] * (s[5] * s[5] - s[4] * s[4]) - 108 * s[4] * s[5] * s[7]);
    invariants[FIVE_BODY] = FIVE_BODY_FACTOR * dipole * dipole;
}

// From the energy's slopes by the invariants to those by the moments.
POINTWISE void slopes_by_moments(const Lanes s[HARMONIC_COUNT], const Lanes by_invariant[INVARIANT_COUNT],
                                 Lanes slopes[HARMONIC_COUNT]) {
    FOR_EACH_ORDER(l, m) {
        const int a = harmonic_index(l, m);
        const Lanes factor = 2 * harmonic_weight(l, m) * by_invariant[l - 1];
        slopes[a] = factor * s[a];
        if (m > 0) slopes[a + 1] = factor * s[a + 1];
    }
    const Lanes four = FOUR_BODY_FACTOR * by_invariant[FOUR_BODY];
    const Lanes five = 4 * FIVE_BODY_FACTOR * by_invariant[FIVE_BODY] * dot_product(s, s);
    UNROLLED for (int a = 0; a < 3; a++) slopes[a] += five * s[a];
    slopes[3] += four * (9 * (s[6] * s[6] + s[7] * s[7]) - 18 * (s[4] * s[4] + s[5] * s[5]) - 3 * s[3] * s[3]);
    slopes[4] -= four * (36 * s[3] * s[4] + 108 * (s[6] * s[4] + s[5] * s[7]));
    slopes[5] += four * (108 * (s[6] * s[5] - s[4] * s[7]) - 36 * s[3] * s[5]);
    slopes[6] += four * (18 * s[3] * s[6] + 54 * (s[5] * s[5] - s[4] * s[4]));
    slopes[7] += four * (18 * s[3] * s[7] - 108 * s[4] * s[5]);
}
