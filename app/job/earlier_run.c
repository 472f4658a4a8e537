#include "app/job/earlier_run.h"

#include "app/checkpoint/store.h"
#include "app/output/provenance.h"
#include <string.h>

struct EarlierResult {
    struct EarlierResult *older;
    Label stamp; // which follows the file when it is moved or linked to another place
    bool is_readable;
    Origins origins;
};

const Origins *earlier_origins(EarlierResults *results, const JobFolder *place) {
    if (!job_folder_has(place, RESULT_NAME)) return NULL;
    const Path path = job_folder_file(place, RESULT_NAME);
    const Label stamp = file_stamp(path.text);
    struct EarlierResult *result = results->newest;
    while (result && strcmp(result->stamp.text, stamp.text) != 0) result = result->older;
    if (result) return result->is_readable ? &result->origins : NULL;
    result = ARENA_NEW(&results->arena, struct EarlierResult, 1);
    if (!result) return NULL;
    *result = (struct EarlierResult){.older = results->newest, .stamp = stamp};
    results->newest = result;
    H5Scope scope = {0};
    Error ignored; // a result that cannot be read is replaced
    const hid_t file = h5_keep(&scope, h5_open_result(path.text, &ignored));
    result->is_readable = h5_leave(
        &scope, file >= 0 && provenance_read_origins(file, &results->arena, &result->origins, &ignored), &ignored);
    return result->is_readable ? &result->origins : NULL;
}

// Failures are left to the search for a start, which reports them.
static bool read_unfinished(const JobFolder *folder, Arena *arena, Origins *origins) {
    CheckpointStore store;
    Error ignored;
    store_open(&store, folder);
    for (int64_t step = INT64_MAX; store_find_before(&store, step, &step, &ignored) && step > 0;) {
        if (checkpoint_read_origins(store_path(&store, step).text, arena, origins)) return true;
    }
    return false;
}

static bool load_with_defaults_of(const Origins *origins, const Deck *deck, int64_t point, Backend backend, Job *job) {
    Arena arena = {0};
    Faults *faults = ARENA_NEW(&arena, Faults, 1);
    Job *earlier = ARENA_NEW(&arena, Job, 1);
    const bool ok = faults && earlier && job_read(deck, point, earlier, faults) &&
                    job_take_defaults(earlier, job, origins->deck, faults) && job_load(earlier, backend, faults);
    if (ok) job_free(job), *job = *earlier;
    if (!ok && earlier) job_free(earlier);
    arena_free(&arena);
    return ok;
}

// Returns whether the job is now that of these origins.
static bool follow(const Origins *origins, const Deck *deck, int64_t point, Backend backend, const char *way_out,
                   Job *job) {
    const Differences changes = job_differences(job, origins, REACH_STEPS);
    if (changes.count == 0) return true;
    if (!changes.has_new_default || changes.has_other_cause ||
        !load_with_defaults_of(origins, deck, point, backend, job))
        return false;
    setting_note(job->deck,
                 "it keeps the defaults that it was started with, though this release has corrected them (%s); %s",
                 changes.text.message, way_out);
    return true;
}

// The newest run that is of this deck decides.
void keep_earlier_defaults(const Deck *deck, int64_t point, const JobFolder *folder, EarlierResults *results,
                           bool is_forced, Backend backend, Job *job) {
    static const char after_checkpoints[] =
        "to use the new ones, delete the job's " CHECKPOINTS_NAME "/ and add --force",
                      after_result[] = "--force runs it again with the new ones";
    Arena arena = {0};
    Origins origins = {0};
    bool is_found =
        read_unfinished(folder, &arena, &origins) && follow(&origins, deck, point, backend, after_checkpoints, job);
    JobFolder place;
    for (int k = 0; !is_found && !is_forced && job_folder_find_result(folder, k, &place); k++) {
        const Origins *finished = earlier_origins(results, &place);
        is_found = finished && follow(finished, deck, point, backend, after_result, job);
    }
    CheckpointStore store;
    store_open(&store, folder);
    for (int k = 1; !is_found && !is_forced && is_folder(store_shelf(&store, k).path.text); k++) {
        place = store_shelf(&store, k);
        is_found =
            read_unfinished(&place, &arena, &origins) && follow(&origins, deck, point, backend, after_checkpoints, job);
    }
    arena_free(&arena);
}
