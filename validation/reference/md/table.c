// The MD reference behind the Reference table.
#include "validation/reference/md/doubt.h"

#include <stdlib.h>

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const MdModel *model = &((const MdProblem *)problem)->model;
    const Molecules *all = &model->molecules;
    const double links = (double)(2 * (all->bond_count + all->special_count) + 3 * all->angle_count);
    const size_t atom_bytes =
        sizeof(Particle) + sizeof(ParticleDoubt) + sizeof(Body) + (model->coulomb.charge ? 24 : 11) * sizeof(double);
    return (MemoryNeed){.host = (double)problem->site_count * (double)atom_bytes + links * sizeof(Link) +
                                waves_in_sum(model) * 2 * sizeof(double)};
}

static ReferenceLimits limits(const Problem *problem) {
    const MdModel *model = &((const MdProblem *)problem)->model;
    const Molecules *all = &model->molecules;
    const double pair_cost =
        model->pair_form == PAIR_EMBEDDED ? 5 : (model->pair_form == PAIR_LJ ? 1 : 2) + (model->coulomb.charge != NULL);
    const double links = (double)(all->bond_count + all->special_count + 3 * all->angle_count + 10 * all->water_count);
    const double pairs =
        10 + pair_cost * md_mean_neighbours(model, model->cutoff) + 3 * links / (double)model->atom_count;
    const int64_t few_steps = model->coulomb.charge ? 5 : 10; // the mesh's error is far above rounding
    return (ReferenceLimits){.horizon =
                                 problem->precision == PRECISION_DOUBLE && !model->coulomb.charge ? 20 : few_steps,
                             .window_steps = few_steps,
                             .patch_steps = 1,
                             .seconds_per_site_step = 5e-8 * pairs + 2e-9 * waves_in_sum(model),
                             .patch_needs_totals = true,
                             .patch_holds_all_sites = model->coulomb.charge};
}

static void destroy(void *opaque) {
    Fluid *fluid = opaque;
    if (!fluid) return;
    arena_free(&fluid->waves.arena);
    arena_free(&fluid->arena);
    free(fluid);
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    const MdProblem *md = (const MdProblem *)problem;
    Fluid *fluid = new_zeroed(sizeof *fluid, error);
    if (!fluid) return NULL;
    *fluid = (Fluid){.md = md,
                     .model = md->model,
                     .threads = threads,
                     .is_patch = patch,
                     .is_sample = patch && md->model.coulomb.charge,
                     .count = patch ? patch->count : problem->site_count};
    fluid_assemble(fluid, patch);
    forces_allocate(fluid);
    if (is_judge) fluid->doubt = ARENA_NEW(&fluid->arena, Doubt, 1);
    if (fluid->doubt) fluid->doubt->particles = ARENA_NEW(&fluid->arena, ParticleDoubt, fluid->count);
    if (arena_ok(&fluid->arena, error) && fluid_load_start(fluid, error)) return fluid;
    destroy(fluid);
    return NULL;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static bool set_state(void *fluid, const State *state, Error *error) { return fluid_load_state(fluid, state, error); }

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Fluid *fluid = opaque;
    const int64_t last = md_step_of_goal(fluid->md, goal);
    int64_t idle_steps = 0;
    *arrival = md_arrival_at(fluid->md, fluid->step);
    while (fluid->step < last) {
        if (!fluid_step(fluid, error)) return false;
        idle_steps += fluid->minimiser.has_converged != 0;
        *arrival = md_arrival_at(fluid->md, fluid->step);
        if (arrival->stop == STOPPED_AT_STAGE_END) break;
    }
    arrival->idle_steps = idle_steps;
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    Fluid *fluid = opaque;
    double all[MD_OBSERVABLE_COUNT];
    if (!fluid_find_forces(fluid, error)) return false;
    fluid_observe(fluid, all);
    md_pack_observables(fluid->md, all, values);
    return true;
}

static bool read_global(Fluid *fluid, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    MdState state = {.thermostat = fluid->thermostat, .barostat = fluid->barostat, .minimiser = fluid->minimiser};
    for (int k = 0; k < TRIANGLE_SIZE; k++) state.edges[k] = fluid->model.box.edges[k];
    if (array == MD_MINIMISER && fluid->model.minimiser.is_on) {
        if (!fluid_find_forces(fluid, error)) return false;
        const Descent descent = fluid_descent(fluid);
        state.minimiser.power = descent.power;
        state.minimiser.push = descent.push;
    }
    md_read_global(fluid->md, &state, array, first_row, row_count, values);
    return true;
}

bool fluid_read(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    Fluid *fluid = opaque;
    if (array > MD_IMAGE) return read_global(fluid, array, first_row, row_count, values, error);
    if (array == MD_FORCE && !fluid_find_forces(fluid, error)) return false;
    for (int64_t k = 0; k < 3 * row_count; k++) {
        const double value = field_of(&fluid->particles[first_row + k / 3], array)[k % 3];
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
    const Fluid *fluid = opaque;
    Profile own = {.computes_in_double = true, .bytes_held = (double)(fluid->arena.bytes + fluid->waves.arena.bytes)};
    if (fluid->active_count < fluid->count) {
        own.tile_count = divide_up(fluid->count, fluid->active_count);
        own.share_of_step = (double)fluid->active_count / (double)fluid->count;
    }
    return own;
}

const Reference md_reference = {
    .stepper =
        {
            .memory_needed = memory_needed,
            .create = create,
            .set_state = set_state,
            .advance = advance,
            .observe = observe,
            .read = fluid_read,
            .profile = profile,
            .destroy = destroy,
        },
    .limits = limits,
    .choose_patch = md_choose_patch,
    .create_on = create_on,
    .expect = fluid_expect,
    .expect_observables = fluid_expect_observables,
};
