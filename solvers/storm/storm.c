#include "solvers/storm/parts.h"

#include <limits.h>

#define BY_CASE(otherwise) "the case's, or " otherwise
#define PAIR .least_items = 1, .most_items = 2
#define LENGTHS BETWEEN(-1e9, 1e9)

static const Key background_keys[] = {
    {"sounding", KEY_FILE,
     .help = "A WRF or CM1 input_sounding or a University of Wyoming table, in place of the next six keys."},
    {"profile", KEY_CHOICE,
     .help = "The first is given by theta, brunt_vaisala and relative_humidity. The others are the cases' own.",
     .derived = BY_CASE("uniform"), .choices = CHOICES("uniform", "saturated", "squall_line", "supercell", "capped")},
    {"theta", KEY_REAL, .help = "Potential temperature at height 0 (K).", .derived = BY_CASE("300"),
     .range = BETWEEN(150, 1000)},
    {"brunt_vaisala", KEY_REAL, .help = "The constant buoyancy frequency N (1/s); 0 is neutral.",
     .derived = BY_CASE("0"), .range = BETWEEN(0, 0.1)},
    {"relative_humidity", KEY_REAL, .help = "As a fraction, at every height.", .derived = "0", .range = BETWEEN(0, 1)},
    {"surface_pressure", KEY_REAL, .help = "Pressure at height 0 (Pa).", .derived = "100000",
     .range = BETWEEN(1e4, 1e6)},
    {"wind", KEY_REAL, .help = "A uniform u, or [u, v], over the ground (m/s).", .derived = BY_CASE("0"),
     .range = BETWEEN(-300, 300), PAIR},
    {"base_brunt_vaisala", KEY_REAL,
     .help = "Subtracts a dry state of this N in place of the background. Air at rest then shows the grid's error over "
             "terrain.",
     .range = BETWEEN(0, 0.1)},
    {0},
};

static const Key terrain_keys[] = {
    {"shape", KEY_CHOICE, .help = "1 / (1 + r^2), exp(-r^2), or the latter times cos^2 along x.",
     .derived = BY_CASE("agnesi"), .choices = CHOICES("agnesi", "gaussian", "schaer")},
    {"height", KEY_REAL, .help = "Of the shape's peak (m).", .derived = "the case's", .range = LENGTHS},
    {"half_width", KEY_REAL, .help = "One for a round hill, or [x, y] (m). Along an axis with 0 it is a ridge.",
     .derived = "the case's", .range = BETWEEN(0, 1e9), PAIR},
    {"wavelength", KEY_REAL, .help = "Of Schaer's ripples (m).", .derived = "4000", .range = POSITIVE},
    {"centre", KEY_REAL, .help = "x, or [x, y] (m).", .derived = "the domain's middle", .range = LENGTHS, PAIR},
    {"file", KEY_FILE, .help = "In place of a shape: a NetCDF, HDF5, .npy or text file of heights."},
    {"dataset", KEY_TEXT, .help = "The variable of a NetCDF or HDF5 file."},
    {"column", KEY_INTEGER, .help = "In 2-D, the column of a text file: its number, from 0, or its heading.",
     .takes_name = true, .range = AT_LEAST(0)},
    {"index", KEY_INTEGER, .help = "Picks one entry, from 0, on each of the file's leading axes, such as time.",
     .range = AT_LEAST(0), .least_items = 1, .most_items = MAX_FILE_AXES},
    {"axes", KEY_TEXT,
     .help = "The order of the file's other axes, as in \"xy\", if it does not name them. Otherwise x is last."},
    {"scale", KEY_REAL, .help = "Multiplies every value, in place of any conversion from the file's unit.",
     .default_value = "1"},
    {"unit", KEY_TEXT, .help = "The unit of the file's heights, as in \"km\", if it names none or a wrong one."},
    {"strict", KEY_BOOL, .help = "Refuses a file whose units or coordinates contradict the deck.",
     .default_value = "true", .reach = REACH_NONE},
    {"datum", KEY_REAL, .help = "The height in the file that is the background's height 0 (m).",
     .derived = "the station's, for a Wyoming table; otherwise 0", .range = LENGTHS},
    {0},
};

static const Key cold_pool_keys[] = {
    {"amplitude", KEY_REAL, .help = "The excess of theta at the ground (K), which falls linearly to 0 at the depth.",
     .is_required = true, .range = BETWEEN(-50, 0)},
    {"depth", KEY_REAL, .help = "Above the ground (m).", .is_required = true, .range = POSITIVE},
    {"x", KEY_REAL, .help = "Its western and eastern edges (m).", .is_required = true, .least_items = 2,
     .most_items = 2},
    {"y", KEY_REAL, .help = "Its southern and northern edges (m), if it has any.", .least_items = 2, .most_items = 2},
    {0},
};

