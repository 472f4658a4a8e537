// What a pass is given, and how its formulas reach the cells round one.
#pragma once

#include "kernels/grid/lane_math.h"
#include "kernels/storm/layout.h"

#ifdef __CUDACC__
typedef int32_t Index; // gpu.cu refuses a subdomain that needs more
#else
typedef int64_t Index;
#endif

DEFINE_LEVEL(Level, Weights, Real);

#define GRAVITY ((Real)STORM_GRAVITY)
#define HALF ((Real)0.5)

// A pass takes the scalars a few at a time. The first group is the water, and the rest of the pass's work goes with it.
enum { GROUP_SIZE = STORM_WATER_KINDS };

typedef struct {
    int count;
    bool is_water;
    Real *amount[GROUP_SIZE]; // in the state
    Real *ratio[GROUP_SIZE], *other_ratio[GROUP_SIZE], *source[GROUP_SIZE];
    Real has_inflow[GROUP_SIZE], inflow[GROUP_SIZE]; // the first is 0 for STORM_AS_INSIDE, and otherwise 1
} ScalarGroup;

// Every pointer is to the subdomain's cell (0, 0, 0).
typedef struct {
    Real *work[WORK_COUNT];
    Real *state[STORM_SCALARS];
    ScalarGroup scalars;
    const Real **scalar_list; // of them all, in the state; in the back end's memory
    const Real *base, *ground;
    const Level *levels;
    int64_t *outgrown;

    Index nx, ny, nz;
    Index end_x, first_y, end_y; // what to update
    Index pitch, plane;          // of the working fields; in 2-D a plane is its own neighbour
    Index state_pitch, state_level, outgrown_pitch;
    Index base_plane, base_part, ground_row;

    // R, R theta_m and R w before a sub-step, which are in the state at a stage's first.
    const Real *old_density, *old_rho_theta, *old_momentum;
    Index old_plane, old_level;

    Real inverse_spacing[2]; // the second is 0 in 2-D
    Real dt, stage_dt, tau;  // of the step, the stage and a sub-step
    Real substeps_taken;     // with this one
    Real inverse_stage_dt, inverse_substeps;
    bool is_first_substep, is_last_substep, is_first_stage, is_last_stage;
    bool is_3d, has_terrain, has_mixing, has_rough_ground;
    bool bypasses_cache; // on the CPU; see streaming.h

    Real coriolis;
    Real sideways_curvature, most_viscosity_rate; // 1 / dx^2 + 1 / dy^2, and the cap on K times that plus 1 / dz^2
    StormSide sides[2];
    int water_count;
    Index first_sponge_level;
    Real grid_motion[2], heat_flux, vapour_flux, exchange, ground_theta, least_speed;

    Real courant_limit;
    int64_t step;
    const int64_t *replay_shift;
} View;

// A cell on the GPU, and the first of a vector of them on the CPU. A vector may run past the row's last cell. What it
// computes there is garbage, and lands in padding, or in ghosts that are filled before they are read.
typedef struct {
    Index x, y, z;
    Index at;           // in a working field
    Index below, above; // the steps to its neighbours there, which are 0 at the ground and the lid
    const Level *level;
    bool has_terrain; // here, so that a kernel can make it a constant
} Cell;

POINTWISE Cell cell_at(const View *view, Index x, Index y, Index z, bool has_terrain) {
    const Cell cell = {x,
                       y,
                       z,
                       y * view->plane + z * view->pitch + x,
                       z > 0 ? -view->pitch : 0,
                       z < view->nz - 1 ? view->pitch : 0,
                       view->levels + z,
                       has_terrain};
    return cell;
}

// The neighbour along x or y.
POINTWISE Cell beside(const View *view, Cell cell, int axis, Index cells) {
    if (axis == AXIS_X)
        cell.x += cells;
    else
        cell.y += cells;
    cell.at += cells * (axis == AXIS_X ? 1 : view->plane);
    return cell;
}

// The cell itself stands for those beyond the ground and the lid.
POINTWISE Cell cell_below(const View *view, Cell cell) {
    return cell_at(view, cell.x, cell.y, cell.z - (cell.z > 0), cell.has_terrain);
}

POINTWISE Cell cell_above(const View *view, Cell cell) {
    return cell_at(view, cell.x, cell.y, cell.z + (cell.z < view->nz - 1), cell.has_terrain);
}

POINTWISE Index stride_along(const View *view, int axis) { return axis == AXIS_X ? 1 : view->plane; }

// Terms in y vanish in 2-D. The CPU skips them, but on a GPU a branch would keep their loads from joining the others.
POINTWISE bool has_axis(const View *view, int axis) { return axis == AXIS_X || LANE_COUNT == 1 || view->is_3d; }

