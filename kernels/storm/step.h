// The host's side of a pass, which both back ends share: it fills ghosts, points a View at the fields, and hands the
// work to the functions declared here, which each back end defines.
#pragma once

#include "kernels/storm/acoustic.h"
#include "kernels/storm/edges.h"
#include "kernels/storm/microphysics.h"
#include "kernels/storm/scalars.h"
#include "kernels/storm/sources.h"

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
static bool run_ghost_job(const StepContext *context, const GhostJob *job, Error *error);
static bool run_box_job(const StepContext *context, const BoxJob *job, Error *error);
static bool set_address(const StepContext *context, const Real **place, const Real *address, Error *error);

static inline const StormConstants *constants_of(const StepContext *context) {
    return (const StormConstants *)context->constants;
}

// Cell (0, 0, 0) of a field in the working layout.
static inline Real *origin_of(const StepContext *context, int field) {
    Real *values = (Real *)context->fields[field].values;
    return values ? values + constants_of(context)->lead : NULL;
}

static inline bool owns_last_plane(const StepContext *context) {
    return context->slab.owned.end == context->slab.grid_length;
}

static inline bool takes_scalars(PassKind kind) {
    return kind == PASS_LOAD || kind == PASS_SOURCES || kind == PASS_SCALARS || kind == PASS_LIMITER ||
           kind == PASS_STORE;
}

static ScalarGroup scalar_group(const StepContext *context, int stage, int first, int count, bool is_water) {
    const StormModel *model = &constants_of(context)->model;
    ScalarGroup group;
    memset(&group, 0, sizeof group);
    group.count = count;
    group.is_water = is_water;
    for (int k = 0; k < count; k++) {
        group.amount[k] = (Real *)context->fields[STORM_SCALARS + first + k].values;
        group.ratio[k] = origin_of(context, scalar_field(model, first + k, SCALAR_RATIO + stage % 2));
        group.other_ratio[k] = origin_of(context, scalar_field(model, first + k, SCALAR_OTHER_RATIO - stage % 2));
        group.source[k] = origin_of(context, scalar_field(model, first + k, SCALAR_SOURCE));
    }
    return group;
}

enum { LARGEST_CACHED_FIELD = 8 << 20 }; // in bytes; a step has over forty

static void set_fields(const StepContext *context, View *view) {
    const StormConstants *constants = constants_of(context);
    const StormModel *model = &constants->model;
    const Field *grid = context->fields, *outgrown = &context->fields[work_field(model, OUTGROWN_COLUMNS)];
    for (int k = 0; k < WORK_COUNT; k++) view->work[k] = origin_of(context, work_field(model, k));
    for (int k = 0; k < STORM_SCALARS; k++) view->state[k] = (Real *)context->fields[k].values;
    if (!model->terrain) view->work[WORK_RISE] = view->work[WORK_MOMENTUM_Z];
    view->nx = view->end_x = (Index)grid->nx, view->ny = (Index)grid->ny, view->nz = (Index)grid->nz;
    view->first_y = (Index)(context->slab.owned.first - context->slab.held.first);
    view->end_y = (Index)(context->slab.owned.end - context->slab.held.first);
    view->bypasses_cache = field_bytes(grid) > LARGEST_CACHED_FIELD;
    view->pitch = (Index)constants->pitch;
    view->plane = is_3d(model) ? (Index)constants->plane : 0;
    view->state_pitch = (Index)grid->pitch, view->state_level = (Index)(grid->pitch * grid->ny);
    view->base = origin_of(context, work_field(model, TABLE_BASE));
    view->base_plane = model->terrain && is_3d(model) ? (Index)constants->base_plane : 0;
    view->base_part = view->nz * view->pitch;
    view->ground_row = GROUND_COUNT * view->pitch;
    view->ground = origin_of(context, work_field(model, TABLE_GROUND)) +
                   (LOW_GHOSTS + context->slab.held.first) * view->ground_row;
    view->levels = (const Level *)context->fields[work_field(model, TABLE_LEVELS)].values;
    view->scalar_list = (const Real **)context->fields[work_field(model, SCALAR_LIST)].values;
    view->outgrown = (int64_t *)outgrown->values, view->outgrown_pitch = (Index)outgrown->pitch;
}

