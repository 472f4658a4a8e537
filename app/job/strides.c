#include "app/job/simulation.h"

#include "app/output/tables.h"
#include "kernels/runtime/trace.h"
#include <inttypes.h>

// The solver is asked for about this much work at a time, so that progress and signals are seen to.
#define STRIDE_SECONDS 0.2

// The last step of the stage that the next step belongs to.
static int64_t stage_end(const Simulation *simulation) {
    const StageInfo *stage = stage_at(simulation->job->problem, simulation->now.step + 1);
    return stage ? stage->last_step : simulation->job->problem->step_count;
}

static void report_progress(const Simulation *simulation) {
    const Problem *problem = simulation->job->problem;
    const RunRecord *record = simulation->record;
    const int64_t step = simulation->now.step, worked = step - record->first_step - record->idle_steps;
    if (worked == 0) return;
    const double done = (double)(step - record->idle_steps - simulation->past->idle_steps),
                 left = (double)(problem->step_count - (simulation->is_idle ? stage_end(simulation) : step));
    const double pace = (clock_seconds() - simulation->loop_start) / (double)worked;
    simulation->log->forecast = (Forecast){pace * left, pace * (done + left)};
    const Label daily = format_ns_per_day(nanoseconds_per_day(problem, step, record->rate));
    log_progress(simulation->log, "  step %" PRId64 " of %" PRId64 " (%.0f%%), %s %s%s%s, %s left", step,
                 problem->step_count, 100 * (double)step / (double)problem->step_count,
                 format_quantity(record->rate).text, rate_unit(problem).text, daily.text[0] ? ", " : "", daily.text,
                 format_duration(simulation->log->forecast.seconds_left).text);
}

// For the steps of a stride that were not idle.
static void count_work(Simulation *simulation, int64_t steps, double seconds) {
    const Problem *problem = simulation->job->problem;
    RunRecord *record = simulation->record;
    const double steps_per_second = (double)steps / fmax(seconds, 1e-9);
    simulation->stride =
        (int64_t)fmax(1, fmin(fmin(STRIDE_SECONDS * steps_per_second, 8 * (double)simulation->stride), 1e12));
    if (problem->stage_count > 1 && record->step <= problem->stages[problem->stage_count - 1].first_step) {
        record->earlier_work += (double)problem->site_count * (double)steps;
        record->earlier_seconds += seconds;
    }
    simulation->steady_steps += steps;
    simulation->steady_seconds += seconds;
    record->rate =
        (double)problem->site_count * (double)simulation->steady_steps / fmax(simulation->steady_seconds, 1e-9);
    if (record->step - record->first_step <= (problem->step_count - record->first_step) / 10) { // of warm-up
        simulation->steady_steps = 0;
        simulation->steady_seconds = 0;
    }
}

bool take_stride(Simulation *simulation, Error *error) {
    RunRecord *record = simulation->record;
    const int64_t from = simulation->now.step, end = stage_end(simulation);
    const int64_t due = next_recorded_step(simulation);
    const Problem *problem = simulation->job->problem;
    const int64_t cycle = problem->has_independent_steps ? problem->steps_per_cycle : 1;
    const int64_t goal =
        min_int64(min_int64(due, schedule_next_step(&simulation->schedule, from)),
                  simulation->is_idle ? end : min_int64(end, from + divide_up(simulation->stride, cycle) * cycle));
    Arrival arrival;
    trace_phase(phase_names[PHASE_STEPS]);
    if (!simulation->run.stepper->advance(simulation->run.instance, (Moment){goal, INFINITY}, &arrival, error))
        return false;
    const double seconds = lap(simulation, PHASE_STEPS);
    simulation->now = arrival.moment;
    record->step = arrival.moment.step;
    record->idle_steps += arrival.idle_steps;
    simulation->is_idle = arrival.idle_steps > 0 && record->step < end;
    if (record->step - from > arrival.idle_steps)
        count_work(simulation, record->step - from - arrival.idle_steps, seconds);
    report_progress(simulation);

    return true;
}
