// Molecular dynamics of atoms and molecules. docs/md.md leads to the equations.
#pragma once

#include "kernels/md/engine.h"
#include "solvers/md/topology/atoms.h"
#include "solvers/solver.h"

// Indices into the problem's arrays. The first seven are the engines' fields. One that the deck has no use for has no
// roles. Those of the analysis follow.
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
    MD_BAROSTAT,  // a BarostatState
    MD_MINIMISER, // a MinimiserState
    MD_RESTING,   // a Resting
    MD_CHARGE,
    MD_MOLECULE,
    MD_BATHS,       // a ThermostatState for each
    MD_DEFORMATION, // a DeformationState
    MD_BOX_ORIGIN,
    MD_FORCE_EDGES, // of the force box, which taking a change off the state's would give only to rounding
    MD_ARRAY_COUNT
};

// A problem has the first ten of these, and then those that its deck has a use for: see `place_of_observable`.
enum {
    MD_POTENTIAL_ENERGY,
    MD_KINETIC_ENERGY,
    MD_TEMPERATURE,
    MD_PRESSURE,
    MD_TOTAL_ENERGY,
    MD_VIRIAL,           // without the terms of the tail correction and of a net charge
    MD_CONSERVED_ENERGY, // see docs/md-protocols.md
    MD_MOMENTUM_X,
    MD_MOMENTUM_Y,
    MD_MOMENTUM_Z,
    MD_PAIR_ENERGY, // with any shift, and without the tail correction
    MD_TAIL_ENERGY,
    MD_BONDED_ENERGY, // one for each bonded term
    MD_COULOMB_REAL_ENERGY = MD_BONDED_ENERGY + BONDED_TERM_COUNT,
    MD_COULOMB_KSPACE_ENERGY,
    MD_COULOMB_EXCLUDED_ENERGY,
    MD_COULOMB_SELF_ENERGY, // with the term of a net charge
    MD_PRESSURE_XX,
    MD_PRESSURE_YY,
    MD_PRESSURE_ZZ,
    MD_PRESSURE_XY,
    MD_PRESSURE_XZ,
    MD_PRESSURE_YZ,
    MD_VOLUME,
    MD_DENSITY,     // the mass over the volume, times Units.density_of_mass
    MD_FORCE_RMS,   // less what the constraints take
    MD_WALL_ENERGY, // no part of the potential energy, as in LAMMPS
    MD_WALL_FORCE,
    MD_HELD_FORCE = MD_WALL_FORCE + MD_MAX_WALLS,
    MD_BATH_TEMPERATURE = MD_HELD_FORCE + 3 * MD_MAX_HELD_GROUPS,
    MD_BATH_HEAT = MD_BATH_TEMPERATURE + MD_MAX_BATHS,
    MD_STRAIN = MD_BATH_HEAT + MD_MAX_BATHS, // these two are in the order of a box's edges
    MD_STRESS = MD_STRAIN + TRIANGLE_SIZE,   // of the sample, and positive under tension
    MD_OBSERVABLE_COUNT = MD_STRESS + TRIANGLE_SIZE
};

// What an engine needs besides its atoms to carry on bit for bit in a box that changes.
typedef struct {
    double list_edges[TRIANGLE_SIZE]; // of the box that its lists and mesh were laid out for
    BarostatState half_step;
} Resting;

// The table of pair potentials, in the order of the choices of md.pair.style. See terms/potential.h.
// clang-format off
#define MD_PAIR_STYLES(X) \
    X(LJ, lj) \
    X(MORSE, morse) \
    X(TABLE, table) \
    X(EAM, eam) \
    X(BUCKINGHAM, buckingham) \
    X(TERSOFF, tersoff) \
    X(SW, sw) \
    X(NEP, nep)
// clang-format on

#define PAIR_STYLE_INDEX(NAME, name) STYLE_##NAME,
typedef enum { MD_PAIR_STYLES(PAIR_STYLE_INDEX) } PairStyleName;

// The coefficients that a style's curves were drawn from, for its reference and for exports.
typedef struct {
    const double *values; // [type_count][type_count][value_count], as on a line of Pair Coeffs; the cutoff is last
    int value_count;
    const char *file_style; // LAMMPS's name for it
    double least_cutoff;    // that the style accepts
} PairFormulaValues;

// The order of the choices of md.constraints.
typedef enum { CONSTRAIN_NONE, CONSTRAIN_WATER, CONSTRAIN_H_BONDS } Constrained;

enum { MD_MAX_STAGES = 16 };

