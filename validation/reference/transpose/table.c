// The transpose's reference. Values are only moved, so there is no tolerance.
#include "kernels/transpose/transpose.h"
#include "validation/reference/one_shot/sampled.h"

static Expected element(const ArrayProblem *arrays, int64_t index) {
    const TransposeTask *task = (const TransposeTask *)arrays->task;
    const int64_t row = index / task->rows, column = index % task->rows; // in the result
    return (Expected){.value = input_value(arrays->task, 0, column * task->columns + row), .tolerance = 0};
}

static ReferenceLimits limits(const Problem *problem) {
    (void)problem;
    return sampled_limits(2e-8);
}

SAMPLED_REFERENCE(transpose_reference, (Formula){.element = element}, .limits = limits,
                  .choose_patch = sample_elements);
