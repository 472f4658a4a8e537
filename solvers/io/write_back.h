// Getting many files onto the disk without waiting for each in turn.
#pragma once

#include "kernels/runtime/error.h"

// Sets the disk to work on a file, and does not wait. A failure is reported by the sync that must follow.
void start_write_back(const char *path);

// Waits until a folder and the files in it are on the disk.
bool sync_flat_folder(const char *path, Error *error);
