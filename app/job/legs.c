#include "app/job/simulation.h"

#include "app/output/extension.h"
#include "app/output/provenance.h"
#include "kernels/runtime/trace.h"
#include <inttypes.h>

// Fetching frames, planning and the later tiles' arithmetic were done within other phases.
RunRecord tally(const Simulation *simulation) {
    RunRecord record = *simulation->record;
    const Recorder *recorder = simulation->recorder;
    double *seconds = record.seconds;
    if (simulation->run.instance) record.profile = simulation->run.stepper->profile(simulation->run.instance);
    const double in_read = fmin(record.profile.seconds_in_read, recorder->read_seconds);
    seconds[PHASE_WRITE] -= recorder->read_seconds;
    record.disk_seconds = seconds[PHASE_WRITE] - recorder->queue.waited_seconds + recorder->queue.writing_seconds;
    seconds[PHASE_TRANSFER] = recorder->read_seconds - in_read;
    seconds[PHASE_PLANNING] = record.profile.planning_seconds;
    seconds[PHASE_START] -= record.profile.planning_seconds;
    if (record.profile.tile_count > 1)
        record.rate = (double)simulation->job->problem->site_count * (double)simulation->job->problem->step_count /
                      (seconds[PHASE_STEPS] + record.profile.seconds_in_read);
    seconds[PHASE_STEPS] += in_read;
    record_add_past(&record, simulation->past);
    return record;
}

// The windows that have begun, and unless one of them reaches the step, the first state of the next leg's.
static bool note_windows(const Simulation *simulation, Arena *arena, Checkpoint *checkpoint, Error *error) {
    const Job *job = simulation->job;
    const int64_t step = simulation->now.step;
    Plan *begun = &checkpoint->begun;
    *begun = simulation->plan;
    while (begun->count > 0 && begun->windows[begun->count - 1].first >= step) begun->count--;
    checkpoint->has_failed = simulation->live.has_failed && step < job->problem->step_count;
    if (checkpoint->has_failed) checkpoint->failed_window = simulation->findings->failed_window;
    checkpoint->has_opening = begun->count > 0 && begun->windows[begun->count - 1].last < step;
    return !checkpoint->has_opening || (window_begin(simulation->run, job->problem, job->entry->reference,
                                                     plan_window_from(&job->plan, step, job->problem->step_count),
                                                     job_patch_seed(job), arena, &checkpoint->opening, error) &&
                                        window_capture(simulation->run, job->problem, step, simulation->values, arena,
                                                       &checkpoint->opening, error));
}

static bool write_checkpoint(Simulation *simulation, bool is_for_resuming, Error *error) {
    Recorder *recorder = simulation->recorder;
    if (is_for_resuming && !recorder_save(recorder, error)) return false;
    Checkpoint checkpoint = {.run = provenance_run(recorder->writer.file),
                             .backend = simulation->options.backend,
                             .series_every = simulation->job->series.every,
                             .past = tally(simulation),
                             .state.step = simulation->now.step};
    Arena arena = {0};
    const bool ok =
        (note_windows(simulation, &arena, &checkpoint, error) &&
         store_add(simulation->store, simulation->job, &checkpoint, simulation->run, is_for_resuming, error)) ||
        FAIL_WITHIN(error, "the checkpoint at step %" PRId64, simulation->now.step);
    arena_free(&arena);
    return ok;
}

// Only a finite state is kept. An instance holds too few rows of its series to leave them for the next leg.
bool take_checkpoint(Simulation *simulation, bool is_for_resuming, Error *error) {
    Recorder *recorder = simulation->recorder;
    const int64_t step = simulation->now.step;
    trace_phase(phase_names[PHASE_CHECKPOINT]);
    if (!record_step_series(recorder, simulation->run, step, error) || !recorder_catch_up(recorder, error))
        return false;
    lap(simulation, PHASE_WRITE);
    if (!observe_checked(simulation, simulation->values, error)) return false;
    gate_take_file(&simulation->live.gate);
    const bool ok = write_checkpoint(simulation, is_for_resuming, error);
    gate_give_file(&simulation->live.gate);
    if (!ok) return false;
    schedule_note_taken(&simulation->schedule, lap(simulation, PHASE_CHECKPOINT));
    if (is_for_resuming) log_detail(simulation->log, "  checkpoint at step %" PRId64, step);
    return true;
}

// The checkpoint's state also serves as the snapshot from which a blow-up is replayed.
bool carry_on(Simulation *simulation, Start *start, Error *error) {
    const Job *job = simulation->job;
    const Run run = simulation->run;
    Recorder *recorder = simulation->recorder;
    const State *state = &start->checkpoint.state;
    Arrival arrival;
    trace_phase(phase_names[PHASE_CHECKPOINT]);
    if (!run.stepper->set_state(run.instance, state, error) ||
        !run.stepper->advance(run.instance, (Moment){state->step, INFINITY}, &arrival, error) ||
        (start->kind == START_EXTENDING &&
         !copy_shorter_result(recorder, start->shorter_result.text, state->step, error)) ||
        !recorder_carry_on(recorder, state->step, start->checkpoint.has_opening ? &start->checkpoint.opening : NULL,
                           error)) {
        return false;
    }
    recorder->read_seconds = recorder->queue.waited_seconds = recorder->queue.writing_seconds = 0; // of the copy
    simulation->now = arrival.moment;
    simulation->sound_step = state->step;
    simulation->next_frame = cadence_next(&job->frames, state->step - 1);
    simulation->next_slices = cadence_next(&job->slices, state->step - 1);
    simulation->next_row = cadence_next(&job->series, state->step - 1);
    while (simulation->window < simulation->plan.count &&
           simulation->plan.windows[simulation->window].last < state->step)
        simulation->window++;
    lap(simulation, PHASE_CHECKPOINT);
    // A run that failed takes no more steps, unless this build finds that it was sound after all.
    if (start->checkpoint.has_failed) live_validation_judge(&simulation->live, start->checkpoint.failed_window);
    lap(simulation, PHASE_VALIDATION);
    return true;
}
