// Filling the ghost planes that a pass reads, from the subdomains that own them.
//
// To overlap transfers with arithmetic, and ask nothing of the kernels, a rank cuts a thick slab into two subdomains.
// One leads and one trails, and neighbouring ranks mirror each other:
//
//     rank 0: leading | trailing     rank 1: trailing | leading     rank 2: leading | trailing
//
// Halos between leading subdomains are early: they leave as soon as those have run one pass, and travel while the
// trailing ones run it. All other halos are late, and travel while the leading subdomains run the next pass. A rank
// with one subdomain has only late halos, and waits for them.
#pragma once

#include "kernels/grid/domain.h"

// A pass of a step, or one of the other calls that plan.h numbers.
typedef struct {
    int64_t step;
    int pass;
} PassCall;

// Lists the copies of every pass, once the fields are allocated, and opens the links.
bool plan_halos(Domain *domain, Error *error);
void close_halos(const Domain *domain);

// What a rank's buffers take, roughly.
double halo_buffer_bytes(const GridPlan *plan);

bool is_leading(const Domain *domain, int subdomain);

// A run of passes starts with the first of these. Each pass then calls the other two, before its leading and its
// trailing subdomains run. `next` is NULL for the last pass.
bool send_early_halos(Domain *domain, PassCall call, Error *error);
bool fill_leading_ghosts(Domain *domain, PassCall call, Error *error);
bool fill_trailing_ghosts(Domain *domain, PassCall call, const PassCall *next, Error *error);

// All three, for a call on its own.
bool fill_ghosts(Domain *domain, PassCall call, Error *error);

// Once the steps so far are done.
bool measure_halo_time(Domain *domain, Error *error);
