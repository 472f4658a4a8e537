// What the ranks of a problem need, and how many it would take to fit.
#pragma once

#include "app/registry.h"

// Fails, and names the solver or the case, unless the problem can run on several ranks of this back end.
bool can_split(const Registered *entry, const Problem *problem, Backend backend, Error *why_not);

// The most that any of them needs.
MemoryNeed largest_rank_memory(const Registered *entry, const Problem *problem, Backend backend, int ranks);

// Adds to a shortage's message the fewest ranks that would fit, if each had `free_bytes` of the back end's memory.
void suggest_ranks(const Registered *entry, const Problem *problem, Backend backend, double free_bytes,
                   Error *shortage);
