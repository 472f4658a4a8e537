// Arrays in NetCDF-3 files, through libnetcdf. CMake links array_netcdf3_absent.c where that is missing.
#include "solvers/support/array_formats.h"

#include "solvers/support/files.h"
#include "solvers/support/text.h"
#include <netcdf.h>
#include <netcdf_mem.h>
#include <string.h>

static bool netcdf_ok(int status, Error *error) {
    return status == NC_NOERR || FAIL(error, "cannot read it as NetCDF (%s); is it truncated?", nc_strerror(status));
}

static bool report_choices(int file, const char *wanted, Error *error) {
    int count = 0;
    if (!netcdf_ok(nc_inq_nvars(file, &count), error)) return false;
    error_set(error, wanted ? "it has no variable \"%s\"; choose among:" : "%sset \"dataset\" to one of:",
              wanted ? wanted : "");
    for (int variable = 0; variable < count; variable++) {
        char name[NC_MAX_NAME + 1];
        if (nc_inq_varname(file, variable, name) == NC_NOERR)
            text_append(error->message, sizeof error->message, " %s", name);
    }
    return false;
}

static bool read_attribute(int file, int variable, const char *name, double *value, Error *error) {
    size_t length = 0;
    if (nc_inq_attlen(file, variable, name, &length) == NC_ENOTATT) return true;
    return (length == 1 && nc_get_att_double(file, variable, name, value) == NC_NOERR) ||
           FAIL(error, "its attribute %s is not one number", name);
}

static bool read_variable(int file, const char *name, Arena *arena, StoredArray *stored, Error *error) {
    FileArray *array = &stored->array;
    int variable = 0, dimensions[MOST_FILE_AXES];
    nc_type type = NC_NAT;
    if (!name || nc_inq_varid(file, name[0] == '/' ? name + 1 : name, &variable) != NC_NOERR)
        return report_choices(file, name, error);
    if (!netcdf_ok(nc_inq_varndims(file, variable, &array->rank), error)) return false;
    if (array->rank > MOST_FILE_AXES) return FAIL(error, "%s has more than %d axes", name, MOST_FILE_AXES);
    if (!netcdf_ok(nc_inq_var(file, variable, NULL, &type, NULL, dimensions, NULL), error)) return false;
    for (int axis = 0; axis < array->rank; axis++) {
        size_t length = 0;
        char dimension[NC_MAX_NAME + 1];
        int coordinate = 0;
        if (!netcdf_ok(nc_inq_dim(file, dimensions[axis], dimension, &length), error)) return false;
        if (stored->wants_coordinates && nc_inq_varid(file, dimension, &coordinate) == NC_NOERR)
            stored->coordinate_names[axis] = arena_format(arena, "%s", dimension);
        array->shape[axis] = (int64_t)length;
    }
    if (!count_stored_elements(array, error)) return false;
    array->values = ARENA_NEW(arena, double, array->count);
    stored->is_single = type == NC_FLOAT;
    stored->may_be_unsigned = nc_inq_attid(file, variable, "_Unsigned", NULL) == NC_NOERR;
    // What unwritten cells hold unless _FillValue says otherwise. Bytes have no such default.
    stored->fill[0] = type == NC_SHORT                        ? NC_FILL_SHORT
                      : type == NC_INT                        ? NC_FILL_INT
                      : type == NC_FLOAT || type == NC_DOUBLE ? NC_FILL_DOUBLE
                                                              : NAN;
    return arena_ok(arena, error) && netcdf_ok(nc_get_var_double(file, variable, array->values), error) &&
           read_attribute(file, variable, "scale_factor", &stored->scale, error) &&
           read_attribute(file, variable, "add_offset", &stored->offset, error) &&
           read_attribute(file, variable, "_FillValue", &stored->fill[0], error) &&
           read_attribute(file, variable, "missing_value", &stored->fill[1], error);
}

static bool read_from_memory(char *bytes, int64_t size, const char *variable, Arena *arena, StoredArray *stored,
                             Error *error) {
    int file = 0;
    if (!netcdf_ok(nc_open_mem("input", NC_NOWRITE, (size_t)size, bytes, &file), error)) return false;
    const bool ok = read_variable(file, variable, arena, stored, error);
    (void)nc_close(file); // read only
    return ok;
}

// The library reads zeros past the end of a truncated file, and reads ahead past the end of a whole one. So
// the file is read with two different paddings, and its values must not depend on which.
bool read_netcdf3_array(const char *path, const char *variable, Arena *arena, StoredArray *stored, Error *error) {
    const int64_t size = file_size(path), padding = size + 8192;
    char *bytes = ARENA_NEW(arena, char, size + padding);
    StoredArray again = *stored;
    if (!arena_ok(arena, error) || !read_file(path, bytes, size, error) ||
        !read_from_memory(bytes, size + padding, variable, arena, stored, error)) {
        return false;
    }
    memset(bytes + size, 1, (size_t)padding);
    return (read_from_memory(bytes, size + padding, variable, arena, &again, error) &&
            again.array.count == stored->array.count &&
            memcmp((const char *)again.array.values, (const char *)stored->array.values,
                   (size_t)again.array.count * sizeof(double)) == 0) ||
           FAIL(error, "it ends inside %s; it is truncated", variable);
}
