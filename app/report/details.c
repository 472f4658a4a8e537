// The details of each job.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "app/output/tables.h"
#include "app/report/figures.h"
#include "app/report/scale.h"
#include "app/timing/precision_gain.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

enum { MAX_OPEN_JOBS = 40, MAX_DECK_BYTES = 16384 };

static Label short_number(double value) {
    Label label = {"–"};
    if (isfinite(value)) snprintf(label.text, sizeof label, "%.3g", value);
    return label;
}

static void put_check(FILE *out, const json_t *check) {
    const bool has_passed = json_is_true(json_object_get(check, "passed"));
    const double used = number_at(check, "tolerance_used");
    markup(out, "<tr><td class='w'>%s<td><span class='%s'>%s</span>", text_at(check, "name"),
           has_passed ? "good" : "bad", has_passed ? "passed" : "failed");
    markup(out, "<td class='n'>%s<td class='n'>%s<td class='n'>", short_number(number_at(check, "error")).text,
           short_number(number_at(check, "tolerance")).text);
    markup(out, "%s<span class='bar'><i class='%s' style='width:%.0f%%'></i></span>", percent_text(used).text,
           has_passed ? "" : "over", has_passed ? 100 * fmin(fmax(used, 0), 1) : 100);
    const Label margin = !has_passed ? (Label){"none"} : used == 0 ? (Label){"exact"} : times_text(1 / used);
    markup(out, "<td class='n'>%s<td class='n'>%s<td class='small'>%s\n", margin.text,
           percent_text(number_at(check, "coverage")).text, text_at(check, "worst"));
}

// A bar for the run's steps, with a mark for each stretch that the reference reran.
static void put_coverage(FILE *out, const json_t *rerun, int64_t step_count) {
    const json_t *stretches = json_object_get(rerun, "steps");
    const int64_t stopped_at = integer_at(rerun, "stopped_at"), count = integer_at(rerun, "windows");
    if (count == 0 || step_count < 2) return;
    markup(out, "<p>The reference reran %s of the work, in %" PRId64 " window%s",
           format_percent(number_at(rerun, "share")).text, count, count == 1 ? "" : "s");
    if (count > 1 && integer_at(rerun, "longest_gap") > 0)
        markup(out, " at most %" PRId64 " steps apart", integer_at(rerun, "longest_gap"));
    if (integer_at(rerun, "resumes") > 0)
        markup(out, ", with %" PRId64 " across a resume", integer_at(rerun, "resumes"));
    if (stopped_at > 0) markup(out, ". A failure stopped the run at step %" PRId64, stopped_at);
    fputs(".</p>\n<p class='small steps'>step 0<span>", out);
    if (stopped_at > 0) markup(out, "<b style='left:%.2f%%'></b>", 100 * (double)stopped_at / (double)step_count);
    for (size_t k = 0; k < json_array_size(stretches); k++) {
        const json_t *ends = json_array_get(stretches, k);
        const int64_t first = json_integer_value(json_array_get(ends, 0)),
                      last = json_integer_value(json_array_get(ends, 1));
        markup(out, "<i style='left:%.2f%%;width:%.2f%%' title='steps %" PRId64 " to %" PRId64 "'></i>",
               100 * (double)first / (double)step_count, 100 * (double)(last - first) / (double)step_count, first,
               last);
    }
    markup(out, "</span>%" PRId64 "</p>\n", step_count);
}

static void put_validation(FILE *out, const json_t *validation) {
    const json_t *checks = json_object_get(validation, "checks");
    if (json_array_size(checks) == 0) return;
    markup(out,
           "<table class='wide'><caption>Validation (%s)</caption><thead><tr><th>check<th>verdict<th class='n'>error"
           "<th class='n'>tolerance<th class='n'>tolerance used<th class='n'>margin<th class='n'>covers"
           "<th>worst element</thead>\n",
           text_at(validation, "mode"));
    for (size_t k = 0; k < json_array_size(checks); k++) put_check(out, json_array_get(checks, k));
    fputs("</table>\n", out);
}

