// The kernels of seismic surveys. Each works on a batch of shots, which do not affect one another. The steps themselves
// are the wave solver's, except for 2-D sections on a GPU. docs/surveys.md has the equations.
#pragma once

#include "kernels/wave/wave.h"

C_LINKAGE_BEGIN

typedef struct {
    int shots;
    int threads;  // cpu
    void *stream; // gpu
} Crew;

// An array of reals for each shot. They lie `stride` reals apart, and with a stride of 0 the shots share one.
typedef struct {
    void *values;
    int64_t stride;
} Span;

typedef struct {
    int64_t target;     // in the product; -1 for a row that is not used
    int64_t first, end; // of its entries
} SparseRow;

// A sparse matrix for each shot, which ties points to the nodes around them. Strides are as in a Span.
typedef struct {
    SparseRow *rows;
    int64_t *columns;
    void *weights;
    int64_t row_count, row_stride, entry_stride;
    bool adds; // to its product's old value
} SparseMatrix;

// The weights of consecutive samples of a trace, for a step between the middle two.
typedef struct {
    double of[FOOTPRINT_WIDTH];
} Taps;

// Along x, a section's absorbing layers are rounded outward to whole packs of this many nodes.
enum { WIDEST_PACK = 4 };

// A step of 2-D shots, whose fields lie `stride` reals apart. The sizes of a section fit in 32 bits.
typedef struct {
    const void *now;
    void *older;                                                   // is replaced by the newer pressure
    void *slope_memory[AXIS_COUNT], *curvature_memory[AXIS_COUNT]; // over the layers of x and of z
    int64_t stride;
    const void *speed, *potential;                    // the second is NULL if the density is uniform
    const void *decay[AXIS_COUNT], *gain[AXIS_COUNT]; // for each node of the axis, and zero up to the pitch
    Field grid;
    const WaveConstants *constants; // on the host
    double dt;
    SparseMatrix injection; // its product with `signal` is added to the older pressure first
    Span signal;
} SectionStep;

// On the GPU these only enqueue their work.
typedef struct {
    bool (*clear)(Crew crew, void *values, int64_t count, Error *error); // one array, not one for each shot
    bool (*multiply_sparse)(Crew crew, SparseMatrix matrix, Span from, Span to, Error *error);
    // sum += a b, element by element.
    bool (*add_product)(Crew crew, int64_t count, Span a, Span b, Span sum, Error *error);
    // `samples` is FOOTPRINT_WIDTH rows of `count` traces. The first sets `values` to their weighted sum, and the
    // second, its transpose, adds the weighted `values` to each of them.
    bool (*interpolate)(Crew crew, int64_t count, Taps taps, Span samples, Span values, Error *error);
    bool (*spread)(Crew crew, int64_t count, Taps taps, Span samples, Span values, Error *error);
    bool (*step_sections)(Crew crew, const SectionStep *step, Error *error); // NULL on the cpu
} SurveyKernels;

extern const SurveyKernels survey_cpu_double, survey_cpu_single, survey_gpu_double, survey_gpu_single;

C_LINKAGE_END
