// The file of a job's figures has the names of its charts on one line, its cover as JSON on the next, and then the
// HTML.
#include "app/report/figures.h"

#include "app/output/json.h"
#include "app/output/lock.h"
#include "app/report/guard.h"
#include "app/report/markup.h"
#include "app/report/pictures.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

Label program_stamp(void) {
    static Label stamp;
    if (!stamp.text[0]) stamp = file_stamp("/proc/self/exe");
    return stamp;
}

static Path figures_folder(const JobList *jobs) { return format_path("%s/" SHARED_NAME "/exhibits", jobs->folder); }

static Path figures_path(const JobList *jobs, const ListedJob *job) {
    const Path identity = format_path("%s\n%s\n%s\n%" PRId64, job->name, file_stamp(job_result_path(job).text).text,
                                      program_stamp().text, detail_for(jobs->shown_count).side);
    return format_path("%s/%.32s", figures_folder(jobs).text, text_sha256(identity.text).hex);
}

// Leaves the file at its cover. NULL unless it is there, and its charts are too.
static FILE *open_figures(const char *path, Gallery *gallery, bool keeps_charts) {
    FILE *file = fopen(path, "re");
    Path names;
    bool is_whole = file && fgets(names.text, sizeof names, file);
    for (char *rest = NULL, *name = is_whole ? strtok_r(names.text, " \n", &rest) : NULL; name;
         name = strtok_r(NULL, " \n", &rest)) {
        is_whole &= gallery_has_files(gallery, name);
        if (keeps_charts) gallery_keep(gallery, name);
    }
    if (file && !is_whole) (void)fclose(file); // read only
    return is_whole ? file : NULL;
}

static void skip_line(FILE *file) {
    for (int c = 0; c != '\n' && c != EOF;) c = getc_unlocked(file);
}

json_t *figures_cover(const JobList *jobs, const ListedJob *job) {
    FILE *file = fopen(figures_path(jobs, job).text, "re");
    if (!file) return NULL;
    skip_line(file);
    json_t *cover = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    (void)fclose(file); // read only
    return cover;
}

void figures_put(FILE *out, const JobList *jobs, const ListedJob *job, Gallery *gallery) {
    if (!has_result(job)) return;
    FILE *file = open_figures(figures_path(jobs, job).text, gallery, true);
    if (!file) {
        fputs("<p class='absent'>Its pictures were not drawn; <code>deckhand report</code> draws them.</p>\n", out);
        return;
    }
    skip_line(file);
    char block[1 << 14];
    while (!feof(file) && !ferror(file)) fwrite(block, 1, fread(block, 1, sizeof block, file), out);
    if (ferror(file)) error_from_errno(&gallery->failure, "read the pictures of", job->name);
    (void)fclose(file); // read only
}

static void put_absence(FILE *out, const char *why) {
    markup(out, "<p class='absent'>There is no picture of " RESULT_NAME ": %s</p>\n", why);
}

static void put_provenance(FILE *out, hid_t file) {
    static const char *const facts[][2] = {{"compiler", "Compiler"}, {"libraries", "Libraries"}, {"gpu", "GPU"}};
    fputs("<p class='small'>", out);
    for (int k = 0; k < COUNT_OF(facts); k++) {
        const Path text = attribute_text(file, PROVENANCE_GROUP, facts[k][0]);
        if (text.text[0]) markup(out, "%s: %s. ", facts[k][1], text.text);
    }
    fputs("</p>\n", out);
}

// Returns its cover, or NULL if memory runs out.
static json_t *draw_result(FILE *out, const JobList *jobs, const ListedJob *job, Gallery *gallery) {
    H5Scope scope = {0};
    Error error;
    Canvas canvas = {out, gallery, job, detail_for(jobs->shown_count),
                     h5_keep(&scope, h5_open_result(job_result_path(job).text, &error))};
    if (canvas.file >= 0) read_protocol(&canvas);
    fputs("<div class='figures'>\n", out);
    if (canvas.file < 0 || !draw_arrays(&canvas, &error)) put_absence(out, error.message);
    if (canvas.file >= 0 && !draw_curves(&canvas, &error)) put_absence(out, error.message);
    if (canvas.file >= 0 && !draw_stress_strain(&canvas, &error)) put_absence(out, error.message);
    if (canvas.file >= 0 && !draw_distribution(&canvas, &error)) put_absence(out, error.message);
    if (canvas.file >= 0 && !draw_transport(&canvas, &error)) put_absence(out, error.message);
    fputs("</div>\n", out);
    if (canvas.file >= 0 && !find_key_numbers(&canvas, &error))
        markup(out, "<p class='absent'>Key numbers are missing: %s</p>\n", error.message);
    if (canvas.file >= 0) put_provenance(out, canvas.file);
    h5_leave(&scope, true, &error); // nothing was written
    if (canvas.cover.failure.message[0]) gallery->failure = canvas.cover.failure;
    json_t *cover = cover_json(&canvas.cover);
    cover_free(&canvas.cover);
    arena_free(&canvas.arena);
    return cover;
}

