// A chart or a raster, as the text of an SVG file.
#pragma once

#include "app/report/chart.h"
#include "app/report/raster.h"

// One of the two is NULL.
typedef struct {
    const Chart *chart;
    const Raster *raster;
} Drawing;

// The caller frees it. NULL on failure.
char *drawing_svg(Drawing drawing, bool is_thumbnail, Error *error);
