// Warm or cold regions in the air at the start.
#pragma once

#include "solvers/grid/grid.h"

// The members of an entry of a deck's `bubbles`.
extern const Key bubble_keys[];

// Those that place it, for a bubble of something other than heat.
// clang-format off
#define BUBBLE_SHAPE_KEYS \
    {"centre", KEY_REAL, .help = "[x, z] or [x, y, z] (m). In 3-D, [x, z] gives a tube along y.", \
     .is_required = true, .least_items = 2, .most_items = 3}, \
    {"radius", KEY_REAL, .help = "One for all axes, or one for each (m). Along an axis with 0 it does not vary.", \
     .is_required = true, .range = AT_LEAST(0), .least_items = 1, .most_items = 3}, \
    {"shape", KEY_CHOICE, .help = "cos^2 of the distance; or a half cosine in z that falls off as 1 / (1 + r^2).", \
     .default_value = "cosine", .choices = CHOICES("cosine", "lorentzian")}
// clang-format on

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
