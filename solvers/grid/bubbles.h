// Warm or cold regions in the air at the start.
#pragma once

#include "solvers/grid/grid.h"

// The members of an entry of a deck's `bubbles`.
extern const Key bubble_keys[];

typedef struct {
    double amplitude, centre[AXIS_COUNT], inverse_radius[AXIS_COUNT];
    double period[AXIS_COUNT]; // 0 along an axis that it does not wrap round
    bool is_lorentzian, is_of_temperature;
} Bubble;

typedef struct {
    double low[AXIS_COUNT], size[AXIS_COUNT];
    bool wraps[AXIS_COUNT];
} BubbleDomain;

// Returns false after reporting a fault.
bool read_bubble(const GridProblem *grid, const BubbleDomain *domain, const Setting *item, Faults *faults,
                 Bubble *bubble);

// From the nearest image of the bubble's centre.
static inline double distance_from_bubble(const Bubble *bubble, int axis, double coordinate) {
    const double distance = coordinate - bubble->centre[axis], period = bubble->period[axis];
    return period > 0 && fabs(distance) > period / 2 ? remainder(distance, period) : distance;
}

double bubble_at(const Bubble *bubble, const double point[AXIS_COUNT]);
