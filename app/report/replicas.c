#include "app/report/replicas.h"

#include "app/deck/sweep.h"
#include "app/output/json.h"
#include "app/output/tables.h"
#include "app/report/scale.h"
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_OPEN_TABLES = 2, MAX_TABLES = 200 };

json_t *averages_of(const ListedJob *job) {
    const json_t *stages = has_succeeded(job) ? json_object_get(job->summary, "stages") : NULL;
    return json_object_get(json_object_get(json_array_get(stages, json_array_size(stages) - 1), "averages"), "values");
}

// What a replica contributes. Replicas are pooled only in figures of one kind, the first here that any of them has.
typedef enum { OF_AVERAGES, OF_LAST_VALUES, OF_RESULT, FIGURES_COUNT } Figures;

static const char *const figures_captions[FIGURES_COUNT] = {"the last stage's averages", "the values at the last step",
                                                            "the result"};

// By name. A new reference, or NULL.
static json_t *figures_of(const ListedJob *job, Figures kind) {
    double value = 0;
    if (!has_succeeded(job)) return NULL;
    if (kind == OF_AVERAGES) return json_incref(averages_of(job));
    if (kind == OF_LAST_VALUES) return json_incref(json_object_get(job->summary, "last_values"));
    return parse_real(text_at(job->summary, "value"), &value)
               ? json_pack("{s{so}}", "result", "value", to_json_number(value))
               : NULL;
}

static Figures best_figures(ListedJob *const *jobs, int64_t count) {
    for (Figures kind = 0; kind < OF_RESULT; kind++) {
        for (int64_t k = 0; k < count; k++) {
            json_t *figures = figures_of(jobs[k], kind);
            const bool has_any = json_object_size(figures) > 0;
            json_decref(figures);
            if (has_any) return kind;
        }
    }
    return OF_RESULT;
}

// Of one series, over the replicas that have it. Welford's update keeps a small spread about a large mean.
static json_t *pool_average(const json_t *members, const char *name) {
    int64_t count = 0, warned = 0;
    double mean = 0, squares = 0;
    const char *unit = "";
    for (size_t k = 0; k < json_array_size(members); k++) {
        const json_t *average = json_object_get(json_array_get(members, k), name);
        const double value = number_at(average, json_object_get(average, "value") ? "value" : "mean"),
                     change = value - mean;
        if (isnan(value)) continue;
        mean += change / (double)++count;
        squares += change * (value - mean);
        unit = text_at(average, "unit");
        warned += text_at(average, "warning")[0] != '\0';
    }
    const double deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
    return json_pack(
        "{so so so sI so so}", "mean", to_json_number(count > 0 ? mean : NAN), "error",
        to_json_number(deviation / sqrt((double)count)), "deviation", to_json_number(deviation), "replicas",
        (json_int_t)count, "unit", to_json_text(unit), "warning",
        to_json_text(warned ? format_path("the average has a warning in %" PRId64 " of them", warned).text : ""));
}

// `members` has each replica's averages. Any of them may lack a series, such as one that was too short to average.
static json_t *pooled_summary(const ListedJob *first, const json_t *members) {
    json_t *values = json_object();
    for (size_t k = 0; k < json_array_size(members); k++) {
        json_t *own = json_array_get(members, k);
        for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at)) {
            const char *name = json_object_iter_key(at);
            if (!json_object_get(values, name)) values = with_member(values, name, pool_average(members, name));
        }
    }
    return with_member(json_copy(first->summary), "stages", json_pack("[{s{so}}]", "averages", "values", values));
}

static json_t *values_but_seeds(const ListedJob *job) {
    json_t *all = json_object_get(job->entry, "values"), *rest = json_object();
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        if (!is_seed_key(json_object_iter_key(at)))
            rest = with_member(rest, json_object_iter_key(at), json_incref(json_object_iter_value(at)));
    }
    return rest;
}

// An object with a member for each setting, in the jobs' order: its `values`, its `first` job, the averages of its
// `members`, and how many `jobs` it has, whether they succeeded or not. NULL if memory runs out.
static json_t *group_by_setting(ListedJob *const *jobs, int64_t count, Figures kind) {
    json_t *groups = json_object();
    for (int64_t k = 0; groups && k < count; k++) {
        json_t *values = values_but_seeds(jobs[k]), *averages = figures_of(jobs[k], kind);
        char *setting = json_dumps(values, JSON_COMPACT);
        if (setting && !json_object_get(groups, setting))
            groups = with_member(groups, setting, json_pack("{sO s[]}", "values", values, "members"));
        json_t *group = setting ? json_object_get(groups, setting) : NULL, *members = json_object_get(group, "members");
        const bool ok = json_object_set_new(group, "jobs", json_integer(integer_at(group, "jobs") + 1)) == 0 &&
                        (!averages ||
                         (json_array_append(members, averages) == 0 &&
                          (json_array_size(members) > 1 || json_object_set_new(group, "first", json_integer(k)) == 0)));
        free(setting);
        json_decref(values);
        json_decref(averages);
        if (!ok) json_decref(groups), groups = NULL;
    }
    return groups;
}

