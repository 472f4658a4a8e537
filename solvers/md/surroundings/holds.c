// Groups that are frozen or moved, and constant forces. A group that is held in any stage is held in all of them.
#include "solvers/md/surroundings/surroundings.h"

#include <inttypes.h>

const Key md_force_keys[] = {
    {"group", KEY_TEXT, .help = "The atoms that it acts on.", .is_required = true},
    {"force", KEY_REAL, .help = "On each atom.", .is_required = true, .least_items = 2, .most_items = 3},
    {0},
};

const Key md_motion_keys[] = {
    {"group", KEY_TEXT, .help = "The atoms that move together.", .is_required = true},
    {"velocity", KEY_REAL, .help = "Their velocity.", .is_required = true, .least_items = 2, .most_items = 3},
    {"axes", KEY_CHOICE, .help = "The axes along which it is set. Forces move the atoms along the others.",
     .derived = "all", .choices = MD_AXIS_CHOICES, .least_items = 1, .most_items = 3},
    {0},
};

// The group's place among the held ones, or their count.
static int find_held(const Surroundings *surroundings, GroupSet atoms) {
    int place = 0;
    while (place < surroundings->held_group_count && surroundings->held_groups[place].atoms != atoms) place++;
    return place;
}

static void list_held_group(const Setting *blamed, const MdGroup *group, MdProblem *md, Faults *faults) {
    Surroundings *surroundings = &md->model.surroundings;
    const int place = find_held(surroundings, group->atoms);
    const int64_t tied = md_constrained_atom(md, group->atoms);
    if (tied >= 0) {
        setting_fault(faults, blamed,
                      "atom %" PRId64 " cannot be held, since constraints tie it to others; use md.restraints",
                      md->atoms.id[tied]);
    } else if (place == MD_MAX_HELD_GROUPS) {
        setting_fault(faults, blamed, "at most %d groups can be frozen or moving; merge some", MD_MAX_HELD_GROUPS);
    } else if (place == surroundings->held_group_count) {
        md->held_names[place] = group->name;
        surroundings->held_groups[surroundings->held_group_count++].atoms = group->atoms;
    }
}

static void hold(const Setting *name, const Setting *axis_list, MdProblem *md, Faults *faults) {
    const MdGroup *group = md_find_group(md, name, faults);
    if (!group) return;
    bool axes[3];
    md_read_axes(axis_list, &md->model.box, axes);
    for (int axis = 0; axis < 3; axis++) md->model.surroundings.held[axis] |= axes[axis] ? group->atoms : 0;
    list_held_group(name, group, md, faults);
}

static void hold_moving(const Setting *group, MdProblem *md, Faults *faults) {
    FOR_EACH_CHILD(entry, setting_find(group, "moving"))
        hold(setting_find(entry, "group"), setting_find(entry, "axes"), md, faults);
}

static void hold_as_file_says(const Setting *md_group, MdProblem *md, Faults *faults) {
    MdGroup group = {.name = MD_FILE_HOLD_NAME};
    for (int64_t i = 0; md->atoms.held_axes && i < md->atoms.count; i++) {
        const GroupSet bits = md->memberships[i] ? md->atoms.held_axes[i] * (GroupSet)GROUP_HELD_BY_FILE : 0;
        md->memberships[i] |= bits;
        group.atoms |= bits;
        group.count += bits != 0;
    }
    if (group.count == 0) return;
    for (int axis = 0; axis < 3; axis++)
        md->model.surroundings.held[axis] |= group.atoms & (GroupSet)GROUP_HELD_BY_FILE << axis;
    setting_reading(md_group, "the start's file holds %" PRId64 " atoms still", group.count);
    list_held_group(setting_find(md_group, "atoms.file"), &group, md, faults);
}

// Returns whether any atom is left that can move.
static bool stop_held_atoms(MdProblem *md) {
    bool has_mobile = false;
    for (int64_t i = 0; i < md->atoms.count; i++) {
        int held_axes = 0;
        for (int axis = 0; axis < 3; axis++) {
            if (md_is_held(&md->model, i, axis)) md->atoms.velocity[3 * i + axis] = 0, held_axes++;
        }
        if (held_axes == 3) md->memberships[i] &= ~(GroupSet)GROUP_MOBILE;
        has_mobile |= (md->memberships[i] & GROUP_MOBILE) != 0;
    }
    return has_mobile;
}

