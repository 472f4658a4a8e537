// The deck's md.groups: named sets of atoms, chosen once at the start.
#include "solvers/md/surroundings/surroundings.h"

#include "solvers/io/text/text.h"
#include "solvers/md/topology/region.h"
#include "solvers/md/topology/selection.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_GROUP_NAME = 24, MAX_LISTED = 1000000 };

const Key md_group_keys[] = {
    {"name", KEY_TEXT, .help = "Up to 24 letters, digits and underscores. \"all\" is always defined.",
     .is_required = true},
    {"types", KEY_INTEGER, .help = "Atoms of these types. With several keys, an atom must meet them all.",
     .range = BETWEEN(1, MD_MAX_TYPES), .least_items = 1, .most_items = MD_MAX_TYPES},
    {"ids", KEY_INTEGER, .help = "Atoms with these ids.", .range = AT_LEAST(0), .least_items = 1,
     .most_items = MAX_LISTED},
    {"molecules", KEY_INTEGER, .help = "Atoms with these molecule ids.", .range = AT_LEAST(0), .least_items = 1,
     .most_items = MAX_LISTED},
    {"region", KEY_GROUP, .help = "Atoms that start in this region.", .is_optional = true, .members = md_region_keys},
    {"select", KEY_TEXT, .help = "Atoms that this selection takes, such as \"protein\"."},
    {0},
};

GroupSet *md_memberships(Arena *arena, MdProblem *md) {
    if (md->memberships) return md->memberships;
    md->memberships = ARENA_NEW(arena, GroupSet, md->atoms.count);
    for (int64_t i = 0; md->memberships && i < md->atoms.count; i++)
        md->memberships[i] = md_inertia_of(&md->model, i) > 0 ? GROUP_ALL | GROUP_MOBILE : 0;
    return md->memberships;
}

