// setting_bind: checking a tree of values against a schema.
#include "solvers/schema/settings.h"

#include "solvers/io/file_set.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    Arena *arena;
    bool is_stored;
    Faults *faults;
} Binder;

static void bind(const Binder *binder, Setting *setting, const Key *key);

static bool is_item(const Setting *setting) { return setting->parent && setting->parent->kind == VALUE_LIST; }

// Reports what the key takes and what the deck has instead.
static bool reject(const Binder *binder, const Setting *setting, const char *cure) {
    Key wanted = *setting->key;
    if (is_item(setting)) wanted.most_items = 0;
    char type[400];
    describe_key_type(&wanted, type, sizeof type);
    const char *quote = setting->kind == VALUE_STRING ? "\"" : "";
    if (setting->kind == VALUE_LIST) {
        setting_fault(binder->faults, setting, "must be %s, not a list of %" PRId64 "%s", type, setting->child_count,
                      cure);
    } else {
        setting_fault(binder->faults, setting, "must be %s, not %s%.80s%s%s", type, quote,
                      setting->kind == VALUE_GROUP ? "a group" : setting->text, quote, cure);
    }
    return false;
}

static bool has_kind(const Setting *setting, ValueKind kind) {
    return setting->kind == kind || setting->kind == VALUE_WORD;
}

static bool bind_bool(const Binder *binder, Setting *setting) {
    if (!has_kind(setting, VALUE_BOOL))
        return reject(binder, setting, setting->kind == VALUE_STRING ? "; write it without quotes" : "");
    setting->integer = strcasecmp(setting->text, "true") == 0;
    return setting->integer || strcasecmp(setting->text, "false") == 0 || reject(binder, setting, "");
}

static bool bind_number(const Binder *binder, Setting *setting) {
    if (!has_kind(setting, VALUE_NUMBER)) {
        const bool is_quoted_number = setting->kind == VALUE_STRING && parse_real(setting->text, &(double){0});
        return reject(binder, setting, is_quoted_number ? "; write it without quotes" : "");
    }
    if (!parse_real(setting->text, &setting->real)) return reject(binder, setting, "");
    if (setting->key->type == KEY_INTEGER && !parse_integer(setting->text, &setting->integer)) {
        return reject(binder, setting,
                      fabs(setting->real) >= 0x1p53 ? "; that is too large" : "; write a whole number");
    }
    const Range range = setting->key->range;
    const bool is_above = range.excludes_least ? setting->real > range.least : setting->real >= range.least;
    return !range.is_set || (is_above && setting->real <= range.most) || reject(binder, setting, "");
}

static bool is_name(const Setting *setting) {
    double number = 0;
    return setting->kind == VALUE_STRING || (setting->kind == VALUE_WORD && !parse_real(setting->text, &number));
}

static bool bind_name(const Binder *binder, Setting *setting) {
    Key *key = ARENA_NEW(binder->arena, Key, 1);
    if (!key) return false;
    *key = *setting->key;
    key->type = KEY_TEXT;
    setting->key = key;
    return true;
}

static bool bind_choice(const Binder *binder, Setting *setting) {
    if (!has_kind(setting, VALUE_STRING)) return reject(binder, setting, "");
    for (int k = 0; setting->key->choices[k]; k++) {
        if (strcasecmp(setting->text, setting->key->choices[k]) != 0) continue;
        setting->integer = k;
        setting->text = setting->key->choices[k];
        return true;
    }
    return reject(binder, setting, "");
}

const char *find_named_file(Arena *arena, const char *folder, const char **name, Error *error) {
    const char *path = find_input_file(arena, folder, *name, error);
    if (path) return path;
    char *other = arena_format(arena, "%s", *name);
    for (char *c = other; c && (c = strchr(c, '\\')) != NULL;) *c = '/';
    Error ignored; // the name as it was written makes the better message
    path = other ? find_input_file(arena, folder, other, &ignored) : NULL;
    if (path) *name = other;
    if (!path && strpbrk(*name, "\n\r\t\f"))
        text_append(error->message, sizeof error->message, "; a backslash starts an escape, so write / in its place");
    return path;
}

