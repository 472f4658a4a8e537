#include "app/deck/differences.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

enum { MAX_NAMED = 8, FIRST_REVISED_EDITION = 2 };

typedef struct {
    Reach reach;
    int64_t edition; // of the stored deck
    Differences found;
} Comparison;

static int64_t edition_of(const Setting *setting) {
    while (setting->parent) setting = setting->parent;
    return setting_integer(setting, DEFAULTS_KEY);
}

static const char *text_of(const Setting *setting) {
    return setting->key->type == KEY_FILE ? base_name(setting->text) : setting->text;
}

static bool is_same_value(const Setting *a, const Setting *b) {
    if (a->key->takes_name || a->key->type != b->key->type) return strcmp(a->text, b->text) == 0;
    switch (a->key->type) {
    case KEY_BOOL:
    case KEY_INTEGER: return a->integer == b->integer;
    case KEY_REAL: return a->real == b->real;
    default: return strcmp(text_of(a), text_of(b)) == 0;
    }
}

static Label shown(const Setting *setting) {
    Label label = {""};
    if (!setting) return (Label){"none"};
    if (setting->kind == VALUE_GROUP) return (Label){"{...}"};
    if (setting->kind == VALUE_LIST) {
        FOR_EACH_CHILD(item, setting)
            text_append(label.text, sizeof label.text, "%s%s", label.text[0] ? " " : "", shown(item).text);
        return label.text[0] ? label : (Label){"none"};
    }
    if (setting->key->type == KEY_REAL) return format_real(setting->real);
    text_append(label.text, sizeof label.text, "%s", text_of(setting));
    return label;
}

static void add(Comparison *comparison, const char *path, const Setting *stored, const Setting *present) {
    Differences *found = &comparison->found;
    const Key *key = (present ? present : stored)->key;
    const bool is_default = !present || present->is_default;
    const int changed_in = key->default_edition == 0 && key->formerly ? FIRST_REVISED_EDITION : key->default_edition;
    const bool is_new = is_default && changed_in > comparison->edition;
    found->has_new_default |= is_new;
    found->has_other_cause |= !is_new && !(is_default && key->derived);
    char *text = found->text.message;
    if (found->count < MAX_NAMED)
        text_append(text, sizeof found->text, "%s%s from %s to %s", text[0] ? ", " : "", path, shown(stored).text,
                    shown(present).text);
    if (found->count++ == MAX_NAMED) text_append(text, sizeof found->text, ", and more");
}

static void compare(Comparison *comparison, const char *path, const Setting *stored, const Setting *present);

static void compare_member(Comparison *comparison, const char *path, const Key *key, const Setting *stored,
                           const Setting *present) {
    Label inner = {""};
    text_append(inner.text, sizeof inner.text, "%s%s%s", path, path[0] ? "." : "", key->name);
    if (key->reach <= comparison->reach && strcmp(key->name, DEFAULTS_KEY) != 0)
        compare(comparison, inner.text, setting_find(stored, key->name), setting_find(present, key->name));
}

static void compare_members(Comparison *comparison, const char *path, const Setting *stored, const Setting *present) {
    for (const Key *key = present->key->members; key->name; key++)
        compare_member(comparison, path, key, stored, present);
    FOR_EACH_CHILD(member, present->key->each ? stored : NULL) {
        if (!setting_find(present, member->name)) compare_member(comparison, path, member->key, stored, present);
    }
}

static void compare_items(Comparison *comparison, const char *path, const Setting *stored, const Setting *present) {
    const Setting *a = stored->first, *b = present->first;
    for (int64_t k = 0; a || b; k++, a = a ? a->next : NULL, b = b ? b->next : NULL) {
        Label inner = {""};
        text_append(inner.text, sizeof inner.text, "%s[%" PRId64 "]", path, k);
        compare(comparison, inner.text, a, b);
    }
}

static void compare(Comparison *comparison, const char *path, const Setting *stored, const Setting *present) {
    if (!stored && (!present || (present->is_default && comparison->edition < DEFAULTS_EDITION))) return;
    if (!present && stored->is_default) return; // a former value, of a key that does not apply to this job
    if (stored && present && present->kind == VALUE_GROUP) {
        compare_members(comparison, path, stored, present);
    } else if (stored && present && present->kind == VALUE_LIST) {
        compare_items(comparison, path, stored, present);
    } else if (!stored || !present || !is_same_value(stored, present)) {
        add(comparison, path, stored, present);
    }
}

Differences deck_differences(const Setting *stored, const Setting *present, Reach reach) {
    if (!stored && !present) return (Differences){0};
    Comparison comparison = {reach, edition_of(stored ? stored : present)};
    compare(&comparison, present && present->name ? present->name : "", stored, present);
    return comparison.found;
}
