// The kernels of transport.h on the gpu back end. Only sums cross to the host, unless a frame wants the atoms' values.
#include "kernels/md/analysis/bonded_shares.h"
#include "kernels/md/analysis/pair_shares.h"
#include "kernels/md/analysis/transport_sums.h"

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/transfer.cuh"
#include "kernels/runtime/waiting.h"
#include <new>

namespace {

using Sum = unsigned long long; // adds as an int64_t does

constexpr int BLOCK = 256;
constexpr int SHARE_BLOCK = 64; // small, so that a few thousand atoms spread over many multiprocessors
constexpr int MAX_SHARED_SUMS = 4096, BINNED_PER_BLOCK = 8 * BLOCK;

struct Instance {
    const TransportPlan *plan;
    cudaStream_t stream;
    DeviceArena memory;
    Arena host_memory;
    TransportAtoms atoms;
    PairPotential potential;
    BondedPotential bonded;
    ShareEntry *entries;
    uint32_t *sizes, *starts; // of the buckets
    uint32_t *arrivals;       // each atom's place within its bucket, in the order that the atomics gave
    uint32_t *members;        // the atoms' indices, in that order
    Knot *embedded;
    PrefixSum prefix_sum;
    double *chunk_sums, *chunk_sums_on_host;
    Sum *bin_sums;
};

__global__ void count_members(PairGrid grid, TransportAtoms atoms, const uint64_t *fractions, uint32_t *sizes,
                              uint32_t *arrivals) {
    const int64_t atom_index = thread_index();
    if (atom_index >= atoms.count) return;
    const uint32_t bucket = bucket_of(&grid, share_entry_of(&grid, fractions, atoms.type, atom_index).cell);
    arrivals[atom_index] = atomicAdd(sizes + bucket, 1U);
}

__global__ void list_members(PairGrid grid, TransportAtoms atoms, const uint64_t *fractions, const uint32_t *starts,
                             const uint32_t *arrivals, uint32_t *members) {
    const int64_t atom_index = thread_index();
    if (atom_index >= atoms.count) return;
    const uint32_t bucket = bucket_of(&grid, share_entry_of(&grid, fractions, atoms.type, atom_index).cell);
    members[starts[bucket] + arrivals[atom_index]] = static_cast<uint32_t>(atom_index);
}

// An atom goes after the members of its bucket that have a lower index, which fixes the order of every sum.
__global__ void place_members(PairGrid grid, TransportAtoms atoms, const uint64_t *fractions, const uint32_t *starts,
                              const uint32_t *members, ShareEntry *entries) {
    const int64_t atom_index = thread_index();
    if (atom_index >= atoms.count) return;
    const ShareEntry entry = share_entry_of(&grid, fractions, atoms.type, atom_index);
    const uint32_t bucket = bucket_of(&grid, entry.cell);
    uint32_t place = starts[bucket];
    for (uint32_t k = starts[bucket]; k < starts[bucket + 1]; k++) place += members[k] < entry.index ? 1 : 0;
    entries[place] = entry;
}

__global__ void __launch_bounds__(SHARE_BLOCK) embed_entries(const __grid_constant__ ShareWork work, int64_t count) {
    if (thread_index() < count) embed_entry(&work, static_cast<uint32_t>(thread_index()));
}

__global__ void __launch_bounds__(SHARE_BLOCK)
    share_entries(const __grid_constant__ ShareWork work, int64_t count, double *shares) {
    if (thread_index() < count) share_entry(&work, static_cast<uint32_t>(thread_index()), shares);
}

__global__ void __launch_bounds__(SHARE_BLOCK)
    share_bonded(const __grid_constant__ BondedPotential bonded, const __grid_constant__ MdView view, int64_t count,
                 double *shares) {
    if (thread_index() < count) share_interactions(&bonded, &view, thread_index(), shares);
}

// A block for each group of each chunk.
__global__ void __launch_bounds__(BLOCK) sum_flux_chunks(TransportAtoms atoms, int groups, double *chunk_sums) {
    __shared__ double of_threads[FLUX_SUM_COUNT][BLOCK];
    const int64_t block = blockIdx.x, first = block / groups * FLUX_CHUNK;
    const int thread = static_cast<int>(threadIdx.x), group = static_cast<int>(block % groups);
    double sums[FLUX_SUM_COUNT] = {};
    for (int64_t k = first + thread; k < first + FLUX_CHUNK && k < atoms.count; k += BLOCK) {
        if (groups == 1 || atoms.type[k] == group) add_flux(&atoms, k, sums);
    }
    for (int k = 0; k < FLUX_SUM_COUNT; k++) of_threads[k][thread] = sums[k];
    __syncthreads();
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        for (int k = 0; thread < half && k < FLUX_SUM_COUNT; k++) of_threads[k][thread] += of_threads[k][thread + half];
        __syncthreads();
    }
    if (thread < FLUX_SUM_COUNT) chunk_sums[block * FLUX_SUM_COUNT + thread] = of_threads[thread][0];
}

