// The cpu and gpu back ends with their analysis. The state at a step includes what was measured at that step.
#include "solvers/md/analysis/transport.h"

#include "solvers/md/parts.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena arena;
    const MdProblem *md;
    const MdAnalysis *analysis; // NULL if there is nothing to measure
    void *dynamics;             // an instance of md_stepper
    const MdAnalyser *table;
    void *analyser;        // NULL without the RDF and the MSD
    TransportMeter *meter; // NULL without the measurements of transport.h
    int64_t step;
    uint64_t *histogram;
    int64_t *counts, *newest_counts;
    RdfSums sums;
    double *curve;
    double *positions, *images, *whole; // for making molecules whole
    double seconds;                     // of sampling
} Instance;

static bool has_selections(const MdAnalysis *analysis) {
    return analysis->trajectory.count + analysis->fitted.count + analysis->gyrating.count > 0;
}

// Of the back end's own memory.
static double bytes_needed(const MdAnalysis *analysis) {
    return analysis_bytes_needed(&analysis->plan) +
           (analysis->transport ? transport_bytes_needed(&analysis->transport->plan) : 0);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    const MdAnalysis *analysis = ((const MdProblem *)problem)->analysis;
    MemoryNeed need = md_stepper.memory_needed(problem, backend);
    if (!analysis) return need;
    *(backend == BACKEND_GPU ? &need.device : &need.host) += bytes_needed(analysis);
    if (has_selections(analysis)) need.host += (double)problem->site_count * 9 * sizeof(double);
    need.host += (double)rdf_count_size(analysis) * 4 * sizeof(int64_t);
    return need;
}

static bool sample_pairs(Instance *instance, const MdView *view, Error *error) {
    const AnalysisPlan *plan = &instance->analysis->plan;
    if (!md_check_rdf_box(instance->analysis, &view->box, instance->step, error) ||
        !instance->table->count_pairs(instance->analyser, view, instance->histogram, error)) {
        return false;
    }
    for (int k = 0; k < rdf_count_size(instance->analysis); k++) {
        const int a = k / plan->bins / plan->pair_groups, b = k / plan->bins % plan->pair_groups;
        const uint64_t pairs =
            instance->histogram[(a < b ? PAIR_ROW(a, b) : PAIR_ROW(b, a)) * plan->bins + k % plan->bins];
        instance->newest_counts[k] = (int64_t)(a == b ? 2 * pairs : pairs);
        instance->counts[k] += instance->newest_counts[k];
    }
    instance->sums.samples++;
    instance->sums.inverse_volume += 1 / box_volume(&view->box);
    return true;
}

static bool sample_positions(Instance *instance, Error *error) {
    const bool has_pairs = is_rdf_sampled(instance->analysis, instance->step),
               has_origin = is_msd_origin(instance->analysis, instance->step);
    if (!has_pairs && !has_origin) return true;
    MdView view;
    return md_view(instance->dynamics, &view, error) && (!has_pairs || sample_pairs(instance, &view, error)) &&
           (!has_origin || instance->table->mark_origin(instance->analyser, &view, error));
}

// Once, on coming to a step.
static bool sample(Instance *instance, Error *error) {
    const MdTransport *transport = instance->analysis->transport;
    const bool has_profile = transport && is_profile_sampled(transport, instance->step);
    const double start = clock_seconds();
    const bool ok =
        sample_positions(instance, error) && (!has_profile || meter_sample(instance->meter, instance->step, error));
    instance->seconds += clock_seconds() - start;
    return ok;
}

static int64_t next_of_cadence(int64_t first, int64_t every, int64_t step) {
    return step < first ? first : step + every - (step - first) % every;
}

static int64_t next_sampled_step(const MdAnalysis *analysis, int64_t step) {
    const MdTransport *transport = analysis->transport;
    int64_t next = analysis->plan.move_groups > 0 && step < analysis->origin_step ? analysis->origin_step : INT64_MAX;
    if (analysis->plan.pair_groups > 0)
        next = min_int64(next, next_of_cadence(analysis->first_sample, analysis->sample_every, step));
    if (transport && transport->plan.bins > 0)
        next = min_int64(next, next_of_cadence(transport->first_sample, transport->sample_every, step));
    return next;
}

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (!instance) return;
    if (instance->analyser) instance->table->destroy(instance->analyser);
    meter_destroy(instance->meter);
    md_stepper.destroy(instance->dynamics);
    arena_free(&instance->arena);
    free(instance);
}

