// The passes of a step, and the ghosts that each needs. A field's ghosts are asked for once after each time that it is
// written, by the first pass that reads them.
#include "kernels/storm/layout.h"

typedef struct {
    StormConstants *constants;
    const StormModel *model;
    Arena *arena;
    GridPlan *plan;
    int stage;
} Planner;

static void add_pass(const Planner *planner, PassKind kind, int substep) {
    StormConstants *constants = planner->constants;
    StormPass *passes = arena_extend(planner->arena, constants->passes, constants->pass_count, sizeof *passes);
    if (!passes) return;
    passes[constants->pass_count++] = (StormPass){.kind = kind, .stage = planner->stage, .substep = substep};
    constants->passes = passes;
}

static void declare_read(const Planner *planner, int pass, int field, int reach) {
    GridPlan *plan = planner->plan;
    FieldRead *reads = arena_extend(planner->arena, plan->reads, plan->read_count, sizeof *reads);
    if (!reads) return;
    reads[plan->read_count++] = (FieldRead){.pass = pass, .field = {field, field}, .reach = reach};
    plan->reads = reads;
}

// To the newest pass.
static void add_read(const Planner *planner, int field, int reach, int face_axis) {
    const int index = planner->constants->pass_count - 1;
    if (index < 0) return;
    StormPass *pass = &planner->constants->passes[index];
    GhostRead *reads = arena_extend(planner->arena, pass->reads, pass->read_count, sizeof *reads);
    if (!reads) return;
    reads[pass->read_count++] = (GhostRead){.field = field, .reach = reach, .face_axis = face_axis};
    pass->reads = reads;
    declare_read(planner, index, field, reach);
}

static void read_centres(const Planner *planner, int work, int reach) {
    add_read(planner, work_field(planner->model, work), reach, AT_CENTRES);
}

static void read_faces(const Planner *planner, int along_x, int reach) {
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++)
        add_read(planner, work_field(planner->model, along_x + axis), reach, axis);
}

static void read_scalars(const Planner *planner, int work, int reach) {
    for (int scalar = 0; scalar < scalar_count(planner->model); scalar++)
        add_read(planner, scalar_field(planner->model, scalar, work), reach, AT_CENTRES);
}

static void add_slow_passes(const Planner *planner) {
    const StormModel *model = planner->model;
    const bool is_first = planner->stage == 0, mixes = is_first && model->has_mixing;
    add_pass(planner, PASS_VELOCITIES, 0);
    read_centres(planner, WORK_DENSITY, 1);
    read_faces(planner, is_first ? WORK_START_X : WORK_MOMENTUM_X, 1);

    add_pass(planner, mixes ? PASS_STRAINS : is_first ? PASS_SOURCES : PASS_TENDENCIES, 0);
    read_faces(planner, WORK_VELOCITY_X, LOW_GHOSTS);
    read_centres(planner, WORK_VELOCITY_Z, LOW_GHOSTS);
    read_centres(planner, WORK_THETA, LOW_GHOSTS);
    read_scalars(planner, SCALAR_RATIO + planner->stage % 2, LOW_GHOSTS);
    read_centres(planner, model->terrain ? WORK_RISE : WORK_MOMENTUM_Z, 1);
    read_centres(planner, WORK_DRY_SHARE, 1);
    read_centres(planner, WORK_OTHER_PRESSURE, 1);
    if (model->terrain) read_centres(planner, WORK_MOIST_DENSITY, 1);

    if (mixes) {
        add_pass(planner, PASS_VISCOSITY, 0);
        add_pass(planner, PASS_SOURCES, 0);
        read_centres(planner, WORK_VISCOSITY, 1);
    }
    if (is_first) add_pass(planner, PASS_TENDENCIES, 0);
}

static void add_substeps(const Planner *planner) {
    const int count = substeps_of_stage(planner->model, planner->stage);
    for (int substep = 0; substep < count; substep++) {
        add_pass(planner, planner->model->terrain ? PASS_SLOPED_MOMENTA : PASS_SUBSTEP, substep);
        read_centres(planner, WORK_IMPULSE + substep % 2, 1);
        if (planner->model->terrain) {
            add_pass(planner, PASS_SUBSTEP, substep);
            read_faces(planner, WORK_MOMENTUM_X, 1);
        } else if (substep == 0) {
            read_faces(planner, WORK_TENDENCY_X, 1);
        }
    }
    add_pass(planner, PASS_MOMENTA, count - 1);
    read_centres(planner, WORK_IMPULSE_SUM, 1);
    add_pass(planner, PASS_MEAN_RISE, 0);
    read_faces(planner, WORK_VELOCITY_X, 1);
}

static void add_last_passes(const Planner *planner) {
    const StormModel *model = planner->model;
    if (scalar_count(model) > 0) add_pass(planner, PASS_LIMITER, 0);
    add_pass(planner, PASS_STORE, 0);
    read_scalars(planner, SCALAR_OTHER_RATIO, 1);
    if (model->microphysics == STORM_KESSLER) add_pass(planner, PASS_KESSLER, 0);
    if (model->microphysics == STORM_EXACT_CLOUD) {
        add_pass(planner, PASS_EXACT_CLOUD, 0);
        read_centres(planner, WORK_DENSITY, 1);
    }
}

static void declare_quantity_reads(const Planner *planner) {
    const StormModel *model = planner->model;
    for (int field = 0; field < work_field(model, 0); field++) {
        const FieldPlan *own = &planner->plan->fields[field];
        const bool moves = field == STORM_DENSITY || field == STORM_MOMENTUM_X || field == STORM_MOMENTUM_Y ||
                           field == STORM_EAST_FACE;
        if (own->placement == FIELD_SPLIT) declare_read(planner, PASS_QUANTITIES, field, moves);
    }
    declare_read(planner, PASS_QUANTITIES, work_field(model, OUTGROWN_COLUMNS), 0);
    if (model->sides[AXIS_Y] == STORM_OPEN)
        declare_read(planner, PASS_QUANTITIES, work_field(model, WORK_NORTH_FACE), 1);
}

bool plan_storm_passes(StormConstants *constants, Arena *arena, GridPlan *plan) {
    Planner planner = {.constants = constants, .model = &constants->model, .arena = arena, .plan = plan};
    add_pass(&planner, PASS_LOAD, 0);
    for (int stage = 0; stage < STAGES; stage++) {
        planner.stage = stage;
        add_slow_passes(&planner);
        add_substeps(&planner);
        if (stage < STAGES - 1) add_pass(&planner, PASS_SCALARS, 0);
    }
    add_last_passes(&planner);
    declare_quantity_reads(&planner);
    plan->pass_count = constants->pass_count;
    return arena->failed_bytes == 0;
}
