// The rates of all back ends on one job, and what follows from them. docs/speedup.md has the method.
#pragma once

#include "app/timing/baseline.h"
#include "app/timing/rate_kind.h"
#include "app/timing/roofline.h"
#include "app/timing/variants.h"

// The job at which the GPU's end-to-end time would equal the CPU's. Each figure is NaN if there is none.
typedef struct {
    double steps; // at the same size
    double sites; // of a one-shot job, which has no steps to add
    double seconds;
} BreakEven;

typedef struct {
    Rate rates[RATE_COUNT]; // RATE_CPU_ALL_CORES is the baseline, which may leave cores unused
    ThreadSearch thread_search;
    Roofline cpu_roofline, gpu_roofline;
    Rate narrow_rate; // the GPU's in faster_precision(), if there is one

    bool has_speedup;
    Estimate compute, end_to_end; // gpu over the baseline
    double gpu_seconds;           // measured: the job's wall time, less validation, timing and waiting for other jobs
    double cpu_seconds;           // the same, extrapolated from the cpu's samples
    double amdahl_limit;          // the end-to-end speedup of a GPU that took no time at all
    BreakEven break_even;         // if the GPU loses end to end

    Flags flags;

    int variant_count;
    VariantResult variants[MAX_VARIANTS];
} Timings;

// The GPU's rate in faster_precision() over that in double. NaN unless both were measured.
static inline double precision_gain(const Timings *timings) {
    return timings->narrow_rate.is_measured ? timings->narrow_rate.rate.median / timings->rates[RATE_GPU].rate.median
                                            : NAN;
}

// The GPU is timed only if the job ran on it: there is no speedup without a result behind it.
void measure_timings(const Job *job, const Machine *machine, const RunRecord *record, Log *log, Timings *timings);

// What the end-to-end comparison needs to know of a job, beside its record.
typedef struct {
    double sites, steps; // idle steps are left out
    int64_t frames;      // how many times arrays are written
    bool is_one_shot;
    double opening_seconds; // that the job waited for the device
} Workload;

// The arithmetic alone, from measured rates.
void derive_speedup(Workload workload, const RunRecord *record, Timings *timings);

// A sentence for the log and the report of a job on which the GPU loses.
Path describe_break_even(BreakEven point, bool has_faster_steps);
