// What the files that implement a Domain share.
#pragma once

#include "kernels/grid/domain.h"
#include "kernels/grid/slabs.h"
#include "kernels/runtime/arena.h"

typedef struct {
    HaloMessage *messages;
    int64_t count;
} Exchange;

struct Domain {
    Arena arena;
    const GridPlan *plan;
    const GridKernels *kernels;
    Comm comm;
    const GridSpace *table;
    void *space;
    double bytes;

    Slab *slabs;              // of every subdomain
    StepContext *contexts;    // of this process's
    Exchange (*exchanges)[2]; // for each pass from PASS_BLOCKED_STEPS on, at even and at odd steps
    char *stage;              // in the GPU's memory, for derived rows on their way to the host
    FieldSummary *band_summaries, *host_band_summaries, *totals;
};

// NULL if the subdomain is in another process.
static inline const StepContext *local_context(const Domain *domain, int subdomain) {
    const int index = subdomain - domain->comm.first_local;
    return index >= 0 && index < domain->comm.local_count ? &domain->contexts[index] : NULL;
}

#define FOR_EACH_CONTEXT(context, domain)                                                                              \
    for (StepContext *context = (domain)->contexts; context < (domain)->contexts + (domain)->comm.local_count;         \
         context++)

static inline StridedCopy one_run(void *to, const void *from, int64_t bytes) {
    return (StridedCopy){.to = to, .to_pitch = bytes, .from = from, .from_pitch = bytes, .run_bytes = bytes, .runs = 1};
}

// The rows that the stage holds.
static inline int64_t staged_rows(const Field *grid) {
    return max_int64(1, min_int64(grid->ny * grid->nz / 4, (8 << 20) / (grid->nx * grid->element_bytes)));
}

// Gives every field its starting values.
bool load_starts(const Domain *domain, Error *error);

// Lists the messages of every pass, once the fields are allocated.
bool plan_exchanges(Domain *domain, Error *error);

// Fills the ghosts that a pass reads.
bool exchange_halos(const Domain *domain, int pass, int64_t step, Error *error);
