#include "validation/reference/one_shot/sampled.h"

#include "kernels/runtime/philox.h"
#include <stdlib.h>

enum { RANDOM_RUNS = 2048, RUN_LENGTH = 8, EDGE_LENGTH = 160, RANDOM_ON_FACE = 256 };

typedef struct {
    OneShot shot;
    Formula formula;
    const Patch *patch;
    int threads;
    Expected *expected;
    Arena arena;
} Sampled;

// Of the arrays before `array`.
static int64_t elements_before(const Problem *problem, const Patch *patch, int array) {
    int64_t count = 0;
    for (const ArrayInfo *info = problem->arrays; info < problem->arrays + array; info++)
        count += patch && info->per_site ? patch->count * info->per_site : array_elements(info);
    return count;
}

// The least time for a site also bounds the memory of a whole rerun.
ReferenceLimits sampled_limits(double seconds_per_site) {
    return (ReferenceLimits){.horizon = 1,
                             .window_steps = 1,
                             .patch_steps = 1,
                             .seconds_per_site_step = fmax(seconds_per_site, 2e-7),
                             .patch_reads_all_sites = true};
}

static int64_t random_below(uint64_t seed, int64_t draw, int64_t end) {
    const RandomBits bits = random_bits(seed, 0, draw, 0);
    return (int64_t)(((uint64_t)bits.word[0] << 32 | bits.word[1]) % (uint64_t)end);
}

bool sample_elements(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch, Error *error) {
    (void)run;
    const ArrayInfo *result = &problem->arrays[0];
    const int64_t sites = problem->site_count;
    int64_t *keys = ARENA_NEW(arena, int64_t, RANDOM_RUNS *RUN_LENGTH + MAX_AXES * 2 * (EDGE_LENGTH + RANDOM_ON_FACE));
    if (!arena_ok(arena, error)) return false;
    int64_t count = 0, stride = 1;
    for (int axis = result->rank - 1; axis >= 0; stride *= result->axes[axis--].length) {
        const int64_t length = result->axes[axis].length;
        for (int64_t k = 0; k < min_int64(EDGE_LENGTH, length); k++)
            keys[count++] = k * stride, keys[count++] = sites - 1 - k * stride;
        for (int k = 0; k < RANDOM_ON_FACE; k++) {
            const int64_t site = random_below(request.seed, count, sites);
            const int64_t on_first_face = site - site / stride % length * stride;
            keys[count++] = on_first_face, keys[count++] = on_first_face + (length - 1) * stride;
        }
    }
    for (int k = 0; k < RANDOM_RUNS; k++) {
        const int64_t first = random_below(request.seed, count, sites);
        for (int64_t site = first; site < min_int64(first + RUN_LENGTH, sites); site++) keys[count++] = site;
    }
    for (int64_t k = 0; k < count; k++) keys[k] *= 2; // all are in the core
    return patch_from_keys(keys, count, arena, patch, error);
}

static bool compute(void *opaque, int64_t repeats, Error *error) {
    const Sampled *sampled = opaque;
    const ArrayProblem *arrays = (const ArrayProblem *)sampled->shot.problem;
    const Patch *patch = sampled->patch;
    const int64_t count = elements_before(&arrays->problem, patch, 1);
    for (int64_t repeat = 0; repeat < repeats; repeat++) {
        if (sampled->formula.elements) {
            if (!sampled->formula.elements(arrays, patch, sampled->threads, sampled->expected, error)) return false;
            continue;
        }
#pragma omp parallel for schedule(static) num_threads(sampled->threads) if (count > 1000)
        for (int64_t k = 0; k < count; k++)
            sampled->expected[k] = sampled->formula.element(arrays, patch ? patch->sites[k] : k);
    }
    return true;
}

void *sampled_create(const Problem *problem, Formula formula, const Patch *patch, int threads, Error *error) {
    Sampled *sampled = new_zeroed(sizeof *sampled, error);
    if (!sampled) return NULL;
    *sampled = (Sampled){
        .shot = {.problem = problem, .compute = compute}, .formula = formula, .patch = patch, .threads = threads};
    sampled->expected = ARENA_NEW(&sampled->arena, Expected, elements_before(problem, patch, problem->array_count));
    if (arena_ok(&sampled->arena, error)) return sampled;
    sampled_destroy(sampled);
    return NULL;
}

MemoryNeed sampled_memory(const Problem *problem, Backend backend) {
    (void)backend;
    return (MemoryNeed){.host = (double)elements_before(problem, NULL, problem->array_count) * sizeof(Expected)};
}

// As a back end, the reference always has its reals in double precision.
bool sampled_read(void *instance, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    (void)error;
    const Sampled *sampled = instance;
    const ArrayInfo *info = &sampled->shot.problem->arrays[array];
    const int64_t row = array_row_elements(info);
    const Expected *from = sampled->expected + elements_before(sampled->shot.problem, NULL, array) + first_row * row;
    for (int64_t k = 0; k < row_count * row; k++) {
        if (info->type == ELEMENT_INT64) {
            ((int64_t *)values)[k] = (int64_t)from[k].value;
        } else if (info->type == ELEMENT_INT32) {
            ((int32_t *)values)[k] = (int32_t)from[k].value;
        } else {
            ((double *)values)[k] = from[k].value;
        }
    }
    return true;
}

bool sampled_expect(void *judge, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    (void)error;
    const Sampled *sampled = judge;
    const int64_t first = elements_before(sampled->shot.problem, sampled->patch, array);
    const int64_t count = elements_before(sampled->shot.problem, sampled->patch, array + 1) - first;
    if (array == 0 && sampled->formula.summarise)
        sampled->formula.summarise((const ArrayProblem *)sampled->shot.problem, stored, sampled->expected + count);
    for (int64_t k = 0; k < count; k++)
        expected[k] = sampled->expected[first + k].value, tolerance[k] = sampled->expected[first + k].tolerance;
    return true;
}

Profile sampled_profile(void *instance) {
    return (Profile){.computes_in_double = true, .bytes_held = (double)((const Sampled *)instance)->arena.bytes};
}

void sampled_destroy(void *instance) {
    if (instance) arena_free(&((Sampled *)instance)->arena);
    free(instance);
}
