// The costs of the direct sum and of the libraries' transforms, and the choice among all the methods.
#include "kernels/convolution/cost.h"

#include <math.h>
#include <stddef.h>

// Of one core, in single precision.
#define CPU_BYTE_SECONDS (1 / 7e9)
#define CPU_MULTIPLY_ADD_SECONDS (1 / 22e9)
#define CPU_BUTTERFLY_SECONDS 0.2e-9 // per real sample and radix-2 stage, forward and inverse
#define CPU_CACHE_BYTES 5e5

// Where the methods cost about the same, the direct sum is taken for its smaller error.
#define GPU_DIRECT_FAVOUR 0.88

// A transform's operation takes as long as so many multiply-adds, since moving its data takes instructions too.
#define CUFFT_OPERATION_COST 1.1

// A kernel's spectrum stays in the L2 if it takes no more of it than this.
#define CACHED_SHARE 0.4

enum { MAX_SIZES = 64, SHORTEST_ROW = 16 };

static double round_up(int64_t value, int64_t unit) { return (double)(divide_up(value, unit) * unit); }

static Recipe direct_recipe(const ConvolutionShape *shape, Hardware hardware) {
    const Extent *axes = shape->axes;
    const double bytes = (double)sample_bytes(shape), products = shape->is_complex ? 4 : 1,
                 items = (double)shape->inputs * (double)shape->kernels;
    const double taps = (double)kernel_samples(shape), rows = taps / (double)axes[LAST].kernel;
    Recipe recipe = {METHOD_DIRECT,
                     .size = {1, 1, 1},
                     .step = {axes[0].output, axes[1].output, axes[2].output},
                     .blocks = {1, 1, 1},
                     .scratch_bytes = (double)shape->stored_kernels * taps * bytes,
                     .operations = 2 * products * taps * output_count(shape)};
    if (!hardware.is_gpu) {
        recipe.seconds = output_count(shape) *
                         (products * shape->real_bytes / 4 * (taps + 4 * rows) * CPU_MULTIPLY_ADD_SECONDS +
                          3 * bytes * CPU_BYTE_SECONDS) /
                         hardware.threads;
        return recipe;
    }
    const int64_t run = 64 / sample_bytes(shape);
    const double outputs = items * (double)axes[0].output *
                           (axes[1].output == 1 ? round_up(axes[2].output, 256 * run)
                                                : round_up(axes[1].output, 32) * round_up(axes[2].output, 8 * run));
    const double passes = (double)(axes[0].kernel * divide_up(axes[1].kernel, 16) * divide_up(axes[2].kernel, run));
    const double traffic = passes == 1 ? 1.9 : 1.5 + 1.2 * ((double)axes[0].kernel + passes);
    const double each = products * rows * round_up(axes[LAST].kernel, 4) * gpu_multiply_add_seconds(shape, hardware) +
                        traffic * bytes * gpu_byte_seconds(hardware);
    const double filling = hardware.gpu.multiprocessors * 256.0 * (double)run; // a smaller job leaves the GPU part idle
    recipe.seconds = GPU_LAUNCH_SECONDS + fmax(outputs, filling) * each * GPU_DIRECT_FAVOUR;
    return recipe;
}

// How much slower than a power of two a transform of this length is; 0 if it has a factor over 7.
static double awkwardness(int64_t size) {
    static const struct {
        int64_t factor;
        double penalty;
    } factors[] = {{2, 0}, {3, 0.05}, {5, 0.07}, {7, 0.1}};
    double sum = (size & (size - 1)) == 0 ? 1 : 1.08;
    for (int k = 0; k < COUNT_OF(factors); k++) {
        for (; size % factors[k].factor == 0; size /= factors[k].factor) sum += factors[k].penalty;
    }
    return size == 1 ? sum : 0;
}

