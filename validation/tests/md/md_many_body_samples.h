// Made-up files of many-body potentials, which use every term and give each entry numbers of its own.
#pragma once

#include "validation/tests/support/support.h"

#include "kernels/md/many_body/potential.h"

// Like silicon. The third atom's switch depends on the bonded one's element, and m and n differ among the entries.
static inline void write_tersoff(const char *path) {
    static const char *const names[] = {"Si", "Ge"};
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    for (int entry = 0; entry < 8; entry++) {
        const int i = entry / 4, j = entry / 2 % 2, k = entry % 2;
        fprintf(file, "%s %s %s  %d %g %g %g %g %g\n", names[i], names[j], names[k], k ? 1 : 3, 1 - 0.02 * entry,
                0.9 - 0.1 * entry, i ? 4.8 : 1e5, i ? 2.0 : 16.2, -0.6 + 0.03 * entry);
        fprintf(file, "    %g %g %g %g %g %g %g %g\n", i ? 22.9 : 0.79, i ? 0.33 : 1.1e-6, 1.73 - 0.01 * entry,
                471.0 - 5 * entry, 2.8 + 0.02 * entry, 0.15 + 0.02 * j, 2.48, 1830.0 - 9 * entry);
    }
    assert_int_equal(fclose(file), 0);
}

// Only Si Si Si has the usual powers.
static inline void write_sw(const char *path) {
    static const char *const names[] = {"Si", "Ge"};
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    for (int entry = 0; entry < 8; entry++) {
        const int i = entry / 4, j = entry / 2 % 2, k = entry % 2, pair = i + j, all = i + j + k;
        fprintf(file, "%s %s %s  %g %g 1.8 %g %g %g 7.05 0.6 %g %g 0\n", names[i], names[j], names[k],
                j == k ? 2.2 - 0.1 * pair : 2, 2.1 + 0.03 * pair, 12.0 + 2 * i + j + k, 1.2 + 0.03 * entry,
                -0.33 + 0.02 * all, 4 + 0.3 * pair, 0.2 * pair);
    }
    assert_int_equal(fclose(file), 0);
}

// Random weights. `header` ends before the line ANN, and must agree with the counts.
static inline void write_nep(const char *path, const char *header, int types, int descriptors, int coefficients,
                             int neurons) {
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    fprintf(file, "%sANN %d 0\n", header, neurons);
    uint64_t random = 3;
    const int weights = types * neurons * (descriptors + 2) + 1 + types * types * coefficients;
    for (int k = 0; k < weights + descriptors; k++)
        fprintf(file, "%15.7e\n", k < weights ? next_uniform(&random) - 0.5 : 0.5 + 2 * next_uniform(&random));
    assert_int_equal(fclose(file), 0);
}

static inline void write_many_body_potentials(void) {
    write_tersoff("pair.tersoff");
    write_sw("pair.sw");
    // Its counts are no multiples of four, and an atom has more radial bonds than a warp has threads.
    write_nep("full.nep", "nep4_zbl 2 Ge Si\nzbl 1.5 2.9\ncutoff 6.2 4 99 99\nn_max 2 4\nbasis_size 3 2\nl_max 4 2 1\n",
              2, 3 + 5 * 6, 3 * 4 + 5 * 3, 5);
    // Here the angular bonds and the neurons are.
    write_nep("plain.nep", "nep4 1 Si\ncutoff 5.7 5.7 99 99\nn_max 4 0\nbasis_size 0 1\nl_max 2 0 1\n", 1, 5 + 1 * 3,
              5 * 1 + 1 * 2, 33);
}
