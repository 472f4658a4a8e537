// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/grid/inputs.h"
#include "solvers/wave/wave.h"

typedef struct {
    Setting *group;
    WaveProblem *wave;
    Arena *arena, *scratch; // the second is freed after loading
    Faults *faults;
    int64_t model_nodes[AXIS_COUNT];
    double least_speed;
} WaveLoader;

// The grid, the speed of sound and the starting pressure.
bool load_medium(WaveLoader *loader);

bool load_sources(WaveLoader *loader);

// These need the clock. They add the arrays that belong to them.
bool load_layers(WaveLoader *loader);
bool load_receivers(WaveLoader *loader);

Problem *wave_load(Setting *group, Precision precision, Arena *arena, Faults *faults);
