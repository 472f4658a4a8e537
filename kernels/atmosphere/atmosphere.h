// The kernels of dry compressible flow. docs/atmosphere.md has the equations.
#pragma once

#include "kernels/grid/space.h"

// Dry air, as miniWeather has it: J/(kg K), Pa, and p = PRESSURE_FACTOR (rho theta)^HEAT_RATIO.
#define AIR_CP 1004.0
#define AIR_CV 717.0
#define AIR_R 287.0
#define REFERENCE_PRESSURE 1e5
#define HEAT_RATIO (AIR_CP / AIR_CV)
#define PRESSURE_FACTOR 27.562941092972592

// What the injection case blows in: m/s and K.
#define INJECTED_SPEED 50.0
#define INJECTED_THETA 298.0

// The departures of rho and rho theta from the background, and the momenta. A 2-D flow may have no rho v.
enum { DENSITY, HEAT, MOMENTUM_X, MOMENTUM_Z, MOMENTUM_Y, MOST_VARIABLES };

// A sweep reads one set of variables and writes the other.
enum {
    ATMOSPHERE_FIRST_SET = 0,
    ATMOSPHERE_SECOND_SET = MOST_VARIABLES,
    ATMOSPHERE_LEVELS = 2 * MOST_VARIABLES, // a table of Level, from -GHOSTS to nz + GHOSTS - 1
    ATMOSPHERE_FORCING,                     // of rho w; may be absent
    ATMOSPHERE_SCRATCH,                     // cpu
};

enum { GHOSTS = 2, STAGES = 3 };

// The background at one level, made of nothing but `Number`s.
#define DEFINE_LEVEL(Level, Background, Number)                                                                        \
    typedef struct {                                                                                                   \
        Number density, heat, inverse_heat, pressure;                                                                  \
    } Background;                                                                                                      \
    typedef struct {                                                                                                   \
        Background centre, face; /* the lower face */                                                                  \
        Number theta, wind[2], sponge_rate;                                                                            \
    } Level

typedef struct {
    int variable_count;
    bool is_3d;
    bool has_walls[AXIS_COUNT];
    double spacing[AXIS_COUNT];
    double gravity, hyperviscosity, viscosity, coriolis;
    double full_dose_dt; // a shorter step takes its share of the hyperviscosity; 0 if every step takes all of it
    bool has_sponge;
    // Otherwise the ground and the lid are miniWeather's, through which hyperviscosity carries heat. That feeds a
    // disturbance which grows by e every eight hours.
    bool has_sealed_lids;
    int64_t first_injected_level, injected_levels;
} AtmosphereConstants;

// The quantities. Those that are summed leave out the background's share.
enum {
    QUANTITY_MASS,
    QUANTITY_KINETIC_ENERGY,
    QUANTITY_PRESSURE,
    QUANTITY_POTENTIAL_ENERGY,
    QUANTITY_TOTAL_ENERGY,
    QUANTITY_THETA,
    QUANTITY_W,
    QUANTITY_U,
    QUANTITY_V,
};

// A step of three sweeps ends in the other set.
static inline int atmosphere_set_at(const AtmosphereConstants *constants, int64_t step) {
    return constants->is_3d && step % 2 ? ATMOSPHERE_SECOND_SET : ATMOSPHERE_FIRST_SET;
}

// A CPU thread sweeps strips this wide along y and z.
enum { CPU_STRIP_BYTES = 2048 };

// The scratch rows of a CPU thread: for x, three stages of a row with room on both sides; for y and z, rings of rows.
enum { CPU_ROW_MARGIN = 32, CPU_RING_ROWS = 8, CPU_STRIP_ROWS = STAGES * (CPU_RING_ROWS + 1) };

static inline int64_t atmosphere_scratch_elements(const Field *grid) {
    return MOST_VARIABLES *
           max_int64(STAGES * (grid->pitch + 2 * CPU_ROW_MARGIN),
                     (int64_t)CPU_STRIP_ROWS * ((CPU_STRIP_BYTES + ROW_ALIGNMENT) / grid->element_bytes));
}
