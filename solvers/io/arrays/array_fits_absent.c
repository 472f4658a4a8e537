#include "solvers/io/arrays/array_export.h"
#include "solvers/io/arrays/array_formats.h"

#define LACK "this build has no cfitsio; install libcfitsio-dev and run ./run.sh build"

bool open_fits_array(const Setting *group, Arena *arena, StoredArray *stored, Error *error) {
    (void)group, (void)arena, (void)stored;
    return FAIL(error, "it is FITS, and " LACK ", or save the image as .npy");
}

static bool refuse(const ArrayInfo *info, Error *error) {
    (void)info;
    return FAIL(error, LACK ", or export to .npy");
}

const ArrayWriter fits_writer = {.check = refuse};
