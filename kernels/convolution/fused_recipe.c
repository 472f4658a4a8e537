// The sizes that the project's own GPU transforms can take, and what they cost.
#include "kernels/convolution/cost.h"

#include <math.h>

// A tile of a pass is as wide as a cache line if it then leaves room for others on a multiprocessor, and never
// narrower than a memory transaction.
enum { WANTED_TILE_POINTS = 4608, ROOMY_TILE_BYTES = 72 << 10, CACHE_LINE = 128, TRANSACTION = 32 };
enum { SHARED_FOR_STRETCHES = 2048, LARGEST_WHOLE_BYTES = 65536, LONGEST_FOLDED_ROW = 4096, MAX_SIZES = 40 };

static const Recipe no_recipe = {.seconds = INFINITY};

#define AS_ITEM(radix) (radix),
static const int first_radices[] = {FOR_EACH_FIRST_RADIX(AS_ITEM)};

int first_radix(int64_t length) {
    for (int64_t k = 0; k < COUNT_OF(first_radices); k++) {
        if (length == 16 * (int64_t)first_radices[k] || length == 256 * (int64_t)first_radices[k])
            return first_radices[k];
    }
    return 0;
}

static int64_t point_bytes(const ConvolutionShape *shape) { return 2 * (int64_t)shape->real_bytes; }

// However fast its arithmetic, a double takes twice the room in registers and shared memory.
static double arithmetic_cost(const ConvolutionShape *shape, Hardware hardware) {
    hardware.gpu.double_cost = fmax(2.1, hardware.gpu.double_cost);
    return gpu_multiply_add_seconds(shape, hardware);
}

// One kernel has the whole block: a line, or a plane. Its outputs start on whole memory transactions.
static Recipe whole_recipe(const ConvolutionShape *shape, const int64_t size[RANK], Hardware hardware) {
    const Extent *axes = shape->axes;
    const bool is_plane = size[1] > 1;
    const int64_t volume = size[1] * size[LAST], unit = is_plane ? 8 : 32,
                  step = (size[LAST] - axes[LAST].kernel + 1) / unit * unit, step_down = size[1] - axes[1].kernel + 1;
    const bool fits = size[0] == 1 && axes[0].kernel == 1 && (volume == 4096 || volume == 8192) &&
                      (!is_plane || size[LAST] == PLANE_WIDTH) && step >= size[LAST] / 4 && step_down > size[1] / 4 &&
                      volume * point_bytes(shape) <= LARGEST_WHOLE_BYTES &&
                      padded_points(volume) * point_bytes(shape) <= hardware.gpu.shared_bytes;
    if (!fits) return no_recipe;
    Recipe recipe = {METHOD_OVERLAP_SAVE,
                     FUSION_WHOLE,
                     .size = {1, size[1], size[LAST]},
                     {1, step_down, step},
                     {axes[0].output, divide_up(axes[1].output, step_down), divide_up(axes[LAST].output, step)},
                     1,
                     (double)((2 * shape->stored_kernels + 2) * volume * point_bytes(shape))};
    const double points = (double)shape->inputs * (double)shape->kernels * (double)volume *
                          (double)(recipe.blocks[0] * recipe.blocks[1]) *
                          (double)divide_up(recipe.blocks[LAST], shape->is_complex ? 1 : 2);
    recipe.operations = points * (10 * log2((double)volume) + 6);
    const double arithmetic = fmax(points, hardware.gpu.multiprocessors * (double)volume) *
                              (volume > 4096 ? 146 : 135) * arithmetic_cost(shape, hardware);
    const double memory = (double)(input_bytes(shape) + output_bytes(shape)) * gpu_byte_seconds(hardware);
    recipe.seconds = GPU_LAUNCH_SECONDS + fmax(arithmetic, memory);
    return recipe;
}

