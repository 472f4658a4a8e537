// The cpu back end, for every method: rows.c in the job's precision.
#include "kernels/resample/rows.h"
#include "kernels/runtime/isa.h"

ISA_DECLARE(CpuKernel, resample_rows_single);
ISA_DECLARE(CpuKernel, resample_rows_double);

static int64_t work_bytes(const ArrayTask *task, int method, int threads) {
    (void)method;
    return (TAP_BUFFERS + THREAD_BUFFERS * threads) * buffer_bytes(task);
}

static bool prepare(Workspace *space, Error *error) {
    (void)error;
    const ResampleTask *task = (const ResampleTask *)space->task;
    const ColumnTaps taps = column_taps(space);
    for (int k = 0; k < task->columns.to * task->channels; k++) {
        const Tap tap = find_tap(task->columns, task->channels, task->aligns_corners, k);
        taps.first[k] = tap.first, taps.second[k] = tap.second;
        if (space->task->is_double) {
            ((double *)taps.weights)[k] = tap.weight;
        } else {
            ((float *)taps.weights)[k] = (float)tap.weight;
        }
    }
    return true;
}

static bool compute(Workspace *space, Error *error) {
    (void)error;
    (space->task->is_double ? ISA_SELECT(resample_rows_double) : ISA_SELECT(resample_rows_single))(space);
    return true;
}

const ArrayKernels resample_cpu = {.work_bytes = work_bytes, .prepare = prepare, .compute = compute};
