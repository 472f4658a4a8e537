// Points a View at a subdomain's fields, and sets it for a pass.
#pragma once

#include "kernels/storm/mixing.h"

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
        group.has_inflow[k] = model->inflow[first + k] == STORM_AS_INSIDE ? 0 : 1;
        group.inflow[k] = (Real)model->inflow[first + k];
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
