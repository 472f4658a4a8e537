// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/grid/inputs.h"
#include "solvers/shallow_water/shallow_water.h"

// Ends a message about what this scheme cannot do.
#define SEE_DAM_BREAK "; for bores and shores by finite volumes, see the example stencil/dam-break.cfg"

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

// The ground, as a geopotential, is numbered after the variables.
enum { START_GROUND = WATER_VARIABLES, START_COUNT };

typedef struct {
    Setting *group;
    WaterCase which;
    WaterProblem *water;
    Arena *arena, *scratch; // the second is freed after loading
    Faults *faults;
    struct WaterStart *start;
    bool has_ground;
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
double case_value(const WaterProblem *water, WaterCase which, double amplitude, double waves, int variable,
                  Position at);
double galewsky_bump(Position at);

bool load_geometry(WaterLoader *loader);

// The largest factor by which the polar filter lets a zonal difference of this row amplify a wave, over 2.
double filtered_gain(double width, int64_t nx);

bool load_water_start(WaterLoader *loader);

// A whole row of a variable or of the ground, before it is rounded to the problem's precision.
bool read_start_row(const WaterLoader *loader, int variable, int64_t y, double *values, Error *error);

// Interpolates a global field from the latitudes and longitudes of its file to where the variable stands.
bool regrid_to_sphere(const WaterLoader *loader, const Setting *source, ArrayQuantity quantity, int variable,
                      double *values);

// Sets P in whole arrays of the variables, with a mean of zero, so that the winds' divergence does not change at first.
// Zonal wavenumbers above `most_waves` are left out.
bool balance_with_winds(const WaterProblem *water, double *const variables[WATER_VARIABLES], Arena *scratch,
                        int64_t most_waves);

// Heights are shares of the least depth. A velocity counts as the gravity wave that has it.
typedef struct {
    double surface_range;    // as a geopotential
    double height;           // of the surface from trough to crest, and of the fastest flow
    double steepness, step;  // the largest change from a cell to the next, and the largest that stands alone
    double available_energy; // above that of the same fluid at rest, in the unit of the total
    double roughness;        // the mean of (wavenumber times cell size)^2 over that energy
} StartMeasures;

typedef struct {
    double frequency, signal_speed, rotation; // the largest
    double largest_departure;                 // of P and the ground, with a gravity wave as fast as the flow
    double ground_sum;                        // as the back ends hold it, weighted by Metric.area
} Extremes;

// Reports a cell that would start dry.
bool measure_start(const WaterLoader *loader, StartMeasures *measures, Extremes *extremes);

// Resolves the key `bores`. The limit is the longest stable step while they are captured.
bool choose_bores(const WaterLoader *loader, const StartMeasures *start, double capturing_limit);

// These need the clock and the totals. `area` is the domain's, and `departure` bounds that of P from its constant.
void add_guards(WaterProblem *water, const StartMeasures *start);
void add_invariants(WaterProblem *water, const StartMeasures *start, double area, double departure);

Problem *shallow_water_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// refine.c
bool shallow_water_refine(struct Refinement *refinement, Error *error);
