// The host side of the gpu engine: memory, and the batches that system.cuh describes.
#include "kernels/md/engine.h"

#include "kernels/md/gpu/integrate.cuh"
#include "kernels/md/gpu/rebuild.cuh"
#include "kernels/runtime/arena.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"
#include <initializer_list>
#include <new>

namespace {

constexpr int MOST_SLOTS = 32, MOST_QUEUED_BATCHES = 64;

struct Engine {
    const MdModel *model = nullptr;
    System system = {};
    Control control = {}; // as of the last wait
    DeviceArena arena, list_arena;
    PrefixSum prefix_sum;
    cudaStream_t stream = nullptr;
    cudaGraphExec_t batches[MOST_SLOTS + 1] = {}; // by number of slots, captured on first use
    double steps_per_list = 8;                    // recent; it sizes the batches
    bool is_measured = false;                     // the force store holds the present step's forces

    int64_t atom_threads() const { return model->atom_count; }
    int64_t pair_threads() const { return model->atom_count * model->lanes; }
    uint32_t atom_blocks() const { return static_cast<uint32_t>(divide_up(atom_threads(), BLOCK_SIZE)); }
    uint32_t pair_blocks() const { return static_cast<uint32_t>(divide_up(pair_threads(), BLOCK_SIZE)); }

    // The spare positions are idle between rebuilds, and the right size for a field.
    double *field_buffer() const { return reinterpret_cast<double *>(system.spare_atoms.position); }

    template <class Kernel, class... Arguments>
    bool run(Kernel kernel, int64_t threads, Error *error, Arguments... arguments) const {
        return launch(kernel, threads, BLOCK_SIZE, stream, error, system, arguments...);
    }

