#include "app/report/build.h"

#include "app/job/interrupt.h"
#include "app/output/json.h"
#include "app/output/lock.h"
#include "app/report/document.h"
#include "app/report/figures.h"
#include "app/timing/turns.h"
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static Path page_path(const char *folder) { return format_path("%s/" REPORT_NAME, folder); }
static Path seal_path(const char *folder) { return format_path("%s/" SHARED_NAME "/report.seal", folder); }

int report_lock(const char *folder, double patience_seconds, bool *is_busy, Error *error) {
    const Path path = format_path("%s/" SHARED_NAME "/report.lock", folder);
    const int file = lock_open(path.text, error);
    *is_busy = file >= 0 && !lock_wait(file, 0, LOCK_ALONE, patience_seconds, is_interrupted);
    if (!*is_busy) return file;
    error_set(error, "another deckhand is writing it and keeps %s locked", path.text);
    (void)close(file); // nothing was written
    return -1;
}

static void add_text(Sha256 *hash, const char *text) {
    *hash = text_sha256(format_path("%s%s", hash->hex, text_sha256(text).hex).text);
}

Sha256 report_sources(const char *folder, const json_t *manifest) {
    static const char *const members[] = {"deck", "fingerprint", "refusal", "supersedes"};
    static const char *const files[] = {SUMMARY_NAME, RESULT_NAME, PARTIAL_NAME};
    Sha256 hash = {""};
    add_text(&hash, program_stamp().text);
    add_text(&hash, file_stamp(format_path("%s/" CONVERGENCE_NAME, folder).text).text);
    for (size_t k = 0; k < json_array_size(manifest); k++) {
        const json_t *entry = json_array_get(manifest, k);
        const Path name = manifest_name(entry);
        json_t *values = json_object_get(entry, "values");
        add_text(&hash, name.text);
        for (int member = 0; member < COUNT_OF(members); member++) add_text(&hash, text_at(entry, members[member]));
        for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
            add_text(&hash, json_object_iter_key(at)), add_text(&hash, text_at(values, json_object_iter_key(at)));
        for (int file = 0; file < COUNT_OF(files); file++)
            add_text(&hash, file_stamp(format_path("%s/%s/%s", folder, name.text, files[file]).text).text);
    }
    return hash;
}

// The modification time of the charts' folder changes when any file in it is removed.
static Sha256 seal_of(const char *folder, Sha256 sources) {
    return text_sha256(format_path("%s\n%s\n%s", sources.hex, file_stamp(page_path(folder).text).text,
                                   file_stamp(format_path("%s/" CHARTS_NAME, folder).text).text)
                           .text);
}

bool report_is_current(const char *folder, Sha256 sources) {
    Sha256 stored = {""};
    Error ignored; // it is then built again
    return read_file(seal_path(folder).text, stored.hex, sizeof stored.hex - 1, &ignored) &&
           strcmp(stored.hex, seal_of(folder, sources).hex) == 0;
}

double report_age_seconds(const char *folder) {
    struct stat status;
    return stat(page_path(folder).text, &status) == 0 ? difftime(time(NULL), status.st_mtime) : INFINITY;
}

static bool write_page(const ReportOrder *order, Gallery *gallery, Error *error) {
    Draft draft;
    if (!draft_open(&draft, page_path(order->jobs->folder).text, error)) return false;
    Page page = {draft.out, gallery, order->jobs, order->comparison};
    page_write(&page);
    if (order->studies) *order->studies = json_incref(page.studies);
    json_decref(page.studies);
    return draft_close(&draft, true, true, error);
}

static bool seal(const char *folder, Sha256 sources, Error *error) {
    Draft draft;
    if (!draft_open(&draft, seal_path(folder).text, error)) return false;
    fputs(seal_of(folder, sources).hex, draft.out);
    return draft_close(&draft, true, false, error);
}

static bool fill_gallery(const ReportOrder *order, Gallery *gallery, Error *error) {
    const JobList *jobs = order->jobs;
    Error first_failure;
    if (!figures_make(jobs, gallery, order->redraws, &first_failure)) gallery->failure = first_failure;
    if (!write_page(order, gallery, error) || !gallery_remove_unused(gallery, error) ||
        !figures_remove_unused(jobs, error))
        return false;
    if (gallery->failure.message[0]) return FAIL(error, "%s", gallery->failure.message);
    return is_interrupted() || order->comparison || seal(jobs->folder, order->sources, error);
}

bool report_build(const ReportOrder *order, Error *error) {
    const char *folder = order->jobs->folder;
    // Building waits for its turn as a job does, or it would slow a CPU baseline that is being timed.
    if (!turns_join(folder, error) || !job_list_choose(order->jobs, error) ||
        (order->comparison && !comparison_make(order->comparison, error)))
        return false;
    Gallery gallery;
    const bool ok = gallery_open(&gallery, folder, error) && fill_gallery(order, &gallery, error);
    gallery_close(&gallery);
    return ok;
}
