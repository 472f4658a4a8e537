// Writing small starts and potential files for the tests of materials.
#pragma once

#include "validation/tests/support/support.h"

#include "solvers/md/md.h"

// In WATERS, the types are oxygen and hydrogen, and with four types every ninth site has an ion in place of a water.
typedef enum { LONE_ATOMS, CHAINS, BENT_CHAINS, WATERS } Kind;
enum { CHAIN_LENGTH = 7, MAX_SAMPLE_ATOMS = 2048 };

// Sites on a jittered grid around the box's corner, so that molecules lie across its faces. The last site is empty.
typedef struct {
    Kind kind;
    int types, cells[3];
    double spacing;
    double tilt;      // as a share of the edges
    double emptiness; // the room around the grid, in its own widths
    double implosion; // inward velocity per unit distance
} Sample;

typedef struct {
    int count, bond_count, angle_count;
    struct {
        int molecule, type;
        double x[3];
    } atoms[MAX_SAMPLE_ATOMS];
    int bonds[MAX_SAMPLE_ATOMS], angles[MAX_SAMPLE_ATOMS]; // the last of two or three atoms in a row
} SampleAtoms;

static inline void add_atom(SampleAtoms *all, int molecule, int type, const double x[3], int bonded_before,
                            bool has_angles) {
    require(all->count < MAX_SAMPLE_ATOMS, "the sample is too large");
    if (bonded_before > 0) all->bonds[all->bond_count++] = all->count;
    if (bonded_before > 1 && has_angles) all->angles[all->angle_count++] = all->count;
    all->atoms[all->count].molecule = molecule;
    all->atoms[all->count].type = type;
    memcpy(all->atoms[all->count++].x, x, sizeof(double[3]));
}

// In the order H O H, turned at random about a tilted axis. It has the shape of SPC/E.
static inline void add_water(SampleAtoms *all, int molecule, const double x[3], uint64_t *random) {
    const double turn = 2 * M_PI * next_uniform(random), lean = 2 * M_PI * next_uniform(random);
    for (int k = 0; k < 3; k++) {
        const double angle = turn + (k - 1) * 109.47 / 2 * M_PI / 180, arm = k != 1;
        const double place[3] = {x[0] + arm * cos(angle), x[1] + arm * sin(angle) * cos(lean),
                                 x[2] + arm * sin(angle) * sin(lean)};
        add_atom(all, molecule, k == 1 ? 1 : 2, place, k, true);
    }
}

// The sites are taken along a path that winds to and fro, so that each is next to the one before.
static inline void fill_sites(const Sample *sample, const double edges[TRIANGLE_SIZE], SampleAtoms *all) {
    const int *cells = sample->cells;
    uint64_t random = 11;
    for (int site = 0; site < cells[0] * cells[1] * cells[2] - 1; site++) {
        const int row = site / cells[0], layer = row / cells[1];
        const int cell[3] = {row % 2 ? cells[0] - 1 - site % cells[0] : site % cells[0],
                             layer % 2 ? cells[1] - 1 - row % cells[1] : row % cells[1], layer};
        double fraction[3];
        for (int axis = 0; axis < 3; axis++)
            fraction[axis] = (floor(cell[axis] - cells[axis] / 2.0) + 0.1 * next_uniform(&random)) / cells[axis] /
                             (1 + sample->emptiness);
        const double x[3] = TRIANGLE_TIMES(edges, fraction);
        if (sample->kind != WATERS) {
            add_atom(all, 1 + site / CHAIN_LENGTH, 1 + site % sample->types, x,
                     sample->kind == LONE_ATOMS ? 0 : site % CHAIN_LENGTH, sample->kind == BENT_CHAINS);
        } else if (sample->types == 4 && site % 9 == 4) {
            add_atom(all, 1 + site, 3 + site % 2, x, 0, false);
        } else {
            add_water(all, 1 + site, x, &random);
        }
    }
}

