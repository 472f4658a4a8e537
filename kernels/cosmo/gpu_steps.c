#include "kernels/cosmo/cosmo.h"

GridStep cosmo_gpu_double, cosmo_gpu_single;

GridStep *cosmo_gpu_step(Precision precision) {
    return precision == PRECISION_DOUBLE ? cosmo_gpu_double : cosmo_gpu_single;
}
