#include "kernels/md/engine.h"

#include <stddef.h>

const MdEngine *md_gpu_engine(Precision precision) {
    (void)precision;
    return NULL;
}
