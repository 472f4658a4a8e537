// The model in the number types of one precision, ready for the inner loops.
#pragma once

#include "kernels/md/cells.h"
#include "kernels/md/terms/screening.h"
#include "kernels/runtime/precision.h"

C_LINKAGE_BEGIN

// What the force loop reads of an atom. A pair on the list is close, so only the low part of each
// fraction matters: a site keeps SITE_BITS of it, taken modulo a period of a few cutoffs. The resolution
// is then the same in a box of any size.
typedef struct {
    alignas(16) FastWord coordinate[3];
    FastWord kind; // or, with one type of embedded atom, the slope of its embedding energy
} Site;

// A `kind` packs an atom's type in its low TYPE_BITS, and the index of its charge above them.
enum { TYPE_BITS = 10, TYPE_MASK = (1 << TYPE_BITS) - 1 };

// A double's significand holds 52 bits exactly, which allows a conversion by bit operations.
enum { SITE_BITS = FAST_REAL_BITS == 64 ? 52 : 32 };

// The inner loops, each compiled on its own.
typedef enum {
    LOOP_PLAIN, // Lennard-Jones with one type, and no tilt, force shift or charges
    LOOP_LJ,
    LOOP_CHARGED_LJ,
    LOOP_SWITCHED_LJ, // with or without charges
    LOOP_CURVES,      // likewise
    LOOP_EMBEDDED,    // one type
    LOOP_ALLOY,
    LOOP_COUNT
} PairLoop;

typedef struct {
    alignas(16) FastReal sigma_squared;
    FastReal epsilon;
    FastReal cutoff_squared; // 0 for a pair that does not interact
    FastReal force_shift;    // the force at the cutoff, or 0
} LjTerms;

// Lengths are in cutoffs, and `s` is the distance past the switch's start. The force switch turns 1 / r^p into
// 1 / r^p - square s^3 / 3 - cube s^4 / 4 - shift, with a PowerSwitch for each of p = 12 and p = 6.
typedef struct {
    FastReal square, cube, shift;
} PowerSwitch;

typedef struct {
    bool is_force_switch; // otherwise CHARMM's
    FastReal per_cutoff, per_cutoff_squared, from;
    PowerSwitch repulsion, dispersion;
    FastReal from_squared, per_width_squared; // CHARMM's, in the deck's lengths: 1 / (cutoff^2 - from^2)
} SwitchTerms;

// The quantities that change with the box. Neighbour lists and cells still use the model's own box.
typedef struct {
    double edges[TRIANGLE_SIZE], inverse[TRIANGLE_SIZE];
    FastReal site_scale[TRIANGLE_SIZE]; // length per unit of a Site difference
    float stale_move_squared;
} Metric;

// The terms of a short and of a long series for the screened pair.
enum { SHORT_SERIES = FAST_REAL_BITS == 64 ? 24 : 14, LONG_SERIES = FAST_REAL_BITS == 64 ? MAX_SERIES_TERMS : 24 };

// See screening.h. Charges are scaled by the root of Coulomb's constant.
typedef struct {
    bool is_on, is_long;
    FastReal cutoff_squared, per_square; // t = r^2 per_square - 1
    FastReal splitting, shift;
    FastReal force[LONG_SERIES], energy[LONG_SERIES];
} Screening;

// All are 0 unless the thermostat is Langevin's.
typedef struct {
    FastReal loss; // the share of a velocity that one step takes; one minus it would round too coarsely
    FastReal first_noise_energy, last_noise_energy; // see langevin_noise_energy; at the ends of any ramp
} LangevinTerms;

typedef struct {
    CellGrid grid;
    Box box;
    Metric metric;     // of that box
    int site_shift[3]; // a site's period is 1 / 2^shift of the edge
    double least_stretch[3], most_stretch;
    double cutoff, stale_move;

    PairLoop loop;
    bool is_many_body; // `loop` is then not used
    bool shifts_force;
    int type_count;
    LjTerms first_pair;
    SwitchTerms lj_switch; // for LOOP_SWITCHED_LJ
    Screening screening;
    FastReal pair_weight[3], coulomb_weight[3];

    Real drift[TRIANGLE_SIZE]; // change of a 64-bit fraction in one step, per unit velocity
    Real top_speed_squared;
    FastReal fast_dt, longest_move_squared;
    LangevinTerms langevin;
    bool is_stirred; // some or all atoms have a Langevin thermostat
    bool sums_work;  // that, or the surroundings, do work in every step
    bool changes_box;
    bool moves_bodies; // see md_moves_bodies
    bool is_steered;   // the first step of each interval needs sums over all atoms
    bool is_middle;
    bool wants_tensors;
    Thermostat thermostat;
    Barostat barostat;
    Minimiser minimiser;
    Deformation deformation;
    double dt, uniform_virial;

    int doubled[3];       // see MdModel
    uint32_t own_count;   // of the atoms that are no copies
    double own_share;     // of all atoms
    double measure_share; // the user's box's measure, over this box's volume
} MdConstants;

#define md_constants_for PRECISION_NAME(md_constants_for)
#define md_lj_terms PRECISION_NAME(md_lj_terms)
#define md_langevin_terms PRECISION_NAME(md_langevin_terms)

MdConstants md_constants_for(const MdModel *model);
LjTerms md_lj_terms(LjCoefficients pair, bool shifts_force);
LangevinTerms md_langevin_terms(const Thermostat *thermostat, double dt);

C_LINKAGE_END
