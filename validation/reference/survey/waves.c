#include "validation/reference/survey/waves.h"

#include "solvers/wave/parts.h"

static const double second_weights[REACH + 1] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
static const double first_weights[REACH + 1] = {0, 4.0 / 5, -1.0 / 5, 4.0 / 105, -1.0 / 280};

enum { LEAST_SHARED_NODES = 20000 };

int64_t place_of_node(const Waves *waves, int64_t node) {
    const GridProblem *grid = &waves->survey->wave.grid;
    return waves->origin + node % grid->nx + node / grid->nx % grid->ny * waves->strides[AXIS_Y] +
           node / (grid->nx * grid->ny) * waves->strides[AXIS_Z];
}

// Beyond the grid the density repeats that of its faces, and above a free surface it is mirrored.
static void spread_density(const Waves *waves, const int64_t margins[AXIS_COUNT]) {
    const SurveyProblem *survey = waves->survey;
    for (int64_t place = 0; place < waves->size; place++) {
        int64_t node = 0, rest = place;
        for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
            const int64_t length = survey->wave.grid.axes[axis].length;
            int64_t index = rest / waves->strides[axis] - margins[axis];
            if (axis == AXIS_Z && survey->wave.constants.has_free_surface && index < 0) index = -index;
            node = node * length + min_int64(max_int64(index, 0), length - 1);
            rest %= waves->strides[axis];
        }
        waves->buoyancy_root[place] = survey->root_density ? 1 / survey->root_density[node] : 1;
    }
}

bool waves_open(Waves *waves, const SurveyProblem *survey, int threads, Arena *arena, Error *error) {
    *waves = (Waves){.survey = survey, .threads = grid_nodes(survey) < LEAST_SHARED_NODES ? 1 : threads, .size = 1};
    int64_t margins[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        margins[axis] = survey->wave.grid.axes[axis].name ? REACH : 0;
        waves->strides[axis] = waves->size;
        waves->origin += margins[axis] * waves->size;
        waves->size *= survey->wave.grid.axes[axis].length + 2 * margins[axis];
    }
    waves->buoyancy_root = ARENA_NEW(arena, double, waves->size);
    waves->pressure = ARENA_NEW(arena, double, waves->size);
    waves->older = ARENA_NEW(arena, double, waves->size);
    waves->forcing = ARENA_NEW(arena, double, waves->size);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (!survey->wave.gain[axis]) continue;
        waves->psi[axis] = ARENA_NEW(arena, double, waves->size);
        waves->zeta[axis] = ARENA_NEW(arena, double, waves->size);
    }
    if (!arena_ok(arena, error)) return false;
    spread_density(waves, margins);
    return true;
}

Station station_at(const SurveyProblem *survey, const double position[AXIS_COUNT]) {
    const double root = survey->root_density ? survey->root_density[nearest_node(survey, position)] : 1;
    return (Station){.footprint = footprint_at(&survey->wave, position), .density = root * root};
}

// Adds `added` times its weight to each node of the footprint, and returns the weighted sum of their earlier values.
static double visit_footprint(const Waves *waves, const Footprint *footprint, double *values, double added) {
    const int32_t *first = footprint->first;
    double sum = 0;
    for (int k = 0; k < footprint->count[AXIS_Z]; k++) {
        for (int j = 0; j < footprint->count[AXIS_Y]; j++) {
            double *row = values + waves->origin + (first[AXIS_Z] + k) * waves->strides[AXIS_Z] +
                          (first[AXIS_Y] + j) * waves->strides[AXIS_Y] + first[AXIS_X];
            for (int i = 0; i < footprint->count[AXIS_X]; i++) {
                const double weight =
                    footprint->weights[AXIS_X][i] * footprint->weights[AXIS_Y][j] * footprint->weights[AXIS_Z][k];
                sum += weight * row[i];
                row[i] += weight * added;
            }
        }
    }
    return sum;
}

double pressure_at_station(const Waves *waves, const Station *station) {
    return visit_footprint(waves, &station->footprint, waves->pressure, 0);
}

void force_at_station(const Waves *waves, const Station *station, double strength) {
    const double *spacing = waves->survey->wave.constants.spacing;
    visit_footprint(waves, &station->footprint, waves->forcing,
                    strength / (spacing[AXIS_X] * spacing[AXIS_Y] * spacing[AXIS_Z]));
}

// Derivatives are per node. The second is of (1 / density) times the slope, with the geometric mean of two nodes'
// densities between them.
static inline double first_derivative(const double *values, int64_t stride) {
    double sum = 0;
    for (int m = 1; m <= REACH; m++) sum += first_weights[m] * (values[m * stride] - values[-m * stride]);
    return sum;
}

static inline double second_derivative(const double *p, const double *root, int64_t stride) {
    double sum = 0;
    for (int m = 1; m <= REACH; m++)
        sum += second_weights[m] *
               (root[m * stride] * (p[m * stride] - p[0]) + root[-m * stride] * (p[-m * stride] - p[0]));
    return root[0] * sum;
}

