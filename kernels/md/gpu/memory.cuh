// The host's handle on a gpu engine, and its memory.
#pragma once

#include "kernels/md/gpu/cluster_plan.cuh"
#include "kernels/md/gpu/lanes.cuh"
#include "kernels/md/gpu/lists.cuh"
#include "kernels/md/gpu/mesh.cuh"
#include "kernels/md/gpu/sort.cuh"
#include "kernels/md/many_body/gpu.cuh"
#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"
#include "kernels/runtime/transfer.cuh"
#include <new>

namespace {

constexpr int MAX_SLOTS = 32;

struct Engine {
    const MdModel *model = nullptr;
    System system = {};
    Control control = {}; // as of the last wait
    DeviceArena arena, list_arena;
    Mesh mesh;
    ManyBodyGpu *many_body = nullptr;
    int64_t *shares = nullptr; // of that, by place; allocated on first use
    cudaStream_t stream = nullptr, mesh_stream = nullptr, bonded_stream = nullptr;
    cudaEvent_t forked = nullptr, mesh_done = nullptr, bonded_done = nullptr;
    cudaGraphExec_t batches[MAX_SLOTS + 1] = {}; // by number of slots, captured on first use
    double steps_per_list = 8;                   // recent; it sizes the batches
    bool is_measured = false;                    // the force store holds the present step's forces

    int64_t atom_threads() const { return model->atom_count; }
    int64_t pair_threads() const {
        const ClusterList &list = system.clusters;
        return list.mode == NO_CLUSTERS ? model->atom_count * model->lanes : int64_t{list.slot_count} << list.lane_bits;
    }
    int64_t body_threads() const { return system.tables.thread_count; }

    // The spare particles are idle between rebuilds, and large enough for a field.
    double *field_buffer() const { return reinterpret_cast<double *>(system.spare_atoms.particles); }

    template <class Kernel, class... Arguments>
    bool run(Kernel kernel, int64_t threads, Error *error, Arguments... arguments) const {
        return launch(kernel, threads, BLOCK_SIZE, stream, error, system, arguments...);
    }

    // For a kernel that starts with slot_runs or rebuild_runs; see early_launch.cuh.
    template <class Kernel, class... Arguments>
    bool run_early(Kernel kernel, int64_t threads, Error *error, Arguments... arguments) const {
        return launch_early(kernel, divide_up(threads, BLOCK_SIZE), BLOCK_SIZE, stream, error, system, arguments...);
    }

