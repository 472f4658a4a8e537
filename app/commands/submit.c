#include "app/commands/commands.h"

#include "app/batch/child.h"
#include "app/batch/enlist.h"
#include "app/batch/preflight.h"
#include "app/batch/slurm.h"
#include "app/batch/summary_csv.h"
#include "app/output/lock.h"
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Path program, output_folder, folder;
} Places;

// The tasks start in another folder, so every path is from the root.
static bool find_places(const Options *options, Places *places, Error *error) {
    char here[PATH_MAX];
    if (!realpath("/proc/self/exe", places->program.text)) return FAIL_ERRNO(error, "find", "this program");
    if (!getcwd(here, sizeof here)) return FAIL_ERRNO(error, "find", "the working folder");
    places->output_folder = options->output_folder[0] == '/' ? format_path("%s", options->output_folder)
                                                             : format_path("%s/%s", here, options->output_folder);
    for (int number = 1;; number++) {
        places->folder = format_path("%s/" SHARED_NAME "/slurm-%d", places->output_folder.text, number);
        if (file_size(places->folder.text) >= 0) continue;
        if (options->is_dry_run) return true;
        if (!make_own_folder(folder_of(places->folder.text).text, error)) return false;
        if (mkdir(places->folder.text, 0777) == 0) return true;
        if (!is_folder(places->folder.text)) return FAIL_ERRNO(error, "make the folder", places->folder.text);
    }
}

// The checks left each job's resolved deck in the submission's folder. The tasks run those, so that editing a deck
// does not change a job that is waiting in the queue.
static bool deal_decks(const Batch *batch, const Submission *submission, Error *error) {
    int64_t dealt = 0;
    for (int64_t k = 0; k < batch->count; k++) {
        if (batch->reports[k].is_settled) continue;
        const char *name = batch->tasks[k].name;
        const Path own = format_path("%s/%" PRId64, submission->folder, dealt++ % submission->task_count);
        if (!make_folder(own.text, error) || !move_file(format_path("%s/%s.cfg", submission->folder, name).text,
                                                        format_path("%s/%s.cfg", own.text, name).text, error))
            return false;
    }
    return true;
}

static bool list_jobs(const Batch *batch, bool will_run, Error *error) {
    SummaryCsv csv = {batch->options->output_folder};
    const bool ok = enlist_batch(batch, will_run, error) && summary_csv_write(&csv, error);
    summary_csv_close(&csv);
    return ok;
}

static bool submit_batch(Batch *batch, const Places *places, ExitStatus *status, Error *error) {
    const Options *options = batch->options;
    Workers workers; // of which none is started
    if (!workers_open(batch, &workers, error)) return false;
    BatchHardware *hardware = workers.hardware;
    hardware->backend = slurm_backend(options);
    if (!options->has_backend && hardware->backend == BACKEND_CPU)
        printf("Using the cpu back end: no GPU is asked for; --backend gpu asks for one for each task.\n");
    const Preflight preflight = {true, options->is_dry_run,
                                 .deck_folder = options->is_dry_run ? NULL : places->folder.text};
    if (!preflight_batch(&workers, &preflight, error)) return false;
    const BatchCounts counts = announce_batch(batch);
    const bool is_barred = options->is_strict && (counts.refused > 0 || counts.lacks_disk);
    Submission submission = {.options = options,
                             .backend = hardware->backend,
                             .program = places->program.text,
                             .output_folder = places->output_folder.text,
                             .folder = places->folder.text,
                             .ranks = batch_most_ranks(batch)};
    if (counts.waiting != 0 && options->nodes > submission.ranks)
        return FAIL(error, "%d nodes need as many ranks, and no job has more than %d; add --ranks", options->nodes,
                    submission.ranks);
    if (counts.waiting != 0 && !slurm_count_tasks(options, counts.waiting, &submission.task_count, error)) return false;
    if (!options->is_dry_run && !list_jobs(batch, !is_barred, error)) return false;
    if (is_barred) return FAIL(error, "nothing was submitted, because of --strict");
    *status = batch_exit_status(batch);
    if (counts.waiting == 0) {
        printf("There is nothing to submit.\n");
        return options->is_dry_run || remove_flat_folder(places->folder.text, error);
    }
    if (submission.task_count < counts.waiting) {
        printf("The array is limited to %" PRId64 " tasks, so each runs up to %" PRId64 " jobs in turn.\n",
               submission.task_count, divide_up(counts.waiting, submission.task_count));
    }
    if (options->is_dry_run) {
        printf("\nThe command would be:\n");
        slurm_print_command(stdout, &submission);
        printf("\nwith this script:\n");
        slurm_print_script(stdout, &submission);
        return true;
    }
    ExitStatus of_tasks = EXIT_OK;
    if (!deal_decks(batch, &submission, error) || !slurm_submit(&submission, &of_tasks, error)) {
        list_jobs(batch, false, &(Error){""}); // the first error is the one to report
        return false;
    }
    if (of_tasks > *status) *status = of_tasks;
    printf("`deckhand status` on %s shows how the jobs stand. Slurm's logs are in %s\n", options->output_folder,
           submission.folder);
    return true;
}

ExitStatus command_submit(const Options *options) {
    Batch batch = {0};
    Places places;
    Error error;
    ExitStatus status = EXIT_OK;
    const bool ok = slurm_check_options(options, &error) && batch_open(options, &batch, &error) &&
                    find_places(options, &places, &error) && submit_batch(&batch, &places, &status, &error);
    batch_close(&batch);
    return ok ? status : refuse_command(&error);
}
