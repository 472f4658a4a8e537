// Writing .npy files, in version 1 of the format.
#include "solvers/io/arrays/array_export.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    FILE *out;
    size_t sample_bytes;
} NpyFile;

static bool check(const ArrayInfo *info, Error *error) {
    (void)info, (void)error;
    return true;
}

// Spaces pad it so that the values start on a multiple of 64 bytes.
static bool put_header(const ExportedArray *array, FILE *out, Error *error) {
    enum { PREAMBLE_BYTES = 10, ALIGNMENT = 64 };
    const ArrayInfo *info = &array->info;
    const SampleTraits *traits = &sample_traits[array->type];
    char header[256] = "";
    text_append(header, sizeof header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<', info->is_complex ? 'c' : traits->kind,
                traits->bytes * (1 + info->is_complex));
    for (int axis = 0; axis < info->rank - info->is_complex; axis++)
        text_append(header, sizeof header, "%" PRId64 ", ", info->axes[axis].length);
    text_append(header, sizeof header, ")}");
    const int length = (PREAMBLE_BYTES + (int)strlen(header) + ALIGNMENT) / ALIGNMENT * ALIGNMENT - PREAMBLE_BYTES;
    return fprintf(out, "\x93NUMPY\1%c%c%c%-*s\n", 0, length & 255, length >> 8, length - 1, header) > 0 ||
           FAIL_ERRNO(error, "write", "it");
}

static bool put_samples(void *opaque, int64_t first, int64_t count, void *samples, Error *error) {
    (void)first;
    const NpyFile *file = opaque;
    return fwrite(samples, file->sample_bytes, (size_t)count, file->out) == (size_t)count ||
           FAIL_ERRNO(error, "write", "it");
}

static bool write_npy(const ExportedArray *array, const char *path, Error *error) {
    NpyFile file = {.out = open_own_stream(path, false, error),
                    .sample_bytes = (size_t)sample_traits[array->type].bytes};
    if (!file.out) return false;
    const bool ok = put_header(array, file.out, error) && for_each_piece_of(array, put_samples, &file, error);
    return fclose(file.out) == 0 ? ok : ok && FAIL_ERRNO(error, "write", "it");
}

const ArrayWriter npy_writer = {.check = check, .write = write_npy};
