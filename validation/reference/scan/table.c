// The prefix sum's reference: one serial loop, which carries its own rounding errors along and adds them back.
#include "kernels/scan/scan.h"
#include "validation/reference/matmul/sums.h"

// How many roundings of the terms' magnitude the sum of the first `count` may be off by.
static double roundings(const ArrayProblem *arrays, double count) {
    const double of_tree = fmin(count, 24), cub_tiles = count / 1024, cpu_chunks = count / 65536;
    // The cpu back end adds serially within pieces and between chunks, which shows only in double precision.
    const double of_cpu = arrays->task->is_double ? biased_roundings(fmin(count, 640) + cpu_chunks) : 0;
    return of_tree + of_cpu + (arrays->problem.variant == SCAN_CUB ? biased_roundings(cub_tiles) : 0);
}

static bool elements(const ArrayProblem *arrays, const Patch *patch, int threads, Expected *expected, Error *error) {
    (void)threads, (void)error;
    const ScanTask *task = (const ScanTask *)arrays->task;
    const int32_t *integers = arrays->task->inputs[0].values; // whose sums are exact, being below 2^53
    const double roundoff = task->is_integer ? 0 : unit_roundoff(arrays->task);
    double sum = 0, lost = 0, magnitude = 0;
    int64_t added = 0;
    for (int64_t k = 0; k < (patch ? patch->count : task->count); k++) {
        for (const int64_t end = (patch ? patch->sites[k] : k) + task->is_inclusive; added < end; added++) {
            const double term = task->is_integer ? integers[added] : input_value(arrays->task, 0, added);
            const double next = sum + term, of_term = next - sum;
            lost += (sum - (next - of_term)) + (term - of_term); // Knuth's two-sum
            sum = next;
            magnitude += fabs(term);
        }
        expected[k] =
            (Expected){.value = sum + lost, .tolerance = roundings(arrays, (double)added) * roundoff * magnitude};
    }
    return true;
}

static ReferenceLimits limits(const Problem *problem) {
    (void)problem;
    ReferenceLimits result = sampled_limits(2e-8);
    result.patch_computes_all_sites = true;
    return result;
}

SAMPLED_REFERENCE(scan_reference, (Formula){.elements = elements}, .limits = limits, .choose_patch = sample_elements);
