// Describes the jobs of edges.h, and hands them to the two functions declared here, which each back end defines.
#pragma once

#include "kernels/storm/edges.h"
#include "kernels/storm/view_of.h"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): a GPU's Index has 32 bits, which is faster

static bool run_ghost_job(const StepContext *context, const GhostJob *job, Error *error);
static bool run_box_job(const StepContext *context, const BoxJob *job, Error *error);

// With no fields yet.
static GhostJob ghost_job_of(const StepContext *context, const View *view) {
    const StormModel *model = &constants_of(context)->model;
    const Slab *slab = &context->slab;
    GhostJob job;
    memset(&job, 0, sizeof job);
    job.nx = view->nx, job.ny = job.end_y = view->ny, job.rows = view->nz;
    job.pitch = view->pitch, job.plane = view->plane;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        const int64_t cells = axis == AXIS_X ? view->nx : view->ny;
        for (int k = 0; k < 2 * GHOSTS; k++) {
            const int is_face = k / GHOSTS, ghost = k % GHOSTS;
            const Image image =
                image_of(model->sides[axis], is_face, cells, (ghost < LOW_GHOSTS ? 0 : cells) + ghost - LOW_GHOSTS);
            job.images[axis][is_face].source[ghost] = (Index)image.source;
            job.images[axis][is_face].sign[ghost] = (Real)image.sign;
        }
    }
    const bool is_whole = slab->owned.first == 0 && owns_last_plane(context),
               wraps = model->sides[AXIS_Y] == STORM_PERIODIC;
    job.fills_side[0] = view->is_3d && (wraps ? is_whole : slab->held.first == 0);
    job.fills_side[1] = view->is_3d && (wraps ? is_whole : owns_last_plane(context));
    return job;
}

static void add_to_ghost_job(GhostJob *job, Real *values, int reach, int face_axis) {
    job->fields[job->field_count].values = values;
    job->fields[job->field_count].reach = reach;
    job->fields[job->field_count++].face_axis = face_axis;
}

// The limiter lets in all that comes through an open side.
static void set_ghosts_to_one(Images *images) {
    for (int ghost = 0; ghost < GHOSTS; ghost++) images->sign[ghost] = 0, images->constant[ghost] = 1;
}

static bool fill_ghosts(const StepContext *context, const StormPass *pass, const View *view, Error *error) {
    if (pass->read_count == 0) return true;
    GhostJob job = ghost_job_of(context, view);
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        if (pass->kind == PASS_STORE && view->sides[axis] == STORM_OPEN) set_ghosts_to_one(&job.images[axis][0]);
    }
    for (int k = 0; k < pass->read_count; k++) {
        const GhostRead *read = &pass->reads[k];
        add_to_ghost_job(&job, origin_of(context, read->field), read->reach, read->face_axis);
        if (job.field_count < MAX_GHOST_FIELDS && k + 1 < pass->read_count) continue;
        if (!run_ghost_job(context, &job, error)) return false;
        job.field_count = 0;
    }
    return true;
}

static void set_triple(Index *triple, int64_t x, int64_t y, int64_t z) {
    triple[AXIS_X] = (Index)x, triple[AXIS_Y] = (Index)y, triple[AXIS_Z] = (Index)z;
}

// Between the state's last faces across an axis, if it has them, and a working field, in which `working` is the first
// of them.
static bool copy_last_faces(const StepContext *context, const View *view, int axis, Real *working, bool is_loading,
                            Error *error) {
    const Field *faces = &context->fields[STORM_EAST_FACE + axis];
    if (!faces->values) return true;
    const Index first_y = axis == AXIS_X ? view->first_y : 0;
    Real *in_state = (Real *)faces->values + first_y * faces->pitch;
    working += first_y * view->plane;
    BoxJob job;
    memset(&job, 0, sizeof job);
    job.to = is_loading ? working : in_state, job.from = is_loading ? in_state : working;
    set_triple(job.count, faces->nx, axis == AXIS_X ? view->end_y - first_y : 1, view->nz);
    set_triple(is_loading ? job.to_stride : job.from_stride, 1, view->plane, view->pitch);
    set_triple(is_loading ? job.from_stride : job.to_stride, 1, faces->pitch, faces->pitch * faces->ny);
    return run_box_job(context, &job, error);
}

static bool copy_open_sides(const StepContext *context, const View *view, bool is_loading, Error *error) {
    Real *const *momenta = view->work + (is_loading ? WORK_START_X : WORK_MOMENTUM_X);
    return copy_last_faces(context, view, AXIS_X, momenta[AXIS_X] + view->nx, is_loading, error) &&
           copy_last_faces(context, view, AXIS_Y, momenta[AXIS_Y] + view->ny * view->plane, is_loading, error);
}

static bool add_release(const StepContext *context, const View *view, const StormSource *source, Error *error) {
    const Slab *slab = &context->slab;
    const int64_t first_y = max_int64(source->first[AXIS_Y], slab->owned.first),
                  end_y = min_int64(source->end[AXIS_Y], slab->owned.end);
    if (first_y >= end_y) return true;
    BoxJob job;
    memset(&job, 0, sizeof job);
    job.to = origin_of(context, scalar_field(&constants_of(context)->model, (int)source->scalar, SCALAR_SOURCE)) +
             (first_y - slab->held.first) * view->plane + source->first[AXIS_Z] * view->pitch + source->first[AXIS_X];
    set_triple(job.count, source->end[AXIS_X] - source->first[AXIS_X], end_y - first_y,
               source->end[AXIS_Z] - source->first[AXIS_Z]);
    set_triple(job.to_stride, 1, view->plane, view->pitch);
    job.rate = (Real)source->rate;
    job.first_step = source->first_step - view->step, job.end_step = source->end_step - view->step;
    job.replay_shift = context->replay_shift;
    return run_box_job(context, &job, error);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
