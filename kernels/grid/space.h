// Where a grid solver's fields live and its steps run: the host's memory and threads, or the GPU's.
#pragma once

#include "kernels/runtime/basics.h"
#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

enum { MOST_FIELDS = 12, ROW_ALIGNMENT = 128 };

// Values [nz][ny][nx]. Rows are `pitch` elements apart, which is a multiple of ROW_ALIGNMENT bytes.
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

typedef struct {
    Field fields[MOST_FIELDS];
    const void *constants; // the solver's own, in host memory
    int variant;
    int threads;  // cpu
    void *stream; // gpu
} StepContext;

// Starts the step from `step` to the next. It may depend on the step's parity alone, so that it can be replayed.
typedef bool GridStep(const StepContext *context, int64_t step, Error *error);

typedef struct {
    // Allocates and zeroes the context's fields, which come with their shapes. The context must outlive the
    // space. Returns NULL on failure.
    void *(*create)(StepContext *context, int field_count, GridStep *step, Error *error);
    // Both take packed rows, and count them across levels.
    bool (*upload)(void *space, const Field *field, const void *rows, Error *error);
    bool (*download)(void *space, const Field *field, int64_t first_row, int64_t row_count, void *rows, Error *error);
    // In a fixed order, so the sum's bits repeat.
    bool (*summarise)(void *space, const Field *field, FieldSummary *summary, Error *error);
    // Returns when the steps are done.
    bool (*run)(void *space, int64_t first_step, int64_t count, Error *error);
    void (*destroy)(void *space);
} GridSpace;

extern const GridSpace cpu_space;

// NULL in a build without CUDA.
const GridSpace *gpu_space(void);

C_LINKAGE_END
