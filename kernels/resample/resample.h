// Bilinear resampling of a stack of images, each stored as [row][column][channel].
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define RESAMPLE_METHODS(X)                                                                                            \
    X(RESAMPLE_AUTO, "auto", true)                                                                                     \
    X(RESAMPLE_PLAIN, "plain", true)                                                                                   \
    X(RESAMPLE_TEXTURE, "texture", true)                                                                               \
    X(RESAMPLE_STRIPS, "strips", true)

typedef enum { RESAMPLE_METHODS(METHOD_ENUMERATOR) RESAMPLE_METHOD_COUNT } ResampleMethod;

enum {
    MAX_IMAGE_SIDE = 1 << 30, // rows, or columns times channels
    MAX_TEXTURE_SIDE = 65000  // on every GPU since Turing
};

typedef struct {
    int from, to; // pixels in the input and in the result
} ResampledAxis;

typedef struct {
    ArrayTask arrays;
    int64_t images;
    int channels;
    ResampledAxis rows, columns;
    bool aligns_corners; // otherwise the images' outer edges coincide
} ResampleTask;

extern const ArrayKernels resample_cpu, resample_gpu;

C_LINKAGE_END
