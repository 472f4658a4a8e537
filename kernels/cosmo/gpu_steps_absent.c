#include "kernels/cosmo/cosmo.h"

#include <stddef.h>

GridStep *cosmo_gpu_step(Precision precision) {
    (void)precision;
    return NULL;
}
