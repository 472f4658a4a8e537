#include "solvers/io/file_set.h"

#include "solvers/io/text/text.h"
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool is_file_set(const char *path) { return strpbrk(base_name(path), "*?[") && file_size(path) < 0; }

const char *find_input_set(Arena *arena, const char *name, Error *error) {
    const Path joined = is_folder(name) ? path_within(name, "*") : format_path("%s", name);
    const Path pattern = path_within(absolute_path(folder_of(joined.text).text).text, base_name(joined.text));
    Arena scratch = {0};
    FileList list;
    const char *path =
        list_file_set(pattern.text, &scratch, &list, error) ? arena_format(arena, "%s", pattern.text) : NULL;
    arena_free(&scratch);
    return path && arena_ok(arena, error) ? path : NULL;
}

static int by_name(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

bool list_file_set(const char *pattern, Arena *arena, FileList *list, Error *error) {
    const Path place = folder_of(pattern);
    *list = (FileList){0};
    DIR *folder = opendir(place.text);
    if (!folder) return FAIL_ERRNO(error, "list", place.text);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        if (fnmatch(base_name(pattern), entry->d_name, FNM_PERIOD) != 0) continue;
        const Path path = path_within(place.text, entry->d_name);
        struct stat status;
        ok = stat(path.text, &status) == 0 || FAIL_ERRNO(error, "read", path.text);
        if (!ok || !S_ISREG(status.st_mode)) continue;
        list->paths = (const char **)arena_extend(arena, (void *)list->paths, list->count, sizeof *list->paths);
        if (list->paths) list->paths[list->count++] = arena_format(arena, "%s", path.text);
        ok = arena_ok(arena, error) &&
             (list->count <= MAX_SET_FILES || FAIL(error, "over %d files match %s", MAX_SET_FILES, pattern));
    }
    (void)closedir(folder); // read only
    if (!ok) return false;
    if (!list->paths) return FAIL(error, "no file matches %s", pattern);
    qsort((void *)list->paths, (size_t)list->count, sizeof *list->paths, by_name);
    return true;
}

bool is_among_files(const char *file, const char *path) {
    if (!is_file_set(path)) return is_same_file(file, path);
    return fnmatch(base_name(path), base_name(file), FNM_PERIOD) == 0 &&
           is_same_file(file, path_within(folder_of(path).text, base_name(file)).text);
}

static Sha256 extend_digest(Sha256 digest, const char *path, const char *fact) {
    return text_sha256(format_path("%s %s %s", digest.hex, fact, base_name(path)).text);
}

Label files_stamp(const char *path) {
    if (!is_file_set(path)) return file_stamp(path);
    Arena arena = {0};
    FileList list;
    Error ignored; // the stamp is then that of no files
    Sha256 digest = {"none"};
    const bool is_listed = list_file_set(path, &arena, &list, &ignored);
    for (int64_t k = 0; is_listed && k < list.count; k++)
        digest = extend_digest(digest, list.paths[k], file_stamp(list.paths[k]).text);
    arena_free(&arena);
    Label stamp = {""};
    text_append(stamp.text, sizeof stamp, "%s", digest.hex);
    return stamp;
}

bool files_sha256(const char *path, Sha256 *digest, Error *error) {
    if (!is_file_set(path)) return file_sha256(path, digest, error);
    Arena arena = {0};
    FileList list;
    bool ok = list_file_set(path, &arena, &list, error);
    Sha256 *digests = ok ? ARENA_NEW(&arena, Sha256, list.count) : NULL;
    ok = ok && arena_ok(&arena, error);
    const int64_t count = ok ? list.count : 0;
    // The other half of the cores is reading the same files.
#pragma omp parallel for schedule(dynamic) num_threads((host_default_threads(1) + 1) / 2)
    for (int64_t k = 0; k < count; k++) {
        Error own;
        if (file_sha256(list.paths[k], &digests[k], &own)) continue;
#pragma omp critical(files_sha256)
        *error = own, ok = false;
    }
    if (ok) *digest = (Sha256){""};
    for (int64_t k = 0; ok && k < count; k++) *digest = extend_digest(*digest, list.paths[k], digests[k].hex);
    arena_free(&arena);
    return ok;
}

static bool add_status(const char *path, double numbers[STATUS_NUMBERS]) {
    struct stat status;
    if (stat(path, &status) != 0) return false;
    const double seconds = (double)status.st_mtim.tv_sec, nanoseconds = (double)status.st_mtim.tv_nsec;
    numbers[0] += (double)status.st_size;
    if (seconds > numbers[1] || (seconds == numbers[1] && nanoseconds > numbers[2]))
        numbers[1] = seconds, numbers[2] = nanoseconds;
    return true;
}

bool files_status(const char *path, double numbers[STATUS_NUMBERS]) {
    memset(numbers, 0, STATUS_NUMBERS * sizeof *numbers);
    if (!is_file_set(path)) return add_status(path, numbers);
    Arena arena = {0};
    FileList list;
    Error ignored; // the caller finds out when it reads them
    bool ok = list_file_set(path, &arena, &list, &ignored);
    for (int64_t k = 0; ok && k < list.count; k++) ok = add_status(list.paths[k], numbers);
    arena_free(&arena);
    return ok;
}
