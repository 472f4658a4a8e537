// The list of an output folder's jobs, from all the batches that have used it. It says which jobs there are; their
// status is only in their own folders.
#pragma once

#include "solvers/io/files.h"
#include <jansson.h>

#define CSV_NAME "summary.csv"
#define REPORT_NAME "report.html"
#define CONVERGENCE_NAME "convergence.json"
#define STUDIES_NAME "published.json"

Path manifest_path(const char *output_folder);

// Held while the list or summary.csv is replaced. Returns a descriptor to close, or a negative number.
int manifest_lock(const char *output_folder, Error *error);

// An array of objects, with these members:
//   name
//   deck        its path from the output folder
//   values      of the swept keys, as text
//   is_study    true if its deck has a `published` group
//   work        in site-steps, if it is known
//   reshaping   a digest of any overrides of the sweep; absent if the deck is too faulty to tell its jobs
//   fingerprint that its summary must have, if it is known
//   supersedes  the `written` of a summary that is from before the job was listed, and so is not its outcome
//   refusal     why a job that has no folder was refused
// A folder that has no list gets one made from its summaries. NULL on failure.
json_t *manifest_read(const char *output_folder, Error *error);

// The same for a folder that the user has named, where having no jobs is a failure.
json_t *manifest_read_nonempty(const char *output_folder, Error *error);

Path manifest_name(const json_t *entry);

// A folder's name must come back byte for byte, though it need not be UTF-8.
json_t *manifest_name_json(const char *name);
