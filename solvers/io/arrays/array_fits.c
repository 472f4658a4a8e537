// Images in FITS files, through cfitsio. CMake links array_fits_absent.c where that is missing.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/array.h"
#include "solvers/io/arrays/array_fits_library.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void close_file(void *file) {
    int status = 0;
    lock_fits();
    (void)fits_close_file(file, &status); // read only
    unlock_fits();
}

// The library applies BSCALE and BZERO. Asked for a null value, it would take infinite reals as null too.
static bool read_pixels(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    int status = 0, bits = 0, has_null = 0;
    double null = NAN;
    lock_fits();
    fits_get_img_type(stored->handle, &bits, &status);
    const bool needs_null = bits > 0 || fits_is_compressed_image(stored->handle, &status);
    fits_read_img(stored->handle, TDOUBLE, first + 1, count, needs_null ? &null : NULL, values, &has_null, &status);
    unlock_fits();
    return fits_ok(status, "read", error);
}

// The header and data units of a file, which are numbered from 0.
typedef struct {
    int images, matches;  // the images, and those that have the wanted name or number
    int first, match;     // the number of the first of each
    bool has_early_table; // before the first image
    int science_images;
    Label first_name;
    char choices[600];
} Contents;

static bool has_any(const char *name, const char *const *words) {
    while (*words && !strcasestr(name, *words)) words++;
    return *words;
}

static bool is_science(const char *name) {
    return has_any(name, CHOICES("SCI")) || strcasecmp(name, "IMAGE") == 0 || strcasecmp(name, "DATA") == 0 ||
           strcasecmp(name, "FLUX") == 0;
}

static bool is_ancillary(const char *name) {
    return has_any(name,
                   CHOICES("MASK", "APERTURE", "QUAL", "DQ", "FLAG", "ERR", "UNCERT", "VARIANCE", "WEIGHT", "WHT"));
}

static Contents list_contents(fitsfile *file, const char *wanted) {
    Contents contents = {0};
    for (int number = 0, kind = 0, status = 0; fits_movabs_hdu(file, number + 1, &kind, &status) == 0; number++) {
        int rank = 0;
        contents.has_early_table |= kind != IMAGE_HDU && contents.images == 0;
        if (kind != IMAGE_HDU || fits_get_img_dim(file, &rank, &status) != 0 || rank == 0) continue;
        const Label name = text_card(file, "EXTNAME");
        if (contents.images++ == 0) contents.first = number, contents.first_name = name;
        contents.science_images += is_science(name.text);
        if (wanted && is_extension(file, number, wanted) && contents.matches++ == 0) contents.match = number;
        text_append(contents.choices, sizeof contents.choices, name.text[0] ? " %d (%s)" : " %d", number, name.text);
    }
    return contents;
}

// Pipelines put masks and errors beside the image, and mosaics have an image for each detector.
static bool is_first_image_meant(const Setting *group, const Contents *contents) {
    const char *name = contents->first_name.text;
    if (contents->first == 0 || (is_science(name) && contents->science_images == 1)) return true;
    while (group->parent) group = group->parent;
    const bool is_default = setting_integer(group, DEFAULTS_KEY) == 1; // as it was for the deck of an older result
    return (contents->images == 1 || is_default) && !contents->has_early_table && !is_ancillary(name);
}

static bool move_to_image(fitsfile *file, const Setting *group, Contents contents, const Tables *tables, Label *name,
                          Error *error) {
    const char *wanted = setting_text(group, "dataset");
    const Path of_tables =
        format_path(tables->count > 0 ? "; or set \"column\" to one of its table%s" : "%s", tables->choices.message);
    if (contents.images == 0) return FAIL(error, "it has no image or table, or is truncated");
    if (wanted && contents.matches == 0)
        return FAIL(error, "it has no image \"%s\"; choose among:%s%s", wanted, contents.choices, of_tables.text);
    if (wanted && contents.matches > 1)
        return FAIL(error, "it has %d images called \"%s\"; set \"dataset\" to the number of one of:%s",
                    contents.matches, wanted, contents.choices);
    if (!wanted && !is_first_image_meant(group, &contents))
        return FAIL(error, "it is not clear which extension is meant; set \"dataset\" to one of:%s%s", contents.choices,
                    of_tables.text);
    const int number = wanted ? contents.match : contents.first;
    int status = 0;
    if (!fits_ok(fits_movabs_hdu(file, number + 1, NULL, &status), "read", error)) return false;
    const Label own = text_card(file, "EXTNAME");
    text_append(name->text, sizeof name->text, own.text[0] ? "HDU %d (%s)" : "HDU %d", number, own.text);
    return true;
}

