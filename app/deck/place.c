// The identity of a deck, by which two decks of the same name are told apart.
#include "app/deck/deck.h"

#include "solvers/io/text/text.h"
#include <string.h>

Path deck_identity(const char *path) { return path_within(absolute_path(folder_of(path).text).text, base_name(path)); }

Path deck_name(const char *path) {
    const char *name = base_name(path);
    const size_t length = strlen(name) - (text_ends_with(name, ".cfg") ? strlen(".cfg") : 0);
    const bool is_only_dots = strspn(name, ".") >= length; // which would name another folder
    return format_path("%.*s", (int)(is_only_dots ? strlen(name) : length), name);
}
