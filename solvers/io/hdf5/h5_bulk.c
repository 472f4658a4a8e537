#include "solvers/io/hdf5/h5_bulk.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"
#include "solvers/io/hdf5/h5_driver.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>

// A stretch fits in the L2 cache. A read of fewer than so many is not worth sharing among threads.
enum { STRETCH_BYTES = 1 << 18, FEWEST_SHARED_STRETCHES = 8 };

typedef struct H5Stretch {
    int64_t in_file, in_values, bytes;
} H5Stretch;

typedef struct {
    int threads;
} Settings;

typedef struct {
    H5DriverFile base;
    int threads;
} File;

// Set while this thread is within the H5Dread of h5_begin_read.
static _Thread_local H5PendingRead *locating;

static herr_t report_errno(void) { return h5_driver_fail(strerror(errno)); }

static H5FD_t *open_file(const char *path, unsigned flags, hid_t access, haddr_t most_bytes) {
    (void)flags, (void)most_bytes;
    const Settings *settings = H5Pget_driver_info(access);
    File *file = settings ? h5_driver_open(path, O_RDONLY, sizeof *file) : NULL;
    if (!file) {
        report_errno();
        return NULL;
    }
    file->threads = settings->threads;
    return &file->base.common;
}

static herr_t close_file(H5FD_t *common) {
    (void)h5_driver_close((H5DriverFile *)common); // read only
    return 0;
}

static herr_t list_features(const H5FD_t *common, unsigned long *flags) {
    (void)common;
    *flags = H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

// Only what goes straight to the caller's values can wait. HDF5 looks at its own buffers as soon as they are filled.
static bool defer_read(const File *file, int64_t offset, size_t size, const void *bytes) {
    H5PendingRead *pending = locating;
    if (!pending) return false;
    const uintptr_t place = (uintptr_t)bytes - (uintptr_t)pending->values;
    if (place >= (uintptr_t)pending->wanted_bytes || size > (uintptr_t)pending->wanted_bytes - place) return false;
    for (int64_t done = 0; done < (int64_t)size; done += STRETCH_BYTES) {
        H5Stretch *longer = arena_extend(&pending->arena, pending->stretches, pending->count, sizeof *longer);
        if (!longer) return false;
        pending->stretches = longer;
        longer[pending->count++] = (H5Stretch){.in_file = offset + done,
                                               .in_values = (int64_t)place + done,
                                               .bytes = min_int64(STRETCH_BYTES, (int64_t)size - done)};
    }
    pending->located_bytes += (int64_t)size;
    pending->descriptor = file->base.descriptor, pending->threads = file->threads;
    return true;
}

static herr_t read_bytes(H5FD_t *common, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size, void *bytes) {
    (void)transfer;
    const File *file = (const File *)common;
    const bool is_within_file = offset + size <= (haddr_t)file->base.file_bytes;
    if (type == H5FD_MEM_DRAW && is_within_file && defer_read(file, (int64_t)offset, size, bytes)) return 0;
    return h5_driver_read(&file->base, offset, size, bytes) ? 0 : report_errno();
}

static herr_t refuse_writing(H5FD_t *common, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size,
                             const void *bytes) {
    (void)common, (void)type, (void)transfer, (void)offset, (void)size, (void)bytes;
    errno = EBADF;
    return report_errno();
}

static const H5FD_class_t driver = {
    .name = "deckhand_bulk",
    .fapl_size = sizeof(Settings),
    .open = open_file,
    .close = close_file,
    .query = list_features,
    .read = read_bytes,
    .write = refuse_writing,
};

static _Atomic hid_t registered = H5I_INVALID_HID;

static void register_driver(void) { registered = h5_driver_register(driver, 401); }

bool h5_use_bulk_driver(hid_t access, int threads) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, register_driver); // cannot fail
    return registered >= 0 && H5Pset_driver(access, registered, &(Settings){threads}) >= 0;
}

static bool can_locate(H5Scope *scope, hid_t dataset) {
    return registered >= 0 &&
           H5Pget_driver(h5_keep(scope, H5Fget_access_plist(h5_keep(scope, H5Iget_file_id(dataset))))) == registered &&
           H5Pget_nfilters(h5_keep(scope, H5Dget_create_plist(dataset))) == 0;
}

// Floats are widened as they are read, so that serves only if HDF5 has itself put none among the values.
static bool locate(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, H5PendingRead *pending) {
    H5Scope scope = {0};
    Error ignored; // the plain read that follows a failure tells of it
    const hid_t stored = h5_keep(&scope, H5Dget_type(dataset));
    pending->wanted_bytes = H5Sget_select_npoints(in_memory) * (int64_t)H5Tget_size(stored);
    pending->widens = H5Tequal(stored, H5T_NATIVE_FLOAT) > 0 && H5Tequal(type, H5T_NATIVE_DOUBLE) > 0;
    bool ok = pending->wanted_bytes >= STRETCH_BYTES && (pending->widens || H5Tequal(stored, type) > 0) &&
              can_locate(&scope, dataset);
    locating = pending;
    ok = ok && H5Dread(dataset, stored, in_memory, in_file, H5P_DEFAULT, pending->values) >= 0;
    locating = NULL;
    return h5_leave(&scope, ok && (!pending->widens || pending->located_bytes == pending->wanted_bytes), &ignored);
}

bool h5_begin_read(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, void *values, H5PendingRead *pending) {
    *pending = (H5PendingRead){.values = values};
    if (locate(dataset, type, in_memory, in_file, pending)) return true;
    pending->count = 0;
    return H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values) >= 0;
}

static bool read_stretch(const H5PendingRead *pending, H5Stretch stretch) {
    if (!pending->widens)
        return read_at(pending->descriptor, stretch.in_file, pending->values + stretch.in_values, stretch.bytes);
    float singles[STRETCH_BYTES / sizeof(float)];
    if (!read_at(pending->descriptor, stretch.in_file, singles, stretch.bytes)) return false;
    double *values = (double *)pending->values + stretch.in_values / (int64_t)sizeof(float);
    for (int64_t k = 0; k < stretch.bytes / (int64_t)sizeof(float); k++) values[k] = singles[k];
    return true;
}

bool h5_finish_read(H5PendingRead *pending, bool ok, const char *name, Error *error) {
    int failure = 0;
    if (ok && pending->count > 0) {
#pragma omp parallel for schedule(static) num_threads(pending->threads)                                                \
    reduction(max : failure) if (pending->count >= FEWEST_SHARED_STRETCHES)
        for (int64_t k = 0; k < pending->count; k++) {
            if (!read_stretch(pending, pending->stretches[k])) failure = errno;
        }
    }
    arena_free(&pending->arena);
    if (failure != 0) errno = failure;
    return ok && (failure == 0 || FAIL_ERRNO(error, "read", name));
}
