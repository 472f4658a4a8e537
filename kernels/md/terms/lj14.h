// The Lennard-Jones energy of a 1-4 pair: E = A / r^12 - B / r^6, with no cutoff, shift or switch. A and B include any
// scaling. The pair is excluded from the ordinary sum apart from this.
#pragma once

enum { LJ14_A, LJ14_B };
