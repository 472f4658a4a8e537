// All the bonded terms and special pairs of one atom. Each atom works out its own part of each, so nothing is written
// for another atom, and the order of the sums is fixed. Include a back end's lanes.h first.
#pragma once

#include "kernels/md/terms/special_pair.h"
#include <md_bonded_includes.h> // written by the build: it includes every *_force.h of this folder

POINTWISE BondedSums sum_bonded(const MdConstants *constants, const MdTables *tables, const Metric *metric,
                                const Positions *positions, const Atom *atom) {
    BondedSums sums = {{0}, {0}};
    Member member = {0};
    member.atom_index = atom->index;
    member.positions = positions;
    member.metric = metric;
    for (int64_t k = tables->bonded_start[atom->index]; k < tables->bonded_start[atom->index + 1]; k++) {
        const BondedEntry entry = tables->bonded[k];
        member.entries = tables->bonded + k;
        member.slot = entry.slot;
        member.arm = arm_from(positions, metric, atom->position, entry.others[0]);
        if (entry.term == ENTRY_SPECIAL) {
            add_special_pair(constants, tables, &member.arm, atom->kind, &entry, &sums);
        }
#define ADD_TERM(NAME, name, atom_count, parameter_count)                                                              \
    else if (entry.term == BONDED_##NAME) {                                                                            \
        member.style = tables->terms[BONDED_##NAME].style;                                                             \
        member.parameters = tables->parameters + tables->terms[BONDED_##NAME].first_parameter +                        \
                            (int64_t)entry.type * (parameter_count);                                                   \
        add_##name(&member, &sums);                                                                                    \
    }
        MD_STYLED_TERMS(ADD_TERM)
#undef ADD_TERM
    }
    return sums;
}
