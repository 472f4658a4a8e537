#include "kernels/convolution/engine.h"

#include <stddef.h>

const ConvolutionEngine *gpu_convolution(Precision precision) {
    (void)precision;
    return NULL;
}
