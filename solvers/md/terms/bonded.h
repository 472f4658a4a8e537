// What the loaders know of a styled term. kernels/md/terms/bonded_table.h lists the terms.
#pragma once

#include "kernels/runtime/host.h"
#include "solvers/md/md.h"

typedef struct {
    const char *name;        // as LAMMPS has it
    const char *const *keys; // of an entry of `coefficients`: "type", and then the values in a data file's order
    const char *in_degrees;  // the key, if any, that decks and files give in degrees

    // These may be NULL.

    // Turns a type's values, in radians, into the term's parameters. Returns what is wrong with them, or NULL. Without
    // it the values are the parameters.
    const char *(*convert)(const double values[], double parameters[]);
    // Gives the model the interactions of other terms that its own of this term imply.
    bool (*add_implied_terms)(MdProblem *md, Arena *arena, Error *error);
} BondedStyle;

typedef struct {
    const char *name;          // of its group in the deck
    const char *title;         // as in the sections "Bonds" and "Bond Coeffs" of a data file
    const char *atom_layout;   // what the atoms of an interaction are, for messages
    const Key *type_keys;      // of an entry of `coefficients`; their ranges hold for files too
    const BondedStyle *styles; // in the order of the choices of its key `style`; the first is the default
    int style_count;

    // These may be NULL.

    // Fails if an interaction cannot start as its atoms lie.
    bool (*check_start)(const MdProblem *md, const Interaction *interaction, Error *error);
    // A bound on the squared angular frequency of the model's interactions, for the default time step. The caller
    // checks `scratch`.
    double (*highest_frequency)(const MdProblem *md, Arena *scratch);
} BondedTerm;

// The keys and the help of a term's group stand alone, because the schema needs their addresses as constants.
#define DECLARE_BONDED_TERM(NAME, name, ...)                                                                           \
    extern const BondedTerm md_##name##_term;                                                                          \
    extern const Key md_##name##_keys[];                                                                               \
    extern const char md_##name##_help[];
MD_STYLED_TERMS(DECLARE_BONDED_TERM)

extern const BondedTerm *const md_bonded_terms[STYLED_TERM_COUNT];

// Each term's name, or title, with `ending`, and with `last_joint` before the last: "bonds or angles".
Label list_bonded_names(const char *ending, const char *last_joint);
Label list_bonded_titles(const char *ending, const char *last_joint);

static inline int count_parameters(const BondedStyle *style) {
    int count = 0;
    while (style->keys[count + 1]) count++;
    return count;
}

bool is_in_degrees(const BondedStyle *style, int parameter);

// What the deck or the data file gave for a type, in the order of its style's keys.
static inline const double *style_values_of(const Atoms *atoms, int term, uint32_t type) {
    const double *values = atoms->topology.bonded[term].style_values;
    return values ? values + (int64_t)type * MAX_STYLE_VALUES : parameters_of(&atoms->topology, term, type);
}

// For add_implied_terms: room for so many interactions, and one more of them, whose own parameters are returned.
bool reserve_implied(Topology *topology, int term, int64_t count, Arena *arena, Error *error);
double *add_implied(Topology *topology, int term, const uint32_t *atoms);

// dihedral.c: k (1 + sign cos(n phi)), from the values k, sign and n.
const char *convert_signed_cosine(const double values[], double parameters[]);

// coefficients.c: gives each list of the start's topology its style and parameters, from the deck and the start's file.
// The first parameter of a type that neither gives is NaN.
bool load_bonded_parameters(Setting *md_group, Arena *arena, Atoms *atoms, Faults *faults);

// Fails, saying how to give them, if the interaction's type has no parameters.
bool require_parameters(const Topology *topology, int term, const Interaction *interaction, Error *error);
