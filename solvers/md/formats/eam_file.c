// funcfl: a title; an element's line; the grids; then F(rho), Z(r) and rho(r).
// setfl: three titles; the count of elements and their names; the grids; for each element its line, F(rho) and rho(r);
// then r phi(r) for the pairs 1-1, 2-1, 2-2, 3-1 and so on. A line may hold any number of a function's values.
// eam/fs: as setfl, but each element has a rho(r) for each element that receives it.
#include "solvers/md/formats/eam_file.h"

#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include "solvers/md/terms/potential.h"
#include "solvers/md/topology/elements.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { LEAST_POINTS = 6, MAX_HEADER_LINES = 20, MAX_FIELDS = MAX_EAM_ELEMENTS + 1 };

typedef struct {
    LineReader reader;
    Error *error;
    Arena *arena;
    EamFile *file;
    char *rest;         // of the present line, or NULL
    bool starts_afresh; // each function on a new line
    int opened_elements;
} Parser;

// A copy of a line of a header.
typedef struct {
    int64_t number;
    int count;
    char *fields[MAX_FIELDS];
} Line;

#define REJECT(parser, ...) FAIL_AT_LINE(&(parser)->reader, (parser)->error, __VA_ARGS__)

static bool next_line(Parser *parser) {
    if (!line_reader_next(&parser->reader, parser->error)) return false;
    parser->rest = parser->reader.line;
    if (parser->rest && parser->reader.line_number == 1) parser->file->units = units_of_title(parser->rest);
    if (!parser->rest) return true;
    parser->rest[strcspn(parser->rest, "#")] = '\0';
    blank_out_separators(&parser->reader, parser->rest);
    return true;
}

static bool line_is_used_up(const Parser *parser) {
    return !parser->rest || !parser->rest[strspn(parser->rest, " \t")];
}

// Leaves `rest` NULL at the end of the file.
static bool skip_blanks(Parser *parser) {
    while (parser->rest && line_is_used_up(parser)) {
        if (!next_line(parser)) return false;
    }
    return true;
}

// NULL at the end of the file.
static bool next_field(Parser *parser, char **field) {
    if (!skip_blanks(parser)) return false;
    *field = parser->rest ? parser->rest + strspn(parser->rest, " \t") : NULL;
    if (!*field) return true;
    parser->rest = *field + strcspn(*field, " \t");
    if (*parser->rest) *parser->rest++ = '\0';
    return true;
}

static bool copy_line(Parser *parser, Line *line) {
    char *copy = arena_format(parser->arena, "%s", parser->rest ? parser->rest : "");
    if (!copy) return FAIL_ARENA(parser->arena, parser->error);
    line->number = parser->reader.line_number;
    line->count = split_fields(copy, line->fields, MAX_FIELDS);
    return true;
}

// Copies the next line that is not blank, and passes it.
static bool take_line(Parser *parser, Line *line) {
    if (!skip_blanks(parser) || !copy_line(parser, line)) return false;
    if (parser->rest) parser->rest += strlen(parser->rest);
    return true;
}

static bool is_number(const Line *line, int field) {
    double value = 0;
    return field < line->count && parse_field(line->fields[field], &value);
}

static bool read_function(Parser *parser, const char *what, const char *owner, int count, double **values) {
    if (!check_count_fits_file(&parser->reader, count, sizeof "0", "values", parser->error)) return false;
    *values = ARENA_NEW(parser->arena, double, count);
    if (!*values) return FAIL_ARENA(parser->arena, parser->error);
    RowShape shape = {0};
    for (int k = 0; k < count; k++) {
        char *field = NULL;
        if (!next_field(parser, &field)) return false;
        if (!field) {
            return REJECT(parser, "the file ends after %d of the %d values of %s%s; it is truncated", k, count, what,
                          owner);
        }
        if (!take_number(&parser->reader, field, *values + k)) {
            return REJECT(
                parser,
                "value %d of the %d of %s%s must be a finite number, not \"%.40s\"%s; check it and the counts "
                "in the header",
                k + 1, count, what, owner, field, field_cure(&parser->reader, field).text);
        }
        // Only the last value on the last line can have been cut.
        if ((!parser->reader.is_unterminated || line_is_used_up(parser)) &&
            !check_row_is_whole(&parser->reader, &shape, 1, field, parser->error))
            return false;
    }
    if (parser->starts_afresh && parser->rest) {
        char *end = parser->rest + strlen(parser->rest);
        parser->file->spare_values += split_fields(parser->rest, NULL, 0);
        parser->rest = end;
    }
    return true;
}

static bool read_grid(Parser *parser, char *const fields[2], const char *count_name, const char *spacing_name,
                      EamGrid *grid) {
    int64_t count = 0;
    if (!field_integer(&parser->reader, fields[0], count_name, LEAST_POINTS, MD_MAX_KNOTS, &count, parser->error) ||
        !field_real(&parser->reader, fields[1], spacing_name, &grid->spacing, parser->error))
        return false;
    grid->count = (int)count;
    return grid->spacing > 0 || REJECT(parser, "%s must be above 0", spacing_name);
}