static void put_average(FILE *out, const char *name, const json_t *average) {
    const double error = number_at(average, "error");
    markup(out, "<tr><td class='w'>%s<td class='n'>%s<td class='n'>± %s<td>%s", name,
           format_with_error(number_at(average, "mean"), error).text, format_with_error(error, error).text,
           raise_exponents(text_at(average, "unit")).text);
    markup(out, "<td class='n'>%s<td class='n'>%s<td class='small'>",
           short_number(number_at(average, "deviation")).text,
           short_number(number_at(average, "correlation_time")).text);
    if (text_at(average, "warning")[0]) markup(out, "<span class='doubtful'>%s</span>", text_at(average, "warning"));
    fputc('\n', out);
}

static void put_averages(FILE *out, const json_t *stages) {
    for (size_t k = 0; k < json_array_size(stages); k++) {
        const json_t *stage = json_array_get(stages, k), *averages = json_object_get(stage, "averages");
        json_t *values = json_object_get(averages, "values");
        if (json_object_size(values) == 0) continue;
        const bool is_named = json_array_size(stages) > 1;
        markup(out,
               "<table><caption>Averages%s%s, steps %" PRId64 " to %" PRId64 "</caption><thead><tr><th>series"
               "<th class='n'>mean<th class='n'>error<th>unit<th class='n'>deviation<th class='n'>correlation time"
               "<th></thead>\n",
               is_named ? " of " : "", is_named ? text_at(stage, "name") : "", integer_at(averages, "first_step"),
               integer_at(averages, "last_step"));
        for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
            put_average(out, json_object_iter_key(at), json_object_iter_value(at));
        fputs("</table>\n", out);
    }
}

static void put_speedup(FILE *out, const ListedJob *job) {
    const json_t *speedup = json_object_get(job->summary, "speedup"),
                 *flags = json_object_get(job->summary, "timing_flags");
    const char *why_not = text_at(job->summary, "no_speedup_because");
    if (!isnan(job_speedup(job, "compute").median)) {
        const Label caveat = job_caveat(job);
        markup(out, "<p>Speedup over the CPU at its best thread count: <b>%s</b> compute, <b>%s</b> end to end",
               estimate_text(job_speedup(job, "compute"), times_text).text,
               estimate_text(job_speedup(job, "end_to_end"), times_text).text);
        if (caveat.text[0]) markup(out, " <span class='doubtful'>%s</span>", caveat.text);
        markup(out, "<br>The job took %s, against %s on the CPU%s. Loading and writing cap its speedup at %s.</p>\n",
               seconds_text(number_at(speedup, "gpu_seconds")).text,
               seconds_text(number_at(speedup, "cpu_seconds")).text,
               json_is_true(json_object_get(speedup, "cpu_seconds_extrapolated")) ? " (extrapolated)" : "",
               times_text(number_at(speedup, "amdahl_limit")).text);
        const Path break_even = job_break_even(job);
        if (break_even.text[0]) markup(out, "<p>No gain: %s.</p>\n", break_even.text);
    } else if (why_not[0]) {
        markup(out, "<p>No speedup: %s.</p>\n", why_not);
    }
    const json_t *faster = json_object_get(job->summary, "faster_precision");
    if (json_is_object(faster))
        markup(out, "<p>Double is slow here: %s.</p>\n",
               describe_precision_gain(text_at(faster, "precision"), number_at(faster, "peak_ratio"),
                                       number_at(faster, "gain"))
                   .text);
    for (size_t k = 0; k < json_array_size(flags); k++) {
        const char *flag = json_string_value(json_array_get(flags, k));
        if (flag) markup(out, "<p class='small'>Timing flagged, %s.</p>\n", flag);
    }
}

