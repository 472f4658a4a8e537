#include "app/study/assess.h"

#include "app/batch/standing.h"
#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include <string.h>

#define LEAST_RISE 1.05 // less could be noise

static double value_for_trend(const json_t *figures, const char *label, const char *of) {
    for (size_t k = 0; label && k < json_array_size(figures); k++) {
        const json_t *figure = json_array_get(figures, k);
        if (strcmp(text_at(figure, "label"), label) != 0) continue;
        const double ours = number_at(figure, "ours");
        return strcmp(of, "fair") == 0             ? number_at(figure, "fair")
               : strcmp(of, "over_published") == 0 ? ours / number_at(figure, "value")
               : strcmp(of, "over_ceilings") == 0  ? ours / number_at(figure, "ceiling_ratio")
                                                   : ours;
    }
    return NAN;
}

// One figure that breaks the trend settles it, whatever others are missing.
static json_t *assess_trend(const json_t *trend, const json_t *figures) {
    const json_t *labels = json_object_get(trend, "figures");
    const bool must_rise = json_is_true(json_object_get(trend, "rising"));
    json_t *values = json_array();
    bool is_broken = false, is_whole = true;
    double previous = NAN;
    for (size_t k = 0; k < json_array_size(labels); k++) {
        const double value =
            value_for_trend(figures, json_string_value(json_array_get(labels, k)), text_at(trend, "of"));
        is_broken |= value < number_at(trend, "at_least") || value > number_at(trend, "at_most") ||
                     (must_rise && value <= LEAST_RISE * previous);
        is_whole &= !isnan(value);
        if (!isnan(value)) previous = value;
        values = with_item(values, to_json_number(value));
    }
    json_t *entry = with_member(json_deep_copy(trend), "values", values);
    return with_member(entry, "verdict",
                       json_string(is_broken  ? "not reproduced"
                                   : is_whole ? "reproduced"
                                              : "not measured"));
}

static json_t *with_difference(json_t *differences, const char *start, const char *text) {
    Error whole;
    error_set(&whole, "%s%s", start, text ? text : "");
    for (size_t k = 0; k < json_array_size(differences); k++) {
        const char *known = json_string_value(json_array_get(differences, k));
        if (known && strcmp(known, whole.message) == 0) return differences;
    }
    return with_item(differences, to_json_text(whole.message));
}

static json_t *with_differences(json_t *differences, const char *start, const json_t *texts) {
    for (size_t k = 0; k < json_array_size(texts); k++)
        differences = with_difference(differences, start, json_string_value(json_array_get(texts, k)));
    return differences;
}

// Whether the user's files hold another problem than the paper's. A job that never loaded has no size.
static bool has_other_size(const json_t *summary) {
    const double wanted = number_at(json_object_get(json_object_get(summary, "published"), "user_files"), "sites"),
                 sites = number_at(summary, "sites");
    return wanted > 0 && sites > 0 && sites != wanted;
}

static json_t *list_differences(const json_t *published, const json_t *summaries) {
    json_t *differences = with_differences(json_array(), "", json_object_get(published, "differences"));
    const char *job = NULL;
    json_t *summary = NULL;
    json_object_foreach((json_t *)summaries, job, summary) {
        differences = with_differences(differences, "This run had the override ",
                                       json_object_get(json_object_get(summary, "published"), "overrides"));
        differences = with_differences(differences, "A timing is flagged, ", json_object_get(summary, "timing_flags"));
        if (has_other_size(summary))
            differences = with_difference(differences, "The input files hold a problem of another size.", NULL);
    }
    return differences;
}

// Only the timing's own keys can be overridden without changing the problem.
static bool was_altered(const json_t *summaries) {
    const char *job = NULL;
    json_t *summary = NULL;
    json_object_foreach((json_t *)summaries, job, summary) {
        if (has_other_size(summary)) return true;
        const json_t *overrides = json_object_get(json_object_get(summary, "published"), "overrides");
        for (size_t k = 0; k < json_array_size(overrides); k++) {
            const char *text = json_string_value(json_array_get(overrides, k));
            if (!text || !text_starts_with(text, "speedup.seconds=")) return true;
        }
    }
    return false;
}

static bool has_flag(const json_t *summaries) {
    const char *job = NULL;
    json_t *summary = NULL;
    json_object_foreach((json_t *)summaries, job, summary) {
        if (json_array_size(json_object_get(summary, "timing_flags")) > 0) return true;
    }
    return false;
}

