#include "solvers/io/hdf5/h5.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/checksum.h"
#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5_alarm.h"
#include "solvers/io/hdf5/h5_bulk.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

// HDF5 reads this when it starts. No call does the same in every version, or for the files that other libraries open.
static void turn_locks_off(void) { (void)setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1); } // fails only without memory

void h5_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, turn_locks_off); // cannot fail
    (void)H5dont_atexit();                     // fails only when called twice
    (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (H5Lis_registered(H5L_TYPE_EXTERNAL) > 0) (void)H5Lunregister(H5L_TYPE_EXTERNAL); // which then cannot fail
}

// It is recursive, since opening an input may read from it. No call on it can fail.
static pthread_mutex_t library_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
void h5_lock(void) { (void)pthread_mutex_lock(&library_lock); }
void h5_unlock(void) { (void)pthread_mutex_unlock(&library_lock); }

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
void h5_begin_turn(void) { (void)pthread_mutex_lock(&turn); }
void h5_end_turn(void) { (void)pthread_mutex_unlock(&turn); }

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *reason) {
    if (depth != 0 || !entry->desc) return 0;
    // A failed system call is described at length, with the part that helps in quotes.
    static const char marker[] = "error message = '";
    const char *quoted = strstr(entry->desc, marker);
    const char *start = quoted ? quoted + strlen(marker) : entry->desc;
    error_set(reason, "%.*s", (int)strcspn(start, quoted ? "'" : "\n"), start);
    return 0;
}

void h5_error(Error *error, const char *action, const char *name) {
    error_set(error, "the HDF5 library gave no reason");
    (void)H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, error);
    error_prefix(error, "cannot %s %s", action, name);
}

hid_t h5_keep(H5Scope *scope, hid_t handle) {
    if (handle < 0 || scope->count == COUNT_OF(scope->handles)) return H5I_INVALID_HID;
    scope->handles[scope->count++] = handle;
    return handle;
}

bool h5_leave(H5Scope *scope, bool ok, Error *error) {
    while (scope->count > 0) {
        if (H5Idec_ref(scope->handles[--scope->count]) < 0 && ok) ok = FAIL_H5(error, "finish", "an HDF5 object");
    }
    return ok;
}

double h5_file_bytes(hid_t object) {
    hsize_t bytes = 0;
    const hid_t file = H5Iget_file_id(object);
    const bool is_known = file >= 0 && H5Fget_filesize(file, &bytes) >= 0;
    if (file >= 0) (void)H5Idec_ref(file); // the object keeps it open
    return is_known ? (double)bytes : 0;
}

// By the lock that HDF5 takes for a writer. A file system without locks cannot tell.
static bool is_being_written(const char *path) {
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false;
    const bool is_locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    (void)close(file); // read only
    return is_locked;
}

static hid_t open_file(const char *path, hid_t access, bool heeds_writers) {
    if (heeds_writers && is_being_written(path)) {
        (void)H5Eclear2(H5E_DEFAULT); // if either fails, h5_error has a poorer reason
        (void)H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_FILE, H5E_CANTOPENFILE,
                       "another program has it open for writing; close it there, or wait until that program ends");
        return H5I_INVALID_HID;
    }
    const H5Alarm alarm = h5_alarm_set(0);
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    h5_alarm_clear(alarm, true);
    return file;
}

hid_t h5_open_file(const char *path, hid_t access) { return open_file(path, access, access == H5P_DEFAULT); }

static bool is_stored_within(H5Scope *scope, hid_t dataset, const char *path, Error *error) {
    const hid_t options = h5_keep(scope, H5Dget_create_plist(dataset));
    if (options < 0) return FAIL_H5(error, "open", path);
    return (H5Pget_layout(options) != H5D_VIRTUAL && H5Pget_external_count(options) == 0) ||
           FAIL(error,
                "%s keeps its values in other files, as a virtual or external dataset; save a copy that holds them",
                path);
}

