// The time loops of the survey's tasks.
#pragma once

#include "solvers/survey/batch.h"

// The batch's couplings are filled, its recorded traces are in GATHER, and its other buffers before FRAMES are zero.
bool run_task(const Batch *batch, Error *error);
