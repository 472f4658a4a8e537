// Convolution by FFTW. With many blocks each thread takes its own, which stay in its cache. With few, all threads
// share each one.
#pragma once

#include "kernels/convolution/cpu/rows.h"
#include "kernels/runtime/arena.h"
#include <fftw3.h>
#include <omp.h>

#if FAST_REAL_BITS == 64
#define FFTW(name) fftw_##name
#else
#define FFTW(name) fftwf_##name
#endif

// FFTW times its candidates only for a job that is large enough to repay it.
#define LEAST_TUNED_OPERATIONS 2e8

enum { REALS_PER_TASK = 1 << 14 };

typedef struct {
    const EngineOrder *order;
    FFTW(plan) forward, backward;
    int64_t pitch, reals; // of a row, and of a block with padding to a cache line
    int sharers;          // the threads that work on one block
    Real *spectra, *buffers;
} Transforms;

static FFTW(plan) make_plan(const Transforms *transforms, int sign, Real *block) {
    const ConvolutionShape *shape = &transforms->order->shape;
    const Recipe *recipe = &transforms->order->recipe;
    const int64_t width = spectrum_width(shape, recipe), in_spectrum[RANK] = {recipe->size[1] * width, width, 1};
    FFTW(iodim64) axes[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        const int64_t in_samples = in_spectrum[axis] * (shape->is_complex || axis == LAST ? 1 : 2);
        axes[axis] = (FFTW(iodim64)){recipe->size[axis], sign == FFTW_FORWARD ? in_samples : in_spectrum[axis],
                                     sign == FFTW_FORWARD ? in_spectrum[axis] : in_samples};
    }
    const unsigned rigour = recipe->operations > LEAST_TUNED_OPERATIONS ? FFTW_MEASURE : FFTW_ESTIMATE;
    FFTW(complex) *spectrum = (FFTW(complex) *)block;
    return shape->is_complex      ? FFTW(plan_guru64_dft)(RANK, axes, 0, NULL, spectrum, spectrum, sign, rigour)
           : sign == FFTW_FORWARD ? FFTW(plan_guru64_dft_r2c)(RANK, axes, 0, NULL, block, spectrum, rigour)
                                  : FFTW(plan_guru64_dft_c2r)(RANK, axes, 0, NULL, spectrum, block, rigour);
}

// All the jobs of a worker share FFTW's planner, which is not thread-safe and keeps its count of threads.
static bool make_plans(Transforms *transforms, Error *error) {
    if (!FFTW(init_threads)()) return FAIL(error, "FFTW cannot start its threads");
    FFTW(plan_with_nthreads)(transforms->sharers);
    FFTW(set_timelimit)(transforms->order->planning_seconds / 2);
    transforms->forward = make_plan(transforms, FFTW_FORWARD, transforms->buffers);
    transforms->backward = make_plan(transforms, FFTW_BACKWARD, transforms->buffers);
    FFTW(plan_with_nthreads)(1);
    return (transforms->forward && transforms->backward) ||
           FAIL(error, "FFTW has no plan for these sizes; try another \"method\"");
}

static void transform(const Transforms *transforms, int sign, Real *block) {
    FFTW(complex) *spectrum = (FFTW(complex) *)block;
    if (transforms->order->shape.is_complex) {
        FFTW(execute_dft)(sign == FFTW_FORWARD ? transforms->forward : transforms->backward, spectrum, spectrum);
    } else if (sign == FFTW_FORWARD) {
        FFTW(execute_dft_r2c)(transforms->forward, block, spectrum);
    } else {
        FFTW(execute_dft_c2r)(transforms->backward, spectrum, block);
    }
}

