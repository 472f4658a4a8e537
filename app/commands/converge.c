// Each job of the decks becomes three decks, which run as an ordinary batch. Their results are then compared.
#include "app/commands/commands.h"

#include "app/batch/child.h"
#include "app/batch/manifest.h"
#include "app/converge/assess.h"
#include "app/converge/studies.h"
#include "app/output/log.h"
#include "app/output/tables.h"

// What the children tell the driver of a study, in shared memory.
typedef struct {
    Levels levels;
    int64_t first_job; // in the batch of levels
    bool is_assessed;
    Heartbeat heartbeat;
    Error failure;
} Progress;

typedef struct {
    Batch given;  // a task for each study
    Batch levels; // three tasks for each study that could be refined
    Progress *progress;
    int64_t current; // the study that a child is to work on
} Converger;

static void refine_in_child(void *context) {
    const Converger *converger = context;
    const Task *task = &converger->given.tasks[converger->current];
    Progress *progress = &converger->progress[converger->current];
    Faults faults = {.count = 0};
    write_levels(task, converger->given.options->output_folder, &progress->levels, &faults);
    print_faults(&(Log){.name = task_is_swept(task) ? task->name : NULL}, &faults);
    progress->failure.message[0] = '\0';
}

static void assess_in_child(void *context) {
    const Converger *converger = context;
    const char *name = converger->given.tasks[converger->current].name,
               *folder = converger->given.options->output_folder;
    Progress *progress = &converger->progress[converger->current];
    json_t *study = assess_levels(name, &progress->levels, &converger->levels.tasks[progress->first_job], folder,
                                  &progress->failure);
    if (!study) return;
    print_convergence(study);
    progress->is_assessed = save_convergence(folder, name, study, &progress->failure);
    if (progress->is_assessed) progress->failure.message[0] = '\0';
}

// The work clears or replaces the study's failure, so one that is left as it was means that the child died.
static void run_child(Converger *converger, int64_t study, void (*work)(void *context)) {
    Progress *progress = &converger->progress[study];
    converger->current = study;
    error_set(&progress->failure, "the process that worked on it died");
    Child child = {.heartbeat = &progress->heartbeat};
    Error error;
    if (!child_run(&child, work, converger, &error)) progress->failure = error;
    if (progress->failure.message[0])
        log_error(&(Log){0}, "deckhand: %s has no estimate of its error: %s", converger->given.tasks[study].name,
                  progress->failure.message);
}

// A result that failed its validation says nothing of the scheme.
static const Task *find_unusable_level(const Converger *converger, const Progress *progress) {
    for (int64_t k = progress->first_job; k < progress->first_job + LEVEL_COUNT; k++) {
        const Report *report = &converger->levels.reports[k];
        if (!report->is_settled || report->headline.status >= STATUS_FAILED) return &converger->levels.tasks[k];
    }
    return NULL;
}

static void assess_studies_run(void *context) {
    Converger *converger = context;
    for (int64_t k = 0; k < converger->given.count && !is_interrupted(); k++) {
        const Progress *progress = &converger->progress[k];
        if (!progress->levels.is_written) continue;
        const Task *unusable = find_unusable_level(converger, progress);
        if (unusable) {
            log_error(&(Log){0}, "deckhand: %s has no estimate of its error, since %s has no sound result",
                      converger->given.tasks[k].name, unusable->name);
        } else {
            run_child(converger, k, assess_in_child);
        }
        Error error;
        if (!progress->is_assessed &&
            !save_convergence(converger->given.options->output_folder, converger->given.tasks[k].name, NULL, &error))
            refuse_command(&error);
    }
}

// Writes the levels' decks, and makes them the operands.
static bool refine_decks(Converger *converger, Options *options, Error *error) {
    Batch *given = &converger->given;
    converger->progress = new_shared(&given->arena, given->count, sizeof(Progress), error);
    options->operands = (char **)arena_alloc(&given->arena, LEVEL_COUNT * given->count, sizeof(char *));
    options->operand_count = options->override_count = 0; // the decks have the overrides in them
    if (!converger->progress || !arena_ok(&given->arena, error)) return false;
    for (int64_t k = 0; k < given->count && !is_interrupted(); k++) {
        Progress *progress = &converger->progress[k];
        progress->levels.own_level = LEVEL_COUNT - 1 - ilogb(options->finest);
        progress->first_job = options->operand_count;
        run_child(converger, k, refine_in_child);
        for (int level = 0; progress->levels.is_written && level < LEVEL_COUNT; level++)
            options->operands[options->operand_count++] =
                arena_format(&given->arena, "%s",
                             level_deck_path(options->output_folder, &given->tasks[k], &progress->levels, level).text);
    }
    return arena_ok(&given->arena, error);
}

static ExitStatus run_levels(Converger *converger, const Options *options) {
    const bool is_whole = options->operand_count == LEVEL_COUNT * converger->given.count;
    if (is_interrupted()) return EXIT_INTERRUPTED;
    if (options->operand_count == 0 || (options->is_strict && !is_whole)) return EXIT_REFUSED;
    Error error;
    if (!batch_open(options, &converger->levels, &error)) return refuse_command(&error);
    converger->levels.after_jobs = assess_studies_run;
    converger->levels.context = converger;
    const ExitStatus status = run_batch(&converger->levels, NULL);
    if (status != EXIT_OK) return is_whole || status > EXIT_REFUSED ? status : EXIT_REFUSED;
    for (const Progress *progress = converger->progress; progress < converger->progress + converger->given.count;
         progress++) {
        if (progress->levels.is_written && !progress->is_assessed)
            return is_interrupted() ? EXIT_INTERRUPTED : EXIT_RUN_FAILED;
    }
    return is_whole ? EXIT_OK : EXIT_REFUSED;
}

ExitStatus command_converge(const Options *options) {
    Converger converger = {0};
    Options of_levels = *options;
    Error error;
    const bool is_open = catch_signals(&error) && batch_open(options, &converger.given, &error) &&
                         refine_decks(&converger, &of_levels, &error);
    const ExitStatus status = is_open ? run_levels(&converger, &of_levels) : refuse_command(&error);
    batch_close(&converger.levels);
    batch_close(&converger.given);
    return status;
}
