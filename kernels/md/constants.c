#include "kernels/md/constants.h"

#include "kernels/md/metric.h"
#include <math.h>

LjTerms md_lj_terms(LjCoefficients pair, bool shifts_force) {
    if (pair.epsilon == 0) return (LjTerms){0};
    const double s6 = pow(pair.sigma / pair.cutoff, 6);
    return (LjTerms){
        .sigma_squared = (FastReal)(pair.sigma * pair.sigma),
        .epsilon = (FastReal)pair.epsilon,
        .cutoff_squared = (FastReal)(pair.cutoff * pair.cutoff),
        .force_shift = (FastReal)(shifts_force ? 24 * pair.epsilon * s6 * (2 * s6 - 1) / pair.cutoff : 0),
    };
}

static PowerSwitch switch_of_power(double p, double from) {
    const double width = 1 - from;
    const double square = -p * (p + 4 - (p + 1) * from) / pow(width, 2),
                 cube = p * (p + 3 - (p + 1) * from) / pow(width, 3);
    return (PowerSwitch){.square = (FastReal)square,
                         .cube = (FastReal)cube,
                         .shift = (FastReal)(1 - square * pow(width, 3) / 3 - cube * pow(width, 4) / 4)};
}

static SwitchTerms switch_terms(const LjSwitch *given) {
    if (given->kind == SWITCH_NONE) return (SwitchTerms){0};
    const double cutoff = given->cutoff, from = given->from;
    return (SwitchTerms){.is_force_switch = given->kind == SWITCH_FORCE,
                         .per_cutoff = (FastReal)(1 / cutoff),
                         .per_cutoff_squared = (FastReal)(1 / (cutoff * cutoff)),
                         .from = (FastReal)(from / cutoff),
                         .repulsion = switch_of_power(12, from / cutoff),
                         .dispersion = switch_of_power(6, from / cutoff),
                         .from_squared = (FastReal)(from * from),
                         .per_width_squared = (FastReal)(1 / (cutoff * cutoff - from * from))};
}

static void choose_site_period(const MdModel *model, MdConstants *constants) {
    // Two atoms on a list can drift apart by one more skin before it is rebuilt.
    const double furthest = 1.01 * (sqrt((double)constants->grid.radius_squared) + model->skin);
    for (int axis = 0; axis < 3; axis++) {
        const double periods = box_width(&model->box, axis) / (2 * furthest);
        constants->site_shift[axis] = periods < 2 ? 0 : (int)floor(log2(periods));
    }
}

// The series end where their terms fall under rounding.
static Screening screening_for(const Coulomb *coulomb) {
    if (!coulomb->charge) return (Screening){0};
    const double cutoff = coulomb->cutoff, allowed = FAST_REAL_BITS == 64 ? 1e-16 : 1.5e-7;
    ScreeningSeries series = screening_series(coulomb->splitting, cutoff, SHORT_SERIES);
    const bool is_long = series.error > allowed;
    if (is_long) series = screening_series(coulomb->splitting, cutoff, LONG_SERIES);
    Screening screening = {.is_on = true,
                           .is_long = is_long,
                           .cutoff_squared = (FastReal)(cutoff * cutoff),
                           .per_square = (FastReal)(2 / (cutoff * cutoff)),
                           .splitting = (FastReal)coulomb->splitting,
                           .shift = (FastReal)(erfc(coulomb->splitting * cutoff) / cutoff)};
    for (int k = 0; k < LONG_SERIES; k++)
        screening.force[k] = (FastReal)series.force[k], screening.energy[k] = (FastReal)series.energy[k];
    return screening;
}

static PairLoop choose_loop(const MdModel *model) {
    if (model->pair_form == PAIR_EMBEDDED) return model->type_count == 1 ? LOOP_EMBEDDED : LOOP_ALLOY;
    if (model->pair_form == PAIR_CURVES) return LOOP_CURVES;
    if (model->lj_switch.kind != SWITCH_NONE) return LOOP_SWITCHED_LJ;
    if (model->coulomb.charge) return LOOP_CHARGED_LJ;
    return model->type_count == 1 && !md_is_tilted(model) && !model->shifts_force ? LOOP_PLAIN : LOOP_LJ;
}