// False if its tile does not fit in a block. Columns hold items of `item_bytes`.
static bool add_pass(const ConvolutionShape *shape, int64_t length, int64_t stride, int64_t item_bytes,
                     Hardware hardware, Recipe *recipe) {
    const int64_t radix = first_radix(length);
    if (!radix) return false;
    const int64_t line_bytes = padded_points(length) * point_bytes(shape),
                  room = hardware.gpu.shared_bytes - SHARED_FOR_STRETCHES;
    const int64_t side_by_side = stride > 1 ? stride : block_volume(recipe) / length;
    int64_t lines = stride > 1 ? TRANSACTION / point_bytes(shape) : 1;
    for (; lines < MAX_TILE_LINES && side_by_side % (2 * lines) == 0; lines *= 2) {
        const bool wants_more =
            2 * lines * length <= WANTED_TILE_POINTS || (stride > 1 && lines * item_bytes < CACHE_LINE);
        if (!wants_more || 2 * lines * line_bytes > min_int64(room, ROOMY_TILE_BYTES)) break;
    }
    const int64_t threads = 32 * divide_up(lines * length, 32 * min_int64(16, radix * BUTTERFLIES_AT_ONCE(radix)));
    recipe->passes[recipe->pass_count++] = (PassShape){(int)length, (int)stride, (int)lines, (int)threads};
    return lines * line_bytes <= room && threads <= MAX_PASS_THREADS(shape->real_bytes);
}

static bool plan_passes(const ConvolutionShape *shape, Hardware hardware, Recipe *recipe) {
    const int64_t *size = recipe->size, bytes = point_bytes(shape);
    if ((double)size[0] * (double)size[1] * (double)size[LAST] > INT32_MAX / 2.0) return false;
    if (size[0] * size[1] == 1) {
        int64_t row = LONGEST_FOLDED_ROW;
        while (row >= 32 && !(size[LAST] % row == 0 && first_radix(size[LAST] / row))) row /= 2;
        return row >= 32 && add_pass(shape, size[LAST] / row, row, sample_bytes(shape), hardware, recipe) &&
               add_pass(shape, row, 1, bytes, hardware, recipe);
    }
    return add_pass(shape, size[LAST], 1, bytes, hardware, recipe) &&
           (size[1] == 1 || add_pass(shape, size[1], size[LAST], bytes, hardware, recipe)) &&
           (size[0] == 1 || add_pass(shape, size[0], size[1] * size[LAST], bytes, hardware, recipe));
}

// The cost of one point in one pass, which has a forward and an inverse transform if it `filters`. Memory and
// arithmetic overlap only in part.
static double pass_seconds(const ConvolutionShape *shape, PassShape pass, bool filters, double extra_bytes,
                           Hardware hardware) {
    const double bytes = (double)point_bytes(shape), run = pass.stride > 1 ? pass.lines * bytes : pass.length * bytes;
    const double memory = (2 * bytes * (1 + 16 / run) + extra_bytes) * gpu_byte_seconds(hardware);
    const double arithmetic = (filters ? 2 : 1) * (pass.length > 288 ? 70 : 50) * arithmetic_cost(shape, hardware);
    return fmax(memory, arithmetic) + 0.4 * fmin(memory, arithmetic);
}

