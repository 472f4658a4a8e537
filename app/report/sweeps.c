// Rate, speedup and averages against each swept key.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "app/report/replicas.h"
#include "app/report/scaling.h"
#include "app/report/sweep_chart.h"
#include <string.h>

enum { MAX_VIEWS = 40, MAX_OPEN_CROSSOVERS = 8 };

static Quantity timed_quantity(const ListedJob *job, Label name, Estimate estimate) {
    if (!(estimate.median > 0)) estimate.median = NAN;
    return (Quantity){name, estimate, job_caveat(job),
                      isnan(estimate.low) ? "A mark of a run is one measurement." : "Bars are 95% intervals.",
                      "A hollow mark has a label or a timing flag."};
}

// A job that was not timed still has the rate of its own run.
static Quantity rate_of(const ListedJob *job, int which, const char *subject) {
    (void)subject;
    if (json_object_get(job->summary, "rates") || !has_succeeded(job))
        return timed_quantity(job, timed_name(job, which), job_rate(job, which));
    const char *backend = text_at(job->summary, "backend");
    const bool is_own = (which == TIMED_GPU) == (strcmp(backend, "gpu") == 0);
    Label name;
    snprintf(name.text, sizeof name, "%s run", backend);
    return timed_quantity(job, name, (Estimate){is_own ? number_at(job->summary, "rate") : NAN, NAN, NAN});
}

static Quantity speedup_of(const ListedJob *job, int which, const char *subject) {
    (void)subject;
    return timed_quantity(job, which ? (Label){"end to end"} : (Label){"compute"},
                          job_speedup(job, which ? "end_to_end" : "compute"));
}

static Quantity average_of(const ListedJob *job, int which, const char *subject) {
    (void)which;
    const json_t *average = json_object_get(averages_of(job), subject);
    const double mean = number_at(average, "mean"), error = number_at(average, "error");
    Quantity quantity = {{"mean"},
                         {mean, mean - error, mean + error},
                         .remark = json_object_get(average, "replicas")
                                       ? "Marks are means over seeds, and bars their standard errors."
                                       : "Bars are one standard error.",
                         .caveat_remark = "A hollow mark's average has a warning."};
    snprintf(quantity.caveat.text, sizeof quantity.caveat, "%s", text_at(average, "warning"));
    return quantity;
}

// They are many, so they start folded away.
static void put_averages(Page *page, const char *deck, const char *subject, const SweepView *view) {
    json_t *averages = NULL;
    for (int64_t k = 0; !averages && k < view->count; k++) averages = averages_of(view->points[k].job);
    if (!averages) return;
    markup(page->out, "<details><summary>%s against %s: %s</summary>\n", subject, view->key, deck);
    page_begin_figures(page);
    for (void *at = json_object_iter(averages); at; at = json_object_iter_next(averages, at)) {
        const char *name = json_object_iter_key(at), *unit = text_at(json_object_iter_value(at), "unit");
        const Path title = format_path("%s against %s: %s", name, view->key, deck),
                   label = format_path(unit[0] ? "%s (%s)" : "%s", name, unit);
        Chart chart = {.title = title.text, .value = {label.text}};
        put_sweep_chart(page, view, format_path("sweep.%s.%s.mean.%s", deck, view->key, name).text,
                        (Quantities){average_of, 1, name}, &chart);
    }
    page_end_figures(page);
    fputs("</details>\n", page->out);
}

static void put_crossovers(Page *page, const SweepView *view) {
    int count = 0;
    for (int64_t first = 0, end = 0; view->axis == ALONG_NUMBERS && first < view->count; first = end) {
        while (end < view->count && view->points[end].line == view->points[first].line) end++;
        const Path compute = describe_crossover(view->points + first, end - first, "compute"),
                   end_to_end = describe_crossover(view->points + first, end - first, "end_to_end");
        if (!compute.text[0]) continue;
        if (count == MAX_OPEN_CROSSOVERS) fputs("</table><details><summary>More settings</summary>", page->out);
        if (count == 0 || count == MAX_OPEN_CROSSOVERS)
            markup(page->out,
                   "<table class='crossovers'><thead><tr><th>crossover in %s<th>compute<th>end to end</thead>\n",
                   view->axis_label);
        const char *setting = view->points[first].setting;
        markup(page->out, "<tr><td>%s<td>%s<td>%s\n", setting[0] ? setting : "all jobs", compute.text, end_to_end.text);
        count++;
    }
    if (count > 0) fputs(count > MAX_OPEN_CROSSOVERS ? "</table></details>\n" : "</table>\n", page->out);
}

