#include "solvers/grid/clock.h"

#include "solvers/io/text/text.h"
#include <string.h>

// The share of the stability limit that a default step takes. The rest is room for the flow to speed up.
#define SAFETY 0.8

// A remainder under this share of a step is added to the step before it.
#define SLIVER 0.01

// A remainder under this share of a step comes from the rounding of a running sum.
#define ROUNDING_SLIVER 1e-5

#define MAX_SUMMED_STEPS 1e9

void check_clock(const Setting *group, Faults *faults) {
    if (setting_find(group, "steps") && setting_find(group, "end_time"))
        setting_fault(faults, setting_find(group, "steps"), "and \"end_time\" say the same thing; remove one");
}

static bool is_whole(double steps) { return fabs(steps - round(steps)) <= 1e-13 * steps; }

// A step that divides the time between frames, and `end_time` too if one at least half as long does.
static double dt_between_frames(double longest, double interval, const Setting *end_time) {
    enum { MAX_TRIES = 1000 };
    const double fewest = ceil(interval / longest);
    for (int more = 0; end_time && more <= fmin(fewest, MAX_TRIES); more++) {
        if (is_whole(end_time->real / interval * (fewest + more))) return interval / (fewest + more);
    }
    return interval / fewest;
}

// It divides the time between frames, or else a round period, so that runs to different round times take the same
// steps.
static double default_dt(ClockRule rule, const Setting *end_time, const Setting *interval) {
    const double longest = fmin(SAFETY * rule.limit, rule.accurate_dt > 0 ? rule.accurate_dt : INFINITY);
    if (interval && !(end_time && interval->real >= end_time->real))
        return dt_between_frames(longest, interval->real, end_time);
    const double decade = pow(10, ceil(log10(8 * longest)));
    const double period = decade <= 100 ? decade : 3600 >= 8 * longest ? 3600 : fmax(decade, 86400);
    const double dt = period / ceil(period / longest);
    return !end_time || is_whole(end_time->real / dt) ? dt : end_time->real / ceil(end_time->real / longest);
}

static GridClock summed_clock(double dt, double end_time) {
    GridClock clock = {dt, dt, end_time, 0};
    for (double time = 0; time < end_time; clock.step_count++) {
        if (time + dt > end_time) clock.last_dt = end_time - time;
        time += clock.last_dt;
    }
    return clock;
}

static GridClock with_sliver_joined(GridClock clock) {
    if (clock.step_count < 2 || clock.last_dt >= ROUNDING_SLIVER * clock.dt) return clock;
    return (GridClock){.dt = clock.dt,
                       .last_dt = clock.dt + clock.last_dt,
                       .end_time = clock.end_time,
                       .step_count = clock.step_count - 1,
                       .sliver = clock.last_dt};
}

static GridClock clock_until(double dt, double end_time, Ending ending) {
    const double steps = end_time / dt;
    if (ending == ENDS_RUNNING_SUM) return summed_clock(dt, end_time);
    if (ending == ENDS_JOINED_SUM) return with_sliver_joined(summed_clock(dt, end_time));
    if (is_whole(steps))
        return (GridClock){.dt = dt, .last_dt = dt, .end_time = end_time, .step_count = llround(steps)};
    if (ending == ENDS_AFTER) return even_clock(dt, (int64_t)ceil(steps));
    const double count = fmax(1, ceil(steps - SLIVER));
    return (GridClock){
        .dt = dt, .last_dt = end_time - (count - 1) * dt, .end_time = end_time, .step_count = (int64_t)count};
}

// Rounded down, so that the number shown is itself allowed.
static double shown_limit(double limit) {
    const double unit = pow(10, floor(log10(limit)) - 3);
    return floor(limit / unit) * unit;
}

bool load_clock(Setting *group, ClockRule rule, Arena *arena, Faults *faults, Problem *problem, GridClock *clock) {
    const Setting *end_time = setting_find(group, "end_time"), *steps = setting_find(group, "steps");
    if (!problem->time_unit) problem->time_unit = "s"; // a solver without units has set "1"
    const char *unit = strcmp(problem->time_unit, "s") == 0 ? " s" : "";
    if (!end_time && !steps) {
        setting_fault(faults, group, "\"end_time\" is missing; add it%s, or add \"steps\"",
                      unit[0] ? " in seconds" : "");
        return false;
    }
    if (!(rule.limit > 1e-30 && rule.limit < 1e30)) {
        setting_fault(faults, group, "the longest stable step is %g s; check the units of the sizes and speeds",
                      rule.limit);
        return false;
    }
    const bool takes_usual = rule.usual_dt > 0 && rule.usual_dt <= rule.limit;
    const Setting *frames = setting_find(group->parent, "output.interval"),
                  *slices = setting_find(group->parent, "output.slice_interval");
    const Setting *interval = slices && !(frames && frames->real < slices->real) ? slices : frames;
    const double dt =
        setting_real_or(arena, group, "dt", takes_usual ? rule.usual_dt : default_dt(rule, end_time, interval));
    if (dt > rule.limit) {
        setting_fault(faults, setting_find(group, "dt"),
                      "%g s is unstable; the limit is %.4g s, so lower it or remove it", dt, shown_limit(rule.limit));
        return false;
    }
    const double most_steps =
        rule.ending == ENDS_RUNNING_SUM || rule.ending == ENDS_JOINED_SUM ? MAX_SUMMED_STEPS : MAX_STEPS;
    if (end_time && end_time->real / dt > most_steps) {
        setting_fault(faults, end_time, "needs %.3g steps of %g%s, and the most is %g; lower it", end_time->real / dt,
                      dt, unit, most_steps);
        return false;
    }
    *clock = end_time ? clock_until(dt, end_time->real, rule.ending) : even_clock(dt, steps->integer);
    problem->step_count = clock->step_count;
    problem->is_last_step_special = clock->last_dt != clock->dt;
    problem->dt = clock->dt;
    if (end_time && clock->end_time != end_time->real) {
        setting_note(group, "dt does not divide end_time, so the run ends at %.10g%s", clock->end_time, unit);
    }
    return true;
}

Arrival clock_arrival(const GridClock *clock, int64_t step) {
    const int64_t past_end = step - clock->step_count;
    double time = (double)step * clock->dt;
    if (past_end >= 0) time = clock->end_time + (double)past_end * clock->dt;
    if (past_end == -1 && clock->last_dt != clock->dt) time = clock->end_time - clock->last_dt;
    return (Arrival){.moment = {step, time}, .stop = past_end >= 0 ? STOPPED_AT_JOB_END : STOPPED_AT_GOAL};
}
