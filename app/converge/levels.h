// The three decks of a convergence study, each twice as fine as the one before.
#pragma once

#include "app/job/task.h"
#include "solvers/refinement.h"

enum { LEVEL_COUNT = 3 };

// It passes between processes, so it holds no pointer.
typedef struct {
    bool is_written;
    int own_level; // the one that is the deck itself
    Comparability comparability;
} Levels;

// How many times finer than the deck a level is.
static inline double level_factor(const Levels *levels, int level) { return ldexp(1, level - levels->own_level); }

Path level_deck_path(const char *output_folder, const Task *task, const Levels *levels, int level);

// Loads the job, so it belongs in a child process. Set `own_level` first. Returns false after reporting a fault.
bool write_levels(const Task *task, const char *output_folder, Levels *levels, Faults *faults);
