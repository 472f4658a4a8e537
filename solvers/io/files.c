#include "solvers/io/files.h"

#include "solvers/io/text/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

Path format_path(const char *format, ...) {
    Path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

Path folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? format_path("%.*s", slash == path ? 1 : (int)(slash - path), path) : format_path(".");
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

Path path_within(const char *folder, const char *name) {
    if (name[0] == '/' || strcmp(folder, ".") == 0) return format_path("%s", name);
    return format_path("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name);
}

Path absolute_path(const char *folder) {
    Path path;
    if (realpath(folder, path.text)) return path;
    const char *name = base_name(folder);
    const Path parent = folder_of(folder);
    if (strcmp(parent.text, folder) == 0) return parent;
    path = absolute_path(parent.text);
    if (strcmp(name, "..") == 0) return folder_of(path.text);
    return !name[0] || strcmp(name, ".") == 0 ? path : path_within(path.text, name);
}

Path relative_path(const char *file, const char *folder) {
    const Path to = path_within(absolute_path(folder_of(file).text).text, base_name(file)),
               from = path_within(absolute_path(folder).text, "");
    size_t common = 0;
    for (size_t k = 0; to.text[k] && to.text[k] == from.text[k]; k++) common = to.text[k] == '/' ? k + 1 : common;
    Path way = {""};
    for (const char *c = from.text + common; (c = strchr(c, '/')) != NULL; c++)
        text_append(way.text, sizeof way.text, "../");
    text_append(way.text, sizeof way.text, "%s", to.text + common);
    return way;
}

Path with_relative_paths(const char *message, const char *place, const char *folder) {
    if (place[0] != '/' || !place[1]) return format_path("%s", message);
    const Path prefix = path_within(place, ""), way = relative_path(prefix.text, folder);
    Path text = {""};
    for (const char *c = message; *c; c++) {
        const bool is_path = (c == message || strchr(" \n\"(", c[-1])) && text_starts_with(c, prefix.text);
        if (is_path) c += strlen(prefix.text) - 1;
        text_append(text.text, sizeof text.text, "%s", is_path ? way.text : (char[]){*c, '\0'});
    }
    return text;
}

const char *find_input_file(Arena *arena, const char *folder, const char *name, Error *error) {
    const Path joined = path_within(folder, name);
    struct stat status;
    char real_folder[PATH_MAX];
    // Only the folder is resolved: a link's own name may be what tells the file's format.
    if (stat(joined.text, &status) != 0 || access(joined.text, R_OK) != 0 ||
        !realpath(folder_of(joined.text).text, real_folder)) {
        error_from_errno(error, "read", joined.text);
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        error_set(error, "%s is %s", joined.text,
                  S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
        return NULL;
    }
    const char *path = arena_format(arena, "%s/%s", real_folder[1] ? real_folder : "", base_name(joined.text));
    return arena_ok(arena, error) ? path : NULL;
}

int64_t file_size(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

Label file_stamp(const char *path) {
    struct stat status;
    Label stamp = {"none"};
    if (stat(path, &status) == 0)
        snprintf(stamp.text, sizeof stamp, "%ju %jd %jd.%ld", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                 (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return stamp;
}

double disk_free_bytes(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) == 0) return (double)disk.f_bavail * (double)disk.f_frsize;
    const Path parent = folder_of(path);
    return strcmp(parent.text, path) == 0 ? INFINITY : disk_free_bytes(parent.text);
}

bool make_folder(const char *path, Error *error) {
    if (is_folder(path)) return true;
    const Path parent = folder_of(path);
    if (strcmp(parent.text, path) != 0 && !make_folder(parent.text, error)) return false;
    return mkdir(path, 0777) == 0 || (errno == EEXIST && is_folder(path)) || FAIL_ERRNO(error, "make the folder", path);
}

bool refuse_link(const char *path, Error *error) {
    struct stat status;
    return lstat(path, &status) != 0 || !S_ISLNK(status.st_mode) ||
           FAIL(error,
                "%s is a symbolic link, and Deckhand does not write through one; remove it, or choose another "
                "folder with -o",
                path);
}

bool make_own_folder(const char *path, Error *error) { return refuse_link(path, error) && make_folder(path, error); }

int open_own_file(const char *path, int flags, Error *error) {
    const int descriptor = open(path, flags | O_NOFOLLOW | O_CLOEXEC, 0666), cause = errno;
    if (descriptor >= 0) return descriptor;
    error_from_errno(error, "write", path);
    refuse_link(path, error);
    errno = cause;
    return -1;
}

FILE *open_own_stream(const char *path, bool appends, Error *error) {
    const int descriptor = open_own_file(path, O_WRONLY | O_CREAT | (appends ? O_APPEND : O_TRUNC), error);
    if (descriptor < 0) return NULL;
    FILE *stream = fdopen(descriptor, appends ? "a" : "w");
    if (stream) return stream;
    error_from_errno(error, "write", path);
    (void)close(descriptor); // nothing was written
    return NULL;
}

bool read_file(const char *path, void *bytes, int64_t size, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) return FAIL_ERRNO(error, "read", path);
    const bool is_whole = fread(bytes, 1, (size_t)size, file) == (size_t)size;
    (void)fclose(file); // read only
    return is_whole || FAIL(error, "cannot read all of %s; was it changed just now?", path);
}

Path draft_path(const char *path) { return format_path("%s.new", path); }

bool draft_open(Draft *draft, const char *path, Error *error) {
    draft->path = format_path("%s", path);
    draft->out = open_own_stream(draft_path(path).text, false, error);
    return draft->out;
}

bool draft_close(Draft *draft, bool ok, bool is_synced, Error *error) {
    const char *path = draft->path.text;
    const Path temporary = draft_path(path);
    ok = ok && ((fflush(draft->out) == 0 && !ferror(draft->out) && (!is_synced || fsync(fileno(draft->out)) == 0)) ||
                FAIL_ERRNO(error, "write", path));
    if (fclose(draft->out) != 0 && ok) ok = FAIL_ERRNO(error, "write", path);
    ok = ok && (rename(temporary.text, path) == 0 || FAIL_ERRNO(error, "replace", path));
    if (!ok) (void)unlink(temporary.text); // the error that matters is already set
    return ok;
}

bool write_file(const char *path, const void *bytes, size_t size, Error *error) {
    Draft draft;
    return draft_open(&draft, path, error) &&
           draft_close(&draft, fwrite(bytes, 1, size, draft.out) == size || FAIL_ERRNO(error, "write", path), true,
                       error);
}

bool read_at(int descriptor, int64_t offset, void *bytes, int64_t size) {
    for (int64_t done = 0; done < size;) {
        const ssize_t count = pread(descriptor, (char *)bytes + done, (size_t)(size - done), offset + done);
        if (count == 0) errno = ENODATA;
        if (count <= 0 && errno != EINTR) return false;
        if (count > 0) done += count;
    }
    return true;
}

bool write_at(int descriptor, int64_t offset, const void *bytes, int64_t size) {
    for (int64_t done = 0; done < size;) {
        const ssize_t count = pwrite(descriptor, (const char *)bytes + done, (size_t)(size - done), offset + done);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) done += count;
    }
    return true;
}

bool remove_file(const char *path, Error *error) {
    return unlink(path) == 0 || errno == ENOENT || FAIL_ERRNO(error, "remove", path);
}

bool move_file(const char *from, const char *to, Error *error) {
    return rename(from, to) == 0 || errno == ENOENT || FAIL_ERRNO(error, "move", from);
}

bool remove_flat_folder(const char *path, Error *error) {
    if (!refuse_link(path, error)) return false;
    DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT || FAIL_ERRNO(error, "list", path);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        const Path file = format_path("%s/%s", path, entry->d_name);
        if (!is_folder(file.text)) ok = remove_file(file.text, error);
    }
    (void)closedir(folder); // read only
    return ok && (rmdir(path) == 0 || errno == ENOTEMPTY || FAIL_ERRNO(error, "remove", path));
}

bool sync_path(const char *path, Error *error) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return FAIL_ERRNO(error, "open", path);
    // Some file systems cannot sync a folder.
    const bool ok = fsync(descriptor) == 0 || errno == EINVAL || FAIL_ERRNO(error, "write out", path);
    return (close(descriptor) == 0 || FAIL_ERRNO(error, "close", path)) && ok;
}
