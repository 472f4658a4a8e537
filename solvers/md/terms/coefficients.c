// The styles and parameters of the bonded terms, from their groups in the deck and the rows of the start's file.
#include "solvers/md/terms/bonded.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

// One term, as it is being loaded.
typedef struct {
    const BondedTerm *term;
    const FileCoefficients *file;
    int type_count;
    double *values; // [type_count][MAX_STYLE_VALUES], as they were written
    Setting *group;
    const BondedStyle *style;
} Loader;

static double *values_of(const Loader *loader, int64_t type) { return loader->values + type * MAX_STYLE_VALUES; }

// The parameters' names, each with `ending`.
static Label list_parameters(const BondedStyle *style, const char *ending) {
    Label list = {""};
    for (int k = 0; k < count_parameters(style); k++)
        text_append(list.text, sizeof list.text, "%s%s%s", k > 0 ? " " : "", style->keys[k + 1], ending);
    return list;
}

// The style that the file names, or else the deck's, or else the one that has as many values as the file's first row.
static const BondedStyle *style_of_file(const Loader *loader) {
    const FileCoefficients *file = loader->file;
    const BondedStyle *styles = loader->term->styles;
    if (!file->style && setting_find(loader->group, "style")) return &styles[setting_integer(loader->group, "style")];
    for (const BondedStyle *style = styles; style < styles + loader->term->style_count; style++) {
        if (file->style ? strcasecmp(file->style, style->name) == 0
                        : file->count > 0 && file->rows->value_count == count_parameters(style))
            return style;
    }
    return file->style ? NULL : styles;
}

static const Key *key_of_value(const Loader *loader, int k) {
    return schema_member(&(Key){.members = loader->term->type_keys}, loader->style->keys[k + 1]);
}

static bool read_row(const Loader *loader, const CoefficientRow *row, Error *error) {
    const BondedStyle *style = loader->style;
    const int count = count_parameters(style);
    if (!check_row_layout(row, count, count, list_parameters(style, "").text, error)) return false;
    for (int k = 0; k < count; k++) {
        const Key *key = key_of_value(loader, k);
        const double value = values_of(loader, row->types[0])[k] = row->values[k];
        if (key->type == KEY_INTEGER && value != floor(value))
            return FAIL(error, "%s:%" PRId64 ": %s must be a whole number, not %g; is this line for another style?",
                        row->path, row->line, key->name, value);
        if (!key->range.is_set || (value >= key->range.least && value <= key->range.most)) continue;
        if (value < 0 && key->range.least == 0)
            return FAIL(error, "%s:%" PRId64 ": coefficients cannot be negative", row->path, row->line);
        const bool is_over = value > key->range.most;
        return FAIL(error, "%s:%" PRId64 ": %s %scannot be %s %g", row->path, row->line, key->name,
                    is_in_degrees(style, k) ? "is in degrees, and " : "", is_over ? "over" : "under",
                    is_over ? key->range.most : key->range.least);
    }
    return true;
}

static bool read_rows(Loader *loader, Arena *arena, Error *error) {
    const FileCoefficients *file = loader->file;
    const char *name = loader->term->name;
    const BondedStyle *own = style_of_file(loader);
    if (!own) {
        return FAIL(error,
                    "%s:%" PRId64 ": these coefficients are for %s style \"%.40s\", which is not supported; remove the "
                    "section and give md.%s.coefficients",
                    file->path, file->line, name, file->style, name);
    }
    const bool is_guess = !file->style && !setting_find(loader->group, "style");
    if (is_guess && own != loader->term->styles) {
        char cures[400] = "";
        for (const BondedStyle *style = own; style < loader->term->styles + loader->term->style_count; style++) {
            if (count_parameters(style) != count_parameters(own)) continue;
            text_append(cures, sizeof cures, "; if they are %s, set md.%s.style = \"%s\"",
                        list_parameters(style, "").text, name, style->name);
        }
        return FAIL(error, "%s:%" PRId64 ": this section names no %s style, and several have %d coefficients%s",
                    file->path, file->line, name, count_parameters(own), cures);
    }
    const Setting *choice = setting_or(arena, loader->group, "style", own->name);
    if (!choice) return FAIL_ARENA(arena, error);
    loader->style = &loader->term->styles[choice->integer];
    if (file->count > 0 && (is_guess || loader->style != own)) {
        setting_note(loader->group, "%s:%" PRId64 ": these coefficients are %s md.%s.style is %s",
                     base_name(file->path), file->line,
                     is_guess ? "of no named style, so it is assumed that" : "not used, because", name, choice->text);
    }
    for (int64_t k = 0; loader->style == own && k < file->count; k++) {
        if (!read_row(loader, &file->rows[k], error)) return false;
    }
    return true;
}

static void read_entries(const Loader *loader, bool *is_listed, Arena *arena, Faults *faults) {
    const BondedStyle *style = loader->style;
    const char *what = arena_format(arena, "md.%s.style \"%s\"", loader->term->name, style->name);
    FOR_EACH_CHILD(entry, what ? setting_find(loader->group, "coefficients") : NULL) {
        const Setting *type = setting_find(entry, "type");
        setting_require_keys(entry, what, style->keys, style->keys, faults);
        if (type->integer > loader->type_count) {
            setting_fault(faults, type, "the start has only %d %s type%s", loader->type_count, loader->term->name,
                          loader->type_count == 1 ? "" : "s");
        } else if (is_listed[type->integer - 1]) {
            setting_fault(faults, type, "this type is listed twice; remove one");
        } else {
            is_listed[type->integer - 1] = true;
            for (int k = 0; k < count_parameters(style); k++)
                values_of(loader, type->integer - 1)[k] = setting_real(entry, style->keys[k + 1]);
        }
    }
}

