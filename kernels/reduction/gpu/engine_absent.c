#include "kernels/reduction/engine.h"

#include <stddef.h>

const ReductionEngine *gpu_reduction(void) { return NULL; }
