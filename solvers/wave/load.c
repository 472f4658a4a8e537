#include "solvers/wave/parts.h"

#include <inttypes.h>

// What the second difference multiplies the shortest wave by: the sum of its weights' magnitudes.
#define LARGEST_CURVATURE (2048.0 / 315)

DEFINE_KERNEL_FAMILY(wave)

// Marks the sources' peaks as events, so that validation windows cover them.
static void mark_shots(WaveProblem *wave) {
    Problem *problem = &wave->grid.problem;
    const int64_t count = wave->constants.source_count;
    for (int64_t k = 0; count > 0 && k < MAX_EVENTS; k++) {
        const double step = wave->sources[(count - 1) * k / (MAX_EVENTS - 1)].delay / wave->grid.clock.dt;
        if (step < (double)problem->step_count) problem->event_steps[problem->event_count++] = (int64_t)step;
    }
}

void count_wave_work(WaveProblem *wave) {
    GridProblem *grid = &wave->grid;
    double in_layers = 0; // the share of the nodes, counted once for each axis
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        in_layers += (double)(wave->constants.low_layer[axis] + wave->constants.high_layer[axis]) /
                     (double)grid->axes[axis].length;
    grid->bytes_per_cell = (4 + 4 * in_layers) * (double)element_size(grid->type);
    grid->operations_per_cell = (wave->constants.is_3d ? 34 : 26) + 32 * in_layers;
}

// The PML memory variables need no ghosts: those of x and y are read within a level, and the layers along z are not
// cut.
static void declare_reads(WaveProblem *wave, Arena *arena) {
    GridProblem *grid = &wave->grid;
    const int receiver_reach = wave->constants.receiver_count > 0 ? FOOTPRINT_WIDTH - 1 : 0;
    grid->plan.split.uncut_ends[0] = wave->constants.low_layer[AXIS_Z];
    grid->plan.split.uncut_ends[1] = wave->constants.high_layer[AXIS_Z];
    grid_add_read(grid, 0, WAVE_EVEN, WAVE_ODD, (int)max_int64(REACH, receiver_reach), arena);
    grid_add_read(grid, PASS_FINISH_STEPS, WAVE_EVEN, WAVE_ODD, receiver_reach, arena);
    grid_add_read(grid, PASS_QUANTITIES, WAVE_EVEN, WAVE_ODD, 0, arena);
}

double highest_grid_frequency(const WaveProblem *wave) {
    double curvature = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis += wave->constants.is_3d ? 1 : 2)
        curvature += LARGEST_CURVATURE / pow(wave->constants.spacing[axis], 2);
    return wave->most_speed * sqrt(curvature);
}

static bool load(WaveLoader *loader) {
    WaveProblem *wave = loader->wave;
    GridProblem *grid = &wave->grid;
    if (!load_medium(loader) || !load_sources(loader) || !measure_initial_pressure(loader)) return false;
    const ClockRule rule = {
        .limit = 2 / highest_grid_frequency(wave), .ending = ENDS_AFTER, .accurate_dt = accurate_wave_dt(loader)};
    if (!load_clock(loader->group, rule, loader->arena, loader->faults, &grid->problem, &grid->clock) ||
        !check_dispersion(loader) || !release_from_rest(loader))
        return false;

    grid_add_array(grid, "p", "Pa", ROLE_OUTPUT | ROLE_STATE, held_in(WAVE_EVEN, WAVE_ODD));
    grid_add_array(grid, "p_old", "Pa", ROLE_EXTRA | ROLE_STATE, held_in(WAVE_ODD, WAVE_EVEN));
    if (!load_layers(loader) || !load_receivers(loader)) return false;
    grid_add_array(grid, "velocity", "m s-1", ROLE_EXTRA, held_in(WAVE_SPEED, WAVE_SPEED));
    grid_add_shaped_field(grid, WAVE_ZEROS, grid->nx, 1, 1, FIELD_REPLICATED);
    declare_reads(wave, loader->arena);
    grid_add_total(grid, "p_min", "Pa", (Total){.quantity = WAVE_PRESSURE, .statistic = STATISTIC_LEAST, .factor = 1});
    grid_add_total(grid, "p_max", "Pa", (Total){.quantity = WAVE_PRESSURE, .statistic = STATISTIC_MOST, .factor = 1});
    grid_add_total(grid, "p_mean_square", "Pa2",
                   (Total){.quantity = WAVE_SQUARED_PRESSURE, .statistic = STATISTIC_MEAN, .factor = 1});
    mark_shots(wave);
    count_wave_work(wave);
    grid->problem.headline =
        arena_format(loader->arena, "%s nodes%s, %" PRId64 " steps of %.4g s", grid_size_text(grid).text,
                     wave->constants.high_layer[AXIS_X] ? " with the absorbing layer" : "", grid->problem.step_count,
                     grid->clock.dt);
    return true;
}

bool begin_wave(WaveProblem *wave, Precision precision, Arena *arena) {
    wave->grid = (GridProblem){
        .problem.precision = precision, .constants = &wave->constants, .kernels = wave_kernels(precision)};
    return grid_begin(&wave->grid, WAVE_FIELD_COUNT, arena);
}

Problem *wave_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    WaveProblem *wave = ARENA_NEW(arena, WaveProblem, 1);
    if (!wave || !begin_wave(wave, precision, arena)) return NULL;
    wave->grid.problem.variant = (int)setting_integer(group, "variant");
    Arena scratch = {0};
    WaveLoader loader = {group, wave, arena, &scratch, faults};
    Problem *problem = load(&loader) ? grid_finish(&wave->grid, group, faults) : NULL;
    arena_free(&scratch);
    return problem;
}
