// The cpu engine: cell-sorted atoms, full lists, and one pass a step that finds a chunk's forces and
// moves its atoms while they are in cache.
#include "kernels/md/engine.h"

#include "kernels/md/cpu/forces.h"
#include "kernels/md/motion.h"
#include "kernels/md/thermostat.h"
#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ChunkList list;
    double totals[TOTAL_COUNT];
    double work;
} Chunk;

typedef struct {
    Arena arena;
    const MdModel *model;
    MdConstants constants;
    LjTerms *pairs;
    TypeTerms *types;
    int threads;
    ChunkForces *chunk_forces;
    BuildChunkList *build_chunk_list;

    Atom *atoms, *spare_atoms;
    Site *sites, *next_sites; // a step reads the first and writes the second
    int32_t *images;          // by rank
    FastReal (*forces)[3];    // valid while `is_measured`
    SortedAnchors anchors;
    uint32_t *arrival, *arrived_ranks; // the sort's scratch
    Chunk *chunks;
    int64_t chunk_count;
    ListStore *stores; // one for each thread

    int64_t loaded_step; // the one step at which stored velocities are not half a step behind
    bool is_stale, is_measured;
    MdStatus status;
} Engine;

static double bytes_needed(const MdModel *model) {
    const double entries = 1.25 * (md_mean_neighbours(model, model->cutoff + model->skin) + LIST_SLACK);
    const double atom_bytes = 2 * sizeof(Atom) + 2 * sizeof(Site) + 3 * sizeof(FastReal) + 13 * sizeof(uint32_t);
    return (double)model->atom_count * (atom_bytes + entries * sizeof(uint32_t));
}

static void destroy(void *opaque) {
    Engine *engine = opaque;
    if (!engine) return;
    for (int t = 0; engine->stores && t < engine->threads; t++) {
        free(engine->stores[t].entries);
        free(engine->stores[t].candidates);
    }
    arena_free(&engine->arena);
    free(engine);
}

static void allocate_arrays(Engine *engine) {
    Arena *arena = &engine->arena;
    const int64_t atom_count = engine->model->atom_count;
    engine->atoms = ARENA_NEW(arena, Atom, atom_count);
    engine->spare_atoms = ARENA_NEW(arena, Atom, atom_count);
    engine->sites = ARENA_NEW(arena, Site, atom_count + 1);
    engine->next_sites = ARENA_NEW(arena, Site, atom_count + 1);
    engine->images = ARENA_NEW(arena, int32_t, 3 * atom_count);
    engine->forces = arena_alloc(arena, atom_count, sizeof *engine->forces);
    for (int axis = 0; axis < 3; axis++) {
        engine->anchors.fraction[axis] = ARENA_NEW(arena, uint32_t, atom_count + LIST_SLACK);
    }
    engine->anchors.cell = ARENA_NEW(arena, uint32_t, atom_count);
    engine->anchors.cell_start = ARENA_NEW(arena, uint32_t, engine->anchors.grid.total + 1);
    engine->arrival = ARENA_NEW(arena, uint32_t, atom_count);
    engine->arrived_ranks = ARENA_NEW(arena, uint32_t, atom_count);
    engine->chunks = ARENA_NEW(arena, Chunk, engine->chunk_count);
    engine->stores = ARENA_NEW(arena, ListStore, engine->threads);
}

static void *create(const MdModel *model, MdOptions options, Error *error) {
    if (!require_bytes("host memory", bytes_needed(model), host_free_bytes(), error)) return NULL;
    Engine *engine = aligned_alloc(alignof(Engine), sizeof *engine);
    if (!engine) {
        describe_shortage(error, "host memory", sizeof *engine, host_free_bytes());
        return NULL;
    }
    static const int vector_bytes[ISA_COUNT] = {16, 32, 64};
    const int64_t chunk_count = divide_up(model->atom_count, CHUNK_ATOMS);
    *engine = (Engine){
        .model = model,
        .threads = (int)min_int64(options.threads, chunk_count),
        .chunk_forces = ISA_SELECT(PRECISION_NAME(md_chunk_forces)),
        .build_chunk_list = ISA_SELECT(md_build_chunk_list),
        .anchors = {.grid = cell_grid_for(model),
                    .list_multiple = vector_bytes[isa_in_use()] / (int)sizeof(FastReal),
                    .entry_scale = SITE_ENTRY_SCALE},
        .chunk_count = chunk_count,
    };
    engine->pairs = ARENA_NEW(&engine->arena, LjTerms, (int64_t)model->type_count * model->type_count);
    engine->types = ARENA_NEW(&engine->arena, TypeTerms, model->type_count);
    allocate_arrays(engine);
    if (!arena_ok(&engine->arena, error)) {
        destroy(engine);
        return NULL;
    }
    engine->constants = md_constants_for(model, engine->pairs, engine->types);
    for (int64_t c = 0; c < chunk_count; c++) {
        ChunkList *list = &engine->chunks[c].list;
        list->first_atom = c * CHUNK_ATOMS;
        list->atom_count = (int)min_int64(CHUNK_ATOMS, model->atom_count - list->first_atom);
    }
    return engine;
}

