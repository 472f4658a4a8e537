// Arrays in HDF5 files, NetCDF-4 among them.
#include "solvers/support/array_formats.h"

#include "solvers/support/files.h"
#include "solvers/support/h5.h"
#include "solvers/support/text.h"
#include <hdf5_hl.h>

static bool report_choices(hid_t file, const char *wanted, Arena *arena, Error *error) {
    H5Paths list;
    if (!h5_list_datasets(file, arena, &list, error)) return false;
    error_set(error, wanted ? "it has no dataset \"%s\"; choose among:" : "%sset \"dataset\" to one of:",
              wanted ? wanted : "");
    for (int64_t k = 0; k < list.count; k++) text_append(error->message, sizeof error->message, " %s", list.paths[k]);
    return false;
}

static bool read_attribute(hid_t file, const char *dataset, const char *name, double *value, Error *error) {
    return H5Aexists_by_name(file, dataset, name, H5P_DEFAULT) <= 0 ||
           h5_read_numbers(file, dataset, name, 1, value, error);
}

// What unwritten cells read as. Zero is too common a value to mean "missing", and so is any byte.
static bool read_fill_value(H5Scope *scope, hid_t dataset, hid_t type, double *fill) {
    const hid_t options = h5_keep(scope, H5Dget_create_plist(dataset));
    H5D_fill_value_t status = H5D_FILL_VALUE_UNDEFINED;
    double value = 0;
    if (H5Pfill_value_defined(options, &status) < 0 ||
        (status == H5D_FILL_VALUE_USER_DEFINED && H5Pget_fill_value(options, H5T_NATIVE_DOUBLE, &value) < 0))
        return false;
    if (value != 0 && H5Tget_size(type) > 1) *fill = value;
    return true;
}

// NetCDF-4 makes an empty scale for a dimension that has no coordinate variable.
static herr_t name_scale(hid_t dataset, unsigned axis, hid_t scale, void *path) {
    (void)dataset, (void)axis;
    return H5Dget_storage_size(scale) > 0 && H5Iget_name(scale, ((Path *)path)->text, sizeof(Path)) > 0;
}

static void find_coordinates(hid_t dataset, Arena *arena, StoredArray *stored) {
    for (int axis = 0; axis < stored->array.rank; axis++) {
        Path path = {""};
        if (H5DSget_num_scales(dataset, (unsigned)axis) > 0 &&
            H5DSiterate_scales(dataset, (unsigned)axis, NULL, name_scale, &path) > 0)
            stored->coordinate_names[axis] = arena_format(arena, "%s", path.text);
    }
}

static bool read_dataset(H5Scope *scope, hid_t file, const char *name, Arena *arena, StoredArray *stored,
                         Error *error) {
    const hid_t dataset = name ? h5_keep(scope, H5Dopen2(file, name, H5P_DEFAULT)) : H5I_INVALID_HID;
    if (dataset < 0) return report_choices(file, name, arena, error);
    const hid_t space = h5_keep(scope, H5Dget_space(dataset)), type = h5_keep(scope, H5Dget_type(dataset));
    if (H5Tget_class(type) != H5T_FLOAT && H5Tget_class(type) != H5T_INTEGER)
        return FAIL(error, "%s does not hold real numbers", name);
    FileArray *array = &stored->array;
    hsize_t shape[MOST_FILE_AXES];
    array->rank = H5Sget_simple_extent_ndims(space);
    if (array->rank > MOST_FILE_AXES) return FAIL(error, "%s has more than %d axes", name, MOST_FILE_AXES);
    if (array->rank < 0 || H5Sget_simple_extent_dims(space, shape, NULL) < 0) return FAIL_H5(error, "read", name);
    for (int axis = 0; axis < array->rank; axis++) array->shape[axis] = (int64_t)shape[axis];
    if (!count_stored_elements(array, error)) return false;
    if (stored->wants_coordinates) find_coordinates(dataset, arena, stored);
    array->values = ARENA_NEW(arena, double, array->count);
    if (!arena_ok(arena, error) ||
        (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->values) < 0 &&
         !FAIL_H5(error, "read", name))) {
        return false;
    }
    stored->is_single = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    stored->may_be_unsigned = H5Aexists(dataset, "_Unsigned") > 0;
    return (read_fill_value(scope, dataset, type, &stored->fill[0]) || FAIL_H5(error, "read", name)) &&
           read_attribute(file, name, "scale_factor", &stored->scale, error) &&
           read_attribute(file, name, "add_offset", &stored->offset, error) &&
           read_attribute(file, name, "_FillValue", &stored->fill[0], error) &&
           read_attribute(file, name, "missing_value", &stored->fill[1], error);
}

bool read_hdf5_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    H5Scope scope = {0};
    const hid_t file = h5_keep(&scope, H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    return h5_leave(&scope,
                    (file >= 0 || FAIL_H5(error, "open", "it")) &&
                        read_dataset(&scope, file, dataset, arena, stored, error),
                    error);
}
