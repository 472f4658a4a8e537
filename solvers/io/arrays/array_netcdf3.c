// Arrays in NetCDF-3 files, through libnetcdf. CMake links array_netcdf3_absent.c where that is missing.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <netcdf.h>
#include <netcdf_mem.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// The library is not thread-safe: two files that are opened at once can get one id. So this is held from each open to
// its close. It is a plain mutex, on which no call can fail.
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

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

typedef struct {
    int file, id;
} Variable;

static bool read_numbers(const void *opaque, const char *name, int most, double *values, AttributeInfo *info) {
    const Variable *variable = opaque;
    size_t length = 0;
    nc_type type = NC_NAT;
    const int status = nc_inq_att(variable->file, variable->id, name, &type, &length);
    *info = (AttributeInfo){0};
    if (status != NC_NOERR || length > (size_t)most) return status == NC_ENOTATT;
    *info = (AttributeInfo){(int)length, type == NC_FLOAT || type == NC_DOUBLE};
    return nc_get_att_double(variable->file, variable->id, name, values) == NC_NOERR;
}

static bool read_text(const void *opaque, const char *name, Label *text) {
    const Variable *variable = opaque;
    size_t length = 0;
    nc_type type = NC_NAT;
    if (nc_inq_att(variable->file, variable->id, name, &type, &length) != NC_NOERR || type != NC_CHAR) return false;
    Arena arena = {0};
    char *whole = ARENA_NEW(&arena, char, (int64_t)length + 1);
    const bool ok = whole && nc_get_att_text(variable->file, variable->id, name, whole) == NC_NOERR;
    *text = (Label){""};
    if (ok) text_append(text->text, sizeof text->text, "%s", whole);
    arena_free(&arena);
    return ok;
}

// Bytes have none.
static double default_fill(nc_type type) {
    switch (type) {
    case NC_SHORT: return NC_FILL_SHORT;
    case NC_USHORT: return NC_FILL_USHORT;
    case NC_INT: return NC_FILL_INT;
    case NC_UINT: return NC_FILL_UINT;
    case NC_INT64: return (double)NC_FILL_INT64;
    case NC_UINT64: return (double)NC_FILL_UINT64;
    case NC_FLOAT:
    case NC_DOUBLE: return NC_FILL_DOUBLE;
    default: return NAN;
    }
}

static bool read_attributes(Variable variable, nc_type type, size_t bytes, Conventions *conventions, Error *error) {
    const Attributes attributes = {.variable = &variable,
                                   .read_numbers = read_numbers,
                                   .read_text = read_text,
                                   .default_fill = default_fill(type),
                                   .integer_bytes = type == NC_FLOAT || type == NC_DOUBLE ? 0 : (int)bytes,
                                   .is_signed =
                                       type == NC_BYTE || type == NC_SHORT || type == NC_INT || type == NC_INT64,
                                   .is_single = type == NC_FLOAT};
    return read_conventions(attributes, conventions, error);
}

static bool read_values(Variable variable, int64_t file_bytes, Arena *arena, StoredArray *stored, Error *error) {
    FileArray *array = &stored->array;
    nc_type type = NC_NAT;
    size_t bytes = 0;
    if (!count_stored_elements(array, error) || !netcdf_ok(nc_inq_vartype(variable.file, variable.id, &type), error) ||
        !netcdf_ok(nc_inq_type(variable.file, type, NULL, &bytes), error))
        return false;
    if (type == NC_CHAR) return FAIL(error, "%s does not hold real numbers", stored->name.text);
    if ((double)array->count * (double)bytes > (double)file_bytes)
        return FAIL(error, "the shape %s of %s needs more than the file holds; it is truncated, or its header is wrong",
                    format_shape(array->shape, array->rank).text, stored->name.text);
    array->values = ARENA_NEW(arena, double, array->count);
    return arena_ok(arena, error) && netcdf_ok(nc_get_var_double(variable.file, variable.id, array->values), error) &&
           read_attributes(variable, type, bytes, &stored->conventions, error);
}

