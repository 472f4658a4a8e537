// Fields at fixed columns, as Fortran writes them and as AMBER's and GROMACS's files have them. Neighbours may touch.
#pragma once

#include "solvers/io/text/line_reader.h"

enum { WIDEST_COLUMN = 80 };

// Cuts the spaces off the end of the present line.
void trim_line(LineReader *reader);

// The `width` characters of the present line from `start`, without the spaces around them.
Label column_text(const LineReader *reader, size_t start, int width);

// A number ends in its field's last column, so a line that stops short of that is truncated or misaligned. These fail,
// naming the line, the columns and `what` the field is.
bool column_real(const LineReader *reader, size_t start, int width, const char *what, double *value, Error *error);
bool column_integer(const LineReader *reader, size_t start, int width, const char *what, int64_t *value, Error *error);
