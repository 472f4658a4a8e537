// Suiting a job to the magnitudes of its values. Every limit here is a ratio of two of them, or the end of a number
// type's range, so the data's unit changes no answer.
#include "solvers/convolution/parts.h"

#include <float.h>
#include <inttypes.h>

// A transform sums a whole block, which may be this many times its largest sample, and divides the kernel by as much.
#define HEADROOM 1e9

// A result that is nearer than this to the least normal number has lost digits.
#define LEAST_FOOTROOM 1e4

// Outliers are at least so many powers of two above the median, and at most one sample in so many.
enum { OUTLIER_BINADES = 7, OUTLIER_RARITY = 8 };

// The host adds up this many products, or this many for each output, in about the time that writing a result takes.
#define CHEAP_PRODUCTS 2e8
#define CHEAP_PRODUCTS_EACH 8

// Up to this size, a kernel is quick to sum directly for every output.
enum { SMALL_KERNEL_TAPS = 64 };

static double start_of_binade(int binade) { return ldexp(1, binade - EXPONENT_BIAS); }

static int64_t count_from(const int64_t *binades, int first) {
    int64_t count = 0;
    for (int binade = first; binade < BINADES; binade++) count += binades[binade];
    return count;
}

// The binade with this share of the samples at or under it, among those from `first` on.
static int quantile(const int64_t *binades, int first, double share) {
    const double wanted = share * (double)count_from(binades, first);
    int binade = first;
    for (int64_t count = binades[first]; (double)count < wanted; count += binades[binade]) binade++;
    return binade;
}

// Takes as many outliers as the host can cheaply add separately. With overall accuracy, it takes only a few that are
// far above the background.
static void find_outliers(ConvolutionProblem *convolution) {
    const ConvolutionShape *shape = &convolution->shape;
    const int64_t *binades = convolution->summary.binades;
    convolution->outlier_limit = convolution->bulk_limit = INFINITY;
    if (!binades) return;
    const double samples = (double)(shape->inputs * input_samples(shape));
    const double products = fmax(CHEAP_PRODUCTS / (double)shape->kernels, CHEAP_PRODUCTS_EACH * samples);
    const double most = fmin(samples / OUTLIER_RARITY, products / (double)kernel_samples(shape));
    const int median = quantile(binades, 0, 0.5), lowest = median == 0 ? 1 : median + OUTLIER_BINADES;
    int first = BINADES;
    int64_t count = 0;
    while (first > lowest && (double)(count + binades[first - 1]) <= most) count += binades[--first];
    const bool towers =
        median > 0 && first == lowest &&
        convolution->summary.peak > most_contrast(convolution->problem.precision) * start_of_binade(first);
    if (count == 0 || !(convolution->is_local || towers)) return;
    int end = first;
    while (end > 1 && binades[end - 1] == 0) end--;
    convolution->outliers = count;
    convolution->outlier_limit = start_of_binade(first);
    convolution->bulk_limit = start_of_binade(end);
}

// The least and the greatest, with 0 left out. They are infinite and 0 if there is nothing else.
typedef struct {
    double least, most;
} Span;

static Span widen(Span span, double value) {
    return (Span){value > 0 ? fmin(span.least, value) : span.least, fmax(span.most, value)};
}

typedef struct {
    Span peaks, weights;
    double faint; // the level that must keep its digits
} Magnitudes;

static Magnitudes magnitudes_of(const ConvolutionProblem *convolution) {
    const InputSummary *summary = &convolution->summary;
    Magnitudes all = {{INFINITY, 0}, {INFINITY, 0}};
    for (int64_t k = 0; k < convolution->shape.inputs; k++) all.peaks = widen(all.peaks, summary->peaks[k]);
    for (int64_t k = 0; k < convolution->shape.kernels; k++)
        all.weights = widen(all.weights, convolution->kernel_sizes[k].weight);
    all.faint = summary->peak == 0               ? INFINITY
                : convolution->shape.deconvolves ? summary->faintest
                : summary->binades               ? start_of_binade(quantile(summary->binades, 1, 0.1))
                                                 : summary->peak;
    return all;
}

