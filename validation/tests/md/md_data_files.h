// Small data files of molecules, and loading them, for the tests of inputs.
#pragma once

#include "validation/tests/support/support.h"

#include "kernels/md/terms/angle.h"
#include "kernels/md/terms/bond.h"
#include "solvers/md/terms/bonded.h"

#define BOX "0 10 xlo xhi\n0 10 ylo yhi\n0 10 zlo zhi\n"

// A chain 10-20-30-40-50 that crosses the boundary, with no image flags.
#define CHAIN_HEAD "t\n5 atoms\n1 atom types\n4 bonds\n2 bond types\n1 angles\n1 angle types\n" BOX
#define CHAIN_ATOMS "\nAtoms\n\n30 7 1 0.5 1 1\n10 7 1 8.5 1 1\n20 7 1 9.5 1 1\n40 7 1 1.5 1 1\n50 7 1 1.5 2 1\n"
#define THREE_BONDS "\nBonds\n\n1 1 10 20\n2 1 30 20\n3 2 30 40\n"
#define CHAIN_ANGLES "\nAngles\n\n1 1 20 30 40\n"
#define CHAIN CHAIN_HEAD CHAIN_ATOMS THREE_BONDS "4 1 40 50\n" CHAIN_ANGLES
#define BOND_COEFFS "\nBond Coeffs # harmonic\n\n1 100 1\n2 200 1.1\n"
#define ANGLE_COEFFS "\nAngle Coeffs # harmonic\n\n1 5 120\n"
#define FENE(r0)                                                                                                       \
    "bond = { style = \"fene\"; coefficients = ({ type = 1; k = 30; r0 = 1.5; epsilon = 1; sigma = 1; }, { type = 2; " \
    "k = 30; r0 = " r0 "; epsilon = 1; sigma = 1; }); };"

// Two waters a little out of shape, the first split by the boundary, and an ion.
#define WATER_HEAD                                                                                                     \
    "t\n7 atoms\n3 atom types\n4 bonds\n1 bond types\n2 angles\n1 angle types\n" BOX "1 -2 0.5 xy xz yz\n"             \
    "\nMasses\n\n1 16\n2 1\n3 23\n\nPair Coeffs # lj/cut/coul/long\n\n1 0.15 3.2\n2 0 0\n3 0.1 2.5\n"
#define WATER_ATOMS(x)                                                                                                 \
    "\nAtoms\n\n1 1 2 0.4 0.3 1 1\n2 1 1 -0.8 9.3 1 1\n3 1 2 0.4 9 1.9 1.1\n4 2 1 -0.8 5 5 5\n5 2 2 0.4 " x            \
    " 5 5\n6 2 2 0.4 4.7 5 5.95\n7 3 3 0 2 7 2\n"
#define WATER_BONDS "\nBonds\n\n1 1 1 2\n2 1 2 3\n3 1 4 5\n4 1 4 6\n"
#define WATER_ANGLES "\nAngles\n\n1 1 1 2 3\n2 1 5 4 6\n"
#define WATER_COEFFS "\nBond Coeffs # harmonic\n\n1 500 1\n\nAngle Coeffs # harmonic\n\n1 50 109.47\n"
#define WATERS WATER_HEAD WATER_ATOMS("6.02") WATER_BONDS WATER_ANGLES
#define WATER_KEYS "units = \"real\"; pair = { cutoff = 4; mix = \"arithmetic\"; }; coulomb = {}; "
#define RIGID WATER_KEYS "rigid_water = {};"

#define LATTICE "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 1.1; };"
#define NVT "thermostat = { temperature = 1; }; "

static inline const char *load_file(Job *job, const char *text, const char *atom_keys, const char *keys) {
    write_text("start.data", "%s", text);
    return try_job(job, "solver = \"md\"; md = { steps = 0; atoms = { file = \"start.data\"; %s }; %s };", atom_keys,
                   keys);
}

static inline const MdProblem *problem_of(const Job *job, const char *faults) {
    require(faults[0] == '\0', "%s", faults);
    return (const MdProblem *)job->problem;
}

static inline const MdProblem *loaded(Job *job, const char *text, const char *atom_keys, const char *keys) {
    return problem_of(job, load_file(job, text, atom_keys, keys));
}

// Each case is a data file, the deck's keys, and a part of the message.
static inline void require_faults(const char *const cases[][3], int count) {
    for (int k = 0; k < count; k++) {
        Job job;
        const char *faults = load_file(&job, cases[k][0], "", cases[k][1]);
        require_text(faults, cases[k][2]);
        job_free(&job);
    }
}

static inline double distance(const Atoms *atoms, uint32_t a, uint32_t b) {
    return nearest_image(atoms, a, b, (double[3]){0}, NULL);
}