static json_t *with_inherited(json_t *figure, const json_t *published, const char *member) {
    return json_object_get(figure, member) ? figure
                                           : with_member(figure, member, to_json_text(text_at(published, member)));
}

static json_t *our_hardware(const json_t *summaries) {
    const json_t *hardware = json_object_get(json_object_iter_value(json_object_iter((json_t *)summaries)), "hardware");
    const char *gpu = text_at(hardware, "gpu");
    return to_json_text(format_path("%s; %s", gpu[0] ? gpu : "no GPU", text_at(hardware, "cpu")).text);
}

static json_t *assess_study(const char *name, const json_t *published, const json_t *summaries) {
    const json_t *given = json_object_get(published, "figures"), *claims = json_object_get(published, "trends");
    const bool is_altered = was_altered(summaries);
    json_t *figures = json_array(), *trends = json_array();
    for (size_t k = 0; k < json_array_size(given); k++) {
        json_t *figure = with_inherited(assess_figure(json_array_get(given, k), summaries), published, "read");
        figure = is_altered ? with_member(figure, "match", json_string("in_kind"))
                            : with_inherited(figure, published, "match");
        figures = with_item(figures, figure);
    }
    for (size_t k = 0; k < json_array_size(claims); k++)
        trends = with_item(trends, assess_trend(json_array_get(claims, k), figures));
    json_t *study = with_member(json_object(), "name", to_json_text(name));
    static const char *const copied[] = {"title", "citation", "hardware", "rules"};
    for (int k = 0; k < COUNT_OF(copied); k++) study = with_inherited(study, published, copied[k]);
    study = with_member(study, "our_hardware", our_hardware(summaries));
    study = with_member(study, "is_flagged", json_boolean(has_flag(summaries)));
    study = with_member(study, "figures", figures);
    study = with_member(study, "trends", trends);
    return with_member(study, "differences", list_differences(published, summaries));
}

// `decks` holds, for each deck that is a study, its summaries by the names of their jobs.
static bool gather(const char *output_folder, const json_t *entry, json_t *decks) {
    if (!json_is_true(json_object_get(entry, "is_study"))) return true;
    Standing standing;
    read_stored_standing(output_folder, entry, &standing);
    json_t *summary =
        standing.has_outcome ? json_load_file(job_folder_file(&standing.folder, SUMMARY_NAME).text, 0, NULL) : NULL;
    const json_t *published = json_object_get(summary, "published");
    const char *deck = text_at(entry, "deck");
    bool ok = !published || json_object_get(decks, deck) || json_object_set_new(decks, deck, json_object()) == 0;
    if (ok && published) {
        // The survey knows of a result that has gone since.
        ok = json_object_set_new(summary, "status", json_string(status_names[standing.summary.headline.status])) == 0 &&
             json_object_set_new(summary, "reason", to_json_text(standing.summary.reason.message)) == 0 &&
             json_object_set(json_object_get(decks, deck), text_at(published, "job"), summary) == 0;
    }
    json_decref(summary);
    return ok;
}

json_t *assess_studies(const char *output_folder, Error *error) {
    json_t *jobs = manifest_read(output_folder, error), *decks = json_object(), *studies = json_array(),
           *summaries = NULL;
    bool ok = jobs && decks;
    for (size_t k = 0; ok && k < json_array_size(jobs); k++) ok = gather(output_folder, json_array_get(jobs, k), decks);
    const char *deck = NULL;
    json_object_foreach(decks, deck, summaries) {
        const json_t *first = json_object_iter_value(json_object_iter(summaries));
        studies =
            with_item(studies, assess_study(deck_name(deck).text, json_object_get(first, "published"), summaries));
    }
    if (!ok) studies = with_item(studies, NULL);
    if (jobs && !studies) error_set(error, "out of host memory");
    json_decref(jobs), json_decref(decks);
    return studies;
}

bool save_studies(const char *output_folder, json_t *studies, Error *error) {
    const Path path = format_path("%s/" STUDIES_NAME, output_folder);
    return (json_array_size(studies) == 0 && file_size(path.text) < 0) ||
           write_json(path.text, json_incref(studies), JSON_INDENT(2) | JSON_REAL_PRECISION(8), error);
}
