#include "app/simulate.h"

#include "app/blow_up.h"
#include "app/interrupt.h"
#include "app/output/recorder.h"
#include "validation/compare/sites.h"
#include <inttypes.h>

// The solver is asked for about this much work at a time, so that progress and signals are seen to.
#define STRIDE_SECONDS 0.2

// However rare the rows of the series, the run is checked for finite values after this long, and after at least
// this many times the cost of a check.
#define WATCH_SECONDS 1.0
#define WATCH_COST_RATIO 50

const char *const phase_names[PHASE_COUNT] = {"load",     "start", "planning",   "steps", "observe",
                                              "transfer", "write", "validation", "timing"};

typedef struct {
    const Job *job;
    InstanceOptions options;
    Run run;
    Recorder *recorder;
    Log *log;
    RunRecord *record;
    Moment now;
    int64_t next_frame, next_row;
    int64_t window; // the first that has not ended
    int64_t stride; // steps
    double lap_start, loop_start;
    int64_t warm_step; // where the steady rate is counted from
    double warm_seconds;
    int64_t finite_step; // when the run was last seen to be finite
    double next_watch;   // in seconds of stepping
    Fallback fallback;
} Simulation;

// Charges the time since the last call to a phase, and returns it.
static double lap(Simulation *simulation, Phase phase) {
    const double now = clock_seconds(), seconds = now - simulation->lap_start;
    simulation->record->seconds[phase] += seconds;
    simulation->lap_start = now;
    return seconds;
}

static bool observe(Simulation *simulation, double values[], Error *error) {
    const Problem *problem = simulation->job->problem;
    const double start = clock_seconds();
    if (!simulation->run.stepper->observe(simulation->run.instance, values, error)) return false;
    simulation->next_watch =
        simulation->record->seconds[PHASE_STEPS] + fmax(WATCH_SECONDS, WATCH_COST_RATIO * (clock_seconds() - start));
    const int bad = first_not_finite(problem, values);
    if (bad < 0) {
        simulation->finite_step = simulation->now.step;
        return true;
    }
    error_set(error, "%s is %g", problem->observables[bad].name, values[bad]);
    explain_blow_up(&simulation->run, problem, simulation->options, &simulation->fallback, simulation->finite_step,
                    simulation->now.step, error);
    return false;
}

// The next step, counting the present one, at which a window starts or ends.
static int64_t next_window_edge(const Simulation *simulation, int64_t from) {
    const Plan *plan = &simulation->job->plan;
    if (simulation->window == plan->count) return INT64_MAX;
    const Window *window = &plan->windows[simulation->window];
    return window->first >= from ? window->first : window->last;
}

// The last step at which an instance still has every row of its series that is not yet recorded.
static int64_t next_series_read(const Simulation *simulation) {
    const int64_t depth = simulation->job->problem->series_depth;
    return depth > 0 ? simulation->recorder->series_rows + depth - 1 : INT64_MAX;
}

static bool record_due(Simulation *simulation, Error *error) {
    const Job *job = simulation->job;
    const int64_t step = simulation->now.step, step_count = job->problem->step_count;
    const bool has_frame = step == simulation->next_frame, has_row = step == simulation->next_row;
    const bool has_state = step == next_window_edge(simulation, step);
    const double step_seconds = simulation->record->seconds[PHASE_STEPS];
    const bool has_series = step == next_series_read(simulation);
    if (!has_frame && !has_row && !has_state && !has_series && step_seconds < simulation->next_watch) return true;
    double values[MOST_OBSERVABLES];
    if (!observe(simulation, values, error)) return false;
    lap(simulation, has_frame || has_row || has_series ? PHASE_OBSERVE : PHASE_VALIDATION);
    simulation->record->observations += has_frame || has_row;

    Recorder *recorder = simulation->recorder;
    if (!record_step_series(recorder, simulation->run, step, error) ||
        (has_frame && !record_frame(recorder, simulation->run, simulation->now, values, error)) ||
        (has_row && !record_series_row(recorder, simulation->now, values, error)) ||
        (has_state && !recorder_catch_up(recorder, error))) {
        return false;
    }
    if (has_frame) simulation->next_frame = next_due(step, job->frame_every, step_count);
    if (has_row) simulation->next_row = next_due(step, job->series_every, step_count);
    lap(simulation, PHASE_WRITE);

    bool ok = step == step_count ||
              keep_fallback(&simulation->fallback, simulation->run, job->problem, step, step_seconds, error);
    if (ok && has_state) {
        const Window *window = &job->plan.windows[simulation->window];
        if (step == window->last) simulation->window++;
        ok = record_window_state(recorder, simulation->run, step, step == window->first, values, error);
    }
    lap(simulation, PHASE_VALIDATION);
    return ok;
}

static void report_progress(const Simulation *simulation) {
    const Problem *problem = simulation->job->problem;
    const double done = (double)simulation->now.step, total = (double)problem->step_count;
    log_progress(simulation->log, "  step %" PRId64 " of %" PRId64 " (%.0f%%), %s %s, %s left", simulation->now.step,
                 problem->step_count, 100 * done / total, format_quantity(simulation->record->rate).text,
                 rate_unit(problem).text,
                 format_duration((clock_seconds() - simulation->loop_start) * (total - done) / done).text);
}

