// The pointwise parts of an iteration of Richardson-Lucy, for the cpu and gpu back ends:
//
//     u <- u conv(y / (conv(u, k) + background + guard), k reversed) / (1 - lambda div(grad u / |grad u|))
//
// The last factor is the total variation of Dey and others, Microscopy Research and Technique 69 (2006).
#pragma once

#include "kernels/convolution/shape.h"
#include "kernels/runtime/precision.h"
#include <float.h>
#include <math.h>

typedef struct {
    Real guard, least, background, masked_ratio, lambda, softening;
} Coefficients;

static inline Coefficients coefficients_of(const ImageModel *model) {
    const Coefficients rounded = {(Real)model->guard,        (Real)model->least,           (Real)model->background,
                                  (Real)model->masked_ratio, (Real)model->total_variation, (Real)model->softening};
    return rounded;
}

POINTWISE Real at_least(Real value, Real least) { return value < least ? least : value; }

// A negative background marks a masked sample.
POINTWISE Real data_ratio(Coefficients c, Real measured, Real blurred, Real background) {
    const Real ratio = measured / (at_least(blurred, c.least) + (background + c.guard));
    return background < 0 ? c.masked_ratio : measured == 0 ? 0 : ratio;
}

// Offsets from a sample to its neighbours along each axis; 0 at the image's edge.
typedef struct {
    int64_t ahead[RANK], behind[RANK];
} Neighbours;

POINTWISE Neighbours neighbours_at(const Extent axes[RANK], int64_t z, int64_t y, int64_t x) {
    const int64_t row = axes[2].output, plane = row * axes[1].output;
    const Neighbours offsets = {
        {z + 1 < axes[0].output ? plane : 0, y + 1 < axes[1].output ? row : 0, x + 1 < row ? 1 : 0},
        {z > 0 ? plane : 0, y > 0 ? row : 0, x > 0 ? 1 : 0}};
    return offsets;
}

// The sum of the components of grad u / sqrt(|grad u|^2 + (softening u)^2) from `first` to `last`, by forward
// differences. They are scaled first, so that their squares stay in range.
POINTWISE Real unit_gradient(const Real *u, const int64_t ahead[RANK], Real softening, int first, int last) {
    Real slopes[RANK], size = softening * *u, sum = 0;
    UNROLLED for (int axis = 0; axis < RANK; axis++) {
        slopes[axis] = u[ahead[axis]] - *u;
        size += FAST_MATH(fabs)(slopes[axis]);
    }
    const Real least = (Real)(sizeof(Real) == sizeof(float) ? FLT_MIN : DBL_MIN), scale = 1 / (size + least);
    Real squares = (softening * *u * scale) * (softening * *u * scale) + least;
    UNROLLED for (int axis = 0; axis < RANK; axis++) {
        squares += (slopes[axis] * scale) * (slopes[axis] * scale);
        if (axis >= first && axis <= last) sum += slopes[axis] * scale;
    }
    return sum / FAST_MATH(sqrt)(squares);
}

// The correction of the sample at `u`, over its factor of total variation. Nothing flows across the image's edges.
POINTWISE Real regularised(Coefficients c, Real correction, const Real *u, Neighbours offsets) {
    Real divergence = unit_gradient(u, offsets.ahead, c.softening, 0, LAST);
    UNROLLED for (int axis = 0; axis < RANK; axis++) {
        int64_t ahead[RANK] = {offsets.ahead[0], offsets.ahead[1], offsets.ahead[2]};
        ahead[axis] = offsets.behind[axis];
        divergence -= unit_gradient(u - offsets.behind[axis], ahead, c.softening, axis, axis);
    }
    return correction / (1 - c.lambda * divergence);
}
