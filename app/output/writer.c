#include "app/output/writer.h"

#include "app/output/journalled_file.h"
#include "validation/compare/result_paths.h"
#include <string.h>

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

bool writer_checksum(Writer *writer, const char *path, Checksum checksum, Error *error) {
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
           writer_checksum(writer, path, checksum, error);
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
