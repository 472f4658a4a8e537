// One atom's state, and its conversions to and from the coordinates that users see.
#pragma once

#include "kernels/md/engine.h"
#include "kernels/md/tables.h"
#include <math.h>
#include <string.h>

typedef struct {
    uint64_t position[3]; // fractions of the edges, in units of 2^-64
    Real velocity[3];
    uint32_t index, kind; // the index is its place in ascending id order
} Atom;

// Wraps a position into the box and adds the boundaries crossed to `image`. Along an open axis it is inside the user's
// box already, but for rounding.
POINTWISE void place_atom(Atom *atom, const MdConstants *constants, const Metric *metric, const double position[3],
                          int32_t image[3]) {
    double relative[3];
    for (int axis = 0; axis < 3; axis++) relative[axis] = position[axis] - constants->box.origin[axis];
    const double fraction[3] = TRIANGLE_TIMES(metric->inverse, relative);
    for (int axis = 0; axis < 3; axis++) {
        if (constants->box.is_open[axis]) {
            const double last = ldexp(1 - 0x1p-53, -constants->doubled[axis]);
            atom->position[axis] = (uint64_t)(0x1p64 * fmin(fmax(fraction[axis], 0.0), last));
            continue;
        }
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
    site.kind = atom->kind;
    return site;
}

POINTWISE bool is_in_rows(const Atom *atom, int64_t first, int64_t count) {
    return atom->index >= first && atom->index - first < count;
}

POINTWISE void export_exact_field(const Atom *atom, const Anchor *anchor, MdField field, uint64_t words[3]) {
    for (int axis = 0; axis < 3; axis++) {
        const double velocity = (double)atom->velocity[axis];
        words[axis] = field == FIELD_ANCHOR ? (uint64_t)anchor->fraction[axis] << 32 : atom->position[axis];
        if (field == FIELD_HALF_STEP_VELOCITY) memcpy(&words[axis], &velocity, sizeof velocity);
    }
}

// An anchor (the position at the last list build) is loaded as the atom's position, so that the neighbour lists are
// rebuilt as they were.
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

POINTWISE const TypeTerms *type_of(const MdTables *tables, const Atom *atom) {
    return &tables->types[atom->kind & TYPE_MASK];
}

// Where an engine keeps the position of each atom.
typedef struct {
    const uint64_t *words;
    int64_t atom_stride, axis_stride;
    const uint32_t *place_of_atom;
} Positions;

POINTWISE uint64_t position_of(const Positions *positions, int64_t place, int axis) {
    return positions->words[place * positions->atom_stride + axis * positions->axis_stride];
}

// The least memory traffic of a step, without any mesh: the neighbour lists, each atom's state and site read and
// written, its anchor, and the tiles of bonded terms.
static inline double bytes_of_step(const MdModel *model, double list_bytes) {
    const double atom_bytes = 2 * (3 * sizeof(uint64_t) + 3 * sizeof(Real) + sizeof(Site)) + sizeof(Anchor);
    return (model->pair_form == PAIR_EMBEDDED ? 2 : 1) * list_bytes + (double)model->atom_count * atom_bytes +
           tile_bytes(model);
}
