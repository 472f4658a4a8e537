// What acts on groups of atoms from outside: holds, walls, constant forces and the groups' own thermostats.
// docs/md-shapes.md has the equations.
#pragma once

#include "kernels/md/protocol.h"

C_LINKAGE_BEGIN

// A bit for each of the deck's groups, and then those below. A virtual site is in no group.
typedef uint32_t GroupSet;
enum { MD_MAX_GROUPS = 24 };
enum {
    GROUP_ALL = 1 << MD_MAX_GROUPS,
    GROUP_MOBILE = GROUP_ALL << 1,       // free along some axis
    GROUP_HELD_BY_FILE = GROUP_ALL << 2, // along x; the next two bits are for y and z
};

enum { MD_MAX_WALLS = 6, MD_MAX_FORCES = 8, MD_MAX_HELD_GROUPS = 4, MD_MAX_BATHS = 4 };

// A plane across an open axis.
typedef struct {
    GroupSet atoms;
    int axis;
    int side;      // 1 if the atoms are above it, and -1 if below
    bool reflects; // otherwise it has the 9-3 potential
    double position, epsilon, sigma, cutoff;
} Wall;

typedef struct {
    GroupSet atoms;
    double vector[3];
} GroupVector;

// A group that has a thermostat in some stage. In the others, its thermostat's kind is THERMOSTAT_NONE, and only its
// temperature is measured. No atom has two thermostats at once.
typedef struct {
    GroupSet atoms;
    bool axes[3]; // of the velocities that it measures and acts on
    Thermostat thermostat;
} Bath;

typedef struct {
    const GroupSet *memberships; // by atom index; NULL if there are no surroundings, and the box is wide and periodic
    GroupSet held[3];            // the atoms that forces do not move along each axis
    int wall_count, force_count, held_group_count, bath_count;
    Wall walls[MD_MAX_WALLS];
    GroupVector forces[MD_MAX_FORCES];           // on each atom
    GroupVector held_groups[MD_MAX_HELD_GROUPS]; // with their velocities, which are 0 along any axis that is free
    Bath baths[MD_MAX_BATHS];
} Surroundings;

static inline bool has_bath_of_kind(const Surroundings *surroundings, ThermostatKind kind) {
    bool has = false;
    for (int b = 0; b < surroundings->bath_count; b++) has |= surroundings->baths[b].thermostat.kind == kind;
    return has;
}

static inline bool has_scaling_bath(const Surroundings *surroundings) {
    return has_bath_of_kind(surroundings, THERMOSTAT_NOSE_HOOVER) ||
           has_bath_of_kind(surroundings, THERMOSTAT_V_RESCALE);
}

// Whether constant forces or moving groups do work.
static inline bool is_driven(const Surroundings *surroundings) {
    bool is = surroundings->force_count > 0;
    for (int k = 0; k < 3 * surroundings->held_group_count; k++)
        is |= surroundings->held_groups[k / 3].vector[k % 3] != 0;
    return is;
}

C_LINKAGE_END
