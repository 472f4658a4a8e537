// --set: changing one value of a parsed deck.
#include "app/deck/deck.h"

#include "solvers/support/text.h"
#include <string.h>

// Finds or adds the child that one part of a path names.
static Setting *descend(Setting *parent, const char *part, Origin origin, Arena *arena, Error *error) {
    int64_t index = 0;
    if (parse_integer(part, &index) != (parent->kind == VALUE_LIST) ||
        (parent->kind != VALUE_LIST && parent->kind != VALUE_GROUP)) {
        error_set(error, "the deck has no %s to hold \"%s\"", parse_integer(part, &index) ? "list" : "group", part);
        return NULL;
    }
    if (parent->kind == VALUE_LIST) {
        FOR_EACH_CHILD(item, parent) {
            if (index-- == 0) return item;
        }
        error_set(error, "the list has no item %s; items are counted from 0", part);
        return NULL;
    }
    Setting *child = setting_find(parent, part);
    if (child) return child;
    child = setting_add(arena, parent, part, VALUE_GROUP, NULL);
    if (child) child->origin = origin;
    return arena_ok(arena, error) ? child : NULL;
}

// Anything but a string, list or group is a bare word, which spares the user a second layer of quotes.
static void assign(Setting *target, const char *value, Origin origin, Arena *arena, Faults *faults) {
    Setting replacement = {.kind = VALUE_WORD, .text = value};
    if (value[0] != '\0' && strchr("\"[({", value[0])) {
        const char *text = arena_format(arena, "value = %s;", value);
        const Setting *parsed = text ? deck_parse_text(text, origin, arena, faults) : NULL;
        if (parsed && parsed->child_count != 1) fault(faults, "%s: give one value for each --set", origin.file);
        replacement = parsed && parsed->child_count == 1 ? *parsed->first : (Setting){.kind = VALUE_UNREADABLE};
    }
    replacement.name = target->name;
    replacement.parent = target->parent;
    replacement.next = target->next;
    replacement.origin = origin;
    *target = replacement;
    FOR_EACH_CHILD(child, target) child->parent = target;
}

void deck_override(Setting *deck, const char *assignment, Arena *arena, Faults *faults) {
    const Origin origin = {arena_format(arena, "%s: --set %s", deck->origin.file, assignment), 0, "."};
    char *path = arena_format(arena, "%s", assignment), *value = path ? strchr(path, '=') : NULL;
    Error error = {"write it as --set key=value, for example --set md.steps=1000"};
    Setting *target = value && origin.file ? deck : NULL;
    if (value) *value++ = '\0';
    for (char *rest = NULL, *part = target ? strtok_r(path, ".[] ", &rest) : NULL; part && target;
         part = strtok_r(NULL, ".[] ", &rest)) {
        target = descend(target, part, origin, arena, &error);
    }
    if (target && target != deck) {
        assign(target, value + strspn(value, " "), origin, arena, faults);
    } else {
        fault(faults, "%s: --set %s: %s", deck->origin.file, assignment, error.message);
    }
}
