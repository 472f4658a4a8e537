// The real-space part of Ewald's sum. It shares the loop over neighbours with the pair potential.
#pragma once

#include "validation/reference/md/potentials.h"

static inline Radial screened_pair(const System *system, const Pair *pair) {
    const Coulomb *coulomb = &system->model.coulomb;
    if (pair->r >= coulomb->cutoff) return (Radial){0};
    const double strength = pair->weight * charge_product(system, pair);
    const Point u = scaled(strength, screened_at(coulomb->splitting, pair->r));
    return (Radial){
        .energy = u.value, .shifted_energy = u.value - strength * system->screened_at_cutoff.value, .slope = u.slope};
}

static inline void add_screened_pair(const System *system, const Pair *pair, Tally *tally) {
    if (pair->weight * charge_product(system, pair) != 0) add_radial(system, screened_pair, TERM_SCREENED, pair, tally);
    if (tally->error && pair->r < system->model.coulomb.cutoff)
        allow_for_screening(system, pair->i, pair->j, pair->r, tally->error);
}

// Takes back the part of the k-space sum that a special pair should not have.
BondedReference add_excluded_pair;
