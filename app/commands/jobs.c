// run and check: the two commands that take decks.
#include "app/commands/commands.h"

#include "app/interrupt.h"
#include "app/run_job.h"
#include "solvers/support/text.h"
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena arena;
    Machine machine;
    const char **paths;
    TableRow *rows;
    int64_t count;
} Batch;

static void add_deck(Batch *batch, const char *path) {
    batch->paths = (const char **)arena_extend(&batch->arena, (void *)batch->paths, batch->count, sizeof *batch->paths);
    const char *copy = arena_format(&batch->arena, "%s", path);
    if (batch->paths && copy) batch->paths[batch->count++] = copy;
}

static int is_deck(const struct dirent *entry) {
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".cfg");
}

static bool add_folder(Batch *batch, const char *folder, Error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_deck, alphasort);
    if (count < 0) return FAIL_ERRNO(error, "list", folder);
    for (int k = 0; k < count; k++) {
        add_deck(batch, format_path("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", entries[k]->d_name).text);
        free(entries[k]);
    }
    free((void *)entries);
    return count > 0 || FAIL(error, "%s holds no .cfg files; name a deck, or the folder that holds the decks", folder);
}

static bool name_jobs(Batch *batch, Error *error) {
    batch->rows = ARENA_NEW(&batch->arena, TableRow, batch->count);
    for (int64_t k = 0; batch->rows && k < batch->count; k++) {
        batch->rows[k].name = arena_format(&batch->arena, "%s", job_name(batch->paths[k]).text);
    }
    if (!arena_ok(&batch->arena, error)) return false;
    for (int64_t k = 0; k < batch->count; k++) {
        for (int64_t earlier = 0; earlier < k; earlier++) {
            if (strcmp(batch->rows[k].name, batch->rows[earlier].name) != 0) continue;
            return FAIL(error,
                        "%s and %s would share one output folder; rename one, or run them apart with different -o",
                        batch->paths[earlier], batch->paths[k]);
        }
    }
    return true;
}

static bool open_batch(const Options *options, Batch *batch, Error *error) {
    *batch = (Batch){0};
    if (file_size(options->output_folder) >= 0 && !is_folder(options->output_folder)) {
        return FAIL(error, "%s is a file; choose a folder for the output with -o", options->output_folder);
    }
    for (int k = 0; k < options->operand_count; k++) {
        if (!is_folder(options->operands[k])) {
            add_deck(batch, options->operands[k]);
        } else if (!add_folder(batch, options->operands[k], error)) {
            return false;
        }
    }
    if (!name_jobs(batch, error) || !machine_open(options, &batch->machine, error)) return false;
    if (batch->machine.is_fallback) printf("Using the cpu back end: %s.\n", batch->machine.why_no_gpu.message);
    return true;
}

// The statuses rise with their gravity.
static ExitStatus worse(ExitStatus a, ExitStatus b) { return a > b ? a : b; }

ExitStatus command_run(const Options *options) {
    Batch batch = {0};
    Error error;
    const bool is_open = catch_signals(&error) && open_batch(options, &batch, &error);
    ExitStatus status = is_open ? EXIT_OK : refuse_command(&error);
    int64_t done = 0;
    for (; is_open && done < batch.count && !is_interrupted(); done++) {
        if (done > 0) putchar('\n');
        status = worse(status, run_job(batch.paths[done], options, &batch.machine, &batch.rows[done]));
    }
    if (is_open) {
        print_closing_table(batch.rows, done);
        if (is_folder(options->output_folder))
            printf("Job folders are in %s%s\n", options->output_folder,
                   text_ends_with(options->output_folder, "/") ? "" : "/");
    }
    arena_free(&batch.arena);
    return is_open && done < batch.count ? EXIT_INTERRUPTED : status;
}

static ExitStatus check_job(const char *path, const Options *options, const Machine *machine) {
    Job job;
    Faults faults = {.count = 0};
    Error error;
    job_read(path, options, &job, &faults);
    if (job_load(&job, machine->backend, &faults)) {
        printf("%s: %s, %s; %s precision on %s; validation: %s\n", path, job.entry->solver->schema->name,
               job.problem->headline, precision_names[job.problem->precision], backend_names[machine->backend],
               validation_mode_names[job.plan.mode]);
        printf("  needs about %s of host memory, ", format_bytes((double)job.arena.bytes + job.memory.host).text);
        if (machine->backend == BACKEND_GPU) printf("%s of GPU memory, ", format_bytes(job.memory.device).text);
        printf("and %s of disk\n", format_bytes(job.disk_bytes).text);
        print_notes(&(Log){0}, job.problem, path);
        if (!job_fits(&job, options->output_folder, &error)) fault(&faults, "%s: %s", path, error.message);
    }
    print_faults(&(Log){0}, &faults);
    job_free(&job);
    return faults.count == 0 ? EXIT_OK : EXIT_REFUSED;
}

ExitStatus command_check(const Options *options) {
    Batch batch;
    Error error;
    const bool is_open = open_batch(options, &batch, &error);
    ExitStatus status = is_open ? EXIT_OK : refuse_command(&error);
    for (int64_t k = 0; is_open && k < batch.count; k++)
        status = worse(status, check_job(batch.paths[k], options, &batch.machine));
    arena_free(&batch.arena);
    return status;
}