static Recipe passes_recipe(const ConvolutionShape *shape, Method method, const int64_t size[RANK], Hardware hardware,
                            double budget) {
    Recipe recipe = {method, FUSION_PASSES};
    cut_into_blocks(shape, size, &recipe);
    if (!plan_passes(shape, hardware, &recipe)) return no_recipe;
    const int64_t blocks = divide_up(block_count(&recipe), shape->is_complex ? 1 : 2) * shape->inputs;
    const bool is_folded = recipe.passes[0].stride > 1;
    const double volume = (double)block_volume(&recipe), block_bytes = volume * (double)point_bytes(shape),
                 kernels = (double)shape->kernels, copies = 1 + (shape->kernels > 1);
    const double tables = (double)(shape->stored_kernels + is_folded) * block_bytes +
                          (double)(RANK * (recipe.passes[0].length + size[0] + size[1] + 256) * point_bytes(shape)) +
                          (double)(point_bytes(shape) * is_folded * LONGEST_FOLDED_ROW);
    const double room = floor((budget - tables) / (copies * block_bytes));
    if (room < 1) return no_recipe;
    const int64_t batches = divide_up(blocks, (int64_t)fmin(room, fmax(1, floor(GPU_BATCH_BYTES / block_bytes))));
    recipe.batch = divide_up(blocks, batches);
    recipe.scratch_bytes = tables + copies * (double)recipe.batch * block_bytes;
    recipe.operations = (double)blocks * volume * (5 * log2(volume) * (1 + kernels) + 6 * kernels);

    const double points = fmax((double)recipe.batch * volume, 2.0 * hardware.gpu.multiprocessors * WANTED_TILE_POINTS),
                 table_bytes = (double)point_bytes(shape) * (0.3 + 0.7 / (double)recipe.batch);
    for (int k = 0; k < RANK && k < recipe.pass_count; k++) {
        const bool filters = k == recipe.pass_count - 1;
        const double each =
            pass_seconds(shape, recipe.passes[k], filters, filters || is_folded ? table_bytes : 0, hardware);
        recipe.seconds += (double)batches * (kernels + !filters) * (GPU_LAUNCH_SECONDS + points * each);
    }
    return recipe;
}

Recipe fused_recipe(const ConvolutionShape *shape, Method method, const int64_t size[RANK], Hardware hardware,
                    double budget) {
    Recipe best = no_recipe;
    if (!hardware.is_gpu || hardware.shuns_fusion) return best;
    if (method == METHOD_OVERLAP_SAVE) keep_faster(&best, budget, whole_recipe(shape, size, hardware));
    if (best.seconds == INFINITY) keep_faster(&best, budget, passes_recipe(shape, method, size, hardware, budget));
    return best;
}

// Lengths of 2, 3 or 9 times a power of two, up to the first two that cover the axis. If it `is_whole`, only those.
static int list_sizes(const Extent *axis, bool is_last, bool is_whole, int64_t sizes[MAX_SIZES]) {
    static const int sixteenths[] = {16, 18, 24};
    int count = 0;
    if (axis->kernel == 1 && !is_last) return sizes[0] = 1, 1;
    for (int64_t k = 0, covering = 0; covering < 2 && count < MAX_SIZES; k++) {
        const int64_t size = (int64_t)sixteenths[k % 3] << (1 + k / 3);
        const bool covers = size >= whole_length(axis);
        covering += covers;
        if (covers || (!is_whole && size > axis->kernel)) sizes[count++] = size;
    }
    return count;
}

Recipe best_fused_recipe(const ConvolutionShape *shape, Method method, Hardware hardware, double budget) {
    static const int64_t whole_sizes[][RANK] = {
        {1, 1, 4096}, {1, 1, 8192}, {1, 64, PLANE_WIDTH}, {1, 128, PLANE_WIDTH}};
    Recipe best = no_recipe;
    if (!hardware.is_gpu || hardware.shuns_fusion) return best;
    for (int k = 0; method == METHOD_OVERLAP_SAVE && k < COUNT_OF(whole_sizes); k++)
        keep_faster(&best, budget, whole_recipe(shape, whole_sizes[k], hardware));
    int64_t sizes[RANK][MAX_SIZES];
    int counts[RANK];
    for (int axis = 0; axis < RANK; axis++)
        counts[axis] = list_sizes(&shape->axes[axis], axis == LAST, method == METHOD_FFT, sizes[axis]);
    for (int k = 0; k < counts[0] * counts[1] * counts[2]; k++) {
        const int64_t size[RANK] = {sizes[0][k / counts[2] / counts[1]], sizes[1][k / counts[2] % counts[1]],
                                    sizes[2][k % counts[2]]};
        keep_faster(&best, budget, passes_recipe(shape, method, size, hardware, budget));
    }
    return best;
}
