// The MD reference with its analysis. It steps the dynamics, takes snapshots of the atoms, and hands them to the
// measurements in analysis_*.c.
#include "validation/reference/md/analysis_rdf.h"
#include "validation/reference/md/analysis_transport.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena arena;
    const MdProblem *md;
    const MdAnalysis *analysis; // NULL if there is nothing to measure
    void *dynamics;             // an instance of md_dynamics_reference
    const Patch *patch;         // NULL for all atoms
    bool is_judge;
    int threads;
    int64_t step;
    Snapshot atoms;
    double *expected, *tolerances; // room for [count][3] each

    RdfObserver rdf;
    Bounded origin; // of the MSD
    TransportObserver transport;
    double *unused_tolerances; // of the observables, when only their values are wanted
} Observer;

static const Stepper *const dynamics = &md_dynamics_reference.stepper;

static const MdAnalysis *analysis_of(const Problem *problem) { return ((const MdProblem *)problem)->analysis; }

static bool look_at_box(Observer *observer, Error *error) {
    Snapshot *atoms = &observer->atoms;
    double vectors[9], expected[9], tolerance[9] = {0};
    if (!dynamics->read(observer->dynamics, MD_BOX_EDGES, 0, 3, vectors, error) ||
        (observer->is_judge &&
         !md_dynamics_reference.expect(observer->dynamics, MD_BOX_EDGES, vectors, expected, tolerance, error))) {
        return false;
    }
    atoms->box = observer->md->model.box;
    memcpy(atoms->box.edges, (double[]){vectors[0], vectors[4], vectors[8], vectors[3], vectors[6], vectors[7]},
           sizeof atoms->box.edges);
    if (!dynamics->read(observer->dynamics, MD_BOX_ORIGIN, 0, 3, atoms->box.origin, error)) return false;
    atoms->volume = vectors[0] * vectors[4] * vectors[8];
    atoms->box_error = observer->is_judge ? ROUNDING : 0;
    for (int k = 0; k < 9; k++) atoms->box_error += tolerance[k] / box_least_width(&atoms->box);
    return true;
}

static bool look_at_atoms(Observer *observer, Error *error) {
    Snapshot *atoms = &observer->atoms;
    if (!look_at_box(observer, error) ||
        !dynamics->read(observer->dynamics, MD_POSITION, 0, atoms->count, atoms->positions, error) ||
        !dynamics->read(observer->dynamics, MD_IMAGE, 0, atoms->count, atoms->images, error) ||
        (observer->is_judge && !md_dynamics_reference.expect(observer->dynamics, MD_POSITION, atoms->positions,
                                                             observer->expected, observer->tolerances, error))) {
        return false;
    }
    for (int64_t i = 0; i < atoms->count; i++) {
        fractions_in_box(&atoms->box, atoms->positions + 3 * i, atoms->fractions + 3 * i);
        if (observer->is_judge)
            atoms->errors[i] = length_of(observer->tolerances + 3 * i) + atoms->box_error * box_extent(&atoms->box);
    }
    return true;
}

// A judge that can no longer tell where any atom is judges nothing, or it would seem to cover those steps.
static bool has_lost_run(const Observer *observer) {
    bool is_lost = observer->is_judge;
    for (int64_t i = 0; is_lost && i < observer->atoms.count; i++) is_lost = !isfinite(observer->atoms.errors[i]);
    return is_lost;
}

static bool take_due_sample(Observer *observer, Error *error) {
    return !observer->rdf.is_sample_due ||
           (look_at_atoms(observer, error) &&
            rdf_sample(&observer->rdf, &observer->atoms, observer->step, observer->threads, error));
}

static bool mark_origin(Observer *observer, Error *error) {
    if (!look_at_atoms(observer, error)) return false;
    mark_msd_origin(&observer->atoms, observer->origin);
    return true;
}

