// Checking every method of a one-shot solver against its reference.
#pragma once

#include "validation/tests/support/support.h"

typedef enum { SIGNED, POSITIVE_VALUES, CONSTANT } Values;

// The keys of an array. Signed values go through a raw file at `path`, since a seed gives none.
Label operand_keys_for(const char *path, Values values, int rank, const int64_t shape[]);

// After `repeats` computations by a new instance. It lives as long as the job.
void *result_of(Job *job, int threads, int64_t repeats);

// `body` is the solver's group without its method. Returns how many methods could do the job.
int require_every_method(const Solver *solver, const char *precision, const char *body);
