#include "app/deck/scan.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/line_reader.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Arena *arena;
    Scanned *scanned;
    Faults *faults;
    FILE *out;
    int64_t bytes_read;
    int include_depth; // negative where includes are not allowed
    int depth;
    struct {
        char bracket;
        Origin origin;
    } open[DEEPEST_NESTING];
    int key_counts[DEEPEST_NESTING + 1]; // by depth
    char previous;                       // the last token: its punctuation mark, 'k' for a key or 'v' for a value
    const char *key;                     // the last key, for messages
} Scanner;

// A place in one file's text.
typedef struct {
    const char *at, *line_start;
    Origin origin;
} Cursor;

static bool scan_source(Scanner *scanner, const char *text, Origin origin);

PRINTF_LIKE(3) static bool report(const Scanner *scanner, Origin origin, const char *format, ...) {
    Error problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
    const Setting place = {.origin = origin};
    setting_fault(scanner->faults, &place, "%s", problem.message);
    return false;
}

static char *copy_text(Arena *arena, const char *start, int64_t length) {
    char *copy = ARENA_NEW(arena, char, length + 1);
    return copy ? memcpy(copy, start, (size_t)length) : NULL;
}

static void step(Cursor *cursor) {
    if (*cursor->at++ != '\n') return;
    cursor->line_start = cursor->at;
    if (cursor->origin.line > 0) cursor->origin.line++;
}

// Stops on a comment that is never closed, and returns false.
static bool skip_blank(Cursor *cursor) {
    for (;;) {
        if (isspace((unsigned char)*cursor->at)) {
            step(cursor);
        } else if (*cursor->at == '#' || strncmp(cursor->at, "//", 2) == 0) {
            cursor->at += strcspn(cursor->at, "\n");
        } else if (strncmp(cursor->at, "/*", 2) == 0) {
            const char *end = strstr(cursor->at + 2, "*/");
            if (!end) return false;
            while (cursor->at < end + 2) step(cursor);
        } else {
            return true;
        }
    }
}

// The next character that matters, without moving on.
static char peek(Cursor cursor) { return (char)(skip_blank(&cursor) ? *cursor.at : '\0'); }

// Starts a line of output for the token that begins at `start` and ends at the cursor.
static void begin_token(Scanner *scanner, const Cursor *cursor, const char *start, char role, ValueKind kind,
                        const char *text) {
    Scanned *scanned = scanner->scanned;
    struct ScannedToken *tokens = arena_extend(scanner->arena, scanned->tokens, scanned->token_count, sizeof *tokens);
    if (tokens) {
        if (scanned->token_count > 0) fputc('\n', scanner->out);
        if (text) fprintf(scanner->out, "%s%" PRId64, role == 'k' ? "k" : "", scanned->token_count);
        tokens[scanned->token_count++] =
            (struct ScannedToken){cursor->origin, start, (int)min_int64(cursor->at - start, 60), kind, text};
        scanned->tokens = tokens;
    }
    scanner->previous = role;
}

static bool is_in_list(const Scanner *scanner) {
    return scanner->depth > 0 && scanner->open[scanner->depth - 1].bracket != '{';
}

static bool expects_value(const Scanner *scanner) { return scanner->previous == '=' || is_in_list(scanner); }

static void emit_value(Scanner *scanner, const Cursor *cursor, const char *start, ValueKind kind, const char *text) {
    if (scanner->previous == 'v') {
        report(scanner, cursor->origin, "%.60s: %.*s follows another value; %s", scanner->key,
               (int)min_int64(cursor->at - start, 60), start,
               is_in_list(scanner)     ? "put a comma between them"
               : strchr("/*^", *start) ? "if the key takes a formula, put it in double quotes"
                                       : "a key takes one value, with no unit");
        if (!is_in_list(scanner)) return;
        fputc(',', scanner->out);
    }
    begin_token(scanner, cursor, start, 'v', kind, text);
}

