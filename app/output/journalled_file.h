// An HDF5 file driver that writes an ordinary file, and shows a journal each write before it happens.
#pragma once

#include "app/output/journal.h"
#include <hdf5.h>

// The journal must outlive any file that is opened with this access list.
bool use_journalled_file(hid_t access, Journal *journal);
