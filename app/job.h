// A job: a deck that has been read, checked and loaded, with everything decided that the run will need.
#pragma once

#include "app/machine.h"
#include "app/registry.h"
#include "solvers/support/files.h"
#include "validation/compare/validate.h"

enum { MOST_INPUTS = 16 };

// An input file up to this size is copied into the result, which can then be validated on its own.
enum { LARGEST_EMBEDDED_INPUT = 32 << 20 };

typedef struct {
    Setting *setting; // its text is the file's path
    int64_t bytes;
    Sha256 sha256;
} Input;

typedef struct {
    Arena arena;
    Setting *deck;
    const Registered *entry;
    Input inputs[MOST_INPUTS];
    int input_count;
    const Problem *problem;
    double load_seconds;

    int64_t frame_every, series_every; // steps
    bool is_in_frames[MOST_ARRAYS];
    Plan plan;
    const char *resolved_deck;
    Sha256 fingerprint; // of the resolved deck, the inputs and the back end
    MemoryNeed memory;  // beyond the loaded problem
    double disk_bytes;
} Job;

// The two halves of preparing a job. Each returns false after reporting at least one fault; a job is
// freed with job_free either way.
//
// Reading is quick: it checks the deck and finds the input files. Loading reads them. It is worth calling
// on a deck with faults, to report more of them.
bool job_read(const char *path, const Options *options, Job *job, Faults *faults);
bool job_load(Job *job, Backend backend, Faults *faults);

// Reading, for the resolved deck of a result. Its input files need not exist yet.
bool job_read_stored(const char *text, const char *result_path, Job *job, Faults *faults);

// Fails with the bytes needed and free.
bool job_fits(const Job *job, const char *output_folder, Error *error);

// In every frame, or once, or as a series.
bool job_writes_array(const Job *job, int array);

bool job_wants_timings(const Job *job);

// What validation needs to know of the job.
Subject job_subject(const Job *job, int threads, bool (*should_stop)(void));

// Whether the deck is this file, or includes it.
bool job_reads_deck(const Job *job, const char *path);

void job_free(Job *job);

// The deck's file name without ".cfg".
Path job_name(const char *deck_path);

// The first multiple of `every` after `step`, or the last step. With `every` 0, always the last.
int64_t next_due(int64_t step, int64_t every, int64_t step_count);

// How many times that happens in a run, the first step included.
int64_t count_due(int64_t every, int64_t step_count);
