// The matrix product's reference: c[i][j] is the sum over l of a[i][l] b[l][j].
#include "kernels/matmul/matmul.h"
#include "validation/reference/matmul/sums.h"

static Expected element(const ArrayProblem *arrays, int64_t index) {
    const MatmulTask *task = (const MatmulTask *)arrays->task;
    const int64_t i = index / task->n, j = index % task->n;
    Sum sum = {0};
    for (int64_t l = 0; l < task->k; l++)
        add_term(&sum, input_value(arrays->task, 0, i * task->k + l) * input_value(arrays->task, 1, l * task->n + j));
    // Tensor cores truncate where other additions round. Their inputs have been rounded already.
    const double factor = has_half_inputs(arrays->problem.variant) ? 4 : 1;
    return (Expected){.value = sum.value, .tolerance = factor * sum_tolerance(arrays->task, task->k, sum)};
}

static ReferenceLimits limits(const Problem *problem) {
    return sampled_limits(4e-9 * (double)((const MatmulTask *)((const ArrayProblem *)problem)->task)->k);
}

SAMPLED_REFERENCE(matmul_reference, (Formula){.element = element}, .limits = limits, .choose_patch = sample_elements);
