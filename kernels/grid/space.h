// Where a grid solver's fields live and its kernels run: the host's memory and threads, or the GPU's.
#pragma once

#include "kernels/grid/link.h"

C_LINKAGE_BEGIN

// `runs` runs of `run_bytes` each. The pitches are the bytes from the start of one run to the next.
typedef struct {
    void *to;
    int64_t to_pitch;
    const void *from;
    int64_t from_pitch;
    int64_t run_bytes, runs;
} StridedCopy;

// Steps that a space can run, or record as a CUDA graph. See StepContext for `replay_shift`.
typedef struct {
    bool (*enqueue)(void *owner, int64_t step, int64_t end, const int64_t *replay_shift, Error *error);
    void *owner;
    int64_t cells;  // that one kernel covers
    bool has_links; // its steps wait for other ranks, so they cannot be recorded
} StepSource;

// Kernels and copies take effect in the order of their calls.
typedef struct {
    bool is_gpu;
    // Gives the stream on which kernels are to be launched, if it has one. Returns NULL on failure.
    void *(*create)(int threads, void **stream, Error *error);
    // Zeroed, and freed with the space. Blocks that are used together should differ in `index`, so that they fall in
    // different cache sets. Returns NULL on failure.
    void *(*allocate)(void *space, int64_t bytes, int index, Error *error);
    bool (*free_bytes)(double *bytes, Error *error);
    // These two copy within the space, or between it and the host. The second is faster for large copies to or from the
    // host.
    bool (*enqueue_copy)(void *space, StridedCopy copy, Error *error);
    bool (*copy_and_wait)(void *space, StridedCopy copy, Error *error);
    // Many independent copies of whole rows within the space, for the cost of one launch.
    bool (*enqueue_planes)(void *space, const StridedCopy *copies, int count, Error *error);
    // Adds the time, in nanoseconds and with this sign, to a number in the space.
    bool (*enqueue_stamp)(void *space, int64_t *total, int sign, Error *error);
    // Every call must give the same source.
    bool (*enqueue_steps)(void *space, StepSource source, int64_t step, int64_t end, Error *error);
    bool (*wait)(void *space, Error *error);
    void (*destroy)(void *space); // which may be NULL
    const LinkKind *link;
} GridSpace;

extern const GridSpace cpu_space;

// NULL in a build without CUDA.
const GridSpace *gpu_space(void);

C_LINKAGE_END
