#include "solvers/io/sounding/formats.h"

#include "solvers/io/text/fields.h"

// A saved web page may have this many lines before its table.
enum { SEARCHED_LINES = 200 };

bool add_sounding_level(const LineReader *reader, SoundingLevel level, Arena *arena, Sounding *sounding, Error *error) {
    if (sounding->count == MAX_SOUNDING_LEVELS)
        return FAIL_AT_LINE(reader, error, "a sounding may have at most %d levels", MAX_SOUNDING_LEVELS);
    sounding->levels = arena_extend(arena, sounding->levels, sounding->count, sizeof level);
    if (!arena_ok(arena, error)) return false;
    level.line = reader->line_number;
    sounding->levels[sounding->count++] = level;
    return true;
}

bool read_sounding(const Setting *file, Arena *arena, Sounding *sounding, Error *error) {
    *sounding = (Sounding){0};
    LineReader reader;
    bool ok = line_reader_open(&reader, file->text, error) && line_reader_next(&reader, error);
    while (ok && reader.line && !is_wyoming_heading(reader.line) && reader.line_number < SEARCHED_LINES)
        ok = line_reader_next(&reader, error);
    if (ok && reader.line && is_wyoming_heading(reader.line))
        return finish_reading(&reader, read_wyoming_table(file, &reader, arena, sounding, error), error);
    line_reader_close(&reader);
    if (!ok) return false;
    ok = line_reader_open(&reader, file->text, error) && line_reader_next(&reader, error) &&
         read_input_sounding(file, &reader, arena, sounding, error);
    return finish_reading(&reader, ok, error);
}

int64_t sounding_level_below(const Sounding *sounding, double height) {
    int64_t low = 0, end = sounding->count;
    while (end - low > 1) {
        const int64_t middle = low + (end - low) / 2;
        *(sounding->levels[middle].height <= height ? &low : &end) = middle;
    }
    return low;
}
