// The storm model's equations, in plain double precision. docs/storm.md states them.
#pragma once

#include "validation/reference/storm/box.h"

void reference_storm_step(GridState *state, double dt);

// Works out all that follows from `now`, with its ghosts.
void diagnose_box(Box *box);

// The mass flux through a zeta surface, of these momenta with only `share` of the vertical one.
double omega_of(const Box *box, double *const momentum[AXIS_COUNT], double share, int64_t c, int64_t k);

// Of three fluxes through a cell's low faces.
double flux_divergence(const Box *box, double *const flux[AXIS_COUNT], int64_t c, int64_t k);

// advection.c. The first two add to `rate`. A scalar's result replaces it in `now`.
void advect_theta(Box *box, double *rate);
void advect_momentum(Box *box, int axis, double *rate);
void advect_scalar(Box *box, int scalar, double dt, bool keeps_positive);

// acoustics.c. It takes `now` from the last stage's result to this one's, all but its scalars.
void set_stage_rates(Box *box);
void run_substeps(Box *box, int count, double tau);

// sources.c and mixing.c, for a step that starts from `now`.
void set_step_sources(Box *box, double dt);
void add_mixing(Box *box, double dt);

// microphysics.c
void apply_kessler(Box *box, double dt);
void apply_exact_cloud(Box *box, double dt);

// Level k of each array is `stride` after level k - 1. The mixing ratios must not be negative.
typedef struct {
    int64_t count, stride;
    const double *density, *exner, *thickness;
    double *theta, *vapour, *cloud, *rain;
    double *flux;      // scratch
    double fall_shift; // see switch_shift
} KesslerColumn;

// Returns the rain that reaches the ground (mm).
double kessler_column(KesslerColumn column, double dt);
