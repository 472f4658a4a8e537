// Telling an array file's format from its content, whatever its name.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"
#include "solvers/io/text/text_stream.h"
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef enum {
    FORMAT_HDF5,
    FORMAT_NETCDF3,
    FORMAT_SEGY,
    FORMAT_FITS,
    FORMAT_TIFF,
    FORMAT_SOUND,
    FORMAT_NPY,
    FORMAT_TEXT,
    FORMAT_RAW
} Format;

bool count_stored_elements(FileArray *array, Error *error) {
    array->count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] >= 1 && !__builtin_mul_overflow(array->count, array->shape[axis], &array->count) &&
            array->count < INT64_MAX / 64)
            continue;
        return FAIL(error, "the shape %s is empty or impossibly large", format_shape(array->shape, array->rank).text);
    }
    return true;
}

static bool open_as_raw(const Setting *group, const char *path, Arena *arena, StoredArray *stored, Error *error) {
    const char *type = setting_text(group, "type");
    if (!type || !setting_find(group, "shape"))
        return FAIL(error,
                    "it is not HDF5, NetCDF, FITS, TIFF, WAV, FLAC, SEG-Y, .npy or text; for raw binary, give both "
                    "\"shape\" and \"type\"");
    FOR_EACH_CHILD(length, setting_find(group, "shape")) stored->array.shape[stored->array.rank++] = length->integer;
    const int bits = (int)strtol(type + strcspn(type, "123468"), NULL, 10);
    return open_raw_array(path, (RawLayout){type[0], bits / 8, setting_integer(group, "byte_order") == 1, 0}, arena,
                          stored, error);
}

static bool looks_like_text(const char *start, int64_t length) {
    if (length > 0 && starts_as_utf16(start, (size_t)length)) return true;
    enum { MAX_STRAY_BYTES = 8 }; // such as a terminal's escapes in a title
    int strays = 0;
    for (int64_t k = 0; k < length; k++) {
        if (!start[k]) return false;
        strays += (unsigned char)start[k] < ' ' && !strchr("\t\r\n\f\v\x1A", start[k]);
    }
    return strays <= MAX_STRAY_BYTES && strncmp(start, "SIMPLE  =", 9) != 0;
}

static bool unzips_to_text(const char *path) {
    char start[257] = "";
    gzFile file = gzopen(path, "rbe");
    const int length = file ? gzread(file, start, sizeof start - 1) : 0;
    if (file) (void)gzclose(file); // read only
    return looks_like_text(start, length);
}

// The formats that start with their own name, or else FORMAT_RAW.
static Format format_by_signature(const char *start) {
    static const struct {
        Format format;
        size_t offset, length;
        const char *bytes;
    } signatures[] = {
        {FORMAT_NPY, 0, 6, "\x93NUMPY"}, {FORMAT_FITS, 0, 9, "SIMPLE  ="},  {FORMAT_NETCDF3, 0, 4, "CDF\1"},
        {FORMAT_NETCDF3, 0, 4, "CDF\2"}, {FORMAT_NETCDF3, 0, 4, "CDF\5"},   {FORMAT_TIFF, 0, 4, "II*\0"},
        {FORMAT_TIFF, 0, 4, "MM\0*"},    {FORMAT_TIFF, 0, 6, "II+\0\10\0"}, {FORMAT_TIFF, 0, 6, "MM\0+\0\10"},
        {FORMAT_SOUND, 8, 4, "WAVE"},    {FORMAT_SOUND, 0, 4, "fLaC"}};
    for (int k = 0; k < COUNT_OF(signatures); k++) {
        if (memcmp(start + signatures[k].offset, signatures[k].bytes, signatures[k].length) == 0)
            return signatures[k].format;
    }
    return FORMAT_RAW;
}

// SEG-Y has no signature. It starts with 3200 bytes of text, which is usually in EBCDIC and may be blank, and then has
// the small code of its samples' format, in two bytes of either order.
enum { SEGY_FORMAT_AT = 3224, LAST_SEGY_FORMAT = 16 };

static bool looks_like_segy(const char *start, int64_t length) {
    if (memcmp(start, "\xC3\x40\xF1", 3) == 0 || memcmp(start, "\xC3\xF0\xF1", 3) == 0) return true; // "C 1" or "C01"
    const unsigned char *code = (const unsigned char *)start + SEGY_FORMAT_AT;
    return length > SEGY_FORMAT_AT + 1 && !starts_as_utf16(start, (size_t)length) && (code[0] == 0) != (code[1] == 0) &&
           code[0] + code[1] <= LAST_SEGY_FORMAT && (!memchr(start, 0, 80) || memcmp(start, start + 1, 79) == 0);
}