static bool open_image(fitsfile *file, const Setting *group, Arena *arena, StoredArray *stored, Error *error) {
    const char *path = setting_text(group, "file");
    int status = 0, bits = 0;
    FileArray *array = &stored->array;
    LONGLONG lengths[MAX_FILE_AXES], header = 0, data = 0, end = 0;
    fits_get_img_paramll(file, MAX_FILE_AXES, &bits, &array->rank, lengths, &status);
    if (!fits_ok(fits_get_hduaddrll(file, &header, &data, &end, &status), "read", error)) return false;
    if (array->rank > MAX_FILE_AXES) return FAIL(error, "its image has more than %d axes", MAX_FILE_AXES);
    for (int axis = 0; axis < array->rank; axis++) array->shape[axis] = lengths[array->rank - 1 - axis];
    if (!count_stored_elements(array, error)) return false;
    enum { BLOCK_BYTES = 2880 }; // the last block's padding is often left out
    const double needed = fits_is_compressed_image(file, &status) ? (double)(end - BLOCK_BYTES)
                                                                  : (double)data + (double)array->count * abs(bits) / 8;
    if (needed > (double)file_size(path))
        return FAIL(error, "its image of %s needs a file of %.0f bytes; it is truncated, or its header is wrong",
                    format_shape(array->shape, array->rank).text, needed);
    // Tiles of 64-bit integers are unpacked all at once, so they are held to what gzip can do, with no margin.
    enum { MAX_GZIP_RATIO = 1032 };
    const bool is_compressed = fits_is_compressed_image(file, &status),
               is_int64 = is_compressed && bits == LONGLONG_IMG;
    const double claimed = (double)array->count * abs(bits) / 8;
    if (!is_plausible_size(claimed, (double)(end - data)) ||
        (is_int64 && claimed > MAX_GZIP_RATIO * (double)(end - data)))
        return FAIL(error, "its image claims the shape %s, and holds only %s of data",
                    format_shape(array->shape, array->rank).text, format_bytes((double)(end - data)).text);
    if (is_compressed && !check_fits_tiles(file, array, end - data, error)) return false;
    stored->conventions.unit = text_card(file, "BUNIT");
    stored->has_blanks = bits > 0;
    stored->fits_header = keep_header(file, group, arena, error);
    if (!stored->fits_header) return false;
    if (is_int64) return read_int64_tiles(file, file_size(path), arena, array, error);
    stored->read = read_pixels, stored->handle = file;
    return true;
}

static bool open_contents(fitsfile *file, const Setting *group, Arena *arena, StoredArray *stored, Error *error) {
    const Contents contents = list_contents(file, setting_text(group, "dataset"));
    const Tables tables = list_tables(file, group);
    if (setting_find(group, "column") || (tables.is_named && contents.matches == 0) ||
        (contents.images == 0 && tables.count > 0))
        return open_fits_column(file, group, &tables, arena, stored, error);
    return move_to_image(file, group, contents, &tables, &stored->name, error) &&
           open_image(file, group, arena, stored, error);
}

bool open_fits_array(const Setting *group, Arena *arena, StoredArray *stored, Error *error) {
    fitsfile *file = NULL;
    int status = 0;
    lock_fits();
    // This call takes the name as it is, where others would read brackets in it as a filter.
    const bool ok = fits_ok(fits_open_diskfile(&file, setting_text(group, "file"), READONLY, &status), "read", error) &&
                    arena_adopt(arena, close_file, file, error) &&
                    check_fits_headers(file, setting_text(group, "file"), error) &&
                    open_contents(file, group, arena, stored, error);
    unlock_fits();
    return ok;
}
