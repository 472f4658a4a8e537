#include "solvers/support/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/support/files.h"
#include "solvers/support/h5.h"
#include "solvers/support/text.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const Key array_file_keys[] = {
    {"file", KEY_FILE, .help = "An HDF5, NetCDF or .npy file, or raw binary.", .is_required = true},
    {"dataset", KEY_TEXT, .help = "The dataset or variable of an HDF5 or NetCDF file."},
    {"index", KEY_INTEGER, .help = "Picks one entry, from 0, on each of the file's leading axes, such as time.",
     .range = AT_LEAST(0), .least_items = 1, .most_items = MOST_FILE_AXES},
    {"axes", KEY_TEXT,
     .help = "The order of the file's other axes, slowest first, as in \"xyz\". Otherwise x is last."},
    {"shape", KEY_INTEGER, .help = "The shape of a raw file, slowest axis first.", .range = AT_LEAST(1),
     .least_items = 1, .most_items = MOST_FILE_AXES},
    {"type", KEY_CHOICE, .help = "The element type of a raw file.",
     .choices =
         CHOICES("float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")},
    {"byte_order", KEY_CHOICE, .help = "The byte order of a raw file. Otherwise it is little-endian.",
     .choices = CHOICES("little", "big")},
    {"scale", KEY_REAL, .help = "Multiplies every value, to change its unit.", .fallback = "1"},
    {0},
};

Label format_shape(const int64_t *shape, int rank) {
    Label label = {"["};
    for (int axis = 0; axis < rank; axis++)
        text_append(label.text, sizeof label.text, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    text_append(label.text, sizeof label.text, "]");
    return label;
}

bool count_stored_elements(FileArray *array, Error *error) {
    array->count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] >= 1 && !__builtin_mul_overflow(array->count, array->shape[axis], &array->count))
            continue;
        return FAIL(error, "the shape %s is empty or impossibly large", format_shape(array->shape, array->rank).text);
    }
    return true;
}

static bool read_as_raw(const Setting *group, const char *path, Arena *arena, StoredArray *stored, Error *error) {
    const char *type = setting_text(group, "type");
    if (!type || !setting_find(group, "shape")) {
        return FAIL(error, "it is not HDF5, NetCDF or .npy; for raw binary, give both \"shape\" and \"type\"");
    }
    FOR_EACH_CHILD(length, setting_find(group, "shape")) stored->array.shape[stored->array.rank++] = length->integer;
    const int bits = (int)strtol(type + strcspn(type, "123468"), NULL, 10);
    return read_raw_array(path, (RawLayout){type[0], bits / 8, setting_integer(group, "byte_order") == 1, 0}, arena,
                          stored, error);
}

// The content tells the format, whatever the file's name.
static bool read_stored(const Setting *group, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    const char *path = setting_text(group, "file");
    char magic[7] = "";
    if (!read_file(path, magic, min_int64(file_size(path), sizeof magic - 1), error)) return false;
    const bool is_npy = strcmp(magic, "\x93NUMPY") == 0, is_hdf5 = H5Fis_hdf5(path) > 0;
    const bool is_netcdf3 = strncmp(magic, "CDF", 3) == 0 && (magic[3] == 1 || magic[3] == 2 || magic[3] == 5);
    if (dataset && !is_hdf5 && !is_netcdf3)
        return FAIL(error, "it is not HDF5 or NetCDF, so it has no datasets; remove \"dataset\"");
    if (!is_npy && !is_hdf5 && !is_netcdf3) return read_as_raw(group, path, arena, stored, error);
    if (setting_find(group, "shape") || setting_find(group, "type") || setting_find(group, "byte_order")) {
        return FAIL(error,
                    "it describes itself, so remove \"shape\", \"type\" and \"byte_order\", which are for raw files");
    }
    return is_npy    ? read_npy_array(path, arena, stored, error)
           : is_hdf5 ? read_hdf5_array(path, dataset, arena, stored, error)
                     : read_netcdf3_array(path, dataset, arena, stored, error);
}

// Where the wanted array lies in the stored one.
typedef struct {
    int64_t first, strides[MOST_FILE_AXES];
    int stored_axes[MOST_FILE_AXES];
} View;

