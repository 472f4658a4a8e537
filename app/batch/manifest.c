#include "app/batch/manifest.h"

#include "app/output/job_folder.h"
#include "app/output/json.h"
#include "app/output/lock.h"
#include "solvers/io/text/text.h"
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE_SECONDS 60.0

Path manifest_path(const char *output_folder) { return format_path("%s/" SHARED_NAME "/jobs.json", output_folder); }

int manifest_lock(const char *output_folder, Error *error) {
    const Path path = format_path("%s/" SHARED_NAME "/jobs.lock", output_folder);
    const int file = lock_open(path.text, error);
    if (file < 0 || lock_wait(file, 0, LOCK_ALONE, PATIENCE_SECONDS, NULL)) return file;
    error_set(error, "another deckhand keeps %s locked; is it suspended?", path.text);
    (void)close(file); // nothing was written
    return -1;
}

json_t *manifest_name_json(const char *name) {
    json_t *string = json_string(name), *bytes = string ? NULL : json_array();
    for (const char *c = name; !string && *c; c++) bytes = with_item(bytes, json_integer((unsigned char)*c));
    return string ? string : bytes;
}

Path manifest_name(const json_t *entry) {
    const json_t *bytes = json_object_get(entry, "name");
    Path name = format_path("%s", text_at(entry, "name"));
    for (size_t k = 0; k < json_array_size(bytes) && k < NAME_MAX; k++) {
        name.text[k] = (char)json_integer_value(json_array_get(bytes, k));
        name.text[k + 1] = '\0';
    }
    return name;
}

static json_t *list_from_folders(const char *output_folder, Error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(output_folder, &entries, NULL, alphasort);
    json_t *jobs = count < 0 ? NULL : json_array();
    if (count < 0) error_from_errno(error, "list", output_folder);
    for (int k = 0; k < count; k++) {
        const char *name = entries[k]->d_name;
        const JobFolder folder = job_folder_at(output_folder, name);
        json_t *summary = strspn(name, ".") == strlen(name)
                              ? NULL
                              : json_load_file(job_folder_file(&folder, SUMMARY_NAME).text, 0, NULL);
        if (summary)
            jobs = with_item(jobs,
                             json_pack("{so ss}", "name", manifest_name_json(name), "deck", text_at(summary, "deck")));
        if (!jobs) error_set(error, "out of host memory");
        json_decref(summary);
        free(entries[k]);
    }
    free((void *)entries);
    return jobs;
}

json_t *manifest_read(const char *output_folder, Error *error) {
    json_t *jobs = json_load_file(manifest_path(output_folder).text, 0, NULL);
    if (!json_is_array(jobs)) {
        json_decref(jobs);
        jobs = list_from_folders(output_folder, error);
    }
    for (size_t k = 0; k < json_array_size(jobs); k++) {
        json_t *entry = json_array_get(jobs, k);
        const char *deck = text_at(entry, "deck"); // which format 1 has from the root
        if (deck[0] == '/')                        // on failure it stays so
            (void)json_object_set_new(entry, "deck", to_json_text(relative_path(deck, output_folder).text));
    }
    return jobs;
}

json_t *manifest_read_nonempty(const char *output_folder, Error *error) {
    json_t *manifest = manifest_read(output_folder, error);
    if (!manifest || json_array_size(manifest) > 0) return manifest;
    error_set(error, "%s holds no jobs; name the folder that was given to -o", output_folder);
    json_decref(manifest);
    return NULL;
}
