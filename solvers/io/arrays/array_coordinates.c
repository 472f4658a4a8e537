// What a file's coordinates say of an array's axes: which way they run, and how far apart their points are.
#include "solvers/io/arrays/array_reading.h"

#include "solvers/io/text/text.h"
#include <float.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define RADIANS_PER_DEGREE (M_PI / 180)
#define METRES_PER_DEGREE (6.371e6 * RADIANS_PER_DEGREE)
#define SPACING_TOLERANCE 1e-3
#define MAP_TOLERANCE 0.05 // of a spacing in degrees, which no plane has exactly
#define UNEVENNESS 0.02    // of a spacing

typedef struct {
    Label name;
    char letter;
    const Conventions *attributes;
    const char *unit; // "" if it states none
    double *values;   // NULL without a coordinate
    int64_t count;
    double metres, degrees; // in one of its units, or 0
} Coordinate;

static bool starts_with_word(const char *text, const char *word) { return strncasecmp(text, word, strlen(word)) == 0; }

static bool find_measure(Coordinate *line, Error *error) {
    if (starts_with_word(line->unit, "deg")) {
        line->degrees = text_ends_with(line->unit, "west") ? -1 : 1;
    } else if (starts_with_word(line->unit, "rad")) {
        line->degrees = 1 / RADIANS_PER_DEGREE;
    } else if (line->unit[0]) {
        return find_unit_factor(line->unit, "m", &line->metres, error);
    } else if (starts_with_word(line->name.text, "lat") || starts_with_word(line->name.text, "lon")) {
        line->degrees = line->letter ? 1 : 0;
    }
    return true;
}

static bool read_part(const StoredArray *coordinate, int64_t first, int64_t count, double *values, Error *error) {
    if (!read_stored_numbers(coordinate, first, count, values, error)) return false;
    unpack_values(&coordinate->conventions, 1, count, values);
    return true;
}

static bool read_line(const StoredArray *stored, int dimension, Arena *arena, Coordinate *line, Error *error) {
    const StoredArray *coordinate = stored->coordinates[dimension];
    const EvenAxis *even = &stored->even_axes[dimension];
    if (!coordinate && (even->spacing == 0 || stored->axis_letters)) return true;
    static const Conventions no_attributes = {0};
    const char *unit = coordinate ? coordinate->conventions.unit.text : even->unit ? even->unit : "";
    *line = (Coordinate){.name = dimension_name(stored, dimension),
                         .letter = dimension_letter(stored, dimension),
                         .attributes = coordinate ? &coordinate->conventions : &no_attributes,
                         .unit = is_unit_stated(unit) ? unit : "",
                         .values = ARENA_NEW(arena, double, stored->array.shape[dimension]),
                         .count = stored->array.shape[dimension]};
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; !coordinate && k < line->count; k++) line->values[k] = even->start + even->spacing * (double)k;
    return (!coordinate || read_part(coordinate, 0, line->count, line->values, error)) && find_measure(line, error);
}

static bool account_for_picks(ArrayReading *reading, Error *error) {
    int place = 0;
    FOR_EACH_CHILD(item, setting_find(reading->group, "index")) {
        const int dimension = reading->dimensions[place++];
        const StoredArray *coordinate = reading->stored->coordinates[dimension];
        const Label name = dimension_name(reading->stored, dimension);
        double value = 0;
        if (coordinate && !read_part(coordinate, item->integer, 1, &value, error)) return false;
        const char *unit = coordinate ? coordinate->conventions.unit.text : "";
        if (coordinate) account_for(reading, "at %s = %.9g%s%s", name.text, value, unit[0] ? " " : "", unit);
        if (!coordinate) account_for(reading, "at entry %" PRId64 " of %s", item->integer, name.text);
    }
    return true;
}

// 1 if the numbers grow upward, -1 if downward, and 0 if nothing tells.
static bool find_upward(const Coordinate *line, int *upward, Error *error) {
    const char *positive = line->attributes->positive.text;
    const double first = line->values[0], last = line->values[line->count - 1];
    double pascals = 0;
    if (line->unit[0] && line->metres == 0 && !find_unit_factor(line->unit, "Pa", &pascals, error)) return false;
    // Numbers that are mostly negative are heights below the surface, even under the name of depth.
    const bool is_below = line->letter == 'z' ? first + last < 0 : fmax(first, last) <= 0 && line->degrees == 0;
    const char *name = line->attributes->standard_name.text[0] ? line->attributes->standard_name.text : line->name.text;
    const bool is_height =
        starts_with_word(name, "height") || starts_with_word(name, "alt") || starts_with_word(name, "elevation");
    *upward = strcasecmp(positive, "up") == 0                     ? 1
              : strcasecmp(positive, "down") == 0 || pascals != 0 ? -1
              : is_below || is_height                             ? 1
              : starts_with_word(name, "depth")                   ? -1
                                                                  : 0;
    return true;
}

