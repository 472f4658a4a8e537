#include "app/study/words.h"

#include "app/output/json.h"
#include "app/output/tables.h"
#include "solvers/io/text/text.h"
#include <string.h>

#define APPEND(path, ...) text_append((path).text, sizeof(path), __VA_ARGS__)

Label figure_value(const json_t *figure, const char *member) {
    const double value = number_at(figure, member);
    const char *measure = text_at(figure, "measure");
    if (isnan(value) || strcmp(measure, "speedup") == 0) return format_times(value);
    Label label = {""};
    if (strcmp(measure, "rate") == 0) {
        APPEND(label, "%s/s", format_quantity(value).text);
    } else {
        APPEND(label, "%.15g", value);
    }
    return label;
}

Label plain_words(const char *choice) {
    Label label = {""};
    for (const char *c = choice; *c; c++)
        APPEND(label, "%c", *c != '_' ? *c : strcmp(choice, "second_hand") == 0 ? '-' : ' ');
    return label;
}

static void add_rate(Path *remarks, const char *name, double rate) {
    if (!isnan(rate)) APPEND(*remarks, "%s%s %s", remarks->text[0] ? ", " : "", name, format_quantity(rate).text);
}

static const char *separator(const Path *remarks) { return remarks->text[0] ? "; " : ""; }

const char *baseline_caveat(const json_t *figure) {
    const bool is_reference = strcmp(text_at(figure, "baseline"), rate_names[RATE_REFERENCE]) == 0;
    return is_reference ? "our baseline is the reference, which is likely slower than the paper's code" : "";
}

Path figure_remarks(const json_t *figure) {
    Path remarks = {""}, baseline = format_path("baseline (%s)", plain_words(text_at(figure, "baseline")).text);
    if (strcmp(text_at(figure, "baseline"), rate_names[RATE_CPU_EXTRA]) == 0)
        baseline = format_path("baseline (cpu on %.0f)", number_at(figure, "baseline_threads"));
    add_rate(&remarks, json_is_true(json_object_get(figure, "transfers")) ? "gpu with transfers" : "gpu",
             number_at(figure, "gpu_rate"));
    add_rate(&remarks, baseline.text, number_at(figure, "baseline_rate"));
    add_rate(&remarks, "best CPU", number_at(figure, "all_cores_rate"));
    if (remarks.text[0]) APPEND(remarks, " %s", text_at(figure, "rate_unit"));
    const json_t *interval = json_object_get(figure, "interval");
    if (json_is_array(interval))
        APPEND(remarks, "; 95%% interval %s to %s", format_times(json_number_value(json_array_get(interval, 0))).text,
               format_times(json_number_value(json_array_get(interval, 1))).text);
    if (!isnan(number_at(figure, "fair_compute")))
        APPEND(remarks, "; %s over the best CPU rate for compute alone",
               format_times(number_at(figure, "fair_compute")).text);
    if (baseline_caveat(figure)[0]) APPEND(remarks, "%s%s", separator(&remarks), baseline_caveat(figure));
    if (text_at(figure, "note")[0])
        APPEND(remarks, "%spublished figure: %s", separator(&remarks), text_at(figure, "note"));
    if (text_at(figure, "status_label")[0])
        APPEND(remarks, "%sour run is %s", separator(&remarks), text_at(figure, "status_label"));
    if (text_at(figure, "missing")[0])
        APPEND(remarks, "%smissing: %s", separator(&remarks), text_at(figure, "missing"));
    return remarks;
}

Path trend_evidence(const json_t *trend) {
    const char *of = text_at(trend, "of");
    Path evidence = format_path("%s", strcmp(of, "paper") == 0            ? "under their rules"
                                      : strcmp(of, "fair") == 0           ? "under fair rules"
                                      : strcmp(of, "over_published") == 0 ? "ours over the published"
                                                                          : "ours over the ratio of the ceilings");
    if (json_is_true(json_object_get(trend, "rising"))) APPEND(evidence, ", each over 5%% above the last");
    if (json_object_get(trend, "at_least")) APPEND(evidence, ", at least %g", number_at(trend, "at_least"));
    if (json_object_get(trend, "at_most")) APPEND(evidence, ", at most %g", number_at(trend, "at_most"));
    const json_t *values = json_object_get(trend, "values");
    for (size_t k = 0; k < json_array_size(values); k++) {
        const json_t *value = json_array_get(values, k);
        APPEND(evidence, "%s %s", k ? "," : ":",
               json_is_number(value) ? format_path("%.4g", json_number_value(value)).text : "-");
    }
    return evidence;
}