static void set_physics(const StormConstants *constants, double dt, View *view) {
    const double largest_diffusion_number = 0.4;
    const StormModel *model = &constants->model;
    const StormSurface *surface = &model->surface;
    const double dx = model->spacing[AXIS_X], dy = model->spacing[AXIS_Y];
    view->inverse_spacing[AXIS_X] = (Real)(1 / dx);
    view->inverse_spacing[AXIS_Y] = is_3d(model) ? (Real)(1 / dy) : 0;
    view->is_3d = is_3d(model), view->has_terrain = model->terrain != NULL, view->has_mixing = model->has_mixing;
    view->has_rough_ground = surface->roughness > 0;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) view->sides[axis] = model->sides[axis];
    view->water_count = model->water_count;
    view->coriolis = (Real)model->coriolis;
    view->sideways_curvature = (Real)(1 / (dx * dx) + 1 / (dy * dy));
    view->most_viscosity_rate = (Real)(largest_diffusion_number / ((double)INVERSE_PRANDTL * dt));
    view->first_sponge_level = (Index)constants->first_sponge_level;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) view->grid_motion[axis] = (Real)surface->grid_motion[axis];
    view->heat_flux = (Real)surface->heat_flux, view->vapour_flux = (Real)surface->vapour_flux;
    view->exchange = (Real)surface->exchange, view->ground_theta = (Real)surface->theta;
    view->least_speed = (Real)surface->least_speed;
    view->courant_limit = (Real)model->courant_limit;
}

static void set_moment(const StepContext *context, const StormPass *pass, View *view) {
    const int substeps = substeps_of_stage(&constants_of(context)->model, pass->stage);
    const double stage_dt = context->dt / (STAGES - pass->stage);
    view->dt = (Real)context->dt, view->stage_dt = (Real)stage_dt, view->tau = (Real)(stage_dt / substeps);
    view->inverse_stage_dt = (Real)(1 / stage_dt), view->inverse_substeps = (Real)(1.0 / substeps);
    view->substeps_taken = (Real)(pass->substep + 1);
    view->is_first_stage = pass->stage == 0, view->is_last_stage = pass->stage == STAGES - 1;
    view->is_first_substep = pass->substep == 0, view->is_last_substep = pass->substep == substeps - 1;
    if (pass->substep % 2) {
        Real *impulse = view->work[WORK_NEXT_IMPULSE];
        view->work[WORK_NEXT_IMPULSE] = view->work[WORK_IMPULSE];
        view->work[WORK_IMPULSE] = impulse;
    }
    const bool is_first = view->is_first_substep;
    view->old_density = is_first ? view->state[STORM_DENSITY] : view->work[WORK_DENSITY];
    view->old_rho_theta = is_first ? view->state[STORM_RHO_THETA] : view->work[WORK_RHO_THETA];
    view->old_momentum = is_first ? view->state[STORM_MOMENTUM_Z] : view->work[WORK_MOMENTUM_Z];
    view->old_plane = is_first ? view->state_pitch : view->plane;
    view->old_level = is_first ? view->state_level : view->pitch;
    if (pass->stage == 0 && (pass->kind == PASS_VELOCITIES || pass->kind == PASS_TENDENCIES)) {
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
            view->work[WORK_MOMENTUM_X + axis] = view->work[WORK_START_X + axis];
    }
}

// A pass that updates faces includes the last ones of open sides. Strains have no ghosts, and are found all round.
static void extend_to_last_faces(const StepContext *context, PassKind kind, View *view) {
    const StormSide *sides = constants_of(context)->model.sides;
    const bool is_on_faces =
        kind == PASS_VELOCITIES || kind == PASS_TENDENCIES || kind == PASS_SLOPED_MOMENTA || kind == PASS_MOMENTA;
    view->end_x += kind == PASS_STRAINS || (is_on_faces && sides[AXIS_X] == STORM_OPEN);
    if (view->is_3d)
        view->end_y += kind == PASS_STRAINS || (is_on_faces && sides[AXIS_Y] == STORM_OPEN && owns_last_plane(context));
}

static View view_of(const StepContext *context, int64_t step) {
    View view;
    memset(&view, 0, sizeof view);
    set_fields(context, &view);
    set_physics(constants_of(context), context->dt, &view);
    view.scalars = scalar_group(context, 0, 0, view.water_count, true);
    view.step = step, view.replay_shift = context->replay_shift;
    return view;
}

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
