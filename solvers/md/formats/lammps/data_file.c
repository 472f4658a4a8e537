// A LAMMPS data file, section by section, and the sections that go by type.
#include "solvers/md/formats/lammps/parser.h"

#include "kernels/runtime/basics.h"
#include <inttypes.h>
#include <strings.h>

static bool read_mass(Parser *parser, int64_t row) {
    (void)row;
    int32_t type = 0;
    if (!data_expect_fields(parser, 2, 2, "type mass") || !data_type_at(parser, 0, OF_ATOMS, &type)) return false;
    double *mass = &parser->atoms->mass[type];
    if (*mass != 0) return REJECT(parser, "type %d has a mass already", type + 1);
    return data_real_at(parser, 1, "the mass", mass) && (*mass > 0 || REJECT(parser, "the mass must be above 0"));
}

static bool add_coefficients(Parser *parser, TypeKind kind, int type_fields, FileCoefficients *file) {
    CoefficientRow row = {
        .path = file->path, .line = parser->reader.line_number, .value_count = parser->field_count - type_fields};
    if (row.value_count < 0) return data_expect_fields(parser, 2, 2, "type type coefficients");
    if (!data_type_at(parser, 0, kind, &row.types[0]) || !data_type_at(parser, type_fields - 1, kind, &row.types[1]))
        return false;
    for (int k = 0; k < row.value_count && k < COUNT_OF(row.values) && !row.not_number; k++) {
        const char *field = parser->fields[type_fields + k];
        if (!take_number(&parser->reader, field, &row.values[k]))
            row.not_number = arena_format(parser->arena, "%.60s", field);
    }
    file->rows = arena_extend(parser->arena, file->rows, file->count, sizeof row);
    if (!arena_ok(parser->arena, parser->error)) return false;
    file->rows[file->count++] = row;
    return true;
}

static bool read_like_pair(Parser *parser, int64_t row) {
    (void)row;
    return add_coefficients(parser, OF_ATOMS, 1, &parser->atoms->pair_coefficients);
}

static bool read_any_pair(Parser *parser, int64_t row) {
    (void)row;
    return add_coefficients(parser, OF_ATOMS, 2, &parser->atoms->pair_coefficients);
}

static bool read_bonded_type(Parser *parser, int64_t row) {
    (void)row;
    return add_coefficients(parser, parser->section_kind, 1, &parser->atoms->bonded_coefficients[parser->section_kind]);
}

static bool start_coefficients(Parser *parser, FileCoefficients *file) {
    const char *hint = data_style_hint(parser);
    if (hint && file->style && strcasecmp(hint, file->style) != 0)
        return REJECT(parser, "this section is for style %.40s, and that of line %" PRId64 " for %.40s; remove one",
                      hint, file->line, file->style);
    if (file->style) return true;
    file->path = parser->reader.path;
    file->line = parser->reader.line_number;
    if (hint) file->style = arena_format(parser->arena, "%s", hint);
    return arena_ok(parser->arena, parser->error);
}

static bool read_section(Parser *parser) {
    Atoms *atoms = parser->atoms;
    const Label title = data_words_from(parser, 0);
    if (strcasecmp(title.text, "Atoms") == 0) return data_read_atoms(parser);
    if (strcasecmp(title.text, "Velocities") == 0) return data_read_velocities(parser);
    if (strcasecmp(title.text, "Atom Type Labels") == 0) return data_read_labels(parser, "Atom Type Labels", OF_ATOMS);
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        const char *word = md_bonded_terms[term]->title;
        const Label list = data_join("", word, "s"), labels = data_join("", word, " Type Labels"),
                    coefficients = data_join("", word, " Coeffs");
        if (strcasecmp(title.text, list.text) == 0) return data_read_interactions(parser, list.text, term);
        if (strcasecmp(title.text, labels.text) == 0) return data_read_labels(parser, labels.text, term);
        if (strcasecmp(title.text, coefficients.text) != 0) continue;
        parser->section_kind = term;
        return start_coefficients(parser, &atoms->bonded_coefficients[term]) &&
               data_read_rows(parser, coefficients.text, data_type_count(parser, term), read_bonded_type);
    }
    const int64_t types = atoms->type_count;
    const struct {
        const char *title;
        int64_t row_count;
        bool (*read_row)(Parser *, int64_t);
        FileCoefficients *coefficients;
    } sections[] = {
        {"Masses", types, read_mass},
        {"Pair Coeffs", types, read_like_pair, &atoms->pair_coefficients},
        {"PairIJ Coeffs", types * (types + 1) / 2, read_any_pair, &atoms->pair_coefficients},
    };
    for (int k = 0; k < COUNT_OF(sections); k++) {
        if (strcasecmp(title.text, sections[k].title) != 0) continue;
        return (!sections[k].coefficients || start_coefficients(parser, sections[k].coefficients)) &&
               data_read_rows(parser, sections[k].title, sections[k].row_count, sections[k].read_row);
    }
    return REJECT(parser,
                  "the section \"%s\" is not supported; Deckhand reads Atoms, Velocities, Masses, %s, and "
                  "Pair, PairIJ, %s Coeffs",
                  title.text, list_bonded_titles("s", ", ").text, list_bonded_titles("", " and ").text);
}

bool atoms_from_lammps_data(const char *path, const Setting *group, const Units *units, Arena *arena, Atoms *atoms,
                            Error *error) {
    Parser parser = {.error = error, .arena = arena, .atoms = atoms, .group = group};
    bool ok = line_reader_open(&parser.reader, path, error) && data_read_header(&parser, units);
    while (ok && parser.field_count > 0) ok = read_section(&parser);
    ok = ok && data_gather_atoms(&parser) && data_gather_interactions(&parser);
    ok = finish_reading(&parser.reader, ok, error);
    arena_free(&parser.scratch);
    return ok;
}
