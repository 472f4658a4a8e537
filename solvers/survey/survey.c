#include "solvers/survey/parts.h"
#include "solvers/wave/keys.h"

static const Key wavelet_keys[] = {
    {"frequency", KEY_REAL, .help = "A Ricker wavelet's peak frequency (Hz).", .range = BETWEEN(1e-12, 1e15)},
    {"delay", KEY_REAL, .help = "The time of its peak (s).", .derived = "1.5 / frequency", .range = BETWEEN(0, 1e15)},
    ARRAY_FILE_KEY("samples", "In its place, any wavelet, sampled evenly from t = 0."),
    {"interval", KEY_REAL, .help = "Between those samples (s).", .derived = "what their file says",
     .range = BETWEEN(1e-18, 1e15)},
    {"amplitude", KEY_REAL, .help = "Multiplies either (Pa m in 3-D, Pa in 2-D).", .default_value = "1",
     .range = BETWEEN(-1e30, 1e30)},
    {0},
};

static const Key line_keys[] = {
    POSITION_KEY("position", "[x, z] or [x, y, z] from the model's first node (m). z is depth.", false),
    POSITION_KEY("to", "The other end of a line.", false),
    {"count", KEY_INTEGER, .help = "The points of that line, both ends included.", .range = BETWEEN(2, 1e7)},
    ARRAY_FILE_KEY("positions", "In place of those, a table with a row for each point."),
    {0},
};

static const Key keys[] = {
    {"task", KEY_CHOICE,
     .help = "model records each shot, and born only what a reflectivity scatters. reverse sends recorded traces back "
             "into the model, and migrate images them.",
     .default_value = "model", .choices = CHOICES("model", "born", "reverse", "migrate")},
    MEDIUM_KEYS,
    {"smoothing", KEY_REAL, .help = "Blurs the slowness with a Gaussian of this standard deviation (m).",
     .default_value = "0", .range = BETWEEN(0, 1e12)},
    ARRAY_FILE_KEY("density", "At each node (kg/m3). Otherwise it is uniform."),
    ARRAY_FILE_KEY("reflectivity", "For born: the relative change of the speed at each node."),
    EDGE_AND_DISPERSION_KEYS,
    {"wavelet", KEY_GROUP, .help = "What every source sends.", .is_required = true, .members = wavelet_keys},
    {"shots", KEY_GROUP, .help = "Sources, or lines of them. Each is fired on its own.", .members = line_keys,
     .most_items = 100000},
    {"receivers", KEY_GROUP, .help = "Points, or lines of points, that record the pressure.", .members = line_keys,
     .most_items = 100000},
    {"spread", KEY_CHOICE, .help = "With moving, the receivers' x and y are offsets from each source.",
     .default_value = "fixed", .choices = CHOICES("fixed", "moving")},
    ARRAY_FILE_KEY("geometry", "In place of shots and receivers, a table with a row for each trace: its source's "
                               "position, then its receiver's. A SEG-Y file has one as the dataset \"geometry\"."),
    {"origin", KEY_REAL, .help = "The model's first node, in that table's x and y (m).", .derived = "[0, 0]",
     .range = BETWEEN(-1e12, 1e12), .least_items = 2, .most_items = 2},
    {"azimuth", KEY_REAL, .help = "The direction of the model's x axis, clockwise from that table's y (degrees).",
     .derived = "90", .range = BETWEEN(-360, 360)},
    {"end_time", KEY_REAL, .help = "The time of a trace's last sample (s).", .derived = "that of the recorded traces",
     .range = POSITIVE},
    {"sample_interval", KEY_REAL, .help = "Between a trace's samples (s).",
     .derived = "that of the recorded traces, or a round one that suits the wavelet", .range = BETWEEN(1e-18, 1e15)},
    {"dt", KEY_REAL, .help = "The time step, which must divide the sample interval (s).",
     .derived = "a stable and accurate one", .range = POSITIVE},
    ARRAY_FILE_KEY("traces", "For reverse and migrate: the recorded pressure, as [shot, time, receiver] or as [trace, "
                             "time]."),
    {"mute", KEY_BOOL, .help = "Silence each of those traces until the direct wave has passed.",
     .derived = "true for migrate"},
    {"mute_speed", KEY_REAL, .help = "The direct wave's speed (m/s).", .derived = "the speed at each source",
     .range = BETWEEN(1e-12, 1e12)},
    {"wavefield_memory", KEY_REAL,
     .help = "The bytes in which migrate may keep the sources' waves. With fewer it recomputes more, and gives the "
             "same bits.",
     .derived = "4e9, or more if the waves would then be run over three times", .range = BETWEEN(1, 1e18),
     .reach = REACH_NONE},
    {0},
};