static void put_rate_cells(FILE *out, const json_t *rate) {
    const double bytes = number_at(rate, "bytes_per_second");
    markup(out, "<td class='n'>%s<td class='n'>%s<td class='n'>%s%s",
           estimate_text(estimate_at(rate, "rate", "interval"), quantity_text).text,
           seconds_text(number_at(rate, "seconds_per_step")).text, bytes > 0 ? format_bytes(bytes).text : "–",
           bytes > 0 ? "/s" : "");
}

// Back ends and variants may each reach another number.
static void put_value(FILE *out, const json_t *holder) {
    if (text_at(holder, "value")[0]) markup(out, "It gives %s. ", text_at(holder, "value"));
}

static void put_threads(FILE *out, const json_t *baseline) {
    const json_t *tried = json_object_get(baseline, "tried");
    const int64_t threads = integer_at(baseline, "threads");
    if (threads == 0) return;
    const int64_t ranks = integer_at(baseline, "ranks");
    markup(out, "On %s%" PRId64 " thread%s", ranks > 1 ? format_path("%" PRId64 " ranks of ", ranks).text : "", threads,
           threads == 1 ? "" : "s");
    for (size_t k = 0; json_array_size(tried) > 1 && k < json_array_size(tried); k++)
        markup(out, "%s%" PRId64, k == 0 ? ", the fastest of " : ", ", integer_at(json_array_get(tried, k), "threads"));
    fputs(". ", out);
}

// The limit is worked out again, since an older summary names a ceiling however small its share.
static void put_shares(FILE *out, const json_t *roof, const json_t *rate, bool is_gpu) {
    const double bandwidth = number_at(roof, "bandwidth_share"), arithmetic = number_at(roof, "arithmetic_share");
    markup(out, "%s of bandwidth, %s of arithmetic; %s. ", percent_text(bandwidth).text, percent_text(arithmetic).text,
           describe_limit(find_limit(bandwidth, arithmetic, number_at(rate, "seconds_per_step")), is_gpu));
}

#define RATE_HEADINGS "<th class='n'>%s (95%% interval)<th class='n'>a step<th class='n'>bandwidth"

static void put_rate_table(FILE *out, const ListedJob *job) {
    const json_t *ceilings = json_object_get(job->summary, "ceilings");
    if (!json_object_get(job->summary, "rates")) return;
    markup(out,
           "<table><caption>Rates</caption><thead><tr><th>back end" RATE_HEADINGS "<th class='n'>samples<th></thead>\n",
           text_at(job->summary, "rate_unit"));
    for (int which = 0; which < TIMED_COUNT; which++) {
        const json_t *rate = job_timing(job, which),
                     *roof = json_object_get(ceilings, which == TIMED_GPU         ? "gpu"
                                                       : which == TIMED_ALL_CORES ? "cpu"
                                                                                  : "");
        if (!json_is_object(rate)) continue;
        markup(out, "<tr><td class='w'>%s", timed_name(job, which).text);
        put_rate_cells(out, rate);
        markup(out, "<td class='n'>%" PRId64 "<td class='small'>%s", integer_at(rate, "samples"),
               text_at(rate, "reason"));
        const Label pace = format_ns_per_day(number_at(rate, "ns_per_day"));
        if (pace.text[0]) markup(out, "<b>%s</b>. ", pace.text);
        if (json_is_true(json_object_get(rate, "on_patch"))) fputs("Extrapolated from a patch. ", out);
        if (json_is_true(json_object_get(rate, "part_of_cycle")))
            fputs("Extrapolated from short samples, so it may be high. ", out);
        if (which == TIMED_ALL_CORES) put_threads(out, rate);
        if (json_is_object(roof)) put_shares(out, roof, rate, which == TIMED_GPU);
        put_value(out, rate);
        markup(out, "%s\n", text_at(rate, "plan"));
    }
    fputs("</table>\n", out);
}

