#include "solvers/grid/grid.h"

#include "kernels/runtime/host.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    const GridProblem *grid;
    const GridSpace *table;
    void *space;
    StepContext context;
    int64_t step;
    double step_seconds;
} Instance;

static StepContext context_for(const GridProblem *grid, InstanceOptions options) {
    StepContext context = {.constants = grid->constants, .variant = options.variant, .threads = options.threads};
    memcpy(context.fields, grid->shapes, sizeof context.fields);
    if (grid->shape_scratch) grid->shape_scratch(grid, options, context.fields);
    return context;
}

static double bytes_of(const GridProblem *grid, const StepContext *context) {
    double bytes = 0;
    for (int k = 0; k < grid->field_count; k++) bytes += (double)field_bytes(&context->fields[k]);
    return bytes;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const GridProblem *grid = (const GridProblem *)problem;
    const StepContext context = context_for(grid, (InstanceOptions){backend, host_core_count(), problem->variant});
    return backend == BACKEND_GPU ? (MemoryNeed){.device = bytes_of(grid, &context)}
                                  : (MemoryNeed){.host = bytes_of(grid, &context)};
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (instance) instance->table->destroy(instance->space);
    free(instance);
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    const GridProblem *grid = (const GridProblem *)problem;
    const bool is_on_gpu = options.backend == BACKEND_GPU;
    const GridSpace *table = is_on_gpu ? gpu_space() : &cpu_space;
    if (!is_on_gpu && !require_bytes("host memory", memory_needed(problem, BACKEND_CPU).host, host_free_bytes(), error))
        return NULL;
    Instance *instance = table ? malloc(sizeof *instance) : NULL;
    if (!instance) {
        error_set(error, table ? "out of host memory" : "this build has no CUDA");
        return NULL;
    }
    *instance = (Instance){grid, table, .context = context_for(grid, options)};
    instance->space =
        table->create(&instance->context, grid->field_count, is_on_gpu ? grid->gpu_step : grid->cpu_step, error);
    bool ok = instance->space != NULL;
    for (int k = 0; ok && k < grid->field_count; k++) {
        if (grid->start[k]) ok = table->upload(instance->space, &instance->context.fields[k], grid->start[k], error);
    }
    if (ok) return instance;
    destroy(instance);
    return NULL;
}

static const Field *field_of(const Instance *instance, int array) {
    return &instance->context.fields[instance->grid->field_of_array[array][instance->step % 2]];
}

static bool set_state(void *opaque, const State *state, Error *error) {
    Instance *instance = opaque;
    instance->step = state->step;
    for (int array = 0; array < instance->grid->problem.array_count; array++) {
        if (state->arrays[array] &&
            !instance->table->upload(instance->space, field_of(instance, array), state->arrays[array], error))
            return false;
    }
    return true;
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    const int64_t count = max_int64(0, step_of_goal(goal, instance->grid->dt) - instance->step);
    const double start = clock_seconds();
    if (!instance->table->run(instance->space, instance->step, count, error)) return false;
    instance->step_seconds += clock_seconds() - start;
    instance->step += count;
    *arrival = arrival_at(&instance->grid->problem, instance->step, instance->grid->dt);
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    const Instance *instance = opaque;
    FieldSummary summary;
    if (!instance->table->summarise(instance->space, field_of(instance, 0), &summary, error)) return false;
    values[GRID_MEAN] = summary.sum / (double)instance->grid->problem.site_count;
    values[GRID_MINIMUM] = summary.least;
    values[GRID_MAXIMUM] = summary.most;
    return true;
}

// An array's rows are its levels.
static bool read_array(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const Instance *instance = opaque;
    const Field *field = field_of(instance, array);
    return instance->table->download(instance->space, field, first_row * field->ny, row_count * field->ny, values,
                                     error);
}

static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    const GridProblem *grid = instance->grid;
    const double cells = (double)grid->problem.site_count;
    return (Profile){cells * grid->bytes_per_cell,
                     cells * grid->operations_per_cell,
                     grid->type == ELEMENT_FLOAT64,
                     bytes_of(grid, &instance->context),
                     1,
                     {{"stencil", instance->step_seconds}}};
}

const Stepper grid_stepper = {memory_needed, create, set_state, advance, observe, read_array, profile, destroy};
