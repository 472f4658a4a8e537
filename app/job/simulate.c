#include "app/job/simulate.h"

#include "app/job/interrupt.h"
#include "app/job/simulation.h"
#include "app/output/array_exports.h"
#include "app/output/export.h"
#include "app/output/tables.h"
#include "app/ranks/team.h"
#include "app/timing/turns.h"
#include "kernels/runtime/trace.h"
#include "validation/compare/sites.h"
#include <inttypes.h>

// What the earlier legs of a run have to add to this one's notes.
static void note_past(const Job *job, const RunRecord *record, const RunRecord *past, Log *log) {
    const Problem *problem = job->problem;
    if (record->has_changed_build)
        add_note(log, job, format_path("it was resumed by another build: %s", record->builds).text);
    for (const StageInfo *stage = problem->stages; stage < problem->stages + problem->stage_count; stage++) {
        if (past->missed_targets >> (stage - problem->stages) & 1)
            add_note(
                log, job,
                format_path("%s ended without converging; %s", stage_label(problem, stage).text, stage->target.cure)
                    .text);
    }
}

static bool keep_last_state(const Job *job, Run run, Arena *arena, RunRecord *record, Error *error) {
    const Reference *reference = job->entry->reference;
    const double start = clock_seconds();
    // Several ranks are timed from the start, so only the reference may need the whole state.
    const bool is_unneeded = job_ranks(job) > 1 && needs_patches(job->problem, reference);
    const bool ok =
        (is_unneeded || capture_state(run, job->problem, record->step, NULL, arena, &record->last_state, error)) &&
        (!needs_patches(job->problem, reference) ||
         (reference->choose_patch(job->problem, run, (PatchRequest){0}, arena, &record->last_patch, error) &&
          capture_state(run, job->problem, record->step, &record->last_patch, arena, &record->last_patch_state,
                        error)));
    record->seconds[PHASE_TIMING] += clock_seconds() - start;
    return ok;
}

// What happens at a step before it is recorded.
static bool attend(Simulation *simulation, Error *error) {
    const int64_t step = simulation->now.step;
    if (turns_is_pause_wanted()) {
        if (!recorder_catch_up(simulation->recorder, error)) return false;
        lap(simulation, PHASE_WRITE);
        gate_pause(&simulation->live.gate);
        turns_pause();
        gate_resume(&simulation->live.gate);
        simulation->loop_start += lap(simulation, PHASE_WAITING);
    }
    // At the last step, a result that has failed is finished and published like any other.
    const bool has_failed = simulation->live.has_failed && step < simulation->job->problem->step_count;
    const bool is_stopping = is_interrupted() || has_failed;
    const CheckpointNeed need = schedule_need(&simulation->schedule, simulation->store, step, is_stopping);
    return (need == NEEDS_NONE || take_checkpoint(simulation, need == NEEDS_RESUMABLE, error)) &&
           (!is_stopping || FAIL(error, "%s at step %" PRId64, has_failed ? "stopped" : "interrupted", step));
}

static Path export_stem_of(const Simulation *simulation) {
    return format_path("%s/" STAGED EXPORT_STEM, folder_of(simulation->store->folder.text).text);
}

static bool run_steps(Simulation *simulation, Arena *arena, Error *error) {
    simulation->loop_start = clock_seconds();
    const int count = simulation->job->problem->observable_count;
    double *first_values = ARENA_NEW(arena, double, count + 1);
    bool ok = arena_ok(arena, error) && attend(simulation, error) && record_due(simulation, error);
    for (int k = 0; ok && k < count; k++) first_values[k] = simulation->values[k];
    while (ok && simulation->now.step < simulation->job->problem->step_count)
        ok = take_stride(simulation, error) && attend(simulation, error) && record_due(simulation, error) &&
             offer_windows(simulation, error);
    ok = ok && note_zigzags(simulation, first_values, error);
    // Jobs that start together end together, and the device would idle while they all close their files. A job that is
    // alone keeps the device until its energy is read, and one in tiles computes as it writes.
    if (ok && has_shared_device() && !simulation->job->problem->is_one_shot) note_off_device();
    trace_phase(phase_names[PHASE_VALIDATION]);
    live_validation_close(&simulation->live, !ok);
    lap(simulation, PHASE_VALIDATION);
    trace_phase(phase_names[PHASE_WRITE]);
    ok = ok && record_results(simulation->recorder, simulation->run, is_interrupted, error) &&
         record_averages(simulation->recorder, arena, &simulation->record->averages, error) &&
         write_exports(simulation->job, simulation->run, export_stem_of(simulation).text, error);
    lap(simulation, PHASE_WRITE);
    return ok;
}

