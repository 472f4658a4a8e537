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
    StepContext context = {
        .constants = grid->constants, .dt = grid->clock.dt, .variant = options.variant, .threads = options.threads};
    memcpy(context.fields, grid->shapes, sizeof context.fields);
    if (grid->shape_scratch) grid->shape_scratch(grid, options, context.fields);
    return context;
}

static double bytes_of(const StepContext *context, bool is_on_gpu) {
    const Field *grid = context->fields;
    double bytes = is_on_gpu ? (double)(staged_rows(grid) * grid->nx * grid->element_bytes) : 0;
    for (int k = 0; k < MOST_FIELDS; k++) bytes += (double)field_bytes(&context->fields[k]);
    return bytes + (double)field_bytes(&context->bursts.spare);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const GridProblem *grid = (const GridProblem *)problem;
    const StepContext context = context_for(grid, (InstanceOptions){backend, host_core_count(), problem->variant});
    const double bytes = bytes_of(&context, backend == BACKEND_GPU);
    return backend == BACKEND_GPU ? (MemoryNeed){.device = bytes} : (MemoryNeed){.host = bytes};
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
    if (!table) error_set(error, "this build has no CUDA");
    Instance *instance = table ? new_zeroed(sizeof *instance, error) : NULL;
    if (!instance) return NULL;
    *instance = (Instance){grid, table, .context = context_for(grid, options)};
    instance->space = table->create(&instance->context, is_on_gpu ? &grid->kernels.gpu : &grid->kernels.cpu, error);
    bool ok = instance->space != NULL;
    for (int k = 0; ok && k < MOST_FIELDS; k++) {
        if (grid->start[k]) ok = table->upload(instance->space, &instance->context.fields[k], grid->start[k], error);
    }
    if (ok && table->run(instance->space, 0, 0, error)) return instance;
    destroy(instance);
    return NULL;
}

static const Field *field_of(const Instance *instance, int array) {
    return &instance->context.fields[instance->grid->sources[array].field[instance->step % 2]];
}

static bool set_state(void *opaque, const State *state, Error *error) {
    Instance *instance = opaque;
    instance->step = state->step;
    for (int array = 0; array < instance->grid->problem.array_count; array++) {
        if (state->arrays[array] &&
            !instance->table->upload(instance->space, field_of(instance, array), state->arrays[array], error))
            return false;
    }
    return instance->table->run(instance->space, instance->step, 0, error);
}

// The job's last step goes by itself if its length differs.
static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    const GridClock *clock = &instance->grid->clock;
    const int64_t end = step_of_goal(goal, clock->dt), last = clock->step_count - 1;
    const double start = clock_seconds();
    while (instance->step < end) {
        const bool meets_last = clock->last_dt != clock->dt && instance->step <= last;
        const int64_t next = meets_last ? min_int64(end, max_int64(last, instance->step + 1)) : end;
        instance->context.dt = clock_dt(clock, instance->step);
        if (!instance->table->run(instance->space, instance->step, next - instance->step, error)) return false;
        instance->step = next;
    }
    instance->step_seconds += clock_seconds() - start;
    *arrival = clock_arrival(clock, instance->step);
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    const Instance *instance = opaque;
    const GridProblem *grid = instance->grid;
    FieldSummary summaries[MOST_SURVEYED];
    if (!instance->table->survey(instance->space, instance->step, summaries, error)) return false;
    for (int k = 0; k < grid->problem.observable_count; k++)
        values[k] = total_of(grid, grid->totals[k], summaries[grid->totals[k].quantity]);
    return true;
}

static bool read_ring(const Instance *instance, const Field *ring, int64_t first_row, int64_t row_count, char *values,
                      Error *error) {
    const int64_t first = first_row % ring->ny, before_seam = min_int64(row_count, ring->ny - first);
    return instance->table->download(instance->space, ring, first, before_seam, values, error) &&
           (before_seam == row_count ||
            instance->table->download(instance->space, ring, 0, row_count - before_seam,
                                      values + before_seam * ring->nx * ring->element_bytes, error));
}

static bool read_lines(void *opaque, int array, int64_t first, int64_t count, void *values, Error *error) {
    const Instance *instance = opaque;
    const ArraySource *source = &instance->grid->sources[array];
    if (instance->grid->problem.arrays[array].roles & ROLE_SERIES)
        return read_ring(instance, field_of(instance, array), first, count, values, error);
    return source->is_derived
               ? instance->table->derive(instance->space, instance->step, source->quantity, first, count, values, error)
               : instance->table->download(instance->space, field_of(instance, array), first, count, values, error);
}

static bool read_array(void *instance, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const ArrayInfo *info = &((const Instance *)instance)->grid->problem.arrays[array];
    const int64_t lines_in_row = info->rank == AXIS_COUNT ? info->axes[1].length : 1;
    return read_lines(instance, array, first_row * lines_in_row, row_count * lines_in_row, values, error);
}

static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    const GridProblem *grid = instance->grid;
    const double cells = (double)grid->problem.site_count;
    return (Profile){cells * grid->bytes_per_cell / instance->context.bursts.steps_in_pass,
                     cells * grid->operations_per_cell,
                     grid->type == ELEMENT_FLOAT64,
                     bytes_of(&instance->context, instance->table != &cpu_space),
                     1,
                     {{"stencil", instance->step_seconds}}};
}

const Stepper grid_stepper = {memory_needed, create,  set_state, advance,   observe,
                              read_array,    profile, destroy,   read_lines};
