#include "app/output/job_folder.h"

#include "app/job/interrupt.h"
#include "app/output/lock.h"
#include "app/registry.h"
#include "solvers/io/arrays/array_export.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define KEPT "kept."
#define LOCK_NAME ".lock"

enum { RESERVED_BYTES = 64 << 10 };

// The deck is last, since a refused job writes none.
static const char *const companions[] = {SUMMARY_NAME, LOG_NAME, DECK_NAME};
static const char *const sources[] = {C_SOURCE_NAME, CUDA_SOURCE_NAME};

JobFolder job_folder_at(const char *output_folder, const char *name) {
    return (JobFolder){format_path("%s/%s", output_folder, name), -1};
}

Path job_folder_file(const JobFolder *folder, const char *name) {
    return format_path("%s/%s", folder->path.text, name);
}

bool job_folder_has(const JobFolder *folder, const char *name) {
    return file_size(job_folder_file(folder, name).text) >= 0;
}

// Renames FROMname to TOname within the folder, if it exists.
static bool move(const JobFolder *folder, const char *from, const char *to, const char *name, Error *error) {
    return move_file(format_path("%s/%s%s", folder->path.text, from, name).text,
                     format_path("%s/%s%s", folder->path.text, to, name).text, error);
}

static bool move_companions(const JobFolder *folder, const char *from, const char *to, Error *error) {
    for (int k = COUNT_OF(companions) - 1; k >= 0; k--) {
        if (!move(folder, from, to, companions[k], error)) return false;
    }
    return true;
}

// The sources of kernels, the exports of arrays, and then those of all solvers in turn, since a folder's job may have
// changed. False past the last.
static bool name_export(int number, Path *name) {
    if (number < COUNT_OF(sources)) {
        *name = format_path("%s", sources[number]);
        return true;
    }
    number -= COUNT_OF(sources);
    if (number < array_format_count) {
        *name = format_path(EXPORT_STEM "%s", array_formats[number].endings[0]);
        return true;
    }
    number -= array_format_count;
    for (const Registered *entry = registry; entry < registry + registry_count; entry++) {
        if (number < entry->solver->export_count) {
            *name = format_path(EXPORT_STEM "%s", entry->solver->exports[number].ending);
            return true;
        }
        number -= entry->solver->export_count;
    }
    return false;
}

// A job with several input files has its exports in a folder.
static Path export_folder(const JobFolder *folder, const char *prefix) {
    return format_path("%s/%s" EXPORT_STEM, folder->path.text, prefix);
}

static bool remove_export_folder(const JobFolder *folder, const char *prefix, Error *error) {
    const Path path = export_folder(folder, prefix);
    return !is_folder(path.text) || remove_flat_folder(path.text, error);
}

// With `to` NULL, they are removed.
static bool move_exports(const JobFolder *folder, const char *from, const char *to, Error *error) {
    Path name;
    for (int k = 0; name_export(k, &name); k++) {
        if (!(to ? move(folder, from, to, name.text, error)
                 : remove_file(format_path("%s/%s%s", folder->path.text, from, name.text).text, error)))
            return false;
    }
    if (!to) return remove_export_folder(folder, from, error);
    return !is_folder(export_folder(folder, from).text) ||
           (remove_export_folder(folder, to, error) && move(folder, from, to, EXPORT_STEM, error));
}

// Before any work is done that could not be kept.
static bool refuse_links(const JobFolder *folder, Error *error) {
    static const char *const names[] = {CHECKPOINTS_NAME, PREVIOUS_NAME, SHELVED_NAME, PARTIAL_NAME};
    for (int k = 0; k < COUNT_OF(names); k++) {
        if (!refuse_link(job_folder_file(folder, names[k]).text, error)) return false;
    }
    return true;
}

bool job_folder_lock(JobFolder *folder, double patience_seconds, bool *is_busy, Error *error) {
    *is_busy = false;
    if (!refuse_links(folder, error)) return false;
    folder->lock = lock_open(job_folder_file(folder, LOCK_NAME).text, error);
    *is_busy = folder->lock >= 0 && !lock_wait(folder->lock, 0, LOCK_ALONE, patience_seconds, is_interrupted);
    if (*is_busy) {
        job_folder_close(folder);
        return FAIL(error, "another deckhand is running in %s; wait for it, or choose another folder with -o",
                    folder->path.text);
    }
    job_folder_make_room(folder); // and so takes down what a killed job had posted
    return folder->lock >= 0 && (!job_folder_has(folder, STAGED_SUMMARY_NAME) || job_folder_publish(folder, error));
}

