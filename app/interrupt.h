// Signals. Long loops poll for a request to stop, so that files are left in order.
#pragma once

#include "kernels/runtime/error.h"

// SIGINT, SIGTERM and SIGHUP are requests; one that is repeated seconds later ends the process. A closed
// pipe or an exceeded file size limit becomes a failed write.
bool catch_signals(Error *error);

bool is_interrupted(void);
