// Setting up Richardson-Lucy, whose model is a non-negative image blurred by a non-negative point-spread function.
#include "solvers/convolution/parts.h"

#include "solvers/io/text/text.h"
#include <float.h>
#include <inttypes.h>

// The share of the kernel that must lie inside each corner of the image if transforms are to be used.
#define LEAST_CORNER_SHARE 1e-3

// A set of files with more bytes than this is deconvolved by tile, and so is one that may not fit in "device_memory"
// with so many arrays of its size.
#define LARGEST_RESIDENT_SET 2.7e8
#define RESIDENT_ARRAYS 8

#define SCIKIT_IMAGE_START 0.5
#define SCIKIT_IMAGE_GUARD 1e-12

static bool is_scaled(const Setting *group) { return setting_integer(group, "safeguards") == SAFEGUARDS_SCALED; }

// One zero more makes an even length odd, so that the reversed kernel is centred alike and is the true adjoint.
static void add_adjoint(ConvolutionShape *shape, const double *given, double *kernels) {
    const ConvolutionShape before = *shape;
    int64_t shifts[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        Extent *extent = &shape->axes[axis];
        shifts[axis] = extent->kernel / 2 - (extent->offset + extent->kernel - 1);
        extent->kernel |= 1;
        extent->offset = -(extent->kernel / 2);
    }
    for (int64_t k = 0; k < kernel_samples(&before); k++) {
        int64_t place = 0, stride = kernel_samples(&before);
        for (int axis = 0; axis < RANK; axis++) {
            stride /= before.axes[axis].kernel;
            place = place * shape->axes[axis].kernel + k / stride % before.axes[axis].kernel + shifts[axis];
        }
        kernels[place] = kernels[2 * kernel_samples(shape) - 1 - place] = given[k];
    }
}

bool make_psf(ConvolutionProblem *convolution, const Setting *group, double *given, double *kernels, Faults *faults) {
    const int64_t taps = kernel_samples(&convolution->shape);
    int64_t negatives = 0;
    double below = 0, above = 0;
    for (int64_t k = 0; k < taps; k++) {
        negatives += given[k] < 0;
        *(given[k] < 0 ? &below : &above) += fabs(given[k]);
        if (given[k] < 0 && is_scaled(group)) given[k] = 0;
    }
    if (!(above > below)) {
        setting_fault(faults, setting_find(group, "kernel"),
                      "sums to %g, and richardson_lucy needs a point-spread function whose sum is positive",
                      above - below);
        return false;
    }
    if (negatives > 0 && is_scaled(group))
        setting_note(group,
                     "%" PRId64 " of the kernel's %" PRId64 " samples are negative (%.2g%% of its light), and "
                     "richardson_lucy takes them as 0",
                     negatives, taps, 100 * below / above);
    add_adjoint(&convolution->shape, given, kernels);
    return true;
}

// It goes by the deck alone, since a stored result must be validated as it was made.
bool choose_residence(ConvolutionProblem *convolution, const Setting *group, Faults *faults) {
    const ArrayStream *stream = &convolution->stream;
    if (!stream->set || stream->excerpt || convolution->shape.inputs == 1 ||
        (double)input_bytes(&convolution->shape) <=
            fmin(LARGEST_RESIDENT_SET, convolution->memory_limit / RESIDENT_ARRAYS))
        return true;
    convolution->deconvolves_by_tile = convolution->problem.is_one_shot = true;
    setting_reading(group, "the files are deconvolved a few at a time, so the job has no checkpoints");
    if (!setting_integer(group->parent, "speedup.variants")) return true;
    setting_fault(faults, setting_find(group->parent, "speedup.variants"),
                  "cannot compare methods on so many files; compare them on one");
    return false;
}

bool admit_image(ConvolutionProblem *convolution, const Setting *group, Faults *faults) {
    const ConvolutionShape *shape = &convolution->shape;
    const InputSummary *summary = &convolution->summary;
    convolution->clips_input = summary->negatives > 0 && is_scaled(group);
    if (convolution->clips_input)
        setting_note(group,
                     "%" PRId64 " of the input's %" PRId64 " samples are negative, and richardson_lucy takes them as "
                     "0; if a background was subtracted, add it back",
                     summary->negatives, shape->inputs * input_samples(shape));
    if (summary->first_non_finite < 0) return true;
    Label place = {""};
    int64_t stride = input_samples(shape);
    if (convolution->stack_axes > 0)
        text_append(place.text, sizeof place, "%" PRId64, summary->first_non_finite / stride);
    for (int axis = first_axis(convolution); axis < RANK; axis++) {
        stride /= shape->axes[axis].input;
        text_append(place.text, sizeof place, "%s%" PRId64, place.text[0] ? ", " : "",
                    summary->first_non_finite / stride % shape->axes[axis].input);
    }
    setting_fault(
        faults, setting_find(group, "input"),
        "its sample [%s] is missing or not finite, which richardson_lucy would spread everywhere; fill it in, or "
        "mask such samples with nan = \"interpolate\"",
        place.text);
    return false;
}

