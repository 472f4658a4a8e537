// Images within an SVG.
#pragma once

#include "kernels/runtime/error.h"
#include <stdint.h>
#include <stdio.h>

typedef struct {
    int64_t rows, columns;
    const uint8_t *pixels;  // indices into the palette, from the top row
    const uint8_t *palette; // red, green and blue for each colour
    int colour_count;
} IndexedImage;

// Writes the image as a data: address.
bool put_png_address(FILE *out, const IndexedImage *image, Error *error);
