// LAMMPS data files: a title line, a header of counts and box bounds, then named sections in any order.
#include "solvers/md/atoms.h"

#include "kernels/runtime/basics.h"
#include "solvers/support/line_reader.h"
#include "solvers/support/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_FIELDS = 12, MOST_IMAGE = 1000000000 };

// Columns are counted from 0; the id is always first, and x, y and z last but for image flags.
typedef struct {
    const char *name;
    int type_column, charge_column, x_column;
} AtomStyle;

static const AtomStyle atom_styles[] = {
    {"atomic", 1, 0, 2}, {"charge", 1, 2, 3},    {"bond", 2, 0, 3},
    {"angle", 2, 0, 3},  {"molecular", 2, 0, 3}, {"full", 2, 3, 4},
};

// A line of Atoms or Velocities, held until both can be put in id order.
typedef struct {
    int64_t id, line;
    double vector[3];
    int32_t image[3], type;
} Row;

typedef struct {
    LineReader reader;
    Error *error;
    Arena *arena, scratch;
    Atoms *atoms;

    char *fields[MOST_FIELDS];
    int field_count; // 0 at the end of the file
    char *comment;   // after the #, or NULL

    int64_t atom_count;
    bool has_bounds[3];
    const AtomStyle *style;
    Row *positions, *velocities;
} Parser;

#define REJECT(parser, ...) FAIL_AT_LINE(&(parser)->reader, (parser)->error, __VA_ARGS__)

// Moves to the next line that holds more than a comment.
static bool next_line(Parser *parser) {
    for (parser->field_count = 0; parser->field_count == 0;) {
        if (!line_reader_next(&parser->reader, parser->error)) return false;
        if (!parser->reader.line) break;
        parser->comment = strchr(parser->reader.line, '#');
        if (parser->comment) *parser->comment++ = '\0';
        parser->field_count = split_fields(parser->reader.line, parser->fields, MOST_FIELDS);
    }
    return true;
}

static bool starts_with_word(const Parser *parser, int field) {
    return isalpha((unsigned char)parser->fields[field][0]);
}

// The fields from `first` on, with single spaces between them.
static Label words_from(const Parser *parser, int first) {
    Label words = {""};
    for (int k = first; k < parser->field_count && k < MOST_FIELDS; k++) {
        text_append(words.text, sizeof words.text, "%s%s", k == first ? "" : " ", parser->fields[k]);
    }
    return words;
}

static bool real_at(Parser *parser, int field, const char *what, double *value) {
    return field_real(&parser->reader, parser->fields[field], what, value, parser->error);
}

static bool integer_at(Parser *parser, int field, const char *what, int64_t least, int64_t most, int64_t *value) {
    return field_integer(&parser->reader, parser->fields[field], what, least, most, value, parser->error);
}

static bool type_at(Parser *parser, int field, int32_t *type) {
    int64_t number = 0;
    if (!integer_at(parser, field, "the atom type", 1, parser->atoms->type_count, &number)) return false;
    *type = (int32_t)(number - 1);
    return true;
}

static bool read_bounds(Parser *parser, int axis) {
    Box *box = &parser->atoms->box;
    double high = 0;
    if (!real_at(parser, 0, "a box bound", &box->origin[axis]) || !real_at(parser, 1, "a box bound", &high))
        return false;
    box->edges[axis] = high - box->origin[axis];
    parser->has_bounds[axis] = true;
    return box->edges[axis] > 0 || REJECT(parser, "the box's upper bound must be above its lower bound");
}

static bool read_count(Parser *parser, const char *keyword) {
    int64_t count = 0;
    if (strcasecmp(keyword, "atoms") == 0)
        return integer_at(parser, 0, "the number of atoms", 1, INT64_MAX, &parser->atom_count);
    if (strcasecmp(keyword, "atom types") == 0) {
        if (!integer_at(parser, 0, "the number of atom types", 1, MD_MOST_TYPES, &count)) return false;
        parser->atoms->type_count = (int)count;
        return true;
    }
    // Types and spare room for bonds and the like change nothing as long as there are none of them.
    if (text_ends_with(keyword, " types") || strncasecmp(keyword, "extra ", strlen("extra ")) == 0) return true;
    return (parse_integer(parser->fields[0], &count) && count == 0) ||
           REJECT(parser, "\"%s\" is not supported: Deckhand runs unbonded Lennard-Jones atoms",
                  words_from(parser, 0).text);
}