// A string ends on the line where it starts.
static bool pass_string(const Scanner *scanner, Cursor *cursor) {
    for (cursor->at++; *cursor->at != '"'; cursor->at++) {
        if (*cursor->at == '\\' && cursor->at[1] != '\0' && cursor->at[1] != '\n') cursor->at++;
        if (*cursor->at == '\0' || *cursor->at == '\n')
            return report(scanner, cursor->origin,
                          "a \" on this line is never closed; close the string or remove the mark");
    }
    cursor->at++;
    return true;
}

// Of the strings from the cursor to `end`, joined. NULL if memory runs out.
static char *string_value(const Scanner *scanner, Cursor cursor, const char *end) {
    static const char escapes[] = "\\\"nrtf", meanings[] = "\\\"\n\r\t\f";
    char *value = ARENA_NEW(scanner->arena, char, end - cursor.at), *to = value;
    while (value && cursor.at < end && skip_blank(&cursor)) {
        const char *c = cursor.at + 1;
        for (; *c != '"'; c++) {
            const char *escape = *c == '\\' ? strchr(escapes, c[1]) : NULL;
            if (*c == '\\' && c[1] == 'x' && isxdigit((unsigned char)c[2]) && isxdigit((unsigned char)c[3])) {
                *to++ = (char)strtol((char[]){c[2], c[3], '\0'}, NULL, 16);
                c += 3;
            } else {
                *to++ = (char)(escape ? meanings[escape - escapes] : *c);
                c += escape != NULL;
            }
        }
        cursor.at = c + 1;
    }
    return value;
}

// libconfig joins any two strings that stand side by side, which hides a missing comma. Here the first must end in a
// space.
static bool scan_string(Scanner *scanner, Cursor *cursor) {
    const Cursor start = *cursor;
    do {
        if (!pass_string(scanner, cursor)) return false;
    } while (cursor->at[-2] == ' ' && peek(*cursor) == '"' && skip_blank(cursor));
    const char *value = string_value(scanner, start, cursor->at);
    if (value) emit_value(scanner, cursor, start.at, VALUE_STRING, value);
    return value != NULL;
}

// Drops the L of a 64-bit integer and rewrites hexadecimal in decimal. NULL if this is no number.
static const char *plain_number(Arena *arena, char *word) {
    char *end = word + strlen(word);
    for (int k = 0; k < 2 && end > word && end[-1] == 'L'; k++) *--end = '\0';
    double value = 0;
    if (strncasecmp(word, "0x", 2) != 0) return parse_real(word, &value) ? word : NULL;
    errno = 0;
    const uint64_t bits = strtoull(word, &end, 16);
    return *end == '\0' && errno == 0 ? arena_format(arena, "%" PRIu64, bits) : NULL;
}

static void scan_value_word(Scanner *scanner, const Cursor *cursor, const char *start, char *word) {
    const int length = (int)min_int64(cursor->at - start, 60);
    const bool is_bool = strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0;
    const char *text = is_bool ? word : plain_number(scanner->arena, word);
    const bool has_decimal_comma =
        text && !is_in_list(scanner) && cursor->at[0] == ',' && isdigit((unsigned char)cursor->at[1]);
    if (has_decimal_comma) {
        report(scanner, cursor->origin, "%s: write a number with a decimal point and no commas", scanner->key);
    } else if (!text && scanner->previous != 'v' && strchr("0123456789+-.", *start) && strpbrk(word, "/*^")) {
        report(scanner, cursor->origin,
               "%s: %.*s is not a number; work it out, or if the key takes a formula, put it in double quotes",
               scanner->key, length, start);
    } else if (!text && scanner->previous != 'v' && strchr("0123456789+-.", *start)) {
        report(scanner, cursor->origin,
               "%s: %.*s is not a number that a double can hold; write one such as 2, 0.5 or 1e-3", scanner->key,
               length, start);
    } else if (!text && scanner->previous != 'v') {
        report(scanner, cursor->origin,
               "%s: %.*s is not a value; put text in double quotes, and write a switch as true or false", scanner->key,
               length, start);
    }
    const ValueKind kind = !text || has_decimal_comma ? VALUE_UNREADABLE : is_bool ? VALUE_BOOL : VALUE_NUMBER;
    emit_value(scanner, cursor, start, kind, text ? text : "");
}

