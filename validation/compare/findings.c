#include "validation/compare/findings.h"

bool findings_open(Findings *findings, const Problem *problem, const Plan *plan, Arena *arena, Error *error) {
    *findings = (Findings){.plan = *plan,
                           .windows = ARENA_NEW(arena, WindowFinding, plan->count),
                           .verdict.checks = ARENA_NEW(arena, Check, most_checks(problem))};
    return arena_ok(arena, error);
}

// Judged windows that share a step make one stretch. Gives the next at or after window `*index`, and moves past it.
static bool next_stretch(const Findings *findings, int64_t *index, Stretch *stretch) {
    const Plan *plan = &findings->plan;
    while (*index < plan->count && !findings->windows[*index].is_judged) ++*index;
    if (*index == plan->count) return false;
    *stretch = (Stretch){.first = plan->windows[*index].first, .last = plan->windows[*index].first};
    while (*index < plan->count && findings->windows[*index].is_judged && plan->windows[*index].first == stretch->last)
        stretch->last = plan->windows[(*index)++].last;
    return true;
}

static void list_stretches(const Findings *findings, Coverage *coverage) {
    Stretch stretch;
    int64_t count = 0;
    for (int64_t index = 0; next_stretch(findings, &index, &stretch);) count++;
    const int64_t stride = max_int64(1, divide_up(count, MAX_LISTED_STRETCHES - 1));
    for (int64_t index = 0, k = 0; next_stretch(findings, &index, &stretch); k++) {
        if (k % stride == 0 || k == count - 1) coverage->stretches[coverage->stretch_count++] = stretch;
    }
}

static bool is_in_judged_window(const Findings *findings, int64_t step) {
    for (int64_t k = 0; k < findings->plan.count; k++) {
        const Window *window = &findings->plan.windows[k];
        if (findings->windows[k].is_judged && window->first <= step && step <= window->last) return true;
    }
    return false;
}

void findings_conclude(const Findings *findings, const Problem *problem, Verdict *verdict) {
    const Plan *plan = &findings->plan;
    const double whole = (double)problem->site_count * (double)max_int64(1, problem->step_count);
    Coverage *coverage = &verdict->coverage;
    *coverage = (Coverage){.step_count = problem->step_count};
    double site_steps = 0, lost = 0;
    int64_t reached = 0;
    for (int64_t k = 0; k < plan->count; k++) {
        if (!findings->windows[k].is_judged) continue;
        coverage->window_count++;
        site_steps += findings->windows[k].site_steps;
        lost += findings->windows[k].lost;
        coverage->longest_gap = max_int64(coverage->longest_gap, plan->windows[k].first - reached);
        reached = plan->windows[k].last;
    }
    for (int64_t k = 0; k < plan->resume_count; k++)
        coverage->resume_count += is_in_judged_window(findings, plan->resumes[k]);
    coverage->share = (site_steps - lost) / whole;
    list_stretches(findings, coverage);

    verdict->mode =
        validation_mode_names[site_steps == whole && plan->mode == VALIDATE_WINDOWS ? VALIDATE_FULL : plan->mode];
    for (Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        if (!isnan(check->coverage)) continue;
        check->coverage = check->has_judged ? coverage->share : 0;
        if (!check->has_judged) check_name_worst(check, "no window could judge it");
    }
}

int64_t findings_last_sound_step(const Findings *findings) {
    for (int64_t k = findings->failed_window - 1; k >= 0; k--) {
        if (findings->windows[k].is_judged) return findings->plan.windows[k].last;
    }
    return -1;
}
