#include "kernels/cosmo/cosmo.h"

#include "kernels/runtime/isa.h"

ISA_DECLARE(GridStep, cosmo_cpu_double);
ISA_DECLARE(GridStep, cosmo_cpu_single);

GridStep *cosmo_cpu_step(Precision precision) {
    return precision == PRECISION_DOUBLE ? ISA_SELECT(cosmo_cpu_double) : ISA_SELECT(cosmo_cpu_single);
}
