// GPUMD's nep.txt, for NEP4 with or without ZBL: a few lines of header, and then one number on each line.
#pragma once

#include "kernels/md/many_body/potential.h"
#include "kernels/runtime/arena.h"

typedef struct {
    int element_count;
    const char *elements[NEP_MAX_TYPES];
    Nep nep; // by the file's elements, in eV and angstrom, and without atomic numbers
} NepFile;

bool read_nep_file(const char *path, Arena *arena, NepFile *file, Error *error);

// The numbers of a model of so many types, in the file's order.
int64_t nep_number_count(const Nep *nep, int types);

// Makes the model's arrays point into those numbers, and takes its bias from them.
void nep_adopt_numbers(Nep *nep, int types, const double *numbers);
