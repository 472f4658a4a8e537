// Many-body potentials, in the deck's units and by atom type. docs/md-many-body.md has the equations.
//
// Each is a sum of site energies. That of atom i depends on its bonds: the separations d_ij = r_j - r_i of the atoms
// within the cutoff. A potential gives only that energy and its gradients g_ij = dU_i / dd_ij. The engines assemble
// the rest in one way for all: g_ij pushes atom i, -g_ij pushes atom j, and the virial is the sum of -d_ij g_ij.
#pragma once

#include "kernels/md/model.h"

C_LINKAGE_BEGIN

typedef enum { MANY_BODY_TERSOFF, MANY_BODY_SW, MANY_BODY_NEP } ManyBodyKind;

// The numbers of an entry, in the order of LAMMPS's files.
enum {
    TERSOFF_M,
    TERSOFF_GAMMA,
    TERSOFF_LAMBDA3,
    TERSOFF_C,
    TERSOFF_D,
    TERSOFF_COS_THETA0,
    TERSOFF_N,
    TERSOFF_BETA,
    TERSOFF_LAMBDA2,
    TERSOFF_ATTRACTION, // B
    TERSOFF_MIDDLE,     // R, of the switch to zero
    TERSOFF_HALF_WIDTH, // D
    TERSOFF_LAMBDA1,
    TERSOFF_REPULSION, // A
    TERSOFF_NUMBER_COUNT
};

enum {
    SW_EPSILON,
    SW_SIGMA,
    SW_CUTOFF, // a, in units of sigma
    SW_LAMBDA,
    SW_GAMMA,
    SW_COS_THETA0,
    SW_A,
    SW_B,
    SW_P,
    SW_Q,
    SW_TOL,
    SW_NUMBER_COUNT
};

// LAMMPS limits the exponential in Tersoff's zeta to 1e30, and this is its logarithm.
#define TERSOFF_LARGEST_EXPONENT 69.0776

// Tersoff and Stillinger-Weber have an entry for every three types.
enum { MAX_TRIPLET_TYPES = 32 };

enum { NEP_MAX_TYPES = 118, NEP_MAX_FUNCTIONS = 20, NEP_MAX_DEGREE = 4, NEP_MAX_NEURONS = 256 };

// The functions g_n(r) of a NEP, each a sum over the basis functions f_k(r).
typedef struct {
    double cutoff;
    int count, basis_count;
    const double *coefficients; // [count][basis_count][centre's type][neighbour's type]
} NepFunctions;

typedef struct {
    NepFunctions radial, angular; // the radial cutoff is the longer
    int degree;                   // l_max
    bool has_four_body, has_five_body;
    int descriptor_count, neuron_count;
    const double *networks; // for each type: w0[neuron_count][descriptor_count], b0[neuron_count], w1[neuron_count]
    double bias;            // b1
    const double *scales;   // of the descriptors

    double zbl_from, zbl_cutoff; // the second is 0 without ZBL
    double coulomb_constant;
    const double *atomic_numbers; // by type
} Nep;

typedef struct ManyBody {
    ManyBodyKind kind;
    const double *numbers; // [centre][bonded][third][number] for the triplets of types; for a NEP, all of its arrays
    int64_t number_count;
    Nep nep;
    double operations_per_pair; // roughly, in the engines
} ManyBody;

static inline int triplet_number_count(ManyBodyKind kind) {
    if (kind == MANY_BODY_TERSOFF) return TERSOFF_NUMBER_COUNT;
    return SW_NUMBER_COUNT;
}

static inline const double *triplet_numbers(const MdModel *model, int centre, int bonded, int third) {
    const int64_t types = model->type_count, entry = (centre * types + bonded) * types + third;
    return model->many_body->numbers + entry * triplet_number_count(model->many_body->kind);
}

static inline int64_t nep_network_size(const Nep *nep) {
    return (int64_t)nep->neuron_count * (nep->descriptor_count + 2);
}

C_LINKAGE_END
