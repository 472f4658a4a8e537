// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/grid/inputs.h"
#include "solvers/wave/wave.h"

enum { AT_REST_AT_START, AT_REST_HALF_STEP_BEFORE }; // the choices of initial.at_rest

typedef struct {
    Setting *group;
    WaveProblem *wave;
    Arena *arena, *scratch; // the second is freed after loading
    Faults *faults;
    int64_t model_nodes[AXIS_COUNT];
    double least_speed;

    // Of a starting pressure from a file; otherwise 0 and NULL.
    double initial_frequency;            // the sixth root of the mean of omega^6 (rad/s)
    const double *initial_accelerations; // its second derivative in time, in the scratch arena
} WaveLoader;

// The grid, the speed of sound and the starting pressure.
bool load_medium(WaveLoader *loader);

// As grid_read_start.
bool read_wave_start(const WaveLoader *loader, int field, int64_t first, int64_t count, double *values);

bool load_sources(WaveLoader *loader);

bool measure_initial_pressure(WaveLoader *loader);

// The longest step that keeps the waves of this run accurate; 0 if there is only noise.
double accurate_wave_dt(const WaveLoader *loader);

// These need the clock. The first refuses a grid that cannot carry the sources, and the second sets the older pressure.
bool check_dispersion(const WaveLoader *loader);
bool release_from_rest(const WaveLoader *loader);

// So do these, which add the arrays that belong to them.
bool load_layers(WaveLoader *loader);
bool load_receivers(WaveLoader *loader);

Problem *wave_load(Setting *group, Precision precision, Arena *arena, Faults *faults);
