// Arrays in HDF5 files, NetCDF-4 among them.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"
#include "solvers/io/hdf5/h5_alarm.h"
#include "solvers/io/text/text.h"
#include <hdf5_hl.h>
#include <string.h>

enum { CHUNK_CACHE_BYTES = 128 << 20, CHUNK_CACHE_SLOTS = 10007 };

// NetCDF-4 stores a variable under this prefix if it has the name of a dimension, and is not its coordinate.
#define NAMESAKE_PREFIX "_nc4_non_coord_"
#define NETCDF_REAL_FILL 9.9692099683868690e36

typedef struct {
    H5Scope scope;
    hid_t dataset, space, element;
    double bytes; // of the file and of the dataset unpacked, through all of which any read may have to go
} OpenDataset;

static bool read_numbers(const void *dataset, const char *name, int most, double *values, AttributeInfo *info) {
    *info = (AttributeInfo){0};
    const htri_t exists = H5Aexists(*(const hid_t *)dataset, name);
    if (exists <= 0) return exists == 0;
    H5Scope scope = {0};
    Error ignored; // the caller names the attribute
    const hid_t attribute = h5_keep(&scope, H5Aopen(*(const hid_t *)dataset, name, H5P_DEFAULT));
    const hssize_t count = H5Sget_simple_extent_npoints(h5_keep(&scope, H5Aget_space(attribute)));
    const bool ok = count >= 0 && count <= most && H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    if (ok) *info = (AttributeInfo){(int)count, H5Tget_class(h5_keep(&scope, H5Aget_type(attribute))) == H5T_FLOAT};
    return h5_leave(&scope, ok, &ignored);
}

// NetCDF writes text of a fixed length, and h5py of a variable one.
static bool read_text(const void *dataset, const char *name, Label *text) {
    if (H5Aexists(*(const hid_t *)dataset, name) <= 0) return false;
    H5Scope scope = {0};
    Error ignored; // read only
    const hid_t attribute = h5_keep(&scope, H5Aopen(*(const hid_t *)dataset, name, H5P_DEFAULT)),
                type = h5_keep(&scope, H5Aget_type(attribute));
    const hssize_t count = H5Sget_simple_extent_npoints(h5_keep(&scope, H5Aget_space(attribute)));
    char *varying = NULL;
    bool ok = H5Tget_class(type) == H5T_STRING && (count == 0 || count == 1);
    *text = (Label){""};
    if (ok && count == 1 && H5Tis_variable_str(type) > 0) {
        ok = H5Aread(attribute, type, (void *)&varying) >= 0;
    } else if (ok && count == 1) {
        const hid_t label = h5_keep(&scope, H5Tcopy(type));
        ok = H5Tset_size(label, sizeof text->text) >= 0 && H5Tset_strpad(label, H5T_STR_NULLTERM) >= 0 &&
             H5Aread(attribute, label, text->text) >= 0;
    }
    if (varying) text_append(text->text, sizeof text->text, "%s", varying);
    (void)H5free_memory(varying); // it cannot fail
    return h5_leave(&scope, ok, &ignored);
}

// NetCDF-4 makes an empty dataset for a dimension that has no coordinate variable.
static bool is_bare_dimension(hid_t dataset) {
    Label name;
    return read_text(&dataset, "NAME", &name) &&
           text_starts_with(name.text, "This is a netCDF dimension but not a netCDF variable");
}

static bool is_variable(hid_t file, const char *path) {
    H5Scope scope = {0};
    Error ignored; // read only
    const hid_t object = h5_keep(&scope, H5Oopen(file, path, H5P_DEFAULT));
    return h5_leave(&scope, H5Iget_type(object) == H5I_DATASET && !is_bare_dimension(object), &ignored);
}

static bool report_choices(hid_t file, const char *wanted, Arena *arena, Error *error) {
    H5Paths list;
    if (!h5_list_datasets(file, arena, &list, error)) return false;
    error_set(error, wanted ? "it has no dataset \"%s\"; choose among:" : "%sset \"dataset\" to one of:",
              wanted ? wanted : "");
    for (int64_t k = 0; k < list.count; k++) {
        const char *path = list.paths[k], *last = base_name(path);
        if (is_variable(file, path))
            text_append(error->message, sizeof error->message, " %.*s%s", (int)(last - path), path,
                        text_starts_with(last, NAMESAKE_PREFIX) ? last + strlen(NAMESAKE_PREFIX) : last);
    }
    return false;
}

