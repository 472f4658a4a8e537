// The driver takes no lock: the job's folder has one, and a reader must never make a run fail.
#include "app/output/journalled_file.h"

#include "kernels/runtime/basics.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The disk is set to work on each stretch of this many new bytes, so that the last sync has little left to wait for.
enum { WRITE_BACK_BYTES = 8 << 20 };

typedef struct {
    Journal *journal;
} Settings;

typedef struct {
    H5FD_t common;
    int descriptor;
    Journal *journal;
    int64_t allocated_bytes, file_bytes;
    int64_t written_back_bytes;
} File;

static herr_t report(const Error *error) {
    (void)H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_SYSTEM, "%s", error->message);
    return -1;
}

static herr_t report_errno(const Journal *journal, const char *action) {
    Error error;
    error_from_errno(&error, action, journal->file_path.text);
    return report(&error);
}

static H5FD_t *open_file(const char *path, unsigned flags, hid_t access, haddr_t most_bytes) {
    (void)most_bytes;
    const Settings *settings = H5Pget_driver_info(access);
    File *file = settings ? calloc(1, sizeof *file) : NULL;
    if (!file) return NULL;
    file->journal = settings->journal;
    file->descriptor =
        open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC | (flags & H5F_ACC_CREAT ? O_CREAT | O_EXCL : 0), 0666);
    struct stat status;
    if (file->descriptor >= 0 && fstat(file->descriptor, &status) == 0) {
        file->file_bytes = file->written_back_bytes = status.st_size;
        return &file->common;
    }
    if (flags & H5F_ACC_CREAT) report_errno(file->journal, "open"); // HDF5 first tries whether the file exists
    if (file->descriptor >= 0) (void)close(file->descriptor);       // nothing was written
    free(file);
    return NULL;
}

static herr_t close_file(H5FD_t *common) {
    File *file = (File *)common;
    const herr_t status = close(file->descriptor) == 0 ? 0 : report_errno(file->journal, "write");
    free(file);
    return status;
}

// Gathering small objects keeps the indices in few blocks.
static herr_t list_features(const H5FD_t *common, unsigned long *flags) {
    (void)common;
    *flags = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE |
             H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *common, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const File *)common)->allocated_bytes;
}

static herr_t set_allocated(H5FD_t *common, H5FD_mem_t type, haddr_t bytes) {
    (void)type;
    ((File *)common)->allocated_bytes = (int64_t)bytes;
    return 0;
}

static haddr_t get_size(const H5FD_t *common, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const File *)common)->file_bytes;
}

// What is allocated but not yet written reads as zeros.
static herr_t read_bytes(H5FD_t *common, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size, void *bytes) {
    (void)type, (void)transfer;
    const File *file = (const File *)common;
    const int64_t present = max_int64(0, min_int64((int64_t)size, file->file_bytes - (int64_t)offset));
    memset((char *)bytes + present, 0, size - (size_t)present);
    return read_at(file->descriptor, (int64_t)offset, bytes, present) ? 0 : report_errno(file->journal, "read");
}

static herr_t write_bytes(H5FD_t *common, H5FD_mem_t type, hid_t transfer, haddr_t offset, size_t size,
                          const void *bytes) {
    (void)type, (void)transfer;
    File *file = (File *)common;
    Error error;
    if (!journal_protect(file->journal, file->descriptor, (int64_t)offset, (int64_t)size, &error) ||
        !(write_at(file->descriptor, (int64_t)offset, bytes, (int64_t)size) ||
          FAIL_ERRNO(&error, "write", file->journal->file_path.text))) {
        file->journal->has_lost_write = true;
        return report(&error);
    }
    file->file_bytes = max_int64(file->file_bytes, (int64_t)(offset + size));
    const int64_t fresh = file->file_bytes - file->written_back_bytes;
    if (fresh < WRITE_BACK_BYTES) return 0;
    // It only starts the writing. A failure of that is reported by the sync.
    (void)sync_file_range(file->descriptor, file->written_back_bytes, fresh, SYNC_FILE_RANGE_WRITE);
    file->written_back_bytes = file->file_bytes;
    return 0;
}

// The file is never cut below the last mark; HDF5 ignores bytes past the end that it has recorded.
static herr_t fit_size(H5FD_t *common, hid_t transfer, hbool_t is_closing) {
    (void)transfer, (void)is_closing;
    File *file = (File *)common;
    const int64_t bytes = max_int64(file->allocated_bytes, file->journal->guarded_bytes);
    if (bytes != file->file_bytes && ftruncate(file->descriptor, bytes) != 0)
        return report_errno(file->journal, "write");
    file->file_bytes = bytes;
    return 0;
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = 400, // of the numbers that HDF5 leaves to drivers that it does not list; no file records it
#endif
    .name = "deckhand_journalled",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(Settings),
    .open = open_file,
    .close = close_file,
    .query = list_features,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_size,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = fit_size,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

static hid_t registered = H5I_INVALID_HID;

static void register_driver(void) { registered = H5FDregister(&driver); }

bool use_journalled_file(hid_t access, Journal *journal) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, register_driver); // cannot fail
    return registered >= 0 && H5Pset_driver(access, registered, &(Settings){journal}) >= 0;
}
