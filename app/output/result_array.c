#include "app/output/result_array.h"

#include "solvers/io/checksum.h"
#include "solvers/io/hdf5/h5_alarm.h"
#include "solvers/io/hdf5/h5_bulk.h"
#include "validation/compare/result_paths.h"
#include <hdf5_hl.h>
#include <string.h>

enum { ELEMENTS_AT_ONCE = 1 << 20 };

// Of a spacing. Coordinates are often stored in single precision.
#define UNEVENNESS 1e-3

static bool is_dataset(hid_t file, const char *path) {
    H5Scope scope = {0};
    Error ignored; // then it is none
    return h5_leave(&scope, h5_exists(file, path) && h5_open_dataset(&scope, file, path, H5P_DEFAULT, &ignored) >= 0,
                    &ignored);
}

Path find_result_array(hid_t file, const char *name) {
    name += name[0] == '/';
    const Path places[] = {format_path("/%s", name),
                           format_path(H5MD_PARTICLES_GROUP "/%s/value", name),
                           format_path(H5MD_PARTICLES_GROUP "/%s", name),
                           format_path("/last/%s", name),
                           format_path(ANALYSIS_GROUP "/%s", name),
                           format_path(SERIES_GROUP "/%s", name)};
    for (int k = 0; k < COUNT_OF(places); k++) {
        if (is_dataset(file, places[k].text)) return places[k];
    }
    return (Path){""};
}

// NULL for an empty one.
static const char *take_word(const char **list, const char *separator, Arena *arena) {
    const char *word = *list;
    const size_t length = strcspn(word, separator);
    *list += length + (word[length] != '\0');
    return length > 0 ? arena_format(arena, "%.*s", (int)length, word) : NULL;
}

static void read_axis_attributes(ResultArray *array, Arena *arena) {
    const int rank = array->shape.rank - array->is_complex;
    const Path names = attribute_text(array->file, array->path, AXIS_NAMES_ATTRIBUTE),
               units = attribute_text(array->file, array->path, AXIS_UNITS_ATTRIBUTE);
    double starts[MAX_AXES + 1] = {0}, spacings[MAX_AXES + 1] = {0};
    Error ignored; // most arrays have none
    if (h5_read_numbers(array->file, array->path, AXIS_STARTS_ATTRIBUTE, rank, starts, &ignored))
        (void)h5_read_numbers(array->file, array->path, AXIS_SPACINGS_ATTRIBUTE, rank, spacings, &ignored);
    const char *next_name = names.text, *next_unit = units.text;
    for (int k = 0; k < array->shape.rank; k++) {
        const char *name = take_word(&next_name, " ", arena);
        array->axes[k] = (Axis){.name = name ? name : "index",
                                .length = array->shape.length[k],
                                .unit = take_word(&next_unit, ",", arena),
                                .start = isfinite(starts[k]) ? starts[k] : 0,
                                .spacing = isfinite(spacings[k]) ? spacings[k] : 0};
    }
}

static const char *unit_of(hid_t file, const char *path, Arena *arena) {
    const Path unit = attribute_text(file, path, "units");
    return unit.text[0] ? arena_format(arena, "%s", unit.text) : NULL;
}

static bool read_coordinate(const ResultArray *array, int place, Arena *arena, Axis *axis, Error *error) {
    const Label name = coordinate_name(array->file, array->path, place);
    if (!name.text[0]) return true;
    const Path path = format_path("/%s", name.text);
    int64_t count = 0;
    const double *values = h5_read_all(array->file, path.text, ELEMENT_FLOAT64, arena, &count, error);
    if (!values) return false;
    if (count != axis->length) return FAIL(error, "%s is not a coordinate of %s", path.text, array->path);
    double spacing = count > 1 ? (values[count - 1] - values[0]) / (double)(count - 1) : 0;
    for (int64_t k = 0; k < count; k++) {
        if (!(fabs(values[k] - values[0] - spacing * (double)k) <= UNEVENNESS * fabs(spacing))) spacing = 0;
    }
    *axis = (Axis){.name = arena_format(arena, "%s", name.text),
                   .length = count,
                   .unit = unit_of(array->file, path.text, arena),
                   .start = values[0],
                   .spacing = spacing,
                   .points = values,
                   .direction = attribute_text(array->file, path.text, "axis").text[0],
                   .is_depth = strcmp(attribute_text(array->file, path.text, "positive").text, "down") == 0};
    return true;
}

bool open_result_array(hid_t file, const char *path, Arena *arena, ResultArray *array, Error *error) {
    *array = (ResultArray){.file = file, .path = arena_format(arena, "%s", path), .unit = unit_of(file, path, arena)};
    if (!arena_ok(arena, error) || !h5_shape(file, path, &array->shape, error)) return false;
    H5Scope scope = {0};
    const hid_t dataset = h5_keep(&scope, H5Dopen2(file, path, H5P_DEFAULT));
    array->is_complex = h5_is_complex(h5_keep(&scope, H5Dget_type(dataset)));
    bool ok = h5_leave(&scope,
                       (array->shape.elements > 0 && array->shape.rank > array->is_complex) ||
                           FAIL(error, "%s is not an array", path),
                       error);
    if (ok) read_axis_attributes(array, arena);
    for (int k = 0; ok && k < array->shape.rank - array->is_complex; k++)
        ok = read_coordinate(array, k, arena, &array->axes[k], error);
    return ok && arena_ok(arena, error);
}

