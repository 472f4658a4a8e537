#include "solvers/convolution/parts.h"

#include <string.h>

static const Key input_keys[] = {
    ARRAY_FILE_MEMBERS(false),
    {"seed", KEY_INTEGER, .help = "In place of a file: random values in [0, 1), with the given shape and type.",
     .range = AT_LEAST(0)},
    {"stack", KEY_BOOL, .help = "The first axis lists inputs, each of which is convolved by itself.",
     .derived = "true for several files, channels or times of a TIFF, and otherwise false"},
    {"stack_axes", KEY_INTEGER, .help = "With stack: how many of the leading axes list inputs.",
     .derived = "those for files, times and channels, or else 1", .range = BETWEEN(1, MAX_AXES - 1)},
    {"sample_rate", KEY_REAL, .help = "Of a signal, in Hz.", .derived = "that of a recording", .range = POSITIVE},
    {0},
};

static const Key map_keys[] = {ARRAY_FILE_MEMBERS(false), {0}};

static const Key kernel_keys[] = {
    ARRAY_FILE_MEMBERS(false),
    {"bank", KEY_BOOL, .help = "The first axis lists kernels, each of which is applied by itself.",
     .default_value = "false"},
    {"strict", KEY_BOOL,
     .help = "Refuses a file whose spacing or sample rate is not the input's. Otherwise that gets a note.",
     .derived = "true if either is a TIFF, a recording or SEG-Y", .reach = REACH_NONE},
    {"builtin", KEY_CHOICE, .help = "In place of a file. box and random need a shape; the others can find their own.",
     .choices = CHOICES("gaussian", "box", "airy", "lowpass", "highpass", "bandpass", "random")},
    {"sigma", KEY_REAL, .help = "gaussian: the standard deviation in samples, for all axes or for each.",
     .range = BETWEEN(1e-3, 1e8), .least_items = 1, .most_items = RANK},
    {"radius", KEY_REAL, .help = "airy: of the first dark ring, in samples.", .range = BETWEEN(1e-3, 1e8)},
    {"cutoff", KEY_REAL, .help = "The filters' half-amplitude frequency, or [low, high] for bandpass.",
     .range = POSITIVE, .least_items = 1, .most_items = 2},
    {"sample_rate", KEY_REAL, .help = "The filters: in the unit of cutoff.", .derived = "the input's in Hz, or else 1",
     .range = POSITIVE},
    {"normalize", KEY_CHOICE, .help = "Makes its sum, its largest magnitude or its sum of squares 1, before any scale.",
     .derived = "none", .choices = CHOICES("none", "sum", "peak", "energy")},
    {"seed", KEY_INTEGER, .help = "random: for its values in [0, 1).", .derived = "1", .range = AT_LEAST(0)},
    {0},
};

