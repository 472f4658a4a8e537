// The cpu back end, for every method: blocked.c in the job's precision.
#include "kernels/runtime/isa.h"
#include "kernels/transpose/transpose.h"

ISA_DECLARE(CpuKernel, transpose_blocked_single);
ISA_DECLARE(CpuKernel, transpose_blocked_double);

static bool compute(Workspace *space, Error *error) {
    (void)error;
    (space->task->is_double ? ISA_SELECT(transpose_blocked_double) : ISA_SELECT(transpose_blocked_single))(space);
    return true;
}

const ArrayKernels transpose_cpu = {.compute = compute};
