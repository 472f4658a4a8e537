#include "app/report/sample.h"

#include "app/job/interrupt.h"
#include <math.h>
#include <string.h>

enum { MAX_MEMBERS = 200, WIDEST_THINNING = 64 };

Pick pick_spread(int64_t length, int64_t most) {
    const int64_t stride = max_int64(1, divide_up(length, most));
    return (Pick){0, stride, divide_up(length, stride)};
}

bool sampled_dataset(hid_t file, const char *path, Sampled *array, Error *error) {
    H5Shape shape;
    if (!h5_shape(file, path, &shape, error)) return false;

    H5Scope scope = {0};
    const hid_t dataset = h5_keep(&scope, H5Dopen2(file, path, H5P_DEFAULT));
    const bool is_complex = h5_is_complex(h5_keep(&scope, H5Dget_type(dataset)));
    *array = (Sampled){shape.rank - is_complex, .is_complex = is_complex, .file = file, .path = path};
    memcpy(array->length, shape.length, sizeof array->length);
    return h5_leave(&scope, (shape.elements > 0 && array->rank > 0) || FAIL(error, "%s is not an array", path), error);
}

Sampled sampled_input(const InputArray *input, const Problem *problem) {
    const ArrayInfo info = input->describe(problem);
    Sampled array = {info.rank - info.is_complex, .is_complex = info.is_complex, .input = input, .problem = problem};
    for (int axis = 0; axis < array.rank; axis++) array.length[axis] = info.axes[axis].length;
    return array;
}

static int64_t index_on(const Pick *pick, int64_t row) {
    return pick->first + (pick->count > 1 ? row * pick->stride : 0);
}

// With a cache, HDF5 reads a whole chunk for any part of it, which only a compressed chunk needs.
static hid_t open_for_samples(H5Scope *scope, const Sampled *array) {
    H5Scope first = {0};
    const hid_t dataset = h5_keep(&first, H5Dopen2(array->file, array->path, H5P_DEFAULT));
    const bool is_plain = H5Pget_nfilters(h5_keep(&first, H5Dget_create_plist(dataset))) == 0;
    Error ignored; // reading reports any failure
    h5_leave(&first, true, &ignored);
    const hid_t access = h5_keep(scope, H5Pcreate(H5P_DATASET_ACCESS));
    if (is_plain && array->rank > 1) (void)H5Pset_chunk_cache(access, 1, 0, 1); // without this it is merely slower
    return h5_keep(scope, H5Dopen2(array->file, array->path, access));
}

// Row by row, so that a slow disk is not taken for a stall. HDF5 picks single elements slowly, so a row of moderate
// length is read whole and thinned here.
static bool read_stored(const Sampled *array, const Pick picks[], int64_t rows, double *values, Error *error) {
    const int last = across_axis(array);
    const Pick along = picks[last];
    const int64_t channels = array->has_channels_last ? array->length[last + 1] : 1,
                  channel = array->has_channels_last ? picks[last + 1].first : 0;
    const int64_t parts = 1 + array->is_complex, thinning = along.stride <= WIDEST_THINNING ? along.stride : 1,
                  length = (along.count - 1) * thinning + 1;
    hsize_t first[MAX_AXES + 1], stride[MAX_AXES + 1], count[MAX_AXES + 1];
    for (int axis = 0; axis < last; axis++) stride[axis] = count[axis] = 1;
    first[last] = (hsize_t)along.first, stride[last] = (hsize_t)(along.stride / thinning);
    count[last] = (hsize_t)length;
    if (array->has_channels_last) first[last + 1] = 0, stride[last + 1] = 1, count[last + 1] = (hsize_t)channels;
    Arena arena = {0};
    double *stretch = ARENA_NEW(&arena, double, length * parts * channels);
    H5Scope scope = {0};
    const hid_t dataset = open_for_samples(&scope, array), in_file = h5_keep(&scope, H5Dget_space(dataset)),
                in_memory = h5_keep(&scope, H5Screate_simple(array->rank, count, NULL)),
                type = array->is_complex
                           ? h5_complex_type(&scope, ELEMENT_FLOAT64, h5_keep(&scope, H5Dget_type(dataset)))
                           : H5T_NATIVE_DOUBLE;
    bool ok = arena_ok(&arena, error);
    for (int64_t row = 0; ok && row < rows; row++) {
        for (int axis = 0; axis < last; axis++) first[axis] = (hsize_t)index_on(&picks[axis], row);
        ok = (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, first, stride, count, NULL) >= 0 &&
              H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, stretch) >= 0) ||
             FAIL_H5(error, "read", array->path);
        for (int64_t k = 0; ok && k < along.count * parts; k++)
            *values++ = stretch[(k / parts * thinning * channels + channel) * parts + k % parts];
        note_progress();
    }
    arena_free(&arena);
    return h5_leave(&scope, ok, error);
}