static void put_variant_table(FILE *out, const ListedJob *job) {
    json_t *variants = json_object_get(job->summary, "variants");
    if (json_object_size(variants) == 0) return;
    markup(
        out,
        "<table><caption>Variants</caption><thead><tr><th>variant" RATE_HEADINGS "<th class='n'>of ceiling"
        "<th class='n'>error: arrays<th class='n'>totals<th class='n'>spread: arrays<th class='n'>totals<th></thead>\n",
        text_at(job->summary, "rate_unit"));
    for (void *at = json_object_iter(variants); at; at = json_object_iter_next(variants, at)) {
        const json_t *variant = json_object_iter_value(at);
        markup(out, "<tr><td class='w'>%s", json_object_iter_key(at));
        put_rate_cells(out, variant);
        markup(out, "<td class='n'>%s", percent_text(number_at(variant, "bandwidth_share")).text);
        for (int k = 0; k < 4; k++) {
            const json_t *measure = json_object_get(variant, k < 2 ? "error" : "spread");
            markup(out, "<td class='n'>%s", short_number(number_at(measure, k % 2 ? "totals" : "arrays")).text);
        }
        fputs("<td class='small'>", out);
        put_value(out, variant);
        markup(out, "%s%s\n", text_at(variant, "reason"),
               json_is_true(json_object_get(variant, "deterministic")) ? "Deterministic." : "");
    }
    fputs("</table>\n", out);
}

static void put_kernel_table(FILE *out, const json_t *kernels) {
    static const char *const counts[] = {"registers", "block_threads", "shared_bytes", "local_bytes"};
    if (json_array_size(kernels) == 0) return;
    fputs("<table><caption>Kernels</caption><thead><tr><th>kernel<th class='n'>registers<th class='n'>block"
          "<th class='n'>shared bytes<th class='n'>local bytes<th class='n'>occupancy</thead>\n",
          out);
    for (size_t k = 0; k < json_array_size(kernels); k++) {
        const json_t *kernel = json_array_get(kernels, k);
        markup(out, "<tr><td>%s", text_at(kernel, "name"));
        for (int column = 0; column < COUNT_OF(counts); column++)
            markup(out, "<td class='n'>%.0f", json_number_value(json_object_get(kernel, counts[column])));
        markup(out, "<td class='n'>%s\n", percent_text(number_at(kernel, "occupancy")).text);
    }
    fputs("</table>\n", out);
}

static void put_seconds(FILE *out, json_t *phases, const char *prefix) {
    for (void *at = json_object_iter(phases); at; at = json_object_iter_next(phases, at)) {
        const double seconds = json_number_value(json_object_iter_value(at));
        if (seconds > 0)
            markup(out, "<tr><th>%s%s<td class='n'>%s\n", prefix, json_object_iter_key(at), seconds_text(seconds).text);
    }
}

static void put_phase_table(FILE *out, const json_t *summary) {
    if (!json_object_get(summary, "phases")) return;
    fputs("<table><caption>Phases</caption>\n", out);
    put_seconds(out, json_object_get(summary, "phases"), "");
    put_seconds(out, json_object_get(summary, "step_phases"), "steps: ");
    fputs("</table>\n", out);
}

static void put_fact(FILE *out, const char *name, const char *text) {
    if (text[0]) markup(out, "<tr><th>%s<td>%s\n", name, text);
}

static void put_gpu_use(FILE *out, const json_t *use) {
    const double joules = number_at(use, "joules"), seconds = number_at(use, "seconds");
    if (joules >= 0) markup(out, "<tr><th>GPU energy<td>%.4g J", joules);
    if (joules >= 0 && seconds > 0) markup(out, " in %s, or %.0f W", seconds_text(seconds).text, joules / seconds);
    if (number_at(use, "core_mhz") > 0) markup(out, "<tr><th>GPU clock<td>%.0f MHz", number_at(use, "core_mhz"));
    if (number_at(use, "memory_mhz") > 0) markup(out, "<tr><th>memory clock<td>%.0f MHz", number_at(use, "memory_mhz"));
}

