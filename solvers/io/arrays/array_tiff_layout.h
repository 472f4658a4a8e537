// Which planes a TIFF's pages are. The first page's description tells, if ImageJ, an OME program or tifffile wrote it.
#pragma once

#include "solvers/io/arrays/array_formats.h"

enum { MAX_PAGE_AXES = 5, MAX_TIFF_PAGES = 1 << 22 };

typedef struct {
    const char *name; // "time", "channel", "z" or NULL
    int64_t length;
    int64_t stride; // in pages
    EvenAxis even;
} PageAxis;

typedef struct {
    int rank;
    PageAxis axes[MAX_PAGE_AXES]; // slowest first, as the array has them; some may have a length of 1
    int64_t *page_of_plane;       // where the planes that the strides count are; NULL if they are in order
    EvenAxis x, y;
    double scale, offset;     // a value is scale x stored + offset
    int64_t contiguous_pages; // that follow the first without a directory, as in ImageJ's stacks of over 4 GB; or 0
} TiffLayout;

typedef struct {
    const char *description; // may be NULL
    int64_t pages, colours;
    double x_resolution, y_resolution; // pixels in a unit, or 0
    bool is_in_centimetres;
} TiffFacts;

// Fails if the description contradicts the pages.
bool find_tiff_layout(const TiffFacts *facts, Arena *arena, TiffLayout *layout, Error *error);
