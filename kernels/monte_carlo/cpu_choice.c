#include "kernels/monte_carlo/monte_carlo.h"
#include "kernels/runtime/isa.h"

ISA_DECLARE(extern const ArrayKernels, monte_carlo_cpu_double);
ISA_DECLARE(extern const ArrayKernels, monte_carlo_cpu_single);

const ArrayKernels *monte_carlo_cpu(bool is_double) {
    return is_double ? ISA_SELECT(&monte_carlo_cpu_double) : ISA_SELECT(&monte_carlo_cpu_single);
}
