// The analyser of the gpu back end. Only histograms and the sums of chunks cross to the host.
#include "kernels/md/analysis/pointwise.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/transfer.cuh"
#include <new>

using Count = unsigned long long;

struct Tally {
    unsigned *of_block; // in shared memory; null if the histogram is too large for that
    Count *of_grid;
};

// A block's count that wraps round hands its carry on.
POINTWISE void tally_pair(const Tally *tally, int slot) {
    if (!tally->of_block) {
        atomicAdd(tally->of_grid + slot, Count{1});
    } else if (atomicAdd(tally->of_block + slot, 1U) == UINT32_MAX) {
        atomicAdd(tally->of_grid + slot, Count{1} << 32);
    }
}

namespace {

constexpr int BLOCK = 256;
constexpr int MAX_SHARED_SLOTS = 8192;

struct AtomTable {
    int64_t count;
    int32_t *type;
    int64_t *molecule;
    double *inertia;
};

struct Analyser {
    const AnalysisPlan *plan;
    cudaStream_t stream;
    DeviceArena memory;
    Arena host_memory;
    AtomTable atoms;
    PairEntry *entries;
    uint32_t *sizes, *starts, *places; // the first two of the buckets; each atom's place within its bucket
    PrefixSum prefix_sum;
    Count *histogram;
    double *origin, *chunk_sums, *chunk_sums_on_host;
};

__global__ void fill_buckets(PairGrid grid, AtomTable atoms, const uint64_t *fractions, uint32_t *sizes,
                             uint32_t *places) {
    const int64_t atom_index = thread_index();
    if (atom_index >= atoms.count) return;
    places[atom_index] =
        atomicAdd(sizes + bucket_of(&grid, entry_of(&grid, fractions, atoms.type, nullptr, atom_index).cell), 1U);
}

__global__ void place_entries(PairGrid grid, AtomTable atoms, const uint64_t *fractions, const uint32_t *starts,
                              const uint32_t *places, PairEntry *entries) {
    const int64_t atom_index = thread_index();
    if (atom_index >= atoms.count) return;
    const PairEntry entry = entry_of(&grid, fractions, atoms.type, atoms.molecule, atom_index);
    entries[starts[bucket_of(&grid, entry.cell)] + places[atom_index]] = entry;
}

__global__ void __launch_bounds__(BLOCK) count_distances(PairGrid grid, int64_t count, const PairEntry *entries,
                                                         const uint32_t *starts, int shared_slots, Count *histogram) {
    extern __shared__ unsigned of_block[];
    const int thread = static_cast<int>(threadIdx.x);
    for (int slot = thread; slot < shared_slots; slot += BLOCK) of_block[slot] = 0;
    __syncthreads();
    const Tally tally = {shared_slots > 0 ? of_block : nullptr, histogram};
    if (thread_index() < count) count_pairs_of(&grid, entries, starts, static_cast<uint32_t>(thread_index()), &tally);
    __syncthreads();
    for (int slot = thread; slot < shared_slots; slot += BLOCK) {
        if (of_block[slot] > 0) atomicAdd(histogram + slot, Count{of_block[slot]});
    }
}

__global__ void unwrap(MdView view, int64_t elements, double *origin) {
    const int64_t element = thread_index();
    if (element < elements) origin[element] = unwrapped_fraction(&view, element);
}

// A block for each group of each chunk.
__global__ void __launch_bounds__(BLOCK)
    sum_chunks(MdView view, AtomTable atoms, int groups, const double *origin, double *chunk_sums) {
    __shared__ double of_threads[MOVE_SUM_COUNT][BLOCK];
    const int64_t block = blockIdx.x, first = block / groups * MOVE_CHUNK;
    const int thread = static_cast<int>(threadIdx.x), group = static_cast<int>(block % groups);
    double sums[MOVE_SUM_COUNT] = {};
    for (int64_t atom_index = first + thread; atom_index < first + MOVE_CHUNK && atom_index < atoms.count;
         atom_index += BLOCK) {
        const int type = atoms.type[atom_index];
        if (groups == 1 || type == group) add_move(&view, origin, atom_index, atoms.inertia[type], sums);
    }
    for (int k = 0; k < MOVE_SUM_COUNT; k++) of_threads[k][thread] = sums[k];
    __syncthreads();
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        for (int k = 0; thread < half && k < MOVE_SUM_COUNT; k++) of_threads[k][thread] += of_threads[k][thread + half];
        __syncthreads();
    }
    if (thread < MOVE_SUM_COUNT) chunk_sums[block * MOVE_SUM_COUNT + thread] = of_threads[thread][0];
}

template <class T> int64_t bytes_of(int64_t count) { return count * static_cast<int64_t>(sizeof(T)); }

template <class T> bool upload(Analyser &analyser, T *&items, const T *values, int64_t count, Error *error) {
    return device_new(analyser.memory, items, count, analyser.stream, error) &&
           copy_and_wait(items, values, bytes_of<T>(count), analyser.stream, error);
}

bool prepare_pairs(Analyser &analyser, Error *error) {
    const AnalysisPlan *plan = analyser.plan;
    const int64_t count = plan->atom_count;
    DeviceArena &memory = analyser.memory;
    cudaStream_t stream = analyser.stream;
    return (!plan->molecule || upload(analyser, analyser.atoms.molecule, plan->molecule, count, error)) &&
           device_new(memory, analyser.entries, count, stream, error) &&
           device_new(memory, analyser.sizes, count + 1, stream, error) &&
           device_new(memory, analyser.starts, count + 1, stream, error) &&
           device_new(memory, analyser.places, count, stream, error) &&
           device_new(memory, analyser.histogram, histogram_size(plan), stream, error) &&
           analyser.prefix_sum.prepare(memory, static_cast<int>(count + 1), stream, error);
}

