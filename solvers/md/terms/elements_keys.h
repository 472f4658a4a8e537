// These pair styles have only `file` and `elements`, which pairs.c defines since they share them.
#pragma once

#define EAM_PAIR_KEYS
#define EAM_ENTRY_KEYS
#define TERSOFF_PAIR_KEYS
#define TERSOFF_ENTRY_KEYS
#define SW_PAIR_KEYS
#define SW_ENTRY_KEYS
#define NEP_PAIR_KEYS
#define NEP_ENTRY_KEYS
