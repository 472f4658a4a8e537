// The number types of a source that is compiled once for each precision. Only this header knows which.
//
// Real holds state and integrates it; FastReal does the bulk of the arithmetic.
#pragma once

#include "kernels/runtime/linkage.h"
#include <stdint.h>

#if defined(BUILD_DOUBLE)
typedef double Real;
#define FAST_REAL_BITS 64
#define PRECISION_NAME(name) PASTE(name, double)
#elif defined(BUILD_MIXED)
typedef double Real;
#define FAST_REAL_BITS 32
#define PRECISION_NAME(name) PASTE(name, mixed)
#elif defined(BUILD_SINGLE)
typedef float Real;
#define FAST_REAL_BITS 32
#define PRECISION_NAME(name) PASTE(name, single)
#else
#error "compile this source with add_per_precision() in CMake"
#endif

// FastWord is the unsigned integer of the same size.
#if FAST_REAL_BITS == 64
typedef double FastReal;
typedef uint64_t FastWord;
#define FAST_MATH(name) name
#else
typedef float FastReal;
typedef uint32_t FastWord;
#define FAST_MATH(name) name##f
#endif
