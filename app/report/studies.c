// Published figures beside ours.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "app/output/tables.h"
#include "app/study/words.h"
#include <string.h>

static bool is_charted(const json_t *figure) {
    return strcmp(text_at(figure, "measure"), "speedup") == 0 && !json_object_get(figure, "not_run");
}

static void put_chart(Page *page, const json_t *study) {
    const json_t *figures = json_object_get(study, "figures");
    const char *flagged = json_is_true(json_object_get(study, "is_flagged")) ? "flagged timing" : "";
    Chart chart = {CHART_DOTS, text_at(study, "title"), {"figure"}, {"speedup", .is_log = true}, .guide = 1};
    const int published = chart_series(&chart, (Series){"published", 2}),
              theirs = chart_series(&chart, (Series){"ours, under the paper's rules", 0}),
              fair = chart_series(&chart, (Series){"ours, under fair rules", 1});
    for (size_t k = 0; k < json_array_size(figures); k++) {
        const json_t *figure = json_array_get(figures, k);
        if (!is_charted(figure)) continue;
        const double row = chart_row(&chart, text_at(figure, "label"), plain_words(text_at(figure, "match")).text);
        const char *job = text_at(figure, "job"), *label = text_at(figure, "status_label"),
                   *caveat = label[0] ? label : flagged;
        const Estimate ours = estimate_at(figure, "ours", "interval");
        chart_point(&chart, (Point){published, row, number_at(figure, "value")});
        const Path doubts =
            format_path("%s%s%s", baseline_caveat(figure), baseline_caveat(figure)[0] && caveat[0] ? "; " : "", caveat);
        chart_point(&chart, (Point){theirs, row, ours.median, ours.low, ours.high, job, doubts.text});
        chart_point(&chart, (Point){fair, row, number_at(figure, "fair"), .job = job, .caveat = caveat});
        if (doubts.text[0]) chart_remark(&chart, format_path("Hollow marks: %s.", doubts.text).text);
    }
    chart_remark(&chart, "Fair rules: the tuned CPU on its best thread count, end to end.");
    chart_remark(&chart,
                 format_path("Theirs: %s. Ours: %s.", text_at(study, "hardware"), text_at(study, "our_hardware")).text);
    if (chart.row_count == 0) {
        arena_free(&chart.arena);
        return;
    }
    gallery_chart(page->gallery, page->out, format_path("published.%s", text_at(study, "name")).text, &chart);
}

static void put_figure(FILE *out, const json_t *figure) {
    markup(out,
           "<tr class='leads'><td>%s<td class='n'>%s<td class='w'>%s<td class='w'>%s<td class='n'><b>%s</b><td "
           "class='n'><b>%s</b>",
           text_at(figure, "label"), figure_value(figure, "value").text, plain_words(text_at(figure, "read")).text,
           plain_words(text_at(figure, "match")).text, figure_value(figure, "ours").text,
           figure_value(figure, "fair").text);
    for (const char *const *name = factor_names; *name; name++)
        markup(out, "<td class='n'>%s", format_times(number_at(json_object_get(figure, "factors"), *name)).text);
    markup(out, "<tr><td><td class='small' colspan='11'>%s</td>\n", figure_remarks(figure).text);
}

static void put_trend(FILE *out, const json_t *trend) {
    const char *verdict = text_at(trend, "verdict");
    const char *kind = strcmp(verdict, "reproduced") == 0       ? "good"
                       : strcmp(verdict, "not reproduced") == 0 ? "bad"
                                                                : "doubtful";
    markup(out, "<p><span class='%s'>%s</span> %s <span class='small'>(%s)</span></p>\n", kind, verdict,
           text_at(trend, "claim"), trend_evidence(trend).text);
}

static void put_study(Page *page, const json_t *study) {
    FILE *out = page->out;
    markup(out, "<h3>%s: %s</h3>\n<p class='small'>%s</p>\n<p>%s</p>\n", text_at(study, "name"),
           text_at(study, "title"), text_at(study, "citation"), text_at(study, "rules"));
    put_chart(page, study);
    fputs("<table class='wide'><thead><tr><th>figure<th class='n'>published<th>read<th>set up"
          "<th class='n'>ours, their rules<th class='n'>= fair<th class='n'>× tuning<th class='n'>× cores"
          "<th class='n'>× precision<th class='n'>× transfers<th class='n'>× start-up"
          "<th class='n'>× GPU baseline</thead>\n",
          out);
    const json_t *figures = json_object_get(study, "figures"), *trends = json_object_get(study, "trends"),
                 *differences = json_object_get(study, "differences");
    for (size_t k = 0; k < json_array_size(figures); k++) put_figure(out, json_array_get(figures, k));
    fputs("</table>\n", out);
    for (size_t k = 0; k < json_array_size(trends); k++) put_trend(out, json_array_get(trends, k));
    markup(out, "<p>How our run differs:</p>\n<ul class='small'><li>Their chips: %s. Ours: %s.",
           text_at(study, "hardware"), text_at(study, "our_hardware"));
    for (size_t k = 0; k < json_array_size(differences); k++) {
        const char *text = json_string_value(json_array_get(differences, k));
        markup(out, "<li>%s", text ? text : "");
    }
    fputs("</ul>\n", out);
}

// The same figures go to their own file, which so never lags behind the page.
void put_studies(Page *page) {
    Error error;
    json_t *studies = assess_studies(page->jobs->folder, &error);
    if (!studies || json_array_size(studies) > 0) page_section(page, "published", "Published");
    if (studies && save_studies(page->jobs->folder, studies, &error)) page->studies = json_incref(studies);
    if (studies && !page->studies) markup(page->out, "<p class='absent'>%s</p>\n", error.message);
    if (!studies) markup(page->out, "<p class='absent'>The studies could not be read: %s</p>\n", error.message);
    for (size_t k = 0; k < json_array_size(studies); k++) put_study(page, json_array_get(studies, k));
    json_decref(studies);
}