static bool arrive(Observer *observer, Error *error) {
    observer->rdf.is_sample_due = is_rdf_sampled(observer->analysis, observer->step);
    const MdTransport *transport = observer->analysis->transport;
    if (transport && is_profile_sampled(transport, observer->step) &&
        (!look_at_atoms(observer, error) || !transport_sample(&observer->transport, error)))
        return false;
    return !is_msd_origin(observer->analysis, observer->step) || mark_origin(observer, error);
}

// The drift depends on every atom, so a patch cannot tell.
static bool observe_msd(Observer *observer, double values[], double tolerance[], Error *error) {
    const MdAnalysis *analysis = observer->analysis;
    if (!analysis || analysis->plan.move_groups == 0) return true;
    if (!look_at_atoms(observer, error)) return false;
    const int first = analysis->msd_place,
              end = first + 1 + (analysis->plan.move_groups > 1 ? analysis->plan.move_groups : 0);
    const bool has_begun = observer->step > analysis->origin_step,
               is_blind = (has_begun && observer->patch) || has_lost_run(observer);
    for (int k = first; k < end; k++) values[k] = tolerance[k] = 0;
    if (has_begun && !is_blind)
        measure_msd(analysis, &observer->atoms, observer->origin, values + first, tolerance + first);
    for (int k = first; k < end; k++) {
        if (is_blind || isnan(tolerance[k])) tolerance[k] = INFINITY; // NaN is of an infinite bound times 0
    }
    return true;
}

// A patch may cut the molecules, so it cannot tell.
static bool observe_shape(Observer *observer, double values[], double tolerance[], Error *error) {
    const MdAnalysis *analysis = observer->analysis;
    if (!analysis || analysis->fitted.count + analysis->gyrating.count == 0) return true;
    if (!look_at_atoms(observer, error)) return false;
    const struct {
        bool is_wanted;
        int place;
        bool (*measure)(const MdAnalysis *, const Snapshot *, double *, double *, Error *);
    } shapes[] = {
        {.is_wanted = analysis->fitted.count > 0, .place = analysis->rmsd_place, .measure = measure_rmsd},
        {.is_wanted = analysis->gyrating.count > 0, .place = analysis->gyration_place, .measure = measure_gyration}};
    for (int k = 0; k < COUNT_OF(shapes); k++) {
        if (!shapes[k].is_wanted) continue;
        double *value = &values[shapes[k].place], *bound = &tolerance[shapes[k].place];
        *value = 0, *bound = INFINITY;
        if (!observer->patch && !shapes[k].measure(analysis, &observer->atoms, value, bound, error)) return false;
    }
    return true;
}

static bool observe_flux(Observer *observer, double values[], double tolerance[], Error *error) {
    return !transport_of(observer->md) || transport_observe(&observer->transport, values, tolerance, error);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    MemoryNeed need = dynamics->memory_needed(problem, backend);
    if (analysis_of(problem)) need.host += (double)problem->site_count * 23 * sizeof(double);
    if (transport_of((const MdProblem *)problem))
        need.host += (double)problem->site_count * (6 * sizeof(double) + 2 * sizeof(Shares));
    return need;
}

static ReferenceLimits limits(const Problem *problem) {
    ReferenceLimits own = md_dynamics_reference.limits(problem);
    own.seconds_per_site_step += rdf_seconds_per_site_step((const MdProblem *)problem);
    return own;
}

static void destroy(void *opaque) {
    Observer *observer = opaque;
    if (!observer) return;
    dynamics->destroy(observer->dynamics);
    arena_free(&observer->arena);
    free(observer);
}

