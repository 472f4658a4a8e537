// The cpu engine behind the MdEngine table: allocating it, loading a state, and reading fields.
#include "kernels/md/cpu/system.h"

#include "kernels/runtime/host.h"
#include <stdlib.h>

// A cluster's list has half of the atoms that are near any of its members. An atom has up to a dozen slots.
static double bytes_needed(const MdModel *model) {
    const double cluster_width = cbrt(CLUSTER_SIZE * md_volume_of_atom(model));
    const double radius = model->cutoff + model->skin;
    const int members = model->pair_form == PAIR_LJ ? CLUSTER_SIZE : 1;
    const double near =
        fmin(md_mean_neighbours(model, radius + cluster_width / 2), members * md_mean_neighbours(model, radius));
    const double list_bytes = ((near / 2 + LIST_SLACK) * ENTRY_BYTES + sizeof(PairCluster)) / members;
    const double slots = model->coulomb.charge ? 12 : 4;
    const double atom_bytes = 2 * sizeof(Atom) + sizeof(Site) + 7 * sizeof(FastReal) + 17 * sizeof(uint32_t);
    if (model->many_body)
        return (double)model->atom_count * atom_bytes + many_body_bytes(model) + md_table_bytes(model);
    return (double)model->atom_count * (atom_bytes + 1.25 * (list_bytes + slots * sizeof(SlotSum))) +
           md_table_bytes(model) + (model->coulomb.charge ? mesh_bytes(model) : 0);
}

static void destroy(void *opaque) {
    Engine *engine = opaque;
    if (!engine) return;
    free_lists(engine);
    arena_free(&engine->arena);
    free(engine);
}

static void allocate_arrays(Engine *engine) {
    Arena *arena = &engine->arena;
    const int64_t atom_count = engine->model->atom_count;
    engine->atoms = ARENA_NEW(arena, Atom, atom_count);
    engine->spare_atoms = ARENA_NEW(arena, Atom, atom_count);
    engine->sites = ARENA_NEW(arena, Site, atom_count);
    engine->images = ARENA_NEW(arena, int32_t, 3 * atom_count);
    engine->forces = arena_alloc(arena, atom_count, sizeof *engine->forces);
    engine->chunks = ARENA_NEW(arena, Chunk, engine->chunk_count);
    if (engine->tables.bonded || engine->tables.bodies || engine->tables.special_start ||
        engine->constants.own_share < 1)
        engine->place_of_atom = ARENA_NEW(arena, uint32_t, atom_count);
    if (engine->constants.loop >= LOOP_EMBEDDED || engine->tables.charges)
        engine->strengths = ARENA_NEW(arena, FastReal, atom_count);
    if (engine->tables.bonded) engine->bonded_forces = arena_alloc(arena, atom_count, sizeof *engine->bonded_forces);
    engine->tile_totals = arena_alloc(arena, engine->tables.bonded_count, sizeof *engine->tile_totals);
}

static void *create(const MdModel *model, MdOptions options, Error *error) {
    if (!require_bytes("host memory", bytes_needed(model), host_free_bytes(), error)) return NULL;
    Engine *engine = aligned_alloc(alignof(Engine), sizeof *engine);
    if (!engine) {
        describe_shortage(error, "host memory", sizeof *engine, host_free_bytes());
        return NULL;
    }
    const int64_t chunk_count = divide_up(model->atom_count, CHUNK_ATOMS);
    *engine = (Engine){
        .model = model,
        .constants = md_constants_for(model),
        .threads = (int)min_int64(options.threads, chunk_count),
        .build_block_list = ISA_SELECT(md_build_block_list),
        .block_pairs = ISA_SELECT(PRECISION_NAME(md_block_pairs)),
        .collect_forces = ISA_SELECT(PRECISION_NAME(md_collect_forces)),
        .embed_atoms = ISA_SELECT(PRECISION_NAME(md_embed_atoms)),
        .tile_forces = ISA_SELECT(PRECISION_NAME(md_tile_forces)),
        .chunk_count = chunk_count,
    };
    bool ok = md_tables_for(model, CPU_TILE_SLOTS, &engine->arena, &engine->tables, error);
    allocate_arrays(engine);
    if (ok) prepare_lists(engine);
    ok = ok && arena_ok(&engine->arena, error);
    if (ok && model->many_body) {
        engine->many_body = many_body_create(model, engine->threads, &engine->arena, error);
        ok = engine->many_body;
    }
    if (ok && model->coulomb.charge) {
        engine->mesh = mesh_create(model, &engine->constants, &engine->arena, error);
        ok = engine->mesh;
    }
    if (!ok) {
        destroy(engine);
        return NULL;
    }
    return engine;
}

