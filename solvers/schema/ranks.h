// What a loader needs to know of a job's ranks, each of which runs it.
#pragma once

#include "solvers/schema/settings.h"

enum { MAX_RANKS = 4096 };

// A loader may hold this much of what it can only read or work out whole. With more, its case cannot be split.
#define LARGEST_UNSPLIT_BYTES 256e6

// Of the deck that `setting` is any part of.
static inline int deck_ranks(const Setting *setting) {
    while (setting->parent) setting = setting->parent;
    const int64_t ranks = setting_integer(setting, "ranks");
    return ranks > 1 ? (int)ranks : 1;
}
