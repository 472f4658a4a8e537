// The best that the hardware does on work that suits it. Each figure is the best of several trials,
// so that a solver's share of it is never overstated.
#pragma once

#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

typedef struct {
    double bytes_per_second; // a copy larger than the caches, reads plus writes
    double single_flops;     // operations a second; a fused multiply-add counts as two
    double double_flops;
} Ceilings;

bool measure_cpu_ceilings(int threads, Ceilings *ceilings, Error *error);
bool measure_gpu_ceilings(Ceilings *ceilings, Error *error);

C_LINKAGE_END