static bool bind_file(const Binder *binder, Setting *setting) {
    if (!has_kind(setting, VALUE_STRING)) return reject(binder, setting, "");
    if (binder->is_stored) return true;
    Error error;
    const Path joined = path_within(setting->origin.folder, setting->text);
    const char *path = setting->key->takes_set && (is_folder(joined.text) || is_file_set(joined.text))
                           ? find_input_set(binder->arena, joined.text, &error)
                           : find_named_file(binder->arena, setting->origin.folder, &setting->text, &error);
    if (path) {
        setting->text = path;
    } else {
        setting_fault(binder->faults, setting, "%s%s", error.message,
                      setting->origin.line > 0 ? "; a path is relative to the deck that names it" : "");
    }
    return path != NULL;
}

// Looks for a key of exactly this name anywhere below `group`, and appends its path.
static bool find_elsewhere(const Key *group, const char *name, char *path, size_t size) {
    const size_t length = strlen(path);
    for (const Key *key = group->members; key && key->name; key++) {
        text_append(path, size, "%s%s", length ? "." : "", key->name);
        if (strcmp(key->name, name) == 0 || find_elsewhere(key, name, path, size)) return true;
        path[length] = '\0';
    }
    return false;
}

// Returns the key that was probably meant, if one is close enough to say.
static const Key *report_unknown(const Binder *binder, const Setting *setting, const Key *group) {
    if (binder->faults->count >= MAX_LISTED_FAULTS) { // it is only counted, so it needs no search
        setting_fault(binder->faults, setting, "unknown key");
        return NULL;
    }
    const char *dot = strchr(setting->name, '.');
    if (dot) {
        setting_fault(binder->faults, setting, "a key cannot have a dot; write %.*s = { %s = ...; };",
                      (int)(dot - setting->name), setting->name, dot + 1);
        return NULL;
    }
    const Key *nearest = NULL;
    int least = INT_MAX;
    for (const Key *key = group->members; key->name; key++) {
        const int distance = edit_distance(setting->name, key->name);
        if (distance < least) least = distance, nearest = key;
    }
    const Setting *root = setting;
    while (root->parent && root->parent->key) root = root->parent;
    char known[600] = "";
    if (nearest && least <= 1 + (int)strlen(nearest->name) / 4) {
        setting_fault(binder->faults, setting, "unknown key; did you mean \"%s\"?", nearest->name);
        return nearest;
    }
    if (find_elsewhere(root->key, setting->name, known, sizeof known)) {
        setting_fault(binder->faults, setting, "unknown key here; did you mean %s?", known);
        return NULL;
    }
    for (const Key *key = group->members; key->name; key++) text_append(known, sizeof known, " %s", key->name);
    setting_fault(binder->faults, setting, "unknown key; the nearest is \"%s\", and this group takes:%s",
                  nearest ? nearest->name : "", known);
    return NULL;
}

static void bind_absent(const Binder *binder, Setting *group, const Key *key) {
    const char *value = binder->is_stored && key->formerly ? key->formerly : key->default_value;
    if (key->is_required) {
        char type[400];
        describe_key_type(key, type, sizeof type);
        setting_fault(binder->faults, group, "\"%s\" is missing; add it as %s", key->name, type);
        return;
    }
    const bool is_standing_group = key->type == KEY_GROUP && !key->is_optional && key->most_items == 0;
    if (!value && !is_standing_group) return;
    Setting *setting =
        setting_add(binder->arena, group, key->name, is_standing_group ? VALUE_GROUP : VALUE_WORD, value);
    if (!setting) return;
    setting->is_default = true;
    bind(binder, setting, key);
}

static void bind_member(const Binder *binder, Setting *member, const Key *key) {
    const Setting *first = setting_find(member->parent, key->name);
    if (first && first != member) {
        setting_fault(binder->faults, member, "is given twice, first at %s:%d; remove one", first->origin.file,
                      first->origin.line);
    } else {
        bind(binder, member, key);
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Key *)a)->name, ((const Key *)b)->name);
}

static bool bind_named_members(const Binder *binder, Setting *group) {
    if (group->child_count > MAX_NAMED_MEMBERS) {
        setting_fault(binder->faults, group, "has %" PRId64 " members, and at most %d are allowed", group->child_count,
                      MAX_NAMED_MEMBERS);
        return false;
    }
    Key *own = ARENA_NEW(binder->arena, Key, group->child_count + 2);
    if (!own) return false;
    Key *members = own + 1, *next = members;
    *own = *group->key;
    own->members = members;
    group->key = own;
    FOR_EACH_CHILD(child, group) {
        *next = *own->each;
        next++->name = child->name;
    }
    qsort(members, (size_t)group->child_count, sizeof *members, compare_names);
    FOR_EACH_CHILD(child, group) bind_member(binder, child, schema_member(own, child->name));
    return true;
}

