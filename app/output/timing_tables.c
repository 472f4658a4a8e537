// The rates, speedups, variants and phases of a finished job, as text for people.
#include "app/output/tables.h"

#include "app/timing/precision_gain.h"
#include "solvers/io/text/text.h"

static Label rate_interval(const Rate *rate) {
    Label label = {""};
    if (isnan(rate->rate.low)) {
        text_append(label.text, sizeof label.text, "(%d sample%s)", rate->samples, rate->samples == 1 ? "" : "s");
    } else {
        text_append(label.text, sizeof label.text, "%s to %s", format_quantity(rate->rate.low).text,
                    format_quantity(rate->rate.high).text);
    }
    return label;
}

static void print_rate(Log *log, const char *name, const Rate *rate, const Roofline *roofline, const Problem *problem) {
    if (!rate->is_measured) {
        if (rate->why_not.message[0]) log_line(log, "    %-20s not timed: %s", name, rate->why_not.message);
        return;
    }
    const Label pace = format_ns_per_day(nanoseconds_per_day(problem, problem->step_count, rate->rate.median));
    char note[200] = "";
    if (rate->is_on_patch) text_append(note, sizeof note, "extrapolated from a patch");
    if (rate->is_part_of_cycle) text_append(note, sizeof note, "extrapolated from short samples, so it may be high");
    if (roofline && roofline->is_measured) {
        const Limit limit =
            find_limit(roofline->bandwidth_share, roofline->arithmetic_share, step_seconds(rate, problem));
        text_append(note, sizeof note, "%s of bandwidth, %s of arithmetic; %s",
                    format_percent(roofline->bandwidth_share).text, format_percent(roofline->arithmetic_share).text,
                    describe_limit(limit, rate->options.backend == BACKEND_GPU));
    }
    log_line(log, "    %-20s %8s  %-*s%s%s%s", name, format_quantity(rate->rate.median).text,
             note[0] || pace.text[0] ? 19 : 0, rate_interval(rate).text, pace.text, pace.text[0] && note[0] ? "; " : "",
             note);
}

static void print_variants(Log *log, const Outcome *outcome) {
    const Timings *timings = &outcome->timings;
    if (timings->variant_count == 0) {
        if (setting_integer(outcome->job->deck, "speedup.variants"))
            log_line(log, "  variants not compared: %s",
                     job_ranks(outcome->job) > 1 ? "that takes one rank" : "they exist only on the gpu back end");
        return;
    }
    log_line(log, "  %-16s %10s %8s %11s %7s   %-19s   spread over %d runs", "variant", "per step", "rate", "bandwidth",
             "of copy", "error", VARIANT_RUNS);
    log_line(log, "  %-56s   %-9s %-9s   %-9s %s", "", "arrays", "totals", "arrays", "totals");
    for (const VariantResult *result = timings->variants; result < timings->variants + timings->variant_count;
         result++) {
        if (!result->rate.is_measured) {
            log_line(log, "    %-14s not run: %s", result->variant->name, result->rate.why_not.message);
            continue;
        }
        const Rate *rate = &result->rate;
        const double seconds = step_seconds(rate, outcome->job->problem);
        log_line(log, "    %-14s %10s %8s %9s/s %7s   %-9s %-9s   %-9s %s", result->variant->name,
                 format_duration(seconds).text, format_quantity(rate->rate.median).text,
                 format_bytes(rate->profile.bytes_per_step / seconds).text,
                 format_percent(bandwidth_share(rate, outcome->job->problem, &timings->gpu_roofline)).text,
                 format_figure("", 2, result->error.arrays).text, format_figure("", 2, result->error.totals).text,
                 format_figure("", 2, result->spread.arrays).text, format_figure("", 2, result->spread.totals).text);
    }
}

