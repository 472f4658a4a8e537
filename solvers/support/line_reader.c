#include "solvers/support/line_reader.h"

#include "solvers/support/text.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { BUFFER_BYTES = 2 * LONGEST_LINE };

void line_error(const LineReader *reader, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_prefix(error, "%s:%" PRId64, reader->path, reader->line_number);
}

bool line_reader_open(LineReader *reader, const char *path, Error *error) {
    *reader = (LineReader){.path = path, .buffer = malloc(BUFFER_BYTES + 1)};
    if (reader->buffer) reader->file = gzopen(path, "rbe");
    return reader->file || FAIL_ERRNO(error, "read", path);
}

void line_reader_close(LineReader *reader) {
    if (reader->file) (void)gzclose(reader->file); // read only, and reading has reported any fault
    free(reader->buffer);
    *reader = (LineReader){0};
}

static bool refill(LineReader *reader, Error *error) {
    memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
    reader->end -= reader->start;
    reader->start = 0;
    const int count = gzread(reader->file, reader->buffer + reader->end, (unsigned)(BUFFER_BYTES - reader->end));
    if (count > 0) {
        reader->end += (size_t)count;
        return true;
    }
    reader->is_drained = true;
    int status = Z_OK;
    (void)gzerror(reader->file, &status);
    if (status == Z_ERRNO) return FAIL_ERRNO(error, "read", reader->path);
    return status == Z_OK || FAIL_AT_LINE(reader, error, "the gzip data %s here; copy the file again",
                                          status == Z_BUF_ERROR ? "is truncated" : "is damaged");
}

bool line_reader_next(LineReader *reader, Error *error) {
    reader->line_number++;
    char *newline = NULL;
    for (;;) {
        newline = memchr(reader->buffer + reader->start, '\n', reader->end - reader->start);
        if (newline || reader->is_drained || reader->end - reader->start > LONGEST_LINE) break;
        if (!refill(reader, error)) return false;
    }
    char *line = reader->buffer + reader->start;
    size_t length = newline ? (size_t)(newline - line) : reader->end - reader->start;
    if (!newline && length == 0) {
        reader->line_number--;
        reader->line = NULL;
        return true;
    }
    if (memchr(line, '\0', length)) {
        return FAIL_AT_LINE(reader, error, "this is not UTF-8 or ASCII text; if it is UTF-16, save it as UTF-8");
    }
    if (length > LONGEST_LINE) return FAIL_AT_LINE(reader, error, "this line is longer than %d bytes", LONGEST_LINE);
    reader->start += length + (newline != NULL);
    reader->is_unterminated = !newline && !strchr(" \t\r", line[length - 1]);
    while (length > 0 && line[length - 1] == '\r') length--;
    line[length] = '\0';
    if (memchr(line, '\r', length)) {
        return FAIL_AT_LINE(reader, error, "lines end in a bare carriage return; save the file with LF or CRLF");
    }
    const bool has_mark = reader->line_number == 1 && strncmp(line, "\xEF\xBB\xBF", 3) == 0;
    reader->line = has_mark ? line + 3 : line;
    return true;
}

int split_fields(char *line, char **fields, int most) {
    int count = 0;
    for (char *rest = NULL, *field = strtok_r(line, " \t", &rest); field; field = strtok_r(NULL, " \t", &rest)) {
        if (count < most) fields[count] = field;
        count++;
    }
    return count;
}

bool check_row_is_whole(const LineReader *reader, RowShape *shape, int field_count, const char *last_field,
                        Error *error) {
    const int decimals = (int)strlen(last_field + strcspn(last_field, "."));
    if (reader->is_unterminated && shape->rows > 0 && (field_count < shape->fields || decimals < shape->decimals)) {
        return FAIL_AT_LINE(
            reader, error,
            "the file seems truncated: it ends at \"%.40s\", with no newline, in a line that is shorter "
            "than those before; if the line is whole, add a newline",
            last_field);
    }
    if (shape->rows == 0 || field_count < shape->fields) shape->fields = field_count;
    if (shape->rows++ == 0 || decimals < shape->decimals) shape->decimals = decimals;
    return true;
}

bool field_real(const LineReader *reader, const char *field, const char *what, double *value, Error *error) {
    return parse_real(field, value) ||
           FAIL_AT_LINE(reader, error, "%s must be a finite number, not \"%.60s\"", what, field);
}

bool field_integer(const LineReader *reader, const char *field, const char *what, int64_t least, int64_t most,
                   int64_t *value, Error *error) {
    return (parse_integer(field, value) && *value >= least && *value <= most) ||
           FAIL_AT_LINE(reader, error, "%s must be an integer from %" PRId64 " to %" PRId64 ", not \"%.60s\"", what,
                        least, most, field);
}

bool field_vector(const LineReader *reader, char *const fields[3], const char *what, double values[3], Error *error) {
    for (int axis = 0; axis < 3; axis++) {
        if (!field_real(reader, fields[axis], what, &values[axis], error)) return false;
    }
    return true;
}
