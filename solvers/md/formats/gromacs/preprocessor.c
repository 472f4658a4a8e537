#include "solvers/md/formats/gromacs/preprocessor.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/columns.h"
#include <stdlib.h>
#include <string.h>

#define SPACES " \t"
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { MAX_EXPANSIONS_OF_A_LINE = 1000 };

static LineReader *present_file(Preprocessor *preprocessor) {
    return &preprocessor->files[preprocessor->file_count - 1];
}

static bool push_file(Preprocessor *preprocessor, const char *path, Error *error) {
    preprocessor->conditionals_before[preprocessor->file_count] = preprocessor->conditional_count;
    return line_reader_open(&preprocessor->files[preprocessor->file_count++], path, error);
}

static bool has_open_conditional(const Preprocessor *preprocessor) {
    return preprocessor->conditional_count > preprocessor->conditionals_before[preprocessor->file_count - 1];
}

static bool pop_file(Preprocessor *preprocessor, Error *error) {
    if (has_open_conditional(preprocessor)) {
        return FAIL_AT_PLACE(preprocessor->conditionals[preprocessor->conditional_count - 1].place, error,
                             "this conditional has no #endif; is the file truncated?");
    }
    line_reader_close(&preprocessor->files[--preprocessor->file_count]);
    return true;
}

static bool is_active(const Preprocessor *preprocessor) {
    for (int k = 0; k < preprocessor->conditional_count; k++) {
        if (!preprocessor->conditionals[k].is_taken) return false;
    }
    return true;
}

static void define(Preprocessor *preprocessor, const char *name, size_t length, const char *body) {
    dictionary_put(preprocessor->macros, name, length, body ? arena_format(preprocessor->arena, "%s", body) : NULL);
}

bool is_macro_defined(const Preprocessor *preprocessor, const char *name) {
    return dictionary_get(preprocessor->macros, name, strcspn(name, SPACES));
}

static void mark_used(Preprocessor *preprocessor, const char *name, size_t length) {
    dictionary_put(preprocessor->used_macros, name, length, preprocessor);
}

// The file, or else its gzipped copy.
static const char *find_in_folder(Arena *arena, const char *folder, const char *name) {
    Error ignored;
    const char *path = find_named_file(arena, folder, &(const char *){name}, &ignored);
    return path ? path : find_input_file(arena, folder, format_path("%s.gz", name).text, &ignored);
}

// GMXLIB lists folders of force fields, and GMXRC sets GMXDATA to the parent of GROMACS's own.
static const char *find_in_installation(Arena *arena, const char *name) {
    const char *path = NULL, *library = getenv("GMXLIB"), *data = getenv("GMXDATA");
    char *folders = library ? arena_format(arena, "%s", library) : NULL;
    while (!path && folders) {
        const char *folder = strsep(&folders, ":");
        if (folder[0]) path = find_in_folder(arena, folder, name);
    }
    return path || !data ? path : find_in_folder(arena, format_path("%s/top", data).text, name);
}

static const char *listed_include(const Preprocessor *preprocessor) {
    int index = 0;
    FOR_EACH_CHILD(item, setting_find(preprocessor->group, "includes")) {
        if (index++ == preprocessor->include_count) return item->text;
    }
    return NULL;
}

// A resolved deck lists the files that its run found. They come last, since its topology may have been replaced.
static const char *search_for(Preprocessor *preprocessor, const char *name) {
    Arena *arena = preprocessor->arena;
    const char *path = find_in_folder(arena, folder_of(present_file(preprocessor)->path).text, name);
    if (!path) path = find_in_folder(arena, folder_of(preprocessor->files[0].path).text, name);
    FOR_EACH_CHILD(folder, setting_find(preprocessor->group, "include_path")) {
        if (!path) path = find_in_folder(arena, path_within(folder->origin.folder, folder->text).text, name);
    }
    if (!path) path = find_in_installation(arena, name);
    const char *listed = listed_include(preprocessor);
    return path || !listed ? path : find_in_folder(arena, folder_of(listed).text, base_name(name));
}

