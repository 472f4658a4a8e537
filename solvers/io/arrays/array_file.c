#include "solvers/io/arrays/array_reading.h"

#include "solvers/io/arrays/array_excerpt.h"
#include "solvers/io/text/text.h"
#include "solvers/schema/ranks.h"
#include <inttypes.h>
#include <string.h>

const Key array_file_keys[] = {
    ARRAY_FILE_MEMBERS(true),
    {"unit", KEY_TEXT, .help = "The unit of the values, as in \"km/s\", if the file names none or a wrong one."},
    {"strict", KEY_BOOL,
     .help = "Refuses a file whose units or coordinates contradict the deck. Otherwise the deck wins, with a note.",
     .default_value = "true", .formerly = "false", .reach = REACH_NONE},
    {0}};

Label format_shape(const int64_t *shape, int rank) {
    Label label = {"["};
    for (int axis = 0; axis < rank; axis++)
        text_append(label.text, sizeof label.text, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    text_append(label.text, sizeof label.text, "]");
    return label;
}

// Where the wanted array lies in the stored one. A reversed axis has a negative stride.
typedef struct {
    int64_t first, strides[MAX_FILE_AXES];
} View;

static int picked_count(const Setting *group) {
    const Setting *index = setting_find(group, "index");
    return index ? (int)index->child_count : 0;
}

static bool find_view(ArrayReading *reading, bool by_name, FileArray *array, View *view, Error *error) {
    const StoredArray *stored = reading->stored;
    const FileArray *whole = &stored->array;
    *array = (FileArray){.rank = (int)strlen(reading->form.axes)};
    reading->picked = picked_count(reading->group);
    if (whole->rank != reading->picked + array->rank) {
        return FAIL(error, "its shape is %s, and %d axes are wanted besides the %d that \"index\" picks from",
                    format_shape(whole->shape, whole->rank).text, array->rank, reading->picked);
    }
    account_for_source(reading);
    if (!order_dimensions(reading, by_name, error)) return false;
    int64_t stored_strides[MAX_FILE_AXES] = {0}, stride = 1;
    for (int k = 0; k < whole->rank; k++) {
        const int axis = stored->is_column_major ? k : whole->rank - 1 - k;
        stored_strides[axis] = stride;
        stride *= whole->shape[axis];
    }
    const int *dimension = reading->dimensions;
    FOR_EACH_CHILD(item, setting_find(reading->group, "index")) {
        if (item->integer >= whole->shape[*dimension]) {
            return FAIL(error, "index %" PRId64 " is past the end of an axis of %" PRId64 "; entries count from 0",
                        item->integer, whole->shape[*dimension]);
        }
        view->first += item->integer * stored_strides[*dimension++];
    }
    for (int axis = 0; axis < array->rank; axis++) {
        array->shape[axis] = whole->shape[dimension[axis]];
        view->strides[axis] = stored_strides[dimension[axis]];
    }
    return count_stored_elements(array, error);
}

static void reverse_axes(const ArrayReading *reading, const FileArray *array, View *view) {
    for (int axis = 0; axis < array->rank; axis++) {
        if (!reading->is_reversed[axis]) continue;
        view->first += (array->shape[axis] - 1) * view->strides[axis];
        view->strides[axis] = -view->strides[axis];
    }
}

static bool is_in_order(const FileArray *array, const View *view) {
    int64_t stride = 1;
    for (int axis = array->rank - 1; axis >= 0; stride *= array->shape[axis--]) {
        if (array->shape[axis] > 1 && view->strides[axis] != stride) return false;
    }
    return true;
}

static void reorder(const double *stretch, int64_t from, const View *view, int64_t parts, FileArray *array) {
    int64_t place[MAX_FILE_AXES] = {0};
    for (int64_t k = 0; k < array->count; k++) {
        for (int64_t part = 0; part < parts; part++) array->values[k * parts + part] = stretch[from * parts + part];
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            from += view->strides[axis];
            if (++place[axis] < array->shape[axis]) break;
            from -= view->strides[axis] * array->shape[axis];
            place[axis] = 0;
        }
    }
}

