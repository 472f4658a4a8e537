// LAMMPS's files of Tersoff and Stillinger-Weber potentials. An entry is three element names and then its numbers, on
// as many lines as it likes.
#pragma once

#include "kernels/md/many_body/potential.h"
#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"

enum { MAX_TRIPLET_ELEMENTS = 128, MAX_TRIPLET_ENTRIES = 1 << 18 };

typedef struct {
    int64_t line;
    int elements[3];
    double numbers[TERSOFF_NUMBER_COUNT];
} TripletEntry;

typedef struct {
    Label units;     // that the file's first line names, or ""
    bool may_be_cut; // its last number ends the file, with no newline
    int element_count;
    const char *elements[MAX_TRIPLET_ELEMENTS];
    int64_t entry_count;
    TripletEntry *entries;
} TripletFile;

// `kind` is MANY_BODY_TERSOFF or MANY_BODY_SW.
bool read_triplet_file(const char *path, ManyBodyKind kind, Arena *arena, TripletFile *file, Error *error);

// Those of an entry, in their order. The list ends with NULL.
const char *const *triplet_number_names(ManyBodyKind kind);
