// Embedded-atom files in DYNAMO's funcfl and setfl formats, which LAMMPS calls eam and eam/alloy, and LAMMPS's eam/fs.
#pragma once

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"

enum { MAX_EAM_ELEMENTS = 128 };

// Points from 0.
typedef struct {
    int count;
    double spacing;
} EamGrid;

typedef struct {
    const char *name;          // NULL in a funcfl file
    int atomic_number;         // 0 if the file has none that suits the mass
    double mass;               // may be 0
    double neighbour_distance; // in its crystal, if the file names one that is known; otherwise 0
    double *energy;            // on the grid of densities
    double *density, *charge;  // on the grid of distances; only a funcfl file has charges
    double **densities;        // in an eam/fs file, what it gives to each element; `density` is then that for its own
} EamElement;

typedef struct {
    bool is_setfl, is_fs; // an eam/fs file of several elements is both
    Label units;          // that the file's first line names, or ""
    EamGrid densities, distances;
    double cutoff;
    int element_count;
    EamElement *elements;
    double **pairs;       // [element_count][element_count]: r times the pair energy, in a setfl file
    int64_t spare_values; // at the ends of lines that end a function; LAMMPS drops them too
} EamFile;

bool read_eam_file(const char *path, Arena *arena, EamFile *file, Error *error);
