// The one way that text inputs are read: plain or gzip, LF or CRLF, with or without a byte order mark or
// a final newline.
#pragma once

#include "kernels/runtime/error.h"
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_LINE = 1 << 20 };

typedef struct {
    const char *path;
    int64_t line_number; // of the line last returned
    char *line;          // without its ending; NULL at the end of the file. The caller may change it.

    bool is_unterminated; // the last line has been returned, and it had no newline

    struct gzFile_s *file;
    char *buffer;
    size_t start, end;
    bool is_drained;
} LineReader;

// Call line_reader_close afterwards, whether or not this succeeds.
bool line_reader_open(LineReader *reader, const char *path, Error *error);
bool line_reader_next(LineReader *reader, Error *error);
void line_reader_close(LineReader *reader);

// Sets the message to "path:line: ...".
PRINTF_LIKE(3) void line_error(const LineReader *reader, Error *error, const char *format, ...);
#define FAIL_AT_LINE(reader, error, ...) (line_error(reader, error, __VA_ARGS__), false)

// Cuts `line` at spaces and tabs. Returns the number of fields, of which the first `most` are stored.
int split_fields(char *line, char **fields, int most);

// The least that the earlier rows of a table have had. Zero it for each table.
typedef struct {
    int64_t rows;
    int fields, decimals; // of the last field, counting all that follows the point
} RowShape;

// A file that is cut inside its last row still parses. So a last row without a newline is refused if it is
// shorter than every row before it.
bool check_row_is_whole(const LineReader *reader, RowShape *shape, int field_count, const char *last_field,
                        Error *error);

// Read one field of the present line, or fail naming the line and `what` the field is.
bool field_real(const LineReader *reader, const char *field, const char *what, double *value, Error *error);
bool field_integer(const LineReader *reader, const char *field, const char *what, int64_t least, int64_t most,
                   int64_t *value, Error *error);
bool field_vector(const LineReader *reader, char *const fields[3], const char *what, double values[3], Error *error);
