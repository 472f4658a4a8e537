// The keys that every deck has.
#include "app/deck/deck.h"

#include "app/deck/published_keys.h"
#include "app/ranks/layout.h"
#include "solvers/io/arrays/array_export.h"
#include "solvers/io/text/text.h"
#include "validation/compare/plan.h"
#include <limits.h>
#include <string.h>

#define QUOTED(word) #word
#define TEXT_OF(macro) QUOTED(macro)

static const Key output_keys[] = {
    {"every", KEY_INTEGER,
     .help = "Steps between frames. The first and last states are always written; 0 writes only those.",
     .default_value = "0", .range = AT_LEAST(0)},
    {"interval", KEY_REAL, .help = "In place of every: the model time between frames, in the unit of the solver's dt.",
     .range = POSITIVE},
    {"slice_interval", KEY_REAL, .help = "The model time between slices and profiles, in a solver that has them.",
     .derived = "that of the frames", .range = POSITIVE},
    {"fields", KEY_TEXT, .help = "The arrays that each frame holds. [] or \"none\" for no arrays.",
     .derived = "the solver's main arrays", .most_items = INT_MAX},
    {"compression", KEY_INTEGER, .help = "The deflate level of frames and results; 0 for none.", .default_value = "0",
     .range = BETWEEN(0, 9)},
    {"thermo_every", KEY_INTEGER, .help = "Steps between rows of the series under /thermo.",
     .derived = "10 for a job of under 1,000 steps, otherwise 100", .range = AT_LEAST(1), .reach = REACH_END},
    {"export", KEY_TEXT,
     .help = "Formats in which to write the last state beside the result: npy, fits, tiff or wav for an array. md also "
             "has lammps, xyz, rst7, ncrst, gro and pdb.",
     .reach = REACH_VERDICT, .most_items = 8},
    {"export_array", KEY_TEXT, .help = "The array to export.", .derived = "the result, or else the first of the fields",
     .reach = REACH_VERDICT},
    {"export_type", KEY_CHOICE, .help = "Of an exported array's samples. A note counts the values that it clips.",
     .derived = "the array's own", .choices = CHOICES(SAMPLE_TYPE_NAMES), .reach = REACH_VERDICT},
    {0},
};

static const Key validate_keys[] = {
    {"mode", KEY_CHOICE,
     .help = "How much the reference reruns. auto goes by the job's size, and windows turns to patches for a very "
             "large job.",
     .default_value = "auto", .choices = validation_mode_names},
    {"windows", KEY_INTEGER,
     .help = "The fewest windows between those at the start and the end. A long run has more by itself.",
     .default_value = "0", .range = BETWEEN(0, 10000)},
    {"drift_factor", KEY_REAL,
     .help = "Multiplies the drift that invariants such as the energy are allowed. It eases no comparison with the "
             "reference.",
     .default_value = "1", .range = {true, 0, MAX_DRIFT_FACTOR, true}, .reach = REACH_VERDICT},
    {"seed", KEY_INTEGER, .help = "For the choice of patches.", .default_value = "1", .range = AT_LEAST(0)},
    {0},
};

static const Key extra_keys[] = {
    {"cores", KEY_INTEGER, .help = "Its threads, or as many as the machine has.", .default_value = "1",
     .range = BETWEEN(1, 4096)},
    {"variant", KEY_TEXT, .help = "The solver's method.", .derived = "that of the other baselines"},
    {0},
};

static const Key speedup_keys[] = {
    {"enabled", KEY_BOOL, .help = "Time every back end after the run.", .default_value = "true"},
    {"seconds", KEY_REAL,
     .help = "The most time that each rate's samples aim to fill. Above 0.5 it stretches the timing's budget too.",
     .default_value = "0.5", .range = {true, 0, 3600, true}},
    {"thorough", KEY_BOOL,
     .help = "Take every rate in full, even if the timing then takes over a second and over an eighth of the run.",
     .derived = "true for a study, otherwise false"},
    {"one_core", KEY_BOOL, .help = "Also time the cpu back end and the reference on one core, as many papers do.",
     .default_value = "true"},
    {"variants", KEY_BOOL, .help = "Also compare the solver's GPU variants in time, error and run-to-run spread.",
     .default_value = "false"},
    {"extra", KEY_GROUP,
     .help = "One more timing of the cpu back end, to match a baseline from elsewhere. It never enters the speedup.",
     .is_optional = true, .members = extra_keys},
    {0},
};

static const Key checkpoint_keys[] = {
    {"minutes", KEY_REAL,
     .help = "The wall time between checkpoints. With 0 there is one only when the run is stopped.",
     .derived = "10, or longer if that keeps their cost to 1% of the run", .range = AT_LEAST(0)},
    {"at_end", KEY_BOOL, .help = "Keep the last state beside the result, so that the run can be extended.",
     .default_value = "true"},
    {0},
};

static const Key limit_keys[] = {
    {"minutes", KEY_REAL, .help = "The wall time after which the job writes a checkpoint and stops; 0 for no limit.",
     .default_value = "0", .range = AT_LEAST(0)},
    {"stall_minutes", KEY_REAL, .help = "The job is killed after this long without progress; 0 for never.",
     .default_value = "30", .range = AT_LEAST(0)},
    {"rank_seconds", KEY_REAL,
     .help = "A job of several ranks ends if one is silent, or keeps the others waiting, for this long; 0 for never.",
     .default_value = "30", .range = AT_LEAST(0)},
    {"retries", KEY_INTEGER, .help = "How often a run that fails is tried again, from its last checkpoint.",
     .default_value = "0", .range = BETWEEN(0, 100)},
    {0},
};

