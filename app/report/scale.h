// The mapping of values to places along an axis, and its ticks.
#pragma once

#include "kernels/runtime/host.h"
#include <math.h>
#include <stddef.h>

typedef struct {
    double least, most;
} Span;

#define EMPTY_SPAN ((Span){INFINITY, -INFINITY})

// Finite with room for differences, and positive on a logarithmic axis.
bool is_drawable(double value, bool is_log);

// A value that is not drawable is passed over.
void span_include(Span *span, double value, bool is_log);

// In rising order. None may be NaN.
void sort_values(double *values, size_t count);

typedef struct {
    Span span;
    bool is_log;
    double from, to; // the places of the least and the most, in pixels
} Scale;

// `margin` is the share of the span that is added at each end. An empty span or a single value gets some width.
Scale scale_over(Span span, bool is_log, double margin, double from, double to);
double scale_place(const Scale *scale, double value);

enum { MAX_TICKS = 100 };

typedef struct {
    double value;
    Label label; // empty for a minor tick
} Tick;

// Returns their number. Labels are about `spacing` pixels apart, or more.
int scale_ticks(const Scale *scale, double spacing, Tick ticks[MAX_TICKS]);

// "m s-1" as "m s⁻¹".
Label raise_exponents(const char *unit);

// With true minus signs, which are as wide as a digit.
Label with_minus_signs(const char *number);

// To so many significant digits, as "0.0123", "12346" or "−1.2e−7". A dash if it is not finite.
Label brief_number(double value, int digits);
