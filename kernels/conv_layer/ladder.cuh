// The first three rungs of a convolution layer, which all add up the definition's own terms. transforms.cuh has the
// others, which need fewer.
#pragma once

#include "kernels/conv_layer/conv_layer.h"
#include "kernels/matmul/ladder.cuh"
#include "kernels/runtime/precision.h"

namespace {

struct Arrays {
    Layer layer;
    const Real *input, *weights;
    Real *output;
    int input_area, output_area, terms;

    __device__ const Real *input_plane(int64_t image, int channel) const {
        return input + (image * layer.channels + channel) * input_area;
    }
    __device__ Real *output_plane(int64_t image, int filter) const {
        return output + (image * layer.filters + filter) * output_area;
    }
};

__device__ bool is_within(Extent2 extent, int y, int x) {
    return static_cast<unsigned>(y) < static_cast<unsigned>(extent.height) &&
           static_cast<unsigned>(x) < static_cast<unsigned>(extent.width);
}

__device__ Real padded_value(const Real *plane, Extent2 extent, int y, int x) {
    return is_within(extent, y, x) ? plane[y * extent.width + x] : 0;
}

// Where an output pixel's window starts in the input.
__device__ Corner window_corner(const Layer &layer, int pixel) {
    return {.row = pixel / layer.output.width * layer.stride - layer.padding,
            .column = pixel % layer.output.width * layer.stride - layer.padding};
}

// Rung 1: one thread for each output. Each multiply-add takes two loads, which only the caches make bearable.
__global__ void direct(Arrays arrays) {
    const Layer &layer = arrays.layer;
    const int64_t plane = thread_index() / arrays.output_area, image = plane / layer.filters;
    if (image >= layer.images) return;
    const Corner window = window_corner(layer, static_cast<int>(thread_index() % arrays.output_area));
    const Real *weight = arrays.weights + plane % layer.filters * arrays.terms;
    Real sum = 0;
    for (int c = 0; c < layer.channels; c++) {
        for (int r = 0; r < layer.filter.height; r++) {
            for (int s = 0; s < layer.filter.width; s++)
                sum += *weight++ *
                       padded_value(arrays.input_plane(image, c), layer.input, window.row + r, window.column + s);
        }
    }
    arrays.output[thread_index()] = sum;
}

// Rung 2: im2col. Each window is copied out as a column of a matrix, and the weights, with a row for each filter, are
// multiplied by it. A tuned product reuses every number many times. The price is a copy of the input for each element
// of a filter.
__global__ void unfold(Arrays arrays, int first_image, int images, Real *columns) {
    const Layer &layer = arrays.layer;
    const int64_t plane = thread_index() / arrays.output_area;
    if (plane >= int64_t{images} * layer.channels) return;
    const int pixel = static_cast<int>(thread_index() % arrays.output_area);
    const Corner window = window_corner(layer, pixel);
    const Real *from = arrays.input_plane(first_image, 0) + plane * arrays.input_area;
    Real *to = columns + plane * layer.filter.height * layer.filter.width * arrays.output_area + pixel;
    for (int r = 0; r < layer.filter.height; r++) {
        for (int s = 0; s < layer.filter.width; s++, to += arrays.output_area)
            *to = padded_value(from, layer.input, window.row + r, window.column + s);
    }
}

// Rung 3: implicit GEMM. It is the same product, but the matrix is never stored: a block gathers each tile of it
// straight from the input. The columns run through all images, so small images still fill the tiles.
//
// A table spares the divisions that find a row's channel and place in the filter.
struct alignas(16) Tap {
    int offset, r, s; // the offset is from the window's corner in channel 0
};

__global__ void list_taps(Arrays arrays, Tap *taps) {
    if (thread_index() >= arrays.terms) return;
    const Extent2 filter = arrays.layer.filter;
    const int term = static_cast<int>(thread_index());
    const int c = term / filter.width / filter.height, r = term / filter.width % filter.height, s = term % filter.width;
    taps[term] = {.offset = c * arrays.input_area + r * arrays.layer.input.width + s, .r = r, .s = s};
}

using ImplicitTiling = SquareTiling<Real>;

__global__ void __launch_bounds__(ImplicitTiling::THREADS, ImplicitTiling::RESIDENT)
    implicit_gemm(Arrays arrays, const Tap *__restrict__ taps) {
    using Shape = ImplicitTiling;
    const Layer &layer = arrays.layer;
    const int columns = layer.images * arrays.output_area;
    const Corner corner = tile_corner<Shape::ROWS, Shape::COLUMNS>(blockIdx.x, layer.filters, columns);

    Corner windows[4];
    const Real *starts[4];
    UNROLLED for (int k = 0; k < 4; k++) {
        const int column = min(corner.column + fetched_column<Shape>() + k, columns - 1);
        windows[k] = window_corner(layer, column % arrays.output_area);
        starts[k] =
            &arrays.input_plane(column / arrays.output_area, 0)[windows[k].row * layer.input.width + windows[k].column];
    }
    const auto gather = [&](int term) {
        const Tap tap = taps[min(term, arrays.terms - 1)];
        Quad<Real> quad;
        UNROLLED for (int k = 0; k < 4; k++) {
            const bool has_value =
                term < arrays.terms && is_within(layer.input, windows[k].row + tap.r, windows[k].column + tap.s);
            quad.at[k] = has_value ? __ldg(starts[k] + tap.offset) : 0;
        }
        return quad;
    };
    const auto scatter = [&](int filter, int first, const Quad<Real> &quad) {
        UNROLLED for (int k = 0; k < 4; k++) {
            const int image = (first + k) / arrays.output_area, pixel = (first + k) % arrays.output_area;
            if (filter < layer.filters && image < layer.images) arrays.output_plane(image, filter)[pixel] = quad.at[k];
        }
    };
    const Matrix<const Real> weights = {.values = arrays.weights, .rows = layer.filters, .columns = arrays.terms};
    multiply_tile<Shape>(weights, corner, gather, scatter);
}

} // namespace