    template <class T> bool allocate(T *&items, int64_t count, Error *error) {
        return device_new(arena, items, count, stream, error);
    }
};

// A liquid's longest list is about a quarter over its mean, and a gas's several deviations.
uint32_t expected_groups(const MdModel *model) {
    const double mean = md_mean_neighbours(model, model->cutoff + model->skin);
    return static_cast<uint32_t>(fmin(mean + 2.5 * sqrt(mean) + 8, static_cast<double>(model->atom_count)) / 4) + 1;
}

int64_t groups_in_list(const MdModel *model, uint32_t groups_per_atom) {
    return divide_up(model->atom_count * model->lanes, BLOCK_SIZE) * BLOCK_SIZE *
           divide_up(groups_per_atom, model->lanes);
}

double bytes_needed(const MdModel *model) {
    const double atom_bytes =
        2 * sizeof(Atom) + 2 * sizeof(Site) + sizeof(Anchor) + FORCE_BYTES_PER_ATOM + 9 * sizeof(uint32_t);
    return static_cast<double>(model->atom_count) * atom_bytes +
           static_cast<double>(groups_in_list(model, expected_groups(model))) * sizeof(uint4);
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
    if (engine->stream) (void)cudaStreamDestroy(engine->stream);
    delete engine;
}

bool allocate_list(Engine &engine, uint32_t groups_per_atom, Error *error) {
    forget_batches(engine); // they hold the old list's address
    engine.list_arena.release();
    NeighbourList &list = engine.system.list;
    list.rounds = static_cast<uint32_t>(divide_up(groups_per_atom, engine.model->lanes));
    return device_new(engine.list_arena, list.groups, groups_in_list(engine.model, groups_per_atom), engine.stream,
                      error) ||
           FAIL_WITHIN(error, "lists of %u neighbours an atom do not fit", 4 * groups_per_atom);
}

bool allocate_atoms(Engine &engine, AtomArrays &arrays, Error *error) {
    const int64_t count = engine.model->atom_count;
    return engine.allocate(arrays.position, 3 * count, error) && engine.allocate(arrays.velocity, 3 * count, error) &&
           engine.allocate(arrays.rank, count, error) && engine.allocate(arrays.type, count, error);
}

bool allocate_arrays(Engine &engine, Error *error) {
    System &system = engine.system;
    const int64_t count = engine.model->atom_count;
    const int cells = system.constants.grid.total + 1;
    system.partial_stride = engine.pair_blocks() + 3;
    system.forces = engine.arena.allocate(count * FORCE_BYTES_PER_ATOM, engine.stream, error);
    return system.forces && engine.allocate(system.control, 1, error) && allocate_atoms(engine, system.atoms, error) &&
           allocate_atoms(engine, system.spare_atoms, error) && engine.allocate(system.even_sites, count, error) &&
           engine.allocate(system.odd_sites, count, error) && engine.allocate(system.images, 3 * count, error) &&
           engine.allocate(system.partial_totals, int64_t{system.partial_stride} * DEVICE_TOTAL_COUNT, error) &&
           engine.allocate(system.anchors, count + SCAN_UNROLL, error) &&
           engine.allocate(system.cell_count, cells, error) && engine.allocate(system.cell_start, cells, error) &&
           engine.allocate(system.arrival, count, error) && engine.allocate(system.list.group_count, count, error) &&
           engine.prefix_sum.prepare(engine.arena, cells, engine.stream, error) &&
           allocate_list(engine, expected_groups(engine.model), error);
}

template <class T> bool upload_table(Engine &engine, const T *&table, const T *values, int64_t count, Error *error) {
    T *copy = nullptr;
    if (!engine.allocate(copy, count, error)) return false;
    table = copy;
    return copy_and_wait(copy, values, count * static_cast<int64_t>(sizeof(T)), engine.stream, error);
}

bool upload_constants(Engine &engine, Error *error) {
    const int64_t type_count = engine.model->type_count;
    Arena host = {};
    auto *pairs = static_cast<LjTerms *>(arena_alloc(&host, type_count * type_count, sizeof(LjTerms)));
    auto *types = static_cast<TypeTerms *>(arena_alloc(&host, type_count, sizeof(TypeTerms)));
    bool ok = arena_ok(&host, error);
    if (ok) engine.system.constants = md_constants_for(engine.model, pairs, types);
    ok = ok && upload_table(engine, engine.system.pairs, pairs, type_count * type_count, error) &&
         upload_table(engine, engine.system.types, types, type_count, error);
    arena_free(&host);
    return ok;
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
    system.reduction = options.reduction;
    system.force_quantum = md_force_quantum(model);
    system.total_quantum = md_total_quantum(model);
    system.list.lane_bits = __builtin_ctz(static_cast<unsigned>(model->lanes));
    if (CUDA_OK(cudaStreamCreateWithFlags(&engine->stream, cudaStreamNonBlocking), error) &&
        upload_constants(*engine, error) && allocate_arrays(*engine, error)) {
        return engine;
    }
    destroy(engine);
    return nullptr;
}

bool send_control(const Engine &engine, Error *error) {
    return copy_and_wait(engine.system.control, &engine.control, sizeof(Control), engine.stream, error);
}

bool fetch_control(Engine &engine, Error *error) {
    return copy_and_wait(&engine.control, engine.system.control, sizeof(Control), engine.stream, error);
}

bool clear_forces(Engine &engine, Error *error) {
    engine.is_measured = false;
    const size_t bytes = engine.model->atom_count * FORCE_BYTES_PER_ATOM;
    return engine.system.reduction == REDUCTION_TREE ||
           CUDA_OK(cudaMemsetAsync(engine.system.forces, 0, bytes, engine.stream), error);
}

bool enqueue_rebuild(const Engine &engine, Error *error) {
    const System &system = engine.system;
    const int64_t threads = engine.atom_threads();
    return engine.run(count_cells, threads, error) &&
           engine.prefix_sum.enqueue(system.cell_count, system.cell_start, engine.stream, error) &&
           engine.run(move_to_cells, threads, error) && engine.run(order_within_cells, threads, error) &&
           engine.run(system.constants.grid.is_tilted ? list_neighbours<true> : list_neighbours<false>, threads,
                      error) &&
           launch(open_slots, 1, 1, engine.stream, error, system.control);
}

template <bool IS_PLAIN, bool WANTS_TOTALS> bool enqueue_forces(const Engine &engine, int slot, Error *error) {
    void (*const kernels[REDUCTION_COUNT])(System, int) = {
        find_forces<REDUCTION_TREE, IS_PLAIN, WANTS_TOTALS>,
        find_forces<REDUCTION_ATOMIC, IS_PLAIN, WANTS_TOTALS>,
        find_forces<REDUCTION_ATOMIC_FIXED, IS_PLAIN, WANTS_TOTALS>,
    };
    return engine.run(kernels[engine.system.reduction], engine.pair_threads(), error, slot);
}

template <bool IS_PLAIN> bool enqueue_step(const Engine &engine, int slot, Error *error) {
    const ThermostatKind thermostat = engine.model->thermostat.kind;
    if (thermostat == THERMOSTAT_NONE && engine.system.reduction == REDUCTION_TREE) {
        return engine.run(fused_step<IS_PLAIN>, engine.pair_threads(), error, slot);
    }
    const auto enqueue_thermostat = [&] {
        return launch(update_thermostat, COLLECT_BLOCK_SIZE, COLLECT_BLOCK_SIZE, engine.stream, error, engine.system,
                      slot, engine.atom_blocks());
    };
    if (!enqueue_forces<IS_PLAIN, false>(engine, slot, error)) return false;
    if (thermostat == THERMOSTAT_NOSE_HOOVER &&
        !(engine.run(sum_atom_totals<1>, engine.atom_threads(), error, slot) && enqueue_thermostat())) {
        return false;
    }
    return engine.run(move_atoms, engine.atom_threads(), error, slot) &&
           (thermostat != THERMOSTAT_LANGEVIN || enqueue_thermostat());
}

bool enqueue_batch(const Engine &engine, int slots, Error *error) {
    const auto enqueue = engine.system.constants.is_plain ? enqueue_step<true> : enqueue_step<false>;
    bool ok = enqueue_rebuild(engine, error);
    for (int slot = 0; ok && slot < slots; slot++) ok = enqueue(engine, slot, error);
    return ok && launch(close_slots, 1, 1, engine.stream, error, engine.system.control, slots);
}

// Waits for the queued batches, and makes room if a list overflowed in one of them.
bool settle(Engine &engine, Error *error) {
    if (!fetch_control(engine, error)) return false;
    const uint32_t longest = engine.control.longest_list;
    if (longest == 0) return true;
    engine.control.longest_list = 0;
    engine.control.is_halted = false;
    return allocate_list(engine, longest + longest / 8 + 1, error) && send_control(engine, error);
}

// A spare slot costs an empty launch, and a slot too few costs an empty rebuild, which is seven of them.
bool enqueue_batches(Engine &engine, int64_t target, Error *error) {
    const int64_t remaining = target - engine.control.step;
    const int64_t typical = llround(fmin(engine.steps_per_list, MOST_SLOTS));
    const auto slots = static_cast<int>(min_int64(min_int64(typical + 1, MOST_SLOTS), remaining));
    const auto enqueue = [&] { return enqueue_batch(engine, slots, error); };
    if (!engine.batches[slots] && !capture_graph(engine.stream, enqueue, &engine.batches[slots], error)) return false;
    bool ok = launch(set_target, 1, 1, engine.stream, error, engine.system.control, target);
    const int64_t batch_count = min_int64(max_int64(remaining / typical, 1), MOST_QUEUED_BATCHES);
    for (int64_t b = 0; ok && b < batch_count; b++)
        ok = CUDA_OK(cudaGraphLaunch(engine.batches[slots], engine.stream), error);
    return ok;
}

bool advance(void *opaque, int64_t step, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    while (engine.control.step < step && engine.control.runaway == NO_ATOM) {
        const Control before = engine.control;
        if (engine.is_measured && !clear_forces(engine, error)) return false;
        if (!enqueue_batches(engine, step, error) || !settle(engine, error)) return false;
        // A running mean over the last few lists.
        const auto steps = static_cast<double>(engine.control.step - before.step);
        const auto builds = static_cast<double>(engine.control.list_builds - before.list_builds);
        engine.steps_per_list = fmin(fmax((4 * engine.steps_per_list + steps) / (4 + builds), 1), 2 * MOST_SLOTS);
    }
    return true;
}

bool refresh_lists(Engine &engine, Error *error) {
    while (engine.control.is_stale && engine.control.runaway == NO_ATOM) {
        if (!launch(set_target, 1, 1, engine.stream, error, engine.system.control, engine.control.step) ||
            !enqueue_rebuild(engine, error) || !settle(engine, error)) {
            return false;
        }
    }
    return true;
}

bool upload_field(const Engine &engine, MdField field, const void *values, Error *error) {
    double *buffer = engine.field_buffer();
    const int64_t threads = engine.atom_threads();
    return copy_and_wait(buffer, values, threads * int64_t{3 * sizeof(double)}, engine.stream, error) &&
           (field >= FIELD_ANCHOR
                ? engine.run(import_exact_rows, threads, error, field, reinterpret_cast<const uint64_t *>(buffer))
                : engine.run(import_field, threads, error, field, buffer));
}

// Rebuilds the lists from the anchors, and then moves the atoms on to where they were.
bool restore(Engine &engine, const MdState *state, Error *error) {
    for (const MdField field : {FIELD_ANCHOR, FIELD_FRACTION, FIELD_HALF_STEP_VELOCITY}) {
        if (!upload_field(engine, field, state->exact[field - FIELD_ANCHOR], error) || !refresh_lists(engine, error))
            return false;
    }
    return true;
}

bool load(void *opaque, const MdState *state, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    const int64_t word_bytes = engine.model->atom_count * int64_t{sizeof(int32_t)};
    const bool is_exact = state->exact[0] != nullptr;
    engine.control = {};
    engine.control.step = state->step;
    engine.control.loaded_step = is_exact ? -1 : state->step;
    engine.control.runaway = NO_ATOM;
    engine.control.is_stale = true;
    engine.control.thermostat = state->thermostat;
    return copy_and_wait(engine.system.images, state->image, 3 * word_bytes, engine.stream, error) &&
           copy_and_wait(engine.system.atoms.type, engine.model->type, word_bytes, engine.stream, error) &&
           clear_forces(engine, error) && send_control(engine, error) &&
           (is_exact ? restore(engine, state, error)
                     : upload_field(engine, FIELD_POSITION, state->position, error) &&
                           upload_field(engine, FIELD_VELOCITY, state->velocity, error));
}

bool measure(void *opaque, double totals[TOTAL_COUNT], Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    if (!refresh_lists(engine, error)) return false;
    if (engine.control.runaway != NO_ATOM) return FAIL(error, "the run has stopped, and its state is not valid");
    if (!engine.is_measured) {
        const auto enqueue =
            engine.system.constants.is_plain ? enqueue_forces<true, true> : enqueue_forces<false, true>;
        if (!enqueue(engine, PRESENT, error) ||
            !engine.run(sum_atom_totals<ATOM_TOTAL_COUNT>, engine.atom_threads(), error, PRESENT) ||
            !launch(collect_totals, int64_t{DEVICE_TOTAL_COUNT} * COLLECT_BLOCK_SIZE, COLLECT_BLOCK_SIZE, engine.stream,
                    error, engine.system, engine.pair_blocks(), engine.atom_blocks()) ||
            !fetch_control(engine, error)) {
            return false;
        }
        engine.is_measured = true;
    }
    memcpy(totals, engine.control.totals, TOTAL_COUNT * sizeof *totals);
    return true;
}

bool read_field(void *opaque, MdField field, int64_t first, int64_t count, void *values, Error *error) {
    const Engine &engine = *static_cast<Engine *>(opaque);
    if (field == FIELD_IMAGE) {
        return copy_and_wait(values, engine.system.images + 3 * first, count * int64_t{3 * sizeof(int32_t)},
                             engine.stream, error);
    }
    double totals[TOTAL_COUNT];
    return measure(opaque, totals, error) &&
           engine.run(export_rows, engine.atom_threads(), error, field, first, count, engine.field_buffer()) &&
           copy_and_wait(values, engine.field_buffer(), count * int64_t{3 * sizeof(double)}, engine.stream, error);
}

MdStatus get_status(const void *opaque) {
    const Engine &engine = *static_cast<const Engine *>(opaque);
    const Control &control = engine.control;
    MdStatus status = {};
    status.step = control.step;
    status.runaway = control.runaway;
    status.thermostat = control.thermostat;
    status.list_builds = control.list_builds;
    status.list_seconds = 1e-9 * static_cast<double>(control.list_nanoseconds);
    status.step_seconds = 1e-9 * static_cast<double>(control.step_nanoseconds);
    status.bytes_per_step = control.totals[TOTAL_LIST_GROUPS] * sizeof(uint4) +
                            static_cast<double>(engine.model->atom_count * ATOM_BYTES_PER_STEP);
    status.bytes_held = static_cast<double>(engine.arena.bytes() + engine.list_arena.bytes());
    return status;
}

} // namespace

extern "C" const MdEngine PRECISION_NAME(md_gpu) = {bytes_needed, create,     load,       advance,
                                                    measure,      read_field, get_status, destroy};
