// Counter-based random numbers: any back end, in any order, draws the same bits for an atom and a step.
#pragma once

#include "kernels/runtime/linkage.h"
#include <stdint.h>

// Only the 32-bit generator is wanted, and the rest does not compile for both host and device.
#define R123_USE_PHILOX_64BIT 0
#define R123_USE_SSE 0
#ifdef __CUDACC__
#define R123_CUDA_DEVICE __host__ __device__
#endif
#include <Random123/philox.h>

typedef struct {
    uint32_t word[4];
} RandomBits;

POINTWISE RandomBits random_bits(uint64_t seed, uint32_t rank, int64_t step, uint32_t use) {
    const philox4x32_ctr_t counter = {{rank, (uint32_t)step, (uint32_t)((uint64_t)step >> 32), use}};
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    const philox4x32_ctr_t drawn = philox4x32_R(10, counter, key);
    const RandomBits bits = {{drawn.v[0], drawn.v[1], drawn.v[2], drawn.v[3]}};
    return bits;
}