static bool read_grids(Parser *parser, const Line *line) {
    EamFile *file = parser->file;
    const int64_t present = parser->reader.line_number;
    parser->reader.line_number = line->number;
    if (file->is_setfl && line->count == 6 && is_number(line, 5))
        return REJECT(parser, "a sixth value marks an eam/he file, which is not supported; use a funcfl or setfl file");
    if (line->count < 5) return REJECT(parser, "this line should be: Nrho drho Nr dr cutoff; is the file truncated?");
    if (!read_grid(parser, line->fields, "Nrho", "drho", &file->densities) ||
        !read_grid(parser, line->fields + 2, "Nr", "dr", &file->distances) ||
        !field_real(&parser->reader, line->fields[4], "the cutoff", &file->cutoff, parser->error))
        return false;
    // Many files have a cutoff of Nr dr, which is a step past their last point.
    const double reach = file->distances.count * file->distances.spacing;
    if (file->cutoff <= 0 || file->cutoff > 1.01 * reach)
        return REJECT(parser, "the cutoff is %g, but must be above 0 and within Nr dr, which is %g", file->cutoff,
                      reach);
    parser->reader.line_number = present;
    return true;
}

// The atomic number and the mass, and usually the lattice constant and the lattice.
static bool is_element_line(const Line *line) {
    if (!is_number(line, 0) || !is_number(line, 1)) return false;
    if (line->count > 3) return !is_number(line, 3);
    return !strpbrk(line->fields[0], ".,eE");
}

static void read_element_line(const Line *line, EamElement *element) {
    static const struct {
        const char *name;
        double neighbour_distance; // in lattice constants
    } lattices[] = {{"fcc", 0.7071}, {"bcc", 0.866}, {"hcp", 1}};
    double constant = 0;
    if (!parse_field(line->fields[1], &element->mass) || element->mass < 0) element->mass = 0;
    // LAMMPS ignores the atomic number, so some files have 1, or their element's place.
    int64_t protons = 0;
    if (parse_integer(line->fields[0], &protons) && element_symbol(protons) && element->mass > 0.99 * (double)protons &&
        element->mass < 3.1 * (double)protons)
        element->atomic_number = (int)protons;
    if (line->count < 4 || !parse_field(line->fields[2], &constant)) return;
    for (int k = 0; k < COUNT_OF(lattices); k++) {
        if (strcasecmp(line->fields[3], lattices[k].name) == 0)
            element->neighbour_distance = constant * lattices[k].neighbour_distance;
    }
}

static bool check_end(Parser *parser) {
    if (!skip_blanks(parser)) return false;
    const int64_t line = parser->reader.line_number;
    int64_t extra = -1;
    for (char *field = parser->rest; field || extra < 0; extra++) {
        if (!next_field(parser, &field)) return false;
    }
    if (extra == 0) return true;
    const EamFile *file = parser->file;
    parser->reader.line_number = line;
    if (file->is_setfl && extra == (int64_t)file->element_count * (file->element_count + 1) * file->distances.count) {
        return REJECT(parser, "dipole and quadrupole functions follow, so this is an adp file, which is not supported; "
                              "use a funcfl or setfl file");
    }
    return REJECT(parser,
                  "the file has %" PRId64 " more values than its header promises; correct the counts; extensions such "
                  "as eam/cd are not supported",
                  extra);
}

static bool read_funcfl(Parser *parser, const Line *element_line, const Line *grid_line) {
    EamFile *file = parser->file;
    file->element_count = 1;
    EamElement *element = file->elements = ARENA_NEW(parser->arena, EamElement, 1);
    if (!element) return FAIL_ARENA(parser->arena, parser->error);
    read_element_line(element_line, element);
    return read_grids(parser, grid_line) &&
           read_function(parser, "F(rho)", "", file->densities.count, &element->energy) &&
           read_function(parser, "Z(r)", "", file->distances.count, &element->charge) &&
           read_function(parser, "rho(r)", "", file->distances.count, &element->density);
}

static bool refuse_element_line(Parser *parser, const Line *line, int element) {
    const char *name = parser->file->elements[element].name;
    if (line->count == 0) return REJECT(parser, "the file ends before the element %s; it is truncated", name);
    return REJECT(parser,
                  "this line should open the element %s: atomic number, mass, lattice constant, lattice; "
                  "check Nrho and Nr",
                  name);
}

static bool read_densities(Parser *parser, int giver) {
    const EamFile *file = parser->file;
    EamElement *element = &file->elements[giver];
    element->densities = ARENA_NEW(parser->arena, double *, file->element_count);
    if (!element->densities) return FAIL_ARENA(parser->arena, parser->error);
    for (int k = 0; k < file->element_count; k++) {
        char pair[64] = "";
        text_append(pair, sizeof pair, "%s at %s", element->name, file->elements[k].name);
        if (!read_function(parser, "rho(r) of ", pair, file->distances.count, &element->densities[k])) return false;
    }
    element->density = element->densities[giver];
    return true;
}

