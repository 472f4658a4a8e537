#include "solvers/io/arrays/array_tiff_library.h"

#include <pthread.h>
#include <stdio.h>

static _Thread_local char complaint[300];

__attribute__((format(printf, 2, 0))) static void keep_complaint(const char *module, const char *format,
                                                                 va_list arguments) {
    (void)module;
    if (!complaint[0]) vsnprintf(complaint, sizeof complaint, format, arguments);
}

// The warnings are of private tags, which most microscopes write.
static void set_handlers(void) {
    TIFFSetErrorHandler(keep_complaint);
    TIFFSetWarningHandler(NULL);
}

TIFF *open_tiff(const char *path, const char *mode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, set_handlers); // cannot fail
    forget_tiff_errors();
    return TIFFOpen(path, mode);
}

void tiff_error(Error *error, const char *action) {
    error_set(error, "cannot %s it as TIFF (%s)", action, complaint[0] ? complaint : "libtiff gave no reason");
}

bool tiff_has_complained(void) { return complaint[0]; }

void forget_tiff_errors(void) { complaint[0] = '\0'; }
