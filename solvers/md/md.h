// Molecular dynamics of Lennard-Jones atoms in a periodic box. docs/md.md has the equations.
#pragma once

#include "kernels/md/engine.h"
#include "solvers/md/atoms.h"
#include "solvers/solver.h"

// Indices into the problem's arrays. The first seven are the engines' fields.
enum {
    MD_POSITION = FIELD_POSITION,
    MD_VELOCITY = FIELD_VELOCITY,
    MD_FORCE = FIELD_FORCE,
    MD_IMAGE = FIELD_IMAGE,
    MD_ANCHOR = FIELD_ANCHOR,
    MD_FRACTION = FIELD_FRACTION,
    MD_HALF_STEP_VELOCITY = FIELD_HALF_STEP_VELOCITY,
    MD_BOX_EDGES,
    MD_THERMOSTAT, // a ThermostatState
    MD_ID,
    MD_SPECIES,
    MD_MASS,
    MD_ARRAY_COUNT
};

enum {
    MD_POTENTIAL_ENERGY,
    MD_KINETIC_ENERGY,
    MD_TEMPERATURE,
    MD_PRESSURE,
    MD_TOTAL_ENERGY,
    MD_VIRIAL,           // of the pairs, without the tail correction
    MD_CONSERVED_ENERGY, // kinetic plus the shifted pair energy, less the thermostat's work
    MD_MOMENTUM_X,
    MD_MOMENTUM_Y,
    MD_MOMENTUM_Z,
    MD_OBSERVABLE_COUNT
};

typedef struct {
    Problem problem;
    const Units *units;
    Atoms atoms; // the start
    MdModel model;
    bool shifts_energy, has_tail;
    double tail_energy, tail_virial;
    double edges[9]; // three vectors even without a tilt: older MDAnalysis misreads three lengths
} MdProblem;

extern const Solver md_solver;

MdState md_unpack_state(const State *state);

// Reads the arrays that are not indexed by atom: the box's edges and the thermostat.
void md_read_global(const MdProblem *md, const ThermostatState *thermostat, int array, int64_t first_row,
                    int64_t row_count, void *values);

// The message with which every back end stops a run that has blown up.
void md_describe_runaway(const MdProblem *md, int64_t rank, int64_t step, Error *error);
#define FAIL_RUNAWAY(md, rank, step, error) (md_describe_runaway(md, rank, step, error), false)
