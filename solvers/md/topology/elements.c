#include "solvers/md/topology/elements.h"

#include "kernels/runtime/basics.h"
#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const symbols[] = {
    "H",  "He", "Li", "Be", "B",  "C",  "N",  "O",  "F",  "Ne", "Na", "Mg", "Al", "Si", "P",  "S",  "Cl",
    "Ar", "K",  "Ca", "Sc", "Ti", "V",  "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zn", "Ga", "Ge", "As", "Se",
    "Br", "Kr", "Rb", "Sr", "Y",  "Zr", "Nb", "Mo", "Tc", "Ru", "Rh", "Pd", "Ag", "Cd", "In", "Sn", "Sb",
    "Te", "I",  "Xe", "Cs", "Ba", "La", "Ce", "Pr", "Nd", "Pm", "Sm", "Eu", "Gd", "Tb", "Dy", "Ho", "Er",
    "Tm", "Yb", "Lu", "Hf", "Ta", "W",  "Re", "Os", "Ir", "Pt", "Au", "Hg", "Tl", "Pb", "Bi", "Po", "At",
    "Rn", "Fr", "Ra", "Ac", "Th", "Pa", "U",  "Np", "Pu", "Am", "Cm", "Bk", "Cf", "Es", "Fm", "Md", "No",
    "Lr", "Rf", "Db", "Sg", "Bh", "Hs", "Mt", "Ds", "Rg", "Cn", "Nh", "Fl", "Mc", "Lv", "Ts", "Og"};

static const double weights[] = {
    1.008,     4.002602,  6.94,      9.0121831, 10.81,      12.011,  14.007,    15.999,  18.998403,  20.1797,
    22.989769, 24.305,    26.981538, 28.085,    30.973762,  32.06,   35.45,     39.948,  39.0983,    40.078,
    44.955908, 47.867,    50.9415,   51.9961,   54.938044,  55.845,  58.933194, 58.6934, 63.546,     65.38,
    69.723,    72.63,     74.921595, 78.971,    79.904,     83.798,  85.4678,   87.62,   88.90584,   91.224,
    92.90637,  95.95,     98,        101.07,    102.9055,   106.42,  107.8682,  112.414, 114.818,    118.71,
    121.76,    127.6,     126.90447, 131.293,   132.905452, 137.327, 138.90547, 140.116, 140.90766,  144.242,
    145,       150.36,    151.964,   157.25,    158.92535,  162.5,   164.93033, 167.259, 168.93422,  173.054,
    174.9668,  178.49,    180.94788, 183.84,    186.207,    190.23,  192.217,   195.084, 196.966569, 200.592,
    204.38,    207.2,     208.9804,  209,       210,        222,     223,       226,     227,        232.0377,
    231.03588, 238.02891, 237,       244,       243,        247,     247,       251,     252,        257,
    258,       259,       262,       267,       268,        271,     270,       269,     278,        281,
    281,       285,       286,       289,       289,        293,     293,       294};
_Static_assert(COUNT_OF(weights) == COUNT_OF(symbols), "each element has a weight");

double atomic_weight(int atomic_number) { return weights[atomic_number - 1]; }

const char *element_symbol(int64_t atomic_number) {
    return atomic_number >= 1 && atomic_number <= COUNT_OF(symbols) ? symbols[atomic_number - 1] : NULL;
}

int atomic_number_of(const char *name) {
    size_t letters = 0;
    while (name && isalpha((unsigned char)name[letters])) letters++;
    for (int k = 0; name && k < COUNT_OF(symbols); k++) {
        if (strlen(symbols[k]) == letters && strncasecmp(symbols[k], name, letters) == 0) return k + 1;
    }
    return 0;
}
