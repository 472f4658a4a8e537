// The kernels of transport.h on the cpu back end.
#include "kernels/md/analysis/bonded_shares.h"
#include "kernels/md/analysis/pair_shares.h"
#include "kernels/md/analysis/transport_sums.h"

#include "kernels/runtime/host.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { SUMS_PER_CACHE_LINE = 8, ATOMS_PER_TASK = 64, ATOMS_PER_THREAD = 128 };

typedef struct {
    Arena arena;
    const TransportPlan *plan;
    int threads;
    TransportAtoms atoms;
    PairPotential potential;
    BondedPotential bonded;
    ShareEntry *entries;
    uint32_t *starts, *places; // of the buckets; of each atom among the entries
    Knot *embedded;
    double *chunk_sums;
    int64_t *bin_sums, bin_stride; // each thread has its own
} Instance;

static void destroy(void *opaque) {
    Instance *instance = opaque;
    if (instance) arena_free(&instance->arena);
    free(instance);
}

static bool prepare_search(Instance *instance, Error *error) {
    const int64_t count = instance->atoms.count;
    Arena *arena = &instance->arena;
    instance->entries = ARENA_NEW(arena, ShareEntry, count);
    instance->starts = ARENA_NEW(arena, uint32_t, count + 1);
    instance->places = ARENA_NEW(arena, uint32_t, count);
    instance->embedded = ARENA_NEW(arena, Knot, count);
    return pair_potential_for(instance->plan, arena, &instance->potential, error) &&
           bonded_potential_for(instance->plan->model, arena, &instance->bonded, error);
}

static void *create(const TransportPlan *plan, int threads, Error *error) {
    Instance *instance = new_zeroed(sizeof *instance, error);
    if (!instance) return NULL;
    Arena *arena = &instance->arena;
    const int64_t count = plan->model->atom_count;
    instance->plan = plan;
    instance->threads = (int)min_int64(threads, divide_up(count, ATOMS_PER_THREAD));
    instance->atoms =
        (TransportAtoms){.count = count, .type = plan->model->type, .inertia = plan->inertia, .freedom = plan->freedom};
    instance->atoms.rows.velocities = ARENA_NEW(arena, double, 3 * count);
    if (plan->has_shares) instance->atoms.rows.shares = ARENA_NEW(arena, double, SHARE_COUNT *count);
    instance->chunk_sums = ARENA_NEW(arena, double, flux_chunk_sum_count(plan));
    instance->bin_stride = (int64_t)plan->bins * bin_width(plan) + SUMS_PER_CACHE_LINE;
    instance->bin_sums = ARENA_NEW(arena, int64_t, instance->threads * instance->bin_stride);
    if ((!shares_pairs(plan) || prepare_search(instance, error)) && arena_ok(arena, error)) return instance;
    destroy(instance);
    return NULL;
}

static AtomRows rows(void *opaque) { return ((const Instance *)opaque)->atoms.rows; }

static void sort_into_buckets(const Instance *instance, const PairGrid *grid, const uint64_t *fractions) {
    const TransportAtoms *atoms = &instance->atoms;
    uint32_t *starts = instance->starts, *places = instance->places;
#pragma omp parallel for num_threads(instance->threads) schedule(static)
    for (int64_t atom_index = 0; atom_index < atoms->count; atom_index++)
        places[atom_index] = bucket_of(grid, share_entry_of(grid, fractions, atoms->type, atom_index).cell);
    memset(starts, 0, ((size_t)grid->buckets + 1) * sizeof *starts);
    for (int64_t atom_index = 0; atom_index < atoms->count; atom_index++) starts[places[atom_index]]++;
    for (uint32_t bucket = 0; bucket < grid->buckets; bucket++) starts[bucket + 1] += starts[bucket];
    for (int64_t atom_index = atoms->count - 1; atom_index >= 0; atom_index--)
        places[atom_index] = --starts[places[atom_index]];
#pragma omp parallel for num_threads(instance->threads) schedule(static)
    for (int64_t atom_index = 0; atom_index < atoms->count; atom_index++)
        instance->entries[places[atom_index]] = share_entry_of(grid, fractions, atoms->type, atom_index);
}