static bool bind_group(const Binder *binder, Setting *group) {
    if (group->key->shorthand && group->text) {
        setting_add(binder->arena, group, group->key->shorthand, group->kind, group->text);
        group->kind = VALUE_GROUP;
        group->text = NULL;
    }
    if (group->kind != VALUE_GROUP) return reject(binder, group, "; write it as { key = value; }");
    if (group->key->each) return bind_named_members(binder, group);
    const Key *members = group->key->members;
    uint64_t accounted = 0; // members that are given, or that a misspelt key stands for
    FOR_EACH_CHILD(child, group) {
        const Key *key = schema_member(group->key, child->name);
        if (key) {
            bind_member(binder, child, key);
        } else {
            key = report_unknown(binder, child, group->key);
        }
        if (key) accounted |= UINT64_C(1) << (key - members);
    }
    for (const Key *key = members; key->name; key++) {
        if (!(accounted >> (key - members) & 1)) bind_absent(binder, group, key);
    }
    return true;
}

static void turn_into_assignments(Arena *arena, Setting *group) {
    group->kind = VALUE_LIST;
    FOR_EACH_CHILD(member, group) {
        const char *text = member->text ? arena_format(arena, "%s = %s", member->name, member->text) : NULL;
        if (text) member->text = text, member->kind = VALUE_STRING;
        member->name = NULL;
    }
}

static bool bind_list(const Binder *binder, Setting *list) {
    const Key *key = list->key;
    if (key->takes_group && list->kind == VALUE_GROUP) turn_into_assignments(binder->arena, list);
    if (list->text && key->least_items <= 1 && key->type != KEY_GROUP) { // a lone value is a list of one
        setting_add(binder->arena, list, NULL, list->kind, list->text);
        list->kind = VALUE_LIST;
        list->text = NULL;
    }
    if (list->kind != VALUE_LIST) {
        return reject(binder, list,
                      key->type == KEY_GROUP ? "; write it as ( { ... }, { ... } )" : "; write it as [a, b]");
    }
    FOR_EACH_CHILD(item, list) bind(binder, item, key);
    if (list->child_count > key->most_items && key->most_items >= LEAST_UNSTATED_ITEMS) {
        setting_fault(binder->faults, list, "has %" PRId64 " items, and at most %d are allowed", list->child_count,
                      key->most_items);
        return false;
    }
    return (list->child_count >= key->least_items && list->child_count <= key->most_items) || reject(binder, list, "");
}

static bool bind_value(const Binder *binder, Setting *setting) {
    if (setting->kind == VALUE_UNREADABLE) return false;
    if (setting->key->most_items > 0 && !is_item(setting)) return bind_list(binder, setting);
    if ((setting->key->takes_name || setting->key->takes_formula) && is_name(setting))
        return bind_name(binder, setting);
    switch (setting->key->type) {
    case KEY_BOOL: return bind_bool(binder, setting);
    case KEY_INTEGER:
    case KEY_REAL: return bind_number(binder, setting);
    case KEY_CHOICE: return bind_choice(binder, setting);
    case KEY_TEXT: return has_kind(setting, VALUE_STRING) || reject(binder, setting, "");
    case KEY_FILE: return bind_file(binder, setting);
    case KEY_ANY: return true;
    case KEY_GROUP: break;
    }
    return bind_group(binder, setting);
}

// A group or list is valid only if everything in it is.
static void bind(const Binder *binder, Setting *setting, const Key *key) {
    const int64_t faults_before = binder->faults->count;
    setting->key = key;
    setting->is_valid = bind_value(binder, setting) && binder->faults->count == faults_before;
    FOR_EACH_CHILD(child, setting) setting->is_valid &= child->is_valid;
    Error error;
    if (!key->list_files || !setting->is_valid || binder->is_stored || key->list_files(setting, binder->arena, &error))
        return;
    setting_fault(binder->faults, setting, "%s", error.message);
    setting->is_valid = false;
}

void setting_bind(Arena *arena, Setting *setting, const Key *key, bool is_stored, Faults *faults) {
    const Binder binder = {arena, is_stored, faults};
    bind(&binder, setting, key);
}
