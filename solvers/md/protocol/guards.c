// What a thermostat and a barostat must achieve. The bounds are wide, so that no short, small or ramped run that works
// as it should can break them.
#include "solvers/md/parts.h"

#include "kernels/md/piston.h"

// In damping times.
#define SHORTEST_WINDOW 10.0

// A mean temperature may be off by this factor, beside its fluctuations and the heat that is still flowing.
#define TEMPERATURE_SLACK 1.1

// Of its target. Rounding alone moves a crystal at rest by far less.
#define LEAST_SIGN_OF_MOTION 1e-9

// No condensed phase expands by this factor.
#define MAX_EXPANSION 30.0

// The temperature of one canonical state over its mean, `deviations` into its tail (Wilson and Hilferty).
static double fluctuation(double freedoms, double deviations) {
    const double variance = 2 / (9 * freedoms);
    return pow(fmax(0, 1 - variance + deviations * sqrt(variance)), 3);
}

// What freezing, condensing or being compressed could release, for each degree of freedom.
static double latent_energy(const MdProblem *md, const Barostat *barostat) {
    const double *pressure = barostat->pressure;
    const double work = fmax(pressure[0], fmax(pressure[1], fmax(pressure[2], 0))) * box_measure(&md->model.box);
    return 2 * (md->model.energy_scale + (fabs(md->self_energy) + work) / (double)md->atoms.count);
}

static void add_temperature_guard(MdProblem *md, const MdStage *stage, int observable, Arena *arena, int64_t first_step,
                                  double least, double most, const char *meaning) {
    const Guard guard = {.observable = md->place_of_observable[observable],
                         .least = least / md->units->boltzmann,
                         .most = most / md->units->boltzmann,
                         .meaning = meaning,
                         .is_on_mean = true,
                         .first_step = first_step,
                         .last_step = stage->last_step};
    problem_add_guard(&md->problem, guard, arena);
}

static void guard_temperature(MdProblem *md, const MdStage *stage, const Thermostat *thermostat, int observable,
                              Arena *arena) {
    if (thermostat->kind == THERMOSTAT_NONE || thermostat->kind == THERMOSTAT_BY_GROUP) return;
    const bool is_chain = thermostat->kind == THERMOSTAT_NOSE_HOOVER;
    const double freedoms = thermostat->degrees_of_freedom, steps = (double)(stage->last_step - stage->first_step);
    // In steps. Far from the target, a chain's second link holds back its first, and more so in a large system.
    const double damping = fmax(thermostat->interval, thermostat->damping / stage->dt),
                 response = damping * (is_chain ? pow(freedoms, 0.2) : 1);
    const double settling = 5 * damping + 6 * response, window = floor(fmin(steps / 2, steps - settling));
    if (window < SHORTEST_WINDOW * damping) {
        if (scales_velocities(thermostat) && stage == md->stages && steps > 0 &&
            twice_kinetic_energy(&md->atoms, &md->model) == 0) {
            add_temperature_guard(
                md, stage, observable, arena, 1, LEAST_SIGN_OF_MOTION * thermostat->thermal_energy, INFINITY,
                is_chain ? "Nose-Hoover cannot heat atoms that are at rest; set md.atoms.temperature above 0"
                         : "v_rescale cannot heat atoms that are at rest; set md.atoms.temperature above 0");
        }
        return;
    }
    const int64_t first_step = stage->last_step - (int64_t)window + 1;
    const double early = thermal_energy_at(thermostat, max_int64(stage->first_step, first_step - (int64_t)settling)),
                 late = thermal_energy_at(thermostat, stage->last_step);
    const double lag = response / window, slack = TEMPERATURE_SLACK * (1 + 3 * lag) * (1 + 3 / freedoms);
    add_temperature_guard(
        md, stage, observable, arena, first_step, fmin(early, late) * fluctuation(freedoms, -6) / slack,
        fmax(early, late) * fluctuation(freedoms, 6) * slack + lag * latent_energy(md, &stage->barostat),
        arena_format(arena, "the thermostat has not reached its target of %g; %s", late / md->units->boltzmann,
                     is_chain ? "Nose-Hoover only scales the velocities that there are, so draw them at about that "
                                "temperature, or use style = \"langevin\""
                              : "lower its damping or md.dt, or relax the start"));
}

static double least_pressure(const Barostat *barostat) {
    double least = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        if (barostat->moves[axis]) least = fmin(least, barostat->pressure[axis]);
    }
    return least;
}

// The mean pressure misses its target only while the box keeps moving. That goes on for ever if a gas, or a sample that
// has torn, is asked for no pressure or for a tension.
static void guard_volume(MdProblem *md, const MdStage *stage, Arena *arena) {
    if (least_pressure(&stage->barostat) > 0 || stage->last_step == 0) return;
    double volume = box_measure(&md->model.box);
    for (const MdStage *earlier = md->stages; earlier < stage; earlier++) {
        const double pressure = least_pressure(&earlier->barostat);
        const double hottest = fmax(earlier->thermostat.thermal_energy, earlier->thermostat.end_thermal_energy);
        if (pressure > 0) volume = fmax(volume, (double)md->atoms.count * hottest / pressure); // of an ideal gas
    }
    const Guard guard = {.observable = md->place_of_observable[MD_VOLUME],
                         .least = 0,
                         .most = MAX_EXPANSION * volume,
                         .meaning =
                             "the sample has boiled or torn, and no volume gives the barostat's pressure; raise that "
                             "above 0, or lower the temperature",
                         .first_step = stage->first_step + 1,
                         .last_step = stage->last_step};
    problem_add_guard(&md->problem, guard, arena);
}

void md_describe_guards(MdProblem *md, int stage, Arena *arena) {
    const MdStage *own = &md->stages[stage];
    guard_temperature(md, own, &own->thermostat, MD_TEMPERATURE, arena);
    for (int b = 0; b < own->surroundings.bath_count; b++)
        guard_temperature(md, own, &own->surroundings.baths[b].thermostat, MD_BATH_TEMPERATURE + b, arena);
    if (own->barostat.is_on) guard_volume(md, own, arena);
}
