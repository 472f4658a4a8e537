// The model in the number types of one precision, ready for the inner loops.
#pragma once

#include "kernels/md/cells.h"
#include "kernels/runtime/precision.h"

C_LINKAGE_BEGIN

// What the force loop reads of an atom. A pair on the list is close, so only the low part of each
// fraction matters: a site keeps SITE_BITS of it, taken modulo a period of a few cutoffs. The resolution
// is then the same in a box of any size.
typedef struct {
    alignas(16) FastWord coordinate[3];
    FastWord type;
} Site;

// A double's significand holds 52 bits exactly, which allows a conversion by bit operations.
enum { SITE_BITS = FAST_REAL_BITS == 64 ? 52 : 32 };

typedef struct {
    alignas(16) FastReal sigma_squared;
    FastReal epsilon;
    FastReal cutoff_squared; // 0 for a pair that does not interact
    FastReal force_shift;    // the force at the cutoff, or 0
} LjTerms;

typedef struct {
    Real half_kick; // dt / (2 inertia)
    Real noise;     // Langevin: the standard deviation added to a velocity component in one step
    double inertia;
} TypeTerms;

typedef struct {
    CellGrid grid;
    Box box;
    double inverse_edges[TRIANGLE_SIZE];

    int site_shift[3];                  // a site's period is 1 / 2^shift of the edge
    FastReal site_scale[TRIANGLE_SIZE]; // length per unit of a Site difference
    bool is_plain;                      // one type, no tilt and no force shift: the fastest loop applies
    bool shifts_force;
    int type_count;
    LjTerms first_pair;

    Real drift[TRIANGLE_SIZE]; // change of a 64-bit fraction in one step, per unit velocity
    Real top_speed_squared;
    Real langevin_loss; // the share of a velocity that one step takes; one minus it would round too coarsely
    Thermostat thermostat;
    double dt;
} MdConstants;

#define md_constants_for PRECISION_NAME(md_constants_for)

// Also fills pairs[type_count * type_count] and types[type_count].
MdConstants md_constants_for(const MdModel *model, LjTerms *pairs, TypeTerms *types);

C_LINKAGE_END