bool prepare_moves(Analyser &analyser, Error *error) {
    const AnalysisPlan *plan = analyser.plan;
    analyser.chunk_sums_on_host =
        static_cast<double *>(arena_alloc(&analyser.host_memory, chunk_sum_count(plan), sizeof(double)));
    return arena_ok(&analyser.host_memory, error) &&
           upload(analyser, analyser.atoms.inertia, plan->inertia, plan->type_count, error) &&
           device_new(analyser.memory, analyser.origin, 3 * plan->atom_count, analyser.stream, error) &&
           device_new(analyser.memory, analyser.chunk_sums, chunk_sum_count(plan), analyser.stream, error);
}

void destroy(void *opaque) {
    auto *analyser = static_cast<Analyser *>(opaque);
    if (!analyser) return;
    if (analyser->stream) (void)cudaStreamDestroy(analyser->stream); // fails only after a fault that has been reported
    arena_free(&analyser->host_memory);
    delete analyser;
}

void *create(const AnalysisPlan *plan, int /*threads*/, Error *error) {
    auto *analyser = new (std::nothrow) Analyser{};
    if (!analyser) {
        error_set(error, "out of host memory");
        return nullptr;
    }
    analyser->plan = plan;
    analyser->atoms.count = plan->atom_count;
    if (CUDA_OK(cudaStreamCreateWithFlags(&analyser->stream, cudaStreamNonBlocking), error) &&
        upload(*analyser, analyser->atoms.type, plan->type, plan->atom_count, error) &&
        (plan->pair_groups == 0 || prepare_pairs(*analyser, error)) &&
        (plan->move_groups == 0 || prepare_moves(*analyser, error)) &&
        CUDA_OK(cudaStreamSynchronize(analyser->stream), error)) {
        return analyser;
    }
    destroy(analyser);
    return nullptr;
}

bool count_pairs(void *opaque, const MdView *view, uint64_t *histogram, Error *error) {
    const Analyser &analyser = *static_cast<const Analyser *>(opaque);
    const PairGrid grid = pair_grid_for(analyser.plan, &view->box);
    const int64_t count = analyser.atoms.count;
    const int slots = histogram_size(analyser.plan), shared_slots = slots <= MAX_SHARED_SLOTS ? slots : 0;
    cudaStream_t stream = analyser.stream;
    return CUDA_OK(cudaMemsetAsync(analyser.sizes, 0, bytes_of<uint32_t>(count + 1), stream), error) &&
           CUDA_OK(cudaMemsetAsync(analyser.histogram, 0, bytes_of<Count>(slots), stream), error) &&
           launch(fill_buckets, count, BLOCK, stream, error, grid, analyser.atoms, view->fractions, analyser.sizes,
                  analyser.places) &&
           analyser.prefix_sum.enqueue(analyser.sizes, analyser.starts, stream, error) &&
           launch(place_entries, count, BLOCK, stream, error, grid, analyser.atoms, view->fractions, analyser.starts,
                  analyser.places, analyser.entries) &&
           launch_sharing(count_distances, divide_up(count, BLOCK), BLOCK,
                          static_cast<int>(bytes_of<unsigned>(shared_slots)), stream, error, grid, count,
                          analyser.entries, analyser.starts, shared_slots, analyser.histogram) &&
           copy_and_wait(histogram, analyser.histogram, bytes_of<Count>(slots), stream, error);
}

// It waits, since the view lasts only until the engine goes on.
bool mark_origin(void *opaque, const MdView *view, Error *error) {
    const Analyser &analyser = *static_cast<const Analyser *>(opaque);
    const int64_t elements = 3 * analyser.atoms.count;
    return launch(unwrap, elements, BLOCK, analyser.stream, error, *view, elements, analyser.origin) &&
           CUDA_OK(cudaStreamSynchronize(analyser.stream), error);
}

bool load_origin(void *opaque, const double *origin, Error *error) {
    const Analyser &analyser = *static_cast<const Analyser *>(opaque);
    return copy_and_wait(analyser.origin, origin, bytes_of<double>(3 * analyser.atoms.count), analyser.stream, error);
}

bool read_origin(void *opaque, int64_t first, int64_t count, double *values, Error *error) {
    const Analyser &analyser = *static_cast<const Analyser *>(opaque);
    return copy_and_wait(values, analyser.origin + 3 * first, bytes_of<double>(3 * count), analyser.stream, error);
}

bool sum_moves(void *opaque, const MdView *view, double *sums, Error *error) {
    const Analyser &analyser = *static_cast<const Analyser *>(opaque);
    const AnalysisPlan *plan = analyser.plan;
    if (!launch_blocks(sum_chunks, move_chunk_count(plan) * plan->move_groups, BLOCK, analyser.stream, error, *view,
                       analyser.atoms, plan->move_groups, analyser.origin, analyser.chunk_sums) ||
        !copy_and_wait(analyser.chunk_sums_on_host, analyser.chunk_sums, bytes_of<double>(chunk_sum_count(plan)),
                       analyser.stream, error)) {
        return false;
    }
    add_up_chunks(move_chunk_count(plan), (int64_t)plan->move_groups * MOVE_SUM_COUNT, analyser.chunk_sums_on_host,
                  sums);
    return true;
}

} // namespace

const MdAnalyser *md_gpu_analyser(void) {
    static const MdAnalyser table = {create, count_pairs, mark_origin, load_origin, read_origin, sum_moves, destroy};
    return &table;
}
