// The title and the header of a LAMMPS data file.
#include "solvers/md/formats/lammps/parser.h"

#include "solvers/io/text/text.h"
#include <string.h>
#include <strings.h>

enum { MAX_TITLE_LINES = 5 };

static bool read_bounds(Parser *parser, int axis) {
    Box *box = &parser->atoms->box;
    double high = 0;
    if (!data_real_at(parser, 0, "a box bound", &box->origin[axis]) || !data_real_at(parser, 1, "a box bound", &high))
        return false;
    box->edges[axis] = high - box->origin[axis];
    parser->has_bounds[axis] = true;
    return box->edges[axis] > 0 || REJECT(parser, "the box's upper bound must be above its lower bound");
}

static bool read_type_count(Parser *parser, const char *what, int least, int most, int *count) {
    int64_t number = 0;
    if (!data_integer_at(parser, 0, what, least, most, &number)) return false;
    *count = (int)number;
    return true;
}

static bool read_count(Parser *parser, const char *keyword) {
    Atoms *atoms = parser->atoms;
    if (strcasecmp(keyword, "atoms") == 0)
        return data_integer_at(parser, 0, "the number of atoms", 1, INT64_MAX, &parser->atom_count);
    if (strcasecmp(keyword, "atom types") == 0)
        return read_type_count(parser, "the number of atom types", 1, MD_MAX_TYPES, &atoms->type_count);
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        InteractionList *list = &atoms->topology.bonded[term];
        const Label items = data_join("", md_bonded_terms[term]->name, "s"),
                    types = data_join("", md_bonded_terms[term]->name, " types");
        if (strcasecmp(keyword, items.text) == 0)
            return data_integer_at(parser, 0, data_join("the number of ", items.text, "").text, 0, MD_MAX_BONDS,
                                   &list->count);
        if (strcasecmp(keyword, types.text) == 0)
            return read_type_count(parser, data_join("the number of ", types.text, "").text, 0, MD_MAX_BOND_TYPES,
                                   &list->type_count);
    }
    // Types and spare room for other things change nothing as long as there are none of them.
    if (text_ends_with(keyword, " types") || strncasecmp(keyword, "extra ", strlen("extra ")) == 0) return true;
    int64_t count = 0;
    return (parse_integer(parser->fields[0], &count) && count == 0) ||
           REJECT(parser, "\"%s\" is not supported: Deckhand runs point atoms with %s", data_words_from(parser, 0).text,
                  list_bonded_names("s", " and ").text);
}

static bool read_header_line(Parser *parser) {
    int numbers = 1;
    while (numbers < parser->field_count && numbers < MAX_FIELDS && !data_starts_with_word(parser, numbers)) numbers++;
    const Label keyword = data_words_from(parser, numbers);
    static const char *const bounds[3] = {"xlo xhi", "ylo yhi", "zlo zhi"};
    for (int axis = 0; axis < 3; axis++) {
        if (numbers == 2 && strcasecmp(keyword.text, bounds[axis]) == 0) return read_bounds(parser, axis);
    }
    if (numbers == 3 && strcasecmp(keyword.text, "xy xz yz") == 0) {
        return field_vector(&parser->reader, parser->fields, "a tilt", &parser->atoms->box.edges[BOX_XY],
                            parser->error);
    }
    if (numbers == 1 && keyword.text[0]) return read_count(parser, keyword.text);
    if (text_ends_with(keyword.text, "vec")) {
        return REJECT(parser, "general triclinic boxes are not supported; write the file without triclinic/general");
    }
    return REJECT(parser, "\"%s\" is not a header line of a LAMMPS data file", data_words_from(parser, 0).text);
}

// LAMMPS ends the title of a file that it writes with the unit system.
static bool read_title(Parser *parser, const Units *units) {
    static const char marker[] = ", units = ";
    if (!line_reader_next(&parser->reader, parser->error)) return false;
    parser->atoms->is_own_output = parser->reader.line && text_starts_with(parser->reader.line, MD_EXPORT_TITLE);
    char *found = parser->reader.line ? strstr(parser->reader.line, marker) : NULL, *name = NULL;
    if (!found || split_row(&parser->reader, found + strlen(marker), &name, 1) == 0 ||
        strcasecmp(name, units->name) == 0)
        return true;
    return REJECT(parser,
                  "the title says that the file is in %.20s units, but md.units is \"%s\"; set md.units to match", name,
                  units->name);
}

// An XYZ file that is taken for a data file has words there too, but with numbers after them.
static bool is_more_title(const Parser *parser) {
    return parser->field_count > 0 && !looks_like_number(parser->fields[0]) &&
           (parser->field_count < 4 || !looks_like_number(parser->fields[1]));
}

// The shortest lines are those of single digits.
static bool check_counts(Parser *parser) {
    const LineReader *reader = &parser->reader;
    bool ok = check_count_fits_file(reader, parser->atom_count, sizeof "1 1 0 0 0", "atoms", parser->error);
    for (int term = 0; ok && term < STYLED_TERM_COUNT; term++) {
        ok =
            check_count_fits_file(reader, parser->atoms->topology.bonded[term].count, 2 * (2 + bonded_atom_count(term)),
                                  data_join("", md_bonded_terms[term]->name, "s").text, parser->error);
    }
    return ok;
}

// Empty if the header is complete.
static Label missing_line(const Parser *parser) {
    if (parser->atom_count == 0) return (Label){"N atoms"};
    if (parser->atoms->type_count == 0) return (Label){"N atom types"};
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        const InteractionList *list = &parser->atoms->topology.bonded[term];
        if (list->count > 0 && list->type_count == 0) return data_join("N ", md_bonded_terms[term]->name, " types");
    }
    return !parser->has_bounds[0]   ? (Label){"xlo xhi"}
           : !parser->has_bounds[1] ? (Label){"ylo yhi"}
           : !parser->has_bounds[2] ? (Label){"zlo zhi"}
                                    : (Label){""};
}

bool data_read_header(Parser *parser, const Units *units) {
    if (!read_title(parser, units) || !data_next_line(parser)) return false;
    for (int k = 1; k < MAX_TITLE_LINES && is_more_title(parser); k++) {
        if (!data_next_line(parser)) return false;
    }
    while (parser->field_count > 0 && !data_starts_with_word(parser, 0)) {
        if (!read_header_line(parser) || !data_next_line(parser)) return false;
    }
    const Label missing = missing_line(parser);
    if (missing.text[0]) {
        return REJECT(parser,
                      "the header ends without a line \"%s\" (the first line is always a title); "
                      "if this is not a LAMMPS data file, set md.atoms.format",
                      missing.text);
    }
    if (!check_counts(parser)) return false;
    return atoms_allocate(parser->atoms, (double)parser->atom_count, parser->arena, parser->error) ||
           FAIL_WITHIN(parser->error, "%s", parser->reader.path);
}
