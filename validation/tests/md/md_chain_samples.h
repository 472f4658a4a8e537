// A made-up chain molecule with every bonded term, as a GROMACS topology and as LAMMPS data files.
#pragma once

#include "validation/tests/support/support.h"

#include "solvers/md/md.h"

// Long enough to straddle the tiles of both engines.
enum { CHAIN_ATOMS = 150, CHAIN_ROW = 10 };

// In angstroms.
static const double chain_box[TRIANGLE_SIZE] = {19, 20, 18, 3, -2, 4};

// Rows that wind to and fro around the box's corner. Each atom is up to `jitter` out of its row's line.
static inline void chain_position(int atom, double jitter, double x[3]) {
    const int row = atom / CHAIN_ROW, layer = row / 4;
    uint64_t random = 77 + (uint64_t)atom * 0x9E3779B97F4A7C15;
    const int cell[3] = {row % 2 ? CHAIN_ROW - 1 - atom % CHAIN_ROW : atom % CHAIN_ROW,
                         layer % 2 ? 3 - row % 4 : row % 4, layer};
    const double turn = 2.2 * atom + next_uniform(&random);
    x[0] = 1.5 * cell[0] - 6 + 0.3 * jitter * next_uniform(&random);
    x[1] = 3.5 * cell[1] - 5 + jitter * cos(turn);
    x[2] = 3.5 * cell[2] - 5 + jitter * sin(turn);
}

static inline double chain_charge(int atom) { return 0.2 * (atom % 3 - 1); }

static inline FILE *create_file(const char *path) {
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    return file;
}

// Lines of `count` atoms in a row, from every `stride`th atom, and then `rest`.
static inline void put_gromacs_lines(FILE *file, const char *section, int count, int stride, const char *rest) {
    fprintf(file, "[ %s ]\n", section);
    for (int first = 1; first + count - 1 <= CHAIN_ATOMS; first += stride) {
        for (int k = 0; k < count; k++) fprintf(file, "%d ", first + k);
        fprintf(file, "%s\n", rest);
    }
}

static inline void put_gromacs_types(FILE *file) {
    fputs("[ defaults ]\n1 2 yes 0.5 0.8\n[ atomtypes ]\nA 6 12 0 A 0.22 0.3\nB 7 14 0 A 0.2 0.5\n"
          "[ nonbond_params ]\nA B 1 0.23 0.2\n[ cmaptypes ]\n",
          file);
    for (int map = 0; map < 2; map++) {
        const int size = map == 0 ? 24 : 5;
        uint64_t random = 5;
        fprintf(file, "%s 1 %d %d", map == 0 ? "A B A B A" : "B A B A B", size, size);
        for (int node = 0; node < size * size; node++) {
            const double phi = 2 * M_PI * floor((double)node / size) / size, psi = 2 * M_PI * (node % size) / size;
            fprintf(file, "%s %.6f", node % 8 ? "" : " \\\n", 3 * sin(phi + 2 * psi + 1) + 0.2 * next_uniform(&random));
        }
        fputc('\n', file);
    }
}

// chain.top and chain.gro
static inline void write_gromacs_chain(double jitter) {
    FILE *file = create_file("chain.top");
    put_gromacs_types(file);
    fputs("[ moleculetype ]\nchain 3\n[ atoms ]\n", file);
    for (int i = 0; i < CHAIN_ATOMS; i++)
        fprintf(file, "%d %c 1 CHN C%d %d %.2f\n", i + 1, "AB"[i % 2], i, i + 1, chain_charge(i));
    fputs("[ bonds ]\n", file);
    for (int i = 1; i < CHAIN_ATOMS; i++) fprintf(file, "%d %d 1 %g 50000\n", i, i + 1, i % CHAIN_ROW ? 0.175 : 0.35);
    fputs("[ pairs ]\n", file);
    for (int i = 1; i + 3 <= CHAIN_ATOMS; i++) fprintf(file, "%d %d 1 %s\n", i, i + 3, i % 5 ? "" : "0.25 0.7");
    put_gromacs_lines(file, "angles", 3, 1, "5 115 60 0.3 900");
    fputs("[ dihedrals ]\n", file);
    for (int i = 1; i + 3 <= CHAIN_ATOMS; i++) {
        static const char *const forms[] = {"9 35 2 3",    "9 -70 1.5 -2",          "9 20 0.5 0",
                                            "9 180 0.2 9", "3 2 -1.5 1 3 -0.7 0.4", "5 1 -2 1.5 0.6"};
        for (int k = 0; k < 1 + i % 3; k++)
            fprintf(file, "%d %d %d %d %s\n", i, i + 1, i + 2, i + 3, forms[(i / 3 + k) % COUNT_OF(forms)]);
    }
    put_gromacs_lines(file, "dihedrals", 4, 7, "2 95 1.5");
    put_gromacs_lines(file, "dihedrals", 4, 11, "4 180 4 2");
    put_gromacs_lines(file, "cmap", 5, 3, "1");
    fputs("[ system ]\nchain\n[ molecules ]\nchain 1\n", file);
    assert_int_equal(fclose(file), 0);

    file = create_file("chain.gro");
    fprintf(file, "chain\n%d\n", CHAIN_ATOMS);
    for (int i = 0; i < CHAIN_ATOMS; i++) {
        double x[3];
        chain_position(i, jitter, x);
        fprintf(file, "%5d%-5s%5s%5d%8.3f%8.3f%8.3f\n", 1, "CHN", format_path("C%d", i).text, i + 1, x[0] / 10,
                x[1] / 10, x[2] / 10);
    }
    const double *e = chain_box;
    fprintf(file, "%g %g %g 0 0 %g 0 %g %g\n", e[BOX_LX] / 10, e[BOX_LY] / 10, e[BOX_LZ] / 10, e[BOX_XY] / 10,
            e[BOX_XZ] / 10, e[BOX_YZ] / 10);
    assert_int_equal(fclose(file), 0);
}