// A counting sort by cell, and by rank within a cell.
static void sort_atoms(Engine *engine) {
    const int64_t atom_count = engine->model->atom_count;
    const CellGrid *grid = &engine->anchors.grid;
    uint32_t *start = engine->anchors.cell_start;
    const Atom *unsorted = engine->atoms;
    Atom *sorted = engine->spare_atoms;
#pragma omp parallel num_threads(engine->threads)
    {
#pragma omp for schedule(static)
        for (int cell = 0; cell <= grid->total; cell++) start[cell] = 0;
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            uint32_t *count = &start[cell_of(grid, unsorted[i].position) + 1];
            engine->arrival[i] = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
        }
#pragma omp single
        for (int cell = 0; cell < grid->total; cell++) start[cell + 1] += start[cell];
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            engine->arrived_ranks[start[cell_of(grid, unsorted[i].position)] + engine->arrival[i]] = unsorted[i].rank;
        }
#pragma omp for schedule(static)
        for (int64_t i = 0; i < atom_count; i++) {
            const Atom *atom = &unsorted[i];
            const uint32_t cell = cell_of(grid, atom->position), first = start[cell];
            const uint32_t place =
                first + place_in_cell(engine->arrived_ranks + first, start[cell + 1] - first, atom->rank);
            const Anchor anchor = anchor_at(atom->position, cell);
            sorted[place] = *atom;
            engine->sites[place] = site_of(atom, &engine->constants);
            for (int axis = 0; axis < 3; axis++) engine->anchors.fraction[axis][place] = anchor.fraction[axis];
            engine->anchors.cell[place] = cell;
        }
    }
    engine->spare_atoms = engine->atoms;
    engine->atoms = sorted;
}

static bool refresh_lists(Engine *engine, Error *error) {
    if (!engine->is_stale) return true;
    const double start = clock_seconds();
    sort_atoms(engine);
    int64_t lacking = 0, entries = 0, capacity = 0;
#pragma omp parallel num_threads(engine->threads) reduction(+ : lacking, entries, capacity)
    {
        ListStore *store = &engine->stores[omp_get_thread_num()];
        store->length = 0;
#pragma omp for schedule(static) nowait
        for (int64_t c = 0; c < engine->chunk_count; c++) {
            if (lacking == 0) lacking = engine->build_chunk_list(&engine->anchors, &engine->chunks[c].list, store);
        }
        entries += store->length;
        capacity += store->capacity;
    }
    if (lacking != 0) {
        describe_shortage(error, "host memory", (double)lacking, host_free_bytes());
        return FAIL_WITHIN(error, "the neighbour lists cannot grow");
    }
    MdStatus *status = &engine->status;
    status->bytes_per_step =
        (double)entries * sizeof(uint32_t) + (double)engine->model->atom_count * ATOM_BYTES_PER_STEP;
    status->bytes_held = (double)engine->arena.bytes + (double)capacity * sizeof(uint32_t);
    status->list_builds++;
    status->list_seconds += clock_seconds() - start;
    engine->is_stale = false;
    return true;
}

// Rebuilds the lists from the anchors, and then moves the atoms on to where they were.
static bool restore(Engine *engine, const MdState *state, Error *error) {
    for (MdField field = FIELD_ANCHOR; field <= FIELD_HALF_STEP_VELOCITY; field++) {
        const uint64_t *words = state->exact[field - FIELD_ANCHOR];
#pragma omp parallel for num_threads(engine->threads) schedule(static)
        for (int64_t i = 0; i < engine->model->atom_count; i++) {
            Atom *atom = &engine->atoms[i];
            import_exact_field(atom, field, words + 3 * (int64_t)atom->rank);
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
    memcpy(engine->images, state->image, 3 * (size_t)model->atom_count * sizeof *engine->images);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t rank = 0; rank < model->atom_count; rank++) {
        Atom *atom = &engine->atoms[rank];
        *atom = (Atom){.rank = (uint32_t)rank, .type = (uint32_t)model->type[rank]};
        if (is_exact) continue;
        for (int axis = 0; axis < 3; axis++) atom->velocity[axis] = (Real)state->velocity[3 * rank + axis];
        place_atom(atom, &engine->constants, &state->position[3 * rank], &engine->images[3 * rank]);
    }
    engine->status = (MdStatus){.step = state->step, .runaway = NO_ATOM, .thermostat = state->thermostat};
    engine->loaded_step = is_exact ? -1 : state->step;
    engine->is_stale = true;
    engine->is_measured = false;
    return !is_exact || restore(engine, state, error);
}

static Anchor anchor_of(const Engine *engine, int64_t i) {
    uint32_t *const *fraction = engine->anchors.fraction;
    return (Anchor){{fraction[0][i], fraction[1][i], fraction[2][i]}, 0};
}

// The atom with its velocity brought up to the present step.
POINTWISE Atom synchronised(const Engine *engine, int64_t i, const FastReal force[3]) {
    Atom atom = engine->atoms[i];
    if (engine->status.step != engine->loaded_step) half_kick(&atom, force, &engine->types[atom.type]);
    return atom;
}

// Stores every force, and the totals. Pair totals are left at zero unless they are wanted.
static void sum_totals(Engine *engine, bool wants_pair_totals, double totals[TOTAL_COUNT]) {
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        const ChunkList *list = &engine->chunks[c].list;
        double sums[TOTAL_COUNT] = {0};
        engine->chunk_forces(&engine->constants, engine->pairs, engine->sites, list, engine->forces + list->first_atom,
                             wants_pair_totals ? sums : NULL);
        for (int64_t i = list->first_atom; i < list->first_atom + list->atom_count; i++) {
            const Atom atom = synchronised(engine, i, engine->forces[i]);
            add_atom_totals(&atom, &engine->types[atom.type], sums + TOTAL_KINETIC);
        }
        memcpy(engine->chunks[c].totals, sums, sizeof sums);
    }
    memset(totals, 0, TOTAL_COUNT * sizeof *totals);
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        for (int t = 0; t < TOTAL_COUNT; t++) totals[t] += engine->chunks[c].totals[t];
    }
}

