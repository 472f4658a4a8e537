// The cpu and gpu back ends behind the solver table.
#include "solvers/md/engine_box.h"

#include "kernels/md/many_body/potential.h"
#include "kernels/md/many_body/read_shares.h"
#include "kernels/md/terms/mesh_plan.h"
#include "solvers/md/protocol/deformation.h"
#include <stdlib.h>
#include <string.h>

// A pair inside the cutoff, counted once, takes 8 for the distance and 9 to apply its force to both atoms. The rest is
// for the force itself. An atom takes two kicks and a drift.
enum { OPERATIONS_PER_ATOM = 18, OPERATIONS_PER_CHARGED_PAIR = 20 };
static const int operations_per_pair[] = {[PAIR_LJ] = 17 + 7, [PAIR_CURVES] = 17 + 12, [PAIR_EMBEDDED] = 17 + 36};

static const MdEngine *engine_for(const Problem *problem, Backend backend) {
    return backend == BACKEND_GPU ? md_gpu_engine(problem->precision) : md_cpu_engine(problem->precision);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const MdEngine *table = engine_for(problem, backend);
    const MdProblem *md = (const MdProblem *)problem;
    const MdModel model = md_engine_model(md, &md->model);
    const double bytes = table ? table->bytes_needed(&model) : 0;
    return backend == BACKEND_GPU ? (MemoryNeed){.device = bytes} : (MemoryNeed){.host = bytes};
}

static void destroy(void *opaque) {
    MdInstance *instance = opaque;
    if (instance) instance->table->destroy(instance->engine);
    free(instance);
}

static bool has_layout(const MdInstance *instance, int stage, const double list_edges[TRIANGLE_SIZE]) {
    bool has = instance->engine && stage == instance->stage;
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        has &= list_edges[k] == instance->model.box.edges[k] &&
               instance->deformation.change[k] == instance->model.deformation.change[k];
    return has;
}

// The state is in the user's terms.
static bool load(MdInstance *instance, int stage, const double list_edges[TRIANGLE_SIZE],
                 const double force_edges[TRIANGLE_SIZE], const MdState *state, Error *error) {
    if (instance->engine) {
        const MdStatus status = md_status(instance);
        instance->step_seconds += status.step_seconds, instance->list_seconds += status.list_seconds;
    }
    instance->deformation = state->deformation;
    if (!has_layout(instance, stage, list_edges)) {
        instance->table->destroy(instance->engine);
        instance->stage = stage;
        instance->model = md_model_of_stage(instance->md, stage, list_edges);
        memcpy(instance->model.deformation.change, state->deformation.change, sizeof state->deformation.change);
        instance->engine_model = md_engine_model(instance->md, &instance->model);
        instance->engine = instance->table->create(&instance->engine_model, instance->options, error);
    }
    instance->idle_steps = 0;
    Arena arena = {0};
    MdState own = *state;
    const bool ok = instance->engine && md_to_engine_state(instance, force_edges, &arena, &own, error) &&
                    instance->table->load(instance->engine, &own, error);
    arena_free(&arena);
    return ok;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    const MdProblem *md = (const MdProblem *)problem;
    const MdEngine *table = engine_for(problem, options.backend);
    if (!table) error_set(error, "this build has no CUDA");
    MdInstance *instance = table ? new_zeroed(sizeof *instance, error) : NULL;
    if (!instance) return NULL;
    *instance = (MdInstance){
        .md = md, .table = table, .options = {.threads = options.threads, .reduction = (Reduction)options.variant}};
    const MdState start = md_start_state(md);
    if (load(instance, 0, start.edges, start.edges, &start, error)) return instance;
    destroy(instance);
    return NULL;
}

static bool set_state(void *opaque, const State *state, Error *error) {
    MdInstance *instance = opaque;
    MdState unpacked = md_unpack_state(instance->md, state);
    const Resting *resting = state->arrays[MD_RESTING];
    if (resting) unpacked.barostat = resting->half_step;
    const double *stored_edges = state->arrays[MD_FORCE_EDGES];
    double force_edges[TRIANGLE_SIZE];
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        force_edges[k] =
            stored_edges ? stored_edges[k] : unpacked.edges[k] - (state->step > 0 ? unpacked.deformation.change[k] : 0);
    const bool ok = load(instance, md_stage_at(instance->md, state->step), resting ? resting->list_edges : force_edges,
                         force_edges, &unpacked, error);
    instance->step_seconds = instance->list_seconds = 0;
    return ok;
}

// Returns NULL on failure.
static void *read_whole(const MdInstance *instance, MdField field, Arena *arena, Error *error) {
    const int64_t count = instance->model.atom_count;
    void *values = arena_alloc(arena, 3 * count, field == FIELD_IMAGE ? sizeof(int32_t) : sizeof(double));
    return arena_ok(arena, error) && md_read_field(instance, field, 0, count, values, error) ? values : NULL;
}

static bool begin_next_stage(MdInstance *instance, Error *error) {
    const MdStatus status = md_status(instance);
    const int stage = instance->stage + 1;
    Arena arena = {0};
    MdState state = {.step = status.step};
    const Box box = md_state_box(instance);
    memcpy(state.edges, box.edges, sizeof state.edges);
    memcpy(state.origin, box.origin, sizeof state.origin);
    state.deformation = md_begin_deformation(&instance->md->stages[stage], box.origin, box.edges);
    double *velocity = read_whole(instance, FIELD_VELOCITY, &arena, error);
    if (velocity && instance->md->stages[stage].sets_velocities) md_stage_velocities(instance->md, stage, velocity);
    if (velocity && instance->md->stages[stage].removes_drift) {
        Atoms atoms = instance->md->atoms;
        atoms.velocity = velocity;
        remove_drift(&atoms, &instance->model);
    }
    state.velocity = velocity;
    state.position = velocity ? read_whole(instance, FIELD_POSITION, &arena, error) : NULL;
    state.image = state.position ? read_whole(instance, FIELD_IMAGE, &arena, error) : NULL;
    const bool ok = state.image && load(instance, stage, state.edges, state.edges, &state, error);
    arena_free(&arena);
    return ok;
}

