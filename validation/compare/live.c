// The mutex and the condition are plain ones, on which no call can fail.
#include "validation/compare/live.h"

#include "validation/compare/rerun.h"
#include <sys/resource.h>
#include <unistd.h>

// One drives the device, and one writes the result.
enum { THREADS_OF_RUN = 2 };

enum { NOTHING_TO_DO = FIRST_TOTALS - 1, LOWEST_PRIORITY = 19 };

// Evaluating the whole first state takes much memory, which would slow a shorter run's start.
#define SECONDS_BEFORE_TOTALS 3.0

// A run that does its own judging gives this share of its time to windows that are not the newest.
#define BACKLOG_SHARE 0.1

// An invariant's allowance grows with the run's largest scale, which may be yet to come. So a drift stops the run only
// at this many times the allowance so far.
#define HOPELESS_DRIFT 4.0

// Checking the drift reads whole series, so it waits this many times its last cost.
#define DRIFT_COST_RATIO 100

bool live_validation_open(LiveValidation *live, Subject subject, hid_t file, bool is_background, Findings *findings,
                          Arena *arena, Error *error) {
    if (is_background) {
        subject.threads = (int)max_int64(1, subject.threads - THREADS_OF_RUN);
        subject.should_stop = NULL; // it answers only in the job's thread
    }
    bool *was_tried = ARENA_NEW(arena, bool, 1 + findings->plan.count);
    if (!arena_ok(arena, error)) return false;
    *live = (LiveValidation){.subject = subject,
                             .file = file,
                             .findings = findings,
                             .is_background = is_background,
                             .gate = GATE_INITIALIZER,
                             .was_tried = was_tried - FIRST_TOTALS};
    return true;
}

// Of the series, which may be very long, only the rows about the window are read.
static bool read_steps(Inspection *inspection, Window window, Arena *arena, Error *error) {
    const int64_t every = inspection->subject->series.every, first_row = window.first / every,
                  count = window.last / every - first_row + 1;
    int64_t *steps = ARENA_NEW(arena, int64_t, count);
    if (!arena_ok(arena, error)) return false;
    inspection->series = (Steps){.first_row = first_row, .count = count, .steps = steps};
    gate_begin_read(inspection->gate);
    inspection->frames.steps =
        h5_read_all(inspection->file, FRAME_STEP_PATH, ELEMENT_INT64, arena, &inspection->frames.count, error);
    return gate_end_read(inspection->gate, inspection->frames.steps && h5_read(inspection->file, SERIES_STEP_PATH,
                                                                               (H5Block){1, {first_row}, {count}},
                                                                               ELEMENT_INT64, count, steps, error));
}

static void *read_first_rows(const Inspection *inspection, const char *path, ElementType type, Arena *arena) {
    const int64_t count = inspection->series.count;
    void *values = arena_alloc(arena, count, element_size(type));
    Error ignored; // as in `judge`
    gate_begin_read(inspection->gate);
    const bool ok =
        values && h5_read(inspection->file, path, (H5Block){1, {0}, {count}}, type, count, values, &ignored);
    return gate_end_read(inspection->gate, ok) ? values : NULL;
}

// Only those that the invariants need.
static bool read_series(Inspection *inspection, int64_t last_step, Arena *arena) {
    const Problem *problem = inspection->subject->problem;
    inspection->series = (Steps){.count = last_step / inspection->subject->series.every + 1};
    inspection->series.steps = read_first_rows(inspection, SERIES_STEP_PATH, ELEMENT_INT64, arena);
    double **columns = inspection->series_values = ARENA_NEW(arena, double *, problem->observable_count);
    bool ok = inspection->series.steps && columns;
    for (int k = 0; ok && k < 2 * problem->invariant_count; k++) {
        const Invariant *invariant = &problem->invariants[k / 2];
        const int index = k % 2 ? invariant->scale_observable : invariant->observable;
        if (!columns[index])
            columns[index] =
                read_first_rows(inspection, series_path(&problem->observables[index]).text, ELEMENT_FLOAT64, arena);
        ok = columns[index];
    }
    return ok;
}

static void judge_drift(LiveValidation *live, int64_t last_step) {
    const Problem *problem = live->subject.problem;
    const double start = clock_seconds();
    if (problem->invariant_count == 0 || start < live->next_drift_check ||
        last_step < max_int64(live->drift_step, live->subject.series.every))
        return;
    live->drift_step = last_step;
    Arena arena = {0};
    Verdict verdict = {.checks = ARENA_NEW(&arena, Check, problem->invariant_count)};
    Inspection inspection = {.file = live->file, .subject = &live->subject, .verdict = &verdict, .gate = &live->gate};
    if (verdict.checks && read_series(&inspection, last_step, &arena)) check_invariants(&inspection);
    for (int k = verdict.count - 1; k >= 0; k--) {
        if (verdict.checks[k].used > HOPELESS_DRIFT) live->findings->drift = verdict.checks[k];
    }
    arena_free(&arena);
    live->next_drift_check = start + DRIFT_COST_RATIO * (clock_seconds() - start);
}

