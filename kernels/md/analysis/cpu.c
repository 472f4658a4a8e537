// The analyser of the cpu back end.
#include "kernels/md/analysis/pointwise.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { COUNTS_PER_CACHE_LINE = 8, ATOMS_PER_TASK = 64 };

struct Tally {
    uint64_t *histogram; // one thread's
};

POINTWISE void tally_pair(const Tally *tally, int slot) { tally->histogram[slot]++; }

typedef struct {
    Arena arena;
    const AnalysisPlan *plan;
    int threads;
    PairEntry *entries;
    uint32_t *starts, *places; // of the buckets; of each atom among the entries
    int64_t histogram_stride;
    uint64_t *histograms;
    double *origin, *chunk_sums;
} Analyser;

static void destroy(void *opaque) {
    Analyser *analyser = opaque;
    if (analyser) arena_free(&analyser->arena);
    free(analyser);
}

static void *create(const AnalysisPlan *plan, int threads, Error *error) {
    Analyser *analyser = new_zeroed(sizeof *analyser, error);
    if (!analyser) return NULL;
    Arena *arena = &analyser->arena;
    analyser->plan = plan;
    analyser->threads = threads;
    if (plan->pair_groups > 0) {
        analyser->entries = ARENA_NEW(arena, PairEntry, plan->atom_count);
        analyser->starts = ARENA_NEW(arena, uint32_t, plan->atom_count + 1);
        analyser->places = ARENA_NEW(arena, uint32_t, plan->atom_count);
        analyser->histogram_stride = histogram_size(plan) + COUNTS_PER_CACHE_LINE;
        analyser->histograms = ARENA_NEW(arena, uint64_t, threads * analyser->histogram_stride);
    }
    if (plan->move_groups > 0) {
        analyser->origin = ARENA_NEW(arena, double, 3 * plan->atom_count);
        analyser->chunk_sums = ARENA_NEW(arena, double, chunk_sum_count(plan));
    }
    if (arena_ok(arena, error)) return analyser;
    destroy(analyser);
    return NULL;
}

static void sort_into_buckets(const Analyser *analyser, const PairGrid *grid, const MdView *view) {
    const AnalysisPlan *plan = analyser->plan;
    uint32_t *starts = analyser->starts, *places = analyser->places;
#pragma omp parallel for num_threads(analyser->threads) schedule(static)
    for (int64_t atom_index = 0; atom_index < plan->atom_count; atom_index++)
        places[atom_index] = bucket_of(grid, entry_of(grid, view->fractions, plan->type, NULL, atom_index).cell);
    memset(starts, 0, ((size_t)grid->buckets + 1) * sizeof *starts);
    for (int64_t atom_index = 0; atom_index < plan->atom_count; atom_index++) starts[places[atom_index]]++;
    for (uint32_t bucket = 0; bucket < grid->buckets; bucket++) starts[bucket + 1] += starts[bucket];
    for (int64_t atom_index = 0; atom_index < plan->atom_count; atom_index++)
        places[atom_index] = --starts[places[atom_index]];
#pragma omp parallel for num_threads(analyser->threads) schedule(static)
    for (int64_t atom_index = 0; atom_index < plan->atom_count; atom_index++)
        analyser->entries[places[atom_index]] = entry_of(grid, view->fractions, plan->type, plan->molecule, atom_index);
}

static bool count_pairs(void *opaque, const MdView *view, uint64_t *histogram, Error *error) {
    (void)error;
    const Analyser *analyser = opaque;
    const PairGrid grid = pair_grid_for(analyser->plan, &view->box);
    const int64_t stride = analyser->histogram_stride;
    sort_into_buckets(analyser, &grid, view);
    memset(analyser->histograms, 0, (size_t)(analyser->threads * stride) * sizeof *histogram);
#pragma omp parallel num_threads(analyser->threads) firstprivate(grid)
    {
        const Tally tally = {analyser->histograms + omp_get_thread_num() * stride};
#pragma omp for schedule(dynamic, ATOMS_PER_TASK)
        for (int64_t place = 0; place < analyser->plan->atom_count; place++)
            count_pairs_of(&grid, analyser->entries, analyser->starts, (uint32_t)place, &tally);
    }
    for (int slot = 0; slot < histogram_size(analyser->plan); slot++) {
        histogram[slot] = 0;
        for (int thread = 0; thread < analyser->threads; thread++)
            histogram[slot] += analyser->histograms[thread * stride + slot];
    }
    return true;
}

static bool mark_origin(void *opaque, const MdView *view, Error *error) {
    (void)error;
    const Analyser *analyser = opaque;
#pragma omp parallel for num_threads(analyser->threads) schedule(static)
    for (int64_t k = 0; k < 3 * analyser->plan->atom_count; k++) analyser->origin[k] = unwrapped_fraction(view, k);
    return true;
}

static bool load_origin(void *opaque, const double *origin, Error *error) {
    (void)error;
    const Analyser *analyser = opaque;
    memcpy(analyser->origin, origin, (size_t)analyser->plan->atom_count * 3 * sizeof *origin);
    return true;
}

static bool read_origin(void *opaque, int64_t first, int64_t count, double *values, Error *error) {
    (void)error;
    memcpy(values, ((const Analyser *)opaque)->origin + 3 * first, (size_t)count * 3 * sizeof *values);
    return true;
}

static bool sum_moves(void *opaque, const MdView *view, double *sums, Error *error) {
    (void)error;
    const Analyser *analyser = opaque;
    const AnalysisPlan *plan = analyser->plan;
    memset(analyser->chunk_sums, 0, (size_t)chunk_sum_count(plan) * sizeof *sums);
#pragma omp parallel for num_threads(analyser->threads) schedule(static)
    for (int64_t chunk = 0; chunk < move_chunk_count(plan); chunk++) {
        for (int64_t atom_index = chunk * MOVE_CHUNK;
             atom_index < min_int64((chunk + 1) * MOVE_CHUNK, plan->atom_count); atom_index++) {
            const int type = plan->type[atom_index], group = plan->move_groups > 1 ? type : 0;
            add_move(view, analyser->origin, atom_index, plan->inertia[type],
                     analyser->chunk_sums + (chunk * plan->move_groups + group) * MOVE_SUM_COUNT);
        }
    }
    add_up_chunks(move_chunk_count(plan), (int64_t)plan->move_groups * MOVE_SUM_COUNT, analyser->chunk_sums, sums);
    return true;
}

const MdAnalyser *md_cpu_analyser(void) {
    static const MdAnalyser table = {.create = create,
                                     .count_pairs = count_pairs,
                                     .mark_origin = mark_origin,
                                     .load_origin = load_origin,
                                     .read_origin = read_origin,
                                     .sum_moves = sum_moves,
                                     .destroy = destroy};
    return &table;
}
