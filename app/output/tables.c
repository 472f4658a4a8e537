#include "app/output/tables.h"

#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

Label format_figure(const char *unit, int digits, double value) {
    Label label = {"-"};
    if (!isnan(value))
        snprintf(label.text, sizeof label.text, "%.*g%s", digits + (fabs(value) >= 99.5 && digits < 3), value, unit);
    return label;
}

Label format_percent(double share) { return format_figure("%", 2, 100 * share); }
Label format_times(double ratio) {
    return format_figure("x", ratio >= 999.5 ? 6 : 3, ratio >= 999.5 ? round(ratio) : ratio);
}

void print_checks(Log *log, const Verdict *verdict) {
    log_detail(log, "  %-26s %-7s %9s %9s %8s  %s", "check", "verdict", "error", "tolerance", "covers",
               "worst element");
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        log_detail(log, "  %-26s %-7s %9.2g %9.2g %8s  %s", check->name, check->has_failed ? "FAILED" : "passed",
                   check->error, check->tolerance, format_percent(check->coverage).text,
                   check->worst[0] ? check->worst : "-");
    }
}

static void print_coverage(Log *log, const Coverage *coverage) {
    if (coverage->longest_gap == 0 || coverage->stopped_at > 0) return;
    Path text = format_path("  %" PRId64 " windows over %" PRId64 " steps, at most %" PRId64 " steps apart",
                            coverage->window_count, coverage->step_count, coverage->longest_gap);
    if (coverage->resume_count > 0)
        text_append(text.text, sizeof text, "; %" PRId64 " across a resume", coverage->resume_count);
    if (coverage->early_count > 0)
        text_append(text.text, sizeof text, "; %" PRId64 " judged during the run", coverage->early_count);
    log_line(log, "%s", text.text);
}

void print_verdict(Log *log, const Verdict *verdict, const char *subject) {
    const Check *worst = verdict_worst(verdict);
    double rerun_share = 1;
    int failures = 0, made = 0;
    char unjudged[400] = "";
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        if (check->coverage == 0 && !check->has_judged) {
            text_append(unjudged, sizeof unjudged, "%s%s", unjudged[0] ? ", " : "", check->name);
            continue;
        }
        made++;
        rerun_share = fmin(rerun_share, check->coverage);
        failures += check->has_failed;
    }
    if (failures > 0) {
        log_line(log, "  validation FAILED in %d of %d checks", failures, made);
    } else if (strcmp(verdict->mode, validation_mode_names[VALIDATE_OFF]) == 0) {
        log_line(log,
                 "  unvalidated: the run stored no windows, so the reference reran nothing; the %d other checks passed",
                 verdict->count);
    } else {
        log_line(log, "  validation passed: %d checks, %s of the run rerun (%s); closest is %s, at %s of its tolerance",
                 made, format_percent(rerun_share).text, verdict->mode, worst->name, format_percent(worst->used).text);
    }
    print_coverage(log, &verdict->coverage);
    if (unjudged[0]) log_line(log, "  not judged by the reference: %s", unjudged);
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        if (!check->has_failed) continue;
        const Path margin = check->tolerance > 0
                                ? format_path(" (error %.3g, tolerance %.3g)", check->error, check->tolerance)
                                : (Path){""};
        log_error(log, "%s: check \"%s\" failed: %s%s", subject, check->name, check->worst, margin.text);
    }
}

Label format_with_error(double value, double error) {
    Label label = {""};
    const double digits = error > 0 && value != 0 ? floor(log10(fabs(value))) - floor(log10(error)) + 2 : 8;
    const int whole_digits = fabs(value) >= 1 && fabs(value) < 1e9 ? (int)log10(fabs(value)) + 1 : 1;
    text_append(label.text, sizeof label.text, "%.*g", (int)fmin(fmax(digits, whole_digits), 12), value);
    return label;
}

// The first average with the same warning as this one, which has one.
static const Average *first_with_warning(const StageAverages *stage, const Average *average) {
    const Average *first = stage->list;
    while (!first->warning || strcmp(first->warning, average->warning) != 0) first++;
    return first;
}

// Distinct warnings are numbered from 1, in order of appearance.
static int footnote_number(const StageAverages *stage, const Average *average) {
    int number = 1;
    for (const Average *earlier = stage->list, *first = first_with_warning(stage, average); earlier < first; earlier++)
        number += earlier->warning && first_with_warning(stage, earlier) == earlier;
    return number;
}

// Warnings are few and much repeated, so they are footnotes.
static void print_average_rows(Log *log, const StageAverages *stage) {
    const Average *end = stage->list + stage->count;
    for (const Average *average = stage->list; average < end; average++) {
        log_line(log, "    %-26s %13s +- %-8s %s%s", average->name,
                 format_with_error(average->mean, average->error).text, format_figure("", 2, average->error).text,
                 average->unit ? average->unit : "",
                 average->warning ? format_path(" [%d]", footnote_number(stage, average)).text : "");
    }
    for (const Average *average = stage->list; average < end; average++) {
        if (average->warning && first_with_warning(stage, average) == average)
            log_line(log, "    [%d] %s", footnote_number(stage, average), average->warning);
    }
}

void print_averages(Log *log, const Problem *problem, const Averages *averages) {
    for (int k = 0; k < problem->stage_count; k++) {
        const StageAverages *stage = &averages->stages[k];
        const Path of =
            format_path(problem->stage_count > 1 ? " of %s" : "%.0s", stage_label(problem, &problem->stages[k]).text);
        if (!problem->stages[k].is_averaged) continue;
        if (stage->count == 0) {
            log_line(log,
                     "  no averages%s: %" PRId64
                     " rows cannot fill %d blocks; lower output.thermo_every, or run longer",
                     of.text, stage->rows, problem->block_count);
            continue;
        }
        log_line(log, "  averages%s, steps %" PRId64 " to %" PRId64 ", in %d blocks", of.text, stage->first_step,
                 stage->last_step, problem->block_count);
        print_average_rows(log, stage);
    }
}

Label format_ns_per_day(double value) {
    Label label = {""};
    if (!isnan(value)) text_append(label.text, sizeof label.text, value < 100 ? "%.3g ns/day" : "%.0f ns/day", value);
    return label;
}

static void print_note(Log *log, const char *deck_path, const char *note) {
    log_error(log, "%s: note: %s", deck_path, note);
}

void print_notes(Log *log, const Notebook *notebook, const char *deck_path) {
    for (int64_t k = 0; k < notebook->readings.count; k++) log_line(log, "  %s", notebook->readings.texts[k]);
    for (int64_t k = 0; k < notebook->notes.count; k++) print_note(log, deck_path, notebook->notes.texts[k]);
}

void add_note(Log *log, const Job *job, const char *note) {
    notebook_add_note(job->notebook, note);
    print_note(log, job->deck->origin.file, note);
}

void print_faults(Log *log, const Faults *faults) {
    for (int64_t k = 0; k < min_int64(faults->count, MAX_LISTED_FAULTS); k++)
        log_error(log, "%s", faults->listed[k].message);
    if (faults->count > MAX_LISTED_FAULTS)
        log_error(log, "and %" PRId64 " more faults", faults->count - MAX_LISTED_FAULTS);
}
