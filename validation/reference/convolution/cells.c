// Convolving the sites of a patch, or of a whole image, with a centred kernel of odd lengths. One site of an iteration
// of Richardson-Lucy needs a sum for every tap, so direct sums cost the square of the kernel's size. The image is
// therefore cut into cells, and a cell with many sites to sum takes a textbook radix-2 transform.
#include "validation/reference/convolution/state.h"

#include <complex.h>

// On one core. They choose between two ways to the same sums, and never come from a timing.
#define PRODUCT_SECONDS 4e-10
#define BUTTERFLY_SECONDS 2.5e-9
#define GATHER_SECONDS 3e-8

#define MAX_SCRATCH_BYTES 1e9 // for all threads
enum { LEAST_CELL_SAMPLES = 4096, PIECE_TAPS = 32 };

// A cell is `step` outputs along each axis, and reads a box of `size` samples that starts half a kernel earlier.
typedef struct {
    int64_t size[RANK], step[RANK], counts[RANK];
    int64_t volume, count; // of a box, and the cells of one input
} Cells;

static Cells cells_of(const ConvolutionProblem *convolution) {
    Cells cells = {.volume = 1, .count = 1};
    const int64_t least = llround(pow(LEAST_CELL_SAMPLES, 1.0 / convolution->rank));
    for (int axis = 0; axis < RANK; axis++) {
        const Extent *extent = &convolution->shape.axes[axis];
        const int64_t halo = extent->kernel - 1, wanted = min_int64(max_int64(2 * halo, least), extent->output + halo);
        for (cells.size[axis] = 1; cells.size[axis] < wanted;) cells.size[axis] *= 2;
        cells.step[axis] = cells.size[axis] - halo;
        cells.counts[axis] = divide_up(extent->output, cells.step[axis]);
        cells.volume *= cells.size[axis], cells.count *= cells.counts[axis];
    }
    return cells;
}

static double direct_seconds(const ConvolutionProblem *convolution, double sites) {
    return sites * (double)kernel_samples(&convolution->shape) * PRODUCT_SECONDS;
}

// The cost of a forward and an inverse transform. An image that the back ends must not transform is not transformed
// here either.
static double transform_seconds(const ConvolutionProblem *convolution, const Cells *cells) {
    const double volume = (double)cells->volume;
    const bool has_great_contrast =
        convolution->summary.peak > most_image_contrast(PRECISION_DOUBLE) * convolution->summary.faintest;
    return has_great_contrast || convolution->needs_direct_sum ? INFINITY : volume * log2(volume) * BUTTERFLY_SECONDS;
}

double box_seconds(const ConvolutionProblem *convolution, int64_t side) {
    const Cells cells = cells_of(convolution);
    double sites = 1, touched = 1;
    for (int axis = 0; axis < RANK; axis++) {
        const Extent *extent = &convolution->shape.axes[axis];
        const double length = (double)min_int64(extent->output, extent->kernel + side);
        sites *= length, touched *= fmin((double)cells.counts[axis], 1 + 2 * length / (double)cells.step[axis]);
    }
    return touched * (double)cells.volume * GATHER_SECONDS +
           fmin(direct_seconds(convolution, sites), touched * transform_seconds(convolution, &cells));
}

// Without the checks for infinity that the operator * makes.
static double complex product(double complex a, double complex b) {
    return creal(a) * creal(b) - cimag(a) * cimag(b) + (creal(a) * cimag(b) + cimag(a) * creal(b)) * I;
}

// What all cells share.
typedef struct {
    const ConvolutionState *state;
    Cells cells;
    const double *kernel, *values;
    const uint8_t *wanted;
    int64_t longest;          // of the box's sides
    double complex *twiddles; // half a turn in steps of one part in `longest`
    double complex *spectrum; // the kernel's; NULL if no cell takes a transform
} Task;

// The forward transform is by decimation in frequency, and leaves each axis in bit-reversed order. The inverse undoes
// it stage by stage, except for a factor of the volume.
static void transform(const Task *task, bool is_inverse, double complex *box) {
    int64_t stride = 1;
    for (int axis = LAST; axis >= 0; stride *= task->cells.size[axis--]) {
        const int64_t length = task->cells.size[axis];
        for (int64_t half = is_inverse ? 1 : length / 2; half >= 1 && half < length;
             half = is_inverse ? 2 * half : half / 2) {
            const int64_t turn = task->longest / 2 / half;
            for (int64_t group = 0; group < task->cells.volume; group += 2 * half * stride) {
                for (int64_t j = 0; j < half; j++) {
                    const double complex twiddle = task->twiddles[j * turn];
                    double complex *a = box + group + j * stride, *b = a + half * stride;
                    for (int64_t k = 0; k < stride; k++) {
                        const double complex other = is_inverse ? product(b[k], conj(twiddle)) : b[k];
                        b[k] = is_inverse ? a[k] - other : product(a[k] - other, twiddle);
                        a[k] += other;
                    }
                }
            }
        }
    }
}

