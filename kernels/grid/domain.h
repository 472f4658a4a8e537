// A grid that runs on one back end as subdomains. Callers see only the whole grid: rows count across its levels, and on
// the host they are packed. No result depends on how it is cut.
#pragma once

#include "kernels/grid/plan.h"
#include "kernels/grid/space.h"

typedef struct Domain Domain;

// The plan, the kernels and the constants must outlive the domain.
typedef struct {
    const GridPlan *plan;
    const GridKernels *kernels;
    const void *constants;
    const GridSpace *space;
    // NULL for one rank. Rows that are read reach only rank 0, and totals reach all.
    const Comm *comm;
    // In place of the cut that suits the ranks, unless it is 0. With a `comm` of one rank, each two subdomains act as a
    // rank, and send their halos through the link to itself.
    int subdomains;
    int variant, threads;
} DomainOptions;

// With the fields at their starting values. Returns NULL on failure.
Domain *domain_create(DomainOptions options, Error *error);
void domain_destroy(Domain *domain); // which may be NULL

// Returns when the steps are done.
bool domain_run(Domain *domain, int64_t first_step, int64_t count, double dt, Error *error);

// One summary for each of the kernels' reduced quantities, valid until the next call. Returns NULL on failure.
const FieldSummary *domain_reduce(Domain *domain, int64_t step, Error *error);

// Each subdomain takes the range of a whole field's values that it holds.
bool domain_load(Domain *domain, int field, const void *values, Error *error);

bool domain_read(Domain *domain, int field, int64_t first_row, int64_t row_count, void *rows, Error *error);
// Part of the only row of a 1-D grid, which cannot be cut.
bool domain_read_cells(Domain *domain, int field, int64_t first, int64_t count, void *values, Error *error);
bool domain_derive(Domain *domain, int64_t step, int quantity, int64_t first_row, int64_t row_count, void *rows,
                   Error *error);

int domain_steps_in_pass(const Domain *domain);
int domain_subdomain_count(const Domain *domain);

// That this rank's steps have spent on packing halos, waiting for them and unpacking them.
double domain_halo_seconds(const Domain *domain);

// Of this rank's fields and buffers, in the space's memory.
double domain_bytes(const Domain *domain);

typedef struct {
    bool is_on_gpu;
    int threads, rank, ranks;
} Placement;

// The same before the domain is made, and without what temporal blocking may add. Fails if the grid cannot be cut so.
bool planned_bytes(const GridPlan *plan, const void *constants, Placement placement, double *bytes, Error *error);
