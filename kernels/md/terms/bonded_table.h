// The table of bonded terms: forces among a few atoms that are named in advance. The engines, the readers, the deck's
// keys, the energies and the reference all follow from it. A term called `name` is these files and its line here:
//
//   kernels/md/terms/name.h               its equations, styles and parameters
//   kernels/md/terms/name_force.h         name_forces, the pointwise function of the cpu and gpu engines
//   validation/reference/md/terms/name.c  reference_name
//   solvers/md/terms/name.c               for a styled term: md_name_term, md_name_keys and md_name_help
#pragma once

// The order is that of the energy series. Each line has NAME, name, the atoms of an interaction and the parameters of
// a type.
// clang-format off

// These have LAMMPS's styles, a group in the deck and sections in a data file.
#define MD_STYLED_TERMS(X) \
    X(BOND, bond, 2, 4) \
    X(ANGLE, angle, 3, 2) \
    X(DIHEDRAL, dihedral, 4, 7) \
    X(IMPROPER, improper, 4, 7)

// The others come from a topology file, or follow from a style or a stage.
#define MD_BONDED_TERMS(X) \
    MD_STYLED_TERMS(X) \
    X(UREY_BRADLEY, urey_bradley, 2, 2) \
    X(CMAP, cmap, 5, 2) \
    X(LJ14, lj14, 2, 2) \
    X(COULOMB14, coulomb14, 2, 1) \
    X(RESTRAINT, restraint, 1, 9)
// clang-format on

#define STYLED_TERM_INDEX(NAME, ...) STYLED_##NAME,
enum { MD_STYLED_TERMS(STYLED_TERM_INDEX) STYLED_TERM_COUNT };

#define BONDED_TERM_INDEX(NAME, ...) BONDED_##NAME,
enum { MD_BONDED_TERMS(BONDED_TERM_INDEX) BONDED_TERM_COUNT };

// A union is as large as its largest member.
#define BONDED_ATOM_BYTES(NAME, name, atoms, parameters) char name[atoms];
typedef union {
    MD_BONDED_TERMS(BONDED_ATOM_BYTES)
} BondedAtomCounts;
enum { MAX_BONDED_ATOMS = sizeof(BondedAtomCounts) };

#define BONDED_ATOM_COUNT(NAME, name, atoms, parameters) atoms,
static inline int bonded_atom_count(int term) {
    static const int counts[BONDED_TERM_COUNT] = {MD_BONDED_TERMS(BONDED_ATOM_COUNT)};
    return counts[term];
}

#define BONDED_PARAMETER_COUNT(NAME, name, atoms, parameters) parameters,
static inline int bonded_parameter_count(int term) {
    static const int counts[BONDED_TERM_COUNT] = {MD_BONDED_TERMS(BONDED_PARAMETER_COUNT)};
    return counts[term];
}

#define BONDED_NAME(NAME, name, ...) #name,
static inline const char *bonded_name(int term) {
    static const char *const names[BONDED_TERM_COUNT] = {MD_BONDED_TERMS(BONDED_NAME)};
    return names[term];
}
