// A job: a deck that has been read, checked and loaded, with everything decided that the run will need.
#pragma once

#include "app/deck/differences.h"
#include "app/deck/sweep.h"
#include "app/job/inputs.h"
#include "app/job/machine.h"
#include "app/registry.h"
#include "solvers/io/files.h"
#include "validation/compare/validate.h"

// What a checkpoint or a result says of the job that wrote it.
typedef struct {
    const char *deck; // resolved
    Sha256 inputs[MAX_INPUTS];
} Origins;

typedef struct Job {
    Arena arena;
    Setting *deck;
    const Registered *entry;
    Input inputs[MAX_INPUTS];
    int input_count;
    const Problem *problem;
    Notebook *notebook;  // NULL until the deck is read
    double began;        // on the clock; its wall time counts from here
    double load_seconds; // from then until it was admitted, less any wait for the device

    Cadence frames, series, slices;
    bool *is_in_frames; // for each array
    Check *checks;      // room for those of a verdict, which each validation of the job overwrites
    Plan plan;
    const char *given_deck; // as it was read, for its fingerprint
    const char *resolved_deck, *portable_deck;
    Sha256 fingerprint;      // of the resolved deck, the inputs and the back end
    Sha256 deck_fingerprint; // the same of the deck as it was read, which is known without loading
    MemoryNeed memory;       // beyond the loaded problem; of its largest rank
    double disk_bytes;       // once it is finished
    double checkpoint_bytes; // of each, of which a long run holds up to three
} Job;

// A deck as it was parsed, once for all its jobs.
typedef struct {
    const char *path;
    const Setting *tree; // without the sweep; NULL if it cannot be parsed
    const Sweep *sweep;  // NULL if that is faulty
    const char **faults; // which are those of every job
    int64_t fault_count;
} Deck;

// Everything is allocated in `arena`. Fails only for want of memory.
bool deck_open(const char *path, const Options *options, Arena *arena, Deck *deck, Error *error);

// The stages of preparing a job. Each returns false after reporting at least one fault; a job is
// freed with job_free either way, and before its deck.
//
// Reading is quick: it checks the deck and finds the input files. Identifying, which may be left out, takes their
// checksums. Loading reads them. It is worth calling on a deck with faults, to report more of them.
bool job_read(const Deck *deck, int64_t point, Job *job, Faults *faults);
bool job_identify(Job *job, Backend backend, Faults *faults);
bool job_load(Job *job, Backend backend, Faults *faults);

// The slow part of loading, which may be done ahead of job_load. It uses no device, and the back end matters only if
// it is the reference.
bool job_read_inputs(Job *job, Backend backend, Faults *faults);

// In place of loading, for a job that will not run. It finds the same faults and needs, but takes no checksums, and
// leaves no resolved deck or fingerprint.
bool job_appraise(Job *job, Backend backend, Faults *faults);

// planning.c: two steps of loading. The first checks the deck's `output` group against the problem, fills in its
// defaults, and sets the cadences and `is_in_frames`. The second sets `memory`, `disk_bytes` and `checkpoint_bytes`.
void plan_output(Job *job, Setting *output, Faults *faults);
void estimate_needs(Job *job, Backend backend);

// Reading, for the resolved deck of a result. Its input files need not exist yet.
bool job_read_stored(const char *text, const char *result_path, Job *job, Faults *faults);

// The same for a resolved deck in a file.
bool job_read_resolved(const char *path, Job *job, Faults *faults);

// Between reading and loading. The job takes all that decides its steps from a stored deck, but for the places of its
// files. `identified` is the same job as it was first loaded, whose checksums serve.
bool job_take_defaults(Job *job, const Job *identified, const char *stored_deck, Faults *faults);

// The resolved deck of a loaded job, with its paths relative to a folder. NULL if memory runs out.
const char *job_deck_from(const Job *job, const char *folder, Arena *arena);
bool job_write_deck(const Job *job, const char *path, Error *error);

// What the result of a loaded job stores: the values used of an array, any other file whole, or nothing if too large.
int64_t stored_input_bytes(const Input *input);

// In the keys that reach at least as far as `reach`, and in the content of the inputs.
Differences job_differences(const Job *job, const Origins *origins, Reach reach);

static inline int job_ranks(const Job *job) { return (int)max_int64(1, setting_integer(job->deck, "ranks")); }

// In every frame, or once, or as a series.
bool job_writes_array(const Job *job, int array);

bool job_wants_timings(const Job *job);

uint64_t job_patch_seed(const Job *job);

// What validation needs to know of the job.
Subject job_subject(const Job *job, int threads, bool (*should_stop)(void));

// Whether the deck is this file, or includes it.
bool job_reads_deck(const Job *job, const char *path);

void job_free(Job *job);
