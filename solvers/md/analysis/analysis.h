// What an MD run measures as it goes. docs/md-analysis.md has the definitions.
#pragma once

#include "kernels/md/analysis/analyser.h"
#include "solvers/md/md.h"
#include "solvers/md/topology/whole.h"

// Indices into the problem's arrays, after those of md.h. A group is a type, or all atoms if there is one group.
enum {
    MD_RDF_RADIUS = MD_ARRAY_COUNT, // [bin]
    MD_RDF_TOTAL,
    MD_RDF_PARTIAL, // [group][group][bin], and only with several groups
    MD_RDF_COORDINATION,
    MD_RDF_COUNTS,        // neighbours of the second group around atoms of the first, over all samples
    MD_RDF_NEWEST_COUNTS, // of the last sample alone, which the reference can check from the atoms
    MD_RDF_SUMS,          // RdfSums
    MD_MSD_ORIGIN,
    MD_WHOLE_POSITION, // of md.trajectory
    MD_WHOLE_ID,
    MD_LAST_POSITION, // what that leaves out of the last frame
    MD_LAST_VELOCITY,
    MD_LAST_IMAGE,
    MD_ATOM_ENERGY, // this and the rest are those of transport.h
    MD_ATOM_VIRIAL,
    MD_ATOM_STRESS,
    MD_PROFILE_POSITION,
    MD_PROFILE_DENSITY,
    MD_PROFILE_NUMBER_DENSITY,
    MD_PROFILE_VELOCITY,
    MD_PROFILE_TEMPERATURE,
    MD_PROFILE_SUMS,
    MD_PROFILE_NEWEST, // of the last sample alone
    MD_ANALYSIS_ARRAY_END
};

enum { MAX_GROUPS = 16 };

// Over the samples.
typedef struct {
    double samples, inverse_volume;
} RdfSums;

typedef struct MdAnalysis {
    AnalysisPlan plan;
    int64_t first_sample, sample_every; // steps, of the RDF
    int64_t origin_step;                // of the MSD
    int msd_place;                      // among the observables; with several groups, theirs follow it
    const int64_t *type_sizes;          // atoms of each type

    WholeSelection trajectory, fitted, gyrating; // each has no atoms if it is not wanted
    const double *fitted_start;                  // [count][3], about their centre
    const double *mass_shares;                   // of the gyrating atoms
    int rmsd_place, gyration_place;              // among the observables

    const struct MdTransport *transport; // may be NULL
} MdAnalysis;

static inline bool has_trajectory(const MdProblem *md) { return md->analysis && md->analysis->trajectory.count > 0; }

// The engines' array that this one is a last copy of, or else itself.
static inline int original_array(int array) {
    return array == MD_LAST_POSITION   ? MD_POSITION
           : array == MD_LAST_VELOCITY ? MD_VELOCITY
           : array == MD_LAST_IMAGE    ? MD_IMAGE
                                       : array;
}

static inline bool is_rdf_sampled(const MdAnalysis *analysis, int64_t step) {
    return analysis->plan.pair_groups > 0 && step >= analysis->first_sample &&
           (step - analysis->first_sample) % analysis->sample_every == 0;
}

static inline bool is_msd_origin(const MdAnalysis *analysis, int64_t step) {
    return analysis->plan.move_groups > 0 && step == analysis->origin_step;
}

static inline int64_t rdf_count_size(const MdAnalysis *analysis) {
    return (int64_t)analysis->plan.pair_groups * analysis->plan.pair_groups * analysis->plan.bins;
}

// Of the group `group` among `groups`.
static inline double group_size(const MdAnalysis *analysis, int groups, int group) {
    return (double)(groups > 1 ? analysis->type_sizes[group] : analysis->plan.atom_count);
}

// load.c: the keys that say when a measurement starts, the step that they give, and the groups that `by_type` gives.
#define FROM_STAGE_KEY                                                                                                 \
    {"from_stage", KEY_TEXT, .help = "The name of the stage in which it starts. It goes on to the end of the run.",    \
     .derived = "the last stage"}
#define SKIP_KEY                                                                                                       \
    {"skip", KEY_INTEGER, .help = "Steps of that stage before it starts.", .default_value = "0",                       \
     .range = BETWEEN(0, 1e14)}
int64_t md_load_first_sample(const Setting *group, const MdProblem *md, Faults *faults);
int md_load_by_type(Setting *group, Arena *arena, const MdProblem *md, Faults *faults);

// describe.c
extern const int64_t md_type_numbers[MAX_GROUPS];
void md_describe_sampling(Problem *problem, int64_t first_sample, int64_t sample_every); // for validation and timing
void md_describe_analysis(MdProblem *md, MdAnalysis *analysis, Arena *arena);
bool md_msd_feels_friction(const MdProblem *md, const MdAnalysis *analysis);

// Fails if a barostat has made the box narrower than the range of the RDF.
bool md_check_rdf_box(const MdAnalysis *analysis, const Box *box, int64_t step, Error *error);

// curves.c: the whole of MD_RDF_RADIUS, MD_RDF_TOTAL, MD_RDF_PARTIAL or MD_RDF_COORDINATION.
void draw_rdf_curve(const MdAnalysis *analysis, int array, const int64_t *counts, RdfSums sums, double *values);

// From an analyser's sums, to the observables from `msd_place` on.
void find_msd(const MdAnalysis *analysis, const double *sums, double *values);

// molecules.c: the first adds the defaults for a topology with names, and the last follows md_describe_analysis.
extern const Key md_trajectory_keys[];
void md_imply_molecule_outputs(Setting *md_group, Arena *arena, const MdProblem *md);
bool md_wants_molecules(const Setting *md_group);
bool md_load_molecules(const Setting *md_group, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults);

// Rows of MD_WHOLE_POSITION in its own type, from all of it in double.
void copy_trajectory_rows(const MdProblem *md, const double *whole, int64_t first_row, int64_t row_count, void *values);

// shape.c. Positions are [count][3]. `start` has its centre at the origin, and `shares` add up to 1.
double fitted_rmsd(int64_t count, const double *positions, const double *start);
double radius_of_gyration(int64_t count, const double *positions, const double *shares);

// stepper.c: md_stepper, and an analyser if the problem has a use for one.
extern const Stepper md_analysis_stepper;
