// One shot's pressure, stepped by the equations of docs/surveys.md.
#pragma once

#include "solvers/survey/survey.h"

// Arrays have REACH more nodes beyond each face of the grid that has an axis.
typedef struct {
    const SurveyProblem *survey;
    int threads;
    int64_t strides[AXIS_COUNT], origin, size;
    double *buoyancy_root; // 1 / sqrt(density)
    double *pressure, *older, *forcing;
    double *psi[AXIS_COUNT], *zeta[AXIS_COUNT];
} Waves;

// The doubles that they hold for each node.
enum { WAVES_ARRAYS = 4 + 2 * AXIS_COUNT };

// At rest.
bool waves_open(Waves *waves, const SurveyProblem *survey, int threads, Arena *arena, Error *error);

// The place in those arrays of a node of the grid, which is numbered in row-major order.
int64_t place_of_node(const Waves *waves, int64_t node);

// A source or receiver.
typedef struct {
    Footprint footprint;
    double density; // at the nearest node
} Station;

Station station_at(const SurveyProblem *survey, const double position[AXIS_COUNT]);

double pressure_at_station(const Waves *waves, const Station *station);

// Adds strength delta(x - station) to what the next step takes as the divergence of the pressure gradient over density.
void force_at_station(const Waves *waves, const Station *station, double strength);

// It uses up the forcing.
void waves_step(Waves *waves);