static bool wants_surroundings(const Setting *group) {
    static const char *const keys[] = {"frozen", "walls", "forces", "moving", "thermostats"};
    bool wants = false;
    for (int k = 0; k < COUNT_OF(keys); k++) wants |= setting_find(group, keys[k]) != NULL;
    return wants;
}

bool md_names_groups(const Setting *md_group) {
    bool names = wants_surroundings(md_group);
    FOR_EACH_CHILD(stage, setting_find(md_group, "stages")) names |= wants_surroundings(stage);
    return names;
}

bool md_load_surroundings(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    const int64_t faults_before = faults->count;
    if (!md_load_groups(md_group, arena, md, faults)) return false;
    const bool is_wanted = md_names_groups(md_group) || box_has_open_axis(&md->model.box) || md->atoms.held_axes;
    // Groups that nothing acts on need not slow the step.
    md->model.surroundings.memberships = is_wanted ? md_memberships(arena, md) : NULL;
    if (!md->model.surroundings.memberships) return !is_wanted;

    if (md->model.box.is_flat) {
        md->model.surroundings.held[2] = GROUP_ALL;
        if (md->model.topology.cluster_count > 0)
            setting_fault(faults, md_group,
                          "constraints are not supported in two dimensions; set md.constraints = \"none\"");
    }
    hold_as_file_says(md_group, md, faults);
    FOR_EACH_CHILD(name, setting_find(md_group, "frozen")) hold(name, NULL, md, faults);
    hold_moving(md_group, md, faults);
    FOR_EACH_CHILD(stage, setting_find(md_group, "stages")) hold_moving(stage, md, faults);
    if (!stop_held_atoms(md)) setting_fault(faults, md_group, "every atom is held, so none can move; free some");
    md_load_walls(md_group, arena, md, faults);
    return faults->count == faults_before;
}

static bool load_vector(const Setting *entry, const char *key, const MdProblem *md, GroupVector *loaded,
                        Faults *faults) {
    const Setting *list = setting_find(entry, key);
    const MdGroup *group = md_find_group(md, setting_find(entry, "group"), faults);
    const bool is_flat = md->model.box.is_flat;
    *loaded = (GroupVector){.atoms = group ? group->atoms : 0};
    const int count = setting_numbers(list, 3, loaded->vector);
    if (is_flat ? loaded->vector[2] == 0 : count == 3) return group;
    setting_fault(faults, list,
                  is_flat ? "has a z in two dimensions; set that to 0" : "must be three numbers; add its z");
    return false;
}

static void load_motion(const Setting *entry, const MdProblem *md, GroupSet *moving, MdStage *stage, Faults *faults) {
    GroupVector motion;
    bool axes[3];
    if (!load_vector(entry, "velocity", md, &motion, faults)) return;
    md_read_axes(setting_find(entry, "axes"), &md->model.box, axes);
    for (int axis = 0; axis < 3; axis++) {
        if (!axes[axis] && motion.vector[axis] != 0)
            setting_fault(faults, entry, "has a velocity along %c, which \"axes\" leaves free; set it to 0",
                          "xyz"[axis]);
    }
    const int64_t shared = md_common_atom(md, *moving, motion.atoms);
    if (shared >= 0)
        setting_fault(faults, entry, "atom %" PRId64 " is in an earlier moving group too; part the groups",
                      md->atoms.id[shared]);
    *moving |= motion.atoms;
    Surroundings *surroundings = &stage->surroundings;
    if (!stage->minimiser.is_on) surroundings->held_groups[find_held(surroundings, motion.atoms)] = motion;
}

static const Setting *list_of_stage(const Setting *md_group, const Setting *stage_group, const char *key) {
    return setting_find(setting_find(stage_group, key) ? stage_group : md_group, key);
}

void md_load_driving(const Setting *md_group, const Setting *stage_group, const MdProblem *md, MdStage *stage,
                     Faults *faults) {
    Surroundings *surroundings = &stage->surroundings;
    FOR_EACH_CHILD(entry, list_of_stage(md_group, stage_group, "forces"))
        surroundings->force_count +=
            load_vector(entry, "force", md, &surroundings->forces[surroundings->force_count], faults);
    GroupSet moving = 0;
    FOR_EACH_CHILD(entry, list_of_stage(md_group, stage_group, "moving"))
        load_motion(entry, md, &moving, stage, faults);
}