static bool read_from_solver(const Sampled *array, const Pick picks[], int64_t rows, double *values, Error *error) {
    const Pick along = picks[array->rank - 1];
    const int64_t parts = 1 + array->is_complex, reach = (along.count - 1) * along.stride + 1;
    Arena arena = {0};
    double *stretch = ARENA_NEW(&arena, double, reach *parts);
    bool ok = arena_ok(&arena, error);
    for (int64_t row = 0; ok && row < rows; row++) {
        int64_t start = 0;
        for (int axis = 0; axis < array->rank; axis++)
            start = start * array->length[axis] + index_on(&picks[axis], axis < array->rank - 1 ? row : 0);
        ok = array->input->read(array->problem, start, reach, stretch, error);
        for (int64_t k = 0; ok && k < along.count * parts; k++)
            *values++ = stretch[k / parts * along.stride * parts + k % parts];
        note_progress();
    }
    arena_free(&arena);
    return ok;
}

double *read_samples(const Sampled *array, const Pick picks[], Arena *arena, Error *error) {
    int64_t rows = 1;
    for (int axis = 0; axis < across_axis(array); axis++) rows *= picks[axis].count;
    const int64_t count = rows * picks[across_axis(array)].count;
    double *values = ARENA_NEW(arena, double, count * (1 + array->is_complex));
    if (!arena_ok(arena, error) || !(array->input ? read_from_solver : read_stored)(array, picks, rows, values, error))
        return NULL;
    for (int64_t k = 0; array->is_complex && k < count; k++) values[k] = hypot(values[2 * k], values[2 * k + 1]);
    return values;
}

double *read_dataset_samples(hid_t file, const char *path, int rank, const Pick picks[], Arena *arena, Error *error) {
    Sampled array;
    if (!sampled_dataset(file, path, &array, error)) return NULL;
    if (array.rank == rank) return read_samples(&array, picks, arena, error);
    error_set(error, "%s has a shape that cannot be drawn", path);
    return NULL;
}

bool list_members(hid_t file, const char *group, Arena *arena, H5Paths *list, Error *error) {
    H5G_info_t info;
    *list = (H5Paths){ARENA_NEW(arena, const char *, MAX_MEMBERS)};
    bool ok = arena_ok(arena, error) &&
              (H5Gget_info_by_name(file, group, &info, H5P_DEFAULT) >= 0 || FAIL_H5(error, "list", group));
    for (hsize_t k = 0; ok && k < info.nlinks && k < MAX_MEMBERS; k++) {
        H5Scope scope = {0};
        Label name = {""};
        const hid_t member = h5_keep(&scope, H5Oopen_by_idx(file, group, H5_INDEX_NAME, H5_ITER_INC, k, H5P_DEFAULT));
        ok = (member >= 0 && H5Lget_name_by_idx(file, group, H5_INDEX_NAME, H5_ITER_INC, k, name.text, sizeof name,
                                                H5P_DEFAULT) >= 0) ||
             FAIL_H5(error, "list", group);
        if (ok && H5Iget_type(member) == H5I_DATASET) list->paths[list->count++] = arena_format(arena, "%s", name.text);
        ok = h5_leave(&scope, ok && arena_ok(arena, error), error);
    }
    return ok;
}
