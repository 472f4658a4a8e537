// The MD reference behind the Reference table.
#include "kernels/md/many_body/potential.h"
#include "validation/reference/md/analysis.h"
#include "validation/reference/md/judge.h"

#include <stdlib.h>
#include <string.h>

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const MdModel *model = &((const MdProblem *)problem)->model;
    const Topology *all = &model->topology;
    int64_t entries = 2 * all->special_count;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) entries += bonded_atom_count(term) * all->bonded[term].count;
    const size_t atom_bytes =
        sizeof(Particle) + sizeof(AtomError) + sizeof(Body) + (model->coulomb.charge ? 24 : 11) * sizeof(double);
    return (MemoryNeed){.host = (double)problem->site_count * (double)atom_bytes +
                                (double)entries * sizeof(LocalInteraction) +
                                kspace_vector_count(model) * 2 * sizeof(double)};
}

static ReferenceLimits limits(const Problem *problem) {
    const MdModel *model = &((const MdProblem *)problem)->model;
    const Topology *all = &model->topology;
    const double pair_cost = model->many_body ? 4 + model->many_body->operations_per_pair / 60
                             : model->pair_form == PAIR_EMBEDDED
                                 ? 5
                                 : (model->pair_form == PAIR_LJ ? 1 : 2) + (model->coulomb.charge != NULL);
    // In radial pairs. An interaction costs about one for each pair of its atoms.
    double interactions = (double)(all->special_count + 10 * all->water_count);
    for (int term = 0; term < BONDED_TERM_COUNT; term++)
        interactions += (double)all->bonded[term].count * bonded_atom_count(term) * (bonded_atom_count(term) - 1) / 2;
    const double pairs =
        10 + pair_cost * md_mean_neighbours(model, model->cutoff) + 3 * interactions / (double)model->atom_count;
    const int64_t few_steps = model->coulomb.charge ? 5 : 10; // the mesh's error is far above rounding
    return (ReferenceLimits){.horizon =
                                 problem->precision == PRECISION_DOUBLE && !model->coulomb.charge ? 20 : few_steps,
                             .window_steps = few_steps,
                             .patch_steps = 1,
                             .seconds_per_site_step = 5e-8 * pairs + 2e-9 * kspace_vector_count(model),
                             .patch_needs_totals = true,
                             .patch_holds_all_sites = model->coulomb.charge,
                             .patch_reads_all_sites = true,
                             .small_patch_sites = md_small_patch_atoms(model)};
}

static void destroy(void *opaque) {
    System *system = opaque;
    if (!system) return;
    arena_free(&system->kspace.arena);
    arena_free(&system->arena);
    free(system);
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    const MdProblem *md = (const MdProblem *)problem;
    System *system = new_zeroed(sizeof *system, error);
    if (!system) return NULL;
    *system = (System){.md = md,
                       .model = md->model,
                       .threads = threads,
                       .is_patch = patch,
                       .is_sample = patch && md->model.coulomb.charge,
                       .count = patch ? patch->count : problem->site_count};
    system_assemble(system, patch);
    forces_allocate(system);
    if (is_judge) system->judge = ARENA_NEW(&system->arena, Judge, 1);
    if (system->judge) system->judge->atoms = ARENA_NEW(&system->arena, AtomError, system->count);
    if (arena_ok(&system->arena, error) && system_load_start(system, error)) return system;
    destroy(system);
    return NULL;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static bool set_state(void *system, const State *state, Error *error) {
    return system_load_state(system, state, error);
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    System *system = opaque;
    const int64_t last = md_step_of_goal(system->md, goal);
    int64_t idle_steps = 0;
    *arrival = md_arrival_at(system->md, system->step);
    while (system->step < last) {
        if (!(system->judge ? judge_step : system_step)(system, error)) return false;
        idle_steps += system->minimiser.has_converged != 0;
        *arrival = md_arrival_at(system->md, system->step);
        if (arrival->stop == STOPPED_AT_STAGE_END) break;
    }
    arrival->idle_steps = idle_steps;
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    System *system = opaque;
    double all[MD_OBSERVABLE_COUNT];
    if (!system_find_forces(system, error)) return false;
    const Totals totals = system_totals(system);
    observe_totals(system, &totals, all);
    md_pack_observables(system->md, all, values);
    return true;
}

static bool read_global(System *system, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    MdState state = {.thermostat = system->thermostat, .barostat = system->barostat, .minimiser = system->minimiser};
    state.deformation = system->deformation;
    memcpy(state.baths, system->baths, sizeof state.baths);
    memcpy(state.edges, system->model.box.edges, sizeof state.edges);
    memcpy(state.origin, system->model.box.origin, sizeof state.origin);
    if (array == MD_MINIMISER && system->model.minimiser.is_on) {
        if (!system_find_forces(system, error)) return false;
        const Descent descent = system_descent(system);
        state.minimiser.power = descent.power;
        state.minimiser.push = descent.push;
    }
    md_read_global(system->md, &state, array, first_row, row_count, values);
    return true;
}

double value_of_particle(const System *system, const Particle *particle, int array, int axis) {
    return array == MD_POSITION   ? particle->position[axis]
           : array == MD_VELOCITY ? particle->velocity[axis] + held_velocity(system, particle, axis)
           : array == MD_FORCE    ? particle->force[axis]
                                  : particle->image[axis];
}

bool system_read(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    System *system = opaque;
    if (array > MD_IMAGE) return read_global(system, array, first_row, row_count, values, error);
    if (array == MD_FORCE && !system_find_forces(system, error)) return false;
    for (int64_t k = 0; k < 3 * row_count; k++) {
        const double value = value_of_particle(system, &system->particles[first_row + k / 3], array, (int)(k % 3));
        if (array == MD_IMAGE) {
            ((int32_t *)values)[k] = (int32_t)value;
        } else {
            ((double *)values)[k] = value;
        }
    }
    return true;
}

// A step of a sample does only the work of its active atoms, like one tile of many.
static Profile profile(void *opaque) {
    const System *system = opaque;
    Profile own = {.computes_in_double = true,
                   .bytes_held = (double)(system->arena.bytes + system->kspace.arena.bytes)};
    if (system->active_count < system->count) {
        own.tile_count = divide_up(system->count, system->active_count);
        own.share_of_step = (double)system->active_count / (double)system->count;
    }
    return own;
}

const Reference md_dynamics_reference = {
    .stepper =
        {
            .memory_needed = memory_needed,
            .create = create,
            .set_state = set_state,
            .advance = advance,
            .observe = observe,
            .read = system_read,
            .profile = profile,
            .destroy = destroy,
        },
    .limits = limits,
    .choose_patch = md_choose_patch,
    .create_on = create_on,
    .expect = system_expect,
    .expect_observables = system_expect_observables,
};
