// The impulse response of Wiener's filter on a periodic grid, in double precision:
//
//     G = conj(H) / (|H|^2 + balance |R|^2)
//
// H is the transform of the point-spread function. R is that of the discrete Laplacian, or else 1.
#pragma once

#include "kernels/convolution/shape.h"
#include "kernels/runtime/error.h"

typedef struct {
    const double *psf;
    int64_t taps[RANK], centre[RANK];
    double balance;
    bool has_laplacian;
} WienerFilter;

// `response` has the grid's size, and its centre is its first sample.
bool wiener_response(const WienerFilter *filter, const int64_t size[RANK], double *response, Error *error);