static const char *common_unit(const SweepView *view) {
    const char *unit = "";
    for (const SweepPoint *point = view->points; point < view->points + view->count; point++) {
        const char *own = text_at(point->job->summary, "rate_unit");
        if (own[0] && unit[0] && strcmp(own, unit) != 0) return "the unit of each job";
        if (own[0]) unit = own;
    }
    return unit;
}

static void put_view(Page *page, const char *deck, const SweepView *view) {
    if (view->axis == ALONG_LABELS && !view->companions[0]) return; // a seed alone does not change the speed
    const Path rate_title = format_path("Rate against %s: %s", view->key, deck),
               speedup_title = format_path("Speedup against %s: %s", view->key, deck),
               rate_label = format_path("rate (%s)", common_unit(view));
    Chart rates = {.title = rate_title.text, .value = {rate_label.text, .has_zero = true}},
          speedups = {.title = speedup_title.text,
                      .value = {"speedup over the CPU (×)", .is_log = true, .has_zero = true},
                      .guide = 1};
    page_begin_figures(page);
    put_sweep_chart(page, view, format_path("sweep.%s.%s.rate", deck, view->key).text, (Quantities){rate_of, 2},
                    &rates);
    put_sweep_chart(page, view, format_path("sweep.%s.%s.speedup", deck, view->key).text, (Quantities){speedup_of, 2},
                    &speedups);
    page_end_figures(page);
    put_crossovers(page, view);
}

// Against any other key than a seed, the averages are those of the pooled replicas, if there are any.
static void put_sweep(Page *page, const char *deck, ListedJob *const *jobs, int64_t count, int *view_total) {
    Error *failure = &page->gallery->failure;
    Replicas replicas;
    SweepView *views = NULL, *pooled_views = NULL;
    const bool is_pooled = pool_replicas(jobs, count, &replicas, failure) && replicas.count > 0;
    Arena *arena = &replicas.arena;
    const int view_count = view_sweep(jobs, count, arena, &views),
              pooled_count = is_pooled ? view_sweep(replicas.pooled, replicas.count, arena, &pooled_views) : 0;
    for (int k = 0; arena_ok(arena, failure) && k < view_count; k++) {
        if (*view_total == 0) page_section(page, "sweeps", "Sweeps");
        if ((*view_total)++ >= MAX_VIEWS) continue;
        if (k == 0) put_replicas(page, deck, &replicas);
        put_scaling(page, deck, &views[k]);
        put_view(page, deck, &views[k]);
        const SweepView *averaged = &views[k];
        for (int other = 0; other < pooled_count; other++) {
            if (strcmp(pooled_views[other].key, views[k].key) == 0) averaged = &pooled_views[other];
        }
        put_averages(page, deck,
                     averaged == &views[k] ? "Averages" : format_path("Means over seeds of %s", replicas.subject).text,
                     averaged);
    }
    replicas_free(&replicas);
}

void put_sweeps(Page *page) {
    ListedJob *const *jobs = page->jobs->shown;
    int total = 0;
    for (int64_t first = 0, end = 0; first < page->jobs->shown_count; first = end) {
        const char *path = text_at(jobs[first]->entry, "deck");
        bool has_success = false;
        end = end_of_sweep(page->jobs, first);
        for (int64_t k = first; k < end; k++) has_success |= has_succeeded(jobs[k]);
        Path deck = format_path("%s", base_name(path));
        char *ending = strrchr(deck.text, '.');
        if (ending && ending > deck.text) *ending = '\0';
        if (has_success && end - first > 1) put_sweep(page, deck.text, jobs + first, end - first, &total);
    }
    if (total > MAX_VIEWS)
        markup(page->out, "<p>These are the first %d of %d swept keys. " CSV_NAME " has the rest.</p>\n", MAX_VIEWS,
               total);
}
