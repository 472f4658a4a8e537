#include "app/batch/batch.h"

#include "app/batch/child.h"
#include "app/batch/names.h"
#include "app/study/published.h"
#include "solvers/io/text/text.h"
#include <dirent.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Batch *batch;
    void *seen; // a tree of the decks' identities
} Gatherer;

static int compare_texts(const void *a, const void *b) { return strcmp(a, b); }
static void keep_text(void *text) { (void)text; }

// A deck that is named twice counts once.
static bool add_deck(Gatherer *gatherer, const char *given, Error *error) {
    Batch *batch = gatherer->batch;
    const char *path = arena_format(&batch->arena, "%s", given),
               *identity = arena_format(&batch->arena, "%s", deck_identity(given).text);
    Deck *deck = ARENA_NEW(&batch->arena, Deck, 1);
    if (!arena_ok(&batch->arena, error)) return false;
    const char **node = (const char **)tsearch(identity, &gatherer->seen, compare_texts);
    if (!node) return FAIL(error, "out of host memory");
    if (*node != identity) return true;
    if (!deck_open(path, batch->options, &batch->arena, deck, error)) return false;
    const int64_t points = deck->sweep && deck->fault_count == 0 ? deck->sweep->point_count : 1;
    if (batch->count + points > MAX_JOBS)
        return FAIL(error, "with %s the batch has over %d jobs, which is the most; run it in parts", path, MAX_JOBS);
    for (int64_t point = 0; point < points; point++) {
        if (points > 1 && batch->options->is_quick && study_is_slow(deck->tree, deck->sweep, point)) continue;
        batch->tasks = arena_extend(&batch->arena, batch->tasks, batch->count, sizeof(Task));
        if (!arena_ok(&batch->arena, error)) return false;
        batch->tasks[batch->count++] = (Task){deck, point};
    }
    return true;
}

static int is_any_deck(const struct dirent *entry) { return text_ends_with(entry->d_name, ".cfg"); }
static int is_shown_deck(const struct dirent *entry) { return entry->d_name[0] != '.' && is_any_deck(entry); }

static bool add_folder(Gatherer *gatherer, const char *folder, Error *error) {
    struct dirent **entries = NULL;
    const int count =
        scandir(folder, &entries, gatherer->batch->options->is_array_task ? is_any_deck : is_shown_deck, alphasort);
    if (count < 0) return FAIL_ERRNO(error, "list", folder);
    bool ok =
        count > 0 || FAIL(error, "%s holds no .cfg files; name a deck, or the folder that holds the decks", folder);
    for (int k = 0; k < count; k++) {
        ok = ok &&
             add_deck(gatherer,
                      format_path("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", entries[k]->d_name).text,
                      error);
        free(entries[k]);
    }
    free((void *)entries);
    return ok;
}

bool batch_open(const Options *options, Batch *batch, Error *error) {
    *batch = (Batch){.options = options};
    if (file_size(options->output_folder) >= 0 && !is_folder(options->output_folder))
        return FAIL(error, "%s is a file; choose a folder for the output with -o", options->output_folder);
    Gatherer gatherer = {batch};
    bool ok = true;
    for (int k = 0; ok && k < options->operand_count; k++)
        ok = (is_folder(options->operands[k]) ? add_folder : add_deck)(&gatherer, options->operands[k], error);
    tdestroy(gatherer.seen, keep_text);
    if (!ok || !name_tasks(options, batch->tasks, batch->count, &batch->arena, error)) return false;
    batch->reports = new_shared(&batch->arena, batch->count, sizeof(Report), error);
    return batch->reports;
}

void batch_close(Batch *batch) { arena_free(&batch->arena); }

int batch_most_ranks(const Batch *batch) {
    int most = 1;
    for (const Report *report = batch->reports; report < batch->reports + batch->count; report++) {
        if (!report->is_settled && report->ranks > most) most = report->ranks;
    }
    return most;
}

// The statuses rise with their gravity.
ExitStatus batch_exit_status(const Batch *batch) {
    ExitStatus worst = EXIT_OK;
    for (const Report *report = batch->reports; report < batch->reports + batch->count; report++) {
        if (report->is_settled && report->exit_status > worst) worst = report->exit_status;
    }
    return worst;
}