// Logs the coefficients that run, and gives the resolved deck an entry for each type that has them from the file.
static void record_types(const Loader *loader, const bool *is_listed, Arena *arena) {
    const char *const *keys = loader->style->keys + 1, *name = loader->term->name;
    const bool is_resolved = loader->type_count <= MD_MAX_RESOLVED_ENTRIES;
    for (int type = 0; type < loader->type_count; type++) {
        const double *values = values_of(loader, type);
        if (isnan(values[0])) continue;
        if (type < MD_MAX_LOGGED_ENTRIES) {
            char text[200] = "";
            for (int k = 0; keys[k]; k++) text_append(text, sizeof text, "%s%s %g", k ? ", " : "", keys[k], values[k]);
            setting_reading(loader->group, "%s %s %d: %s (%s)", loader->style->name, name, type + 1, text,
                            is_listed[type] ? "the deck" : "the data file");
        }
        if (is_listed[type] || !is_resolved) continue;
        Setting *entry = setting_resolve(arena, setting_or(arena, loader->group, "coefficients", NULL), NULL, NULL);
        setting_real_or(arena, entry, "type", type + 1);
        for (int k = 0; keys[k]; k++) setting_real_or(arena, entry, keys[k], values[k]);
    }
    if (loader->type_count <= MD_MAX_LOGGED_ENTRIES) return;
    setting_reading(loader->group, "and %d more %s types, %s", loader->type_count - MD_MAX_LOGGED_ENTRIES, name,
                    is_resolved ? "which the resolved deck lists" : "too many for the resolved deck to list");
}

static void convert_to_radians(const Loader *loader) {
    for (int k = 0; k < count_parameters(loader->style); k++) {
        for (int type = 0; is_in_degrees(loader->style, k) && type < loader->type_count; type++)
            values_of(loader, type)[k] = values_of(loader, type)[k] * M_PI / 180;
    }
}

// No force uses a type that nothing gives, but an export writes it. It gets no energy, and whole numbers that are
// allowed.
static void fill_spare_values(const Loader *loader, double *values) {
    for (int k = 0; k < count_parameters(loader->style); k++) values[k] = key_of_value(loader, k)->type == KEY_INTEGER;
}

static bool convert_to_parameters(const Loader *loader, Topology *topology, int term, Faults *faults) {
    const BondedStyle *style = loader->style;
    if (style->convert) topology->bonded[term].style_values = loader->values;
    for (int type = 0; type < loader->type_count; type++) {
        double *values = values_of(loader, type), *parameters = parameters_of(topology, term, (uint32_t)type);
        const char *fault = NULL;
        if (isnan(values[0])) {
            parameters[0] = NAN;
            fill_spare_values(loader, values);
        } else if (style->convert) {
            fault = style->convert(values, parameters);
        } else {
            memcpy(parameters, values, (size_t)count_parameters(style) * sizeof *values);
        }
        if (!fault) continue;
        setting_fault(faults, loader->group, "%s type %d: %s", loader->term->name, type + 1, fault);
        return false;
    }
    return true;
}

static bool load_term(Setting *md_group, int term, Arena *arena, Atoms *atoms, Faults *faults) {
    const int64_t faults_before = faults->count;
    const char *name = md_bonded_terms[term]->name;
    InteractionList *list = &atoms->topology.bonded[term];
    if (atoms->force_field.format) {
        const Setting *given = setting_find(md_group, name);
        if (given)
            setting_fault(faults, given, "the %s topology has its own %ss; remove this group",
                          atoms->force_field.format, name);
        return !given;
    }
    list->parameters = ARENA_NEW(arena, double, (int64_t)list->type_count *bonded_parameter_count(term));
    Loader loader = {.term = md_bonded_terms[term],
                     .file = &atoms->bonded_coefficients[term],
                     .type_count = list->type_count,
                     .values = ARENA_NEW(arena, double, (int64_t)list->type_count *MAX_STYLE_VALUES),
                     .group = setting_find(md_group, name)};
    if (list->count == 0) {
        if (loader.group)
            setting_fault(faults, loader.group,
                          "the start has no %ss; remove this group, or use a data file that has some", name);
        return !loader.group && loader.values;
    }
    if (!loader.group) loader.group = setting_resolve(arena, md_group, name, NULL);
    bool *is_listed = ARENA_NEW(arena, bool, list->type_count);
    if (!loader.group || !loader.values || !is_listed) return false;
    for (int type = 0; type < list->type_count; type++) values_of(&loader, type)[0] = NAN;
    Error error;
    if (!read_rows(&loader, arena, &error)) {
        setting_fault(faults, loader.group, "%s", error.message);
        return false;
    }
    read_entries(&loader, is_listed, arena, faults);
    if (faults->count > faults_before) return false;
    record_types(&loader, is_listed, arena);
    convert_to_radians(&loader);
    list->style = (int)(loader.style - loader.term->styles);
    return convert_to_parameters(&loader, &atoms->topology, term, faults);
}

bool load_bonded_parameters(Setting *md_group, Arena *arena, Atoms *atoms, Faults *faults) {
    bool ok = true;
    for (int term = 0; term < STYLED_TERM_COUNT; term++) ok &= load_term(md_group, term, arena, atoms, faults);
    return ok;
}

bool require_parameters(const Topology *topology, int term, const Interaction *interaction, Error *error) {
    const BondedTerm *own = md_bonded_terms[term];
    return !isnan(parameters_of(topology, term, interaction->type)[0]) ||
           FAIL(error,
                "%s type %u has no coefficients; add { type = %u; %s } to md.%s.coefficients, or %s Coeffs to the data "
                "file",
                own->name, interaction->type + 1, interaction->type + 1,
                list_parameters(&own->styles[topology->bonded[term].style], " = ...;").text, own->name, own->title);
}
