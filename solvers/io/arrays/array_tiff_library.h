// What the reader and the writer of TIFF share. libtiff's files are independent, but its error handler is global.
#pragma once

#include "kernels/runtime/error.h"
#include <tiffio.h>

// As TIFFOpen. From then on the library's errors are kept for the thread that met them, and never printed.
TIFF *open_tiff(const char *path, const char *mode);

// Sets the message from the first error that the calling thread has met since it last opened a file or forgot its
// errors.
void tiff_error(Error *error, const char *action);
#define FAIL_TIFF(error, action) (tiff_error(error, action), false)

// Whether there is such an error. Some calls report damage and still succeed.
bool tiff_has_complained(void);
void forget_tiff_errors(void);
