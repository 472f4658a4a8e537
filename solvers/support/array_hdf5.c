// Arrays in HDF5 files, NetCDF-4 among them.
#include "solvers/support/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/support/files.h"
#include "solvers/support/h5.h"
#include "solvers/support/text.h"
#include <hdf5_hl.h>

// Deflate shrinks data a thousand times at the most.
#define MOST_COMPRESSION 2000.0
enum { CHUNK_CACHE_BYTES = 128 << 20, CHUNK_CACHE_SLOTS = 10007 };

typedef struct {
    H5Scope scope;
    hid_t dataset, space, element;
} OpenDataset;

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

// The longest box of whole inner axes that starts at an element, within `count` elements. Returns its size.
static int64_t box_from(const FileArray *array, int64_t first, int64_t count, hsize_t start[], hsize_t lengths[]) {
    int64_t stride = 1, size = 1;
    bool is_cut = false;
    for (int axis = array->rank - 1; axis >= 0; stride *= array->shape[axis--]) {
        const int64_t place = first / stride % array->shape[axis];
        const int64_t length = is_cut || count < stride ? 1 : min_int64(array->shape[axis] - place, count / stride);
        start[axis] = (hsize_t)place, lengths[axis] = (hsize_t)length;
        size *= length;
        is_cut |= length < array->shape[axis];
    }
    return size;
}

static bool read_elements(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    const OpenDataset *open = stored->handle;
    bool ok = true;
    h5_lock();
    for (int64_t done = 0; ok && done < count;) {
        hsize_t start[MOST_FILE_AXES], lengths[MOST_FILE_AXES];
        const int64_t size = box_from(&stored->array, first + done, count - done, start, lengths);
        H5Scope scope = {0};
        const hid_t in_memory = h5_keep(&scope, H5Screate_simple(stored->array.rank, lengths, NULL));
        ok = h5_leave(&scope,
                      (H5Sselect_hyperslab(open->space, H5S_SELECT_SET, start, NULL, lengths, NULL) >= 0 &&
                       H5Dread(open->dataset, open->element, in_memory, open->space, H5P_DEFAULT,
                               values + done * (1 + stored->is_complex)) >= 0) ||
                          FAIL_H5(error, "read", "it"),
                      error);
        done += size;
    }
    h5_unlock();
    return ok;
}

static bool read_shape(const OpenDataset *open, hid_t type, const char *name, FileArray *array, Error *error) {
    hsize_t shape[MOST_FILE_AXES];
    array->rank = H5Sget_simple_extent_ndims(open->space);
    if (array->rank > MOST_FILE_AXES) return FAIL(error, "%s has more than %d axes", name, MOST_FILE_AXES);
    if (array->rank < 0 || H5Sget_simple_extent_dims(open->space, shape, NULL) < 0) return FAIL_H5(error, "read", name);
    for (int axis = 0; axis < array->rank; axis++) array->shape[axis] = (int64_t)shape[axis];
    if (!count_stored_elements(array, error)) return false;
    const double claimed = (double)array->count * (double)H5Tget_size(type),
                 held = (double)H5Dget_storage_size(open->dataset);
    return claimed < MOST_COMPRESSION * (held + 1e6) ||
           FAIL(error, "%s claims the shape %s, and holds only %s of data", name,
                format_shape(array->shape, array->rank).text, format_bytes(held).text);
}

static bool check_filters(H5Scope *scope, hid_t dataset, const char *name, Error *error) {
    const hid_t options = h5_keep(scope, H5Dget_create_plist(dataset));
    for (int k = 0; k < H5Pget_nfilters(options); k++) {
        char filter[64] = "";
        if (H5Zfilter_avail(H5Pget_filter2(options, (unsigned)k, NULL, NULL, NULL, sizeof filter, filter, NULL)) <= 0)
            return FAIL(error, "%s is compressed with \"%s\", which this HDF5 library lacks; save it with gzip", name,
                        filter);
    }
    return true;
}

static bool open_dataset(OpenDataset *open, hid_t file, const char *name, Arena *arena, StoredArray *stored,
                         Error *error) {
    H5Scope *scope = &open->scope;
    const hid_t access = h5_keep(scope, H5Pcreate(H5P_DATASET_ACCESS));
    if (H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1) < 0) return FAIL_H5(error, "open", "it");
    const hid_t dataset = open->dataset = name ? h5_keep(scope, H5Dopen2(file, name, access)) : H5I_INVALID_HID;
    if (dataset < 0) return report_choices(file, name, arena, error);
    const hid_t type = h5_keep(scope, H5Dget_type(dataset));
    open->space = h5_keep(scope, H5Dget_space(dataset));
    stored->is_complex = h5_is_complex(type);
    open->element = stored->is_complex ? h5_complex_type(scope, ELEMENT_FLOAT64, type) : H5T_NATIVE_DOUBLE;
    if (!stored->is_complex && H5Tget_class(type) != H5T_FLOAT && H5Tget_class(type) != H5T_INTEGER)
        return FAIL(error, "%s does not hold real numbers, or complex ones as {r, i}", name);
    if (!check_filters(scope, dataset, name, error) || !read_shape(open, type, name, &stored->array, error))
        return false;
    stored->read = read_elements, stored->handle = open;
    if (stored->is_complex) return true;
    if (stored->wants_coordinates) find_coordinates(dataset, arena, stored);
    stored->is_single = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    stored->may_be_unsigned = H5Aexists(dataset, "_Unsigned") > 0;
    return (read_fill_value(scope, dataset, type, &stored->fill[0]) || FAIL_H5(error, "read", name)) &&
           read_attribute(file, name, "scale_factor", &stored->scale, error) &&
           read_attribute(file, name, "add_offset", &stored->offset, error) &&
           read_attribute(file, name, "_FillValue", &stored->fill[0], error) &&
           read_attribute(file, name, "missing_value", &stored->fill[1], error);
}

static void close_dataset(void *open) {
    Error ignored; // read only
    (void)h5_leave(&((OpenDataset *)open)->scope, true, &ignored);
}

bool open_hdf5_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    OpenDataset *open = ARENA_NEW(arena, OpenDataset, 1);
    if (!arena_ok(arena, error) || !arena_adopt(arena, close_dataset, open, error)) return false;
    const hid_t file = h5_keep(&open->scope, H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
    return (file >= 0 || FAIL_H5(error, "open", "it")) && open_dataset(open, file, dataset, arena, stored, error);
}
