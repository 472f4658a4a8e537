// A .gro file: a title, the number of atoms, a line of fixed columns for each, and the box.
#include "solvers/md/formats/gromacs/gromacs.h"

#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/columns.h"
#include "solvers/md/formats/molecule_export.h"
#include <inttypes.h>
#include <string.h>

// The residue's number and name, and the atom's name and number, come before the position.
enum { LABEL_WIDTH = 5, RESIDUE_COLUMN = 5, NAME_COLUMN = 10, POSITION_COLUMN = 20, NARROWEST_NUMBER = 6 };

// All numbers are as wide as the decimal points of the first atom's are apart.
static bool find_width(const LineReader *reader, int *width, Error *error) {
    const char *x = reader->length > POSITION_COLUMN ? strchr(reader->line + POSITION_COLUMN, '.') : NULL;
    const char *y = x ? strchr(x + 1, '.') : NULL, *z = y ? strchr(y + 1, '.') : NULL;
    if (!z || y - x != z - y || y - x < NARROWEST_NUMBER || y - x > WIDEST_COLUMN) {
        return FAIL_AT_LINE(reader, error,
                            "an atom's line has 20 columns of names and numbers, and then x, y and z in columns of "
                            "one width");
    }
    *width = (int)(y - x);
    return true;
}

static bool read_vector(const LineReader *reader, size_t start, int width, const char *what, double factor,
                        double vector[3], Error *error) {
    for (int axis = 0; axis < 3; axis++, start += (size_t)width) {
        if (!column_real(reader, start, width, what, &vector[axis], error)) return false;
        vector[axis] *= factor;
    }
    return true;
}

// As in GROMACS, an atom without velocities is at rest: solvate and genion write such files.
static bool read_atom(const LineReader *reader, int width, int64_t i, AtomNames *names, Atoms *atoms, Error *error) {
    const size_t velocity_column = POSITION_COLUMN + 3 * (size_t)width;
    double *velocity = atoms->velocity + 3 * i;
    names->residue = make_name(column_text(reader, RESIDUE_COLUMN, LABEL_WIDTH).text);
    names->atom = make_name(column_text(reader, NAME_COLUMN, LABEL_WIDTH).text);
    if (!read_vector(reader, POSITION_COLUMN, width, "a coordinate", ANGSTROM_PER_NM, atoms->position + 3 * i, error) ||
        (reader->length > velocity_column &&
         !read_vector(reader, velocity_column, width, "a velocity", ANGSTROM_PER_NM / 1000, velocity, error)))
        return false;
    if (velocity[0] != 0 || velocity[1] != 0 || velocity[2] != 0) atoms->motion = MOTION_IN_DECK_UNITS;
    return true;
}

static size_t count_decimals(const char *number) { return strlen(number + strcspn(number, ".")); }

// ax by cz, and for a triclinic cell ay az bx bz cx cy.
static bool read_box(LineReader *reader, Atoms *atoms, Error *error) {
    enum { AX, BY, CZ, AY, AZ, BX, BZ, CX, CY, FIELD_COUNT };
    char *fields[FIELD_COUNT];
    double v[FIELD_COUNT] = {0};
    const int count = split_fields(reader->line, fields, FIELD_COUNT);
    if (count != 3 && count != FIELD_COUNT) {
        return FAIL_AT_LINE(reader, error,
                            "the box should follow the %" PRId64 " atoms here, as 3 or 9 numbers; is the number of "
                            "atoms right, or the file truncated?",
                            atoms->count);
    }
    for (int k = 0; k < count; k++) {
        if (!field_real(reader, fields[k], "an edge of the box", &v[k], error)) return false;
        v[k] *= ANGSTROM_PER_NM;
    }
    if (reader->is_unterminated && count_decimals(fields[count - 1]) < count_decimals(fields[0]))
        return FAIL_AT_LINE(reader, error, "the file ends inside the box's last number; it is truncated");
    atoms->may_be_cut = reader->is_unterminated;
    if (!(v[AX] > 0 && v[BY] > 0 && v[CZ] > 0))
        return FAIL_AT_LINE(reader, error,
                            "Deckhand needs a periodic box with edges above 0; set one with gmx editconf");
    if (v[AY] != 0 || v[AZ] != 0 || v[BZ] != 0)
        return FAIL_AT_LINE(reader, error, "the box's first edge must lie along x, and its second in the xy plane");
    atoms->box = (Box){.edges = {[BOX_LX] = v[AX],
                                 [BOX_LY] = v[BY],
                                 [BOX_LZ] = v[CZ],
                                 [BOX_XY] = v[BX],
                                 [BOX_XZ] = v[CX],
                                 [BOX_YZ] = v[CY]}};
    return true;
}

static bool next_line(LineReader *reader, const char *what, Error *error) {
    if (!line_reader_next(reader, error)) return false;
    if (reader->line) trim_line(reader);
    return reader->line || FAIL_AT_LINE(reader, error, "the file ends before %s; it is truncated", what);
}

static bool read_gro(LineReader *reader, Arena *arena, Atoms *atoms, Error *error) {
    char *fields[1] = {""};
    int64_t count = 0;
    if (!next_line(reader, "its title", error)) return false;
    atoms->is_own_output = text_starts_with(reader->line, MD_RESTART_TITLE);
    if (!next_line(reader, "the number of atoms", error)) return false;
    split_fields(reader->line, fields, 1);
    if (!field_integer(reader, fields[0], "the number of atoms", 1, MD_MAX_ATOMS, &count, error) ||
        !check_count_fits_file(reader, count, POSITION_COLUMN + 3 * NARROWEST_NUMBER, "atoms", error) ||
        !atoms_allocate(atoms, (double)count, arena, error))
        return false;
    AtomNames *names = ARENA_NEW(arena, AtomNames, count);
    if (!arena_ok(arena, error)) return false;
    atoms->names = names;
    atoms->named_count = count;
    int width = 0;
    for (int64_t i = 0; i < count; i++) {
        if (next_line(reader, "its last atom", error) && (i > 0 || find_width(reader, &width, error)) &&
            read_atom(reader, width, i, &names[i], atoms, error))
            continue;
        text_append(error->message, sizeof error->message,
                    " (atom %" PRId64 " of the %" PRId64 " that line 2 promises)", i + 1, count);
        return false;
    }
    if (!next_line(reader, "its box", error) || !read_box(reader, atoms, error)) return false;
    while (line_reader_next(reader, error)) {
        if (!reader->line) return true;
        trim_line(reader);
        if (reader->length > 0)
            return FAIL_AT_LINE(reader, error,
                                "the file goes on after its box; write one frame with gmx trjconv -dump");
    }
    return false;
}

bool atoms_from_gro(const char *path, Arena *arena, Atoms *atoms, Error *error) {
    LineReader reader;
    const bool ok = line_reader_open(&reader, path, error) && read_gro(&reader, arena, atoms, error);
    return finish_reading(&reader, ok, error);
}