// Trouble such as a lack of memory is no verdict on the run. The final validation meets it again, or does the work.
static void judge(LiveValidation *live, int64_t index) {
    Findings *findings = live->findings;
    Inspection inspection = {
        .file = live->file, .subject = &live->subject, .verdict = &findings->verdict, .gate = &live->gate};
    Arena arena = {0};
    Error ignored;
    if (index == FIRST_TOTALS) {
        findings->has_first_totals = can_judge_whole_state(live->subject.problem, live->subject.reference) &&
                                     read_steps(&inspection, (Window){0}, &arena, &ignored) &&
                                     rerun_totals(&inspection, true, false, &ignored);
    } else if (read_steps(&inspection, findings->plan.windows[index], &arena, &ignored)) {
        (void)rerun_window(&inspection, &findings->plan, index, NULL, &findings->windows[index], &ignored);
    }
    arena_free(&arena);
    const bool agrees = findings->verdict.count == 0 || verdict_passed(&findings->verdict);
    if (agrees && index != FIRST_TOTALS) judge_drift(live, findings->plan.windows[index].last);
    if (agrees && !findings->drift.has_failed) return;
    findings->failed_window = index;
    live->has_failed = findings->has_failed = true;
}

void live_validation_judge(LiveValidation *live, int64_t window) {
    live->was_tried[window] = true;
    judge(live, window);
}

static int64_t next_task(const LiveValidation *live) {
    if (live->has_failed) return NOTHING_TO_DO;
    int64_t index = live->readable - 1;
    while (index >= 0 && live->was_tried[index]) index--;
    return index >= 0 || (live->wants_totals && !live->was_tried[FIRST_TOTALS]) ? index : NOTHING_TO_DO;
}

static void *keep_judging(void *opaque) {
    LiveValidation *live = opaque;
    Gate *gate = &live->gate;
    // On Linux this is the thread's own, and its OpenMP threads inherit it. Lowering a priority is always allowed.
    (void)setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST_PRIORITY);
    gate_begin_read(gate);
    h5_start(); // a thread-safe build keeps its settings for each thread
    gate_end_read(gate, true);
    (void)pthread_mutex_lock(&gate->lock);
    while (!live->is_ending) {
        const int64_t index = gate->is_paused ? NOTHING_TO_DO : next_task(live);
        if (index == NOTHING_TO_DO) {
            (void)pthread_cond_wait(&gate->changed, &gate->lock);
            continue;
        }
        live->was_tried[index] = gate->is_working = true;
        (void)pthread_mutex_unlock(&gate->lock);
        judge(live, index);
        (void)pthread_mutex_lock(&gate->lock);
        gate_rest(gate);
    }
    (void)pthread_mutex_unlock(&gate->lock);
    return NULL;
}

// The run's end waits for the judge, so one with a single thread starts on the totals only if it has time for them.
static bool has_time_for_totals(const LiveValidation *live, LiveProgress progress) {
    const Subject *subject = &live->subject;
    if (progress.readable_windows == 0 || progress.seconds_stepped <= SECONDS_BEFORE_TOTALS ||
        !has_totals_to_judge(subject->problem, &live->findings->plan))
        return false;
    const double seconds = seconds_per_whole_step(subject->problem, subject->reference) / subject->threads;
    return live->is_background ? subject->threads >= THREADS_OF_RUN || seconds < progress.seconds_left / 2
                               : seconds < BACKLOG_SHARE * progress.seconds_stepped;
}

static void judge_between_steps(LiveValidation *live, double seconds_stepped) {
    for (int64_t index; (index = next_task(live)) != NOTHING_TO_DO;) {
        const bool is_newest = index == live->readable - 1;
        if (!is_newest && live->backlog_seconds > BACKLOG_SHARE * seconds_stepped) return;
        const double start = clock_seconds();
        live_validation_judge(live, index);
        if (!is_newest) live->backlog_seconds += clock_seconds() - start;
    }
}

void live_validation_advance(LiveValidation *live, LiveProgress progress) {
    const bool wants_totals = live->wants_totals || has_time_for_totals(live, progress);
    if (progress.readable_windows != live->readable || wants_totals != live->wants_totals) {
        (void)pthread_mutex_lock(&live->gate.lock);
        live->readable = progress.readable_windows;
        live->wants_totals = wants_totals;
        (void)pthread_cond_broadcast(&live->gate.changed);
        (void)pthread_mutex_unlock(&live->gate.lock);
        if (live->is_background && !live->has_thread)
            live->has_thread = pthread_create(&live->thread, NULL, keep_judging, live) == 0;
    }
    if (!live->is_background) judge_between_steps(live, progress.seconds_stepped);
}

void live_validation_close(LiveValidation *live, bool cancels) {
    if (!live->has_thread) return;
    (void)pthread_mutex_lock(&live->gate.lock);
    live->is_ending = true;
    live->gate.is_cancelled = cancels;
    (void)pthread_cond_broadcast(&live->gate.changed);
    (void)pthread_mutex_unlock(&live->gate.lock);
    (void)pthread_join(live->thread, NULL); // it fails only for a thread that is not ours
    live->has_thread = false;
}