static bool read_setfl_element(Parser *parser, int index) {
    const EamFile *file = parser->file;
    EamElement *element = &file->elements[index];
    Line line;
    if (!take_line(parser, &line)) return false;
    if (!is_element_line(&line)) return refuse_element_line(parser, &line, index);
    read_element_line(&line, element);
    parser->opened_elements++;
    return read_function(parser, "F(rho) of ", element->name, file->densities.count, &element->energy) &&
           (file->is_fs ? read_densities(parser, index)
                        : read_function(parser, "rho(r) of ", element->name, file->distances.count, &element->density));
}

static bool read_setfl(Parser *parser) {
    EamFile *file = parser->file;
    Line names, grids;
    int64_t count = 0;
    if (!take_line(parser, &names) || !field_integer(&parser->reader, names.fields[0], "the number of elements", 1,
                                                     MAX_EAM_ELEMENTS, &count, parser->error))
        return false;
    if (names.count != count + 1)
        return REJECT(parser, "this line promises %" PRId64 " elements, but names %d", count, names.count - 1);
    file->element_count = (int)count;
    file->elements = ARENA_NEW(parser->arena, EamElement, count);
    file->pairs = ARENA_NEW(parser->arena, double *, count *count);
    if (!arena_ok(parser->arena, parser->error) || !take_line(parser, &grids) || !read_grids(parser, &grids))
        return false;
    for (int a = 0; a < count; a++) file->elements[a].name = names.fields[a + 1];
    for (int a = 0; a < count; a++) {
        if (!read_setfl_element(parser, a)) return false;
    }
    for (int a = 0; a < count; a++) {
        for (int b = 0; b <= a; b++) {
            char pair[64] = "";
            text_append(pair, sizeof pair, "%s-%s", file->elements[a].name, file->elements[b].name);
            if (!read_function(parser, "r phi(r) of ", pair, file->distances.count, &file->pairs[a * count + b]))
                return false;
            file->pairs[b * count + a] = file->pairs[a * count + b];
        }
    }
    return true;
}

// The count of a setfl file's elements, and their names.
static bool is_names_line(const Line *line) {
    return line->count > 1 && is_number(line, 0) && !is_number(line, 1) && !strpbrk(line->fields[0], ".,");
}

static int64_t count_on(const Line *line) {
    int64_t count = 0;
    return parse_integer(line->fields[0], &count) ? min_int64(count, MAX_FIELDS) : 0;
}

static bool read_either(Parser *parser) {
    Line lines[4];
    for (int k = 0; k < COUNT_OF(lines); k++) {
        if (!next_line(parser) || !copy_line(parser, &lines[k])) return false;
    }
    if (!is_names_line(&lines[3]) && is_number(&lines[1], 0) && is_number(&lines[1], 1) && lines[2].count > 0)
        return read_funcfl(parser, &lines[1], &lines[2]);
    // Blank lines, comments or more titles may have moved the header down.
    Line *before = lines[2].count > 0 ? &lines[2] : &lines[1], *line = &lines[3];
    for (int k = 0; parser->rest && k < MAX_HEADER_LINES; k += line->count > 0) {
        parser->file->is_setfl = is_names_line(line) && (line->number == 4 || line->count == count_on(line) + 1);
        if (parser->file->is_setfl) return read_setfl(parser);
        if (is_element_line(before) && line->count >= 5 && is_number(line, 0) && is_number(line, 4)) {
            parser->rest += strlen(parser->rest);
            return read_funcfl(parser, before, line);
        }
        if (line->count > 0) *before = *line;
        if (!next_line(parser) || !skip_blanks(parser) || !copy_line(parser, line)) return false;
    }
    parser->reader.line_number = lines[3].number;
    return REJECT(parser,
                  "this is neither a funcfl file, whose line 2 has an atomic number and a mass, nor a setfl file, "
                  "whose line 4 counts and names its elements; other kinds, such as meam, are not supported");
}

// `progress` is the number of elements whose lines were where this reading looked for them.
static bool read_file(const char *path, bool is_fs, bool starts_afresh, Arena *arena, EamFile *file, int *progress,
                      Error *error) {
    *file = (EamFile){.is_fs = is_fs};
    Parser parser = {.error = error, .arena = arena, .file = file, .starts_afresh = starts_afresh};
    const bool ok = line_reader_open(&parser.reader, path, error) && read_either(&parser) && check_end(&parser);
    *progress = parser.opened_elements;
    return finish_reading(&parser.reader, ok, error);
}

// Some programs write one stream of values. LAMMPS starts each function on a new line, and drops the rest of the line
// before. Where the two readings differ, at most one of them finds the counts that the header promises.
// The same goes for eam/fs, which only the place of its second element tells from setfl.
bool read_eam_file(const char *path, Arena *arena, EamFile *file, Error *error) {
    int of_setfl = 0, progress = 0;
    Error of_fs, ignored;
    if (read_file(path, false, false, arena, file, &of_setfl, error) ||
        read_file(path, false, true, arena, file, &progress, &ignored))
        return true;
    if (file->element_count < 2 || of_setfl > 1) return false;
    if (read_file(path, true, false, arena, file, &progress, &of_fs)) return true;
    if (progress > 1) *error = of_fs;
    return read_file(path, true, true, arena, file, &progress, &ignored);
}
