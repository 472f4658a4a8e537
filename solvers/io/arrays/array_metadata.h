// What a file says of its array besides the values. A solver that takes no steps passes it on to its result.
#pragma once

#include "solvers/array.h"

enum { MAX_FILE_AXES = 8 };

typedef struct {
    // Each may have a name, and a unit with either a spacing or points.
    Axis axes[MAX_FILE_AXES];
    const char *unit;         // of the values; may be NULL
    double sample_rate;       // Hz, along the last axis of a recording; otherwise 0
    int listing_axes;         // the leading ones that list separate signals or images: files, times and channels
    const char *fits_headers; // as FITS_HEADERS_PARAMETER; NULL unless the files are FITS images
    const char *names;        // as INPUT_NAMES_PARAMETER; NULL unless it is a set of files
} ArrayMetadata;
