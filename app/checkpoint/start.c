#include "app/checkpoint/start.h"

#include "app/job/interrupt.h"
#include "app/output/journalled_file.h"
#include "app/output/provenance.h"
#include "app/output/summary_reader.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>

typedef struct {
    const Job *job;
    const Machine *machine;
    const JobFolder *folder;
    CheckpointStore *store;
    Start *start;
    Log *log;
    bool may_reuse;
} Search;

static CheckpointFate unsuited(Error *why_not, const char *reason) {
    error_set(why_not, "%s", reason);
    return CHECKPOINT_UNSUITED;
}

static CheckpointFate read_candidate(const Search *search, const char *path, Error *why_not) {
    Start *start = search->start;
    arena_free(&start->state_arena);
    const CheckpointFate fate =
        checkpoint_read(path, search->job, search->machine->backend, &start->state_arena, &start->checkpoint, why_not);
    if (fate == CHECKPOINT_USABLE &&
        (start->checkpoint.begun.mode == VALIDATE_PATCHES) != (search->job->plan.mode == VALIDATE_PATCHES))
        return unsuited(why_not, "a job of this length is validated in another way");
    return fate;
}

// A newer Deckhand can still use what it wrote, so that stops the job and is left in place.
static CheckpointFate judge_origin(hid_t file, const char *name, int64_t run, Error *why_not) {
    if (file >= 0 && h5_is_newer_result(file, name, why_not)) return CHECKPOINT_FAILED;
    if (file >= 0 && provenance_run(file) == run) return CHECKPOINT_USABLE;
    error_set(why_not, "%s is damaged, or from another run", name);
    return CHECKPOINT_UNSUITED;
}

// A survey that only records its shots carries nothing from one to the next.
static bool has_window_state(const Problem *problem) {
    bool has_any = problem->observable_count > 0;
    for (int k = 0; k < problem->array_count; k++) has_any |= is_in_windows(&problem->arrays[k]);
    return has_any;
}

// A copy of a running job may have got its partial result before its checkpoints, and the two can have the same size.
// The journal may even restore its indices, so only the checksums of all its data can tell.
static bool reaches_checkpoint(hid_t file, const Job *job, const Checkpoint *checkpoint, Error *why_not) {
    const Subject subject = job_subject(job, 1, is_interrupted);
    const int64_t step = checkpoint->state.step;
    const Plan *begun = &checkpoint->begun;
    const Window last = begun->count > 0 ? begun->windows[begun->count - 1] : (Window){0};
    const int64_t edge = last.last < step ? last.last : last.first;
    return check_rows(file, &subject, step, why_not) && check_unfinished(file, &subject, why_not) &&
           (begun->count == 0 || !has_window_state(job->problem) ||
            h5_exists(file, folder_of(window_state_path(edge, "").text).text) ||
            FAIL(why_not, "it lacks the state at step %" PRId64, edge));
}

// Without a lock, since a reader may have the partial result open.
static CheckpointFate judge_partial(const char *path, const Job *job, const Checkpoint *checkpoint, Error *why_not) {
    H5Scope scope = {0};
    Error ignored;
    Journal none = {format_path("%s", path)};
    const hid_t access = h5_keep(&scope, H5Pcreate(H5P_FILE_ACCESS));
    const hid_t file =
        use_journalled_file(access, &none) ? h5_keep(&scope, h5_open_file(path, access)) : H5I_INVALID_HID;
    CheckpointFate fate = judge_origin(file, PARTIAL_NAME, checkpoint->run, why_not);
    if (fate == CHECKPOINT_USABLE && !h5_check_structure(file, why_not)) {
        error_prefix(why_not, PARTIAL_NAME " is damaged");
        fate = CHECKPOINT_UNSUITED;
    }
    if (fate == CHECKPOINT_USABLE && !reaches_checkpoint(file, job, checkpoint, why_not)) {
        error_prefix(why_not, PARTIAL_NAME " is older than it, or damaged");
        if (is_interrupted()) error_set(why_not, "interrupted");
        fate = is_interrupted() ? CHECKPOINT_FAILED : CHECKPOINT_UNSUITED;
    }
    h5_leave(&scope, true, &ignored); // nothing was written
    return fate;
}

