#include "app/study/words.h"

#include "app/output/json.h"
#include "app/output/tables.h"
#include <string.h>

enum { WIDTH = 120 };

// Continuation lines are indented to where the text starts.
static void print_wrapped(int indent, const char *start, const char *text) {
    const int margin = indent + (int)strlen(start);
    int column = margin;
    printf("%*s%s", indent, "", start);
    for (text += strspn(text, " \n"); *text; text += strspn(text, " \n")) {
        const int length = (int)strcspn(text, " \n");
        if (column > margin && column + 1 + length > WIDTH) {
            printf("\n%*s", margin, "");
            column = margin;
        }
        printf("%s%.*s", column > margin ? " " : "", length, text);
        column += length + (column > margin);
        text += length;
    }
    putchar('\n');
}

static void print_figure(const json_t *figure) {
    printf("  %-22s %9s %-11s %-12s %11s %7s", text_at(figure, "label"), figure_value(figure, "value").text,
           plain_words(text_at(figure, "read")).text, plain_words(text_at(figure, "match")).text,
           figure_value(figure, "ours").text, figure_value(figure, "fair").text);
    const json_t *factors = json_object_get(figure, "factors");
    for (const char *const *name = factor_names; factors && *name; name++)
        printf(" %6s", format_times(number_at(factors, *name)).text);
    putchar('\n');
    const Path remarks = figure_remarks(figure);
    if (remarks.text[0]) print_wrapped(6, "", remarks.text);
}

void print_study(const json_t *study) {
    printf("\n%s: %s\n", text_at(study, "name"), text_at(study, "title"));
    print_wrapped(2, "source:       ", text_at(study, "citation"));
    print_wrapped(2, "their rules:  ", text_at(study, "rules"));
    print_wrapped(2, "their chips:  ", text_at(study, "hardware"));
    print_wrapped(2, "our chips:    ", text_at(study, "our_hardware"));
    printf("\n  %-57s %11s %7s   their rules = fair times these:\n", "", "ours, under", "");
    printf("  %-22s %9s %-11s %-12s %11s %7s %6s %6s %6s %6s %6s %6s\n", "figure", "published", "read", "set up",
           "their rules", "fair", "tuning", "cores", "prec.", "trans.", "start", "on GPU");
    const json_t *figures = json_object_get(study, "figures"), *trends = json_object_get(study, "trends"),
                 *differences = json_object_get(study, "differences");
    for (size_t k = 0; k < json_array_size(figures); k++) print_figure(json_array_get(figures, k));
    if (json_array_size(trends) > 0) putchar('\n');
    for (size_t k = 0; k < json_array_size(trends); k++) {
        const json_t *trend = json_array_get(trends, k);
        print_wrapped(2, format_path("%-15s ", text_at(trend, "verdict")).text,
                      format_path("%s (%s)", text_at(trend, "claim"), trend_evidence(trend).text).text);
    }
    if (json_array_size(differences) > 0) printf("\n  How our run differs:\n");
    for (size_t k = 0; k < json_array_size(differences); k++) {
        const char *text = json_string_value(json_array_get(differences, k));
        print_wrapped(2, "- ", text ? text : "");
    }
}

void print_study_not_run(const char *name, const char *reason) {
    printf("\n%s: not run\n", name);
    print_wrapped(2, "", reason);
}
