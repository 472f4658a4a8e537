// The box as a barostat or a deformation changes it. Lists are built and tested for staleness in the model's own box,
// where a shrunken box looks like a longer cutoff, and so a thinner skin.
#pragma once

#include "kernels/md/constants.h"
#include <math.h>

// The map from the model's box stretches every length by a factor between those of the axes, give or take this.
POINTWISE double shear_from_model(const MdConstants *constants, const double e[TRIANGLE_SIZE]) {
    if (!constants->deformation.is_on) return 0;
    const double *inverse = constants->metric.inverse;
    const double xy = e[BOX_LX] * inverse[BOX_XY] + e[BOX_XY] * inverse[BOX_LY];
    const double xz = e[BOX_LX] * inverse[BOX_XZ] + e[BOX_XY] * inverse[BOX_YZ] + e[BOX_XZ] * inverse[BOX_LZ];
    const double yz = e[BOX_LY] * inverse[BOX_YZ] + e[BOX_YZ] * inverse[BOX_LZ];
    return (fabs(xy) + fabs(xz) + fabs(yz)) / 2;
}

POINTWISE Metric metric_for(const MdConstants *constants, const double edges[TRIANGLE_SIZE]) {
    const double *e = edges, volume = e[BOX_LX] * e[BOX_LY] * e[BOX_LZ];
    Metric metric = {{0}, TRIANGLE_INVERSE(e, volume), {0}, constants->grid.stale_move_squared};
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) {
        metric.edges[k] = e[k];
        metric.site_scale[k] = (FastReal)ldexp(e[k], -SITE_BITS - constants->site_shift[COLUMN_OF(k)]);
    }
    double least = 1;
    for (int axis = 0; axis < 3; axis++) least = fmin(least, e[axis] / constants->box.edges[axis]);
    least -= shear_from_model(constants, e);
    const double move = constants->stale_move - constants->cutoff * (1 / least - 1) / 2;
    if (least < 1) metric.stale_move_squared = move > 0 ? (float)(move * move) : -1;
    return metric;
}

// Of the user's box, from the edges of the engine's.
POINTWISE double users_measure(const MdConstants *constants, const double edges[TRIANGLE_SIZE]) {
    return edges[BOX_LX] * edges[BOX_LY] * edges[BOX_LZ] * constants->measure_share;
}

// The edges of the state at `step`, from those of its force box.
POINTWISE void find_state_edges(const MdConstants *constants, const Metric *forces, int64_t step,
                                double edges[TRIANGLE_SIZE]) {
    const Deformation *deformation = &constants->deformation;
    const bool lags = deformation->is_on && step > deformation->first_step;
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) edges[k] = forces->edges[k] + (lags ? deformation->change[k] : 0);
}

// Whether the user's box must flip, after a step that has led to this force box.
POINTWISE bool must_flip(const MdConstants *constants, const Metric *forces) {
    double edges[TRIANGLE_SIZE];
    find_state_edges(constants, forces, INT64_MAX, edges);
    UNROLLED for (int k = 0; k < TRIANGLE_SIZE; k++) edges[k] = ldexp(edges[k], -constants->doubled[COLUMN_OF(k)]);
    bool must = false;
    UNROLLED for (int k = BOX_XY; k < TRIANGLE_SIZE; k++) must |=
        !constants->box.is_open[ROW_OF(k)] && fabs(edges[k]) > FLIP_TILT * edges[ROW_OF(k)];
    return must;
}

// Whether the engine must be laid out again.
POINTWISE bool has_outgrown_box(const MdConstants *constants, const Metric *metric) {
    const double shear = shear_from_model(constants, metric->edges);
    bool has = constants->deformation.shears && must_flip(constants, metric);
    for (int axis = 0; axis < 3; axis++) {
        const double stretch = metric->edges[axis] / constants->box.edges[axis];
        has |= stretch - shear < constants->least_stretch[axis] || stretch + shear > constants->most_stretch;
    }
    return has;
}
