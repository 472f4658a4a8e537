// Vectors, and points in a box.
#pragma once

#include "solvers/md/md.h"

static inline double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
static inline double length_of(const double v[3]) { return sqrt(dot(v, v)); }

void to_fractions(const Box *box, const double displacement[3], double fraction[3]);
void from_fractions(const Box *box, const double fraction[3], double displacement[3]);
void fractions_in_box(const Box *box, const double position[3], double fraction[3]);
void nearest_separation(const Box *box, const double to[3], const double from[3], double apart[3]);
