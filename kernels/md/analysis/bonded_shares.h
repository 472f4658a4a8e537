// An atom's share of the bonded terms, for the cpu and gpu back ends.
//
// Each atom of an interaction has an equal part of its energy and its virial. With those site energies, the flux virial
// of an atom is its arm from the atoms' centroid times its force (Surblys et al., Phys. Rev. E 99, 051301, 2019).
#pragma once

// The terms' functions are in double here, whatever the job's precision. So include this before
// kernels/runtime/precision.h.
#define BUILD_DOUBLE

#include "kernels/md/analysis/buckets.h"
#include "kernels/md/analysis/transport_layout.h"
#include <md_bonded_includes.h> // written by the build: it includes every *_force.h of kernels/md/terms

// To the nearest image.
POINTWISE void find_arm(const MdView *view, uint32_t from, uint32_t to, double arm[3]) {
    double fraction[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const uint64_t tail = view->fractions[3 * (int64_t)from + axis], head = view->fractions[3 * (int64_t)to + axis];
        fraction[axis] = view->box.is_open[axis] ? fraction_of(head) - fraction_of(tail) : signed_fraction(head - tail);
    }
    const double vector[3] = TRIANGLE_TIMES(view->box.edges, fraction);
    UNROLLED for (int axis = 0; axis < 3; axis++) arm[axis] = vector[axis];
}

POINTWISE ChainForces forces_of_term(int term, const Chain *chain) {
#define RETURN_FORCES(NAME, name, ...)                                                                                 \
    if (term == BONDED_##NAME) return name##_forces(chain);
    MD_BONDED_TERMS(RETURN_FORCES)
#undef RETURN_FORCES
    const ChainForces none = {0, {{0}}, {0}};
    return none;
}

POINTWISE void add_interaction_share(const BondedPotential *bonded, const MdView *view, const Membership *member,
                                     double *row) {
    const int count = member->atom_count;
    Chain chain = {{{0}}, bonded->parameters + member->parameters, bonded->styles[member->kind], {0}, view->box.edges};
    double places[MAX_BONDED_ATOMS][3] = {{0}}, centroid[3] = {0};
    for (int k = 1; k < count; k++) {
        find_arm(view, member->atoms[k - 1], member->atoms[k], chain.arms[k - 1]);
        for (int axis = 0; axis < 3; axis++) {
            places[k][axis] = places[k - 1][axis] + chain.arms[k - 1][axis];
            centroid[axis] += places[k][axis] / count;
        }
    }
    const ChainForces result = forces_of_term(member->kind, &chain);
    row[SHARE_ENERGY] += result.energy / count;
    row[SHARE_SITE_ENERGY] += result.energy / count;
    for (int k = 1; k < count; k++) {
        for (int n = 0; n < TRIANGLE_SIZE; n++)
            row[SHARE_VIRIAL + n] += places[k][ROW_OF(n)] * result.forces[k][COLUMN_OF(n)] / count;
    }
    for (int n = 0; n < 9; n++)
        row[SHARE_FLUX_VIRIAL + n] +=
            (places[member->slot][n / 3] - centroid[n / 3]) * result.forces[member->slot][n % 3];
}

// Adds to the shares of the pairs.
POINTWISE void share_interactions(const BondedPotential *bonded, const MdView *view, int64_t atom_index,
                                  double *shares) {
    const Memberships *list = &bonded->interactions;
    for (int64_t k = list->starts[atom_index]; k < list->starts[atom_index + 1]; k++)
        add_interaction_share(bonded, view, &list->items[k], shares + atom_index * SHARE_COUNT);
}
