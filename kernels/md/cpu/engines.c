#include "kernels/md/engine.h"
#include "kernels/md/many_body/read_shares.h"

extern const MdEngine md_cpu_double, md_cpu_mixed, md_cpu_single;

const MdEngine *md_cpu_engine(Precision precision) {
    static const MdEngine *const engines[PRECISION_COUNT] = {&md_cpu_double, &md_cpu_mixed, &md_cpu_single};
    return engines[precision];
}

ReadShares *md_cpu_share_reader(Precision precision) {
    static ReadShares *const readers[PRECISION_COUNT] = {md_cpu_shares_double, md_cpu_shares_mixed,
                                                         md_cpu_shares_single};
    return readers[precision];
}
