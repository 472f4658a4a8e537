// The tolerance of a sum of products, whatever the order in which it is added.
#pragma once

#include "validation/reference/one_shot/sampled.h"

// n terms can lose n roundings of `magnitude`, the sum of their absolute values. That bound is used for short sums. For
// long ones it would excuse wrong results, so it then grows as a random walk does, with a wide margin.
static inline double sum_tolerance(const ArrayTask *task, int64_t terms, double magnitude) {
    const double count = (double)terms, roundings = 2 + fmin(count, 64 * sqrt(count));
    const double own = task->is_double ? 2 : 1; // the reference then rounds as much
    return own * roundings * unit_roundoff(task) * magnitude + count * (task->is_double ? DBL_TRUE_MIN : FLT_TRUE_MIN);
}
