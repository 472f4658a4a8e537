// The reference for the 1-4 pairs of kernels/md/terms/coulomb14.h.
#include "kernels/md/terms/coulomb14.h"

#include "validation/reference/md/potentials.h"

static Radial coulomb14(const System *system, const Pair *pair) {
    const double *type = parameters_of(&system->model.topology, BONDED_COULOMB14, pair->type);
    return unshifted(over_distance((Point){system->model.coulomb.constant * type[COULOMB14_PRODUCT], 0}, pair->r));
}

void reference_coulomb14(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    double apart[3];
    const Pair pair = listed_pair(system, i, interaction, apart);
    add_radial(system, coulomb14, TERM_BONDED + BONDED_COULOMB14, &pair, tally);
}
