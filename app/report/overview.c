// The top of the page, and the table of all jobs.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "app/output/tables.h"
#include "app/version.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_NAMED_MACHINES = 4 };

static void put_machines(Page *page) {
    Path named[MAX_NAMED_MACHINES];
    int count = 0;
    bool has_more = false;
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const Path hardware = job_hardware(page->jobs->shown[k]);
        bool is_new = hardware.text[0] && has_result(page->jobs->shown[k]);
        for (int known = 0; known < count; known++) is_new &= strcmp(named[known].text, hardware.text) != 0;
        has_more |= is_new && count == MAX_NAMED_MACHINES;
        if (is_new && count < MAX_NAMED_MACHINES) named[count++] = hardware;
    }
    for (int k = 0; k < count; k++) markup(page->out, "%s%s", k ? "; " : "Run on ", named[k].text);
    if (count > 0) fputs(has_more ? "; and others. " : ". ", page->out);
}

void put_heading(Page *page) {
    const JobList *jobs = page->jobs;
    char whole[PATH_MAX], date[32] = "";
    const char *name = base_name(realpath(jobs->folder, whole) ? whole : jobs->folder);
    markup(page->out,
           "<title>%s: Deckhand report</title></head>\n<body><section><h1>%s</h1>\n<p>%" PRId64 " job%s:", name, name,
           jobs->count, jobs->count == 1 ? "" : "s");
    for (JobStatus status = 0; status < STATUS_COUNT; status++) {
        if (jobs->counts[status] == 0) continue;
        markup(page->out, " &ensp;<span class='w'><b>%" PRId64 "</b> ", jobs->counts[status]);
        page_status(page, status);
        fputs("</span>", page->out);
    }
    int64_t noted = 0;
    for (int64_t k = 0; k < jobs->shown_count; k++) noted += has_notes(jobs->shown[k]);
    if (noted > 0)
        markup(page->out, " &ensp;<span class='w'><b>%" PRId64 "</b> <span class='doubtful'>with notes</span></span>",
               noted);
    fputs("</p>\n<p class='small'>", page->out);
    put_machines(page);
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now)) strftime(date, sizeof date, " on %Y-%m-%d at %H:%M UTC", &now);
    markup(page->out, "Report written%s by Deckhand %s.</p>\n", date, deckhand_version);
    if (jobs->shown_count < jobs->count)
        markup(page->out,
               "<p><b>The charts and tables hold only %" PRId64 " of the jobs.</b> " CSV_NAME " lists them all.</p>\n",
               jobs->shown_count);
}

static void put_sortable(FILE *out, double value, Label text) {
    if (isfinite(value)) markup(out, "<td class='n' data-value='%.8g'>%s", value, text.text);
    if (!isfinite(value)) markup(out, "<td class='n'>%s", text.text);
}

static void put_job_row(Page *page, const ListedJob *job) {
    FILE *out = page->out;
    const json_t *summary = job->summary;
    fputs("<tr><td>", out);
    page_job_link(page, job);
    fputs("<td>", out);
    page_status(page, job->status);
    markup(out, "<td class='w'>%s<td class='w'>%s %s", text_at(summary, "solver"), text_at(summary, "backend"),
           text_at(summary, "precision"));
    const double used = number_at(json_object_get(summary, "validation"), "tolerance_used"),
                 rate = has_succeeded(job) ? number_at(summary, "rate") : NAN,
                 compute = job_speedup(job, "compute").median, end_to_end = job_speedup(job, "end_to_end").median;
    put_sortable(out, used, percent_text(used));
    put_sortable(out, rate, quantity_text(rate));
    markup(out, "<td class='w'>%s", isnan(rate) ? "" : text_at(summary, "rate_unit"));
    const Label pace = format_ns_per_day(isnan(rate) ? NAN : number_at(summary, "ns_per_day"));
    if (pace.text[0]) markup(out, " (%s)", pace.text);
    put_sortable(out, compute, times_text(compute));
    put_sortable(out, end_to_end, times_text(end_to_end));
    const Label caveat = job_caveat(job);
    markup(out, "<td>%s%s%s\n", caveat.text, caveat.text[0] && has_notes(job) ? "; " : "",
           has_notes(job) ? "has notes" : "");
}

void put_job_table(Page *page) {
    page_section(page, "jobs", "Jobs");
    fputs("<input id='filter' type='search' placeholder='Filter by any words' aria-label='Filter the jobs' hidden>\n"
          "<div class='scroll'><table id='job-table' class='wide "
          "sortable'><thead><tr><th>job<th>status<th>solver<th>back end"
          "<th class='n'>tolerance used<th class='n'>rate<th>unit<th class='n'>compute<th class='n'>end to end"
          "<th>caveats</thead>\n<tbody>\n",
          page->out);
    for (int64_t k = 0; k < page->jobs->shown_count; k++) put_job_row(page, page->jobs->shown[k]);
    fputs("</table></div>\n", page->out);
}
