// Wiener deconvolution is one convolution, whose kernel is made here from the point-spread function. That kernel is the
// filter's response on a grid that is widened until the response has died away, or has the period of the extended
// input.
#include "solvers/convolution/parts.h"

#include "kernels/convolution/wiener.h"

enum { SMALLEST_GRID = 64 };

typedef struct {
    int64_t size[RANK], periods[RANK];
    int64_t reach[RANK]; // of the taps that matter, from the centre
    double *response;
} Grid;

static int64_t period_of(const Extent *axis) {
    return axis->input == 1 && axis->kernel == 1 ? 1
           : axis->boundary == BOUNDARY_WRAP     ? axis->input
           : axis->boundary == BOUNDARY_MIRROR   ? max_int64(1, 2 * axis->input - 2)
                                                 : 2 * axis->input;
}

// The taps beyond it have under this share of the response's weight.
static bool find_reach(Grid *grid, int axis, double share, Arena *arena, Error *error) {
    const int64_t *size = grid->size, length = size[axis],
                  stride = axis == 0   ? size[1] * size[2]
                           : axis == 1 ? size[2]
                                       : 1;
    double *at_distance = ARENA_NEW(arena, double, length / 2 + 1), weight = 0, tail = 0;
    if (!arena_ok(arena, error)) return false;
    for (int64_t first = 0; first < size[0] * size[1] * size[2]; first += stride) {
        const int64_t place = first / stride % length;
        double sum = 0;
        for (int64_t k = 0; k < stride; k++) sum += fabs(grid->response[first + k]);
        at_distance[min_int64(place, length - place)] += sum, weight += sum;
    }
    int64_t reach = length / 2;
    while (reach > 0 && tail + at_distance[reach] <= share * weight) tail += at_distance[reach--];
    grid->reach[axis] = reach;
    return isfinite(weight) || FAIL(error, "its Wiener filter overflows; use \"normalize\", or raise \"balance\"");
}

static bool find_response(const WienerFilter *filter, double share, Arena *arena, Grid *grid, Error *error) {
    for (bool has_grown = true; has_grown;) {
        const double volume = (double)grid->size[0] * (double)grid->size[1] * (double)grid->size[2];
        arena_free(arena);
        if (!require_bytes("host memory", 5 * volume * sizeof(double), host_free_bytes(), error)) return false;
        if (max_int64(grid->size[0], max_int64(grid->size[1], grid->size[2])) > INT32_MAX)
            return FAIL(error, "its Wiener filter is over 2^31 samples long; raise \"balance\"");
        grid->response = ARENA_NEW(arena, double, (int64_t)volume);
        if (!arena_ok(arena, error) || !wiener_response(filter, grid->size, grid->response, error)) return false;
        for (int axis = 0; axis < RANK; axis++) {
            if (!find_reach(grid, axis, share, arena, error)) return false;
        }
        has_grown = false;
        for (int axis = 0; axis < RANK; axis++) {
            if (grid->size[axis] == grid->periods[axis] || 8 * grid->reach[axis] <= 3 * grid->size[axis]) continue;
            grid->size[axis] = min_int64(2 * grid->size[axis], grid->periods[axis]);
            has_grown = true;
        }
    }
    return true;
}

// A kernel that spans an even period has the same tap at both ends, and each gets half of it.
static void cut_kernel(const Grid *grid, FileArray *kernel) {
    for (int64_t k = 0; k < kernel->count; k++) {
        int64_t rest = k, place = 0, stride = 1;
        double share = 1;
        for (int axis = LAST; axis >= 0; stride *= grid->size[axis--]) {
            const int64_t reach = grid->reach[axis], offset = rest % (2 * reach + 1) - reach;
            rest /= 2 * reach + 1;
            place += (offset + grid->size[axis]) % grid->size[axis] * stride;
            if (2 * offset == grid->size[axis] || -2 * offset == grid->size[axis]) share /= 2;
        }
        kernel->values[k] = share * grid->response[place];
    }
}

bool make_wiener_kernel(const ConvolutionProblem *convolution, const Setting *group, Arena *arena, FileArray *kernel,
                        Error *error) {
    WienerFilter filter = {.psf = kernel->values,
                           .balance = setting_real(group, "balance"),
                           .has_laplacian = setting_integer(group, "penalty") == PENALTY_LAPLACIAN};
    double sum = 0, weight = 0;
    for (int64_t k = 0; k < kernel->count; k++) sum += kernel->values[k], weight += fabs(kernel->values[k]);
    if (filter.has_laplacian && !(fabs(sum) > 1e-8 * weight))
        return FAIL(error, "sums to zero, so the image's mean cannot be restored; use penalty = \"identity\"");
    Grid grid = {0};
    for (int axis = 0; axis < RANK; axis++) {
        const Extent *extent = &convolution->shape.axes[axis];
        filter.taps[axis] = extent->kernel, filter.centre[axis] = extent->offset + extent->kernel - 1;
        grid.periods[axis] = period_of(extent);
        for (grid.size[axis] = SMALLEST_GRID; grid.size[axis] < 4 * extent->kernel;) grid.size[axis] *= 2;
        grid.size[axis] = min_int64(grid.size[axis], grid.periods[axis]);
    }
    Arena scratch = {0};
    bool ok = find_response(&filter, convolution->problem.precision == PRECISION_DOUBLE ? 1e-11 : 1e-7, &scratch, &grid,
                            error);
    if (ok) {
        *kernel = (FileArray){.rank = convolution->rank, .count = 1};
        for (int axis = 0; axis < kernel->rank; axis++)
            kernel->count *= kernel->shape[axis] = 2 * grid.reach[first_axis(convolution) + axis] + 1;
        kernel->values = ARENA_NEW(arena, double, kernel->count);
        ok = arena_ok(arena, error);
    }
    if (ok) cut_kernel(&grid, kernel);
    if (ok)
        setting_reading(group, "the Wiener filter is a kernel of %s", format_shape(kernel->shape, kernel->rank).text);
    arena_free(&scratch);
    return ok;
}
