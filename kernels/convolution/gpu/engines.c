#include "kernels/convolution/engine.h"

extern const ConvolutionEngine convolution_gpu_double, convolution_gpu_single;

const ConvolutionEngine *gpu_convolution(Precision precision) {
    return precision == PRECISION_DOUBLE ? &convolution_gpu_double : &convolution_gpu_single;
}
