// A rank's side of the calls in protocol.h. Each rank loads the deck itself, and creates its own part of an instance.
#pragma once

#include "app/job/job.h"
#include "app/ranks/placement.h"

// The job that a rank is serving. A zeroed one, with the first two members set, is ready for CALL_OPEN.
typedef struct {
    const Comm *world;
    const Seat *seats;
    Arena arena;
    Placing placing;
    Job job;
    Run run;
} Served;

// `result` has room for the call's. A failure ends the job, and a refusal, which all ranks share, does not.
bool carry_out_call(Served *served, const Call *call, const char *payload, void *result, Error *refusal, Error *error);