hid_t h5_open_dataset(H5Scope *scope, hid_t file, const char *path, hid_t access, Error *error) {
    const H5Alarm alarm = h5_alarm_set(0);
    const hid_t dataset = h5_keep(scope, H5Dopen2(file, path, access));
    const bool ok = (dataset >= 0 || FAIL_H5(error, "open", path)) && is_stored_within(scope, dataset, path, error);
    return h5_alarm_clear(alarm, ok) ? dataset : H5I_INVALID_HID;
}

bool h5_is_newer_result(hid_t file, const char *path, Error *error) {
    double version = 0;
    Error ignored;
    if (!h5_read_numbers(file, "/", "format_version", 1, &version, &ignored) || !(version > RESULT_FORMAT_VERSION))
        return false;
    error_set(error, "%s has format version %g, and this Deckhand reads version %d; use a newer one", path, version,
              RESULT_FORMAT_VERSION);
    return true;
}

static bool check_result(hid_t file, const char *path, Error *error) {
    double version = 0, is_complete = 0;
    if (!h5_read_numbers(file, "/", "format_version", 1, &version, error)) {
        return FAIL(error, "%s is not a Deckhand result: it has no format_version", path);
    }
    if (h5_is_newer_result(file, path, error)) return false;
    if (version != RESULT_FORMAT_VERSION)
        return FAIL(error, "%s is not a Deckhand result: none has the format version %g", path, version);
    return (h5_read_numbers(file, "/", "complete", 1, &is_complete, error) && is_complete == 1) ||
           FAIL(error, "%s is from a run that did not finish", path);
}

static hid_t open_result(const char *path, hid_t options, Error *error) {
    if (access(path, R_OK) != 0) {
        error_from_errno(error, "read", path);
        return H5I_INVALID_HID;
    }
    const hid_t file = open_file(path, options, true);
    if (file < 0) h5_error(error, "open the HDF5 file", path);
    if (file < 0 || check_result(file, path, error)) return file;
    (void)H5Fclose(file); // read only
    return H5I_INVALID_HID;
}

hid_t h5_open_result(const char *path, Error *error) { return open_result(path, H5P_DEFAULT, error); }

hid_t h5_open_result_in_bulk(const char *path, int threads, Error *error) {
    const hid_t options = H5Pcreate(H5P_FILE_ACCESS);
    const bool is_set = h5_use_bulk_driver(options, threads) || FAIL_H5(error, "open the HDF5 file", path);
    const hid_t file = is_set ? open_result(path, options, error) : H5I_INVALID_HID;
    (void)H5Pclose(options); // the file has a copy
    return file;
}

hid_t h5_type(ElementType type) {
    const hid_t types[] = {H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT, H5T_NATIVE_INT64, H5T_NATIVE_INT32, H5T_NATIVE_UINT8};
    return types[type];
}

static Label member_name(hid_t type, unsigned index) {
    char *name = H5Tget_member_name(type, index);
    Label label = {""};
    text_append(label.text, sizeof label.text, "%s", name ? name : "");
    (void)H5free_memory(name);
    return label;
}

// The index of the member whose name starts with this letter, as r, re and real do.
static unsigned part_index(hid_t type, char letter) {
    return tolower((unsigned char)member_name(type, 0).text[0]) != letter;
}

bool h5_is_complex(hid_t type) {
    return H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2 &&
           H5Tget_member_class(type, 0) == H5T_FLOAT && H5Tget_member_class(type, 1) == H5T_FLOAT &&
           tolower((unsigned char)member_name(type, part_index(type, 'r')).text[0]) == 'r' &&
           tolower((unsigned char)member_name(type, part_index(type, 'i')).text[0]) == 'i';
}

