#include "app/timing/budget.h"

// For validation and timing together. It leaves the driver's own work room under 15%.
#define SHARE_OF_RUN 0.125

// A shorter run has the budget of one this long. A time box above the usual one stretches it in proportion.
#define SHORTEST_RUN_SECONDS 60.0
#define USUAL_BOX_SECONDS 0.5

// A headline rate gets this share of what is left, and this many time boxes in any case.
#define HEADLINE_SHARE 0.6
#define HEADLINE_BOXES 6

Budget budget_for(const Job *job, const RunRecord *record) {
    const double box = fmax(USUAL_BOX_SECONDS, setting_real(job->deck, "speedup.seconds"));
    const Setting *thorough = setting_find(job->deck, "speedup.thorough");
    // A study's figures are made of the one-core rates.
    if (thorough ? thorough->integer != 0 : setting_find(job->deck, "published") != NULL)
        return (Budget){INFINITY, box};
    double run = 0, spent = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) *(is_overhead(phase) ? &spent : &run) += record->seconds[phase];
    const double whole = SHARE_OF_RUN * fmax(run, SHORTEST_RUN_SECONDS * box / USUAL_BOX_SECONDS);
    return (Budget){clock_seconds() + whole - spent, box};
}

double budget_left(const Budget *budget) { return fmax(budget->least_seconds, budget->deadline - clock_seconds()); }

double budget_for_headline(const Budget *budget) {
    return fmax(HEADLINE_BOXES * budget->least_seconds, HEADLINE_SHARE * budget_left(budget));
}
