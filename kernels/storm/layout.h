// The kernels' own fields and the passes of a step, which are the same for both back ends.
//
// The state is laid out as the output is. The working fields are [y][z][x], so that the columns of a row of the ground
// lie together and a halo is one run of memory. Each has ghost cells along x and ghost planes along y, so every stencil
// has constant strides. To the grid's plan, such a field has one long row for each x-z plane.
#pragma once

#include "kernels/storm/storm.h"

C_LINKAGE_BEGIN

#define HEAT_RATIO (STORM_CP_DRY / (STORM_CP_DRY - STORM_R_DRY))
#define VAPOUR_LIGHTNESS (STORM_R_VAPOUR / STORM_R_DRY) // theta_m = theta (1 + VAPOUR_LIGHTNESS q_v)

// Advection reaches three cells. An open side has one more face than cells, and so one more ghost above.
enum { LOW_GHOSTS = 3, HIGH_GHOSTS = 4, GHOSTS = LOW_GHOSTS + HIGH_GHOSTS, STAGES = 3 };

// Those that come in threes are along x, y and z. A star marks the state that a Runge-Kutta stage takes its slopes
// from.
enum {
    WORK_DENSITY, // R and R theta_m less the base's: starred, and then advanced by the sub-steps
    WORK_RHO_THETA,
    WORK_MOMENTUM_X, // starred; the sub-steps advance the last
    WORK_MOMENTUM_Y,
    WORK_MOMENTUM_Z,
    WORK_START_X, // the momenta at the step's start
    WORK_START_Y,
    WORK_VELOCITY_X, // starred; after the sub-steps, their mean mass fluxes
    WORK_VELOCITY_Y,
    WORK_VELOCITY_Z,
    WORK_RISE,           // the starred mass flux through a level; over flat ground that is WORK_MOMENTUM_Z
    WORK_THETA,          // starred theta_m, less its level's reference
    WORK_DRY_SHARE,      // 1 / (1 + q_t)
    WORK_STIFFNESS,      // dp / d(R theta_m)
    WORK_OTHER_PRESSURE, // what of p' the stiffness does not give
    WORK_MOIST_DENSITY,  // R (1 + q_t), less the base's
    WORK_SOURCE_X,       // mixing, the surface, sponges and rotation, from the step's start
    WORK_SOURCE_Y,
    WORK_SOURCE_Z,
    WORK_SOURCE_THETA,
    WORK_TENDENCY_X, // all that the sub-steps hold fixed
    WORK_TENDENCY_Y,
    WORK_TENDENCY_Z,
    WORK_TENDENCY_THETA,
    WORK_IMPULSE, // the damped pressure, summed over the sub-steps so far; a sub-step reads one and writes the other
    WORK_NEXT_IMPULSE,
    WORK_IMPULSE_SUM, // over the sub-steps in turn
    WORK_COUNT,

    // Mixing comes before the first tendencies, and borrows these.
    WORK_STRAIN_XX = WORK_TENDENCY_X, // and so along y and z
    WORK_STRAIN_XY = WORK_TENDENCY_THETA,
    WORK_STRAIN_XZ = WORK_IMPULSE_SUM,
    WORK_STRAIN_YZ = WORK_RHO_THETA,
    WORK_STABILITY = WORK_MOMENTUM_X,
    WORK_VISCOSITY = WORK_NEXT_IMPULSE, // rho K

    // Between runs of steps, its last plane has a copy of STORM_NORTH_FACE, which other subdomains can then be sent.
    WORK_NORTH_FACE = WORK_SOURCE_Y,
};

// The fields after those. OUTGROWN_COLUMNS has one more than each column's first step that was too long, or 0.
// SCALAR_LIST has the address of each scalar in the state.
enum {
    TABLE_LEVELS = WORK_COUNT,
    TABLE_GROUND,
    TABLE_BASE,
    OUTGROWN_COLUMNS,
    SCALAR_LIST,
    CPU_SCRATCH,
    FIRST_SCALAR_WORK
};

// Each scalar's working fields. A stage reads one set of mixing ratios and writes the other, or the limiter's factors.
enum { SCALAR_RATIO, SCALAR_OTHER_RATIO, SCALAR_SOURCE, SCALAR_WORK_COUNT };

// A row of TABLE_GROUND has one of each of these for every column, and it has ghosts all round. It is not cut.
enum {
    GROUND_HEIGHT,
    GROUND_JACOBIAN,
    GROUND_INVERSE_JACOBIAN,
    GROUND_SLOPE_X, // sixth-order, at the centre
    GROUND_SLOPE_Y,
    GROUND_FACE_SLOPE_X, // on the west or the south face
    GROUND_FACE_SLOPE_Y,
    GROUND_IS_INNER_X, // 0 if that face is a wall or an open side, and otherwise 1
    GROUND_IS_INNER_Y,
    GROUND_OUTWARD_X, // -1 or 1 if it is an open side, and otherwise 0
    GROUND_OUTWARD_Y,
    GROUND_SPONGE_RATE,  // of the side sponges
    GROUND_MIXING_SCALE, // J^(2/3)
    GROUND_DRAG,         // C_D
    GROUND_VAPOUR,       // the wetness times the saturation mixing ratio
    GROUND_COUNT,
};

