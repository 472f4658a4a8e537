#include "solvers/md/formats/columns.h"

#include "solvers/io/text/text.h"
#include <math.h>
#include <string.h>

void trim_line(LineReader *reader) {
    while (reader->length > 0 && strchr(" \t", reader->line[reader->length - 1])) reader->length--;
    reader->line[reader->length] = '\0';
}

Label column_text(const LineReader *reader, size_t start, int width) {
    size_t end = start + (size_t)(width < WIDEST_COLUMN ? width : WIDEST_COLUMN);
    if (end > reader->length) end = reader->length;
    while (start < end && reader->line[start] == ' ') start++;
    while (start < end && reader->line[end - 1] == ' ') end--;
    Label field = {""};
    if (start < end) memcpy(field.text, reader->line + start, end - start);
    return field;
}

static bool refuse_field(const LineReader *reader, size_t start, int width, const char *what, const char *kind,
                         Error *error) {
    const size_t end = start + (size_t)width;
    if (end > reader->length) {
        return FAIL_AT_LINE(reader, error,
                            "this line ends at column %zu, but %s takes columns %zu to %zu; the file is truncated, or "
                            "its fixed columns have been shifted",
                            reader->length, what, start + 1, end);
    }
    const Label field = column_text(reader, start, width);
    return FAIL_AT_LINE(reader, error, "%s, in columns %zu to %zu, must be %s, not \"%s\"%s", what, start + 1, end,
                        kind, field.text,
                        strchr(field.text, '*')      ? "; the program that wrote it had a value too large for the field"
                        : strpbrk(field.text, " \t") ? "; the fields of this format have fixed widths"
                                                     : "");
}

static bool parse_column(const LineReader *reader, size_t start, int width, double *value) {
    return start + (size_t)width <= reader->length && parse_real(column_text(reader, start, width).text, value);
}

bool column_real(const LineReader *reader, size_t start, int width, const char *what, double *value, Error *error) {
    return parse_column(reader, start, width, value) ||
           refuse_field(reader, start, width, what, "a finite number", error);
}

bool column_integer(const LineReader *reader, size_t start, int width, const char *what, int64_t *value, Error *error) {
    double real = 0;
    if (!parse_column(reader, start, width, &real) || real != rint(real) || fabs(real) > INT32_MAX)
        return refuse_field(reader, start, width, what, "an integer", error);
    *value = (int64_t)real;
    return true;
}
