// What three levels, each twice as fine as the last, say of the error of one of them. docs/converge.md has the rules.
#pragma once

#include "app/converge/levels.h"

typedef enum {
    TREND_CONVERGING, // there is an order, and an error
    TREND_IRREGULAR,  // the differences shrink, but not as one power of the spacing
    TREND_UNRESOLVED, // they do not shrink
    TREND_ROUNDING,   // they are no larger than rounding makes them
    TREND_NEGLIGIBLE, // the quantity is next to nothing beside the fields that it comes from
    TREND_NOISE,      // the levels have different random numbers
    TREND_UNBIASED,   // averages that agree within their standard errors
    TREND_BIASED,     // averages that do not
    TREND_UNSETTLED,  // averages that have no sound standard error
    TREND_COUNT
} Trend;

// For convergence.json, and for people.
extern const char *const trend_names[TREND_COUNT], *const trend_meanings[TREND_COUNT];

// Sizes are root mean squares, in the quantity's unit.
typedef struct {
    Trend trend;
    double order, error;        // NaN where the levels give no ground for one
    double differences[2];      // between the first two levels, and between the last two
    double errors[LEVEL_COUNT]; // of each level, or NaN
    double scale;               // what an error is to be compared with
} Convergence;

// The root mean square about the mean.
double variation_of(const double *values, int64_t count);

// `values` has the same `count` points of each level. `rounding` is the relative error that rounding may leave.
// Values that are zero but for the rounding of terms as large as `terms` count as rounding too. Values
// that are far smaller than those terms have no order.
Convergence judge_values(const Levels *levels, double *const values[LEVEL_COUNT], int64_t count, double rounding,
                         double terms);

// For a quantity whose exact value is known, so that each level's error is measured. Errors up to `floor` are rounding.
Convergence judge_errors(const Levels *levels, const double errors[LEVEL_COUNT], double scale, double floor);

// For averages over time, with their standard errors, or NULL if those cannot be trusted.
Convergence judge_means(const Levels *levels, const double means[LEVEL_COUNT], const double deviations[LEVEL_COUNT]);
