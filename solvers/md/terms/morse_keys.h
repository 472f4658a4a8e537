// The keys that pair style morse adds to md.pair, and to an entry of its coefficients.
#pragma once

#define MORSE_PAIR_KEYS

#define MORSE_ENTRY_KEYS                                                                                               \
    {"depth", KEY_REAL, .help = "morse: the depth of the well.", .range = AT_LEAST(0)},                                \
        {"alpha", KEY_REAL, .help = "morse: its stiffness, an inverse length.", .range = AT_LEAST(0)},                 \
        {"r0", KEY_REAL, .help = "morse: the distance of its minimum.", .range = AT_LEAST(0)},

// The order of a pair's values in MdProblem.formula.
enum { MORSE_DEPTH, MORSE_ALPHA, MORSE_R0, MORSE_CUTOFF, MORSE_VALUE_COUNT };
