#include "app/commands/commands.h"

#include "app/batch/batch.h"
#include "app/batch/manifest.h"
#include "app/job/interrupt.h"
#include "app/output/json.h"
#include "app/output/tables.h"
#include "app/study/published.h"
#include "app/study/words.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>
#include <string.h>

#define STUDIES_FOLDER "inputs/published"

// The program is PREFIX/bin/deckhand (see cmake/install.cmake) or SOURCE/build/deckhand. One that was built elsewhere
// has only the working folder to go by.
static Path find_studies(void) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) return format_path(STUDIES_FOLDER);
    const Path root = folder_of(folder_of(program).text);
    const Path installed = format_path("%s/share/deckhand/" STUDIES_FOLDER, root.text);
    const Path in_source = format_path("%s/" STUDIES_FOLDER, root.text);
    return is_folder(installed.text) ? installed : is_folder(in_source.text) ? in_source : format_path(STUDIES_FOLDER);
}

static void list_study(const Deck *deck) {
    const Setting *study = setting_find(deck->tree, "published");
    const char *title = setting_text(study, "title"), *match = setting_text(study, "match");
    Error lack;
    printf("%-20s %-13s %s%s\n", deck_name(deck->path).text, plain_words(match ? match : "").text,
           deck->fault_count > 0 ? deck->faults[0]
           : title               ? title
                                 : "(it has no published.title)",
           study_has_user_files(deck->tree, &lack) ? "" : " (needs files of yours)");
}

static void list_studies(const Batch *batch) {
    printf("%-20s %-13s %s\n", "study", "set up", "title");
    for (const Task *task = batch->tasks; task < batch->tasks + batch->count; task++) {
        if (task == batch->tasks || task->deck != task[-1].deck) list_study(task->deck);
    }
    printf("Run one with `deckhand reproduce NAME`, or all with `deckhand reproduce all`.\n");
}

// A name that is no study's may be the path of a deck.
static bool find_decks(const Options *options, const char *folder, Arena *arena, char **paths, Error *error) {
    for (int k = 0; k < options->operand_count; k++) {
        const char *name = options->operands[k];
        const Path shipped =
            strcmp(name, "all") == 0 ? format_path("%s", folder) : format_path("%s/%s.cfg", folder, name);
        const char *path = file_size(shipped.text) >= 0 ? shipped.text : name;
        if (file_size(path) < 0)
            return FAIL(error, "there is no study \"%s\" in %s; `deckhand reproduce` lists them", name, folder);
        paths[k] = arena_format(arena, "%s", path);
    }
    return arena_ok(arena, error);
}

// The names of the batch's studies are the members of the result.
static json_t *name_studies(const Batch *batch, Error *error) {
    json_t *names = json_object();
    for (const Task *task = batch->tasks; names && task < batch->tasks + batch->count; task++) {
        if (task->deck->tree && !setting_find(task->deck->tree, "published")) {
            json_decref(names);
            error_set(error, "%s has no \"published\" group, so it is no study; `deckhand run` runs it",
                      task->deck->path);
            return NULL;
        }
        (void)json_object_set_new(names, deck_name(task->deck->path).text,
                                  json_true()); // on failure it is only not shown
    }
    if (!names) error_set(error, "out of host memory");
    return names;
}

// A report that was up to date, or could not be written, has not `saved` any.
static bool show_studies(const char *output_folder, const json_t *names, json_t *saved, Error *error) {
    json_t *studies = saved ? json_incref(saved) : assess_studies(output_folder, error);
    for (size_t k = 0; k < json_array_size(studies); k++) {
        if (json_object_get(names, text_at(json_array_get(studies, k), "name")))
            print_study(json_array_get(studies, k));
    }
    const bool ok = saved || (studies && save_studies(output_folder, studies, error));
    if (ok && json_array_size(studies) > 0)
        printf("\nThese figures are also in %s/" STUDIES_NAME ", and in report.html beside it.\n", output_folder);
    json_decref(studies);
    return ok;
}

static ExitStatus run_and_show(Batch *batch, Error *error) {
    json_t *names = name_studies(batch, error);
    if (!names) return refuse_command(error);
    json_t *saved = NULL;
    ExitStatus status = run_batch(batch, &saved);
    if (is_folder(batch->options->output_folder) && !show_studies(batch->options->output_folder, names, saved, error)) {
        refuse_command(error);
        if (status < EXIT_REFUSED) status = EXIT_RUN_FAILED;
    }
    json_decref(names), json_decref(saved);
    return status;
}

static bool is_named(const Options *options, const Deck *deck) {
    for (int k = 0; k < options->operand_count; k++) {
        if (is_same_file(options->operands[k], deck->path)) return true;
    }
    return false;
}

// A study that lacks the user's files is left out. That is an error only if it was asked for by name.
static ExitStatus run_studies(Batch *batch, Error *error) {
    const Deck **left_out = ARENA_NEW(&batch->arena, const Deck *, batch->count);
    if (!arena_ok(&batch->arena, error)) return refuse_command(error);
    int64_t kept = 0, left_count = 0;
    for (int64_t k = 0; k < batch->count; k++) {
        const Task task = batch->tasks[k];
        if (study_has_user_files(task.deck->tree, error)) {
            batch->tasks[kept++] = task;
        } else if (left_count == 0 || left_out[left_count - 1] != task.deck) {
            left_out[left_count++] = task.deck;
        }
    }
    batch->count = kept;
    ExitStatus status = kept > 0 ? run_and_show(batch, error) : EXIT_REFUSED;
    for (int64_t k = 0; k < left_count; k++) {
        if (study_has_user_files(left_out[k]->tree, error)) error_set(error, "its files came after the batch began");
        print_study_not_run(deck_name(left_out[k]->path).text, error->message);
        if (status < EXIT_REFUSED && is_named(batch->options, left_out[k])) status = EXIT_REFUSED;
    }
    return status;
}

ExitStatus command_reproduce(const Options *options) {
    Path folder = find_studies();
    Arena arena = {0};
    Error error;
    Batch batch = {0};
    Options own = *options;
    own.operands = (char **)arena_alloc(&arena, options->operand_count + 1, sizeof(char *));
    const bool only_lists = options->operand_count == 0;
    if (own.operands && only_lists) own.operands[own.operand_count++] = folder.text;
    const bool is_open =
        (own.operands || FAIL_ARENA(&arena, &error)) &&
        (!only_lists || is_folder(folder.text) ||
         FAIL(&error, "there is no folder %s here; run this in Deckhand's source tree, or install Deckhand whole",
              folder.text)) &&
        find_decks(options, folder.text, &arena, own.operands, &error) && catch_signals(&error) &&
        batch_open(&own, &batch, &error);
    ExitStatus status = EXIT_OK;
    if (is_open && only_lists) list_studies(&batch);
    if (!is_open || !only_lists) status = is_open ? run_studies(&batch, &error) : refuse_command(&error);
    batch_close(&batch);
    arena_free(&arena);
    return status;
}
