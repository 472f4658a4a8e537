// Finding where a run stopped being finite, or broke a guard. By the time that it shows, the damage has spread, so the
// steps before it are replayed one at a time.
#pragma once

#include "validation/reference/reference.h"

// A recent finite state, from which a replay is short. A zeroed one stands for the problem's start.
typedef struct {
    Arena arena;
    State state;
    double taken_at, cost; // on the run's clock of stepping, and in seconds
    bool is_fixed;         // since no process may hold the whole state
    bool is_stale;         // it is fixed, and so old that a replay would take long
} Snapshot;

// Renews the snapshot when that costs under a hundredth of the steps since the last one.
bool keep_snapshot(Snapshot *snapshot, Run run, const Problem *problem, int64_t step, double step_seconds,
                   Error *error);

// Whether its axes are places without a unit, as those of a deck's own equations are.
bool is_on_unitless_grid(const ArrayInfo *array);

// Whether the observables are finite and within the guards.
bool is_sound(const Problem *problem, int64_t step, const double observables[]);

// Sets the message to name the step and the element. The run was sound at `good_step`, and has these `observables` at
// `bad_step`. It replaces the run's instance, which may become NULL.
void explain_blow_up(Run *run, const Problem *problem, InstanceOptions options, const Snapshot *snapshot,
                     int64_t good_step, int64_t bad_step, const double observables[], Error *error);
