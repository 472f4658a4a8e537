// The results at a glance: a card with a picture and key numbers for each job that succeeded.
#include "app/report/sections.h"

#include "app/output/json.h"
#include "app/report/figures.h"
#include <inttypes.h>
#include <string.h>

// Cards beyond these are folded away, where they cost a browser almost nothing until they are opened.
enum { MAX_OPEN_CARDS = 60, MAX_OPEN_OF_SWEEP = 12, CARDS_A_FOLD = 120 };

enum { MAX_COLUMNS = 8 }; // of key numbers, in the table of a sweep

// The jobs of one sweep, or all those that belong to none.
typedef struct {
    const ListedJob **jobs;
    json_t *covers; // an array, with an empty object for a job that has none
    int64_t count;
    bool is_sweep;
} Group;

static void put_number(FILE *out, const json_t *number) {
    const char *doubt = text_at(number, "doubt");
    if (doubt[0])
        markup(out, "<abbr title='%s'>%s</abbr>", doubt, text_at(number, "text"));
    else
        markup(out, "%s", text_at(number, "text"));
}

static void put_numbers(FILE *out, json_t *numbers) {
    fputs("<dl>", out);
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at)) {
        markup(out, "<div><dt>%s<dd>", json_object_iter_key(at));
        put_number(out, json_object_iter_value(at));
        markup(out, " <small>%s</small></div>", text_at(json_object_iter_value(at), "unit"));
    }
    fputs("</dl>", out);
}

static bool has_doubt(json_t *numbers) {
    bool found = false;
    for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at))
        found |= text_at(json_object_iter_value(at), "doubt")[0] != '\0';
    return found;
}

static void put_footer(FILE *out, const ListedJob *job, const json_t *cover) {
    const int64_t steps = integer_at(job->summary, "steps");
    const double speedup = job_speedup(job, "end_to_end").median;
    markup(out, "<footer>%s, %s", text_at(job->summary, "solver"), text_at(job->summary, "precision"));
    if (steps > 1) markup(out, " · %" PRId64 " steps", steps);
    if (steps > 1 && text_at(cover, "extent")[0]) markup(out, " to %s", text_at(cover, "extent"));
    if (!isnan(speedup)) markup(out, " · speedup %s end to end", times_text(speedup).text);
    if (!isnan(speedup) && job_caveat(job).text[0]) markup(out, " (%s)", job_caveat(job).text);
    if (has_doubt(json_object_get(cover, "numbers"))) fputs(" · a shaded number has a warning", out);
    fputs("</footer>", out);
}

static void put_card(Page *page, const ListedJob *job, const json_t *cover) {
    FILE *out = page->out;
    fputs("<article><header>", out);
    page_job_link(page, job);
    if (has_notes(job)) fputs(" <span class='doubtful'>notes</span>", out);
    fputc(' ', out);
    page_status(page, job->status);
    fputs("</header>", out);
    if (text_at(cover, "svg")[0]) {
        markup(out, "<a class='cover' href='#job-%" PRId64 "' tabindex='-1'><span>%s</span>", job->number,
               text_at(cover, "caption"));
        fprintf(out, "%s</a>", text_at(cover, "svg"));
    } else if (json_object_size(json_object_get(cover, "numbers")) == 0) {
        fputs("<p class='absent'>No picture or numbers; see its details.</p>", out);
    }
    put_numbers(out, json_object_get(cover, "numbers"));
    put_footer(out, job, cover);
    fputs("</article>\n", out);
}

static void put_grid(Page *page, const Group *group, int64_t first, int64_t end) {
    fputs("<div class='cards'>\n", page->out);
    for (int64_t k = first; k < end; k++) put_card(page, group->jobs[k], json_array_get(group->covers, (size_t)k));
    fputs("</div>\n", page->out);
}

static json_t *numbers_of(const Group *group, int64_t index) {
    return json_object_get(json_array_get(group->covers, (size_t)index), "numbers");
}

typedef struct {
    const char *name, *unit;
} Column;

// A sweep may change which numbers its jobs have, and even their units.
static int list_columns(const Group *group, Column columns[MAX_COLUMNS]) {
    int count = 0;
    for (int64_t k = 0; k < group->count; k++) {
        json_t *numbers = numbers_of(group, k);
        for (void *at = json_object_iter(numbers); at; at = json_object_iter_next(numbers, at)) {
            const Column column = {json_object_iter_key(at), text_at(json_object_iter_value(at), "unit")};
            bool is_new = count < MAX_COLUMNS;
            for (int known = 0; known < count; known++)
                is_new &=
                    strcmp(columns[known].name, column.name) != 0 || strcmp(columns[known].unit, column.unit) != 0;
            if (is_new) columns[count++] = column;
        }
    }
    return count;
}

