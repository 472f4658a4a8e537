#include "solvers/io/arrays/array_export.h"
#include "solvers/io/arrays/array_formats.h"

#define LACK "this build has no libsndfile; install libsndfile1-dev and run ./run.sh build"

bool open_sound_array(const char *path, Arena *arena, StoredArray *stored, Error *error) {
    (void)path, (void)arena, (void)stored;
    return FAIL(error, "it is a WAV or FLAC recording, and " LACK ", or save it as .npy");
}

static bool refuse(const ArrayInfo *info, Error *error) {
    (void)info;
    return FAIL(error, LACK ", or export to .npy");
}

const ArrayWriter wav_writer = {.check = refuse};
