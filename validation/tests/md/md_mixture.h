// A made-up mixture with every kind of body, as GROMACS files: ethanol, methane, waters of four sites and of three, and
// ions. The molecules sit on a grid around the corner of a tilted box, so that they lie across its faces.
#pragma once

#include "validation/tests/support/support.h"

#include "solvers/md/md.h"

#define MIXTURE_ATOMS "atoms = { file = \"mixture.gro\"; topology = \"mixture.top\"; %s };"
#define MIXTURE_SITE_WEIGHT 0.128

enum { MIXTURE_CELLS = 3, MIXTURE_ATOM_COUNT = 3 * 9 + 2 * 5 + 14 * 4 + 6 * 3 + 2 };

// 3N - 3, less the sites, the bonds to hydrogen, and three sides of each water.
enum { MIXTURE_FREEDOMS = 3 * (MIXTURE_ATOM_COUNT - 14) - 3 - (3 * 6 + 2 * 4) - 3 * (14 + 6) };

static const char mixture_topology[] =
    "[ defaults ]\n1 3 yes 0.5 0.5\n"
    "[ atomtypes ]\nC 12.011 0 A 0.35 0.276\nH 1.008 0 A 0.25 0.126\nO 15.999 0 A 0.315 0.65\nP 1.008 0 A 0 0\n"
    "M 0 0 D 0 0\nN 22.99 0 A 0.33 0.012\n"
    "[ bondtypes ]\nC C 1 0.153 224000\nC H 1 0.109 284000\nC O 1 0.141 268000\nO P 1 0.0945 463000\n"
    "[ angletypes ]\nH C H 1 107.8 276\nH C C 1 110.7 314\nH C O 1 109.5 293\nC C O 1 109.5 418\nC O P 1 108.5 460\n"
    "[ moleculetype ]\nethanol 3\n[ atoms ]\n1 C 1 ETH C1 1 -0.18\n2 H 1 ETH H1 1 0.06\n3 H 1 ETH H2 1 0.06\n"
    "4 H 1 ETH H3 1 0.06\n5 C 1 ETH C2 1 0.145\n6 H 1 ETH H4 1 0.06\n7 H 1 ETH H5 1 0.06\n8 O 1 ETH O 1 -0.683\n"
    "9 P 1 ETH HO 1 0.418\n[ bonds ]\n1 2 1\n3 1 1\n1 4 1\n1 5 1\n5 6 1\n5 7 1\n5 8 1\n9 8 1\n"
    "[ angles ]\n2 1 3 1\n2 1 4 1\n3 1 4 1\n2 1 5 1\n3 1 5 1\n4 1 5 1\n1 5 6 1\n1 5 7 1\n6 5 7 1\n6 5 8 1\n7 5 8 1\n"
    "1 5 8 1\n5 8 9 1\n"
    "[ moleculetype ]\nmethane 3\n[ atoms ]\n1 C 1 MET C 1 -0.24\n2 H 1 MET H1 1 0.06\n3 H 1 MET H2 1 0.06\n"
    "4 H 1 MET H3 1 0.06\n5 H 1 MET H4 1 0.06\n[ bonds ]\n1 2 1\n1 3 1\n1 4 1\n1 5 1\n"
    "[ angles ]\n2 1 3 1\n2 1 4 1\n2 1 5 1\n3 1 4 1\n3 1 5 1\n4 1 5 1\n"
    "[ moleculetype ]\nfour 2\n[ atoms ]\n1 O 1 SOL OW 1 0\n2 P 1 SOL HW1 1 0.52\n3 P 1 SOL HW2 1 0.52\n"
    "4 M 1 SOL MW 1 -1.04\n[ settles ]\n1 1 0.09572 0.15139\n[ virtual_sites3 ]\n4 1 2 3 1 0.128 0.128\n"
    "[ exclusions ]\n1 2 3 4\n2 3 4\n3 4\n"
    "[ moleculetype ]\nthree 2\n[ atoms ]\n1 O 1 WAT OW 1 -0.834\n2 P 1 WAT HW1 1 0.417\n3 P 1 WAT HW2 1 0.417\n"
    "[ settles ]\n1 1 0.09572 0.15139\n[ exclusions ]\n1 2 3\n2 3\n"
    "[ moleculetype ]\nion 1\n[ atoms ]\n1 N 1 NA NA 1 0.2\n"
    "[ system ]\nmixture\n[ molecules ]\nethanol 3\nmethane 2\nfour 14\nthree 6\nion 2\n";

