// A one-shot solver whose inputs and results fit in memory. It gives its keys, a loader and a table of kernels for each
// back end (kernels/one_shot/task.h), and `array_stepper` does the rest. solvers/matmul/ is an example.
#pragma once

#include "kernels/one_shot/task.h"
#include "solvers/one_shot/one_shot.h"
#include "solvers/one_shot/operand.h"

// These turn a solver's list of methods into its key `method` and its variants.
#define METHOD_CHOICE(enumerator, name, is_deterministic) name,
#define METHOD_VARIANT(enumerator, name, is_deterministic) {name, is_deterministic},
#define METHOD_KEY(METHODS, text)                                                                                      \
    {                                                                                                                  \
        "method", KEY_CHOICE, .help = (text), .default_value = "auto", .choices = (const char *const[]) {              \
            METHODS(METHOD_CHOICE) NULL                                                                                \
        }                                                                                                              \
    }

// A solver extends it by making it the first member of a larger struct, which also holds the task.
typedef struct {
    Problem problem;
    ArrayTask *task;
    const ArrayKernels *cpu, *gpu;
    const Variant *methods;
    int automatic; // the method that "auto" stands for, by a fixed rule
    // Fails if the method cannot do this task. May be NULL.
    bool (*check_method)(const ArrayTask *task, int method, Error *error);
    double unread_bytes; // of the inputs, which count in no rate
    double operations;   // by the best serial algorithm
} ArrayProblem;

extern const Stepper array_stepper;

static inline int resolved_method(const ArrayProblem *arrays, int variant) {
    return variant == 0 ? arrays->automatic : variant;
}

// Makes the operand the task's next input.
void add_input(ArrayProblem *arrays, const Operand *operand);

// Adds a result array. With a `per_site` of 1 its elements are the problem's sites, which the reference can sample.
// Returns false after reporting a fault against `group`.
bool add_result(ArrayProblem *arrays, ArrayInfo result, const Setting *group, Arena *arena, Faults *faults);

// Reports a fault if the deck's method cannot do the task.
bool check_deck_method(const ArrayProblem *arrays, const Setting *group, Faults *faults);
