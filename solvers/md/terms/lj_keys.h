// The keys that pair style lj adds to md.pair, and to an entry of its coefficients.
#pragma once

#define LJ_PAIR_KEYS                                                                                                   \
    {"force_shift", KEY_BOOL, .help = "lj: shift both force and energy to zero at the cutoff.",                        \
     .default_value = "false"},                                                                                        \
        {"switch", KEY_CHOICE,                                                                                         \
         .help = "lj: take the energy smoothly to zero at the cutoff, by GROMACS's force switch or CHARMM's energy "   \
                 "switch.",                                                                                            \
         .derived = "none, or charmm for a data file's lj/charmm coefficients",                                        \
         .choices = CHOICES("none", "force", "charmm")},                                                               \
        {"switch_from", KEY_REAL, .help = "lj: the distance at which the switch begins.", .range = AT_LEAST(0)},       \
        {"tail", KEY_BOOL, .help = "lj: add the long-range corrections to the energy and the pressure.",               \
         .default_value = "false"},                                                                                    \
        {"mix", KEY_CHOICE,                                                                                            \
         .help = "lj: the rule for unlike pairs that are not listed. arithmetic is Lorentz-Berthelot, and the "        \
                 "default with CHARMM's switch or coefficients.",                                                      \
         .default_value = "geometric", .choices = CHOICES("geometric", "arithmetic", "sixthpower")},

#define LJ_ENTRY_KEYS                                                                                                  \
    {"epsilon", KEY_REAL, .help = "lj: the depth of the well.", .range = AT_LEAST(0)},                                 \
        {"sigma", KEY_REAL, .help = "lj: the distance at which the energy is zero.", .range = AT_LEAST(0)},            \
        {"epsilon14", KEY_REAL, .help = "lj: epsilon for the 1-4 pairs of charmm dihedrals.", .derived = "epsilon",    \
         .range = AT_LEAST(0)},                                                                                        \
        {"sigma14", KEY_REAL, .help = "lj: sigma for those pairs.", .derived = "sigma", .range = AT_LEAST(0)},         \
        {"mixed", KEY_BOOL,                                                                                            \
         .help = "lj: marks values that md.pair.mix gave, in a resolved deck. They must still follow it."},
