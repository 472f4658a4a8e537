// The range of a sum of products, which a matrix product and a convolution layer both need.
#pragma once

#include "solvers/one_shot/operand.h"
#include <float.h>

// Reports a fault unless a sum of `terms` products of the two arrays' elements stays within the range of their type.
// A method that transforms its inputs needs `headroom`, a factor by which they and the sum may grow.
static inline bool check_product_range(const Operand *a, const Operand *b, double terms, double headroom,
                                       const Setting *group, Faults *faults) {
    const bool is_double = a->type == ELEMENT_FLOAT64;
    const double largest = a->peak * b->peak;
    const bool overflows = fmax(largest * terms, headroom > 1 ? fmax(a->peak, b->peak) : 0) * headroom >
                           (is_double ? DBL_MAX : FLT_MAX) / 2;
    const bool underflows =
        a->peak > 0 && b->peak > 0 && largest < (is_double ? DBL_MIN / DBL_EPSILON : FLT_MIN / FLT_EPSILON);
    if (!overflows && !underflows) return true;
    setting_fault(faults, group, "the arrays' largest magnitudes are %.3g and %.3g, whose products could %s; %s",
                  a->peak, b->peak, overflows ? "overflow" : "underflow",
                  is_double ? "give an array a \"scale\"" : "use double precision, or give an array a \"scale\"");
    return false;
}
