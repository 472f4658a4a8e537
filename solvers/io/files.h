// Paths and whole files.
#pragma once

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include "solvers/io/sha256.h"
#include <limits.h>
#include <stdio.h>

// Returned by value, so that it can stand in an argument list.
typedef struct {
    char text[PATH_MAX + 1]; // a path that was cut short is still too long, so it cannot name another file
} Path;

PRINTF_LIKE(1) Path format_path(const char *format, ...);
Path folder_of(const char *path);
const char *base_name(const char *path);

// `name` itself if it is absolute.
Path path_within(const char *folder, const char *name);

// A folder's path from the root, with links resolved as far as it exists.
Path absolute_path(const char *folder);

// The way from `folder` to a file. Neither has to exist.
Path relative_path(const char *file, const char *folder);

// A message in which the absolute paths that start with `place` are relative to `folder`.
Path with_relative_paths(const char *message, const char *place, const char *folder);

// The absolute path of a readable regular file, `name` being relative to `folder`. NULL on failure.
const char *find_input_file(Arena *arena, const char *folder, const char *name, Error *error);

// -1 if there is no such file.
int64_t file_size(const char *path);
bool is_folder(const char *path);
bool is_same_file(const char *a, const char *b);

// Changes whenever the file does.
Label file_stamp(const char *path);

// On the file system that holds `path`, or would hold it.
double disk_free_bytes(const char *path);

// Makes any missing parents too.
bool make_folder(const char *path, Error *error);

// Within an output folder no symbolic link is followed, since the folder may have come with someone else's deck.
//
// Fails for a link. A name that does not exist is fine.
bool refuse_link(const char *path, Error *error);

// Like make_folder, but the last part of the path must not be a link.
bool make_own_folder(const char *path, Error *error);

// Opens a file to write, with the flags of `open`, unless it is a link. Negative on failure, and errno says why.
int open_own_file(const char *path, int flags, Error *error);

// The same as a stream, which starts empty unless it appends. NULL on failure.
FILE *open_own_stream(const char *path, bool appends, Error *error);

// Reads exactly `size` bytes.
bool read_file(const char *path, void *bytes, int64_t size, Error *error);

// A file that is written as a stream, and takes its name only once it is whole.
typedef struct {
    FILE *out;
    Path path;
} Draft;

bool draft_open(Draft *draft, const char *path, Error *error);

// Closes it. With `ok` false, or on failure, the file of that name stays as it was. Thousands of small files that can
// be made again are not worth a sync each.
bool draft_close(Draft *draft, bool ok, bool is_synced, Error *error);

Path draft_path(const char *path);

// The same in one call, with a sync.
bool write_file(const char *path, const void *bytes, size_t size, Error *error);

// Exactly `size` bytes of an open file. On failure errno says why; it is ENODATA if the file is too short.
bool read_at(int descriptor, int64_t offset, void *bytes, int64_t size);
bool write_at(int descriptor, int64_t offset, const void *bytes, int64_t size);

// For both, a file that is not there is no error.
bool remove_file(const char *path, Error *error);
bool move_file(const char *from, const char *to, Error *error);

// With the files in it. One that is not there is no error.
bool remove_flat_folder(const char *path, Error *error);

// Waits until a file, or the names in a folder, are on the disk.
bool sync_path(const char *path, Error *error);
