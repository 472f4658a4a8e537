// Each atom's share of a many-body potential's energy and virial. Virials are positive for repulsion.
#pragma once

#include "kernels/md/model.h"

enum {
    // As LAMMPS shares them: a term of two atoms in halves, and one of three in thirds. A NEP has its site energy here,
    // and the symmetric part of its flux virial.
    SHARE_ENERGY,
    SHARE_VIRIAL, // six, in the order of a box's entries
    // The pair that gives the true heat flux: J_a = sum over atoms of (kinetic + site energy) v_a + w_ab v_b.
    SHARE_SITE_ENERGY = SHARE_VIRIAL + TRIANGLE_SIZE,
    SHARE_FLUX_VIRIAL, // w_ab of atom j is at 3 a + b, and is the sum over centres i of -d_a dU_i / dd_b
    SHARE_COUNT = SHARE_FLUX_VIRIAL + 9
};

// The engines add shares as integers in this unit, so that the order of the additions does not matter.
static inline double md_share_quantum(const MdModel *model) { return 0x1p-42 * model->energy_scale; }
