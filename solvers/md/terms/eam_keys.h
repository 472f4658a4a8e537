// The keys that pair style eam adds to md.pair, and to an entry of its coefficients.
#pragma once

#define EAM_PAIR_KEYS                                                                                                  \
    {"elements",                                                                                                       \
     KEY_TEXT,                                                                                                         \
     .help = "eam: the setfl file's element for each atom type.",                                                      \
     .derived = "the start's species or type labels, or the only element",                                             \
     .least_items = 1,                                                                                                 \
     .most_items = MD_MAX_CURVE_TYPES},

#define EAM_ENTRY_KEYS
