// A judge is a reference run that also knows how far a correct run at the job's precision may be from it. Every "error"
// here is such a bound, on each component, and is used as the tolerance. They come from the rule in jitter.h:
//   gather.h        reruns each interaction with its separations jittered, for the errors of forces and energies
//   twins.c         reruns each step with its forces and state jittered, for the errors of the state
//   total_errors.c  adds the atoms' errors into those of the totals, and reruns the observables with those jittered
// What is not rounding has a stated allowance: the mesh (ewald_error.c), the minimiser's choices (twins.c), and an atom
// on a face of the box (expect.c).
#pragma once

#include "validation/reference/jitter.h"
#include "validation/reference/md/system.h"

// For the few operations that every back end does in double, such as on the box.
#define DOUBLE_ROUNDING (8 * DOUBLE_ROUNDOFF)

enum { TWIN_COUNT = 4 }; // reruns_for the three components of an atom

// What the tuned back ends round to.
typedef struct {
    double term, velocity, sum; // relative: a force term's arithmetic, a step's, and a sum over all atoms
    double curve;               // relative: a potential that they tabulate and the reference evaluates exactly
    double coordinate;          // lengths: the roundoff of a position, and the resolution of a separation
    double separation;
    double force, total; // fixed point only: the resolution of one interaction's force, and of a total
} Rounding;

typedef struct {
    double position; // besides what the error in the box adds
    double velocity, force, embedding_slope;
} AtomError;

// Sums over k-space, for the mesh's allowance.
typedef struct {
    double potential_squares;
    double short_power, random_short_power; // where the mesh is worst: of these charges, and of random ones
} KSpacePower;

typedef struct Judge {
    Rounding rounding;
    bool is_lost; // a correct run may have diverged, so tolerances are infinite until the next restart

    AtomError *atoms;
    SumErrors sums;
    double friction[NOSE_HOOVER_LINKS], work; // errors of the thermostat
    double strain_rate, strain;               // errors of the barostat and the box, along any axis
    double bath_friction[MD_MAX_BATHS][NOSE_HOOVER_LINKS];
    OutsideSums outside;
    KSpacePower kspace;

    // Twins are jittered copies of the system. They are made at the first step, so judging a single large state
    // needs no memory for them.
    bool has_twins;
    Particle *twin_particles;
    System twins[TWIN_COUNT];
} Judge;

// What a particle gathers beside its force.
typedef struct TallyError {
    double force_squares, force_jumps; // parts that add in quadrature, and in full
    double density;
    SumErrors sums;

    // For ewald_error.c, over the charges within the cutoff.
    double screened_squares, virial_squares; // of the rounding in the energy and the virial
    double near_charge, near_charge_squares; // the second is weighted by the screening's Gaussian
} TallyError;

// forces.c
void add_sum_errors(SumErrors *total, const SumErrors *part);

// rounding.c
void judge_restart(System *system, double largest_coordinate); // the errors become those of a state just loaded
void pool_over_body(const System *system, const Body *body, double errors[]);

// An error in position turns a cluster by this angle, and with it the velocities that its constraints allow.
static inline double turn_of(const Body *body, double position_error) {
    return body->cluster && body->cluster->side_count > 0 ? position_error / body->cluster->lengths[0] : 0;
}

// twins.c; they take the place of system_step, and of finish_step after a restart
bool judge_step(System *system, Error *error);
bool judge_resume_step(System *system, Error *error);

// surroundings.c: of the work that constant forces and moving groups do in one step
double driving_work_error(const System *system);

// ewald_error.c
void allow_for_screening(const System *system, int64_t i, int64_t j, double r, TallyError *error);
void note_kspace_power(System *system, double k2, double weight, double copies, double power);
void allow_for_mesh(const System *system, int64_t i, double force, TallyError *error);

// total_errors.c; all of them need the forces. A patch's errors in a total are scaled up to the whole system.
Totals total_errors(const System *system);
Descent descent_errors(const System *system); // `force_squares` is the sum of the forces' squared errors
void observable_errors(const System *system, const Totals *totals, double errors[MD_OBSERVABLE_COUNT]);