bool pool_replicas(ListedJob *const *jobs, int64_t count, Replicas *replicas, Error *error) {
    const Figures kind = best_figures(jobs, count);
    *replicas = (Replicas){.subject = figures_captions[kind], .values = group_by_setting(jobs, count, kind)};
    json_t *groups = replicas->values;
    if (!groups) return FAIL(error, "out of host memory");
    ListedJob *pooled = ARENA_NEW(&replicas->arena, ListedJob, (int64_t)json_object_size(groups));
    replicas->pooled = ARENA_NEW(&replicas->arena, ListedJob *, (int64_t)json_object_size(groups));
    if (!arena_ok(&replicas->arena, error)) return false;
    int64_t settings = 0;
    bool has_pair = false;
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
        json_t *group = json_object_iter_value(at), *members = json_object_get(group, "members");
        if (json_array_size(members) == 0) continue;
        has_pair |= json_array_size(members) > 1;
        ListedJob *job = replicas->pooled[settings] = &pooled[settings];
        settings++;
        *job = *jobs[integer_at(group, "first")];
        job->summary = pooled_summary(job, members);
        job->entry = group;
        job->name = "replicas";
        if (json_object_set_new(group, "summary", job->summary) != 0) return FAIL(error, "out of host memory");
    }
    replicas->count = has_pair ? settings : 0;
    return true;
}

void replicas_free(Replicas *replicas) {
    json_decref(replicas->values);
    arena_free(&replicas->arena);
}

static void put_row(FILE *out, const char *name, const json_t *average) {
    const double mean = number_at(average, "mean"), error = number_at(average, "error");
    markup(out, "<tr><td class='w'>%s<td class='n'>%s<td class='n'>", name, format_with_error(mean, error).text);
    if (!isnan(error)) markup(out, "± %s", format_with_error(error, error).text);
    markup(out, "<td>%s<td class='n'>", raise_exponents(text_at(average, "unit")).text);
    if (!isnan(error)) markup(out, "%.3g", number_at(average, "deviation"));
    markup(out, "<td class='n'>%" PRId64 "<td class='small'>", integer_at(average, "replicas"));
    if (text_at(average, "warning")[0]) markup(out, "<span class='doubtful'>%s</span>", text_at(average, "warning"));
    fputc('\n', out);
}

static void put_table(FILE *out, const char *deck, const char *subject, const ListedJob *pooled) {
    json_t *values = json_object_get(pooled->entry, "values"), *averages = averages_of(pooled);
    markup(out, "<table class='replicas'><caption>Mean over seeds of %s: %s", subject, deck);
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        markup(out, ", %s = %s", json_object_iter_key(at), text_at(values, json_object_iter_key(at)));
    const int64_t jobs = integer_at(pooled->entry, "jobs"),
                  missing = jobs - (int64_t)json_array_size(json_object_get(pooled->entry, "members"));
    if (missing > 0)
        markup(out, " <span class='doubtful'>(without %" PRId64 " of %" PRId64 " jobs, which have none)</span>",
               missing, jobs);
    fputs("</caption><thead><tr><th>series<th class='n'>mean<th class='n'>standard error<th>unit"
          "<th class='n'>deviation<th class='n'>replicas<th></thead>\n",
          out);
    for (void *at = json_object_iter(averages); at; at = json_object_iter_next(averages, at))
        put_row(out, json_object_iter_key(at), json_object_iter_value(at));
    fputs("</table>\n", out);
}

void put_replicas(Page *page, const char *deck, const Replicas *replicas) {
    for (int64_t k = 0; k < min_int64(replicas->count, MAX_TABLES); k++) {
        if (k == MAX_OPEN_TABLES) fputs("<details><summary>Means over seeds at more settings</summary>\n", page->out);
        put_table(page->out, deck, replicas->subject, replicas->pooled[k]);
    }
    if (replicas->count > MAX_TABLES)
        markup(page->out, "<p>These are the first %d of %" PRId64 " settings. The charts have them all.</p>\n",
               MAX_TABLES, replicas->count);
    if (replicas->count > MAX_OPEN_TABLES) fputs("</details>\n", page->out);
}
