// Errors as values. A function that can fail returns false and says why in its Error argument.
#pragma once

#include "kernels/runtime/linkage.h"
#include <stdbool.h>

C_LINKAGE_BEGIN

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

// The message names the cause and, where there is one, the cure.
typedef struct {
    char message[1024];
} Error;

PRINTF_LIKE(2) void error_set(Error *error, const char *format, ...);

// Puts context, such as a file name, in front of the message.
PRINTF_LIKE(2) void error_prefix(Error *error, const char *format, ...);

// Sets the message to "cannot ACTION PATH: " and the text of errno.
void error_from_errno(Error *error, const char *action, const char *path);

// For use as `return FAIL(error, ...)`.
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), false)
#define FAIL_ERRNO(error, action, path) (error_from_errno(error, action, path), false)

C_LINKAGE_END