static bool gather(const StoredArray *stored, const View *view, FileArray *array, Error *error) {
    if (is_in_order(array, view)) return read_stored_numbers(stored, view->first, array->count, array->values, error);
    const int64_t parts = 1 + stored->is_complex;
    int64_t low = view->first, high = view->first;
    for (int axis = 0; axis < array->rank; axis++)
        *(view->strides[axis] < 0 ? &low : &high) += (array->shape[axis] - 1) * view->strides[axis];
    Arena scratch = {0};
    double *stretch = ARENA_NEW(&scratch, double, (high - low + 1) * parts);
    const bool ok = arena_ok(&scratch, error) && read_stored_numbers(stored, low, high - low + 1, stretch, error);
    if (ok) reorder(stretch, view->first - low, view, parts, array);
    arena_free(&scratch);
    return ok;
}

static bool read_view(const ArrayReading *reading, const View *view, double scale, Arena *arena, FileArray *array,
                      Error *error) {
    StoredArray *stored = reading->stored;
    const int64_t count = array->count * (1 + stored->is_complex);
    array->values = ARENA_NEW(arena, double, count);
    if (!arena_ok(arena, error) || !gather(stored, view, array, error)) return false;
    count_missing(&stored->conventions, count, array->values, &stored->missing);
    log_missing(reading->group, stored, count);
    unpack_values(&stored->conventions, scale, count, array->values);
    return true;
}

static bool choose_axes(ArrayForm *form, int rank, bool is_complex, Error *error) {
    if (form->other_axes && (int)strlen(form->other_axes) == rank) form->axes = form->other_axes;
    return !is_complex ||
           FAIL(error, "its complex type is not supported here; save it as float32, float64 or integers");
}

bool excerpt_suits(const ArrayExcerpt *excerpt, ArrayForm form, Error *error) {
    return choose_axes(&form, excerpt->array.rank, excerpt->is_complex, error) &&
           ((int)strlen(form.axes) == excerpt->array.rank ||
            FAIL(error, "its stored values have %d axes, which do not suit the deck", excerpt->array.rank));
}

bool start_field_stream(ArrayStream *stream, ArrayForm form, Arena *arena, Error *error) {
    StoredArray *stored = stream->stored;
    FileArray *array = &stream->array;
    if (!choose_axes(&form, stored->array.rank - picked_count(stream->group), stored->is_complex, error)) return false;
    ArrayReading reading = {.group = stream->group, .form = form, .stored = stored};
    View view = {0};
    if (!find_view(&reading, true, array, &view, error)) return false;
    if (exceeds_form(array, form)) return true;
    stream->scale = 1;
    if (!read_coordinates(&reading, arena, array, error) || !find_scale(&reading, &stream->scale, error)) return false;
    log_account(&reading);
    reverse_axes(&reading, array, &view);
    stream->first = view.first;
    // Other formats are slower to read in pieces than whole, but a rank has no room for the whole.
    const bool is_read_by_range = stored->array.is_flat || (stored->read && deck_ranks(stream->group) > 1);
    return (is_read_by_range && is_in_order(array, &view)) ||
           read_view(&reading, &view, stream->scale, arena, array, error);
}

bool read_array_as(const Setting *group, ArrayForm form, Arena *arena, FileArray *array, Error *error) {
    ArrayStream stream;
    *array = (FileArray){0};
    if (!open_field_stream(group, form, arena, &stream, error)) return false;
    *array = stream.array;
    if (array->values || exceeds_form(array, form)) return true;
    array->values = ARENA_NEW(arena, double, array->count);
    return arena_ok(arena, error) && read_array_stream(&stream, 0, array->count, array->values, error);
}

// A stream has no place in space, so its axes stay in the file's order, as they do in NumPy.
bool start_stream(ArrayStream *stream, Arena *arena, Error *error) {
    static const char letters[] = "mnzyx";
    const FileArray *whole = &stream->stored->array;
    const int rank = whole->rank - picked_count(stream->group), most = (int)strlen(letters);
    if (rank < 1 || rank > most)
        return FAIL(error, "its shape is %s, and 1 to %d axes are wanted besides those that \"index\" picks from",
                    format_shape(whole->shape, whole->rank).text, most);
    ArrayReading reading = {.group = stream->group, .form = {letters + most - rank}, .stored = stream->stored};
    View view = {0};
    if (!find_view(&reading, false, &stream->array, &view, error) ||
        !read_coordinates(&reading, arena, &stream->array, error) || !find_scale(&reading, &stream->scale, error) ||
        !describe_stream(&reading, arena, stream, error))
        return false;
    log_account(&reading);
    stream->is_complex = stream->stored->is_complex, stream->first = view.first;
    return is_in_order(&stream->array, &view) ||
           read_view(&reading, &view, stream->scale, arena, &stream->array, error);
}
