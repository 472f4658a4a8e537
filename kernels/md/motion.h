// Velocity Verlet for lone atoms at constant energy: half a kick, a drift, new forces, half a kick. An engine does the
// last half kick at the start of the next step, when it has those forces in hand. constraints/body.h has all other
// steps.
#pragma once

#include "kernels/md/atom.h"

POINTWISE void half_kick(Atom *atom, const FastReal force[3], const TypeTerms *type) {
    for (int axis = 0; axis < 3; axis++) atom->velocity[axis] += type->half_kick * (Real)force[axis];
}

typedef enum {
    DRIFT_NEAR,    // the list still holds
    DRIFT_STALE,   // the list must be rebuilt before the next forces
    DRIFT_RUNAWAY, // too fast or not finite; the atom was not moved
    DRIFT_ESCAPED, // it has left an open box, or passed a wall
} Drift;

// By `move`, in units of 2^-64 of each edge. `images` is [atom_count][3], by atom index; it is touched only when the
// atom crosses a face.
POINTWISE Drift shift_atom(Atom *atom, const int64_t move[3], const Anchor *anchor, const CellGrid *grid,
                           float stale_move_squared, int32_t *images) {
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t moved = atom->position[axis] + (uint64_t)move[axis];
        const int crossing = (moved < atom->position[axis]) - (move[axis] < 0);
        if (crossing != 0) images[3 * (int64_t)atom->index + axis] += crossing;
        atom->position[axis] = moved;
    }
    const Anchor now = anchor_at(atom->position, 0);
    return anchor_distance_squared(grid, &now, anchor, true) > stale_move_squared ? DRIFT_STALE : DRIFT_NEAR;
}

POINTWISE Drift drift(Atom *atom, const Anchor *anchor, const MdConstants *constants, int32_t *images) {
    const Real *v = atom->velocity;
    if (!(v[0] * v[0] + v[1] * v[1] + v[2] * v[2] < constants->top_speed_squared)) return DRIFT_RUNAWAY;
    const Real exact[3] = TRIANGLE_TIMES(constants->drift, v);
    const int64_t move[3] = {(int64_t)exact[0], (int64_t)exact[1], (int64_t)exact[2]};
    return shift_atom(atom, move, anchor, &constants->grid, constants->grid.stale_move_squared, images);
}
