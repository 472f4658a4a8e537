// The reference for the impropers of kernels/md/terms/improper.h.
#include "validation/reference/md/terms/torsion.h"

void reference_improper(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    add_bonded(system, torsion_term, TERM_BONDED + BONDED_IMPROPER, interaction, i, tally);
}
