#include "app/report/sweep_view.h"

#include "app/deck/sweep.h"
#include "app/output/json.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>
#include <string.h>

enum { MAX_KEYS = 32 };

typedef struct {
    ListedJob *const *jobs;
    int64_t count;
    Arena *arena;
    const char *keys[MAX_KEYS];
    int leaders[MAX_KEYS]; // the key that stands for each one and those that move with it
    int key_count;
} Swept;

static const char *value_of(const ListedJob *job, const char *key) {
    return text_at(json_object_get(job->entry, "values"), key);
}

// Whether jobs that agree in `key` always agree in `other`.
static bool determines(const Swept *swept, const char *key, const char *other) {
    json_t *seen = json_object();
    bool holds = true;
    for (int64_t k = 0; holds && k < swept->count; k++) {
        const char *own = value_of(swept->jobs[k], key), *others = value_of(swept->jobs[k], other);
        if (!json_object_get(seen, own)) seen = with_member(seen, own, json_string(others));
        holds = strcmp(text_at(seen, own), others) == 0;
    }
    json_decref(seen);
    return holds;
}

// A number, or a list whose entries are all the same number. Otherwise NaN.
static double number_in(const char *value) {
    Path items = format_path("%s", value);
    double first = NAN, next = 0;
    if (value[0] != '[') return parse_real(value, &next) ? next : NAN;
    for (char *rest = NULL, *item = strtok_r(items.text, "[], ", &rest); item; item = strtok_r(NULL, "[], ", &rest)) {
        if (!parse_real(item, &next) || (!isnan(first) && next != first)) return NAN;
        first = next;
    }
    return first;
}

static bool looks_numeric(const char *value) { return value[0] == '[' || !isnan(number_in(value)); }

static void find_keys(Swept *swept) {
    json_t *values = json_object_get(swept->jobs[0]->entry, "values");
    for (void *at = json_object_iter(values); at && swept->key_count < MAX_KEYS;
         at = json_object_iter_next(values, at)) {
        const char *key = json_object_iter_key(at);
        if (determines(swept, "", key)) continue; // no job has the key "", so this one never changes
        const int own = swept->key_count++;
        int leader = 0;
        while (leader < own && !(swept->leaders[leader] == leader && determines(swept, key, swept->keys[leader]) &&
                                 determines(swept, swept->keys[leader], key)))
            leader++;
        swept->keys[own] = key;
        swept->leaders[own] = leader;
        const bool takes_lead =
            !looks_numeric(text_at(values, swept->keys[leader])) && looks_numeric(text_at(values, key));
        for (int k = 0; takes_lead && k <= own; k++) {
            if (swept->leaders[k] == leader) swept->leaders[k] = own;
        }
    }
}

static const char *setting_of(const Swept *swept, const ListedJob *job, int own) {
    Path text = {""};
    for (int k = 0; k < swept->key_count; k++) {
        if (k == own || swept->leaders[k] != k) continue;
        const char *dot = strchr(swept->keys[k], '.'); // the solver's name goes without saying
        text_append(text.text, sizeof text, "%s%s = %s", text.text[0] ? ", " : "", dot ? dot + 1 : swept->keys[k],
                    value_of(job, swept->keys[k]));
    }
    return arena_format(swept->arena, "%s", text.text);
}

static int by_line_and_place(const void *a, const void *b) {
    const SweepPoint *x = a, *y = b;
    if (x->line != y->line) return x->line < y->line ? -1 : 1;
    if (isnan(x->place) != isnan(y->place)) return isnan(x->place) ? 1 : -1;
    if (x->place < y->place || x->place > y->place) return x->place < y->place ? -1 : 1;
    return (int)(x->job->number - y->job->number);
}

static void sort_points(SweepView *view) {
    qsort(view->points, (size_t)view->count, sizeof *view->points, by_line_and_place);
}

// Whether the places tell the jobs of each line apart. A job that was refused has no size.
static bool place_points(SweepView *view, bool by_size) {
    bool is_usable = true, has_pair = false;
    for (SweepPoint *point = view->points; point < view->points + view->count; point++) {
        point->place = by_size ? number_at(point->job->summary, "sites") : number_in(point->value);
        is_usable &= by_size ? point->value[0] == '[' : !isnan(point->place);
    }
    sort_points(view);
    for (const SweepPoint *point = view->points + 1; point < view->points + view->count; point++) {
        if (point->line != point[-1].line || isnan(point->place)) continue;
        is_usable &= point->place > point[-1].place;
        has_pair = true;
    }
    return is_usable && has_pair;
}

// "atom-steps/s" gives "atom", and "samples/s" gives "sample".
static Label site_name(const SweepView *view) {
    Label name = {""};
    for (int64_t k = 0; k < view->count && !name.text[0]; k++) {
        const char *unit = text_at(view->points[k].job->summary, "rate_unit");
        const size_t length = strcspn(unit, "-/");
        text_append(name.text, sizeof name, "%.*s", (int)length - (length > 0 && unit[length - 1] == 's'), unit);
    }
    return name;
}

static void choose_axis(SweepView *view, Arena *arena) {
    view->axis_label = view->key;
    view->axis = is_seed_key(view->key) ? ALONG_LABELS : ALONG_NUMBERS;
    if (place_points(view, true)) {
        view->axis_label = arena_format(arena, "size (%ss)", site_name(view).text);
    } else if (!place_points(view, false)) {
        view->axis = ALONG_NAMES;
        for (int64_t k = 0; k < view->count; k++) view->points[k].place = NAN;
        sort_points(view);
    }
}

static SweepView view_along(const Swept *swept, int own) {
    SweepView view = {swept->keys[own], .points = ARENA_NEW(swept->arena, SweepPoint, swept->count)};
    Path companions = {""};
    for (int k = 0; k < swept->key_count; k++) {
        if (k != own && swept->leaders[k] == own)
            text_append(companions.text, sizeof companions, "%s%s", companions.text[0] ? ", " : "", swept->keys[k]);
    }
    view.companions = arena_format(swept->arena, "%s", companions.text);
    json_t *lines = json_object();
    for (; view.points && view.count < swept->count; view.count++) {
        const ListedJob *job = swept->jobs[view.count];
        const char *setting = setting_of(swept, job, own);
        if (!setting) break;
        const Sha256 line = text_sha256(setting); // a setting that was cut short need not be UTF-8
        if (!json_object_get(lines, line.hex)) lines = with_member(lines, line.hex, json_integer(view.line_count++));
        view.points[view.count] = (SweepPoint){job, value_of(job, view.key), setting, integer_at(lines, line.hex)};
    }
    json_decref(lines);
    if (view.count > 0) choose_axis(&view, swept->arena);
    return view;
}

int view_sweep(ListedJob *const *jobs, int64_t count, Arena *arena, SweepView **views) {
    Swept swept = {jobs, count, arena};
    find_keys(&swept);
    *views = ARENA_NEW(arena, SweepView, swept.key_count);
    int view_count = 0;
    for (int k = 0; *views && k < swept.key_count; k++) {
        if (swept.leaders[k] == k) (*views)[view_count++] = view_along(&swept, k);
    }
    return view_count;
}
