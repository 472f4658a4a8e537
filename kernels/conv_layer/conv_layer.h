// The forward pass of a convolution layer, which is a correlation:
//
//   output[n][k][p][q] = sum over c, r and s of
//                        weights[k][c][r][s] input[n][c][p stride + r - padding][q stride + s - padding]
//
// The input is zero beyond its edges.
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define CONV_METHODS(X)                                                                                                \
    X(CONV_AUTO, "auto", true)                                                                                         \
    X(CONV_DIRECT, "direct", true)                                                                                     \
    X(CONV_IM2COL, "im2col", true)                                                                                     \
    X(CONV_IMPLICIT_GEMM, "implicit_gemm", true)                                                                       \
    X(CONV_WINOGRAD_2, "winograd_2", true)                                                                             \
    X(CONV_WINOGRAD_4, "winograd_4", true)                                                                             \
    X(CONV_FFT, "fft", true)

typedef enum { CONV_METHODS(METHOD_ENUMERATOR) CONV_METHOD_COUNT } ConvMethod;

enum {
    MAX_LAYER_COUNT =
        1 << 30, // of an image's values, a filter's, or the pixels of all outputs; kernels count them in an int
    MAX_CHANNELS = 1 << 20, // or filters
    MAX_FFT_FILTER = 25,    // its side
};

typedef struct {
    int height, width;
} Extent2;

typedef struct {
    int images, channels, filters;
    Extent2 input, filter, output;
    int padding, stride;
} Layer;

typedef struct {
    ArrayTask arrays; // the input, and then the weights
    Layer layer;
} ConvTask;

static inline const Layer *layer_of(const ArrayTask *task) { return &((const ConvTask *)task)->layer; }
static inline int64_t area(Extent2 extent) { return (int64_t)extent.height * extent.width; }
static inline int64_t terms_per_output(const Layer *layer) { return layer->channels * area(layer->filter); }

static inline bool is_transform(int method) { return method >= CONV_WINOGRAD_2; }

// Winograd's methods and the FFT cut each image into overlapping square tiles, and turn a tile into `points` numbers or
// pairs. For each point, the sum over channels is then a matrix product.
typedef struct {
    int side;
    Extent2 step;  // between tiles, which is also the outputs that each gives
    Extent2 count; // in an image
    int points;
    int parts; // of a point: 2 if it is complex
} Tiles;

Tiles tiles_of(const Layer *layer, int method);

// Of the sums over channels, which leaves out the transforms.
double layer_operations(const Layer *layer, int method);

// A model of the GPU's time, in units of one multiply-add. It depends on nothing but the layer.
double layer_cost(const Layer *layer, int method);

extern const ArrayKernels conv_layer_cpu, conv_layer_gpu_single, conv_layer_gpu_double;

C_LINKAGE_END
