// The input's samples, from a file or from a seed.
#include "solvers/convolution/parts.h"

#include <float.h>
#include <string.h>

#define LARGEST_KEPT_INPUT 1.1e9 // bytes

enum { SAMPLES_AT_ONCE = 1 << 20, RUN_LENGTH = 16 };

bool read_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *values, Error *error) {
    const ArrayStream *stream = &convolution->stream;
    const int64_t parts = 1 + stream->is_complex;
    if (!stream->path) fill_at_random(convolution->seed, 0, first * parts, count * parts, values);
    if (stream->path && !read_array_stream(stream, first, count, values, error)) return false;
    for (int64_t k = count - 1; convolution->shape.is_complex && !stream->is_complex && k >= 0; k--)
        values[2 * k] = values[k], values[2 * k + 1] = 0;
    for (int64_t k = 0; convolution->clips_input && k < count; k++) values[k] = values[k] < 0 ? 0 : values[k];
    for (int64_t k = 0; convolution->backgrounds && k < count; k++) {
        if (convolution->backgrounds[first + k] == MASKED) values[k] = 0;
    }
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

const InputArray convolution_input = {
    .open = convolution_open_input, .describe = describe_input, .read = read_problem_input};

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

// Of `count` samples, the first of which is the `first` of the stack.
static void note_peaks(const ConvolutionShape *shape, const double *values, int64_t first, int64_t count, double *peaks,
                       InputSummary *summary) {
    const int64_t parts = 1 + shape->is_complex, each = input_samples(shape);
    for (int64_t from = 0; from < count;) {
        const int64_t item = (first + from) / each, end = min_int64(count, (item + 1) * each - first);
        double peak = peaks[item];
#pragma omp parallel for schedule(static) reduction(max : peak) if (end - from > 50000)
        for (int64_t k = from * parts; k < end * parts; k++) {
            const double size = fabs(values[k]);
            if (size <= DBL_MAX && size > peak) peak = size;
        }
        for (int64_t k = from * parts; peak > summary->peak; k++) {
            if (fabs(values[k]) == peak) summary->peak = peak, summary->brightest = first + k / parts;
        }
        peaks[item] = peak;
        from = end;
    }
}

static void count_kinds(const ConvolutionShape *shape, const double *values, int64_t first, int64_t count,
                        int64_t *binades, InputSummary *summary) {
    const int64_t parts = 1 + shape->is_complex;
    int64_t nans = 0, infinities = 0, negatives = 0, non_finite = INT64_MAX;
#pragma omp parallel for schedule(static) reduction(+ : nans, infinities, negatives, binades[ : BINADES])              \
    reduction(min : non_finite) if (count > 50000)
    for (int64_t k = 0; k < count; k++) {
        const double re = values[k * parts], im = values[(k + 1) * parts - 1];
        if (isfinite(re) && isfinite(im)) {
            const double size = fabs(re) > fabs(im) ? fabs(re) : fabs(im);
            uint64_t bits = 0;
            memcpy(&bits, &size, sizeof bits);
            binades[bits >> (DBL_MANT_DIG - 1)]++;
            negatives += re < 0;
        } else {
            const bool is_nan = isnan(re) || isnan(im);
            nans += is_nan, infinities += !is_nan;
            non_finite = min_int64(non_finite, first + k);
        }
    }
    summary->nans += nans, summary->infinities += infinities, summary->negatives += negatives,
        summary->zeros = binades[0];
    if (summary->first_non_finite < 0 && non_finite != INT64_MAX) summary->first_non_finite = non_finite;
}

// A lone faint sample among bright ones does a transform no harm, since its blurred value is bright too.
static void note_faintest(const double *values, int64_t count, InputSummary *summary) {
    for (int64_t from = 0; from < count; from += RUN_LENGTH) {
        const int64_t end = min_int64(count, from + RUN_LENGTH);
        double peak = 0;
        for (int64_t k = max_int64(0, end - RUN_LENGTH); k < end; k++) peak = values[k] > peak ? values[k] : peak;
        if (peak > 0 && (summary->faintest == 0 || peak < summary->faintest)) summary->faintest = peak;
    }
}

bool scan_input(ConvolutionProblem *convolution, Arena *arena, Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t total = shape->inputs * input_samples(shape), parts = 1 + shape->is_complex;
    const bool is_random = !convolution->stream.path;
    const bool is_kept =
        !streams_files(convolution) &&
        (double)input_bytes(shape) <= fmin(fmin(LARGEST_KEPT_INPUT, convolution->memory_limit), host_free_bytes() / 8);
    char *samples = is_kept ? ARENA_NEW(arena, char, input_bytes(shape)) : NULL;
    double *peaks = ARENA_NEW(arena, double, shape->inputs);
    int64_t *binades = is_random ? NULL : ARENA_NEW(arena, int64_t, BINADES);
    Arena scratch = {0};
    double *wide = ARENA_NEW(&scratch, double, min_int64(total, SAMPLES_AT_ONCE) * parts);
    bool ok = arena_ok(arena, error) && arena_ok(&scratch, error);
    InputSummary summary = {
        .peaks = peaks, .peak = is_random, .faintest = is_random, .first_non_finite = -1, .binades = binades};
    for (int64_t k = 0; ok && is_random && !is_kept && k < shape->inputs; k++) peaks[k] = 1;
    for (int64_t first = 0; ok && (is_kept || !is_random) && first < total; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, total - first);
        ok = read_input(convolution, first, count, wide, error);
        if (ok) note_peaks(shape, wide, first, count, peaks, &summary);
        if (ok && binades) count_kinds(shape, wide, first, count, binades, &summary);
        if (ok && binades && shape->deconvolves) note_faintest(wide, count, &summary);
        if (ok && samples) round_values(wide, count * parts, shape->real_bytes, samples + first * sample_bytes(shape));
    }
    arena_free(&scratch);
    convolution->samples = samples, convolution->summary = summary;
    return ok;
}