// Outliers are kept out of the transforms, so they need no headroom.
static bool could_overflow(const ConvolutionProblem *convolution, Magnitudes all, double largest) {
    const double bulk = convolution->shape.deconvolves ? all.peaks.most : fmin(all.peaks.most, convolution->bulk_limit);
    return !(fmax(fmax(bulk, 1) * HEADROOM, 4 * all.peaks.most) * fmax(all.weights.most, 1) < largest);
}

static double least_factor(double sample, double weight) { return fmin(fmin(sample, weight), sample * weight); }

// Richardson-Lucy's guard and ratios reach further than its data, at both ends.
static bool fits_single(const ConvolutionProblem *convolution, Magnitudes all) {
    const bool deconvolves = convolution->shape.deconvolves;
    const double least = least_factor(fmin(all.faint, all.peaks.least), all.weights.least);
    return !could_overflow(convolution, all, FLT_MAX) && least >= FLT_MIN * HEADROOM * (deconvolves ? HEADROOM : 1) &&
           (!deconvolves || (all.weights.least >= 1 / HEADROOM && all.peaks.most <= 0x1p50 * all.faint));
}

// Whether transforms in single precision would leave much of a large job to direct sums.
static bool has_great_contrast(const ConvolutionProblem *convolution, Magnitudes all) {
    const ConvolutionShape *shape = &convolution->shape;
    if (convolution->problem.variant == METHOD_DIRECT) return false;
    if (shape->deconvolves) return all.peaks.most > most_image_contrast(PRECISION_SINGLE) * all.faint;
    const double products = (double)(shape->inputs * shape->kernels * output_samples(shape));
    return kernel_samples(shape) > SMALL_KERNEL_TAPS && products * (double)kernel_samples(shape) > CHEAP_PRODUCTS &&
           fmin(all.peaks.most, convolution->bulk_limit) > most_contrast(PRECISION_SINGLE) * all.faint;
}

bool suit_magnitudes(ConvolutionProblem *convolution, const Setting *group, Faults *faults) {
    Problem *problem = &convolution->problem;
    find_outliers(convolution);
    const Magnitudes all = magnitudes_of(convolution);
    if (problem->precision == PRECISION_SINGLE && convolution->is_local &&
        (!fits_single(convolution, all) || has_great_contrast(convolution, all))) {
        setting_note(group,
                     "single precision cannot carry samples of about %.2g to %.2g through a kernel of weight %.2g, so "
                     "the job runs in double",
                     fmin(all.faint, all.peaks.most), all.peaks.most, all.weights.most);
        problem->precision = PRECISION_DOUBLE;
        convolution->shape.real_bytes = sizeof(double);
    }
    if (convolution->outliers > 0 && !convolution->shape.deconvolves)
        setting_reading(
            group, "%" PRId64 " of the input's samples, up to %.3g, stand far above the rest and are summed directly",
            convolution->outliers, all.peaks.most);
    const bool is_single = problem->precision == PRECISION_SINGLE;
    const char *const cure = is_single ? "use precision = \"double\", or \"scale\"" : "use \"scale\"";
    const double footroom = LEAST_FOOTROOM * (convolution->shape.deconvolves && !is_single ? HEADROOM * HEADROOM : 1);
    if (could_overflow(convolution, all, is_single ? FLT_MAX : DBL_MAX)) {
        setting_fault(faults, setting_find(group, "input"),
                      "has values up to %g, whose sums could overflow; %s, or mark missing values as NaN",
                      all.peaks.most, cure);
        return false;
    }
    if (all.peaks.most == 0 || all.weights.most == 0 ||
        least_factor(all.peaks.most, all.weights.most) >= footroom * (is_single ? FLT_MIN : DBL_MIN))
        return true;
    setting_fault(faults, group, "an input of at most %g and a kernel of weight %g would underflow; %s", all.peaks.most,
                  all.weights.most, cure);
    return false;
}
