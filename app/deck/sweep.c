#include "app/deck/sweep.h"

#include "solvers/io/text/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAMED_VALUE = 40 };

typedef struct {
    Setting *deck;
    const Key *schema;
    Arena *arena;
    Sweep *sweep;
    Faults *faults;
} Taker;

static void append_value(const Setting *value, Path *text) {
    double number = 0;
    if (value->name && value->parent->kind == VALUE_GROUP && text->text[0])
        text_append(text->text, sizeof *text, "%s = ", value->name);
    if (value->text) { // 0.50 and 5e-1 are one value, but a long seed keeps its digits
        const bool is_real = value->kind == VALUE_NUMBER && parse_real(value->text, &number) && fabs(number) < 0x1p53;
        const Label spelt = is_real ? format_real(number) : (Label){""};
        if (is_real && number == floor(number)) {
            text_append(text->text, sizeof *text, "%" PRId64, (int64_t)number);
        } else {
            text_append(text->text, sizeof *text, "%s", is_real ? spelt.text : value->text);
        }
        return;
    }
    const bool is_group = value->kind == VALUE_GROUP;
    text_append(text->text, sizeof *text, is_group ? "{" : "[");
    FOR_EACH_CHILD(child, value) {
        append_value(child, text);
        if (child->next) text_append(text->text, sizeof *text, is_group ? "; " : ", ");
    }
    text_append(text->text, sizeof *text, is_group ? "}" : "]");
}

static int64_t index_at(const SweptKey *key, int64_t point) { return point / key->stride % key->count; }

Path sweep_value(const SweptKey *key, int64_t point) {
    Path text;
    text.text[0] = '\0';
    append_value(key->values[index_at(key, point)], &text);
    return text;
}

// Keeps letters, digits and a few marks; a list of numbers becomes 8x8x16. A value that loses more than that gains a
// hash, so that it stays apart from every other.
static Label spell_for_name(const char *value, bool is_list) {
    Label name = {""};
    bool is_exact = strlen(value) <= LONGEST_NAMED_VALUE;
    size_t length = 0;
    for (const char *c = value; *c && length < LONGEST_NAMED_VALUE; c++) {
        if (isalnum((unsigned char)*c) || strchr(".+-_", *c)) {
            name.text[length++] = *c;
            is_exact &= !is_list || *c != 'x';
        } else if (is_list && *c == ',') {
            name.text[length++] = 'x';
        } else if (!is_list || (*c == '['   ? c > value
                                : *c == ']' ? c[1] != '\0'
                                            : *c != ' ' || c == value || c[-1] != ',')) {
            is_exact = false;
            if (length > 0 && name.text[length - 1] != '_') name.text[length++] = '_';
        }
    }
    if (!is_exact) text_append(name.text, sizeof name, "~%.8s", text_sha256(value).hex);
    return name;
}

static void append_name_part(const SweptKey *key, int64_t point, Path *name) {
    const int64_t index = index_at(key, point);
    if (!key->names) {
        text_append(name->text, sizeof *name, "_%s=%s", key->label,
                    spell_for_name(sweep_value(key, point).text, key->values[index]->kind == VALUE_LIST).text);
    } else if (!key->is_led) {
        text_append(name->text, sizeof *name, "_%s", spell_for_name(key->names[index], false).text);
    }
}

Path sweep_suffix(const Sweep *sweep, int64_t point) {
    Path suffix;
    suffix.text[0] = '\0';
    for (int k = 0; k < sweep->key_count; k++) append_name_part(&sweep->keys[k], point, &suffix);
    return suffix;
}

// As "md.masses.0.", however it was written.
static Path plain_path(const char *path) {
    Path parts = format_path("%s", path), plain = {""};
    for (char *rest = NULL, *part = strtok_r(parts.text, ".[] ", &rest); part; part = strtok_r(NULL, ".[] ", &rest))
        text_append(plain.text, sizeof plain, "%s.", part);
    return plain;
}

static bool is_within(const char *path, const char *outer) {
    return text_starts_with(plain_path(path).text, plain_path(outer).text);
}

// Whether --set has changed what is at `swept`, or any part of it. `path` is that of `setting`.
static bool has_override_within(const Setting *setting, const char *path, const char *swept) {
    if (setting->is_overridden && is_within(path, swept)) return true;
    if (!is_within(path, swept) && !is_within(swept, path)) return false;
    int64_t index = 0;
    FOR_EACH_CHILD(child, setting) {
        const Path own =
            child->name ? format_path("%s.%s", path, child->name) : format_path("%s.%" PRId64, path, index++);
        if (has_override_within(child, own.text, swept)) return true;
    }
    return false;
}

