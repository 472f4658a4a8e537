#include "app/report/job_list.h"

#include "app/output/json.h"
#include "app/ranks/layout.h"
#include "solvers/io/text/text.h"
#include <string.h>

const Timed timed[TIMED_COUNT] = {[TIMED_GPU] = {RATE_GPU, "GPU", 0},
                                  [TIMED_ALL_CORES] = {RATE_CPU_ALL_CORES, "CPU, best threads", 1},
                                  [TIMED_EXTRA] = {RATE_CPU_EXTRA, "CPU", 3},
                                  [TIMED_ONE_CORE] = {RATE_CPU_ONE_CORE, "CPU, one core", 2},
                                  [TIMED_REFERENCE] = {RATE_REFERENCE, "reference, one core", 6}};

bool job_list_open(JobList *list, const char *folder, json_t *manifest, Error *error) {
    *list = (JobList){.folder = folder, .manifest = manifest};
    Arena *arena = &list->arena;
    list->all = ARENA_NEW(arena, ListedJob, (int64_t)json_array_size(manifest));
    for (size_t k = 0; list->all && k < json_array_size(manifest); k++) {
        const json_t *entry = json_array_get(manifest, k);
        Standing standing;
        read_present_standing(folder, entry, &standing);
        const JobStatus status = standing.summary.headline.status;
        list->all[list->count++] =
            (ListedJob){entry,
                        arena_format(arena, "%s", manifest_name(entry).text),
                        arena_format(arena, "%s", standing.folder.path.text),
                        arena_format(arena, "%s", standing.summary.reason.message),
                        status,
                        standing.has_outcome && !json_object_get(entry, "refusal"),
                        .was_stopped = status == STATUS_FAILED && standing.summary.result_bytes <= 0,
                        .was_refused = status == STATUS_ERROR && standing.summary.exit_status == EXIT_REFUSED};
        list->counts[status]++;
    }
    return arena_ok(arena, error);
}

void job_list_close(JobList *list) {
    for (int64_t k = 0; k < list->count; k++) json_decref(list->all[k].summary);
    json_decref(list->manifest);
    arena_free(&list->arena);
}

json_t *load_summary(const ListedJob *job) {
    return job->has_outcome ? json_load_file(format_path("%s/" SUMMARY_NAME, job->folder).text, 0, NULL) : NULL;
}

// Failures come first, but leave half of the room to the others. Jobs that have not ended get what is left.
bool job_list_choose(JobList *list, Error *error) {
    int64_t successes = 0, failures = 0;
    for (const ListedJob *job = list->all; job < list->all + list->count; job++)
        successes += has_succeeded(job), failures += has_failed(job);
    failures = min_int64(failures, MAX_SHOWN_JOBS - min_int64(successes, MAX_SHOWN_JOBS / 2));
    successes = min_int64(successes, MAX_SHOWN_JOBS - failures);
    int64_t others = MAX_SHOWN_JOBS - failures - successes;
    list->shown = ARENA_NEW(&list->arena, ListedJob *, min_int64(list->count, MAX_SHOWN_JOBS));
    for (ListedJob *job = list->all; list->shown && job < list->all + list->count; job++) {
        int64_t *room = has_succeeded(job) ? &successes : has_failed(job) ? &failures : &others;
        if (*room == 0) continue;
        (*room)--;
        job->summary = load_summary(job);
        list->shown[list->shown_count++] = job;
        job->number = list->shown_count;
    }
    return arena_ok(&list->arena, error);
}

static bool are_of_one_sweep(const ListedJob *a, const ListedJob *b) {
    return strcmp(text_at(a->entry, "deck"), text_at(b->entry, "deck")) == 0 &&
           strcmp(text_at(a->entry, "reshaping"), text_at(b->entry, "reshaping")) == 0;
}

// The manifest lists the jobs of a sweep together.
int64_t end_of_sweep(const JobList *list, int64_t first) {
    int64_t end = first + 1;
    while (end < list->shown_count && are_of_one_sweep(list->shown[first], list->shown[end])) end++;
    return end;
}

