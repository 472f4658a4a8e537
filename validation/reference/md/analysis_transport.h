// The reference's state for the measurements of solvers/md/analysis/transport.h.
#pragma once

#include "validation/reference/md/analysis.h"

typedef struct {
    const MdProblem *md;
    void *dynamics;     // an instance of md_dynamics_reference
    const Patch *patch; // NULL for all atoms
    bool is_judge;
    Snapshot *atoms; // its velocities are kept here, and the rest by the caller

    Shares *shares;
    Bounded sums, newest; // of the profiles
} TransportObserver;

// Once the members above are set. A failure is left in the arena.
void transport_allocate(TransportObserver *observer, Arena *arena);

// Adds a sample to the profiles. The snapshot's positions must be those of the present step.
bool transport_sample(TransportObserver *observer, Error *error);

// Returns whether the step's sample is to be taken again. A judge does that, so that it is checked and not just
// believed.
bool transport_restore(TransportObserver *observer, const State *state);

bool transport_observe(TransportObserver *observer, double values[], double tolerance[], Error *error);

// `count` elements from `first`. Their errors may be NULL.
bool transport_read(TransportObserver *observer, int64_t step, int array, int64_t first, int64_t count,
                    Bounded elements, Error *error);
