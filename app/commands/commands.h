// The commands. Each has had its options and its number of operands checked, and reports its own errors.
#pragma once

#include "app/batch/batch.h"
#include <jansson.h>

ExitStatus command_init(const Options *options);
ExitStatus command_run(const Options *options);
ExitStatus command_rank(const Options *options);
ExitStatus command_check(const Options *options);
ExitStatus command_status(const Options *options);
ExitStatus command_report(const Options *options);
ExitStatus command_submit(const Options *options);
ExitStatus command_reproduce(const Options *options);
ExitStatus command_converge(const Options *options);
ExitStatus command_validate(const Options *options);
ExitStatus command_diff(const Options *options);
ExitStatus command_export(const Options *options);
ExitStatus command_explain(const Options *options);
ExitStatus command_devices(const Options *options);

// Brings the output folder's report up to date. A failure is only a warning, since the jobs are not at fault.
// If the page is written anew, `studies`, which may be NULL, receives those that it assessed and saved.
void report_after_batch(const Options *options, json_t **studies);

// All that `run` does with a batch that is open. Once in a process, whose turn at timing lasts until it ends.
ExitStatus run_batch(Batch *batch, json_t **studies);

// Prints the error and returns EXIT_REFUSED.
ExitStatus refuse_command(const Error *error);
