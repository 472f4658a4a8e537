// What drives a stage of a run, and the state that this keeps. docs/md-protocols.md has the equations.
#pragma once

#include "kernels/md/box.h"
#include <stdbool.h>
#include <stdint.h>

C_LINKAGE_BEGIN

typedef enum {
    THERMOSTAT_NONE,
    THERMOSTAT_NOSE_HOOVER,
    THERMOSTAT_LANGEVIN,
    THERMOSTAT_V_RESCALE,
    THERMOSTAT_BY_GROUP, // the baths of surroundings.h act, and this gives only their interval and the barostat's needs
} ThermostatKind;
enum { NOSE_HOOVER_LINKS = 3 };

typedef struct {
    ThermostatKind kind;
    double thermal_energy; // kB T
    double damping;        // a time
    double degrees_of_freedom;
    uint64_t seed;
    // If ramp_steps is above 0, kB T goes to `end_thermal_energy` over that many steps from `ramp_start`.
    double end_thermal_energy;
    int64_t ramp_start, ramp_steps;
    // Nose-Hoover, velocity rescaling and the barostat act at the multiples of this many steps. It is at least 1.
    int interval;
    int chain_substeps; // in which Nose-Hoover covers an interval
} Thermostat;

// The middle scheme counts the kinetic energy of the half steps, which exceeds that of a whole step. A thermostat
// believes this share of its target at most, since forces that claim more are those of a start with close contacts.
#define MAX_HIDDEN_HEAT 0.25

static inline bool scales_velocities(const Thermostat *thermostat) {
    return thermostat->kind == THERMOSTAT_NOSE_HOOVER || thermostat->kind == THERMOSTAT_V_RESCALE;
}

// Which of the axes that move keep their proportions: none, all, or x and y.
typedef enum { COUPLING_PER_AXIS, COUPLING_ISOTROPIC, COUPLING_SEMI_ISOTROPIC } Coupling;

// It needs a thermostat, whose temperature, seed and interval it shares.
typedef struct {
    bool is_on;
    Coupling coupling;
    bool moves[3];
    double pressure[3]; // as an energy density
    double damping;     // a time
} Barostat;

// Straining the box at a set rate. As in LAMMPS, a step ends by adding `change` to the edges, after its forces have
// been found. So the forces of each state but the stage's first are those of the box one change earlier: the *force
// box*.
typedef struct {
    bool is_on, shears;
    int64_t first_step;
    double rate[TRIANGLE_SIZE];   // of engineering strain
    double change[TRIANGLE_SIZE]; // of the edges in one step; a copy of the DeformationState's
} Deformation;

// A sheared box flips when a tilt passes this share of its edge. The excess keeps round numbers off the threshold.
#define FLIP_TILT 0.500000314

// FIRE. It takes the place of a thermostat and a barostat.
typedef struct {
    bool is_on;
    double force_tolerance; // on the RMS length of an atom's force
    double longest_move;    // of an atom in one step; under a quarter of the cutoff
} Minimiser;

// Each of these states is all doubles, and all zeros at the start of a stage.
typedef struct {
    double friction[NOSE_HOOVER_LINKS]; // per unit time
    double work;                        // energy that the thermostat and the barostat have put in
} ThermostatState;

typedef struct {
    double strain_rate[3];
} BarostatState;

typedef struct {
    double dt, mixing; // both 0 before the first step
    double downhill_steps;
    double has_converged;
    double power, push; // sums of m a.v and m a.a over all atoms, stored for validating a subset of them
} MinimiserState;

// It is set as a stage begins, and then changes only when the box flips.
typedef struct {
    double change[TRIANGLE_SIZE];
    double origin[3]; // of the box as the stage began
} DeformationState;

// The last word of a Philox counter keeps the uses of one seed apart.
enum {
    RANDOM_FOR_LANGEVIN,
    RANDOM_FOR_START_VELOCITY,
    RANDOM_FOR_TYPES,
    RANDOM_FOR_PATCHES,
    RANDOM_FOR_BAROSTAT,
    RANDOM_FOR_SEEDS,
    RANDOM_FOR_RESCALING
};

C_LINKAGE_END