static bool is_name(const char *word) {
    for (const char *c = word; *c; c++) {
        if (!isalpha((unsigned char)*c) &&
            (c == word || !(isdigit((unsigned char)*c) || *c == '_' || *c == '-' || *c == '.')))
            return false;
    }
    return true;
}

static bool scan_word(Scanner *scanner, Cursor *cursor) {
    const char *start = cursor->at;
    do {
        cursor->at++;
    } while (isgraph((unsigned char)*cursor->at) && !strchr("=:;,{}[]()\"#", *cursor->at) &&
             strncmp(cursor->at, "//", 2) != 0 && strncmp(cursor->at, "/*", 2) != 0);
    char *word = copy_text(scanner->arena, start, cursor->at - start);
    if (!word) return false;
    const char next = peek(*cursor);
    const bool is_key =
        is_name(word) && (next == '=' || next == ':' || (!expects_value(scanner) && scanner->previous != 'v'));
    if (!is_key) {
        const bool was_key_value = scanner->previous == '=';
        scan_value_word(scanner, cursor, start, word);
        while (was_key_value && cursor->at[0] == ',' && isdigit((unsigned char)cursor->at[1])) {
            cursor->at += 1 + strspn(cursor->at + 1, "0123456789.eE+-"); // the rest of a number with commas
        }
        return true;
    }
    scanner->key = word;
    begin_token(scanner, cursor, start, 'k', VALUE_WORD, word);
    return ++scanner->key_counts[scanner->depth] <= MAX_KEYS_OF_A_GROUP ||
           report(scanner, cursor->origin, "a group may have at most %d keys; is this really a deck?",
                  MAX_KEYS_OF_A_GROUP);
}

// In a list, commas part numbers. But no one means four integers by [0,5, 1,5], or two by [0,001] or [1,000].
static void check_list_commas(const Scanner *scanner, const Cursor *cursor) {
    static const char digits[] = "0123456789";
    const char *c = cursor->at, *first_comma = NULL, *padded = NULL;
    int64_t pairs = 0, others = 0;
    for (c += strspn(c, " \t+-"); isdigit((unsigned char)*c); c += strspn(c, ", \t+-")) {
        int commas = 0;
        for (c += strspn(c, digits); *c == ',' && isdigit((unsigned char)c[1]); c += 1 + strspn(c + 1, digits)) {
            if (!padded && c[1] == '0' && isdigit((unsigned char)c[2])) padded = c;
            if (!first_comma) first_comma = c;
            commas++;
        }
        *(commas == 1 && *c != '.' ? &pairs : &others) += 1;
        if (*c == '.') c += 1 + strspn(c + 1, "0123456789eE");
    }
    if (scanner->faults->count > MAX_LISTED_FAULTS || !(padded || (pairs > 1 && others == 0 && strchr("])", *c))))
        return;
    Label place = {"a comma of this list"};
    if (cursor->origin.line > 0) {
        snprintf(place.text, sizeof place.text, "the comma in column %" PRId64,
                 text_column(cursor->line_start, padded ? padded : first_comma));
    }
    report(scanner, cursor->origin,
           "%.60s: %s is ambiguous; write a decimal point, or if it parts two numbers, put a space after it",
           scanner->key, place.text);
}

