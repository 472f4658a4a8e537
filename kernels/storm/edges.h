// The small jobs between passes, which touch single numbers: ghosts, the last faces of open sides, and releases.
#pragma once

#include "kernels/storm/view.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): a GPU's Index has 32 bits, which is faster

enum { MAX_GHOST_FIELDS = 16 };

// Ghost g of an axis is cell g - LOW_GHOSTS before the first, and those from LOW_GHOSTS on follow the last.
typedef struct {
    Index source[GHOSTS];
    Real sign[GHOSTS], constant[GHOSTS]; // a ghost is sign * its source + constant
} Images;

typedef struct {
    struct {
        Real *values;
        int reach, face_axis;
    } fields[MAX_GHOST_FIELDS];
    int field_count;
    Images images[2][2]; // along x and y, of centres and of faces
    Index nx, ny, rows;  // of a plane
    Index pitch, plane;
    Index end_y;        // the planes that need ghosts along x
    bool fills_side[2]; // whether the ghost planes before the first and after the last are the grid's own
} GhostJob;

POINTWISE Index ghost_place(int ghost, Index cells) {
    return ghost < LOW_GHOSTS ? ghost - LOW_GHOSTS : cells + (ghost - LOW_GHOSTS);
}

// Beyond an open side it includes one more, since the last face is one past the last cell.
POINTWISE bool is_within_reach(int ghost, int reach) {
    return ghost >= LOW_GHOSTS - reach && ghost <= LOW_GHOSTS + reach;
}

POINTWISE void fill_ghost_of_row(const GhostJob *job, int field, Index y, Index row, int ghost) {
    const Images *images = &job->images[AXIS_X][job->fields[field].face_axis == AXIS_X];
    Real *values = job->fields[field].values + y * job->plane + row * job->pitch;
    values[ghost_place(ghost, job->nx)] = images->sign[ghost] * values[images->source[ghost]] + images->constant[ghost];
}

// It reads no ghost along x, and so need not wait for those. `x` runs over them too.
POINTWISE void fill_in_ghost_plane(const GhostJob *job, int field, int ghost, Index row, Index x) {
    const int face_axis = job->fields[field].face_axis;
    const Images *across = &job->images[AXIS_Y][face_axis == AXIS_Y],
                 *along = &job->images[AXIS_X][face_axis == AXIS_X];
    Real *values = job->fields[field].values + row * job->pitch, sign = across->sign[ghost];
    Index source = x;
    if (x < 0 || x >= job->nx) {
        const Index x_ghost = x < 0 ? x + LOW_GHOSTS : x - job->nx + LOW_GHOSTS;
        source = along->source[x_ghost];
        sign *= along->sign[x_ghost];
    }
    values[ghost_place(ghost, job->ny) * job->plane + x] =
        sign * values[across->source[ghost] * job->plane + source] + across->constant[ghost];
}

POINTWISE bool needs_ghost_plane(const GhostJob *job, int field, int ghost) {
    return job->fills_side[ghost >= LOW_GHOSTS] && is_within_reach(ghost, job->fields[field].reach);
}

// Copies a sheet of numbers, or adds `rate` to a box of them during some steps.
typedef struct {
    Real *to;
    const Real *from; // NULL to add
    Index count[AXIS_COUNT], to_stride[AXIS_COUNT], from_stride[AXIS_COUNT];
    Real rate;
    int64_t first_step, end_step; // counted from the step that is enqueued
    const int64_t *replay_shift;
} BoxJob;

POINTWISE void update_in_box(const BoxJob *job, Index x, Index y, Index z) {
    Real *to = job->to + x * job->to_stride[AXIS_X] + y * job->to_stride[AXIS_Y] + z * job->to_stride[AXIS_Z];
    const int64_t shift = job->replay_shift ? *job->replay_shift : 0;
    if (job->from) {
        *to = job->from[x * job->from_stride[AXIS_X] + y * job->from_stride[AXIS_Y] + z * job->from_stride[AXIS_Z]];
    } else if (shift >= job->first_step && shift < job->end_step) {
        *to += job->rate;
    }
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