static const Key keys[] = {
    {"input", KEY_GROUP, .help = "The signal, image or volume.", .is_required = true, .members = input_keys},
    {"kernel", KEY_GROUP, .help = "The filter or point-spread function, with as many axes as the input.",
     .is_required = true, .members = kernel_keys},
    {"operation", KEY_CHOICE, .help = "correlate reverses and conjugates the kernel. The last two deconvolve.",
     .default_value = "convolve", .choices = CHOICES("convolve", "correlate", "richardson_lucy", "wiener")},
    {"iterations", KEY_INTEGER, .help = "Of richardson_lucy, which needs it.", .range = BETWEEN(1, 1e9),
     .reach = REACH_END},
    {"background", KEY_REAL,
     .help = "richardson_lucy: what each sample holds besides the blurred image, in the input's unit.", .derived = "0",
     .range = BETWEEN(0, 1e300)},
    {"background_map", KEY_GROUP, .help = "richardson_lucy: a background for each sample, which is added to that.",
     .is_optional = true, .members = map_keys},
    {"mask", KEY_GROUP, .help = "richardson_lucy: the samples where this is not 0 are left out of the fit.",
     .is_optional = true, .members = map_keys},
    {"total_variation", KEY_REAL,
     .help = "richardson_lucy: the weight of a penalty that damps noise and keeps edges. 0.002 is usual.",
     .derived = "0", .range = BETWEEN(0, 0.1)},
    {"balance", KEY_REAL, .help = "wiener, which needs it: the weight of the penalty. More gives a smoother result.",
     .range = POSITIVE},
    {"penalty", KEY_CHOICE,
     .help =
         "wiener: on the result's roughness, or on its size, for which balance is the noise's power over the signal's.",
     .derived = "laplacian", .choices = CHOICES("laplacian", "identity")},
    {"mode", KEY_CHOICE,
     .help = "Outputs where the input is, wherever the two overlap, or only where they overlap fully.",
     .default_value = "same", .choices = CHOICES("same", "full", "valid")},
    {"boundary", KEY_CHOICE, .help = "The samples beyond the input's ends, as scipy.ndimage names them.",
     .derived = "reflect for deconvolution, and otherwise zero", .default_edition = 2,
     .choices = CHOICES("zero", "reflect", "mirror", "nearest", "wrap")},
    {"centering", KEY_CHOICE, .help = "Of an even kernel in the mode same: as scipy.signal, scipy.ndimage or MATLAB.",
     .default_value = "signal", .choices = CHOICES("signal", "ndimage", "matlab")},
    {"nan", KEY_CHOICE,
     .help = "A NaN spoils the outputs whose window holds it, or is filled in from its neighbours. richardson_lucy "
             "then masks it.",
     .default_value = "propagate", .choices = CHOICES("propagate", "interpolate")},
    {"accuracy", KEY_CHOICE,
     .help =
         "Each output's rounding is small beside the terms of its own sum, or only beside the input's peak, which can "
         "be faster.",
     .default_value = "local", .formerly = "overall", .choices = CHOICES("local", "overall")},
    {"safeguards", KEY_CHOICE,
     .help = "richardson_lucy: scaled follows the data's unit and takes negative values as 0. scikit_image starts from "
             "0.5, adds 1e-12 to each divisor, and keeps them.",
     .default_value = "scaled", .formerly = "scikit_image", .choices = CHOICES("scaled", "scikit_image")},
    {"method", KEY_CHOICE, .help = "auto picks by a model of the cost.", .default_value = "auto",
     .choices = CHOICES("auto", "direct", "fft", "overlap_save")},
    {"block", KEY_INTEGER, .help = "overlap_save: the transforms' lengths, in place of its own choice.",
     .range = BETWEEN(1, 1e9), .least_items = 1, .most_items = RANK},
    {"fused", KEY_BOOL, .help = "With false, the GPU leaves every transform to cuFFT, to show what fusing them gains.",
     .derived = "true"},
    {"device_memory", KEY_REAL,
     .help = "The most bytes that the back end may hold. A larger job streams through in tiles.",
     .range = AT_LEAST(1e3)},
    {0},
};

static const Key schema = {"convolution", KEY_GROUP,
                           .help = "Convolution, correlation and deconvolution in 1-D, 2-D and 3-D.",
                           .is_required = true, .members = keys};

#define FILE_KEYS "dataset", "column", "index", "axes", "shape", "type", "byte_order", "scale"

static void check_sources(const Setting *input, const Setting *kernel, Faults *faults) {
    static const char *const own_keys[] = {"sigma", "shape", "radius", "cutoff", "cutoff", "cutoff", "shape"};
    if (setting_find(input, "seed") && !setting_find(input, "file")) {
        setting_require_keys(input, "a random input", CHOICES("seed", "shape"),
                             CHOICES("type", "stack", "stack_axes", "sample_rate"), faults);
    } else if (input && input->kind == VALUE_GROUP) {
        setting_require_keys(input, "an input without \"seed\"", CHOICES("file"),
                             CHOICES(FILE_KEYS, "stack", "stack_axes", "sample_rate"), faults);
    }
    const Setting *builtin = setting_find(kernel, "builtin");
    if (builtin && builtin->is_valid) {
        const bool is_random = builtin->integer == KERNEL_RANDOM,
                   is_filter = builtin->integer >= KERNEL_LOWPASS && !is_random;
        setting_require_keys(kernel, "this built-in kernel", CHOICES("builtin", own_keys[builtin->integer]),
                             is_random   ? CHOICES("scale", "normalize", "seed", "bank")
                             : is_filter ? CHOICES("scale", "normalize", "shape", "sample_rate")
                                         : CHOICES("scale", "normalize", "shape"),
                             faults);
    } else if (!builtin && kernel && kernel->kind == VALUE_GROUP) {
        setting_require_keys(kernel, "a kernel that is not \"builtin\"", CHOICES("file"),
                             CHOICES(FILE_KEYS, "bank", "normalize", "strict"), faults);
    }
}

