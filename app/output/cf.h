// What makes a result open as NetCDF-4 with CF coordinates: a dimension scale on every axis.
#pragma once

#include "app/job/job.h"
#include "app/output/writer.h"

// Call once every series is finished.
bool cf_complete(Writer *writer, const Job *job, Error *error);

// Writes the axis as a dataset of its name, unless there is one, and attaches that to an axis of the array at `path`.
bool cf_give_coordinate(Writer *writer, const char *path, const Axis *axis, int place, Error *error);
