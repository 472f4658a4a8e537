#include "app/job/rank_memory.h"

#include "app/ranks/layout.h"
#include "solvers/io/text/text.h"

bool can_split(const Registered *entry, const Problem *problem, Backend backend, Error *why_not) {
    const Solver *solver = entry->solver;
    if (backend == BACKEND_REFERENCE) return FAIL(why_not, "the reference back end has one rank; use --ranks 1");
    if (!solver->tuned->memory_of_rank)
        return FAIL(why_not, "the %s solver cannot be split among ranks; use --ranks 1", solver->schema->name);
    return !problem->unsplit_because ||
           FAIL(why_not, "this case cannot be split among ranks: %s", problem->unsplit_because);
}

// Only the ranks at the ends differ by more than a plane from their neighbours.
MemoryNeed largest_rank_memory(const Registered *entry, const Problem *problem, Backend backend, int ranks) {
    const int samples[] = {0, 1, ranks - 2, ranks - 1};
    MemoryNeed most = {0};
    for (int k = 0; k < COUNT_OF(samples); k++) {
        const MemoryNeed need = entry->solver->tuned->memory_of_rank(problem, backend, samples[k], ranks);
        if (need.refusal.message[0]) return need;
        most.host = fmax(most.host, need.host), most.device = fmax(most.device, need.device);
    }
    return most;
}

void suggest_ranks(const Registered *entry, const Problem *problem, Backend backend, double free_bytes,
                   Error *shortage) {
    const bool is_on_gpu = backend == BACKEND_GPU;
    Error ignored;
    if (!can_split(entry, problem, backend, &ignored)) return;
    for (int ranks = 2; ranks <= MAX_RANKS; ranks++) {
        const MemoryNeed need = largest_rank_memory(entry, problem, backend, ranks);
        if (need.refusal.message[0]) return;
        if ((is_on_gpu ? need.device : need.host) > free_bytes) continue;
        text_append(shortage->message, sizeof *shortage, ", or run it with --ranks %d on as many such %s", ranks,
                    is_on_gpu ? "GPUs" : "nodes");
        return;
    }
}