static void check_operation(const Setting *group, Faults *faults) {
    static const struct {
        const char *key, *operation;
        bool is_needed, needs_scaled_safeguards;
    } owned[] = {{"iterations", "richardson_lucy", .is_needed = true},
                 {"background", "richardson_lucy", .needs_scaled_safeguards = true},
                 {"background_map", "richardson_lucy", .needs_scaled_safeguards = true},
                 {"mask", "richardson_lucy", .needs_scaled_safeguards = true},
                 {"total_variation", "richardson_lucy", .needs_scaled_safeguards = true},
                 {"balance", "wiener", .is_needed = true},
                 {"penalty", "wiener"}};
    const Setting *operation = setting_find(group, "operation");
    if (!operation || !operation->is_valid) return;
    const bool is_scaled = setting_integer(group, "safeguards") == SAFEGUARDS_SCALED;
    for (int k = 0; k < COUNT_OF(owned); k++) {
        const Setting *setting = setting_find(group, owned[k].key);
        const bool applies = strcmp(operation->text, owned[k].operation) == 0;
        if (applies && !setting && owned[k].is_needed)
            setting_fault(faults, group, "\"%s\" is missing, and %s needs it", owned[k].key, operation->text);
        if (setting && !applies)
            setting_fault(faults, setting, "applies only to the operation \"%s\"", owned[k].operation);
        if (setting && applies && owned[k].needs_scaled_safeguards && !is_scaled)
            setting_fault(faults, setting, "needs safeguards = \"scaled\"");
        if (setting && setting->kind == VALUE_GROUP)
            setting_require_keys(setting, "an array", CHOICES("file"), CHOICES(FILE_KEYS), faults);
    }
    static const char *const fixed_keys[] = {"mode", "kernel.bank", "nan"};
    const int fixed = operation->integer < OPERATION_RICHARDSON_LUCY                 ? 0
                      : operation->integer == OPERATION_RICHARDSON_LUCY && is_scaled ? 2
                                                                                     : 3;
    for (int k = 0; k < fixed; k++) {
        if (setting_integer(group, fixed_keys[k]) != 0)
            setting_fault(faults, setting_find(group, fixed_keys[k]), "does not apply to %s; remove it",
                          operation->text);
    }
}

static void check(const Setting *group, Faults *faults) {
    check_sources(setting_find(group, "input"), setting_find(group, "kernel"), faults);
    check_operation(group, faults);
    if (setting_find(group, "input.stack_axes") && setting_find(group, "input.stack") &&
        !setting_integer(group, "input.stack"))
        setting_fault(faults, setting_find(group, "input.stack_axes"), "contradicts stack = false; remove one");
    if (setting_find(group, "block") && setting_integer(group, "method") != METHOD_OVERLAP_SAVE)
        setting_fault(faults, setting_find(group, "block"), "applies only to the method \"overlap_save\"");
}

static const Variant variants[METHOD_COUNT] = {{"auto", true}, {"direct", true}, {"fft", true}, {"overlap_save", true}};

const Solver convolution_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = variants,
    .variant_count = METHOD_COUNT,
    .check = check,
    .load = convolution_load,
    .tuned = &convolution_stepper,
    .input = &convolution_input,
};
