// A picture of values on an even grid, with axes and a colour bar.
#pragma once

#include "kernels/runtime/host.h"
#include <stdio.h>

typedef struct {
    Label label; // with the unit
    int64_t count;
    double first, spacing; // of the samples' coordinates
    bool is_resampled;     // those are only pixels, so its range is that of their edges
} RasterAxis;

typedef struct {
    const char *title, *value_label, *footnote;
    RasterAxis across, upright;
    bool grows_downwards;
    bool is_to_scale;     // both axes have the same unit
    const double *values; // a row for each sample of the upright axis
    bool is_stretched;    // a few bright values may saturate, so that the rest can be seen, as in a picture of the sky
    bool is_gather;       // seismic traces, whose direct wave saturates so that reflections can be seen
    const char *gap_meaning; // a sentence on the grey of values that are not finite; may be NULL
} Raster;

// A table of the values, with the coordinates in its first row and column.
void raster_put_csv(FILE *out, const Raster *raster);
bool raster_put_svg(FILE *out, const Raster *raster, Error *error);

// For a job's card. It gives the ends of its axes and colours in place of ticks, and has no title.
bool raster_put_thumbnail(FILE *out, const Raster *raster, Error *error);