static bool include(Preprocessor *preprocessor, char *argument, Error *error) {
    const LineReader *reader = present_file(preprocessor);
    char *end = argument[0] == '"' ? strchr(argument + 1, '"') : argument[0] == '<' ? strchr(argument, '>') : NULL;
    if (!end) return FAIL_AT_LINE(reader, error, "#include needs a file's name in straight quotes");
    *end = '\0';
    const char *name = argument + 1;
    const char *path = preprocessor->searches ? search_for(preprocessor, name) : listed_include(preprocessor);
    if (!arena_ok(preprocessor->arena, error)) return false;
    if (!path) {
        return FAIL_AT_LINE(reader, error,
                            "cannot find \"%.200s\" beside the topology, in md.atoms.include_path or in $GMXLIB; add "
                            "its folder to include_path (GROMACS keeps its force fields in share/gromacs/top)",
                            name);
    }
    for (int k = 0; k < preprocessor->file_count; k++) {
        if (is_same_file(path, preprocessor->files[k].path))
            return FAIL_AT_LINE(reader, error, "\"%.200s\" includes itself, by way of this line; remove it", name);
    }
    if (preprocessor->file_count > DEEPEST_INCLUDE)
        return FAIL_AT_LINE(reader, error, "includes are more than %d deep; join some files", DEEPEST_INCLUDE);
    if (preprocessor->include_count == MAX_INCLUDES)
        return FAIL_AT_LINE(reader, error, "there are more than %d includes; join them with gmx grompp -pp",
                            MAX_INCLUDES);
    preprocessor->includes[preprocessor->include_count++] = path;
    return push_file(preprocessor, path, error);
}

static bool open_conditional(Preprocessor *preprocessor, const char *name, bool wants_it, Error *error) {
    const LineReader *reader = present_file(preprocessor);
    if (!name[0]) return FAIL_AT_LINE(reader, error, "this conditional names no macro");
    if (preprocessor->conditional_count == DEEPEST_CONDITIONAL)
        return FAIL_AT_LINE(reader, error, "conditionals are more than %d deep", DEEPEST_CONDITIONAL);
    mark_used(preprocessor, name, strcspn(name, SPACES));
    preprocessor->conditionals[preprocessor->conditional_count++] =
        (Conditional){.place = {.path = reader->path, .line = reader->line_number},
                      .is_taken = is_macro_defined(preprocessor, name) == wants_it};
    return true;
}

static bool turn_conditional(Preprocessor *preprocessor, bool is_end, Error *error) {
    Conditional *open =
        has_open_conditional(preprocessor) ? &preprocessor->conditionals[preprocessor->conditional_count - 1] : NULL;
    if (!open || (!is_end && open->has_else))
        return FAIL_AT_LINE(present_file(preprocessor), error, "this #%s has no #ifdef", is_end ? "endif" : "else");
    open->is_taken = !open->is_taken;
    open->has_else = true;
    preprocessor->conditional_count -= is_end;
    return true;
}

// `text` follows the #.
static bool obey(Preprocessor *preprocessor, char *text, Error *error) {
    LineReader *reader = present_file(preprocessor);
    text += strspn(text, SPACES);
    const size_t length = strspn(text, WORD_CHARACTERS);
    const Label word = column_text(reader, (size_t)(text - reader->line), (int)length);
    char *argument = text + length + strspn(text + length, SPACES);
    if (strcmp(word.text, "include") == 0) return !is_active(preprocessor) || include(preprocessor, argument, error);
    argument[strcspn(argument, ";")] = '\0';
    if (strcmp(word.text, "ifdef") == 0) return open_conditional(preprocessor, argument, true, error);
    if (strcmp(word.text, "ifndef") == 0) return open_conditional(preprocessor, argument, false, error);
    if (strcmp(word.text, "else") == 0) return turn_conditional(preprocessor, false, error);
    if (strcmp(word.text, "endif") == 0) return turn_conditional(preprocessor, true, error);
    const bool is_conditional = strcmp(word.text, "if") == 0 || strcmp(word.text, "elif") == 0;
    if (!is_active(preprocessor) && !is_conditional) return true;
    if (strcmp(word.text, "error") == 0) return FAIL_AT_LINE(reader, error, "#error %.300s", argument);
    const bool defines = strcmp(word.text, "define") == 0;
    if (!defines && strcmp(word.text, "undef") != 0) {
        return FAIL_AT_LINE(reader, error,
                            "#%s is not supported; the directives are #include, #define, #undef, #ifdef, #ifndef, "
                            "#else, #endif and #error, and a comment starts with ;",
                            word.text);
    }
    const size_t name_length = strcspn(argument, SPACES);
    if (name_length == 0) return FAIL_AT_LINE(reader, error, "#%s names no macro", word.text);
    const char *body = argument + name_length + strspn(argument + name_length, SPACES);
    define(preprocessor, argument, name_length, defines ? body : NULL);
    return arena_ok(preprocessor->arena, error);
}

