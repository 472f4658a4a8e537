// Shrinking an image or a signal to a picture's size without losing what stands out in it. Every sample is read.
#pragma once

#include "app/report/sample.h"

// An array of a result or a solver's input, which is read in row-major order.
typedef struct {
    const Sampled *array;
    ResultArray stored;
} FlatArray;

bool open_flat(const Sampled *array, Arena *arena, FlatArray *flat, Error *error);

// The index of the element where these picks start.
int64_t first_picked(const Sampled *array, const Pick picks[]);

// A complex sample gives its magnitude, but needs room for two doubles.
bool read_flat(const FlatArray *flat, int64_t first, int64_t count, double *values, Error *error);

// As read_samples, where a pick's stride is the side of a block. A block gives its mean, or its extreme value if that
// stands out from the scatter within most blocks, as a star or a spike does. One that is mostly not finite gives NaN.
double *reduce_image(const Sampled *array, const Pick picks[], int upright, Arena *arena, Error *error);

// The least and the most of each block along the last axis, in turn.
double *reduce_signal(const Sampled *array, const Pick picks[], Arena *arena, Error *error);
