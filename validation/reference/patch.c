#include "validation/reference/reference.h"

#include <stdlib.h>

static int compare_keys(const void *a, const void *b) {
    const int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

int64_t find_site(const Patch *patch, int64_t site) {
    if (!patch) return site;
    const int64_t *found = bsearch(&site, patch->sites, (size_t)patch->count, sizeof site, compare_keys);
    return found ? found - patch->sites : -1;
}

// A site's core key sorts before its halo key, so a site that is in both counts as core.
bool patch_from_keys(int64_t *keys, int64_t count, Arena *arena, Patch *patch, Error *error) {
    *patch = (Patch){0, keys, ARENA_NEW(arena, uint8_t, count)};
    if (!arena_ok(arena, error)) return false;
    qsort(keys, (size_t)count, sizeof *keys, compare_keys);
    for (int64_t k = 0; k < count; k++) {
        const int64_t key = keys[k];
        if (patch->count > 0 && patch->sites[patch->count - 1] == key / 2) continue;
        patch->is_core[patch->count] = key % 2 == 0;
        patch->sites[patch->count++] = key / 2;
    }
    return true;
}