// Rebuilds the lists from the anchors, and then moves the atoms on to where they were.
static bool restore(Engine *engine, const MdState *state, Error *error) {
    for (MdField field = FIELD_ANCHOR; field <= FIELD_HALF_STEP_VELOCITY; field++) {
        const uint64_t *words = state->exact[field - FIELD_ANCHOR];
#pragma omp parallel for num_threads(engine->threads) schedule(static)
        for (int64_t i = 0; i < engine->model->atom_count; i++) {
            Atom *atom = &engine->atoms[i];
            import_exact_field(atom, field, words + 3 * (int64_t)original_of(&engine->constants, atom->index));
            if (field != FIELD_HALF_STEP_VELOCITY) offset_copy(atom, &engine->constants);
            engine->sites[i] = site_of(atom, &engine->constants);
        }
        if (!refresh_lists(engine, error)) return false;
    }
    return true;
}

static bool load(void *opaque, const MdState *state, Error *error) {
    Engine *engine = opaque;
    const MdModel *model = engine->model;
    const bool is_exact = state->exact[0];
    start_drive(engine, state);
    memcpy(engine->images, state->image, 3 * (size_t)engine->constants.own_count * sizeof *engine->images);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t atom_index = 0; atom_index < model->atom_count; atom_index++) {
        Atom *atom = &engine->atoms[atom_index];
        *atom = (Atom){.index = (uint32_t)atom_index, .kind = engine->tables.kinds[atom_index]};
        if (is_exact) continue;
        const int64_t row = 3 * (int64_t)original_of(&engine->constants, atom->index);
        for (int axis = 0; axis < 3; axis++) atom->velocity[axis] = (Real)state->velocity[row + axis];
        place_atom(atom, &engine->constants, &engine->drive.present.metric, &state->position[row],
                   &engine->images[3 * atom_index]);
        offset_copy(atom, &engine->constants);
    }
    engine->status = (MdStatus){.step = state->step, .runaway = NO_ATOM, .is_half_step_behind = is_exact};
    engine->is_stale = true;
    engine->is_measured = false;
    return !is_exact || restore(engine, state, error);
}

static bool advance(void *opaque, int64_t step, Error *error) {
    Engine *engine = opaque;
    while (engine->status.step < step && engine->status.runaway == NO_ATOM && !engine->status.has_outgrown_box) {
        if (!refresh_lists(engine, error)) return false;
        const double start = clock_seconds();
        take_step(engine);
        engine->status.step_seconds += clock_seconds() - start;
    }
    return true;
}

static bool measure(void *opaque, double totals[TOTAL_COUNT], Error *error) {
    Engine *engine = opaque;
    if (!refresh_lists(engine, error)) return false;
    find_totals(engine, totals);
    engine->is_measured = true;
    return true;
}

static bool read_field(void *opaque, MdField field, int64_t first, int64_t count, void *values, Error *error) {
    Engine *engine = opaque;
    if (field == FIELD_IMAGE) {
        memcpy(values, engine->images + 3 * first, 3 * (size_t)count * sizeof *engine->images);
        return true;
    }
    double totals[TOTAL_COUNT];
    if (field <= FIELD_ANCHOR && !engine->is_measured && !measure(engine, totals, error)) return false;
    if (field < FIELD_ANCHOR) {
        export_synchronised(engine, field, first, count, values);
        return true;
    }
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t i = 0; i < engine->model->atom_count; i++) {
        const Atom *atom = &engine->atoms[i];
        if (!is_in_rows(atom, first, count)) continue;
        const Anchor anchor = anchor_of(engine, i);
        export_exact_field(atom, &anchor, field, (uint64_t *)values + 3 * (atom->index - first));
    }
    return true;
}

// The spare atoms are idle between rebuilds.
static bool get_view(void *opaque, MdView *view, Error *error) {
    Engine *engine = opaque;
    const int64_t count = engine->constants.own_count;
    uint64_t *fractions = (uint64_t *)engine->spare_atoms;
    *view = (MdView){.fractions = fractions, .images = engine->images};
    if (!read_field(engine, FIELD_FRACTION, 0, count, fractions, error)) return false;
    if (!is_doubled(&engine->constants)) return true;
    int32_t *images = (int32_t *)(fractions + 3 * count);
    for (int64_t i = 0; i < count; i++)
        to_users_box(&engine->constants, fractions + 3 * i, engine->images + 3 * i, images + 3 * i);
    view->images = images;
    return true;
}

static MdStatus get_status(const void *opaque) {
    const Engine *engine = opaque;
    MdStatus status = engine->status;
    report_drive(&engine->drive, &status);
    return status;
}

const MdEngine PRECISION_NAME(md_cpu) = {
    .bytes_needed = bytes_needed,
    .create = create,
    .load = load,
    .advance = advance,
    .measure = measure,
    .read = read_field,
    .view = get_view,
    .status = get_status,
    .destroy = destroy,
};