static bool prepare_transforms(Task *task, Arena *arena, Error *error) {
    const ConvolutionShape *shape = &task->state->convolution->shape;
    const int64_t *size = task->cells.size, width = shape->axes[LAST].kernel, height = shape->axes[1].kernel;
    task->longest = max_int64(size[0], max_int64(size[1], size[2]));
    task->twiddles = ARENA_NEW(arena, double complex, task->longest / 2 + 1);
    task->spectrum = ARENA_NEW(arena, double complex, task->cells.volume);
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < task->longest / 2; k++) {
        const double angle = -2 * M_PI * (double)k / (double)task->longest;
        task->twiddles[k] = cexp(angle * I);
    }
    for (int64_t k = 0; k < kernel_samples(shape); k++)
        task->spectrum[(k / width / height * size[1] + k / width % height) * size[2] + k % width] =
            task->kernel[k] / (double)task->cells.volume;
    transform(task, false, task->spectrum);
    return true;
}

// The samples of a cell's box, and whether the patch lacks each. What no output of the cell reads is left zero.
static void gather(const Task *task, Place corner, double *box, uint8_t *is_missing) {
    const ConvolutionState *state = task->state;
    const Extent *axes = state->convolution->shape.axes;
    const int64_t *size = task->cells.size;
    int64_t lengths[RANK];
    for (int axis = 0; axis < RANK; axis++)
        lengths[axis] = min_int64(size[axis], axes[axis].output - corner.at[axis] + axes[axis].kernel - 1);
    for (int64_t row = 0; row < lengths[0] * lengths[1]; row++) {
        const int64_t z = extended_index(&axes[0], corner.at[0] + axes[0].offset + row / lengths[1]),
                      y = extended_index(&axes[1], corner.at[1] + axes[1].offset + row % lengths[1]),
                      start = (row / lengths[1] * size[1] + row % lengths[1]) * size[2];
        for (int64_t i = 0, found = -1; z >= 0 && y >= 0 && i < lengths[2]; i++) {
            const int64_t x = extended_index(&axes[2], corner.at[2] + axes[2].offset + i),
                          site = ((corner.item * axes[0].input + z) * axes[1].input + y) * axes[2].input + x;
            if (x < 0) continue;
            const bool is_next = found >= 0 && found + 1 < state->count && site_of(state, found + 1) == site;
            found = is_next ? found + 1 : find_site(state->patch, site);
            box[start + i] = found < 0 ? 0 : task->values[found];
            is_missing[start + i] = found < 0;
        }
    }
}

// Afterwards a place is marked if the window that starts there had a mark. Each pass doubles the length covered.
static void spread_over_windows(const Task *task, uint8_t *marks) {
    int64_t stride = 1;
    for (int axis = LAST; axis >= 0; stride *= task->cells.size[axis--]) {
        const int64_t length = task->state->convolution->shape.axes[axis].kernel;
        for (int64_t covered = 1; covered < length; covered *= 2) {
            const int64_t shift = min_int64(covered, length - covered) * stride;
            for (int64_t k = 0; k + shift < task->cells.volume; k++) marks[k] |= marks[k + shift];
        }
    }
}

static double sum_directly(const Task *task, const double *window) {
    const ConvolutionShape *shape = &task->state->convolution->shape;
    const int64_t *size = task->cells.size, width = shape->axes[LAST].kernel, height = shape->axes[1].kernel;
    const double *taps = task->kernel + kernel_samples(shape) - 1;
    long double total = 0;
    for (int64_t z = 0; z < shape->axes[0].kernel; z++) {
        for (int64_t y = 0; y < height; y++, taps -= width) {
            const double *row = window + (z * size[1] + y) * size[2];
            for (int64_t first = 0; first < width; first += PIECE_TAPS) {
                double piece = 0;
#pragma omp simd reduction(+ : piece)
                for (int64_t x = first; x < min_int64(width, first + PIECE_TAPS); x++) piece += taps[-x] * row[x];
                total += piece;
            }
        }
    }
    return (double)total;
}

// A site of the state, and where its window starts in the box.
typedef struct {
    int64_t index, start;
} Output;

static int64_t list_outputs(const Task *task, Place corner, const uint8_t *is_incomplete, Output *outputs) {
    const Extent *axes = task->state->convolution->shape.axes;
    const int64_t *size = task->cells.size;
    int64_t ends[RANK], count = 0;
    for (int axis = 0; axis < RANK; axis++)
        ends[axis] = min_int64(task->cells.step[axis], axes[axis].output - corner.at[axis]);
    for (int64_t row = 0; row < ends[0] * ends[1]; row++) {
        const int64_t z = row / ends[1], y = row % ends[1], start = (z * size[1] + y) * size[2];
        const int64_t site =
            ((corner.item * axes[0].output + corner.at[0] + z) * axes[1].output + corner.at[1] + y) * axes[2].output +
            corner.at[2];
        for (int64_t x = 0; x < ends[2]; x++) {
            const int64_t index = is_incomplete[start + x] ? -1 : find_site(task->state->patch, site + x);
            if (index >= 0 && (!task->wanted || task->wanted[index])) outputs[count++] = (Output){index, start + x};
        }
    }
    return count;
}

