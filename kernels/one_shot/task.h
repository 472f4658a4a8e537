// What the kernels of a one-shot solver are given, and what they provide. They turn input arrays into result arrays by
// one of several methods. The adapter owns the memory, the copies to and from the GPU, and the repeats of a timing.
#pragma once

#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"

C_LINKAGE_BEGIN

enum { MAX_TASK_INPUTS = 2 };

// A solver lists its methods once, as X(ENUMERATOR, "name", is_deterministic), starting with "auto".
#define METHOD_ENUMERATOR(enumerator, name, is_deterministic) enumerator,

// A solver adds its sizes by making this the first member of a larger struct.
typedef struct {
    bool is_double;
    struct {
        const void *values; // on the host, row-major; NULL if the solver has fewer inputs
        int64_t bytes;
    } inputs[MAX_TASK_INPUTS];
    int64_t result_bytes; // of all result arrays, which lie end to end
} ArrayTask;

// The pointers are to the back end's own memory, and aligned to 64 bytes or more. On the GPU the inputs and the result
// may move between calls of `compute`.
typedef struct {
    const ArrayTask *task;
    int method; // never "auto"
    int threads;
    struct CUstream_st *stream; // a cudaStream_t, on which all the GPU's work goes
    const void *inputs[MAX_TASK_INPUTS];
    void *result;
    void *work;  // zeroed once, before `prepare`
    void *state; // the kernels' own, such as a library's handle
    Label plan;  // for the log; on the GPU it starts as the name of the method
} Workspace;

// A function of a cpu back end that is compiled for each instruction set.
typedef void CpuKernel(const Workspace *space);

// One back end of a solver. All but `compute` may be NULL.
typedef struct {
    // Is also called before any device is open.
    int64_t (*work_bytes)(const ArrayTask *task, int method, int threads);
    bool (*prepare)(Workspace *space, Error *error);
    // Does the whole work once. On the GPU it only enqueues it.
    bool (*compute)(Workspace *space, Error *error);
    void (*release)(Workspace *space); // also after `prepare` has failed
} ArrayKernels;

C_LINKAGE_END
