// A file that is written as a stream, and takes its name only once it is whole.
#pragma once

#include "solvers/support/files.h"
#include <stdio.h>

typedef struct {
    FILE *out;
    Path path;
} Draft;

bool draft_open(Draft *draft, const char *path, Error *error);

// Closes it. With `ok` false, or on failure, the file of that name stays as it was. Thousands of small files that can
// be made again are not worth a sync each.
bool draft_close(Draft *draft, bool ok, bool is_synced, Error *error);

Path draft_path(const char *path);
