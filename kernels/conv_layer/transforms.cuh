// The rungs that save arithmetic. Each transforms tiles of the input, and the filters, to a basis in which a
// correlation is a product point by point. Summing over channels makes that a matrix product for each point:
//
//   outputs[point] (filters x tiles) = weights[point] (filters x channels) inputs[point] (channels x tiles)
//
// A last kernel transforms the tiles of output back. A transform serves every filter or every channel, so it pays when
// there are many of both.
#pragma once

#include "kernels/conv_layer/ladder.cuh"
#include "kernels/convolution/gpu/butterflies.cuh"

namespace {

// The matrices for a run of the tiles, which are numbered through all images. With complex points they are real
// matrices of twice the size, with all real parts before all imaginary ones.
struct Transformed {
    Tiles tiles;
    int first_tile = 0, tile_count; // the matrices' columns may exceed the count, and are then padding
    Matrix<Real> weights, inputs, outputs;
};

// A tile of one plane, by its first output.
struct TilePlace {
    int image, y, x;
};

__device__ TilePlace place_of_tile(const Transformed &data, int column) {
    const Tiles &tiles = data.tiles;
    const int tile = data.first_tile + column, row = tile / tiles.count.width;
    return {.image = row / tiles.count.height,
            .y = row % tiles.count.height * tiles.step.height,
            .x = tile % tiles.count.width * tiles.step.width};
}

// The element of a matrix that the `index`-th thread or plane serves. Neighbours along a row are consecutive.
__device__ Corner element_at(int64_t index, int columns) {
    return {.row = static_cast<int>(index / columns), .column = static_cast<int>(index % columns)};
}

// Rungs 4 and 5: Winograd's minimal filtering, for 3 x 3 filters (Lavin and Gray, 2016). A tile d and a filter g give
// the outputs A' [(G g G') (B' d B)] A. A tile of 4 x 4 gives 2 x 2 outputs for 16 products in place of 36, and one of
// 6 x 6 gives 4 x 4 for 36 in place of 144. The larger has larger coefficients, and so rounds worse.
template <int ROWS, int COLUMNS> struct Coefficients {
    double at[ROWS][COLUMNS];
};

template <int TILE> struct Winograd;

// clang-format off
template <> struct Winograd<4> {
    static constexpr __device__ Coefficients<4, 4> input() { return {{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}}; }
    static constexpr __device__ Coefficients<4, 3> filter() { return {{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}}; }
    static constexpr __device__ Coefficients<2, 4> output() { return {{{1, 1, 1, 0}, {0, 1, -1, 1}}}; }
};

template <> struct Winograd<6> {
    static constexpr __device__ Coefficients<6, 6> input() {
        return {{{4, 0, -5, 0, 1, 0}, {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
                 {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}}};
    }
    static constexpr __device__ Coefficients<6, 3> filter() {
        return {{{1. / 4, 0, 0}, {-1. / 6, -1. / 6, -1. / 6}, {-1. / 6, 1. / 6, -1. / 6},
                 {1. / 24, 1. / 12, 1. / 6}, {1. / 24, -1. / 12, 1. / 6}, {0, 0, 1}}};
    }
    static constexpr __device__ Coefficients<4, 6> output() {
        return {{{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
    }
};
// clang-format on

// M X M', where X comes from get(row, column) and the result goes to put(row, column, value). Unrolling turns the
// coefficients into constants, and drops the zeros.
template <int ROWS, int COLUMNS, class Get, class Put>
__device__ __forceinline__ void transform_tile(const Coefficients<ROWS, COLUMNS> &m, Get get, Put put) {
    const auto combine = [&](int row, const Real(&values)[COLUMNS]) {
        Real sum = 0;
        UNROLLED for (int k = 0; k < COLUMNS; k++) {
            if (m.at[row][k] != 0) sum += static_cast<Real>(m.at[row][k]) * values[k];
        }
        return sum;
    };
    Real halfway[ROWS][COLUMNS];
    UNROLLED for (int j = 0; j < COLUMNS; j++) {
        Real column[COLUMNS];
        UNROLLED for (int i = 0; i < COLUMNS; i++) column[i] = get(i, j);
        UNROLLED for (int i = 0; i < ROWS; i++) halfway[i][j] = combine(i, column);
    }
    UNROLLED for (int i = 0; i < ROWS; i++) {
        UNROLLED for (int j = 0; j < ROWS; j++) put(i, j, combine(j, halfway[i]));
    }
}

// In these three, a thread transforms one tile.
template <int TILE> __global__ void winograd_weights(Arrays arrays, Transformed data) {
    const Corner at = element_at(thread_index(), arrays.layer.channels);
    if (at.row >= arrays.layer.filters) return;
    const Real *filter = arrays.weights + 9 * thread_index();
    transform_tile(
        Winograd<TILE>::filter(), [&](int r, int s) { return filter[3 * r + s]; },
        [&](int i, int j, Real value) { data.weights.in_batch(TILE * i + j)(at.row, at.column) = value; });
}

template <int TILE> __global__ void winograd_inputs(Arrays arrays, Transformed data) {
    const Layer &layer = arrays.layer;
    const Corner at = element_at(thread_index(), data.inputs.columns);
    if (at.row >= layer.channels || at.column >= data.tile_count) return;
    const TilePlace tile = place_of_tile(data, at.column);
    const Real *plane = arrays.input_plane(tile.image, at.row);
    transform_tile(
        Winograd<TILE>::input(),
        [&](int y, int x) {
            return padded_value(plane, layer.input, tile.y + y - layer.padding, tile.x + x - layer.padding);
        },
        [&](int i, int j, Real value) { data.inputs.in_batch(TILE * i + j)(at.row, at.column) = value; });
}

template <int TILE> __global__ void winograd_outputs(Arrays arrays, Transformed data) {
    const Layer &layer = arrays.layer;
    const Corner at = element_at(thread_index(), data.outputs.columns);
    if (at.row >= layer.filters || at.column >= data.tile_count) return;
    const TilePlace tile = place_of_tile(data, at.column);
    Real *plane = arrays.output_plane(tile.image, at.row);
    transform_tile(
        Winograd<TILE>::output(), [&](int i, int j) { return data.outputs.in_batch(TILE * i + j)(at.row, at.column); },
        [&](int y, int x, Real value) {
            if (is_within(layer.output, tile.y + y, tile.x + x))
                plane[(tile.y + y) * layer.output.width + tile.x + x] = value;
        });
}

// Rung 6: the FFT, by overlap-and-save. A tile of 16 x 16 or 32 x 32 takes about two real products for each of its
// elements, whatever the size of the filter, so large filters gain most.
//
// A block transforms several tiles, and a thread transforms a whole line in its registers. Down the columns, a warp's
// threads lie along x, and each takes two real columns as one complex line. Along the rows, they lie across the tiles.
// So global memory is reached in runs on both sides, and shared memory does the transposition between them.
template <int TILE> struct Spectra {
    static constexpr int HALF = TILE / 2, ROWS = HALF + 1;
    static constexpr int PITCH =
        ROWS * TILE + 1; // of a tile in shared memory; it is odd to spread tiles over the banks

    __device__ static int tiles_in_block() { return blockDim.x / ROWS; }
    __device__ static Complex *row(int tile, int frequency) {
        extern __shared__ __align__(16) char shared[];
        return &reinterpret_cast<Complex *>(shared)[tile * PITCH + frequency * TILE];
    }
};

// A thread's tile within the block, its index among all tiles, and its line in it.
struct Line {
    int tile;
    int64_t index;
    int place;
};

template <int TILE> __device__ Line column_of_thread() {
    const int tile = threadIdx.x / Spectra<TILE>::HALF;
    return {.tile = tile,
            .index = int64_t{blockIdx.x} * Spectra<TILE>::tiles_in_block() + tile,
            .place = static_cast<int>(threadIdx.x % Spectra<TILE>::HALF)};
}

template <int TILE> __device__ Line row_of_thread() {
    const int tiles = Spectra<TILE>::tiles_in_block(), tile = threadIdx.x % tiles;
    return {.tile = tile, .index = int64_t{blockIdx.x} * tiles + tile, .place = static_cast<int>(threadIdx.x / tiles)};
}

// Transforms the columns of the tile whose corner is at (y, x) of a plane. Their spectra are symmetric, which is what
// lets the two of a pair be told apart. The results are twice too large.
template <int TILE> __device__ void transform_columns(Line line, const Real *plane, Extent2 extent, int y, int x) {
    using Tile = Spectra<TILE>;
    Complex values[TILE];
    UNROLLED for (int k = 0; k < TILE; k++) {
        values[k] = {.re = padded_value(plane, extent, y + k, x + line.place),
                     .im = padded_value(plane, extent, y + k, x + line.place + Tile::HALF)};
    }
    transform_registers<TILE, false>(values);
    UNROLLED for (int f = 0; f < Tile::ROWS; f++) {
        const Complex mirrored = conjugate(values[(TILE - f) % TILE]);
        Tile::row(line.tile, f)[line.place] = values[f] + mirrored;
        Tile::row(line.tile, f)[line.place + Tile::HALF] = quarter_turn<false>(values[f] - mirrored);
    }
}

// Gives each point of a row's spectrum to put(point, value).
template <int TILE, class Put> __device__ void transform_row(Line line, Put put) {
    Complex values[TILE];
    UNROLLED for (int k = 0; k < TILE; k++) values[k] = Spectra<TILE>::row(line.tile, line.place)[k];
    transform_registers<TILE, false>(values);
    UNROLLED for (int k = 0; k < TILE; k++) put(line.place * TILE + k, values[k]);
}

// A correlation multiplies by the conjugate of the filter's spectrum. All the scaling is done here too.
template <int TILE> __global__ void fft_weights(Arrays arrays, Transformed data) {
    const Layer &layer = arrays.layer;
    const int64_t count = int64_t{layer.filters} * layer.channels;
    const Line column = column_of_thread<TILE>(), row = row_of_thread<TILE>();
    if (column.tile < Spectra<TILE>::tiles_in_block() && column.index < count)
        transform_columns<TILE>(column, arrays.weights + column.index * layer.filter.height * layer.filter.width,
                                layer.filter, 0, 0);
    __syncthreads();
    if (row.index >= count) return;
    const Corner at = element_at(row.index, layer.channels);
    transform_row<TILE>(row, [&](int point, Complex unscaled) {
        const Complex value = unscaled * (Real{1} / (4 * TILE * TILE));
        const Matrix<Real> to = data.weights.in_batch(point);
        to(at.row, at.column) = to(at.row + layer.filters, at.column + layer.channels) = value.re;
        to(at.row, at.column + layer.channels) = value.im, to(at.row + layer.filters, at.column) = -value.im;
    });
}

template <int TILE> __global__ void fft_inputs(Arrays arrays, Transformed data) {
    const Layer &layer = arrays.layer;
    const Line column = column_of_thread<TILE>(), row = row_of_thread<TILE>();
    const Corner from = element_at(column.index, data.inputs.columns), to = element_at(row.index, data.inputs.columns);
    if (column.tile < Spectra<TILE>::tiles_in_block() && from.row < layer.channels && from.column < data.tile_count) {
        const TilePlace tile = place_of_tile(data, from.column);
        transform_columns<TILE>(column, arrays.input_plane(tile.image, from.row), layer.input, tile.y - layer.padding,
                                tile.x - layer.padding);
    }
    __syncthreads();
    if (to.row >= layer.channels || to.column >= data.tile_count) return;
    transform_row<TILE>(row, [&](int point, Complex value) {
        const Matrix<Real> inputs = data.inputs.in_batch(point);
        inputs(to.row, to.column) = value.re, inputs(to.row + layer.channels, to.column) = value.im;
    });
}

// The same steps in reverse. The outputs whose windows wrap around the tile are dropped.
template <int TILE> __global__ void fft_outputs(Arrays arrays, Transformed data) {
    using Tile = Spectra<TILE>;
    const Layer &layer = arrays.layer;
    const Line column = column_of_thread<TILE>(), row = row_of_thread<TILE>();
    const Corner from = element_at(row.index, data.outputs.columns),
                 to = element_at(column.index, data.outputs.columns);
    Complex values[TILE];
    if (from.row < layer.filters && from.column < data.tile_count) {
        UNROLLED for (int k = 0; k < TILE; k++) {
            const Matrix<Real> outputs = data.outputs.in_batch(row.place * TILE + k);
            values[k] = {.re = outputs(from.row, from.column), .im = outputs(from.row + layer.filters, from.column)};
        }
        transform_registers<TILE, true>(values);
        UNROLLED for (int k = 0; k < TILE; k++) Tile::row(row.tile, row.place)[k] = values[k];
    }
    __syncthreads();
    if (column.tile >= Tile::tiles_in_block() || to.row >= layer.filters || to.column >= data.tile_count) return;
    UNROLLED for (int f = 0; f < Tile::ROWS; f++) {
        const Complex left = Tile::row(column.tile, f)[column.place],
                      right = Tile::row(column.tile, f)[column.place + Tile::HALF];
        values[(TILE - f) % TILE] = conjugate(left) + quarter_turn<true>(conjugate(right));
        values[f] = left + quarter_turn<true>(right);
    }
    transform_registers<TILE, true>(values);
    const TilePlace tile = place_of_tile(data, to.column);
    const Extent2 kept = {.height = min(data.tiles.step.height, layer.output.height - tile.y),
                          .width = min(data.tiles.step.width, layer.output.width - tile.x)};
    Real *corner = &arrays.output_plane(tile.image, to.row)[tile.y * layer.output.width + tile.x];
    UNROLLED for (int y = 0; y < TILE; y++) {
        const int left = y * layer.output.width + column.place;
        if (is_within(kept, y, column.place)) corner[left] = values[y].re;
        if (is_within(kept, y, column.place + Tile::HALF)) corner[left + Tile::HALF] = values[y].im;
    }
}

} // namespace
