// The state of the MD reference, and its equations. Tolerances are in judge.h: a judge is an instance that also tracks
// error bounds. A patch is an instance that holds or moves only some of the atoms.
#pragma once

#include "validation/reference/md/geometry.h"
#include "validation/reference/reference.h"

typedef struct {
    int64_t atom_index; // in the whole problem
    int type;
    bool is_active; // false outside a sample; such a particle only acts on others
    double mass;    // in energy per velocity squared
    double charge;
    double position[3], velocity[3], force[3];
    double image[3];
    GroupSet groups;
    double resisted[3];     // the force that a hold has taken
    double embedding_slope; // dF / d rho
} Particle;

// A function and its derivative.
typedef struct {
    double value, slope;
} Point;

// A cluster, or any other atom. Here and below, atoms are named by their place in the system.
typedef struct {
    int count;                        // of the atoms with a mass
    int64_t atoms[MAX_CLUSTER_ATOMS]; // in the cluster's order, so any virtual site follows those
    const Cluster *cluster;           // NULL for a lone atom
} Body;

typedef double BodyVectors[MAX_CLUSTER_ATOMS][3]; // for each atom, or each side

static inline int members_of(const Body *body) { return body->count + (body->cluster && body->cluster->has_site); }

enum { SPECIAL_PAIR = BONDED_TERM_COUNT };

// An interaction or a special pair of the topology, with its atoms named by their place in the system.
typedef struct {
    int term;      // a bonded term, or SPECIAL_PAIR
    uint32_t type; // for a special pair, the index of its weights
    int count;
    int64_t atoms[MAX_BONDED_ATOMS];
} LocalInteraction;

// Particles sorted into the buckets of a hash table of cells.
typedef struct {
    double radius;
    int64_t cells[3];
    int64_t reach[3]; // in cells: 1, unless the box is narrower than the radius
    uint64_t bucket_mask;
    int64_t *bucket_start;
    struct CellEntry *entries;
    uint64_t *cell_of;
} CellIndex;

// The wave vectors of Ewald's sum with a first index from 0. A row holds those that differ only in the third.
typedef struct {
    Arena arena;
    double splitting;
    double correction_radius; // if the splitting is not the model's, pairs within this make up the difference
    int64_t max_index[3];     // of each index
    struct KRow *rows;
    double *real, *imaginary; // of each wave vector's amplitude in the potential
    double *field;            // of the whole sum, at each active particle
    struct Phasors *scratch;  // for each thread
} KSpace;

// The terms of the potential energy.
typedef int Term;
enum {
    TERM_PAIR,
    TERM_SCREENED,
    TERM_EXCLUDED,
    TERM_KSPACE,
    TERM_BONDED, // one for each bonded term
    TERM_COUNT = TERM_BONDED + BONDED_TERM_COUNT
};

// A symmetric tensor is xx, yy, zz, xy, xz, yz.
enum { TENSOR_SIZE = 6 };

// A shifted energy is zero at the term's cutoff. It is the one that a run conserves.
typedef struct {
    double energy[TERM_COUNT], shifted_energy[TERM_COUNT], virial[TENSOR_SIZE];
} Sums;

// Error bounds of those. The virial's holds for each component, and for the trace.
typedef struct {
    double energy[TERM_COUNT], shifted_energy[TERM_COUNT], virial;
} SumErrors;

// Of the surroundings. A judge keeps their errors in the same form.
typedef struct {
    double wall_energy, wall_force[MD_MAX_WALLS], held_force[3 * MD_MAX_HELD_GROUPS];
} OutsideSums;

// All that the observables are made from. Every member is a double, so that a judge can jitter each in turn.
typedef struct {
    double energy[TERM_COUNT], shifted_energy[TERM_COUNT];
    double tail_energy, self_energy, background_energy;
    double kinetic, hidden_kinetic, piston_energy, work;
    double stress[TENSOR_SIZE], stress_trace; // the pressure tensor, times the volume
    double virial;                            // its trace, without the uniform terms
    double momentum[3], mass;                 // in the deck's unit of mass
    double volume, force_rms;
    OutsideSums outside;
    double bath_kinetic[MD_MAX_BATHS], bath_work[MD_MAX_BATHS];
} Totals;

// What a twin (a judge's jittered copy of the system) adds to the totals that its step depends on. It is zero in any
// other system.
typedef struct {
    double kinetic, stress, momentum;
} TotalsJitter;