typedef struct {
    const char *name;
    GroupSet atoms; // its bit of the memberships
    int64_t count;
} MdGroup;

// What the series call the atoms that the start's file holds still.
#define MD_FILE_HOLD_NAME "move_mask"

// The steps from `first_step` to `last_step`. The state at a step between two stages is the earlier one's.
typedef struct {
    const char *name;
    int64_t first_step, last_step;
    double first_time;
    bool sets_velocities;        // as its first step begins; never in the first stage
    double start_thermal_energy; // kB T of those velocities, which may be 0
    uint64_t seed;
    bool removes_drift;     // of the centre of mass, as its first step begins
    bool discounts_drift;   // its temperature leaves that motion out
    bool frees_momentum[3]; // its thermostats heat the centre of mass along these axes, which counts in its temperature
    double dt;
    bool is_middle;
    Thermostat thermostat;
    Barostat barostat;
    Minimiser minimiser;
    Deformation deformation; // without its `change`
    Surroundings surroundings;
    InteractionList restraints; // empty, or the problem's `restrained` with this stage's parameters
} MdStage;

typedef struct {
    Problem problem;
    const Units *units;
    Atoms atoms;   // the start
    MdModel model; // of the first stage, in the start's box
    Constrained constrained;
    PairStyleName pair_style;
    PairFormulaValues formula;     // with no values, unless the style has a formula that the engines lack
    const LjCoefficients *pairs14; // [type_count][type_count], for CHARMM's dihedrals; NULL if they are the model's own
    bool shifts_energy, has_tail;
    double tail_energy, tail_virial;       // in the start's box
    double self_energy, background_energy; // of the charges; likewise
    double total_mass;
    int stage_count;
    MdStage stages[MD_MAX_STAGES];
    InteractionList restrained; // the atoms that any stage restrains, without parameters

    GroupSet *memberships; // by atom index; NULL with neither groups nor surroundings
    int group_count;
    MdGroup groups[1 + MD_MAX_GROUPS]; // "all", and then the deck's
    const char *held_names[MD_MAX_HELD_GROUPS], *bath_names[MD_MAX_BATHS];
    double sample_share; // of the box, that the material fills

    // The model's types and charges, repeated for the periodic copies of a narrow box.
    const int32_t *copied_type;
    const double *copied_charge;

    int place_of_observable[MD_OBSERVABLE_COUNT]; // among the problem's, or -1
    const struct MdAnalysis *analysis;            // may be NULL
} MdProblem;

static inline const double *formula_values(const MdProblem *md, int pair) {
    return md->formula.values + (int64_t)pair * md->formula.value_count;
}

// The stage that the state at `step` belongs to. The last stage goes on past the end, for timing.
int md_stage_at(const MdProblem *md, int64_t step);
MdModel md_model_of_stage(const MdProblem *md, int stage, const double edges[TRIANGLE_SIZE]);
int64_t md_step_of_goal(const MdProblem *md, Moment goal);
Arrival md_arrival_at(const MdProblem *md, int64_t step);

// [atom_count][3], for a stage that sets velocities. They are yet to be made to suit any constraints.
void md_stage_velocities(const MdProblem *md, int stage, double *velocities);

MdState md_start_state(const MdProblem *md);
MdState md_unpack_state(const MdProblem *md, const State *state);

// Reads an array that is not by atom, and is not just for restarts, out of a state.
void md_read_global(const MdProblem *md, const MdState *state, int array, int64_t first_row, int64_t row_count,
                    void *values);

// Copies those that the problem has to their places.
void md_pack_observables(const MdProblem *md, const double all[MD_OBSERVABLE_COUNT], double values[]);

// The messages with which every back end stops a run. `step` is that of the state that could not be reached or used.
void md_describe_runaway(const MdProblem *md, int64_t atom_index, int64_t step, Error *error);
void md_describe_broken_bond(const MdProblem *md, const Interaction *bond, double length, int64_t step, Error *error);
void md_describe_close_pair(const MdProblem *md, int64_t atom_index, int64_t other, double distance, int64_t step,
                            Error *error);
// `wall` is NULL for an atom that has left the box.
void md_describe_escape(const MdProblem *md, int64_t atom_index, int axis, bool is_high, const Wall *wall, int64_t step,
                        Error *error);
// Fails if a barostat or a deformation has made the box too narrow or too long, or has just strained it by too much.
bool md_check_box(const MdProblem *md, const double edges[TRIANGLE_SIZE], double strain, int64_t step, Error *error);
#define FAIL_RUNAWAY(md, atom_index, step, error) (md_describe_runaway(md, atom_index, step, error), false)
