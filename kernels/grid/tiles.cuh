// A thread's place in a launch over a grid.
#pragma once

#include "kernels/runtime/cuda_support.cuh"

// Blocks are numbered along x first, in one dimension, because only that one has room for any grid.
struct Tile {
    int64_t x;
    uint32_t rest;
};

static __device__ __forceinline__ Tile this_tile(uint32_t blocks_along_x) {
    return {int64_t{blockIdx.x % blocks_along_x} * blockDim.x + threadIdx.x, blockIdx.x / blocks_along_x};
}
