// Stages and their clock, and the translation between the solver table's states and an MdState.
#include "solvers/md/md.h"

#include "solvers/md/protocol/deformation.h"
#include <string.h>

int md_stage_at(const MdProblem *md, int64_t step) {
    int stage = 0;
    while (stage + 1 < md->stage_count && step > md->stages[stage].last_step) stage++;
    return stage;
}

MdModel md_model_of_stage(const MdProblem *md, int stage, const double edges[TRIANGLE_SIZE]) {
    const MdStage *own = &md->stages[stage];
    MdModel model = md->model;
    memcpy(model.box.edges, edges, sizeof model.box.edges);
    model.deformation = own->deformation;
    model.surroundings = own->surroundings;
    model.skin = md_skin_that_fits(&model);
    model.dt = own->dt;
    model.is_middle = own->is_middle;
    model.thermostat = own->thermostat;
    model.barostat = own->barostat;
    model.minimiser = own->minimiser;
    model.topology.bonded[BONDED_RESTRAINT] = own->restraints;
    return model;
}

int64_t md_step_of_goal(const MdProblem *md, Moment goal) {
    const MdStage *stage = md->stages;
    while (stage + 1 < md->stages + md->stage_count && goal.time > stage[1].first_time) stage++;
    return stage->first_step +
           step_of_goal((Moment){.step = goal.step - stage->first_step, .time = goal.time - stage->first_time},
                        stage->dt);
}

Arrival md_arrival_at(const MdProblem *md, int64_t step) {
    const MdStage *stage = &md->stages[md_stage_at(md, step)];
    Arrival arrival = arrival_at(&md->problem, step, stage->dt);
    arrival.moment.time = stage->first_time + (double)(step - stage->first_step) * stage->dt;
    if (step == stage->last_step && step < md->problem.step_count) arrival.stop = STOPPED_AT_STAGE_END;
    return arrival;
}

void md_stage_velocities(const MdProblem *md, int stage, double *velocities) {
    Atoms atoms = md->atoms;
    atoms.velocity = velocities;
    MdModel model = md->model;
    model.thermostat = md->stages[stage].thermostat;
    draw_velocities(&atoms, &model, md->stages[stage].start_thermal_energy, md->stages[stage].seed);
}

MdState md_start_state(const MdProblem *md) {
    MdState state = {.position = md->atoms.position, .image = md->atoms.image, .velocity = md->atoms.velocity};
    memcpy(state.edges, md->atoms.box.edges, sizeof state.edges);
    memcpy(state.origin, md->atoms.box.origin, sizeof state.origin);
    state.deformation = md_begin_deformation(md->stages, state.origin, state.edges);
    return state;
}

MdState md_unpack_state(const MdProblem *md, const State *state) {
    void *const *arrays = state->arrays;
    MdState unpacked = md_start_state(md);
    unpacked.step = state->step;
    unpacked.position = arrays[MD_POSITION];
    unpacked.image = arrays[MD_IMAGE];
    unpacked.velocity = arrays[MD_VELOCITY];
    unpacked.thermostat = *(const ThermostatState *)arrays[MD_THERMOSTAT];
    if (arrays[MD_BAROSTAT]) unpacked.barostat = *(const BarostatState *)arrays[MD_BAROSTAT];
    if (arrays[MD_MINIMISER]) unpacked.minimiser = *(const MinimiserState *)arrays[MD_MINIMISER];
    if (arrays[MD_BATHS])
        memcpy(unpacked.baths, arrays[MD_BATHS], (size_t)md->model.surroundings.bath_count * sizeof *unpacked.baths);
    if (arrays[MD_DEFORMATION]) unpacked.deformation = *(const DeformationState *)arrays[MD_DEFORMATION];
    if (arrays[MD_BOX_ORIGIN]) memcpy(unpacked.origin, arrays[MD_BOX_ORIGIN], sizeof unpacked.origin);
    const double *e = arrays[MD_BOX_EDGES];
    if (e) memcpy(unpacked.edges, (double[]){e[0], e[4], e[8], e[3], e[6], e[7]}, sizeof unpacked.edges);
    for (int k = 0; k < EXACT_FIELD_COUNT; k++) unpacked.exact[k] = arrays[MD_ANCHOR + k];
    return unpacked;
}

void md_read_global(const MdProblem *md, const MdState *state, int array, int64_t first_row, int64_t row_count,
                    void *values) {
    const double *e = state->edges;
    const double vectors[9] = {e[BOX_LX], 0, 0, e[BOX_XY], e[BOX_LY], 0, e[BOX_XZ], e[BOX_YZ], e[BOX_LZ]};
    const void *whole = array == MD_BOX_EDGES     ? (const void *)vectors
                        : array == MD_THERMOSTAT  ? (const void *)&state->thermostat
                        : array == MD_BATHS       ? (const void *)state->baths
                        : array == MD_DEFORMATION ? (const void *)&state->deformation
                        : array == MD_BOX_ORIGIN  ? (const void *)state->origin
                        : array == MD_BAROSTAT    ? (const void *)&state->barostat
                                                  : &state->minimiser;
    copy_rows(&md->problem.arrays[array], whole, first_row, row_count, values);
}

void md_pack_observables(const MdProblem *md, const double all[MD_OBSERVABLE_COUNT], double values[]) {
    for (int k = 0; k < MD_OBSERVABLE_COUNT; k++) {
        if (md->place_of_observable[k] >= 0) values[md->place_of_observable[k]] = all[k];
    }
}