hid_t h5_complex_type(H5Scope *scope, ElementType part, hid_t like) {
    const hid_t type = h5_keep(scope, H5Tcreate(H5T_COMPOUND, 2 * element_size(part)));
    for (size_t k = 0; k < 2; k++) {
        const Label name = like < 0 ? (Label){{"ri"[k]}} : member_name(like, part_index(like, "ri"[k]));
        if (H5Tinsert(type, name.text, k * element_size(part), h5_type(part)) < 0) return H5I_INVALID_HID;
    }
    return type;
}

bool h5_exists(hid_t file, const char *path) {
    const H5Alarm alarm = h5_alarm_set(0);
    bool exists = true;
    for (const char *slash = strchr(path + 1, '/'); exists && slash; slash = strchr(slash + 1, '/'))
        exists = H5Lexists(file, format_path("%.*s", (int)(slash - path), path).text, H5P_DEFAULT) > 0;
    return h5_alarm_clear(alarm, exists && H5Lexists(file, path, H5P_DEFAULT) > 0);
}

static bool shape_of_space(hid_t space, const char *path, H5Shape *shape, Error *error) {
    hsize_t lengths[MAX_AXES + 1];
    shape->rank = space < 0 ? -1 : H5Sget_simple_extent_ndims(space);
    if (shape->rank > COUNT_OF(lengths)) return FAIL(error, "%s has too many axes", path);
    if (shape->rank < 0 || H5Sget_simple_extent_dims(space, lengths, NULL) < 0) return FAIL_H5(error, "read", path);
    shape->elements = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        shape->length[axis] = (int64_t)lengths[axis];
        if (shape->length[axis] < 0 || __builtin_mul_overflow(shape->elements, shape->length[axis], &shape->elements)) {
            return FAIL(error, "%s claims an impossible size", path);
        }
    }
    return true;
}

static bool element_type_of(hid_t type, const char *path, ElementType *element, Error *error) {
    for (*element = ELEMENT_FLOAT64; type >= 0 && *element <= ELEMENT_BYTE; (*element)++) {
        if (H5Tget_class(type) == H5Tget_class(h5_type(*element)) && H5Tget_size(type) == element_size(*element))
            return true;
    }
    return FAIL(error, "%s has a data type that Deckhand does not write", path);
}

bool h5_shape(hid_t file, const char *path, H5Shape *shape, Error *error) {
    H5Scope scope = {0};
    *shape = (H5Shape){0};
    const hid_t dataset = h5_open_dataset(&scope, file, path, H5P_DEFAULT, error);
    if (dataset < 0) return h5_leave(&scope, false, error);
    const hid_t type = h5_keep(&scope, H5Dget_type(dataset));
    const bool is_complex = h5_is_complex(type);
    const bool ok =
        shape_of_space(h5_keep(&scope, H5Dget_space(dataset)), path, shape, error) &&
        (!is_complex || (shape->rank <= MAX_AXES && shape->elements < INT64_MAX / 2) ||
         FAIL(error, "%s claims an impossible size", path)) &&
        element_type_of(is_complex ? h5_keep(&scope, H5Tget_member_type(type, 0)) : type, path, &shape->type, error) &&
        (is_plausible_size((double)shape->elements * (double)H5Tget_size(type), h5_file_bytes(dataset)) ||
         FAIL(error, "%s claims far more values than its file can hold", path));
    if (ok && is_complex) shape->length[shape->rank++] = 2, shape->elements *= 2;
    return h5_leave(&scope, ok, error);
}

Label h5_format_index(const H5Shape *shape, int64_t index) {
    Label label = {""};
    int64_t stride = shape->elements;
    for (int axis = 0; axis < shape->rank; axis++) {
        stride /= shape->length[axis];
        text_append(label.text, sizeof label.text, "%s%" PRId64, axis ? ", " : "",
                    index / stride % shape->length[axis]);
    }
    return label;
}

