// The metadata of a stream, from that of its file.
#include "solvers/io/arrays/array_reading.h"

#include "solvers/io/arrays/header_cards.h"
#include <string.h>

// A longer coordinate is not worth its memory.
enum { LONGEST_COORDINATE = 1 << 24 };

Arena *lasting_arena(const Setting *group, Arena *otherwise) {
    while (group->parent) group = group->parent;
    return group->notebook ? &group->notebook->arena : otherwise;
}

static const char *copy_unit(const char *unit, Arena *arena) {
    return unit && is_unit_stated(unit) ? arena_format(arena, "%s", unit) : NULL;
}

static bool describe_axis(const StoredArray *stored, int dimension, Arena *arena, Axis *axis, Error *error) {
    const StoredArray *coordinate = stored->coordinates[dimension];
    const EvenAxis *even = &stored->even_axes[dimension];
    const char *name = stored->dimension_names[dimension];
    *axis = (Axis){.name = name ? arena_format(arena, "%s", name) : NULL,
                   .length = stored->array.shape[dimension],
                   .unit = copy_unit(even->unit, arena),
                   .start = even->start,
                   .spacing = even->spacing};
    if (!coordinate || coordinate->is_complex || axis->length > LONGEST_COORDINATE) return true;
    double *points = ARENA_NEW(arena, double, axis->length);
    if (!arena_ok(arena, error) || !read_stored_numbers(coordinate, 0, axis->length, points, error)) return false;
    unpack_values(&coordinate->conventions, 1, axis->length, points);
    for (int64_t k = 0; k < axis->length; k++) {
        if (!isfinite(points[k])) return true; // a result holds no such values
    }
    axis->points = points, axis->unit = copy_unit(coordinate->conventions.unit.text, arena);
    return true;
}

// An axis that "index" picks from keeps its world coordinate, as one of length 1.
static const char *pick_from_header(const ArrayReading *reading, bool is_in_file_order, Arena *arena) {
    const StoredArray *stored = reading->stored;
    if (!is_in_file_order) {
        setting_note(reading->group, "%s: its axes are reordered, so its FITS header is not passed on",
                     reading->group->name);
        return FITS_END_CARD;
    }
    PixelMap maps[MAX_FILE_AXES];
    for (int k = 0; k < MAX_FILE_AXES; k++) maps[k] = (PixelMap){.step = 1};
    int number = stored->array.rank;
    FOR_EACH_CHILD(item, setting_find(reading->group, "index")) maps[--number].origin = (double)item->integer;
    return map_fits_headers(stored->fits_header, stored->array.rank, maps, arena);
}

bool describe_stream(const ArrayReading *reading, Arena *own, ArrayStream *stream, Error *error) {
    const StoredArray *stored = reading->stored;
    const int *dimensions = reading->dimensions + reading->picked, rank = stream->array.rank;
    Arena *arena = lasting_arena(reading->group, own);
    ArrayMetadata *metadata = ARENA_NEW(arena, ArrayMetadata, 1);
    if (!arena_ok(arena, error)) return false;
    stream->array.metadata = metadata;
    bool is_in_file_order = true;
    for (int axis = 0; axis < rank; axis++) {
        if (!describe_axis(stored, dimensions[axis], arena, &metadata->axes[axis], error)) return false;
        is_in_file_order &= dimensions[axis] == reading->picked + axis;
        if (metadata->listing_axes == axis && axis < rank - 1 && dimensions[axis] < stored->listing_axes)
            metadata->listing_axes++;
    }
    if (stream->scale == 1) metadata->unit = copy_unit(stored->conventions.unit.text, arena);
    if (dimensions[rank - 1] == stored->array.rank - 1) metadata->sample_rate = stored->sample_rate;
    if (stored->fits_header) metadata->fits_headers = pick_from_header(reading, is_in_file_order, arena);
    return arena_ok(arena, error);
}