static void put_facts(FILE *out, const ListedJob *job) {
    const json_t *summary = job->summary;
    json_t *values = json_object_get(job->entry, "values");
    fputs("<table><caption>Job</caption>\n", out);
    put_fact(out, "deck", text_at(job->entry, "deck"));
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        put_fact(out, json_object_iter_key(at), text_at(values, json_object_iter_key(at)));
    if (integer_at(summary, "sites") > 0)
        markup(out, "<tr><th>problem<td>%s in %s precision; sites: %" PRId64 "; steps: %" PRId64 "\n",
               text_at(summary, "solver"), text_at(summary, "precision"), integer_at(summary, "sites"),
               integer_at(summary, "steps"));
    put_fact(out, "back end", text_at(summary, text_at(summary, "backends")[0] ? "backends" : "backend"));
    put_fact(out, "plan", text_at(summary, "plan"));
    if (number_at(summary, "memory_bytes") > 0)
        put_fact(out, "memory", format_bytes(number_at(summary, "memory_bytes")).text);
    put_fact(out, "hardware", job_hardware(job).text);
    put_gpu_use(out, json_object_get(summary, "gpu_use"));
    if (summary)
        markup(out, "<tr><th>Deckhand<td>%s, commit %s\n", text_at(summary, "version"), text_at(summary, "commit"));
    if (text_at(summary, "written")[0])
        put_fact(out, "ended", format_path("%.19s UTC", text_at(summary, "written")).text);
    fputs("</table>\n", out);
}

static void put_deck(FILE *out, const ListedJob *job) {
    Arena arena = {0};
    const char *deck = load_deck(job, MAX_DECK_BYTES, &arena);
    if (deck)
        markup(out, "<details><summary>Resolved deck</summary><pre>%s%s</pre></details>\n", deck,
               strlen(deck) == MAX_DECK_BYTES ? "\n… " DECK_NAME " has the rest." : "");
    arena_free(&arena);
}

static void put_job(Page *page, const ListedJob *job) {
    FILE *out = page->out;
    if (job->reason[0]) markup(out, "<p class='reason'>%s</p>\n", job->reason);
    const json_t *notes = json_object_get(job->summary, "notes");
    for (size_t k = 0; k < json_array_size(notes); k++) {
        const char *note = json_string_value(json_array_get(notes, k));
        if (note) markup(out, "<p class='reason'>Note: %s</p>\n", note);
    }
    if (text_at(job->summary, "value")[0]) markup(out, "<p>Result: <b>%s</b></p>\n", text_at(job->summary, "value"));
    const double standard_error = number_at(job->summary, "standard_error");
    if (!isnan(standard_error)) markup(out, "<p>Standard error: %.3g</p>\n", standard_error);
    put_speedup(out, job);
    figures_put(out, page->jobs, job, page->gallery);
    if (has_succeeded(job)) put_averages(out, json_object_get(job->summary, "stages"));
    put_validation(out, json_object_get(job->summary, "validation"));
    put_coverage(out, json_object_get(json_object_get(job->summary, "validation"), "rerun"),
                 integer_at(job->summary, "steps"));
    if (has_succeeded(job)) put_rate_table(out, job), put_variant_table(out, job);
    fputs("<div class='tables'>\n", out);
    put_facts(out, job);
    put_phase_table(out, job->summary);
    put_kernel_table(out, json_object_get(job->summary, "kernels"));
    fputs("</div>\n", out);
    put_deck(out, job);
}

void put_details(Page *page) {
    page_section(page, "details", "Details");
    const bool is_folded = page->jobs->shown_count > MAX_OPEN_JOBS;
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const ListedJob *job = page->jobs->shown[k];
        markup(page->out, "<details class='job' id='job-%" PRId64 "'%s><summary><b>%s</b> ", job->number,
               is_folded ? "" : " open", job->name);
        page_status(page, job->status);
        fputs(is_folded ? "</summary><noscript>\n" : "</summary>\n", page->out);
        put_job(page, job);
        fputs(is_folded ? "</noscript></details>\n" : "</details>\n", page->out);
    }
}
