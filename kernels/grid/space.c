// What the two spaces share.
#include "kernels/grid/space.h"

#include <math.h>

bool start_steps(const GridKernels *kernels, const StepContext *context, int64_t step, int64_t end, Error *error) {
    while (step < end) {
        const bool bursts = context->bursts.steps_in_pass > 1 && step > 0 && end - step >= BURST_STEPS;
        if (!(bursts ? kernels->burst : kernels->step)(context, step, error)) return false;
        step += bursts ? BURST_STEPS : 1;
    }
    return true;
}

void merge_survey(const FieldSummary *parts, int64_t part_count, int quantities, FieldSummary *summaries) {
    for (int quantity = 0; quantity < quantities; quantity++) {
        FieldSummary whole = {0, INFINITY, -INFINITY};
        for (int64_t k = 0; k < part_count; k++) {
            const FieldSummary part = parts[k * quantities + quantity];
            whole = (FieldSummary){whole.sum + part.sum, fmin(whole.least, part.least), fmax(whole.most, part.most)};
        }
        summaries[quantity] = whole;
    }
}
