// Raw binary arrays, and .npy files, which are the same behind a short header.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NumPy itself refuses a header of over 10,000 bytes.
enum { LONGEST_NPY_HEADER = 1 << 14, BYTES_AT_ONCE = 1 << 16 };

typedef struct {
    int descriptor;
    RawLayout layout; // of a real number, which may be half of an element
} RawFile;

static uint64_t bits_at(const uint8_t *bytes, int size, bool is_big_endian) {
    uint64_t bits = 0;
    for (int k = 0; k < size; k++) bits = bits << 8 | bytes[is_big_endian ? k : size - 1 - k];
    return bits;
}

// IEEE binary16 has a sign, 5 bits of exponent and 10 of fraction.
static double half_value(uint64_t bits) {
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                             : exponent == 0 ? ldexp(fraction, -24)
                                             : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static double value_at(const uint8_t *bytes, RawLayout layout) {
    const uint64_t bits = bits_at(bytes, layout.size, layout.is_big_endian), sign = UINT64_C(1)
                                                                                    << (8 * layout.size - 1);
    if (layout.kind != 'f') return layout.kind == 'u' ? (double)bits : (double)(int64_t)((bits ^ sign) - sign);
    if (layout.size == 2) return half_value(bits);
    float single = 0;
    double value = 0;
    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    memcpy(&value, &bits, sizeof value);
    return layout.size == sizeof single ? single : value;
}

// One of the machine's own types, which the compiler turns into vector code.
#define DECODE_AS(type, its_kind)                                                                                      \
    if (is_native && layout.kind == (its_kind) && layout.size == sizeof(type)) {                                       \
        for (int64_t k = 0; k < count; k++) {                                                                          \
            type value;                                                                                                \
            memcpy(&value, bytes + k * (int64_t)sizeof value, sizeof value);                                           \
            values[k] = value;                                                                                         \
        }                                                                                                              \
        return;                                                                                                        \
    }

void decode_numbers(const uint8_t *bytes, int64_t stride, RawLayout layout, int64_t count, double *values) {
    const bool is_native = stride == 1 && layout.is_big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    DECODE_AS(double, 'f')
    DECODE_AS(float, 'f')
    DECODE_AS(uint16_t, 'u')
    DECODE_AS(int16_t, 'i')
    DECODE_AS(uint8_t, 'u')
    for (int64_t k = 0; k < count; k++) values[k] = value_at(bytes + k * stride * layout.size, layout);
}

// Each thread converts what it has read while that is in its cache.
static bool read_elements(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    const RawFile *file = stored->handle;
    const int64_t parts = 1 + stored->is_complex, size = file->layout.size, reals = count * parts,
                  at_once = BYTES_AT_ONCE / size;
    int failure = 0;
#pragma omp parallel for schedule(static) reduction(max : failure) if (reals >= FEWEST_SHARED_VALUES)
    for (int64_t done = 0; done < reals; done += at_once) {
        uint8_t bytes[BYTES_AT_ONCE];
        const int64_t now = min_int64(at_once, reals - done);
        if (read_at(file->descriptor, file->layout.start + (first * parts + done) * size, bytes, now * size)) {
            decode_numbers(bytes, 1, file->layout, now, values + done);
        } else {
            failure = errno;
        }
    }
    if (failure == ENODATA) return FAIL(error, "it has become shorter; was it changed just now?");
    errno = failure;
    return failure == 0 || FAIL_ERRNO(error, "read", "it");
}

static void close_file(void *file) { (void)close(((RawFile *)file)->descriptor); } // read only

bool open_raw_array(const char *path, RawLayout layout, Arena *arena, StoredArray *stored, Error *error) {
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
    RawFile *file = ARENA_NEW(arena, RawFile, 1);
    if (!arena_ok(arena, error)) return false;
    stored->is_complex = layout.kind == 'c';
    if (stored->is_complex) layout.kind = 'f', layout.size /= 2;
    *file = (RawFile){open(path, O_RDONLY | O_CLOEXEC), layout};
    stored->read = read_elements, stored->handle = file, stored->array.is_flat = true;
    return file->descriptor < 0 ? FAIL_ERRNO(error, "read", "it") : arena_adopt(arena, close_file, file, error);
}

// What follows a key of the header's Python dictionary, or "".
static const char *entry_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool parse_npy_header(const char *header, RawLayout *layout, StoredArray *stored, Error *error) {
    const char *type = entry_of(header, "descr"), *shape = entry_of(header, "shape");
    static const char *const known[] = {"f2", "f4", "f8", "c8", "c16", "i1", "i2",
                                        "i4", "i8", "u1", "u2", "u4",  "u8", "b1"};
    const size_t letters = strcspn(type, "'\"");
    bool is_known = false;
    for (int k = 0; type[0] && strchr("<>|", type[0]) && k < COUNT_OF(known); k++)
        is_known |= letters == 1 + strlen(known[k]) && strncmp(type + 1, known[k], letters - 1) == 0;
    if (!is_known)
        return FAIL(error, "its element type (%.8s) is not supported; save it as float32, float64 or integers", type);
    *layout = (RawLayout){type[1], (int)strtol(type + 2, NULL, 10), type[0] == '>', layout->start};
    if (layout->kind == 'b') layout->kind = 'u';
    const char *order = entry_of(header, "fortran_order");
    stored->is_column_major = text_starts_with(order, "True");
    if (!stored->is_column_major && !text_starts_with(order, "False"))
        return FAIL(error, "its header does not say whether it is in Fortran order");
    if (*shape++ != '(') return FAIL(error, "its header has no shape");
    for (shape += strspn(shape, " "); *shape != ')';) {
        char *end = NULL;
        const int64_t length = strtoll(shape, &end, 10);
        if (end == shape || stored->array.rank == MAX_FILE_AXES)
            return FAIL(error, "its shape is malformed, or has more than %d axes", MAX_FILE_AXES);
        stored->array.shape[stored->array.rank++] = length;
        shape = end + strspn(end, "L, ");
    }
    return true;
}

bool open_npy_array(const char *path, Arena *arena, StoredArray *stored, Error *error) {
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
           open_raw_array(path, layout, arena, stored, error);
}
