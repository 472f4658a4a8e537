#include "solvers/schema/settings.h"

#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Setting *setting_add(Arena *arena, Setting *parent, const char *name, ValueKind kind, const char *text) {
    Setting *setting = ARENA_NEW(arena, Setting, 1);
    if (!setting || !parent) return NULL;
    *setting = (Setting){.name = name, .kind = kind, .text = text, .origin = parent->origin, .parent = parent};
    *(parent->last ? &parent->last->next : &parent->first) = setting;
    parent->last = setting;
    parent->child_count++;
    return setting;
}

void setting_remove(Setting *setting) {
    Setting *parent = setting->parent, *before = NULL;
    for (Setting *child = parent->first; child != setting; child = child->next) before = child;
    *(before ? &before->next : &parent->first) = setting->next;
    if (parent->last == setting) parent->last = before;
    parent->child_count--;
}

void setting_assign(Arena *arena, Setting *target, const Setting *source) {
    *target = (Setting){target->name, source->kind, source->text, source->origin, target->parent, .next = target->next};
    FOR_EACH_CHILD(child, source) {
        Setting *copy = setting_add(arena, target, child->name, child->kind, NULL);
        if (copy) setting_assign(arena, copy, child);
    }
}

Setting *setting_find(const Setting *group, const char *path) {
    const size_t length = strcspn(path, ".");
    FOR_EACH_CHILD(child, group) {
        if (!child->name || strncmp(child->name, path, length) != 0 || child->name[length] != '\0') continue;
        return path[length] == '\0' ? child : setting_find(child, path + length + 1);
    }
    return NULL;
}

double setting_real(const Setting *group, const char *path) {
    const Setting *setting = setting_find(group, path);
    return setting ? setting->real : 0;
}

int64_t setting_integer(const Setting *group, const char *path) {
    const Setting *setting = setting_find(group, path);
    return setting ? setting->integer : 0;
}

const char *setting_text(const Setting *group, const char *path) {
    const Setting *setting = setting_find(group, path);
    return setting ? setting->text : NULL;
}

bool setting_is_given(const Setting *group, const char *path) {
    const Setting *setting = setting_find(group, path);
    return setting && !setting->is_default;
}

static void append_path(const Setting *setting, char *path, size_t size) {
    if (!setting->parent) return;
    append_path(setting->parent, path, size);
    if (setting->name) {
        text_append(path, size, "%s%s", path[0] ? "." : "", setting->name);
        return;
    }
    int64_t index = 0;
    for (const Setting *item = setting->parent->first; item != setting; item = item->next) index++;
    text_append(path, size, "[%" PRId64 "]", index);
}

void setting_fault(Faults *faults, const Setting *setting, const char *format, ...) {
    Error problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
    char path[256] = "", line[16] = "";
    if (faults->count < MAX_LISTED_FAULTS) append_path(setting, path, sizeof path);
    if (setting->origin.line > 0) snprintf(line, sizeof line, ":%d", setting->origin.line);
    fault(faults, "%s%s: %s%s%s", setting->origin.file, line, path, path[0] ? ": " : "", problem.message);
}

static void write_in_notebook(const Setting *setting, void (*add)(Notebook *, const char *), const char *format,
                              va_list arguments) {
    while (setting->parent) setting = setting->parent;
    Error entry;
    vsnprintf(entry.message, sizeof entry.message, format, arguments);
    if (setting->notebook) add(setting->notebook, entry.message);
}

void setting_note(const Setting *setting, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_in_notebook(setting, notebook_add_note, format, arguments);
    va_end(arguments);
}

void setting_reading(const Setting *setting, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_in_notebook(setting, notebook_add_reading, format, arguments);
    va_end(arguments);
}

Setting *setting_resolve(Arena *arena, Setting *parent, const char *name, const char *text) {
    if (!parent) return NULL;
    const Key *key = name ? schema_member(parent->key, name) : parent->key;
    Setting *setting = name ? setting_find(parent, name) : NULL;
    if (!setting) setting = setting_add(arena, parent, name, VALUE_WORD, text);
    if (!setting) return NULL;
    setting->key = key;
    setting->is_default = setting->is_valid = true;
    setting->text = text;
    setting->kind = text ? VALUE_WORD : name && key->most_items > 0 ? VALUE_LIST : VALUE_GROUP;
    Faults unused = {.count = MAX_LISTED_FAULTS}; // the solver's own values need no report
    if (text) setting_bind(arena, setting, key, true, &unused);
    return setting;
}

double setting_real_or(Arena *arena, Setting *group, const char *name, double default_value) {
    if (setting_find(group, name)) return setting_real(group, name);
    const char *text = arena_format(arena, "%s", format_real(default_value).text);
    if (text) setting_resolve(arena, group, name, text);
    return default_value;
}

Setting *setting_or(Arena *arena, Setting *group, const char *name, const char *default_value) {
    Setting *setting = setting_find(group, name);
    return setting ? setting : setting_resolve(arena, group, name, default_value);
}

Setting *setting_group_or(Arena *arena, Setting *group, const char *name) {
    if (setting_find(group, name)) return setting_find(group, name);
    Setting *added = setting_resolve(arena, group, name, NULL);
    Faults unused = {.count = MAX_LISTED_FAULTS};
    if (added) setting_bind(arena, added, added->key, false, &unused);
    return added;
}

Setting *setting_list_or(Arena *arena, Setting *group, const char *name, int count, const double default_value[]) {
    if (setting_find(group, name)) return setting_find(group, name);
    Setting *list = setting_resolve(arena, group, name, NULL);
    for (int k = 0; k < count; k++) {
        const char *text = arena_format(arena, "%s", format_real(default_value[k]).text);
        if (text) setting_resolve(arena, list, NULL, text);
    }
    return list;
}

int setting_numbers(const Setting *list, int most, double values[]) {
    int count = 0;
    FOR_EACH_CHILD(item, list) {
        if (count < most) values[count] = item->real;
        count++;
    }
    return count;
}

static bool is_listed(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0) names++;
    return *names;
}

// A resolved deck spells these out, whatever the source.
static bool has_default_value(const Setting *setting) {
    return setting->key->default_value && (setting->key->type == KEY_BOOL ? !setting->integer : setting->real == 1);
}

void setting_require_keys(const Setting *group, const char *what, const char *const *needed, const char *const *allowed,
                          Faults *faults) {
    FOR_EACH_CHILD(child, group) {
        if (child->key && !has_default_value(child) && !is_listed(child->name, needed) &&
            !is_listed(child->name, allowed))
            setting_fault(faults, child, "does not apply to %s; remove it", what);
    }
    for (; *needed; needed++) { // NOLINT(clang-analyzer-security.ArrayBound): the list ends with NULL
        if (!setting_find(group, *needed))
            setting_fault(faults, group, "\"%s\" is missing, and %s needs it", *needed, what);
    }
}
