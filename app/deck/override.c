// Changing one value of a parsed deck, for --set and for sweeps.
#include "app/deck/deck.h"

#include "app/deck/scan.h"
#include "solvers/io/text/text.h"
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
        int64_t place = 0;
        FOR_EACH_CHILD(item, parent) {
            if (place++ == index) return item;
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

Setting *deck_place(Setting *deck, const char *path, const Setting *value, Arena *arena, Error *error) {
    char *parts = arena_format(arena, "%s", path);
    Setting *target = arena_ok(arena, error) ? deck : NULL;
    int depth = 0;
    for (char *rest = NULL, *part = target ? strtok_r(parts, ".[] ", &rest) : NULL; part && target;
         part = strtok_r(NULL, ".[] ", &rest)) {
        if (++depth > DEEPEST_NESTING) {
            error_set(error, "a key may have at most %d parts", DEEPEST_NESTING);
            return NULL;
        }
        target = descend(target, part, value->origin, arena, error);
    }
    if (target == deck) error_set(error, "the key is missing");
    if (!target || target == deck) return NULL;
    setting_assign(arena, target, value);
    return target;
}

// Anything but a string, list or group is a bare word, which spares the user a second layer of quotes.
static Setting parse_value(const char *value, Origin origin, Arena *arena, Faults *faults) {
    if (value[0] == '\0' || !strchr("\"[({", value[0])) return (Setting){.kind = VALUE_WORD, .text = value};
    const char *text = arena_format(arena, "value = %s;", value);
    const Setting *parsed = text ? deck_parse_text(text, origin, arena, faults) : NULL;
    if (parsed && parsed->child_count != 1) fault(faults, "%s: give one value for each --set", origin.file);
    return parsed && parsed->child_count == 1 ? *parsed->first : (Setting){.kind = VALUE_UNREADABLE};
}

void deck_override(Setting *deck, const char *assignment, Arena *arena, Faults *faults) {
    const Origin origin = {arena_format(arena, "%s: --set %.300s", deck->origin.file, assignment), 0, "."};
    char *path = arena_format(arena, "%s", assignment), *text = path ? strchr(path, '=') : NULL;
    Error error = {"write it as --set key=value, for example --set md.steps=1000"};
    Setting *target = NULL;
    if (text && text > path && origin.file) {
        *text++ = '\0';
        Setting value = parse_value(text + strspn(text, " "), origin, arena, faults);
        value.origin = origin;
        target = deck_place(deck, path, &value, arena, &error);
    }
    if (target) {
        target->is_overridden = true;
    } else {
        fault(faults, "%s: --set %s: %s", deck->origin.file, assignment, error.message);
    }
}
