// The reference of the MD analysis. It wraps the dynamics reference, and uses only its Reference table and shares.h.
#pragma once

#include "solvers/md/analysis/transport.h"
#include "validation/reference/md/geometry.h"
#include "validation/reference/md/shares.h"
#include "validation/reference/reference.h"

#define ROUNDING 0x1p-49 // of a short chain of operations in double

// The motion alone. md_reference adds the analysis to it.
extern const Reference md_dynamics_reference;

// The atoms at one step. Errors are how far a correct run may differ, and 0 outside a judge.
typedef struct {
    int64_t count;
    Box box;
    double volume;
    double *positions; // [count][3]
    double *fractions; // [count][3], of the edges, within the box up to rounding
    int32_t *images;
    double *errors;                       // of each position
    double *velocities, *velocity_errors; // [count][3]; only for the transport's measurements
    double box_error;                     // relative
} Snapshot;

typedef struct {
    double *values, *errors;
} Bounded;

static inline Bounded new_bounded(Arena *arena, int64_t count) {
    return (Bounded){ARENA_NEW(arena, double, count), ARENA_NEW(arena, double, count)};
}

// analysis_msd.c. `origin` is MD_MSD_ORIGIN: the unwrapped positions, and their errors, as fractions of the edges. The
// second needs all the atoms, and adds to the observables from `msd_place` on.
void mark_msd_origin(const Snapshot *atoms, Bounded origin);
void measure_msd(const MdAnalysis *analysis, const Snapshot *atoms, Bounded origin, double msd[], double tolerance[]);

// analysis_pairs.c: adds the neighbours in each bin of MD_RDF_COUNTS to `counts`, and those that rounding could move
// into or out of the bin to `errors`.
bool count_neighbours(const MdAnalysis *analysis, const Snapshot *atoms, int threads, double *counts, double *errors,
                      Error *error);

// analysis_shape.c. The two measures need all the atoms.
bool measure_rmsd(const MdAnalysis *analysis, const Snapshot *atoms, double *value, double *tolerance, Error *error);
bool measure_gyration(const MdAnalysis *analysis, const Snapshot *atoms, double *value, double *tolerance,
                      Error *error);

// As Reference.expect, for MD_WHOLE_POSITION. The snapshot is of the patch, unless that is NULL.
bool expect_trajectory(const MdProblem *md, const Snapshot *atoms, const Patch *patch, const double *stored,
                       double *expected, double *tolerance, Error *error);

// analysis_flux.c. The first gives the observables from `flux_place` on, and needs all the atoms. The second gives one
// element of MD_ATOM_ENERGY, MD_ATOM_VIRIAL or MD_ATOM_STRESS. The snapshot is of the patch, unless that is NULL.
void measure_flux(const MdProblem *md, const Snapshot *atoms, const Shares *shares, double values[],
                  double tolerance[]);
double measure_atom(const MdProblem *md, const Snapshot *atoms, const Patch *patch, const Shares *shares, int array,
                    int64_t element, double *tolerance);

// analysis_profile.c. The first fills MD_PROFILE_NEWEST from all the atoms. The second gives one element of a finished
// curve, from MD_PROFILE_SUMS at `step`.
void sample_profile(const MdProblem *md, const Snapshot *atoms, Bounded newest);
double profile_element(const MdProblem *md, Bounded sums, int64_t step, int array, int64_t element, double *tolerance);

// Roughly, on one core.
double seconds_to_count_neighbours(const MdProblem *md);
