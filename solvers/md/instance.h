// An instance of the cpu or gpu back end. An engine serves one stage, in boxes near one size, so an instance replaces
// its engine when a stage begins or the box has changed by much.
#pragma once

#include "solvers/md/parts.h"

typedef struct {
    const MdProblem *md;
    const MdEngine *table;
    MdOptions options;
    void *engine;                // NULL after a failure to replace it
    MdModel model, engine_model; // see engine_box.h
    DeformationState deformation;
    int stage;
    int64_t idle_steps;                // that this engine was spared
    double step_seconds, list_seconds; // of earlier engines
    double pairs_inside;               // at the last `observe`
} MdInstance;

// Its edges are the engine's.
static inline MdStatus md_status(const MdInstance *instance) {
    MdStatus status = instance->table->status(instance->engine);
    status.step += instance->idle_steps;
    return status;
}

// observables.c: each measures the present state.
bool md_observe(void *instance, double values[], Error *error);
bool md_read_drive(MdInstance *instance, int array, int64_t first_row, int64_t row_count, void *values, Error *error);

// diagnosis.c: an engine knows only that an atom's force or speed is out of bounds. These find the cause. The first
// looks at the state of `step`, and returns whether it found a broken bond, or a pair too close for its table.
bool md_find_broken_force(const MdInstance *instance, int64_t atom_index, int64_t step, Error *error);
bool md_check_status(const MdInstance *instance, bool has_stepped, Error *error);
