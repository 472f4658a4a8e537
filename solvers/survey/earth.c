// The speed, density and reflectivity at every node of the grid.
#include "solvers/survey/parts.h"

#include <string.h>

// A Gaussian is cut off at this many standard deviations.
#define GAUSSIAN_REACH 4.0

int64_t grid_row_of(const SurveyProblem *survey, int64_t model_row) {
    const int64_t *low = survey->wave.constants.low_layer, ny = survey->model_nodes[AXIS_Y];
    return (model_row / ny + low[AXIS_Z]) * survey->wave.grid.ny + model_row % ny + low[AXIS_Y];
}

int64_t nearest_node(const SurveyProblem *survey, const double position[AXIS_COUNT]) {
    const WaveConstants *constants = &survey->wave.constants;
    int64_t node = 0;
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--)
        node = node * survey->wave.grid.axes[axis].length + constants->low_layer[axis] +
               llround(position[axis] / constants->spacing[axis]);
    return node;
}

// The parallel lines of the grid along one axis.
typedef struct {
    int64_t count, length, stride;
} Lines;

static Lines lines_along(const SurveyProblem *survey, int axis) {
    const GridProblem *grid = &survey->wave.grid;
    const int64_t length = grid->axes[axis].length, strides[AXIS_COUNT] = {1, grid->nx, grid->nx * grid->ny};
    return (Lines){.count = grid_nodes(survey) / length, .length = length, .stride = strides[axis]};
}

static int64_t start_of_line(Lines lines, int64_t line) {
    return line / lines.stride * lines.stride * lines.length + line % lines.stride;
}

static int64_t clamped(int64_t index, int64_t length) { return min_int64(max_int64(index, 0), length - 1); }

// The layers repeat the model's edges.
static void fill_layers(const SurveyProblem *survey, double *values) {
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const Lines lines = lines_along(survey, axis);
        const int64_t low = survey->wave.constants.low_layer[axis];
        for (int64_t line = 0; line < lines.count; line++) {
            double *first = values + start_of_line(lines, line);
            for (int64_t k = 0; k < lines.length; k++)
                first[k * lines.stride] = first[(low + clamped(k - low, survey->model_nodes[axis])) * lines.stride];
        }
    }
}

// With zeros in the layers. Returns NULL after reporting a fault, or if the arena has failed.
static double *read_model_array(const SurveyLoader *loader, const Setting *source, const char *unit,
                                const GridInput **checked) {
    const WaveLoader *medium = &loader->medium;
    const SurveyProblem *survey = loader->survey;
    GridProblem *grid = &medium->wave->grid;
    const ArrayForm form = {.axes = survey->wave.constants.is_3d ? "zyx" : "zx",
                            .most_values = (double)model_node_count(survey),
                            .quantity = {unit},
                            .is_depth = true};
    GridInput *input = open_grid_input(grid, source, form, medium->scratch, medium->faults);
    if (!input || !check_grid_input(grid, survey->model_nodes, input, medium->faults)) return NULL;
    double *values = ARENA_NEW(medium->arena, double, grid_nodes(survey));
    const int64_t nx = survey->model_nodes[AXIS_X];
    for (int64_t row = 0; values && row < model_node_count(survey) / nx; row++) {
        double *to = values + grid_row_of(survey, row) * grid->nx + survey->wave.constants.low_layer[AXIS_X];
        Error error;
        if (read_array_stream(&input->stream, row * nx, nx, to, &error)) continue;
        setting_fault(medium->faults, source, "%s", error.message);
        return NULL;
    }
    *checked = input;
    return values;
}

static bool blur_along(const SurveyLoader *loader, int axis, double deviation, double *values) {
    const Lines lines = lines_along(loader->survey, axis);
    const double nodes = deviation / loader->survey->wave.constants.spacing[axis];
    const int64_t reach = (int64_t)fmin(GAUSSIAN_REACH * nodes, (double)(lines.length - 1));
    double *weights = ARENA_NEW(loader->medium.arena, double, reach + 1),
           *old = ARENA_NEW(loader->medium.arena, double, lines.length), total = 0;
    if (!old) return false;
    for (int64_t k = 0; k <= reach; k++) total += (k ? 2 : 1) * (weights[k] = exp(-pow((double)k / nodes, 2) / 2));
    for (int64_t line = 0; reach > 0 && line < lines.count; line++) {
        double *first = values + start_of_line(lines, line);
        for (int64_t k = 0; k < lines.length; k++) old[k] = first[k * lines.stride];
        for (int64_t k = 0; k < lines.length; k++) {
            double sum = weights[0] * old[k];
            for (int64_t m = 1; m <= reach; m++)
                sum += weights[m] * (old[clamped(k - m, lines.length)] + old[clamped(k + m, lines.length)]);
            first[k * lines.stride] = sum / total;
        }
    }
    return true;
}

