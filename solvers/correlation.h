// A coefficient that is the time integral of an autocorrelation, as in the Green-Kubo relations. The driver works it
// out from the rows of the series, and reports it among a stage's averages.
#pragma once

#include "solvers/solver.h"

// The correlation is the mean over some observables of <x(t) x(t + lag)>, times `factor`, times the mean of each of the
// `scales` to its power. No mean is taken out of x.
typedef struct Correlation {
    const char *name, *unit;
    int first_observable, observable_count;
    double factor;
    struct {
        int observable; // -1 for none
        double power;
    } scales[2];
    double longest_lag; // the upper limit of the integral
    bool is_in_stage[MAX_STAGES];
} Correlation;

int problem_add_correlation(Problem *problem, Correlation correlation, Arena *arena);
