#include "app/ranks/calls.h"

#include "kernels/runtime/nccl_library.h"
#include <fcntl.h>
#include <omp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool check_fit(const Served *served, Backend backend, Error *refusal, Error *error) {
    const Comm *comm = served->world;
    const MemoryNeed need =
        served->job.entry->solver->tuned->memory_of_rank(served->job.problem, backend, comm->rank, comm->size);
    *refusal = need.refusal; // the same on all ranks
    return refusal->message[0] || check_ranks_fit(&served->placing, need, refusal, error);
}

static bool open_job(Served *served, const Call *call, const char *deck, Opening *opening, Error *refusal,
                     Error *error) {
    if (!place_ranks(served->world, served->seats, call, &served->arena, &served->placing, error)) return false;
    *opening = served->placing.opening;
    omp_set_num_threads(opening->layout.threads); // for the loaders, whose loops name no number
    Faults faults = {.count = 0};
    if (!job_read_stored(deck, "", &served->job, &faults) || !job_appraise(&served->job, call->backend, &faults))
        return FAIL(error, "%s; every node must see the input files at the same paths", faults.listed[0].message);
    return check_fit(served, call->backend, refusal, error);
}

static void destroy_instance(Run *run) {
    if (run->instance) run->stepper->destroy(run->instance);
    run->instance = NULL;
}

static void close_job(Served *served) {
    destroy_instance(&served->run);
    nccl_disconnect(served->placing.comm.nccl);
    job_free(&served->job);
    arena_free(&served->arena);
    *served = (Served){.world = served->world, .seats = served->seats};
}

static bool create_instance(Served *served, const Call *call, Error *refusal, Error *error) {
    if (!check_fit(served, call->backend, refusal, error)) return false;
    if (refusal->message[0]) return true;
    const InstanceOptions options = {
        .backend = call->backend, .threads = call->threads, .variant = call->variant, .comm = &served->placing.comm};
    served->run.stepper = stepper_for(served->job.entry, call->backend);
    served->run.instance = served->run.stepper->create(served->job.problem, options, error);
    return served->run.instance != NULL;
}

// The file is mapped, so the rank reads only the pages that its instance takes.
static bool set_state(const Served *served, int64_t step, const char *payload, Error *error) {
    const Problem *problem = served->job.problem;
    const char *path = payload + (size_t)problem->array_count * sizeof(int64_t);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return FAIL_ERRNO(error, "read", path);
    const size_t bytes = (size_t)file_size(path);
    char *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    Arena arena = {0};
    State state;
    bool ok =
        (file != MAP_FAILED || FAIL_ERRNO(error, "map", path)) && state_create(problem, step, &arena, &state, error);
    for (int k = 0; ok && k < problem->array_count; k++) {
        int64_t offset = 0;
        memcpy(&offset, payload + (size_t)k * sizeof offset, sizeof offset);
        if (offset > 0) state.arrays[k] = file + offset;
    }
    ok = ok && served->run.stepper->set_state(served->run.instance, &state, error);
    arena_free(&arena);
    if (file != MAP_FAILED) (void)munmap(file, bytes); // both were read only
    (void)close(descriptor);
    return ok;
}

static bool gather_profile(const Served *served, SentProfile *sent, Error *error) {
    Profile *profile = &sent->profile;
    *sent = (SentProfile){.profile = served->run.stepper->profile(served->run.instance)};
    for (int k = 0; k < profile->phase_count; k++)
        snprintf(sent->phase_names[k].text, sizeof(Label), "%s", profile->phases[k].name);
    Arena arena = {0};
    const int ranks = served->world->size;
    const Profile *all = gather_from_ranks(served->world, profile, sizeof *profile, &arena, error);
    profile->halo_seconds = 0;
    for (int rank = 0; all && rank < ranks; rank++) {
        profile->bytes_held = fmax(profile->bytes_held, all[rank].bytes_held);
        profile->halo_seconds += all[rank].halo_seconds / ranks;
    }
    arena_free(&arena);
    return all != NULL;
}

bool carry_out_call(Served *served, const Call *call, const char *payload, void *result, Error *refusal, Error *error) {
    const Run run = served->run;
    switch (call->kind) {
    case CALL_OPEN: return open_job(served, call, payload, result, refusal, error);
    case CALL_CREATE: return create_instance(served, call, refusal, error);
    case CALL_SET_STATE: return set_state(served, call->goal.step, payload, error);
    case CALL_ADVANCE: return run.stepper->advance(run.instance, call->goal, result, error);
    case CALL_OBSERVE: return run.stepper->observe(run.instance, result, error);
    case CALL_READ: return run.stepper->read(run.instance, call->array, call->first, call->count, result, error);
    case CALL_READ_LINES:
        return run.stepper->read_lines(run.instance, call->array, call->first, call->count, result, error);
    case CALL_PROFILE: return gather_profile(served, result, error);
    case CALL_DESTROY: destroy_instance(&served->run); return true;
    default: close_job(served); return true;
    }
}
