// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/grid/bubbles.h"
#include "solvers/grid/inputs.h"
#include "solvers/io/sounding/sounding.h"
#include "solvers/storm/storm.h"

#define VAPOUR_LIGHTNESS (STORM_R_VAPOUR / STORM_R_DRY) // theta_m = theta (1 + this q_v)
#define KAPPA (STORM_R_DRY / STORM_CP_DRY)

// Third-order Runge-Kutta with fifth-order fluxes is stable while a cell's Courant numbers add up to less than this.
#define COURANT_LIMIT 1.43

enum { MAX_SUBSTEPS = 60 };

// In the order of the choices of `case`, and of `background.profile`.
typedef enum {
    STORM_CUSTOM,
    STORM_DRY_BUBBLE,
    STORM_MOIST_BUBBLE,
    STORM_MOUNTAIN,
    STORM_SCHAER,
    STORM_SQUALL_LINE,
    STORM_SUPERCELL,
    STORM_BOUNDARY_LAYER
} StormCase;
typedef enum { PROFILE_UNIFORM, PROFILE_SATURATED, PROFILE_SQUALL_LINE, PROFILE_SUPERCELL, PROFILE_CAPPED } AirProfile;

typedef struct {
    double exner, theta, vapour, cloud;
    double wind[2]; // relative to the grid
} Air;

// A hydrostatic column, at evenly spaced heights a few metres apart.
typedef struct {
    Air *air;
    int64_t count;
    double lowest, spacing;
} AirTable;

// An excess of theta that falls linearly from the ground to its depth.
typedef struct {
    double amplitude, depth, low[2], high[2];
} ColdPool;

typedef struct {
    Bubble *items;
    int64_t count;
} BubbleList;

typedef struct {
    const char *name; // of its array
    double initial;
    BubbleList puffs;
    bool has_sources;
} Tracer;

// What the starting fields and the base state are made from. It lasts as long as the problem.
typedef struct {
    const StormProblem *storm;
    AirTable background, base; // the same, unless the deck asks for another base
    BubbleList bubbles;
    ColdPool *cold_pools;
    int64_t cold_pool_count;
    struct {
        double amplitude, depth;
        uint64_t seed;
    } noise;
    Tracer *tracers;
} StormSetup;

typedef struct {
    Setting *group;
    StormProblem *storm;
    StormSetup *setup;
    Arena *arena, *scratch; // the second is freed after loading
    Faults *faults;
    BubbleDomain domain;
    Sounding sounding; // without levels, if the deck names none
    double usual_dt;   // of a case that the deck leaves as it is; otherwise 0
    double lowest_ground, highest_ground, steepest_slope;
    double datum; // what was subtracted from the heights in a terrain file
} StormLoader;

static inline bool is_3d(const StormModel *model) { return model->cells[AXIS_Y] > 1; }
static inline double lid_height(const StormModel *model) { return model->faces[model->cells[AXIS_Z]]; }

static inline double ground_height(const StormModel *model, int64_t x, int64_t y) {
    return model->terrain ? model->terrain[y * model->cells[AXIS_X] + x] : 0;
}

static inline double centre_height(const StormModel *model, double ground, int64_t level) {
    return ground + (1 - ground / lid_height(model)) * (model->faces[level] + model->faces[level + 1]) / 2;
}

// cases.c: fills in every key that the case decides and the deck leaves out.
bool resolve_storm_case(StormLoader *loader);

// terrain.c
bool load_terrain(StormLoader *loader);

// background.c. The first comes before the terrain, and the second after it.
bool load_storm_sounding(StormLoader *loader);
bool load_storm_background(StormLoader *loader);
Air air_at(const AirTable *table, double height);
double dry_density(Air air);
bool has_cloud(const AirTable *table);
double saturation_ratio(double temperature, double pressure);
StormColumnFunction base_column;

// The same air at the same pressure and total water, just saturated, with its theta_m multiplied by `factor`.
Air warmed_in_cloud(Air air, double factor);

// physics.c: the microphysics, mixing, rotation, surface and sponges.
bool load_physics(StormLoader *loader);

// Gives the deck a sponge if it has none, and returns the height where that starts.
double resolve_sponge_base(const StormLoader *loader);

// start.c. The last gives the planned fields their starting values.
bool load_disturbances(StormLoader *loader);
bool read_bubbles(const StormLoader *loader, const Setting *list, BubbleList *bubbles);
void set_storm_starts(const StormLoader *loader);

// time_step.c, and updrafts.c for the speeds that it leaves room for.
bool load_storm_clock(StormLoader *loader);
typedef struct {
    double updraft, gust; // m/s, beyond the background's wind
} SpeedBounds;
SpeedBounds foresee_speeds(const StormLoader *loader, double wind, double buoyancy_frequency);

// tracers.c. It needs the clock.
bool load_tracers(StormLoader *loader);

// output.c, digests.c and budgets.c
bool add_storm_arrays(StormLoader *loader);
ArrayInfo *add_digest(StormLoader *loader, ArrayInfo array, StormDigest digest);
void add_storm_budgets(StormLoader *loader);

bool storm_refine(struct Refinement *refinement, Error *error);

Problem *storm_load(Setting *group, Precision precision, Arena *arena, Faults *faults);