// A bond that is too long, or a pair that is too close.
typedef struct {
    bool has_happened;
    const LocalInteraction *bond;
    int64_t atoms[2];
    double distance;
} Fault;

// What one particle gathers: its force, and its share of each sum.
typedef struct {
    double force[3], density;
    Sums sums;
    Fault fault;
    struct TallyError *error; // NULL unless this is a judge
} Tally;

// The sums of a run of particles.
typedef struct {
    Sums sums;
    SumErrors errors;
    Fault fault;
} Block;

// What FIRE steers by: sums of |m a|^2, of m a.v and of m a.a.
typedef struct {
    double force_squares, power, push;
} Descent;

// A patch cannot sum over all atoms, so it uses the totals stored with its state. They are valid until its atoms move.
typedef struct {
    bool are_current;
    double kinetic_outside; // of the atoms that it leaves out
    double bath_kinetic_outside[MD_MAX_BATHS];
    double stress[3]; // the diagonal of the pressure tensor, times the volume
    double momentum[3];
    Descent descent;
} StoredTotals;

// The part of a step that is yet to be done. Once its atoms have moved, a patch does not know the whole system's
// pressure, which the barostat's closing half step needs. A sample (see `is_sample`) does not know the other atoms' new
// positions, which the forces of the closing half kick need. A judge finishes the step after it has loaded the state
// that the run stored there.
typedef enum { PENDING_NOTHING, PENDING_PISTON, PENDING_KICK } Pending;

typedef struct {
    Arena arena;
    const MdProblem *md;
    MdModel model; // of the present stage, in the present box
    int threads;
    bool is_patch;
    bool is_sample; // a patch that holds all atoms, for the long-range Coulomb sum, but moves only its core

    int64_t count, active_count, body_count;
    Particle *particles;
    Body *bodies;               // the active ones, clusters first
    int64_t *first_interaction; // a particle's entries end where the next one's begin; NULL if there are none
    LocalInteraction *interactions;
    double charge_squares, net_charge; // of all atoms
    double cluster_width;
    double tail_energy, tail_virial; // times the volume
    Point *pairs_at_cutoff, screened_at_cutoff;

    int64_t step;
    ThermostatState thermostat;
    BarostatState barostat;
    MinimiserState minimiser;
    ThermostatState baths[MD_MAX_BATHS];
    DeformationState deformation;
    StoredTotals stored;
    TotalsJitter jitter;
    Pending pending;
    bool has_stale_halo; // a sample has moved and the other atoms have not, so its forces are unknown

    bool has_forces;
    Sums sums;
    OutsideSums outside;
    Block *blocks; // partial sums, so that totals do not depend on the number of threads
    CellIndex index;
    KSpace kspace;
    struct Judge *judge; // NULL unless this is a judge
} System;

static inline double square(double x) { return x * x; }

static inline double speed_of(const System *system, int64_t i) { return length_of(system->particles[i].velocity); }

// Adds factor (a b + b a) / 2.
static inline void add_outer(double tensor[TENSOR_SIZE], double factor, const double a[3], const double b[3]) {
    for (int axis = 0; axis < 3; axis++) tensor[axis] += factor * a[axis] * b[axis];
    tensor[3] += factor * (a[0] * b[1] + a[1] * b[0]) / 2;
    tensor[4] += factor * (a[0] * b[2] + a[2] * b[0]) / 2;
    tensor[5] += factor * (a[1] * b[2] + a[2] * b[1]) / 2;
}

// geometry.c
void move_by_boxes(const Box *box, const double boxes[3], Particle *particle); // and keep its unwrapped position
void wrap_particle(const Box *box, Particle *particle);

// neighbours.c
void cell_index_allocate(System *system);
void cell_index_fill(System *system);

// Called for each image of a particle j within the index's radius of i. In a narrow box, j may be i itself.
// `apart` points from j to i.
typedef void VisitNeighbour(const System *system, int64_t i, int64_t j, const double apart[3], double r, Tally *tally);
void visit_neighbours(const System *system, int64_t i, VisitNeighbour *visit, Tally *tally);

// topology.c; a failure is left in the system's arena
void system_assemble(System *system, const Patch *patch);
double cluster_width(const Atoms *start, const Topology *topology); // no two atoms of a cluster are further apart

// pairs.c
void find_embedding(System *system, int64_t i, Tally *tally);
void add_pairs(const System *system, int64_t i, Tally *tally);
void pairs_allocate(System *system);

