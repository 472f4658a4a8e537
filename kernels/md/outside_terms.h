// A model's surroundings in the number types of one precision. constraints/outside.h applies them.
#pragma once

#include "kernels/md/constants.h"

C_LINKAGE_BEGIN

// Along an open axis, an atom's *height* is its fraction less that of the middle of the user's box, as a signed number.
typedef struct {
    GroupSet atoms;
    int axis, side;
    bool reflects;
    int64_t height;        // of a reflecting wall
    double unit, position; // of a 9-3 wall: the length of a unit of height, and its own place from the middle
    FastReal epsilon, sigma, cutoff, energy_at_cutoff;
} WallTerms;

typedef struct {
    GroupSet atoms;
    FastReal vector[3];
} VectorTerms;

typedef struct {
    Bath given;
    LangevinTerms langevin;
} BathTerms;

typedef struct {
    GroupSet held[3];
    int64_t half_height[3]; // of the user's box; 0 along a periodic axis
    int wall_count, force_count, held_group_count, bath_count;
    WallTerms walls[MD_MAX_WALLS];
    VectorTerms forces[MD_MAX_FORCES], held_groups[MD_MAX_HELD_GROUPS];
    BathTerms baths[MD_MAX_BATHS];
} OutsideTerms;

#define md_outside_terms PRECISION_NAME(md_outside_terms)

OutsideTerms md_outside_terms(const MdModel *model);

C_LINKAGE_END