static bool is_hdf5(const char *path) {
    h5_lock();
    const bool is = H5Fis_hdf5(path) > 0;
    h5_unlock();
    return is;
}

static bool find_format(const char *path, bool is_described, Format *format, Error *error) {
    enum { TEXT_BYTES = 256 };
    char start[SEGY_FORMAT_AT + 3] = "";
    const int64_t length = min_int64(file_size(path), sizeof start - 1);
    if (!read_file(path, start, length, error)) return false;
    const bool is_text = looks_like_text(start, min_int64(length, TEXT_BYTES)),
               is_gzip = strncmp(start, "\x1f\x8b", 2) == 0;
    *format = format_by_signature(start);
    if (*format == FORMAT_SOUND && is_text) *format = FORMAT_RAW; // a heading such as WAVELENGTH
    if (*format == FORMAT_RAW && is_hdf5(path)) *format = FORMAT_HDF5;
    if (*format == FORMAT_RAW && !is_described && looks_like_segy(start, length)) *format = FORMAT_SEGY;
    if (*format != FORMAT_RAW || is_described) return true;
    if (is_gzip && !unzips_to_text(path))
        return FAIL(error, "it is compressed, and only text is read that way; unpack it with gunzip");
    if (is_text || is_gzip) *format = FORMAT_TEXT;
    return refuse_foreign_format(start, length, is_text, error);
}

static bool open_any_format(const Setting *group, Arena *arena, StoredArray *stored, Error *error) {
    const char *path = setting_text(group, "file"), *dataset = setting_text(group, "dataset");
    const Setting *column = setting_find(group, "column");
    const bool is_described =
        setting_find(group, "shape") || setting_find(group, "type") || setting_find(group, "byte_order");
    Format format = FORMAT_RAW;
    *stored = (StoredArray){.conventions = NO_CONVENTIONS};
    if (!find_format(path, is_described, &format, error)) return false;
    if (dataset && format > FORMAT_FITS)
        return FAIL(error, "it is not HDF5, NetCDF, FITS or SEG-Y, so it has no datasets; remove \"dataset\"");
    if (column && format != FORMAT_TEXT && format != FORMAT_FITS)
        return FAIL(error, "it is not text or FITS, so it has no columns; remove \"column\"%s",
                    format == FORMAT_SOUND ? ", and pick a channel with \"index\"" : "");
    if (is_described && format != FORMAT_RAW)
        return FAIL(error,
                    "it describes itself, so remove \"shape\", \"type\" and \"byte_order\", which are for raw files");
    switch (format) {
    case FORMAT_HDF5: return open_hdf5_array(path, dataset, arena, stored, error);
    case FORMAT_NETCDF3: return read_netcdf3_array(path, dataset, arena, stored, error);
    case FORMAT_SEGY: return open_segy_array(path, dataset, arena, stored, error);
    case FORMAT_FITS: return open_fits_array(group, arena, stored, error);
    case FORMAT_TIFF: return open_tiff_array(path, arena, stored, error);
    case FORMAT_SOUND: return open_sound_array(path, arena, stored, error);
    case FORMAT_NPY: return open_npy_array(path, arena, stored, error);
    case FORMAT_TEXT: return read_text_array(group, arena, stored, error);
    case FORMAT_RAW: break;
    }
    return open_as_raw(group, path, arena, stored, error);
}

bool read_stored_numbers(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    const int64_t parts = 1 + stored->is_complex;
    if (stored->read) return stored->read(stored, first, count, values, error);
    memcpy(values, stored->array.values + first * parts, (size_t)(count * parts) * sizeof *values);
    return true;
}

static bool settle_limits_by_sample(StoredArray *stored, Arena *arena, Error *error) {
    enum { STRETCHES = 32, STRETCH = 2048 };
    const int64_t count = stored->array.count, stretches = count > STRETCHES * STRETCH ? STRETCHES : 1;
    const int64_t length = stretches > 1 ? STRETCH : count;
    double *sample = ARENA_NEW(arena, double, stretches *length);
    bool ok = arena_ok(arena, error);
    for (int64_t k = 0; ok && k < stretches; k++)
        ok = read_stored_numbers(stored, count / stretches * k, length, sample + k * length, error);
    if (ok) settle_limits(&stored->conventions, stretches * length, sample);
    return ok;
}

bool open_stored_array(const Setting *group, Arena *arena, StoredArray *stored, Error *error) {
    return open_any_format(group, arena, stored, error) &&
           (stored->conventions.limits == LIMITS_STORED || settle_limits_by_sample(stored, arena, error));
}