static bool find_view(const Setting *group, const char *axes, const StoredArray *stored, FileArray *array, View *view,
                      Error *error) {
    const FileArray *whole = &stored->array;
    const Setting *index = setting_find(group, "index");
    const char *order = setting_find(group, "axes") ? setting_text(group, "axes") : axes;
    const int picked = index ? (int)index->child_count : 0;
    if (whole->rank != picked + array->rank) {
        return FAIL(error, "its shape is %s, and %d axes are wanted besides the %d that \"index\" picks from",
                    format_shape(whole->shape, whole->rank).text, array->rank, picked);
    }
    int64_t stored_strides[MOST_FILE_AXES] = {0}, stride = 1;
    for (int k = 0; k < whole->rank; k++) {
        const int axis = stored->is_column_major ? k : whole->rank - 1 - k;
        stored_strides[axis] = stride;
        stride *= whole->shape[axis];
    }
    int axis = 0;
    FOR_EACH_CHILD(item, index) {
        if (item->integer >= whole->shape[axis]) {
            return FAIL(error, "index %" PRId64 " is past the end of an axis of %" PRId64 "; entries count from 0",
                        item->integer, whole->shape[axis]);
        }
        view->first += item->integer * stored_strides[axis++];
    }
    for (axis = 0; axis < array->rank; axis++) {
        const char *letter = strchr(order, axes[axis]);
        if (!letter || strlen(order) != strlen(axes))
            return FAIL(error, "\"axes\" must be the letters of \"%s\" in some order, not \"%.20s\"", axes, order);
        view->stored_axes[axis] = picked + (int)(letter - order);
        array->shape[axis] = whole->shape[view->stored_axes[axis]];
        view->strides[axis] = stored_strides[view->stored_axes[axis]];
    }
    return count_stored_elements(array, error);
}

static bool check_signs(const StoredArray *stored, Error *error) {
    for (int64_t k = 0; stored->may_be_unsigned && k < stored->array.count; k++) {
        if (stored->array.values[k] < 0)
            return FAIL(error,
                        "the attribute _Unsigned is not supported; save the variable as reals, or in an unsigned type");
    }
    return true;
}

static void unpack(const StoredArray *stored, int64_t from, const int64_t strides[MOST_FILE_AXES], double scale,
                   FileArray *array) {
    // A fill value that was declared in double still stands in the data as a float.
    const double fill = stored->is_single ? (float)stored->fill[0] : stored->fill[0];
    const double missing = stored->is_single ? (float)stored->fill[1] : stored->fill[1];
    int64_t place[MOST_FILE_AXES] = {0};
    for (int64_t k = 0; k < array->count; k++) {
        const double value = stored->array.values[from];
        array->values[k] = value == fill || value == missing ? NAN : scale * (value * stored->scale + stored->offset);
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++place[axis] < array->shape[axis]) break;
            from -= strides[axis] * array->shape[axis];
            place[axis] = 0;
        }
    }
}

static bool read_coordinate(const Setting *group, const char *name, int64_t length, Arena *arena, const double **values,
                            Error *error) {
    StoredArray stored = {.scale = 1, .fill = {NAN, NAN}};
    if (!read_stored(group, name, arena, &stored, error)) return false;
    if (stored.array.rank != 1 || stored.array.count != length) return true;
    unpack(&stored, 0, (int64_t[MOST_FILE_AXES]){1}, 1, &stored.array);
    *values = stored.array.values;
    return true;
}

bool read_array_as(const Setting *group, ArrayForm form, Arena *arena, FileArray *array, Error *error) {
    Arena scratch = {0};
    StoredArray stored = {.scale = 1, .fill = {NAN, NAN}, .wants_coordinates = form.has_coordinates};
    View view = {0};
    bool ok = read_stored(group, setting_text(group, "dataset"), &scratch, &stored, error);
    const Setting *index = setting_find(group, "index");
    const int64_t rank = stored.array.rank - (index ? index->child_count : 0);
    const char *axes = form.other_axes && (int64_t)strlen(form.other_axes) == rank ? form.other_axes : form.axes;
    *array = (FileArray){.rank = (int)strlen(axes)};
    ok = ok && check_signs(&stored, error) && find_view(group, axes, &stored, array, &view, error);
    if (ok) array->values = ARENA_NEW(arena, double, array->count);
    ok = ok && arena_ok(arena, error);
    if (ok) unpack(&stored, view.first, view.strides, setting_real(group, "scale"), array);
    for (int axis = 0; ok && axis < array->rank; axis++) {
        const char *name = stored.coordinate_names[view.stored_axes[axis]];
        ok = !name || read_coordinate(group, name, array->shape[axis], arena, &array->coordinates[axis], error);
    }
    arena_free(&scratch);
    return ok || FAIL_WITHIN(error, "%s", setting_text(group, "file"));
}

bool read_array_file(const Setting *group, const char *axes, Arena *arena, FileArray *array, Error *error) {
    return read_array_as(group, (ArrayForm){axes}, arena, array, error);
}
