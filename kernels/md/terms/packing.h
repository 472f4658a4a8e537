// The parameters of the bonded terms as the engines take them. Most terms keep those of their types. Torsions become
// Fourier series, maps become bicubic patches, and charge products take in Coulomb's constant.
#pragma once

#include "kernels/md/terms/tiles.h"

C_LINKAGE_BEGIN

// A torsion that is not harmonic: E = constant + the sum over n from 1 to the order of a_n cos(n phi) + b_n sin(n phi).
// These follow its form, and then come a_n and b_n in turn. A harmonic one has its phase within pi of 0.
enum { FOURIER_ORDER = 1, FOURIER_CONSTANT };
POINTWISE int fourier_place(int n) { return FOURIER_CONSTANT + 2 * n - 1; }

// A map has its size, and then [size][size] patches. Entry 4 i + j of a patch is the coefficient of t^i u^j, where t
// and u go from 0 to 1 along phi and psi.
enum { PACKED_CMAP_SIZE, PACKED_CMAP_PATCHES, PATCH_SIZE = 16 };

typedef struct {
    Evaluation *evaluations; // they point into the model
    double *parameters;
    int64_t evaluation_count, parameter_count;
} Packing;

// Special pairs that have no force are left out.
bool pack_interactions(const MdModel *model, Arena *arena, Packing *packing, Error *error);

C_LINKAGE_END
