// The studies of `deckhand converge`.
#include "app/report/sections.h"

#include "app/converge/studies.h"
#include "app/output/json.h"
#include <string.h>

// A study is out of date once any of its jobs has run with another deck, or has gone.
static bool is_current(const JobList *jobs, const json_t *study) {
    const json_t *levels = json_object_get(study, "levels");
    size_t found = 0;
    for (const ListedJob *job = jobs->all; job < jobs->all + jobs->count; job++) {
        for (size_t k = 0; has_succeeded(job) && k < json_array_size(levels); k++) {
            const json_t *level = json_array_get(levels, k);
            if (strcmp(job->name, text_at(level, "job")) != 0) continue;
            json_t *summary = load_summary(job);
            found += strcmp(text_at(summary, "fingerprint"), text_at(level, "fingerprint")) == 0;
            json_decref(summary);
        }
    }
    return found == LEVEL_COUNT;
}

static double number_in(const json_t *quantity, const char *list, int index) {
    const json_t *number = json_array_get(json_object_get(quantity, list), (size_t)index);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

// Where there is no estimate, the differences are drawn in its place.
static void add_line(Chart *chart, const json_t *study, const json_t *quantity) {
    const json_t *levels = json_object_get(study, "levels");
    const bool has_errors = !isnan(number_in(quantity, "errors", 0)),
               is_drift = strcmp(text_at(quantity, "kind"), "drift") == 0;
    const Path name = format_path("%s%s, %s%s", text_at(quantity, "name"), is_drift ? " drift" : "",
                                  isnan(number_at(quantity, "order")) ? text_at(quantity, "trend") : "order ",
                                  convergence_row(quantity).cells[COLUMN_ORDER].text);
    const int series = chart_series(chart, (Series){.name = name.text,
                                                    .style = (int)(chart->series_count % STYLE_COUNT),
                                                    .is_joined = true,
                                                    .is_dashed = !has_errors});
    for (int k = 0; k < LEVEL_COUNT - !has_errors; k++) {
        const json_t *level = json_array_get(levels, (size_t)k);
        chart_point(chart, (Point){.series = series,
                                   .place = number_at(level, "factor"),
                                   .value = number_in(quantity, has_errors ? "errors" : "differences", k) /
                                            number_at(quantity, "scale"),
                                   .job = text_at(level, "job"),
                                   .caveat = has_errors ? NULL : "a difference from the next level"});
    }
    if (!has_errors) chart_remark(chart, "Hollow marks are differences from the next level. The error may be larger.");
}

static void put_chart(Page *page, const json_t *study) {
    const json_t *quantities = json_object_get(study, "quantities");
    const bool keeps_grid = json_is_true(json_object_get(study, "keeps_grid"));
    const Path title = format_path("%s: %s", text_at(study, "name"), keeps_grid ? "the time step's error" : "error");
    Chart chart = {.kind = CHART_PLOT,
                   .title = title.text,
                   .place = {.label = "resolution, as a multiple of the deck's", .is_log = true},
                   .value = {.label = "relative error", .is_log = true}};
    for (size_t k = 0; k < json_array_size(quantities) && chart.series_count < STYLE_COUNT; k++) {
        const json_t *quantity = json_array_get(quantities, k);
        const char *kind = text_at(quantity, "kind");
        if ((strcmp(kind, "field") == 0 || strcmp(kind, "drift") == 0) && number_at(quantity, "scale") > 0 &&
            strcmp(text_at(quantity, "trend"), trend_names[TREND_ROUNDING]) != 0)
            add_line(&chart, study, quantity);
    }
    if (chart.series_count == 0) return;
    page_begin_figures(page);
    gallery_chart(page->gallery, page->out, format_path("convergence.%s", text_at(study, "name")).text, &chart);
    page_end_figures(page);
}

static void put_row(FILE *out, ConvergenceRow row, const char *tag) {
    fputs("<tr>", out);
    for (int column = 0; column < CONVERGENCE_COLUMNS; column++) {
        const bool is_number = column >= COLUMN_DIFFERENCES && column <= COLUMN_RELATIVE;
        markup(out, "<%s class='%s'>%s", tag, is_number ? "n" : "", row.cells[column].text);
    }
    fputc('\n', out);
}

static void put_study(Page *page, const json_t *study) {
    FILE *out = page->out;
    const json_t *levels = json_object_get(study, "levels"), *quantities = json_object_get(study, "quantities");
    markup(out, "<h3>%s</h3>\n<p>%s</p>\n<ul class='small'>", text_at(study, "name"), convergence_summary(study).text);
    for (size_t k = 0; k < json_array_size(levels); k++) {
        const json_t *level = json_array_get(levels, k);
        markup(out, "<li>%s: %s%s", text_at(level, "job"), text_at(level, "problem"),
               (int64_t)k == integer_at(study, "own_level") ? " (the deck)" : "");
    }
    fputs("</ul>\n", out);
    put_chart(page, study);
    fputs("<table><thead>", out);
    put_row(out, convergence_headings, "th");
    fputs("</thead>\n", out);
    for (size_t k = 0; k < json_array_size(quantities); k++)
        put_row(out, convergence_row(json_array_get(quantities, k)), "td");
    fputs("</table>\n", out);
    for (Trend trend = 0; trend < TREND_COUNT; trend++) {
        if (has_trend(study, trend))
            markup(out, "<p class='small'><b>%s</b>: %s</p>\n", trend_names[trend], trend_meaning(study, trend).text);
    }
}

void put_convergence(Page *page) {
    json_t *studies = read_convergence(page->jobs->folder);
    bool has_begun = false;
    for (size_t k = 0; k < json_array_size(studies); k++) {
        if (!is_current(page->jobs, json_array_get(studies, k))) continue;
        if (!has_begun) page_section(page, "convergence", "Convergence");
        has_begun = true;
        put_study(page, json_array_get(studies, k));
    }
    json_decref(studies);
}
