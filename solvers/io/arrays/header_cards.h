// FITS headers as text, which needs no library: cards of 80 characters, of which each header's last is END.
#pragma once

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"

enum { FITS_CARD_BYTES = 80 };

#define FITS_END_CARD "END                                                                             "

// Sample k of a new axis, from 0, lies at origin + k step on the old one.
typedef struct {
    double origin, step;
} PixelMap;

// The same headers for images whose first `count` axes, in FITS's order, have been cut, padded or resampled, so that
// each pixel keeps its place on the sky. NULL if the arena has failed.
const char *map_fits_headers(const char *headers, int count, const PixelMap maps[], Arena *arena);

// The distance between pixels along an axis, numbered from 1, by the first header's CD, or its CDELT and PC. It is 0
// if there are none, or if they only count pixels. The unit is CUNIT as UDUNITS spells it, or else degrees.
double fits_pixel_size(const char *headers, int number, Label *unit);
