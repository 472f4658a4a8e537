// Decks: from text to a checked tree of settings, and back to text.
#pragma once

#include "app/registry.h"

// parse.c. Each returns NULL if the text cannot be parsed at all.
Setting *deck_parse_file(const char *path, Arena *arena, Faults *faults);
Setting *deck_parse_text(const char *text, Origin origin, Arena *arena, Faults *faults);

// override.c. Applies "path.to.key=value"; a path may index a list, as in "coefficients[0].sigma".
void deck_override(Setting *deck, const char *assignment, Arena *arena, Faults *faults);

// schema.c. The keys that every deck has, and the solver's group unless `entry` is NULL.
const Key *deck_schema(const Registered *entry, Arena *arena);

// Checks the deck against the schema of the solver that it names. NULL if no solver can be told.
const Registered *deck_bind(Setting *deck, bool trusts_files, Arena *arena, Faults *faults);

// print.c. The bound deck with every default spelled out. NULL if memory runs out.
const char *deck_print(const Setting *deck, Arena *arena);
