#include "solvers/reduction/reduction.h"

#include "solvers/one_shot/operand.h"

static const Key keys[] = {
    {"input", KEY_GROUP, .help = "The array. One of several axes is taken in row-major order.", .is_required = true,
     .members = operand_keys},
    {"second", KEY_GROUP, .help = "The other array of a dot product.", .is_optional = true, .members = operand_keys},
    {"operation", KEY_CHOICE, .help = "What the elements are reduced to.", .default_value = "sum",
     .choices = CHOICES("sum", "min", "max", "dot")},
    {"elements", KEY_CHOICE,
     .help = "real is float or double, by the deck's precision. int32 gives an exact 64-bit result.",
     .default_value = "real", .choices = CHOICES("real", "int32")},
    {"method", KEY_CHOICE, .help = "The rung of the ladder.", .default_value = "reproducible",
     .choices = CHOICES("reproducible", "atomic", "harris_1", "harris_2", "harris_3", "harris_4", "harris_5",
                        "harris_6", "harris_7", "tree_atomic", "shuffle_atomic", "two_pass", "cub")},
    {"stride", KEY_INTEGER,
     .help = "Takes only every so many elements, from the first, and leaves them where they lie.", .default_value = "1",
     .range = AT_LEAST(1)},
    {0},
};

static const Key schema = {"reduction", KEY_GROUP, .help = "The sum, minimum, maximum or dot product of long arrays.",
                           .is_required = true, .members = keys};

static void check(const Setting *group, Faults *faults) {
    const Setting *second = setting_find(group, "second");
    const bool is_dot = setting_integer(group, "operation") == REDUCE_DOT;
    check_operand(setting_find(group, "input"), faults);
    check_operand(second, faults);
    if (is_dot && !second) setting_fault(faults, group, "\"second\" is missing, and a dot product needs it");
    if (!is_dot && second) setting_fault(faults, second, "applies only to the operation \"dot\"; remove it");
}

static const Variant variants[RUNG_COUNT] = {
    {"reproducible", true},    {"atomic", false},  {"harris_1", true}, {"harris_2", true}, {"harris_3", true},
    {"harris_4", true},        {"harris_5", true}, {"harris_6", true}, {"harris_7", true}, {"tree_atomic", false},
    {"shuffle_atomic", false}, {"two_pass", true}, {"cub", true}};

const Solver reduction_solver = {
    .schema = &schema,
    .layout = LAYOUT_PLAIN,
    .has_precision = {[PRECISION_DOUBLE] = true, [PRECISION_SINGLE] = true},
    .variants = variants,
    .variant_count = RUNG_COUNT,
    .has_one_baseline = true,
    .check = check,
    .load = reduction_load,
    .tuned = &reduction_stepper,
};
