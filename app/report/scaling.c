// Strong and weak scaling, from the times of the jobs' own runs. Each line of a sweep is measured against its job with
// the fewest ranks.
#include "app/report/scaling.h"

#include "app/job/run_record.h"
#include "app/output/json.h"
#include <string.h>

enum { MAX_CHARTED_LINES = 4 };

typedef struct {
    double ranks, work;  // in site-steps
    double steps, whole; // seconds; the whole job leaves out validation and timing
    double halo_share;
} Cost;

static int64_t ranks_of(const ListedJob *job) {
    return max_int64(1, integer_at(json_object_get(job->summary, "ranks"), "count"));
}

static Cost cost_of(const ListedJob *job) {
    const json_t *phases = json_object_get(job->summary, "phases");
    Cost cost = {.ranks = (double)ranks_of(job),
                 .work = number_at(job->summary, "sites") * number_at(job->summary, "steps"),
                 .steps = number_at(phases, phase_names[PHASE_STEPS]),
                 .halo_share = ranks_of(job) > 1 ? number_at(json_object_get(job->summary, "ranks"), "halo_share") : 0};
    for (Phase phase = 0; !is_overhead(phase); phase++) cost.whole += number_at(phases, phase_names[phase]);
    return cost;
}

typedef struct {
    Chart gain, halos;
    bool is_weak;
    Cost base;
} Scaling;

static void add_point(Chart *chart, Series series, const ListedJob *job, double value) {
    // The legs of a resumed run may have had other numbers of ranks.
    const bool is_resumed = !series.has_no_marks && integer_at(job->summary, "resumed_from") > 0;
    series.is_joined = true;
    chart_point(chart, (Point){.series = chart_series(chart, series),
                               .place = (double)ranks_of(job),
                               .value = value,
                               .job = job->name,
                               .caveat = is_resumed ? "resumed run" : NULL});
    if (is_resumed) chart_remark(chart, "A hollow mark's run was resumed, so its time is the sum of its legs.");
}

// Amdahl's limit is the whole job's speedup if its steps scaled perfectly, and all else took as long as before.
static void add_job(Scaling *scaling, const ListedJob *job) {
    const Cost cost = cost_of(job), base = scaling->base;
    const double more_ranks = cost.ranks / base.ranks, more_work = cost.work / base.work;
    const double unit = scaling->is_weak ? 100 / more_ranks : 1;
    const double limit = base.whole / (base.whole - base.steps + base.steps / more_ranks);
    Chart *gain = &scaling->gain;
    add_point(gain, (Series){.name = "steps", .style = 0}, job, unit * more_work * base.steps / cost.steps);
    add_point(gain, (Series){.name = "whole job", .style = 1}, job, unit * more_work * base.whole / cost.whole);
    add_point(gain, (Series){.name = "ideal", .style = STYLE_BLACK, .is_dashed = true, .has_no_marks = true}, job,
              unit * more_ranks);
    if (!scaling->is_weak)
        add_point(gain, (Series){.name = "Amdahl's limit", .style = 1, .is_dashed = true, .has_no_marks = true}, job,
                  limit);
    add_point(&scaling->halos, (Series){.name = "halos", .style = 2}, job, 100 * cost.halo_share);
}

// More ranks are more hardware only if they bring their own GPUs or cores.
static void describe_hardware(Chart *chart, const ListedJob *first, const ListedJob *last) {
    const int64_t gpus = integer_at(json_object_get(last->summary, "ranks"), "gpus");
    const bool is_on_gpu = strcmp(text_at(last->summary, "backend"), "gpu") == 0;
    const int64_t threads = integer_at(json_object_get(last->summary, "hardware"), "threads");
    chart_remark(chart, format_path("The largest job had %s.", job_hardware(last).text).text);
    if (is_on_gpu && gpus < ranks_of(last))
        chart_remark(chart, "Ranks shared a GPU, so this shows only their overhead.");
    if (!is_on_gpu && threads < integer_at(json_object_get(first->summary, "hardware"), "threads"))
        chart_remark(chart, "The ranks shared out the same cores; --threads gives each a fixed number.");
}

// Returns false if the line's successful jobs do not differ in their ranks.
static bool put_line(Page *page, const char *deck, const char *name, const SweepPoint *points, int64_t count) {
    const ListedJob *first = NULL, *last = NULL;
    for (const SweepPoint *point = points; point < points + count; point++) {
        if (!has_succeeded(point->job)) continue;
        if (!first || ranks_of(point->job) < ranks_of(first)) first = point->job;
        if (!last || ranks_of(point->job) > ranks_of(last)) last = point->job;
    }
    if (first == last) return false;
    const bool is_weak = number_at(first->summary, "sites") != number_at(last->summary, "sites");
    const Path subject = format_path("%s%s%s", deck, points->setting[0] ? "; " : "", points->setting),
               title = format_path("%s scaling: %s", is_weak ? "Weak" : "Strong", subject.text),
               halo_title = format_path("Time on halos: %s", subject.text);
    const ChartAxis ranks = {.label = "ranks", .is_log = true};
    Scaling scaling = {
        .gain = {.kind = CHART_PLOT,
                 .title = title.text,
                 .place = ranks,
                 .value = is_weak ? (ChartAxis){.label = "rate of each rank (% of the first job's)", .has_zero = true}
                                  : (ChartAxis){.label = "speedup over the first job (×)", .is_log = true}},
        .halos = {.kind = CHART_PLOT,
                  .title = halo_title.text,
                  .place = ranks,
                  .value = {.label = "share of the steps' time (%)", .has_zero = true}},
        .is_weak = is_weak,
        .base = cost_of(first)};
    for (const SweepPoint *point = points; point < points + count; point++) {
        if (has_succeeded(point->job)) add_job(&scaling, point->job);
    }
    describe_hardware(&scaling.gain, first, last);
    chart_remark(&scaling.halos, "Packing, unpacking, and waiting for neighbours: the mean over the ranks.");
    page_begin_figures(page);
    gallery_chart(page->gallery, page->out, format_path("scaling.%s.%s", name, is_weak ? "efficiency" : "speedup").text,
                  &scaling.gain);
    gallery_chart(page->gallery, page->out, format_path("scaling.%s.halos", name).text, &scaling.halos);
    page_end_figures(page);
    return true;
}

void put_scaling(Page *page, const char *deck, const SweepView *view) {
    int charted = 0;
    for (int64_t first = 0, end = 0; first < view->count && charted < MAX_CHARTED_LINES; first = end) {
        while (end < view->count && view->points[end].line == view->points[first].line) end++;
        const Path name = charted > 0 ? format_path("%s.%d", deck, charted + 1) : format_path("%s", deck);
        charted += put_line(page, deck, name.text, view->points + first, end - first);
    }
}