static bool run_into_file(Simulation *simulation, const Machine *machine, Start *start, Arena *arena, Error *error) {
    Journal *journal = &simulation->store->journal;
    trace_phase(phase_names[PHASE_WRITE]);
    const bool takes_turns = simulation->job->disk_bytes < H5_TURN_BYTES;
    if (takes_turns) h5_begin_turn();
    bool ok = recorder_open(simulation->recorder, journal, start->kind == START_RESUMING, simulation->job,
                            &simulation->plan, machine, error);
    if (takes_turns) h5_end_turn();
    lap(simulation, PHASE_WRITE);
    ok = ok &&
         live_validation_open(&simulation->live, job_subject(simulation->job, machine->threads, is_interrupted),
                              simulation->recorder->writer.file, machine->backend == BACKEND_GPU, simulation->findings,
                              arena, error) &&
         (start->kind == START_AFRESH || carry_on(simulation, start, error)) && run_steps(simulation, arena, error);
    if (takes_turns) h5_begin_turn();
    ok = recorder_close(simulation->recorder, machine, simulation->record, ok, error);
    if (takes_turns) h5_end_turn();
    ok = ok && write_array_exports(simulation->job, journal->file_path.text, export_stem_of(simulation).text, true,
                                   machine->threads, simulation->log, error);
    lap(simulation, PHASE_WRITE);
    return ok;
}

bool simulate(const Job *job, const Machine *machine, CheckpointStore *store, Start *start, Log *log, Arena *arena,
              Findings *findings, RunRecord *record, Error *error) {
    const Checkpoint *from = &start->checkpoint;
    *record = (RunRecord){.seconds = {[PHASE_LOAD] = job->load_seconds, [PHASE_START] = machine->device_start_seconds},
                          .origin = job->began};
    record_charge_rest(record, start->kind == START_AFRESH ? PHASE_START : PHASE_CHECKPOINT);
    record_begin_leg(record, &from->past, from->state.step, from->backend, machine->backend);
    note_past(job, record, &from->past, log);
    Simulation simulation = {
        .job = job,
        .options = {machine->backend, stepping_threads(machine), job->problem->variant},
        .run.stepper = job_stepper(job, machine->backend),
        .recorder = ARENA_NEW(arena, Recorder, 1),
        .log = log,
        .record = record,
        .past = &from->past,
        .store = store,
        .findings = findings,
        .schedule = schedule_for(job),
        .stride = 1,
        .lap_start = clock_seconds(),
        .values = ARENA_NEW(arena, double, job->problem->observable_count + 1),
        .snapshot = {.arena = start->state_arena, .state = from->state, .is_fixed = job_ranks(job) > 1}};
    start->state_arena = (Arena){0};
    Run *run = &simulation.run;
    bool ok = plan_rest(&job->plan, &from->begun, from->state.step, job->problem->step_count, arena, &simulation.plan,
                        error) &&
              findings_open(findings, job->problem, &simulation.plan, arena, error);
    trace_phase(phase_names[PHASE_START]);
    run->instance = ok ? run->stepper->create(job->problem, simulation.options, error) : NULL;
    lap(&simulation, PHASE_START);
    ok = run->instance && run_into_file(&simulation, machine, start, arena, error);
    arena_free(&simulation.snapshot.arena);
    if (ok) *record = tally(&simulation);
    ok = ok && (!job_wants_timings(job) || keep_last_state(job, *run, arena, record, error));
    if (run->instance) run->stepper->destroy(run->instance);
    if (ok) record_charge_rest(record, PHASE_START);
    return ok;
}

bool revisit_last_step(const Job *job, const Machine *machine, const State *restart, const char *export_stem,
                       Arena *arena, RunRecord *record, Error *error) {
    const Problem *problem = job->problem;
    Run run = {job_stepper(job, machine->backend)};
    run.instance = run.stepper->create(
        problem, (InstanceOptions){machine->backend, stepping_threads(machine), problem->variant}, error);
    if (!run.instance) return false;
    Arrival arrival;
    const bool ok = run.stepper->set_state(run.instance, restart, error) &&
                    run.stepper->advance(run.instance, (Moment){problem->step_count, INFINITY}, &arrival, error) &&
                    (!export_stem || write_exports(job, run, export_stem, error)) &&
                    (!job_wants_timings(job) || keep_last_state(job, run, arena, record, error));
    run.stepper->destroy(run.instance);
    return ok;
}
