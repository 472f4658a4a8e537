#include "app/timing/budget.h"

#define SHARE_OF_RUN 0.125

// For a run of under eight seconds. A time box above the usual one stretches it in proportion.
#define LEAST_SECONDS 1.0
#define USUAL_BOX_SECONDS 0.5

// Leaves room for several thread counts, the GPU, the ceilings and the one-core rates.
#define BOXES_IN_BUDGET 16

Budget budget_for(const Job *job, const RunRecord *record) {
    const double box = setting_real(job->deck, "speedup.seconds");
    const double start = clock_seconds() - record->seconds[PHASE_TIMING]; // the last state has been copied already
    const Setting *thorough = setting_find(job->deck, "speedup.thorough");
    // A study's figures are made of the one-core rates.
    if (thorough ? thorough->integer != 0 : setting_find(job->deck, "published") != NULL)
        return (Budget){.start = start, .seconds = INFINITY, .box_seconds = box};
    const double seconds = fmax(SHARE_OF_RUN * own_seconds(record), LEAST_SECONDS * fmax(1, box / USUAL_BOX_SECONDS));
    return (Budget){.start = start, .seconds = seconds, .box_seconds = fmin(box, seconds / BOXES_IN_BUDGET)};
}

double budget_until(const Budget *budget, double share) {
    return fmax(0, budget->start + share * budget->seconds - clock_seconds());
}
