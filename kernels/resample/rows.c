// Bilinear resampling on the CPU, a row at a time. Blending along a row needs gathers, and blending two rows does not.
// So the first is done in whichever image has fewer rows.
#include "kernels/resample/rows.h"

#include "kernels/one_shot/streaming.h"
#include "kernels/runtime/precision.h"
#include <omp.h>

static void blend_along(const Real *restrict row, const ColumnTaps *taps, int64_t width, Real *restrict out) {
    const int *first = taps->first, *second = taps->second;
    const Real *weights = taps->weights;
#pragma omp simd
    for (int64_t k = 0; k < width; k++) out[k] = row[first[k]] + weights[k] * (row[second[k]] - row[first[k]]);
}

static void blend_rows(const Real *first, const Real *second, Real weight, int64_t width, Real *restrict out) {
#pragma omp simd
    for (int64_t k = 0; k < width; k++) out[k] = first[k] + weight * (second[k] - first[k]);
}

CpuKernel ISA_NAME(PRECISION_NAME(resample_rows));
void ISA_NAME(PRECISION_NAME(resample_rows))(const Workspace *space) {
    const ResampleTask *task = (const ResampleTask *)space->task;
    const int64_t input_width = (int64_t)task->columns.from * task->channels,
                  width = (int64_t)task->columns.to * task->channels;
    const int64_t rows = task->images * task->rows.to;
    const ColumnTaps taps = column_taps(space);
    const Real *input = space->inputs[0];
#pragma omp parallel num_threads(space->threads) if (rows * max_int64(width, input_width) > 20000)
    {
        Real *blended[2] = {row_buffer(space, omp_get_thread_num(), 0), row_buffer(space, omp_get_thread_num(), 1)};
        Real *out = row_buffer(space, omp_get_thread_num(), 2);
        int64_t held[2] = {-1, -1}; // which input rows are in `blended`: an even one and an odd one
#pragma omp for schedule(static) nowait
        for (int64_t row = 0; row < rows; row++) {
            const Tap y = find_tap(task->rows, 1, task->aligns_corners, (int)(row % task->rows.to));
            const int64_t top = row / task->rows.to * task->rows.from, first = top + y.first, second = top + y.second;
            if (task->rows.to <= task->rows.from) {
                blend_rows(input + first * input_width, input + second * input_width, (Real)y.weight, input_width,
                           blended[0]);
                blend_along(blended[0], &taps, width, out);
            } else {
                for (int64_t needed = first; needed <= second; needed++) {
                    if (held[needed % 2] != needed)
                        blend_along(input + needed * input_width, &taps, width, blended[needed % 2]);
                    held[needed % 2] = needed;
                }
                blend_rows(blended[first % 2], blended[second % 2], (Real)y.weight, width, out);
            }
            write_result(space->task, (Real *)space->result + row * width, out, width * (int64_t)sizeof(Real));
        }
        finish_result();
    }
}