static CheckpointFate try_resuming(const Search *search, const char *path, Error *why_not) {
    const Checkpoint *checkpoint = &search->start->checkpoint;
    const CheckpointFate fate = read_candidate(search, path, why_not);
    if (fate != CHECKPOINT_USABLE) return fate;
    if (checkpoint->mark.file_bytes == 0) return unsuited(why_not, ""); // never meant for this
    if (checkpoint->series_every != search->job->series.every)
        return unsuited(why_not, "output.thermo_every has changed");
    bool is_damaged = false;
    if (!store_go_back(search->store, checkpoint, &is_damaged, why_not))
        return is_damaged ? CHECKPOINT_UNSUITED : CHECKPOINT_FAILED;
    return judge_partial(search->store->journal.file_path.text, search->job, checkpoint, why_not);
}

static CheckpointFate judge_shorter_result(const char *path, int64_t run, Error *why_not) {
    H5Scope scope = {0};
    Error ignored;
    const hid_t file = h5_keep(&scope, h5_open_file(path, H5P_DEFAULT));
    CheckpointFate fate = judge_origin(file, RESULT_NAME, run, why_not);
    if (fate == CHECKPOINT_USABLE) {
        Verdict verdict = {.checks = (Check[GENERAL_CHECKS]){{""}}};
        validate_integrity(file, &(Subject){.should_stop = is_interrupted}, &verdict);
        if (!verdict_passed(&verdict) || h5_keep(&scope, h5_open_result(path, &ignored)) < 0)
            fate = unsuited(why_not, RESULT_NAME " is damaged, or from another run");
    }
    h5_leave(&scope, true, &ignored); // nothing was written
    return fate;
}

static CheckpointFate try_extending(const Search *search, const char *path, Error *why_not) {
    const Checkpoint *checkpoint = &search->start->checkpoint;
    if (file_size(path) < 0) return unsuited(why_not, "it has no " RESTART_NAME ", which checkpoint.at_end keeps");
    const CheckpointFate fate = read_candidate(search, path, why_not);
    if (fate != CHECKPOINT_USABLE) return fate;
    if (checkpoint->backend != search->machine->backend) return unsuited(why_not, "the back end has changed");
    if (search->job->series.every % checkpoint->series_every != 0)
        return unsuited(why_not, "output.thermo_every has changed");
    const CheckpointFate of_result = judge_shorter_result(search->start->shorter_result.text, checkpoint->run, why_not);
    if (of_result != CHECKPOINT_UNSUITED || !is_interrupted()) return of_result;
    error_set(why_not, "interrupted");
    return CHECKPOINT_FAILED;
}

// The steps of a sound result that this job could contain, or 0.
static int64_t steps_to_reuse(const Job *job, const JobFolder *place) {
    Summary summary;
    const bool is_sound =
        summary_read(job_folder_result_summary(place).text, &summary) && summary.headline.status < STATUS_FAILED;
    return is_sound && !job->problem->is_one_shot && summary.steps <= job->problem->step_count ? summary.steps : 0;
}

// From the longest result that suits the job, if that has at least `least_steps`.
static CheckpointFate extend_longest(const Search *search, int64_t least_steps, Path *path, Error *error) {
    JobFolder place;
    for (int64_t below = INT64_MAX;;) {
        int64_t longest = 0;
        for (int k = 0; job_folder_find_result(search->folder, k, &place); k++) {
            const int64_t steps = steps_to_reuse(search->job, &place);
            if (steps < below) longest = max_int64(longest, steps);
        }
        if (longest < max_int64(1, least_steps)) return CHECKPOINT_UNSUITED;
        for (int k = 0; job_folder_find_result(search->folder, k, &place); k++) {
            if (steps_to_reuse(search->job, &place) != longest) continue;
            *path = job_folder_file(&place, RESTART_NAME);
            search->start->kind = START_EXTENDING;
            search->start->shorter_result = job_folder_file(&place, RESULT_NAME);
            const CheckpointFate fate = try_extending(search, path->text, error);
            if (fate != CHECKPOINT_UNSUITED) return fate;
            if (k == 0 && longest < search->job->problem->step_count)
                log_line(search->log, "  the earlier result cannot be extended: %s", error->message);
        }
        below = longest;
    }
}

