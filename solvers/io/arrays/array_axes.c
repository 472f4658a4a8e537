// Which of a file's dimensions is which axis.
#include "solvers/io/arrays/array_reading.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

// Those of CF, ECMWF, WRF, CM1 and GMT. A suffix, as in "lat_0", "z1" or "west_east_stag", makes no difference.
static const struct {
    char letter;
    const char *const *names;
} usual_names[] = {
    {'x', CHOICES("x", "nx", "ni", "xc", "xh", "xf", "lon", "nlon", "rlon", "longitude", "easting", "west_east",
                  "projection_x_coordinate", "grid_longitude", "distance")},
    {'y', CHOICES("y", "ny", "nj", "yc", "yh", "yf", "lat", "nlat", "rlat", "latitude", "northing", "south_north",
                  "projection_y_coordinate", "grid_latitude")},
    {'z', CHOICES("z", "nz", "nk", "zc", "zh", "zf", "depth", "height", "altitude", "elevation", "lev", "level", "plev",
                  "pressure", "air_pressure", "isobaricInhPa", "bottom_top")},
    {'t', CHOICES("t", "nt", "time", "times", "valid_time")},
};

static char letter_of_name(const char *name) {
    for (int k = 0; name && k < COUNT_OF(usual_names); k++) {
        for (const char *const *usual = usual_names[k].names; *usual; usual++) {
            const size_t length = strlen(*usual);
            if (strncasecmp(name, *usual, length) == 0 && !isalpha((unsigned char)name[length]))
                return usual_names[k].letter;
        }
    }
    return 0;
}

static char letter_of_attributes(const Conventions *coordinate) {
    const char *axis = coordinate->axis.text, *unit = coordinate->unit.text;
    if (strlen(axis) == 1 && strchr("XYZTxyzt", axis[0])) return (char)tolower((unsigned char)axis[0]);
    if (strncasecmp(unit, "degree", strlen("degree")) == 0) {
        if (text_ends_with(unit, "north") || text_ends_with(unit, "_N")) return 'y';
        if (text_ends_with(unit, "east") || text_ends_with(unit, "west") || text_ends_with(unit, "_E")) return 'x';
    }
    if (strstr(unit, " since ")) return 't';
    if (coordinate->positive.text[0]) return 'z';
    return letter_of_name(coordinate->standard_name.text);
}

char dimension_letter(const StoredArray *stored, int dimension) {
    if (stored->axis_letters) return stored->axis_letters[dimension];
    const StoredArray *coordinate = stored->coordinates[dimension];
    const int letter = coordinate ? letter_of_attributes(&coordinate->conventions) : 0;
    return (char)(letter ? letter : letter_of_name(stored->dimension_names[dimension]));
}

Label dimension_name(const StoredArray *stored, int dimension) {
    Label label;
    const char *name = stored->dimension_names[dimension];
    if (name) snprintf(label.text, sizeof label.text, "%s", name);
    if (!name) snprintf(label.text, sizeof label.text, "axis %d", dimension);
    return label;
}

// The place of the only one of these dimensions that has the letter, or -1.
static int find_letter(const StoredArray *stored, const int *dimensions, int count, char letter) {
    int place = -1, found = 0;
    for (int k = 0; k < count; k++) {
        if (dimension_letter(stored, dimensions[k]) == letter) place = k, found++;
    }
    return found == 1 ? place : -1;
}

// Column-major programs write time last, and "index" is still meant for it.
static void put_time_first(const StoredArray *stored, int *dimensions, int picked) {
    const int place = find_letter(stored, dimensions, stored->array.rank, 't');
    if (picked == 0 || place < picked) return;
    memmove(dimensions + 1, dimensions, (size_t)place * sizeof *dimensions);
    dimensions[0] = place;
}

// Each axis gets the dimension that is named for it, and the others keep their order.
static void match_names(const ArrayReading *reading, const int *left, int *matched) {
    const char *axes = reading->form.axes;
    const int rank = (int)strlen(axes);
    bool is_taken[MAX_FILE_AXES] = {false};
    int places[MAX_FILE_AXES];
    for (int axis = 0; axis < rank; axis++) {
        places[axis] = find_letter(reading->stored, left, rank, axes[axis]);
        if (places[axis] >= 0) is_taken[places[axis]] = true;
    }
    for (int axis = 0, next = 0; axis < rank; axis++) {
        while (next < rank - 1 && is_taken[next]) next++;
        matched[axis] = left[places[axis] >= 0 ? places[axis] : next++];
    }
}

