// The host's side of a pass, which both back ends share: it fills ghosts, points a View at the fields, and hands the
// work to the functions declared here, which each back end defines.
#pragma once

#include "kernels/storm/acoustic.h"
#include "kernels/storm/edge_jobs.h"
#include "kernels/storm/microphysics.h"
#include "kernels/storm/scalars.h"
#include "kernels/storm/sources.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): a GPU's Index has 32 bits, which is faster

// For a pass that updates every cell on its own. `count` is that of the view's scalars.
POINTWISE void update_cell(PassKind kind, const View *view, Cell cell, int count) {
    switch (kind) {
    case PASS_LOAD: load_state(view, cell, count); break;
    case PASS_VELOCITIES: find_velocities(view, cell); break;
    case PASS_STRAINS: find_strains(view, cell); break;
    case PASS_VISCOSITY: find_viscosity(view, cell); break;
    case PASS_SOURCES: find_sources(view, cell, count); break;
    case PASS_TENDENCIES: find_tendencies(view, cell); break;
    case PASS_SLOPED_MOMENTA: find_sloped_momenta(view, cell); break;
    case PASS_MOMENTA: find_momenta(view, cell); break;
    case PASS_SCALARS: advect_scalars(view, cell, count); break;
    case PASS_LIMITER: find_limits(view, cell, count); break;
    case PASS_STORE: store_state(view, cell, count); break;
    default: adjust_exact_cloud(view, cell); break;
    }
}

// Over x from 0 to the view's `end_x`, and its planes.
static bool run_kernel(const StepContext *context, PassKind kind, const View *view, Error *error);
static bool set_address(const StepContext *context, const Real **place, const Real *address, Error *error);

static inline bool takes_scalars(PassKind kind) {
    return kind == PASS_LOAD || kind == PASS_SOURCES || kind == PASS_SCALARS || kind == PASS_LIMITER ||
           kind == PASS_STORE;
}

static bool run_pass(const StepContext *context, int64_t step, int index, Error *error) {
    const StormModel *model = &constants_of(context)->model;
    const StormPass *pass = &constants_of(context)->passes[index];
    View view = view_of(context, step);
    set_moment(context, pass, &view);
    extend_to_last_faces(context, pass->kind, &view);
    view.scalars = scalar_group(context, pass->stage, 0, model->water_count, true);
    bool ok = fill_ghosts(context, pass, &view, error) && run_kernel(context, pass->kind, &view, error);
    for (int first = model->water_count; ok && takes_scalars(pass->kind) && first < scalar_count(model);
         first += GROUP_SIZE) {
        view.scalars =
            scalar_group(context, pass->stage, first, (int)min_int64(GROUP_SIZE, scalar_count(model) - first), false);
        ok = run_kernel(context, pass->kind, &view, error);
    }
    for (int64_t k = 0; ok && pass->kind == PASS_SOURCES && k < model->source_count; k++)
        ok = add_release(context, &view, &model->sources[k], error);
    return ok && ((pass->kind != PASS_LOAD && pass->kind != PASS_STORE) ||
                  copy_open_sides(context, &view, pass->kind == PASS_LOAD, error));
}

// It also comes before the first step, and so gives the base state its ghosts and lists the scalars.
static bool finish_steps(const StepContext *context, int64_t step, Error *error) {
    const View view = view_of(context, step);
    for (int k = 0; k < scalar_count(&constants_of(context)->model); k++) {
        if (!set_address(context, view.scalar_list + k, (const Real *)context->fields[STORM_SCALARS + k].values, error))
            return false;
    }
    GhostJob job = ghost_job_of(context, &view);
    job.rows = BASE_COUNT * view.nz, job.plane = view.base_plane;
    if (view.base_plane == 0) job.end_y = 1, job.fills_side[0] = job.fills_side[1] = false;
    add_to_ghost_job(&job, origin_of(context, work_field(&constants_of(context)->model, TABLE_BASE)), 1, AT_CENTRES);
    return run_ghost_job(context, &job, error) &&
           copy_last_faces(context, &view, AXIS_Y, view.work[WORK_NORTH_FACE] + (view.ny - 1) * view.plane, true,
                           error);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