// A dimension's coordinate has its name, holds numbers, and lies along it alone.
static bool find_coordinate(const char *name, int dimension, Variable *variable) {
    int rank = 0, along = -1;
    nc_type type = NC_NAT;
    return nc_inq_varid(variable->file, name, &variable->id) == NC_NOERR &&
           nc_inq_varndims(variable->file, variable->id, &rank) == NC_NOERR && rank == 1 &&
           nc_inq_var(variable->file, variable->id, NULL, &type, NULL, &along, NULL) == NC_NOERR &&
           along == dimension && type != NC_CHAR;
}

static bool read_coordinate(Variable variable, int axis, int64_t file_bytes, Arena *arena, StoredArray *stored,
                            Error *error) {
    StoredArray *coordinate = ARENA_NEW(arena, StoredArray, 1);
    if (!arena_ok(arena, error)) return false;
    *coordinate = (StoredArray){.array = {1, {stored->array.shape[axis]}}, .conventions = NO_CONVENTIONS};
    text_append(coordinate->name.text, sizeof coordinate->name.text, "%s", stored->dimension_names[axis]);
    stored->coordinates[axis] = coordinate;
    return read_values(variable, file_bytes, arena, coordinate, error) ||
           FAIL_WITHIN(error, "the coordinate %s", coordinate->name.text);
}

static bool read_variable(int file, int64_t file_bytes, const char *name, Arena *arena, StoredArray *stored,
                          Error *error) {
    FileArray *array = &stored->array;
    Variable variable = {file};
    int dimensions[MAX_FILE_AXES];
    if (!name || nc_inq_varid(file, name[0] == '/' ? name + 1 : name, &variable.id) != NC_NOERR)
        return report_choices(file, name, error);
    if (!netcdf_ok(nc_inq_varndims(file, variable.id, &array->rank), error)) return false;
    if (array->rank > MAX_FILE_AXES) return FAIL(error, "%s has more than %d axes", name, MAX_FILE_AXES);
    if (!netcdf_ok(nc_inq_vardimid(file, variable.id, dimensions), error)) return false;
    for (int axis = 0; axis < array->rank; axis++) {
        size_t length = 0;
        char dimension[NC_MAX_NAME + 1];
        if (!netcdf_ok(nc_inq_dim(file, dimensions[axis], dimension, &length), error)) return false;
        stored->dimension_names[axis] = arena_format(arena, "%s", dimension);
        array->shape[axis] = (int64_t)length;
    }
    text_append(stored->name.text, sizeof stored->name.text, "%s", name);
    bool ok = read_values(variable, file_bytes, arena, stored, error);
    for (int axis = 0; ok && axis < array->rank; axis++) {
        ok = !find_coordinate(stored->dimension_names[axis], dimensions[axis], &variable) ||
             read_coordinate(variable, axis, file_bytes, arena, stored, error);
    }
    return ok;
}

static bool has_same_values(const StoredArray *a, const StoredArray *b) {
    if (!a || !b) return a == b;
    bool is_same =
        a->array.count == b->array.count && memcmp((const char *)a->array.values, (const char *)b->array.values,
                                                   (size_t)a->array.count * sizeof(double)) == 0;
    for (int axis = 0; axis < a->array.rank; axis++)
        is_same &= has_same_values(a->coordinates[axis], b->coordinates[axis]);
    return is_same;
}

static int64_t padding_for(int64_t file_bytes) { return file_bytes + 8192; }

static bool read_from_memory(char *bytes, int64_t size, const char *variable, bool is_optional, Arena *arena,
                             StoredArray *stored, Error *error) {
    int file = 0, id = 0;
    (void)pthread_mutex_lock(&library_lock);
    // Under a name of our own, since the library takes some paths for addresses on a network.
    const bool is_open =
        netcdf_ok(nc_open_mem("input", NC_NOWRITE, (size_t)(size + padding_for(size)), bytes, &file), error);
    const bool ok = is_open && ((is_optional && nc_inq_varid(file, variable, &id) == NC_ENOTVAR) ||
                                read_variable(file, size, variable, arena, stored, error));
    if (is_open) (void)nc_close(file); // read only
    (void)pthread_mutex_unlock(&library_lock);
    return ok;
}

