// The input's samples, from a file or from a seed.
#include "solvers/convolution/parts.h"

#include <float.h>
#include <inttypes.h>

#define LARGEST_KEPT_INPUT 1.1e9 // bytes

enum { SAMPLES_AT_ONCE = 1 << 20 };

bool read_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *values, Error *error) {
    const ArrayStream *stream = &convolution->stream;
    const int64_t parts = 1 + stream->is_complex;
    if (!stream->path) fill_at_random(convolution->seed, 0, first * parts, count * parts, values);
    if (stream->path && !read_array_stream(stream, first, count, values, error)) return false;
    for (int64_t k = count - 1; convolution->shape.is_complex && !stream->is_complex && k >= 0; k--)
        values[2 * k] = values[k], values[2 * k + 1] = 0;
    return true;
}

static ArrayInfo describe_input(const Problem *problem) {
    const ConvolutionProblem *convolution = (const ConvolutionProblem *)problem;
    const FileArray *given = &convolution->stream.array;
    ArrayInfo array = {"input", .is_complex = convolution->shape.is_complex};
    for (; array.rank < given->rank; array.rank++) array.axes[array.rank].length = given->shape[array.rank];
    if (array.is_complex) array.axes[array.rank++].length = 2;
    return array;
}

static bool read_problem_input(const Problem *problem, int64_t first, int64_t count, double *values, Error *error) {
    return read_input((const ConvolutionProblem *)problem, first, count, values, error);
}

const InputArray convolution_input = {describe_input, read_problem_input};

static void round_values(const double *values, int64_t count, int real_bytes, void *rounded) {
#pragma omp parallel for schedule(static) if (count > 50000)
    for (int64_t k = 0; k < count; k++) set_real(rounded, real_bytes, k, values[k]);
}

bool read_rounded_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, void *values,
                        Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t size = sample_bytes(shape), parts = 1 + shape->is_complex;
    if (convolution->samples)
        copy_in_parallel(values, (const char *)convolution->samples + first * size, count * size, host_core_count());
    if (convolution->samples) return true;
    if (shape->real_bytes == sizeof(double)) return read_input(convolution, first, count, values, error);
    Arena arena = {0};
    double *wide = ARENA_NEW(&arena, double, min_int64(count, SAMPLES_AT_ONCE) * parts);
    bool ok = arena_ok(&arena, error);
    for (int64_t done = 0; ok && done < count; done += SAMPLES_AT_ONCE) {
        const int64_t now = min_int64(SAMPLES_AT_ONCE, count - done);
        ok = read_input(convolution, first + done, now, wide, error);
        if (ok) round_values(wide, now * parts, shape->real_bytes, (char *)values + done * size);
    }
    arena_free(&arena);
    return ok;
}

// Of `count` reals, the first of which is the `first` of the stack.
static void note_extremes(ConvolutionProblem *convolution, double *peaks, const double *values, int64_t first,
                          int64_t count) {
    const int64_t parts = 1 + convolution->shape.is_complex, each = input_samples(&convolution->shape) * parts;
    for (int64_t from = 0; from < count;) {
        const int64_t item = (first + from) / each, end = min_int64(count, (item + 1) * each - first);
        double peak = peaks[item];
        int64_t flaw = INT64_MAX;
        bool is_negative = false;
#pragma omp parallel for schedule(static) reduction(max : peak) reduction(min : flaw)                                  \
    reduction(| : is_negative) if (end - from > 50000)
        for (int64_t k = from; k < end; k++) {
            const double size = fabs(values[k]);
            if (!(size <= DBL_MAX)) flaw = min_int64(flaw, k);
            if (size <= DBL_MAX && size > peak) peak = size;
            is_negative |= values[k] < 0;
        }
        if (flaw != INT64_MAX && convolution->first_flaw < 0) convolution->first_flaw = (first + flaw) / parts;
        peaks[item] = peak;
        convolution->has_negatives |= is_negative;
        from = end;
    }
}

bool survey_input(ConvolutionProblem *convolution, Arena *arena, Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t total = shape->inputs * input_samples(shape), parts = 1 + shape->is_complex;
    const bool is_kept =
        (double)input_bytes(shape) <= fmin(fmin(LARGEST_KEPT_INPUT, convolution->memory_limit), host_free_bytes() / 8);
    char *samples = is_kept ? ARENA_NEW(arena, char, input_bytes(shape)) : NULL;
    double *peaks = ARENA_NEW(arena, double, shape->inputs);
    Arena scratch = {0};
    double *wide = ARENA_NEW(&scratch, double, min_int64(total, SAMPLES_AT_ONCE) * parts);
    bool ok = arena_ok(arena, error) && arena_ok(&scratch, error);
    const bool is_known = !is_kept && !convolution->stream.path;
    convolution->first_flaw = -1;
    for (int64_t k = 0; ok && is_known && k < shape->inputs; k++) peaks[k] = 1;
    for (int64_t first = 0; ok && !is_known && first < total; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, total - first);
        ok = read_input(convolution, first, count, wide, error);
        if (ok) note_extremes(convolution, peaks, wide, first * parts, count * parts);
        if (ok && samples) round_values(wide, count * parts, shape->real_bytes, samples + first * sample_bytes(shape));
    }
    arena_free(&scratch);
    convolution->samples = samples, convolution->peaks = peaks;
    return ok;
}
