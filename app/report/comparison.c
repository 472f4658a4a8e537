#include "app/report/comparison.h"

#include "app/batch/child.h"
#include "app/output/json.h"
#include "app/report/guard.h"
#include "solvers/io/text/text.h"
#include "validation/compare/diff.h"
#include "validation/compare/result_paths.h"
#include <string.h>

enum { MAX_DECK_BYTES = 1 << 20, QUOTED_BYTES = 60 };

#define NOTE(change, ...) add_caveat(change, format_path(__VA_ARGS__).text)

static void add_caveat(Change *change, const char *sentence) {
    text_append(change->caveats, sizeof change->caveats, "%s%s", change->caveats[0] ? " " : "", sentence);
}

bool comparison_open(Comparison *comparison, const JobList *jobs, const char *old_folder, Error *error) {
    *comparison = (Comparison){0};
    JobList *old = &comparison->old;
    json_t *manifest = manifest_read(old_folder, error);
    if (!manifest || !job_list_open(old, old_folder, manifest, error)) return false;
    comparison->changes = new_shared(&comparison->arena, jobs->count, sizeof(Change), error);
    comparison->added = ARENA_NEW(&comparison->arena, const ListedJob *, jobs->count);
    comparison->removed = ARENA_NEW(&comparison->arena, const ListedJob *, old->count);
    json_t *unmatched = json_object();
    bool ok = comparison->changes && arena_ok(&comparison->arena, error);
    for (int64_t k = 0; ok && k < old->count; k++)
        ok = json_object_set_new_nocheck(unmatched, old->all[k].name, json_integer(k)) == 0 ||
             FAIL(error, "out of host memory");
    for (const ListedJob *job = jobs->all; ok && job < jobs->all + jobs->count; job++) {
        const ListedJob *before = &old->all[integer_at(unmatched, job->name)];
        if (json_object_del(unmatched, job->name) == 0) {
            comparison->changes[comparison->count++] = (Change){job, before};
        } else {
            comparison->added[comparison->added_count++] = job;
        }
    }
    for (int64_t k = 0; ok && k < old->count; k++) {
        if (json_object_get(unmatched, old->all[k].name))
            comparison->removed[comparison->removed_count++] = &old->all[k];
    }
    json_decref(unmatched);
    return ok &&
           (comparison->count > 0 ||
            FAIL(error, "%s and %s have no job's name in common; name the folder of an earlier run of the same decks",
                 jobs->folder, old_folder));
}

void comparison_close(Comparison *comparison) {
    job_list_close(&comparison->old);
    arena_free(&comparison->arena);
}

static SpeedVerdict judge_speed(Estimate ratio) {
    if (isnan(ratio.median) || isnan(ratio.low)) return SPEED_UNJUDGED;
    if (ratio.high < 1 && ratio.median < 1 - LEAST_SPEED_CHANGE) return SPEED_SLOWER;
    return ratio.low > 1 && ratio.median > 1 + LEAST_SPEED_CHANGE ? SPEED_FASTER : SPEED_SAME;
}

static Label quoted_line(const char *line) {
    Label label = {""};
    line += strspn(line, " ");
    text_append(label.text, sizeof label, "%.*s", (int)min_int64((int64_t)strcspn(line, "\n"), QUOTED_BYTES), line);
    return label;
}

// A fingerprint covers the deck, the inputs and the back end.
static void note_job_differences(const ListedJob *now, const ListedJob *before, Change *change) {
    if (strcmp(text_at(now->summary, "fingerprint"), text_at(before->summary, "fingerprint")) == 0) return;
    const char *backend = text_at(now->summary, "backend"), *old_backend = text_at(before->summary, "backend");
    if (strcmp(backend, old_backend) != 0) NOTE(change, "The back end was %s, and is %s.", old_backend, backend);
    Arena arena = {0};
    const char *deck = load_deck(now, MAX_DECK_BYTES, &arena), *old_deck = load_deck(before, MAX_DECK_BYTES, &arena);
    if (deck && old_deck && strcmp(deck, old_deck) != 0) {
        size_t line = 0;
        for (size_t k = 0; deck[k] == old_deck[k]; k++) line = deck[k] == '\n' ? k + 1 : line;
        NOTE(change, "The decks differ, first where `%s` became `%s`.", quoted_line(old_deck + line).text,
             quoted_line(deck + line).text);
    } else if (strcmp(backend, old_backend) == 0) {
        NOTE(change, deck && old_deck ? "The input files differ." : "The decks or the input files differ.");
    }
    arena_free(&arena);
}

