// Shots that are worked on together: by the GPU, or by some of the host's threads.
#pragma once

#include "solvers/survey/couplings.h"
#include "solvers/survey/replay.h"

typedef enum {
    SOURCE_WAVES,   // a wavefield
    RECEIVER_WAVES, // another: the one that is scattered, or that runs back from the receivers
    GATHER,         // [sample][receiver], with SAMPLES_BEFORE and SAMPLES_AFTER more rows
    READINGS,       // [receiver], at one step
    SOURCE_TRACE,   // [sample]
    CORRELATION,    // of the two pressures
    POWER,          // the sum of one pressure's squares
    FRAMES,         // pressures, as [frame][shot]
    CHECKPOINTS,    // wavefields, as [checkpoint][shot]
    BUFFER_COUNT,
} Buffer;

// So that every step has all the samples that it is interpolated from.
enum { SAMPLES_BEFORE = SAMPLE_REACH - 1, SAMPLES_AFTER = 2 * SAMPLE_REACH };

typedef struct {
    Workshop shop;
    const Earth *earth;
    int capacity; // shots
    Replay replay;
    Span buffers[BUFFER_COUNT];
    Coupling source, receivers;
    Taps *taps;           // for each step between two samples
    double *gather_peaks; // by which each shot's recorded traces were divided
    Arena arena;
} Batch;

double batch_bytes(const SurveyProblem *survey, int capacity, Replay replay);

// The workshop is open, and `earth`, `capacity` and `replay` are set.
bool batch_allocate(Batch *batch, Error *error);

// Starts the survey's task on `count` shots. On the GPU it is still running when this returns.
bool batch_run(Batch *batch, int64_t first_shot, int count, Error *error);

// The results of the shot at `place` in the batch, in SI units. Its gather is in the problem's precision, and the
// stacks are indexed as the problem's arrays.
bool batch_collect(const Batch *batch, int place, void *gather, double *const stacks[], Error *error);
