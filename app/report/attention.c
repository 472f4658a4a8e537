// What needs a reader's attention: the failures, with what to do about each, and the notes. Jobs with the same message
// share an entry, since one mistake in a deck may stop a whole sweep.
#include "app/report/sections.h"

#include "app/output/json.h"
#include <inttypes.h>
#include <string.h>

enum { MAX_OPEN_ENTRIES = 8, MAX_OPEN_NAMES = 3 };

// `entries` has an array of the jobs' numbers for each message. It is NULL once memory has run out.
static json_t *with_job(json_t *entries, const char *message, const ListedJob *job) {
    if (!json_object_get(entries, message) && json_object_set_new_nocheck(entries, message, json_array()) != 0)
        return json_decref(entries), NULL;
    if (json_array_append_new(json_object_get(entries, message), json_integer(job->number)) == 0) return entries;
    return json_decref(entries), NULL;
}

static const ListedJob *job_at(const Page *page, const json_t *numbers, size_t index) {
    return page->jobs->shown[json_integer_value(json_array_get(numbers, index)) - 1];
}

static void put_names(Page *page, const json_t *numbers) {
    const size_t count = json_array_size(numbers);
    const size_t open = count > MAX_OPEN_NAMES + 1 ? MAX_OPEN_NAMES : count; // a fold takes a line too
    fputs("<div class='names'>", page->out);
    for (size_t k = 0; k < count; k++) {
        if (k == open) markup(page->out, "<details><summary>and %" PRId64 " more</summary>", (int64_t)(count - k));
        page_job_link(page, job_at(page, numbers, k));
        fputc(' ', page->out);
    }
    fputs(count > open ? "</details></div>" : "</div>", page->out);
}

// Frees the entries.
static void put_entries(Page *page, json_t *entries, const char *id, const char *title,
                        void (*put_message)(FILE *out, const char *message, const ListedJob *first)) {
    if (!entries) error_set(&page->gallery->failure, "out of host memory");
    const int64_t total = (int64_t)json_object_size(entries);
    if (total > 0) page_section(page, id, title);
    int64_t count = 0;
    for (void *at = json_object_iter(entries); at; at = json_object_iter_next(entries, at), count++) {
        if (count == MAX_OPEN_ENTRIES)
            markup(page->out, "<details class='more'><summary>%" PRId64 " more</summary>\n", total - count);
        fputs("<div class='entry'>", page->out);
        put_names(page, json_object_iter_value(at));
        fputs("<div>", page->out);
        put_message(page->out, json_object_iter_key(at), job_at(page, json_object_iter_value(at), 0));
        fputs("</div></div>\n", page->out);
    }
    if (total > MAX_OPEN_ENTRIES) fputs("</details>\n", page->out);
    json_decref(entries);
}

// The message has the cure for its own cause, where that is known. This is how to get from there to a result.
static const char *advice_for(const ListedJob *job) {
    const bool has_drifted = strstr(job->reason, "check \"drift of ");
    if (job->status == STATUS_INTERRUPTED)
        return "Run the same command again. It carries on from the last checkpoint, if there is one.";
    if (job->status == STATUS_FAILED && has_drifted)
        return "A quantity that should be conserved has drifted, most often because the time step is too long. Shorten "
               "it and run again, or raise <code>validate.drift_factor</code> to accept the drift.";
    if (job->status == STATUS_FAILED)
        return "Do not use this result. The job's details show each check. Run it again with <code>--force</code>, and "
               "if it fails in the same way, compare with <code>--backend=reference</code>.";
    if (job->was_refused)
        return "The job did not start. Correct what the message names, and run the same command again. "
               "<code>deckhand check</code> tests a deck without running it.";
    if (strstr(job->reason, "the run blew up") || strstr(job->reason, "the run broke down"))
        return "Unless the message names another cure, shorten the time step or start from a gentler state, and run "
               "again. <code>" PARTIAL_NAME "</code> in the job's folder has the frames so far.";
    if (text_starts_with(job->reason, RESULT_NAME " is missing"))
        return "Put the file back, or run the same command to compute it again.";
    return "<code>" LOG_NAME "</code> in the job's folder has all that it printed. Remove the cause, and run the same "
           "command again; finished jobs are skipped.";
}

static void put_failure(FILE *out, const char *message, const ListedJob *first) {
    const char *what = first->was_refused               ? "refused"
                       : first->status == STATUS_FAILED ? "failed validation"
                                                        : status_names[first->status];
    markup(out, "<p class='reason'><span class='%s'>%s</span> %s</p>",
           first->status == STATUS_INTERRUPTED ? "doubtful" : "bad", what, message);
    fprintf(out, "<p class='advice'><b>What to do.</b> %s</p>", advice_for(first));
}

void put_failures(Page *page) {
    json_t *entries = json_object();
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const ListedJob *job = page->jobs->shown[k];
        if (has_failed(job)) entries = with_job(entries, job->reason, job);
    }
    put_entries(page, entries, "failures", "Failures", put_failure);
}

static void put_note(FILE *out, const char *message, const ListedJob *first) {
    (void)first;
    markup(out, "<p class='reason'>%s</p>", message);
}

void put_notes(Page *page) {
    json_t *entries = json_object();
    for (int64_t k = 0; k < page->jobs->shown_count; k++) {
        const json_t *notes = json_object_get(page->jobs->shown[k]->summary, "notes");
        for (size_t n = 0; n < json_array_size(notes); n++) {
            const char *note = json_string_value(json_array_get(notes, n));
            if (note) entries = with_job(entries, note, page->jobs->shown[k]);
        }
    }
    put_entries(page, entries, "notes", "Notes", put_note);
}
