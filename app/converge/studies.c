#include "app/converge/studies.h"

#include "app/batch/manifest.h"
#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include <string.h>
#include <unistd.h>

const ConvergenceRow convergence_headings = {
    {{"quantity"}, {"kind"}, {"differences"}, {"order"}, {"error"}, {"relative"}, {"trend"}}};

json_t *read_convergence(const char *output_folder) {
    json_t *studies = json_load_file(format_path("%s/" CONVERGENCE_NAME, output_folder).text, 0, NULL);
    if (json_is_array(studies)) return studies;
    json_decref(studies);
    return json_array();
}

bool save_convergence(const char *output_folder, const char *name, json_t *study, Error *error) {
    const int lock = manifest_lock(output_folder, error);
    json_t *studies = read_convergence(output_folder), *spelt = to_json_text(name);
    for (size_t k = json_array_size(studies); k > 0; k--) {
        if (json_equal(json_object_get(json_array_get(studies, k - 1), "name"), spelt))
            (void)json_array_remove(studies, k - 1); // the index is in range
    }
    if (study) studies = with_item(studies, study);
    const bool ok = lock >= 0 && write_json(format_path("%s/" CONVERGENCE_NAME, output_folder).text,
                                            json_incref(studies), JSON_INDENT(2), error);
    json_decref(studies), json_decref(spelt);
    if (lock >= 0) (void)close(lock); // nothing was written through it
    return ok;
}

// Two digits, rounded up.
static double shown_error(double error) {
    const double unit = pow(10, floor(log10(error)) - 1);
    return error > 0 ? ceil(error / unit - 1e-9) * unit : error;
}

static Label share_text(double share) {
    Label label = {""};
    text_append(label.text, sizeof label,
                share > 1       ? "over 100%%"
                : share < 0.995 ? "%.2g%%"
                                : "100%%",
                shown_error(100 * share));
    return label;
}

static double relative_error(const json_t *quantity) {
    const double error = number_at(quantity, "error");
    return error == 0 ? 0 : error / number_at(quantity, "scale");
}

static bool is_rounding(const json_t *quantity) {
    return strcmp(text_at(quantity, "trend"), trend_names[TREND_ROUNDING]) == 0;
}

ConvergenceRow convergence_row(const json_t *quantity) {
    ConvergenceRow row = {{{""}}};
    Label *cells = row.cells;
    const json_t *differences = json_object_get(quantity, "differences");
    const char *unit = text_at(quantity, "unit");
    const double order = number_at(quantity, "order"), error = number_at(quantity, "error");
    text_append(cells[COLUMN_NAME].text, sizeof(Label), unit[0] && strcmp(unit, "1") != 0 ? "%s (%s)" : "%s",
                text_at(quantity, "name"), unit);
    text_append(cells[COLUMN_KIND].text, sizeof(Label), "%s", text_at(quantity, "kind"));
    if (json_is_number(json_array_get(differences, 0)))
        text_append(cells[COLUMN_DIFFERENCES].text, sizeof(Label), "%.2g, %.2g",
                    json_number_value(json_array_get(differences, 0)),
                    json_number_value(json_array_get(differences, 1)));
    if (!isnan(order)) text_append(cells[COLUMN_ORDER].text, sizeof(Label), "%.2f", order);
    text_append(cells[COLUMN_ERROR].text, sizeof(Label), isnan(error) ? "unknown" : "%.2g", shown_error(error));
    const bool is_negligible = strcmp(text_at(quantity, "trend"), trend_names[TREND_NEGLIGIBLE]) == 0;
    if (!isnan(error) && !is_rounding(quantity) && !is_negligible)
        cells[COLUMN_RELATIVE] = share_text(relative_error(quantity));
    text_append(cells[COLUMN_TREND].text, sizeof(Label), "%s", text_at(quantity, "trend"));
    return row;
}

