// Printing kernels. Nothing of a deck's text is printed, not even a name: only the graph's operators and numbers.
#pragma once

#include "solvers/stencil/lowering.h"

// kernels/stencil/cpu.c and gpu.c call what these print.
void print_c_source(FILE *out, Lowering *lowering);

// Also chooses the kernels' tiles for this variant.
void print_cuda_source(FILE *out, Lowering *lowering, int variant);

// Everything from lowering to the sources and their parameters, in `arena`.
bool generate_code(const GridProblem *grid, const Equations *equations, Arena *arena, StencilCode *code,
                   CodeFacts *facts, Error *error);

// What the two languages share. Each defines the types Value and Truth, and the functions that a line may call.
typedef struct {
    FILE *out;
    Lowering *lowering;
    const char *function_prefix; // of those in the C library
} Printer;

Label operand_name(Operand operand);

// Prints "const TYPE NAME = ", to be followed by a value.
void begin_line(const Printer *printer, const Listing *listing, int index, const char *indent);

// Of a node that is neither a read nor a table. It takes the parameters from `p`, and the time from `step` and `dt`.
void print_value(const Printer *printer, const Line *line);
