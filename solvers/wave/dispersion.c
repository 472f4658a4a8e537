// How far the time step and the grid distort a wave, and so which of them a deck may have.
//
// Both give each frequency a slightly wrong speed, so the error grows with the time that a wave travels. Errors here
// are L2 norms over a trace, as a share of the trace's own.
#include "solvers/wave/parts.h"

#define DEFAULT_STEP_ERROR 0.015
#define NOTED_ERROR 0.02

// A Ricker wavelet of peak frequency f0 has nothing above this multiple of it.
#define RICKER_BAND 4.0
enum { SPECTRUM_SAMPLES = 200 };

static double highest_frequency(const WaveProblem *wave) {
    double frequency = 0;
    for (int64_t k = 0; k < wave->constants.source_count; k++) frequency = fmax(frequency, wave->sources[k].frequency);
    return frequency;
}

// Far from the source, at `ratio` times its peak frequency. Spreading in 2-D takes one power of the frequency.
static double ricker_power(const WaveProblem *wave, double ratio) {
    return pow(ratio, wave->constants.is_3d ? 4 : 3) * exp(-2 * ratio * ratio);
}

// The sixth root of the mean of omega^6 over the power spectrum, for the sources or the starting pressure (rad/s).
static double dispersive_frequency(const WaveLoader *loader) {
    const double ricker_moment = loader->wave->constants.is_3d ? 315.0 / 64 : 3; // of ricker_power
    return fmax(loader->initial_frequency, 2 * M_PI * highest_frequency(loader->wave) * pow(ricker_moment, 1.0 / 6));
}

// The longest that a wave stays in the model. Walls, or a speed that varies, can keep it for ever.
static double longest_stay(const WaveLoader *loader) {
    const WaveConstants *constants = &loader->wave->constants;
    if (constants->high_layer[AXIS_X] == 0 || loader->least_speed < loader->wave->most_speed) return INFINITY;
    double diagonal = 0;
    for (int axis = 0; axis < AXIS_COUNT; axis += constants->is_3d ? 1 : 2) {
        const double crossings = axis == AXIS_Z && constants->has_free_surface ? 2 : 1;
        diagonal = hypot(diagonal, crossings * (double)loader->model_nodes[axis] * constants->spacing[axis]);
    }
    return diagonal / loader->least_speed;
}

// How long the first wave travels before the run ends. It is at least a period, which any wave takes to form.
static double travel_time(const WaveLoader *loader, double end_time) {
    const WaveProblem *wave = loader->wave;
    double start = loader->initial_frequency > 0 ? 0 : INFINITY;
    for (int64_t k = 0; k < wave->constants.source_count; k++) start = fmin(start, wave->sources[k].delay);
    return fmax(fmin(end_time - start, longest_stay(loader)), 2 * M_PI / dispersive_frequency(loader));
}

// The second difference in time advances the phase by omega^3 dt^2 / 24 a second.
static double step_within(const WaveLoader *loader, double error, double travel) {
    return sqrt(24 * error / (pow(dispersive_frequency(loader), 3) * travel));
}

double accurate_wave_dt(const WaveLoader *loader) {
    const double frequency = dispersive_frequency(loader);
    if (frequency == 0) return 0;
    const Setting *end_time = setting_find(loader->group, "end_time");
    // Where it can be, the step is the same for any number of steps, so that such a run can be extended.
    if (end_time || isfinite(longest_stay(loader)))
        return step_within(loader, DEFAULT_STEP_ERROR, travel_time(loader, end_time ? end_time->real : INFINITY));
    const double steps = fmax(1, (double)setting_integer(loader->group, "steps"));
    return fmin(cbrt(24 * DEFAULT_STEP_ERROR / steps) / frequency,
                step_within(loader, DEFAULT_STEP_ERROR, travel_time(loader, 0)));
}

// The speed at which a wave gathers the model's mean error, which goes with the eighth power of the slowness.
static bool find_dispersive_speed(const WaveLoader *loader, double *speed) {
    const GridProblem *grid = &loader->wave->grid;
    double sum = 0, speeds[LONGEST_PIECE];
    for (int64_t first = 0; first < grid->problem.site_count; first += LONGEST_PIECE) {
        const int64_t count = min_int64(LONGEST_PIECE, grid->problem.site_count - first);
        if (!read_wave_start(loader, WAVE_SPEED, first, count, speeds)) return false;
        for (int64_t k = 0; k < count; k++) {
            const double slowness = loader->least_speed / speeds[k], squared = slowness * slowness;
            sum += squared * squared * squared * squared;
        }
    }
    *speed = loader->least_speed / pow(sum / (double)grid->problem.site_count, 1.0 / 8);
    return true;
}

