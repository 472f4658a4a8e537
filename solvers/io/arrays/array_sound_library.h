// What the reader and the writer of recordings share.
#pragma once

#include "kernels/runtime/error.h"
#include <sndfile.h>

// As sf_open, whose reason for a failure is global and so needs a lock. NULL on failure.
SNDFILE *open_sound(const char *path, int mode, SF_INFO *info, Error *error);
