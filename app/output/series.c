#include "app/output/series.h"

#include "kernels/runtime/basics.h"
#include <string.h>

enum { SMALLEST_CHUNK_BYTES = 4096, LARGEST_CHUNK_BYTES = 1 << 20 };

// Small entries share a chunk. A large one is cut into equal chunks, along its slowest axes first.
static void choose_chunk(const Table *table, int rank, hsize_t chunk[MAX_AXES + 1]) {
    int64_t bytes = (int64_t)element_size(table->type);
    for (int axis = rank - 1; axis > 0; axis--) {
        const int64_t length = (int64_t)table->shape[axis],
                      pieces = divide_up(length, max_int64(1, LARGEST_CHUNK_BYTES / bytes));
        chunk[axis] = (hsize_t)divide_up(length, pieces);
        bytes *= (int64_t)chunk[axis];
    }
    const int64_t rows = max_int64(1, (table->chunk_rows ? LARGEST_CHUNK_BYTES : SMALLEST_CHUNK_BYTES) / bytes);
    chunk[0] = (hsize_t)(table->chunk_rows ? divide_up(table->chunk_rows, divide_up(table->chunk_rows, rows)) : rows);
}

static hid_t type_of(H5Scope *scope, const Table *table) {
    return table->is_complex ? h5_complex_type(scope, table->type, H5I_INVALID_HID) : h5_type(table->type);
}

static bool table_reopen(Writer *writer, Table *table, Error *error) {
    H5Shape shape;
    if (!h5_shape(writer->file, table->path, &shape, error)) return false;
    table->shape[0] = (hsize_t)shape.length[0];
    table->dataset = H5Dopen2(writer->file, table->path, H5P_DEFAULT);
    if (table->dataset < 0) return FAIL_H5(error, "open", table->path);
    writer->datasets[writer->dataset_count++] = table->dataset;
    return true;
}

// `table` comes with its type, and its shape but for the first axis.
static bool table_open(Writer *writer, Table *table, const char *path, int rank, bool is_compressed, Error *error) {
    table->path = arena_format(&writer->arena, "%s", path);
    hid_t *datasets = arena_extend(&writer->arena, writer->datasets, writer->dataset_count, sizeof *datasets);
    if (!arena_ok(&writer->arena, error)) return false;
    writer->datasets = datasets;
    if (writer->is_reopened) return table_reopen(writer, table, error);
    hsize_t chunk[MAX_AXES + 1], limit[MAX_AXES + 1];
    choose_chunk(table, rank, chunk);
    memcpy(limit, table->shape, sizeof limit);
    limit[0] = H5S_UNLIMITED;
    H5Scope scope = {0};
    const hid_t space = h5_keep(&scope, H5Screate_simple(rank, table->shape, limit));
    const hid_t options = h5_keep(&scope, H5Pcreate(H5P_DATASET_CREATE));
    table->dataset = H5I_INVALID_HID;
    if (H5Pset_chunk(options, rank, chunk) >= 0 && H5Pset_fill_time(options, H5D_FILL_TIME_NEVER) >= 0 &&
        (!is_compressed ||
         (H5Pset_shuffle(options) >= 0 && H5Pset_deflate(options, (unsigned)writer->compression) >= 0))) {
        table->dataset =
            H5Dcreate2(writer->file, path, type_of(&scope, table), space, writer->link_options, options, H5P_DEFAULT);
    }
    if (table->dataset >= 0) writer->datasets[writer->dataset_count++] = table->dataset;
    return h5_leave(&scope, table->dataset >= 0 || FAIL_H5(error, "create", path), error);
}

static bool table_grow(Table *table, int64_t entries, Error *error) {
    table->shape[0] += (hsize_t)entries;
    return H5Dset_extent(table->dataset, table->shape) >= 0 || FAIL_H5(error, "extend", table->path);
}

static bool table_write(const Table *table, H5Block block, int64_t elements, const void *values, Error *error) {
    H5Scope scope = {0};
    hid_t in_memory = H5I_INVALID_HID, in_file = H5I_INVALID_HID;
    const bool ok = h5_select(&scope, table->dataset, table->path, block, elements / (1 + table->is_complex),
                              &in_memory, &in_file, error) &&
                    (H5Dwrite(table->dataset, type_of(&scope, table), in_memory, in_file, H5P_DEFAULT, values) >= 0 ||
                     FAIL_H5(error, "write", table->path));
    return h5_leave(&scope, ok, error);
}

