// A compressed image of 64-bit integers, of which cfitsio 4.2 returns garbage without an error. Each row of its table
// is a tile: a gzip stream of big-endian pixels, whose bytes GZIP_2 has grouped by their significance.
#include "solvers/io/arrays/array_fits_library.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <limits.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    fitsfile *file;
    int column;
    bool is_shuffled, has_blank;
    int64_t blank, file_bytes;
    long double scale, zero; // wide enough for the 2^63 that marks unsigned pixels
    int64_t shape[MAX_FILE_AXES];
} Tiles;

static bool inflate_tile(const Tiles *tiles, int64_t row, uint8_t *pixels, int64_t bytes, Error *error) {
    LONGLONG length = 0, offset = 0;
    int status = 0;
    if (!fits_ok(fits_read_descriptll(tiles->file, tiles->column, row, &length, &offset, &status), "read", error))
        return false;
    if (length < 1 || length > min_int64(tiles->file_bytes, UINT_MAX) || bytes > UINT_MAX)
        return FAIL(error, "a tile of its image is empty or over 4 GB; save it uncompressed");
    Arena scratch = {0};
    uint8_t *packed = ARENA_NEW(&scratch, uint8_t, length);
    bool ok = arena_ok(&scratch, error) &&
              fits_ok(fits_read_col(tiles->file, TBYTE, tiles->column, row, 1, length, NULL, packed, NULL, &status),
                      "read", error);
    z_stream stream = {.next_in = packed, .avail_in = (uInt)length, .next_out = pixels, .avail_out = (uInt)bytes};
    enum { GZIP_OR_ZLIB = 32 };
    ok = ok && ((inflateInit2(&stream, MAX_WBITS + GZIP_OR_ZLIB) == Z_OK &&
                 inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0) ||
                FAIL(error, "a compressed tile of its image is damaged"));
    (void)inflateEnd(&stream); // it only frees
    arena_free(&scratch);
    return ok;
}

static double pixel_of(const Tiles *tiles, const uint8_t *pixels, int64_t count, int64_t k) {
    uint64_t bits = 0;
    for (int byte = 0; byte < 8; byte++)
        bits = bits << 8 | pixels[tiles->is_shuffled ? byte * count + k : 8 * k + byte];
    if (tiles->has_blank && (int64_t)bits == tiles->blank) return NAN;
    return (double)((int64_t)bits * tiles->scale + tiles->zero);
}

// Steps through a box in row-major order. False after its last place.
static bool advance(int rank, const int64_t *start, const int64_t *end, const int64_t *steps, int64_t *place) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the rank was checked when the file was opened
        place[axis] += steps ? steps[axis] : 1;
        if (place[axis] < end[axis]) return true;
        place[axis] = start[axis];
    }
    return false;
}

static bool read_tile(const Tiles *tiles, int64_t row, const int64_t *corner, uint8_t *pixels, FileArray *array,
                      Error *error) {
    int64_t end[MAX_FILE_AXES] = {0}, place[MAX_FILE_AXES] = {0}, count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        place[axis] = corner[axis], end[axis] = min_int64(array->shape[axis], corner[axis] + tiles->shape[axis]);
        count *= end[axis] - corner[axis];
    }
    if (!inflate_tile(tiles, row, pixels, 8 * count, error)) return false;
    for (int64_t k = 0; k < count; k++, advance(array->rank, corner, end, NULL, place)) {
        int64_t element = 0;
        for (int axis = 0; axis < array->rank; axis++) element = element * array->shape[axis] + place[axis];
        array->values[element] = pixel_of(tiles, pixels, count, k);
    }
    return true;
}

bool read_int64_tiles(fitsfile *file, int64_t file_bytes, Arena *arena, FileArray *array, Error *error) {
    const Label method = text_card(file, "ZCMPTYPE");
    Tiles tiles = {.file = file,
                   .is_shuffled = strcmp(method.text, "GZIP_2") == 0,
                   .has_blank = text_card(file, "ZBLANK").text[0] || text_card(file, "BLANK").text[0],
                   .blank = integer_card(file, "ZBLANK", integer_card(file, "BLANK", 0)),
                   .file_bytes = file_bytes,
                   .scale = real_card(file, "BSCALE", 1),
                   .zero = real_card(file, "BZERO", 0)};
    if ((!tiles.is_shuffled && strcmp(method.text, "GZIP_1") != 0) || integer_card(file, "TFIELDS", 0) != 1)
        return FAIL(error, "its 64-bit integers are compressed in a way that cannot be read (%s); save it uncompressed",
                    method.text);
    int status = 0;
    if (!fits_ok(fits_get_colnum(file, CASEINSEN, (char[]){"COMPRESSED_DATA"}, &tiles.column, &status), "read", error))
        return false;
    int64_t largest = 1;
    for (int axis = 0; axis < array->rank; axis++)
        largest *= tiles.shape[axis] = min_int64(fits_tile_length(file, array, axis), array->shape[axis]);
    uint8_t *pixels = ARENA_NEW(arena, uint8_t, 8 * largest);
    array->values = ARENA_NEW(arena, double, array->count);
    const int64_t origin[MAX_FILE_AXES] = {0};
    int64_t corner[MAX_FILE_AXES] = {0};
    bool ok = arena_ok(arena, error), has_more = true;
    for (int64_t row = 1; ok && has_more; row++) {
        ok = read_tile(&tiles, row, corner, pixels, array, error);
        has_more = advance(array->rank, origin, array->shape, tiles.shape, corner);
    }
    return ok;
}
