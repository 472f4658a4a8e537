// A schema describes the keys of a deck. It is the one source for parsing, defaults, range checks,
// `deckhand explain`, the resolved deck and the deck reference in the docs.
#pragma once

#include "kernels/runtime/arena.h"
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum { KEY_BOOL, KEY_INTEGER, KEY_REAL, KEY_CHOICE, KEY_TEXT, KEY_FILE, KEY_GROUP, KEY_ANY } KeyType;

// What a change of a key's value does to a job.
typedef enum {
    REACH_STEPS,   // it must start again
    REACH_END,     // it has another result, but the steps so far still stand
    REACH_VERDICT, // its result stands, and is judged, timed or exported anew
    REACH_NONE,    // it is the same job
} Reach;

typedef struct {
    bool is_set;
    double least, most;
    bool excludes_least;
} Range;

#define BETWEEN(least, most) {true, least, most, false}
#define AT_LEAST(least) {true, least, INFINITY, false}
#define POSITIVE {true, 0, INFINITY, true}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

// A release that changes a default raises this. A resolved deck records it under the key.
#define DEFAULTS_EDITION 3
#define DEFAULTS_KEY "defaults_edition"

struct Setting;

typedef struct Key {
    const char *name; // NULL ends an array of keys
    KeyType type;
    const char *help;

    // At most one of these four. A key with none may simply be left out; a group with none is always there.
    bool is_required;
    const char *default_value; // the default, as text without quotes
    const char *derived;       // in words, a default that is worked out later
    bool is_optional;          // a group whose absence means something

    // For a key that an earlier release lacked: the value that gives what that release did, as text. A stored deck
    // without the key takes it. So every job that the key applies to must have it in its resolved deck.
    const char *formerly;
    int default_edition; // the DEFAULTS_EDITION that last changed or, after the second, added its default

    bool takes_name;    // an integer that may be a string instead; binding then gives the setting a key of KEY_TEXT
    bool takes_formula; // likewise for a real
    bool takes_group;   // a list of strings "name = text" that may be written as a group, { name = "text"; }
    bool takes_set;     // a file that may be a folder or a pattern instead; see solvers/io/file_set.h
    Range range;
    const char *const *choices;
    const struct Key *members;
    // A group whose members the deck names has this one key for them all. Binding then gives the setting a key with
    // `members` too, in alphabetical order.
    const struct Key *each;
    const char *shorthand; // the member of a group that a lone value stands for
    Reach reach;
    int least_items, most_items; // a list of such values, if most_items > 0

    // For a group whose files may name further files: adds those to it, so that they count as inputs. Binding calls it
    // once the group is valid, but not for a stored deck, which has them already.
    bool (*list_files)(struct Setting *group, Arena *arena, Error *error);
} Key;

enum { MAX_NAMED_MEMBERS = 256 }; // of a group with `each`

// NULL if the group has no such member.
const Key *schema_member(const Key *group, const char *name);

// As "a list of 3 integers, each at least 1". It leaves out a limit of this many items, or more.
enum { LEAST_UNSTATED_ITEMS = 10 };
void describe_key_type(const Key *key, char *text, size_t size);

// The number of single-letter edits and swaps between two names, ignoring case.
int edit_distance(const char *a, const char *b);
