// The storm reference's working copy of a grid or a patch: arrays over a box of cells, with ghost cells round it.
//
// A patch has whole columns, at some of the grid's x and some of its y. Side by side they make a smaller grid, which
// is stepped with the usual boundary conditions. Those are wrong where the patch was cut, but spoil only its halo.
#pragma once

#include "solvers/storm/storm.h"
#include "validation/reference/grid/twins.h"

#define GRAVITY STORM_GRAVITY
#define EPSILON (STORM_R_DRY / STORM_R_VAPOUR)
#define GAMMA (STORM_CP_DRY / (STORM_CP_DRY - STORM_R_DRY))

enum { GHOSTS = 3 };

// A value lies at a cell's centre, or on its low face along each axis whose bit is set.
typedef unsigned Stagger;
enum { CENTRED = 0 };
#define ON_FACE(axis) (1U << (axis))

typedef struct {
    double *density, *rho_theta; // less the base's
    double *momentum[AXIS_COUNT];
    double **scalars;
} Variables;

// What is cached at the cells' centres for output, since it depends on their neighbours.
enum { CACHED_U, CACHED_V, CACHED_W, CACHED_COURANT_RATE, CACHED_VORTICITY, CACHED_COUNT };

enum { TEMPORARY_COUNT = 10 };

typedef struct {
    const StormModel *model;
    const GridState *state; // the one being stepped: the judge, or one of its twins
    int threads, scalar_count;
    bool is_3d;
    int64_t n[AXIS_COUNT];
    int64_t stride[AXIS_COUNT]; // 0 along y in 2-D, so that nothing varies along it
    int64_t origin, size;
    int *array_of_field;    // of the state; -1 where it has none
    int64_t *grid_index[2]; // of each x and y of the box

    // Levels. Cell k has its centre at `zeta` and is `thickness` thick; face k is `gap` above centre k - 1's.
    double *zeta, *thickness, *gap, *upper_weight;

    // These never change.
    double *ground, *jacobian, *sponge_rate;
    double *slope_at_w[2]; // dz/dx and dz/dy, to sixth order
    struct {
        double *density, *rho_theta, *water, *pressure, *theta, *wind[2];
    } base;

    Variables start, now, sources; // at the step's start and in the present stage, and the rates that last the step
    double *rain;                  // at level 0
    double *largest_scalars;       // in the state that was last diagnosed

    // Of `now`. Omega takes the place of the vertical momentum among the mass fluxes.
    double *density, *theta, *dry_share, *excess_pressure, *excess_mass, *velocity[AXIS_COUNT], *mass_flux[AXIS_COUNT];
    double *mean_flux[AXIS_COUNT]; // over a stage's acoustic sub-steps
    Variables rates, departures;   // of a stage; they have no scalars
    double *temporary[TEMPORARY_COUNT];

    double *cached[1 + TWIN_COUNT][CACHED_COUNT]; // indexed as the state's cells are

    // A judge's spreads over its twins, of each quantity that has been asked for. See `spreads_of`.
    struct Spreads {
        double *values;
        bool is_current;
    } *spreads;
} Box;

// Sets `own` to a Box.
bool prepare_box(GridState *state, Error *error);
int arrays_in_box(const StormModel *model);

// Copy between the state and `now`. The first also fills the ghosts.
Box *load_box(const GridState *state);
void store_box(const Box *box, GridState *state);

void extend_past_sides(const Box *box, double *values, Stagger stagger);
void copy_values(const Box *box, double *to, const double *from);
void zero_values(const Box *box, double *values);

static inline int64_t index_at(const Box *box, int64_t i, int64_t j, int64_t k) {
    return box->origin + i + j * box->stride[AXIS_Y] + k * box->stride[AXIS_Z];
}

// Of one of the state's cells.
static inline int64_t index_of_cell(const Box *box, int64_t cell) {
    const int64_t nx = box->n[AXIS_X], ny = box->n[AXIS_Y];
    return index_at(box, cell % nx, cell / nx % ny, cell / nx / ny);
}

static inline int64_t points_along(const Box *box, int axis, Stagger stagger) {
    return box->n[axis] + ((stagger & ON_FACE(axis)) && box->stride[axis]);
}

// Each point (i, j, k), with its index c. Along a staggered axis they include the last cell's high face.
#define FOR_POINTS(box, stagger)                                                                                       \
    PRAGMA(omp parallel for num_threads((box)->threads) if ((box)->size > 8192))                                       \
    for (int64_t k = 0; k < points_along(box, AXIS_Z, stagger); k++)                                                   \
        for (int64_t j = 0; j < points_along(box, AXIS_Y, stagger); j++)                                               \
            for (int64_t i = 0, c = index_at(box, 0, j, k), end = points_along(box, AXIS_X, stagger); i < end; i++, c++)

// Each column, with the index c of its level 0.
#define FOR_COLUMNS(box)                                                                                               \
    PRAGMA(omp parallel for num_threads((box)->threads) if ((box)->size > 8192))                                       \
    for (int64_t column = 0; column < (box)->n[AXIS_X] * (box)->n[AXIS_Y]; column++)                                   \
        for (int64_t c = index_of_cell(box, column), once = 0; once < 1; once++)

// Centred values on a cell's low face along an axis. At the ground and the lid it is the nearest cell's value.
static inline double on_face(const Box *box, const double *values, int axis, int64_t c, int64_t k) {
    const double below = values[c - box->stride[axis]];
    if (axis != AXIS_Z) return (below + values[c]) / 2;
    if (k == 0 || k == box->n[AXIS_Z]) return k == 0 ? values[c] : below;
    return (1 - box->upper_weight[k]) * below + box->upper_weight[k] * values[c];
}

// Values on the faces along an axis, at a cell's centre.
static inline double at_centre(const Box *box, const double *values, int axis, int64_t c) {
    return (values[c] + values[c + box->stride[axis]]) / 2;
}

static inline double mixing_ratio(const Box *box, int scalar, int64_t c) {
    return scalar < box->model->water_count ? box->now.scalars[scalar][c] / box->density[c] : 0;
}

// Without the vapour's share, unlike `theta`.
static inline double dry_theta(const Box *box, int64_t c) {
    return box->theta[c] / (1 + mixing_ratio(box, STORM_VAPOUR, c) / EPSILON);
}

static inline double exner_at(const Box *box, int64_t c) {
    return pow((box->base.pressure[c] + box->excess_pressure[c]) / STORM_P0, STORM_R_DRY / STORM_CP_DRY);
}

static inline double saturation_pressure(double temperature) {
    return 611.2 * exp(17.67 * (temperature - 273.15) / (temperature - 29.65));
}

// The values that a back end rounds whole, although only their differences matter. See twins.h.
enum {
    USE_THETA = -1,
    USE_HELD = -2,
    USE_RHO_THETA = -3,
    USE_EXNER = -4,
    USE_FLUX = -5,
    USE_SOUND = -6 /* and the next four */
};

// The allowance for a switch. Half of the twins throw it early and half late, by this many jitters, so a run that is
// within rounding of it may have gone either way. It is 0 outside a twin.
static inline double switch_shift(const Box *box, double jitters) {
    return (box->state->rerun % 2 ? 1 : -1) * jitters * box->state->jitter;
}