static bool start_analyser(Instance *instance, InstanceOptions options, Error *error) {
    const MdAnalysis *analysis = instance->analysis;
    if (analysis->plan.pair_groups > 0) {
        instance->histogram = ARENA_NEW(&instance->arena, uint64_t, histogram_size(&analysis->plan));
        instance->counts = ARENA_NEW(&instance->arena, int64_t, rdf_count_size(analysis));
        instance->newest_counts = ARENA_NEW(&instance->arena, int64_t, rdf_count_size(analysis));
        instance->curve = ARENA_NEW(&instance->arena, double, rdf_count_size(analysis));
    }
    if (has_selections(analysis)) {
        instance->positions = ARENA_NEW(&instance->arena, double, 3 * analysis->plan.atom_count);
        instance->images = ARENA_NEW(&instance->arena, double, 3 * analysis->plan.atom_count);
        instance->whole = ARENA_NEW(&instance->arena, double, 3 * analysis->plan.atom_count);
    }
    if (!arena_ok(&instance->arena, error)) return false;
    if (analysis->transport) {
        instance->meter = meter_create(instance->md, instance->dynamics, options, error);
        if (!instance->meter) return false;
    }
    if (analysis->plan.pair_groups > 0 || analysis->plan.move_groups > 0) {
        instance->table = options.backend == BACKEND_GPU ? md_gpu_analyser() : md_cpu_analyser();
        instance->analyser = instance->table->create(&analysis->plan, options.threads, error);
        if (!instance->analyser) return false;
    }
    return sample(instance, error);
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    instance->md = (const MdProblem *)problem;
    instance->analysis = instance->md->analysis;
    instance->dynamics = md_stepper.create(problem, options, error);
    if (instance->dynamics && (!instance->analysis || start_analyser(instance, options, error))) return instance;
    destroy(instance);
    return NULL;
}

static bool set_state(void *opaque, const State *state, Error *error) {
    Instance *instance = opaque;
    instance->step = state->step;
    if (instance->meter) meter_set_state(instance->meter, state);
    if (instance->counts) {
        const size_t bytes = (size_t)rdf_count_size(instance->analysis) * sizeof(int64_t);
        memcpy(instance->counts, state->arrays[MD_RDF_COUNTS], bytes);
        memcpy(instance->newest_counts, state->arrays[MD_RDF_NEWEST_COUNTS], bytes);
        instance->sums = *(const RdfSums *)state->arrays[MD_RDF_SUMS];
    }
    return md_stepper.set_state(instance->dynamics, state, error) &&
           (!instance->analysis || instance->analysis->plan.move_groups == 0 ||
            instance->table->load_origin(instance->analyser, state->arrays[MD_MSD_ORIGIN], error));
}

static bool advance(void *opaque, Moment goal, Arrival *arrival, Error *error) {
    Instance *instance = opaque;
    if (!instance->analyser && !instance->meter) return md_stepper.advance(instance->dynamics, goal, arrival, error);
    const int64_t last = md_step_of_goal(instance->md, goal);
    int64_t idle_steps = 0;
    do {
        const int64_t from = instance->step, next = min_int64(last, next_sampled_step(instance->analysis, from));
        if (!md_stepper.advance(instance->dynamics, (Moment){.step = next, .time = INFINITY}, arrival, error))
            return false;
        instance->step = arrival->moment.step;
        idle_steps += arrival->idle_steps;
        if (instance->step > from && !sample(instance, error)) return false;
    } while (instance->step < last && arrival->stop != STOPPED_AT_STAGE_END);
    arrival->idle_steps = idle_steps;
    return true;
}

