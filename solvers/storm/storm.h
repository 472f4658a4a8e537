// A cloud-resolving model: moist, compressible flow over terrain, in 2-D and 3-D. docs/storm.md has the equations.
#pragma once

#include "kernels/storm/storm.h"
#include "solvers/grid/grid.h"

// An array that is worked out on the host from others, which `arrays` index.
typedef struct {
    enum {
        DIGEST_SLICE,  // the first array at `index` along `axis`; zeros if that array is -1
        DIGEST_MEAN,   // of the first array over each level
        DIGEST_MOMENT, // the mean over each level of the product of `count` arrays' departures from their means
        DIGEST_HEIGHT,
    } kind;
    int arrays[3], count;
    int axis;
    int64_t index;
} StormDigest;

typedef struct {
    GridProblem grid;
    StormModel model;
    StormDigest *digests; // the source of such an array has its index here as its `quantity`
    int digest_count;
} StormProblem;

static inline int storm_scalar_count(const StormModel *model) { return model->water_count + model->tracer_count; }

// The state array that holds a field, or -1.
static inline int storm_array_of_field(const GridProblem *grid, int field) {
    for (int k = 0; k < grid->problem.array_count; k++) {
        if ((grid->problem.arrays[k].roles & ROLE_STATE) && grid->sources[k].field[0] == field) return k;
    }
    return -1;
}
