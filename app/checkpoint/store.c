#include "app/checkpoint/store.h"

#include "solvers/io/text/text.h"
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUFFIX ".ckpt"

void store_open(CheckpointStore *store, const JobFolder *folder) {
    *store = (CheckpointStore){
        job_folder_file(folder, CHECKPOINTS_NAME),
        {job_folder_file(folder, PARTIAL_NAME), job_folder_file(folder, CHECKPOINTS_NAME "/journal")}};
}

Path store_path(const CheckpointStore *store, int64_t step) {
    return format_path("%s/%" PRId64 SUFFIX, store->folder.text, step);
}

bool store_find_before(const CheckpointStore *store, int64_t step, int64_t *newest, Error *error) {
    *newest = 0;
    DIR *folder = opendir(store->folder.text);
    if (!folder) return errno == ENOENT || FAIL_ERRNO(error, "list", store->folder.text);
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));) {
        char *end = NULL;
        const int64_t found = strtoll(entry->d_name, &end, 10);
        if (strcmp(end, SUFFIX) == 0 && found < step) *newest = max_int64(*newest, found);
    }
    const bool ok = errno == 0 || FAIL_ERRNO(error, "list", store->folder.text);
    (void)closedir(folder); // read only
    return ok;
}

// Those after `first` and before `end`.
static bool remove_between(const CheckpointStore *store, int64_t first, int64_t end, Error *error) {
    while (store_find_before(store, end, &end, error)) {
        if (end <= first) return true;
        if (!remove_file(store_path(store, end).text, error)) return false;
    }
    return false;
}

bool store_add(CheckpointStore *store, const Job *job, Checkpoint *checkpoint, Run run, bool is_for_resuming,
               Error *error) {
    const int64_t step = checkpoint->state.step;
    // The names must be on the disk before the older checkpoint goes.
    if (!make_folder(store->folder.text, error) ||
        (is_for_resuming && !journal_mark(&store->journal, &checkpoint->mark, error)) ||
        !checkpoint_write(store_path(store, step).text, job, checkpoint, run, error) ||
        (is_for_resuming &&
         !(sync_path(store->folder.text, error) && sync_path(folder_of(store->folder.text).text, error))) ||
        (!checkpoint->has_failed && !remove_between(store, 0, store->newest_step, error))) {
        return false;
    }
    if (!checkpoint->has_failed) journal_forget_before(&store->journal, store->newest_mark);
    store->newest_step = step;
    store->newest_mark = checkpoint->mark;
    return true;
}

bool store_go_back(CheckpointStore *store, const Checkpoint *checkpoint, bool *is_damaged, Error *error) {
    *is_damaged = false;
    store->newest_step = checkpoint->state.step;
    store->newest_mark = checkpoint->mark;
    return remove_between(store, checkpoint->state.step, INT64_MAX, error) && sync_path(store->folder.text, error) &&
           journal_roll_back(&store->journal, checkpoint->mark, is_damaged, error);
}

// With a second name, it still serves if the run is killed before it is published.
bool store_stage(const CheckpointStore *store, int64_t step, Error *error) {
    const Path path = store_path(store, step), staged = format_path("%s/" RESTART_NAME, store->folder.text);
    return remove_file(staged.text, error) &&
           (link(path.text, staged.text) == 0 || move_file(path.text, staged.text, error));
}

JobFolder store_shelf(const CheckpointStore *store, int number) {
    return job_folder_at(folder_of(store->folder.text).text, format_path(SHELVED_NAME "/%d", number).text);
}

// The checkpoints go last, so that after a kill the next run chooses the same shelf for them.
bool store_shelve(CheckpointStore *store, Path *shelf, Error *error) {
    store_close(store);
    Path target;
    int number = 0;
    do {
        *shelf = store_shelf(store, ++number).path;
        target = format_path("%s/" CHECKPOINTS_NAME, shelf->text);
    } while (file_size(target.text) >= 0);
    return make_own_folder(shelf->text, error) &&
           move_file(store->journal.file_path.text, format_path("%s/" PARTIAL_NAME, shelf->text).text, error) &&
           move_file(store->folder.text, target.text, error);
}

// The checkpoints come first, so that after a kill no run takes the partial result for a stray one and deletes it.
bool store_unshelve(CheckpointStore *store, const JobFolder *shelf, Error *error) {
    return move_file(job_folder_file(shelf, CHECKPOINTS_NAME).text, store->folder.text, error) &&
           move_file(job_folder_file(shelf, PARTIAL_NAME).text, store->journal.file_path.text, error);
}

// The checkpoints go first, so that none is ever left without what it needs.
bool store_clear(CheckpointStore *store, Error *error) {
    store_close(store);
    return remove_between(store, 0, INT64_MAX, error) && remove_flat_folder(store->folder.text, error) &&
           remove_file(store->journal.file_path.text, error);
}

void store_close(CheckpointStore *store) {
    journal_close(&store->journal);
    store->newest_step = 0;
    store->newest_mark = (JournalMark){0};
}
