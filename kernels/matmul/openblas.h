// OpenBLAS, loaded when it is first needed, so that its size and its threads cost other jobs nothing.
//
// Its thread count is one setting for the whole process, and changes its rounding. So each call runs on the caller's
// thread alone, and callers share out tiles of a fixed size among their own threads.
#pragma once

#include "kernels/runtime/host.h"

// C = A B, row-major. A pitch is the elements from one row to the next.
typedef struct {
    bool is_double;
    int64_t m, n, k;
    const void *a, *b;
    void *c;
    int64_t a_pitch, b_pitch, c_pitch;
} BlasProduct;

// Names the library's kernels for this processor in `plan`.
bool load_openblas(Label *plan, Error *error);

// Only once that has succeeded.
void openblas_multiply(const BlasProduct *product);
