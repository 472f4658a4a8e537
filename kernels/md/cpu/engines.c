#include "kernels/md/engine.h"

extern const MdEngine md_cpu_double, md_cpu_mixed, md_cpu_single;

const MdEngine *md_cpu_engine(Precision precision) {
    static const MdEngine *const engines[PRECISION_COUNT] = {&md_cpu_double, &md_cpu_mixed, &md_cpu_single};
    return engines[precision];
}