// The box may not shrink under two cutoffs unseen.
static void limit_stretch(const MdModel *model, MdConstants *constants) {
    constants->most_stretch = 1 + md_most_stretch(model);
    for (int axis = 0; axis < 3; axis++) {
        const double width = md_is_tilted(model) ? box_least_width(&model->box) : box_width(&model->box, axis);
        constants->least_stretch[axis] = fmin(1, fmax(1 - md_most_stretch(model), 2 * model->cutoff / width));
    }
}

LangevinTerms md_langevin_terms(const Thermostat *thermostat, double dt) {
    const double loss = thermostat->kind == THERMOSTAT_LANGEVIN ? -expm1(-dt / thermostat->damping) : 0;
    const double last_thermal_energy =
        thermostat->ramp_steps > 0 ? thermostat->end_thermal_energy : thermostat->thermal_energy;
    return (LangevinTerms){.loss = (FastReal)loss,
                           .first_noise_energy = (FastReal)(loss * (2 - loss) * thermostat->thermal_energy),
                           .last_noise_energy = (FastReal)(loss * (2 - loss) * last_thermal_energy)};
}

static double measure_share(const MdModel *model) {
    const int *doubled = model->doubled;
    const Box users = box_doubled(&model->box, (int[]){-doubled[0], -doubled[1], -doubled[2]});
    return box_measure(&users) / box_volume(&model->box);
}

MdConstants md_constants_for(const MdModel *model) {
    const Thermostat *thermostat = &model->thermostat;
    const Surroundings *surroundings = &model->surroundings;
    const bool is_stirred =
        thermostat->kind == THERMOSTAT_LANGEVIN || has_bath_of_kind(surroundings, THERMOSTAT_LANGEVIN);
    const double top_speed = md_longest_move(model) / model->dt;
    MdConstants constants = {
        .grid = cell_grid_for(model),
        .box = model->box,
        .cutoff = model->cutoff,
        .loop = choose_loop(model),
        .is_many_body = model->many_body,
        .shifts_force = model->shifts_force,
        .type_count = model->type_count,
        .first_pair = model->pairs ? md_lj_terms(model->pairs[0], model->shifts_force) : (LjTerms){0},
        .lj_switch = switch_terms(&model->lj_switch),
        .screening = screening_for(&model->coulomb),
        .top_speed_squared = (Real)(top_speed * top_speed),
        .fast_dt = (FastReal)model->dt,
        .longest_move_squared = (FastReal)(md_longest_move(model) * md_longest_move(model)),
        .langevin = md_langevin_terms(thermostat, model->dt),
        .is_stirred = is_stirred,
        .sums_work = is_stirred || is_driven(surroundings),
        .changes_box = md_changes_box(model),
        .moves_bodies = md_moves_bodies(model),
        .is_steered = scales_velocities(thermostat) || has_scaling_bath(surroundings) || model->barostat.is_on,
        .is_middle = model->is_middle,
        .wants_tensors = model->wants_tensors,
        .thermostat = *thermostat,
        .barostat = model->barostat,
        .minimiser = model->minimiser,
        .dt = model->dt,
        .uniform_virial = model->uniform_virial,
        .deformation = model->deformation,
        .doubled = {model->doubled[0], model->doubled[1], model->doubled[2]},
        .own_count = (uint32_t)md_own_count(model),
        .own_share = (double)md_own_count(model) / (double)model->atom_count,
        .measure_share = measure_share(model),
    };
    choose_site_period(model, &constants);
    limit_stretch(model, &constants);
    constants.stale_move = sqrt(fmax(0, (double)constants.grid.stale_move_squared));
    constants.metric = metric_for(&constants, model->box.edges);
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        constants.drift[k] = (Real)(0x1p64 * model->dt * constants.metric.inverse[k]);
    for (int k = 0; k < 3; k++) {
        constants.pair_weight[k] = (FastReal)model->topology.pair_weight[k];
        constants.coulomb_weight[k] = (FastReal)model->topology.coulomb_weight[k];
    }
    return constants;
}