    template <class T> bool allocate(T *&items, int64_t count, Error *error) {
        return device_new(arena, items, count, stream, error);
    }
};

// A liquid's longest list is about a quarter over its mean, and a gas's several deviations. Many-body potentials
// are mostly for solids. Their entries cost more, so their lists start empty and grow to fit.
uint32_t expected_groups(const MdModel *model) {
    const double mean = md_mean_neighbours(model, model->cutoff + model->skin);
    if (model->many_body) return static_cast<uint32_t>(fmin(mean, static_cast<double>(model->atom_count)) / 4) + 1;
    return static_cast<uint32_t>(fmin(mean + 2.5 * sqrt(mean) + 8, static_cast<double>(model->atom_count)) / 4) + 1;
}

int64_t groups_in_list(const MdModel *model, uint32_t groups_per_atom) {
    return divide_up(model->atom_count * model->lanes, BLOCK_SIZE) * BLOCK_SIZE *
           divide_up(groups_per_atom, model->lanes);
}

double bytes_needed(const MdModel *model) {
    const double atom_bytes = 2 * sizeof(Atom) + 2 * sizeof(Site) + sizeof(Anchor) + FORCE_BYTES_PER_ATOM +
                              4 * sizeof(FastReal) + 18 * sizeof(uint32_t);
    const double group_bytes = sizeof(uint4) + (model->many_body ? 4.0 * MANY_BODY_ENTRY_BYTES : 0);
    return static_cast<double>(model->atom_count) * atom_bytes +
           static_cast<double>(groups_in_list(model, expected_groups(model))) * group_bytes + md_table_bytes(model) +
           Mesh::bytes_needed(model);
}

// Destroying a handle fails only after a fault that an earlier call has reported.
void forget_batches(Engine &engine) {
    for (cudaGraphExec_t &batch : engine.batches) {
        if (batch) (void)cudaGraphExecDestroy(batch);
        batch = nullptr;
    }
}

void destroy(void *opaque) {
    auto *engine = static_cast<Engine *>(opaque);
    if (!engine) return;
    forget_batches(*engine);
    destroy_many_body(engine->many_body);
    if (engine->system.tables.density_texture) (void)cudaDestroyTextureObject(engine->system.tables.density_texture);
    for (cudaEvent_t event : {engine->forked, engine->mesh_done, engine->bonded_done}) {
        if (event) (void)cudaEventDestroy(event);
    }
    cudaStream_t streams[] = {engine->stream, engine->mesh_stream, engine->bonded_stream};
    delete engine;
    for (cudaStream_t stream : streams) {
        if (stream) (void)cudaStreamDestroy(stream);
    }
}

bool allocate_cluster_entries(Engine &engine, uint32_t length, Error *error) {
    ClusterList &list = engine.system.clusters;
    list.capacity = static_cast<uint32_t>(max_int64(divide_up(length, WARP_SIZE), 2) * WARP_SIZE);
    return device_new(engine.list_arena, list.entries, int64_t{list.slot_count} * list.capacity, engine.stream,
                      error) ||
           FAIL_WITHIN(error, "lists of %u neighbours for every %d atoms do not fit", length, CLUSTER_SIZE);
}

bool allocate_groups(Engine &engine, uint32_t groups_per_atom, Error *error) {
    NeighbourList &list = engine.system.list;
    list.rounds = static_cast<uint32_t>(divide_up(groups_per_atom, engine.model->lanes));
    return (device_new(engine.list_arena, list.groups, groups_in_list(engine.model, groups_per_atom), engine.stream,
                       error) &&
            (!engine.many_body ||
             fit_many_body_to_lists(engine.many_body, &engine.system, engine.list_arena, error))) ||
           FAIL_WITHIN(error, "lists of %u neighbours an atom do not fit", 4 * groups_per_atom);
}

// `length` is in the unit of Control's `longest_list`.
bool allocate_list(Engine &engine, uint32_t length, Error *error) {
    forget_batches(engine); // they hold the old list's address
    engine.list_arena.release();
    return engine.system.clusters.mode == NO_CLUSTERS ? allocate_groups(engine, length, error)
                                                      : allocate_cluster_entries(engine, length, error);
}

// Changes the cell grid, so it comes before any allocation.
void plan_clusters(const MdModel *model, System &system) {
    ClusterList &list = system.clusters;
    list.mode = cluster_mode(model, system.reduction);
    if (list.mode == NO_CLUSTERS) return;
    const CellGrid &grid = system.constants.grid;
    fit_grid_to_clusters(model, system.constants.grid);
    fit_sites_to_clusters(model, system.constants);
    set_compact_limits(system.constants, list);
    constexpr int SLOTS_IN_BLOCK = BLOCK_SIZE / CLUSTER_SIZE; // at most; every thread then has a slot
    const int64_t slots = model->atom_count / CLUSTER_SIZE + int64_t{grid.count[1]} * grid.count[2];
    list.slot_count = static_cast<uint32_t>(divide_up(slots, SLOTS_IN_BLOCK) * SLOTS_IN_BLOCK);
    list.lane_bits = list.mode == HALF_CLUSTERS ? 5 : std::min(3 + system.list.lane_bits, 5);
    if (list.mode == FULL_CLUSTERS) {
        list.per_sigma = static_cast<float>(model->pairs[0].epsilon == 0 ? 1 : 1 / model->pairs[0].sigma);
    } else {
        list.screening = screening_ratio(model->coulomb);
        system.has_fixed_forces = true;
        system.force_quantum = cluster_force_quantum(model);
        list.per_quantum = static_cast<float>(1 / system.force_quantum);
    }
}

bool allocate_clusters(Engine &engine, Error *error) {
    const MdModel *model = engine.model;
    const CellGrid &grid = engine.system.constants.grid;
    ClusterList &list = engine.system.clusters;
    RowReach reaches[(2 * MAX_ROW_REACH + 1) * (2 * MAX_ROW_REACH + 1)];
    int count = 0;
    for (int z = -grid.reach[2]; z <= grid.reach[2]; z++) {
        for (int y = -grid.reach[1]; y <= grid.reach[1]; y++) {
            const int rows_apart[3] = {0, y, z};
            reaches[count++] = reach_of_row(model->box, grid, rows_apart);
        }
    }
    bool has_lj[MD_MAX_TYPES] = {};
    for (int k = 0; k < model->type_count * model->type_count; k++)
        has_lj[k / model->type_count] |= model->pairs[k].epsilon != 0;
    return upload_new(engine.arena, list.row_reach, reaches, count, engine.stream, error) &&
           upload_new(engine.arena, list.has_lj, has_lj, model->type_count, engine.stream, error) &&
           engine.allocate(list.clusters, list.slot_count, error) &&
           allocate_list(engine, expected_entries(model, list.mode), error);
}

bool allocate_neighbours(Engine &engine, Error *error) {
    if (engine.system.clusters.mode != NO_CLUSTERS) return allocate_clusters(engine, error);
    return engine.allocate(engine.system.list.group_count, engine.model->atom_count, error) &&
           allocate_list(engine, engine.many_body ? 1 : expected_groups(engine.model), error);
}

bool allocate_atoms(Engine &engine, AtomArrays &arrays, Error *error) {
    const int64_t count = engine.model->atom_count;
    return engine.allocate(arrays.particles, count, error) && engine.allocate(arrays.velocity, 3 * count, error);
}

bool allocate_totals(Engine &engine, Error *error) {
    System &system = engine.system;
    const int64_t blocks[SOURCE_COUNT] = {
        engine.many_body ? many_body_blocks(engine.many_body) : divide_up(engine.pair_threads(), BLOCK_SIZE),
        max_int64(system.tables.bonded_count, system.densities ? divide_up(engine.atom_threads(), BLOCK_SIZE) : 0),
        engine.model->coulomb.charge ? KSPACE_BLOCKS : 0,
        divide_up(engine.body_threads(), BLOCK_SIZE) + 2}; // atomics need three places
    for (int source = 0; source < SOURCE_COUNT; source++)
        system.source_start[source + 1] = system.source_start[source] + static_cast<uint32_t>(blocks[source]);
    return engine.allocate(system.partial_totals, int64_t{system.source_start[SOURCE_COUNT]} * DEVICE_TOTAL_COUNT,
                           error);
}

// The side streams' kernels are short and wait for each other, so they go first wherever there is room.
bool open_side_streams(Engine &engine, Error *error) {
    int lowest = 0, highest = 0;
    return CUDA_OK(cudaDeviceGetStreamPriorityRange(&lowest, &highest), error) &&
           CUDA_OK(cudaStreamCreateWithPriority(&engine.mesh_stream, cudaStreamNonBlocking, highest), error) &&
           CUDA_OK(cudaStreamCreateWithPriority(&engine.bonded_stream, cudaStreamNonBlocking, highest), error) &&
           CUDA_OK(cudaEventCreateWithFlags(&engine.forked, cudaEventDisableTiming), error) &&
           CUDA_OK(cudaEventCreateWithFlags(&engine.mesh_done, cudaEventDisableTiming), error) &&
           CUDA_OK(cudaEventCreateWithFlags(&engine.bonded_done, cudaEventDisableTiming), error);
}

// Allocates the arrays that a model with only plain pair forces does not need.
bool allocate_extras(Engine &engine, Error *error) {
    System &system = engine.system;
    const int64_t count = engine.model->atom_count;
    const bool has_charges = engine.model->coulomb.charge != nullptr, has_bonded = system.tables.bonded != nullptr;
    if (engine.model->many_body &&
        !create_many_body(engine.many_body, engine.model, engine.arena, engine.stream, error))
        return false;
    return (!(has_bonded || system.tables.bodies || system.constants.own_share < 1) ||
            engine.allocate(system.place_of_atom, count, error)) &&
           (system.constants.loop < LOOP_EMBEDDED || (engine.allocate(system.densities, count, error) &&
                                                      engine.allocate(system.embedding_slopes, count, error))) &&
           (!(has_bonded || has_charges) ||
            (engine.allocate(system.other_forces, 4 * count, error) && open_side_streams(engine, error))) &&
           (!has_charges ||
            engine.mesh.prepare(engine.model, system.constants.grid, engine.arena, engine.mesh_stream, error));
}

bool allocate_arrays(Engine &engine, Error *error) {
    System &system = engine.system;
    const int64_t count = engine.model->atom_count;
    const int64_t cells = chunk_count(system.constants.grid) * CELLS_IN_CHUNK;
    system.forces = engine.arena.allocate(count * FORCE_BYTES_PER_ATOM, engine.stream, error);
    return system.forces && engine.allocate(system.control, 1, error) && allocate_atoms(engine, system.atoms, error) &&
           allocate_atoms(engine, system.spare_atoms, error) && engine.allocate(system.even_sites, count, error) &&
           engine.allocate(system.odd_sites, count, error) && engine.allocate(system.images, 3 * count, error) &&
           allocate_extras(engine, error) && allocate_totals(engine, error) &&
           engine.allocate(system.anchors, count + SCAN_UNROLL, error) &&
           engine.allocate(system.cell_count, cells, error) && engine.allocate(system.cell_start, cells, error) &&
           engine.allocate(system.arrivals, count, error) && engine.allocate(system.cell_members, count, error) &&
           engine.allocate(system.chunk_count, cells / CELLS_IN_CHUNK, error) && allocate_neighbours(engine, error);
}

// Replaces a table on the host by a copy on the device.
template <class T> bool upload_table(Engine &engine, const T *&table, int64_t count, Error *error) {
    if (count == 0) table = nullptr;
    return !table || upload_new(engine.arena, table, table, count, engine.stream, error);
}

bool create_density_texture(MdTables &tables, Error *error) {
    if (!ROWS_FIT_TEXELS || tables.density_piece_count == 0) return true;
    cudaResourceDesc pieces = {};
    pieces.resType = cudaResourceTypeLinear;
    pieces.res.linear.devPtr = const_cast<Cubic *>(tables.pieces);
    pieces.res.linear.desc = cudaCreateChannelDesc<float4>();
    pieces.res.linear.sizeInBytes = static_cast<size_t>(tables.density_piece_count) * sizeof(Cubic);
    int device = 0;
    size_t most = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetTexture1DLinearMaxWidth(&most, &pieces.res.linear.desc, device), error)) {
        return false;
    }
    if (static_cast<size_t>(tables.density_piece_count) > most)
        return FAIL(error,
                    "the densities have over %zu points in all, which this GPU cannot look up; use coarser tables or "
                    "precision = \"double\"",
                    most);
    const cudaTextureDesc unfiltered = {};
    cudaTextureObject_t texture = 0;
    if (!CUDA_OK(cudaCreateTextureObject(&texture, &pieces, &unfiltered, nullptr), error)) return false;
    tables.density_texture = texture;
    return true;
}

