#include "app/simulate.h"

#include "app/interrupt.h"
#include "app/output/recorder.h"
#include "validation/compare/sites.h"
#include <inttypes.h>

// The solver is asked for about this much work at a time, so that progress and signals are seen to.
#define STRIDE_SECONDS 0.2

const char *const phase_names[PHASE_COUNT] = {"load",     "start", "steps",      "observe",
                                              "transfer", "write", "validation", "timing"};

typedef struct {
    const Job *job;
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
} Simulation;

// Charges the time since the last call to a phase, and returns it.
static double lap(Simulation *simulation, Phase phase) {
    const double now = clock_seconds(), seconds = now - simulation->lap_start;
    simulation->record->seconds[phase] += seconds;
    simulation->lap_start = now;
    return seconds;
}

// Names the first element of the state that is not finite, if there is one and memory allows.
static void locate_blow_up(const Simulation *simulation, Error *error) {
    const Problem *problem = simulation->job->problem;
    bool is_found = false;
    for (int k = 0; !is_found && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        Arena arena = {0};
        Error ignored;
        const void *values =
            array->roles & ROLE_STATE ? read_patch_of_run(simulation->run, problem, k, NULL, &arena, &ignored) : NULL;
        for (int64_t i = 0, count = array_elements(array); values && !is_found && i < count; i++) {
            is_found = !isfinite(element_value(array->type, values, i));
            if (!is_found) continue;
            char element[128];
            name_element(array, i, element, sizeof element);
            error_set(error, "%s is not finite at %s", array->name, element);
        }
        arena_free(&arena);
    }
}

static bool observe(Simulation *simulation, double values[], Error *error) {
    const Problem *problem = simulation->job->problem;
    if (!simulation->run.stepper->observe(simulation->run.instance, values, error)) return false;
    for (int k = 0; k < problem->observable_count; k++) {
        if (isfinite(values[k])) continue;
        error_set(error, "%s is %g", problem->observables[k].name, values[k]);
        locate_blow_up(simulation, error);
        return FAIL_WITHIN(error, "the run blew up by step %" PRId64, simulation->now.step);
    }
    return true;
}

// The next step, counting the present one, at which a window starts or ends.
static int64_t next_window_edge(const Simulation *simulation, int64_t from) {
    const Plan *plan = &simulation->job->plan;
    if (simulation->window == plan->count) return INT64_MAX;
    const Window *window = &plan->windows[simulation->window];
    return window->first >= from ? window->first : window->last;
}

static bool record_due(Simulation *simulation, Error *error) {
    const Job *job = simulation->job;
    const int64_t step = simulation->now.step, step_count = job->problem->step_count;
    const bool has_frame = step == simulation->next_frame, has_row = step == simulation->next_row;
    const bool has_state = step == next_window_edge(simulation, step);
    if (!has_frame && !has_row && !has_state) return true;
    double values[MOST_OBSERVABLES];
    if (!observe(simulation, values, error)) return false;
    lap(simulation, has_frame || has_row ? PHASE_OBSERVE : PHASE_VALIDATION);
    simulation->record->observations += has_frame || has_row;

    if (has_frame && !record_frame(simulation->recorder, simulation->run, simulation->now, values, error)) return false;
    if (has_row && !record_series_row(simulation->recorder, simulation->now, values, error)) return false;
    if (has_frame) simulation->next_frame = next_due(step, job->frame_every, step_count);
    if (has_row) simulation->next_row = next_due(step, job->series_every, step_count);
    lap(simulation, PHASE_WRITE);
    if (!has_state) return true;

    const Window *window = &job->plan.windows[simulation->window];
    if (step == window->last) simulation->window++;
    const bool ok =
        record_window_state(simulation->recorder, simulation->run, step, step == window->first, values, error);
    lap(simulation, PHASE_VALIDATION);
    return ok;
}

static void report_progress(const Simulation *simulation) {
    const Problem *problem = simulation->job->problem;
    const double done = (double)simulation->now.step, total = (double)problem->step_count;
    log_progress(simulation->log, "  step %" PRId64 " of %" PRId64 " (%.0f%%), %s %s-steps/s, %s left",
                 simulation->now.step, problem->step_count, 100 * done / total,
                 format_quantity(simulation->record->rate).text, problem->site_name,
                 format_duration((clock_seconds() - simulation->loop_start) * (total - done) / done).text);
}

static bool take_stride(Simulation *simulation, Error *error) {
    const Problem *problem = simulation->job->problem;
    RunRecord *record = simulation->record;
    const int64_t from = simulation->now.step;
    const int64_t due =
        min_int64(min_int64(simulation->next_frame, simulation->next_row), next_window_edge(simulation, from + 1));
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
    return ok;
}

bool simulate(const Job *job, const Machine *machine, const char *path, Log *log, Arena *arena, RunRecord *record,
              Error *error) {
    *record = (RunRecord){.seconds = {[PHASE_LOAD] = job->load_seconds, [PHASE_START] = machine->device_start_seconds}};
    Simulation simulation = {.job = job,
                             .run.stepper = stepper_for(job->entry, machine->backend),
                             .recorder = ARENA_NEW(arena, Recorder, 1),
                             .log = log,
                             .record = record,
                             .stride = 1,
                             .lap_start = clock_seconds()};
    if (!arena_ok(arena, error)) return false;
    Run *run = &simulation.run;
    run->instance = run->stepper->create(
        job->problem, (InstanceOptions){machine->backend, machine->threads, job->problem->variant}, error);
    if (!run->instance) return false;
    lap(&simulation, PHASE_START);

    bool ok = recorder_open(simulation.recorder, path, job, machine, error);
    lap(&simulation, PHASE_WRITE);
    ok = ok && run_steps(&simulation, error);
    ok = recorder_close(simulation.recorder, ok, error) && sync_path(path, error);
    lap(&simulation, PHASE_WRITE);
    record->seconds[PHASE_WRITE] -= simulation.recorder->read_seconds;
    record->seconds[PHASE_TRANSFER] = simulation.recorder->read_seconds;
    record->profile = run->stepper->profile(run->instance);
    ok = ok && (!job_wants_timings(job) || keep_last_state(&simulation, arena, error));
    run->stepper->destroy(run->instance);
    return ok;
}
