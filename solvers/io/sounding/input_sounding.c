// Soundings in the input_sounding format of WRF and CM1.
#include "solvers/io/sounding/formats.h"

#include "solvers/io/files.h"
#include "solvers/io/text/cells.h"
#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

enum { LEVEL_FIELDS = 5 };

// The first line is the surface's pressure (hPa), theta (K) and vapour (g/kg). The others are height (m), theta,
// vapour, u and v.
static bool add_line(LineReader *reader, char *const fields[], int field_count, int64_t earlier_lines, Arena *arena,
                     Sounding *sounding, Error *error) {
    static const char *const names[] = {"the height", "theta", "the vapour", "u", "v"};
    const bool is_surface = earlier_lines == 0;
    const int wanted =
        is_surface ? 3 : LEVEL_FIELDS; // Fortran passes over any more, but a first line of five is a level
    if (field_count < wanted || (is_surface && field_count == LEVEL_FIELDS)) {
        return FAIL_AT_LINE(reader, error, "has %d fields, and needs %s", field_count,
                            is_surface ? "3: surface pressure (hPa), theta (K) and vapour (g/kg)"
                                       : "5: height (m), theta (K), vapour (g/kg), u and v (m/s)");
    }
    double numbers[LEVEL_FIELDS] = {0};
    for (int k = 0; k < wanted; k++) {
        if (!field_real(reader, fields[k], is_surface && k == 0 ? "the pressure" : names[k], &numbers[k], error))
            return false;
    }
    if (numbers[1] < 100 || numbers[1] > 1e4)
        return FAIL_AT_LINE(reader, error, "theta is %g; it must be in kelvin", numbers[1]);
    if (is_surface && (numbers[0] < 10 || numbers[0] > 1e4))
        return FAIL_AT_LINE(reader, error, "the surface pressure is %g; it must be in hPa", numbers[0]);
    if (fmax(fabs(numbers[3]), fabs(numbers[4])) > FASTEST_SOUNDING_WIND)
        return FAIL_AT_LINE(reader, error, "the wind is over 300 m/s; fill in any missing values");
    const SoundingLevel level = {.height = is_surface ? 0 : numbers[0],
                                 .theta = numbers[1],
                                 .vapour = numbers[2] / 1000,
                                 .wind = {numbers[3], numbers[4]}};
    if (is_surface) sounding->surface_pressure = 100 * numbers[0];
    // The surface takes the wind of the first level, and is replaced by it if that is on the ground.
    if (earlier_lines == 1) memcpy(sounding->levels[0].wind, level.wind, sizeof level.wind);
    if (earlier_lines == 1 && level.height == 0) {
        sounding->levels[0] = level;
        sounding->levels[0].line = reader->line_number;
        return true;
    }
    if (!is_surface && level.height <= sounding->levels[sounding->count - 1].height)
        return FAIL_AT_LINE(reader, error, "the height %g m is not above the %g m before it", level.height,
                            sounding->levels[sounding->count - 1].height);
    return add_sounding_level(reader, level, arena, sounding, error);
}

// A title, or names or units of the columns. A level whose values are mistyped or missing is none of those.
static bool is_heading(char *const fields[], int count, bool follows_surface) {
    const CellKind first = cell_kind(fields[0]);
    int words = 0, numbers = 0;
    for (int k = 0; k < count; k++) {
        words += cell_kind(fields[k]) == CELL_WORD;
        numbers += cell_kind(fields[k]) == CELL_NUMBER;
    }
    if (follows_surface) return numbers == 0 && (words > 0 || text_starts_with(fields[0], "---"));
    return first != CELL_NUMBER && first != CELL_DIGITS &&
           (count < 3 || !looks_like_number(fields[1]) || !looks_like_number(fields[2]));
}

bool read_input_sounding(const Setting *file, LineReader *reader, Arena *arena, Sounding *sounding, Error *error) {
    RowShape shape = {0};
    int64_t rows = 0, other_lines = 0;
    bool ok = true, may_be_cut = false;
    for (; ok && reader->line; ok = ok && line_reader_next(reader, error)) {
        char *fields[LEVEL_FIELDS];
        reader->is_unterminated &= !strpbrk(reader->line, "#!"); // the numbers before a comment are whole
        reader->line[strcspn(reader->line, "#!")] = '\0';
        const int count = split_row(reader, reader->line, fields, LEVEL_FIELDS);
        if (count == 0 || (rows <= 1 && is_heading(fields, count < LEVEL_FIELDS ? count : LEVEL_FIELDS, rows == 1))) {
            other_lines++;
            continue;
        }
        may_be_cut = reader->is_unterminated && count == LEVEL_FIELDS;
        ok = add_line(reader, fields, count, rows++, arena, sounding, error) &&
             (count < LEVEL_FIELDS || check_row_is_whole(reader, &shape, count, fields[LEVEL_FIELDS - 1], error));
    }
    if (!ok) return false;
    if (rows == 0) return FAIL(error, "%s is empty, or has no numbers", file->text);
    const char *name = base_name(file->text);
    setting_reading(file, "%s: read the surface and %" PRId64 " levels; other lines passed over: %" PRId64, name,
                    rows - 1, other_lines);
    if (may_be_cut) setting_note(file, "%s ends with no newline; check that its last number is whole", name);
    return true;
}
