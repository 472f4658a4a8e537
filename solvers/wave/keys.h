// The keys that every acoustic solver has.
#pragma once

#include "solvers/grid/inputs.h"
#include "solvers/wave/wave.h"

#define POSITION_KEY(name, text, required)                                                                             \
    {name, KEY_REAL, .help = (text), .is_required = (required), .least_items = 2, .most_items = 3}

#define MEDIUM_KEYS                                                                                                    \
    {"cells",                                                                                                          \
     KEY_INTEGER,                                                                                                      \
     .help = "The model's nodes, as [nx, nz] or [nx, ny, nz].",                                                        \
     .derived = "the shape of the velocity's file",                                                                    \
     .range = CELLS_RANGE,                                                                                             \
     .least_items = 2,                                                                                                 \
     .most_items = 3},                                                                                                 \
        {"spacing",                                                                                                    \
         KEY_REAL,                                                                                                     \
         .help = "Between nodes: one for all axes, or one for each (m).",                                              \
         .is_required = true,                                                                                          \
         .range = BETWEEN(1e-12, 1e12),                                                                                \
         .least_items = 1,                                                                                             \
         .most_items = 3},                                                                                             \
        ARRAY_FILE_KEY("velocity", "The speed of sound at each node (m/s)."),                                          \
        {"speed", KEY_REAL, .help = "In place of that file, the speed at z = 0 (m/s).",                                \
         .range = BETWEEN(1e-12, 1e12)},                                                                               \
        {"speed_gradient", KEY_REAL, .help = "Its rise with depth (1/s).", .derived = "0"}

#define EDGE_AND_DISPERSION_KEYS                                                                                       \
    {"dispersion_limit",                                                                                               \
     KEY_REAL,                                                                                                         \
     .help = "The grid is refused if it would distort a source's waves by more than this share. 2 allows any.",        \
     .default_value = "0.1",                                                                                           \
     .range = BETWEEN(1e-6, 2),                                                                                        \
     .reach = REACH_NONE},                                                                                             \
        {"absorbing", KEY_INTEGER, .help = "Nodes in the absorbing layer around the model. With 0 the edges reflect.", \
         .default_value = "20", .range = BETWEEN(0, THICKEST_LAYER)},                                                  \
        {"free_surface", KEY_BOOL, .help = "Hold p = 0 at z = 0, in place of a layer there.",                          \
         .default_value = "false"}

// Reports those of them that contradict each other.
void check_medium(const Setting *group, Faults *faults);