static bool read_header_line(Parser *parser) {
    int numbers = 1;
    while (numbers < parser->field_count && numbers < MOST_FIELDS && !starts_with_word(parser, numbers)) numbers++;
    const Label keyword = words_from(parser, numbers);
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
    return REJECT(parser, "\"%s\" is not a header line of a LAMMPS data file", words_from(parser, 0).text);
}

// LAMMPS ends the title of a file that it writes with the unit system.
static bool read_title(Parser *parser, const Units *units) {
    static const char marker[] = ", units = ";
    if (!line_reader_next(&parser->reader, parser->error)) return false;
    char *found = parser->reader.line ? strstr(parser->reader.line, marker) : NULL, *name = NULL;
    if (!found || split_fields(found + strlen(marker), &name, 1) == 0 || strcasecmp(name, units->name) == 0)
        return true;
    return REJECT(parser,
                  "the title says that the file is in %.20s units, but md.units is \"%s\"; set md.units to match", name,
                  units->name);
}

static bool read_header(Parser *parser) {
    if (!next_line(parser)) return false;
    while (parser->field_count > 0 && !starts_with_word(parser, 0)) {
        if (!read_header_line(parser) || !next_line(parser)) return false;
    }
    const char *missing = parser->atom_count == 0          ? "N atoms"
                          : parser->atoms->type_count == 0 ? "N atom types"
                          : !parser->has_bounds[0]         ? "xlo xhi"
                          : !parser->has_bounds[1]         ? "ylo yhi"
                          : !parser->has_bounds[2]         ? "zlo zhi"
                                                           : NULL;
    if (missing) {
        return REJECT(parser,
                      "the header ends without a line \"%s\" (the first line is always a title); "
                      "if this is not a LAMMPS data file, set md.atoms.format",
                      missing);
    }
    return atoms_allocate(parser->atoms, (double)parser->atom_count, parser->arena, parser->error) ||
           FAIL_WITHIN(parser->error, "%s", parser->reader.path);
}

static bool expect_fields(Parser *parser, int count, int other_count, const char *layout) {
    return parser->field_count == count || parser->field_count == other_count ||
           REJECT(parser, "this line has %d values, but should be: %s; is the file truncated?", parser->field_count,
                  layout);
}

static bool read_mass(Parser *parser, int64_t row) {
    (void)row;
    int32_t type = 0;
    if (!expect_fields(parser, 2, 2, "type mass") || !type_at(parser, 0, &type)) return false;
    double *mass = &parser->atoms->mass[type];
    if (*mass != 0) return REJECT(parser, "type %d has a mass already", type + 1);
    return real_at(parser, 1, "the mass", mass) && (*mass > 0 || REJECT(parser, "the mass must be above 0"));
}

static bool read_coefficients(Parser *parser, int type_fields) {
    int32_t a = 0, b = 0;
    LjCoefficients pair = {0};
    const char *layout = type_fields == 1 ? "type epsilon sigma [cutoff]" : "type type epsilon sigma [cutoff]";
    if (!expect_fields(parser, type_fields + 2, type_fields + 3, layout) || !type_at(parser, 0, &a) ||
        !type_at(parser, type_fields - 1, &b) || !real_at(parser, type_fields, "epsilon", &pair.epsilon) ||
        !real_at(parser, type_fields + 1, "sigma", &pair.sigma) ||
        (parser->field_count > type_fields + 2 && !real_at(parser, type_fields + 2, "the cutoff", &pair.cutoff))) {
        return false;
    }
    if (pair.epsilon < 0 || pair.sigma < 0 || pair.cutoff < 0) return REJECT(parser, "coefficients cannot be negative");
    if (pair.sigma == 0) pair = (LjCoefficients){.epsilon = 0, .sigma = 1}; // a common way to say "no interaction"
    Atoms *atoms = parser->atoms;
    atoms->pairs[a * atoms->type_count + b] = atoms->pairs[b * atoms->type_count + a] = pair;
    return true;
}

static bool read_own_coefficients(Parser *parser, int64_t row) {
    (void)row;
    return read_coefficients(parser, 1);
}

static bool read_pair_coefficients(Parser *parser, int64_t row) {
    (void)row;
    return read_coefficients(parser, 2);
}

static bool skip_label(Parser *parser, int64_t row) {
    (void)row;
    return expect_fields(parser, 2, 2, "type label");
}

