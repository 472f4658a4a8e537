// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/grid/inputs.h"
#include "solvers/shallow_water/shallow_water.h"

// In the order of the choices of `case`.
typedef enum {
    WATER_CUSTOM,
    WATER_SWM,
    WATER_GEOSTROPHIC,
    WATER_POINCARE,
    WATER_KELVIN,
    WATER_WILLIAMSON_2,
    WATER_GALEWSKY
} WaterCase;

#define DEGREE (M_PI / 180)

typedef struct {
    Setting *group;
    WaterCase which;
    WaterProblem *water;
    Arena *arena, *scratch; // the second is freed after loading
    Faults *faults;
    double *start[WATER_VARIABLES], *ground; // in the scratch arena; `ground` may be NULL
} WaterLoader;

// Where a variable stands: in metres on a plane, and as longitude and latitude in radians on a sphere.
typedef struct {
    double x, y;
} Position;

static inline Position position_of(const WaterProblem *water, int variable, int64_t cell) {
    const int64_t row = cell / water->grid.nx;
    const double i = (double)(cell % water->grid.nx) + (variable == WATER_U ? 0 : 0.5),
                 j = (double)row + (variable == WATER_V ? 0 : 0.5);
    return water->is_sphere
               ? (Position){i * water->dx / water->radius, j * water->constants.dy / water->radius - M_PI / 2}
               : (Position){i * water->dx, j * water->constants.dy};
}

// Fills in every key that the case decides and the deck leaves out.
bool resolve_water_case(WaterLoader *loader);
double usual_water_dt(const WaterLoader *loader);

// What the case gives a variable at a position, with P as its departure from the constant.
double case_value(const WaterLoader *loader, double amplitude, double waves, int variable, Position at);
double galewsky_bump(Position at);

bool load_geometry(WaterLoader *loader);

// The largest factor by which the polar filter lets a zonal difference of this row amplify a wave, over 2.
double filtered_gain(double width, int64_t nx);

bool load_water_start(WaterLoader *loader);

// Interpolates a global field from the latitudes and longitudes of its file to where the variable stands.
bool regrid_to_sphere(const WaterLoader *loader, const Setting *source, int variable, double *values);

// Sets P, with a mean of zero, so that the winds' divergence does not change at first. Zonal wavenumbers above
// `most_waves` are left out.
bool balance_with_winds(const WaterLoader *loader, int64_t most_waves);

Problem *shallow_water_load(Setting *group, Precision precision, Arena *arena, Faults *faults);
