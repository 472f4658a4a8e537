// What a topology calls its atoms, residues and molecules. No force depends on it: it serves selections and exports.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LONGEST_NAME = 11 };

typedef struct {
    char text[LONGEST_NAME + 1];
} Name;

typedef struct {
    Name atom, residue;
    int32_t residue_number;
    int32_t atomic_number; // 0 for a virtual site, or if it is not known
    const char *molecule;  // the name of a GROMACS molecule type, or NULL
} AtomNames;

// Cuts off what does not fit.
Name make_name(const char *text);

// As HA, HW1 or 1HB.
bool is_hydrogen_name(const char *name);

// By the residue names of AMBER, CHARMM and GROMACS.
bool is_protein_residue(const char *name);
bool is_nucleic_residue(const char *name);
bool is_water_residue(const char *name);
