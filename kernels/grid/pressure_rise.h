// A gas's pressure as a departure from a background's, without the cancellation of subtracting two powers. Include it
// after defining HEAT_RATIO.
#pragma once

#include "kernels/grid/lanes.h"

// (1 + e)^HEAT_RATIO - 1 as its binomial series, which is exact to a rounding for |e| up to SERIES_RANGE.
#define SERIES_RANGE ((Real)1 / 32)
#define BINOMIAL_1 HEAT_RATIO
#define BINOMIAL_2 (BINOMIAL_1 * (HEAT_RATIO - 1) / 2)
#define BINOMIAL_3 (BINOMIAL_2 * (HEAT_RATIO - 2) / 3)
#define BINOMIAL_4 (BINOMIAL_3 * (HEAT_RATIO - 3) / 4)
#define BINOMIAL_5 (BINOMIAL_4 * (HEAT_RATIO - 4) / 5)
#define BINOMIAL_6 (BINOMIAL_5 * (HEAT_RATIO - 5) / 6)
#define BINOMIAL_7 (BINOMIAL_6 * (HEAT_RATIO - 6) / 7)
#define BINOMIAL_8 (BINOMIAL_7 * (HEAT_RATIO - 7) / 8)
#define BINOMIAL_9 (BINOMIAL_8 * (HEAT_RATIO - 8) / 9)
// In pairs of terms, which halves the chain of operations that wait for one another.
#define PAIR(k, next, e) ((Real)BINOMIAL_##k + (e) * (Real)BINOMIAL_##next)
#if FAST_REAL_BITS == 64
#define SERIES_TAIL(e, e2) (PAIR(5, 6, e) + (e2) * (PAIR(7, 8, e) + (e2) * BINOMIAL_9))
#define SERIES_OVER_E(e, e2) (PAIR(1, 2, e) + (e2) * PAIR(3, 4, e) + (e2) * (e2) * SERIES_TAIL(e, e2))
#else
#define SERIES_OVER_E(e, e2) (PAIR(1, 2, e) + (e2) * PAIR(3, 4, e))
#endif
#define PRESSURE_SERIES(e) ((e) * SERIES_OVER_E(e, (e) * (e)))

// Square roots bring a large `e` into the series' range.
RARE_PATH Real large_pressure_rise(Real e) {
    enum { MAX_ROOTS = 12 };
    int roots = 0;
    for (; e * e > SERIES_RANGE * SERIES_RANGE && roots < MAX_ROOTS; roots++) e /= 1 + FAST_MATH(sqrt)(1 + e);
    Real rise = PRESSURE_SERIES(e);
    for (; roots > 0; roots--) rise *= 2 + rise;
    return rise;
}

// As a share of the background's pressure, for a share `e` of its rho theta.
POINTWISE Real pressure_rise(Real e) {
    const Real rise = PRESSURE_SERIES(e);
    return __builtin_expect(e * e > SERIES_RANGE * SERIES_RANGE, 0) ? large_pressure_rise(e) : rise;
}

POINTWISE Lanes pressure_rise_of_lanes(Lanes e) {
    if (LANE_COUNT > 1 && __builtin_expect(!any_lane_above(e * e, SERIES_RANGE * SERIES_RANGE), 1))
        return PRESSURE_SERIES(e);
    Real each[LANE_COUNT];
    memcpy(each, &e, sizeof each);
    for (int k = 0; k < LANE_COUNT; k++) each[k] = pressure_rise(each[k]);
    return load_lanes(each);
}
