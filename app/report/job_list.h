// The jobs of an output folder, and the figures that a report may show of them.
#pragma once

#include "app/batch/standing.h"
#include "app/timing/rate_kind.h"
#include "app/timing/statistics.h"

// A page with more would be too large for a browser.
enum { MAX_SHOWN_JOBS = 5000 };

typedef struct {
    const json_t *entry; // of the manifest
    const char *name, *folder, *reason;
    JobStatus status;
    bool has_outcome;
    bool was_stopped; // by its validation, so that it has failed and has no result
    bool was_refused; // so that it never started
    json_t *summary;  // NULL until it is loaded, or if there is none; Jansson's getters take that for an empty one
    int64_t number;   // its anchor in the page is #job-NUMBER; 0 if it is not shown
} ListedJob;

typedef struct {
    Arena arena;
    const char *folder;
    json_t *manifest;
    ListedJob *all, **shown; // both in the manifest's order
    int64_t count, shown_count, counts[STATUS_COUNT];
} JobList;

// Takes over `manifest`. Call job_list_close afterwards in any case.
bool job_list_open(JobList *list, const char *folder, json_t *manifest, Error *error);
void job_list_close(JobList *list);

// Picks the jobs to show, and loads their summaries.
bool job_list_choose(JobList *list, Error *error);

// The index in `shown` after the last job of the sweep that starts at `first`. A job of no sweep stands alone.
int64_t end_of_sweep(const JobList *list, int64_t first);

static inline Path job_result_path(const ListedJob *job) { return format_path("%s/" RESULT_NAME, job->folder); }

// A new reference, or NULL.
json_t *load_summary(const ListedJob *job);

// The start of its resolved deck, or NULL.
const char *load_deck(const ListedJob *job, int64_t most_bytes, Arena *arena);

static inline bool has_succeeded(const ListedJob *job) { return job->status < STATUS_FAILED; }

static inline bool has_result(const ListedJob *job) { return job->status <= STATUS_FAILED && !job->was_stopped; }
static inline bool has_failed(const ListedJob *job) { return !has_succeeded(job) && job->status < STATUS_WAITING; }
static inline bool has_notes(const ListedJob *job) {
    return json_array_size(json_object_get(job->summary, "notes")) > 0;
}

// NaN for a job that has not succeeded. `kind` is compute or end_to_end.
Estimate job_speedup(const ListedJob *job, const char *kind);

// Its label and its timing flags, as "unvalidated; busy CPU". Empty if there are none.
Label job_caveat(const ListedJob *job);

// The processor, and the GPU if it used one.
Path job_hardware(const ListedJob *job);

// A way in which a job is timed.
typedef struct {
    RateKind kind;
    const char *name;
    int style; // the same in every chart
} Timed;

enum { TIMED_GPU, TIMED_ALL_CORES, TIMED_EXTRA, TIMED_ONE_CORE, TIMED_REFERENCE, TIMED_COUNT };
extern const Timed timed[TIMED_COUNT];

// Its entry in the job's summary, or NULL.
const json_t *job_timing(const ListedJob *job, int which);

// NaN for a job that has not succeeded.
Estimate job_rate(const ListedJob *job, int which);

// Its name, with the variant that an extra baseline ran.
Label timed_name(const ListedJob *job, int which);

// The cores that the job's baseline could use, or without one the job's own threads.
int64_t job_core_count(const ListedJob *job);

// When the GPU would gain, for a job on which it loses end to end. Otherwise empty.
Path job_break_even(const ListedJob *job);
