// From an engine's totals to the observables, and to the state of the drive at a whole step.
#include "solvers/md/engine_box.h"

#include "kernels/md/piston.h"
#include "solvers/md/protocol/deformation.h"
#include "solvers/md/terms/terms.h"
#include <string.h>

typedef struct {
    double totals[TOTAL_COUNT], volume;
    MdState state; // without its atoms
    double piston_energy;
} Measurement;

// Returns whether it found the cause of totals that are not finite. If not, the driver will look for it.
static bool explain_totals(const MdInstance *instance, Error *error) {
    const int64_t count = instance->model.atom_count;
    Arena arena = {0};
    Error ignored;
    double *forces = ARENA_NEW(&arena, double, 3 * count);
    int64_t k =
        forces && instance->table->read(instance->engine, FIELD_FORCE, 0, count, forces, &ignored) ? 0 : 3 * count;
    while (k < 3 * count && isfinite(forces[k])) k++;
    arena_free(&arena);
    return k < 3 * count && md_find_broken_force(instance, k / 3, md_status(instance).step, error);
}

// Without its atoms.
static MdState present_state(const MdInstance *instance) {
    const MdStatus status = md_status(instance);
    const Box box = md_state_box(instance);
    MdState state = {.step = status.step,
                     .thermostat = status.thermostat,
                     .barostat = status.barostat,
                     .minimiser = status.minimiser,
                     .deformation = instance->deformation};
    memcpy(state.baths, status.baths, sizeof state.baths);
    memcpy(state.edges, box.edges, sizeof state.edges);
    memcpy(state.origin, box.origin, sizeof state.origin);
    return state;
}

static bool measure(MdInstance *instance, Measurement *now, Error *error) {
    const double *totals = now->totals;
    if (!instance->table->measure(instance->engine, now->totals, error) || !md_check_status(instance, false, error) ||
        (!isfinite(totals[TOTAL_VIRIAL]) && explain_totals(instance, error)))
        return false;
    const MdModel *model = &instance->model;
    const MdStatus status = md_status(instance);
    const Box box = md_state_box(instance);
    now->state = present_state(instance);
    now->volume = box_measure(&box);
    for (int t = 0; t < TOTAL_KINETIC; t++) now->totals[t] /= (double)md_copy_count(&box, model->doublings);
    now->state.minimiser.power = model->minimiser.is_on ? totals[TOTAL_POWER] : 0;
    now->state.minimiser.push = model->minimiser.is_on ? totals[TOTAL_PUSH] : 0;
    const Piston piston = {.barostat = &model->barostat,
                           .thermostat = &model->thermostat,
                           .time = model->thermostat.interval * model->dt,
                           .uniform_virial = model->uniform_virial};
    double stress[3];
    for (int axis = 0; axis < 3; axis++)
        stress[axis] = totals[TOTAL_FLUX_TENSOR + axis] + totals[TOTAL_VIRIAL_TENSOR + axis];
    if (model->barostat.is_on && status.is_half_step_behind && status.step % model->thermostat.interval == 0)
        kick_piston(piston, stress, now->volume, status.step, &now->state.barostat);
    now->piston_energy = model->barostat.is_on ? piston_energy(piston, &now->state.barostat) : 0;
    instance->pairs_inside = totals[TOTAL_PAIRS];
    return true;
}

static void find_energies(const MdProblem *md, const Measurement *now, double all[MD_OBSERVABLE_COUNT]) {
    const double *totals = now->totals, dilution = box_measure(&md->model.box) / now->volume;
    const double shifted = totals[TOTAL_PAIR_ENERGY] - totals[TOTAL_ENERGY_SHIFT];
    all[MD_KINETIC_ENERGY] = totals[TOTAL_KINETIC];
    for (int k = 0; k < FORCE_TERM_COUNT; k++) {
        const ForceTerm *term = &md_force_terms[k];
        all[MD_PAIR_ENERGY + k] = term->energy ? term->energy(md, totals, dilution) : totals[term->total];
    }
    double others = 0;
    for (int term = MD_BONDED_ENERGY; term < MD_COULOMB_SELF_ENERGY; term++) others += all[term];
    all[MD_POTENTIAL_ENERGY] = all[MD_PAIR_ENERGY] + all[MD_TAIL_ENERGY] + others + all[MD_COULOMB_SELF_ENERGY];
    all[MD_TOTAL_ENERGY] = all[MD_POTENTIAL_ENERGY] + totals[TOTAL_KINETIC];
    all[MD_CONSERVED_ENERGY] = totals[TOTAL_KINETIC] + shifted +
                               (others + md->self_energy - totals[TOTAL_SCREENED_SHIFT]) + now->piston_energy -
                               now->state.thermostat.work + totals[TOTAL_WALL_ENERGY];
}

