// Lets one header serve both C and CUDA C++.
#pragma once

#ifdef __cplusplus
#define C_LINKAGE_BEGIN extern "C" {
#define C_LINKAGE_END }
#else
#define C_LINKAGE_BEGIN
#define C_LINKAGE_END
#endif

// Physics of one point or one pair, shared by the cpu and gpu back ends.
#ifdef __CUDACC__
#define POINTWISE static __device__ __forceinline__
#define ONE_COPY static __device__ __noinline__
#define RARE_PATH static __device__ __noinline__
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#else
#define POINTWISE static inline __attribute__((always_inline))
#define ONE_COPY static __attribute__((noinline, unused)) // so that it rounds alike for every caller
#define RARE_PATH POINTWISE // on a CPU a call, however rare, costs the loop around it its vector registers
#define UNROLLED _Pragma("GCC unroll 16")
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#endif

#define PASTE_EXPANDED(a, b) a##_##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)
