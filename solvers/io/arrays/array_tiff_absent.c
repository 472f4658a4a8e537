#include "solvers/io/arrays/array_export.h"
#include "solvers/io/arrays/array_formats.h"

#define LACK "this build has no libtiff; install libtiff-dev and run ./run.sh build"

bool open_tiff_array(const char *path, Arena *arena, StoredArray *stored, Error *error) {
    (void)path, (void)arena, (void)stored;
    return FAIL(error, "it is TIFF, and " LACK ", or save it as .npy");
}

static bool refuse(const ArrayInfo *info, Error *error) {
    (void)info;
    return FAIL(error, LACK ", or export to .npy");
}

const ArrayWriter tiff_writer = {.check = refuse};
