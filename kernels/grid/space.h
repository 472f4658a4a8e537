// Where a grid solver's fields live and its kernels run: the host's memory and threads, or the GPU's.
#pragma once

#include "kernels/runtime/basics.h"
#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

enum { MOST_FIELDS = 16, MOST_SURVEYED = 8, MOST_SURVEY_PARTS = 1024, ROW_ALIGNMENT = 128 };

enum { BURST_STEPS = 4 };

enum { AXIS_X, AXIS_Y, AXIS_Z, AXIS_COUNT };

// Values [nz][ny][nx]. Rows are `pitch` elements apart, which is a multiple of ROW_ALIGNMENT bytes.
// A field with no elements is absent, and its values are NULL.
typedef struct {
    void *values;
    int64_t nx, ny, nz, pitch;
    int element_bytes;
} Field;

static inline Field field_shaped(int64_t nx, int64_t ny, int64_t nz, int element_bytes) {
    const Field field = {
        0, nx, ny, nz, divide_up(nx * element_bytes, ROW_ALIGNMENT) * ROW_ALIGNMENT / element_bytes, element_bytes};
    return field;
}

static inline int64_t field_bytes(const Field *field) {
    return field->pitch * field->ny * field->nz * field->element_bytes;
}

typedef struct {
    double sum, least, most; // the sum is not finite if any value is not
} FieldSummary;

// How BURST_STEPS steps are taken together.
typedef struct {
    int steps_in_pass; // over the grid; 1 where bursts would not pay, and none are taken
    Field spare;       // that they need on the GPU
} Bursts;

// The first field has the grid's shape.
typedef struct {
    Field fields[MOST_FIELDS];
    const void *constants; // the solver's own, in host memory
    double dt;             // of the steps being run
    int variant;
    int threads;  // cpu
    void *stream; // gpu
    // Set while a graph of steps is recorded: what a kernel must add to `step` when the graph is replayed.
    const int64_t *replay_shift;
    Bursts bursts; // the space sets this
} StepContext;

// A survey summarises this many bands of rows apart, whatever the back end's threads, so its sums' bits repeat.
static inline int64_t survey_parts(const Field *grid) {
    return min_int64(MOST_SURVEY_PARTS, divide_up(grid->ny * grid->nz * grid->nx, 2048));
}

// One solver's kernels for one back end and precision. A quantity is a function of the state at a cell, which
// the solver numbers from 0. Pointers are to the space's memory, and rows count across levels.
typedef struct {
    // Starts the step from `step` to the next. On the host it may depend only on whether `step` is 0, and on its
    // parity, so that it can be replayed.
    bool (*step)(const StepContext *context, int64_t step, Error *error);
    // Called when the steps of a run have been started, with the step that they reach. May be NULL.
    bool (*pause)(const StepContext *context, int64_t step, Error *error);
    bool (*derive)(const StepContext *context, int64_t step, int quantity, int64_t first_row, int64_t row_count,
                   void *rows, Error *error);
    // Summarises the first `surveyed_count` quantities into parts[part][quantity].
    bool (*survey)(const StepContext *context, int64_t step, FieldSummary *parts, Error *error);
    int surveyed_count;
    // Only some kernels have these two. A burst gives the same bits as BURST_STEPS steps from any but step 0.
    bool (*plan_bursts)(const StepContext *context, Bursts *bursts, Error *error);
    bool (*burst)(const StepContext *context, int64_t step, Error *error);
} GridKernels;

// Rows on the host are packed.
typedef struct {
    // Allocates and zeroes the context's fields, which come with their shapes. The context and the kernels must
    // outlive the space. Returns NULL on failure.
    void *(*create)(StepContext *context, const GridKernels *kernels, Error *error);
    bool (*upload)(void *space, const Field *field, const void *rows, Error *error);
    bool (*download)(void *space, const Field *field, int64_t first_row, int64_t row_count, void *rows, Error *error);
    bool (*derive)(void *space, int64_t step, int quantity, int64_t first_row, int64_t row_count, void *rows,
                   Error *error);
    bool (*survey)(void *space, int64_t step, FieldSummary summaries[MOST_SURVEYED], Error *error);
    // Returns when the steps are done.
    bool (*run)(void *space, int64_t first_step, int64_t count, Error *error);
    void (*destroy)(void *space);
} GridSpace;

extern const GridSpace cpu_space;

// NULL in a build without CUDA.
const GridSpace *gpu_space(void);

// Starts the steps from `step` to `end`, in bursts where it can.
bool start_steps(const GridKernels *kernels, const StepContext *context, int64_t step, int64_t end, Error *error);

// The last part of a survey, on the host.
void merge_survey(const FieldSummary *parts, int64_t part_count, int quantities, FieldSummary *summaries);

// What the GPU's space allocates besides the fields, through which derived rows pass.
static inline int64_t staged_rows(const Field *grid) {
    return max_int64(1, min_int64(grid->ny * grid->nz / 4, (8 << 20) / (grid->nx * grid->element_bytes)));
}

C_LINKAGE_END
