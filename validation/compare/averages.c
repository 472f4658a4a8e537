// Checks that a result offers no figure that its deck does not support, as an earlier release's may.
#include "validation/compare/parts.h"

#include "solvers/correlation.h"
#include "solvers/io/text/text.h"
#include <string.h>

static bool is_supported(const Problem *problem, const char *name) {
    for (const Observable *observable = problem->observables;
         observable < problem->observables + problem->observable_count; observable++) {
        if (strcmp(name, observable->name) == 0 ||
            (observable->growth.name && strcmp(name, observable->growth.name) == 0))
            return true;
    }
    for (int k = 0; k < problem->correlation_count; k++) {
        if (strcmp(name, problem->correlations[k].name) == 0) return true;
    }
    return strcmp(name, "steps") == 0;
}

bool check_averages(const Inspection *inspection, Error *error) {
    if (!h5_exists(inspection->file, AVERAGES_GROUP)) return true;
    Arena arena = {0};
    H5Paths list;
    const bool ok = h5_list_datasets(inspection->file, &arena, &list, error);
    for (int64_t k = 0; ok && k < list.count; k++) {
        const char *path = list.paths[k];
        if (!text_starts_with(path, AVERAGES_GROUP "/") || is_supported(inspection->subject->problem, base_name(path)))
            continue;
        Check *check = verdict_check(inspection->verdict, "averages", 1);
        if (check_element(check, 1, 0))
            check_name_worst(
                check,
                "%s is not a figure that a run of this kind can give; the frames and series stand, but do not use it",
                path);
    }
    arena_free(&arena);
    return ok;
}
