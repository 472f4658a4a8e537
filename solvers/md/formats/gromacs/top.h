// A GROMACS topology as it is written, in kJ/mol, nm and degrees. directives.c and types.c read it, and molecules.c
// makes the Atoms of it.
//
// A force field may list forms that are not supported. They are refused only in a molecule that the system has.
#pragma once

#include "solvers/md/formats/gromacs/gromacs.h"
#include "solvers/md/formats/gromacs/preprocessor.h"

enum { MAX_TOP_VALUES = 12, MAX_TOP_FIELDS = 64, MAX_TERMS_OF_A_DIHEDRAL = 32, MAX_NREXCL = 10 };

enum { TOP_WILDCARD = 0 }; // the X of a dihedral type, among the numbers that stand for names

// The kinds of line that name atoms, a function and its parameters.
typedef enum {
    TOP_BOND,
    TOP_PAIR,
    TOP_ANGLE,
    TOP_DIHEDRAL,
    TOP_CMAP,
    TOP_SETTLE,
    TOP_SITE,
    TOP_RESTRAINT,
    TOP_EXCLUSION,
    TOP_NONBONDED, // only among the types
} TopKind;

typedef struct {
    int count;
    double values[MAX_TOP_VALUES];
    Place place;
} TopValues;

// A line of [ bondtypes ] or its like.
typedef struct TopType {
    TopValues parameters;
    int64_t order;                   // among all such lines
    int32_t names[MAX_BONDED_ATOMS]; // as they were written
    struct TopType *next;            // a further term of a dihedral of function 9, or a CMAP for other residues
    Name residues[MAX_BONDED_ATOMS]; // of a CMAP's atoms; "*" for any
    int grid_size;                   // of a CMAP
    double *grid;
    double grid_first; // its place among the topology's, or -1 until a molecule uses it
} TopType;

typedef struct {
    const char *name;
    int32_t own_name, bonded_name; // numbers that stand for names, from 1
    int32_t atomic_number;
    double mass, charge;
    char particle; // A for an atom, S for a shell, and V or D for a virtual site
    TopValues lj;
    int index; // among the system's types, or -1 if it has no such atom
} TopAtomType;

typedef struct {
    TopAtomType *type;
    AtomNames names;
    double charge, mass;
} TopAtom;

typedef struct {
    TopKind kind;
    int function;
    uint32_t atoms[MAX_BONDED_ATOMS]; // within the molecule, from 0
    TopValues parameters;             // none, if they are to be looked up
} TopLine;

typedef struct TopMolecule {
    const char *name;
    int exclusion_depth; // nrexcl
    int64_t atom_count, line_count;
    TopAtom *atoms;
    TopLine *lines;
    const char *refusal; // the first thing in it that is not supported, or NULL
    struct TopMolecule *earlier;
} TopMolecule;

// A line of [ molecules ].
typedef struct {
    const TopMolecule *molecule;
    int64_t count;
    Place place;
} TopBlock;

typedef struct {
    Preprocessor input;
    const Setting *group; // md.atoms
    Arena *scratch;
    Error *error;
    char *fields[MAX_TOP_FIELDS]; // of the present line
    int field_count;

    int combination_rule; // 0 before [ defaults ]
    bool generates_pairs;
    double fudge_lj, fudge_qq;
    Dictionary *names, *atom_types, *types, *molecules;
    Dictionary *impropers;   // that leap_order.c has seen
    const char **name_texts; // by number, less one
    int32_t name_count;
    int64_t type_count;
    const TopType *open_dihedral; // the first term of the dihedral type that the last line began or continued
    TopMolecule *molecule;        // the latest
    TopBlock *blocks;
    int64_t block_count;
} Top;

#define REFUSE_LINE(top, ...) FAIL_AT_PLACE((top)->input.place, (top)->error, __VA_ARGS__)

// directives.c
bool read_top(Top *top);

// These read the present line's fields, and fail naming it.
bool top_expect(Top *top, int least, const char *layout);
bool top_real(Top *top, int field, const char *what, double *value);
bool top_integer(Top *top, int field, const char *what, int64_t least, int64_t most, int64_t *value);
bool top_values(Top *top, int first_field, TopValues *values);

int top_atom_count(TopKind kind);

// leap_order.c: for a line of the latest molecule. It changes only an improper, in a force field that asks for it.
void order_as_leap(Top *top, TopLine *line);

// types.c: each reads a line of its section.
bool read_defaults(Top *top);
bool read_atom_type(Top *top);
bool read_interaction_type(Top *top, TopKind kind);
bool read_cmap_type(Top *top);

// By the numbers of the types' names. NULL if there is none. Among dihedrals, that with the fewest wildcards wins,
// and then the first.
TopType *find_top_type(const Top *top, TopKind kind, int function, const int32_t names[]);

// A and B in real units, from a pair's two values or by the force field's rule.
void convert_lj(const Top *top, const double values[2], double coefficients[2]);
void combine_lj(const Top *top, const TopAtomType *one, const TopAtomType *other, double coefficients[2]);
