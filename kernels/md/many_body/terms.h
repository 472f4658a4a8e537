// A many-body potential in the FastReal of one precision, ready for the inner loops.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/md/many_body/potential.h"
#include "kernels/runtime/arena.h"

C_LINKAGE_BEGIN

// Mixed and single precision share the host code of this folder, which knows only FastReal.
#if FAST_REAL_BITS == 64
#define FAST_NAME(name) PASTE(name, double)
#else
#define FAST_NAME(name) PASTE(name, single)
#endif

typedef struct {
    alignas(16) FastReal value[4];
} Quad;

// The rows of a triplet of types. A bond takes the first two from (centre, bonded, bonded), and the last value of
// ROW_BOND is the square of the distance within which it counts. tersoff.h and sw.h name the other values.
typedef enum { ROW_PAIR, ROW_BOND, ROW_ANGLE, ROW_THIRD, TRIPLET_ROW_COUNT } TripletRow;

// A matrix is kept in panels of this many outputs: [outputs / PANEL][inputs][PANEL], padded with zeros.
enum { PANEL = 32 };

typedef struct {
    int64_t start;       // of the first type's, in numbers from the first quad
    int inputs, outputs; // the first is a multiple of 4, and the second of PANEL
} NepMatrix;

// g_n(r) is the taper to the cutoff, times a sum of Chebyshev polynomials. Four values of n make a block.
typedef struct {
    FastReal cutoff_squared, per_cutoff;
    int count, blocks, basis_count;
    int64_t start; // of the quads [centre's type][block][basis_count][neighbour's type]
} NepFunctionTerms;

// The descriptors are the radial ones in whole blocks, and then a row of angular.count for each l and higher term.
typedef struct {
    NepFunctionTerms radial, angular;
    int degree;
    bool has_four_body, has_five_body;
    NepMatrix forward, backward; // the weights times the descriptors' scales, and their transpose
    int64_t neurons_start;       // in numbers: [type][2][forward.outputs], each neuron's bias and output weight
    FastReal bias;
    FastReal zbl_cutoff, zbl_per_width;
    int64_t zbl_start; // of the quads [type][type]: half the energy at unit distance, and the inverse screening length
} NepTerms;

typedef struct {
    ManyBodyKind kind;
    int type_count;
    const Quad *quads; // for triplets, [TRIPLET_ROW_COUNT][centre][bonded][third]
    int64_t quad_count;
    Quad first[TRIPLET_ROW_COUNT]; // a copy of the first triplet's, which a loop for one type can keep in registers
    bool has_exponentials;         // Tersoff: some lambda3 is not 0. Stillinger-Weber: some p is not 4, or q not 0.
    NepTerms nep;
    double per_share_quantum;
} ManyBodyTerms;

// A failure is left in the arena.
#define many_body_terms FAST_NAME(md_many_body_terms)
ManyBodyTerms many_body_terms(const MdModel *model, Arena *arena);

// A NEP's spherical harmonics up to l = 4. The stride of a row of them is an odd number of quads, which keeps the
// threads of a warp out of each other's banks of shared memory.
enum { HARMONIC_COUNT = 24, HARMONIC_STRIDE = 28 };

// The room that a team needs for one atom of a NEP, in numbers, with up to `bonds` bonds. See NepWork in nep.h.
static inline int64_t nep_work_size(const NepTerms *nep, int64_t bonds) {
    return PANEL * (HARMONIC_STRIDE + 4) + 4 * HARMONIC_STRIDE * (int64_t)nep->angular.blocks + nep->backward.outputs +
           nep->forward.outputs + 5 * ((bonds + PANEL - 1) / PANEL * PANEL);
}

// A list's entry has no mirror if it is padding, or if rounding kept a pair at the list's radius on one list only.
enum { NO_MIRROR = UINT16_MAX };

C_LINKAGE_END
