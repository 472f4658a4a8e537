// An AMBER restart in text: a title, the number of atoms, and then lines of six numbers, each twelve columns wide. The
// positions, any velocities and the box each start on a line of their own.
#include "solvers/md/formats/amber/amber.h"

#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/columns.h"
#include "solvers/md/formats/molecule_export.h"
#include <inttypes.h>
#include <string.h>

enum { FIELD_WIDTH = 12, FIELDS_OF_A_LINE = 6 };

// No cell that people use comes near these, so a line of velocities does not pass for a box.
#define LEAST_ANGLE 20.0
#define MOST_ANGLE 160.0

static double cosine(double degrees) { return degrees == 90 ? 0 : cos(degrees * M_PI / 180); }

bool box_from_cell(const double cell[6], Box *box, Error *error) {
    const double *length = cell, *angle = cell + 3;
    const double sine = sqrt(1 - cosine(angle[2]) * cosine(angle[2]));
    const double xz = length[2] * cosine(angle[1]);
    const double yz = length[2] * (cosine(angle[0]) - cosine(angle[1]) * cosine(angle[2])) / sine;
    *box = (Box){.edges = {[BOX_LX] = length[0],
                           [BOX_LY] = length[1] * sine,
                           [BOX_LZ] = sqrt(length[2] * length[2] - xz * xz - yz * yz),
                           [BOX_XY] = length[1] * cosine(angle[2]),
                           [BOX_XZ] = xz,
                           [BOX_YZ] = yz}};
    bool is_box = box->edges[BOX_LZ] > 0;
    for (int axis = 0; axis < 3; axis++)
        is_box &= length[axis] > 0 && angle[axis] >= LEAST_ANGLE && angle[axis] <= MOST_ANGLE;
    return is_box || FAIL(error, "the lengths %g, %g, %g and the angles %g, %g, %g are not those of a periodic box",
                          length[0], length[1], length[2], angle[0], angle[1], angle[2]);
}

void cell_of_box(const Box *box, double cell[6]) {
    const double *e = box->edges;
    for (int axis = 0; axis < 3; axis++) cell[axis] = box_edge_length(box, axis);
    cell[3] = acos((e[BOX_XY] * e[BOX_XZ] + e[BOX_LY] * e[BOX_YZ]) / (cell[1] * cell[2])) * 180 / M_PI;
    cell[4] = acos(e[BOX_XZ] / cell[2]) * 180 / M_PI;
    cell[5] = acos(e[BOX_XY] / cell[1]) * 180 / M_PI;
}

// Leaves `line` NULL at the end of the file.
static bool next_filled_line(LineReader *reader, Error *error) {
    while (line_reader_next(reader, error)) {
        if (reader->line) trim_line(reader);
        if (!reader->line || reader->length > 0) return true;
    }
    return false;
}

// Reads from the present line on, and stops at the next one that it does not need.
static bool read_block(LineReader *reader, int64_t count, const char *what, double values[], int64_t *found,
                       Error *error) {
    for (*found = 0; *found < count && reader->line;) {
        size_t start = 0;
        for (; start < reader->length && start < (size_t)FIELDS_OF_A_LINE * FIELD_WIDTH && *found < count;
             start += FIELD_WIDTH) {
            if (!column_real(reader, start, FIELD_WIDTH, what, &values[(*found)++], error)) return false;
        }
        if (start < reader->length)
            return FAIL_AT_LINE(reader, error, "this line has too many numbers; is the number of atoms right?");
        if (!next_filled_line(reader, error)) return false;
    }
    return true;
}

static bool read_header(LineReader *reader, int64_t *count, bool *is_own_output, Error *error) {
    char *fields[1];
    if (!line_reader_next(reader, error)) return false;
    *is_own_output = reader->line && text_starts_with(reader->line, MD_RESTART_TITLE);
    if (!line_reader_next(reader, error)) return false;
    if (!reader->line || split_fields(reader->line, fields, 1) == 0)
        return FAIL_AT_LINE(reader, error, "an AMBER restart has a title, and then the number of atoms");
    return field_integer(reader, fields[0], "the number of atoms", 1, MD_MAX_ATOMS, count, error) &&
           check_count_fits_file(reader, *count, 3 * FIELD_WIDTH, "atoms", error) && next_filled_line(reader, error);
}

// What follows the positions is the box, the velocities or both, and only its length tells which.
static bool read_rest(LineReader *reader, Arena *scratch, Atoms *atoms, Error *error) {
    const int64_t count = 3 * atoms->count;
    double *rest = ARENA_NEW(scratch, double, count + 6);
    int64_t found = 0;
    if (!arena_ok(scratch, error) || !read_block(reader, count + 6, "a velocity or the box", rest, &found, error))
        return false;
    if (reader->line)
        return FAIL_AT_LINE(reader, error, "the file goes on after its box; write one frame as a restart with cpptraj");
    if (found != 6 && found != count + 6) {
        return FAIL_AT_LINE(reader, error, "%s",
                            found == 0 || found == count
                                ? "the file ends without a box, and Deckhand needs a periodic one; solvate the system "
                                  "or use tleap's setBox, or copy the file again if it is truncated"
                            : found == 3 || found == count + 3 ? "the box needs three lengths and three angles"
                                                               : "the file ends among the velocities; it is truncated");
    }
    if (!box_from_cell(rest + found - 6, &atoms->box, error))
        return FAIL_WITHIN(error, "%s:%" PRId64, reader->path, reader->line_number);
    for (int64_t k = 0; k < found - 6; k++) {
        atoms->velocity[k] = rest[k] * AMBER_VELOCITY_FACTOR / 1000;
        if (rest[k] != 0) atoms->motion = MOTION_IN_DECK_UNITS;
    }
    return true;
}

static bool read_restart(LineReader *reader, Arena *arena, Arena *scratch, Atoms *atoms, Error *error) {
    int64_t count = 0, found = 0;
    if (!read_header(reader, &count, &atoms->is_own_output, error) ||
        !atoms_allocate(atoms, (double)count, arena, error) ||
        !read_block(reader, 3 * count, "a coordinate", atoms->position, &found, error))
        return false;
    if (found == 3 * count) return read_rest(reader, scratch, atoms, error);
    return FAIL_AT_LINE(reader, error, "the file ends after %" PRId64 " of its %" PRId64 " atoms; it is truncated",
                        found / 3, count);
}

bool atoms_from_amber_restart(const char *path, Arena *arena, Atoms *atoms, Error *error) {
    LineReader reader;
    Arena scratch = {0};
    const bool ok = line_reader_open(&reader, path, error) && read_restart(&reader, arena, &scratch, atoms, error);
    line_reader_close(&reader);
    arena_free(&scratch);
    return ok;
}
