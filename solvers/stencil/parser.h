// Text to trees. From the loosest to the tightest, the operators are ||, &&, comparisons, + and -, * and /, the signs
// - + and !, and ^ or **, which groups to the right.
#pragma once

#include "solvers/stencil/equations.h"

// Where a formula stands, which decides what it may use.
typedef enum {
    IN_CONSTANT,  // constants
    IN_START,     // those, the place, noise, and fields at the same cell
    IN_SIDE,      // constants, the place and the time
    IN_STATEMENT, // those, and variables with offsets and differences
} Usage;

typedef struct {
    Equations *equations;
    Program *program; // whose variables it may read, and to which the arguments of differences are added
    Usage usage;
    Arena *arena;
} Scope;

// Both return NULL on failure, with the column and the text around it in the message.
const Expression *parse_formula(Scope scope, const char *text, Error *error);

// "name = formula". The name is copied to the arena.
const Expression *parse_assignment(Scope scope, const char *text, const char **name, Error *error);

// Returns its index, or -1 if it reaches too far or the arena has failed.
int add_variable(Scope scope, Variable variable, Error *error);

// NULL if the arena has failed.
const Expression *new_expression(Arena *arena, Expression expression);

// Fails unless a deck may give this name to something.
bool check_name(const char *name, Error *error);

// -1 if there is none.
int find_constant(const Equations *equations, const char *name);
int find_field(const Equations *equations, const char *name);
