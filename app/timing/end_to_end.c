// Comparing whole jobs: the GPU's as it was measured, and the CPU's as its samples predict.
#include "app/timing/speedup.h"

#include "app/output/tables.h"

// `deficit` is the time by which the GPU loses.
static BreakEven find_break_even(Workload workload, const RunRecord *record, const Timings *timings, double deficit) {
    const Rate *cpu = &timings->rates[RATE_CPU_ALL_CORES], *gpu = &timings->rates[RATE_GPU];
    BreakEven point = {.steps = NAN, .sites = NAN, .seconds = NAN};
    if (!(deficit > 0)) return point;
    if (workload.is_one_shot) { // all but opening the device and planning is taken to grow with the size
        const double fixed = workload.opening_seconds + record->seconds[PHASE_PLANNING],
                     growth = fixed / (fixed - deficit);
        if (fixed > deficit) point.sites = ceil(growth * workload.sites), point.seconds = growth * timings->cpu_seconds;
        return point;
    }
    // A longer run has as many frames, and observes as often.
    const double on_gpu = workload.sites / gpu->rate.median + record->seconds[PHASE_OBSERVE] / workload.steps,
                 on_cpu = workload.sites / cpu->rate.median +
                          (double)record->observations * cpu->observe_seconds / workload.steps;
    if (!(on_cpu > on_gpu)) return point;
    const double more_steps = deficit / (on_cpu - on_gpu);
    point.steps = ceil(workload.steps + more_steps), point.seconds = timings->gpu_seconds + more_steps * on_gpu;
    return point;
}

void derive_speedup(Workload workload, const RunRecord *record, Timings *timings) {
    const Rate *cpu = &timings->rates[RATE_CPU_ALL_CORES], *gpu = &timings->rates[RATE_GPU];
    timings->has_speedup = cpu->is_measured && gpu->is_measured;
    if (!timings->has_speedup) return;
    timings->compute = estimate_ratio(gpu->rate, cpu->rate);

    // Only the last stage was timed. In the others the CPU is credited with that stage's rate, or with its ratio to
    // the GPU, whichever makes it faster.
    const double work =
        workload.sites * workload.steps - fmax(0, record->earlier_work - record->earlier_seconds * gpu->rate.median);

    // The CPU is credited with writing behind its steps, and for free. Only the last frame, or tile, cannot be hidden.
    const double *seconds = record->seconds,
                 last_frame = record->disk_seconds / (double)max_int64(workload.frames, record->profile.tile_count);
    const double fixed = seconds[PHASE_LOAD] + seconds[PHASE_CHECKPOINT] + last_frame,
                 hidden = record->disk_seconds - last_frame;
    const double overhead = cpu->start_seconds + (double)record->observations * cpu->observe_seconds +
                            (double)workload.frames * cpu->frame_seconds;
    timings->gpu_seconds = own_seconds(record);
    timings->cpu_seconds = fixed + fmax(hidden, overhead + work / cpu->rate.median);
    timings->end_to_end =
        (Estimate){.median = timings->cpu_seconds / timings->gpu_seconds,
                   .low = (fixed + fmax(hidden, overhead + work / cpu->rate.high)) / timings->gpu_seconds,
                   .high = (fixed + fmax(hidden, overhead + work / cpu->rate.low)) / timings->gpu_seconds};
    if (isnan(cpu->rate.low)) timings->end_to_end.low = timings->end_to_end.high = NAN; // fmax passes over a NaN
    timings->amdahl_limit = timings->cpu_seconds / (fixed + hidden);
    timings->break_even = find_break_even(workload, record, timings, timings->gpu_seconds - timings->cpu_seconds);
}

Path describe_break_even(BreakEven point, bool has_faster_steps) {
    if (isnan(point.seconds))
        return format_path(has_faster_steps
                               ? "at this size, transfers and output cost the GPU more than its arithmetic saves"
                               : "at this size the CPU's steps are as fast, so no length of run would gain");
    const bool has_steps = !isnan(point.steps);
    const double value = has_steps ? point.steps : point.sites, unit = pow(10, fmax(0, floor(log10(value)) - 1));
    return format_path("the GPU would break even at about %.0f %s, a job of %s", unit * ceil(value / unit),
                       has_steps ? "steps" : "elements", format_duration(point.seconds).text);
}