// Of a wave along an axis, whose phase changes by `angle` from node to node: its speed over the true one.
static double speed_ratio(double angle) {
    double symbol = 0;
    for (int offset = 1; offset <= REACH; offset++)
        symbol += 4 * CURVATURE_WEIGHT(offset) * pow(sin(offset * angle / 2), 2);
    return sqrt(symbol) / angle;
}

// For a wavelet with this many nodes to its peak wavelength, after it has gone `periods` of them. A frequency that is
// a quarter of a turn out, or that the grid cannot hold, is wholly wrong.
static double grid_error(const WaveProblem *wave, double nodes, double periods) {
    double error = 0, power = 0;
    for (int k = 1; k <= SPECTRUM_SAMPLES; k++) {
        const double ratio = RICKER_BAND * k / SPECTRUM_SAMPLES, angle = 2 * M_PI * ratio / nodes;
        const double lag = angle < M_PI ? 2 * M_PI * ratio * periods * fabs(1 - speed_ratio(angle)) : INFINITY;
        error += ricker_power(wave, ratio) * 2 * (1 - cos(fmin(lag, M_PI / 2)));
        power += ricker_power(wave, ratio);
    }
    return sqrt(error / power);
}

static bool check_grid(const WaveLoader *loader, double travel) {
    const WaveProblem *wave = loader->wave;
    const double *spacing = wave->constants.spacing, frequency = highest_frequency(wave);
    const double coarsest = fmax(fmax(spacing[AXIS_X], spacing[AXIS_Z]), wave->constants.is_3d ? spacing[AXIS_Y] : 0);
    double speed = 0;
    if (!find_dispersive_speed(loader, &speed)) return false;
    const double wavelength = speed / frequency, error = grid_error(wave, wavelength / coarsest, travel * frequency),
                 limit = setting_real(loader->group, "dispersion_limit");
    if (error <= fmin(limit, NOTED_ERROR)) return true;
    double enough = coarsest;
    while (enough > 1e-6 * wavelength &&
           grid_error(wave, wavelength / enough, travel * frequency) > 0.9 * fmin(limit, NOTED_ERROR))
        enough *= 0.97;
    if (error <= limit) {
        setting_note(loader->group,
                     "the grid distorts the farthest waves by about %.0f%%; a spacing of %.3g m keeps that under %g%%",
                     100 * error, enough, 100 * NOTED_ERROR);
        return true;
    }
    setting_fault(
        loader->faults, setting_find(loader->group, "spacing"),
        "is too coarse to carry the source: waves of %g Hz are %.3g m long, and would be %.0f%% wrong after "
        "%.3g s; %suse a spacing of %.3g m or a lower frequency, or raise \"dispersion_limit\"",
        frequency, wavelength, 100 * fmin(error, 1), travel,
        wave->most_speed < 20 ? "if the speeds are in km/s, add scale = 1000 to the velocity; otherwise " : "", enough);
    return false;
}

bool check_dispersion(const WaveLoader *loader) {
    const WaveProblem *wave = loader->wave;
    if (dispersive_frequency(loader) == 0 || wave->grid.problem.step_count == 0) return true;
    const double travel = travel_time(loader, wave->grid.clock.end_time), dt = wave->grid.clock.dt;
    if (wave->constants.source_count > 0 && !check_grid(loader, travel)) return false;
    const double error = pow(dt / step_within(loader, 1, travel), 2);
    // Under defaults edition 1, the default step was chosen for stability and not for accuracy.
    if (setting_integer(loader->group->parent, DEFAULTS_KEY) == 1 &&
        error > setting_real(loader->group, "dispersion_limit"))
        loader->wave->grid.problem.wrong_because = arena_format(
            loader->arena,
            "dt = %.3g s distorts the farthest waves by about %.0f%%; run it again with --force, and remove any \"dt\"",
            dt, 100 * fmin(error, 1));
    if (error > NOTED_ERROR)
        setting_note(
            loader->group,
            "dt = %.3g s distorts the farthest waves by about %.0f%%; without \"dt\", the step is %.3g s or less", dt,
            100 * fmin(error, 1), accurate_wave_dt(loader));
    return true;
}