// A block adds in shared memory first, unless `shared_sums` is 0.
__global__ void __launch_bounds__(BLOCK) fill_bins(TransportAtoms atoms, Binning binning, int shared_sums, Sum *sums) {
    extern __shared__ Sum of_block[];
    const int thread = static_cast<int>(threadIdx.x);
    for (int k = thread; k < shared_sums; k += BLOCK) of_block[k] = 0;
    __syncthreads();
    const int64_t first = int64_t{blockIdx.x} * BINNED_PER_BLOCK;
    for (int64_t atom_index = first + thread; atom_index < first + BINNED_PER_BLOCK && atom_index < atoms.count;
         atom_index += BLOCK) {
        if (atoms.freedom[atom_index] < 0) continue;
        const BinEntry entry = bin_entry_of(&atoms, &binning, atom_index);
        Sum *row = (shared_sums > 0 ? of_block : sums) + entry.first;
        for (int k = 0; k < BIN_COUNTS; k++) atomicAdd(row + k, static_cast<Sum>(entry.values[k]));
        atomicAdd(row + entry.count_column, Sum{1});
    }
    __syncthreads();
    for (int k = thread; k < shared_sums; k += BLOCK) {
        if (of_block[k] != 0) atomicAdd(sums + k, of_block[k]);
    }
}

template <class T> int64_t bytes_of(int64_t count) { return count * static_cast<int64_t>(sizeof(T)); }

// Replaces a pointer to the host's items with one to a copy on the device.
template <class T> bool move_to_device(Instance &instance, T *&items, int64_t count, Error *error) {
    void *copy = instance.memory.allocate(bytes_of<T>(count), instance.stream, error);
    const bool ok = copy && copy_and_wait(copy, items, bytes_of<T>(count), instance.stream, error);
    items = static_cast<T *>(copy);
    return ok;
}

bool move_to_device(Instance &instance, Memberships &list, Error *error) {
    return !list.starts || (move_to_device(instance, list.starts, instance.atoms.count + 1, error) &&
                            move_to_device(instance, list.items, list.count, error));
}

bool prepare_bonded(Instance &instance, Error *error) {
    BondedPotential &bonded = instance.bonded;
    return bonded_potential_for(instance.plan->model, &instance.host_memory, &bonded, error) &&
           move_to_device(instance, bonded.interactions, error) &&
           (!bonded.interactions.starts || move_to_device(instance, bonded.parameters, bonded.parameter_count, error));
}

bool prepare_search(Instance &instance, Error *error) {
    const int64_t count = instance.atoms.count, types = instance.plan->model->type_count;
    PairPotential &potential = instance.potential;
    DeviceArena &memory = instance.memory;
    cudaStream_t stream = instance.stream;
    return pair_potential_for(instance.plan, &instance.host_memory, &potential, error) &&
           move_to_device(instance, potential.pairs, types * types, error) &&
           move_to_device(instance, potential.embeddings, types, error) &&
           move_to_device(instance, potential.knots, potential.knot_count + 1, error) &&
           move_to_device(instance, potential.specials, error) && prepare_bonded(instance, error) &&
           device_new(memory, instance.entries, count, stream, error) &&
           device_new(memory, instance.sizes, count + 1, stream, error) &&
           device_new(memory, instance.starts, count + 1, stream, error) &&
           device_new(memory, instance.arrivals, count, stream, error) &&
           device_new(memory, instance.members, count, stream, error) &&
           device_new(memory, instance.embedded, count, stream, error) &&
           instance.prefix_sum.prepare(memory, static_cast<int>(count + 1), stream, error);
}

bool prepare_flux(Instance &instance, Error *error) {
    const int64_t count = flux_chunk_sum_count(instance.plan);
    instance.chunk_sums_on_host = static_cast<double *>(arena_alloc(&instance.host_memory, count, sizeof(double)));
    return arena_ok(&instance.host_memory, error) &&
           device_new(instance.memory, instance.chunk_sums, count, instance.stream, error);
}

bool prepare(Instance &instance, Error *error) {
    const TransportPlan *plan = instance.plan;
    TransportAtoms &atoms = instance.atoms;
    atoms = {plan->model->atom_count, plan->model->type, plan->inertia, plan->freedom, {}};
    DeviceArena &memory = instance.memory;
    cudaStream_t stream = instance.stream;
    return move_to_device(instance, atoms.type, atoms.count, error) &&
           move_to_device(instance, atoms.inertia, atoms.count, error) &&
           device_new(memory, atoms.rows.velocities, 3 * atoms.count, stream, error) &&
           (!plan->has_shares || device_new(memory, atoms.rows.shares, SHARE_COUNT * atoms.count, stream, error)) &&
           (!shares_pairs(plan) || prepare_search(instance, error)) &&
           (plan->flux_groups == 0 || prepare_flux(instance, error)) &&
           (plan->bins == 0 ||
            (move_to_device(instance, atoms.freedom, atoms.count, error) &&
             device_new(memory, instance.bin_sums, int64_t{plan->bins} * bin_width(plan), stream, error))) &&
           wait_for_stream(stream, error);
}

