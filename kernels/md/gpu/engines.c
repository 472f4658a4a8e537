#include "kernels/md/engine.h"

extern const MdEngine md_gpu_double, md_gpu_mixed, md_gpu_single;

const MdEngine *md_gpu_engine(Precision precision) {
    static const MdEngine *const engines[PRECISION_COUNT] = {&md_gpu_double, &md_gpu_mixed, &md_gpu_single};
    return engines[precision];
}