bool job_folder_is_busy(const JobFolder *folder, char *posted, size_t size) {
    const int file = open(job_folder_file(folder, LOCK_NAME).text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const bool is_busy = lock_is_blocked(file, 0, LOCK_SHARED);
    posted[is_busy ? max_int64(0, read(file, posted, size - 1)) : 0] = '\0';
    (void)close(file); // read only
    return is_busy;
}

static Path companion_of_result(const JobFolder *folder, const char *name) {
    const Path kept = format_path(KEPT "%s", name);
    return job_folder_file(folder, job_folder_has(folder, kept.text) ? kept.text : name);
}

Path job_folder_result_summary(const JobFolder *folder) { return companion_of_result(folder, SUMMARY_NAME); }
Path job_folder_result_deck(const JobFolder *folder) { return companion_of_result(folder, DECK_NAME); }

bool job_folder_restore(const JobFolder *folder, Error *error) { return move_companions(folder, KEPT, "", error); }

// A run that may be resumed keeps its log.
bool job_folder_begin(const JobFolder *folder, bool will_run, Error *error) {
    const bool has_result = job_folder_has(folder, RESULT_NAME);
    bool ok = true;
    for (int k = 0; ok && k < COUNT_OF(companions) - !will_run; k++) {
        if (has_result && !job_folder_has(folder, format_path(KEPT "%s", companions[k]).text))
            ok = move(folder, "", KEPT, companions[k], error);
    }
    if (!ok || !will_run) return ok;
    (void)fallocate(folder->lock, FALLOC_FL_KEEP_SIZE, 0, RESERVED_BYTES); // without it, a full disk has no summary
    return remove_file(job_folder_file(folder, SUMMARY_NAME).text, error) &&
           move_exports(folder, STAGED, NULL, error) &&
           (job_folder_has(folder, CHECKPOINTS_NAME) || remove_file(job_folder_file(folder, LOG_NAME).text, error));
}

bool job_folder_stage_sources(const JobFolder *folder, const char *c_source, const char *cuda_source, Error *error) {
    const char *const texts[] = {c_source, cuda_source};
    for (int k = 0; k < COUNT_OF(sources); k++) {
        const Path path = format_path("%s/" STAGED "%s", folder->path.text, sources[k]);
        if (texts[k] && !write_file(path.text, texts[k], strlen(texts[k]), error)) return false;
    }
    return true;
}

void job_folder_make_room(const JobFolder *folder) {
    if (folder->lock >= 0 && ftruncate(folder->lock, 0) != 0) return; // the summary's own write then tells of it
}

// The result moves last, here and below, so that a kill in between leaves work that the same calls finish.
static bool retire_previous(const JobFolder *folder, Error *error) {
    if (!job_folder_has(folder, PREVIOUS_NAME "/" RESULT_NAME)) return true;
    int number = 1;
    while (job_folder_has(folder, format_path(PREVIOUS_NAME "/%d/" RESULT_NAME, number).text)) number++;
    const Path older = format_path(PREVIOUS_NAME "/%d/", number);
    return make_own_folder(folder_of(job_folder_file(folder, older.text).text).text, error) &&
           move_companions(folder, PREVIOUS_NAME "/", older.text, error) &&
           move_exports(folder, PREVIOUS_NAME "/", older.text, error) &&
           move(folder, PREVIOUS_NAME "/", older.text, RESTART_NAME, error) &&
           move(folder, PREVIOUS_NAME "/", older.text, RESULT_NAME, error);
}

static bool replace_result(const JobFolder *folder, Error *error) {
    return (!job_folder_has(folder, RESULT_NAME) ||
            (make_folder(job_folder_file(folder, PREVIOUS_NAME).text, error) && retire_previous(folder, error) &&
             move_companions(folder, KEPT, PREVIOUS_NAME "/", error) &&
             move_exports(folder, "", PREVIOUS_NAME "/", error) &&
             move(folder, "", PREVIOUS_NAME "/", RESTART_NAME, error) &&
             move(folder, "", PREVIOUS_NAME "/", RESULT_NAME, error))) &&
           remove_file(job_folder_file(folder, RESTART_NAME).text, error) && // of a result that has been deleted
           move_file(job_folder_file(folder, PARTIAL_NAME).text, job_folder_file(folder, RESULT_NAME).text, error);
}

static bool discard_kept(const JobFolder *folder, Error *error) {
    for (int k = 0; k < COUNT_OF(companions); k++) {
        if (!remove_file(format_path("%s/" KEPT "%s", folder->path.text, companions[k]).text, error)) return false;
    }
    return true;
}

// Any kept file that is left belonged to a result that has been deleted.
bool job_folder_publish(const JobFolder *folder, Error *error) {
    return (!job_folder_has(folder, PARTIAL_NAME) || replace_result(folder, error)) && discard_kept(folder, error) &&
           move_exports(folder, STAGED, "", error) && move(folder, CHECKPOINTS_NAME "/", "", RESTART_NAME, error) &&
           remove_flat_folder(job_folder_file(folder, CHECKPOINTS_NAME).text, error) &&
           move(folder, STAGED, "", SUMMARY_NAME, error) && sync_path(folder->path.text, error);
}

static JobFolder older_place(const JobFolder *folder, int number) {
    return job_folder_at(folder->path.text, format_path(PREVIOUS_NAME "/%d", number).text);
}

bool job_folder_find_result(const JobFolder *folder, int number, JobFolder *place) {
    *place = number == 0 ? *folder : job_folder_at(folder->path.text, PREVIOUS_NAME);
    if (number < 2) return true;
    int newest = 0;
    while (is_folder(older_place(folder, newest + 1).path.text)) newest++;
    *place = older_place(folder, newest + 2 - number);
    return number < newest + 2;
}

// One that the place lacks is no error.
static bool link_from(const JobFolder *place, const char *name, const JobFolder *folder, const char *as, Error *error) {
    const Path from = job_folder_file(place, name), to = job_folder_file(folder, as);
    return remove_file(to.text, error) &&
           (link(from.text, to.text) == 0 || errno == ENOENT || FAIL_ERRNO(error, "link", from.text));
}

static bool link_export_folder(const JobFolder *place, const JobFolder *folder, Error *error) {
    const JobFolder from = {.path = export_folder(place, ""), .lock = -1},
                    to = {.path = export_folder(folder, STAGED), .lock = -1};
    if (!is_folder(from.path.text)) return true;
    DIR *list = opendir(from.path.text);
    if (!list) return FAIL_ERRNO(error, "list", from.path.text);
    bool ok = make_own_folder(to.path.text, error);
    for (const struct dirent *entry; ok && (entry = readdir(list));)
        ok = is_folder(job_folder_file(&from, entry->d_name).text) ||
             link_from(&from, entry->d_name, &to, entry->d_name, error);
    (void)closedir(list); // read only
    return ok;
}

static bool link_exports(const JobFolder *place, const JobFolder *folder, Error *error) {
    Path name;
    for (int k = 0; name_export(k, &name); k++) {
        if (!link_from(place, name.text, folder, format_path(STAGED "%s", name.text).text, error)) return false;
    }
    return link_export_folder(place, folder, error);
}

// The files are staged as a run's are. The log stays behind, since it is appended to in place.
bool job_folder_bring_back(const JobFolder *folder, const JobFolder *place, Error *error) {
    return link_from(place, RESULT_NAME, folder, PARTIAL_NAME, error) && job_folder_begin(folder, true, error) &&
           make_folder(job_folder_file(folder, CHECKPOINTS_NAME).text, error) &&
           link_from(place, RESTART_NAME, folder, CHECKPOINTS_NAME "/" RESTART_NAME, error) &&
           link_from(place, DECK_NAME, folder, DECK_NAME, error) && link_exports(place, folder, error) &&
           link_from(place, SUMMARY_NAME, folder, STAGED_SUMMARY_NAME, error) && job_folder_publish(folder, error);
}

void job_folder_close(JobFolder *folder) {
    if (folder->lock < 0) return;
    job_folder_make_room(folder);
    (void)close(folder->lock); // nothing that was written through it lasts
    folder->lock = -1;
}
