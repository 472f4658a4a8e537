#include "kernels/runtime/multiply_add.h"

// Enough independent chains to fill two pipelines, and few enough to stay in sixteen registers.
enum { CHAINS = 12 };

#define DEFINE_MULTIPLY_ADD(Type)                                                                                      \
    double ISA_NAME(multiply_add_##Type)(int rounds) {                                                                 \
        typedef Type Vector VECTOR;                                                                                    \
        volatile Type opaque = (Type)0.999;                                                                            \
        const Type factor = opaque;                                                                                    \
        Vector chains[CHAINS];                                                                                         \
        for (int k = 0; k < CHAINS; k++) chains[k] = (Vector){0} + opaque * (Type)k;                                   \
        for (int round = 0; round < rounds; round++) {                                                                 \
            _Pragma("GCC unroll 12") for (int k = 0; k < CHAINS; k++) chains[k] = chains[k] * factor + factor;         \
        }                                                                                                              \
        volatile Vector result;                                                                                        \
        for (int k = 0; k < CHAINS; k++) result = chains[k];                                                           \
        (void)result;                                                                                                  \
        return 2.0 * CHAINS * rounds * VECTOR_BYTES / sizeof(Type);                                                    \
    }

DEFINE_MULTIPLY_ADD(float)
DEFINE_MULTIPLY_ADD(double)
