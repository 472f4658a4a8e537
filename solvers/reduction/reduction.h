// Sums, extremes and dot products of long arrays, by a ladder of methods. docs/reduction.md describes the rungs.
#pragma once

#include "kernels/reduction/engine.h"
#include "solvers/one_shot/operand.h"

typedef struct {
    Problem problem;
    ReductionTask task; // on several ranks, without its arrays
    Operand operands[2];
} ReductionProblem;

static inline bool keeps_running_total(Rung rung) {
    return rung == RUNG_ATOMIC || rung == RUNG_TREE_ATOMIC || rung == RUNG_SHUFFLE_ATOMIC;
}

extern const Stepper reduction_stepper;

// The task of `count` terms from `first`. Whatever it has to read is put in `arena`.
bool reduction_part(const ReductionProblem *reduction, int64_t first, int64_t count, Arena *arena, ReductionTask *part,
                    Error *error);

// Visits all the terms in order, in parts that fit in memory.
bool for_each_part(const ReductionProblem *reduction, void (*visit)(const ReductionTask *part, void *context),
                   void *context, Error *error);

Problem *reduction_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// Of the inputs, as they were rounded to the problem's type.
static inline ElementType input_type(const ReductionTask *task) {
    return task->type == NUMBER_INT32 ? ELEMENT_INT32 : task->type == NUMBER_FLOAT ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64;
}
