#include "kernels/md/constants.h"

#include <math.h>

static LjTerms lj_terms(LjCoefficients pair, bool shifts_force) {
    if (pair.epsilon == 0) return (LjTerms){0};
    const double s6 = pow(pair.sigma / pair.cutoff, 6);
    return (LjTerms){
        .sigma_squared = (FastReal)(pair.sigma * pair.sigma),
        .epsilon = (FastReal)pair.epsilon,
        .cutoff_squared = (FastReal)(pair.cutoff * pair.cutoff),
        .force_shift = (FastReal)(shifts_force ? 24 * pair.epsilon * s6 * (2 * s6 - 1) / pair.cutoff : 0),
    };
}

static void choose_site_period(const MdModel *model, MdConstants *constants) {
    // Two atoms on a list can drift apart by one more skin before it is rebuilt.
    const double furthest = 1.01 * (sqrt((double)constants->grid.radius_squared) + model->skin);
    for (int axis = 0; axis < 3; axis++) {
        const double periods = box_width(&model->box, axis) / (2 * furthest);
        constants->site_shift[axis] = periods < 2 ? 0 : (int)floor(log2(periods));
    }
    static const int edge_of_entry[TRIANGLE_SIZE] = {0, 1, 2, 1, 2, 2};
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        const int bits = SITE_BITS + constants->site_shift[edge_of_entry[k]];
        constants->site_scale[k] = (FastReal)ldexp(model->box.edges[k], -bits);
    }
}

MdConstants md_constants_for(const MdModel *model, LjTerms *pairs, TypeTerms *types) {
    const Thermostat *thermostat = &model->thermostat;
    const bool is_langevin = thermostat->kind == THERMOSTAT_LANGEVIN;
    const double top_speed = md_longest_move(model) / model->dt;
    MdConstants constants = {
        .grid = cell_grid_for(model),
        .box = model->box,
        .is_plain = model->type_count == 1 && !box_is_tilted(&model->box) && !model->shifts_force,
        .shifts_force = model->shifts_force,
        .type_count = model->type_count,
        .first_pair = lj_terms(model->pairs[0], model->shifts_force),
        .top_speed_squared = (Real)(top_speed * top_speed),
        .langevin_loss = (Real)(is_langevin ? -expm1(-model->dt / thermostat->damping) : 0),
        .thermostat = *thermostat,
        .dt = model->dt,
    };
    choose_site_period(model, &constants);
    box_inverse(&model->box, constants.inverse_edges);
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        constants.drift[k] = (Real)(0x1p64 * model->dt * constants.inverse_edges[k]);
    }

    for (int k = 0; k < model->type_count * model->type_count; k++) {
        pairs[k] = lj_terms(model->pairs[k], model->shifts_force);
    }
    const double share_renewed = is_langevin ? -expm1(-2 * model->dt / thermostat->damping) : 0;
    for (int type = 0; type < model->type_count; type++) {
        const double inertia = model->inertia[type];
        types[type] = (TypeTerms){
            .half_kick = (Real)(0.5 * model->dt / inertia),
            .noise = (Real)sqrt(share_renewed * thermostat->thermal_energy / inertia),
            .inertia = inertia,
        };
    }
    return constants;
}
