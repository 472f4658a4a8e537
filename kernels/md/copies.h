// The periodic copies of a narrow box's atoms. See `doubled` in model.h.
//
// Atom i + n own_count is copy n of atom i. A copy is never moved by its force: it follows its original, a whole number
// of the user's boxes away. Those are exact fractions of the engine's box, so no rounding can part the two.
#pragma once

#include "kernels/md/atom.h"

static inline bool is_doubled(const MdConstants *constants) {
    return constants->doubled[0] + constants->doubled[1] + constants->doubled[2] > 0;
}

POINTWISE bool is_copy(const MdConstants *constants, uint32_t atom_index) { return atom_index >= constants->own_count; }

POINTWISE uint32_t original_of(const MdConstants *constants, uint32_t atom_index) {
    return is_copy(constants, atom_index) ? atom_index % constants->own_count : atom_index;
}

// Takes an atom from its original's position to its own.
POINTWISE void offset_copy(Atom *atom, const MdConstants *constants) {
    if (!is_copy(constants, atom->index)) return;
    uint32_t number = atom->index / constants->own_count;
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const int bits = constants->box.is_open[axis] ? 0 : constants->doubled[axis];
        if (bits > 0) atom->position[axis] += (uint64_t)number << (64 - bits);
        number >>= bits;
    }
}

// Rewrites an atom's fractions and image counts for the user's box.
POINTWISE void to_users_box(const MdConstants *constants, uint64_t fraction[3], const int32_t image[3],
                            int32_t users_image[3]) {
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        const int bits = constants->doubled[axis];
        const uint32_t cell = bits > 0 ? (uint32_t)(fraction[axis] >> (64 - bits)) : 0;
        users_image[axis] = (int32_t)((uint32_t)image[axis] << bits | cell);
        fraction[axis] <<= bits;
    }
}
