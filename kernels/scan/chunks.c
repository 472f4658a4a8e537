// The prefix sum on the CPU. In each round every thread totals a chunk, learns the totals of the others, and scans its
// chunk while that is still in its cache. So memory is read once. Floats are added in double precision, and the order
// of the sums does not depend on the number of threads.
#include "kernels/one_shot/streaming.h"
#include "kernels/scan/scan.h"
#include <omp.h>

// CMake gives the types INPUT, SUM and RESULT, and the function's NAME.
enum { CHUNK = 1 << 16, PIECE = 512 };

static SUM total_of(const INPUT *values, int64_t count) {
    SUM total = 0;
    for (int64_t first = 0; first < count; first += PIECE) {
        const int64_t end = min_int64(first + PIECE, count);
        SUM sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t k = first; k < end; k++) sum += values[k];
        total += sum;
    }
    return total;
}

static void scan_chunk(const ScanTask *task, const INPUT *values, int64_t count, SUM offset, RESULT *result) {
    SUM within = 0;
    for (int64_t first = 0; first < count; first += PIECE) {
        const int64_t length = min_int64(PIECE, count - first);
        const SUM before = offset + within;
        RESULT sums[1 + PIECE]; // the exclusive sums start at 0, and the inclusive ones at 1
        SUM sum = 0;
        sums[0] = (RESULT)before;
#pragma omp simd reduction(inscan, + : sum)
        for (int64_t k = 0; k < length; k++) {
            sum += values[first + k];
#pragma omp scan inclusive(sum)
            sums[1 + k] = (RESULT)(before + sum);
        }
        write_result(&task->arrays, result + first, sums + task->is_inclusive, length * (int64_t)sizeof(RESULT));
        within += sum;
    }
}

// The work area has a total for each thread, twice over, so that one barrier a round is enough.
CpuKernel ISA_NAME(NAME);
void ISA_NAME(NAME)(const Workspace *space) {
    const ScanTask *task = (const ScanTask *)space->task;
    const INPUT *input = space->inputs[0];
#pragma omp parallel num_threads(space->threads) if (task -> count > CHUNK)
    {
        const int64_t threads = omp_get_num_threads(), me = omp_get_thread_num();
        SUM carry = 0;
        for (int64_t round = 0; round * threads * CHUNK < task->count; round++) {
            const int64_t first = min_int64((round * threads + me) * CHUNK, task->count);
            const int64_t count = min_int64(CHUNK, task->count - first);
            SUM *totals = (SUM *)space->work + round % 2 * threads;
            totals[me] = first + count < task->count ? total_of(input + first, count) : 0;
#pragma omp barrier
            for (int64_t thread = 0; thread < threads; carry += totals[thread++]) {
                if (thread == me) scan_chunk(task, input + first, count, carry, (RESULT *)space->result + first);
            }
        }
        finish_result();
    }
}