static bool table_append(Table *table, int64_t entries, int64_t elements, const void *values, Error *error) {
    const H5Block block = {1, {(int64_t)table->shape[0]}, {entries}};
    return table_grow(table, entries, error) && table_write(table, block, elements, values, error);
}

bool frame_series_open(Writer *writer, FrameSeries *series, const char *path, const ArrayInfo *array, Error *error) {
    *series = (FrameSeries){.values.type = array->type,
                            .checksums = {.type = ELEMENT_INT64, .shape = {0, CHECKSUM_WORDS}},
                            .row_elements = array_row_elements(array)};
    for (int axis = 0; axis < array->rank; axis++) series->values.shape[axis + 1] = (hsize_t)array->axes[axis].length;
    return table_open(writer, &series->values, path, array->rank + 1, writer->compression > 0, error) &&
           table_open(writer, &series->checksums, format_path(CHECKSUM_GROUP "%s", path).text, 2, false, error);
}

bool frame_series_write(FrameSeries *series, int64_t first_row, int64_t row_count, const void *values, Error *error) {
    Table *table = &series->values;
    if (first_row == 0) {
        series->checksum = (Checksum){{0}};
        if (!table_grow(table, 1, error)) return false;
    }
    const int64_t elements = row_count * series->row_elements;
    const H5Block block = {2, {(int64_t)table->shape[0] - 1, first_row}, {1, row_count}};
    checksum_add(&series->checksum, values, elements, element_size(table->type));
    return table_write(table, block, elements, values, error) &&
           (first_row + row_count < (int64_t)table->shape[1] ||
            table_append(&series->checksums, 1, CHECKSUM_WORDS, &series->checksum, error));
}

bool row_series_open(Writer *writer, RowSeries *series, const char *path, const ArrayInfo *array, Error *error) {
    const bool is_result = array->roles & ROLE_RESULT;
    *series = (RowSeries){
        {.type = array->type, .is_complex = array->is_complex, .chunk_rows = is_result ? array->axes[0].length : 0},
        array_row_elements(array)};
    for (int axis = 1; axis < array->rank; axis++) series->table.shape[axis] = (hsize_t)array->axes[axis].length;
    return table_open(writer, &series->table, path, array->rank - array->is_complex,
                      is_result && writer->compression > 0, error) &&
           (!writer->is_reopened || h5_read(writer->file, format_path(CHECKSUM_GROUP "%s", path).text, H5_WHOLE,
                                            ELEMENT_INT64, CHECKSUM_WORDS, series->checksum.sums, error));
}

bool row_series_append(RowSeries *series, int64_t row_count, const void *values, Checksum checksum, Error *error) {
    const int64_t elements = row_count * series->row_elements;
    checksum_join(&series->checksum, checksum, elements);
    return row_count == 0 || table_append(&series->table, row_count, elements, values, error);
}

bool row_series_save(Writer *writer, const RowSeries *series, Error *error) {
    return writer_checksum(writer, series->table.path, series->checksum, error);
}

bool scalar_series_open(Writer *writer, ScalarSeries *series, const char *path, ElementType type, Error *error) {
    series->pending_count = 0;
    return row_series_open(writer, &series->rows, path, &(ArrayInfo){.type = type, .rank = 1}, error);
}

static bool flush_scalars(ScalarSeries *series, Error *error) {
    const int count = series->pending_count;
    series->pending_count = 0;
    Checksum checksum = {{0}};
    checksum_add(&checksum, series->pending, count, element_size(series->rows.table.type));
    return row_series_append(&series->rows, count, series->pending, checksum, error);
}

bool scalar_series_append(ScalarSeries *series, const void *value, Error *error) {
    memcpy(&series->pending[series->pending_count++], value, sizeof *series->pending);
    return series->pending_count < SCALAR_BUFFER || flush_scalars(series, error);
}

bool scalar_series_save(Writer *writer, ScalarSeries *series, Error *error) {
    return flush_scalars(series, error) && row_series_save(writer, &series->rows, error);
}