bool h5_select(H5Scope *scope, hid_t dataset, const char *path, H5Block block, int64_t elements, hid_t *in_memory,
               hid_t *in_file, Error *error) {
    H5Shape shape = {0};
    *in_file = h5_keep(scope, H5Dget_space(dataset));
    if (!shape_of_space(*in_file, path, &shape, error)) return false;
    hsize_t first[MAX_AXES + 1] = {0}, count[MAX_AXES + 1] = {0};
    int64_t selected = 1;
    bool is_inside = shape.rank >= block.axes && shape.rank > 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        const bool is_cut = axis < block.axes && axis < COUNT_OF(block.first);
        first[axis] = (hsize_t)(is_cut ? block.first[axis] : 0);
        count[axis] = (hsize_t)(is_cut ? block.count[axis] : shape.length[axis]);
        is_inside &= first[axis] + count[axis] <= (hsize_t)shape.length[axis];
        if (is_inside) selected *= (int64_t)count[axis];
    }
    if (!is_inside || selected != elements) return FAIL(error, "%s does not have the expected shape", path);
    // A memory space of the same shape keeps HDF5 on its fast path.
    *in_memory = h5_keep(scope, H5Screate_simple(shape.rank, count, NULL));
    return (*in_memory >= 0 && H5Sselect_hyperslab(*in_file, H5S_SELECT_SET, first, NULL, count, NULL) >= 0) ||
           FAIL_H5(error, "select part of", path);
}

int64_t h5_hyperslab_at(int rank, const int64_t *shape, int64_t first, int64_t most, hsize_t *start, hsize_t *lengths) {
    int64_t size = 1;
    bool is_whole = true; // along the faster axes
    for (int axis = rank - 1; axis >= 0; first /= shape[axis--]) {
        const int64_t place = first % shape[axis],
                      length = is_whole ? max_int64(1, min_int64(shape[axis] - place, most / size)) : 1;
        start[axis] = (hsize_t)place, lengths[axis] = (hsize_t)length;
        is_whole &= length == shape[axis];
        size *= length;
    }
    return size;
}

bool h5_read(hid_t file, const char *path, H5Block block, ElementType type, int64_t elements, void *values,
             Error *error) {
    H5Scope scope = {0};
    hid_t in_memory = H5I_INVALID_HID, in_file = H5I_INVALID_HID;
    // One read visits each chunk once, so a cache would only add a copy. Without this setting it is merely slower.
    const hid_t access = h5_keep(&scope, H5Pcreate(H5P_DATASET_ACCESS));
    (void)H5Pset_chunk_cache(access, 1, 0, 1);
    const hid_t dataset = h5_open_dataset(&scope, file, path, access, error);
    if (dataset < 0) return h5_leave(&scope, false, error);
    const hid_t stored = h5_keep(&scope, H5Dget_type(dataset));
    const bool is_complex = h5_is_complex(stored);
    const H5Alarm alarm = h5_alarm_set(h5_file_bytes(dataset) + (double)elements * (double)element_size(type));
    H5PendingRead pending = {0};
    const bool ok =
        h5_select(&scope, dataset, path, block, is_complex ? elements / 2 : elements, &in_memory, &in_file, error) &&
        (h5_begin_read(dataset, is_complex ? h5_complex_type(&scope, type, stored) : h5_type(type), in_memory, in_file,
                       values, &pending) ||
         FAIL_H5(error, "read", path));
    return h5_alarm_clear(alarm, h5_leave(&scope, h5_finish_read(&pending, ok, path, error), error));
}

void *h5_read_all(hid_t file, const char *path, ElementType type, Arena *arena, int64_t *elements, Error *error) {
    H5Shape shape;
    if (!h5_shape(file, path, &shape, error)) return NULL;
    *elements = shape.elements;
    void *values = arena_alloc(arena, min_int64(shape.elements, INT64_MAX - 1) + 1, element_size(type));
    return arena_ok(arena, error) && h5_read(file, path, H5_WHOLE, type, shape.elements, values, error) ? values : NULL;
}

const char *h5_read_text(hid_t file, const char *path, Arena *arena, Error *error) {
    int64_t length = 0;
    return h5_read_all(file, path, ELEMENT_BYTE, arena, &length, error);
}

