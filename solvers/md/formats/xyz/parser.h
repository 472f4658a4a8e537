// What the readers of an extended XYZ file's parts share. Each frame is an atom count, a comment line of key=value
// pairs, and one line for each atom.
#pragma once

#include "solvers/io/text/fields.h"
#include "solvers/md/topology/atoms.h"

enum { MAX_COLUMNS = 128 };

// What a property gives to an atom.
typedef enum {
    GIVES_SPECIES,
    GIVES_ATOMIC_NUMBER,
    GIVES_TYPE,
    GIVES_ID,
    GIVES_POSITION,
    GIVES_VELOCITY,
    GIVES_MOMENTUM,
    GIVES_MASS,
    GIVES_CHARGE,
    GIVES_MOLECULE,
    GIVES_FREEDOM,    // false for an atom that must not move
    GIVES_CONSTRAINT, // true for one
    GIVES_NOTHING,    // a result or a label, on which no classical force depends
    GIVES_UNKNOWN,
} Meaning;

typedef struct {
    const char *name;
    Meaning meaning;
    int column, width;
} Property;

typedef struct {
    LineReader reader;
    Error *error;
    Arena *arena;
    Atoms *atoms;
    const Setting *group; // md.atoms
    const Units *units;

    Property properties[MAX_COLUMNS];
    int property_count;
    const Property *first[GIVES_UNKNOWN + 1]; // of each meaning, or NULL
    int column_count;                         // 0 for plain XYZ, where a line may go on after its position

    bool has_lattice, lacks_thickness, has_origin, is_left_handed, names_units, is_export;
    double axes[3][3]; // the box's x, y and z directions in the file's coordinates
} Parser;

#define REJECT(parser, ...) FAIL_AT_LINE(&(parser)->reader, (parser)->error, __VA_ARGS__)

static inline double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// frames.c: moves to the next line of the frame that holds more than a comment.
bool xyz_require_row(Parser *parser);

// comment.c: reads the present line, for the box and the properties.
bool xyz_read_comment(Parser *parser);

// columns.c: reads the lines of the atoms, which have been allocated.
bool xyz_read_atoms(Parser *parser, Setting *group);