void destroy(void *opaque) {
    auto *instance = static_cast<Instance *>(opaque);
    if (!instance) return;
    if (instance->stream) (void)cudaStreamDestroy(instance->stream); // fails only after a fault that has been reported
    arena_free(&instance->host_memory);
    delete instance;
}

void *create(const TransportPlan *plan, int /*threads*/, Error *error) {
    auto *instance = new (std::nothrow) Instance{};
    if (!instance) {
        error_set(error, "out of host memory");
        return nullptr;
    }
    instance->plan = plan;
    if (CUDA_OK(cudaStreamCreateWithFlags(&instance->stream, cudaStreamNonBlocking), error) &&
        prepare(*instance, error))
        return instance;
    destroy(instance);
    return nullptr;
}

AtomRows rows(void *opaque) { return static_cast<const Instance *>(opaque)->atoms.rows; }

bool enqueue_sort(const Instance &instance, const PairGrid &grid, const uint64_t *fractions, Error *error) {
    const TransportAtoms &atoms = instance.atoms;
    cudaStream_t stream = instance.stream;
    return CUDA_OK(cudaMemsetAsync(instance.sizes, 0, bytes_of<uint32_t>(atoms.count + 1), stream), error) &&
           launch(count_members, atoms.count, BLOCK, stream, error, grid, atoms, fractions, instance.sizes,
                  instance.arrivals) &&
           instance.prefix_sum.enqueue(instance.sizes, instance.starts, stream, error) &&
           launch(list_members, atoms.count, BLOCK, stream, error, grid, atoms, fractions, instance.starts,
                  instance.arrivals, instance.members) &&
           launch(place_members, atoms.count, BLOCK, stream, error, grid, atoms, fractions, instance.starts,
                  instance.members, instance.entries);
}

// It waits, since the view lasts only until the engine is used again.
bool share_pairs(void *opaque, const MdView *view, Error *error) {
    const Instance &instance = *static_cast<const Instance *>(opaque);
    const ShareWork work = {share_search_for(instance.plan, &view->box), instance.potential, instance.entries,
                            instance.starts, instance.embedded};
    const int64_t count = instance.atoms.count;
    return enqueue_sort(instance, work.search.grid, view->fractions, error) &&
           (work.potential.form != PAIR_EMBEDDED ||
            launch(embed_entries, count, SHARE_BLOCK, instance.stream, error, work, count)) &&
           launch(share_entries, count, SHARE_BLOCK, instance.stream, error, work, count, instance.atoms.rows.shares) &&
           (!instance.bonded.interactions.starts ||
            launch(share_bonded, count, SHARE_BLOCK, instance.stream, error, instance.bonded, *view, count,
                   instance.atoms.rows.shares)) &&
           wait_for_stream(instance.stream, error);
}

bool fetch(void *opaque, const double *from, int64_t count, double *values, Error *error) {
    return copy_and_wait(values, from, bytes_of<double>(count), static_cast<const Instance *>(opaque)->stream, error);
}

bool sum_flux(void *opaque, double *sums, Error *error) {
    const Instance &instance = *static_cast<const Instance *>(opaque);
    const TransportPlan *plan = instance.plan;
    if (!launch_blocks(sum_flux_chunks, flux_chunk_count(plan) * plan->flux_groups, BLOCK, instance.stream, error,
                       instance.atoms, plan->flux_groups, instance.chunk_sums) ||
        !copy_and_wait(instance.chunk_sums_on_host, instance.chunk_sums, bytes_of<double>(flux_chunk_sum_count(plan)),
                       instance.stream, error))
        return false;
    add_up_chunks(flux_chunk_count(plan), (int64_t)plan->flux_groups * FLUX_SUM_COUNT, instance.chunk_sums_on_host,
                  sums);
    return true;
}

bool bin_atoms(void *opaque, const MdView *view, const BinScales *scales, int64_t *sums, Error *error) {
    const Instance &instance = *static_cast<const Instance *>(opaque);
    const TransportPlan *plan = instance.plan;
    const Binning binning = {plan->bins, plan->axis, plan->density_groups, *scales, view->fractions};
    const int count = plan->bins * bin_width(plan), shared_sums = count <= MAX_SHARED_SUMS ? count : 0;
    return CUDA_OK(cudaMemsetAsync(instance.bin_sums, 0, bytes_of<Sum>(count), instance.stream), error) &&
           launch_sharing(fill_bins, divide_up(instance.atoms.count, BINNED_PER_BLOCK), BLOCK,
                          static_cast<int>(bytes_of<Sum>(shared_sums)), instance.stream, error, instance.atoms, binning,
                          shared_sums, instance.bin_sums) &&
           copy_and_wait(sums, instance.bin_sums, bytes_of<Sum>(count), instance.stream, error);
}

} // namespace

const TransportKernels *md_gpu_transport(void) {
    static const TransportKernels table = {create, rows, share_pairs, fetch, sum_flux, bin_atoms, destroy};
    return &table;
}
