// The bonded terms, and the part of the k-space sum that special pairs take back. See docs/md-forces.md.
#include "validation/reference/md/terms/ewald.h"

#define REFERENCE_OF_TERM(NAME, name, ...) reference_##name,
static BondedReference *const references[SPECIAL_PAIR + 1] = {MD_BONDED_TERMS(REFERENCE_OF_TERM) add_excluded_pair};

void tally_interaction(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    references[interaction->term](system, i, interaction, tally);
}

void add_interactions(const System *system, int64_t i, Tally *tally) {
    if (!system->interactions) return;
    for (int64_t k = system->first_interaction[i]; k < system->first_interaction[i + 1]; k++)
        tally_interaction(system, i, &system->interactions[k], tally);
}