static void put_cell(FILE *out, const json_t *numbers, Column column) {
    const json_t *number = json_object_get(numbers, column.name);
    if (strcmp(text_at(number, "unit"), column.unit) != 0) number = NULL;
    const double value = number_at(number, "value");
    markup(out, isnan(value) ? "<td class='n'>" : "<td class='n' data-value='%.10g'>", value);
    put_number(out, number);
}

static void put_swept_value(FILE *out, const char *text) {
    double value = 0;
    if (parse_real(text, &value))
        markup(out, "<td class='w' data-value='%.10g'>%s", value, text);
    else
        markup(out, "<td class='w'>%s", text);
}

static void put_table(Page *page, const Group *group, bool is_folded) {
    FILE *out = page->out;
    Column columns[MAX_COLUMNS];
    const int count = list_columns(group, columns);
    if (count == 0) return;
    json_t *keys = json_object_get(group->jobs[0]->entry, "values");
    if (is_folded)
        markup(out, "<details class='more'><summary>Table of all %" PRId64 " jobs</summary><noscript>\n", group->count);
    fputs("<div class='scroll'><table class='sortable'><thead><tr><th>job", out);
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
        markup(out, "<th>%s", json_object_iter_key(at));
    for (int k = 0; k < count; k++)
        markup(out, columns[k].unit[0] ? "<th class='n'>%s (%s)" : "<th class='n'>%s%s", columns[k].name,
               columns[k].unit);
    fputs("</thead>\n<tbody>\n", out);
    for (int64_t row = 0; row < group->count; row++) {
        const ListedJob *job = group->jobs[row];
        fputs("<tr><td class='w'>", out);
        page_job_link(page, job);
        if (job->status != STATUS_PASSED) fputc(' ', out), page_status(page, job->status);
        for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at))
            put_swept_value(out, text_at(json_object_get(job->entry, "values"), json_object_iter_key(at)));
        for (int k = 0; k < count; k++) put_cell(out, numbers_of(group, row), columns[k]);
        fputc('\n', out);
    }
    fputs(is_folded ? "</table></div></noscript></details>\n" : "</table></div>\n", out);
}

// `room` is for open cards, on the whole page.
static void put_group(Page *page, Group *group, int64_t *room) {
    if (group->count == 0) return;
    group->covers = json_array();
    for (int64_t k = 0; k < group->count; k++) {
        json_t *cover = figures_cover(page->jobs, group->jobs[k]);
        group->covers = with_item(group->covers, cover ? cover : json_object());
    }
    if (!group->covers) error_set(&page->gallery->failure, "out of host memory");
    const int64_t open = min_int64(min_int64(group->count, *room), group->is_sweep ? MAX_OPEN_OF_SWEEP : *room);
    *room -= open;
    if (group->is_sweep) {
        markup(page->out, "<h3>Sweep of %s</h3>\n", base_name(text_at(group->jobs[0]->entry, "deck")));
        put_table(page, group, open < group->count);
    }
    if (open > 0) put_grid(page, group, 0, open);
    for (int64_t first = open; first < group->count; first += CARDS_A_FOLD) {
        const int64_t end = min_int64(first + CARDS_A_FOLD, group->count);
        markup(page->out,
               "<details class='more'><summary>Cards %" PRId64 " to %" PRId64 ", from %s</summary><noscript>\n",
               first + 1, end, group->jobs[first]->name);
        put_grid(page, group, first, end);
        fputs("</noscript></details>\n", page->out);
    }
    json_decref(group->covers);
}

// The jobs of no sweep come first, together.
void put_cards(Page *page) {
    const JobList *jobs = page->jobs;
    bool has_any = false;
    for (int64_t k = 0; k < jobs->shown_count; k++) has_any |= has_succeeded(jobs->shown[k]);
    Arena arena = {0};
    const ListedJob **members = ARENA_NEW(&arena, const ListedJob *, jobs->shown_count);
    if (has_any && arena_ok(&arena, &page->gallery->failure)) {
        page_section(page, "results", "Results");
        int64_t room = MAX_OPEN_CARDS;
        Group group = {.jobs = members};
        for (int64_t first = 0, end = 0; first < jobs->shown_count; first = end) {
            end = end_of_sweep(jobs, first);
            if (end - first == 1 && has_succeeded(jobs->shown[first])) members[group.count++] = jobs->shown[first];
        }
        put_group(page, &group, &room);
        for (int64_t first = 0, end = 0; first < jobs->shown_count; first = end) {
            end = end_of_sweep(jobs, first);
            group = (Group){.jobs = members, .is_sweep = true};
            for (int64_t k = first; end - first > 1 && k < end; k++) {
                if (has_succeeded(jobs->shown[k])) members[group.count++] = jobs->shown[k];
            }
            put_group(page, &group, &room);
        }
    }
    arena_free(&arena);
}