static const Key sweep_keys[] = {
    {"key", KEY_TEXT, .help = "The key to vary, written as for --set."},
    {"keys", KEY_TEXT, .help = "In place of key: several that move together.", .least_items = 1,
     .most_items = MAX_SWEPT_KEYS},
    {"values", KEY_ANY, .help = "The key's values. With keys, each is a list of one value for each key.",
     .is_required = true, .least_items = 1, .most_items = INT_MAX},
    {"names", KEY_TEXT, .help = "What stands for each value in a folder's name.", .derived = "the key and the value",
     .least_items = 1, .most_items = INT_MAX},
    {0},
};

static const Key common_keys[] = {
    {"solver", KEY_CHOICE, .help = "The solver. Its settings are in the group of the same name.", .is_required = true},
    {"precision", KEY_CHOICE, .help = "The arithmetic of the cpu and gpu back ends.", .default_value = "double",
     .choices = precision_names},
    {"ranks", KEY_INTEGER,
     .help = "The processes among which the job is split, as --ranks sets it. It changes no bit of the result.",
     .derived = "1, or as many as mpirun or srun has started", .range = BETWEEN(1, MAX_RANKS), .reach = REACH_NONE},
    {"output", KEY_GROUP, .help = "What result.h5 holds.", .members = output_keys},
    {"validate", KEY_GROUP, .help = "The comparison with the reference.", .members = validate_keys},
    {"speedup", KEY_GROUP, .help = "The timing that follows a run.", .members = speedup_keys, .reach = REACH_VERDICT},
    {"checkpoint", KEY_GROUP, .help = "The states from which a run is resumed or extended.", .members = checkpoint_keys,
     .reach = REACH_NONE},
    {"limits", KEY_GROUP, .help = "When the job is stopped, and how often it is tried again.", .members = limit_keys,
     .reach = REACH_NONE},
    {"published", KEY_GROUP,
     .help = "Makes the deck a study, which `deckhand reproduce` sets beside published figures.", .is_optional = true,
     .members = published_keys, .reach = REACH_VERDICT},
    {"sweep", KEY_GROUP, .help = "Makes the deck one job for each combination of its entries' values.",
     .is_optional = true, .members = sweep_keys, .most_items = MAX_SWEPT_KEYS},
    {DEFAULTS_KEY, KEY_INTEGER,
     .help = "A resolved deck notes here which release's defaults filled it in. It changes no step.",
     .default_value = TEXT_OF(DEFAULTS_EDITION), .formerly = "1", .range = BETWEEN(1, DEFAULTS_EDITION),
     .reach = REACH_END},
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

// With `solver` missing or misspelt, a solver's group still tells which keys to check.
const Registered *deck_solver(const Setting *deck) {
    const Registered *entry = registry_find(setting_text(deck, "solver"));
    FOR_EACH_CHILD(child, deck) {
        if (!entry) entry = registry_find(child->name);
    }
    return entry;
}

static void check_variant(const Solver *solver, const Setting *name, Faults *faults) {
    if (!name || !name->is_valid || find_variant(solver, name->text) >= 0) return;
    char known[400] = "";
    for (int k = 0; k < solver->variant_count; k++)
        text_append(known, sizeof known, "%s\"%s\"", k ? ", " : "", solver->variants[k].name);
    setting_fault(faults, name, "there is no variant \"%s\"; %s%s", name->text,
                  known[0] ? "choose among " : "remove it", known);
}

static void check_exports(const Solver *solver, const Setting *names, Faults *faults) {
    FOR_EACH_CHILD(name, names && names->is_valid ? names : NULL) {
        if (find_export(solver, name->text) || find_array_format(name->text)) continue;
        char known[400] = "";
        for (int k = 0; k < solver->export_count; k++)
            text_append(known, sizeof known, "\"%s\", ", solver->exports[k].name);
        for (int k = 0; k < array_format_count; k++)
            text_append(known, sizeof known, "%s\"%s\"", k ? ", " : "", array_formats[k].name);
        setting_fault(faults, name, "the %s solver has no format \"%s\"; choose among %s", solver->schema->name,
                      name->text, known);
    }
}

const Registered *deck_bind(Setting *deck, bool is_stored, Arena *arena, Faults *faults) {
    const Registered *entry = deck_solver(deck);
    const Key *schema = deck_schema(entry, arena);
    if (!schema) return NULL;
    setting_bind(arena, deck, schema, is_stored, faults);
    Setting *group = entry ? setting_find(deck, entry->solver->schema->name) : NULL;
    const Setting *precision = setting_find(deck, "precision");
    if (group && group->kind == VALUE_GROUP) {
        const int64_t faults_before = faults->count;
        if (entry->solver->check) entry->solver->check(group, faults);
        group->is_valid &= faults->count == faults_before;
    }
    check_published(deck, faults);
    if (entry) check_variant(entry->solver, setting_find(deck, "speedup.extra.variant"), faults);
    if (entry) check_exports(entry->solver, setting_find(deck, "output.export"), faults);
    if (entry && precision && precision->is_valid && !entry->solver->has_precision[precision->integer]) {
        setting_fault(faults, precision, "the %s solver has no %s precision; use \"double\"",
                      entry->solver->schema->name, precision->text);
    }
    return entry;
}
