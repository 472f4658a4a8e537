// The work area of the cpu back end. It is a list of buffers, each long enough for a row of either image: three for the
// columns' taps, and three for each thread.
#pragma once

#include "kernels/resample/taps.h"

enum { TAP_BUFFERS = 3, THREAD_BUFFERS = 3 };

typedef struct {
    int *first, *second;
    void *weights; // in the job's precision
} ColumnTaps;

static inline int64_t buffer_bytes(const ArrayTask *arrays) {
    const ResampleTask *task = (const ResampleTask *)arrays;
    const int64_t bytes =
        max_int64(task->columns.from, task->columns.to) * task->channels * (arrays->is_double ? 8 : 4);
    return divide_up(bytes, CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
}

static inline void *work_buffer(const Workspace *space, int index) {
    return (char *)space->work + index * buffer_bytes(space->task);
}

static inline ColumnTaps column_taps(const Workspace *space) {
    return (ColumnTaps){
        .first = work_buffer(space, 0), .second = work_buffer(space, 1), .weights = work_buffer(space, 2)};
}

static inline void *row_buffer(const Workspace *space, int thread, int index) {
    return work_buffer(space, TAP_BUFFERS + thread * THREAD_BUFFERS + index);
}
