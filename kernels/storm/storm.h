// The kernels of the cloud-resolving model: what they are given, and what they hold. docs/storm.md has the equations.
//
// Units are SI. Height is z = h + J zeta over ground of height h, with J = 1 - h / (the lid's height). A "density" here
// is R = J rho, with rho that of dry air, and the other stored variables are R times something.
#pragma once

#include "kernels/grid/family.h"
#include "kernels/grid/plan.h"
#include "kernels/runtime/arena.h"

C_LINKAGE_BEGIN

// As CM1 has them.
#define STORM_GRAVITY 9.81
#define STORM_R_DRY 287.04
#define STORM_R_VAPOUR 461.5
#define STORM_CP_DRY 1005.7
#define STORM_CP_VAPOUR 1870.0
#define STORM_C_LIQUID 4190.0
#define STORM_P0 1e5

typedef enum { STORM_PERIODIC, STORM_WALL, STORM_OPEN } StormSide;
typedef enum { STORM_NO_MICROPHYSICS, STORM_KESSLER, STORM_EXACT_CLOUD } StormMicrophysics;

// The scalars are the first `water_count` of these, and then the tracers.
enum { STORM_VAPOUR, STORM_CLOUD, STORM_RAIN, STORM_WATER_KINDS };

// Such a scalar enters through an open side with the value of the cell inside, as theta does.
#define STORM_AS_INSIDE (-1.0)

// The air at a cell's centre, before anything disturbs it.
typedef struct {
    // The hydrostatic state that is subtracted: R, R theta_m and R q_t. Its pressure follows from `rho_theta`.
    double density, rho_theta, water;
    // What sponges relax to: theta_m, and the wind relative to the grid. A face takes the mean of its two cells' winds.
    // Rotation acts on the departure from this wind.
    double theta, wind[2];
} StormBase;

// Fills levels 0 to nz - 1 of a column. It is called from several threads at once, whenever a back end is created.
typedef void StormColumnFunction(const void *context, int64_t x, int64_t y, StormBase *levels);

typedef struct {
    double roughness;              // z0; 0 for a free-slip ground
    double grid_motion[2];         // added to the wind, to give that over the ground
    double heat_flux, vapour_flux; // prescribed, in K m/s and m/s
    // Bulk fluxes, which add to those. There are none if `exchange`, C_H, is 0. The ground's saturation mixing ratio is
    // taken at `theta` and the lowest cell's base pressure. `least_speed` is the floor on the wind, for these only.
    double exchange, theta, wetness, least_speed;
} StormSurface;

// Adds `rate` to d(R q)/dt in the cells from `first` to `end - 1`, during the steps from `first_step` to `end_step -
// 1`.
typedef struct {
    int64_t scalar;
    int64_t first[AXIS_COUNT], end[AXIS_COUNT], first_step, end_step;
    double rate;
} StormSource;

// It must last as long as the problem, with all that it points to.
typedef struct {
    int64_t cells[AXIS_COUNT];   // one along y in 2-D, where v is still carried; at least 4 along z
    double spacing[2];           // both dx in 2-D
    const double *faces;         // zeta at the nz + 1 faces, from 0 to the lid
    StormSide sides[2];          // along x and y; the second is periodic in 2-D
    const double *terrain;       // h as [y][x], or NULL for flat ground
    StormColumnFunction *column; // over flat ground it is asked only for column (0, 0)
    const void *column_context;

    int substeps;    // n, which is even
    int water_count; // 0 to 3: Kessler's scheme needs 3, and the exact cloud 2
    int tracer_count;
    const double *inflow; // each scalar's mixing ratio in air that enters through an open side, or STORM_AS_INSIDE
    StormMicrophysics microphysics;
    bool has_mixing;
    double coriolis;
    StormSurface surface;
    // The top sponge starts at the true height `base`, and a side sponge, along x or y, is `side_width` wide. Rates are
    // found at cell centres, and a face takes the mean of its two cells'. There is none if `rate` is 0.
    struct {
        double rate, base, side_width[2];
    } sponge;
    const StormSource *sources;
    int64_t source_count;
    double courant_limit; // see STORM_FIRST_OUTGROWN
} StormModel;

// The fields that hold the state, at every step. They have the grid's shape unless it is said otherwise. The kernels'
// own fields come after the scalars.
enum {
    STORM_DENSITY,     // R, less the base's
    STORM_RHO_THETA,   // R theta_m, less the base's
    STORM_MOMENTUM_X,  // R u on a cell's west face, which must start as 0 on a wall
    STORM_MOMENTUM_Y,  // R v on its south face, likewise
    STORM_MOMENTUM_Z,  // R w on its lower face; 0 at the ground
    STORM_EAST_FACE,   // [nz][ny][1]: R u on the last face, if that side is open; otherwise absent
    STORM_NORTH_FACE,  // [nz][1][nx]: R v, likewise
    STORM_GROUND_RAIN, // [1][ny][nx], in mm; absent without Kessler's scheme
    STORM_SCALARS,     // R q of each scalar, whole
};

// Quantities at cell centres.
enum {
    // These are reduced. A sum of the first three, times dx dy, is in kg.
    STORM_MASS,       // of dry air, less the base's
    STORM_WATER_MASS, // in the air, and at level 0 on the ground too
    STORM_RAIN_MASS,  // on the ground, at level 0, and 0 above
    STORM_U,
    STORM_V,
    STORM_W,
    STORM_THETA_PERTURBATION, // theta less the base's rho_theta / (density + water R_v / R_d)
    STORM_LEAST_WATER,        // the least of the water's mixing ratios; 0 in dry air
    STORM_CLOUD_WATER,        // mixing ratios; 0 if they are not carried
    STORM_RAIN_WATER,
    // The sum of the Courant numbers of a step of one second. The vertical one is that of the flow through the levels.
    STORM_COURANT_RATE,
    // 1 in the columns where an earlier step began with a sum of Courant numbers above `courant_limit`, and otherwise
    // 0.
    STORM_FIRST_OUTGROWN,
    STORM_TRACER_MASS, // and one more for each further tracer; like STORM_MASS

    // These are only derived.
    STORM_THETA = 1 << 20,
    STORM_TEMPERATURE,
    STORM_PRESSURE,
    STORM_PRESSURE_PERTURBATION,
    STORM_DRY_DENSITY,  // rho
    STORM_REFLECTIVITY, // dBZ of Marshall-Palmer rain, 43.1 + 17.5 log10(rho q_r in g/m^3), and at least -30
    STORM_VORTICITY,    // dv/dx - du/dy along the level
    STORM_MIXING_RATIO, // and one more for each further scalar
};

// The fields that a plan must have room for.
int storm_field_count(const StormModel *model);

typedef struct {
    const void *constants;
    KernelFamily kernels;
    double bytes_per_cell, operations_per_cell; // of one step
} StormKernels;

// Shapes all fields, and declares the passes, their reads and the split. It leaves the caller to give the state its
// starting values. Returns false if the arena has failed.
bool plan_storm(const StormModel *model, Precision precision, Arena *arena, GridPlan *plan, StormKernels *kernels);

C_LINKAGE_END
