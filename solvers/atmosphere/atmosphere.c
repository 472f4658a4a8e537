#include "solvers/atmosphere/parts.h"

#include "solvers/grid/bubbles.h"

#define BY_CASE(otherwise) "the case's, or " otherwise

static const Key background_keys[] = {
    {"sounding", KEY_FILE,
     .help = "A WRF or CM1 input_sounding or a University of Wyoming table, in place of theta and the keys after it."},
    {"vapour", KEY_CHOICE, .help = "What to do with a sounding that has vapour. The solver storm uses it.",
     .derived = "refuse", .formerly = "ignore", .choices = CHOICES("refuse", "ignore")},
    {"theta", KEY_REAL, .help = "Potential temperature at the ground (K).", .derived = "300",
     .range = BETWEEN(10, 1e4)},
    {"brunt_vaisala", KEY_REAL, .help = "The constant buoyancy frequency N (1/s); 0 is neutral.",
     .derived = BY_CASE("0"), .range = BETWEEN(0, 1)},
    {"surface_pressure", KEY_REAL, .help = "Pressure at the ground (Pa).", .derived = "100000",
     .range = BETWEEN(1e3, 1e8)},
    {"wind", KEY_REAL, .help = "A uniform u, or [u, v] (m/s).", .derived = BY_CASE("0"), .least_items = 1,
     .most_items = 2},
    {0},
};

static const Key initial_keys[] = {
    ARRAY_FILE_KEY("u", "In place of the background's (m/s)."),
    ARRAY_FILE_KEY("v", "In place of the background's (m/s)."),
    ARRAY_FILE_KEY("w", "(m/s)"),
    ARRAY_FILE_KEY("theta_pert", "In place of the case's bubbles, and added to the deck's own (K)."),
    ARRAY_FILE_KEY("pressure_pert", "The departure from the background (Pa)."),
    {0},
};

static const Key sponge_keys[] = {
    {"depth", KEY_REAL, .help = "How far down from the top it reaches (m).", .is_required = true, .range = POSITIVE},
    {"rate", KEY_REAL, .help = "Its damping at the top (1/s).", .default_value = "0.01", .range = POSITIVE},
    {0},
};

static const Key keys[] = {
    {"case", KEY_CHOICE, .help = "A standard set-up. It sets defaults, which the other keys can replace.",
     .default_value = "custom",
     .choices = CHOICES("custom", "thermal", "collision", "density_current", "gravity_waves", "injection", "straka",
                        "skamarock_klemp")},
    {"scheme", KEY_CHOICE,
     .help = "Only the first is stable in thick layers and over hours. The last is that of older results.",
     .derived = "miniweather for up to an hour of its own cases, otherwise balanced", .formerly = "legacy",
     .choices = CHOICES("balanced", "miniweather", "legacy")},
    {"cells", KEY_INTEGER, .help = "[nx, nz], or [nx, ny, nz].", .derived = "the case's", .range = CELLS_RANGE,
     .least_items = 2, .most_items = 3},
    {"size", KEY_REAL, .help = "The domain along the same axes (m).", .derived = BY_CASE("20 km wide and 10 km high"),
     .range = BETWEEN(1e-3, 1e9), .least_items = 2, .most_items = 3},
    {"west", KEY_REAL, .help = "x at the western edge (m).", .derived = BY_CASE("0")},
    {"sides", KEY_CHOICE, .help = "One kind for all sides, or one for x and one for y. Walls are free-slip.",
     .derived = BY_CASE("periodic"), .choices = CHOICES("periodic", "wall"), .least_items = 1, .most_items = 2},
    CLOCK_KEYS("the case's"),
    {"gravity", KEY_REAL, .help = "g (m/s^2).", .derived = "9.8 in miniWeather's cases, otherwise 9.81",
     .range = BETWEEN(0, 1e3)},
    {"viscosity", KEY_REAL, .help = "The diffusivity of momentum and heat (m^2/s).", .derived = BY_CASE("0"),
     .range = AT_LEAST(0)},
    {"hyperviscosity", KEY_REAL,
     .help = "The share of a two-cell wave that is removed in the time it takes to cross a cell at 300 m/s.",
     .default_value = "0.05", .range = BETWEEN(0, 0.5)},
    {"coriolis", KEY_REAL, .help = "f (1/s). It gives a 2-D flow a v.", .default_value = "0",
     .range = BETWEEN(-1e3, 1e3)},
    {"background", KEY_GROUP, .help = "The hydrostatic state.", .members = background_keys},
    {"bubbles", KEY_GROUP, .help = "Warm or cold regions at the start.", .derived = BY_CASE("none"),
     .members = bubble_keys, .most_items = 10000},
    {"bubbles_keep", KEY_CHOICE,
     .help = "What stays as in the background. A bubble that keeps its density rings with sound.",
     .derived = "density in miniWeather's cases, otherwise pressure", .choices = CHOICES("pressure", "density")},
    {"initial", KEY_GROUP, .help = "Starting fields at the cells' centres.", .is_optional = true,
     .members = initial_keys},
    {"sponge", KEY_GROUP, .help = "A layer under the lid that relaxes the flow to the background.", .is_optional = true,
     .members = sponge_keys},
    {0},
};

static const Key schema = {"atmosphere", KEY_GROUP, .help = "Dry, compressible, non-hydrostatic flow.",
                           .is_required = true, .members = keys};

static void check(const Setting *group, Faults *faults) {
    check_clock(group, faults);
    const Setting *sounding = setting_find(group, "background.sounding");
    FOR_EACH_CHILD(other, sounding ? sounding->parent : NULL) {
        if (other != sounding && other != setting_find(group, "background.vapour") && other->key)
            setting_fault(faults, other, "comes from the sounding; remove one of the two");
    }
}

const Solver atmosphere_solver = {
    .schema = &schema,
    .layout = LAYOUT_CF,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .check = check,
    .load = atmosphere_load,
    .refine = atmosphere_refine,
    .tuned = &grid_stepper,
};
