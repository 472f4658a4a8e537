// A sum of products, with its tolerance. The back ends add the terms in orders of their own.
#pragma once

#include "validation/reference/one_shot/sampled.h"

typedef struct {
    double value;
    double magnitude;       // the sum of the terms without their signs
    double largest_partial; // in magnitude
} Sum;

static inline void add_term(Sum *sum, double term) {
    sum->value += term;
    sum->magnitude += fabs(term);
    if (fabs(sum->value) > sum->largest_partial) sum->largest_partial = fabs(sum->value);
}

// Equal terms all round the same way, so n of them can cost n / 2 roundings of the total. Beyond 4,096 terms the
// allowance grows more slowly, since it would come to excuse a wrong result.
static inline double biased_roundings(double terms) { return fmin(terms / 2, 32 * sqrt(terms)); }

// Other terms round at random. Their errors add up to well under sqrt(n) roundings of the magnitude.
static inline double sum_tolerance(const ArrayTask *task, int64_t terms, Sum sum) {
    const double count = (double)terms, random_roundings = 2 + fmin(count, 4 * sqrt(count));
    const double sides = task->is_double ? 2 : 1; // in double, the reference rounds as much
    return sides * unit_roundoff(task) *
               (random_roundings * sum.magnitude + biased_roundings(count) * sum.largest_partial) +
           count * (task->is_double ? DBL_TRUE_MIN : FLT_TRUE_MIN);
}
