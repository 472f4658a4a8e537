// The gpu engine behind the MdEngine table: it runs the batches that system.cuh describes.
#include "kernels/md/gpu/fields.cuh"
#include "kernels/md/gpu/schedule.cuh"
#include "kernels/md/many_body/read_shares.h"
#include "kernels/runtime/transfer.cuh"
#include "kernels/runtime/waiting.h"
#include <initializer_list>

namespace {

constexpr int MAX_QUEUED_BATCHES = 64;

bool send_control(const Engine &engine, Error *error) {
    return copy_and_wait(engine.system.control, &engine.control, sizeof(Control), engine.stream, error);
}

bool fetch_control(Engine &engine, Error *error) {
    return copy_and_wait(&engine.control, engine.system.control, sizeof(Control), engine.stream, error);
}

bool clear_forces(Engine &engine, Error *error) {
    engine.is_measured = false;
    const size_t bytes = engine.model->atom_count * FORCE_BYTES_PER_ATOM;
    return (engine.system.reduction == REDUCTION_TREE && !engine.system.has_fixed_forces) ||
           CUDA_OK(cudaMemsetAsync(engine.system.forces, 0, bytes, engine.stream), error);
}

bool has_stopped(const Engine &engine) { return engine.control.runaway != NO_ATOM || engine.control.has_outgrown_box; }

// Waits for the queued batches, and makes room if a list overflowed in one of them.
bool settle(Engine &engine, Error *error) {
    if (!fetch_control(engine, error)) return false;
    const uint32_t longest = engine.control.longest_list;
    if (longest == 0) return true;
    engine.control.longest_list = 0;
    engine.control.is_halted = false;
    return allocate_list(engine, longest + longest / 8 + (engine.many_body ? 0 : 1), error) &&
           send_control(engine, error);
}

// A spare slot costs an empty launch, and a slot too few costs an empty rebuild, which is seven of them.
bool enqueue_batches(Engine &engine, int64_t target, Error *error) {
    const int64_t remaining = target - engine.control.step;
    const int64_t typical = llround(fmin(engine.steps_per_list, MAX_SLOTS));
    const auto slots =
        static_cast<int>(min_int64(slots_for(engine.system, min_int64(typical + 1, remaining)), MAX_SLOTS));
    const auto enqueue = [&] { return enqueue_batch(engine, slots, error); };
    if (!engine.batches[slots] && !capture_graph(engine.stream, enqueue, &engine.batches[slots], error)) return false;
    bool ok = launch(set_target, 1, 1, engine.stream, error, engine.system.control, target);
    const int64_t batch_count = min_int64(max_int64(remaining / typical, 1), MAX_QUEUED_BATCHES);
    for (int64_t b = 0; ok && b < batch_count; b++)
        ok = CUDA_OK(cudaGraphLaunch(engine.batches[slots], engine.stream), error);
    return ok;
}

bool advance(void *opaque, int64_t step, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    while (engine.control.step < step && !has_stopped(engine)) {
        const Control before = engine.control;
        if (engine.is_measured && !clear_forces(engine, error)) return false;
        if (!enqueue_batches(engine, step, error) || !settle(engine, error)) return false;
        // A running mean over the last few lists.
        const auto steps = static_cast<double>(engine.control.step - before.step);
        const auto builds = static_cast<double>(engine.control.list_builds - before.list_builds);
        engine.steps_per_list = fmin(fmax((4 * engine.steps_per_list + steps) / (4 + builds), 1), 2 * MAX_SLOTS);
    }
    return true;
}

bool refresh_lists(Engine &engine, Error *error) {
    while (engine.control.is_stale && !has_stopped(engine)) {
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
    return copy_and_wait(buffer, values, md_own_count(engine.model) * int64_t{3 * sizeof(double)}, engine.stream,
                         error) &&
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
    const int64_t word_bytes = md_own_count(engine.model) * int64_t{sizeof(int32_t)};
    const bool is_exact = state->exact[0] != nullptr;
    engine.control = {};
    engine.control.step = state->step;
    engine.control.loaded_step = is_exact ? -1 : state->step;
    engine.control.runaway = NO_ATOM;
    engine.control.is_stale = true;
    engine.control.drive = drive_of_state(state);
    return copy_and_wait(engine.system.images, state->image, 3 * word_bytes, engine.stream, error) &&
           clear_forces(engine, error) && send_control(engine, error) &&
           launch(start_drive, 1, 1, engine.stream, error, engine.system) && fetch_control(engine, error) &&
           (is_exact ? restore(engine, state, error)
                     : upload_field(engine, FIELD_POSITION, state->position, error) &&
                           upload_field(engine, FIELD_VELOCITY, state->velocity, error));
}

bool measure(void *opaque, double totals[TOTAL_COUNT], Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    if (!refresh_lists(engine, error)) return false;
    if (has_stopped(engine)) return FAIL(error, "the run has stopped, and its state is not valid");
    if (!engine.is_measured) {
        if (!enqueue_forces(engine, PRESENT, true, error) || !enqueue_totals(engine, PRESENT, error) ||
            !fetch_control(engine, error))
            return false;
        engine.is_measured = true;
    }
    memcpy(totals, engine.control.totals, TOTAL_COUNT * sizeof *totals);
    return true;
}

// Into the field buffer.
bool export_field(Engine &engine, MdField field, int64_t first, int64_t count, Error *error) {
    double totals[TOTAL_COUNT], *buffer = engine.field_buffer();
    return (field > FIELD_ANCHOR || measure(&engine, totals, error)) &&
           (field < FIELD_ANCHOR ? engine.run(FOR_BODIES_OF(engine, export_rows), engine.body_threads(), error, field,
                                              first, count, buffer)
                                 : engine.run(export_exact_rows, engine.atom_threads(), error, field, first, count,
                                              reinterpret_cast<uint64_t *>(buffer)));
}

bool read_field(void *opaque, MdField field, int64_t first, int64_t count, void *values, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    if (field == FIELD_IMAGE) {
        return copy_and_wait(values, engine.system.images + 3 * first, count * int64_t{3 * sizeof(int32_t)},
                             engine.stream, error);
    }
    return export_field(engine, field, first, count, error) &&
           copy_and_wait(values, engine.field_buffer(), count * int64_t{3 * sizeof(double)}, engine.stream, error);
}

bool get_view(void *opaque, MdView *view, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    const int64_t count = md_own_count(engine.model);
    const bool converts = is_doubled(&engine.system.constants);
    auto *fractions = reinterpret_cast<uint64_t *>(engine.field_buffer());
    int32_t *images = converts ? reinterpret_cast<int32_t *>(engine.system.spare_atoms.velocity) : engine.system.images;
    *view = {};
    view->fractions = fractions;
    view->images = images;
    return export_field(engine, FIELD_FRACTION, 0, count, error) &&
           (!converts || engine.run(export_users_view, count, error, fractions, images)) &&
           CUDA_OK(cudaStreamSynchronize(engine.stream), error);
}

MdStatus get_status(const void *opaque) {
    const Engine &engine = *static_cast<const Engine *>(opaque);
    const Control &control = engine.control;
    MdStatus status = {};
    status.step = control.step;
    status.runaway = control.runaway;
    status.has_outgrown_box = control.has_outgrown_box;
    status.is_half_step_behind = control.step != control.loaded_step;
    report_drive(&control.drive, &status);
    status.list_builds = control.list_builds;
    status.list_seconds = 1e-9 * static_cast<double>(control.list_nanoseconds);
    status.step_seconds = 1e-9 * static_cast<double>(control.step_nanoseconds);
    status.bytes_per_step = bytes_of_step(engine.model, control.totals[TOTAL_LIST_GROUPS] * sizeof(uint4));
    status.bytes_held = static_cast<double>(engine.arena.bytes() + engine.list_arena.bytes());
    return status;
}

} // namespace

extern "C" const MdEngine PRECISION_NAME(md_gpu) = {bytes_needed, create,   load,       advance, measure,
                                                    read_field,   get_view, get_status, destroy};

bool PRECISION_NAME(md_gpu_shares)(void *opaque, double *shares, Error *error) {
    Engine &engine = *static_cast<Engine *>(opaque);
    const int64_t count = engine.model->atom_count * SHARE_COUNT;
    return refresh_lists(engine, error) && (engine.shares || engine.allocate(engine.shares, count, error)) &&
           enqueue_many_body_shares(engine.many_body, &engine.system, engine.shares, error) &&
           engine.run(export_shares, count, error, engine.shares, md_share_quantum(engine.model), shares) &&
           wait_for_stream(engine.stream, error);
}