// It is the slowness that is blurred, since that keeps the travel times.
static bool load_speed(const SurveyLoader *loader) {
    SurveyProblem *survey = loader->survey;
    double *speed = survey->speed = ARENA_NEW(loader->medium.arena, double, grid_nodes(survey));
    if (!speed || !read_wave_start(&loader->medium, WAVE_SPEED, 0, grid_nodes(survey), speed)) return false;
    const double deviation = setting_real(loader->medium.group, "smoothing");
    if (deviation == 0) return true;
    for (int64_t node = 0; node < grid_nodes(survey); node++) speed[node] = 1 / speed[node];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (!blur_along(loader, axis, deviation, speed)) return false;
    }
    for (int64_t node = 0; node < grid_nodes(survey); node++) speed[node] = 1 / speed[node];
    fill_layers(survey, speed);
    return true;
}

// Over a free surface the density is mirrored, and beyond the other edges it is repeated.
static double inverse_root_at(const SurveyProblem *survey, int axis, const double *first, Lines lines, int64_t index) {
    const bool is_mirrored = axis == AXIS_Z && survey->wave.constants.has_free_surface;
    return 1 / first[clamped(index < 0 && is_mirrored ? -index : index, lines.length) * lines.stride];
}

// The scheme's energy is a sum over pairs of nodes, w u_i u_j (p_j - p_i)^2, where u is the inverse root density and w
// the pair's weight in the second difference. Pairs 2 and 4 apart have negative weights. By Cauchy and Schwarz the
// energy stays positive, and the scheme stable, if each pair of neighbours outweighs the longer ones that span it.
static bool is_link_stable(const SurveyProblem *survey, int axis, const double *first, Lines lines, int64_t index) {
    double stiffness = 0;
    for (int length = 1; length <= REACH; length++) {
        for (int64_t from = index - length + 1; from <= index && (length == 1 || length % 2 == 0); from++)
            stiffness += CURVATURE_WEIGHT(length) * length * inverse_root_at(survey, axis, first, lines, from) *
                         inverse_root_at(survey, axis, first, lines, from + length);
    }
    return stiffness > 0;
}

static bool add_potential_along(const SurveyLoader *loader, const Setting *source, int axis) {
    const SurveyProblem *survey = loader->survey;
    const Lines lines = lines_along(survey, axis);
    const double spacing = survey->wave.constants.spacing[axis];
    for (int64_t line = 0; line < lines.count; line++) {
        const int64_t start = start_of_line(lines, line);
        const double *first = survey->root_density + start;
        for (int64_t k = 0; k < lines.length; k++) {
            const double own = inverse_root_at(survey, axis, first, lines, k);
            double curvature = 0;
            for (int m = 1; m <= REACH; m++)
                curvature += CURVATURE_WEIGHT(m) * (inverse_root_at(survey, axis, first, lines, k - m) - own +
                                                    (inverse_root_at(survey, axis, first, lines, k + m) - own));
            survey->potential[start + k * lines.stride] += curvature / (own * spacing * spacing);
            if (is_link_stable(survey, axis, first, lines, k)) continue;
            setting_fault(loader->medium.faults, source,
                          "changes too sharply near %c = %g m for a stable run; a ratio of up to 3 is always safe, so "
                          "spread a larger one over several nodes, and use \"free_surface\" in place of air",
                          "xyz"[axis], spacing * (double)(k - survey->wave.constants.low_layer[axis]));
            return false;
        }
    }
    return true;
}

static bool load_density(const SurveyLoader *loader, const Setting *source) {
    SurveyProblem *survey = loader->survey;
    const GridInput *input = NULL;
    double *values = survey->root_density = read_model_array(loader, source, "kg/m3", &input);
    survey->potential = ARENA_NEW(loader->medium.arena, double, grid_nodes(survey));
    if (!values || !survey->potential) return false;
    if (!(input->least > 1e-12 * input->most)) {
        setting_fault(loader->medium.faults, source,
                      "gives densities from %g to %g, and they must be positive; check the type and the byte order",
                      input->least, input->most);
        return false;
    }
    fill_layers(survey, values);
    for (int64_t node = 0; node < grid_nodes(survey); node++) values[node] = sqrt(values[node] / input->most);
    for (int axis = 0; axis < AXIS_COUNT; axis += survey->wave.constants.is_3d ? 1 : 2) {
        if (!add_potential_along(loader, source, axis)) return false;
    }
    return true;
}

bool load_earth(SurveyLoader *loader) {
    SurveyProblem *survey = loader->survey;
    const Setting *group = loader->medium.group, *density = setting_find(group, "density"),
                  *reflectivity = setting_find(group, "reflectivity");
    if (!load_medium(&loader->medium)) return false;
    memcpy(survey->model_nodes, loader->medium.model_nodes, sizeof survey->model_nodes);
    if (!survey->wave.constants.is_3d && grid_nodes(survey) > INT32_MAX / 64) {
        setting_fault(loader->medium.faults, group, "a 2-D grid may have at most %d nodes", INT32_MAX / 64);
        return false;
    }
    const GridInput *input = NULL;
    if (reflectivity) survey->reflectivity = read_model_array(loader, reflectivity, "1", &input);
    return (!reflectivity || survey->reflectivity) && load_speed(loader) && (!density || load_density(loader, density));
}
