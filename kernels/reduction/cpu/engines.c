#include "kernels/reduction/engine.h"

#include "kernels/runtime/isa.h"

extern ISA_DECLARE(const ReductionEngine, reduction_cpu);

const ReductionEngine *cpu_reduction(void) { return ISA_SELECT(&reduction_cpu); }