// Chains have two types of bond and of angle, and waters one.
static inline void write_sample(const Sample *sample, const char *path) {
    double e[TRIANGLE_SIZE];
    for (int axis = 0; axis < 3; axis++) e[axis] = sample->cells[axis] * sample->spacing * (1 + sample->emptiness);
    e[BOX_XY] = sample->tilt * e[0], e[BOX_XZ] = -0.7 * sample->tilt * e[0], e[BOX_YZ] = 0.5 * sample->tilt * e[1];
    static SampleAtoms all;
    all.count = all.bond_count = all.angle_count = 0;
    fill_sites(sample, e, &all);
    const int kinds = sample->kind == WATERS ? 1 : 2;
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    fprintf(file, "sample\n%d atoms\n%d atom types\n", all.count, sample->types);
    if (all.bond_count) fprintf(file, "%d bonds\n%d bond types\n", all.bond_count, kinds);
    if (all.angle_count) fprintf(file, "%d angles\n%d angle types\n", all.angle_count, kinds);
    for (int axis = 0; axis < 3; axis++)
        fprintf(file, "0.25 %.17g %clo %chi\n", 0.25 + e[axis], "xyz"[axis], "xyz"[axis]);
    fprintf(file, "%.17g %.17g %.17g xy xz yz\n\nAtoms # molecular\n\n", e[BOX_XY], e[BOX_XZ], e[BOX_YZ]);
    for (int i = 0; i < all.count; i++) {
        const double *x = all.atoms[i].x;
        fprintf(file, "%d %d %d %.17g %.17g %.17g\n", 3 * i + 2, all.atoms[i].molecule, all.atoms[i].type, x[0], x[1],
                x[2]);
    }
    if (sample->implosion > 0) fputs("\nVelocities\n\n", file);
    for (int i = 0; sample->implosion > 0 && i < all.count; i++) {
        const double *x = all.atoms[i].x, rate = -sample->implosion;
        fprintf(file, "%d %.17g %.17g %.17g\n", 3 * i + 2, rate * x[0], rate * x[1], rate * x[2]);
    }
    if (all.bond_count) fputs("\nBonds\n\n", file);
    for (int k = 0; k < all.bond_count; k++)
        fprintf(file, "%d %d %d %d\n", k + 1, 1 + k % kinds, 3 * all.bonds[k] - 1, 3 * all.bonds[k] + 2);
    if (all.angle_count) fputs("\nAngles\n\n", file);
    for (int k = 0; k < all.angle_count; k++) {
        const int last = 3 * all.angles[k] + 2;
        fprintf(file, "%d %d %d %d %d\n", k + 1, 1 + k % kinds, last - 6, last - 3, last);
    }
    assert_int_equal(fclose(file), 0);
}

// Two Lennard-Jones tables from 0.6 to 2.4: FINE is even in r, and COARSE in its square.
static inline void write_tables(const char *path) {
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    for (int is_fine = 0; is_fine < 2; is_fine++) {
        const int rows = is_fine ? 901 : 120;
        fprintf(file, "%s\nN %d\n\n", is_fine ? "FINE" : "COARSE", rows);
        for (int k = 0; k < rows; k++) {
            const double share = k / (rows - 1.0), r = is_fine ? 0.6 + 1.8 * share : sqrt(0.36 + 5.4 * share);
            const double s6 = pow((is_fine ? 1 : 0.9) / r, 6);
            fprintf(file, "%d %.17g %.17g %.17g\n", k + 1, r, 4 * (s6 * s6 - s6), 24 * (2 * s6 * s6 - s6) / r);
        }
        fputs("\n", file);
    }
    assert_int_equal(fclose(file), 0);
}

// A made-up alloy of A and B, like copper. Densities go past the end of F, and the tables end before the cutoff.
// In Finnis and Sinclair's form, each of the four densities is different.
static inline void write_alloy(const char *path, bool is_fs) {
    enum { POINTS = 400 };
    const double cutoff = 4.6, dr = cutoff / POINTS, drho = 0.02;
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    fprintf(file, "made up\n\n\n2 A B\n%d %.17g %d %.17g %.17g\n", POINTS, drho, POINTS, dr, cutoff);
    for (int element = 0; element < 2; element++) {
        fprintf(file, "%d %g 3.6 fcc\n", 29 + element, 63.5 + 40 * element);
        for (int k = 0; k < POINTS; k++) fprintf(file, "%.17g\n", -(1.2 + 0.2 * element) * sqrt(k * drho + 0.01));
        for (int k = 0; k < (1 + is_fs) * POINTS; k++) {
            const double r = k % POINTS * dr, strength = k < POINTS ? 1 : 0.7;
            fprintf(file, "%.17g\n",
                    strength * exp(-(1.5 + 0.2 * element) * (r - 2.5)) * pow(1 - pow(r / cutoff, 6), 2));
        }
    }
    for (int pair = 0; pair < 3; pair++) {
        for (int k = 0; k < POINTS; k++)
            fprintf(file, "%.17g\n",
                    k * dr * (0.17 + 0.02 * pair) * exp(-4.2 * (k * dr - 2.5)) * (1 - pow(k * dr / cutoff, 6)));
    }
    assert_int_equal(fclose(file), 0);
}

// Keys of the md group for WATERS.
#define SPCE_OXYGEN "{ types = [1, 1]; epsilon = 0.1553; sigma = 3.166; }, { types = [2, 2]; epsilon = 0; sigma = 1; }"
#define SPCE_SHAPE "rigid_water = { bond_length = 1; angle = 109.47; };"
#define SPCE_ATOMS "units = \"real\"; masses = [15.9994, 1.008];"
#define SPCE_CHARGES "charges = [-0.8476, 0.4238];"