// With a zero boundary, a kernel that is far off centre leaves a corner of the image dark. The ratio there is vast, and
// a transform would spread its rounding everywhere.
static bool leaves_a_corner_dark(const ConvolutionProblem *convolution) {
    const Extent *axes = convolution->shape.axes;
    double whole = 0, corners[1 << RANK] = {0};
    for (int64_t k = 0; k < kernel_samples(&convolution->shape); k++) {
        whole += fabs(convolution->kernels[k]);
        for (int corner = 0; corner < COUNT_OF(corners); corner++) {
            bool is_inside = true;
            int64_t rest = k;
            for (int axis = LAST; axis >= 0; rest /= axes[axis--].kernel)
                is_inside &= source_index(&axes[axis], (corner >> axis & 1) * (axes[axis].input - 1) +
                                                           axes[axis].kernel / 2 - rest % axes[axis].kernel) >= 0;
            corners[corner] += is_inside ? fabs(convolution->kernels[k]) : 0;
        }
    }
    bool is_dark = false;
    for (int corner = 0; corner < COUNT_OF(corners); corner++) is_dark |= corners[corner] < LEAST_CORNER_SHARE * whole;
    return is_dark;
}

// The guard lies at a transform's rounding of the peak, unless that would dim the faintest region. The ratio of the
// peak to it must still be far from overflowing.
static ImageModel scaled_safeguards(const ConvolutionProblem *convolution) {
    const InputSummary *summary = &convolution->summary;
    const bool is_double = convolution->problem.precision == PRECISION_DOUBLE;
    const double level = convolution->is_local || convolution->outliers > 0
                             ? fmin(0x1p-50 * summary->peak, 0x1p-30 * summary->faintest)
                             : 0x1p-40 * summary->peak;
    const double guard =
        fmax(level, (is_double ? 0x1p-330 : 0x1p-80) * summary->peak) * convolution->kernel_sizes[0].weight;
    return (ImageModel){.guard = fmax(guard, is_double ? DBL_MIN : FLT_MIN), .least = 0};
}

void prepare_deconvolution(ConvolutionProblem *convolution, const Setting *group) {
    const InputSummary *summary = &convolution->summary;
    Problem *problem = &convolution->problem;
    // The first iteration's result does not depend on the level of a uniform start. A power of two is exact in either
    // precision.
    const double level = summary->peak > 0 ? exp2(logb(summary->peak)) : 0;
    if (!has_backgrounds(convolution) && convolution->background == 0)
        convolution->first_estimate = is_scaled(group) ? level : SCIKIT_IMAGE_START;
    convolution->model = is_scaled(group) ? scaled_safeguards(convolution)
                                          : (ImageModel){.guard = SCIKIT_IMAGE_GUARD, .least = -INFINITY};
    convolution->model.background = convolution->kernel_sizes[0].weight * convolution->background;
    convolution->model.masked_ratio = 1 / convolution->kernel_sizes[0].weight;
    convolution->model.total_variation = setting_real(group, "total_variation");
    // Where the image is flat the total variation acts as diffusion, and this keeps that within its limit of stability.
    convolution->model.softening = 4 * convolution->rank * convolution->model.total_variation;
    const bool has_great_contrast = convolution->is_local
                                        ? summary->peak > most_image_contrast(problem->precision) * summary->faintest
                                        : convolution->outliers > 0;
    if (has_great_contrast && problem->variant != METHOD_DIRECT) {
        (problem->variant == METHOD_AUTO ? setting_reading : setting_note)(
            group, "the input spans %.3g to %.3g, which is too much for transforms, so the method is direct",
            summary->faintest, summary->peak);
        problem->variant = METHOD_DIRECT;
    }
    const bool is_off_centre = leaves_a_corner_dark(convolution);
    convolution->needs_direct_sum = has_great_contrast || is_off_centre;
    if (is_off_centre) {
        setting_note(group, "the kernel is so far off centre that only the direct method is accurate at the edges; "
                            "centre it, or change \"boundary\"");
    } else if (convolution->shape.axes[LAST].boundary == BOUNDARY_ZERO) {
        setting_note(group, "boundary = \"zero\" takes the scene to be dark beyond the edges; unless it is, they ring, "
                            "and \"reflect\" is right");
    }
}

const char *cure_of_deconvolution(const ConvolutionProblem *convolution) {
    bool has_negatives = convolution->summary.negatives > 0;
    for (int64_t k = 0; k < kernel_samples(&convolution->shape); k++) has_negatives |= convolution->kernels[k] < 0;
    if (has_negatives)
        return "negative values in the input or the kernel make richardson_lucy negative or unstable; run it with "
               "safeguards = \"scaled\"";
    if (convolution->model.guard > most_guard(convolution))
        return "a guard of 1e-12 swamps so faint an image; run it with safeguards = \"scaled\"";
    return "for an image of great contrast, or a kernel far off centre, use the direct method";
}
