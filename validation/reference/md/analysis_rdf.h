// The reference's state for the radial distribution function.
#pragma once

#include "validation/reference/md/analysis.h"

typedef struct {
    const MdAnalysis *analysis; // NULL if the deck asks for no RDF
    bool is_judge;
    bool counts_pairs;  // false for a patch, and for a judge that it would take too long
    bool is_sample_due; // the present step's sample waits until it is needed, since a judge may never ask for it
    Bounded counts, newest;
    RdfSums sums;
    double inverse_volume_error;
} RdfObserver;

// A failure is left in the arena.
RdfObserver rdf_create(const MdProblem *md, const Patch *patch, bool is_judge, Arena *arena);

// What judging the samples adds to a step, on one core.
double rdf_seconds_per_site_step(const MdProblem *md);

bool rdf_sample(RdfObserver *rdf, const Snapshot *atoms, int64_t step, int threads, Error *error);

// `volume` is that of the state's box. A judge that is restarted at the step of a sample takes that sample again, so
// that it is checked and not just believed.
void rdf_restore(RdfObserver *rdf, const State *state, double volume);

// One element of an array from MD_RDF_RADIUS to MD_RDF_SUMS, and the tolerance of that value.
double rdf_value(const RdfObserver *rdf, int array, int64_t element);
double rdf_tolerance(const RdfObserver *rdf, int array, int64_t element, double value);
