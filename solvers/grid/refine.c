#include "solvers/grid/refine.h"

static void replace_real(const Refinement *refinement, const char *name, double value) {
    Setting *old = setting_find(refinement->group, name);
    if (old) setting_remove(old);
    setting_real_or(refinement->arena, refinement->group, name, value);
}

void shorten_steps(Refinement *refinement, double factor) {
    const GridClock *clock = &((const GridProblem *)refinement->problem)->clock;
    refinement->step_factor = factor;
    if (factor == 1) return;
    Setting *steps = setting_find(refinement->group, "steps");
    if (steps) setting_remove(steps);
    replace_real(refinement, "end_time", clock->end_time);
    // A scheme that takes only whole steps would run past the end unless its step divides it.
    const double count = ceil((double)clock->step_count * factor * (1 - 1e-12));
    replace_real(refinement, "dt", clock->last_dt == clock->dt ? clock->end_time / count : clock->dt / factor);
}

void refine_clock(Refinement *refinement, int power) { shorten_steps(refinement, pow(refinement->factor, power)); }

void keep_grid_for_file(Refinement *refinement, const char *path) {
    if (refinement->comparability.keeps_grid || !find_file_setting(setting_find(refinement->group, path))) return;
    refinement->comparability.keeps_grid = true;
    add_caveat(refinement, "%s.%s is read from a file, which exists at only one resolution.", refinement->group->name,
               path);
}