static bool take_stride(Simulation *simulation, Error *error) {
    const Problem *problem = simulation->job->problem;
    RunRecord *record = simulation->record;
    const int64_t from = simulation->now.step;
    const int64_t due = min_int64(min_int64(simulation->next_frame, simulation->next_row),
                                  min_int64(next_window_edge(simulation, from + 1), next_series_read(simulation)));
    Arrival arrival;
    if (!simulation->run.stepper->advance(
            simulation->run.instance, (Moment){min_int64(due, from + simulation->stride), INFINITY}, &arrival, error)) {
        return false;
    }
    simulation->now = arrival.moment;
    record->step = arrival.moment.step;
    const double steps_per_second = (double)(record->step - from) / fmax(lap(simulation, PHASE_STEPS), 1e-9);
    simulation->stride =
        (int64_t)fmax(1, fmin(fmin(STRIDE_SECONDS * steps_per_second, 8 * (double)simulation->stride), 1e12));

    record->rate = (double)problem->site_count * (double)(record->step - simulation->warm_step) /
                   fmax(record->seconds[PHASE_STEPS] - simulation->warm_seconds, 1e-9);
    if (record->step <= problem->step_count / 10) { // the first tenth is warm-up
        simulation->warm_step = record->step;
        simulation->warm_seconds = record->seconds[PHASE_STEPS];
    }
    report_progress(simulation);
    return true;
}

static bool keep_last_state(Simulation *simulation, Arena *arena, Error *error) {
    const Job *job = simulation->job;
    RunRecord *record = simulation->record;
    const Reference *reference = job->entry->reference;
    const bool ok =
        capture_state(simulation->run, job->problem, record->step, NULL, arena, &record->last_state, error) &&
        (!needs_patches(job->problem, reference) ||
         (reference->choose_patch(job->problem, simulation->run, 0, arena, &record->last_patch, error) &&
          capture_state(simulation->run, job->problem, record->step, &record->last_patch, arena,
                        &record->last_patch_state, error)));
    lap(simulation, PHASE_TIMING);
    return ok;
}

static bool run_steps(Simulation *simulation, Error *error) {
    simulation->loop_start = clock_seconds();
    bool ok = record_due(simulation, error);
    while (ok && simulation->now.step < simulation->job->problem->step_count) {
        if (is_interrupted()) return FAIL(error, "interrupted at step %" PRId64, simulation->now.step);
        ok = take_stride(simulation, error) && record_due(simulation, error);
    }
    ok = ok && record_results(simulation->recorder, simulation->run, is_interrupted, error);
    lap(simulation, PHASE_WRITE);
    return ok;
}

// Planning and the later tiles' arithmetic were done within other phases.
static void move_hidden_phases(const Problem *problem, RunRecord *record) {
    const double in_read = fmin(record->profile.seconds_in_read, record->seconds[PHASE_TRANSFER]);
    record->seconds[PHASE_PLANNING] = record->profile.planning_seconds;
    record->seconds[PHASE_START] -= record->profile.planning_seconds;
    record->seconds[PHASE_TRANSFER] -= in_read;
    if (record->profile.tile_count > 1)
        record->rate = (double)problem->site_count / (record->seconds[PHASE_STEPS] + record->profile.seconds_in_read);
    record->seconds[PHASE_STEPS] += in_read;
}

bool simulate(const Job *job, const Machine *machine, const char *path, Log *log, Arena *arena, RunRecord *record,
              Error *error) {
    *record = (RunRecord){.seconds = {[PHASE_LOAD] = job->load_seconds, [PHASE_START] = machine->device_start_seconds}};
    Simulation simulation = {.job = job,
                             .options = {machine->backend, machine->threads, job->problem->variant},
                             .run.stepper = stepper_for(job->entry, machine->backend),
                             .recorder = ARENA_NEW(arena, Recorder, 1),
                             .log = log,
                             .record = record,
                             .stride = 1,
                             .lap_start = clock_seconds()};
    if (!arena_ok(arena, error)) return false;
    Run *run = &simulation.run;
    run->instance = run->stepper->create(job->problem, simulation.options, error);
    if (!run->instance) return false;
    lap(&simulation, PHASE_START);

    bool ok = recorder_open(simulation.recorder, path, job, machine, error);
    lap(&simulation, PHASE_WRITE);
    ok = ok && run_steps(&simulation, error);
    ok = recorder_close(simulation.recorder, ok, error) && sync_path(path, error);
    lap(&simulation, PHASE_WRITE);
    record->seconds[PHASE_WRITE] -= simulation.recorder->read_seconds;
    record->seconds[PHASE_TRANSFER] = simulation.recorder->read_seconds;
    const WriteQueue *queue = &simulation.recorder->queue;
    record->disk_seconds = record->seconds[PHASE_WRITE] - queue->waited_seconds + queue->writing_seconds;
    arena_free(&simulation.fallback.arena);
    if (run->instance) record->profile = run->stepper->profile(run->instance);
    move_hidden_phases(job->problem, record);
    ok = ok && (!job_wants_timings(job) || keep_last_state(&simulation, arena, error));
    run->stepper->destroy(run->instance);
    return ok;
}
