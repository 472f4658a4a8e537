// How close a back end comes to what its hardware can do, and what holds it back.
#pragma once

#include "app/timing/rate.h"

typedef struct {
    bool is_measured;
    Ceilings ceilings;
    double bandwidth_share, arithmetic_share;
} Roofline;

// Unmeasured unless both the rate and the ceilings are.
Roofline place_on_roofline(const Rate *rate, const Problem *problem, KnownCeilings ceilings);

// NaN if the ceilings were not measured.
double bandwidth_share(const Rate *rate, const Problem *problem, const Roofline *roofline);

typedef enum { LIMIT_BANDWIDTH, LIMIT_ARITHMETIC, LIMIT_SIZE, LIMIT_OTHER, LIMIT_COUNT } Limit;

// As in summary.json.
extern const char *const limit_names[LIMIT_COUNT];

Limit find_limit(double bandwidth_share, double arithmetic_share, double step_seconds);

// As "bandwidth is the limit".
const char *describe_limit(Limit limit, bool is_gpu);
