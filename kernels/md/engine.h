// The interface of the tuned molecular dynamics engines: one for each back end and precision.
//
// Between calls an engine holds positions at step n and velocities at step n - 1/2. `measure` and
// `read` work out the forces and velocities of step n on the side, so they cannot alter a trajectory.
#pragma once

#include "kernels/md/model.h"
#include "kernels/runtime/basics.h"
#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

typedef enum { REDUCTION_TREE, REDUCTION_ATOMIC, REDUCTION_ATOMIC_FIXED, REDUCTION_COUNT } Reduction;

typedef enum {
    FIELD_POSITION,
    FIELD_VELOCITY,
    FIELD_FORCE,
    FIELD_IMAGE,
    // The exact fields: an engine's own numbers after at least one step, from which it carries on bit for bit.
    FIELD_ANCHOR,             // the position at the last list build, which fixes the order of every sum
    FIELD_FRACTION,           // the position; both are 64-bit fractions of the edges
    FIELD_HALF_STEP_VELOCITY, // doubles
} MdField;
enum { EXACT_FIELD_COUNT = 3 };

// Arrays are [atom_count][3], by atom index, and leave out any periodic copies.
typedef struct {
    int64_t step;
    const double *position; // may lie outside the box
    const int32_t *image;
    const double *velocity;
    ThermostatState thermostat;
    BarostatState barostat; // half a step behind, if there are exact fields
    MinimiserState minimiser;
    ThermostatState baths[MD_MAX_BATHS];
    DeformationState deformation; // this and the origin are for an engine's caller: see solvers/md/enlargement.h
    double origin[3];
    double edges[TRIANGLE_SIZE];          // for an engine, those of the force box
    const void *exact[EXACT_FIELD_COUNT]; // if not NULL, these take the place of `position` and `velocity`
} MdState;

// Sums over the whole system. A tensor has six entries, in the order of a box's. Those before TOTAL_KINETIC count any
// periodic copies too.
enum {
    TOTAL_PAIR_ENERGY,  // unshifted
    TOTAL_ENERGY_SHIFT, // what to subtract to make that continuous at the cutoff
    TOTAL_VIRIAL,
    TOTAL_PAIRS,
    TOTAL_SCREENED_ENERGY,
    TOTAL_SCREENED_SHIFT,
    TOTAL_VIRIAL_TENSOR,
    TOTAL_BONDED_ENERGY = TOTAL_VIRIAL_TENSOR + TRIANGLE_SIZE, // one for each bonded term
    TOTAL_EXCLUDED_ENERGY = TOTAL_BONDED_ENERGY + BONDED_TERM_COUNT,
    TOTAL_KSPACE_ENERGY,
    TOTAL_KINETIC,
    TOTAL_MOMENTUM,                         // three of inertia times velocity
    TOTAL_FLUX_TENSOR = TOTAL_MOMENTUM + 3, // the bodies' part of the stress: their centres' flux, and the inner virial
    TOTAL_INNER_VIRIAL = TOTAL_FLUX_TENSOR + TRIANGLE_SIZE, // takes the forces' virial from the atoms to those centres
    TOTAL_POWER, // of m a.v; with the next two, of m a.a and of |m a|^2, it steers a minimiser
    TOTAL_PUSH,
    TOTAL_FORCE_SQUARES,
    TOTAL_WALL_ENERGY,                                              // this and the rest are of the surroundings
    TOTAL_WALL_FORCE,                                               // on each wall, along its axis
    TOTAL_HELD_FORCE = TOTAL_WALL_FORCE + MD_MAX_WALLS,             // three for each held group
    TOTAL_BATH_KINETIC = TOTAL_HELD_FORCE + 3 * MD_MAX_HELD_GROUPS, // with what the middle scheme adds
    TOTAL_COUNT = TOTAL_BATH_KINETIC + MD_MAX_BATHS
};
// The pair kernels and the bonded kernel add only to this many of the first totals.
enum { PAIR_TOTAL_COUNT = TOTAL_BONDED_ENERGY, BONDED_TOTAL_COUNT = TOTAL_KSPACE_ENERGY };

#define NO_ATOM UINT32_MAX

typedef struct {
    int64_t step;
    uint32_t runaway;      // an atom whose force, speed or escape stopped the run before `step`, or NO_ATOM
    bool has_outgrown_box; // the box is no longer near the model's, so only the exact fields are of use
    double strain;         // the largest of the last step
    bool is_half_step_behind;
    ThermostatState thermostat;
    BarostatState barostat;
    MinimiserState minimiser; // without its sums
    ThermostatState baths[MD_MAX_BATHS];
    double edges[TRIANGLE_SIZE]; // of the force box
    int64_t list_builds;
    double list_seconds, step_seconds;
    double bytes_per_step; // the list, and the state read and written
    double bytes_held;
} MdStatus;

// Arrays are [atom_count][3], by atom index, in the engine's own memory. No work on them is pending. They are of the
// user's box, however the engine's was doubled.
typedef struct {
    const uint64_t *fractions; // of the edges, in units of 2^-64
    const int32_t *images;
    Box box;
} MdView;

typedef struct {
    int threads;         // cpu
    Reduction reduction; // gpu
} MdOptions;

typedef struct {
    // At the box's mean density; a denser region makes the lists grow later.
    double (*bytes_needed)(const MdModel *model);
    // The model must outlive the engine. Returns NULL on failure.
    void *(*create)(const MdModel *model, MdOptions options, Error *error);
    bool (*load)(void *engine, const MdState *state, Error *error);
    // Stops early at a runaway atom or an outgrown box, which `status` then tells.
    bool (*advance)(void *engine, int64_t step, Error *error);
    bool (*measure)(void *engine, double totals[TOTAL_COUNT], Error *error);
    // Three values for each atom from `first`: int32 for images, and otherwise of eight bytes. Images,
    // fractions and half-step velocities can be read even after such a stop.
    bool (*read)(void *engine, MdField field, int64_t first, int64_t count, void *values, Error *error);
    // It leaves the view's box to the caller.
    bool (*view)(void *engine, MdView *view, Error *error);
    MdStatus (*status)(const void *engine);
    void (*destroy)(void *engine);
} MdEngine;

const MdEngine *md_cpu_engine(Precision precision);

// NULL in a build without CUDA.
const MdEngine *md_gpu_engine(Precision precision);

C_LINKAGE_END