static bool share_pairs(void *opaque, const MdView *view, Error *error) {
    (void)error;
    const Instance *instance = opaque;
    const ShareWork work = {.search = share_search_for(instance->plan, &view->box),
                            .potential = instance->potential,
                            .entries = instance->entries,
                            .starts = instance->starts,
                            .embedded = instance->embedded};
    const int64_t count = instance->atoms.count, embedded_count = work.potential.form == PAIR_EMBEDDED ? count : 0,
                  bonded_count = instance->bonded.interactions.starts ? count : 0;
    sort_into_buckets(instance, &work.search.grid, view->fractions);
#pragma omp parallel num_threads(instance->threads) firstprivate(work)
    {
#pragma omp for schedule(dynamic, ATOMS_PER_TASK)
        for (int64_t place = 0; place < embedded_count; place++) embed_entry(&work, (uint32_t)place);
#pragma omp for schedule(dynamic, ATOMS_PER_TASK)
        for (int64_t place = 0; place < count; place++)
            share_entry(&work, (uint32_t)place, instance->atoms.rows.shares);
#pragma omp for schedule(dynamic, ATOMS_PER_TASK)
        for (int64_t atom_index = 0; atom_index < bonded_count; atom_index++)
            share_interactions(&instance->bonded, view, atom_index, instance->atoms.rows.shares);
    }
    return true;
}

static bool fetch(void *opaque, const double *from, int64_t count, double *values, Error *error) {
    (void)opaque, (void)error;
    memcpy(values, from, (size_t)count * sizeof *values);
    return true;
}

static bool sum_flux(void *opaque, double *sums, Error *error) {
    (void)error;
    const Instance *instance = opaque;
    const TransportPlan *plan = instance->plan;
    const TransportAtoms *atoms = &instance->atoms;
    memset(instance->chunk_sums, 0, (size_t)flux_chunk_sum_count(plan) * sizeof *sums);
#pragma omp parallel for num_threads(instance->threads) schedule(static)
    for (int64_t chunk = 0; chunk < flux_chunk_count(plan); chunk++) {
        for (int64_t k = chunk * FLUX_CHUNK; k < min_int64((chunk + 1) * FLUX_CHUNK, atoms->count); k++) {
            const int group = plan->flux_groups > 1 ? atoms->type[k] : 0;
            add_flux(atoms, k, instance->chunk_sums + (chunk * plan->flux_groups + group) * FLUX_SUM_COUNT);
        }
    }
    add_up_chunks(flux_chunk_count(plan), (int64_t)plan->flux_groups * FLUX_SUM_COUNT, instance->chunk_sums, sums);
    return true;
}

static bool bin_atoms(void *opaque, const MdView *view, const BinScales *scales, int64_t *sums, Error *error) {
    (void)error;
    const Instance *instance = opaque;
    const TransportPlan *plan = instance->plan;
    const Binning binning = {.bins = plan->bins,
                             .axis = plan->axis,
                             .groups = plan->density_groups,
                             .scales = *scales,
                             .fractions = view->fractions};
    memset(instance->bin_sums, 0, (size_t)(instance->threads * instance->bin_stride) * sizeof *sums);
#pragma omp parallel for num_threads(instance->threads) schedule(static)
    for (int64_t atom_index = 0; atom_index < instance->atoms.count; atom_index++) {
        if (plan->freedom[atom_index] < 0) continue;
        const BinEntry entry = bin_entry_of(&instance->atoms, &binning, atom_index);
        int64_t *row = instance->bin_sums + omp_get_thread_num() * instance->bin_stride + entry.first;
        for (int k = 0; k < BIN_COUNTS; k++) row[k] += entry.values[k];
        row[entry.count_column]++;
    }
    for (int64_t k = 0; k < (int64_t)plan->bins * bin_width(plan); k++) {
        sums[k] = 0;
        for (int thread = 0; thread < instance->threads; thread++)
            sums[k] += instance->bin_sums[thread * instance->bin_stride + k];
    }
    return true;
}

const TransportKernels *md_cpu_transport(void) {
    static const TransportKernels table = {.create = create,
                                           .rows = rows,
                                           .share_pairs = share_pairs,
                                           .fetch = fetch,
                                           .sum_flux = sum_flux,
                                           .bin_atoms = bin_atoms,
                                           .destroy = destroy};
    return &table;
}
