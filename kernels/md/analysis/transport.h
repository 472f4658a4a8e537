// The kernels behind per-atom energies and stresses, the heat flux and profiles. They work on arrays by atom index in
// the back end's own memory, in double for every precision. Their results depend on neither the number of threads nor
// their timing.
#pragma once

#include "kernels/md/engine.h"
#include "kernels/md/many_body/shares.h"

C_LINKAGE_BEGIN

typedef struct {
    const MdModel *model;
    const double *inertia; // by atom index

    bool has_shares;    // of the energy and the virial, for each atom
    bool shifts_energy; // SHARE_ENERGY is zero at the cutoff. The site energy always is, since that one is conserved.
    int flux_groups;    // 0 without the heat flux. A group is a type, or all atoms if there is one group.

    int bins;              // of the profiles; 0 without them
    int axis;              // the edge along which the bins lie
    int density_groups;    // that have a number density of their own
    const double *freedom; // each atom's degrees of freedom; 0 if it counts only in the densities, and -1 if in none
} TransportPlan;

// Sums over a group's atoms, with e the kinetic and site energy of one, and w its flux virial.
enum {
    FLUX_CONVECTED = 0, // e v
    FLUX_WORK = 3,      // w . v
    FLUX_VELOCITY = 6,  // v
    FLUX_ENTHALPY = 9,  // e + (m v.v + trace w) / 3
    FLUX_SUM_COUNT
};

// Sums over a bin's atoms, with masses as inertias. The four after the mass are of the atoms that have freedom.
enum {
    BIN_MASS,
    BIN_FREE_MASS,
    BIN_TWICE_KINETIC,
    BIN_FREEDOM,
    BIN_MOMENTUM,                  // three
    BIN_COUNTS = BIN_MOMENTUM + 3, // one for each density group
};

static inline int bin_width(const TransportPlan *plan) { return BIN_COUNTS + plan->density_groups; }

// The sums of bins are integers, so that their order does not matter. These turn each kind of value into one.
typedef struct {
    double of[BIN_COUNTS];
} BinScales;

typedef struct {
    double *velocities; // [atom_count][3]
    double *shares;     // [atom_count][SHARE_COUNT], or NULL
} AtomRows;

typedef struct {
    // The plan must outlive the instance. Returns NULL on failure.
    void *(*create)(const TransportPlan *plan, int threads, Error *error);
    // The caller has the engine fill the velocities, and a many-body potential's shares.
    AtomRows (*rows)(void *instance);
    // Fills the shares of a pair or embedded-atom potential, and of any bonded terms.
    bool (*share_pairs)(void *instance, const MdView *view, Error *error);
    // Copies part of the rows to the host.
    bool (*fetch)(void *instance, const double *rows, int64_t count, double *values, Error *error);
    // `sums` is [flux_groups][FLUX_SUM_COUNT].
    bool (*sum_flux)(void *instance, double *sums, Error *error);
    // `sums` is [bins][bin_width].
    bool (*bin_atoms)(void *instance, const MdView *view, const BinScales *scales, int64_t *sums, Error *error);
    void (*destroy)(void *instance);
} TransportKernels;

const TransportKernels *md_cpu_transport(void);

// NULL in a build without CUDA.
const TransportKernels *md_gpu_transport(void);

// Of the back end's own memory.
double transport_bytes_needed(const TransportPlan *plan);

C_LINKAGE_END
