// The axes of a result in the plain layout. Names and even spacings are attributes, since a coordinate would be as
// large as a signal. Only an axis with `points` gets a dataset.
#pragma once

#include "app/job/job.h"
#include "app/output/writer.h"

// Call once every result is written.
bool plain_complete(Writer *writer, const Job *job, Error *error);
