// Reading large arrays on several threads. HDF5 lets in one at a time, so it is only asked where the values lie in the
// file, and they are read from there once it has returned.
#pragma once

#include "kernels/runtime/arena.h"
#include <hdf5.h>

// As h5_open_result, with the driver below.
hid_t h5_open_result_in_bulk(const char *path, int threads, Error *error);

// Sets the driver that this needs, which cannot write. Each read may then use so many threads.
bool h5_use_bulk_driver(hid_t access, int threads);

// What a read has left to do. A zeroed one has nothing.
typedef struct {
    Arena arena;
    struct H5Stretch *stretches;
    int64_t count;
    char *values;
    int64_t wanted_bytes, located_bytes; // as the file holds them
    bool widens;                         // from float to double
    int descriptor, threads;
} H5PendingRead;

// As H5Dread, into a dense block. The values are whole only after h5_finish_read, which must follow in any case. Only
// an uncompressed dataset without a chunk cache, in a file with that driver, leaves anything to it.
bool h5_begin_read(hid_t dataset, hid_t type, hid_t in_memory, hid_t in_file, void *values, H5PendingRead *pending);

// It makes no HDF5 call, so it needs no lock. The file must still be open. With `ok` false it only frees.
bool h5_finish_read(H5PendingRead *pending, bool ok, const char *name, Error *error);
