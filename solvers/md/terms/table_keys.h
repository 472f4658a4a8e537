// The keys that pair style table adds to md.pair, and to an entry of its coefficients.
#pragma once

#define TABLE_PAIR_KEYS

#define TABLE_ENTRY_KEYS                                                                                               \
    {"keyword", KEY_TEXT, .help = "table: the name of a table in the file, or none for a pair that does not interact."},
