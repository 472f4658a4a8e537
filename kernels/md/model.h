// What a molecular dynamics engine is asked to simulate. Values are in the deck's units.
#pragma once

#include "kernels/md/box.h"
#include <stdint.h>

C_LINKAGE_BEGIN

// Lists hold 32-bit atom indices, and a type shares a 32-bit table index with its partner's.
enum { MD_MOST_ATOMS = 1000000000, MD_MOST_TYPES = 1024 };

typedef enum { THERMOSTAT_NONE, THERMOSTAT_NOSE_HOOVER, THERMOSTAT_LANGEVIN } ThermostatKind;
enum { NOSE_HOOVER_LINKS = 3 };

typedef struct {
    ThermostatKind kind;
    double thermal_energy; // kB T
    double damping;        // a time
    double degrees_of_freedom;
    uint64_t seed;
} Thermostat;

// The last word of a Philox counter keeps the uses of one seed apart.
enum { RANDOM_FOR_LANGEVIN, RANDOM_FOR_START_VELOCITY, RANDOM_FOR_TYPES, RANDOM_FOR_PATCHES };

typedef struct {
    double epsilon, sigma, cutoff;
} LjCoefficients;

typedef struct {
    int64_t atom_count;
    const int32_t *type; // from 0, by rank: an atom's place in ascending id order
    int type_count;
    const double *inertia;       // by type: mass, in energy per velocity squared
    const LjCoefficients *pairs; // [type_count][type_count], symmetric
    bool shifts_force;
    double cutoff;                     // the longest; at most half the box's least width
    double energy_scale, length_scale; // the largest epsilon and the least sigma
    Box box;
    double dt;
    Thermostat thermostat;
    double skin; // cutoff + skin is at most half the least width of a tilted box
    bool has_frozen_list;
    int lanes; // GPU threads that share an atom's neighbours: a power of two up to 32
} MdModel;

// An atom that would move further than this in one step stops the run.
static inline double md_longest_move(const MdModel *model) { return 0.5 * model->cutoff; }

// Fixed-point forces count in this unit; 64 bits then hold 2^25 epsilon / sigma.
static inline double md_force_quantum(const MdModel *model) {
    return 0x1p-38 * model->energy_scale / model->length_scale;
}

// Fixed-point totals count in this unit, once for each block of threads.
static inline double md_total_quantum(const MdModel *model) { return 0x1p-46 * model->energy_scale; }

// The neighbours that an atom has within `radius` at the box's mean density.
static inline double md_mean_neighbours(const MdModel *model, double radius) {
    const double sphere = 4.18879020478639 * radius * radius * radius;
    return sphere * (double)model->atom_count / box_volume(&model->box);
}

C_LINKAGE_END