static const Key noise_keys[] = {
    {"amplitude", KEY_REAL, .help = "Theta is moved by up to this much either way (K).", .derived = "0.1",
     .range = BETWEEN(0, 10)},
    {"depth", KEY_REAL, .help = "Above the ground (m).", .derived = BY_CASE("a twentieth of the domain, or two levels"),
     .range = POSITIVE},
    {"seed", KEY_INTEGER, .help = "The same seed gives the same noise on any back end.", .derived = "1",
     .range = BETWEEN(0, 1e15)},
    {0},
};

static const Key sponge_keys[] = {
    {"depth", KEY_REAL, .help = "How far down from the top it reaches (m).",
     .derived = BY_CASE("a third of the domain"), .range = AT_LEAST(0)},
    {"side_width", KEY_REAL, .help = "How far in from the sides it reaches: one for all, or [x, y] (m).",
     .derived = BY_CASE("0"), .range = AT_LEAST(0), PAIR},
    {"rate", KEY_REAL, .help = "Its damping at the top and the sides (1/s); 0 for no sponge.",
     .derived = BY_CASE("0.01"), .range = AT_LEAST(0)},
    {0},
};

static const Key surface_keys[] = {
    {"roughness", KEY_REAL, .help = "z0 (m); 0 for no drag.", .derived = BY_CASE("0"), .range = AT_LEAST(0)},
    {"heat_flux", KEY_REAL, .help = "A fixed upward flux of theta (K m/s). 1 is about 1,200 W/m^2.",
     .derived = BY_CASE("0"), .range = BETWEEN(-2, 2)},
    {"vapour_flux", KEY_REAL, .help = "A fixed upward flux of vapour (kg/kg m/s).", .default_value = "0",
     .range = BETWEEN(0, 0.01)},
    {"theta", KEY_REAL, .help = "The ground's potential temperature (K). It adds fluxes that follow the wind.",
     .range = BETWEEN(150, 350)},
    {"wetness", KEY_REAL, .help = "With theta: the ground's relative humidity, from 0 to 1.",
     .derived = "1 in moist air; in dry air no vapour is exchanged", .range = BETWEEN(0, 1)},
    {"exchange", KEY_REAL, .help = "With theta: the bulk coefficient of heat and vapour.", .derived = "0.001",
     .range = {true, 0, 0.1, true}},
    {0},
};

static const Key source_keys[] = {
    {"position", KEY_REAL, .help = "[x, z] or [x, y, z] of its middle (m), with z above the ground.",
     .is_required = true, .range = LENGTHS, .least_items = 2, .most_items = 3},
    {"size", KEY_REAL, .help = "Of a box along the same axes (m). Without it the source fills one cell.",
     .range = BETWEEN(0, 1e9), .least_items = 2, .most_items = 3},
    {"rate", KEY_REAL, .help = "In all (kg/s; in 2-D, for each metre along y).", .is_required = true,
     .range = BETWEEN(0, 1e15)},
    {"start", KEY_REAL, .help = "When the release starts (s).", .default_value = "0", .range = BETWEEN(0, 1e12)},
    {"stop", KEY_REAL, .help = "When it stops (s), if it does.", .range = BETWEEN(0, 1e12)},
    {0},
};

static const Key puff_keys[] = {
    {"amplitude", KEY_REAL, .help = "The mixing ratio that it adds at its centre (kg/kg).", .is_required = true,
     .range = BETWEEN(0, 1e9)},
    BUBBLE_SHAPE_KEYS,
    {0},
};

static const Key tracer_keys[] = {
    {"name", KEY_TEXT, .help = "Of its array: letters, digits and underscores.", .is_required = true},
    {"initial", KEY_REAL, .help = "Its mixing ratio at the start, and in air that enters an open side (kg/kg).",
     .default_value = "0", .range = BETWEEN(0, 1e9)},
    {"puffs", KEY_GROUP, .help = "Regions that add to that at the start.", .members = puff_keys, .most_items = 10000},
    {"sources", KEY_GROUP, .help = "Releases at points, or over areas or boxes.", .members = source_keys,
     .most_items = 10000},
    {0},
};

static const Key slice_keys[] = {
    {"fields", KEY_TEXT, .help = "Any that output.fields could name, but rain.", .is_required = true, .least_items = 1,
     .most_items = INT_MAX},
    {"x", KEY_REAL, .help = "The section through the cells at this x (m)."},
    {"y", KEY_REAL, .help = "Or at this y (m)."},
    {"z", KEY_REAL,
     .help = "Or the level that is at this height where the ground is at 0 (m). It follows the terrain."},
    {0},
};

