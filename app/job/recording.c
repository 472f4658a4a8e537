#include "app/job/simulation.h"

#include "app/job/interrupt.h"
#include "app/output/tables.h"
#include "kernels/runtime/trace.h"

// However rare the rows of the series, the run is checked for finite values after this long, and after at least
// this many times the cost of a check.
#define WATCH_SECONDS 1.0
#define WATCH_COST_RATIO 50

// Judging a window early costs a write of every series. So it is done no more often than this, and a run with only the
// two windows at its ends has longer to finish first. A job that shares its GPU has few cores for the validation at its
// end, so it starts at once.
#define OFFER_SECONDS 0.5
#define SHORT_RUN_SECONDS 2.0

bool observe_checked(Simulation *simulation, double values[], Error *error) {
    const Problem *problem = simulation->job->problem;
    const double start = clock_seconds();
    if (!simulation->run.stepper->observe(simulation->run.instance, values, error)) return false;
    simulation->next_watch =
        simulation->record->seconds[PHASE_STEPS] + fmax(WATCH_SECONDS, WATCH_COST_RATIO * (clock_seconds() - start));
    if (is_sound(problem, simulation->now.step, values)) {
        simulation->sound_step = simulation->now.step;
        return true;
    }
    explain_blow_up(&simulation->run, problem, simulation->options, &simulation->snapshot, simulation->sound_step,
                    simulation->now.step, values, error);
    return false;
}

// The next step, counting the present one, at which a window starts or ends.
static int64_t next_window_edge(const Simulation *simulation, int64_t from) {
    const Plan *plan = &simulation->plan;
    if (simulation->window == plan->count) return INT64_MAX;
    const Window *window = &plan->windows[simulation->window];
    return window->first >= from ? window->first : window->last;
}

// The last step at which an instance still has every row of its series that is not yet recorded.
static int64_t next_series_read(const Simulation *simulation) {
    const int64_t depth = simulation->job->problem->series_depth;
    return depth > 0 ? simulation->recorder->series_steps + depth - 1 : INT64_MAX;
}

int64_t next_recorded_step(const Simulation *simulation) {
    return min_int64(min_int64(min_int64(simulation->next_frame, simulation->next_slices), simulation->next_row),
                     min_int64(next_window_edge(simulation, simulation->now.step + 1), next_series_read(simulation)));
}

static void check_target(const Simulation *simulation, const StageInfo *stage, const double values[]) {
    const Problem *problem = simulation->job->problem;
    const Target *target = &stage->target;
    const char *name = problem->observables[target->observable].name;
    const double value = values[target->observable];
    if (value <= target->most) {
        log_line(simulation->log, "  %s converged: %s is %.3g", stage_label(problem, stage).text, name, value);
    } else {
        simulation->record->missed_targets |= INT64_C(1) << (stage - problem->stages);
        add_note(simulation->log, simulation->job,
                 format_path("%s ended without converging: %s is %.3g, above %.3g; %s",
                             stage_label(problem, stage).text, name, value, target->most, target->cure)
                     .text);
    }
}

bool record_due(Simulation *simulation, Error *error) {
    const Job *job = simulation->job;
    const int64_t step = simulation->now.step, step_count = job->problem->step_count;
    const bool has_frame = step == simulation->next_frame, has_row = step == simulation->next_row;
    const bool is_slice_due = step == simulation->next_slices;
    const bool has_state = step == next_window_edge(simulation, step);
    const double step_seconds = simulation->record->seconds[PHASE_STEPS];
    const bool has_series = step == next_series_read(simulation);
    const StageInfo *stage = stage_at(job->problem, step);
    const bool has_target = stage && stage->target.cure && step == stage->last_step;
    if (!has_frame && !has_row && !is_slice_due && !has_state && !has_series && !has_target &&
        step_seconds < simulation->next_watch)
        return true;
    double *values = simulation->values;
    trace_phase(phase_names[PHASE_OBSERVE]);
    if (!observe_checked(simulation, values, error)) return false;
    lap(simulation, has_frame || has_row || has_series ? PHASE_OBSERVE : PHASE_VALIDATION);
    simulation->record->observations += has_frame || has_row;
    if (has_target) check_target(simulation, stage, values);

    Recorder *recorder = simulation->recorder;
    trace_phase(phase_names[PHASE_WRITE]);
    if (!record_step_series(recorder, simulation->run, step, error) ||
        (has_frame && !record_frame(recorder, simulation->run, simulation->now, values, error)) ||
        (is_slice_due && !record_slices(recorder, simulation->run, simulation->now, error)) ||
        (has_row && !record_series_row(recorder, simulation->now, values, error))) {
        return false;
    }
    if (has_frame) simulation->next_frame = cadence_next(&job->frames, step);
    if (is_slice_due) simulation->next_slices = cadence_next(&job->slices, step);
    if (has_row) simulation->next_row = cadence_next(&job->series, step);
    lap(simulation, PHASE_WRITE);

    trace_phase(phase_names[PHASE_VALIDATION]);
    bool ok = step == step_count ||
              keep_snapshot(&simulation->snapshot, simulation->run, job->problem, step, step_seconds, error);
    if (ok && has_state) {
        const Window *window = &simulation->plan.windows[simulation->window];
        if (step == window->last) simulation->window++;
        ok = record_window_state(recorder, simulation->run, *window, step, values, error);
    }
    lap(simulation, PHASE_VALIDATION);
    return ok;
}

static bool is_offer_due(const Simulation *simulation) {
    if (simulation->window == simulation->offered_windows) return false;
    const int64_t resume = simulation->record->first_step;
    const Window *newest = &simulation->plan.windows[simulation->window - 1];
    const double seconds = simulation->record->seconds[PHASE_STEPS];
    const double earliest = has_shared_device() ? 0 : simulation->plan.count > 2 ? OFFER_SECONDS : SHORT_RUN_SECONDS;
    return (resume > 0 && newest->first <= resume + 1 && resume <= newest->last) ||
           seconds >= fmax(simulation->next_offer, earliest);
}

bool offer_windows(Simulation *simulation, Error *error) {
    Recorder *recorder = simulation->recorder;
    const double seconds = simulation->record->seconds[PHASE_STEPS];
    if (simulation->now.step == simulation->job->problem->step_count) return true;
    if (is_offer_due(simulation)) {
        trace_phase(phase_names[PHASE_VALIDATION]);
        simulation->offered_windows = simulation->window;
        simulation->next_offer = seconds + OFFER_SECONDS;
        if (!record_windows_readable(recorder, simulation->window, error) ||
            (!simulation->live.is_background && !recorder_catch_up(recorder, error)))
            return false;
    }
    if (simulation->offered_windows == 0) return true;
    live_validation_advance(&simulation->live, (LiveProgress){.readable_windows = recorder->readable_windows,
                                                              .seconds_stepped = seconds,
                                                              .seconds_left = simulation->log->forecast.seconds_left});
    lap(simulation, PHASE_VALIDATION);
    return true;
}
