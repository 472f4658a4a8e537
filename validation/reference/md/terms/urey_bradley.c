// The reference for the springs of kernels/md/terms/urey_bradley.h.
#include "kernels/md/terms/urey_bradley.h"

#include "validation/reference/md/potentials.h"

static Radial urey_bradley(const System *system, const Pair *pair) {
    const double *type = parameters_of(&system->model.topology, BONDED_UREY_BRADLEY, pair->type);
    const double k = type[UREY_BRADLEY_K], stretch = pair->r - type[UREY_BRADLEY_R0];
    return unshifted((Point){k * square(stretch), 2 * k * stretch});
}

void reference_urey_bradley(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    double apart[3];
    const Pair pair = listed_pair(system, i, interaction, apart);
    add_radial(system, urey_bradley, TERM_BONDED + BONDED_UREY_BRADLEY, &pair, tally);
}