// A misspelt key is one fault here, and not one in each job.
static bool check_path(const Taker *taker, const Setting *path) {
    const Key *key = taker->schema;
    Path parts = format_path("%s", path->text);
    int64_t index = 0;
    for (char *rest = NULL, *part = strtok_r(parts.text, ".[] ", &rest); part; part = strtok_r(NULL, ".[] ", &rest)) {
        if (key->most_items > 0 && parse_integer(part, &index)) continue;
        const Key *nearest = key->members;
        for (const Key *member = key->members; member && member->name; member++) {
            if (edit_distance(part, member->name) < edit_distance(part, nearest->name)) nearest = member;
        }
        if (!schema_member(key, part)) {
            setting_fault(taker->faults, path, "there is no key \"%s\"%s%s", path->text,
                          nearest ? "; the nearest at that place is " : "", nearest ? nearest->name : "");
            return false;
        }
        key = schema_member(key, part);
    }
    if (key == taker->schema || is_within(path->text, "sweep")) {
        setting_fault(taker->faults, path, "\"%s\" cannot be swept; name a key, as in \"md.dt\"", path->text);
        return false;
    }
    return true;
}

static bool is_free_to_sweep(const Taker *taker, const Setting *path) {
    for (const SweptKey *key = taker->sweep->keys; key < taker->sweep->keys + taker->sweep->key_count; key++) {
        if (!is_within(key->path, path->text)) continue;
        setting_fault(taker->faults, path, "would undo the sweep of %s; remove it, or put it first", key->path);
        return false;
    }
    if (has_override_within(taker->deck, "", path->text)) {
        setting_fault(taker->faults, path, "%s is swept, so --set cannot fix it; add --set 'sweep=()' to run one job",
                      path->text);
        return false;
    }
    if (taker->sweep->key_count == MAX_SWEPT_KEYS)
        setting_fault(taker->faults, path, "a sweep may have at most %d keys", MAX_SWEPT_KEYS);
    return taker->sweep->key_count < MAX_SWEPT_KEYS;
}

// `column` is negative for a lone key, whose values are not in rows.
static bool add_key(const Taker *taker, const Setting *path, const Setting *values, int column, const char **names) {
    const Setting **own = (const Setting **)arena_alloc(taker->arena, values->child_count, sizeof(Setting *));
    if (!own || !check_path(taker, path) || !is_free_to_sweep(taker, path)) return false;
    int64_t count = 0;
    FOR_EACH_CHILD(row, values) {
        own[count] = column < 0 ? row : row->first;
        for (int k = 0; k < column; k++) own[count] = own[count]->next;
        count++;
    }
    taker->sweep->keys[taker->sweep->key_count++] =
        (SweptKey){path->text, path->text, own, names, count, 1, column > 0};
    return true;
}

static bool check_entry(const Taker *taker, const Setting *entry) {
    const Setting *keys = setting_find(entry, "keys"), *values = setting_find(entry, "values"),
                  *names = setting_find(entry, "names");
    const int64_t before = taker->faults->count;
    if (!keys == !setting_find(entry, "key"))
        setting_fault(taker->faults, entry, "give \"key\", or else \"keys\" for several that move together");
    if (names && names->child_count != values->child_count)
        setting_fault(taker->faults, names, "must have one name for each of the %" PRId64 " values",
                      values->child_count);
    FOR_EACH_CHILD(row, keys ? values : NULL) {
        if (row->kind == VALUE_LIST && row->child_count == keys->child_count) continue;
        setting_fault(taker->faults, row, "must be a list of %" PRId64 " values, one for each key", keys->child_count);
        break;
    }
    return taker->faults->count == before;
}

static bool add_entry(const Taker *taker, const Setting *entry) {
    if (!check_entry(taker, entry)) return false;
    const Setting *keys = setting_find(entry, "keys"), *values = setting_find(entry, "values"),
                  *given = setting_find(entry, "names");
    const char **names = given ? ARENA_NEW(taker->arena, const char *, given->child_count) : NULL;
    int64_t count = 0;
    FOR_EACH_CHILD(name, names ? given : NULL) names[count++] = name->text;
    if (!keys) return add_key(taker, setting_find(entry, "key"), values, -1, names);
    int column = 0;
    FOR_EACH_CHILD(path, keys) {
        if (!add_key(taker, path, values, column++, names)) return false;
    }
    return true;
}

