#include "kernels/convolution/engine.h"

#include "kernels/runtime/isa.h"

extern ISA_DECLARE(const ConvolutionEngine, convolution_cpu_double);
extern ISA_DECLARE(const ConvolutionEngine, convolution_cpu_single);

const ConvolutionEngine *cpu_convolution(Precision precision) {
    return precision == PRECISION_DOUBLE ? ISA_SELECT(&convolution_cpu_double) : ISA_SELECT(&convolution_cpu_single);
}
