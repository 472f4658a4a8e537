// The driver takes no lock: the job's folder has one, and a reader must never make a run fail.
#include "app/output/journalled_file.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/hdf5/h5_driver.h"
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

// The disk is set to work on each stretch of this many new bytes, so that the last sync has little left to wait for.
enum { WRITE_BACK_BYTES = 8 << 20 };

typedef struct {
    Journal *journal;
} Settings;

typedef struct {
    H5DriverFile base;
    Journal *journal;
    int64_t written_back_bytes;
} File;

static herr_t report_errno(const Journal *journal, const char *action) {
    Error error;
    error_from_errno(&error, action, journal->file_path.text);
    return h5_driver_fail(error.message);
}

static H5FD_t *open_file(const char *path, unsigned flags, hid_t access, haddr_t most_bytes) {
    (void)most_bytes;
    const Settings *settings = H5Pget_driver_info(access);
    if (!settings) return NULL;
    const bool creates = flags & H5F_ACC_CREAT;
    File *file = h5_driver_open(path, O_RDWR | O_NOFOLLOW | (creates ? O_CREAT | O_EXCL : 0), sizeof *file);
    if (!file) {
        if (creates) report_errno(settings->journal, "open"); // HDF5 first tries whether the file exists
        return NULL;
    }
    file->journal = settings->journal;
    file->written_back_bytes = file->base.file_bytes;
    return &file->base.common;
}

static herr_t close_file(H5FD_t *common) {
    File *file = (File *)common;
    const Journal *journal = file->journal;
    return h5_driver_close(&file->base) ? 0 : report_errno(journal, "write");
}

// Gathering small objects keeps the indices in few blocks.
static herr_t list_features(const H5FD_t *common, unsigned long *flags) {
    (void)common;
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE |
             H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static herr_t read_bytes(H5FD_t *common, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size, void *bytes) {
    (void)type, (void)transfer;
    const File *file = (const File *)common;
    return h5_driver_read(&file->base, offset, size, bytes) ? 0 : report_errno(file->journal, "read");
}

static herr_t write_bytes(H5FD_t *common, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size,
                          const void *bytes) {
    (void)type, (void)transfer;
    File *file = (File *)common;
    Error error;
    if (!journal_protect(file->journal, file->base.descriptor, (int64_t)offset, (int64_t)size, &error) ||
        !(write_at(file->base.descriptor, (int64_t)offset, bytes, (int64_t)size) ||
          FAIL_ERRNO(&error, "write", file->journal->file_path.text))) {
        file->journal->has_lost_write = true;
        return h5_driver_fail(error.message);
    }
    file->base.file_bytes = max_int64(file->base.file_bytes, (int64_t)(offset + size));
    const int64_t fresh = file->base.file_bytes - file->written_back_bytes;
    if (fresh < WRITE_BACK_BYTES) return 0;
    // It only starts the writing. A failure of that is reported by the sync.
    (void)sync_file_range(file->base.descriptor, file->written_back_bytes, fresh, SYNC_FILE_RANGE_WRITE);
    file->written_back_bytes = file->base.file_bytes;
    return 0;
}

// The file is never cut below the last mark; HDF5 ignores bytes past the end that it has recorded.
static herr_t fit_size(H5FD_t *common, hid_t transfer, hbool_t is_closing) {
    (void)transfer, (void)is_closing;
    File *file = (File *)common;
    const int64_t bytes = max_int64(file->base.allocated_bytes, file->journal->guarded_bytes);
    if (bytes != file->base.file_bytes && ftruncate(file->base.descriptor, bytes) != 0)
        return report_errno(file->journal, "write");
    file->base.file_bytes = bytes;
    return 0;
}

static const H5FD_class_t driver = {
    .name = "deckhand_journalled",
    .fapl_size = sizeof(Settings),
    .open = open_file,
    .close = close_file,
    .query = list_features,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = fit_size,

};

static hid_t registered = H5I_INVALID_HID;

static void register_driver(void) { registered = h5_driver_register(driver, 400); }

bool use_journalled_file(hid_t access, Journal *journal) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, register_driver); // cannot fail
    return registered >= 0 && H5Pset_driver(access, registered, &(Settings){journal}) >= 0;
}
