// The averages of a result's series in each stage, with their errors. docs/md-analysis.md has the method.
#pragma once

#include "app/output/integrals.h"
#include "app/output/writer.h"
#include "solvers/solver.h"

typedef struct {
    const char *name, *unit;
    double mean, error;
    double deviation, correlation_time; // of the rows; NaN for a slope or an integral
    const char *warning;                // why it is not to be trusted, or NULL
    const RunningIntegral *integral;    // whose last value it is, or NULL
} Average;

typedef struct {
    int64_t first_step, last_step, rows; // that were used
    int count;                           // 0 if the stage is not averaged, or has too few rows
    Average *list;
} StageAverages;

typedef struct {
    StageAverages stages[MAX_STAGES];
    double *last_values; // of each observable, in the last row; NULL if there is no series
} Averages;

bool find_averages(hid_t file, const Problem *problem, Arena *arena, Averages *averages, Error *error);
bool find_last_values(hid_t file, const Problem *problem, Arena *arena, Averages *averages, Error *error);
bool write_averages(Writer *writer, const Problem *problem, const Averages *averages, Error *error);

// Of `blocks` blocks of `length` values, which are `interval` apart in time.
Average average_in_blocks(const double *values, int blocks, int64_t length, double interval);

// The slope over 1 + `blocks` x `length` values that should be in proportion to the time since `start_time`.
Average slope_in_blocks(const double *times, const double *values, int blocks, int64_t length, double start_time);