static bool read_atom(Parser *parser, int64_t index) {
    if (!parser->style && parser->field_count != 5 && parser->field_count != 8) {
        return REJECT(parser,
                      "this line has %d values, where atom style atomic has 5 or 8; for another style, "
                      "name it after the section's title, as in \"Atoms # full\"",
                      parser->field_count);
    }
    const AtomStyle *style = parser->style ? parser->style : &atom_styles[0];
    const int image_column = style->x_column + 3;
    Row *row = &parser->positions[index];
    row->line = parser->reader.line_number;
    double charge = 0;
    if (!expect_fields(parser, image_column, image_column + 3,
                       "an atom in the section's style, with or without image flags") ||
        !integer_at(parser, 0, "the atom id", 1, INT64_MAX, &row->id) ||
        !type_at(parser, style->type_column, &row->type) ||
        (style->charge_column && !real_at(parser, style->charge_column, "the charge", &charge)) ||
        !field_vector(&parser->reader, parser->fields + style->x_column, "a coordinate", row->vector, parser->error)) {
        return false;
    }
    for (int column = image_column; column < parser->field_count; column++) {
        int64_t flag = 0;
        if (!integer_at(parser, column, "an image flag", -MOST_IMAGE, MOST_IMAGE, &flag)) return false;
        row->image[column - image_column] = (int32_t)flag;
    }
    return charge == 0 ||
           REJECT(parser, "atom %" PRId64 " has a charge, and electrostatics are not supported", row->id);
}

static bool read_velocity(Parser *parser, int64_t index) {
    Row *row = &parser->velocities[index];
    row->line = parser->reader.line_number;
    return expect_fields(parser, 4, 4, "id vx vy vz") && integer_at(parser, 0, "the atom id", 1, INT64_MAX, &row->id) &&
           field_vector(&parser->reader, parser->fields + 1, "a velocity", row->vector, parser->error);
}

// Leaves the parser on the next section's title.
static bool read_rows(Parser *parser, const char *section, int64_t count, bool (*read_row)(Parser *, int64_t)) {
    RowShape shape = {0};
    for (int64_t row = 0; row < count; row++) {
        if (!next_line(parser)) return false;
        if (parser->field_count == 0 || starts_with_word(parser, 0)) {
            return REJECT(
                parser, "the %s section ends after %" PRId64 " of the %" PRId64 " lines that the header promises; %s",
                section, row, count, parser->field_count == 0 ? "the file is truncated" : "correct the header");
        }
        if (!read_row(parser, row)) return false;
        if (parser->comment) continue; // the numbers before it are whole
        parser->atoms->may_be_cut = parser->reader.is_unterminated;
        if (!check_row_is_whole(&parser->reader, &shape, parser->field_count, parser->fields[parser->field_count - 1],
                                parser->error))
            return false;
    }
    if (!next_line(parser)) return false;
    return parser->field_count == 0 || starts_with_word(parser, 0) ||
           REJECT(parser,
                  "the %s section has more than the %" PRId64 " lines that the header promises; correct the header",
                  section, count);
}

// A one-word comment after a section's title, without an accelerator suffix such as "/kk".
static const char *style_hint(Parser *parser) {
    char *hint = NULL;
    if (!parser->comment || split_fields(parser->comment, &hint, 1) != 1) return NULL;
    static const char *const suffixes[] = {"/kk", "/omp", "/opt", "/gpu", "/intel"};
    for (int k = 0; k < COUNT_OF(suffixes); k++) {
        if (text_ends_with(hint, suffixes[k])) hint[strlen(hint) - strlen(suffixes[k])] = '\0';
    }
    return hint;
}

static bool start_rows(Parser *parser, Row **rows, const char *section) {
    if (*rows) return REJECT(parser, "there is a second %s section", section);
    *rows = ARENA_NEW(&parser->scratch, Row, parser->atom_count);
    return arena_ok(&parser->scratch, parser->error);
}

static bool choose_atom_style(Parser *parser) {
    const char *hint = style_hint(parser);
    for (int k = 0; hint && k < COUNT_OF(atom_styles); k++) {
        if (strcasecmp(hint, atom_styles[k].name) == 0) parser->style = &atom_styles[k];
    }
    // Any other comment is just a comment, unless it names a style whose lines could pass for atomic ones.
    static const char *const others[] = {"sphere",   "dipole",   "ellipsoid", "line", "tri", "body", "peri",
                                         "electron", "template", "hybrid",    "spin", "sph", "dpd"};
    for (int k = 0; hint && k < COUNT_OF(others); k++) {
        if (strcasecmp(hint, others[k]) == 0)
            return REJECT(parser, "atom style %s is not supported; write the file in style atomic", hint);
    }
    return true;
}