static bool is_transform_cheaper(const Task *task, int64_t sites) {
    const ConvolutionProblem *convolution = task->state->convolution;
    return transform_seconds(convolution, &task->cells) < direct_seconds(convolution, (double)sites);
}

// The product of the spectra is a circular convolution, which has a window's sum at that window's last place.
static void sum_by_transform(const Task *task, const double *box, const Output *outputs, int64_t count,
                             double complex *points, double *sums) {
    const Extent *axes = task->state->convolution->shape.axes;
    const int64_t *size = task->cells.size,
                  last = ((axes[0].kernel - 1) * size[1] + axes[1].kernel - 1) * size[2] + axes[2].kernel - 1;
    for (int64_t k = 0; k < task->cells.volume; k++) points[k] = box[k];
    transform(task, false, points);
    for (int64_t k = 0; k < task->cells.volume; k++) points[k] = product(points[k], task->spectrum[k]);
    transform(task, true, points);
    for (int64_t k = 0; k < count; k++) sums[outputs[k].index] = creal(points[outputs[k].start + last]);
}

static bool convolve_cell(const Task *task, int64_t cell, double *sums, Error *error) {
    const Cells *cells = &task->cells;
    Place corner = {.item = cell / cells->count};
    for (int axis = LAST; axis >= 0; cell /= cells->counts[axis--])
        corner.at[axis] = cell % cells->counts[axis] * cells->step[axis];
    Arena arena = {0};
    double *box = ARENA_NEW(&arena, double, cells->volume);
    uint8_t *marks = ARENA_NEW(&arena, uint8_t, cells->volume);
    Output *outputs = ARENA_NEW(&arena, Output, cells->step[0] * cells->step[1] * cells->step[2]);
    if (arena_ok(&arena, error)) {
        gather(task, corner, box, marks);
        if (task->state->patch) spread_over_windows(task, marks);
        const int64_t count = list_outputs(task, corner, marks, outputs);
        const bool transforms = task->spectrum && is_transform_cheaper(task, count);
        double complex *points = transforms ? ARENA_NEW(&arena, double complex, cells->volume) : NULL;
        if (points) sum_by_transform(task, box, outputs, count, points, sums);
        for (int64_t k = 0; !transforms && k < count; k++)
            sums[outputs[k].index] = sum_directly(task, box + outputs[k].start);
    }
    const bool ok = arena_ok(&arena, error);
    arena_free(&arena);
    return ok;
}

static int threads_with_room(const Task *task) {
    const double bytes = (double)task->cells.volume * (sizeof(double) + sizeof(double complex) + sizeof(Output));
    return (int)fmax(1, fmin(task->state->threads, MAX_SCRATCH_BYTES / bytes));
}

bool convolve_sites(const ConvolutionState *state, const double *kernel, const double *values, const uint8_t *wanted,
                    double *sums, Error *error) {
    const ConvolutionShape *shape = &state->convolution->shape;
    Task task = {
        .state = state, .cells = cells_of(state->convolution), .kernel = kernel, .values = values, .wanted = wanted};
    const Cells *cells = &task.cells;
    const int64_t all_cells = shape->inputs * cells->count;
    Arena arena = {0};
    int64_t *sites_in_cell = ARENA_NEW(&arena, int64_t, all_cells), most_sites = 0;
    bool ok = arena_ok(&arena, error);
    for (int64_t k = 0; ok && k < state->count; k++) {
        sums[k] = NAN;
        if (wanted && !wanted[k]) continue;
        const Place place = place_of_site(shape, site_of(state, k));
        int64_t cell = place.item;
        for (int axis = 0; axis < RANK; axis++) cell = cell * cells->counts[axis] + place.at[axis] / cells->step[axis];
        most_sites = max_int64(most_sites, ++sites_in_cell[cell]);
    }
    ok = ok && (!is_transform_cheaper(&task, most_sites) || prepare_transforms(&task, &arena, error));
    const int64_t cells_to_do = ok ? all_cells : 0;
#pragma omp parallel for num_threads(threads_with_room(&task)) schedule(dynamic)
    for (int64_t cell = 0; cell < cells_to_do; cell++) {
        Error own;
        if (sites_in_cell[cell] == 0 || convolve_cell(&task, cell, sums, &own)) continue;
#pragma omp critical
        *error = own, ok = false;
    }
    arena_free(&arena);
    return ok;
}