// The cheapest even length that is long enough.
static int64_t fast_length(int64_t least) {
    int64_t best = 0;
    for (int64_t sevens = 2; sevens < 2 * least + 2; sevens *= 7) {
        for (int64_t fives = sevens; fives < 2 * least + 2; fives *= 5) {
            for (int64_t threes = fives; threes < 2 * least + 2; threes *= 3) {
                int64_t size = threes;
                while (size < least) size *= 2;
                if (!best || (double)size * sqrt(awkwardness(size)) < (double)best * sqrt(awkwardness(best)))
                    best = size;
            }
        }
    }
    return best;
}

static int64_t longest_in_one_pass(const ConvolutionShape *shape, int axis) {
    return (axis == LAST ? 262144 : 8192) / (2 * shape->real_bytes);
}

// cuFFT has no kernel of its own for such real rows, and makes their spectra from complex ones of half the length.
static bool has_untangled_rows(const ConvolutionShape *shape, int64_t size) {
    return !shape->is_complex && awkwardness(size) > 1 && size > 600 && size <= 2 * longest_in_one_pass(shape, LAST);
}

// Passes over a block for one transform by cuFFT. It has one for each axis that fits in shared memory, and more for a
// long real one.
static double transform_passes(const ConvolutionShape *shape, const Recipe *recipe) {
    double passes = 0;
    for (int axis = 0; axis < RANK; axis++) {
        const int64_t size = recipe->size[axis], longest = longest_in_one_pass(shape, axis);
        const double extra = axis != LAST || shape->is_complex                    ? 0
                             : size > 2 * longest                                 ? 2.6
                             : size == longest || has_untangled_rows(shape, size) ? 1.2
                                                                                  : 0;
        if (size > 1) passes += extra + awkwardness(size) * (size <= longest ? 1 : 2 + (size > (1 << 21)));
    }
    return passes;
}

static Recipe transform_recipe(const ConvolutionShape *shape, Method method, const int64_t size[RANK],
                               Hardware hardware, double budget) {
    Recipe recipe = {method, .keeps_samples_apart = hardware.is_gpu && has_untangled_rows(shape, size[LAST])};
    cut_into_blocks(shape, size, &recipe);
    double volume = 1, depth = 0, slowness = 0;
    for (int axis = 0; axis < RANK; axis++) {
        volume *= (double)size[axis], depth += log2((double)size[axis]),
            slowness += log2((double)size[axis]) * awkwardness(size[axis]);
    }
    const int64_t blocks = block_count(&recipe) * shape->inputs;
    const double parts = 1 + shape->is_complex, kernels = (double)shape->kernels, transforms = (1 + kernels) / 2;
    const double block_bytes =
        volume / (double)size[LAST] * (double)spectrum_width(shape, &recipe) * 2 * shape->real_bytes;
    const double copies = 1 + (shape->kernels > 1) + hardware.is_gpu + recipe.keeps_samples_apart,
                 spectra = (double)shape->stored_kernels * block_bytes; // cuFFT works in one
    const double room = floor((budget - spectra) / (copies * block_bytes)), all_bytes = (double)blocks * block_bytes;
    const double most = hardware.is_gpu ? fmax(1, floor(GPU_BATCH_BYTES / block_bytes))
                        : blocks / 2 >= hardware.threads && room >= hardware.threads ? hardware.threads
                                                                                     : 1;
    const int64_t batches = divide_up(blocks, (int64_t)fmax(1, fmin(most, room)));
    recipe.batch = hardware.is_gpu ? divide_up(blocks, batches) : (int64_t)most;
    recipe.scratch_bytes = spectra + copies * (double)recipe.batch * block_bytes;
    recipe.operations = (double)blocks * volume * parts * (5 * depth * transforms + 3 * kernels);
    const double written = output_count(shape) * (double)sample_bytes(shape);
    if (hardware.is_gpu) {
        const double passes = transform_passes(shape, &recipe),
                     launches = (2 * passes + 3) * transforms * (double)batches;
        const double short_rows = 1 + 48 / (double)size[LAST];
        const bool is_cached = block_bytes <= CACHED_SHARE * (double)hardware.gpu.cache_bytes;
        const double traffic = all_bytes * (4 * passes * transforms + 2 * short_rows + kernels * (2 + !is_cached)) +
                               2 * written * short_rows;
        recipe.seconds = fmax(traffic * gpu_byte_seconds(hardware),
                              recipe.operations * CUFFT_OPERATION_COST * gpu_multiply_add_seconds(shape, hardware)) +
                         launches * GPU_LAUNCH_SECONDS;
    } else {
        const double spill =
            recipe.batch == 1 ? 2 : 1 + 0.4 * fmin(4, fmax(0, log2(copies * block_bytes / CPU_CACHE_BYTES)));
        const double each = volume * parts * shape->real_bytes / 4 * (slowness + 4 + 150 / (double)size[LAST]) *
                            transforms * spill * CPU_BUTTERFLY_SECONDS;
        const double rounds = recipe.batch > 1 ? (double)divide_up(blocks, recipe.batch)
                                               : (double)blocks * fmin(1, 1.5 / hardware.threads + 1e5 / volume);
        recipe.seconds = rounds * each + 3 * written * CPU_BYTE_SECONDS / hardware.threads;
    }
    if (room < 1) recipe.seconds = INFINITY;
    return recipe;
}

