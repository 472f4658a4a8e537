// The convolution layer's reference: each output as the sum that defines it.
#include "kernels/conv_layer/conv_layer.h"
#include "validation/reference/matmul/sums.h"

// A transform mixes a tile's values, so its rounding is relative to the largest that an output could be, and not to the
// output's own terms. These are its roundings of that, besides those of the sum over channels.
static const double transform_roundings[CONV_METHOD_COUNT] = {
    [CONV_WINOGRAD_2] = 32, [CONV_WINOGRAD_4] = 1024, [CONV_FFT] = 32};

// The largest magnitude in each channel of each image.
static void find_peaks(const ArrayTask *task, int threads, double *peaks) {
    const Layer *layer = layer_of(task);
    const int64_t values = area(layer->input);
#pragma omp parallel for schedule(static) num_threads(threads)
    for (int64_t plane = 0; plane < (int64_t)layer->images * layer->channels; plane++) {
        for (int64_t k = 0; k < values; k++)
            peaks[plane] = fmax(peaks[plane], fabs(input_value(task, 0, plane * values + k)));
    }
}

static Expected output_at(const ArrayTask *task, int method, const double *peaks, int64_t index) {
    const Layer *layer = layer_of(task);
    const int64_t height = layer->input.height, width = layer->input.width, plane = index / area(layer->output);
    const int64_t n = plane / layer->filters, k = plane % layer->filters;
    const int64_t p = index % area(layer->output) / layer->output.width, q = index % layer->output.width;
    Sum sum = {0};
    double largest_possible = 0;
    for (int64_t c = 0, place = k * terms_per_output(layer); c < layer->channels; c++) {
        for (int64_t r = 0; r < layer->filter.height; r++) {
            for (int64_t s = 0; s < layer->filter.width; s++) {
                const int64_t y = p * layer->stride + r - layer->padding, x = q * layer->stride + s - layer->padding;
                const double weight = input_value(task, 1, place++);
                largest_possible += fabs(weight) * peaks[n * layer->channels + c];
                if (y >= 0 && y < height && x >= 0 && x < width)
                    add_term(&sum, weight * input_value(task, 0, ((n * layer->channels + c) * height + y) * width + x));
            }
        }
    }
    const double roundings = transform_roundings[method] + biased_roundings(2.0 * layer->channels);
    return (Expected){.value = sum.value,
                      .tolerance = sum_tolerance(task, terms_per_output(layer), sum) +
                                   roundings * unit_roundoff(task) * largest_possible};
}

static bool outputs(const ArrayProblem *arrays, const Patch *patch, int threads, Expected *expected, Error *error) {
    const Layer *layer = layer_of(arrays->task);
    const int method = resolved_method(arrays, arrays->problem.variant);
    const int64_t count = patch ? patch->count : arrays->problem.site_count;
    Arena arena = {0};
    double *peaks = ARENA_NEW(&arena, double, (int64_t)layer->images * layer->channels); // zeros, without a transform
    if (!arena_ok(&arena, error)) return false;
    if (is_transform(method)) find_peaks(arrays->task, threads, peaks);
#pragma omp parallel for schedule(static) num_threads(threads) if (count > 1000)
    for (int64_t k = 0; k < count; k++)
        expected[k] = output_at(arrays->task, method, peaks, patch ? patch->sites[k] : k);
    arena_free(&arena);
    return true;
}

static ReferenceLimits limits(const Problem *problem) {
    return sampled_limits(3e-9 * (double)terms_per_output(layer_of(((const ArrayProblem *)problem)->task)));
}

SAMPLED_REFERENCE(conv_layer_reference, (Formula){.elements = outputs}, .limits = limits,
                  .choose_patch = sample_elements);
