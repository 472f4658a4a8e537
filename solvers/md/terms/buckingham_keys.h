// The keys that pair style buckingham adds to md.pair, and to an entry of its coefficients.
#pragma once

#define BUCKINGHAM_PAIR_KEYS

#define BUCKINGHAM_ENTRY_KEYS                                                                                          \
    {"a", KEY_REAL, .help = "buckingham: the energy A of the repulsion A exp(-r / rho).", .range = AT_LEAST(0)},       \
        {"rho", KEY_REAL, .help = "buckingham: the length of that repulsion.", .range = AT_LEAST(0)},                  \
        {"c", KEY_REAL, .help = "buckingham: C of the attraction -C / r^6.", .range = AT_LEAST(0)},                    \
        {"d", KEY_REAL, .help = "buckingham: D of a core D / r^24, which keeps a hot pair from collapsing.",           \
         .derived = "none", .range = AT_LEAST(0)},

// The order of a pair's values in MdProblem.formula. The cutoff follows them, and takes the place of D if no pair has
// one.
enum { BUCKINGHAM_A, BUCKINGHAM_RHO, BUCKINGHAM_C, BUCKINGHAM_D };
