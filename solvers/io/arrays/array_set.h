// A set of files as one array, whose first axis lists them. One is open at a time.
#pragma once

#include "solvers/io/arrays/array_file.h"

// Opens the file of a set that holds element `first`. `shared` gets the number of elements from there on that several
// threads may now read at once, which is 0 unless the stream is a set and that file is flat.
bool share_set_file(const ArrayStream *stream, int64_t first, int64_t *shared, Error *error);
