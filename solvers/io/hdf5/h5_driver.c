#include "solvers/io/hdf5/h5_driver.h"

#include "solvers/io/files.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static haddr_t get_allocated(const H5FD_t *common, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const H5DriverFile *)common)->allocated_bytes;
}

static herr_t set_allocated(H5FD_t *common, H5FD_mem_t type, haddr_t bytes) {
    (void)type;
    ((H5DriverFile *)common)->allocated_bytes = (int64_t)bytes;
    return 0;
}

static haddr_t get_size(const H5FD_t *common, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const H5DriverFile *)common)->file_bytes;
}

hid_t h5_driver_register(H5FD_class_t table, int number) {
#ifdef H5FD_CLASS_VERSION
    table.version = H5FD_CLASS_VERSION;
    table.value = number;
#else
    (void)number;
#endif
    table.maxaddr = INT64_MAX;
    table.fc_degree = H5F_CLOSE_WEAK;
    table.get_eoa = get_allocated;
    table.set_eoa = set_allocated;
    table.get_eof = get_size;
    memcpy(table.fl_map, (H5FD_mem_t[])H5FD_FLMAP_DICHOTOMY, sizeof table.fl_map);
    return H5FDregister(&table); // which keeps a copy
}

void *h5_driver_open(const char *path, int flags, size_t struct_bytes) {
    const int descriptor = open(path, flags | O_CLOEXEC, 0666);
    if (descriptor < 0) return NULL;
    struct stat status;
    H5DriverFile *file = fstat(descriptor, &status) == 0 ? calloc(1, struct_bytes) : NULL;
    if (file) {
        *file = (H5DriverFile){.descriptor = descriptor, .file_bytes = status.st_size};
        return file;
    }
    const int cause = errno;
    (void)close(descriptor); // nothing was written
    errno = cause;
    return NULL;
}

bool h5_driver_close(H5DriverFile *file) {
    const int descriptor = file->descriptor;
    free(file);
    return close(descriptor) == 0;
}

bool h5_driver_read(const H5DriverFile *file, haddr_t offset, size_t size, void *bytes) {
    const size_t rest = offset < (haddr_t)file->file_bytes ? (haddr_t)file->file_bytes - offset : 0,
                 present = size < rest ? size : rest;
    memset((char *)bytes + present, 0, size - present);
    return read_at(file->descriptor, (int64_t)offset, bytes, (int64_t)present);
}

herr_t h5_driver_fail(const char *reason) {
    (void)H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_VFL, H5E_SYSTEM, "%s", reason);
    return -1;
}
