#include "kernels/md/box.h"

#include <math.h>

bool box_is_tilted(const Box *box) {
    return box->edges[BOX_XY] != 0 || box->edges[BOX_XZ] != 0 || box->edges[BOX_YZ] != 0;
}

double box_volume(const Box *box) { return box->edges[BOX_LX] * box->edges[BOX_LY] * box->edges[BOX_LZ]; }

double box_measure(const Box *box) { return box->is_flat ? box->edges[BOX_LX] * box->edges[BOX_LY] : box_volume(box); }

Box box_doubled(const Box *box, const int doublings[3]) {
    Box doubled = *box;
    for (int k = 0; k < TRIANGLE_SIZE; k++) doubled.edges[k] = ldexp(box->edges[k], doublings[COLUMN_OF(k)]);
    return doubled;
}

void box_inverse(const Box *box, double inverse[TRIANGLE_SIZE]) {
    const double entries[TRIANGLE_SIZE] = TRIANGLE_INVERSE(box->edges, box_volume(box));
    for (int k = 0; k < TRIANGLE_SIZE; k++) inverse[k] = entries[k];
}

double box_width(const Box *box, int axis) {
    double inverse[TRIANGLE_SIZE];
    box_inverse(box, inverse);
    // Written so that an untilted axis gives its length exactly.
    const double length = box->edges[axis];
    if (axis == 0) return length / hypot(1, length * hypot(inverse[BOX_XY], inverse[BOX_XZ]));
    if (axis == 1) return length / hypot(1, length * inverse[BOX_YZ]);
    return length;
}

double box_least_width(const Box *box) { return fmin(box_width(box, 0), fmin(box_width(box, 1), box_width(box, 2))); }

double box_edge_length(const Box *box, int axis) {
    const double *e = box->edges;
    return axis == 0   ? e[BOX_LX]
           : axis == 1 ? hypot(e[BOX_LY], e[BOX_XY])
                       : hypot(e[BOX_LZ], hypot(e[BOX_XZ], e[BOX_YZ]));
}

double box_extent(const Box *box) {
    const double *e = box->edges;
    return fmax(e[BOX_LX] + fabs(e[BOX_XY]) + fabs(e[BOX_XZ]), fmax(e[BOX_LY] + fabs(e[BOX_YZ]), e[BOX_LZ]));
}
