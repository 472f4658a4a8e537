// The pieces of the md solver's table, each in a file of its own.
#pragma once

#include "solvers/md/md.h"

// The order of the choices of md.atoms.format and md.pair.mix.
enum { FORMAT_AUTO, FORMAT_LAMMPS, FORMAT_XYZ, FORMAT_RESULT };
enum { MIX_GEOMETRIC, MIX_ARITHMETIC, MIX_SIXTHPOWER };

// schema.c
extern const Key md_schema;
void md_check(const Setting *group, Faults *faults);

// load.c
Problem *md_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// pairs.c: the table of coefficients, the model's cutoff and scales, and the tail corrections.
void md_load_pairs(Setting *pair_group, Arena *arena, MdProblem *md, Faults *faults);

// describe.c: the arrays, observables and invariants.
void md_describe(MdProblem *md, Arena *arena);

// stepper.c
extern const Stepper md_stepper;
