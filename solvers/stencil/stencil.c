#include "solvers/stencil/stencil.h"

#include "solvers/grid/inputs.h"

static const Key side_keys[] = {
    {"all", KEY_TEXT,
     .help = "For each side that the keys below leave out: \"periodic\", \"value = f\", \"gradient = f\" or "
             "\"outside = f\", where f is a formula."},
    {"x", KEY_TEXT, .help = "For both sides along x."},
    {"y", KEY_TEXT, .help = "For both sides along y."},
    {"z", KEY_TEXT, .help = "For both sides along z."},
    {"x_low", KEY_TEXT, .help = "For the side before the first cell along x."},
    {"x_high", KEY_TEXT, .help = "For the side after the last."},
    {"y_low", KEY_TEXT, .help = "For the side before the first cell along y."},
    {"y_high", KEY_TEXT, .help = "For the side after the last."},
    {"z_low", KEY_TEXT, .help = "For the side before the first cell along z."},
    {"z_high", KEY_TEXT, .help = "For the side after the last."},
    {0},
};

static const Key field_keys[] = {
    {"start", KEY_REAL, .help = "Its value at the start, which may use the place, noise() and other fields.",
     .takes_formula = true},
    {"sides", KEY_GROUP, .help = "Its own sides, where they differ from the deck's.", .is_optional = true,
     .members = side_keys, .shorthand = "all"},
    {"limit", KEY_REAL, .help = "The run stops as unstable if its magnitude passes this.",
     .derived = "1e4 times the largest of 1, the starts, sides and constants, and what sources add", .range = POSITIVE},
    ARRAY_FILE_MEMBERS(false),
    {0},
};

static const Key series_keys[] = {
    {"total", KEY_TEXT, .help = "A formula, which is summed over the cells and multiplied by a cell's volume."},
    {"mean", KEY_TEXT, .help = "In its place, one that is averaged."},
    {"minimum", KEY_TEXT, .help = "Or one whose least value is taken."},
    {"maximum", KEY_TEXT, .help = "Or its greatest."},
    {"conserved", KEY_BOOL, .help = "Validation checks that this total or mean changes only by rounding.",
     .default_value = "false"},
    {"drift", KEY_REAL, .help = "The relative change that a conserved series is allowed besides.", .derived = "0",
     .range = BETWEEN(0, 1), .reach = REACH_VERDICT},
    {"at_least", KEY_REAL, .help = "The run stops if the series falls below this."},
    {"at_most", KEY_REAL, .help = "The run stops if it rises above this."},
    {0},
};

static const Key constant_key = {
    "NAME", KEY_REAL, .help = "A constant. Its formula may use dt, dx and other constants.", .takes_formula = true};
static const Key field_key = {"NAME", KEY_GROUP, .help = "A field, with a start or a file.", .members = field_keys,
                              .shorthand = "start"};
static const Key series_key = {"NAME", KEY_GROUP, .help = "A series.", .members = series_keys, .shorthand = "total"};

