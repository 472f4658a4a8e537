// What Deckhand's HDF5 file drivers share. Each keeps an ordinary file, reached through one descriptor.
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

// The first member of a driver's own struct for an open file.
typedef struct {
    H5FD_t common;
    int descriptor;
    int64_t allocated_bytes, file_bytes;
} H5DriverFile;

// Adds the limits and the size callbacks to a driver's table, and registers it. `number` tells drivers apart; HDF5
// leaves 256 to 511 to those that it does not list, and no file records it. Negative on failure.
hid_t h5_driver_register(H5FD_class_t table, int number);

// Opens with the flags of `open`, and returns a zeroed struct of `struct_bytes` that starts with an H5DriverFile. NULL
// on failure. Here and below, errno says why.
void *h5_driver_open(const char *path, int flags, size_t struct_bytes);

// Also frees the struct.
bool h5_driver_close(H5DriverFile *file);

// What lies past the file's end reads as zeros, as HDF5 expects.
bool h5_driver_read(const H5DriverFile *file, haddr_t offset, size_t size, void *bytes);

// Puts the reason on HDF5's error stack, and returns a callback's failure.
herr_t h5_driver_fail(const char *reason);
