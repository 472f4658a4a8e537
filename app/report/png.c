// A PNG with a palette is four chunks around a zlib stream, which does not justify another library.
#include "app/report/png.h"

#include "kernels/runtime/arena.h"
#include <string.h>
#include <zlib.h>

enum { HEADER_BYTES = 13, CHUNK_OVERHEAD = 12 };

static uint8_t *put_big_endian(uint8_t *to, uint64_t value) {
    for (int shift = 24; shift >= 0; shift -= 8) *to++ = (uint8_t)(value >> shift);
    return to;
}

static uint8_t *put_chunk(uint8_t *to, const char name[4], const uint8_t *content, size_t bytes) {
    to = put_big_endian(to, bytes);
    memcpy(to, name, 4);
    memcpy(to + 4, content, bytes);
    return put_big_endian(to + 4 + bytes, crc32(0, to, (uInt)(4 + bytes)));
}

static void put_base64(FILE *out, const uint8_t *bytes, int64_t count) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int64_t at = 0; at < count; at += 3) {
        uint32_t bits = 0;
        for (int k = 0; k < 3; k++) bits = bits << 8 | (at + k < count ? bytes[at + k] : 0U);
        for (int k = 0; k < 4; k++) fputc_unlocked(at + k <= count ? digits[bits >> (18 - 6 * k) & 63] : '=', out);
    }
}

bool put_png_address(FILE *out, const IndexedImage *image, Error *error) {
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
    const int64_t line = image->columns + 1; // each starts with its filter, which is 0 for none
    const size_t palette_bytes = 3 * (size_t)image->colour_count;
    uLongf packed_bytes = compressBound((uLong)(image->rows * line));
    Arena arena = {0};
    uint8_t *lines = ARENA_NEW(&arena, uint8_t, image->rows *line), *packed = arena_alloc(&arena, 1, packed_bytes),
            *file = arena_alloc(&arena, 1,
                                sizeof signature + 4 * CHUNK_OVERHEAD + HEADER_BYTES + palette_bytes + packed_bytes);
    bool ok = arena_ok(&arena, error);
    for (int64_t row = 0; ok && row < image->rows; row++)
        memcpy(lines + row * line + 1, image->pixels + row * image->columns, (size_t)image->columns);
    ok = ok && (compress(packed, &packed_bytes, lines, (uLong)(image->rows * line)) == Z_OK ||
                FAIL(error, "out of host memory while compressing an image"));
    if (ok) {
        uint8_t header[HEADER_BYTES] = {[8] = 8, [9] = 3}; // eight bits a pixel, into a palette
        put_big_endian(put_big_endian(header, (uint64_t)image->columns), (uint64_t)image->rows);
        memcpy(file, signature, sizeof signature);
        uint8_t *end = put_chunk(file + sizeof signature, "IHDR", header, sizeof header);
        end = put_chunk(end, "PLTE", image->palette, palette_bytes);
        end = put_chunk(end, "IDAT", packed, packed_bytes);
        end = put_chunk(end, "IEND", header, 0);
        fputs("data:image/png;base64,", out);
        put_base64(out, file, end - file);
    }
    arena_free(&arena);
    return ok;
}