// Returns whether the lists have gone stale, and lowers `runaway` to the rank of any runaway atom.
static bool move_chunk(const Engine *engine, Chunk *chunk, FastReal (*forces)[3], Real factor, uint32_t *runaway) {
    const MdConstants constants = engine->constants; // a copy that stores to the atoms cannot alias
    bool is_stale = false;
    double work = 0;
    for (int k = 0; k < chunk->list.atom_count; k++) {
        const int64_t i = chunk->list.first_atom + k;
        Atom atom = synchronised(engine, i, forces[k]);
        const TypeTerms *type = &engine->types[atom.type];
        work += apply_thermostat(&atom, type, &constants, engine->status.step, factor);
        half_kick(&atom, forces[k], type);
        const Anchor anchor = anchor_of(engine, i);
        const Drift outcome = drift(&atom, &anchor, &constants, engine->images);
        if (outcome == DRIFT_RUNAWAY && atom.rank < *runaway) *runaway = atom.rank;
        is_stale |= outcome == DRIFT_STALE;
        engine->atoms[i] = atom;
        engine->next_sites[i] = site_of(&atom, &constants);
    }
    chunk->work = work;
    return is_stale;
}

static void take_step(Engine *engine) {
    MdStatus *status = &engine->status;
    const ThermostatKind thermostat = engine->constants.thermostat.kind;
    Real factor = 1;
    if (thermostat == THERMOSTAT_NOSE_HOOVER) { // no atom can move until the kinetic energy is known
        double totals[TOTAL_COUNT];
        sum_totals(engine, false, totals);
        factor = advance_nose_hoover(&status->thermostat, totals[TOTAL_KINETIC], &engine->constants);
    }
    bool is_stale = false;
    uint32_t runaway = NO_ATOM;
#pragma omp parallel for num_threads(engine->threads) schedule(static) reduction(| : is_stale) reduction(min : runaway)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        Chunk *chunk = &engine->chunks[c];
        FastReal fresh[CHUNK_ATOMS][3], (*forces)[3] = engine->forces + chunk->list.first_atom;
        if (thermostat != THERMOSTAT_NOSE_HOOVER) {
            forces = fresh;
            engine->chunk_forces(&engine->constants, engine->pairs, engine->sites, &chunk->list, forces, NULL);
        }
        is_stale |= move_chunk(engine, chunk, forces, factor, &runaway);
    }
    for (int64_t c = 0; thermostat == THERMOSTAT_LANGEVIN && c < engine->chunk_count; c++) {
        status->thermostat.work += engine->chunks[c].work;
    }
    Site *old_sites = engine->sites;
    engine->sites = engine->next_sites;
    engine->next_sites = old_sites;
    engine->is_stale = is_stale;
    engine->is_measured = false;
    status->runaway = runaway;
    status->step++;
}

static bool advance(void *opaque, int64_t step, Error *error) {
    Engine *engine = opaque;
    while (engine->status.step < step && engine->status.runaway == NO_ATOM) {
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
    sum_totals(engine, true, totals);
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
    if (!engine->is_measured && !measure(engine, totals, error)) return false;
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t i = 0; i < engine->model->atom_count; i++) {
        const int64_t row = engine->atoms[i].rank - first;
        if (row < 0 || row >= count) continue;
        if (field >= FIELD_ANCHOR) {
            const Anchor anchor = anchor_of(engine, i);
            export_exact_field(&engine->atoms[i], &anchor, field, (uint64_t *)values + 3 * row);
        } else {
            const Atom atom = synchronised(engine, i, engine->forces[i]);
            export_field(&atom, engine->forces[i], &engine->constants, field, (double *)values + 3 * row);
        }
    }
    return true;
}

static MdStatus get_status(const void *opaque) { return ((const Engine *)opaque)->status; }

const MdEngine PRECISION_NAME(md_cpu) = {
    .bytes_needed = bytes_needed,
    .create = create,
    .load = load,
    .advance = advance,
    .measure = measure,
    .read = read_field,
    .status = get_status,
    .destroy = destroy,
};
