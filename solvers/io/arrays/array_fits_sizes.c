// cfitsio allocates by some of a file's numbers, and divides by others, without checking them. So they are checked here
// before it meets them.
#include "solvers/io/arrays/array_fits_library.h"

#include "solvers/io/arrays/header_cards.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <string.h>
#include <strings.h>

enum { MAX_INDEX = 999 }; // of a column or an axis, by the standard

// A tile may always have so many pixels, or so many for each byte of its extension.
#define HARMLESS_TILE_PIXELS 0x1p24
#define MAX_PIXELS_PER_BYTE 4096

static bool is_between(const char *text, int64_t least, int64_t most) {
    int64_t value = 0;
    return parse_integer(text, &value) && value >= least && value <= most;
}

// The header that starts where the stream is, up to its END.
static bool check_cards(FILE *in, int number, Error *error) {
    bool is_rice = false, has_block_size = true;
    for (char card[FLEN_CARD] = ""; fread(card, FITS_CARD_BYTES, 1, in) == 1 && !text_starts_with(card, "END     ");) {
        char name[FLEN_CARD] = "", value[FLEN_CARD] = "";
        int length = 0, status = 0;
        fits_get_keyname(card, name, &length, &status);
        fits_parse_value(card, value, NULL, &status);
        if ((strcasecmp(name, "TFIELDS") == 0 && !is_between(value, 0, MAX_INDEX)) ||
            (strncasecmp(name, "ZTILE", 5) == 0 && is_between(name + 5, 1, MAX_INDEX) &&
             !is_between(value, 1, INT32_MAX)) ||
            (strncasecmp(name, "ZNAXIS", 6) == 0 && is_between(name + 6, 1, MAX_INDEX) &&
             !is_between(value, 1, INT64_MAX)))
            return FAIL(error, "its HDU %d has an impossible %s of %s; its header is wrong", number, name, value);
        is_rice |= strcasecmp(name, "ZCMPTYPE") == 0 && strcasestr(value, "RICE");
        has_block_size &= strcasecmp(name, "ZVAL1") != 0 || is_between(value, 1, INT16_MAX);
    }
    return !is_rice || has_block_size ||
           FAIL(error, "its HDU %d has an impossible ZVAL1, the size of a Rice block; its header is wrong", number);
}

// Each extension starts where cfitsio says that the one before ends, and it has then not yet read that header.
bool check_fits_headers(fitsfile *file, const char *path, Error *error) {
    FILE *in = fopen(path, "rbe");
    if (!in) return FAIL_ERRNO(error, "read", "it");
    bool ok = true;
    LONGLONG header = 0, data = 0, end = 0;
    for (int number = 1, status = 0; ok && fits_movabs_hdu(file, number, NULL, &status) == 0; number++) {
        if (fits_get_hduaddrll(file, &header, &data, &end, &status) != 0 || end >= file_size(path)) break;
        ok = (end >= data && fseeko(in, end, SEEK_SET) == 0)
                 ? check_cards(in, number, error)
                 : FAIL(error, "its HDU %d claims an impossible size; its header is wrong", number - 1);
    }
    (void)fclose(in); // read only
    return ok;
}

int64_t fits_tile_length(fitsfile *file, const FileArray *array, int axis) {
    const int number = array->rank - axis;
    return integer_card(file, format_path("ZTILE%d", number).text, number == 1 ? array->shape[axis] : 1);
}

// Each row of the table is a tile, whose bytes are in the heap.
static bool check_heap(fitsfile *file, int64_t held_bytes, Error *error) {
    LONGLONG rows = 0;
    int columns = 0, status = 0;
    fits_get_num_rowsll(file, &rows, &status);
    fits_get_num_cols(file, &columns, &status);
    for (int column = 1; status == 0 && column <= columns; column++) {
        int type = 0; // negative for an array of any length
        fits_get_coltypell(file, column, &type, NULL, NULL, &status);
        for (LONGLONG row = 1, length = 0, offset = 0; status == 0 && type < 0 && row <= rows; row++) {
            if (fits_read_descriptll(file, column, row, &length, &offset, &status) == 0 &&
                (length < 0 || length > held_bytes))
                return FAIL(error, "a tile of its image claims %lld values, and the whole has %s; it is damaged",
                            length, format_bytes((double)held_bytes).text);
        }
    }
    return fits_ok(status, "read", error);
}

bool check_fits_tiles(fitsfile *file, const FileArray *array, int64_t held_bytes, Error *error) {
    int64_t shape[MAX_FILE_AXES];
    double pixels = 1;
    for (int axis = 0; axis < array->rank; axis++)
        pixels *= (double)(shape[axis] = fits_tile_length(file, array, axis));
    if (pixels > fmax(HARMLESS_TILE_PIXELS, fmin((double)array->count, MAX_PIXELS_PER_BYTE * (double)held_bytes)))
        return FAIL(error, "its image of %s claims tiles of %s, and holds only %s of data; its header is wrong",
                    format_shape(array->shape, array->rank).text, format_shape(shape, array->rank).text,
                    format_bytes((double)held_bytes).text);
    return check_heap(file, held_bytes, error);
}