static bool scan_mark(Scanner *scanner, Cursor *cursor) {
    static const char openers[] = "{[(", closers[] = "}])";
    const char *start = cursor->at++, *closer = strchr(closers, *start);
    if (strchr(openers, *start)) {
        if (scanner->depth == DEEPEST_NESTING)
            return report(scanner, cursor->origin, "brackets nest more than %d deep", DEEPEST_NESTING);
        scanner->open[scanner->depth].bracket = *start;
        scanner->open[scanner->depth++].origin = cursor->origin;
        scanner->key_counts[scanner->depth] = 0;
        if (*start != '{') check_list_commas(scanner, cursor);
    } else if (closer) {
        if (scanner->depth == 0) return report(scanner, cursor->origin, "this %c closes nothing; remove it", *start);
        scanner->depth--;
        if (scanner->open[scanner->depth].bracket != openers[closer - closers]) {
            return report(scanner, cursor->origin, "this %c does not match the %c of line %d", *start,
                          scanner->open[scanner->depth].bracket, scanner->open[scanner->depth].origin.line);
        }
    } else if (*start == ',' && scanner->previous != ',' && (peek(*cursor) == ']' || peek(*cursor) == ')')) {
        return true; // a trailing comma, which only some versions of libconfig take
    }
    begin_token(scanner, cursor, start, (char)(*start == ':' ? '=' : *start), VALUE_WORD, NULL);
    // To libconfig, a list in round brackets may hold anything, and one in square brackets only scalars.
    fputc(*start == '[' ? '(' : *start == ']' ? ')' : *start, scanner->out);
    return true;
}

// Reports a character that decks do not have. One pasted from a paper is then read as what it looks like.
static bool scan_foreign(Scanner *scanner, Cursor *cursor) {
    size_t length = 0;
    const Lookalike *found = find_lookalike(cursor->at, &length);
    const int64_t column = scanner->faults->count < MAX_LISTED_FAULTS ? text_column(cursor->line_start, cursor->at) : 0;
    if (!found) {
        return report(scanner, cursor->origin,
                      "column %" PRId64 " has the byte 0x%02X, which can stand only in a string or a comment", column,
                      (unsigned char)*cursor->at);
    }
    report(scanner, cursor->origin, "column %" PRId64 " has %s; %s", column, found->name,
           found->plain == '"'   ? "type \" in its place"
           : found->plain == '-' ? "type - in its place"
           : found->plain == ' ' ? "type a plain space in its place"
                                 : "delete it");
    const char *start = cursor->at;
    cursor->at += length;
    if (found->plain != '"') return true;
    cursor->at += strcspn(cursor->at, ";,])}\n");
    emit_value(scanner, cursor, start, VALUE_UNREADABLE, "");
    return true;
}

// With LF after each line. NULL on failure.
static const char *read_deck_text(Scanner *scanner, const char *path, const char *shown, Error *error) {
    enum { LEAST_CHARGE = 1024 }; // so that empty files cannot be included without end
    char *text = NULL;
    size_t size = 0;
    LineReader reader;
    FILE *out = open_memstream(&text, &size);
    const int64_t before = scanner->bytes_read;
    bool ok = line_reader_open(&reader, path, error) && (out || FAIL(error, "out of host memory"));
    reader.path = shown;
    while (ok && scanner->bytes_read <= LARGEST_DECK_BYTES && (ok = line_reader_next_verbatim(&reader, error)) &&
           reader.line) {
        scanner->bytes_read += (int64_t)reader.length + 1;
        ok = (fputs(reader.line, out) >= 0 && fputc('\n', out) >= 0) || FAIL(error, "out of host memory");
    }
    line_reader_close(&reader);
    if (out && fclose(out) != 0 && ok) ok = FAIL(error, "out of host memory");
    scanner->bytes_read = max_int64(scanner->bytes_read, before + LEAST_CHARGE);
    const char *copy = ok ? copy_text(scanner->arena, text, (int64_t)size) : NULL;
    free(text);
    return ok && arena_ok(scanner->arena, error) ? copy : NULL;
}

// `named_at` is where a fault in opening the file belongs.
static bool scan_named_file(Scanner *scanner, const char *folder, const char *name, Origin named_at) {
    Error error;
    const char *path = find_named_file(scanner->arena, folder, &name, &error);
    if (!path) return report(scanner, named_at, "%s", error.message);
    const char *shown =
        name[0] == '/' || strcmp(folder, ".") == 0 ? name : arena_format(scanner->arena, "%s/%s", folder, name);
    const Origin origin = {shown, 1, shown ? arena_format(scanner->arena, "%s", folder_of(shown).text) : NULL};
    if (!arena_ok(scanner->arena, &error)) return report(scanner, named_at, "%s", error.message);
    // A CRLF counts as one byte.
    const bool may_fit = file_size(path) / 2 <= LARGEST_DECK_BYTES;
    const char *text = may_fit ? read_deck_text(scanner, path, shown, &error) : NULL;
    if (!may_fit || scanner->bytes_read > LARGEST_DECK_BYTES) {
        return report(scanner, named_at, "a deck and its includes may total %d MiB; is %s really a deck?",
                      LARGEST_DECK_BYTES >> 20, name);
    }
    if (!text) fault(scanner->faults, "%s", error.message);
    return text && scan_source(scanner, text, origin);
}

