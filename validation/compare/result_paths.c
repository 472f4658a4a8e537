#include "validation/compare/result_paths.h"

#include <inttypes.h>

Path array_path(Layout layout, const ArrayInfo *array) {
    if (array->roles & ROLE_LAST) return format_path("/%s", array->name);
    if (array->roles & ROLE_VIEW) return format_path("/particles/%s%s", array->name, array->constant ? "" : "/value");
    if (array->roles & ROLE_ANALYSIS) return format_path(ANALYSIS_GROUP "/%s", array->name);
    if (layout == LAYOUT_H5MD)
        return format_path(H5MD_PARTICLES_GROUP "/%s%s", array->name, array->constant ? "" : "/value");
    return format_path("/%s", array->name);
}

Path frame_observable_path(Layout layout, const Observable *observable) {
    return format_path("/observables/%s%s", observable->name, layout == LAYOUT_H5MD ? "/value" : "");
}

Path series_path(const Observable *observable) { return format_path(SERIES_GROUP "/%s", observable->name); }

Path window_state_path(int64_t step, const char *name) {
    return format_path(VALIDATION_GROUP "/states/%" PRId64 "/%s", step, name);
}

bool read_window_patch(hid_t file, int64_t step, Arena *arena, Patch *patch, Error *error) {
    patch->sites = h5_read_all(file, window_state_path(step, "sites").text, ELEMENT_INT64, arena, &patch->count, error);
    if (!patch->sites) return false;
    patch->is_core = ARENA_NEW(arena, uint8_t, patch->count);
    return arena_ok(arena, error) && h5_read(file, window_state_path(step, "is_core").text, H5_WHOLE, ELEMENT_BYTE,
                                             patch->count, patch->is_core, error);
}
