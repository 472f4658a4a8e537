#include "validation/compare/cadence.h"

#include <math.h>

// Of any step but the last, which may be shortened.
static double time_at(const Problem *problem, int64_t step) {
    const StageInfo *stage = stage_at(problem, step);
    if (!stage) return (double)step * problem->dt;
    const bool is_last = stage == problem->stages + problem->stage_count - 1;
    const double dt = is_last ? problem->dt
                              : (stage[1].first_time - stage->first_time) /
                                    (double)max_int64(1, stage->last_step - stage->first_step);
    return stage->first_time + (double)(step - stage->first_step) * dt;
}

// Rounding must not put a frame one step late.
static double intervals_by(const Cadence *cadence, int64_t step) {
    return floor(time_at(cadence->problem, step) / cadence->interval * (1 + 1e-13));
}

int64_t cadence_next(const Cadence *cadence, int64_t step) {
    const int64_t last = cadence->problem->step_count, every = cadence->every;
    if (cadence->interval == 0) return every == 0 ? last : step + min_int64(every - step % every, last - step);
    const double passed = intervals_by(cadence, step);
    int64_t low = min_int64(step + 1, last), high = last;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (intervals_by(cadence, middle) > passed) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

int64_t cadence_index(const Cadence *cadence, int64_t step) {
    if (step > 0 && cadence_next(cadence, step - 1) != step) return -1;
    int64_t index = 0;
    for (int64_t due = 0; due < step; due = cadence_next(cadence, due)) index++;
    return index;
}

bool has_slices(const Problem *problem) {
    for (int k = 0; k < problem->array_count; k++) {
        if (problem->arrays[k].roles & ROLE_SLICE) return true;
    }
    return false;
}

int64_t cadence_count(const Cadence *cadence) {
    const int64_t last = cadence->problem->step_count;
    if (cadence->interval > 0) return 1 + (int64_t)fmin((double)last, intervals_by(cadence, last - 1) + 1);
    return 1 + divide_up(last, cadence->every == 0 ? INT64_MAX : cadence->every);
}
