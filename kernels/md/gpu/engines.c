#include "kernels/md/engine.h"
#include "kernels/md/many_body/read_shares.h"

extern const MdEngine md_gpu_double, md_gpu_mixed, md_gpu_single;

const MdEngine *md_gpu_engine(Precision precision) {
    static const MdEngine *const engines[PRECISION_COUNT] = {&md_gpu_double, &md_gpu_mixed, &md_gpu_single};
    return engines[precision];
}

ReadShares *md_gpu_share_reader(Precision precision) {
    static ReadShares *const readers[PRECISION_COUNT] = {md_gpu_shares_double, md_gpu_shares_mixed,
                                                         md_gpu_shares_single};
    return readers[precision];
}
