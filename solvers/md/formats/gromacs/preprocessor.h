// The lines of a GROMACS topology as grompp sees them: after #include, #define, #undef, #ifdef, #ifndef, #else, #endif
// and #error, with macros expanded, continued lines joined, and comments and blank lines gone.
#pragma once

#include "solvers/io/text/line_reader.h"
#include "solvers/md/formats/dictionary.h"
#include "solvers/schema/settings.h"

enum {
    MAX_INCLUDES = 100,
    DEEPEST_INCLUDE = 16,
    DEEPEST_CONDITIONAL = 64,
    DEEPEST_MACRO = 8,
    LONGEST_TOP_LINE = 1 << 20, // once it is joined and expanded
};

typedef struct {
    const char *path;
    int64_t line;
} Place;

typedef struct {
    Place place;
    bool is_taken, has_else;
} Conditional;

typedef struct {
    Arena *arena;
    const Setting *group; // md.atoms
    bool searches;        // for included files; otherwise they are those of md.atoms.includes, in order
    Dictionary *macros;
    Dictionary *used_macros; // that a conditional has tested, or a line has expanded

    LineReader files[DEEPEST_INCLUDE + 1];
    int conditionals_before[DEEPEST_INCLUDE + 1]; // that were open when each file began
    int file_count;
    Conditional conditionals[DEEPEST_CONDITIONAL];
    int conditional_count;
    const char *includes[MAX_INCLUDES]; // the paths so far
    int include_count;

    char *line; // NULL at the end. The caller may change it.
    size_t length;
    int64_t expansions; // in this line
    Place place;        // where it starts
} Preprocessor;

// Call preprocessor_close afterwards, whether or not this succeeds.
bool preprocessor_open(Preprocessor *preprocessor, const Setting *group, bool searches, Arena *arena, Error *error);
void preprocessor_close(Preprocessor *preprocessor);

bool preprocessor_next(Preprocessor *preprocessor, Error *error);

// After the last line. A misspelt POSRES would otherwise leave the protein free, with no sign.
void note_unused_defines(const Preprocessor *preprocessor);

bool is_macro_defined(const Preprocessor *preprocessor, const char *name);

// Sets the message to "path:line: ...".
#define FAIL_AT_PLACE(place, error, ...)                                                                               \
    FAIL_AT_LINE((&(LineReader){.path = (place).path, .line_number = (place).line}), error, __VA_ARGS__)