#define FOR_EACH_SIDEWAYS_AXIS(axis) UNROLLED for (int axis = AXIS_X; axis <= AXIS_Y; axis++)

#define FOR_EACH_AXIS(axis, view)                                                                                      \
    UNROLLED for (int axis = AXIS_X; axis <= AXIS_Z; axis++) if (axis == AXIS_Z || has_axis(view, axis))

// A GPU unrolls the loop, so that the scalars' loads are in flight together.
#ifdef __CUDACC__
#define FOR_EACH_SCALAR(scalar, count)                                                                                 \
    UNROLLED for (int scalar = 0; scalar < GROUP_SIZE; scalar++) if (scalar < (count))
#else
#define FOR_EACH_SCALAR(scalar, count) NOT_UNROLLED for (int scalar = 0; scalar < (count); scalar++)
#endif

// Of what the pass does not write, or writes only from what it has read. A GPU may move such loads ahead of stores.
POINTWISE Lanes get(const Real *field, Index at) {
#ifdef __CUDACC__
    return __ldg(field + at);
#else
    return load_lanes(field + at);
#endif
}

POINTWISE void put(Real *field, Index at, Lanes value) {
#ifdef __CUDACC__
    field[at] = value;
#else
    store_lanes(field + at, value);
#endif
}

// To a field that the pass does not read.
POINTWISE void put_anew(const View *view, Real *field, Index at, Lanes value) {
#ifdef __CUDACC__
    (void)view;
    field[at] = value;
#else
    write_lanes(field + at, value, view->bypasses_cache);
#endif
}

POINTWISE Lanes work_at(const View *view, int work, Cell cell) { return get(view->work[work], cell.at); }

POINTWISE int64_t present_step(const View *view) { return view->step + (view->replay_shift ? *view->replay_shift : 0); }

POINTWISE Index state_index(const View *view, Cell cell) {
    return cell.z * view->state_level + cell.y * view->state_pitch + cell.x;
}

POINTWISE Lanes base_at(const View *view, int part, Cell cell) {
    return get(view->base, cell.y * view->base_plane + part * view->base_part + cell.z * view->pitch + cell.x);
}

POINTWISE Index ground_index(const View *view, int part, Cell cell) {
    return cell.y * view->ground_row + part * view->pitch + cell.x;
}

POINTWISE Lanes ground_at(const View *view, int part, Cell cell) {
    return get(view->ground, ground_index(view, part, cell));
}

POINTWISE Lanes density_at(const View *view, Cell cell) {
    return base_at(view, BASE_DENSITY, cell) + work_at(view, WORK_DENSITY, cell);
}

POINTWISE Lanes jacobian_at(const View *view, Cell cell) {
    return cell.has_terrain ? ground_at(view, GROUND_JACOBIAN, cell) : all_lanes(1);
}

POINTWISE Lanes inverse_jacobian_at(const View *view, Cell cell) {
    return cell.has_terrain ? ground_at(view, GROUND_INVERSE_JACOBIAN, cell) : all_lanes(1);
}

// Between two levels, on the lower face of `level`.
POINTWISE Lanes face_mean(const Level *level, Lanes below, Lanes above) {
    return below + level->upper_share * (above - below);
}

// The same for a mass flux along x or y. Each level counts by its thickness, so that mass balances in a cell round w.
POINTWISE Lanes face_mean_of_flux(const Level *level, Lanes below, Lanes above) {
    return above + level->upper_share * (below - above);
}

POINTWISE Lanes field_on_lower_face(const Real *field, Cell cell) {
    return face_mean(cell.level, get(field, cell.at + cell.below), get(field, cell.at));
}

// On the west or the south face.
POINTWISE Lanes field_on_side(const View *view, const Real *field, Cell cell, int axis) {
    return HALF * (get(field, cell.at - stride_along(view, axis)) + get(field, cell.at));
}

// At the centre, of what lies on the faces across `axis`.
POINTWISE Lanes field_between_sides(const View *view, const Real *field, Cell cell, int axis) {
    return HALF * (get(field, cell.at) + get(field, cell.at + stride_along(view, axis)));
}

POINTWISE Lanes density_on_side(const View *view, Cell cell, int axis) {
    return HALF * (density_at(view, beside(view, cell, axis, -1)) + density_at(view, cell));
}

POINTWISE Lanes density_on_lower_face(const View *view, Cell cell) {
    return face_mean(cell.level, density_at(view, cell_below(view, cell)), density_at(view, cell));
}
