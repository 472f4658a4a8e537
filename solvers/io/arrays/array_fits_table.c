// A column of a FITS table, binary or ASCII: [row], or [row, element] if each cell is a vector.
#include "solvers/io/arrays/array_fits_library.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    fitsfile *file;
    int number; // from 1
    int64_t width;
    bool is_real;
} Column;

static Label column_card(fitsfile *file, const char *stem, int number) {
    return text_card(file, format_path("%s%d", stem, number).text);
}

// The elements in each of its cells, or 0 unless it holds a fixed number of real numbers.
static int64_t column_width(fitsfile *file, int number, bool *is_real) {
    int type = 0, status = 0;
    LONGLONG repeat = 0, bytes = 0;
    fits_get_coltypell(file, number, &type, &repeat, &bytes, &status);
    *is_real = type == TFLOAT || type == TDOUBLE;
    return status == 0 && (*is_real || type == TBYTE || type == TSHORT || type == TLONG || type == TLONGLONG) ? repeat
                                                                                                              : 0;
}

static int count_columns(fitsfile *file) {
    int count = 0, status = 0;
    return fits_get_num_cols(file, &count, &status) == 0 ? count : 0;
}

// By its name or its number from 0, or without `wanted` the only one of numbers. 0 if there is none.
static int find_column(fitsfile *file, const Setting *wanted) {
    int found = 0, matches = 0;
    bool is_real = false;
    for (int number = 1; number <= count_columns(file); number++) {
        const bool is_match = !wanted ? column_width(file, number, &is_real) > 0
                              : wanted->key->type == KEY_TEXT
                                  ? strcasecmp(column_card(file, "TTYPE", number).text, wanted->text) == 0
                                  : wanted->integer == number - 1;
        if (is_match) found = number, matches++;
    }
    return matches == 1 ? found : 0;
}

Tables list_tables(fitsfile *file, const Setting *group) {
    const char *wanted = setting_text(group, "dataset");
    Tables tables = {0};
    char *choices = tables.choices.message;
    for (int number = 0, kind = 0, status = 0; fits_movabs_hdu(file, number + 1, &kind, &status) == 0; number++) {
        if (kind == IMAGE_HDU) continue;
        const Label name = text_card(file, "EXTNAME");
        const bool is_meant = !wanted || is_extension(file, number, wanted);
        const int column = is_meant ? find_column(file, setting_find(group, "column")) : 0;
        if (column > 0) tables.hdu = number, tables.column = column, tables.matches++;
        tables.is_named |= wanted && is_meant;
        text_append(choices, sizeof(Error), "%s %d%s%s%s, with", tables.count++ ? ";" : "", number,
                    name.text[0] ? " (" : "", name.text, name.text[0] ? ")" : "");
        for (int k = 1; k <= count_columns(file); k++)
            text_append(choices, sizeof(Error), " %s", column_card(file, "TTYPE", k).text);
    }
    return tables;
}

// The library applies TSCAL and TZERO. Asked for a null value, it would take infinite reals as null too.
static bool read_cells(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    const Column *column = stored->handle;
    int status = 0, has_null = 0;
    double null = NAN;
    lock_fits();
    fits_read_col(column->file, TDOUBLE, column->number, first / column->width + 1, first % column->width + 1, count,
                  column->is_real ? NULL : &null, values, &has_null, &status);
    unlock_fits();
    return fits_ok(status, "read", error);
}

bool open_fits_column(fitsfile *file, const Setting *group, const Tables *tables, Arena *arena, StoredArray *stored,
                      Error *error) {
    if (tables->count == 0) return FAIL(error, "it has no table, or is truncated; remove \"column\" to read an image");
    const bool is_chosen = tables->count == 1 || setting_find(group, "dataset") || setting_find(group, "column");
    if (tables->matches != 1 || !is_chosen)
        return FAIL(error, "%s; set \"dataset\" and \"column\" from its tables:%s",
                    tables->matches > 1             ? "it is not clear which table is meant"
                    : setting_find(group, "column") ? "it has no such column"
                                                    : "it is not clear which column is meant",
                    tables->choices.message);
    Column *column = ARENA_NEW(arena, Column, 1);
    LONGLONG rows = 0, header = 0, data = 0, end = 0;
    int status = 0, kind = 0;
    fits_movabs_hdu(file, tables->hdu + 1, &kind, &status);
    fits_get_num_rowsll(file, &rows, &status);
    fits_get_hduaddrll(file, &header, &data, &end, &status);
    if (!arena_ok(arena, error) || !fits_ok(status, "read", error)) return false;
    *column = (Column){.file = file, .number = tables->column};
    column->width = column_width(file, column->number, &column->is_real);
    column->is_real &= kind == BINARY_TBL; // a table of text marks a missing real by its TNULL
    const Label name = column_card(file, "TTYPE", column->number);
    if (column->width < 1)
        return FAIL(error,
                    "its column %s has the form %s, and only one of a fixed number of integers or reals can be read",
                    name.text, column_card(file, "TFORM", column->number).text);
    const double needed = (double)data + (double)rows * (double)integer_card(file, "NAXIS1", 0);
    if (needed > (double)file_size(setting_text(group, "file")))
        return FAIL(error,
                    "its table of %" PRId64 " rows needs a file of %.0f bytes; it is truncated, or its header is wrong",
                    (int64_t)rows, needed);
    stored->array = (FileArray){.rank = 1 + (column->width > 1), .shape = {rows, column->width}};
    if (rows == 1 && column->width > 1)
        stored->array = (FileArray){.rank = 1, .shape = {column->width}}; // as a spectrum often is
    text_append(stored->name.text, sizeof stored->name, "the column %s in HDU %d", name.text, tables->hdu);
    stored->conventions.unit = column_card(file, "TUNIT", column->number);
    stored->has_blanks = !column->is_real;
    stored->read = read_cells, stored->handle = column;
    return count_stored_elements(&stored->array, error);
}
