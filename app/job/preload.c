#include "app/job/preload.h"

#include "app/job/interrupt.h"
#include "app/job/job_thread.h"
#include "app/job/upstream.h"
#include "solvers/io/hdf5/h5.h"
#include <omp.h>

// Without a driver the search for a GPU ends within this time, and there is then nothing to overlap.
#define HEAD_START_SECONDS 0.005

// A job that has run before may be skipped without loading. Faults are left for admission to find again and report.
static void read_job(const Task *task, const Options *options, Job *job) {
    const JobFolder folder = job_folder_at(options->output_folder, task->name);
    Faults faults = {.count = 0};
    Upstream upstreams[MAX_INPUTS];
    if (!options->is_forced && is_folder(folder.path.text)) return;
    if (job_read(task->deck, task->point, job, &faults) && job_ranks(job) == 1 &&
        find_upstreams(job, &folder, upstreams) == 0 && job_read_inputs(job, BACKEND_GPU, &faults))
        return;
    job_free(job);
    *job = (Job){0};
}

static void *run_thread(void *opaque) {
    Preload *preload = opaque;
    sleep_seconds(HEAD_START_SECONDS);
    if (preload->is_device_settled) return NULL;
    omp_set_num_threads(preload->options->threads > 0 ? preload->options->threads : host_default_threads(1));
    h5_start();
    read_job(preload->task, preload->options, &preload->job);
    preload->end = clock_seconds();
    return NULL;
}

void preload_begin(Preload *preload, const Task *task, const Options *options) {
    *preload = (Preload){.task = task, .options = options};
    if (options->has_backend && options->backend != BACKEND_GPU) return;
    Error ignored; // without a thread, the job is loaded later
    preload->has_thread = start_job_thread(&preload->thread, run_thread, preload, &ignored);
}

void preload_end(Preload *preload, Machine *machine) {
    const double opened = clock_seconds();
    preload->is_device_settled = true;
    if (preload->has_thread) (void)pthread_join(preload->thread, NULL); // it fails only for a thread that is not ours
    if (!preload->job.problem) return;
    machine->loaded_job = &preload->job;
    machine->device_start_seconds = fmin(machine->device_start_seconds, fmax(0, opened - preload->end));
}
