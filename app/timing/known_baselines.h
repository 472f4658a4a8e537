// The CPU's rates that a command has measured, so that a sweep on the GPU times them once for jobs of one shape.
//
// Two jobs have one shape if they come from one deck, agree in all keys but seeds, lengths, files and real numbers, and
// their steps take the same arithmetic and memory traffic to within 3%. So a sweep over temperature has one shape, and
// one over a cutoff or a density has several.
#pragma once

#include "app/timing/baseline.h"
#include "app/timing/rate_kind.h"

typedef struct {
    Rate rates[RATE_COUNT]; // all but the GPU's
    ThreadSearch search;
    Flags flags; // that came with them
} CpuRates;

typedef struct {
    _Atomic bool is_written;
    Sha256 keys;
    double operations_per_step, bytes_per_step;
    Label job; // that measured them
    CpuRates cpu;
} KnownBaseline;

// In memory that the batch's processes share, and zeroed but for `capacity`.
typedef struct KnownBaselines {
    int capacity;
    _Atomic int count; // may exceed it
    KnownBaseline list[];
} KnownBaselines;

// False if no job of this shape has been timed. The flags then include one that names the job which was.
bool recall_baseline(const KnownBaselines *known, const Job *job, const Profile *profile, CpuRates *cpu);

// Those of a busy moment are not kept.
void remember_baseline(KnownBaselines *known, const Job *job, const Profile *profile, const char *job_name,
                       const CpuRates *cpu);