static bool scan_include(Scanner *scanner, Cursor *cursor) {
    static const char directive[] = "@include";
    const Origin origin = cursor->origin;
    const bool is_include = strncmp(cursor->at, directive, strlen(directive)) == 0;
    if (is_include) cursor->at += strlen(directive) + strspn(cursor->at + strlen(directive), " \t");
    if (!is_include || *cursor->at != '"') return report(scanner, origin, "the only use of @ is @include \"file\"");
    if (scanner->include_depth < 0) return report(scanner, origin, "@include cannot be used here");
    if (scanner->include_depth == DEEPEST_INCLUDE) {
        return report(scanner, origin, "includes nest more than %d deep; does a file include itself?", DEEPEST_INCLUDE);
    }
    const Cursor start = *cursor;
    const char *name = pass_string(scanner, cursor) ? string_value(scanner, start, cursor->at) : NULL;
    scanner->include_depth++;
    const bool ok = name && scan_named_file(scanner, origin.folder, name, origin);
    scanner->include_depth--;
    if (cursor->at[strspn(cursor->at, " \t")] == ';') cursor->at += strspn(cursor->at, " \t") + 1;
    return ok;
}

static bool scan_source(Scanner *scanner, const char *text, Origin origin) {
    Cursor cursor = {text, text, origin};
    for (bool ok = true; ok;) {
        if (!skip_blank(&cursor)) return report(scanner, cursor.origin, "this comment is never closed; end it with */");
        const char c = *cursor.at;
        if (c == '\0') return true;
        if (scanner->scanned->token_count == MAX_TOKENS)
            return report(scanner, cursor.origin, "a deck may have at most %d keys, values and marks; split it up",
                          MAX_TOKENS);
        ok = c == '"'                    ? scan_string(scanner, &cursor)
             : c == '@'                  ? scan_include(scanner, &cursor)
             : strchr("=:;,{}[]()", c)   ? scan_mark(scanner, &cursor)
             : isgraph((unsigned char)c) ? scan_word(scanner, &cursor)
                                         : scan_foreign(scanner, &cursor);
    }
    return false;
}

// Scans `text`, or if that is NULL, the origin's file.
static bool scan(const char *text, Origin origin, Arena *arena, Scanned *scanned, Faults *faults) {
    char *output = NULL;
    size_t size = 0;
    *scanned = (Scanned){0};
    Scanner scanner = {
        arena,           scanned,          faults, open_memstream(&output, &size), .include_depth = text ? -1 : 0,
        .previous = ';', .key = "the deck"};
    if (!scanner.out) return report(&scanner, origin, "out of host memory");
    bool ok = text ? scan_source(&scanner, text, origin) : scan_named_file(&scanner, ".", origin.file, origin);
    if (ok && scanner.depth > 0) {
        ok = report(&scanner, scanner.open[scanner.depth - 1].origin, "the %c on this line is never closed",
                    scanner.open[scanner.depth - 1].bracket);
    }
    if (fclose(scanner.out) == 0) scanned->text = arena_format(arena, "%s", output);
    free(output);
    return scanned->text ? ok : report(&scanner, origin, "out of host memory");
}

bool scan_file(const char *path, Arena *arena, Scanned *scanned, Faults *faults) {
    return scan(NULL, (Origin){path, 0, "."}, arena, scanned, faults);
}

bool scan_text(const char *text, Origin origin, Arena *arena, Scanned *scanned, Faults *faults) {
    return scan(text, origin, arena, scanned, faults);
}
