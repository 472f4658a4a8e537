// The pressure's departure from the background, without the cancellation of subtracting two powers.
#pragma once

#include "kernels/atmosphere/atmosphere.h"
#include "kernels/grid/lanes.h"

DEFINE_LEVEL(Level, Background, Real);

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
#define TERM(k, e, later) ((e) * ((Real)BINOMIAL_##k + (later)))
#if FAST_REAL_BITS == 64
#define SERIES_TAIL(e) TERM(4, e, TERM(5, e, TERM(6, e, TERM(7, e, TERM(8, e, (e) * BINOMIAL_9)))))
#else
#define SERIES_TAIL(e) ((e) * (Real)BINOMIAL_4)
#endif
#define PRESSURE_SERIES(e) TERM(1, e, TERM(2, e, TERM(3, e, SERIES_TAIL(e))))

RARELY_CALLED Real large_pressure_rise(Real e) { return FAST_MATH(expm1)((Real)HEAT_RATIO * FAST_MATH(log1p)(e)); }

// As a share of the background's pressure, for a share `e` of its rho theta.
POINTWISE Real pressure_rise(Real e) {
    return e * e > SERIES_RANGE * SERIES_RANGE ? large_pressure_rise(e) : PRESSURE_SERIES(e);
}

POINTWISE Lanes pressure_rise_of_lanes(Lanes e) {
    Lanes rise = PRESSURE_SERIES(e);
    if (__builtin_expect(any_lane_above(e * e, SERIES_RANGE * SERIES_RANGE), 0)) {
        for (int k = 0; k < LANE_COUNT; k++) {
            if (FAST_MATH(fabs)(LANE(e, k)) > SERIES_RANGE) LANE(rise, k) = large_pressure_rise(LANE(e, k));
        }
    }
    return rise;
}
