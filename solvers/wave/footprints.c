// Points between the nodes, and the nodes that stand for them.
#include "solvers/wave/parts.h"

// Hicks 2002 (Geophysics 67, 156): a sinc under a Kaiser window of this shape keeps its error near 0.1% down to four
// nodes a wavelength.
#define KAISER_SHAPE 6.31
#define ON_NODE 1e-9 // of the spacing

static double bessel_i0(double x) {
    double sum = 1, term = 1;
    for (int k = 1; k < 30; k++) sum += term *= x * x / (4.0 * k * k);
    return sum;
}

double windowed_sinc(double distance) {
    return sin(M_PI * distance) / (M_PI * distance) *
           bessel_i0(KAISER_SHAPE * sqrt(1 - pow(2 * distance / FOOTPRINT_WIDTH, 2))) / bessel_i0(KAISER_SHAPE);
}

static double place_along(const WaveProblem *wave, int axis, double position) {
    return position / wave->constants.spacing[axis] + (double)wave->constants.low_layer[axis];
}

static bool is_at_node(double place) { return fabs(place - round(place)) < ON_NODE + 1e-15 * place; }

int footprint_size(const WaveProblem *wave, const double position[AXIS_COUNT]) {
    int size = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        size *= is_at_node(place_along(wave, axis, position[axis])) ? 1 : FOOTPRINT_WIDTH;
    return size;
}

// Nodes beyond the grid are zero, and those above a free surface are the negatives of those below.
static void spread_along(const WaveProblem *wave, int axis, double position, Footprint *footprint) {
    const bool is_mirrored = axis == AXIS_Z && wave->constants.has_free_surface;
    const double place = place_along(wave, axis, position);
    const bool is_on_node = is_at_node(place);
    const int64_t from = is_on_node ? llround(place) : (int64_t)floor(place) + 1 - FOOTPRINT_WIDTH / 2,
                  to = from + (is_on_node ? 1 : FOOTPRINT_WIDTH);
    const int64_t first = max_int64(from, 0), end = min_int64(to, wave->grid.axes[axis].length);
    footprint->first[axis] = (int32_t)first, footprint->count[axis] = (int32_t)(end - first);
    for (int64_t node = from; node < to; node++) {
        const int64_t image = is_mirrored && node < 0 ? -node : node;
        if (image < first || image >= end || (is_mirrored && node == 0)) continue;
        footprint->weights[axis][image - first] +=
            (image == node ? 1 : -1) * (is_on_node ? 1 : windowed_sinc((double)node - place));
    }
}

Footprint footprint_at(const WaveProblem *wave, const double position[AXIS_COUNT]) {
    Footprint footprint = {{0}};
    for (int axis = 0; axis < AXIS_COUNT; axis++) spread_along(wave, axis, position[axis], &footprint);
    return footprint;
}

static double model_extent(const WaveLoader *loader, int axis) {
    return (double)(loader->model_nodes[axis] - 1) * loader->wave->constants.spacing[axis];
}

int axis_outside_model(const WaveLoader *loader, const double position[AXIS_COUNT]) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const double slack = ON_NODE / 2 * loader->wave->constants.spacing[axis];
        if (!(position[axis] >= -slack && position[axis] <= model_extent(loader, axis) + slack)) return axis;
    }
    return -1;
}

bool require_in_model(const WaveLoader *loader, const Setting *source, const char *what,
                      const double position[AXIS_COUNT]) {
    const int axis = axis_outside_model(loader, position);
    if (axis >= 0)
        setting_fault(loader->faults, source, "%shas %c = %.10g m, outside the model, which runs from 0 to %.10g m",
                      what, "xyz"[axis], position[axis], model_extent(loader, axis));
    return axis < 0;
}

bool is_on_free_surface(const WaveProblem *wave, const double position[AXIS_COUNT]) {
    return wave->constants.has_free_surface && position[AXIS_Z] < ON_NODE * wave->constants.spacing[AXIS_Z];
}
