// A pass over one row of cells on the CPU. Advection takes one variable at a time along the whole row. All of them at
// once would read about ninety rows side by side, which is more than the first-level cache and the registers hold.
#pragma once

#include "kernels/storm/step.h"

enum { TILE_VECTORS = CPU_TILE_BYTES / VECTOR_BYTES };

// The vectors from `first` up to x = `end`.
#define FOR_EACH_VECTOR(cell, view, first, end)                                                                        \
    NOT_UNROLLED for (Cell cell = (first); (cell).x < (end); (cell) = beside(view, cell, AXIS_X, LANE_COUNT))

// As find_tendencies().
POINTWISE void find_tendencies_in_row(const View *view, Cell first) {
    FOR_EACH_VECTOR(cell, view, first, view->end_x) {
        put_anew(view, view->work[WORK_TENDENCY_THETA], cell.at, theta_tendency(view, cell));
    }
    FOR_EACH_VECTOR(cell, view, first, view->end_x) {
        put_anew(view, view->work[WORK_TENDENCY_Z], cell.at, upward_tendency(view, cell));
    }
    FOR_EACH_SIDEWAYS_AXIS(axis) {
        FOR_EACH_VECTOR(cell, view, first, view->end_x) {
            put_anew(view, view->work[WORK_TENDENCY_X + axis], cell.at,
                     on_boundaries(view, cell, axis, sideways_tendency(view, cell, axis)));
        }
    }
    if (!view->is_first_stage) return;
    FOR_EACH_VECTOR(cell, view, first, view->end_x) { check_courant_numbers(view, cell); }
}

// As advect_scalars(), for a tile's width of the row.
POINTWISE void advect_scalars_in_tile(const View *view, Cell first) {
    const Index end = min_int64(view->end_x, first.x + (Index)TILE_VECTORS * LANE_COUNT);
    Real water[TILE_VECTORS * LANE_COUNT];
    FOR_EACH_VECTOR(cell, view, first, end) { put(water, cell.x - first.x, all_lanes(0)); }
    FOR_EACH_SCALAR(scalar, view->scalars.count) {
        FOR_EACH_VECTOR(cell, view, first, end) {
            const Lanes amount = advect_scalar(view, scalar, cell, reciprocal(density_at(view, cell)));
            put(water, cell.x - first.x, get(water, cell.x - first.x) + amount);
        }
    }
    if (!view->scalars.is_water) return;
    FOR_EACH_VECTOR(cell, view, first, end) {
        begin_stage(view, cell, work_at(view, WORK_DENSITY, cell), work_at(view, WORK_RHO_THETA, cell),
                    get(water, cell.x - first.x));
    }
}

POINTWISE void update_row(PassKind kind, const View *view, Cell first) {
    const int count = view->scalars.count;
    switch (kind) {
    case PASS_TENDENCIES: find_tendencies_in_row(view, first); break;
    case PASS_SCALARS:
        for (Index x = 0; x < view->end_x; x += (Index)TILE_VECTORS * LANE_COUNT)
            advect_scalars_in_tile(view, beside(view, first, AXIS_X, x));
        break;
    case PASS_LIMITER:
        FOR_EACH_SCALAR(scalar, count) {
            FOR_EACH_VECTOR(cell, view, first, view->end_x) { find_limit(view, scalar, cell); }
        }
        break;
    case PASS_STORE:
        FOR_EACH_SCALAR(scalar, count) {
            FOR_EACH_VECTOR(cell, view, first, view->end_x) {
                store_scalar(view, scalar, cell, state_index(view, cell));
            }
        }
        FOR_EACH_VECTOR(cell, view, first, view->end_x) { store_state(view, cell, 0); }
        break;
    default: FOR_EACH_VECTOR(cell, view, first, view->end_x) { update_cell(kind, view, cell, count);
        }
        break;
    }
}