// Fetches only the range of atoms that the selection's molecules are in.
static bool gather_whole(const Instance *instance, const WholeSelection *selection, Error *error) {
    const int64_t first = selection->first_atom;
    double vectors[9];
    if (!md_stepper.read(instance->dynamics, MD_BOX_EDGES, 0, 3, vectors, error) ||
        !md_stepper.read(instance->dynamics, MD_POSITION, first, selection->end_atom - first,
                         instance->positions + 3 * first, error))
        return false;
    const Box box = box_with_vectors(&instance->md->model.box, vectors);
    make_whole(selection, &box, instance->positions, instance->images, instance->whole);
    return true;
}

static bool observe_shape(const Instance *instance, double values[], Error *error) {
    const MdAnalysis *analysis = instance->analysis;
    if (analysis->fitted.count > 0) {
        if (!gather_whole(instance, &analysis->fitted, error)) return false;
        values[analysis->rmsd_place] = fitted_rmsd(analysis->fitted.count, instance->whole, analysis->fitted_start);
    }
    if (analysis->gyrating.count > 0) {
        if (!gather_whole(instance, &analysis->gyrating, error)) return false;
        values[analysis->gyration_place] =
            radius_of_gyration(analysis->gyrating.count, instance->whole, analysis->mass_shares);
    }
    return true;
}

static bool observe(void *opaque, double values[], Error *error) {
    const Instance *instance = opaque;
    const MdAnalysis *analysis = instance->analysis;
    if (!md_stepper.observe(instance->dynamics, values, error) ||
        (analysis && !observe_shape(instance, values, error)) ||
        (instance->meter && !meter_observe(instance->meter, instance->step, values, error)))
        return false;
    if (!analysis || analysis->plan.move_groups == 0) return true;
    double sums[MAX_GROUPS * MOVE_SUM_COUNT] = {0};
    MdView view;
    if (instance->step > analysis->origin_step &&
        (!md_view(instance->dynamics, &view, error) ||
         !instance->table->sum_moves(instance->analyser, &view, sums, error))) {
        return false;
    }
    find_msd(analysis, sums, values + analysis->msd_place);
    return true;
}

static bool read_array(void *opaque, int array, int64_t first_row, int64_t row_count, void *values, Error *error) {
    const Instance *instance = opaque;
    if (original_array(array) < MD_ARRAY_COUNT)
        return md_stepper.read(instance->dynamics, original_array(array), first_row, row_count, values, error);
    if (is_transport_array(array))
        return meter_read(instance->meter, instance->step, array, first_row, row_count, values, error);
    if (array == MD_WHOLE_POSITION) {
        if (!gather_whole(instance, &instance->analysis->trajectory, error)) return false;
        copy_trajectory_rows(instance->md, instance->whole, first_row, row_count, values);
        return true;
    }
    if (array == MD_MSD_ORIGIN)
        return instance->table->read_origin(instance->analyser, first_row, row_count, values, error);
    const void *whole = array == MD_RDF_COUNTS          ? (const void *)instance->counts
                        : array == MD_RDF_NEWEST_COUNTS ? (const void *)instance->newest_counts
                        : array == MD_RDF_SUMS          ? (const void *)&instance->sums
                                                        : instance->curve;
    if (whole == instance->curve)
        draw_rdf_curve(instance->analysis, array, instance->counts, instance->sums, instance->curve);
    copy_rows(&instance->md->problem.arrays[array], whole, first_row, row_count, values);
    return true;
}

static Profile profile(void *opaque) {
    const Instance *instance = opaque;
    Profile own = md_stepper.profile(instance->dynamics);
    if (!instance->analyser && !instance->meter) return own;
    own.bytes_held += bytes_needed(instance->analysis);
    if (own.phase_count < MAX_PHASES) {
        own.phases[own.phase_count].name = "analysis";
        own.phases[own.phase_count++].seconds = instance->seconds;
    }
    return own;
}

const Stepper md_analysis_stepper = {
    .memory_needed = memory_needed,
    .create = create,
    .set_state = set_state,
    .advance = advance,
    .observe = observe,
    .read = read_array,
    .profile = profile,
    .destroy = destroy,
};
