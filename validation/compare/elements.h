// Holding every element of an array to its own tolerance.
#pragma once

#include "validation/compare/verdict.h"
#include "validation/reference/reference.h"

// Those of a patch, or all of them. An infinite tolerance means "cannot be judged here".
typedef struct {
    const ArrayInfo *array;
    const Patch *patch;
    const double *stored, *expected, *tolerance;
} Elements;

typedef struct {
    int64_t worst; // -1 unless one of these is the check's worst so far
    bool has_judged, has_unjudged;
} Judgement;

// A patch's halo counts neither way. The outcome does not depend on the threads.
Judgement judge_elements(Check *check, const Elements *elements, int threads);