static void compare_summaries(Change *change) {
    ListedJob now = *change->now, before = *change->before;
    now.summary = load_summary(&now), before.summary = load_summary(&before);
    for (int which = 0; which < COUNT_OF(change->speeds); which++) {
        const Estimate ratio = estimate_ratio(job_rate(&now, which), job_rate(&before, which));
        change->speeds[which].ratio = ratio;
        change->speeds[which].verdict = judge_speed(ratio);
    }
    if (has_result(&now) && has_result(&before)) {
        if (strcmp(job_hardware(&now).text, job_hardware(&before).text) != 0)
            NOTE(change, "The hardware differs: it was %.120s.", job_hardware(&before).text);
        note_job_differences(&now, &before, change);
    }
    if (job_caveat(&before).text[0]) NOTE(change, "Old run: %s.", job_caveat(&before).text);
    if (job_caveat(&now).text[0]) NOTE(change, "New run: %s.", job_caveat(&now).text);
    json_decref(now.summary), json_decref(before.summary);
}

static bool have_same_sums(const hid_t groups[2], const char *path, bool *is_same, Error *error) {
    Arena arena = {0};
    int64_t counts[2] = {0};
    const void *now = h5_read_all(groups[0], path, ELEMENT_INT64, &arena, &counts[0], error),
               *before = now ? h5_read_all(groups[1], path, ELEMENT_INT64, &arena, &counts[1], error) : NULL;
    *is_same = before && counts[0] == counts[1] && memcmp(now, before, (size_t)counts[0] * sizeof(int64_t)) == 0;
    arena_free(&arena);
    note_progress();
    return before;
}

// By the stored checksums, so that the size of a result does not matter.
static bool compare_checksums(const hid_t groups[2], Arena *arena, Change *change, Error *error) {
    int total = 0, differing = 0;
    const char *example = "";
    for (int side = 0; side < 2; side++) {
        H5Paths list;
        if (!h5_list_datasets(groups[side], arena, &list, error)) return false;
        for (int64_t k = 0; k < list.count; k++) {
            const char *path = list.paths[k], *within_group = path + 1;
            if (!is_data_path(path)) continue;
            const bool is_in_both = h5_exists(groups[1 - side], within_group);
            bool is_same = false;
            if (is_in_both && side == 1) continue;
            if (is_in_both && !have_same_sums(groups, within_group, &is_same, error)) return false;
            total++;
            if (!is_same && differing++ == 0) example = path;
        }
    }
    change->result = differing > 0 ? RESULT_CHANGED : RESULT_SAME;
    if (differing > 0)
        snprintf(change->result_note, sizeof change->result_note, "%d of %d datasets, such as %s", differing, total,
                 example);
    return true;
}

static hid_t open_checksums(H5Scope *scope, const ListedJob *job, Error *error) {
    const Path path = job_result_path(job);
    const hid_t file = h5_keep(scope, h5_open_result(path.text, error));
    const hid_t group = file < 0 ? file : h5_keep(scope, H5Gopen2(file, CHECKSUM_GROUP, H5P_DEFAULT));
    if (file >= 0 && group < 0) h5_error(error, "read the checksums of", path.text);
    return group;
}

static bool give_up_on_result(void *opaque, int64_t item, const char *why, Error *error) {
    (void)error;
    Change *change = &((Comparison *)opaque)->changes[item];
    change->result = RESULT_UNREADABLE;
    snprintf(change->result_note, sizeof change->result_note, "%s", why);
    return true;
}

static bool compare_job(void *opaque, int64_t item, Error *error) {
    Change *change = &((Comparison *)opaque)->changes[item];
    compare_summaries(change);
    if (!has_result(change->now) || !has_result(change->before)) return true;
    H5Scope scope = {0};
    Arena arena = {0};
    Error why;
    const hid_t now = open_checksums(&scope, change->now, &why),
                groups[2] = {now, now < 0 ? now : open_checksums(&scope, change->before, &why)};
    const bool is_compared = h5_leave(&scope, groups[1] >= 0 && compare_checksums(groups, &arena, change, &why), &why);
    arena_free(&arena);
    return is_compared || give_up_on_result(opaque, item, why.message, error);
}

bool comparison_make(Comparison *comparison, Error *error) {
    for (Change *change = comparison->changes; change < comparison->changes + comparison->count; change++)
        change->speeds[0].ratio = change->speeds[1].ratio = (Estimate){NAN, NAN, NAN};
    return run_guarded(&(GuardedWork){comparison->count, comparison, compare_job, give_up_on_result}, error);
}

bool is_regression(const Change *change) {
    return change->speeds[0].verdict == SPEED_SLOWER || change->speeds[1].verdict == SPEED_SLOWER ||
           change->result >= RESULT_CHANGED || (has_succeeded(change->before) && !has_succeeded(change->now));
}