static bool start_observing(Observer *observer, int64_t count, Error *error) {
    const MdAnalysis *analysis = observer->analysis;
    Arena *arena = &observer->arena;
    observer->atoms =
        (Snapshot){count, .fractions = ARENA_NEW(arena, double, 3 * count),
                   .images = ARENA_NEW(arena, int32_t, 3 * count), .errors = ARENA_NEW(arena, double, count)};
    observer->atoms.positions = ARENA_NEW(arena, double, 3 * count);
    observer->expected = ARENA_NEW(arena, double, 3 * count);
    observer->unused_tolerances = ARENA_NEW(arena, double, observer->md->problem.observable_count);
    observer->tolerances = ARENA_NEW(arena, double, 3 * count);
    if (analysis->plan.pair_groups > 0)
        observer->rdf = rdf_create(observer->md, observer->patch, observer->is_judge, arena);
    if (analysis->plan.move_groups > 0) observer->origin = new_bounded(arena, 3 * count);
    observer->transport = (TransportObserver){.md = observer->md,
                                              .dynamics = observer->dynamics,
                                              .patch = observer->patch,
                                              .is_judge = observer->is_judge,
                                              .atoms = &observer->atoms};
    if (analysis->transport) transport_allocate(&observer->transport, arena);
    return arena_ok(arena, error) && arrive(observer, error);
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    Observer *observer = new_zeroed(sizeof *observer, error);
    if (!observer) return NULL;
    *observer = (Observer){.md = (const MdProblem *)problem,
                           .analysis = analysis_of(problem),
                           .dynamics = md_dynamics_reference.create_on(problem, patch, is_judge, threads, error),
                           .patch = patch,
                           .is_judge = is_judge,
                           .threads = threads};
    if (observer->dynamics &&
        (!observer->analysis || start_observing(observer, patch ? patch->count : problem->site_count, error))) {
        return observer;
    }
    destroy(observer);
    return NULL;
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

static bool set_state(void *opaque, const State *state, Error *error) {
    Observer *observer = opaque;
    observer->step = state->step;
    if (!dynamics->set_state(observer->dynamics, state, error)) return false;
    if (observer->rdf.analysis) {
        if (!look_at_box(observer, error)) return false;
        rdf_restore(&observer->rdf, state, observer->atoms.volume);
    }
    if (transport_of(observer->md) && transport_restore(&observer->transport, state) &&
        (!look_at_atoms(observer, error) || !transport_sample(&observer->transport, error)))
        return false;
    if (!observer->origin.values) return true;
    const size_t bytes = (size_t)observer->atoms.count * 3 * sizeof(double);
    memcpy(observer->origin.values, state->arrays[MD_MSD_ORIGIN], bytes);
    memset(observer->origin.errors, 0, bytes);
    return !observer->is_judge || !is_msd_origin(observer->analysis, state->step) || mark_origin(observer, error);
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Observer *observer = opaque;
    if (!observer->analysis) return dynamics->advance(observer->dynamics, goal, arrival, error);
    const int64_t last = md_step_of_goal(observer->md, goal);
    int64_t idle_steps = 0;
    if (observer->step >= last) return dynamics->advance(observer->dynamics, goal, arrival, error);
    do {
        if (!take_due_sample(observer, error) ||
            !dynamics->advance(observer->dynamics, (Moment){observer->step + 1, INFINITY}, arrival, error))
            return false;
        observer->step = arrival->moment.step;
        idle_steps += arrival->idle_steps;
        if (!arrive(observer, error)) return false;
    } while (observer->step < last && arrival->stop != STOPPED_AT_STAGE_END);
    arrival->idle_steps = idle_steps;
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    Observer *observer = opaque;
    return dynamics->observe(observer->dynamics, values, error) &&
           observe_msd(observer, values, observer->unused_tolerances, error) &&
           observe_shape(observer, values, observer->unused_tolerances, error) &&
           observe_flux(observer, values, observer->unused_tolerances, error);
}

static bool read_trajectory(Observer *observer, int64_t first_row, int64_t row_count, void *values, Error *error) {
    if (observer->patch) return FAIL(error, "a patch has no whole molecules");
    if (!look_at_atoms(observer, error)) return false;
    Arena arena = {0};
    const Snapshot *atoms = &observer->atoms;
    const double *whole =
        new_whole_positions(&observer->analysis->trajectory, &atoms->box, atoms->positions, &arena, error);
    if (whole) copy_trajectory_rows(observer->md, whole, first_row, row_count, values);
    arena_free(&arena);
    return whole;
}

static double value_of(const Observer *observer, int array, int64_t element) {
    return array == MD_MSD_ORIGIN ? observer->origin.values[element] : rdf_value(&observer->rdf, array, element);
}

static bool read_array(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    Observer *observer = opaque;
    if (original_array(array) < MD_ARRAY_COUNT)
        return dynamics->read(observer->dynamics, original_array(array), first_row, row_count, values, error);
    if (array == MD_WHOLE_POSITION) return read_trajectory(observer, first_row, row_count, values, error);
    const ArrayInfo *info = &observer->md->problem.arrays[array];
    const int64_t width = array_row_elements(info);
    if (is_transport_array(array))
        return transport_read(&observer->transport, observer->step, array, first_row * width, row_count * width,
                              (Bounded){.values = values}, error);
    if (!take_due_sample(observer, error)) return false;
    for (int64_t k = 0; k < row_count * width; k++) {
        const double value = value_of(observer, array, first_row * width + k);
        if (info->type == ELEMENT_INT64) {
            ((int64_t *)values)[k] = (int64_t)value;
        } else {
            ((double *)values)[k] = value;
        }
    }
    return true;
}

static Profile profile(void *opaque) {
    const Observer *observer = opaque;
    Profile own = dynamics->profile(observer->dynamics);
    own.bytes_held += (double)observer->arena.bytes;
    return own;
}

static bool choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                         Error *error) {
    return md_dynamics_reference.choose_patch(problem, run, request, arena, patch, error);
}