// The library reads zeros past the end of a truncated file, and reads ahead past the end of a whole one. So
// the file is read with two different paddings, and its values must not depend on which.
static bool read_padded(char *bytes, int64_t size, const char *variable, bool is_optional, Arena *arena,
                        StoredArray *stored, Error *error) {
    StoredArray again = *stored;
    if (!read_from_memory(bytes, size, variable, is_optional, arena, stored, error)) return false;
    if (!stored->array.values) return true;
    memset(bytes + size, 1, (size_t)padding_for(size));
    return (read_from_memory(bytes, size, variable, false, arena, &again, error) && has_same_values(stored, &again)) ||
           FAIL(error, "it ends inside %s or its coordinates; it is truncated", variable);
}

bool read_netcdf3_array(const char *path, const char *variable, Arena *arena, StoredArray *stored, Error *error) {
    const int64_t size = file_size(path);
    char *bytes = ARENA_NEW(arena, char, size + padding_for(size));
    return arena_ok(arena, error) && read_file(path, bytes, size, error) &&
           read_padded(bytes, size, variable, false, arena, stored, error);
}

bool find_netcdf3_array(const char *file, int64_t size, const char *variable, Arena *arena, StoredArray *stored,
                        Error *error) {
    char *bytes = ARENA_NEW(arena, char, size + padding_for(size));
    *stored = (StoredArray){.conventions = NO_CONVENTIONS};
    return arena_ok(arena, error) &&
           read_padded(memcpy(bytes, file, (size_t)size), size, variable, true, arena, stored, error);
}

static int put_text(int file, int variable, const char *name, const char *text) {
    return nc_put_att_text(file, variable, name, strlen(text), text);
}

static int define_variable(int file, const NetcdfVariable *variable) {
    int dimensions[COUNT_OF(variable->axes)], rank = 0, id = 0, status = NC_NOERR;
    for (; status == NC_NOERR && rank < COUNT_OF(dimensions) && variable->axes[rank]; rank++) {
        if (nc_inq_dimid(file, variable->axes[rank], &dimensions[rank]) != NC_NOERR)
            status = nc_def_dim(file, variable->axes[rank], (size_t)variable->shape[rank], &dimensions[rank]);
    }
    if (status == NC_NOERR)
        status = nc_def_var(file, variable->name, variable->text ? NC_CHAR : NC_DOUBLE, rank, dimensions, &id);
    if (status == NC_NOERR && variable->unit) status = put_text(file, id, "units", variable->unit);
    if (status == NC_NOERR && variable->scale != 0)
        status = nc_put_att_double(file, id, "scale_factor", NC_DOUBLE, 1, &variable->scale);
    return status;
}

bool write_netcdf3(FILE *out, const char *const attributes[], const NetcdfVariable variables[], int count,
                   Error *error) {
    (void)pthread_mutex_lock(&library_lock);
    int file = 0, status = nc_create_mem("output", NC_64BIT_OFFSET, 0, &file);
    const bool is_open = status == NC_NOERR;
    for (; status == NC_NOERR && attributes[0]; attributes += 2)
        status = put_text(file, NC_GLOBAL, attributes[0], attributes[1]);
    for (int id = 0; status == NC_NOERR && id < count; id++) status = define_variable(file, &variables[id]);
    if (status == NC_NOERR) status = nc_enddef(file);
    for (int id = 0; status == NC_NOERR && id < count; id++) {
        status = variables[id].text ? nc_put_var_text(file, id, variables[id].text)
                                    : nc_put_var_double(file, id, variables[id].numbers);
    }
    NC_memio image = {0};
    const int closed = is_open ? nc_close_memio(file, &image) : NC_NOERR;
    (void)pthread_mutex_unlock(&library_lock);
    if (status == NC_NOERR) status = closed;
    if (status == NC_NOERR) fwrite(image.memory, 1, image.size, out);
    free(image.memory);
    return status == NC_NOERR || FAIL(error, "cannot write it as NetCDF (%s)", nc_strerror(status));
}
