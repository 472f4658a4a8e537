// The cpu back end, for every method: chunks.c for the job's types.
#include "kernels/runtime/isa.h"
#include "kernels/scan/scan.h"

ISA_DECLARE(CpuKernel, scan_floats);
ISA_DECLARE(CpuKernel, scan_doubles);
ISA_DECLARE(CpuKernel, scan_integers);

static int64_t work_bytes(const ArrayTask *task, int method, int threads) {
    (void)task, (void)method;
    return (int64_t)sizeof(double) * 2 * threads;
}

static bool compute(Workspace *space, Error *error) {
    (void)error;
    CpuKernel *const of_reals = space->task->is_double ? ISA_SELECT(scan_doubles) : ISA_SELECT(scan_floats);
    (((const ScanTask *)space->task)->is_integer ? ISA_SELECT(scan_integers) : of_reals)(space);
    return true;
}

const ArrayKernels scan_cpu = {.work_bytes = work_bytes, .compute = compute};
