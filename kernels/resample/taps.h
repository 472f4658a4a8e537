// Where an output pixel lies in the input, along one axis. The cpu and gpu back ends tabulate it once for a job.
#pragma once

#include "kernels/resample/resample.h"

// The pixel is (1 - weight) input[first] + weight input[second].
typedef struct {
    int first, second;
    double weight;
} Tap;

// The position is kept as a fraction of integers. As a float it would be off by 1/2000 of a pixel in an 8K image.
// `element` counts the channels of each pixel in turn, and so do the tap's indices.
POINTWISE Tap find_tap(ResampledAxis axis, int channels, bool aligns_corners, int element) {
    const int64_t pixel = element / channels;
    const int64_t numerator = aligns_corners ? pixel * (axis.from - 1) : (2 * pixel + 1) * axis.from - axis.to;
    const int64_t denominator = !aligns_corners ? 2 * (int64_t)axis.to : axis.to > 1 ? axis.to - 1 : 1;
    const int before = numerator < 0 ? 0 : (int)(numerator / denominator);
    const int64_t rest = numerator < 0 || before == axis.from - 1 ? 0 : numerator % denominator;
    const int first = before * channels + element % channels;
    const Tap tap = {
        .first = first, .second = rest ? first + channels : first, .weight = (double)rest / (double)denominator};
    return tap;
}
