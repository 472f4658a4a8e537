// The cpu and gpu back ends of every ArrayProblem.
#include "solvers/one_shot/array_problem.h"

#include "kernels/one_shot/device.h"
#include <stdlib.h>

typedef struct {
    OneShot shot;
    const ArrayProblem *arrays;
    const ArrayKernels *kernels;
    Workspace space;
    int64_t work_bytes;
    double planning_seconds;
    DeviceArrays *device; // NULL on the cpu
    Arena arena;
} Instance;

static int64_t input_bytes(const ArrayTask *task) {
    int64_t bytes = 0;
    for (int k = 0; k < MAX_TASK_INPUTS; k++) bytes += task->inputs[k].bytes;
    return bytes;
}

static int64_t work_bytes(const ArrayKernels *kernels, const ArrayTask *task, int method, int threads) {
    return kernels->work_bytes ? kernels->work_bytes(task, method, threads) : 0;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const ArrayProblem *arrays = (const ArrayProblem *)problem;
    const ArrayTask *task = arrays->task;
    const double own =
        (double)task->result_bytes + (double)work_bytes(backend == BACKEND_GPU ? arrays->gpu : arrays->cpu, task,
                                                        resolved_method(arrays, problem->variant), host_core_count());
    return backend == BACKEND_GPU ? (MemoryNeed){.device = (double)input_bytes(task) + own} : (MemoryNeed){.host = own};
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (!instance) return;
    if (instance->kernels->release) instance->kernels->release(&instance->space);
    device_arrays_destroy(instance->device);
    arena_free(&instance->arena);
    free(instance);
}

static bool compute(void *opaque, int64_t repeats, Error *error) {
    Instance *instance = opaque;
    if (instance->device) return device_arrays_compute(instance->device, instance->kernels, repeats, error);
    for (int64_t k = 0; k < repeats; k++) {
        if (!instance->kernels->compute(&instance->space, error)) return false;
    }
    return true;
}

static bool allocate(Instance *instance, Backend backend, Error *error) {
    Workspace *space = &instance->space;
    instance->work_bytes = work_bytes(instance->kernels, space->task, space->method, space->threads);
    if (backend == BACKEND_GPU) {
        instance->device = device_arrays_create(space, instance->work_bytes, error);
        return instance->device;
    }
    for (int k = 0; k < MAX_TASK_INPUTS; k++) space->inputs[k] = space->task->inputs[k].values;
    space->result = ARENA_NEW(&instance->arena, char, space->task->result_bytes);
    space->work = ARENA_NEW(&instance->arena, char, instance->work_bytes);
    return arena_ok(&instance->arena, error);
}

// Its time, which is mostly that of loading a library, does not grow with the problem.
static bool prepare(Instance *instance, Error *error) {
    const double start = clock_seconds();
    const bool ok = !instance->kernels->prepare || instance->kernels->prepare(&instance->space, error);
    instance->planning_seconds = clock_seconds() - start;
    return ok;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    const ArrayProblem *arrays = (const ArrayProblem *)problem;
    const int method = resolved_method(arrays, options.variant);
    if (arrays->check_method && !arrays->check_method(arrays->task, method, error)) return NULL;
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    *instance = (Instance){.shot = {.problem = problem, .compute = compute},
                           .arrays = arrays,
                           .kernels = options.backend == BACKEND_GPU ? arrays->gpu : arrays->cpu,
                           .space = {.task = arrays->task, .method = method, .threads = options.threads}};
    Workspace *space = &instance->space;
    if (options.backend == BACKEND_GPU)
        (void)snprintf(space->plan.text, sizeof space->plan.text, "%s", arrays->methods[method].name);
    if (allocate(instance, options.backend, error) && prepare(instance, error)) return instance;
    destroy(instance);
    return NULL;
}

static bool read_result(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const Instance *instance = opaque;
    const ArrayInfo *infos = instance->arrays->problem.arrays;
    const int64_t row_bytes = array_row_elements(&infos[array]) * (int64_t)element_size(infos[array].type);
    int64_t offset = first_row * row_bytes;
    for (int k = 0; k < array; k++) offset += array_elements(&infos[k]) * (int64_t)element_size(infos[k].type);
    if (instance->device) return device_arrays_read(instance->device, offset, row_count * row_bytes, values, error);
    copy_in_parallel(values, (const char *)instance->space.result + offset, row_count * row_bytes,
                     instance->space.threads);
    return true;
}

static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    const ArrayTask *task = instance->space.task;
    const double bytes = (double)(input_bytes(task) + task->result_bytes);
    return (Profile){.bytes_per_step = bytes - instance->arrays->unread_bytes,
                     .operations_per_step = instance->arrays->operations,
                     .computes_in_double = task->is_double,
                     .bytes_held = bytes + (double)instance->work_bytes,
                     .planning_seconds = instance->planning_seconds,
                     .plan = instance->space.plan};
}

const Stepper array_stepper = ONE_SHOT_STEPPER(.memory_needed = memory_needed, .create = create, .read = read_result,
                                               .profile = profile, .destroy = destroy);
