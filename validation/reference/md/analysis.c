// The radial distribution function, the mean-square displacement and the shape of molecules, beside the MD reference's
// steps.
//
// A judge that is restarted at the step of a sample takes that sample again, so that it is checked and not just
// believed. Samples of the RDF wait until they are needed, since a judge may never ask for them.
#include "validation/reference/md/analysis_transport.h"

#include <stdlib.h>
#include <string.h>

// A judge leaves alone a sample that would take it longer than this on one core.
#define LONGEST_JUDGED_SAMPLE_SECONDS 30.0

// Nor does it count atoms that are uncertain by this share of the range.
#define LARGEST_COUNTED_UNCERTAINTY 0.05

typedef struct {
    Arena arena;
    const MdProblem *md;
    const MdAnalysis *analysis; // NULL if there is nothing to measure
    void *dynamics;             // an instance of md_dynamics_reference
    const Patch *patch;         // NULL for all atoms
    bool is_judge, counts_pairs;
    int threads;
    int64_t step;
    Snapshot atoms;
    double *expected, *tolerances; // room for [count][3] each

    bool owes_sample;
    Bounded counts, newest;
    RdfSums sums;
    double inverse_volume_error;
    Bounded origin; // its errors are fractions too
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
    const double *e = atoms->box.edges, *corner = atoms->box.origin;
    for (int64_t i = 0; i < atoms->count; i++) {
        const double *x = atoms->positions + 3 * i;
        double *s = atoms->fractions + 3 * i;
        s[2] = (x[2] - corner[2]) / e[BOX_LZ];
        s[1] = (x[1] - corner[1] - s[2] * e[BOX_YZ]) / e[BOX_LY];
        s[0] = (x[0] - corner[0] - s[1] * e[BOX_XY] - s[2] * e[BOX_XZ]) / e[BOX_LX];
        if (observer->is_judge)
            atoms->errors[i] = norm_of(observer->tolerances + 3 * i) + atoms->box_error * box_extent(&atoms->box);
    }
    return true;
}

static bool is_sharp_enough(const Observer *observer) {
    const Snapshot *atoms = &observer->atoms;
    bool is_sharp = true;
    for (int64_t i = 0; i < atoms->count; i++)
        is_sharp &= atoms->errors[i] < LARGEST_COUNTED_UNCERTAINTY * observer->analysis->plan.range;
    return is_sharp;
}

// A judge that can no longer tell where any atom is judges nothing, or it would seem to cover those steps.
static bool has_lost_run(const Observer *observer) {
    bool is_lost = observer->is_judge;
    for (int64_t i = 0; is_lost && i < observer->atoms.count; i++) is_lost = !isfinite(observer->atoms.errors[i]);
    return is_lost;
}

static bool pay_sample(Observer *observer, Error *error) {
    if (!observer->owes_sample) return true;
    observer->owes_sample = false;
    const Bounded newest = observer->newest;
    const int64_t size = rdf_count_size(observer->analysis);
    if (!look_at_atoms(observer, error) ||
        !md_check_rdf_box(observer->analysis, &observer->atoms.box, observer->step, error))
        return false;
    const bool can_count = observer->counts_pairs && is_sharp_enough(observer);
    for (int64_t k = 0; k < size; k++) {
        newest.values[k] = 0;
        newest.errors[k] = can_count ? 0 : INFINITY;
    }
    if (can_count &&
        !count_neighbours(observer->analysis, &observer->atoms, observer->threads, newest.values, newest.errors, error))
        return false;
    for (int64_t k = 0; k < size; k++) {
        observer->counts.values[k] += newest.values[k];
        observer->counts.errors[k] += newest.errors[k];
    }
    observer->sums.samples++;
    observer->sums.inverse_volume += 1 / observer->atoms.volume;
    observer->inverse_volume_error +=
        3 * observer->atoms.box_error / observer->atoms.volume + ROUNDING * observer->sums.inverse_volume;
    return true;
}

