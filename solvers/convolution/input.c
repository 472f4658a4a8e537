// The input's samples, from a file or from a seed.
#include "solvers/convolution/parts.h"

#include "solvers/io/arrays/array_set.h"
#include <float.h>
#include <pthread.h>
#include <string.h>

#define LARGEST_KEPT_INPUT 1.1e9 // bytes

// A piece fits in the L2 cache.
enum { SLAB_SAMPLES = 1 << 20, PIECE_SAMPLES = 1 << 14, RUN_LENGTH = 16 };

bool read_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *values, Error *error) {
    const ArrayStream *stream = &convolution->stream;
    const int64_t parts = 1 + stream->is_complex;
    if (!stream->path) fill_at_random(convolution->seed, 0, first * parts, count * parts, values);
    if (stream->path && !read_array_stream(stream, first, count, values, error)) return false;
    for (int64_t k = count - 1; convolution->shape.is_complex && !stream->is_complex && k >= 0; k--)
        values[2 * k] = values[k], values[2 * k + 1] = 0;
    for (int64_t k = 0; convolution->masks_gaps && k < count; k++) values[k] = isfinite(values[k]) ? values[k] : 0;
    for (int64_t k = 0; convolution->clips_input && k < count; k++) values[k] = values[k] < 0 ? 0 : values[k];
    for (int64_t k = 0; convolution->backgrounds && k < count; k++) {
        if (convolution->backgrounds[(first + k) % convolution->background_count] == MASKED) values[k] = 0;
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

// Several threads call it at once, each with `count` samples from the `first` of the stack.
typedef void TakePiece(void *taker, int64_t first, int64_t count, const double *values);

// The last piece takes the remainder too, so none is short unless it is alone.
static int64_t piece_length(int64_t count, int64_t from) {
    return count - from < 2 * PIECE_SAMPLES ? count - from : PIECE_SAMPLES;
}

// With `slab` NULL, each thread reads its own pieces, which are then still in its cache when they are taken.
static bool take_pieces(const ConvolutionProblem *convolution, int64_t first, int64_t count, const double *slab,
                        TakePiece *take, void *taker, Error *error) {
    const int64_t parts = 1 + convolution->shape.is_complex, pieces = max_int64(1, count / PIECE_SAMPLES);
    bool ok = true;
#pragma omp parallel for schedule(dynamic) if (pieces > 2)
    for (int64_t from = 0; from < pieces * PIECE_SAMPLES; from += PIECE_SAMPLES) {
        const int64_t length = piece_length(count, from);
        double values[2 * 2 * PIECE_SAMPLES];
        Error own;
        if (slab || read_input(convolution, first + from, length, values, &own)) {
            take(taker, first + from, length, slab ? slab + from * parts : values);
            continue;
        }
#pragma omp critical(convolution_input)
        *error = own, ok = false;
    }
    return ok;
}

static bool read_in_pieces(const ConvolutionProblem *convolution, int64_t first, int64_t count, TakePiece *take,
                           void *taker, Error *error) {
    Arena arena = {0};
    double *slab = NULL;
    bool ok = true;
    for (int64_t done = 0, now = 0; ok && done < count; done += now) {
        int64_t shared = 0;
        ok = share_set_file(&convolution->stream, first + done, &shared, error);
        now = min_int64(shared > 0 ? shared : SLAB_SAMPLES, count - done);
        if (ok && shared == 0) {
            if (!slab)
                slab = ARENA_NEW(&arena, double, min_int64(count, SLAB_SAMPLES) * (1 + convolution->shape.is_complex));
            ok = arena_ok(&arena, error) && read_input(convolution, first + done, now, slab, error);
        }
        ok = ok && take_pieces(convolution, first + done, now, shared > 0 ? NULL : slab, take, taker, error);
    }
    arena_free(&arena);
    return ok;
}

typedef struct {
    const ConvolutionShape *shape;
    char *samples;
    int64_t first; // of the stack, which is the first of these
} Rounding;

static void round_piece(void *opaque, int64_t first, int64_t count, const double *values) {
    const Rounding *rounding = opaque;
    const int size = rounding->shape->real_bytes;
    const int64_t reals = count * (1 + rounding->shape->is_complex);
    void *rounded = rounding->samples + (first - rounding->first) * sample_bytes(rounding->shape);
    for (int64_t k = 0; k < reals; k++) set_real(rounded, size, k, values[k]);
}

bool read_rounded_input(const ConvolutionProblem *convolution, int64_t first, int64_t count, void *values,
                        Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t size = sample_bytes(shape);
    if (convolution->samples)
        copy_in_parallel(values, (const char *)convolution->samples + first * size, count * size, host_core_count());
    if (convolution->samples) return true;
    if (shape->real_bytes == sizeof(double) && !convolution->stream.set)
        return read_input(convolution, first, count, values, error);
    return read_in_pieces(convolution, first, count, round_piece, &(Rounding){shape, values, first}, error);
}

// Pieces come in any order, so each figure is a sum, or an extreme whose ties go to the first sample.
typedef struct {
    Rounding kept; // without samples if the input is not kept
    InputSummary summary;
    double *peaks;
    int64_t *binades;
    pthread_mutex_t lock; // a plain one, on which no call can fail
} Scan;

static double finite_peak(const double *values, int64_t count) {
    double peak = 0;
#pragma omp simd reduction(max : peak)
    for (int64_t k = 0; k < count; k++) {
        const double size = fabs(values[k]) <= DBL_MAX ? fabs(values[k]) : 0;
        peak = size > peak ? size : peak;
    }
    return peak;
}

static void note_peaks(Scan *scan, int64_t first, int64_t count, const double *values) {
    const int64_t parts = 1 + scan->kept.shape->is_complex, each = input_samples(scan->kept.shape);
    InputSummary *summary = &scan->summary;
    for (int64_t from = 0, end = 0; from < count; from = end) {
        const int64_t item = (first + from) / each;
        end = min_int64(count, (item + 1) * each - first);
        const double peak = finite_peak(values + from * parts, (end - from) * parts);
        (void)pthread_mutex_lock(&scan->lock);
        scan->peaks[item] = fmax(scan->peaks[item], peak);
        if (peak > summary->peak || (peak == summary->peak && first + from < summary->brightest)) {
            int64_t k = from * parts;
            while (fabs(values[k]) != peak) k++;
            summary->peak = peak, summary->brightest = first + k / parts;
        }
        (void)pthread_mutex_unlock(&scan->lock);
    }
}

// By sign and exponent, as the top 12 bits of a double are. Neighbours are mostly alike, and an increment would wait
// for the one before, so they take turns at several tallies.
enum { TALLIES = 4, SIGNED_BINADES = 2 * (BINADES + 1) };

static unsigned signed_binade(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (unsigned)(bits >> (DBL_MANT_DIG - 1));
}

// Its larger part's magnitude with its real part's sign. It is NaN if either part is.
static double lone_part(const double sample[2]) {
    const double size = isnan(sample[0]) || fabs(sample[0]) > fabs(sample[1]) ? sample[0] : sample[1];
    return sample[0] < 0 ? -fabs(size) : fabs(size);
}

static void count_kinds(Scan *scan, int64_t first, int64_t count, const double *values) {
    const bool is_complex = scan->kept.shape->is_complex;
    uint16_t tallies[TALLIES][SIGNED_BINADES] = {{0}};
    _Static_assert(2 * PIECE_SAMPLES / TALLIES <= UINT16_MAX, "a tally could overflow");
    for (int64_t k = 0; is_complex && k < count; k++) tallies[k % TALLIES][signed_binade(lone_part(values + 2 * k))]++;
#pragma GCC unroll 4
    for (int64_t k = 0; !is_complex && k < count; k++) // adding 0 takes the sign from a zero
        tallies[(uint64_t)k % TALLIES][signed_binade(values[k] + 0.0)]++;
    int binades[BINADES + 1], negatives = 0;
    for (int binade = 0; binade <= BINADES; binade++) {
        int of_positives = 0, of_negatives = 0;
        for (int tally = 0; tally < TALLIES; tally++)
            of_positives += tallies[tally][binade], of_negatives += tallies[tally][BINADES + 1 + binade];
        binades[binade] = of_positives + of_negatives;
        negatives += binade < BINADES ? of_negatives : 0;
    }
    int64_t nans = 0, non_finite = -1;
    for (int64_t k = count - 1; binades[BINADES] > 0 && k >= 0; k--) {
        const double value = is_complex ? lone_part(values + 2 * k) : values[k];
        nans += isnan(value) != 0;
        if (!isfinite(value)) non_finite = first + k;
    }
    for (int binade = 0; binade < BINADES; binade++) {
        if (binades[binade] == 0) continue;
#pragma omp atomic
        scan->binades[binade] += binades[binade];
    }
    InputSummary *summary = &scan->summary;
    (void)pthread_mutex_lock(&scan->lock);
    summary->nans += nans, summary->infinities += binades[BINADES] - nans;
    summary->negatives += negatives, summary->zeros += binades[0];
    if (non_finite >= 0 && (summary->first_non_finite < 0 || non_finite < summary->first_non_finite))
        summary->first_non_finite = non_finite;
    (void)pthread_mutex_unlock(&scan->lock);
}

// A lone faint sample among bright ones does a transform no harm, since its blurred value is bright too.
static void note_faintest(Scan *scan, int64_t count, const double *values) {
    double faintest = INFINITY;
    for (int64_t from = 0; from < count; from += RUN_LENGTH) {
        const int64_t end = min_int64(count, from + RUN_LENGTH);
        double peak = 0;
        for (int64_t k = max_int64(0, end - RUN_LENGTH); k < end; k++) peak = values[k] > peak ? values[k] : peak;
        if (peak > 0 && peak < faintest) faintest = peak;
    }
    (void)pthread_mutex_lock(&scan->lock);
    if (faintest < INFINITY && (scan->summary.faintest == 0 || faintest < scan->summary.faintest))
        scan->summary.faintest = faintest;
    (void)pthread_mutex_unlock(&scan->lock);
}

static void scan_piece(void *opaque, int64_t first, int64_t count, const double *values) {
    Scan *scan = opaque;
    note_peaks(scan, first, count, values);
    if (scan->binades) count_kinds(scan, first, count, values);
    if (scan->binades && scan->kept.shape->deconvolves) note_faintest(scan, count, values);
    if (scan->kept.samples) round_piece(&scan->kept, first, count, values);
}

bool scan_input(ConvolutionProblem *convolution, Arena *arena, Error *error) {
    const ConvolutionShape *shape = &convolution->shape;
    const bool is_random = !convolution->stream.path;
    const bool is_kept =
        !streams_files(convolution) &&
        (double)input_bytes(shape) <= fmin(fmin(LARGEST_KEPT_INPUT, convolution->memory_limit), host_free_bytes() / 8);
    Scan scan = {.kept = {.shape = shape, .samples = is_kept ? ARENA_NEW(arena, char, input_bytes(shape)) : NULL},
                 .summary = {.peak = is_random, .faintest = is_random, .first_non_finite = -1},
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    scan.summary.peaks = scan.peaks = ARENA_NEW(arena, double, shape->inputs);
    scan.summary.binades = scan.binades = is_random ? NULL : ARENA_NEW(arena, int64_t, BINADES);
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; is_random && !is_kept && k < shape->inputs; k++) scan.peaks[k] = 1;
    const bool ok = (is_random && !is_kept) ||
                    read_in_pieces(convolution, 0, shape->inputs * input_samples(shape), scan_piece, &scan, error);
    convolution->samples = scan.kept.samples, convolution->summary = scan.summary;
    return ok;
}