// The spectra carry the transforms' normalisation.
static void make_spectrum(const Transforms *transforms, const Real *kernel, Real *spectrum) {
    const ConvolutionShape *shape = &transforms->order->shape;
    const int64_t *size = transforms->order->recipe.size, width = shape->axes[2].kernel * (1 + shape->is_complex),
                  ny = shape->axes[1].kernel;
    for (int64_t row = 0; row < shape->axes[0].kernel * ny; row++)
        memcpy(spectrum + (row / ny * size[1] + row % ny) * transforms->pitch, kernel + row * width,
               (size_t)width * sizeof *kernel);
    transform(transforms, FFTW_FORWARD, spectrum);
    const double scale = 1 / ((double)size[0] * (double)size[1] * (double)size[2]);
    for (int64_t k = 0; k < transforms->reals; k++) spectrum[k] = (Real)(scale * spectrum[k]);
}

static bool prepare_transforms(Transforms *transforms, const EngineOrder *order, Arena *arena, Error *error) {
    const ConvolutionShape *shape = &order->shape;
    const Recipe *recipe = &order->recipe;
    const int64_t line = WIDEST_VECTOR_BYTES / sizeof(Real),
                  reals = divide_up(2 * spectrum_samples(shape, recipe), line) * line;
    *transforms =
        (Transforms){order,
                     NULL,
                     NULL,
                     2 * spectrum_width(shape, recipe),
                     reals,
                     recipe->batch > 1 ? 1 : (int)min_int64(order->threads, divide_up(reals, 4 * REALS_PER_TASK)),
                     ARENA_NEW(arena, Real, reals * shape->stored_kernels),
                     ARENA_NEW(arena, Real, reals * recipe->batch * (1 + (shape->kernels > 1)))};
    if (!arena_ok(arena, error)) return false;
    bool is_planned = false;
#pragma omp critical(fftw_planner)
    is_planned = make_plans(transforms, error);
    if (!is_planned) return false;
    for (int64_t k = 0; k < shape->stored_kernels; k++)
        make_spectrum(transforms, (const Real *)order->kernels + k * kernel_samples(shape) * (1 + shape->is_complex),
                      transforms->spectra + k * reals);
    return true;
}

static void release_transforms(const Transforms *transforms) {
#pragma omp critical(fftw_planner)
    {
        if (transforms->forward) FFTW(destroy_plan)(transforms->forward);
        if (transforms->backward) FFTW(destroy_plan)(transforms->backward);
    }
}

// One of the three passes over a block, each of which is cut into pieces that threads can share.
typedef struct {
    const Transforms *transforms;
    int64_t at[RANK]; // the block's first output
    const Real *input, *spectrum;
    Real *block, *product, *output;
} BlockWork;

static void gather_piece(const BlockWork *work, int64_t row, int64_t first) {
    const ConvolutionShape *shape = &work->transforms->order->shape;
    const int64_t *size = work->transforms->order->recipe.size;
    const Real *source = source_row(shape, work->input, work->at[0] + shape->axes[0].offset + row / size[1],
                                    work->at[1] + shape->axes[1].offset + row % size[1]);
    copy_extended(shape, source, work->at[2] + shape->axes[2].offset + first,
                  min_int64(REALS_PER_TASK, size[2] - first),
                  work->block + row * work->transforms->pitch + first * (1 + shape->is_complex));
}

static void multiply_piece(const BlockWork *work, int64_t row, int64_t first) {
    (void)row;
    const Real *block = work->block, *spectrum = work->spectrum;
    Real *product = work->product;
#pragma omp simd
    for (int64_t k = first; k < min_int64(first + REALS_PER_TASK, work->transforms->reals); k += 2) {
        const Real re = block[k], im = block[k + 1];
        product[k] = re * spectrum[k] - im * spectrum[k + 1], product[k + 1] = re * spectrum[k + 1] + im * spectrum[k];
    }
}

static int64_t outputs_of_block(const BlockWork *work, int axis) {
    const EngineOrder *order = work->transforms->order;
    return min_int64(order->recipe.step[axis], order->shape.axes[axis].output - work->at[axis]);
}