static bool mark_origin(Observer *observer, Error *error) {
    const Snapshot *atoms = &observer->atoms;
    if (!look_at_atoms(observer, error)) return false;
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(&atoms->box, axis);
        for (int64_t k = axis; k < 3 * atoms->count; k += 3) {
            observer->origin.values[k] = atoms->images[k] + atoms->fractions[k];
            observer->origin.errors[k] = atoms->errors[k / 3] / width + ROUNDING * fabs(observer->origin.values[k]);
        }
    }
    return true;
}

static bool arrive(Observer *observer, Error *error) {
    observer->owes_sample = is_rdf_sampled(observer->analysis, observer->step);
    const MdTransport *transport = observer->analysis->transport;
    if (transport && is_profile_sampled(transport, observer->step) &&
        (!look_at_atoms(observer, error) || !transport_sample(&observer->transport, error)))
        return false;
    return !is_msd_origin(observer->analysis, observer->step) || mark_origin(observer, error);
}

// Returns its bound.
static double find_move(const Observer *observer, int64_t i, double move[3]) {
    const Snapshot *atoms = &observer->atoms;
    double fraction[3], fraction_error = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t k = 3 * i + axis;
        fraction[axis] = atoms->images[k] + atoms->fractions[k] - observer->origin.values[k];
        fraction_error += observer->origin.errors[k] + ROUNDING * fabs((double)atoms->images[k]) +
                          atoms->box_error * fabs(fraction[axis]);
    }
    edges_times(&atoms->box, fraction, move);
    return atoms->errors[i] + fraction_error * box_extent(&atoms->box);
}

// The whole's value comes first, and then each type's.
static void average_moves(const Observer *observer, double msd[], double tolerance[]) {
    const MdAnalysis *analysis = observer->analysis;
    const AnalysisPlan *plan = &analysis->plan;
    double mass = 0, drift[3] = {0}, drift_error = 0, move[3];
    for (int64_t i = 0; i < plan->atom_count; i++) mass += plan->inertia[plan->type[i]];
    for (int64_t i = 0; i < plan->atom_count; i++) {
        const double share = plan->inertia[plan->type[i]] / mass;
        drift_error += share * find_move(observer, i, move);
        for (int axis = 0; axis < 3; axis++) drift[axis] += share * move[axis];
    }
    const double sum_rounding = ROUNDING * (16 + (double)plan->atom_count / 16);
    for (int64_t i = 0; i < plan->atom_count; i++) {
        const double bound = find_move(observer, i, move) + drift_error, with_drift = norm_of(move) + norm_of(drift);
        for (int axis = 0; axis < 3; axis++) move[axis] -= drift[axis];
        const double length = norm_of(move),
                     slack = (2 * length + bound) * bound + sum_rounding * with_drift * with_drift;
        msd[0] += length * length / (double)plan->atom_count;
        tolerance[0] += slack / (double)plan->atom_count;
        if (plan->move_groups == 1) continue;
        msd[1 + plan->type[i]] += length * length / (double)analysis->type_sizes[plan->type[i]];
        tolerance[1 + plan->type[i]] += slack / (double)analysis->type_sizes[plan->type[i]];
    }
}

