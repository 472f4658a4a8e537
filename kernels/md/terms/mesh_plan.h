// Choosing Ewald's splitting and mesh from estimates of their errors. An error of force is the RMS length over the
// atoms. Forces and energies are without Coulomb's constant.
#pragma once

#include "kernels/md/model.h"

C_LINKAGE_BEGIN

typedef struct {
    double count, net, magnitudes, squares, fourth_powers, largest;
} ChargeSums;

// `charge` may be NULL.
ChargeSums sum_charges(const double *charge, int64_t count);

enum { SPECTRUM_POINTS = 48, MAX_CHARGE_WAVES = 32 };

// A Bragg peak along one of the mesh's axes: a density of charge of amplitude cos(2 pi periods fraction + a phase).
typedef struct {
    int periods;
    double amplitude;
} ChargeWave;

// The charges at evenly spaced wave numbers from 0, relative to lone charges that are placed at random. Both values are
// small where a molecule looks neutral, and 1 past the last point.
typedef struct {
    double step;
    double power[SPECTRUM_POINTS]; // the structure factor
    double self[SPECTRUM_POINTS];  // the RMS charge that an atom sees at its own place, weighted by its own
    int wave_count[3];
    ChargeWave waves[3][MAX_CHARGE_WAVES];
} ChargeSpectrum;

ChargeSpectrum lone_charge_spectrum(double cutoff);

// What the estimates know of a system. They take its charges to fill the box.
typedef struct {
    ChargeSums sums;
    ChargeSpectrum spectrum;
    Box box;
    double cutoff;
} EwaldSystem;

// The error from cutting off the screened pairs, and its inverse.
double screening_error(const EwaldSystem *system, double splitting);
double splitting_for(const EwaldSystem *system, double force_error);

typedef struct {
    int order;
    double points[3];
} MeshPlan;

typedef struct {
    double force, energy;
} MeshError;

MeshError mesh_error(const EwaldSystem *system, double splitting, const MeshPlan *plan);

// Of this order, or of any for 0.
MeshPlan cheapest_mesh(const EwaldSystem *system, double splitting, int order, double force_error);

// The splitting of at least `least`, and at most a tenth more, that leaves the least error in all with this mesh.
double best_splitting(const EwaldSystem *system, const MeshPlan *plan, double least);

// The mesh of an engine, for every box that it can reach from the model's.
MeshPlan mesh_of_model(const MdModel *model);

C_LINKAGE_END
