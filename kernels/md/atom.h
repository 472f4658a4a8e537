// One atom's state, and its conversions to and from the coordinates that users see.
#pragma once

#include "kernels/md/constants.h"
#include "kernels/md/engine.h"
#include <math.h>
#include <string.h>

typedef struct {
    uint64_t position[3]; // fractions of the edges, in units of 2^-64
    Real velocity[3];
    uint32_t rank, type;
} Atom;

// Wraps a position into the box and adds the boundaries crossed to `image`.
POINTWISE void place_atom(Atom *atom, const MdConstants *constants, const double position[3], int32_t image[3]) {
    double relative[3];
    for (int axis = 0; axis < 3; axis++) relative[axis] = position[axis] - constants->box.origin[axis];
    const double fraction[3] = TRIANGLE_TIMES(constants->inverse_edges, relative);
    for (int axis = 0; axis < 3; axis++) {
        const double whole = floor(fraction[axis]);
        // A tiny negative fraction leaves a remainder that rounds to 1.
        atom->position[axis] = (uint64_t)(0x1p64 * fmin(fraction[axis] - whole, 1 - 0x1p-53));
        image[axis] += (int32_t)whole;
    }
}

POINTWISE Site site_of(const Atom *atom, const MdConstants *constants) {
    Site site;
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t within_period = atom->position[axis] << constants->site_shift[axis];
        const uint64_t half_unit = UINT64_C(1) << (63 - SITE_BITS);
        site.coordinate[axis] = (FastWord)((within_period + half_unit) >> (64 - SITE_BITS));
    }
    site.type = atom->type;
    return site;
}

// The position, the velocity or the force. The velocity must be at a whole step.
POINTWISE void export_field(const Atom *atom, const FastReal force[3], const MdConstants *constants, MdField field,
                            double values[3]) {
    double fraction[3];
    for (int axis = 0; axis < 3; axis++) fraction[axis] = 0x1p-53 * (double)(int64_t)(atom->position[axis] >> 11);
    const double relative[3] = TRIANGLE_TIMES(constants->box.edges, fraction);
    for (int axis = 0; axis < 3; axis++) {
        values[axis] = field == FIELD_POSITION   ? constants->box.origin[axis] + relative[axis]
                       : field == FIELD_VELOCITY ? (double)atom->velocity[axis]
                                                 : (double)force[axis];
    }
}

POINTWISE void export_exact_field(const Atom *atom, const Anchor *anchor, MdField field, uint64_t words[3]) {
    for (int axis = 0; axis < 3; axis++) {
        const double velocity = (double)atom->velocity[axis];
        words[axis] = field == FIELD_ANCHOR ? (uint64_t)anchor->fraction[axis] << 32 : atom->position[axis];
        if (field == FIELD_HALF_STEP_VELOCITY) memcpy(&words[axis], &velocity, sizeof velocity);
    }
}

// An anchor becomes the atom's position, for the lists to be built from.
POINTWISE void import_exact_field(Atom *atom, MdField field, const uint64_t words[3]) {
    for (int axis = 0; axis < 3; axis++) {
        double velocity = 0;
        memcpy(&velocity, &words[axis], sizeof velocity);
        if (field == FIELD_HALF_STEP_VELOCITY) {
            atom->velocity[axis] = (Real)velocity;
        } else {
            atom->position[axis] = words[axis];
        }
    }
}

POINTWISE double kinetic_energy(const Atom *atom, const TypeTerms *type) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) sum += (double)atom->velocity[axis] * (double)atom->velocity[axis];
    return 0.5 * type->inertia * sum;
}

// Adds to the totals from TOTAL_KINETIC on.
POINTWISE void add_atom_totals(const Atom *atom, const TypeTerms *type, double totals[ATOM_TOTAL_COUNT]) {
    totals[0] += kinetic_energy(atom, type);
    for (int axis = 0; axis < 3; axis++) totals[1 + axis] += type->inertia * (double)atom->velocity[axis];
}

// What a step must move for one atom, besides its list: the state and the site both ways, and the anchor.
enum { ATOM_BYTES_PER_STEP = 2 * (3 * sizeof(uint64_t) + 3 * sizeof(Real) + sizeof(Site)) + sizeof(Anchor) };
