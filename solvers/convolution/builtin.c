// The built-in kernels. docs/convolution.md has their formulas.
#include "solvers/convolution/parts.h"

#define FIRST_ZERO_OF_J1 3.8317059702075125

// For a kernel whose shape the deck leaves out.
#define GAUSSIAN_REACH 4.0 // standard deviations
#define AIRY_REACH 4.0     // radii
#define HAMMING_WIDTH 3.3  // of the transition band, times the number of taps

typedef struct {
    int kind;
    double sigmas[RANK], radius;
    double low, high; // the pass band, in cycles a sample
} Formula;

static double ideal_lowpass(double cutoff, double distance) {
    return distance == 0 ? 2 * cutoff : sin(2 * M_PI * cutoff * distance) / (M_PI * distance);
}

// `distances` are from the kernel's middle.
static double value_at(const Formula *formula, const FileArray *kernel, const double distances[RANK]) {
    double squares = 0;
    for (int axis = 0; axis < kernel->rank; axis++)
        squares += pow(distances[axis] / (formula->kind == KERNEL_GAUSSIAN ? formula->sigmas[axis] : 1), 2);
    if (formula->kind == KERNEL_BOX) return 1;
    if (formula->kind == KERNEL_GAUSSIAN) return exp(-squares / 2);
    if (formula->kind == KERNEL_AIRY) {
        const double argument = FIRST_ZERO_OF_J1 * sqrt(squares) / formula->radius;
        return argument == 0 ? 1 : pow(2 * j1(argument) / argument, 2);
    }
    const double window =
        kernel->count == 1 ? 1 : 0.54 + 0.46 * cos(2 * M_PI * distances[0] / (double)(kernel->count - 1));
    return window * (ideal_lowpass(formula->high, distances[0]) - ideal_lowpass(formula->low, distances[0]));
}

// The gain is 1 for a constant, or for a filter in the middle of its pass band, as scipy.signal.firwin has it.
static bool fill(const Formula *formula, FileArray *kernel) {
    const double frequency = formula->kind == KERNEL_HIGHPASS   ? 0.5
                             : formula->kind == KERNEL_BANDPASS ? (formula->low + formula->high) / 2
                                                                : 0;
    long double gain = 0;
    for (int64_t k = 0; k < kernel->count; k++) {
        double distances[RANK] = {0};
        int64_t rest = k;
        for (int axis = RANK - 1; axis >= 0; axis--) {
            const int64_t length = axis < kernel->rank ? kernel->shape[axis] : 1;
            distances[axis] = (double)(rest % length) - (double)(length - 1) / 2;
            rest /= length;
        }
        kernel->values[k] = value_at(formula, kernel, distances);
        gain += kernel->values[k] * cos(2 * M_PI * frequency * distances[0]);
    }
    for (int64_t k = 0; k < kernel->count; k++) kernel->values[k] /= (double)gain;
    return gain > 0;
}

static bool read_band(Setting *group, int rank, double input_rate, Arena *arena, Formula *formula, Error *error) {
    double cutoffs[2] = {0};
    const double rate = setting_real_or(arena, group, "sample_rate", input_rate > 0 ? input_rate : 1);
    if (input_rate > 0 && rate == input_rate)
        setting_reading(group, "kernel: cutoff is in Hz, at the input's rate of %.9g Hz", rate);
    if (input_rate > 0 && rate != input_rate)
        setting_note(group,
                     "the kernel's sample_rate is %.9g, and the input's is %.9g Hz; remove it to give cutoff in Hz",
                     rate, input_rate);
    const int wanted = formula->kind == KERNEL_BANDPASS ? 2 : 1;
    if (rank != 1)
        return FAIL(error,
                    "the windowed-sinc filters are 1-D, and the input has %d axes; for a signal in each row, add stack "
                    "= true to the input",
                    rank);
    if (setting_numbers(setting_find(group, "cutoff"), 2, cutoffs) != wanted)
        return FAIL(error, "\"cutoff\" must be %s", wanted == 2 ? "[low, high]" : "one number");
    formula->low = formula->kind == KERNEL_LOWPASS ? 0 : cutoffs[0] / rate;
    formula->high = formula->kind == KERNEL_HIGHPASS ? 0.5 : cutoffs[wanted - 1] / rate;
    return (formula->low < formula->high && cutoffs[wanted - 1] < rate / 2) ||
           FAIL(error, "\"cutoff\" must rise, and stay under %g, which is half of \"sample_rate\"", rate / 2);
}

// A filter's transitions are half as wide as its narrowest band.
static double usual_length(const Formula *formula, int axis) {
    const double narrowest = fmin(formula->high - formula->low, fmin(formula->low > 0 ? formula->low : 1,
                                                                     formula->high < 0.5 ? 0.5 - formula->high : 1));
    const double reach = formula->kind == KERNEL_GAUSSIAN ? GAUSSIAN_REACH * formula->sigmas[axis]
                         : formula->kind == KERNEL_AIRY   ? AIRY_REACH * formula->radius
                                                          : HAMMING_WIDTH / narrowest;
    return 2 * floor(fmin(reach, 1e12) + 0.5) + 1;
}

static bool make(Setting *group, int rank, double sample_rate, Arena *arena, FileArray *kernel, Error *error) {
    Formula formula = {(int)setting_integer(group, "builtin"), .radius = setting_real(group, "radius")};
    const int sigmas = setting_numbers(setting_find(group, "sigma"), RANK, formula.sigmas);
    if (sigmas > 1 && sigmas != rank)
        return FAIL(error, "\"sigma\" has %d numbers, and the input has %d axes", sigmas, rank);
    if (setting_find(group, "cutoff") && !read_band(group, rank, sample_rate, arena, &formula, error)) return false;
    double lengths[MAX_FILE_AXES] = {0}, count = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (sigmas == 1) formula.sigmas[axis] = formula.sigmas[0];
        lengths[axis] = usual_length(&formula, axis);
    }
    kernel->rank = setting_numbers(setting_list_or(arena, group, "shape", rank, lengths), MAX_FILE_AXES, lengths);
    for (int axis = 0; axis < kernel->rank; axis++)
        kernel->shape[axis] = (int64_t)lengths[axis], count *= lengths[axis];
    if (kernel->rank != rank + setting_integer(group, "bank")) return true; // for the caller to refuse
    if (formula.kind == KERNEL_HIGHPASS && kernel->shape[0] % 2 == 0)
        return FAIL(error, "a high-pass filter needs an odd length");
    if (!require_bytes("host memory", 4 * count * sizeof(double), host_free_bytes(), error)) return false;
    kernel->count = (int64_t)count;
    kernel->values = ARENA_NEW(arena, double, kernel->count);
    if (!arena_ok(arena, error)) return false;
    if (formula.kind == KERNEL_RANDOM) {
        fill_at_random((uint64_t)setting_real_or(arena, group, "seed", 1), 1, 0, kernel->count, kernel->values);
    } else if (!fill(&formula, kernel)) {
        return FAIL(error, "it is zero at every sample; widen it, or give it an odd shape");
    }
    const double scale = setting_real(group, "scale");
    for (int64_t k = 0; k < kernel->count; k++) kernel->values[k] *= scale;
    return true;
}

bool make_kernel(Setting *group, int rank, double sample_rate, Arena *arena, Faults *faults, FileArray *kernel) {
    Error error;
    *kernel = (FileArray){0};
    if (make(group, rank, sample_rate, arena, kernel, &error)) return true;
    setting_fault(faults, group, "%s", error.message);
    return false;
}
