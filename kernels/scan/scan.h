// The prefix sum. Element i of the result is the sum of the input's elements before i, and of i itself if it is
// inclusive.
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define SCAN_METHODS(X)                                                                                                \
    X(SCAN_AUTO, "auto", true)                                                                                         \
    X(SCAN_HILLIS_STEELE, "hillis_steele", true)                                                                       \
    X(SCAN_BLELLOCH, "blelloch", true)                                                                                 \
    X(SCAN_BLELLOCH_PADDED, "blelloch_padded", true)                                                                   \
    X(SCAN_SINGLE_PASS, "single_pass", true)                                                                           \
    X(SCAN_CUB, "cub", false)

typedef enum { SCAN_METHODS(METHOD_ENUMERATOR) SCAN_METHOD_COUNT } ScanMethod;

typedef struct {
    ArrayTask arrays;
    int64_t count;
    bool is_inclusive;
    bool is_integer; // the input is int32 and the result int64; otherwise both are reals of one size
} ScanTask;

extern const ArrayKernels scan_cpu, scan_gpu;

C_LINKAGE_END