typedef struct {
    const JobList *jobs;
    Gallery *gallery;
    const ListedJob **wanted;
} Backlog;

// The child's gallery is a copy, whose names can be those of this one job.
static bool make_figures(void *opaque, int64_t item, Error *error) {
    const Backlog *backlog = opaque;
    const ListedJob *job = backlog->wanted[item];
    Gallery *gallery = backlog->gallery;
    const Path path = figures_path(backlog->jobs, job);
    gallery->failure.message[0] = '\0';
    char *html = NULL;
    size_t size = 0;
    FILE *out = json_object_clear(gallery->names) == 0 ? open_memstream(&html, &size) : NULL;
    json_t *cover = out ? draw_result(out, backlog->jobs, job, gallery) : NULL;
    char *cover_line = json_dumps(cover, JSON_COMPACT);
    json_decref(cover);
    Draft draft;
    bool ok =
        ((out && fclose(out) == 0 && cover_line) || FAIL(error, "out of host memory while drawing %s", job->name)) &&
        (!gallery->failure.message[0] || FAIL(error, "%s", gallery->failure.message)) &&
        draft_open(&draft, path.text, error);
    if (ok) {
        for (void *name = json_object_iter(gallery->names); name; name = json_object_iter_next(gallery->names, name))
            fprintf(draft.out, "%s ", json_object_iter_key(name));
        fprintf(draft.out, "\n%s\n%s", cover_line, html);
        ok = draft_close(&draft, true, false, error);
    }
    free(cover_line);
    free(html);
    return ok;
}

static bool write_placeholder(void *opaque, int64_t item, const char *why, Error *error) {
    const Backlog *backlog = opaque;
    Draft draft;
    if (!draft_open(&draft, figures_path(backlog->jobs, backlog->wanted[item]).text, error)) return false;
    fputs("\n{}\n", draft.out);
    put_absence(draft.out, why);
    return draft_close(&draft, true, false, error);
}

bool figures_make(const JobList *jobs, Gallery *gallery, bool makes_all, Error *error) {
    Arena arena = {0};
    Backlog backlog = {jobs, gallery, ARENA_NEW(&arena, const ListedJob *, jobs->shown_count)};
    GuardedWork work = {0, &backlog, make_figures, write_placeholder};
    for (int64_t k = 0; backlog.wanted && k < jobs->shown_count; k++) {
        const ListedJob *job = jobs->shown[k];
        if (!has_result(job)) continue;
        FILE *kept = makes_all ? NULL : open_figures(figures_path(jobs, job).text, gallery, false);
        if (kept)
            (void)fclose(kept); // read only
        else
            backlog.wanted[work.count++] = job;
    }
    const bool ok =
        arena_ok(&arena, error) && make_own_folder(figures_folder(jobs).text, error) && run_guarded(&work, error);
    arena_free(&arena);
    return ok;
}

bool figures_remove_unused(const JobList *jobs, Error *error) {
    const Path folder = figures_folder(jobs);
    if (!refuse_link(folder.text, error)) return false;
    DIR *listing = opendir(folder.text);
    if (!listing) return errno == ENOENT || FAIL_ERRNO(error, "list", folder.text);
    json_t *used = json_object();
    for (int64_t k = 0; k < jobs->shown_count; k++)
        used = with_member(used, base_name(figures_path(jobs, jobs->shown[k]).text), json_true());
    bool ok = used || FAIL(error, "out of host memory");
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && !json_object_get(used, entry->d_name))
            ok = remove_file(format_path("%s/%s", folder.text, entry->d_name).text, error);
    }
    json_decref(used);
    (void)closedir(listing); // read only
    return ok;
}
