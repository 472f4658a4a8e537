// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/atmosphere/atmosphere.h"
#include "solvers/grid/inputs.h"

// The background as a function of height: a sounding, or else constant stability and wind.
typedef struct {
    double height, theta, wind[2];
    double exner;
} SoundingRow;

typedef struct {
    double gravity, stability; // N^2
    SoundingRow surface;
    SoundingRow *rows; // from the surface up
    int64_t row_count;
} AirColumn;

typedef struct {
    Setting *group;
    AtmosphereCase which;
    AtmosphereProblem *atmosphere;
    Arena *arena, *scratch; // the second is freed after loading
    Faults *faults;
    AirColumn column;
    double west, size[AXIS_COUNT];
    AtmosphereScheme scheme;
} AtmosphereLoader;

typedef struct {
    int64_t bad_cell;                // the first that cannot be air, or INT64_MAX
    double signal_speed[AXIS_COUNT]; // the most, of sound and wind together
    double momentum;                 // the largest, or that of a sound wave as strong as the largest departure
    double least_theta, most_theta;
    double free_energy; // a bound on the kinetic energy that can be released, as seen from the mean wind (J)
    double mass, mean_wind, most_buoyancy_frequency; // of the background
} StartSummary;

// A 2-D flow has no sides along y.
static inline bool is_walled(const AtmosphereConstants *constants, int axis) {
    return constants->has_walls[axis] && (constants->is_3d || axis != AXIS_Y);
}

// Fills in every key that the case decides and the deck leaves out.
bool resolve_case(AtmosphereLoader *loader);

// The first needs no grid. The second lays the column out on the grid's levels.
bool load_column(AtmosphereLoader *loader);
bool load_levels(AtmosphereLoader *loader);
bool column_has_v(const AirColumn *column);
double wind_into_walls(const AtmosphereProblem *atmosphere); // the background's fastest, or 0
AtmosphereBackground background_at(const AirColumn *column, double height, SoundingRow *air);

// The starting fields, and any forcing.
bool load_start(AtmosphereLoader *loader);

bool summarise_air(const AtmosphereLoader *loader, StartSummary *result);

double miniweather_dt(double spacing);
bool load_air_clock(AtmosphereLoader *loader, const StartSummary *start);

void add_air_guards(const AtmosphereLoader *loader, const StartSummary *start);

Problem *atmosphere_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// refine.c
bool atmosphere_refine(struct Refinement *refinement, Error *error);
