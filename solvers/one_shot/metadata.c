#include "solvers/one_shot/metadata.h"

#include "solvers/io/arrays/array_export.h"
#include <ctype.h>
#include <string.h>

// Linear between the points, and beyond their ends.
static const double *map_points(const Axis *from, PixelMap map, int64_t length, Arena *arena) {
    double *points = ARENA_NEW(arena, double, length);
    for (int64_t k = 0; points && k < length; k++) {
        const double place = map.origin + map.step * (double)k;
        const int64_t left = (int64_t)fmax(0, fmin(floor(place), (double)from->length - 1));
        const int64_t other = left + 1 < from->length ? left + 1 : max_int64(0, left - 1);
        points[k] = from->points[left];
        if (place != (double)left && other != left)
            points[k] += (from->points[other] - from->points[left]) * (place - (double)left) / (double)(other - left);
    }
    return points;
}

// A coordinate becomes a dataset at the result's root, so its name must be plain, and not one that is taken.
static const char *dataset_name(const char *name, const ArrayInfo *result, Arena *arena) {
    static const char *const groups[] = {"result",     "checksums", "frames",    "parameters",
                                         "provenance", "thermo",    "validation"};
    char *plain = arena_format(arena, "%.60s", name[0] ? name : "axis");
    if (!plain) return name;
    for (char *c = plain; *c; c++) *c = (char)(isalnum((unsigned char)*c) ? *c : '_');
    bool is_taken = false;
    for (int k = 0; k < COUNT_OF(groups); k++) is_taken |= strcmp(plain, groups[k]) == 0;
    for (int k = 0; k < result->rank; k++)
        is_taken |= result->axes[k].points && strcmp(plain, result->axes[k].name) == 0;
    const char *other = is_taken ? arena_format(arena, "_%s", plain) : NULL;
    return other ? dataset_name(other, result, arena) : plain;
}

static void map_axis(const Axis *from, PixelMap map, const ArrayInfo *result, Axis *axis, Arena *arena) {
    if (from->name && (from->points || strcmp(from->name, "channel") == 0 || strcmp(from->name, "time") == 0))
        axis->name = dataset_name(from->name, result, arena);
    axis->unit = from->unit;
    axis->start = from->start + from->spacing * map.origin;
    axis->spacing = from->spacing * map.step;
    if (from->points && from->name) axis->points = map_points(from, map, axis->length, arena);
}

void pass_on_metadata(const ArrayMetadata *metadata, int rank, const PixelMap maps[], Problem *problem,
                      ArrayInfo *result, Arena *arena) {
    if (!metadata) return;
    Axis *axes = result->axes + result->rank - result->is_complex - rank;
    PixelMap of_fits[MAX_FILE_AXES];
    for (int axis = 0; axis < rank; axis++) {
        map_axis(&metadata->axes[axis], maps[axis], result, &axes[axis], arena);
        of_fits[rank - 1 - axis] = maps[axis];
    }
    result->unit = metadata->unit;
    // The files' names and headers go with the entries of the first axis.
    if (metadata->names && (axes != result->axes || axes->length != metadata->axes[0].length || maps->origin != 0))
        return;
    const char *headers = metadata->fits_headers ? map_fits_headers(metadata->fits_headers,
                                                                    rank - (metadata->names != NULL), of_fits, arena)
                                                 : NULL;
    if (headers) problem_add_parameter(problem, (Parameter){.name = FITS_HEADERS_PARAMETER, .text = headers}, arena);
    if (metadata->names)
        problem_add_parameter(problem, (Parameter){.name = INPUT_NAMES_PARAMETER, .text = metadata->names}, arena);
}