static const Key keys[] = {
    {"case", KEY_CHOICE, .help = "A standard set-up. It sets defaults, which the other keys can replace.",
     .default_value = "custom",
     .choices = CHOICES("custom", "dry_bubble", "moist_bubble", "mountain", "schaer", "squall_line", "supercell",
                        "boundary_layer")},
    {"cells", KEY_INTEGER, .help = "[nx, nz], or [nx, ny, nz], with at least 4 along each.", .derived = "the case's",
     .range = BETWEEN(4, 1e9), .least_items = 2, .most_items = 3},
    {"size", KEY_REAL, .help = "The domain along the same axes (m).", .derived = BY_CASE("20 km wide and 10 km high"),
     .range = BETWEEN(1e-3, 1e9), .least_items = 2, .most_items = 3},
    {"stretch", KEY_REAL,
     .help = "The lowest layer is thinner than the mean by about this share, and the highest thicker.",
     .default_value = "0", .range = BETWEEN(0, 0.99)},
    {"west", KEY_REAL, .help = "x at the western edge (m).", .derived = "0, but a case is centred on x = 0",
     .range = LENGTHS},
    {"south", KEY_REAL, .help = "y at the southern edge (m).", .derived = "0, but a case is centred on y = 0",
     .range = LENGTHS},
    {"sides", KEY_CHOICE, .help = "One kind for all sides, or one for x and one for y. Walls are free-slip.",
     .derived = BY_CASE("periodic"), .choices = CHOICES("periodic", "wall", "open"), PAIR},
    CLOCK_KEYS("the case's"),
    {"substeps", KEY_INTEGER, .help = "The acoustic sub-steps of a step. It must be even.",
     .derived = "as few as sound allows", .range = BETWEEN(4, MAX_SUBSTEPS)},
    {"background", KEY_GROUP, .help = "The hydrostatic state.", .members = background_keys},
    {"grid_motion", KEY_REAL, .help = "The grid's u, or [u, v], over flat ground (m/s), to follow a storm.",
     .derived = BY_CASE("0"), .range = BETWEEN(-300, 300), PAIR},
    {"terrain", KEY_GROUP, .help = "The ground's height: a shape, or a file with a value for each column.",
     .is_optional = true, .members = terrain_keys},
    {"bubbles", KEY_GROUP, .help = "Warm or cold regions at the start.", .derived = BY_CASE("none"),
     .members = bubble_keys, .most_items = 10000},
    {"cold_pools", KEY_GROUP, .help = "Cold air on the ground at the start.", .members = cold_pool_keys,
     .most_items = 10000},
    {"noise", KEY_GROUP,
     .help = "Random changes to theta near the ground at the start. A heated ground has them by default.",
     .is_optional = true, .members = noise_keys},
    {"microphysics", KEY_CHOICE,
     .help = "Kessler's warm rain, or a cloud that does not rain and has exact thermodynamics.",
     .derived = BY_CASE("kessler if there is water, otherwise none"),
     .choices = CHOICES("none", "kessler", "reversible")},
    {"mixing", KEY_CHOICE, .help = "By eddies smaller than a cell.", .derived = BY_CASE("smagorinsky"),
     .choices = CHOICES("none", "smagorinsky")},
    {"coriolis", KEY_REAL, .help = "f (1/s). It acts on the departure from the background's wind.",
     .derived = BY_CASE("0"), .range = BETWEEN(-0.1, 0.1)},
    {"surface", KEY_GROUP, .help = "Drag and fluxes at the ground.", .members = surface_keys},
    {"sponge", KEY_GROUP,
     .help = "Layers that relax the flow to the background. Terrain or rain brings one by default.",
     .is_optional = true, .members = sponge_keys},
    {"tracers", KEY_GROUP, .help = "Passive scalars.", .members = tracer_keys, .most_items = 1000},
    {"slices", KEY_GROUP, .help = "Planes that are written at output.slice_interval.", .members = slice_keys,
     .most_items = 1000},
    {"profiles", KEY_BOOL, .help = "Whether each level's means, variances and fluxes are written with them.",
     .derived = "true, unless output.fields is empty"},
    {0},
};

static const Key schema = {"storm", KEY_GROUP, .help = "Clouds, rain and turbulence in compressible flow over terrain.",
                           .is_required = true, .members = keys};

static void refuse_beside(const Setting *group, const char *const *names, const char *message, Faults *faults) {
    for (; *names; names++) {
        if (setting_is_given(group, *names)) setting_fault(faults, setting_find(group, *names), "%s", message);
    }
}

static void check(const Setting *group, Faults *faults) {
    check_clock(group, faults);
    const Setting *background = setting_find(group, "background"), *substeps = setting_find(group, "substeps");
    if (setting_find(background, "sounding")) {
        refuse_beside(background,
                      CHOICES("profile", "theta", "brunt_vaisala", "relative_humidity", "surface_pressure", "wind"),
                      "comes from the sounding; remove one of the two", faults);
    } else if (setting_integer(background, "profile") != PROFILE_UNIFORM) {
        refuse_beside(background, CHOICES("theta", "brunt_vaisala", "relative_humidity"),
                      "applies only to the uniform profile; remove one of the two", faults);
    }
    if (!setting_find(group, "surface.theta"))
        refuse_beside(group, CHOICES("surface.wetness", "surface.exchange"), "needs the ground's \"theta\" beside it",
                      faults);
    if (substeps && substeps->is_valid && substeps->integer % 2) setting_fault(faults, substeps, "must be even");
}

const Solver storm_solver = {
    .schema = &schema,
    .layout = LAYOUT_CF,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .check = check,
    .load = storm_load,
    .tuned = &grid_stepper,
    .refine = storm_refine,
};
