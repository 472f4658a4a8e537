// Stretching and shearing at set rates, as in docs/md-shapes.md.
#include "validation/reference/md/system.h"

#include <string.h>

// Each particle keeps its fractions of the edges.
static void carry_to_box(System *system, const Box *box) {
    for (Particle *p = system->particles; p < system->particles + system->count; p++) {
        double fraction[3];
        fractions_in_box(&system->model.box, p->position, fraction);
        from_fractions(box, fraction, p->position);
        for (int axis = 0; axis < 3; axis++) p->position[axis] += box->origin[axis];
    }
    system->model.box = *box;
}

// The present box, with the edges of `steps` later and the origin of the state at `step`.
static Box box_after(const System *system, int steps, int64_t step) {
    const DeformationState *state = &system->deformation;
    Box box = system->model.box;
    for (int k = 0; k < TRIANGLE_SIZE; k++) box.edges[k] += steps * state->change[k];
    for (int axis = 0; axis < 3; axis++)
        box.origin[axis] =
            state->origin[axis] - state->change[axis] / 2 * (double)(step - system->model.deformation.first_step);
    return box;
}

// Edge `edge` loses whole multiples of edge `other`, if the tilt between them has passed half of that.
static void flip(System *system, int tilt, int edge, int other) {
    double *edges = system->model.box.edges, *change = system->deformation.change;
    if (system->model.box.is_open[other] || fabs(edges[tilt]) <= FLIP_TILT * edges[other]) return;
    const double count = round(edges[tilt] / edges[other]);
    edges[tilt] -= count * edges[other];
    change[tilt] -= count * change[other];
    if (other == 1) {
        edges[BOX_XZ] -= count * edges[BOX_XY];
        change[BOX_XZ] -= count * change[BOX_XY];
    }
    for (Particle *p = system->particles; p < system->particles + system->count; p++)
        p->image[other] += count * p->image[edge];
}

void deform_box(System *system) {
    const Box next = box_after(system, 1, system->step + 1);
    carry_to_box(system, &next);
    if (!system->model.deformation.shears) return;
    flip(system, BOX_YZ, 2, 1);
    flip(system, BOX_XZ, 2, 0);
    flip(system, BOX_XY, 1, 0);
}

bool in_force_box(System *system, ForceWork *work, void *context, Error *error) {
    const Deformation *deformation = &system->model.deformation;
    if (!deformation->is_on || system->step <= deformation->first_step) return work(system, context, error);
    Arena scratch = {0};
    double *positions = ARENA_NEW(&scratch, double, 3 * system->count);
    if (!arena_ok(&scratch, error)) return false;
    const Box present = system->model.box, earlier = box_after(system, -1, system->step - 1);
    for (int64_t i = 0; i < system->count; i++)
        memcpy(positions + 3 * i, system->particles[i].position, sizeof(double[3]));
    carry_to_box(system, &earlier);
    const bool ok = work(system, context, error);
    system->model.box = present;
    for (int64_t i = 0; i < system->count; i++)
        memcpy(system->particles[i].position, positions + 3 * i, sizeof(double[3]));
    arena_free(&scratch);
    return ok;
}