typedef struct {
    int copies, count;
    const char *residue, *names[9];
    double places[9][3]; // in angstroms
} MixtureMolecule;

static const MixtureMolecule mixture_molecules[] = {
    {3,
     9,
     "ETH",
     {"C1", "H1", "H2", "H3", "C2", "H4", "H5", "O", "HO"},
     {{1.17, -0.4, 0},
      {2.12, 0.14, 0},
      {1.13, -1.04, 0.88},
      {1.13, -1.04, -0.88},
      {0, 0.56, 0},
      {0.04, 1.2, 0.89},
      {0.04, 1.2, -0.89},
      {-1.19, -0.22, 0},
      {-1.95, 0.38, 0}}},
    {2,
     5,
     "MET",
     {"C", "H1", "H2", "H3", "H4"},
     {{0, 0, 0}, {0.63, 0.63, 0.63}, {-0.63, -0.63, 0.63}, {-0.63, 0.63, -0.63}, {0.63, -0.63, -0.63}}},
    {14, 4, "SOL", {"OW", "HW1", "HW2", "MW"}, {{0, 0, 0}, {0.76, 0.59, 0}, {-0.76, 0.59, 0}, {0, 0.15, 0}}},
    {6, 3, "WAT", {"OW", "HW1", "HW2"}, {{0, 0, 0}, {0.76, 0.59, 0}, {-0.76, 0.59, 0}}},
    {2, 1, "NA", {"NA"}, {{0, 0, 0}}},
};

// `spacing` is in angstroms. Under about 4.2 the molecules have close contacts.
static inline void write_mixture(double spacing) {
    write_text("mixture.top", "%s", mixture_topology);
    const double edge = MIXTURE_CELLS * spacing / 10,
                 e[TRIANGLE_SIZE] = {edge, edge, edge, edge / 9, -edge / 12, edge / 15};
    FILE *file = fopen("mixture.gro", "w");
    require(file, "cannot write mixture.gro");
    fprintf(file, "mixture\n%d\n", MIXTURE_ATOM_COUNT);
    uint64_t random = 5;
    int molecule = 0, atom = 0;
    for (const MixtureMolecule *own = mixture_molecules; own < mixture_molecules + COUNT_OF(mixture_molecules); own++) {
        for (int copy = 0; copy < own->copies; copy++, molecule++) {
            const int site = molecule * 13 % 27, cell[3] = {site % 3 - 1, site / 3 % 3 - 1, site / 9 - 1};
            const double fraction[3] = {cell[0] / 3.0, cell[1] / 3.0, cell[2] / 3.0},
                         centre[3] = TRIANGLE_TIMES(e, fraction);
            const double turn = 2 * M_PI * next_uniform(&random), lean = 2 * M_PI * next_uniform(&random);
            for (int k = 0; k < own->count; k++) {
                const double *x = own->places[k], y = x[0] * sin(turn) + x[1] * cos(turn);
                fprintf(file, "%5d%-5s%5s%5d%8.3f%8.3f%8.3f\n", molecule + 1, own->residue, own->names[k], ++atom,
                        centre[0] + (x[0] * cos(turn) - x[1] * sin(turn)) / 10,
                        centre[1] + (y * cos(lean) - x[2] * sin(lean)) / 10,
                        centre[2] + (y * sin(lean) + x[2] * cos(lean)) / 10);
            }
        }
    }
    fprintf(file, "%.5f %.5f %.5f 0 0 %.5f 0 %.5f %.5f\n", e[BOX_LX], e[BOX_LY], e[BOX_LZ], e[BOX_XY], e[BOX_XZ],
            e[BOX_YZ]);
    assert_int_equal(fclose(file), 0);
}
