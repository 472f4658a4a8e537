// The members of summary.json that come from timing the back ends. As in json.h, NULL means that memory ran out.
#pragma once

#include "app/job/outcome.h"
#include <jansson.h>

// Adds "timing_flags", "rates", "ceilings" and any "variants".
json_t *with_timings(json_t *summary, const Timings *timings, const Job *job);

// Each is JSON's null for a job that has none.
json_t *speedup_json(const Outcome *outcome);
json_t *faster_precision_json(const Outcome *outcome);
