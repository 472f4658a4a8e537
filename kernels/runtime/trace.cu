#include "kernels/runtime/trace.h"

#include <nvtx3/nvToolsExt.h>

void trace_phase(const char *name) {
    static thread_local const char *present;
    if (name == present) return;
    if (present) nvtxRangePop();
    if (name) nvtxRangePushA(name);
    present = name;
}
