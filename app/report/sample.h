// Reading a bounded part of an array, however large it is.
#pragma once

#include "app/output/result_array.h"
#include "solvers/solver.h"

typedef struct {
    int64_t first, stride, count;
} Pick;

// At most `most` indices, evenly spread.
Pick pick_spread(int64_t length, int64_t most);

// An array in a result, or else a solver's input.
typedef struct {
    int rank;
    int64_t length[MAX_AXES + 1];
    bool is_complex;        // its samples are then magnitudes
    bool has_channels_last; // its rows then run along the axis before the last; only for real arrays in a result
    hid_t file;
    const char *path;
    const InputArray *input;
    const Problem *problem;
} Sampled;

bool sampled_dataset(hid_t file, const char *path, Sampled *array, Error *error);
Sampled sampled_input(const InputArray *input, const Problem *problem);

// The axis along which a row of samples runs.
static inline int across_axis(const Sampled *array) { return array->rank - 1 - array->has_channels_last; }

// There is a pick for each axis. Only `across_axis` and one axis before it may have several indices. NULL on failure.
double *read_samples(const Sampled *array, const Pick picks[], Arena *arena, Error *error);

// The same for a dataset that must have `rank` axes.
double *read_dataset_samples(hid_t file, const char *path, int rank, const Pick picks[], Arena *arena, Error *error);

// The names of the datasets right inside a group, in alphabetical order.
bool list_members(hid_t file, const char *group, Arena *arena, H5Paths *list, Error *error);
