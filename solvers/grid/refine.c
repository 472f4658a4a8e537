#include "solvers/grid/refine.h"

void refine_clock(Refinement *refinement, int power) {
    const GridClock *clock = &((const GridProblem *)refinement->problem)->clock;
    const double factor = refinement->step_factor = pow(refinement->factor, power);
    if (factor == 1) return;
    Setting *group = refinement->group, *steps = setting_find(group, "steps"),
            *end_time = setting_find(group, "end_time");
    if (steps) setting_remove(steps);
    if (end_time) setting_remove(end_time);
    setting_real_or(refinement->arena, group, "end_time", clock->end_time);
    // A scheme that takes only whole steps would run past the end if it halved an odd number of them.
    const bool is_even = clock->last_dt == clock->dt;
    setting_find(group, "dt")->real =
        is_even && factor < 1 ? clock->end_time / ceil((double)clock->step_count * factor) : clock->dt / factor;
}

void keep_grid_for_file(Refinement *refinement, const char *path) {
    if (refinement->comparability.keeps_grid || !find_file_setting(setting_find(refinement->group, path))) return;
    refinement->comparability.keeps_grid = true;
    add_caveat(refinement, "%s.%s is read from a file, which exists at only one resolution.", refinement->group->name,
               path);
}
