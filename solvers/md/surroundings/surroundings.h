// From the deck's groups, walls, holds and forces to the Surroundings of each stage.
#pragma once

#include "solvers/md/parts.h"

extern const Key md_group_keys[], md_wall_keys[], md_force_keys[], md_motion_keys[];

#define MD_AXIS_CHOICES CHOICES("x", "y", "z")

// The keys that both md and a stage have.
#define MD_DRIVING_KEYS                                                                                                \
    {"forces",                                                                                                         \
     KEY_GROUP,                                                                                                        \
     .help = "Constant forces on groups. A stage's list takes the place of md's.",                                     \
     .is_optional = true,                                                                                              \
     .members = md_force_keys,                                                                                         \
     .most_items = MD_MAX_FORCES},                                                                                     \
    {                                                                                                                  \
        "moving", KEY_GROUP,                                                                                           \
            .help = "Groups that move at a set velocity. They stand still in the other stages. A stage's list takes "  \
                    "the place of md's.",                                                                              \
            .is_optional = true, .members = md_motion_keys, .most_items = MD_MAX_HELD_GROUPS                           \
    }

// groups.c. The problem's memberships, which the first call makes. Returns NULL if the arena has failed.
GroupSet *md_memberships(Arena *arena, MdProblem *md);
bool md_load_groups(const Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// The group that a setting names, which may be "all". Returns NULL after reporting a fault.
const MdGroup *md_find_group(const MdProblem *md, const Setting *name, Faults *faults);

// The index of an atom that is in both sets, or -1.
int64_t md_common_atom(const MdProblem *md, GroupSet one, GroupSet other);

// The index of an atom of the set that constraints tie to others, or -1.
int64_t md_constrained_atom(const MdProblem *md, GroupSet atoms);

// A list of axes; without one, all that the box has.
void md_read_axes(const Setting *list, const Box *box, bool axes[3]);

// walls.c; it needs the holds.
void md_load_walls(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// holds.c: whether md or any stage has a key that acts on groups.
bool md_names_groups(const Setting *md_group);

// holds.c: all that the stages share, into the model. It needs the masses and the constraints.
bool md_load_surroundings(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// holds.c: a stage's own forces and motions.
void md_load_driving(const Setting *md_group, const Setting *stage_group, const MdProblem *md, MdStage *stage,
                     Faults *faults);

// series.c: the observables from MD_WALL_ENERGY on. One that the deck has no use for gets no name.
void md_name_outside_series(const MdProblem *md, Arena *arena, Observable observables[MD_OBSERVABLE_COUNT]);
