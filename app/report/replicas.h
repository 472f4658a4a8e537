// The jobs of a sweep that differ only in their seeds, pooled into one for each setting of the other keys.
#pragma once

#include "app/report/page.h"

// A pooled job stands in for its replicas in a view of the sweep. Its values leave out the seeds, and its averages are
// the means of theirs, with the standard error and the deviation between them. Replicas that have no averages give
// their values at the last step, or their result if that is one number.
typedef struct {
    Arena arena;
    const char *subject; // what is pooled, as "the values at the last step"
    ListedJob **pooled;
    int64_t count;  // 0 unless some setting has two replicas that succeeded
    json_t *values; // owns the pooled jobs' entries and summaries
} Replicas;

// A job's averages over its last stage by name, or NULL.
json_t *averages_of(const ListedJob *job);

// Call replicas_free afterwards in any case.
bool pool_replicas(ListedJob *const *jobs, int64_t count, Replicas *replicas, Error *error);
void replicas_free(Replicas *replicas);

// A table for each setting.
void put_replicas(Page *page, const char *deck, const Replicas *replicas);
