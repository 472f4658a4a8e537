// The back end and the GPUs of a batch, and which job may start where.
#pragma once

#include "app/job/input_hashes.h"

enum { MAX_DEVICES = 64, MAX_SMALL_JOBS = 16 }; // the second: that step at once on one device

typedef struct {
    int index; // as CUDA numbers it
    double free_bytes;
    int multiprocessors;
    KnownCeilings ceilings;
} UsableDevice;

// In memory that the batch's processes share.
typedef struct {
    Backend backend;
    bool is_fallback;
    Error why_no_gpu;
    bool has_shared_workers; // whose jobs are threads; see workers.h
    bool has_ranks;          // a job has several, so all run one at a time, each in a process of its own
    bool can_overlap_jobs;   // in such a worker, which needs a thread-safe HDF5
    double host_bytes;       // free
    KnownCeilings cpu_ceilings;
    KnownInputs known_inputs; // constant once the jobs are checked
    int device_count;         // 0 unless the back end is gpu
    UsableDevice devices[MAX_DEVICES];
} BatchHardware;

// Tries every visible GPU, or the one that the options name, and leaves the largest open. It uses CUDA, so it belongs
// in a child process.
bool hardware_probe(const Options *options, BatchHardware *hardware, Machine *largest, Error *error);

// On any hardware.
int most_jobs_at_once(const Options *options);

// `device` is a place in the hardware's list; any will do without a GPU.
bool hardware_open(BatchHardware *hardware, int device, int threads, Machine *machine, Error *error);

// What a job takes of the machine.
typedef struct {
    int device;
    double host_bytes, device_bytes;
    bool is_off_device; // it has only its validation, timing and files left
    int most_together;  // on its device, itself included; 0 for no limit
} Occupant;

// The share of a device that a job of this size keeps busy, from 1 / MAX_SMALL_JOBS to 1 for a job that is not small.
double hardware_load(const BatchHardware *hardware, int device, double device_bytes);

// The least busy device with room for the job beside those that run, or -1 if it has to wait. A job that fits nowhere
// even alone is let through, to be refused with the figures. `jobs` is the number at once that the user asked for, or 0
// to go by their sizes.
int hardware_place(const BatchHardware *hardware, int jobs, const Occupant running[], int running_count, Occupant job);