bool h5_read_verified(hid_t file, const char *path, int64_t frame, ElementType type, int64_t elements, void *values,
                      Error *error) {
    Checksum stored = {{0}}, found = {{0}};
    if (!h5_read(file, path, frame < 0 ? H5_WHOLE : H5_FRAME(frame), type, elements, values, error) ||
        !h5_read(file, format_path(CHECKSUM_GROUP "%s", path).text, H5_FRAME(max_int64(frame, 0)), ELEMENT_INT64,
                 CHECKSUM_WORDS, stored.sums, error)) {
        return false;
    }
    checksum_add(&found, values, elements, element_size(type));
    return checksum_locate(stored, found, elements) == CHECKSUM_AGREES ||
           FAIL(error, "%s has changed since it was written; `deckhand validate` says where", path);
}

bool h5_read_numbers(hid_t file, const char *path, const char *attribute, int count, double *values, Error *error) {
    H5Scope scope = {0};
    const H5Alarm alarm = h5_alarm_set(0);
    const hid_t handle = h5_keep(&scope, H5Aopen_by_name(file, path, attribute, H5P_DEFAULT, H5P_DEFAULT));
    const bool ok = (handle >= 0 && H5Sget_simple_extent_npoints(h5_keep(&scope, H5Aget_space(handle))) == count &&
                     H5Aread(handle, H5T_NATIVE_DOUBLE, values) >= 0) ||
                    FAIL(error, "the attribute %s of %s is missing or malformed", attribute, path);
    return h5_alarm_clear(alarm, h5_leave(&scope, ok, error));
}

typedef struct {
    Arena *arena;
    H5Paths *list;
} Listing;

static herr_t list_link(hid_t root, const char *name, const H5L_info_t *link, void *opaque) {
    const Listing *listing = opaque;
    if (link->type != H5L_TYPE_HARD) return 0;
    const hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    const bool is_dataset = object >= 0 && H5Iget_type(object) == H5I_DATASET;
    if (object < 0 || H5Oclose(object) < 0) return -1;
    if (!is_dataset) return 0;
    H5Paths *list = listing->list;
    list->paths = (const char **)arena_extend(listing->arena, (void *)list->paths, list->count, sizeof *list->paths);
    const char *path = arena_format(listing->arena, "/%s", name);
    if (!list->paths || !path) return -1;
    list->paths[list->count++] = path;
    return 0;
}

bool h5_list_datasets(hid_t file, Arena *arena, H5Paths *list, Error *error) {
    *list = (H5Paths){0};
    Listing listing = {arena, list};
    const H5Alarm alarm = h5_alarm_set(h5_file_bytes(file));
    const bool is_listed = h5_alarm_clear(alarm, H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_link, &listing) >= 0);
    return arena_ok(arena, error) && (is_listed || FAIL_H5(error, "list", "the datasets"));
}

// Adding up a dataset's storage walks its whole index. A failure there shows only on the library's error stack.
static bool check_index(hid_t file, const char *path, Error *error) {
    H5Scope scope = {0};
    const H5Alarm alarm = h5_alarm_set(h5_file_bytes(file));
    const hid_t dataset = h5_open_dataset(&scope, file, path, H5P_DEFAULT, error);
    const bool ok = dataset >= 0 &&
                    (H5Dget_storage_size(dataset) > 0 || H5Eget_num(H5E_DEFAULT) == 0 || FAIL_H5(error, "read", path));
    return h5_alarm_clear(alarm, h5_leave(&scope, ok, error));
}

bool h5_check_structure(hid_t file, Error *error) {
    Arena arena = {0};
    H5Paths list;
    bool ok = h5_list_datasets(file, &arena, &list, error);
    for (int64_t k = 0; ok && k < list.count; k++) ok = check_index(file, list.paths[k], error);
    arena_free(&arena);
    return ok;
}
