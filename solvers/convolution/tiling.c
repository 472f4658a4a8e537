// Cutting a job into tiles that fit in memory.
#include "solvers/convolution/parts.h"

#include <string.h>

// Inputs and outputs together. A job over the first is streamed even if it would fit, which bounds the host's memory
// and lets its transfers overlap.
#define LARGEST_WHOLE_JOB 2.3e9
#define WANTED_TILE_BYTES 2.7e8

// A set of files is cut finer, since its tiles share no samples.
#define TILE_BYTES_OF_FILES 7e7

// Smaller tiles are better than a recipe that lack of room makes this much slower.
#define MAX_SLOWDOWN 1.5

static Tiling tiling_of(const ConvolutionProblem *convolution, int64_t inputs, int64_t kernels, int64_t rows) {
    const ConvolutionShape *whole = &convolution->shape;
    Tiling tiling = {*whole, .inputs = inputs, .rows = rows};
    Extent *axis = &tiling.shape.axes[first_axis(convolution)];
    tiling.count = divide_up(whole->inputs, inputs) * (whole->kernels / kernels) * divide_up(axis->output, rows);
    if (rows < axis->output) *axis = (Extent){rows + axis->kernel - 1, axis->kernel, rows, 0, BOUNDARY_ZERO};
    tiling.shape.inputs = inputs * (has_masks(convolution) ? 2 : 1);
    tiling.shape.kernels = kernels;
    const double outputs = (double)output_bytes(&tiling.shape);
    tiling.bytes = slot_count(&tiling) * ((double)input_bytes(&tiling.shape) + outputs) +
                   (whole->deconvolves ? (2 + has_backgrounds(convolution)) * outputs : 0);
    return tiling;
}

bool plan_tiling(const ConvolutionProblem *convolution, Method method, Hardware hardware, double free_bytes,
                 Tiling *tiling, Error *error) {
    const ConvolutionShape *whole = &convolution->shape;
    const Extent *axis = &whole->axes[first_axis(convolution)];
    const int64_t *forced = convolution->forced_size[LAST] ? convolution->forced_size : NULL;
    const double limit = fmin(free_bytes, convolution->memory_limit);
    double least_needed = INFINITY, fallback_seconds = INFINITY;
    for (int64_t inputs = whole->inputs, kernels = whole->kernels, rows = axis->output;;) {
        Tiling trial = tiling_of(convolution, inputs, kernels, rows);
        const Recipe ideal = choose_recipe(&trial.shape, method, forced, hardware, INFINITY);
        trial.recipe = choose_recipe(&trial.shape, method, forced, hardware, limit - trial.bytes);
        const bool is_smallest = whole->deconvolves ? inputs == 1 || !convolution->deconvolves_by_tile
                                                    : inputs == 1 && kernels == 1 && rows == 1;
        const double modest_bytes = streams_files(convolution) && inputs > 1 ? MAX_SLOTS * TILE_BYTES_OF_FILES
                                    : trial.count == 1                       ? LARGEST_WHOLE_JOB
                                                                             : MAX_SLOTS * WANTED_TILE_BYTES;
        const bool is_modest =
            is_smallest || trial.bytes <= modest_bytes || (inputs * kernels == 1 && rows < 8 * axis->kernel);
        const double seconds = trial.recipe.seconds * (double)trial.count;
        least_needed = fmin(least_needed, trial.bytes + ideal.scratch_bytes);
        trial.bytes += trial.recipe.scratch_bytes;
        if (is_modest && seconds < fallback_seconds) *tiling = trial, fallback_seconds = seconds;
        if (is_smallest || (is_modest && trial.recipe.seconds <= MAX_SLOWDOWN * ideal.seconds)) break;
        if (inputs * kernels == 1) rows = divide_up(rows, 2);
        inputs = divide_up(inputs, 2), kernels = 1;
    }
    if (fallback_seconds < INFINITY) return true;
    return FAIL(error, "%s needs %s of %s memory, and %s %s",
                whole->deconvolves && !convolution->deconvolves_by_tile ? "richardson_lucy cannot stream, so it"
                                                                        : "even the smallest tile",
                format_bytes(least_needed).text, hardware.is_gpu ? "GPU" : "host",
                limit < free_bytes ? "\"device_memory\" allows only" : "there is room for only",
                format_bytes(limit).text);
}

static int64_t tiles_across_rows(const ConvolutionProblem *convolution, const Tiling *tiling) {
    return divide_up(convolution->shape.axes[first_axis(convolution)].output, tiling->rows);
}

Tile tile_at(const ConvolutionProblem *convolution, const Tiling *tiling, int64_t index) {
    const ConvolutionShape *whole = &convolution->shape;
    const int64_t across = tiles_across_rows(convolution, tiling),
                  all_rows = whole->axes[first_axis(convolution)].output;
    const int64_t item = index / across * tiling->inputs * tiling->shape.kernels,
                  row_samples = output_samples(whole) / all_rows;
    Tile tile = {item / whole->kernels, item % whole->kernels, index % across * tiling->rows};
    tile.inputs = min_int64(tiling->inputs, whole->inputs - tile.input);
    tile.rows = min_int64(tiling->rows, all_rows - tile.row);
    tile.first = (item * all_rows + tile.row) * row_samples;
    tile.count = tile.inputs * tiling->shape.kernels * tile.rows * row_samples;
    return tile;
}

int64_t tile_of_sample(const ConvolutionProblem *convolution, const Tiling *tiling, int64_t sample) {
    const int64_t each = output_samples(&convolution->shape),
                  row_samples = each / convolution->shape.axes[first_axis(convolution)].output;
    return sample / each / (tiling->inputs * tiling->shape.kernels) * tiles_across_rows(convolution, tiling) +
           sample % each / row_samples / tiling->rows;
}

// Whatever a last, short tile leaves unused is zero.
bool read_tile(const ConvolutionProblem *convolution, const Tiling *tiling, Tile tile, void *input, Error *error) {
    const ConvolutionShape *whole = &convolution->shape;
    const Extent *axis = &whole->axes[first_axis(convolution)];
    const int64_t each = input_samples(whole), row_samples = each / axis->input, size = sample_bytes(whole);
    const bool has_all_rows = tiling->rows == axis->output;
    const int64_t rows = has_all_rows ? tile.inputs * axis->input : tile.rows + axis->kernel - 1;
    memset((char *)input + rows * row_samples * size, 0,
           (size_t)(input_bytes(&tiling->shape) - rows * row_samples * size));
    if (has_all_rows) return read_rounded_input(convolution, tile.input * each, tile.inputs * each, input, error);
    for (int64_t row = 0; row < rows;) {
        const int64_t index = tile.row + axis->offset + row, source = source_index(axis, index);
        const int64_t run = source >= 0 && source == index ? min_int64(rows - row, axis->input - index) : 1;
        char *to = (char *)input + row * row_samples * size;
        if (source < 0) memset(to, 0, (size_t)(row_samples * size));
        if (source >= 0 &&
            !read_rounded_input(convolution, tile.input * each + source * row_samples, run * row_samples, to, error))
            return false;
        row += run;
    }
    return true;
}
