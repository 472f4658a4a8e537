// The radial distribution function, from the counts of analysis_pairs.c. docs/md-analysis.md has the definitions.
#include "validation/reference/md/analysis_rdf.h"

// A judge leaves alone a sample that would take it longer than this on one core.
#define LONGEST_JUDGED_SAMPLE_SECONDS 30.0

// Nor does it count atoms that are uncertain by this share of the range.
#define LARGEST_COUNTED_UNCERTAINTY 0.05

static bool can_count_pairs(const MdProblem *md) {
    return seconds_to_count_neighbours(md) <= LONGEST_JUDGED_SAMPLE_SECONDS;
}

RdfObserver rdf_create(const MdProblem *md, const Patch *patch, bool is_judge, Arena *arena) {
    return (RdfObserver){.analysis = md->analysis,
                         .is_judge = is_judge,
                         .counts_pairs = !patch && (!is_judge || can_count_pairs(md)),
                         .counts = new_bounded(arena, rdf_count_size(md->analysis)),
                         .newest = new_bounded(arena, rdf_count_size(md->analysis))};
}

double rdf_seconds_per_site_step(const MdProblem *md) {
    if (!md->analysis || md->analysis->plan.pair_groups == 0 || !can_count_pairs(md)) return 0;
    return seconds_to_count_neighbours(md) / ((double)md->problem.site_count * (double)md->analysis->sample_every);
}

bool rdf_sample(RdfObserver *rdf, const Snapshot *atoms, int64_t step, int threads, Error *error) {
    const Bounded newest = rdf->newest;
    const int64_t size = rdf_count_size(rdf->analysis);
    rdf->is_sample_due = false;
    if (!md_check_rdf_box(rdf->analysis, &atoms->box, step, error)) return false;
    bool can_count = rdf->counts_pairs;
    for (int64_t i = 0; i < atoms->count; i++)
        can_count &= atoms->errors[i] < LARGEST_COUNTED_UNCERTAINTY * rdf->analysis->plan.range;
    for (int64_t k = 0; k < size; k++) {
        newest.values[k] = 0;
        newest.errors[k] = can_count ? 0 : INFINITY;
    }
    if (can_count && !count_neighbours(rdf->analysis, atoms, threads, newest.values, newest.errors, error))
        return false;
    for (int64_t k = 0; k < size; k++) {
        rdf->counts.values[k] += newest.values[k];
        rdf->counts.errors[k] += newest.errors[k];
    }
    rdf->sums.samples++;
    rdf->sums.inverse_volume += 1 / atoms->volume;
    rdf->inverse_volume_error += 3 * atoms->box_error / atoms->volume + ROUNDING * rdf->sums.inverse_volume;
    return true;
}

void rdf_restore(RdfObserver *rdf, const State *state, double volume) {
    const MdAnalysis *analysis = rdf->analysis;
    const int64_t *counts = state->arrays[MD_RDF_COUNTS], *newest = state->arrays[MD_RDF_NEWEST_COUNTS];
    const bool retakes = rdf->is_judge && rdf->counts_pairs && is_rdf_sampled(analysis, state->step);
    const bool has_none = state->step < analysis->first_sample + retakes;
    rdf->is_sample_due = retakes;
    rdf->sums = has_none ? (RdfSums){0} : *(const RdfSums *)state->arrays[MD_RDF_SUMS];
    rdf->inverse_volume_error = 0;
    for (int64_t k = 0; k < rdf_count_size(analysis); k++) {
        rdf->counts.values[k] = has_none ? 0 : (double)counts[k] - (retakes ? (double)newest[k] : 0);
        rdf->newest.values[k] = has_none ? 0 : (double)newest[k];
        rdf->counts.errors[k] = rdf->newest.errors[k] = 0;
    }
    if (has_none) return;
    const int64_t earlier_samples = (state->step - analysis->first_sample) / analysis->sample_every;
    rdf->sums.samples = (double)(earlier_samples + !retakes);
    if (retakes) rdf->sums.inverse_volume -= 1 / volume;
}

// What turns a count of neighbours of group b around group a, in a bin, into g. Negative groups mean all atoms.
static double weight_in_rdf(const RdfObserver *rdf, int a, int b, int bin) {
    const MdAnalysis *analysis = rdf->analysis;
    const int groups = a < 0 ? 1 : analysis->plan.pair_groups;
    const double inner = analysis->plan.range * bin / analysis->plan.bins,
                 outer = analysis->plan.range * (bin + 1) / analysis->plan.bins;
    const double shell = 4 * M_PI / 3 * (outer - inner) * (outer * outer + outer * inner + inner * inner);
    const double ideal = group_size(analysis, groups, a) * (group_size(analysis, groups, b) - (a == b)) * shell *
                         rdf->sums.inverse_volume;
    return ideal > 0 ? 1 / ideal : 0;
}

// One element of a finished curve, from counts or from their errors: every curve is linear in them.
static double curve_element(const RdfObserver *rdf, int array, const double *counts, int64_t element) {
    const MdAnalysis *analysis = rdf->analysis;
    const int groups = analysis->plan.pair_groups, bins = analysis->plan.bins;
    const int bin = (int)(element % bins), row = (int)(element / bins), a = row / groups, b = row % groups;
    double sum = 0;
    if (array == MD_RDF_PARTIAL) return counts[element] > 0 ? counts[element] * weight_in_rdf(rdf, a, b, bin) : 0;
    if (array == MD_RDF_TOTAL) {
        for (int64_t k = bin; k < rdf_count_size(analysis); k += bins) sum += counts[k];
        return sum > 0 ? sum * weight_in_rdf(rdf, -1, -1, bin) : 0;
    }
    for (int k = 0; k <= bin; k++) sum += counts[element - k];
    return sum > 0 ? sum / (group_size(analysis, groups, a) * rdf->sums.samples) : 0;
}

double rdf_value(const RdfObserver *rdf, int array, int64_t element) {
    const AnalysisPlan *plan = &rdf->analysis->plan;
    if (array == MD_RDF_COUNTS) return rdf->counts.values[element];
    if (array == MD_RDF_NEWEST_COUNTS) return rdf->newest.values[element];
    if (array == MD_RDF_SUMS) return element == 0 ? rdf->sums.samples : rdf->sums.inverse_volume;
    if (array == MD_RDF_RADIUS) return plan->range / plan->bins * ((double)element + 0.5);
    return curve_element(rdf, array, rdf->counts.values, element);
}

double rdf_tolerance(const RdfObserver *rdf, int array, int64_t element, double value) {
    if (array == MD_RDF_COUNTS) return rdf->counts_pairs ? rdf->counts.errors[element] : INFINITY;
    if (array == MD_RDF_NEWEST_COUNTS) return rdf->counts_pairs ? rdf->newest.errors[element] : INFINITY;
    if (array == MD_RDF_SUMS) return element == 0 ? 0 : rdf->inverse_volume_error;
    if (array == MD_RDF_RADIUS) return ROUNDING * value;
    // The width of an outer shell is a small difference.
    const double relative = ROUNDING * (4 + rdf->analysis->plan.bins) +
                            (value > 0 ? rdf->inverse_volume_error / rdf->sums.inverse_volume : 0);
    const double bound = curve_element(rdf, array, rdf->counts.errors, element);
    return isfinite(bound) && isfinite(relative) ? bound + relative * (value + bound) : INFINITY;
}