static bool start_coefficients(Parser *parser) {
    const char *hint = style_hint(parser);
    if (hint && strcasecmp(hint, "lj/cut") != 0) {
        return REJECT(parser,
                      "these coefficients are for pair style \"%.40s\", and only lj/cut is supported; remove the "
                      "section and give md.pair.coefficients",
                      hint);
    }
    Atoms *atoms = parser->atoms;
    if (!atoms->pairs)
        atoms->pairs = ARENA_NEW(parser->arena, LjCoefficients, (int64_t)atoms->type_count * atoms->type_count);
    return arena_ok(parser->arena, parser->error);
}

static bool read_section(Parser *parser) {
    const Label title = words_from(parser, 0);
    const char *name = title.text;
    const int64_t types = parser->atoms->type_count;
    if (strcasecmp(name, "Atoms") == 0) {
        return choose_atom_style(parser) && start_rows(parser, &parser->positions, name) &&
               read_rows(parser, name, parser->atom_count, read_atom);
    }
    if (strcasecmp(name, "Velocities") == 0) {
        return start_rows(parser, &parser->velocities, name) &&
               read_rows(parser, name, parser->atom_count, read_velocity);
    }
    if (strcasecmp(name, "Masses") == 0) return read_rows(parser, name, types, read_mass);
    if (strcasecmp(name, "Atom Type Labels") == 0) return read_rows(parser, name, types, skip_label);
    if (strcasecmp(name, "Pair Coeffs") == 0) {
        return start_coefficients(parser) && read_rows(parser, name, types, read_own_coefficients);
    }
    if (strcasecmp(name, "PairIJ Coeffs") == 0) {
        return start_coefficients(parser) && read_rows(parser, name, types * (types + 1) / 2, read_pair_coefficients);
    }
    return REJECT(parser,
                  "the section \"%s\" is not supported; Deckhand reads Atoms, Velocities, Masses, Pair Coeffs and "
                  "PairIJ Coeffs",
                  name);
}

static int compare_rows(const void *a, const void *b) {
    const Row *left = a, *right = b;
    return left->id != right->id ? (left->id > right->id) - (left->id < right->id)
                                 : (left->line > right->line) - (left->line < right->line);
}

static bool sort_rows(Parser *parser, Row *rows) {
    bool is_sorted = true;
    for (int64_t i = 1; i < parser->atom_count; i++) is_sorted &= rows[i - 1].id < rows[i].id;
    if (is_sorted) return true;
    qsort(rows, (size_t)parser->atom_count, sizeof *rows, compare_rows);
    for (int64_t i = 1; i < parser->atom_count; i++) {
        if (rows[i - 1].id != rows[i].id) continue;
        parser->reader.line_number = rows[i].line;
        return REJECT(parser, "atom id %" PRId64 " is on line %" PRId64 " too; ids must differ", rows[i].id,
                      rows[i - 1].line);
    }
    return true;
}

static bool gather_atoms(Parser *parser) {
    if (!parser->positions) return REJECT(parser, "the file ends without an Atoms section; is it truncated?");
    if (!sort_rows(parser, parser->positions) || (parser->velocities && !sort_rows(parser, parser->velocities)))
        return false;
    Atoms *atoms = parser->atoms;
    for (int64_t i = 0; i < atoms->count; i++) {
        const Row *row = &parser->positions[i];
        atoms->id[i] = row->id;
        atoms->type[i] = row->type;
        memcpy(atoms->position + 3 * i, row->vector, sizeof row->vector);
        memcpy(atoms->image + 3 * i, row->image, sizeof row->image);
        if (!parser->velocities) continue;
        const Row *velocity = &parser->velocities[i];
        if (velocity->id != row->id) {
            const Row *stray = velocity->id < row->id ? velocity : row;
            parser->reader.line_number = stray->line;
            return REJECT(parser, "atom id %" PRId64 " is in only one of the sections Atoms and Velocities", stray->id);
        }
        memcpy(atoms->velocity + 3 * i, velocity->vector, sizeof velocity->vector);
    }
    return true;
}

bool atoms_from_lammps_data(const Setting *group, const Units *units, Arena *arena, Atoms *atoms, Error *error) {
    Parser parser = {.error = error, .arena = arena, .atoms = atoms};
    bool ok = line_reader_open(&parser.reader, setting_text(group, "file"), error) && read_title(&parser, units) &&
              read_header(&parser);
    while (ok && parser.field_count > 0) ok = read_section(&parser);
    ok = ok && gather_atoms(&parser);
    line_reader_close(&parser.reader);
    arena_free(&parser.scratch);
    return ok;
}
