#include "solvers/wave/keys.h"
#include "solvers/wave/parts.h"

static const Key source_keys[] = {
    POSITION_KEY("position", "[x, z] or [x, y, z] from the model's first node (m). z is depth.", true),
    {"frequency", KEY_REAL, .help = "The Ricker wavelet's peak frequency (Hz).", .is_required = true,
     .range = BETWEEN(1e-12, 1e15)},
    {"delay", KEY_REAL, .help = "The time of its peak (s).", .derived = "1.5 / frequency", .range = BETWEEN(0, 1e15)},
    {"amplitude", KEY_REAL, .help = "Its peak (Pa m in 3-D, Pa in 2-D).", .default_value = "1",
     .range = BETWEEN(-1e30, 1e30)},
    {0},
};

static const Key receiver_keys[] = {
    POSITION_KEY("position", "As for a source.", true),
    POSITION_KEY("to", "The other end of a line of receivers.", false),
    {"count", KEY_INTEGER, .help = "The receivers of that line, both ends included.", .range = BETWEEN(2, 1e7)},
    {0},
};

static const Key initial_keys[] = {
    ARRAY_FILE_KEY("p", "The pressure (Pa), at the model's nodes or with its layer, as a result has it."),
    ARRAY_FILE_KEY("p_old", "The pressure one step earlier, which needs dt. Otherwise the medium starts at rest."),
    {"at_rest", KEY_CHOICE, .help = "When p is at rest, without p_old. half_step_before makes p_old equal to p.",
     .default_value = "start", .formerly = "half_step_before", .choices = CHOICES("start", "half_step_before")},
    {"noise", KEY_REAL, .help = "Adds random values up to this size to both (Pa).", .default_value = "0",
     .range = BETWEEN(0, 1e30)},
    {"seed", KEY_INTEGER, .help = "For those values.", .default_value = "1", .range = AT_LEAST(0)},
    {0},
};

static const Key keys[] = {
    MEDIUM_KEYS,
    CLOCK_KEYS(NULL),
    EDGE_AND_DISPERSION_KEYS,
    {"sources", KEY_GROUP, .help = "Point sources.", .members = source_keys, .most_items = 10000},
    {"receivers", KEY_GROUP, .help = "Points, or lines of points, whose pressure goes to /traces at every step.",
     .members = receiver_keys, .most_items = 100000},
    {"initial", KEY_GROUP, .help = "The pressure at the start. Otherwise it is zero.", .is_optional = true,
     .members = initial_keys},
    {"variant", KEY_CHOICE, .help = "The GPU kernel. plain has one thread for each node, and no reuse.",
     .default_value = "tuned", .choices = CHOICES("tuned", "plain")},
    {0},
};

static const Key schema = {"wave", KEY_GROUP, .help = "Acoustic waves, eighth order in space.", .is_required = true,
                           .members = keys};

void check_medium(const Setting *group, Faults *faults) {
    const Setting *velocity = setting_find(group, "velocity"), *layer = setting_find(group, "absorbing");
    if (velocity && (setting_find(group, "speed") || setting_find(group, "speed_gradient")))
        setting_fault(faults, velocity, "replaces \"speed\" and \"speed_gradient\"; remove it, or them");
    if (!velocity && !(setting_find(group, "speed") && setting_find(group, "cells")))
        setting_fault(faults, group, "the medium is missing; add \"velocity\", or both \"speed\" and \"cells\"");
    if (layer && layer->is_valid && layer->integer > 0 && layer->integer < THINNEST_LAYER)
        setting_fault(faults, layer, "is too thin to absorb; give at least %d nodes, or 0 for edges that reflect",
                      THINNEST_LAYER);
}

static void check(const Setting *group, Faults *faults) {
    check_clock(group, faults);
    check_medium(group, faults);
    const Setting *sources = setting_find(group, "sources");
    if (!(sources && sources->first) && !setting_find(group, "initial.p") && !setting_find(group, "initial.p_old") &&
        !setting_is_given(group, "initial.noise"))
        setting_fault(faults, group, "nothing would move; add \"sources\", or \"initial\" with a pressure or noise");
    if (setting_find(group, "initial.p_old") && !setting_find(group, "dt"))
        setting_fault(faults, setting_find(group, "initial.p_old"),
                      "is one step before \"p\"; add \"dt\", the length of that step, which a result has in its deck");
    FOR_EACH_CHILD(line, setting_find(group, "receivers")) {
        if (!setting_find(line, "to") != !setting_find(line, "count"))
            setting_fault(faults, line, "\"to\" and \"count\" go together; add the other");
    }
}

static const Variant variants[WAVE_VARIANT_COUNT] = {[WAVE_TUNED] = {"tuned", true}, [WAVE_PLAIN] = {"plain", true}};

const Solver wave_solver = {
    .schema = &schema,
    .layout = LAYOUT_CF,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = variants,
    .variant_count = WAVE_VARIANT_COUNT,
    .check = check,
    .load = wave_load,
    .refine = wave_refine,
    .tuned = &grid_stepper,
};