static const Key schema = {"survey", KEY_GROUP, .help = "Seismic surveys of many shots, and their migration.",
                           .is_required = true, .members = keys};

static void check_lines(const Setting *list, Faults *faults) {
    FOR_EACH_CHILD(line, list) {
        if (!setting_find(line, "position") == !setting_find(line, "positions"))
            setting_fault(faults, line, "needs one of \"position\" and \"positions\"");
        else if (setting_find(line, "positions") && (setting_find(line, "to") || setting_find(line, "count")))
            setting_fault(faults, line, "\"positions\" replaces \"to\" and \"count\"; remove it, or them");
        else if (!setting_find(line, "to") != !setting_find(line, "count"))
            setting_fault(faults, line, "\"to\" and \"count\" go together; add the other");
    }
}

// Reports the key unless it has a use.
static void refuse_unless(bool has_use, const Setting *group, const char *path, const char *use, Faults *faults) {
    const Setting *setting = setting_find(group, path);
    if (setting && !has_use) setting_fault(faults, setting, "is only for %s; remove it", use);
}

static void check_geometry(const Setting *group, Faults *faults) {
    const Setting *shots = setting_find(group, "shots"), *receivers = setting_find(group, "receivers"),
                  *table = setting_find(group, "geometry");
    const int lists = (shots && shots->first) + (receivers && receivers->first);
    if (table && (lists > 0 || setting_integer(group, "spread") == SPREAD_MOVING))
        setting_fault(faults, table, "replaces \"shots\", \"receivers\" and \"spread\"; remove it, or them");
    if (!table && lists < 2) setting_fault(faults, group, "add both \"shots\" and \"receivers\", or \"geometry\"");
    refuse_unless(table, group, "origin", "\"geometry\"", faults);
    refuse_unless(table, group, "azimuth", "\"geometry\"", faults);
    check_lines(shots, faults);
    check_lines(receivers, faults);
}

static void check_task(const Setting *group, Faults *faults) {
    const SurveyTask task = (SurveyTask)setting_integer(group, "task");
    const char *needed = injects_traces(task) ? "traces" : "end_time";
    if (!setting_find(group, needed)) setting_fault(faults, group, "\"%s\" is missing", needed);
    if (task == TASK_BORN && !setting_find(group, "reflectivity"))
        setting_fault(faults, group, "\"reflectivity\" is missing");
    refuse_unless(task == TASK_BORN, group, "reflectivity", "task = \"born\"", faults);
    refuse_unless(task == TASK_MIGRATE, group, "wavefield_memory", "task = \"migrate\"", faults);
    refuse_unless(injects_traces(task), group, "traces", "the tasks reverse and migrate", faults);
    refuse_unless(injects_traces(task), group, "mute", "the tasks reverse and migrate", faults);
    refuse_unless(setting_find(group, "mute") ? setting_integer(group, "mute") : task == TASK_MIGRATE, group,
                  "mute_speed", "traces that are muted", faults);
}

static void check(const Setting *group, Faults *faults) {
    check_medium(group, faults);
    check_geometry(group, faults);
    check_task(group, faults);
    const Setting *wavelet = setting_find(group, "wavelet");
    const bool is_sampled = setting_find(wavelet, "samples");
    if (wavelet && is_sampled == (setting_find(wavelet, "frequency") != NULL))
        setting_fault(faults, wavelet, "needs one of \"frequency\" and \"samples\"");
    refuse_unless(is_sampled, wavelet, "interval", "\"samples\"", faults);
    refuse_unless(!is_sampled, wavelet, "delay", "a Ricker wavelet", faults);
}

const Solver survey_solver = {
    .schema = &schema,
    .layout = LAYOUT_CF,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .check = check,
    .load = survey_load,
    .tuned = &survey_stepper,
};
