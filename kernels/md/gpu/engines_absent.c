#include "kernels/md/engine.h"
#include "kernels/md/many_body/read_shares.h"

#include <stddef.h>

const MdEngine *md_gpu_engine(Precision precision) {
    (void)precision;
    return NULL;
}

ReadShares *md_gpu_share_reader(Precision precision) {
    (void)precision;
    return NULL;
}