static bool lay_out_again(MdInstance *instance, Error *error) {
    const MdStatus status = md_status(instance);
    Arena arena = {0};
    MdState state = {.step = status.step, .thermostat = status.thermostat, .barostat = status.barostat};
    memcpy(state.baths, status.baths, sizeof state.baths);
    md_force_edges(instance, state.edges);
    uint64_t *fractions = read_whole(instance, FIELD_FRACTION, &arena, error);
    state.exact[0] = state.exact[1] = fractions;
    state.exact[2] = fractions ? read_whole(instance, FIELD_HALF_STEP_VELOCITY, &arena, error) : NULL;
    int32_t *images = state.exact[2] ? read_whole(instance, FIELD_IMAGE, &arena, error) : NULL;
    if (images) md_flip_box(instance, state.edges, fractions, images);
    state.image = images;
    state.deformation = instance->deformation;
    const bool ok = images && load(instance, instance->stage, state.edges, state.edges, &state, error);
    arena_free(&arena);
    return ok;
}

// Within the present stage. Steps past the end of the job are for timing, so they are never idle.
static bool advance_towards(MdInstance *instance, int64_t goal, int64_t *idle_steps, Error *error) {
    const MdStatus status = md_status(instance);
    const int64_t last = instance->md->stages[instance->stage].last_step;
    if (status.minimiser.has_converged != 0 && status.step < last) {
        instance->idle_steps += min_int64(goal, last) - status.step;
        *idle_steps += min_int64(goal, last) - status.step;
        return true;
    }
    const bool is_last_stage = instance->stage + 1 == instance->md->stage_count;
    return instance->table->advance(instance->engine,
                                    (is_last_stage ? goal : min_int64(goal, last)) - instance->idle_steps, error) &&
           md_check_status(instance, true, error) &&
           (!md_status(instance).has_outgrown_box || lay_out_again(instance, error));
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    MdInstance *instance = opaque;
    const int64_t goal_step = md_step_of_goal(instance->md, goal);
    int64_t idle_steps = 0;
    while (md_status(instance).step < goal_step) {
        const bool is_at_boundary = md_stage_at(instance->md, md_status(instance).step + 1) != instance->stage;
        if ((is_at_boundary && !begin_next_stage(instance, error)) ||
            !advance_towards(instance, goal_step, &idle_steps, error))
            return false;
        if (md_arrival_at(instance->md, md_status(instance).step).stop == STOPPED_AT_STAGE_END) break;
    }
    *arrival = md_arrival_at(instance->md, md_status(instance).step);
    arrival->idle_steps = idle_steps;
    return true;
}

static bool read_array(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    MdInstance *instance = opaque;
    return array < MD_BOX_EDGES ? md_read_field(instance, (MdField)array, first_row, row_count, values, error)
                                : md_read_drive(instance, array, first_row, row_count, values, error);
}

bool md_view(void *opaque, MdView *view, Error *error) {
    const MdInstance *instance = opaque;
    if (!instance->table->view(instance->engine, view, error)) return false;
    view->box = md_state_box(instance);
    return true;
}

bool md_view_forces(void *opaque, MdView *view, Error *error) {
    if (!md_view(opaque, view, error)) return false;
    md_force_edges(opaque, view->box.edges);
    return true;
}

bool md_read_shares(void *opaque, double *shares, Error *error) {
    const MdInstance *instance = opaque;
    const Precision precision = instance->md->problem.precision;
    ReadShares *read =
        (instance->table == md_cpu_engine(precision) ? md_cpu_share_reader : md_gpu_share_reader)(precision);
    return read(instance->engine, shares, error);
}

// Spreading and gathering, and a real transform each way.
static double mesh_operations(const MdModel *model) {
    const MeshPlan plan = mesh_of_model(model);
    const double points = plan.points[0] * plan.points[1] * plan.points[2];
    return 6 * pow(plan.order, 3) * (double)model->atom_count + 5 * points * log2(points);
}

static Profile profile(void *opaque) {
    const MdInstance *instance = opaque;
    const MdModel *model = &instance->model;
    if (!instance->engine) return (Profile){0};
    const MdStatus status = md_status(instance);
    const bool has_charges = model->coulomb.charge;
    const double of_pair =
        model->many_body ? model->many_body->operations_per_pair : operations_per_pair[model->pair_form];
    return (Profile){
        .bytes_per_step = status.bytes_per_step,
        .operations_per_step = (of_pair + has_charges * OPERATIONS_PER_CHARGED_PAIR) * instance->pairs_inside +
                               OPERATIONS_PER_ATOM * (double)model->atom_count +
                               (has_charges ? mesh_operations(model) : 0),
        .computes_in_double = instance->md->problem.precision == PRECISION_DOUBLE,
        .bytes_held = status.bytes_held,
        .phase_count = 2,
        .phases = {{"forces_and_motion", instance->step_seconds + status.step_seconds},
                   {"neighbour_lists", instance->list_seconds + status.list_seconds}},
    };
}

const Stepper md_stepper = {
    .memory_needed = memory_needed,
    .create = create,
    .set_state = set_state,
    .advance = advance,
    .observe = md_observe,
    .read = read_array,
    .profile = profile,
    .destroy = destroy,
};
