// Writing an array as the primary image of a FITS file.
#include "solvers/io/arrays/array_export.h"

#include "solvers/io/arrays/array_fits_library.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <string.h>

static const struct {
    int bitpix, datatype;
} fits_types[SAMPLE_TYPE_COUNT] = {[SAMPLE_FLOAT32] = {FLOAT_IMG, TFLOAT},    [SAMPLE_FLOAT64] = {DOUBLE_IMG, TDOUBLE},
                                   [SAMPLE_UINT8] = {BYTE_IMG, TBYTE},        [SAMPLE_INT16] = {SHORT_IMG, TSHORT},
                                   [SAMPLE_UINT16] = {USHORT_IMG, TUSHORT},   [SAMPLE_INT32] = {LONG_IMG, TINT},
                                   [SAMPLE_INT64] = {LONGLONG_IMG, TLONGLONG}};

typedef struct {
    fitsfile *file;
    int datatype;
} FitsImage;

static const char *fits_unit(const char *unit) { return text_starts_with(unit, "degree") ? "deg" : unit; }

// A linear world coordinate. FITS numbers its axes from the fastest, and its pixels from 1.
static void describe_axis(fitsfile *file, const Axis *axis, int number, int *status) {
    enum { DIGITS = -17 }; // significant ones
    Label name = {""};
    for (const char *letter = axis->name; *letter; letter++)
        text_append(name.text, sizeof name, "%c", toupper((unsigned char)*letter));
    fits_write_key_str(file, format_path("CTYPE%d", number).text, name.text, NULL, status);
    if (axis->unit && strcmp(axis->unit, "1") != 0)
        fits_write_key_str(file, format_path("CUNIT%d", number).text, fits_unit(axis->unit), NULL, status);
    fits_write_key_dbl(file, format_path("CRPIX%d", number).text, 1, DIGITS, NULL, status);
    fits_write_key_dbl(file, format_path("CRVAL%d", number).text, axis->start, DIGITS, NULL, status);
    fits_write_key_dbl(file, format_path("CDELT%d", number).text, axis->spacing, DIGITS, NULL, status);
}

static bool put_header(const ExportedArray *array, fitsfile *file, Error *error) {
    const ArrayInfo *info = &array->info;
    LONGLONG lengths[MAX_AXES];
    for (int axis = 0; axis < info->rank; axis++) lengths[info->rank - 1 - axis] = info->axes[axis].length;
    int status = 0;
    fits_create_imgll(file, fits_types[array->type].bitpix, info->rank, lengths, &status);
    const size_t bytes = strlen(array->fits_cards);
    for (size_t at = 0; at + FITS_CARD_BYTES <= bytes; at += FITS_CARD_BYTES)
        fits_write_record(file, format_path("%.*s", FITS_CARD_BYTES, array->fits_cards + at).text, &status);
    for (int axis = 0; bytes == 0 && axis < info->rank; axis++) {
        if (info->axes[axis].spacing != 0) describe_axis(file, &info->axes[axis], info->rank - axis, &status);
        if (info->axes[axis].spacing == 0 && info->axes[axis].points)
            error_set(array->remark, "%s is not evenly spaced, so its coordinates stay in the result alone",
                      info->axes[axis].name);
    }
    if (info->unit) fits_update_key_str(file, "BUNIT", info->unit, NULL, &status);
    fits_write_history(file, array->history, &status);
    return fits_ok(status, "write", error);
}

static bool put_samples(void *opaque, int64_t first, int64_t count, void *samples, Error *error) {
    const FitsImage *image = opaque;
    int status = 0;
    return fits_ok(fits_write_img(image->file, image->datatype, first + 1, count, samples, &status), "write", error);
}

static bool write_fits(const ExportedArray *array, const char *path, Error *error) {
    FitsImage image = {.datatype = fits_types[array->type].datatype};
    int status = 0;
    lock_fits();
    bool ok = fits_create_diskfile(&image.file, path, &status) == 0 || FAIL_ERRNO(error, "create", "it");
    if (ok) {
        ok = put_header(array, image.file, error) && for_each_piece_of(array, put_samples, &image, error);
        fits_close_file(image.file, &status);
    }
    ok = ok && fits_ok(status, "write", error);
    unlock_fits();
    return ok;
}

const ArrayWriter fits_writer = {.check = refuse_complex, .write = write_fits};