static void find_pressures(const MdProblem *md, const Measurement *now, double all[MD_OBSERVABLE_COUNT]) {
    const double *totals = now->totals, *flux = totals + TOTAL_FLUX_TENSOR;
    const double uniform = md->model.uniform_virial / now->volume,
                 unit = md->units->pressure_of_energy_density / now->volume;
    all[MD_VIRIAL] = totals[TOTAL_VIRIAL] + totals[TOTAL_INNER_VIRIAL];
    all[MD_PRESSURE] =
        unit * (flux[0] + flux[1] + flux[2] + totals[TOTAL_VIRIAL] + uniform) / box_dimensions(&md->model.box);
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        all[MD_PRESSURE_XX + k] = unit * (flux[k] + totals[TOTAL_VIRIAL_TENSOR + k] + (k < 3 ? uniform / 3 : 0));
}

// After the pressures.
static void find_outside_series(const MdInstance *instance, const Measurement *now, double all[MD_OBSERVABLE_COUNT]) {
    const MdProblem *md = instance->md;
    const Surroundings *surroundings = &instance->model.surroundings;
    for (int t = TOTAL_WALL_ENERGY; t < TOTAL_BATH_KINETIC; t++)
        all[MD_WALL_ENERGY + t - TOTAL_WALL_ENERGY] = now->totals[t];
    for (int b = 0; b < surroundings->bath_count; b++) {
        all[MD_BATH_TEMPERATURE + b] = 2 * now->totals[TOTAL_BATH_KINETIC + b] /
                                       (surroundings->baths[b].thermostat.degrees_of_freedom * md->units->boltzmann);
        all[MD_BATH_HEAT + b] = now->state.baths[b].work;
    }
    for (int k = 0; md_ever_deforms(md) && k < TRIANGLE_SIZE; k++) {
        all[MD_STRAIN + k] = md_strain_at(md, k, now->state.step);
        all[MD_STRESS + k] = -all[MD_PRESSURE_XX + k] / md->sample_share;
    }
}

bool md_observe(void *opaque, double values[], Error *error) {
    MdInstance *instance = opaque;
    const MdProblem *md = instance->md;
    Measurement now;
    if (!measure(instance, &now, error)) return false;
    double all[MD_OBSERVABLE_COUNT];
    find_energies(md, &now, all);
    find_pressures(md, &now, all);
    find_outside_series(instance, &now, all);
    double twice_heat = 2 * now.totals[TOTAL_KINETIC];
    if (instance->model.is_middle) twice_heat += pow(instance->model.dt / 2, 2) * now.totals[TOTAL_PUSH];
    for (int axis = 0; axis < 3 && md->stages[instance->stage].discounts_drift; axis++)
        twice_heat -= pow(now.totals[TOTAL_MOMENTUM + axis], 2) / (md->total_mass * md->units->inertia_of_mass);
    all[MD_TEMPERATURE] = twice_heat / (instance->model.thermostat.degrees_of_freedom * md->units->boltzmann);
    for (int axis = 0; axis < 3; axis++)
        all[MD_MOMENTUM_X + axis] = now.totals[TOTAL_MOMENTUM + axis] / md->units->inertia_of_mass;
    all[MD_VOLUME] = now.volume;
    all[MD_DENSITY] = md->total_mass * md->units->density_of_mass / now.volume;
    all[MD_FORCE_RMS] = sqrt(now.totals[TOTAL_FORCE_SQUARES] / (double)md->atoms.count);
    md_pack_observables(md, all, values);
    return true;
}

bool md_read_drive(MdInstance *instance, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const MdStatus status = md_status(instance);
    if (array == MD_RESTING) {
        Resting resting = {.half_step = status.barostat};
        memcpy(resting.list_edges, instance->model.box.edges, sizeof resting.list_edges);
        copy_rows(&instance->md->problem.arrays[array], &resting, first_row, row_count, values);
        return true;
    }
    if (array == MD_FORCE_EDGES) {
        double edges[TRIANGLE_SIZE];
        md_force_edges(instance, edges);
        copy_rows(&instance->md->problem.arrays[array], edges, first_row, row_count, values);
        return true;
    }
    Measurement now = {.state = present_state(instance)};
    if ((array == MD_BAROSTAT || array == MD_MINIMISER) && !measure(instance, &now, error)) return false;
    md_read_global(instance->md, &now.state, array, first_row, row_count, values);
    return true;
}