// terms/: each adds particle i's part in one interaction of a bonded term.
typedef void BondedReference(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally);
#define DECLARE_REFERENCE(NAME, name, ...) BondedReference reference_##name;
MD_BONDED_TERMS(DECLARE_REFERENCE)

// molecules.c
BondedReference tally_interaction; // of any term
void add_interactions(const System *system, int64_t i, Tally *tally);

// ewald.c
double kspace_vector_count(const MdModel *model);
bool sum_kspace(System *system, Error *error);
void add_kspace_force(const System *system, int64_t i, Tally *tally);
double self_energy(const System *system);
double background_energy(const System *system);

// forces.c
void forces_allocate(System *system);
void add_sums(Sums *total, const Sums *part);
bool system_find_forces(System *system, Error *error);

// bodies.c
double body_velocity(const System *system, const Body *body, double velocity[3]); // of its centre; returns its mass
void body_arms(const System *system, const Body *body, BodyVectors arms);         // from its centre to each atom
void body_accelerations(const System *system, const Body *body, BodyVectors accelerations);
void project_body(System *system, const Body *body); // takes from its velocities what would stretch a side
void project_velocities(System *system);
void spread_site_forces(System *system);
bool move_bodies(System *system, double dt, Error *error);

// thermostat.c
double thermal_energy_at(const Thermostat *thermostat, int64_t step);
bool begins_interval(const System *system, int64_t step);
double interval_time(const System *system);
void draw_normals(const System *system, int64_t atom_index, uint32_t use, double normal[3]);
double langevin_spread(const System *system, const Particle *particle); // of a step's noise in velocity; 0 if none
double bath_kinetic_energy(const System *system, const Bath *bath);
bool is_stirred(const System *system);            // some or all atoms have a Langevin thermostat
void stir_body(System *system, const Body *body); // by Langevin
void apply_thermostat(System *system);            // but for Langevin in the middle scheme, which is part of the move

// barostat.c
double piston_mass(const System *system);
double piston_energy(const System *system);
double piston_spread(const System *system);  // of an interval's noise in strain rate
double outside_stress(const System *system); // the size of what pushes the piston besides the atoms' own stress
void stir_piston(System *system);
void push_piston(System *system);
double stretch_time(const System *system, int64_t step); // for which the box stretches in that step
void slow_bodies(System *system, int64_t step);
bool check_next_box(const System *system, Error *error);
void stretch_box(System *system);

// surroundings.c
bool is_held(const System *system, const Particle *particle, int axis);
double held_velocity(const System *system, const Particle *particle, int axis);
void add_outside_forces(System *system); // after all others; it applies the holds too
void drive_body(System *system, const Body *body, double dt, BodyVectors moves); // adds a group's motion, and the work
void reflect_particle(const System *system, Particle *particle);
bool check_escapes(const System *system, Error *error);

// deformation.c
void deform_box(System *system); // ends the move of the present step
// Does work on the forces in the box as it was before the last deform_box.
typedef bool ForceWork(System *system, void *context, Error *error);
bool in_force_box(System *system, ForceWork *work, void *context, Error *error);

// minimiser.c
Descent system_descent(const System *system);
bool minimiser_step(System *system, Error *error);

// dynamics.c. A step is begin_stage where one is due, then begin_step and finish_step, each of which needs the forces.
bool is_between_stages(const System *system);
bool begin_stage(System *system, Error *error);
bool begin_step(System *system, Error *error);
void finish_step(System *system);
bool system_step(System *system, Error *error);

// observables.c; system_stress and system_totals need the forces
double system_kinetic_energy(const System *system);
double hidden_kinetic_energy(const System *system); // what the middle scheme adds to it
double uniform_virial(const System *system);
// Finds the pressure tensor times the volume, and returns the series `virial`.
double system_stress(const System *system, double stress[TENSOR_SIZE]);
Totals system_totals(const System *system);
void observe_totals(const System *system, const Totals *totals, double values[MD_OBSERVABLE_COUNT]);

// load.c
void take_stage_model(System *system, int stage, const Box *box);
bool system_load_start(System *system, Error *error);
bool system_load_state(System *system, const State *state, Error *error);

// table.c, expect.c and patch.c: members of the Reference
double value_of_particle(const System *system, const Particle *particle, int array, int axis);
bool system_read(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error);
bool system_expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error);
bool system_expect_observables(void *opaque, double expected[], double tolerance[], Error *error);
// Roughly, the atoms whose forces the reference finds in a small patch.
int64_t md_small_patch_atoms(const MdModel *model);
bool md_choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch, Error *error);
