#include "app/output/writer.h"

#include "app/output/journalled_file.h"
#include "validation/compare/result_paths.h"
#include <string.h>

enum { SMALLEST_CHUNK_BYTES = 4096, LARGEST_CHUNK_BYTES = 1 << 20 };

bool writer_open(Writer *writer, Journal *journal, bool reopens, int compression, Error *error) {
    *writer = (Writer){H5I_INVALID_HID, H5Pcreate(H5P_LINK_CREATE), compression, reopens, journal};
    const char *path = journal->file_path.text;
    H5Scope scope = {0};
    const hid_t access = h5_keep(&scope, H5Pcreate(H5P_FILE_ACCESS));
    // The 1.8 format stays readable after a crash, which the newest does not. Chunks are written whole, so
    // a chunk cache would only delay the news of a full disk.
    if (H5Pset_create_intermediate_group(writer->link_options, 1) >= 0 && use_journalled_file(access, journal) &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) >= 0 &&
        (compression > 0 || H5Pset_cache(access, 0, 1, 0, 1) >= 0)) {
        writer->file =
            reopens ? H5Fopen(path, H5F_ACC_RDWR, access) : H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, access);
    }
    return h5_leave(&scope, writer->file >= 0 || FAIL_H5(error, reopens ? "reopen" : "create", path), error);
}

// When HDF5 1.14 fails to close a dataset, it frees it but keeps its handle, and crashes on the next flush or close of
// the file. So after a lost write the file is left open, until the job's process ends.
static bool is_sound(const Writer *writer, Error *error) {
    return !writer->journal->has_lost_write || FAIL(error, "cannot finish the result, since an earlier write failed");
}

bool writer_flush(const Writer *writer, Error *error) {
    return is_sound(writer, error) &&
           (H5Fflush(writer->file, H5F_SCOPE_GLOBAL) >= 0 || FAIL_H5(error, "write", "the result"));
}

bool writer_close(Writer *writer, bool ok, Error *error) {
    while (writer->dataset_count > 0) {
        if (H5Dclose(writer->datasets[--writer->dataset_count]) < 0 && ok) ok = FAIL_H5(error, "finish", "a dataset");
    }
    if (writer->link_options >= 0 && H5Pclose(writer->link_options) < 0 && ok)
        ok = FAIL_H5(error, "finish", "the result");
    ok = ok && is_sound(writer, error);
    if (writer->file >= 0 && !writer->journal->has_lost_write && H5Fclose(writer->file) < 0 && ok)
        ok = FAIL_H5(error, "finish", "the result");
    arena_free(&writer->arena);
    return ok;
}

bool writer_group(Writer *writer, const char *path, Error *error) {
    H5Scope scope = {0};
    const hid_t group = h5_keep(&scope, H5Gcreate2(writer->file, path, writer->link_options, H5P_DEFAULT, H5P_DEFAULT));
    return h5_leave(&scope, group >= 0 || FAIL_H5(error, "create", path), error);
}

// A dataset that exists keeps its shape.
static bool write_unchecked(Writer *writer, const char *path, ElementType type, int rank, const hsize_t *shape,
                            const void *values, Error *error) {
    H5Scope scope = {0};
    const hid_t space = h5_keep(&scope, H5Screate_simple(rank, shape, NULL));
    const hid_t dataset =
        h5_keep(&scope, h5_exists(writer->file, path) ? H5Dopen2(writer->file, path, H5P_DEFAULT)
                                                      : H5Dcreate2(writer->file, path, h5_type(type), space,
                                                                   writer->link_options, H5P_DEFAULT, H5P_DEFAULT));
    const bool ok = (dataset >= 0 && H5Dwrite(dataset, h5_type(type), space, H5S_ALL, H5P_DEFAULT, values) >= 0) ||
                    FAIL_H5(error, "write", path);
    return h5_leave(&scope, ok, error);
}

static bool write_checksum(Writer *writer, const char *path, Checksum checksum, Error *error) {
    const hsize_t shape[2] = {1, CHECKSUM_WORDS};
    return write_unchecked(writer, format_path(CHECKSUM_GROUP "%s", path).text, ELEMENT_INT64, 2, shape, checksum.sums,
                           error);
}

