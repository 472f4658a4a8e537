// Comparing the results of a study's levels.
#pragma once

#include "app/converge/levels.h"
#include <jansson.h>

// The study as docs/converge.md describes it in convergence.json, or NULL on failure. `jobs` are the levels' tasks,
// whose results must be there. It loads their decks and reads those, so it belongs in a child process.
json_t *assess_levels(const char *name, const Levels *levels, const Task jobs[LEVEL_COUNT], const char *output_folder,
                      Error *error);
