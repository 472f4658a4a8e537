#include "app/output/job_folder.h"

#include "kernels/runtime/basics.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define KEPT "kept."

// The deck is last, since a refused job writes none.
static const char *const companions[] = {SUMMARY_NAME, LOG_NAME, DECK_NAME};

Path job_folder_file(const JobFolder *folder, const char *name) {
    return format_path("%s/%s", folder->path.text, name);
}

static bool has_file(const JobFolder *folder, const char *name) {
    return file_size(job_folder_file(folder, name).text) >= 0;
}

// Renames FROMname to TOname within the folder, if it exists.
static bool move(const JobFolder *folder, const char *from, const char *to, const char *name, Error *error) {
    const Path source = format_path("%s/%s%s", folder->path.text, from, name);
    return rename(source.text, format_path("%s/%s%s", folder->path.text, to, name).text) == 0 || errno == ENOENT ||
           FAIL_ERRNO(error, "move", source.text);
}

static bool move_companions(const JobFolder *folder, const char *from, const char *to, Error *error) {
    for (int k = 0; k < COUNT_OF(companions); k++) {
        if (!move(folder, from, to, companions[k], error)) return false;
    }
    return true;
}

static bool discard(const JobFolder *folder, const char *name, Error *error) {
    const Path path = job_folder_file(folder, name);
    return unlink(path.text) == 0 || errno == ENOENT || FAIL_ERRNO(error, "remove", path.text);
}

bool job_folder_open(JobFolder *folder, const char *output_folder, const char *name, Error *error) {
    *folder = (JobFolder){format_path("%s/%s", output_folder, name), -1};
    if (!make_folder(folder->path.text, error)) return false;
    folder->lock = open(folder->path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock < 0) return FAIL_ERRNO(error, "open", folder->path.text);
    // A file system that has no locks must not stop the job.
    if (flock(folder->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return FAIL(error, "another deckhand is running in %s; wait for it, or choose another folder with -o",
                    folder->path.text);
    }
    return move_companions(folder, KEPT, "", error);
}

bool job_folder_begin(const JobFolder *folder, bool will_run, Error *error) {
    const bool has_result = has_file(folder, RESULT_NAME);
    bool ok = !will_run || discard(folder, PARTIAL_NAME, error);
    for (int k = 0; ok && k < COUNT_OF(companions) - !will_run; k++) {
        ok = has_result ? move(folder, "", KEPT, companions[k], error)
                        : !will_run || discard(folder, companions[k], error);
    }
    return ok;
}

static bool retire_previous(const JobFolder *folder, Error *error) {
    if (!has_file(folder, "previous/" RESULT_NAME)) return true;
    int number = 1;
    while (has_file(folder, format_path("previous/%d", number).text)) number++;
    const Path older = format_path("previous/%d/", number);
    return make_folder(job_folder_file(folder, older.text).text, error) &&
           move(folder, "previous/", older.text, RESULT_NAME, error) &&
           move_companions(folder, "previous/", older.text, error);
}

bool job_folder_publish(const JobFolder *folder, Error *error) {
    const Path partial = job_folder_file(folder, PARTIAL_NAME);
    // The companions go first: without its summary, an old result can never pass for a finished job.
    if (has_file(folder, RESULT_NAME) &&
        !(make_folder(job_folder_file(folder, "previous").text, error) && retire_previous(folder, error) &&
          move_companions(folder, KEPT, "previous/", error) && move(folder, "", "previous/", RESULT_NAME, error))) {
        return false;
    }
    return (rename(partial.text, job_folder_file(folder, RESULT_NAME).text) == 0 ||
            FAIL_ERRNO(error, "rename", partial.text)) &&
           sync_path(folder->path.text, error);
}

void job_folder_close(JobFolder *folder) {
    if (folder->lock >= 0) (void)close(folder->lock); // nothing was written through it
    folder->lock = -1;
}