static const Key keys[] = {
    {"cells", KEY_INTEGER, .help = "Cells along x, y and z.", .is_required = true, .range = CELLS_RANGE,
     .least_items = 1, .most_items = AXIS_COUNT},
    {"spacing", KEY_REAL, .help = "Between cells: one for all axes, or one for each.", .derived = "1",
     .range = BETWEEN(1e-30, 1e30), .least_items = 1, .most_items = AXIS_COUNT},
    {"size", KEY_REAL, .help = "In place of spacing: the cells times the spacing.", .range = BETWEEN(1e-21, 1e30),
     .least_items = 1, .most_items = AXIS_COUNT},
    {"origin", KEY_REAL, .help = "Cell i is at origin + i dx.", .derived = "0", .range = BETWEEN(-1e30, 1e30),
     .least_items = 1, .most_items = AXIS_COUNT},
    {"centered", KEY_BOOL,
     .help = "Puts cell i at origin + (i + 1/2) dx instead, so that the sides are at origin and origin + size.",
     .default_value = "false"},
    {"sides", KEY_GROUP, .help = "What lies beyond the grid. A side that nothing names is periodic.",
     .is_optional = true, .members = side_keys, .shorthand = "all"},
    {"dt", KEY_REAL, .help = "The time step.", .derived = "1, if nothing uses the time", .range = BETWEEN(1e-30, 1e29),
     .takes_formula = true},
    {"end_time", KEY_REAL, .help = "When the run ends.", .range = AT_LEAST(0), .reach = REACH_END},
    {"steps", KEY_INTEGER, .help = "The number of steps, in place of end_time.", .range = BETWEEN(0, MAX_STEPS),
     .reach = REACH_END},
    {"constants", KEY_GROUP, .help = "Numbers with names, which can be swept.", .is_optional = true,
     .each = &constant_key},
    {"fields", KEY_GROUP, .help = "The arrays over the grid.", .is_required = true, .each = &field_key},
    {"step", KEY_TEXT, .help = "The statements of a step, in order. A name that is no field is a temporary.",
     .least_items = 1, .most_items = MAX_STATEMENTS},
    {"rates", KEY_TEXT, .help = "In place of step: statements in which \"u = ...\" gives the time derivative of u.",
     .takes_group = true, .least_items = 1, .most_items = MAX_STATEMENTS},
    {"integrator", KEY_CHOICE, .help = "For rates. rk3 is Shu and Osher's, and rk4 the classical one.",
     .derived = "\"rk3\"", .choices = CHOICES("euler", "rk3", "rk4")},
    {"order", KEY_INTEGER, .help = "Of accuracy, for laplacian and the derivatives: 2, 4, 6 or 8.",
     .default_value = "2", .range = BETWEEN(2, 8)},
    {"seed", KEY_INTEGER, .help = "For noise().", .default_value = "1", .range = AT_LEAST(0)},
    {"series", KEY_GROUP, .help = "Totals and extremes for /thermo, besides the mean and the extremes of each field.",
     .is_optional = true, .each = &series_key},
    {"variant", KEY_CHOICE,
     .help = "The GPU kernels. plain has one thread for each cell, and no reuse. Both give the same bits.",
     .derived = "\"plain\" for a small grid, otherwise \"tuned\"", .choices = CHOICES("tuned", "plain")},
    {0},
};

static const Key schema = {"stencil", KEY_GROUP, .help = "Your own equations on a grid, written in the deck.",
                           .is_required = true, .members = keys};

static void check_field(const Setting *field, Faults *faults) {
    if (setting_find(field, "file") && setting_find(field, "start"))
        setting_fault(faults, field, "has both \"start\" and \"file\"; remove one");
    if (!setting_find(field, "file"))
        setting_require_keys(field, "a field without a file", CHOICES("start"), CHOICES("sides", "limit"), faults);
}

static void check(const Setting *group, Faults *faults) {
    check_clock(group, faults);
    const Setting *step = setting_find(group, "step"), *rates = setting_find(group, "rates"),
                  *integrator = setting_find(group, "integrator"), *order = setting_find(group, "order"),
                  *cells = setting_find(group, "cells");
    if (!step == !rates) setting_fault(faults, group, "give \"step\", or else \"rates\" for an integrator");
    if (integrator && !rates) setting_fault(faults, integrator, "applies only to \"rates\"; remove it");
    if (order && order->is_valid && order->integer % 2) setting_fault(faults, order, "must be 2, 4, 6 or 8");
    if (setting_find(group, "spacing") && setting_find(group, "size"))
        setting_fault(faults, setting_find(group, "size"), "and \"spacing\" say the same thing; remove one");
    for (const char *const *name = CHOICES("spacing", "size", "origin"); *name && cells && cells->is_valid; name++) {
        const Setting *list = setting_find(group, *name);
        if (list && list->is_valid && list->child_count != 1 && list->child_count != cells->child_count)
            setting_fault(faults, list, "has %d numbers, and the grid is %d-D; give one, or one for each axis",
                          (int)list->child_count, (int)cells->child_count);
    }
    FOR_EACH_CHILD(field, setting_find(group, "fields")) {
        if (field->is_valid) check_field(field, faults);
    }
}

static const Variant variants[STENCIL_VARIANT_COUNT] = {[STENCIL_TUNED] = {"tuned", true},
                                                        [STENCIL_PLAIN] = {"plain", true}};

const Solver stencil_solver = {
    .schema = &schema,
    .layout = LAYOUT_CF,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = variants,
    .variant_count = STENCIL_VARIANT_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = stencil_load,
    .tuned = &grid_stepper,
    .refine = stencil_refine,
};
