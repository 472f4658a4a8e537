#include "kernels/md/outside_terms.h"

#include "kernels/runtime/basics.h"

static WallTerms wall_terms(const MdModel *model, const Wall *wall, int64_t half_height) {
    const double unit = 0x1p-64 * model->box.edges[wall->axis];
    const double position = wall->position - model->box.origin[wall->axis] - unit * (double)half_height;
    WallTerms terms = {.atoms = wall->atoms, .axis = wall->axis, .side = wall->side, .reflects = wall->reflects};
    if (wall->reflects) {
        // Rounding must not put a wall that is on a face beyond it.
        terms.height = min_int64(max_int64((int64_t)(position / unit), -half_height), half_height - 1);
        return terms;
    }
    const double s3 = pow(wall->sigma / wall->cutoff, 3);
    terms.unit = unit;
    terms.position = position;
    terms.epsilon = (FastReal)wall->epsilon;
    terms.sigma = (FastReal)wall->sigma;
    terms.cutoff = (FastReal)wall->cutoff;
    terms.energy_at_cutoff = (FastReal)(wall->epsilon * s3 * (2.0 / 15 * s3 * s3 - 1));
    return terms;
}

static VectorTerms vector_terms(const GroupVector *given) {
    return (VectorTerms){
        .atoms = given->atoms,
        .vector = {(FastReal)given->vector[0], (FastReal)given->vector[1], (FastReal)given->vector[2]}};
}

OutsideTerms md_outside_terms(const MdModel *model) {
    const Surroundings *given = &model->surroundings;
    OutsideTerms terms = {.wall_count = given->wall_count,
                          .force_count = given->force_count,
                          .held_group_count = given->held_group_count,
                          .bath_count = given->bath_count};
    for (int axis = 0; axis < 3; axis++) {
        terms.held[axis] = given->held[axis];
        if (model->box.is_open[axis]) terms.half_height[axis] = INT64_C(1) << (63 - model->doubled[axis]);
    }
    for (int w = 0; w < given->wall_count; w++)
        terms.walls[w] = wall_terms(model, &given->walls[w], terms.half_height[given->walls[w].axis]);
    for (int k = 0; k < given->force_count; k++) terms.forces[k] = vector_terms(&given->forces[k]);
    for (int k = 0; k < given->held_group_count; k++) terms.held_groups[k] = vector_terms(&given->held_groups[k]);
    for (int b = 0; b < given->bath_count; b++) {
        terms.baths[b] = (BathTerms){.given = given->baths[b],
                                     .langevin = md_langevin_terms(&given->baths[b].thermostat, model->dt)};
    }
    return terms;
}
