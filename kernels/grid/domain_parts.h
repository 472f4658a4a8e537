// What the files that implement a Domain share.
#pragma once

#include "kernels/grid/halo_plan.h"
#include "kernels/grid/halos.h"
#include "kernels/grid/slabs.h"
#include "kernels/runtime/arena.h"

struct Domain {
    Arena arena;
    const GridPlan *plan;
    const GridKernels *kernels;
    const Comm *comm;
    const GridSpace *table;
    void *space;
    void *opened; // by the kernels' `open`
    double bytes;
    bool is_in_step; // with the other ranks; an error leaves it out of step

    int subdomain_count, per_rank;
    int first_local, local_count; // the subdomains of this process
    Slab *slabs;                  // of every subdomain
    StepContext *contexts;        // of this process's
    Halos halos;
    char *stage; // in the GPU's memory, for derived rows on their way to the host
    FieldSummary *band_summaries, *host_band_summaries, *totals;
};

// NULL if the subdomain is in another process.
static inline const StepContext *local_context(const Domain *domain, int subdomain) {
    const int index = subdomain - domain->first_local;
    return index >= 0 && index < domain->local_count ? &domain->contexts[index] : NULL;
}

static inline int rank_of(const Domain *domain, int subdomain) { return subdomain / domain->local_count; }

#define FOR_EACH_CONTEXT(context, domain)                                                                              \
    for (StepContext *context = (domain)->contexts; context < (domain)->contexts + (domain)->local_count; context++)

static inline StridedCopy one_run(void *to, const void *from, int64_t bytes) {
    return (StridedCopy){.to = to, .to_pitch = bytes, .from = from, .from_pitch = bytes, .run_bytes = bytes, .runs = 1};
}

// The rows that the stage holds.
static inline int64_t staged_rows(const Field *grid) {
    return max_int64(1, min_int64(grid->ny * grid->nz / 4, (8 << 20) / (grid->nx * grid->element_bytes)));
}

// Gives every field its starting values.
bool load_starts(const Domain *domain, Error *error);
