// The keys that every deck has.
#include "app/deck/deck.h"

#include "validation/compare/plan.h"
#include <string.h>

static const Key output_keys[] = {
    {"every", KEY_INTEGER,
     .help = "Steps between frames. The first and last states are always written; 0 writes only those.",
     .fallback = "0", .range = AT_LEAST(0)},
    {"fields", KEY_TEXT, .help = "The arrays that each frame holds. [] or \"none\" for no arrays.",
     .derived = "the solver's main arrays", .most_items = MOST_ARRAYS},
    {"compression", KEY_INTEGER, .help = "The deflate level of frames and results; 0 for none.", .fallback = "0",
     .range = BETWEEN(0, 9)},
    {"thermo_every", KEY_INTEGER, .help = "Steps between rows of the series under /thermo.",
     .derived = "10 for a job of under 1,000 steps, otherwise 100", .range = AT_LEAST(1)},
    {0},
};

static const Key validate_keys[] = {
    {"mode", KEY_CHOICE,
     .help = "How much the reference reruns. auto goes by the job's size, and windows turns to patches for a very "
             "large job.",
     .fallback = "auto", .choices = validation_mode_names},
    {"windows", KEY_INTEGER, .help = "Windows between those at the start and the end.", .fallback = "0",
     .range = BETWEEN(0, 10000)},
    {"drift_factor", KEY_REAL,
     .help = "Multiplies the drift that invariants such as the energy are allowed. It eases no comparison with the "
             "reference.",
     .fallback = "1", .range = {true, 0, 100, true}},
    {"seed", KEY_INTEGER, .help = "For the choice of patches.", .fallback = "1", .range = AT_LEAST(0)},
    {0},
};

static const Key speedup_keys[] = {
    {"enabled", KEY_BOOL, .help = "Time every back end after the run.", .fallback = "true"},
    {"seconds", KEY_REAL, .help = "The time box for each back end's samples.", .fallback = "0.5",
     .range = {true, 0, 3600, true}},
    {"variants", KEY_BOOL, .help = "Also compare the solver's GPU variants in time, error and run-to-run spread.",
     .fallback = "false"},
    {0},
};

static const Key common_keys[] = {
    {"solver", KEY_CHOICE, .help = "The solver. Its settings are in the group of the same name.", .is_required = true},
    {"precision", KEY_CHOICE, .help = "The arithmetic of the cpu and gpu back ends.", .fallback = "double",
     .choices = precision_names},
    {"output", KEY_GROUP, .help = "What result.h5 holds.", .members = output_keys},
    {"validate", KEY_GROUP, .help = "The comparison with the reference.", .members = validate_keys},
    {"speedup", KEY_GROUP, .help = "The timing that follows a run.", .members = speedup_keys},
};

const Key *deck_schema(const Registered *entry, Arena *arena) {
    Key *root = ARENA_NEW(arena, Key, 1), *members = ARENA_NEW(arena, Key, COUNT_OF(common_keys) + 2);
    const char **names = ARENA_NEW(arena, const char *, registry_count + 1);
    if (!root || !members || !names) return NULL;
    for (int k = 0; k < registry_count; k++) names[k] = registry[k].solver->schema->name;
    memcpy(members, common_keys, sizeof common_keys);
    members[0].choices = names;
    if (entry) members[COUNT_OF(common_keys)] = *entry->solver->schema;
    *root = (Key){"deck", KEY_GROUP, .members = members};
    return root;
}

const Registered *deck_bind(Setting *deck, bool trusts_files, Arena *arena, Faults *faults) {
    // With `solver` missing or misspelt, a solver's group still tells which keys to check.
    const Registered *entry = registry_find(setting_text(deck, "solver"));
    FOR_EACH_CHILD(child, deck) {
        if (!entry) entry = registry_find(child->name);
    }
    const Key *schema = deck_schema(entry, arena);
    if (!schema) return NULL;
    setting_bind(arena, deck, schema, trusts_files, faults);
    Setting *group = entry ? setting_find(deck, entry->solver->schema->name) : NULL;
    const Setting *precision = setting_find(deck, "precision");
    if (group && group->kind == VALUE_GROUP) {
        const int64_t faults_before = faults->count;
        entry->solver->check(group, faults);
        group->is_valid &= faults->count == faults_before;
    }
    if (entry && precision && precision->is_valid && !entry->solver->has_precision[precision->integer]) {
        setting_fault(faults, precision, "the %s solver has no %s precision; use \"double\"",
                      entry->solver->schema->name, precision->text);
    }
    return entry;
}
