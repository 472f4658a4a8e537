// The cpu back end, for every method: im2col and OpenBLAS. Each thread unfolds the windows of a run of one image's
// output pixels into the columns of a matrix, and multiplies the weights by that.
#include "kernels/conv_layer/conv_layer.h"
#include "kernels/matmul/openblas.h"

#include <omp.h>
#include <string.h>

enum { LONGEST_RUN = 512, MAX_UNFOLDED_VALUES = 1 << 23 };

static int64_t real_bytes(const ArrayTask *task) { return task->is_double ? sizeof(double) : sizeof(float); }

// It ignores the number of threads, and so do the result's bits.
static int64_t run_length(const Layer *layer) {
    const int64_t longest = max_int64(1, min_int64(LONGEST_RUN, MAX_UNFOLDED_VALUES / terms_per_output(layer)));
    return divide_up(area(layer->output), divide_up(area(layer->output), longest));
}

static int64_t bytes_per_thread(const ArrayTask *task) {
    const Layer *layer = layer_of(task);
    return divide_up(terms_per_output(layer) * run_length(layer) * real_bytes(task), CACHE_LINE_BYTES) *
           CACHE_LINE_BYTES;
}

static int64_t work_bytes(const ArrayTask *task, int method, int threads) {
    (void)method;
    return threads * bytes_per_thread(task);
}

static bool prepare(Workspace *space, Error *error) { return load_openblas(&space->plan, error); }

// Copies `count` values of row y, a stride apart from column x on, with zeros beyond the plane's edges.
POINTWISE void copy_strip(const Layer *layer, const char *plane, int64_t y, int64_t x, int64_t count, int64_t size,
                          char *to) {
    const int64_t width = layer->input.width;
    const bool has_row = y >= 0 && y < layer->input.height;
    if (has_row && layer->stride == 1 && x >= 0 && x + count <= width) {
        memcpy(to, plane + (y * width + x) * size, (size_t)(count * size));
        return;
    }
    memset(to, 0, (size_t)(count * size));
    for (int64_t k = 0; has_row && k < count && x < width; k++, x += layer->stride) {
        if (x >= 0) memcpy(to + k * size, plane + (y * width + x) * size, (size_t)size);
    }
}

// It is inlined so that `size`, the bytes of a value, is a constant.
POINTWISE void unfold(const Layer *layer, const char *image, int64_t first, int64_t length, int64_t size,
                      char *matrix) {
    const int64_t first_p = first / layer->output.width, first_q = first % layer->output.width;
    for (int64_t c = 0; c < layer->channels; c++) {
        const char *plane = image + c * area(layer->input) * size;
        for (int r = 0; r < layer->filter.height; r++) {
            for (int s = 0; s < layer->filter.width; s++) {
                for (int64_t p = first_p, q = first_q, left = length; left > 0; p++, q = 0) {
                    const int64_t count = min_int64(left, layer->output.width - q);
                    copy_strip(layer, plane, p * layer->stride + r - layer->padding,
                               q * layer->stride + s - layer->padding, count, size, matrix);
                    matrix += count * size, left -= count;
                }
            }
        }
    }
}

static bool compute(Workspace *space, Error *error) {
    (void)error;
    const ArrayTask *task = space->task;
    const Layer *layer = layer_of(task);
    const int64_t size = real_bytes(task), pixels = area(layer->output), terms = terms_per_output(layer);
    const int64_t longest = run_length(layer), runs = divide_up(pixels, longest);
#pragma omp parallel for schedule(dynamic) num_threads(space->threads) if (layer->images * runs > 1)
    for (int64_t run = 0; run < layer->images * runs; run++) {
        const int64_t n = run / runs, first = run % runs * longest, length = min_int64(longest, pixels - first);
        const char *image = (const char *)space->inputs[0] + n * layer->channels * area(layer->input) * size;
        char *matrix = (char *)space->work + omp_get_thread_num() * bytes_per_thread(task);
        if (task->is_double) {
            unfold(layer, image, first, length, sizeof(double), matrix);
        } else {
            unfold(layer, image, first, length, sizeof(float), matrix);
        }
        openblas_multiply(&(BlasProduct){.is_double = task->is_double,
                                         .m = layer->filters,
                                         .n = length,
                                         .k = terms,
                                         .a = space->inputs[1],
                                         .b = matrix,
                                         .c = (char *)space->result + (n * layer->filters * pixels + first) * size,
                                         .a_pitch = terms,
                                         .b_pitch = length,
                                         .c_pitch = pixels});
    }
    return true;
}

const ArrayKernels conv_layer_cpu = {.work_bytes = work_bytes, .prepare = prepare, .compute = compute};