static int compare_integers(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

// Drops the atoms whose value is not in the list. Every item must be some atom's, since one that is not is a slip.
static bool keep_listed(const Setting *list, const int64_t *values, int64_t count, const char *what, Arena *scratch,
                        bool *is_in, Error *error) {
    int64_t *wanted = ARENA_NEW(scratch, int64_t, list->child_count), length = 0;
    bool *is_met = ARENA_NEW(scratch, bool, list->child_count);
    if (!arena_ok(scratch, error)) return false;
    FOR_EACH_CHILD(item, list) wanted[length++] = item->integer;
    qsort(wanted, (size_t)length, sizeof *wanted, compare_integers);
    for (int64_t i = 0; i < count; i++) {
        const int64_t *found = bsearch(&values[i], wanted, (size_t)length, sizeof *wanted, compare_integers);
        is_in[i] &= found != NULL;
        if (found) is_met[found - wanted] = true;
    }
    FOR_EACH_CHILD(item, list) {
        const int64_t *found = bsearch(&item->integer, wanted, (size_t)length, sizeof *wanted, compare_integers);
        if (!is_met[found - wanted])
            return FAIL(error, "no atom has the %s %" PRId64 "; correct it", what, item->integer);
    }
    return true;
}

static bool keep_types(const Setting *list, const Atoms *atoms, Arena *scratch, bool *is_in, Error *error) {
    int64_t *types = ARENA_NEW(scratch, int64_t, atoms->count);
    for (int64_t i = 0; types && i < atoms->count; i++) types[i] = atoms->type[i] + 1;
    return arena_ok(scratch, error) && keep_listed(list, types, atoms->count, "type", scratch, is_in, error);
}

static bool keep_region(const Setting *group, const Atoms *atoms, bool *is_in, Error *error) {
    Region region;
    if (!load_region(group, &atoms->box, &region, error)) return false;
    for (int64_t i = 0; i < atoms->count; i++) is_in[i] &= is_in_region(&region, atoms->position + 3 * i);
    return true;
}

static bool choose_atoms(const Setting *entry, const Atoms *atoms, Arena *scratch, bool *is_in, Error *error) {
    const Setting *types = setting_find(entry, "types"), *ids = setting_find(entry, "ids"),
                  *molecules = setting_find(entry, "molecules"), *region = setting_find(entry, "region");
    const char *selection = setting_text(entry, "select");
    if (!types && !ids && !molecules && !region && !selection)
        return FAIL(error, "it chooses no atoms; give \"types\", \"ids\", \"molecules\", \"region\" or \"select\"");
    if (molecules && !atoms->molecule) return FAIL(error, "the atoms have no molecule ids; choose them another way");
    return select_atoms(atoms, selection ? selection : "all", is_in, error) &&
           (!types || keep_types(types, atoms, scratch, is_in, error)) &&
           (!ids || keep_listed(ids, atoms->id, atoms->count, "id", scratch, is_in, error)) &&
           (!molecules ||
            keep_listed(molecules, atoms->molecule, atoms->count, "molecule id", scratch, is_in, error)) &&
           (!region || keep_region(region, atoms, is_in, error));
}

// A name becomes part of the names of series.
static bool check_name(const MdProblem *md, const char *name, Error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (!name[0] || strlen(name) > LONGEST_GROUP_NAME || name[strspn(name, allowed)])
        return FAIL(error, "a name is up to %d letters, digits and underscores; change it", LONGEST_GROUP_NAME);
    bool is_taken = strcmp(name, MD_FILE_HOLD_NAME) == 0;
    for (int k = 0; k < md->group_count; k++) is_taken |= strcmp(md->groups[k].name, name) == 0;
    return !is_taken || FAIL(error, "this name is taken; change it");
}

static bool add_group(const Setting *entry, GroupSet bit, Arena *scratch, MdProblem *md, Error *error) {
    MdGroup group = {.name = setting_text(entry, "name"), .atoms = bit};
    bool *is_in = ARENA_NEW(scratch, bool, md->atoms.count);
    if (!check_name(md, group.name, error) || !arena_ok(scratch, error) ||
        !choose_atoms(entry, &md->atoms, scratch, is_in, error))
        return false;
    for (int64_t i = 0; i < md->atoms.count; i++) {
        if (!is_in[i] || md->memberships[i] == 0) continue;
        md->memberships[i] |= bit;
        group.count++;
    }
    if (group.count == 0)
        return FAIL(error, "it is empty: no atom meets all of its conditions; check them against the start");
    setting_reading(entry, "group \"%s\" has %" PRId64 " of the %" PRId64 " atoms", group.name, group.count,
                    md->atoms.count);
    md->groups[md->group_count++] = group;
    return true;
}

bool md_load_groups(const Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    const int64_t faults_before = faults->count;
    md->groups[md->group_count++] =
        (MdGroup){.name = "all", .atoms = GROUP_ALL, .count = md->atoms.count - md->model.topology.virtual_site_count};
    GroupSet bit = 1;
    FOR_EACH_CHILD(entry, setting_find(md_group, "groups")) {
        if (!md_memberships(arena, md)) return false;
        Arena scratch = {0};
        Error error;
        if (!add_group(entry, bit, &scratch, md, &error))
            setting_fault(faults, entry, "group \"%.40s\": %s", setting_text(entry, "name"), error.message);
        arena_free(&scratch);
        bit <<= 1;
    }
    return faults->count == faults_before;
}

const MdGroup *md_find_group(const MdProblem *md, const Setting *name, Faults *faults) {
    char known[400] = "";
    for (const MdGroup *group = md->groups; group < md->groups + md->group_count; group++) {
        if (strcmp(group->name, name->text) == 0) return group;
        text_append(known, sizeof known, "%s\"%s\"", known[0] ? ", " : "", group->name);
    }
    setting_fault(faults, name, "there is no group \"%.40s\"; add it to md.groups, or choose among %s", name->text,
                  known);
    return NULL;
}

int64_t md_common_atom(const MdProblem *md, GroupSet one, GroupSet other) {
    for (int64_t i = 0; i < md->atoms.count; i++) {
        if (md->memberships[i] & one && md->memberships[i] & other) return i;
    }
    return -1;
}

int64_t md_constrained_atom(const MdProblem *md, GroupSet atoms) {
    FOR_EACH_CLUSTER(cluster, &md->model.topology) {
        for (int a = 0; a < cluster->atom_count; a++) {
            if (md->memberships[cluster->atoms[a]] & atoms) return cluster->atoms[a];
        }
    }
    return -1;
}

void md_read_axes(const Setting *list, const Box *box, bool axes[3]) {
    for (int axis = 0; axis < 3; axis++) axes[axis] = !list && axis < box_dimensions(box);
    FOR_EACH_CHILD(axis, list) axes[axis->integer] = true;
}