bool upload_tables(Engine &engine, Error *error) {
    MdTables &tables = engine.system.tables;
    Arena host = {};
    bool ok = md_tables_for(engine.model, GPU_TILE_SLOTS, &host, &tables, error);
#define UPLOAD_TABLE(type, name) ok = ok && upload_table(engine, tables.name, tables.name##_count, error);
    MD_TABLES(UPLOAD_TABLE)
#undef UPLOAD_TABLE
    arena_free(&host);
    return ok && create_density_texture(tables, error);
}

// 64 bits then hold a hundred times the densities that the embedding energies are given for.
double density_quantum(const MdModel *model) {
    double range = 0;
    for (int type = 0; model->embeddings && type < model->type_count; type++)
        range = fmax(range, model->embeddings[type].energy.spacing * model->embeddings[type].energy.knots);
    return 0x1p-56 * range;
}

void *create(const MdModel *model, MdOptions options, Error *error) {
    double free_bytes = 0;
    if (!device_free_bytes(&free_bytes, error) ||
        !require_bytes("GPU memory", bytes_needed(model), free_bytes, error)) {
        return nullptr;
    }
    auto *engine = new (std::nothrow) Engine;
    if (!engine) {
        describe_shortage(error, "host memory", sizeof(Engine), host_free_bytes());
        return nullptr;
    }
    engine->model = model;
    System &system = engine->system;
    system.atom_count = static_cast<uint32_t>(model->atom_count);
    system.constants = md_constants_for(model);
    system.reduction = options.reduction;
    // A minimiser's totals fall by more orders of magnitude than fixed point holds.
    system.totals_reduction =
        model->minimiser.is_on && options.reduction == REDUCTION_ATOMIC_FIXED ? REDUCTION_TREE : options.reduction;
    system.density_quantum = density_quantum(model);
    system.force_quantum = md_force_quantum(model);
    system.total_quantum = md_total_quantum(model);
    system.list.lane_bits = __builtin_ctz(static_cast<unsigned>(model->lanes));
    system.has_fixed_forces = options.reduction == REDUCTION_ATOMIC_FIXED;
    plan_clusters(model, system);
    if (CUDA_OK(cudaStreamCreateWithFlags(&engine->stream, cudaStreamNonBlocking), error) &&
        upload_tables(*engine, error) && allocate_arrays(*engine, error)) {
        return engine;
    }
    destroy(engine);
    return nullptr;
}

} // namespace
