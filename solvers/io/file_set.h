// Several input files under one name: a path whose last part is a pattern with *, ? or [...], as in a shell.
#pragma once

#include "solvers/io/files.h"

enum { MAX_SET_FILES = 1000000 };

// A file that has such a name is itself.
bool is_file_set(const char *path);

// The absolute path of a pattern that matches some file. A folder stands for all the files in it. NULL on failure.
const char *find_input_set(Arena *arena, const char *name, Error *error);

typedef struct {
    const char **paths;
    int64_t count;
} FileList;

// The regular files that match, with the numbers in their names in rising order. Fails if there is none.
bool list_file_set(const char *pattern, Arena *arena, FileList *list, Error *error);

// Whether a file exists, and is this file or one of this set.
bool is_among_files(const char *file, const char *path);

// As file_stamp and file_sha256, for a file or a set. Those of a set also cover its files' names.
Label files_stamp(const char *path);
bool files_sha256(const char *path, Sha256 *digest, Error *error);

// The bytes of a file or a set, and its last modification in seconds and nanoseconds. False if it is not there.
enum { STATUS_NUMBERS = 3 };
bool files_status(const char *path, double numbers[STATUS_NUMBERS]);
