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
        record.rate =
            (double)simulation->job->problem->site_count / (seconds[PHASE_STEPS] + record.profile.seconds_in_read);
    seconds[PHASE_STEPS] += in_read;
    record_add_past(&record, simulation->past);
    return record;
}

// Only a finite state is kept. An instance holds too few rows of its series to leave them for the next leg.
bool take_checkpoint(Simulation *simulation, bool is_for_resuming, Error *error) {
    Recorder *recorder = simulation->recorder;
    const int64_t step = simulation->now.step;
    double *values = simulation->values;
    trace_phase(phase_names[PHASE_CHECKPOINT]);
    if (!record_step_series(recorder, simulation->run, step, error) || !recorder_catch_up(recorder, error))
        return false;
    lap(simulation, PHASE_WRITE);
    if (!observe_checked(simulation, values, error) || (is_for_resuming && !recorder_save(recorder, error)))
        return false;
    Checkpoint checkpoint = {provenance_run(recorder->writer.file),
                             .backend = simulation->options.backend,
                             simulation->job->series.every,
                             simulation->plan,
                             tally(simulation),
                             .state.step = step};
    while (checkpoint.begun.count > 0 && checkpoint.begun.windows[checkpoint.begun.count - 1].first >= step)
        checkpoint.begun.count--;
    if (!store_add(simulation->store, simulation->job, &checkpoint, simulation->run, is_for_resuming, error))
        return FAIL_WITHIN(error, "the checkpoint at step %" PRId64, step);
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
        !recorder_carry_on(recorder, state->step, error)) {
        return false;
    }
    recorder->read_seconds = recorder->queue.waited_seconds = recorder->queue.writing_seconds = 0; // of the copy
    simulation->now = arrival.moment;
    simulation->sound_step = state->step;
    simulation->next_frame = cadence_next(&job->frames, state->step - 1);
    simulation->next_row = cadence_next(&job->series, state->step - 1);
    while (simulation->window < simulation->plan.count &&
           simulation->plan.windows[simulation->window].last < state->step)
        simulation->window++;
    lap(simulation, PHASE_CHECKPOINT);
    return true;
}
