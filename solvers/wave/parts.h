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

    // Of a starting pressure from a file; otherwise 0.
    double initial_frequency; // the sixth root of the mean of omega^6 (rad/s)
    double initial_peak;      // its largest magnitude
} WaveLoader;

bool begin_wave(WaveProblem *wave, Precision precision, Arena *arena);

// The grid, the speed of sound and the starting pressure.
bool load_medium(WaveLoader *loader);

// As grid_read_start.
bool read_wave_start(const WaveLoader *loader, int field, int64_t first, int64_t count, double *values);

// The weight of a node, or of a sample, that is less than FOOTPRINT_WIDTH / 2 of their spacings away, but not at 0.
double windowed_sinc(double distance);

// Positions are in metres from the model's first node.
Footprint footprint_at(const WaveProblem *wave, const double position[AXIS_COUNT]);
int footprint_size(const WaveProblem *wave, const double position[AXIS_COUNT]); // the most nodes that it can have
bool is_on_free_surface(const WaveProblem *wave, const double position[AXIS_COUNT]);

// -1 if the position is in the model.
int axis_outside_model(const WaveLoader *loader, const double position[AXIS_COUNT]);

// `what` starts the fault's message, as "shot 3 ", or is empty.
bool require_in_model(const WaveLoader *loader, const Setting *source, const char *what,
                      const double position[AXIS_COUNT]);

bool load_sources(WaveLoader *loader);

bool measure_initial_pressure(WaveLoader *loader);

// A bound on the frequencies that the grid can carry (rad/s). A step of up to 2 over it is stable.
double highest_grid_frequency(const WaveProblem *wave);

// The longest step that keeps the waves of this run accurate; 0 if there is only noise.
double accurate_wave_dt(const WaveLoader *loader);

// These need the clock. The first refuses a grid that cannot carry the sources, and the second sets the older pressure.
bool check_dispersion(const WaveLoader *loader);
bool release_from_rest(const WaveLoader *loader);

// So do these, which add the arrays that belong to them.
bool load_layers(WaveLoader *loader);
bool load_receivers(WaveLoader *loader);

// Sets the grid's bytes and operations for each node.
void count_wave_work(WaveProblem *wave);

Problem *wave_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// refine.c
bool wave_refine(struct Refinement *refinement, Error *error);
