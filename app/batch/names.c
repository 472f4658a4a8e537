#include "app/batch/names.h"

#include "app/batch/manifest.h"
#include "app/output/json.h"
#include "app/output/lock.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>
#include <string.h>

// File systems allow 255 bytes, and a name may still gain an ending.
enum { LONGEST_NAME = 200, LONGEST_PLACE = 30 };

// At most `most` bytes, and no part of a UTF-8 letter.
static int cut_length(const char *text, int most) {
    int length = (int)strnlen(text, (size_t)most);
    while (length > 0 && is_continuation_byte(text[length])) length--;
    return length;
}

static const char *first_name(const Task *task, Arena *arena) {
    const Deck *deck = task->deck;
    if (!task_is_swept(task)) return arena_format(arena, "%s", deck_name(deck->path).text);
    Path name = format_path("%s%s", deck_name(deck->path).text, sweep_suffix(deck->sweep, task->point).text);
    // A job whose swept key is no key at all still gets a folder, for its summary.
    for (char *slash = name.text; (slash = strchr(slash, '/'));) *slash = '_';
    if (strlen(name.text) <= LONGEST_NAME) return arena_format(arena, "%s", name.text);
    return arena_format(arena, "%.*s~%.12s", cut_length(name.text, LONGEST_NAME - 13), name.text,
                        text_sha256(name.text).hex);
}

// The folder that the deck is in usually tells it from its namesake. Failing that, a hash of its whole path does.
static const char *longer_name(const Task *task, int round, Arena *arena) {
    const Path identity = deck_identity(task->deck->path), folder = folder_of(identity.text);
    const char *place = base_name(folder.text);
    if (round == 0) return arena_format(arena, "%s@%.*s", task->name, cut_length(place, LONGEST_PLACE), place);
    return arena_format(arena, "%s~%.8s", task->name,
                        text_sha256(format_path("%s %lld", identity.text, (long long)task->point).text).hex);
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(Task *const *)a)->name, (*(Task *const *)b)->name);
}

static bool is_reserved(const char *name) {
    return strcmp(name, CSV_NAME) == 0 || strcmp(name, CSV_NAME ".new") == 0 || strcmp(name, SHARED_NAME) == 0 ||
           strcmp(name, STUDIES_NAME) == 0 || strcmp(name, CONVERGENCE_NAME) == 0 || strcmp(name, REPORT_NAME) == 0 ||
           strcmp(name, REPORT_NAME ".new") == 0;
}

// `owners` gives the identity of the deck that the output folder lists under each name.
static const char *owner_of(const json_t *owners, const Task *task) {
    return json_string_value(json_object_get(json_object_get(owners, task->name), "deck"));
}

static bool owns(const json_t *owners, const Task *task) {
    const char *owner = owner_of(owners, task);
    return owner && strcmp(owner, deck_identity(task->deck->path).text) == 0;
}

// The folder of a deck that has gone is free, since that deck may be this one, moved. So is one that format 1
// listed, by a path from the root, which a copy of the project shares with its original.
static bool is_another_decks(const json_t *owners, const Task *task) {
    const char *owner = owner_of(owners, task);
    return owner && json_is_true(json_object_get(json_object_get(owners, task->name), "is_relative")) &&
           file_size(owner) >= 0 && !is_same_file(owner, task->deck->path);
}

static json_t *read_owners(const char *output_folder) {
    json_t *jobs = json_load_file(manifest_path(output_folder).text, 0, NULL), *owners = json_object();
    for (size_t k = 0; k < json_array_size(jobs); k++) {
        const json_t *entry = json_array_get(jobs, k);
        const Path deck = deck_identity(path_within(output_folder, text_at(entry, "deck")).text);
        // On failure the name counts as free, as it does in a folder that has no list.
        if (!json_object_get(entry, "refusal"))
            (void)json_object_set_new_nocheck(owners, manifest_name(entry).text,
                                              json_pack("{so sb}", "deck", json_string_nocheck(deck.text),
                                                        "is_relative", text_at(entry, "deck")[0] != '/'));
    }
    json_decref(jobs);
    return owners;
}

// A job keeps the longer name that an earlier command gave it, and with that its progress. It never takes the folder
// of another deck.
static void recall_name(const json_t *owners, Task *task, Arena *arena) {
    Task trial = *task;
    const char *free_name = NULL;
    for (int round = 0; trial.name; trial.name = longer_name(&trial, round++, arena)) {
        const bool is_free = !is_another_decks(owners, &trial);
        if (owns(owners, &trial)) {
            task->name = trial.name;
            return;
        }
        if (is_free && (!free_name || owner_of(owners, &trial))) free_name = trial.name;
        if (round == 2) break;
    }
    if (free_name) task->name = free_name;
}

// Returns whether any name had to change.
static bool part_namesakes(const json_t *owners, Task **sorted, int64_t count, int round, Arena *arena) {
    qsort((void *)sorted, (size_t)count, sizeof(Task *), compare_names);
    bool has_changed = false;
    for (int64_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && strcmp(sorted[end]->name, sorted[first]->name) == 0) end++;
        if (end - first == 1 && !is_reserved(sorted[first]->name)) continue;
        bool is_kept = is_reserved(sorted[first]->name);
        for (int64_t k = first; k < end; k++) {
            const bool keeps = !is_kept && owns(owners, sorted[k]);
            if (!keeps) sorted[k]->name = longer_name(sorted[k], round, arena);
            is_kept |= keeps;
        }
        has_changed = true;
    }
    return has_changed;
}

bool name_tasks(const Options *options, Task *tasks, int64_t count, Arena *arena, Error *error) {
    Task **sorted = (Task **)arena_alloc(arena, count, sizeof(Task *));
    // The decks of a Slurm task are copies, which are named as their jobs are.
    json_t *owners = options->is_array_task ? NULL : read_owners(options->output_folder);
    for (int64_t k = 0; sorted && k < count; k++) {
        tasks[k].name = first_name(&tasks[k], arena);
        if (json_object_size(owners) > 0) recall_name(owners, &tasks[k], arena);
        sorted[k] = &tasks[k];
    }
    int round = 0;
    while (sorted && arena_ok(arena, error) && part_namesakes(owners, sorted, count, round, arena)) round++;
    json_decref(owners);
    return arena_ok(arena, error);
}
