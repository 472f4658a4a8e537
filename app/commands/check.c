#include "app/commands/commands.h"

#include "app/batch/batch.h"
#include "app/batch/hardware.h"
#include "app/job/room.h"
#include "app/job/upstream.h"
#include "app/output/tables.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    const Options *options;
    const Batch *batch;
    Machine machine;
    double disk_bytes; // of the jobs so far
} Checker;

// Consecutive ranks that need as much share a line.
static void print_ranks(const Job *job, Backend backend) {
    const int ranks = job_ranks(job);
    Label last = {""};
    for (int rank = 0, first = 0; rank <= ranks; rank++) {
        const MemoryNeed need = job->entry->solver->tuned->memory_of_rank(job->problem, backend, rank % ranks, ranks);
        const Label bytes = format_bytes(backend == BACKEND_GPU ? need.device : need.host);
        if (rank > 0 && (rank == ranks || strcmp(bytes.text, last.text) != 0)) {
            printf(first + 1 == rank ? "  rank %d" : "  ranks %d to %d, each", first, rank - 1);
            printf(": %s of %s memory\n", last.text, backend == BACKEND_GPU ? "GPU" : "host");
            first = rank;
        }
        last = bytes;
    }
}

static void print_needs(const Job *job, const char *title, Backend backend) {
    printf("%s: %s, %s; %s precision on %s; validation: %s\n", title, job->entry->solver->schema->name,
           job->problem->headline, precision_names[job->problem->precision], backend_names[backend],
           validation_mode_names[job->plan.mode]);
    const bool is_split = job_ranks(job) > 1;
    if (is_split && job->memory.refusal.message[0]) return;
    printf("  %sneeds about %s of host memory, ", is_split ? "its largest rank " : "",
           format_bytes((double)job->arena.bytes + job->memory.host).text);
    if (backend == BACKEND_GPU) printf("%s of GPU memory, ", format_bytes(job->memory.device).text);
    printf("and %s%s of disk", is_split ? "the job " : "", format_bytes(job->disk_bytes).text);
    if (job->checkpoint_bytes > 0)
        printf("; a long run holds %s more in checkpoints", format_bytes(2 * job->checkpoint_bytes).text);
    putchar('\n');
    if (is_split) print_ranks(job, backend);
    print_notes(&(Log){0}, job->notebook, title);
}

// Whether all that it lacks is what other jobs will write.
static bool awaits_others(const Checker *checker, const Task *task, const Job *job, int64_t fault_count) {
    const char *output_folder = checker->options->output_folder;
    const JobFolder own = job_folder_at(output_folder, task->name);
    const Batch *batch = checker->batch;
    return fault_count > 0 &&
           find_awaited(job, &own, fault_count, output_folder, batch->tasks, batch->reports, batch->count)
               .lacks_only_theirs;
}

static bool check_job(Checker *checker, const Task *task) {
    const Backend backend = checker->machine.backend;
    Job job;
    Faults faults = {.count = 0};
    Error error;
    job_read(task->deck, task->point, &job, &faults);
    if (awaits_others(checker, task, &job, faults.count)) {
        printf("%s: its keys are right; the rest is checked once the job that it reads from has run\n",
               task_title(task).text);
        faults.count = 0;
    } else if (job_appraise(&job, backend, &faults)) {
        print_needs(&job, task_title(task).text, backend);
        checker->disk_bytes += job.disk_bytes;
        if (!job_fits(&job, &checker->machine, checker->options->output_folder, 0, &error))
            fault(&faults, "%s: %s", task->deck->path, error.message);
    }
    print_faults(&(Log){.name = task_is_swept(task) ? task->name : NULL}, &faults);
    job_free(&job);
    return faults.count == 0;
}

ExitStatus command_check(const Options *options) {
    Batch batch;
    BatchHardware hardware;
    Checker checker = {options, &batch};
    Error error;
    const bool is_open =
        batch_open(options, &batch, &error) && hardware_probe(options, &hardware, &checker.machine, &error);
    ExitStatus status = is_open ? EXIT_OK : refuse_command(&error);
    if (is_open && hardware.is_fallback) printf("Using the cpu back end: %s.\n", hardware.why_no_gpu.message);
    for (int64_t k = 0; is_open && k < batch.count; k++) {
        if (!check_job(&checker, &batch.tasks[k])) status = EXIT_REFUSED;
    }
    if (is_open && batch.count > 1)
        printf("%" PRId64 " jobs need %s of disk together, and %s is free.\n", batch.count,
               format_bytes(checker.disk_bytes).text, format_bytes(disk_free_bytes(options->output_folder)).text);
    batch_close(&batch);
    return status;
}
