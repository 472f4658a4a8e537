// Points in a box.
#include "validation/reference/md/system.h"

void to_fractions(const Box *box, const double displacement[3], double fraction[3]) {
    const double *e = box->edges;
    fraction[2] = displacement[2] / e[BOX_LZ];
    fraction[1] = (displacement[1] - e[BOX_YZ] * fraction[2]) / e[BOX_LY];
    fraction[0] = (displacement[0] - e[BOX_XY] * fraction[1] - e[BOX_XZ] * fraction[2]) / e[BOX_LX];
}

void from_fractions(const Box *box, const double fraction[3], double displacement[3]) {
    const double *e = box->edges;
    displacement[0] = fraction[0] * e[BOX_LX] + fraction[1] * e[BOX_XY] + fraction[2] * e[BOX_XZ];
    displacement[1] = fraction[1] * e[BOX_LY] + fraction[2] * e[BOX_YZ];
    displacement[2] = fraction[2] * e[BOX_LZ];
}

void fractions_in_box(const Box *box, const double position[3], double fraction[3]) {
    double relative[3];
    for (int axis = 0; axis < 3; axis++) relative[axis] = position[axis] - box->origin[axis];
    to_fractions(box, relative, fraction);
}

void nearest_separation(const Box *box, const double to[3], const double from[3], double apart[3]) {
    double boxes[3], shift[3];
    for (int axis = 0; axis < 3; axis++) apart[axis] = to[axis] - from[axis];
    to_fractions(box, apart, boxes);
    for (int axis = 0; axis < 3; axis++) boxes[axis] = box->is_open[axis] ? 0 : rint(boxes[axis]);
    from_fractions(box, boxes, shift);
    for (int axis = 0; axis < 3; axis++) apart[axis] -= shift[axis];
}

void move_by_boxes(const Box *box, const double boxes[3], Particle *particle) {
    double shift[3];
    from_fractions(box, boxes, shift);
    for (int axis = 0; axis < 3; axis++) {
        particle->position[axis] += shift[axis];
        particle->image[axis] -= boxes[axis];
    }
}

void wrap_particle(const Box *box, Particle *particle) {
    double boxes[3];
    fractions_in_box(box, particle->position, boxes);
    for (int axis = 0; axis < 3; axis++) boxes[axis] = box->is_open[axis] ? 0 : -floor(boxes[axis]);
    move_by_boxes(box, boxes, particle);
}
