// Raw binary arrays, and .npy files, which are the same behind a short header.
#include "solvers/support/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/support/files.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NPY_HEADER = 4096 };

static uint64_t bits_at(const uint8_t *bytes, int size, bool is_big_endian) {
    uint64_t bits = 0;
    for (int k = 0; k < size; k++) bits = bits << 8 | bytes[is_big_endian ? k : size - 1 - k];
    return bits;
}

static double value_at(const uint8_t *bytes, RawLayout layout) {
    const uint64_t bits = bits_at(bytes, layout.size, layout.is_big_endian), sign = UINT64_C(1)
                                                                                    << (8 * layout.size - 1);
    if (layout.kind != 'f') return layout.kind == 'u' ? (double)bits : (double)(int64_t)((bits ^ sign) - sign);
    float single = 0;
    double value = 0;
    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    memcpy(&value, &bits, sizeof value);
    return layout.size == sizeof single ? single : value;
}

bool read_raw_array(const char *path, RawLayout layout, Arena *arena, StoredArray *stored, Error *error) {
    FileArray *array = &stored->array;
    const int64_t size = file_size(path);
    if (!count_stored_elements(array, error)) return false;
    if ((double)array->count * layout.size != (double)(size - layout.start)) {
        return FAIL(error,
                    "the shape %s needs %.0f bytes of data, and it has %" PRId64
                    "; it is truncated, or the shape or type is wrong",
                    format_shape(array->shape, array->rank).text, (double)array->count * layout.size,
                    size - layout.start);
    }
    uint8_t *bytes = ARENA_NEW(arena, uint8_t, size);
    array->values = ARENA_NEW(arena, double, array->count);
    if (!arena_ok(arena, error) || !read_file(path, bytes, size, error)) return false;
    for (int64_t k = 0; k < array->count; k++)
        array->values[k] = value_at(bytes + layout.start + k * layout.size, layout);
    return true;
}

// What follows a key of the header's Python dictionary, or "".
static const char *entry_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool parse_npy_header(const char *header, RawLayout *layout, StoredArray *stored, Error *error) {
    const char *type = entry_of(header, "descr"), *shape = entry_of(header, "shape");
    const bool is_simple = strlen(type) > 3 && strchr("<>|", type[0]) && strchr("fiu", type[1]) &&
                           strchr("'\"", type[3]) && strchr(type[1] == 'f' ? "48" : "1248", type[2]);
    if (!is_simple)
        return FAIL(error, "its element type (%.8s) is not supported; save it as float32, float64 or integers", type);
    *layout = (RawLayout){type[1], type[2] - '0', type[0] == '>', layout->start};
    stored->is_column_major = strncmp(entry_of(header, "fortran_order"), "True", strlen("True")) == 0;
    if (*shape++ != '(') return FAIL(error, "its header has no shape");
    for (shape += strspn(shape, " "); *shape != ')';) {
        char *end = NULL;
        const int64_t length = strtoll(shape, &end, 10);
        if (end == shape || stored->array.rank == MOST_FILE_AXES)
            return FAIL(error, "its shape is malformed, or has too many axes");
        stored->array.shape[stored->array.rank++] = length;
        shape = end + strspn(end, "L, ");
    }
    return true;
}

bool read_npy_array(const char *path, Arena *arena, StoredArray *stored, Error *error) {
    enum { VERSION_AT = 6, LENGTH_AT = 8 };
    uint8_t start[LONGEST_NPY_HEADER + 1] = {0};
    const int64_t available = min_int64(file_size(path), LONGEST_NPY_HEADER);
    if (!read_file(path, start, available, error)) return false;
    const int length_bytes = start[VERSION_AT] == 1 ? 2 : 4;
    RawLayout layout = {.start = LENGTH_AT + length_bytes + (int64_t)bits_at(start + LENGTH_AT, length_bytes, false)};
    if (start[VERSION_AT] < 1 || start[VERSION_AT] > 3 || layout.start > available) {
        return FAIL(error, "its .npy header is truncated, too long, or of an unknown version");
    }
    start[layout.start] = '\0';
    return parse_npy_header((const char *)start + LENGTH_AT + length_bytes, &layout, stored, error) &&
           read_raw_array(path, layout, arena, stored, error);
}