// A plane of TABLE_BASE has one of each of these for every cell. Over flat ground one plane serves all.
enum {
    BASE_DENSITY,
    BASE_THETA, // less its level's reference
    BASE_PRESSURE,
    BASE_WATER,
    BASE_SPONGE_THETA, // less its level's reference
    BASE_SPONGE_RATE,  // of the top sponge
    BASE_WIND_X,
    BASE_WIND_Y,
    BASE_COUNT,
};

// A level and its lower face, made of nothing but `Number`s. The table runs from level 0 to the lid.
#define DEFINE_LEVEL(Level, Weights, Number)                                                                           \
    typedef struct {                                                                                                   \
        Number centred[3], upwind[3]; /* of the sums and differences of the points 1/2, 3/2 and 5/2 cells away */      \
    } Weights;                                                                                                         \
    typedef struct __attribute__((aligned(16))) {                                                                      \
        Weights weights;   /* of the flux through the face */                                                          \
        Weights w_weights; /* of w's flux through the centre below it */                                               \
        Number thickness, inverse_thickness;                                                                           \
        Number inverse_gap;       /* between the centres on both sides of the face; 0 at the ground and the lid */     \
        Number upper_share;       /* of this level in a mean on the face */                                            \
        Number is_inner;          /* 0 at the ground and the lid, and otherwise 1 */                                   \
        Number decay, face_decay; /* 1 - zeta / H: the share of the ground's slope that is left */                     \
        Number theta, face_theta, theta_rise; /* the reference, which keeps single precision's digits for the rest */  \
        Number theta_centred, theta_upwind;   /* its weighted sums, the first less `face_theta` */                     \
        Number mixing_length;                 /* squared, over flat ground, and with Smagorinsky's constant */         \
        Number inverse_span, theta_span;      /* from the centre below to that above, or from its own at an end */     \
        Number face_inverse_span;             /* the same between faces */                                             \
    } Level

typedef enum {
    PASS_LOAD, // the state, and the thermodynamics of the first stage
    PASS_VELOCITIES,
    PASS_STRAINS,
    PASS_VISCOSITY,
    PASS_SOURCES,
    PASS_TENDENCIES,
    PASS_SLOPED_MOMENTA, // over terrain, before each sub-step
    PASS_SUBSTEP,
    PASS_MOMENTA, // at the stage's end, and their means
    PASS_MEAN_RISE,
    PASS_SCALARS, // and the thermodynamics of the next stage
    PASS_LIMITER,
    PASS_STORE, // the last stage's scalars, and the rest of the state
    PASS_KESSLER,
    PASS_EXACT_CLOUD,
} PassKind;

enum { AT_CENTRES = -1 };

// A field whose ghosts a pass needs afresh: from other subdomains, and then from the sides' conditions.
typedef struct {
    int field, reach;
    int face_axis; // AXIS_X or AXIS_Y for what crosses those faces; otherwise AT_CENTRES
} GhostRead;

typedef struct {
    PassKind kind;
    int stage, substep; // from 0
    GhostRead *reads;
    int read_count;
} StormPass;

// The cell that a ghost repeats. A wall reverses what crosses it, and on the wall itself that is 0.
typedef struct {
    int64_t source;
    int sign;
} Image;

typedef struct {
    StormModel model;
    int element_bytes;
    // In elements: between a plane's start and its cell 0, between its levels, and between the planes of a working
    // field and of TABLE_BASE.
    int64_t lead, pitch, plane, base_plane;
    int64_t first_sponge_level; // no sponge acts below it
    StormPass *passes;
    int pass_count;
} StormConstants;

static inline bool is_3d(const StormModel *model) { return model->cells[AXIS_Y] > 1; }
static inline int scalar_count(const StormModel *model) { return model->water_count + model->tracer_count; }
static inline int work_field(const StormModel *model, int work) { return STORM_SCALARS + scalar_count(model) + work; }

static inline int scalar_field(const StormModel *model, int scalar, int work) {
    return work_field(model, FIRST_SCALAR_WORK + scalar * SCALAR_WORK_COUNT + work);
}

static inline int substeps_of_stage(const StormModel *model, int stage) {
    return (int)divide_up(model->substeps, STAGES - stage);
}

// Of cell or face `index` along an axis of `cells`.
static inline Image image_of(StormSide side, bool is_face, int64_t cells, int64_t index) {
    const int64_t period = side == STORM_WALL ? 2 * cells : cells, wrapped = (index % period + period) % period;
    Image image = {wrapped, 1};
    if (side == STORM_OPEN) {
        image.source = max_int64(0, min_int64(index, is_face ? cells : cells - 1));
    } else if (wrapped >= cells) {
        image.source = min_int64(period - wrapped - !is_face, cells - 1);
        if (is_face) image.sign = wrapped == cells ? 0 : -1;
    }
    return image;
}

// A CPU thread solves the columns of a tile this wide, with this many scratch rows for each level.
enum { CPU_TILE_BYTES = 2048, COLUMN_ROWS = 8 };

// Lists the passes, and declares them to the plan. Both return false if the arena has failed.
bool plan_storm_passes(StormConstants *constants, Arena *arena, GridPlan *plan);

// Shapes TABLE_LEVELS, TABLE_GROUND and TABLE_BASE, and gives them their values.
bool plan_storm_tables(StormConstants *constants, Arena *arena, GridPlan *plan);

C_LINKAGE_END