static void scatter_piece(const BlockWork *work, int64_t row, int64_t first) {
    const ConvolutionShape *shape = &work->transforms->order->shape;
    const Extent *axes = shape->axes;
    const int64_t *size = work->transforms->order->recipe.size, parts = 1 + shape->is_complex;
    const int64_t z = row / outputs_of_block(work, 1), y = row % outputs_of_block(work, 1),
                  count = min_int64(REALS_PER_TASK, outputs_of_block(work, 2) - first);
    const Real *from =
        work->product +
        ((z + axes[0].kernel - 1) % size[0] * size[1] + (y + axes[1].kernel - 1) % size[1]) * work->transforms->pitch;
    Real *to = work->output +
               (((work->at[0] + z) * axes[1].output + work->at[1] + y) * axes[2].output + work->at[2] + first) * parts;
    const int64_t place = (first + axes[2].kernel - 1) % size[2], before_end = min_int64(count, size[2] - place);
    memcpy(to, from + place * parts, (size_t)(before_end * parts) * sizeof *to);
    memcpy(to + before_end * parts, from, (size_t)((count - before_end) * parts) * sizeof *to);
}

POINTWISE void for_each_piece(void (*pass)(const BlockWork *, int64_t, int64_t), const BlockWork *work, int64_t rows,
                              int64_t width) {
    const int64_t pieces = divide_up(width, REALS_PER_TASK);
    if (work->transforms->sharers == 1) {
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t first = 0; first < width; first += REALS_PER_TASK) pass(work, row, first);
        }
        return;
    }
#pragma omp parallel for num_threads(work->transforms->sharers) schedule(static)
    for (int64_t task = 0; task < rows * pieces; task++) pass(work, task / pieces, task % pieces * REALS_PER_TASK);
}

// The forward transform serves every kernel of a bank.
static void convolve_block(const Transforms *transforms, int64_t index, int64_t first_kernel, const Real *inputs,
                           Real *outputs, int worker) {
    const ConvolutionShape *shape = &transforms->order->shape;
    const Recipe *recipe = &transforms->order->recipe;
    const int64_t item = index / block_count(recipe), parts = 1 + shape->is_complex, has_bank = shape->kernels > 1;
    BlockWork work = {transforms, .input = inputs + item * input_samples(shape) * parts,
                      .block = transforms->buffers + worker * (1 + has_bank) * transforms->reals};
    work.product = work.block + has_bank * transforms->reals;
    for (int axis = LAST; axis >= 0; index /= recipe->blocks[axis--])
        work.at[axis] = index % recipe->blocks[axis] * recipe->step[axis];
    for_each_piece(gather_piece, &work, recipe->size[0] * recipe->size[1], recipe->size[2]);
    transform(transforms, FFTW_FORWARD, work.block);
    for (int64_t k = 0; k < shape->kernels; k++) {
        work.spectrum = transforms->spectra + (first_kernel + k) * transforms->reals;
        work.output = outputs + (item * shape->kernels + k) * output_samples(shape) * parts;
        for_each_piece(multiply_piece, &work, 1, transforms->reals);
        transform(transforms, FFTW_BACKWARD, work.product);
        for_each_piece(scatter_piece, &work, outputs_of_block(&work, 0) * outputs_of_block(&work, 1),
                       outputs_of_block(&work, 2));
    }
}

static void convolve_by_transforms(const Transforms *transforms, int64_t first_kernel, const Real *inputs,
                                   Real *outputs) {
    const Recipe *recipe = &transforms->order->recipe;
    const int64_t blocks = block_count(recipe) * transforms->order->shape.inputs;
    if (recipe->batch ==
        1) { // within a parallel region, even one of one thread, the sharers would be started anew each time
        for (int64_t index = 0; index < blocks; index++)
            convolve_block(transforms, index, first_kernel, inputs, outputs, 0);
        return;
    }
#pragma omp parallel for num_threads((int)recipe->batch) schedule(dynamic, divide_up(blocks, 16 * recipe->batch))
    for (int64_t index = 0; index < blocks; index++)
        convolve_block(transforms, index, first_kernel, inputs, outputs, omp_get_thread_num());
}
