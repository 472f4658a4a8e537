#include "solvers/solver.h"

#include "solvers/support/text.h"
#include <math.h>
#include <string.h>

Label rate_unit(const Problem *problem) {
    Label label = {""};
    text_append(label.text, sizeof label.text, problem->is_one_shot ? "%ss/s" : "%s-steps/s", problem->site_name);
    return label;
}

void problem_add_note(Problem *problem, const char *note) {
    for (int k = 0; note && k < problem->note_count; k++) {
        if (strcmp(problem->notes[k], note) == 0) return;
    }
    if (note && problem->note_count < MOST_NOTES) problem->notes[problem->note_count++] = note;
}

int64_t step_of_goal(Moment goal, double dt) {
    const double steps = ceil(goal.time / dt * (1 - 1e-12)); // rounding must not add a step
    return steps < (double)goal.step ? (int64_t)steps : goal.step;
}

Arrival arrival_at(const Problem *problem, int64_t step, double dt) {
    return (Arrival){{step, (double)step * dt}, step >= problem->step_count ? STOPPED_AT_JOB_END : STOPPED_AT_GOAL};
}
