#include "solvers/shallow_water/parts.h"

#define BY_CASE(otherwise) "the case's, or " otherwise

static const Key hill_keys[] = {
    {"height", KEY_REAL, .help = "At the centre (m).", .is_required = true},
    {"centre", KEY_REAL, .help = "[x, y] (m), or on the sphere [longitude, latitude] (degrees).", .is_required = true,
     .least_items = 2, .most_items = 2},
    {"radius", KEY_REAL, .help = "Where it has fallen to 1/e (m).", .is_required = true, .range = POSITIVE},
    {0},
};

static const Key initial_keys[] = {
    ARRAY_FILE_KEY("u", "Eastward velocity (m/s)."),
    ARRAY_FILE_KEY("v", "Northward velocity (m/s)."),
    ARRAY_FILE_KEY("h", "The depth of the fluid (m). On the sphere it is otherwise balanced with the winds."),
    {0},
};

static const Key keys[] = {
    {"case", KEY_CHOICE, .help = "A standard set-up. It sets defaults, which the other keys can replace.",
     .default_value = "custom",
     .choices = CHOICES("custom", "swm", "geostrophic", "poincare", "kelvin", "williamson2", "galewsky")},
    {"geometry", KEY_CHOICE, .help = "A plane, or a whole sphere in longitude and latitude.",
     .derived = BY_CASE("plane"), .choices = CHOICES("plane", "sphere")},
    {"cells", KEY_INTEGER, .help = "[nx, ny].", .derived = "the case's", .range = CELLS_RANGE, .least_items = 2,
     .most_items = 2},
    CLOCK_KEYS("the case's"),
    {"depth", KEY_REAL, .help = "The level of the fluid at rest (m), unless initial.h gives the depth.",
     .derived = "the case's", .range = BETWEEN(1e-6, 1e9)},
    {"gravity", KEY_REAL, .help = "g, or a reduced gravity (m/s^2).", .default_value = "9.80616",
     .range = BETWEEN(1e-6, 1e6)},
    {"time_filter", KEY_REAL, .help = "The Robert-Asselin coefficient.", .derived = BY_CASE("0.001"),
     .range = BETWEEN(0, 0.5)},
    {"bores", KEY_CHOICE,
     .help = "What happens when a front becomes a bore: the run stops, it is captured (on a plane), or it is ignored "
             "and fills the flow with noise.",
     .derived = "\"capture\" on a plane that starts with a step or with high or steep waves, otherwise \"stop\"",
     .formerly = "ignore", .choices = CHOICES("stop", "capture", "ignore")},
    {"amplitude", KEY_REAL, .help = "The strength of the case's flow or wave.", .derived = "the case's"},
    {"waves", KEY_INTEGER, .help = "Wavelengths across the domain, in the geostrophic, poincare and kelvin cases.",
     .derived = "the case's", .range = BETWEEN(1, 1e9)},
    {"spacing", KEY_REAL, .help = "Plane: one cell size, or [dx, dy] (m).", .derived = "100000",
     .range = BETWEEN(1e-6, 1e9), .least_items = 1, .most_items = 2},
    {"sides", KEY_CHOICE, .help = "Plane: one kind for all sides, or one for x and one for y. Walls are free-slip.",
     .derived = "periodic, but walls along y with beta or in the kelvin case", .choices = CHOICES("periodic", "wall"),
     .least_items = 1, .most_items = 2},
    {"coriolis", KEY_REAL, .help = "Plane: f at the middle (1/s).", .derived = BY_CASE("0"),
     .range = BETWEEN(-1e6, 1e6)},
    {"beta", KEY_REAL, .help = "Plane: df/dy (1/(m s)).", .derived = "0", .range = BETWEEN(-1e6, 1e6)},
    {"radius", KEY_REAL, .help = "Sphere: its radius (m).", .derived = "6371220", .range = BETWEEN(1e-3, 1e12)},
    {"rotation", KEY_REAL, .help = "Sphere: its angular speed (1/s).", .derived = "7.292e-5",
     .range = BETWEEN(-1e6, 1e6)},
    {"polar_filter", KEY_REAL,
     .help = "Sphere: the latitude beyond which short zonal waves are slowed (degrees); 90 for none.", .derived = "60",
     .range = BETWEEN(0, 90)},
    {"latitudes", KEY_REAL, .help = "Sphere: the first and last latitude of files without coordinates (degrees).",
     .range = BETWEEN(-90, 90), .least_items = 2, .most_items = 2},
    {"longitudes", KEY_REAL, .help = "Sphere: likewise their longitudes.", .range = BETWEEN(-720, 720),
     .least_items = 2, .most_items = 2},
    {"bumps", KEY_GROUP, .help = "Gaussian heaps of fluid at the start.", .members = hill_keys, .most_items = 10000},
    {"mountains", KEY_GROUP, .help = "Gaussian hills in the ground.", .members = hill_keys, .most_items = 10000},
    ARRAY_FILE_KEY("orography", "The ground's height (m), to which the mountains are added."),
    {"initial", KEY_GROUP, .help = "Starting fields, in place of the case's.", .is_optional = true,
     .members = initial_keys},
    {0},
};

static const Key schema = {"shallow_water", KEY_GROUP, .help = "The shallow-water equations, on a plane or a sphere.",
                           .is_required = true, .members = keys};

static void check(const Setting *group, Faults *faults) {
    static const char *const own_keys[][5] = {{"spacing", "sides", "coriolis", "beta"},
                                              {"radius", "rotation", "polar_filter", "latitudes", "longitudes"}};
    check_clock(group, faults);
    const Setting *which = setting_find(group, "case"), *geometry = setting_find(group, "geometry");
    if (!which || !which->is_valid || (geometry && !geometry->is_valid)) return;
    const bool is_global_case = which->integer >= WATER_WILLIAMSON_2,
               is_sphere = geometry ? geometry->integer : is_global_case;
    if (which->integer != WATER_CUSTOM && is_sphere != is_global_case) {
        setting_fault(faults, geometry, "does not suit the %s case; remove it", which->text);
        return;
    }
    for (int k = 0; k < COUNT_OF(own_keys[0]); k++) {
        const Setting *stray = own_keys[!is_sphere][k] ? setting_find(group, own_keys[!is_sphere][k]) : NULL;
        if (stray)
            setting_fault(faults, stray, "does not apply to a %s; remove it, or change \"geometry\"",
                          is_sphere ? "sphere" : "plane");
    }
    const Setting *amplitude = setting_find(group, "amplitude"), *waves = setting_find(group, "waves");
    if (amplitude && which->integer == WATER_CUSTOM)
        setting_fault(faults, amplitude, "belongs to a standard case; remove it, or add \"bumps\"");
    if (setting_find(group, "initial.h") && setting_find(group, "depth"))
        setting_fault(faults, setting_find(group, "depth"), "comes from initial.h; remove one of the two");
    if (waves && (which->integer < WATER_GEOSTROPHIC || is_global_case))
        setting_fault(faults, waves, "does not apply to the %s case; remove it", which->text);
    if (!setting_find(group, "latitudes") != !setting_find(group, "longitudes"))
        setting_fault(faults, group, "\"latitudes\" and \"longitudes\" go together; add the other");
}

const Solver shallow_water_solver = {
    .schema = &schema,
    .layout = LAYOUT_CF,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .check = check,
    .load = shallow_water_load,
    .refine = shallow_water_refine,
    .tuned = &grid_stepper,
};
