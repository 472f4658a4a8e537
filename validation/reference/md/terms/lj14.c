// The reference for the 1-4 pairs of kernels/md/terms/lj14.h.
#include "kernels/md/terms/lj14.h"

#include "validation/reference/md/potentials.h"

static Radial lj14(const System *system, const Pair *pair) {
    const double *type = parameters_of(&system->model.topology, BONDED_LJ14, pair->type);
    const double r6 = square(pair->r * pair->r * pair->r), repulsion = type[LJ14_A] / square(r6),
                 attraction = type[LJ14_B] / r6;
    return unshifted((Point){repulsion - attraction, (6 * attraction - 12 * repulsion) / pair->r});
}

void reference_lj14(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    double apart[3];
    const Pair pair = listed_pair(system, i, interaction, apart);
    add_radial(system, lj14, TERM_BONDED + BONDED_LJ14, &pair, tally);
}
