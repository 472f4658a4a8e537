#include "app/job/room.h"

#include "app/job/rank_memory.h"
#include "app/output/export.h"

bool job_can_run(const Job *job, Error *error) {
    if (job->memory.refusal.message[0]) return FAIL(error, "%s", job->memory.refusal.message);
    return job_ranks(job) == 1 || !wants_exports(job) ||
           FAIL(error, "output.export needs the whole state in one process; remove it, and afterwards run: deckhand "
                       "export RESULT FILE");
}

static bool has_memory(const Job *job, Backend backend, double free_bytes, Error *error) {
    const bool is_of_gpu = backend == BACKEND_GPU;
    if (require_bytes(is_of_gpu ? "GPU memory" : "host memory", is_of_gpu ? job->memory.device : job->memory.host,
                      free_bytes, error))
        return true;
    if (is_of_gpu || job->memory.device == 0) suggest_ranks(job->entry, job->problem, backend, free_bytes, error);
    return false;
}

bool job_fits(const Job *job, const Machine *machine, const char *output_folder, double written_bytes, Error *error) {
    double device_free = 0;
    const bool is_size_known = setting_integer(job->deck, "output.compression") == 0;
    return job_can_run(job, error) &&
           (job->memory.device == 0 || !has_own_gpu(machine) ||
            (device_free_bytes(&device_free, error) && has_memory(job, BACKEND_GPU, device_free, error))) &&
           has_memory(job, machine->backend == BACKEND_GPU ? BACKEND_CPU : machine->backend, host_free_bytes(),
                      error) &&
           (!is_size_known ||
            require_bytes("disk space", job->disk_bytes - written_bytes, disk_free_bytes(output_folder), error));
}