// An axis that the kernel does not span need not be transformed. Otherwise, if it `is_whole`, every size covers it.
static int list_sizes(const ConvolutionShape *shape, int axis, bool is_whole, int64_t sizes[MAX_SIZES]) {
    const Extent *extent = &shape->axes[axis];
    const int64_t whole = extent->kernel == 1 && axis != LAST ? 1 : fast_length(whole_length(extent));
    int count = 0;
    for (int64_t power = 8; power < 2 * whole && count < MAX_SIZES - 3; power *= 2) {
        for (int64_t size = power; size < 2 * power; size += power / 2) {
            const bool suits = size >= whole ? size == power : !is_whole;
            if (suits && size > extent->kernel && (axis != LAST || size >= SHORTEST_ROW)) sizes[count++] = size;
        }
    }
    sizes[count++] = whole;
    return count;
}

static Recipe best_transform(const ConvolutionShape *shape, Method method, Hardware hardware, double budget) {
    int64_t sizes[RANK][MAX_SIZES];
    int counts[RANK];
    for (int axis = 0; axis < RANK; axis++) counts[axis] = list_sizes(shape, axis, method == METHOD_FFT, sizes[axis]);
    Recipe best = {.seconds = INFINITY};
    const int combinations = counts[0] * counts[1] * counts[2];
    for (int k = 0; k < combinations; k++) {
        const int64_t size[RANK] = {sizes[0][k / counts[2] / counts[1]], sizes[1][k / counts[2] % counts[1]],
                                    sizes[2][k % counts[2]]};
        keep_faster(&best, budget, transform_recipe(shape, method, size, hardware, budget));
    }
    return best;
}

Recipe choose_recipe(const ConvolutionShape *shape, Method method, const int64_t *forced_size, Hardware hardware,
                     double scratch_budget) {
    if (forced_size && method == METHOD_OVERLAP_SAVE) {
        const Recipe fused = fused_recipe(shape, method, forced_size, hardware, scratch_budget);
        return fused.seconds < INFINITY ? fused
                                        : transform_recipe(shape, method, forced_size, hardware, scratch_budget);
    }
    Recipe best = {.seconds = INFINITY};
    if (method == METHOD_AUTO || method == METHOD_DIRECT)
        keep_faster(&best, scratch_budget, direct_recipe(shape, hardware));
    for (Method kind = METHOD_FFT; kind <= METHOD_OVERLAP_SAVE; kind++) {
        if (method != METHOD_AUTO && method != kind) continue;
        keep_faster(&best, scratch_budget, best_transform(shape, kind, hardware, scratch_budget));
        keep_faster(&best, scratch_budget, best_fused_recipe(shape, kind, hardware, scratch_budget));
    }
    return best;
}
