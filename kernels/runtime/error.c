#include "kernels/runtime/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...) {
    Error context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof context.message, format, arguments);
    va_end(arguments);
    // A reader that names its file and line needs no other mention of the file.
    const size_t length = strlen(context.message);
    if (strncmp(error->message, context.message, length) == 0 && error->message[length] == ':') return;
    const Error cause = *error;
    error_set(error, "%s: %s", context.message, cause.message);
}

void error_from_errno(Error *error, const char *action, const char *path) {
    error_set(error, "cannot %s %s: %s", action, path, strerror(errno));
}
