#include "app/report/drawing.h"

#include <stdlib.h>

char *drawing_svg(Drawing drawing, bool is_thumbnail, Error *error) {
    char *svg = NULL;
    size_t size = 0;
    error_set(error, "out of host memory while drawing a chart");
    FILE *out = open_memstream(&svg, &size);
    if (!out) return NULL;
    if (drawing.chart) (is_thumbnail ? chart_put_thumbnail : chart_put_svg)(out, drawing.chart);
    const bool is_drawn =
        drawing.chart || (is_thumbnail ? raster_put_thumbnail : raster_put_svg)(out, drawing.raster, error);
    if (fclose(out) == 0 && is_drawn) return svg;
    free(svg);
    return NULL;
}