// What unwritten cells read as. To HDF5 that is a value like any other. It means missing if it is NetCDF's default,
// which is the largest unsigned integer, the least signed one but one or two, or 9.97e36; bytes have none.
static bool read_fill_value(H5Scope *scope, hid_t file, hid_t dataset, Attributes *attributes, double *plain_fill) {
    const hid_t options = h5_keep(scope, H5Dget_create_plist(dataset));
    H5D_fill_value_t status = H5D_FILL_VALUE_UNDEFINED;
    double value = 0;
    if (H5Pfill_value_defined(options, &status) < 0 ||
        (status == H5D_FILL_VALUE_USER_DEFINED && H5Pget_fill_value(options, H5T_NATIVE_DOUBLE, &value) < 0))
        return false;
    const int bytes = attributes->integer_bytes;
    const double span = ldexp(1, 8 * bytes);
    const bool is_netcdf = H5Aexists(file, "_NCProperties") > 0 || H5Aexists(dataset, "DIMENSION_LIST") > 0;
    const bool is_default = bytes == 0 ? value == NETCDF_REAL_FILL
                                       : is_netcdf && value == (attributes->is_signed ? 1 - span / 2 : span - 1);
    if (is_default && bytes != 1) attributes->default_fill = value;
    if (!is_default && !isnan(value)) *plain_fill = value;
    return true;
}

static bool read_elements(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    const OpenDataset *open = stored->handle;
    bool ok = true;
    h5_lock();
    const H5Alarm alarm = h5_alarm_set(open->bytes);
    for (int64_t done = 0; ok && done < count;) {
        hsize_t start[MAX_FILE_AXES], lengths[MAX_FILE_AXES];
        const int64_t size =
            h5_hyperslab_at(stored->array.rank, stored->array.shape, first + done, count - done, start, lengths);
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
    return h5_alarm_clear(alarm, ok);
}

static bool read_shape(OpenDataset *open, hid_t type, const char *name, FileArray *array, Error *error) {
    hsize_t shape[MAX_FILE_AXES];
    array->rank = H5Sget_simple_extent_ndims(open->space);
    if (array->rank > MAX_FILE_AXES) return FAIL(error, "%s has more than %d axes", name, MAX_FILE_AXES);
    if (array->rank < 0 || H5Sget_simple_extent_dims(open->space, shape, NULL) < 0) return FAIL_H5(error, "read", name);
    for (int axis = 0; axis < array->rank; axis++) array->shape[axis] = (int64_t)shape[axis];
    if (!count_stored_elements(array, error)) return false;
    const double claimed = (double)array->count * (double)H5Tget_size(type),
                 held = (double)H5Dget_storage_size(open->dataset);
    open->bytes += claimed;
    return is_plausible_size(claimed, held) ||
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

static bool is_linked_elsewhere(hid_t file, const char *name) {
    for (size_t length = 1; length <= strlen(name); length++) {
        H5L_info_t link;
        if (strchr("/", name[length]) &&
            H5Lget_info(file, format_path("%.*s", (int)length, name).text, &link, H5P_DEFAULT) >= 0 &&
            link.type == H5L_TYPE_EXTERNAL)
            return true;
    }
    return false;
}

// As h5py writes one.
static bool is_boolean(hid_t type) {
    return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0;
}

static bool read_attributes(OpenDataset *open, hid_t file, hid_t type, StoredArray *stored, Error *error) {
    const bool is_integer = H5Tget_class(type) == H5T_INTEGER;
    Attributes attributes = {.variable = &open->dataset,
                             .read_numbers = read_numbers,
                             .read_text = read_text,
                             .default_fill = NAN,
                             .integer_bytes = is_integer ? (int)H5Tget_size(type) : 0,
                             .is_signed = is_integer && H5Tget_sign(type) == H5T_SGN_2,
                             .is_single = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float)};
    Conventions *conventions = &stored->conventions;
    if (!stored->is_complex)
        return (read_fill_value(&open->scope, file, open->dataset, &attributes, &conventions->plain_fill) ||
                FAIL_H5(error, "read", stored->name.text)) &&
               read_conventions(attributes, conventions, error);
    AttributeInfo info;
    return (H5Aexists(open->dataset, "add_offset") == 0 &&
            read_numbers(&open->dataset, "scale_factor", 1, &conventions->scale, &info)) ||
           FAIL(error, "it is complex and packed with more than one scale_factor; save it unpacked");
}

static void close_dataset(void *open) {
    Error ignored; // read only
    h5_lock();
    (void)h5_leave(&((OpenDataset *)open)->scope, true, &ignored);
    h5_unlock();
}

static OpenDataset *new_open_dataset(Arena *arena, double file_bytes, Error *error) {
    OpenDataset *open = ARENA_NEW(arena, OpenDataset, 1);
    if (!arena_ok(arena, error) || !arena_adopt(arena, close_dataset, open, error)) return NULL;
    open->bytes = file_bytes;
    return open;
}

static bool open_dataset(OpenDataset *open, hid_t file, const char *path, StoredArray *stored, Error *error) {
    H5Scope *scope = &open->scope;
    const char *name = stored->name.text;
    const hid_t access = h5_keep(scope, H5Pcreate(H5P_DATASET_ACCESS));
    if (H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1) < 0) return FAIL_H5(error, "open", "it");
    const hid_t dataset = open->dataset = h5_open_dataset(scope, file, path, access, error);
    if (dataset < 0) return false;
    const hid_t type = h5_keep(scope, H5Dget_type(dataset));
    open->space = h5_keep(scope, H5Dget_space(dataset));
    stored->is_complex = h5_is_complex(type);
    open->element = stored->is_complex ? h5_complex_type(scope, ELEMENT_FLOAT64, type) : H5T_NATIVE_DOUBLE;
    if (!stored->is_complex && H5Tget_class(type) != H5T_FLOAT && H5Tget_class(type) != H5T_INTEGER &&
        !is_boolean(type))
        return FAIL(error, "%s does not hold real numbers, or complex ones as {r, i}", name);
    stored->read = read_elements, stored->handle = open;
    return check_filters(scope, dataset, name, error) && read_shape(open, type, name, &stored->array, error) &&
           read_attributes(open, file, type, stored, error);
}