bool writer_dataset(Writer *writer, const char *path, ElementType type, int rank, const int64_t *shape,
                    const void *values, Error *error) {
    hsize_t lengths[MAX_AXES];
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        lengths[axis] = (hsize_t)shape[axis];
        count *= shape[axis];
    }
    Checksum checksum = {{0}};
    checksum_add(&checksum, values, count, element_size(type));
    return write_unchecked(writer, path, type, rank, lengths, values, error) &&
           write_checksum(writer, path, checksum, error);
}

bool writer_list(Writer *writer, const char *path, ElementType type, int64_t count, const void *values, Error *error) {
    return writer_dataset(writer, path, type, 1, &count, values, error);
}

bool writer_string(Writer *writer, const char *path, const char *text, Error *error) {
    return writer_list(writer, path, ELEMENT_BYTE, (int64_t)strlen(text), text, error);
}

bool writer_link(Writer *writer, const char *existing, const char *path, Error *error) {
    const hid_t file = writer->file;
    return (H5Lcreate_hard(file, existing, file, path, writer->link_options, H5P_DEFAULT) >= 0 &&
            H5Lcreate_hard(file, format_path(CHECKSUM_GROUP "%s", existing).text, file,
                           format_path(CHECKSUM_GROUP "%s", path).text, writer->link_options, H5P_DEFAULT) >= 0) ||
           FAIL_H5(error, "create", path);
}

bool writer_copy(Writer *writer, hid_t source, const char *path, Error *error) {
    const Path twin = format_path(CHECKSUM_GROUP "%s", path);
    return (H5Ocopy(source, path, writer->file, path, H5P_DEFAULT, writer->link_options) >= 0 &&
            H5Ocopy(source, twin.text, writer->file, twin.text, H5P_DEFAULT, writer->link_options) >= 0) ||
           FAIL_H5(error, "copy", path);
}

static bool write_attribute(const Writer *writer, const char *path, const char *name, hid_t type, int count,
                            const void *values, Error *error) {
    H5Scope scope = {0};
    const hsize_t length = (hsize_t)count;
    const hid_t space = h5_keep(&scope, count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &length, NULL));
    const hid_t object = h5_keep(&scope, H5Oopen(writer->file, path, H5P_DEFAULT));
    const hid_t attribute =
        h5_keep(&scope, H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT)
                                                    : H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    return h5_leave(&scope,
                    (attribute >= 0 && H5Awrite(attribute, type, values) >= 0) ||
                        FAIL_H5(error, "write the attribute", name),
                    error);
}

bool writer_numbers(Writer *writer, const char *path, const char *name, ElementType type, int count, const void *values,
                    Error *error) {
    return write_attribute(writer, path, name, h5_type(type), count, values, error);
}

static bool write_strings(const Writer *writer, const char *path, const char *name, size_t size, int count,
                          const void *values, Error *error) {
    H5Scope scope = {0};
    const hid_t type = h5_keep(&scope, H5Tcopy(H5T_C_S1));
    const bool ok = ((H5Tset_size(type, size) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0) ||
                     FAIL_H5(error, "write the attribute", name)) &&
                    write_attribute(writer, path, name, type, count, values, error);
    return h5_leave(&scope, ok, error);
}

bool writer_text(Writer *writer, const char *path, const char *name, const char *text, Error *error) {
    return write_strings(writer, path, name, H5T_VARIABLE, 1, (const void *)&text, error);
}

bool writer_texts(Writer *writer, const char *path, const char *name, const char *const *texts, int count,
                  Error *error) {
    size_t size = 1;
    for (int k = 0; k < count; k++) size = strlen(texts[k]) < size ? size : strlen(texts[k]) + 1;
    char *copies = arena_alloc(&writer->arena, count, size);
    if (!arena_ok(&writer->arena, error)) return false;
    for (size_t k = 0; k < (size_t)count; k++) memcpy(copies + k * size, texts[k], strlen(texts[k]) + 1);
    return write_strings(writer, path, name, size, count, copies, error);
}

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
    return write_checksum(writer, series->table.path, series->checksum, error);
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
