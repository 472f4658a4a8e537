#include "solvers/support/text.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool parse_real(const char *text, double *value) {
    char copy[400];
    const size_t length = strspn(text, "0123456789+-.eEdD"); // strtod alone would take "nan" and "0x1p3"
    if (length == 0 || text[length] != '\0' || length >= sizeof copy) return false;
    for (size_t k = 0; k <= length; k++) copy[k] = (char)(text[k] == 'd' || text[k] == 'D' ? 'e' : text[k]);
    char *end = NULL;
    errno = 0;
    *value = strtod(copy, &end);
    const bool vanished = errno == ERANGE && *value == 0;
    return *end == '\0' && isfinite(*value) && !vanished;
}

bool parse_integer(const char *text, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end != text && *end == '\0') return errno == 0;
    double real = 0;
    if (!parse_real(text, &real) || real != floor(real) || fabs(real) >= 0x1p53) return false;
    *value = (int64_t)real;
    return true;
}

Label format_real(double value) {
    Label label;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(label.text, sizeof label.text, "%.*g", digits, value);
        if (strtod(label.text, NULL) == value) break;
    }
    return label;
}

void text_append(char *text, size_t size, const char *format, ...) {
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

bool text_starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool text_ends_with(const char *text, const char *suffix) {
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}