static bool orient(ArrayReading *reading, int axis, const Coordinate *line, Error *error) {
    const double first = line->values[0], last = line->values[line->count - 1];
    const bool is_vertical = reading->form.axes[axis] == 'z', is_depth = reading->form.is_depth;
    int upward = 0;
    if (is_vertical && !find_upward(line, &upward, error)) return false;
    const bool is_contrary = upward == (is_depth ? 1 : -1) || line->degrees < 0;
    const bool is_reversed = reading->is_reversed[axis] = is_contrary ? last > first : last < first;
    account_for(reading, "%s runs from %.9g to %.9g%s%s%s%s", line->name.text, first, last, line->unit[0] ? " " : "",
                line->unit,
                !is_vertical                           ? ""
                : upward > 0 || (!upward && !is_depth) ? " as height"
                                                       : " as depth",
                is_reversed ? ", and is reversed" : "");
    if (is_reversed && is_vertical && is_depth && upward == 0)
        setting_note(reading->group,
                     "%s: %s falls, and is taken as depth, so the array is turned over; if it is height, give it the "
                     "attribute positive = \"up\"",
                     reading->group->name, line->name.text);
    return true;
}

static bool give_degrees(const ArrayReading *reading, int axis, const Coordinate *line, FileArray *array,
                         Error *error) {
    if (line->unit[0] && line->degrees == 0) {
        error_set(error, "its %s is in %s, and latitudes and longitudes are wanted", line->name.text, line->unit);
        if (!deck_overrules_file(reading->group, error)) return false;
    }
    for (int64_t k = 0; line->degrees != 0 && k < line->count; k++) line->values[k] *= line->degrees;
    for (int64_t low = 0, high = line->count - 1; reading->is_reversed[axis] && low < high; low++, high--) {
        const double value = line->values[low];
        line->values[low] = line->values[high], line->values[high] = value;
    }
    array->coordinates[axis] = line->values;
    return true;
}

// A region may lie across the meridian where longitudes start again.
static void unwrap(const Coordinate *line) {
    const double turn = 360 / fabs(line->degrees);
    for (int64_t k = 1; k < line->count; k++)
        line->values[k] -= turn * round((line->values[k] - line->values[k - 1]) / turn);
}

// `parallel` is the length of a degree of longitude in degrees of latitude, or 0 if that is unknown.
static bool measure(const ArrayReading *reading, const Coordinate *line, double parallel, AxisSpacing *spacing,
                    Error *error) {
    const double first = line->values[0], last = line->values[line->count - 1];
    const double step = (last - first) / (double)(line->count - 1);
    // Coordinates are often stored in single precision, or have been.
    const double rounding = FLT_EPSILON * fmax(fabs(first), fabs(last));
    for (int64_t k = 0; k < line->count; k++) {
        const double even = first + step * (double)k;
        if (step != 0 && fabs(line->values[k] - even) <= UNEVENNESS * fabs(step) + rounding) continue;
        error_set(error,
                  "its %s is not evenly spaced: entry %" PRId64 " is %.9g, between %.9g and %.9g; interpolate it to "
                  "the grid",
                  line->name.text, k, line->values[k], first, last);
        return deck_overrules_file(reading->group, error);
    }
    const bool is_measured = line->metres != 0 || line->degrees != 0;
    if (!is_measured && fabs(step) == 1 && first == round(first)) return true; // it only numbers the points
    if (!is_measured && line->unit[0]) {
        error_set(error, "its %s is in \"%s\", which is no length; interpolate it to the grid", line->name.text,
                  line->unit);
        return deck_overrules_file(reading->group, error);
    }
    const double metres = line->degrees != 0 ? line->degrees * METRES_PER_DEGREE * (line->letter == 'x' ? parallel : 1)
                          : is_measured      ? line->metres
                                             : 1;
    *spacing = (AxisSpacing){.metres = fabs(step * metres),
                             .tolerance = (line->degrees != 0 ? MAP_TOLERANCE : SPACING_TOLERANCE) +
                                          rounding / fabs(last - first),
                             .has_unit = is_measured};
    return true;
}

static double parallel_of(const Coordinate *lines, int rank) {
    for (const Coordinate *line = lines; line < lines + rank; line++) {
        if (line->values && line->letter == 'y' && line->degrees != 0)
            return cos((line->values[0] + line->values[line->count - 1]) / 2 * line->degrees * RADIANS_PER_DEGREE);
    }
    return 0;
}

bool read_coordinates(ArrayReading *reading, Arena *arena, FileArray *array, Error *error) {
    const ArrayForm *form = &reading->form;
    if (!account_for_picks(reading, error)) return false;
    if (!form->quantity.unit && !form->has_coordinates) return true;
    Coordinate lines[MAX_FILE_AXES] = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        if (!read_line(reading->stored, reading->dimensions[reading->picked + axis], arena, &lines[axis], error))
            return false;
    }
    for (int axis = 0; axis < array->rank; axis++) {
        const Coordinate *line = &lines[axis];
        if (!line->values || line->count < 2) continue;
        if (!form->has_coordinates && line->degrees != 0) unwrap(line);
        if (!orient(reading, axis, line, error)) return false;
        const bool ok = form->has_coordinates
                            ? give_degrees(reading, axis, line, array, error)
                            : measure(reading, line, parallel_of(lines, array->rank), &array->spacings[axis], error);
        if (!ok) return false;
    }
    return true;
}