static void print_speedup(Log *log, const Outcome *outcome) {
    const Timings *timings = &outcome->timings;
    if (why_no_speedup(outcome)) {
        log_line(log, "  no speedup: %s", why_no_speedup(outcome));
        return;
    }
    log_line(log, "  speedup over the cpu at its best thread count%s",
             outcome->status == STATUS_UNVALIDATED ? " (UNVALIDATED)"
             : outcome->status == STATUS_INEXACT   ? " (INEXACT)"
                                                   : "");
    const RankLayout *layout = &outcome->machine->ranks;
    if (layout->ranks > 1)
        log_line(log, "    %d GPU%s against %d of %d cores, on %d node%s", layout->gpus, layout->gpus == 1 ? "" : "s",
                 layout->ranks * timings->rates[RATE_CPU_ALL_CORES].options.threads, layout->ranks * layout->cores,
                 layout->nodes, layout->nodes == 1 ? "" : "s");
    const Estimate compute = timings->compute;
    log_line(log, "    %-20s %8s  %s", "compute", format_times(compute.median).text,
             isnan(compute.low)
                 ? "(no interval)"
                 : format_path("%s to %s", format_times(compute.low).text, format_times(compute.high).text).text);
    log_line(log, "    %-20s %8s  %s against %s (extrapolated); loading and writing cap it at %s", "end to end",
             format_times(timings->end_to_end.median).text, format_duration(timings->gpu_seconds).text,
             format_duration(timings->cpu_seconds).text, format_times(timings->amdahl_limit).text);
    if (timings->end_to_end.median < 1)
        log_line(log, "    %s", describe_break_even(timings->break_even, compute.median > 1).text);
}

static void print_phases(Log *log, const RunRecord *record) {
    double total = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) total += record->seconds[phase];
    char line[400] = "";
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        log_detail(log, "  phase %-18s %s", phase_names[phase], format_duration(record->seconds[phase]).text);
        if (record->seconds[phase] < 0.01 * total && phase != PHASE_STEPS) continue;
        text_append(line, sizeof line, "%s%s %s", line[0] ? ", " : "", phase_names[phase],
                    format_duration(record->seconds[phase]).text);
    }
    for (int k = 0; k < record->profile.phase_count; k++) {
        log_detail(log, "  within steps: %s %s", record->profile.phases[k].name,
                   format_duration(record->profile.phases[k].seconds).text);
    }
    log_line(log, "  time: %s", line);
}

static void print_rates(Log *log, const Outcome *outcome) {
    const Timings *timings = &outcome->timings;
    const Problem *problem = outcome->job->problem;
    const Rate *rates = timings->rates, *best = &rates[RATE_CPU_ALL_CORES], *extra = &rates[RATE_CPU_EXTRA];
    const ThreadSearch *search = &timings->thread_search;
    log_line(log, "  %-22s %8s  95%% interval", headline_of(outcome).rate_unit, "median");
    print_rate(log, "reference, 1 core", &rates[RATE_REFERENCE], NULL, problem);
    print_rate(log, "cpu, 1 core", &rates[RATE_CPU_ONE_CORE], NULL, problem);
    const RankLayout *layout = &outcome->machine->ranks;
    const bool is_split = layout->ranks > 1;
    const Path cpu = is_split ? format_path("cpu, %d ranks of %d", layout->ranks, best->options.threads)
                              : format_path("cpu, %d of %d cores", best->options.threads, host_core_count());
    print_rate(log, cpu.text, best, &timings->cpu_roofline, problem);
    for (int k = 0; k < search->count; k++)
        log_detail(log, "      tried on %d: %s", search->trials[k].threads,
                   format_quantity(search->trials[k].rate).text);
    print_rate(log, format_path("cpu, extra, on %d", extra->options.threads).text, extra, NULL, problem);
    print_rate(log, is_split ? format_path("gpu, %d ranks", layout->ranks).text : "gpu", &rates[RATE_GPU],
               &timings->gpu_roofline, problem);
}

static void print_precision_gain(Log *log, const Outcome *outcome) {
    const Precision faster = faster_precision(outcome->job, outcome->machine);
    const char *why_untimed = outcome->timings.narrow_rate.why_not.message;
    if (faster == PRECISION_DOUBLE) return;
    log_line(log, "  %s",
             describe_precision_gain(precision_names[faster], outcome->machine->double_cost,
                                     precision_gain(&outcome->timings))
                 .text);
    if (why_untimed[0]) log_line(log, "    not timed: %s", why_untimed);
}

void print_timings(Log *log, const Outcome *outcome) {
    const Timings *timings = &outcome->timings;
    if (outcome->has_timings) print_rates(log, outcome);
    print_speedup(log, outcome);
    print_precision_gain(log, outcome);
    for (int k = 0; k < timings->flags.count; k++) log_line(log, "  timing flagged, %s", timings->flags.list[k].text);
    if (outcome->has_timings) print_variants(log, outcome);
    print_phases(log, &outcome->record);
    if (job_ranks(outcome->job) > 1 && !isnan(halo_share(&outcome->record)))
        log_line(log, "  halos took %s of the steps' time", format_percent(halo_share(&outcome->record)).text);
}
