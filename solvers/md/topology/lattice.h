// The choices of md.atoms.lattice, in their order.
#pragma once

enum {
    LATTICE_FCC,
    LATTICE_BCC,
    LATTICE_SC,
    LATTICE_DIAMOND,
    LATTICE_HCP,
    LATTICE_ROCK_SALT,
    LATTICE_ZINCBLENDE,
    LATTICE_SQUARE,
    LATTICE_TRIANGULAR
};
#define LATTICE_CHOICES CHOICES("fcc", "bcc", "sc", "diamond", "hcp", "rock_salt", "zincblende", "square", "triangular")
