// A deck as a tree of values. Binding the tree to a schema checks it and fills in the defaults.
#pragma once

#include "solvers/schema/faults.h"
#include "solvers/schema/notes.h"
#include "solvers/schema/schema.h"

typedef enum {
    VALUE_BOOL,
    VALUE_NUMBER,
    VALUE_STRING,
    VALUE_WORD, // text with no syntax of its own, such as a default; it takes the type of its key
    VALUE_GROUP,
    VALUE_LIST,
    VALUE_UNREADABLE, // already reported
} ValueKind;

typedef struct {
    const char *file;   // or the command-line argument
    int line;           // 0 if there is none
    const char *folder; // that relative paths start from
} Origin;

typedef struct Setting {
    const char *name; // NULL for an item of a list
    ValueKind kind;
    const char *text; // once bound, a file's absolute path or a choice's own spelling
    Origin origin;
    struct Setting *parent, *first, *last, *next;
    int64_t child_count;
    bool is_overridden;           // from the command line
    Notebook *notebook;           // of the root alone; NULL if nobody listens
    struct ArrayExcerpt *excerpt; // of an array's file, once it has been read

    // Set by binding.
    const Key *key;
    bool is_valid;
    bool is_default;
    double real;
    int64_t integer; // also a boolean, or the index of a choice
} Setting;

#define FOR_EACH_CHILD(child, parent)                                                                                  \
    for (Setting *child = (parent) ? (parent)->first : NULL; child; child = child->next)

// Appends a child that has its parent's origin. Returns NULL if the arena has failed.
Setting *setting_add(Arena *arena, Setting *parent, const char *name, ValueKind kind, const char *text);

// Takes it out of its parent's children. It still knows its parent, for messages.
void setting_remove(Setting *setting);

// Gives `target` the value, origin and copies of the children of `source`, none of them bound. The texts are shared.
void setting_assign(Arena *arena, Setting *target, const Setting *source);

// Follows a dotted path of names. NULL if the path, or `group` itself, is absent.
Setting *setting_find(const Setting *group, const char *path);

// The value at a path of a bound tree, or zero (NULL) if it is absent.
double setting_real(const Setting *group, const char *path);
int64_t setting_integer(const Setting *group, const char *path);
const char *setting_text(const Setting *group, const char *path);

// Whether the deck itself gives this key.
bool setting_is_given(const Setting *group, const char *path);

// Reports "file:line: dotted.path: message".
PRINTF_LIKE(3) void setting_fault(Faults *faults, const Setting *setting, const char *format, ...);

// Add to the notebook of the deck that `setting` is any part of. See notes.h for the two kinds. One thread at a time.
PRINTF_LIKE(2) void setting_note(const Setting *setting, const char *format, ...);
PRINTF_LIKE(2) void setting_reading(const Setting *setting, const char *format, ...);

// For a group that comes in several forms. The lists are of the keys that `what` must have, and those that it may have
// besides.
void setting_require_keys(const Setting *group, const char *what, const char *const *needed, const char *const *allowed,
                          Faults *faults);

// find_input_file, for a name from a deck. One written on Windows may have backslashes; `name` is then set to the
// spelling that was found.
const char *find_named_file(Arena *arena, const char *folder, const char **name, Error *error);

// Checks a setting and everything below it. In a deck that `is_stored` in a result or a checkpoint, files need not
// exist, and a key that is missing takes its `formerly`.
void setting_bind(Arena *arena, Setting *setting, const Key *key, bool is_stored, Faults *faults);

// Records a derived default in a bound group or list, replacing any member of that name.
// `name` is NULL for a list. With NULL `text` it adds an empty group or list.
Setting *setting_resolve(Arena *arena, Setting *parent, const char *name, const char *text);

// The value of a real key, after recording `default_value` if the deck gives none.
double setting_real_or(Arena *arena, Setting *group, const char *name, double default_value);

// Likewise for any key, as text.
Setting *setting_or(Arena *arena, Setting *group, const char *name, const char *default_value);

// Likewise for an optional group, which gets its members' defaults.
Setting *setting_group_or(Arena *arena, Setting *group, const char *name);

// Likewise for a list of numbers.
Setting *setting_list_or(Arena *arena, Setting *group, const char *name, int count, const double default_value[]);

// Copies the first `most` numbers of a list, which may be NULL, and returns its length.
int setting_numbers(const Setting *list, int most, double values[]);