#define CHARMM_COEFFS                                                                                                  \
    "\nPair Coeffs # lj/charmm/coul/long\n\n1 0.07 2.2 0.03 2.6\n2 0.12 2 0.1 2.3\n"                                   \
    "\nAngle Coeffs # charmm\n\n1 7 115 1 3\n2 5 125 0 0\n"                                                            \
    "\nDihedral Coeffs # charmm\n\n1 0.5 3 35 1\n2 -0.3 1 180 0.5\n"                                                   \
    "\nImproper Coeffs # harmonic\n\n1 0.2 35\n2 0.1 0\n"
#define OPLS_COEFFS                                                                                                    \
    "\nPair Coeffs # lj/cut/coul/long\n\n1 0.07 2.2\n2 0.12 2\n"                                                       \
    "\nAngle Coeffs # harmonic\n\n1 7 115\n2 5 125\n"                                                                  \
    "\nDihedral Coeffs # opls\n\n1 0.3 -0.5 0.4 0.1\n2 0 1 0 0\n"                                                      \
    "\nImproper Coeffs # cvff\n\n1 1.1 -1 2\n2 0.4 1 3\n"

// chain.data, with two types of everything. Its first angle is listed `extra_angles` more times.
static inline void write_lammps_chain(double jitter, const char *coefficients, int extra_angles) {
    static const char *const titles[] = {"Bonds", "Angles", "Dihedrals", "Impropers"};
    const int sizes[] = {2, 3, 4, 4}, extra[] = {0, extra_angles, 0, 0};
    FILE *file = create_file("chain.data");
    fprintf(file, "chain\n%d atoms\n2 atom types\n", CHAIN_ATOMS);
    for (int term = 0; term < COUNT_OF(titles); term++)
        fprintf(file, "%d %ss\n2 %s types\n", CHAIN_ATOMS + 1 - sizes[term] + extra[term], bonded_name(term),
                bonded_name(term));
    for (int axis = 0; axis < 3; axis++)
        fprintf(file, "0.5 %g %clo %chi\n", 0.5 + chain_box[axis], "xyz"[axis], "xyz"[axis]);
    fprintf(file,
            "%g %g %g xy xz yz\n\nMasses\n\n1 12\n2 14\n\nBond Coeffs # harmonic\n\n1 60 1.75\n2 60 3.5\n%s\nAtoms # "
            "full\n\n",
            chain_box[BOX_XY], chain_box[BOX_XZ], chain_box[BOX_YZ], coefficients);
    for (int i = 0; i < CHAIN_ATOMS; i++) {
        double x[3];
        chain_position(i, jitter, x);
        fprintf(file, "%d 1 %d %.2f %.17g %.17g %.17g\n", i + 1, 1 + i % 2, chain_charge(i), x[0], x[1], x[2]);
    }
    for (int term = 0; term < COUNT_OF(titles); term++) {
        fprintf(file, "\n%s\n\n", titles[term]);
        for (int line = 1; line <= CHAIN_ATOMS + 1 - sizes[term] + extra[term]; line++) {
            const int first = line > extra[term] ? line - extra[term] : 1;
            fprintf(file, "%d %d", line, term == BONDED_BOND ? 1 + (first % CHAIN_ROW == 0) : 1 + first % 2);
            for (int k = 0; k < sizes[term]; k++) fprintf(file, " %d", first + k);
            fputc('\n', file);
        }
    }
    assert_int_equal(fclose(file), 0);
}
