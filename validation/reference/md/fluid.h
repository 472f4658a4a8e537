// The state of the MD reference, shared by its three parts: dynamics, neighbour search and tolerances.
#pragma once

#include "solvers/md/md.h"
#include "validation/reference/reference.h"

typedef struct {
    int64_t rank;
    int type;
    double mass; // in energy per velocity squared
    double position[3], velocity[3], force[3];
    double image[3];
    double energy, shifted_energy, virial; // half of each of its pairs'
} Particle;

// How far each quantity of a correct run at the problem's precision may be from the reference's.
typedef struct {
    double position, velocity, force, energy, shifted_energy, virial;
} ParticleDoubt;

typedef struct {
    ParticleDoubt *particles; // NULL unless this is a judge
    double skew;              // how much a tilt magnifies rounding
    double pair_rounding, state_rounding, coordinate_rounding, site_resolution, sum_rounding;
    double friction[NOSE_HOOVER_LINKS], work;
    double twin_friction[NOSE_HOOVER_LINKS]; // of a chain whose kinetic energy is off by its doubt
} Doubt;

// Particles sorted into the buckets of a hash table of cells.
typedef struct {
    double radius;
    int64_t cells[3];
    uint64_t bucket_mask;
    int64_t *bucket_start;
    struct CellEntry *entries;
    uint64_t *cell_of;
} CellIndex;

typedef struct {
    Arena arena;
    const MdProblem *md;
    bool is_patch;
    int threads;
    int64_t count;
    Particle *particles;
    int64_t step;
    ThermostatState thermostat;
    double kinetic_outside; // of the atoms that a patch leaves out, at the step it starts from
    bool has_forces;
    CellIndex index;
    Doubt doubt;
} Fluid;

// neighbours.c
void to_fractions(const Box *box, const double displacement[3], double fraction[3]);
void from_fractions(const Box *box, const double fraction[3], double displacement[3]);
void fractions_in_box(const Box *box, const double position[3], double fraction[3]);
void cell_index_allocate(Fluid *fluid);
void cell_index_fill(Fluid *fluid);

// Called for each particle j, or image of it, within the index's radius of i. `apart` points from j to i.
typedef void VisitNeighbour(Fluid *fluid, int64_t i, int64_t j, const double apart[3], double r, void *context);
void visit_neighbours(Fluid *fluid, int64_t i, VisitNeighbour *visit, void *context);

// dynamics.c
double fluid_kinetic_energy(const Fluid *fluid);
double advance_chain(const MdModel *model, double friction[NOSE_HOOVER_LINKS], double kinetic);
void fluid_find_forces(Fluid *fluid);
bool fluid_step(Fluid *fluid, Error *error);
void fluid_observe(Fluid *fluid, double values[MD_OBSERVABLE_COUNT]);
void wrap_particle(const Box *box, Particle *particle);

// doubt.c
typedef struct {
    double force_squared, force_jumps, energy, shifted_energy, virial;
} PairDoubts;

void doubt_reset(Fluid *fluid, double largest_coordinate);
void doubt_add_pair(const Fluid *fluid, int64_t i, int64_t j, double r, PairDoubts *sums);
void doubt_store_pairs(Fluid *fluid, int64_t i, const PairDoubts *sums);
void doubt_thermostat(Fluid *fluid, double kinetic_before);
void doubt_kick(Fluid *fluid);
void doubt_drift(Fluid *fluid);
void doubt_observables(const Fluid *fluid, const double values[], double tolerance[MD_OBSERVABLE_COUNT]);

// patch.c
bool md_choose_patch(const Problem *problem, Run run, uint64_t seed, Arena *arena, Patch *patch, Error *error);

static inline double length_of(const double v[3]) { return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }

static inline const LjCoefficients *coefficients_of(const Fluid *fluid, int64_t i, int64_t j) {
    const MdModel *model = &fluid->md->model;
    return &model->pairs[fluid->particles[i].type * model->type_count + fluid->particles[j].type];
}
