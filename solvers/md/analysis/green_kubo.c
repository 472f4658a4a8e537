// The shear viscosity and the thermal conductivity, as integrals that the driver takes over the series:
//
//     eta = V / (kB T) int <P_xy(0) P_xy(t)> dt,    kappa = 1 / (V kB T^2) int <J_x(0) J_x(t)> dt
#include "solvers/md/analysis/transport.h"

#include "solvers/correlation.h"
#include <string.h>

// At a usual time step, a liquid's stress then keeps about three quarters of its correlation from one row to the next.
#define STEPS_BETWEEN_ROWS 5

const Key md_green_kubo_keys[] = {
    {"viscosity", KEY_BOOL, .help = "The shear viscosity, from the pressure tensor.", .default_value = "false"},
    {"conductivity", KEY_BOOL, .help = "The thermal conductivity, from the heat flux.", .default_value = "false"},
    {"by_axis", KEY_BOOL, .help = "Also give the conductivity along each of x, y and z.", .default_value = "false",
     .reach = REACH_END},
    {"lag", KEY_REAL, .help = "The time up to which the correlations are integrated. They must have died out by then.",
     .is_required = true, .range = POSITIVE, .reach = REACH_END},
    {0},
};

// What a coefficient in the deck's own units is reported in.
typedef struct {
    const char *system, *viscosity, *conductivity;
    double of_pressure_time, of_energy_per_length_time; // the second is also per temperature
} TransportUnits;

static const TransportUnits transport_units[] = {
    {"lj", "epsilon tau sigma-3", "kB sigma-1 tau-1", 1, 1},
    {"metal", "mPa s", "W m-1 K-1", 1e5 * 1e-12 * 1e3, 1.602176634e-19 / (1e-10 * 1e-12)},
    {"real", "mPa s", "W m-1 K-1", 101325 * 1e-15 * 1e3, 4184 / 6.02214076e23 / (1e-10 * 1e-15)},
};

// NULL if the stage is in equilibrium, with dynamics of its own.
static const char *why_unfit(const MdProblem *md, int index) {
    const MdStage *stage = &md->stages[index];
    const StageInfo *info = &md->problem.stages[index];
    const MdModel model = md_model_of_stage(md, index, md->model.box.edges);
    const bool is_ramped = stage->thermostat.ramp_steps > info->settling_steps;
    if (stage->minimiser.is_on) return "minimises";
    if (stage->thermostat.kind == THERMOSTAT_LANGEVIN || has_bath_of_kind(&model.surroundings, THERMOSTAT_LANGEVIN))
        return "has Langevin friction, which changes the correlations; use nose_hoover, v_rescale or no thermostat";
    if (is_ramped || model.deformation.is_on || is_driven(&model.surroundings) || has_scaling_bath(&model.surroundings))
        return "is driven from outside by a ramp, a deformation, a force or a group's thermostat";
    return NULL;
}

static bool is_long_enough(const MdProblem *md, int index, double lag) {
    const StageInfo *info = &md->problem.stages[index];
    const double time = (double)(info->last_step - info->first_step - info->settling_steps) * md->stages[index].dt;
    return time >= 2 * lag * md->problem.block_count;
}

// A run that is only too short is not refused, since it may be a trial, or be extended.
static bool choose_stages(const Setting *group, const MdProblem *md, Correlation *correlation, Faults *faults) {
    const char *why = "is missing"; // these two end as the last stage's
    bool is_measured = false, has_fit_stage = false;
    for (int k = 0; k < md->stage_count; k++) {
        why = why_unfit(md, k);
        has_fit_stage |= !why;
        is_measured = correlation->is_in_stage[k] = !why && is_long_enough(md, k, correlation->longest_lag);
    }
    if (!has_fit_stage) setting_fault(faults, group, "has no stage to measure in: the last one %s", why);
    if (has_fit_stage && !is_measured)
        setting_note(group, "the last stage gets no Green-Kubo integrals, because it %s",
                     why ? why : "is too short for each of its blocks to last two lags; lengthen it, or lower the lag");
    return has_fit_stage;
}

// Without a barostat the volume is no observable.
static void scale_by(const MdProblem *md, double volume_power, double temperature_power, Correlation *correlation) {
    const int volume = md->place_of_observable[MD_VOLUME];
    correlation->factor *= (volume < 0 ? pow(box_volume(&md->model.box), volume_power) : 1) / md->units->boltzmann;
    correlation->scales[0].observable = volume, correlation->scales[0].power = volume_power;
    correlation->scales[1].observable = MD_TEMPERATURE, correlation->scales[1].power = temperature_power;
}

static void add_viscosity(MdProblem *md, const TransportUnits *units, Correlation correlation, Arena *arena) {
    correlation.name = "viscosity", correlation.unit = units->viscosity;
    correlation.first_observable = md->place_of_observable[MD_PRESSURE_XY];
    correlation.factor = units->of_pressure_time / md->units->pressure_of_energy_density;
    scale_by(md, 1, -1, &correlation);
    problem_add_correlation(&md->problem, correlation, arena);
}

static void add_conductivity(MdProblem *md, const TransportUnits *units, Correlation correlation, bool is_by_axis,
                             Arena *arena) {
    correlation.name = "thermal_conductivity", correlation.unit = units->conductivity;
    correlation.first_observable = transport_of(md)->flux_place + CONDUCTED_FLUX;
    correlation.factor = units->of_energy_per_length_time;
    scale_by(md, -1, -2, &correlation);
    problem_add_correlation(&md->problem, correlation, arena);
    correlation.observable_count = 1;
    for (int axis = 0; is_by_axis && axis < 3; axis++, correlation.first_observable++) {
        correlation.name = arena_format(arena, "thermal_conductivity_%c", "xyz"[axis]);
        problem_add_correlation(&md->problem, correlation, arena);
    }
}

bool md_load_green_kubo(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    const Setting *group = setting_find(md_group, "analysis.green_kubo");
    if (!group) return true;
    const bool has_viscosity = setting_integer(group, "viscosity"),
               has_conductivity = setting_integer(group, "conductivity");
    const char *refusal =
        !has_viscosity && !has_conductivity ? "asks for nothing; add viscosity = true or conductivity = true"
        : box_has_open_axis(&md->model.box)
            ? "needs a box that is periodic in three dimensions, since it takes the box's volume for the material's"
            : NULL;
    if (refusal) setting_fault(faults, group, "%s", refusal);
    Correlation correlation = {.observable_count = 3, .longest_lag = setting_real(group, "lag")};
    if (refusal || !choose_stages(group, md, &correlation, faults)) return false;
    const TransportUnits *units = transport_units;
    while (strcmp(units->system, md->units->name) != 0) units++;
    if (has_viscosity) add_viscosity(md, units, correlation, arena);
    if (has_conductivity) add_conductivity(md, units, correlation, setting_integer(group, "by_axis"), arena);
    Setting *output = setting_find(md_group->parent, "output");
    if (output && output->is_valid) setting_real_or(arena, output, "thermo_every", STEPS_BETWEEN_ROWS);
    return true;
}
