#include "kernels/conv_layer/conv_layer.h"

// The side of a matrix product's tile, and the multiply-adds that take as long as moving one number, or as one launch.
enum { PRODUCT_TILE = 128, MOVE_COST = 50, LAUNCH_COST = 100000000 };

static double in_whole_tiles(double length) {
    return (double)(divide_up((int64_t)length, PRODUCT_TILE) * PRODUCT_TILE);
}

static Tiles cut(const Layer *layer, int side, bool is_complex) {
    const Extent2 step = {.height = side - layer->filter.height + 1, .width = side - layer->filter.width + 1};
    return (Tiles){.side = side,
                   .step = step,
                   .count = {.height = (int)divide_up(layer->output.height, step.height),
                             .width = (int)divide_up(layer->output.width, step.width)},
                   .points = side * (is_complex ? side / 2 + 1 : side), // a real tile's spectrum is symmetric
                   .parts = 1 + is_complex};
}

// Each transformed number is written and then read.
static double transform_cost(const Layer *layer, Tiles tiles) {
    const double rows = (double)tiles.parts * layer->filters, depth = (double)tiles.parts * layer->channels,
                 columns = (double)layer->images * (double)area(tiles.count);
    const double moves = 2 * (rows * depth + (rows + depth) * columns);
    return 4.0 * LAUNCH_COST +
           tiles.points * (in_whole_tiles(rows) * in_whole_tiles(columns) * depth + MOVE_COST * moves);
}

Tiles tiles_of(const Layer *layer, int method) {
    if (method != CONV_FFT) return cut(layer, method == CONV_WINOGRAD_2 ? 4 : 6, false);
    const Tiles large = cut(layer, 32, true);
    if (layer->filter.height > 16 || layer->filter.width > 16) return large;
    const Tiles small = cut(layer, 16, true);
    return transform_cost(layer, small) < transform_cost(layer, large) ? small : large;
}

double layer_operations(const Layer *layer, int method) {
    const double planes = 2.0 * layer->images * layer->filters * layer->channels;
    if (!is_transform(method)) return planes * (double)area(layer->output) * (double)area(layer->filter);
    const Tiles tiles = tiles_of(layer, method);
    return planes * (double)area(tiles.count) * tiles.points * tiles.parts * tiles.parts;
}

double layer_cost(const Layer *layer, int method) {
    if (is_transform(method)) return transform_cost(layer, tiles_of(layer, method));
    const double pixels = (double)layer->images * (double)area(layer->output), terms = (double)terms_per_output(layer);
    // The direct kernel loads both factors of each term, and the implicit product gathers one of them.
    const double per_term = method == CONV_DIRECT ? 8.0 * layer->filters : 1.3 * in_whole_tiles(layer->filters);
    return LAUNCH_COST + pixels * (terms * per_term + (double)MOVE_COST * layer->filters);
}
