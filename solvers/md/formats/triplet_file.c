#include "solvers/md/formats/triplet_file.h"

#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include "solvers/md/terms/potential.h"
#include <string.h>

typedef struct {
    LineReader reader;
    Error *error;
    Arena *arena;
    TripletFile *file;
    ManyBodyKind kind;
    int name_count;       // of the last entry, so far
    int64_t number_count; // likewise
} Parser;

#define REJECT(parser, ...) FAIL_AT_LINE(&(parser)->reader, (parser)->error, __VA_ARGS__)

const char *const *triplet_number_names(ManyBodyKind kind) {
    static const char *const tersoff[] = {"m",       "gamma", "lambda3", "c", "d",       "costheta0", "n", "beta",
                                          "lambda2", "B",     "R",       "D", "lambda1", "A",         NULL};
    static const char *const sw[] = {"epsilon", "sigma", "a", "lambda", "gamma", "costheta0",
                                     "A",       "B",     "p", "q",      "tol",   NULL};
    return kind == MANY_BODY_TERSOFF ? tersoff : sw;
}

// What a file whose entries have so many numbers is likely to be.
static const char *explain_count(const Parser *parser, bool is_last) {
    const bool is_first = parser->file->entry_count == 1, is_tersoff = parser->kind == MANY_BODY_TERSOFF;
    const int64_t count = parser->number_count;
    if (is_first && count == TERSOFF_NUMBER_COUNT) return "for a Tersoff file, set md.pair.style to \"tersoff\"";
    if (is_first && count == SW_NUMBER_COUNT && !is_last)
        return "for a Stillinger-Weber file, set md.pair.style to \"sw\"";
    if (is_tersoff && count == 17) return "this looks like tersoff/mod, which is not supported";
    if (is_tersoff && count == 18) return "this looks like tersoff/zbl or tersoff/mod/c, which are not supported";
    if (is_last && count < triplet_number_count(parser->kind))
        return is_first && count == SW_NUMBER_COUNT ? "the file is truncated, or is for md.pair.style \"sw\""
                                                    : "the file is truncated";
    return "correct it";
}

static bool close_entry(Parser *parser, bool is_last) {
    const TripletFile *file = parser->file;
    const int wanted = triplet_number_count(parser->kind);
    if (file->entry_count == 0 || parser->number_count == wanted) return true;
    const TripletEntry *entry = &file->entries[file->entry_count - 1];
    parser->reader.line_number = entry->line;
    if (parser->name_count < 3) return REJECT(parser, "the file ends within this entry's names; it is truncated");
    char names[160] = "";
    for (const char *const *name = triplet_number_names(parser->kind); *name; name++)
        text_append(names, sizeof names, "%s%s", names[0] ? " " : "", *name);
    return REJECT(parser, "the entry %.20s %.20s %.20s has %lld numbers, and should have %d (%s); %s",
                  file->elements[entry->elements[0]], file->elements[entry->elements[1]],
                  file->elements[entry->elements[2]], (long long)parser->number_count, wanted, names,
                  explain_count(parser, is_last));
}

static bool open_entry(Parser *parser) {
    TripletFile *file = parser->file;
    if (!close_entry(parser, false)) return false;
    if (file->entry_count == MAX_TRIPLET_ENTRIES)
        return REJECT(parser, "the file has more than the limit of %d entries; remove those of unused elements",
                      MAX_TRIPLET_ENTRIES);
    file->entries = arena_extend(parser->arena, file->entries, file->entry_count, sizeof *file->entries);
    if (!file->entries) return FAIL_ARENA(parser->arena, parser->error);
    file->entries[file->entry_count++] = (TripletEntry){.line = parser->reader.line_number};
    parser->name_count = 0, parser->number_count = 0;
    return true;
}

static bool take_name(Parser *parser, const char *field) {
    TripletFile *file = parser->file;
    if (parser->name_count == 3 && !open_entry(parser)) return false;
    int element = 0;
    while (element < file->element_count && strcmp(file->elements[element], field) != 0) element++;
    if (element == MAX_TRIPLET_ELEMENTS)
        return REJECT(parser, "the file has more than the limit of %d elements; remove the unused ones",
                      MAX_TRIPLET_ELEMENTS);
    if (element == file->element_count)
        file->elements[file->element_count++] = arena_format(parser->arena, "%s", field);
    file->entries[file->entry_count - 1].elements[parser->name_count++] = element;
    return arena_ok(parser->arena, parser->error);
}

static bool take_value(Parser *parser, const char *field) {
    const TripletFile *file = parser->file;
    if (file->entry_count == 0 || parser->name_count < 3)
        return REJECT(parser, "an entry must begin with three element names, and \"%.40s\" is none", field);
    const int64_t index = parser->number_count++;
    return index >= triplet_number_count(parser->kind) ||
           field_real(&parser->reader, field, triplet_number_names(parser->kind)[index],
                      &file->entries[file->entry_count - 1].numbers[index], parser->error);
}

// A word in the middle of a line of numbers is a mistyped one, and not the next entry.
static bool read_line(Parser *parser, char *line) {
    line[strcspn(line, "#")] = '\0';
    blank_out_separators(&parser->reader, line);
    char *rest = NULL;
    bool is_first = true;
    for (const char *field = strtok_r(line, " \t", &rest); field; field = strtok_r(NULL, " \t", &rest)) {
        const bool is_value = looks_like_number(field) || (!is_first && parser->name_count == 3 &&
                                                           parser->number_count < triplet_number_count(parser->kind));
        if (!(is_value ? take_value(parser, field) : take_name(parser, field))) return false;
        is_first = false;
    }
    return true;
}

static bool read_entries(Parser *parser) {
    LineReader *reader = &parser->reader;
    while (line_reader_next(reader, parser->error)) {
        if (!reader->line) {
            return parser->file->entry_count > 0
                       ? close_entry(parser, true)
                       : FAIL(parser->error, "%s has no entries; is it the right file?", reader->path);
        }
        if (reader->line_number == 1) parser->file->units = units_of_title(reader->line);
        parser->file->may_be_cut = reader->is_unterminated && reader->length > 0 && !strchr(reader->line, '#') &&
                                   !strchr(" \t", reader->line[reader->length - 1]);
        if (!read_line(parser, reader->line)) return false;
    }
    return false;
}

bool read_triplet_file(const char *path, ManyBodyKind kind, Arena *arena, TripletFile *file, Error *error) {
    *file = (TripletFile){0};
    Parser parser = {.error = error, .arena = arena, .file = file, .kind = kind, .name_count = 3};
    const bool ok = line_reader_open(&parser.reader, path, error) && read_entries(&parser);
    return finish_reading(&parser.reader, ok, error);
}
