// Judging all the windows of a finished result, as the file itself lists them.
#include "validation/compare/rerun.h"

// They must start at the first step, end at the last, and be in order.
static bool spans_run(const Plan *plan, int64_t step_count) {
    const Window *windows = plan->windows;
    bool is_valid = plan->count > 0 && windows[0].first == 0 && windows[plan->count - 1].last == step_count;
    for (int64_t k = 0; k < plan->count; k++)
        is_valid &= windows[k].first <= windows[k].last && (k == 0 || windows[k - 1].last <= windows[k].first);
    return is_valid;
}

static bool read_plan(hid_t file, int64_t step_count, Arena *arena, Plan *plan, Error *error) {
    int64_t words = 0;
    const int64_t *ends = h5_read_all(file, WINDOWS_PATH, ELEMENT_INT64, arena, &words, error);
    if (!ends) return false;
    *plan = (Plan){.count = words / 2, .windows = ARENA_NEW(arena, Window, words / 2)};
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < plan->count; k++) {
        const bool has_patch = h5_exists(file, window_state_path(ends[2 * k], "sites").text);
        plan->windows[k] =
            (Window){.first = ends[2 * k], .last = ends[2 * k + 1], .extent = has_patch ? EXTENT_PATCH : EXTENT_WHOLE};
    }
    if (!spans_run(plan, step_count)) return FAIL(error, WINDOWS_PATH " does not span the run");
    plan->mode = plan->windows[0].extent == EXTENT_WHOLE ? VALIDATE_WINDOWS : VALIDATE_PATCHES;
    if (!h5_exists(file, RESUMES_PATH)) return true;
    plan->resumes = h5_read_all(file, RESUMES_PATH, ELEMENT_INT64, arena, &plan->resume_count, error);
    return plan->resumes;
}

// Returns the number of windows that need not be judged again.
static int64_t take_over(Findings *findings, const Findings *early, Verdict *verdict) {
    if (!early || early->plan.count != findings->plan.count) return 0;
    int64_t count = 0;
    for (int64_t k = 0; k < findings->plan.count; k++) {
        const Window *stored = &findings->plan.windows[k], *judged = &early->plan.windows[k];
        if (stored->first == judged->first && stored->last == judged->last) findings->windows[k] = early->windows[k];
        count += findings->windows[k].is_judged;
    }
    findings->has_first_totals = early->has_first_totals;
    verdict_merge(verdict, &early->verdict);
    return count;
}

static bool rerun_the_rest(const Inspection *inspection, Findings *findings, Error *error) {
    const Plan *plan = &findings->plan;
    RerunProgress progress = {0};
    for (int64_t k = 0; k < plan->count; k++)
        progress.planned_steps += findings->windows[k].is_judged ? 0 : plan->windows[k].last - plan->windows[k].first;
    for (int64_t k = 0; k < plan->count; k++) {
        if (!findings->windows[k].is_judged &&
            !rerun_window(inspection, plan, k, &progress, &findings->windows[k], error))
            return false;
    }
    return true;
}

static bool check_totals(const Inspection *inspection, const Findings *findings, Error *error) {
    const Problem *problem = inspection->subject->problem;
    if (!has_totals_to_judge(problem, &findings->plan)) return true;
    if (can_judge_whole_state(problem, inspection->subject->reference))
        return rerun_totals(inspection, !findings->has_first_totals, true, error);
    // They are listed with no coverage, so that the verdict says what it lacks.
    for (int k = 0; k < problem->observable_count; k++)
        verdict_check(inspection->verdict, problem->observables[k].name, NAN);
    return true;
}

bool check_windows(const Inspection *inspection, Error *error) {
    const Problem *problem = inspection->subject->problem;
    Arena arena = {0};
    Plan plan;
    Findings findings;
    bool ok = read_plan(inspection->file, problem->step_count, &arena, &plan, error) &&
              findings_open(&findings, problem, &plan, &arena, error);
    if (ok) {
        const int64_t early_count = take_over(&findings, inspection->subject->findings, inspection->verdict);
        ok = rerun_the_rest(inspection, &findings, error) && check_totals(inspection, &findings, error);
        findings_conclude(&findings, problem, inspection->verdict);
        inspection->verdict->coverage.early_count = early_count;
    }
    arena_free(&arena);
    return ok;
}