typedef struct {
    int64_t length; // of the dimension
    Path path;
    bool has_numbers; // one for each entry
} Scale;

static herr_t describe_scale(hid_t dataset, unsigned axis, hid_t found, void *opaque) {
    (void)dataset, (void)axis;
    Scale *scale = opaque;
    H5Scope scope = {0};
    Error ignored; // read only
    const H5T_class_t kind = H5Tget_class(h5_keep(&scope, H5Dget_type(found)));
    const hid_t space = h5_keep(&scope, H5Dget_space(found));
    // A variable along an unlimited dimension may be shorter than its coordinate.
    scale->has_numbers = (kind == H5T_FLOAT || kind == H5T_INTEGER) && H5Sget_simple_extent_ndims(space) == 1 &&
                         H5Sget_simple_extent_npoints(space) >= scale->length && H5Dget_storage_size(found) > 0 &&
                         !is_bare_dimension(found);
    return h5_leave(&scope, H5Iget_name(found, scale->path.text, sizeof scale->path.text) > 0, &ignored);
}

// A dimension has the name of its label, or else of its first scale.
static bool open_dimension(const OpenDataset *parent, hid_t file, int axis, Arena *arena, StoredArray *stored,
                           Error *error) {
    Label label = {""};
    Scale scale = {.length = stored->array.shape[axis]};
    const bool has_scale = H5DSget_num_scales(parent->dataset, (unsigned)axis) > 0 &&
                           H5DSiterate_scales(parent->dataset, (unsigned)axis, NULL, describe_scale, &scale) > 0;
    const bool has_label = H5DSget_label(parent->dataset, (unsigned)axis, label.text, sizeof label.text) > 0;
    if (has_label || has_scale)
        stored->dimension_names[axis] = arena_format(arena, "%s", has_label ? label.text : base_name(scale.path.text));
    if (!has_scale || !scale.has_numbers) return true;
    StoredArray *coordinate = ARENA_NEW(arena, StoredArray, 1);
    OpenDataset *open = new_open_dataset(arena, parent->bytes, error);
    if (!open) return false;
    coordinate->conventions = NO_CONVENTIONS;
    text_append(coordinate->name.text, sizeof coordinate->name.text, "%s", scale.path.text);
    stored->coordinates[axis] = coordinate;
    return open_dataset(open, file, scale.path.text, coordinate, error) ||
           FAIL_WITHIN(error, "the coordinate %s", scale.path.text);
}

static bool open_variable(OpenDataset *open, hid_t file, const char *name, Arena *arena, StoredArray *stored,
                          Error *error) {
    if (!name) return report_choices(file, name, arena, error);
    if (is_linked_elsewhere(file, name))
        return FAIL(error, "%s is a link into another file, which is not followed; name that file itself", name);
    const Path namesake =
        format_path("%.*s" NAMESAKE_PREFIX "%s", (int)(base_name(name) - name), name, base_name(name));
    const char *path = is_variable(file, namesake.text) ? namesake.text : name;
    if (!is_variable(file, path)) return report_choices(file, name, arena, error);
    text_append(stored->name.text, sizeof stored->name.text, "%s", name);
    bool ok = open_dataset(open, file, path, stored, error);
    for (int axis = 0; ok && axis < stored->array.rank; axis++)
        ok = open_dimension(open, file, axis, arena, stored, error);
    return ok;
}

static bool open_file(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    OpenDataset *open = new_open_dataset(arena, (double)file_size(path), error);
    if (!open) return false;
    const hid_t file = h5_keep(&open->scope, h5_open_file(path, H5P_DEFAULT));
    if (file < 0) return FAIL_H5(error, "open", "it");
    const H5Alarm alarm = h5_alarm_set(open->bytes);
    return h5_alarm_clear(alarm, open_variable(open, file, dataset, arena, stored, error));
}

// One of several files is opened while the result is being written.
bool open_hdf5_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    h5_lock();
    const bool ok = open_file(path, dataset, arena, stored, error);
    h5_unlock();
    return ok;
}
