// The solvers that this program has, each paired with its reference.
#pragma once

#include "validation/reference/reference.h"

typedef struct {
    const Solver *solver;
    const Reference *reference;
} Registered;

// Defined in solver_list.c.
extern const Registered registry[];
extern const int registry_count;

// NULL if there is no solver of this name, in any letter case.
const Registered *registry_find(const char *name);

const Stepper *stepper_for(const Registered *entry, Backend backend);

extern const char *const backend_names[];
extern const char *const precision_names[];
