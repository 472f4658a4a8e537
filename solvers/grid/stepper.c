#include "solvers/grid/grid.h"

#include "kernels/grid/domain.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>

typedef struct {
    const GridProblem *grid;
    Domain *domain;
    int64_t step;
    double step_seconds;
} Instance;

static MemoryNeed memory_of_rank(const Problem *problem, Backend backend, int rank, int ranks) {
    const GridProblem *grid = (const GridProblem *)problem;
    const Placement placement = {
        .is_on_gpu = backend == BACKEND_GPU, .threads = host_core_count(), .rank = rank, .ranks = ranks};
    MemoryNeed need = {0};
    (void)planned_bytes(&grid->plan, grid->constants, placement, placement.is_on_gpu ? &need.device : &need.host,
                        &need.refusal);
    return need;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    return memory_of_rank(problem, backend, 0, 1);
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (instance) domain_destroy(instance->domain);
    free(instance);
}

// Running zero steps records the present state in any series.
static bool finish_loading(const Instance *instance, Error *error) {
    return domain_run(instance->domain, instance->step, 0, instance->grid->clock.dt, error);
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    const GridProblem *grid = (const GridProblem *)problem;
    const bool is_on_gpu = options.backend == BACKEND_GPU;
    const GridSpace *space = is_on_gpu ? gpu_space() : &cpu_space;
    const MemoryNeed need = memory_of_rank(problem, options.backend, comm_rank(options.comm), comm_size(options.comm));
    if (!is_on_gpu && !require_bytes("host memory", need.host, host_free_bytes(), error)) return NULL;
    if (!space) error_set(error, "this build has no CUDA");
    Instance *instance = space ? new_zeroed(sizeof *instance, error) : NULL;
    if (!instance) return NULL;
    const DomainOptions domain = {.plan = &grid->plan,
                                  .kernels = is_on_gpu ? &grid->kernels.gpu : &grid->kernels.cpu,
                                  .constants = grid->constants,
                                  .space = space,
                                  .comm = options.comm,
                                  .subdomains = options.subdomains,
                                  .variant = options.variant,
                                  .threads = options.threads};
    *instance = (Instance){.grid = grid, .domain = domain_create(domain, error)};
    if (instance->domain && finish_loading(instance, error)) return instance;
    destroy(instance);
    return NULL;
}

static int field_of(const Instance *instance, int array) {
    return instance->grid->sources[array].field[instance->step % 2];
}

static bool set_state(void *opaque, const State *state, Error *error) {
    Instance *instance = opaque;
    instance->step = state->step;
    for (int array = 0; array < instance->grid->problem.array_count; array++) {
        if (state->arrays[array] &&
            !domain_load(instance->domain, field_of(instance, array), state->arrays[array], error))
            return false;
    }
    return finish_loading(instance, error);
}

// If the job's last step has a different dt, it is run by a call of its own.
static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    const GridClock *clock = &instance->grid->clock;
    const int64_t end = step_of_goal(goal, clock->dt), last = clock->step_count - 1;
    const double start = clock_seconds();
    while (instance->step < end) {
        const bool meets_last = clock->last_dt != clock->dt && instance->step <= last;
        const int64_t next = meets_last ? min_int64(end, max_int64(last, instance->step + 1)) : end;
        if (!domain_run(instance->domain, instance->step, next - instance->step, clock_dt(clock, instance->step),
                        error))
            return false;
        instance->step = next;
    }
    instance->step_seconds += clock_seconds() - start;
    *arrival = clock_arrival(clock, instance->step);
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    const Instance *instance = opaque;
    const GridProblem *grid = instance->grid;
    const FieldSummary *summaries = domain_reduce(instance->domain, instance->step, error);
    if (!summaries) return false;
    for (int k = 0; k < grid->problem.observable_count; k++)
        values[k] = total_of(grid, grid->totals[k], summaries[grid->totals[k].quantity]);
    return true;
}

static bool read_ring(const Instance *instance, int field, int64_t first_row, int64_t row_count, char *values,
                      Error *error) {
    const Field *ring = &instance->grid->plan.fields[field].shape;
    const int64_t first = first_row % ring->ny, before_wrap = min_int64(row_count, ring->ny - first);
    return domain_read(instance->domain, field, first, before_wrap, values, error) &&
           (before_wrap == row_count || domain_read(instance->domain, field, 0, row_count - before_wrap,
                                                    values + before_wrap * ring->nx * ring->element_bytes, error));
}

static bool read_lines(void *opaque, int array, int64_t first, int64_t count, void *values, Error *error) {
    const Instance *instance = opaque;
    const ArraySource *source = &instance->grid->sources[array];
    if (source->digest)
        return source->digest(instance->grid, &grid_stepper, opaque, array, first, count, values, error);
    if (instance->grid->problem.arrays[array].roles & ROLE_SERIES)
        return read_ring(instance, field_of(instance, array), first, count, values, error);
    if (!source->is_derived && instance->grid->problem.arrays[array].rank == 1)
        return domain_read_cells(instance->domain, field_of(instance, array), first, count, values, error);
    return source->is_derived
               ? domain_derive(instance->domain, instance->step, source->quantity, first, count, values, error)
               : domain_read(instance->domain, field_of(instance, array), first, count, values, error);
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
    return (Profile){.bytes_per_step = cells * grid->bytes_per_cell / domain_steps_in_pass(instance->domain),
                     .operations_per_step = cells * grid->operations_per_cell,
                     .computes_in_double = grid->type == ELEMENT_FLOAT64,
                     .bytes_held = domain_bytes(instance->domain),
                     .phase_count = 1,
                     .phases = {{.name = "stencil", .seconds = instance->step_seconds}},
                     .subdomains = domain_subdomain_count(instance->domain),
                     .halo_seconds = domain_halo_seconds(instance->domain)};
}

const Stepper grid_stepper = {.memory_needed = memory_needed,
                              .create = create,
                              .set_state = set_state,
                              .advance = advance,
                              .observe = observe,
                              .read = read_array,
                              .profile = profile,
                              .destroy = destroy,
                              .read_lines = read_lines,
                              .memory_of_rank = memory_of_rank};
