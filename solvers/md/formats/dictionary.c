#include "solvers/md/formats/dictionary.h"

#include <search.h>
#include <string.h>

struct Dictionary {
    Arena *arena;
    void *root;
};

typedef struct {
    const void *key;
    size_t size;
    void *value;
} Entry;

static int compare_entries(const void *one, const void *other) {
    const Entry *a = one, *b = other;
    return a->size != b->size ? (a->size > b->size) - (a->size < b->size) : memcmp(a->key, b->key, a->size);
}

static void leave_to_arena(void *entry) { (void)entry; }
static void free_tree(void *dictionary) { tdestroy(((Dictionary *)dictionary)->root, leave_to_arena); }

Dictionary *dictionary_new(Arena *arena) {
    Dictionary *dictionary = ARENA_NEW(arena, Dictionary, 1);
    Error ignored; // the arena tells
    if (!dictionary || !arena_adopt(arena, free_tree, dictionary, &ignored)) return NULL;
    dictionary->arena = arena;
    return dictionary;
}

static Entry *find_entry(const Dictionary *dictionary, const void *key, size_t size) {
    Entry *const *node =
        dictionary ? tfind(&(Entry){.key = key, .size = size}, &dictionary->root, compare_entries) : NULL;
    return node ? *node : NULL;
}

void *dictionary_get(const Dictionary *dictionary, const void *key, size_t size) {
    const Entry *entry = find_entry(dictionary, key, size);
    return entry ? entry->value : NULL;
}

void dictionary_put(Dictionary *dictionary, const void *key, size_t size, void *value) {
    Entry *entry = find_entry(dictionary, key, size);
    if (entry) entry->value = value;
    if (entry || !dictionary) return;
    entry = arena_alloc(dictionary->arena, 1, sizeof *entry + size);
    if (!entry) return;
    *entry = (Entry){.key = memcpy(entry + 1, key, size), .size = size, .value = value};
    if (!tsearch(entry, &dictionary->root, compare_entries)) dictionary->arena->failed_bytes = sizeof *entry;
}
