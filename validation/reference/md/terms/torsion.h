// The torsion angle of kernels/md/terms/dihedral.h, for the terms that depend on one.
#pragma once

#include "validation/reference/md/gather.h"

typedef struct {
    double angle;
    double gradient[4][3]; // by the position of each atom; 0 where three of them are in line
} Torsion;

// Of the three arms from `arms`.
Torsion torsion_of(double arms[][3]);

static inline double gradient_size(const Torsion *torsion) {
    return length_of(torsion->gradient[0]) + length_of(torsion->gradient[3]);
}

// A dihedral or an improper.
ChainTerm torsion_term;
