// Pair potentials and electrostatics, in the deck's units. docs/md-forces.md has the equations.
#pragma once

#include "kernels/runtime/linkage.h"
#include <math.h>
#include <stdint.h>

C_LINKAGE_BEGIN

// A cubic Hermite piece between each two of at least two evenly spaced knots. The first piece carries on below
// `start`, and a straight line carries on past the last knot.
typedef struct {
    double start, spacing;
    int32_t knots;
    const double *value, *slope;
} Curve;

// The engines know four forms of potential. Any function of distance alone can be PAIR_CURVES. For the last, see
// many_body/potential.h.
typedef enum { PAIR_LJ, PAIR_CURVES, PAIR_EMBEDDED, PAIR_MANY_BODY } PairForm;

// Each pair of types has a curve of its own, so there cannot be many.
enum { MD_MAX_CURVE_TYPES = 32, MD_MAX_KNOTS = 1 << 20 };

typedef struct {
    double epsilon, sigma, cutoff;
} LjCoefficients;

// The size of a pair's repulsive core. A pure repulsion A / r^12 is stored with a sigma far beyond the cutoff, which
// leaves its attraction under rounding. Its core is where the energy is 1.
static inline double lj_core(const LjCoefficients *pair) {
    return pair->sigma <= pair->cutoff ? pair->sigma : pair->sigma * pow(4 * pair->epsilon, 1.0 / 12);
}

// How Lennard-Jones is taken smoothly to zero between `from` and the cutoff, which all pairs then share. The order is
// that of the choices of md.pair.switch.
typedef enum { SWITCH_NONE, SWITCH_FORCE, SWITCH_CHARMM } SwitchKind;

typedef struct {
    SwitchKind kind;
    double from, cutoff;
} LjSwitch;

typedef struct {
    Curve curve;    // u(r), or r u(r) for PAIR_EMBEDDED. A pair that is closer than its start stops the run.
    double cutoff;  // 0, with no curve, for a pair that does not interact
    double barrier; // if above 0, the energy falls again within this distance
} PairCurve;

typedef struct {
    Curve energy;           // of the density at an atom of this type
    Curve density;          // that an atom of this type gives, of the distance
    const Curve *densities; // in Finnis and Sinclair's form, one for each type that receives it; otherwise NULL
} Embedding;

static inline const Curve *md_density_curve(const Embedding *giver, int receiver) {
    return giver->densities ? &giver->densities[receiver] : &giver->density;
}

enum { MD_MAX_CHARGES = 1 << 22, MAX_SPLINE_ORDER = 8 };

// There are no electrostatics if `charge` is NULL, as with PAIR_EMBEDDED.
typedef struct {
    const double *charge; // by atom index; at most MD_MAX_CHARGES distinct values
    double constant;      // the energy of two unit charges at unit distance
    double cutoff, splitting;
    int64_t max_k_squared; // if above 0, k-vectors whose squared indices sum to more are left out

    int order;         // of the mesh's B-splines: 4, 5, 6 or 8
    double spacing[3]; // along each edge; no mesh is coarser, however the box changes
    // Estimates of what the mesh adds to the error of the exact k-space sum: the RMS length of the error in the
    // force on an atom of the RMS charge, and the most by which it moves the energy.
    double mesh_force_error, mesh_energy_error;
} Coulomb;

C_LINKAGE_END