// The drift depends on every atom, so a patch cannot tell.
static bool observe_moves(Observer *observer, double values[], double tolerance[], Error *error) {
    const MdAnalysis *analysis = observer->analysis;
    if (!analysis || analysis->plan.move_groups == 0) return true;
    if (!look_at_atoms(observer, error)) return false;
    const int first = analysis->msd_place,
              end = first + 1 + (analysis->plan.move_groups > 1 ? analysis->plan.move_groups : 0);
    const bool has_begun = observer->step > analysis->origin_step,
               is_blind = (has_begun && observer->patch) || has_lost_run(observer);
    for (int k = first; k < end; k++) values[k] = tolerance[k] = 0;
    if (has_begun && !is_blind) average_moves(observer, values + first, tolerance + first);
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

// What turns a count of neighbours of group b around group a, in a bin, into g. Negative groups mean all atoms.
static double weight_in_rdf(const Observer *observer, int a, int b, int bin) {
    const MdAnalysis *analysis = observer->analysis;
    const int groups = a < 0 ? 1 : analysis->plan.pair_groups;
    const double inner = analysis->plan.range * bin / analysis->plan.bins,
                 outer = analysis->plan.range * (bin + 1) / analysis->plan.bins;
    const double shell = 4 * M_PI / 3 * (outer - inner) * (outer * outer + outer * inner + inner * inner);
    const double ideal = group_size(analysis, groups, a) * (group_size(analysis, groups, b) - (a == b)) * shell *
                         observer->sums.inverse_volume;
    return ideal > 0 ? 1 / ideal : 0;
}

// One element of a finished curve, from counts or from their errors: every curve is linear in them.
static double curve_element(const Observer *observer, int array, const double *counts, int64_t element) {
    const MdAnalysis *analysis = observer->analysis;
    const int groups = analysis->plan.pair_groups, bins = analysis->plan.bins;
    const int bin = (int)(element % bins), row = (int)(element / bins), a = row / groups, b = row % groups;
    double sum = 0;
    if (array == MD_RDF_PARTIAL) return counts[element] > 0 ? counts[element] * weight_in_rdf(observer, a, b, bin) : 0;
    if (array == MD_RDF_TOTAL) {
        for (int64_t k = bin; k < rdf_count_size(analysis); k += bins) sum += counts[k];
        return sum > 0 ? sum * weight_in_rdf(observer, -1, -1, bin) : 0;
    }
    for (int k = 0; k <= bin; k++) sum += counts[element - k];
    return sum > 0 ? sum / (group_size(analysis, groups, a) * observer->sums.samples) : 0;
}

// NULL for one that is worked out.
static const Bounded *held_array(const Observer *observer, int array) {
    return array == MD_MSD_ORIGIN          ? &observer->origin
           : array == MD_RDF_COUNTS        ? &observer->counts
           : array == MD_RDF_NEWEST_COUNTS ? &observer->newest
                                           : NULL;
}

static double value_of(const Observer *observer, int array, int64_t element) {
    const AnalysisPlan *plan = &observer->analysis->plan;
    const Bounded *held = held_array(observer, array);
    if (held) return held->values[element];
    if (array == MD_RDF_SUMS) return element == 0 ? observer->sums.samples : observer->sums.inverse_volume;
    if (array == MD_RDF_RADIUS) return plan->range / plan->bins * ((double)element + 0.5);
    return curve_element(observer, array, observer->counts.values, element);
}

static double tolerance_of(const Observer *observer, int array, int64_t element, double value) {
    const Bounded *held = held_array(observer, array);
    if (held) return array == MD_MSD_ORIGIN || observer->counts_pairs ? held->errors[element] : INFINITY;
    if (array == MD_RDF_SUMS) return element == 0 ? 0 : observer->inverse_volume_error;
    if (array == MD_RDF_RADIUS) return ROUNDING * value;
    // The width of an outer shell is a small difference.
    const double relative = ROUNDING * (4 + observer->analysis->plan.bins) +
                            (value > 0 ? observer->inverse_volume_error / observer->sums.inverse_volume : 0);
    const double bound = curve_element(observer, array, observer->counts.errors, element);
    return isfinite(bound) && isfinite(relative) ? bound + relative * (value + bound) : INFINITY;
}

static bool can_count_pairs(const MdProblem *md) {
    return seconds_to_count_neighbours(md) <= LONGEST_JUDGED_SAMPLE_SECONDS;
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    MemoryNeed need = dynamics->memory_needed(problem, backend);
    if (analysis_of(problem)) need.host += (double)problem->site_count * 23 * sizeof(double);
    if (transport_of((const MdProblem *)problem))
        need.host += (double)problem->site_count * (6 * sizeof(double) + 2 * sizeof(Shares));
    return need;
}

static ReferenceLimits limits(const Problem *problem) {
    const MdProblem *md = (const MdProblem *)problem;
    ReferenceLimits own = md_dynamics_reference.limits(problem);
    if (md->analysis && md->analysis->plan.pair_groups > 0 && can_count_pairs(md)) {
        own.seconds_per_site_step +=
            seconds_to_count_neighbours(md) / ((double)problem->site_count * (double)md->analysis->sample_every);
    }
    return own;
}

static void destroy(void *opaque) {
    Observer *observer = opaque;
    if (!observer) return;
    dynamics->destroy(observer->dynamics);
    arena_free(&observer->arena);
    free(observer);
}

static Bounded new_bounded(Arena *arena, int64_t count) {
    return (Bounded){ARENA_NEW(arena, double, count), ARENA_NEW(arena, double, count)};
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
    if (analysis->plan.pair_groups > 0) {
        observer->counts_pairs = !observer->patch && (!observer->is_judge || can_count_pairs(observer->md));
        observer->counts = new_bounded(arena, rdf_count_size(analysis));
        observer->newest = new_bounded(arena, rdf_count_size(analysis));
    }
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

static bool restore_rdf(Observer *observer, const State *state, Error *error) {
    const MdAnalysis *analysis = observer->analysis;
    const int64_t *counts = state->arrays[MD_RDF_COUNTS], *newest = state->arrays[MD_RDF_NEWEST_COUNTS];
    const bool retakes = observer->is_judge && observer->counts_pairs && is_rdf_sampled(analysis, state->step);
    const bool has_none = state->step < analysis->first_sample + retakes;
    observer->owes_sample = retakes;
    observer->sums = has_none ? (RdfSums){0} : *(const RdfSums *)state->arrays[MD_RDF_SUMS];
    observer->inverse_volume_error = 0;
    for (int64_t k = 0; k < rdf_count_size(analysis); k++) {
        observer->counts.values[k] = has_none ? 0 : (double)counts[k] - (retakes ? (double)newest[k] : 0);
        observer->newest.values[k] = has_none ? 0 : (double)newest[k];
        observer->counts.errors[k] = observer->newest.errors[k] = 0;
    }
    if (has_none) return true;
    const int64_t earlier_samples = (state->step - analysis->first_sample) / analysis->sample_every;
    observer->sums.samples = (double)(earlier_samples + !retakes);
    if (!look_at_box(observer, error)) return false;
    if (retakes) observer->sums.inverse_volume -= 1 / observer->atoms.volume;
    return true;
}

static bool set_state(void *opaque, const State *state, Error *error) {
    Observer *observer = opaque;
    observer->step = state->step;
    if (!dynamics->set_state(observer->dynamics, state, error) ||
        (observer->counts.values && !restore_rdf(observer, state, error))) {
        return false;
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
        if (!pay_sample(observer, error) ||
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
           observe_moves(observer, values, observer->unused_tolerances, error) &&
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
    if (!pay_sample(observer, error)) return false;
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
    if (!pay_sample(observer, error) || !look_at_atoms(observer, error)) return false;
    const bool is_lost = has_lost_run(observer);
    for (int64_t k = 0; k < count; k++) {
        expected[k] = value_of(observer, array, k);
        tolerance[k] = is_lost ? INFINITY : tolerance_of(observer, array, k, expected[k]);
    }
    return true;
}

static bool expect_observables(void *opaque, double expected[], double tolerance[], Error *error) {
    Observer *observer = opaque;
    return md_dynamics_reference.expect_observables(observer->dynamics, expected, tolerance, error) &&
           observe_moves(observer, expected, tolerance, error) && observe_shape(observer, expected, tolerance, error) &&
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