static bool begin_hyperslab(const ResultArray *array, const hsize_t *start, const hsize_t *lengths, ElementType type,
                            void *values, H5PendingRead *pending, Error *error) {
    H5Scope scope = {0};
    const hid_t access = h5_keep(&scope, H5Pcreate(H5P_DATASET_ACCESS));
    (void)H5Pset_chunk_cache(access, 1, 0, 1); // a cache would add a copy; without this it is merely slower
    const hid_t dataset = h5_keep(&scope, H5Dopen2(array->file, array->path, access)),
                in_file = h5_keep(&scope, H5Dget_space(dataset)),
                in_memory = h5_keep(&scope, H5Screate_simple(array->shape.rank - array->is_complex, lengths, NULL)),
                as = array->is_complex ? h5_complex_type(&scope, type, h5_keep(&scope, H5Dget_type(dataset)))
                                       : h5_type(type);
    return h5_leave(&scope,
                    (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, lengths, NULL) >= 0 &&
                     h5_begin_read(dataset, as, in_memory, in_file, values, pending)) ||
                        FAIL_H5(error, "read", array->path),
                    error);
}

bool read_result_array(const ResultArray *array, int64_t first, int64_t count, ElementType type, void *values,
                       Error *error) {
    const int rank = array->shape.rank - array->is_complex, parts = 1 + array->is_complex;
    bool ok = true;
    for (int64_t done = 0; ok && done < count;) {
        hsize_t start[MAX_AXES + 1], lengths[MAX_AXES + 1];
        const int64_t volume =
            h5_hyperslab_at(rank, array->shape.length, (first + done) / parts, (count - done) / parts, start, lengths);
        H5PendingRead pending = {0};
        const H5Alarm alarm = h5_alarm_set((double)count * sizeof(double));
        h5_lock();
        ok = begin_hyperslab(array, start, lengths, type, (char *)values + done * (int64_t)element_size(type), &pending,
                             error);
        h5_unlock();
        ok = h5_alarm_clear(alarm, h5_finish_read(&pending, ok, array->path, error));
        done += volume * parts;
    }
    return ok;
}

bool verify_result_array(const ResultArray *array, int64_t frame, int64_t first, int64_t count, Error *error) {
    const ElementType type = array->shape.type;
    Checksum stored = {{0}}, found = {{0}};
    Arena arena = {0};
    void *values = arena_alloc(&arena, min_int64(count, ELEMENTS_AT_ONCE), element_size(type));
    bool ok = arena_ok(&arena, error) && h5_read(array->file, format_path(CHECKSUM_GROUP "%s", array->path).text,
                                                 H5_FRAME(frame), ELEMENT_INT64, CHECKSUM_WORDS, stored.sums, error);
    for (int64_t done = 0; ok && done < count; done += ELEMENTS_AT_ONCE) {
        const int64_t now = min_int64(ELEMENTS_AT_ONCE, count - done);
        ok = read_result_array(array, first + done, now, type, values, error);
        if (ok) checksum_add(&found, values, now, element_size(type));
    }
    arena_free(&arena);
    return ok && (checksum_locate(stored, found, count) == CHECKSUM_AGREES ||
                  FAIL(error, "%s has changed since it was written; `deckhand validate` says where", array->path));
}

Path attribute_text(hid_t file, const char *path, const char *name) {
    H5Scope scope = {0};
    const hid_t attribute = h5_keep(&scope, H5Aopen_by_name(file, path, name, H5P_DEFAULT, H5P_DEFAULT)),
                type = h5_keep(&scope, H5Aget_type(attribute));
    char *stored = NULL;
    const bool is_read = type >= 0 && H5Tis_variable_str(type) > 0 &&
                         H5Sget_simple_extent_npoints(h5_keep(&scope, H5Aget_space(attribute))) == 1 &&
                         H5Aread(attribute, type, (void *)&stored) >= 0 && stored;
    const Path text = format_path("%s", is_read ? stored : "");
    (void)H5free_memory(stored); // it cannot fail
    Error ignored;               // nothing was written
    h5_leave(&scope, true, &ignored);
    return text;
}

static herr_t keep_name(hid_t dataset, unsigned axis, hid_t scale, void *opaque) {
    (void)dataset, (void)axis;
    Label *name = opaque;
    return H5DSget_scale_name(scale, name->text, sizeof *name) < 0 ? -1 : 1;
}

Label coordinate_name(hid_t file, const char *path, int axis) {
    H5Scope scope = {0};
    Label name = {""};
    Error ignored; // the axis is then drawn with indices
    const hid_t dataset = h5_keep(&scope, H5Dopen2(file, path, H5P_DEFAULT));
    const bool is_found = dataset >= 0 && H5DSiterate_scales(dataset, (unsigned)axis, NULL, keep_name, &name) > 0;
    return h5_leave(&scope, is_found, &ignored) ? name : (Label){""};
}