// The fields are the result, so the worst of them speaks for it.
static Path summarise_fields(const json_t *quantities) {
    const json_t *worst = NULL;
    char unknown[400] = "";
    bool has_field = false;
    for (size_t k = 0; k < json_array_size(quantities); k++) {
        const json_t *quantity = json_array_get(quantities, k);
        if (strcmp(text_at(quantity, "kind"), "field") != 0) continue;
        has_field = true;
        if (isnan(number_at(quantity, "error"))) {
            text_append(unknown, sizeof unknown, "%s%s", unknown[0] ? ", " : "", text_at(quantity, "name"));
        } else if (!(is_rounding(quantity) && relative_error(quantity) > 0.1) && // a field that is only rounding
                   (!worst || relative_error(quantity) > relative_error(worst))) {
            worst = quantity;
        }
    }
    if (!has_field) return format_path("The deck writes no fields, so only its series are compared.");
    if (unknown[0]) return format_path("These levels cannot tell the error of %s.", unknown);
    if (!worst) return format_path("The fields are constant but for rounding.");
    return format_path("The largest error of a field is that of %s: %s of its variation.", text_at(worst, "name"),
                       share_text(relative_error(worst)).text);
}

Path convergence_summary(const json_t *study) {
    const char *caveat = text_at(study, "caveat");
    const bool keeps_grid = json_is_true(json_object_get(study, "keeps_grid"));
    return format_path("%s%s%s%s",
                       keeps_grid ? "THE GRID'S ERROR IS NOT MEASURED: these figures are of the time step alone. " : "",
                       summarise_fields(json_object_get(study, "quantities")).text, caveat[0] ? " " : "", caveat);
}

bool has_trend(const json_t *study, Trend trend) {
    const json_t *quantities = json_object_get(study, "quantities");
    for (size_t k = 0; k < json_array_size(quantities); k++) {
        if (strcmp(text_at(json_array_get(quantities, k), "trend"), trend_names[trend]) == 0) return true;
    }
    return false;
}

Path trend_meaning(const json_t *study, Trend trend) {
    const bool may_gain = trend == TREND_UNRESOLVED && strcmp(text_at(study, "precision"), "double") != 0;
    return format_path("%s%s", trend_meanings[trend], may_gain ? " Double precision may help too." : "");
}

static void print_table(const json_t *quantities) {
    int widths[CONVERGENCE_COLUMNS] = {0};
    for (int is_measured = 0; is_measured < 2; is_measured++) {
        for (size_t k = 0; k <= json_array_size(quantities); k++) {
            const ConvergenceRow row =
                k == 0 ? convergence_headings : convergence_row(json_array_get(quantities, k - 1));
            for (int column = 0; column < CONVERGENCE_COLUMNS; column++) {
                const char *cell = row.cells[column].text;
                widths[column] = (int)max_int64(widths[column], (int64_t)strlen(cell));
                if (is_measured) printf("  %-*s", column < CONVERGENCE_COLUMNS - 1 ? widths[column] : 0, cell);
            }
            if (is_measured) putchar('\n');
        }
    }
}

void print_convergence(const json_t *study) {
    const json_t *levels = json_object_get(study, "levels");
    printf("\nConvergence of %s\n", text_at(study, "name"));
    for (size_t k = 0; k < json_array_size(levels); k++) {
        const json_t *level = json_array_get(levels, k);
        printf("  x%-5g %s%s\n", number_at(level, "factor"), text_at(level, "problem"),
               (int64_t)k == integer_at(study, "own_level") ? " (the deck)" : "");
    }
    putchar('\n');
    print_table(json_object_get(study, "quantities"));
    putchar('\n');
    for (Trend trend = TREND_IRREGULAR; trend < TREND_COUNT; trend++) {
        if (has_trend(study, trend)) printf("  %s: %s\n", trend_names[trend], trend_meaning(study, trend).text);
    }
    printf("%s\n", convergence_summary(study).text);
}
