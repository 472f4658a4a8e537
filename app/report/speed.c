// The charts that have a row for each job: speedups, rates and phases.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 40 };

typedef struct {
    const ListedJob *job;
    double figure;
} Ranked;

typedef struct {
    const ListedJob *jobs[MAX_ROWS];
    int64_t count;
} Rows;

static int by_figure(const void *a, const void *b) {
    const Ranked *x = a, *y = b;
    return x->figure != y->figure ? (x->figure < y->figure ? 1 : -1) : (int)(x->job->number - y->job->number);
}

// The jobs that have the figure. Of too many, a fair sample: both extremes, and even ranks between.
static Rows choose_rows(const JobList *jobs, double (*figure_of)(const ListedJob *job), const char *figure_name,
                        Chart *chart) {
    Rows rows = {.count = 0};
    Ranked *ranked = ARENA_NEW(&chart->arena, Ranked, jobs->shown_count);
    int64_t count = 0;
    for (int64_t k = 0; ranked && k < jobs->shown_count; k++) {
        const double figure = figure_of(jobs->shown[k]);
        if (figure > 0) ranked[count++] = (Ranked){jobs->shown[k], figure};
    }
    if (count > MAX_ROWS) {
        qsort(ranked, (size_t)count, sizeof *ranked, by_figure);
        chart_remark(chart,
                     format_path("These are %d of %" PRId64 " jobs, evenly spaced by rank from the highest %s to "
                                 "the lowest.",
                                 MAX_ROWS, count, figure_name)
                         .text);
    }
    for (; rows.count < min_int64(count, MAX_ROWS); rows.count++)
        rows.jobs[rows.count] = ranked[count > MAX_ROWS ? rows.count * (count - 1) / (MAX_ROWS - 1) : rows.count].job;
    return rows;
}

static void add_estimate(Chart *chart, Series series, double row, Estimate estimate, const ListedJob *job, int which) {
    if (!(estimate.median > 0)) return;
    const json_t *rate = job_timing(job, which);
    Label caveat = job_caveat(job);
    if (json_is_true(json_object_get(rate, "on_patch")))
        text_append(caveat.text, sizeof caveat, "%sextrapolated from a patch", caveat.text[0] ? "; " : "");
    if (json_is_true(json_object_get(rate, "part_of_cycle")))
        text_append(caveat.text, sizeof caveat, "%sshort samples", caveat.text[0] ? "; " : "");
    if (isnan(estimate.low)) text_append(caveat.text, sizeof caveat, "%sno interval", caveat.text[0] ? "; " : "");
    chart_point(chart, (Point){chart_series(chart, series), row, estimate.median, estimate.low, estimate.high,
                               job->name, caveat.text});
    if (!isnan(estimate.low)) chart_remark(chart, "Bars are 95% intervals, and may be narrower than their marks.");
    if (caveat.text[0])
        chart_remark(chart, "A hollow mark has the caveat on its right, is extrapolated from a patch or short samples, "
                            "or has too few samples for an interval.");
}

static double add_row(Chart *chart, const ListedJob *job, const char *figures) {
    const Label caveat = job_caveat(job);
    return chart_row(chart, job->name, format_path(caveat.text[0] ? "%s (%s)" : "%s%s", figures, caveat.text).text);
}

static double compute_speedup(const ListedJob *job) { return job_speedup(job, "compute").median; }

static void add_speedups(Chart *chart, const ListedJob *job) {
    const Estimate compute = job_speedup(job, "compute"), end_to_end = job_speedup(job, "end_to_end");
    const double row = add_row(
        chart, job, format_path("%s, %s", times_text(compute.median).text, times_text(end_to_end.median).text).text);
    add_estimate(chart, (Series){"over CPU, best threads: compute", 0}, row, compute, job, TIMED_ALL_CORES);
    add_estimate(chart, (Series){"over CPU, best threads: end to end", 1}, row, end_to_end, job, TIMED_ALL_CORES);
    for (int which = TIMED_ALL_CORES + 1; which < TIMED_COUNT; which++) {
        const Path name = format_path("over %s", timed_name(job, which).text);
        add_estimate(chart, (Series){name.text, timed[which].style}, row,
                     estimate_ratio(job_rate(job, TIMED_GPU), job_rate(job, which)), job, which);
    }
}

// Each reason once, with the number of its jobs.
static void put_reasons(Page *page) {
    json_t *counts = json_object();
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const ListedJob *job = page->jobs->shown[k];
        const char *reason = has_succeeded(job) ? text_at(job->summary, "no_speedup_because")
                             : has_failed(job)  ? "the job did not succeed"
                                                : "the job has not ended";
        if (reason[0]) counts = with_member(counts, reason, json_integer(integer_at(counts, reason) + 1));
    }
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const int64_t count = json_integer_value(json_object_iter_value(at));
        markup(page->out, "<p>No speedup for %" PRId64 " job%s: %s.</p>\n", count, count == 1 ? "" : "s",
               json_object_iter_key(at));
    }
    json_decref(counts);
}

