// From equations to passes over memory.
//
// A temporary is never stored: it is worked out wherever it is read. Statements share a pass until one reads, at an
// offset, a field that the pass has changed. An integrator's stages are such statements too.
#pragma once

#include "solvers/stencil/listing.h"

enum { MAX_LINES = 10000 }; // of a kernel, for one cell

// What an assignment gives a field. The first values are the fields as the step finds them.
typedef struct {
    Node *definition; // NULL for those
    int pass;         // that works it out; -1 for those
    bool is_needed;
    int last_read, last_offset_read; // the passes that read it from memory; -1 if none does
    int slot;                        // -1 if it is not stored
} Value;

typedef struct {
    double values_moved, operations; // for a cell and a step
    bool uses_table[TABLE_COUNT], uses_time;
} CodeFacts;

typedef struct {
    Graph graph;
    const GridProblem *grid;
    const Equations *equations;
    StencilCode *code;

    Value *values;
    int value_count;
    int *value_of_input; // for each of the code's inputs
    int *last_values;    // of each field, at the end of the step

    Node **rules; // for the sides
    int rule_count;
    Node ***results; // of each of the code's kernels
    Node **two_step_results;
    CodeFacts facts;
} Lowering;

// Fills in `code` but for its sources, parameters and tiles. The caller gives the first four members. Field k gets
// slot k. What the code points to is allocated in `arena`, and all else in the graph's.
bool lower_equations(Lowering *lowering, Arena *arena, Error *error);

// For lowering.c: gives a slot to each value that crosses from one pass or step to another.
void assign_slots(Lowering *lowering, bool allows_in_place, Arena *arena);

// Whether two fields can trade arrays at every step, as the two time levels of a wave do. Returns the one that takes
// the array of field `older`, or -1.
int newer_level_of(const Lowering *lowering, int older);

static inline bool is_in_double(const Lowering *lowering) { return lowering->grid->type == ELEMENT_FLOAT64; }
static inline bool changes(const Lowering *lowering, int field) { return lowering->last_values[field] != field; }
