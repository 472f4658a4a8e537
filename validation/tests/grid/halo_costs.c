// What cutting a grid among ranks costs on one GPU, without the links between GPUs. One process holds the subdomains of
// all the ranks, and sends their halos through NCCL to itself.
//
// usage: halo_costs DECK RANKS
#include "app/job/job.h"
#include "kernels/runtime/nccl_library.h"
#include "solvers/io/hdf5/h5.h"
#include <stdlib.h>

enum { WARM_UP_STEPS = 8, TIMED_STEPS = 104 };

static bool time_steps(const Job *job, const Comm *comm, int subdomains, const char *name, Error *error) {
    const Stepper *stepper = job->entry->solver->tuned;
    const InstanceOptions options = {
        .backend = BACKEND_GPU, .threads = 1, .variant = job->problem->variant, .subdomains = subdomains, .comm = comm};
    void *instance = stepper->create(job->problem, options, error);
    if (!instance) return false;
    Arrival arrival;
    bool ok = stepper->advance(instance, (Moment){WARM_UP_STEPS, INFINITY}, &arrival, error);
    const double start = clock_seconds();
    ok = ok && stepper->advance(instance, (Moment){WARM_UP_STEPS + TIMED_STEPS, INFINITY}, &arrival, error);
    const double seconds = clock_seconds() - start;
    const Profile profile = stepper->profile(instance);
    if (ok)
        printf("%-28s %8.4f ms a step, %s\n", name, 1e3 * seconds / TIMED_STEPS, format_bytes(profile.bytes_held).text);
    stepper->destroy(instance);
    return ok;
}

static bool measure(const Job *job, int ranks, Error *error) {
    const Route route = ROUTE_NCCL;
    Comm to_itself = {.size = 1, .routes = &route};
    if (!device_open(0, error) || !nccl_load(error)) return false;
    to_itself.nccl = nccl_connect(&to_itself, error);
    const bool ok = to_itself.nccl && time_steps(job, NULL, 1, "whole", error) &&
                    time_steps(job, NULL, ranks, "slabs, copied directly", error) &&
                    time_steps(job, NULL, 2 * ranks, "halves, copied directly", error) &&
                    time_steps(job, &to_itself, 2 * ranks, "halves, packed and sent", error);
    nccl_disconnect(to_itself.nccl);
    return ok;
}

int main(int argc, char **argv) {
    const int ranks = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    Arena arena = {0};
    Deck deck;
    Job job = {0};
    Faults faults = {.count = 0};
    Error error = {"usage: halo_costs DECK RANKS"};
    h5_start();
    const bool ok = ranks > 1 && deck_open(argv[1], &(Options){0}, &arena, &deck, &error) &&
                    job_read(&deck, 0, &job, &faults) && job_appraise(&job, BACKEND_GPU, &faults) &&
                    measure(&job, ranks, &error);
    if (!ok) fprintf(stderr, "halo_costs: %s\n", faults.count > 0 ? faults.listed[0].message : error.message);
    job_free(&job);
    arena_free(&arena);
    return !ok;
}