static void put_break_evens(Page *page, const Rows *rows) {
    int count = 0;
    for (int64_t k = 0; k < rows->count; k++) {
        const ListedJob *job = rows->jobs[k];
        const Path verdict = job_break_even(job);
        if (!verdict.text[0]) continue;
        if (count++ == 0)
            fputs("<table><caption>Jobs too short or too small to gain</caption><thead><tr><th>job<th class='n'>steps"
                  "<th class='n'>end to end<th>at the measured rates</thead>\n",
                  page->out);
        fputs("<tr><td>", page->out);
        page_job_link(page, job);
        markup(page->out, "<td class='n'>%" PRId64 "<td class='n'>%s<td>%s\n", integer_at(job->summary, "steps"),
               times_text(job_speedup(job, "end_to_end").median).text, verdict.text);
    }
    if (count > 0) fputs("</table>\n", page->out);
}

void put_speedups(Page *page) {
    page_section(page, "speedup", "Speedup");
    Chart chart = {CHART_DOTS, "Speedup of the GPU by baseline", {"job"}, {"speedup (×)", .is_log = true}, .guide = 1};
    chart_remark(&chart, "The figures are over the CPU's best thread count: compute, then end to end.");
    const Rows rows = choose_rows(page->jobs, compute_speedup, "compute speedup", &chart);
    for (int64_t k = 0; k < rows.count; k++) add_speedups(&chart, rows.jobs[k]);
    if (rows.count > 0)
        fputs("<p>The fair figure is over the tuned CPU code on the number of threads that measured fastest, with the "
              "same work and precision. End to "
              "end also counts start-up, transfers and output on both sides, and extrapolates the CPU's steps from "
              "its rate. The weaker baselines are compute only.</p>\n",
              page->out);
    gallery_chart(page->gallery, page->out, "speedup", &chart);
    put_break_evens(page, &rows);
    put_reasons(page);
}

static double timed_rate(const ListedJob *job) {
    const double on_gpu = job_rate(job, TIMED_GPU).median;
    return isnan(on_gpu) ? job_rate(job, TIMED_ALL_CORES).median : on_gpu;
}

void put_rates(Page *page) {
    Chart chart = {CHART_DOTS, "Rate by back end", {"job"}, {"rate (in the unit of each job)", .is_log = true}};
    const Rows rows = choose_rows(page->jobs, timed_rate, "rate", &chart);
    for (int64_t k = 0; k < rows.count; k++) {
        const ListedJob *job = rows.jobs[k];
        const double row = add_row(&chart, job, text_at(job->summary, "rate_unit"));
        for (int which = 0; which < TIMED_COUNT; which++)
            add_estimate(&chart, (Series){timed_name(job, which).text, timed[which].style}, row, job_rate(job, which),
                         job, which);
    }
    if (rows.count > 0) page_section(page, "rates", "Rates");
    gallery_chart(page->gallery, page->out, "rates", &chart);
}

static double phase_seconds(const ListedJob *job, Phase phase) {
    const bool is_own = !is_overhead(phase) && has_succeeded(job);
    return is_own ? fmax(0, number_at(json_object_get(job->summary, "phases"), phase_names[phase])) : 0;
}

static double job_seconds(const ListedJob *job) {
    double sum = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) sum += phase_seconds(job, phase);
    return sum;
}

void put_phases(Page *page) {
    static const int styles[PHASE_COUNT] = {[PHASE_LOAD] = 6,  [PHASE_START] = 4,     [PHASE_PLANNING] = 7,
                                            [PHASE_STEPS] = 0, [PHASE_OBSERVE] = 5,   [PHASE_TRANSFER] = 2,
                                            [PHASE_WRITE] = 1, [PHASE_CHECKPOINT] = 3};
    Chart chart = {CHART_STACKS, "Time by phase", {"job"}, {"share of the job's time (%)"}};
    chart_remark(&chart, "Validation and timing are left out.");
    const Rows rows = choose_rows(page->jobs, job_seconds, "time", &chart);
    for (int64_t k = 0; k < rows.count; k++) {
        const ListedJob *job = rows.jobs[k];
        const double total = job_seconds(job);
        const double row = chart_row(
            &chart, job->name, format_path("%s, %s", seconds_text(total).text, text_at(job->summary, "backend")).text);
        for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
            if (is_overhead(phase)) continue;
            chart_point(&chart, (Point){chart_series(&chart, (Series){phase_names[phase], styles[phase]}), row,
                                        100 * phase_seconds(job, phase) / total, .job = job->name});
        }
    }
    if (rows.count > 0) page_section(page, "phases", "Phases");
    gallery_chart(page->gallery, page->out, "phases", &chart);
}