static bool expect(void *opaque, int array, const double *stored, double *expected, double *tolerance, Error *error) {
    Observer *observer = opaque;
    if (original_array(array) < MD_ARRAY_COUNT)
        return md_dynamics_reference.expect(observer->dynamics, original_array(array), stored, expected, tolerance,
                                            error);
    if (array == MD_WHOLE_POSITION)
        return look_at_atoms(observer, error) &&
               expect_trajectory(observer->md, &observer->atoms, observer->patch, stored, expected, tolerance, error);
    const ArrayInfo *info = &observer->md->problem.arrays[array];
    const int64_t count = info->per_site ? info->per_site * observer->atoms.count : array_elements(info);
    if (is_transport_array(array))
        return transport_read(&observer->transport, observer->step, array, 0, count, (Bounded){expected, tolerance},
                              error);
    if (!take_due_sample(observer, error) || !look_at_atoms(observer, error)) return false;
    const bool is_lost = has_lost_run(observer);
    for (int64_t k = 0; k < count; k++) {
        expected[k] = value_of(observer, array, k);
        tolerance[k] = is_lost                  ? INFINITY
                       : array == MD_MSD_ORIGIN ? observer->origin.errors[k]
                                                : rdf_tolerance(&observer->rdf, array, k, expected[k]);
    }
    return true;
}

static bool expect_observables(void *opaque, double expected[], double tolerance[], Error *error) {
    Observer *observer = opaque;
    return md_dynamics_reference.expect_observables(observer->dynamics, expected, tolerance, error) &&
           observe_msd(observer, expected, tolerance, error) && observe_shape(observer, expected, tolerance, error) &&
           observe_flux(observer, expected, tolerance, error);
}

const Reference md_reference = {
    .stepper =
        {
            .memory_needed = memory_needed,
            .create = create,
            .set_state = set_state,
            .advance = advance,
            .observe = observe,
            .read = read_array,
            .profile = profile,
            .destroy = destroy,
        },
    .limits = limits,
    .choose_patch = choose_patch,
    .create_on = create_on,
    .expect = expect,
    .expect_observables = expect_observables,
};
