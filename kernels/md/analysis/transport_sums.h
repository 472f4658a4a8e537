// What one atom adds to the heat flux and to the profiles, for the cpu and gpu back ends.
#pragma once

#include "kernels/md/analysis/buckets.h"
#include "kernels/md/analysis/transport.h"

// By atom index, in the back end's own memory. See TransportPlan.
typedef struct {
    int64_t count;
    const int32_t *type;
    const double *inertia, *freedom;
    AtomRows rows;
} TransportAtoms;

POINTWISE void add_flux(const TransportAtoms *atoms, int64_t atom_index, double sums[FLUX_SUM_COUNT]) {
    const double *v = atoms->rows.velocities + 3 * atom_index, *row = atoms->rows.shares + SHARE_COUNT * atom_index,
                 *w = row + SHARE_FLUX_VIRIAL;
    const double twice_kinetic = atoms->inertia[atom_index] * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]),
                 energy = twice_kinetic / 2 + row[SHARE_SITE_ENERGY];
    sums[FLUX_ENTHALPY] += energy + (twice_kinetic + w[0] + w[4] + w[8]) / 3;
    UNROLLED for (int axis = 0; axis < 3; axis++, w += 3) {
        sums[FLUX_CONVECTED + axis] += energy * v[axis];
        sums[FLUX_WORK + axis] += w[0] * v[0] + w[1] * v[1] + w[2] * v[2];
        sums[FLUX_VELOCITY + axis] += v[axis];
    }
}

typedef struct {
    int bins, axis, groups;
    BinScales scales;
    const uint64_t *fractions;
} Binning;

// What an atom adds to the row of sums that starts at `first`: `values` to its first columns, and 1 to one more.
typedef struct {
    int64_t first, count_column;
    int64_t values[BIN_COUNTS];
} BinEntry;

POINTWISE BinEntry bin_entry_of(const TransportAtoms *atoms, const Binning *binning, int64_t atom_index) {
    const double *v = atoms->rows.velocities + 3 * atom_index, freedom = atoms->freedom[atom_index],
                 mass = atoms->inertia[atom_index], free_mass = freedom > 0 ? mass : 0;
    double values[BIN_COUNTS];
    values[BIN_MASS] = mass, values[BIN_FREE_MASS] = free_mass, values[BIN_FREEDOM] = freedom;
    values[BIN_TWICE_KINETIC] = free_mass * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    UNROLLED for (int axis = 0; axis < 3; axis++) values[BIN_MOMENTUM + axis] = free_mass * v[axis];
    const int64_t bin = (int64_t)(fraction_of(binning->fractions[3 * atom_index + binning->axis]) * binning->bins);
    BinEntry entry;
    entry.first = (bin < binning->bins ? bin : binning->bins - 1) * (BIN_COUNTS + binning->groups);
    entry.count_column = BIN_COUNTS + (binning->groups > 1 ? atoms->type[atom_index] : 0);
    UNROLLED for (int k = 0; k < BIN_COUNTS; k++) entry.values[k] = llrint(values[k] * binning->scales.of[k]);
    return entry;
}