// The nodes of a row that lie in one of an axis's two layers.
typedef struct {
    int64_t first, end;
    int64_t index, rise; // along the axis at x = 0, and what each x adds to it
} Stretch;

static Stretch layer_in_row(const WaveProblem *wave, int axis, bool is_high, int64_t row) {
    const GridProblem *grid = &wave->grid;
    const int64_t length = grid->axes[axis].length, first = is_high ? length - wave->constants.high_layer[axis] : 0,
                  end = is_high ? length : wave->constants.low_layer[axis];
    if (axis == AXIS_X) return (Stretch){.first = first, .end = end, .rise = 1};
    const int64_t index = axis == AXIS_Y ? row % grid->ny : row / grid->ny;
    return (Stretch){.end = index >= first && index < end ? grid->nx : 0, .index = index};
}

static void remember_slopes(const Waves *waves, int axis, int64_t row) {
    const WaveProblem *wave = &waves->survey->wave;
    const int64_t start = place_of_node(waves, row * wave->grid.nx);
    for (int side = 0; waves->psi[axis] && side < 2; side++) {
        const Stretch layer = layer_in_row(wave, axis, side, row);
        for (int64_t x = layer.first; x < layer.end; x++) {
            const int64_t i = layer.index + layer.rise * x, k = start + x;
            waves->psi[axis][k] = wave->decay[axis][i] * waves->psi[axis][k] +
                                  wave->gain[axis][i] * first_derivative(waves->pressure + k, waves->strides[axis]);
        }
    }
}

// Across a layer the density does not vary.
static void add_divergence(const Waves *waves, int axis, int64_t row) {
    const WaveProblem *wave = &waves->survey->wave;
    const int64_t start = place_of_node(waves, row * wave->grid.nx), stride = waves->strides[axis];
    const double *p = waves->pressure + start, *root = waves->buoyancy_root + start,
                 per_area = pow(wave->constants.spacing[axis], -2);
    double *forcing = waves->forcing + start;
#pragma omp simd
    for (int64_t x = 0; x < wave->grid.nx; x++) forcing[x] += per_area * second_derivative(p + x, root + x, stride);
    for (int side = 0; waves->psi[axis] && side < 2; side++) {
        const Stretch layer = layer_in_row(wave, axis, side, row);
        const double *psi = waves->psi[axis] + start;
        double *zeta = waves->zeta[axis] + start;
        for (int64_t x = layer.first; x < layer.end; x++) {
            const int64_t i = layer.index + layer.rise * x;
            const double change = root[x] * root[x] * first_derivative(psi + x, stride);
            zeta[x] = wave->decay[axis][i] * zeta[x] +
                      wave->gain[axis][i] * (second_derivative(p + x, root + x, stride) + change);
            forcing[x] += per_area * (change + zeta[x]);
        }
    }
}

static void step_row(const Waves *waves, int64_t row) {
    const SurveyProblem *survey = waves->survey;
    const GridProblem *grid = &survey->wave.grid;
    const int64_t start = place_of_node(waves, row * grid->nx);
    const bool is_on_surface = survey->wave.constants.has_free_surface && row < grid->ny;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (grid->axes[axis].name) add_divergence(waves, axis, row);
    }
    for (int64_t x = 0, k = start; x < grid->nx; x++, k++) {
        const double reach = survey->speed[row * grid->nx + x] * grid->clock.dt / waves->buoyancy_root[k];
        const double next = 2 * waves->pressure[k] - waves->older[k] + reach * reach * waves->forcing[k];
        // Subnormal numbers, which run ahead of every wave, are very slow.
        waves->older[k] = is_on_surface || fabs(next) < 1e-250 ? 0 : next;
        waves->forcing[k] = 0;
    }
}

// Beyond the grid the pressure is zero, but above a free surface it is mirrored with its sign reversed.
static void mirror_pressure(const Waves *waves) {
    const int64_t level = waves->strides[AXIS_Z];
    double *surface = waves->pressure + REACH * level;
    for (int m = 1; m <= REACH; m++) {
        for (int64_t k = 0; k < level; k++) surface[k - m * level] = -surface[k + m * level];
    }
}

void waves_step(Waves *waves) {
    const WaveProblem *wave = &waves->survey->wave;
    const int64_t rows = wave->grid.ny * wave->grid.nz;
    if (wave->constants.has_free_surface) mirror_pressure(waves);
#pragma omp parallel num_threads(waves->threads)
    {
#pragma omp for schedule(static)
        for (int64_t row = 0; row < rows; row++) {
            for (int axis = 0; axis < AXIS_COUNT; axis++) remember_slopes(waves, axis, row);
        }
#pragma omp for schedule(static) nowait
        for (int64_t row = 0; row < rows; row++) step_row(waves, row);
    }
    double *newer = waves->older;
    waves->older = waves->pressure, waves->pressure = newer;
}