const char *load_deck(const ListedJob *job, int64_t most_bytes, Arena *arena) {
    const Path path = format_path("%s/" DECK_NAME, job->folder);
    const int64_t bytes = min_int64(file_size(path.text), most_bytes);
    char *text = job->has_outcome && bytes > 0 ? ARENA_NEW(arena, char, bytes + 1) : NULL;
    Error ignored; // the report goes without it
    return text && read_file(path.text, text, bytes, &ignored) ? text : NULL;
}

static const json_t *timing_member(const ListedJob *job, const char *name) {
    return has_succeeded(job) ? json_object_get(job->summary, name) : NULL;
}

const json_t *job_timing(const ListedJob *job, int which) { return timing_of(job->summary, timed[which].kind); }

Estimate job_rate(const ListedJob *job, int which) {
    return estimate_at(has_succeeded(job) ? job_timing(job, which) : NULL, "rate", "interval");
}

Estimate job_speedup(const ListedJob *job, const char *kind) {
    return estimate_at(timing_member(job, "speedup"), kind, format_path("%s_interval", kind).text);
}

Label job_caveat(const ListedJob *job) {
    Label caveat = {""};
    if (has_succeeded(job) && job->status != STATUS_PASSED)
        text_append(caveat.text, sizeof caveat, "%s", status_names[job->status]);
    const json_t *flags = timing_member(job, "timing_flags");
    for (size_t k = 0; k < json_array_size(flags); k++) {
        const char *flag = json_string_value(json_array_get(flags, k));
        if (flag) // its name ends at the colon
            text_append(caveat.text, sizeof caveat, "%s%.*s", caveat.text[0] ? "; " : "", (int)strcspn(flag, ":"),
                        flag);
    }
    return caveat;
}

int64_t job_core_count(const ListedJob *job) {
    const json_t *baseline = job_timing(job, TIMED_ALL_CORES),
                 *first = json_array_get(json_object_get(baseline, "tried"), 0);
    return integer_at(first                                  ? first
                      : json_object_get(baseline, "threads") ? baseline
                                                             : json_object_get(job->summary, "hardware"),
                      "threads");
}

Path job_hardware(const ListedJob *job) {
    const json_t *hardware = json_object_get(job->summary, "hardware");
    const char *gpu = text_at(hardware, "gpu");
    if (!hardware) return format_path("%s", "");
    const long long threads = job_core_count(job);
    const json_t *ranks = json_object_get(job->summary, "ranks");
    const RankLayout layout = {.ranks = (int)integer_at(ranks, "count"),
                               .nodes = (int)integer_at(ranks, "nodes"),
                               .gpus = (int)integer_at(ranks, "gpus")};
    const Path split = ranks ? format_path("%s: ", describe_ranks(&layout).text) : (Path){""};
    return format_path("%s%s%s%s (%lld thread%s%s, %s)", split.text, gpu, gpu[0] ? " and " : "",
                       text_at(hardware, "cpu"), threads, threads == 1 ? "" : "s", ranks ? " a rank" : "",
                       text_at(hardware, "isa"));
}

Label timed_name(const ListedJob *job, int which) {
    const char *variant = text_at(job_timing(job, which), "variant");
    Label name = {""};
    text_append(name.text, sizeof name, "%s", timed[which].name);
    if (which == TIMED_EXTRA) text_append(name.text, sizeof name, ", %s", variant[0] ? variant : "further baseline");
    return name;
}

Path job_break_even(const ListedJob *job) {
    const json_t *point = json_object_get(json_object_get(job->summary, "speedup"), "break_even");
    if (!json_is_object(point) || isnan(job_speedup(job, "compute").median)) return (Path){""};
    return describe_break_even((BreakEven){.steps = number_at(point, "steps"),
                                           .sites = number_at(point, "sites"),
                                           .seconds = number_at(point, "seconds")},
                               job_speedup(job, "compute").median > 1);
}
