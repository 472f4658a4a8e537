// What the potentials share.
#include "solvers/md/terms/potential.h"

#include "solvers/io/text/text.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>

// As in LAMMPS.
#define KCAL_PER_MOLE_OF_EV 23.060549

double default_pair_cutoff(const PairInput *input) {
    return input->md->units->is_reduced ? setting_real_or(input->arena, input->group, "cutoff", 2.5)
                                        : setting_real(input->group, "cutoff");
}

double entry_cutoff(const PairInput *input, Setting *entry, double default_value) {
    return default_value > 0 ? setting_real_or(input->arena, entry, "cutoff", default_value)
                             : setting_real(entry, "cutoff");
}

void note_file_cutoff(const PairInput *input, double own) {
    const double cutoff = setting_real(input->group, "cutoff");
    if (!setting_is_given(input->group, "cutoff") || own == 0 || own == cutoff) return;
    setting_note(input->group,
                 "the data file has cutoffs of its own, and they are used in place of md.pair.cutoff (%g); "
                 "md.pair.coefficients overrides them",
                 cutoff);
}

const char *source_of_pair(const PairInput *input, int index) {
    const Setting *entry = input->entries[index];
    return entry ? entry->is_default ? "the default" : "the deck" : input->rows[index] ? "the data file" : NULL;
}

Setting *record_pair(const PairInput *input, int a, int b, const char *const *keys, const double values[],
                     const char *source) {
    const int count = input->type_count, pair_count = count * (count + 1) / 2;
    const int place = a * count - a * (a - 1) / 2 + b - a;
    const bool is_resolved = pair_count <= MD_MAX_RESOLVED_ENTRIES;
    if (place < MD_MAX_LOGGED_ENTRIES) {
        char text[200] = "";
        for (int k = 0; keys[k]; k++) text_append(text, sizeof text, "%s%s %g", k ? ", " : "", keys[k], values[k]);
        setting_reading(input->group, "%s pair %d %d: %s (%s)", setting_text(input->group, "style"), a + 1, b + 1, text,
                        source);
    } else if (place == MD_MAX_LOGGED_ENTRIES) {
        setting_reading(input->group, "and %d more pairs, %s", pair_count - place,
                        is_resolved ? "which the resolved deck lists" : "too many for the resolved deck to list");
    }
    if (input->entries[a * count + b] || !is_resolved) return NULL;
    Setting *entry =
        setting_resolve(input->arena, setting_or(input->arena, input->group, "coefficients", NULL), NULL, NULL);
    setting_list_or(input->arena, entry, "types", 2, (double[]){a + 1, b + 1});
    for (int k = 0; keys[k]; k++) {
        if (values[k] > 0 || strcmp(keys[k], "cutoff") != 0) setting_real_or(input->arena, entry, keys[k], values[k]);
    }
    return entry;
}

bool refuse_missing_pair(const PairInput *input, int index, const char *keys) {
    const int a = index / input->type_count + 1, b = index % input->type_count + 1;
    return REFUSE(input, input->group,
                  "types %d and %d have no coefficients%s; add { types = [%d, %d]; %s } to \"coefficients\"", a, b,
                  a == b ? "" : ", and this style does not mix them", a, b, keys);
}

bool read_formula_pair(const PairInput *input, int index, const char *const *keys, double values[]) {
    Setting *entry = input->entries[index];
    const CoefficientRow *row = input->rows[index];
    char layout[100] = "", example[100] = "";
    int last = 0;
    for (; keys[last + 1]; last++) {
        text_append(layout, sizeof layout, "%s %s", keys[last], keys[last + 2] ? "" : "[cutoff]");
        text_append(example, sizeof example, "%s%s = ...;", last > 0 ? " " : "", keys[last]);
    }
    Error error;
    if (entry) {
        for (int k = 0; k < last; k++) values[k] = setting_real(entry, keys[k]);
        values[last] = entry_cutoff(input, entry, default_pair_cutoff(input));
    } else if (!row) {
        return refuse_missing_pair(input, index, example);
    } else if (check_coefficient_row(row, last, last + 1, layout, &error)) {
        memcpy(values, row->values, (size_t)(last + 1) * sizeof *values);
        note_file_cutoff(input, values[last]);
        if (values[last] == 0) values[last] = default_pair_cutoff(input);
    } else {
        return REFUSE(input, input->group, "%s", error.message);
    }
    record_pair(input, index / input->type_count, index % input->type_count, keys, values,
                source_of_pair(input, index));
    return true;
}

double energy_conversion(const char *from, const Units *to) {
    if (strcasecmp(from, to->name) == 0) return 1;
    if (to->is_reduced) return 0;
    return strcasecmp(from, "metal") == 0  ? KCAL_PER_MOLE_OF_EV
           : strcasecmp(from, "real") == 0 ? 1 / KCAL_PER_MOLE_OF_EV
                                           : 0;
}

Label units_of_title(const char *title) {
    Label units = {""};
    const char *tag = strstr(title, "UNITS:");
    if (!tag) return units;
    tag += strlen("UNITS:");
    tag += strspn(tag, " \t");
    snprintf(units.text, sizeof units.text, "%.*s", (int)strcspn(tag, " \t,;\""), tag);
    return units;
}
