// A region of space, for choosing a group or carving a shape: the points that meet all of its conditions.
#pragma once

#include "solvers/md/topology/atoms.h"

extern const Key md_region_keys[];

typedef struct {
    Box box;
    double inverse[TRIANGLE_SIZE];
    double low[3], high[3];
    double centre[3], radius;
    int axis; // of a cylinder, or -1
    bool is_inverted;
} Region;

bool load_region(const Setting *group, const Box *box, Region *region, Error *error);

// The position is first wrapped into the box, along its periodic axes.
bool is_in_region(const Region *region, const double position[3]);

// Keeps only the atoms in the region. They keep their ids if `keeps_ids`, and are otherwise numbered from 1.
bool carve_atoms(const Setting *group, bool keeps_ids, Atoms *atoms, Error *error);
