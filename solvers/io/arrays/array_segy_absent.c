#include "solvers/io/arrays/array_export.h"
#include "solvers/io/arrays/array_formats.h"

#define LACK "this build has no segyio; install libsegyio-dev and run ./run.sh build"

bool open_segy_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    (void)path, (void)dataset, (void)arena, (void)stored;
    return FAIL(error, "it is SEG-Y, and " LACK ", or save it as .npy");
}

static bool refuse(const ArrayInfo *info, Error *error) {
    (void)info;
    return FAIL(error, LACK ", or export to .npy");
}

const ArrayWriter segy_writer = {.check = refuse};