// A macro without a body is only a flag, and stays as it is.
static bool append_expanded(Preprocessor *preprocessor, const char *text, int depth, Error *error) {
    while (*text) {
        const size_t word = strspn(text, WORD_CHARACTERS), length = word > 0 ? word : strcspn(text, WORD_CHARACTERS);
        const char *body = word > 0 ? dictionary_get(preprocessor->macros, text, word) : NULL;
        if (body && body[0]) {
            if (depth == DEEPEST_MACRO || ++preprocessor->expansions > MAX_EXPANSIONS_OF_A_LINE) {
                return FAIL_AT_PLACE(preprocessor->place, error,
                                     "the macro %.*s does not stop expanding; does it name itself?",
                                     (int)(word < 100 ? word : 100), text);
            }
            mark_used(preprocessor, text, word);
            if (!append_expanded(preprocessor, body, depth + 1, error)) return false;
        } else {
            if (preprocessor->length + length > LONGEST_TOP_LINE)
                return FAIL_AT_PLACE(preprocessor->place, error, "this line is over %d MiB", LONGEST_TOP_LINE >> 20);
            memcpy(preprocessor->line + preprocessor->length, text, length);
            preprocessor->length += length;
        }
        text += length;
    }
    return true;
}

// A backslash continues even a comment, as in grompp.
static bool append_line(Preprocessor *preprocessor, bool *is_in_comment, bool *is_continued, Error *error) {
    LineReader *reader = present_file(preprocessor);
    if (!*is_continued) {
        preprocessor->place = (Place){.path = reader->path, .line = reader->line_number};
        preprocessor->length = 0;
        preprocessor->expansions = 0;
        *is_in_comment = false;
    }
    *is_continued = reader->length > 0 && reader->line[reader->length - 1] == '\\';
    if (*is_in_comment) return true;
    if (*is_continued) reader->line[reader->length - 1] = ' ';
    char *comment = strchr(reader->line, ';');
    if (comment) *comment = '\0';
    *is_in_comment = comment;
    return append_expanded(preprocessor, reader->line, 0, error);
}

bool preprocessor_next(Preprocessor *preprocessor, Error *error) {
    bool is_in_comment = false, is_continued = false;
    while (preprocessor->file_count > 0) {
        LineReader *reader = present_file(preprocessor);
        if (!line_reader_next(reader, error)) return false;
        if (!reader->line) {
            if (is_continued && !is_in_comment)
                return FAIL_AT_PLACE(preprocessor->place, error,
                                     "the file ends in this continued line; it is truncated");
            is_continued = false;
            if (!pop_file(preprocessor, error)) return false;
            continue;
        }
        trim_line(reader);
        char *start = reader->line + strspn(reader->line, SPACES);
        if (*start == '#') {
            if (!obey(preprocessor, start + 1, error)) return false;
        } else if (is_active(preprocessor)) {
            if (!append_line(preprocessor, &is_in_comment, &is_continued, error)) return false;
            preprocessor->line[preprocessor->length] = '\0';
            if (!is_continued && preprocessor->line[strspn(preprocessor->line, SPACES)]) return true;
        }
    }
    preprocessor->line = NULL;
    return true;
}

static const char *without_flag(const char *text) { return text_starts_with(text, "-D") ? text + 2 : text; }

// NAME or NAME=VALUE, with or without the -D of an .mdp file.
static bool define_from_deck(Preprocessor *preprocessor, const char *text, Error *error) {
    const char *name = without_flag(text);
    const size_t length = strspn(name, WORD_CHARACTERS);
    if (length == 0 || (name[length] && name[length] != '=') || strstr(name, " -D"))
        return FAIL(error, "each item of md.atoms.defines must be one NAME or NAME=VALUE, not \"%.100s\"", text);
    define(preprocessor, name, length, name + length + (name[length] == '='));
    return true;
}

void note_unused_defines(const Preprocessor *preprocessor) {
    FOR_EACH_CHILD(item, setting_find(preprocessor->group, "defines")) {
        const char *name = without_flag(item->text);
        if (!dictionary_get(preprocessor->used_macros, name, strspn(name, WORD_CHARACTERS)))
            setting_note(item, "the topology never uses \"%.100s\" of md.atoms.defines; is it misspelt?", name);
    }
}

bool preprocessor_open(Preprocessor *preprocessor, const Setting *group, bool searches, Arena *arena, Error *error) {
    *preprocessor = (Preprocessor){.arena = arena,
                                   .group = group,
                                   .searches = searches,
                                   .macros = dictionary_new(arena),
                                   .used_macros = dictionary_new(arena),
                                   .line = ARENA_NEW(arena, char, LONGEST_TOP_LINE + 1)};
    FOR_EACH_CHILD(item, setting_find(group, "defines")) {
        if (!define_from_deck(preprocessor, item->text, error)) return false;
    }
    return arena_ok(arena, error) && push_file(preprocessor, setting_text(group, "topology"), error);
}

void preprocessor_close(Preprocessor *preprocessor) {
    while (preprocessor->file_count > 0) line_reader_close(&preprocessor->files[--preprocessor->file_count]);
}