static bool follow_deck(const char *axes, const char *order, const int *left, int *matched, Error *error) {
    for (int axis = 0; axes[axis]; axis++) {
        const char *letter = strchr(order, axes[axis]);
        if (!letter || strlen(order) != strlen(axes))
            return FAIL(error, "\"axes\" must be the letters of \"%s\" in some order, not \"%.20s\"", axes, order);
        matched[axis] = left[letter - order];
    }
    return true;
}

// For a field in space, a dimension that serves as another than it is named for.
static bool check_meanings(const ArrayReading *reading, Error *error) {
    const StoredArray *stored = reading->stored;
    const char *axes = reading->form.axes;
    const int rank = (int)strlen(axes), *matched = reading->dimensions + reading->picked;
    for (int axis = 0; axis < rank; axis++) {
        const int named = find_letter(stored, matched, rank, axes[axis]);
        const Label name = dimension_name(stored, matched[axis]);
        if (named >= 0 && named != axis) {
            error_set(error, "its dimension %s is the grid's %c, and \"axes\" takes %s for that; remove \"axes\"",
                      dimension_name(stored, matched[named]).text, axes[axis], name.text);
            return deck_overrules_file(reading->group, error);
        }
        if (dimension_letter(stored, matched[axis]) == 't') {
            error_set(error, "its dimension %s is time, and would be the grid's %c; it needs one more in space",
                      name.text, axes[axis]);
            return deck_overrules_file(reading->group, error);
        }
        const int sliced = named < 0 ? find_letter(stored, reading->dimensions, reading->picked, axes[axis]) : -1;
        if (sliced >= 0 && !setting_find(reading->group, "axes"))
            setting_note(reading->group, "%s: \"index\" picks from the file's %s, so its %s serves as the grid's %c",
                         reading->group->name, dimension_name(stored, reading->dimensions[sliced]).text, name.text,
                         axes[axis]);
    }
    return true;
}

static void account_for_order(ArrayReading *reading, bool by_name) {
    const char *axes = reading->form.axes;
    const int rank = (int)strlen(axes), *matched = reading->dimensions + reading->picked;
    char pairs[400] = "";
    bool is_transposed = false, is_named = true, is_misnamed = false;
    for (int axis = 0; axis < rank; axis++) {
        const int named = find_letter(reading->stored, matched, rank, axes[axis]);
        text_append(pairs, sizeof pairs, "%s%s as %c", axis ? ", " : "",
                    dimension_name(reading->stored, matched[axis]).text, axes[axis]);
        is_transposed |= axis > 0 && matched[axis] < matched[axis - 1];
        is_named &= named == axis, is_misnamed |= named >= 0 && named != axis;
    }
    if (is_transposed && is_named) {
        account_for(reading, "transposed to the order %s", axes);
    } else if (is_transposed) {
        account_for(reading, "transposed to have %s", pairs);
    } else if (by_name && !is_named) {
        account_for(reading, "taken to have %s", pairs);
    } else if (is_misnamed && !reading->stored->axis_letters) { // which hold only for a field in space
        account_for(reading, "kept in the file's order, with %s", pairs);
    }
}

bool order_dimensions(ArrayReading *reading, bool by_name, Error *error) {
    const char *order = setting_text(reading->group, "axes");
    int all[MAX_FILE_AXES];
    for (int k = 0; k < MAX_FILE_AXES; k++) all[k] = k;
    if (by_name) put_time_first(reading->stored, all, reading->picked);
    memcpy(reading->dimensions, all, sizeof all);
    int *matched = reading->dimensions + reading->picked;
    if (order && !follow_deck(reading->form.axes, order, all + reading->picked, matched, error)) return false;
    if (!order && by_name) match_names(reading, all + reading->picked, matched);
    account_for_order(reading, by_name);
    return !reading->form.quantity.unit || check_meanings(reading, error);
}
