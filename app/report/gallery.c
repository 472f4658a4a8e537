#include "app/report/gallery.h"

#include "app/output/lock.h"
#include "app/report/drawing.h"
#include "app/report/markup.h"
#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 160 };

// Characters that need no escaping in a URL or a shell.
static const char name_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+=@~";
static const char *const endings[] = {"svg", "csv"};

bool gallery_open(Gallery *gallery, const char *output_folder, Error *error) {
    *gallery = (Gallery){format_path("%s/" CHARTS_NAME, output_folder),
                         format_path("%s/" SHARED_NAME "/charts.txt", output_folder), .names = json_object()};
    gallery->register_file = open_own_file(gallery->register_path.text, O_WRONLY | O_CREAT | O_APPEND, error);
    return gallery->register_file >= 0 && refuse_link(gallery->folder.text, error) &&
           (gallery->names || FAIL(error, "out of host memory"));
}

void gallery_close(Gallery *gallery) {
    if (gallery->register_file >= 0) (void)close(gallery->register_file); // at worst an old chart stays
    json_decref(gallery->names);
}

static Path file_of(const Gallery *gallery, const char *name, const char *ending) {
    return format_path("%s/%s.%s", gallery->folder.text, name, ending);
}

bool gallery_has_files(const Gallery *gallery, const char *name) {
    return file_size(file_of(gallery, name, "svg").text) > 0 && file_size(file_of(gallery, name, "csv").text) > 0;
}

static void note_failure(Gallery *gallery, const Error *error) {
    if (!gallery->failure.message[0]) gallery->failure = *error;
}

void gallery_keep(Gallery *gallery, const char *name) {
    if (json_object_set_new_nocheck(gallery->names, name, json_true()) != 0)
        note_failure(gallery, &(Error){"out of host memory"});
}

// A name that loses anything gains a hash, so that it stays apart from every other.
static Path free_name(const Gallery *gallery, const char *wanted) {
    Path plain = format_path("%.*s", LONGEST_NAME, wanted);
    for (char *c = plain.text; *c; c++) {
        if (!strchr(name_characters, *c)) *c = '_';
    }
    if (strcmp(plain.text, wanted) != 0) text_append(plain.text, sizeof plain, "~%.8s", text_sha256(wanted).hex);
    Path name = plain;
    for (int copy = 2; json_object_get(gallery->names, name.text); copy++)
        name = format_path("%s~%d", plain.text, copy);
    return name;
}

static bool save(const Gallery *gallery, const char *name, Drawing drawing, const char *svg, Error *error) {
    const Path line = format_path("\n%s\n", name); // the first break ends any line that a full disk cut short
    const size_t length = strlen(line.text);
    if (write(gallery->register_file, line.text, length) != (ssize_t)length)
        return FAIL_ERRNO(error, "write", gallery->register_path.text);
    Draft draft;
    if (!make_folder(gallery->folder.text, error) || !draft_open(&draft, file_of(gallery, name, "svg").text, error))
        return false;
    fputs(svg, draft.out);
    if (!draft_close(&draft, true, false, error) || !draft_open(&draft, file_of(gallery, name, "csv").text, error))
        return false;
    if (drawing.chart) chart_put_csv(draft.out, drawing.chart);
    if (drawing.raster) raster_put_csv(draft.out, drawing.raster);
    return draft_close(&draft, true, false, error);
}

// A chart that cannot be saved is still shown.
static void add_figure(Gallery *gallery, FILE *page, const char *wanted_name, Drawing drawing) {
    const Path name = free_name(gallery, wanted_name);
    Error error;
    char *svg = drawing_svg(drawing, false, &error);
    const bool is_saved = svg && save(gallery, name.text, drawing, svg, &error);
    if (!is_saved) note_failure(gallery, &error);
    gallery_keep(gallery, name.text);
    if (svg) fprintf(page, "<figure>%s", svg);
    if (is_saved)
        markup(page,
               "<figcaption><a href='" CHARTS_NAME "/%s.svg'>SVG</a> <a href='" CHARTS_NAME
               "/%s.csv'>CSV</a></figcaption>",
               name.text, name.text);
    if (svg) fputs("</figure>\n", page);
    free(svg);
}

void gallery_chart(Gallery *gallery, FILE *page, const char *name, Chart *chart) {
    Error error;
    if (!arena_ok(&chart->arena, &error)) {
        note_failure(gallery, &error);
    } else if (chart->point_count > 0) {
        add_figure(gallery, page, name, (Drawing){chart});
    }
    arena_free(&chart->arena);
}

void gallery_raster(Gallery *gallery, FILE *page, const char *name, const Raster *raster) {
    add_figure(gallery, page, name, (Drawing){.raster = raster});
}

static bool remove_chart(const Gallery *gallery, const char *name, Error *error) {
    bool ok = true;
    for (int k = 0; ok && k < COUNT_OF(endings); k++) {
        const Path path = file_of(gallery, name, endings[k]);
        ok = remove_file(path.text, error) && remove_file(draft_path(path.text).text, error);
    }
    return ok;
}

bool gallery_remove_unused(Gallery *gallery, Error *error) {
    const char *path = gallery->register_path.text;
    FILE *old = fopen(path, "re");
    if (!old) return FAIL_ERRNO(error, "read", path);
    bool ok = true;
    for (char line[2 * LONGEST_NAME]; ok && fgets(line, sizeof line, old);) {
        char *end = strchr(line, '\n');
        if (!end || end == line || end != line + strspn(line, name_characters)) continue;
        *end = '\0';
        ok = json_object_get(gallery->names, line) || remove_chart(gallery, line, error);
    }
    ok = ok && (!ferror(old) || FAIL_ERRNO(error, "read", path));
    (void)fclose(old); // read only
    Draft draft;
    if (!ok || !draft_open(&draft, path, error)) return false;
    for (void *name = json_object_iter(gallery->names); name; name = json_object_iter_next(gallery->names, name))
        fprintf(draft.out, "%s\n", json_object_iter_key(name));
    return draft_close(&draft, true, false, error);
}