static const char *last_part(const char *path) { return strrchr(path, '.') ? strrchr(path, '.') + 1 : path; }

static void choose_labels(Sweep *sweep, Arena *arena) {
    for (SweptKey *key = sweep->keys; key < sweep->keys + sweep->key_count; key++) {
        int namesakes = 0;
        for (int k = 0; k < sweep->key_count; k++)
            namesakes += strcmp(last_part(key->path), last_part(sweep->keys[k].path)) == 0;
        char *label = arena_format(arena, "%s", namesakes > 1 ? key->path : last_part(key->path)), *end = label;
        for (const char *c = label; c && *c; c++) {
            if (!strchr("] ", *c)) *end++ = *c == '[' ? '.' : *c;
        }
        if (label) *end = '\0', key->label = label;
    }
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Two points of one entry must not have one name.
static void check_distinct(const Taker *taker, const Setting *entry, const SweptKey *first, const SweptKey *end) {
    Arena arena = {0};
    const char **names = ARENA_NEW(&arena, const char *, first->count);
    for (int64_t k = 0; names && k < first->count; k++) {
        Path name;
        name.text[0] = '\0';
        for (const SweptKey *key = first; key < end; key++) append_name_part(key, k * key->stride, &name);
        names[k] = arena_format(&arena, "%s", name.text + 1);
    }
    Error error;
    if (names && arena_ok(&arena, &error)) {
        qsort((void *)names, (size_t)first->count, sizeof *names, compare_texts);
        int64_t k = 1;
        while (k < first->count && strcmp(names[k - 1], names[k]) != 0) k++;
        if (k < first->count) setting_fault(taker->faults, entry, "has %s twice; remove one", names[k]);
    }
    arena_free(&arena);
}

// The last entry varies fastest.
static bool count_points(const Taker *taker, const Setting *list) {
    Sweep *sweep = taker->sweep;
    double points = 1;
    for (int k = 0; k < sweep->key_count; k++) points *= sweep->keys[k].is_led ? 1 : (double)sweep->keys[k].count;
    if (points > MAX_JOBS) {
        setting_fault(taker->faults, list, "makes %.15g jobs, and the most is %d; sweep fewer values", points,
                      MAX_JOBS);
        return false;
    }
    for (int k = sweep->key_count - 1; k >= 0; k--) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): is_free_to_sweep bounds the count
        sweep->keys[k].stride = sweep->point_count;
        if (!sweep->keys[k].is_led) sweep->point_count *= sweep->keys[k].count;
    }
    return true;
}

bool sweep_take(Setting *deck, Arena *arena, Sweep *sweep, Faults *faults) {
    *sweep = (Sweep){.point_count = 1};
    Setting *list = setting_find(deck, "sweep");
    if (!list) return true;
    const Taker taker = {deck, deck_schema(deck_solver(deck), arena), arena, sweep, faults};
    const int64_t before = faults->count;
    if (taker.schema) setting_bind(arena, list, schema_member(taker.schema, "sweep"), true, faults);
    setting_remove(list);
    if (setting_find(deck, "sweep"))
        setting_fault(faults, setting_find(deck, "sweep"), "is given twice; put all its entries in one list");
    bool ok = taker.schema && faults->count == before;
    FOR_EACH_CHILD(entry, ok ? list : NULL) ok &= add_entry(&taker, entry);
    ok = ok && count_points(&taker, list);
    choose_labels(sweep, arena);
    const SweptKey *first = sweep->keys;
    FOR_EACH_CHILD(entry, ok ? list : NULL) {
        const SweptKey *end = first + 1;
        while (end < sweep->keys + sweep->key_count && end->is_led) end++;
        check_distinct(&taker, entry, first, end);
        first = end;
    }
    Error error;
    if (!arena_ok(arena, &error)) setting_fault(faults, deck, "%s", error.message);
    return faults->count == before;
}

void sweep_apply(const Sweep *sweep, int64_t point, Setting *deck, Arena *arena, Faults *faults) {
    for (const SweptKey *key = sweep->keys; key < sweep->keys + sweep->key_count; key++) {
        const Setting *value = key->values[index_at(key, point)];
        Error error;
        Setting *target = deck_place(deck, key->path, value, arena, &error);
        if (target) target->is_overridden = true;
        if (!target) setting_fault(faults, value, "cannot be put at %s: %s", key->path, error.message);
    }
}

bool is_seed_key(const char *key) {
    const char *name = last_part(key);
    return strcmp(name, "seed") == 0 || strcmp(name, "stream") == 0;
}