// The step of the furthest shelved run that takes this job's steps, or 0.
static int64_t find_shelf(const Search *search, JobFolder *best) {
    int64_t furthest = 0;
    for (int number = 1; is_folder(store_shelf(search->store, number).path.text); number++) {
        const JobFolder shelf = store_shelf(search->store, number);
        CheckpointStore store;
        Arena arena = {0};
        Origins origins;
        Error ignored; // it stays on its shelf
        int64_t step = 0;
        store_open(&store, &shelf);
        if (job_folder_has(&shelf, PARTIAL_NAME) && store_find_before(&store, INT64_MAX, &step, &ignored) &&
            step > furthest && step <= last_common_step(search->job->problem) &&
            checkpoint_read_origins(store_path(&store, step).text, &arena, &origins) &&
            job_differences(search->job, &origins, REACH_STEPS).count == 0) {
            furthest = step;
            *best = shelf;
        }
        arena_free(&arena);
    }
    return furthest;
}

// Work that does not suit this job may suit the deck as it was, and the change may be a mistake.
static bool make_way(const Search *search, bool holds_work, Error *error) {
    if (!holds_work) return store_clear(search->store, error);
    Path shelf;
    if (!store_shelve(search->store, &shelf, error)) return false;
    log_error(search->log, "the unfinished run is now in %s; its own deck resumes it from there, or you may delete it",
              shelf.text);
    return true;
}

// From the newest checkpoint that serves. If none does, the store is left empty.
static CheckpointFate resume_newest(const Search *search, Path *path, Error *error) {
    bool holds_work = false;
    search->start->kind = START_RESUMING;
    for (int64_t step = INT64_MAX;;) {
        *path = search->store->folder;
        if (!store_find_before(search->store, step, &step, error)) return CHECKPOINT_FAILED;
        if (step == 0) return make_way(search, holds_work, error) ? CHECKPOINT_UNSUITED : CHECKPOINT_FAILED;
        *path = store_path(search->store, step);
        const CheckpointFate fate = try_resuming(search, path->text, error);
        if (fate == CHECKPOINT_USABLE && search->start->checkpoint.has_failed && !search->may_reuse)
            return make_way(search, true, error) ? CHECKPOINT_UNSUITED : CHECKPOINT_FAILED;
        if (fate != CHECKPOINT_UNSUITED) return fate;
        if (!error->message[0]) continue;
        log_error(search->log, "%s is passed over: %s", path->text, error->message);
        holds_work = true;
    }
}

bool choose_start(const Job *job, const Machine *machine, const JobFolder *folder, bool may_reuse, Log *log,
                  CheckpointStore *store, Start *start, Error *error) {
    *start = (Start){START_AFRESH};
    const Search search = {job, machine, folder, store, start, log, may_reuse};
    JobFolder shelf;
    const int64_t shelved_step = may_reuse ? find_shelf(&search, &shelf) : 0;
    Path path;
    CheckpointFate fate = resume_newest(&search, &path, error);
    if (fate == CHECKPOINT_UNSUITED && may_reuse) fate = extend_longest(&search, shelved_step, &path, error);
    if (fate == CHECKPOINT_UNSUITED && shelved_step > 0) {
        log_line(log, "  taking back the unfinished run in %s", shelf.path.text);
        fate = store_unshelve(store, &shelf, error) ? resume_newest(&search, &path, error) : CHECKPOINT_FAILED;
    }
    if (fate == CHECKPOINT_USABLE) {
        log_line(log, "  %s from step %" PRId64,
                 start->kind == START_RESUMING ? "resuming" : "extending the earlier result",
                 start->checkpoint.state.step);
        return true;
    }
    arena_free(&start->state_arena);
    *start = (Start){START_AFRESH};
    return fate != CHECKPOINT_FAILED || FAIL_WITHIN(error, "cannot carry on from %s", path.text);
}
