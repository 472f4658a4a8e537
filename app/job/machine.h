// The hardware that a command runs on, and the back end chosen for it.
#pragma once

#include "app/options.h"
#include "app/ranks/layout.h"
#include "kernels/runtime/ceilings.h"
#include "kernels/runtime/device.h"

typedef struct {
    bool is_measured;
    Ceilings ceilings;
} KnownCeilings;

typedef struct {
    Backend backend;
    int threads;       // for the run and its validation
    bool is_fallback;  // auto found no GPU
    Error why_no_gpu;  // if so
    DeviceInfo device; // on the gpu back end
    int device_index;
    RankLayout ranks;                           // of a job that has several
    double double_cost;                         // of a multiply-add on that device, over one in single precision
    double device_start_seconds;                // that the job waited for the device to open
    KnownCeilings *cpu_ceilings, *gpu_ceilings; // that the jobs of a batch share; may be NULL
    struct KnownBaselines *known_baselines;     // likewise
    const char *job_name;                       // under which this job adds to those
    const struct KnownInputs *known_inputs;     // hashed while the batch was checked; may be NULL
    // May be NULL. If it has a problem, it is the command's only job, with its inputs read, for admission to take over.
    struct Job *loaded_job;
} Machine;

// Of each process that takes steps.
static inline int stepping_threads(const Machine *machine) {
    return machine->ranks.ranks > 1 ? machine->ranks.threads : machine->threads;
}

// Whether this process itself has a GPU open. That of a job with several ranks leaves the GPUs to them.
static inline bool has_own_gpu(const Machine *machine) {
    return machine->backend == BACKEND_GPU && machine->ranks.ranks <= 1;
}

// Opens the GPU if one is to be used. Fails if one was asked for and none can be.
bool machine_open(const Options *options, Machine *machine, Error *error);

// Makes it the GPU that all later calls use.
bool machine_open_device(int index, DeviceInfo *info, Error *error);

// As "NVIDIA H100" or "16 threads of AMD EPYC (avx2)".
void machine_describe(const Machine *machine, char *text, size_t size);
