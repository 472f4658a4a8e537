// Numbers to and from text. Decks and every input format read numbers through these.
#pragma once

#include "kernels/runtime/host.h"
#include <stddef.h>
#include <stdint.h>

// The whole of `text` must be a finite decimal number that a double can hold. D serves for E, as in Fortran.
bool parse_real(const char *text, double *value);

// Also accepts a real that is exactly a whole number, such as 1e6.
bool parse_integer(const char *text, int64_t *value);

// The shortest text that reads back as the same double.
Label format_real(double value);

// Appends to a string in a buffer of `size` bytes, and cuts off what does not fit.
PRINTF_LIKE(3) void text_append(char *text, size_t size, const char *format, ...);

// The first heeds letter case, and the second does not.
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
