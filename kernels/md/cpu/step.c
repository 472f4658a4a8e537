// A step on the CPU. Where no atom waits for a total or for another atom's position, one pass finds a chunk's forces
// and moves its atoms while they are in cache.
#include "kernels/md/cpu/system.h"

void start_drive(Engine *engine, const MdState *state) {
    engine->drive = drive_of_state(state);
    resume_box_motion(&engine->drive, &engine->constants);
}

static ForceInputs force_inputs(const Engine *engine) {
    const Positions positions = {.words = engine->atoms->position,
                                 .atom_stride = sizeof(Atom) / sizeof(uint64_t),
                                 .axis_stride = 1,
                                 .place_of_atom = engine->place_of_atom};
    return (ForceInputs){.constants = &engine->constants,
                         .tables = &engine->tables,
                         .metric = &engine->drive.present.metric,
                         .atoms = engine->atoms,
                         .sites = engine->sites,
                         .positions = positions,
                         .embedding_slopes = engine->embedding_slopes};
}

static void embed_atoms(Engine *engine, const ForceInputs *inputs) {
    if (engine->constants.loop < LOOP_EMBEDDED) return;
#pragma omp parallel num_threads(engine->threads)
    {
#pragma omp for schedule(static)
        for (int64_t c = 0; c < engine->chunk_count; c++)
            engine->chunks[c].embedding_energy = engine->chunk_embedding(inputs, &engine->chunks[c].list);
#pragma omp for schedule(static)
        for (int64_t i = 0; i < (engine->constants.loop == LOOP_EMBEDDED ? engine->model->atom_count : 0); i++)
            memcpy(&engine->sites[i].kind, &engine->embedding_slopes[i], sizeof(FastReal));
    }
}

// Starts each chunk's totals afresh. `totals`, unless NULL, gains the mesh's.
static void store_forces(Engine *engine, double *totals) {
    const ForceInputs inputs = force_inputs(engine);
    embed_atoms(engine, &inputs);
    if (engine->mesh) mesh_solve(engine->mesh, engine->atoms, inputs.metric, totals);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        Chunk *chunk = &engine->chunks[c];
        const int64_t first = chunk->list.first_atom;
        memset(chunk->totals, 0, sizeof chunk->totals);
        chunk->totals[TOTAL_PAIR_ENERGY] = chunk->embedding_energy;
        engine->chunk_forces(&inputs, &chunk->list, engine->forces + first, totals ? chunk->totals : NULL);
        if (engine->mesh)
            mesh_add_forces(engine->mesh, engine->atoms + first, chunk->list.atom_count, inputs.metric,
                            engine->forces + first);
    }
    add_bonded_forces(engine, &inputs, totals);
}

POINTWISE void gather_body(const Engine *engine, int64_t index, int size, int64_t places[], Body *body) {
    UNROLLED for (int k = 0; k < size; k++) {
        places[k] = place_in_body(&engine->tables, engine->place_of_atom, index, k);
        body->atoms[k] = engine->atoms[places[k]];
        for (int axis = 0; axis < 3; axis++) body->force[k][axis] = (double)engine->forces[places[k]][axis];
    }
    synchronise_body(body, size, &engine->constants, &engine->tables, &engine->drive,
                     engine->status.is_half_step_behind);
}

#define FOR_EACH_BODY_OF_CHUNK(index, engine, c)                                                                       \
    for (int64_t index = (c) * CHUNK_ATOMS; index < min_int64(((c) + 1) * CHUNK_ATOMS, (engine)->tables.body_count);   \
         index++)

POINTWISE void total_body(const Engine *engine, int64_t index, int size, double totals[TOTAL_COUNT]) {
    Body body;
    int64_t places[WATER_ATOMS];
    gather_body(engine, index, size, places, &body);
    add_body_totals(&body, size, &engine->constants, totals);
}

// The atom with its velocity brought up to the present step.
POINTWISE Atom synchronised(const Engine *engine, int64_t i, const FastReal force[3]) {
    Atom atom = engine->atoms[i];
    if (engine->status.is_half_step_behind) half_kick(&atom, force, type_of(&engine->tables, &atom));
    return atom;
}

// Adds the chunks' totals, and the bodies', to `totals`.
static void sum_totals(Engine *engine, bool wants_only_kinetic, double totals[TOTAL_COUNT]) {
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        double sums[TOTAL_COUNT];
        memcpy(sums, engine->chunks[c].totals, sizeof sums);
        FOR_EACH_BODY_OF_CHUNK(index, engine, c) {
            if (wants_only_kinetic) {
                const Atom atom = synchronised(engine, index, engine->forces[index]);
                sums[TOTAL_KINETIC] += kinetic_energy(&atom, type_of(&engine->tables, &atom));
            } else if (index < engine->tables.water_count) {
                total_body(engine, index, WATER_ATOMS, sums);
            } else {
                total_body(engine, index, LONE_ATOM, sums);
            }
        }
        memcpy(engine->chunks[c].totals, sums, sizeof sums);
    }
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        for (int t = 0; t < TOTAL_COUNT; t++) totals[t] += engine->chunks[c].totals[t];
    }
}

void find_totals(Engine *engine, double totals[TOTAL_COUNT]) {
    memset(totals, 0, TOTAL_COUNT * sizeof *totals);
    store_forces(engine, totals);
    sum_totals(engine, false, totals);
}

// Returns whether the lists have gone stale, and lowers `runaway` to the index of any runaway atom.
static bool move_atoms(const Engine *engine, Chunk *chunk, FastReal (*forces)[3], uint32_t *runaway) {
    const MdConstants constants = engine->constants; // a copy that stores to the atoms cannot alias
    const Real factor = engine->drive.nose_hoover_factor;
    bool is_stale = false;
    double work = 0;
    for (int k = 0; k < chunk->list.atom_count; k++) {
        const int64_t i = chunk->list.first_atom + k;
        Atom atom = synchronised(engine, i, forces[k]);
        const TypeTerms *type = type_of(&engine->tables, &atom);
        work += apply_thermostat(&atom, type, &constants, engine->status.step, factor);
        half_kick(&atom, forces[k], type);
        const Anchor anchor = anchor_of(engine, i);
        const Drift outcome = drift(&atom, &anchor, &constants, engine->images);
        if (outcome == DRIFT_RUNAWAY && atom.index < *runaway) *runaway = atom.index;
        is_stale |= outcome == DRIFT_STALE;
        engine->atoms[i] = atom;
        engine->next_sites[i] = site_of(&atom, &constants);
    }
    chunk->work = work;
    return is_stale;
}

POINTWISE bool step_body(const Engine *engine, int64_t index, int size, double *work, uint32_t *runaway) {
    Body body;
    int64_t places[WATER_ATOMS];
    Anchor anchors[WATER_ATOMS];
    gather_body(engine, index, size, places, &body);
    for (int k = 0; k < size; k++) anchors[k] = anchor_of(engine, places[k]);
    const Drift outcome = move_body(&body, size, anchors, &engine->constants, &engine->tables, &engine->drive,
                                    engine->status.step, engine->images, work);
    if (outcome == DRIFT_RUNAWAY && body.atoms[0].index < *runaway) *runaway = body.atoms[0].index;
    for (int k = 0; k < size; k++) {
        engine->atoms[places[k]] = body.atoms[k];
        engine->next_sites[places[k]] = site_of(&body.atoms[k], &engine->constants);
    }
    return outcome == DRIFT_STALE;
}

// Like move_atoms.
static bool move_bodies(const Engine *engine, int64_t c, uint32_t *runaway) {
    bool is_stale = false;
    double work = 0;
    FOR_EACH_BODY_OF_CHUNK(index, engine, c) {
        is_stale |= index < engine->tables.water_count ? step_body(engine, index, WATER_ATOMS, &work, runaway)
                                                       : step_body(engine, index, LONE_ATOM, &work, runaway);
    }
    engine->chunks[c].work = work;
    return is_stale;
}

static void prepare_moves(Engine *engine) {
    const MdConstants *constants = &engine->constants;
    MdStatus *status = &engine->status;
    double totals[TOTAL_COUNT] = {0};
    store_forces(engine, constants->barostat.is_on ? totals : NULL);
    if (!needs_steering(constants)) return;
    sum_totals(engine, !constants->moves_bodies, totals);
    status->has_outgrown_box = steer(&engine->drive, constants, totals, status->step, status->is_half_step_behind);
}

void take_step(Engine *engine) {
    const MdConstants *constants = &engine->constants;
    const ForceInputs inputs = force_inputs(engine);
    const bool is_one_pass =
        !needs_steering(constants) && !constants->moves_bodies && !engine->mesh && !engine->tables.bonded;
    if (is_one_pass) {
        embed_atoms(engine, &inputs);
    } else {
        prepare_moves(engine);
    }
    bool is_stale = false;
    uint32_t runaway = NO_ATOM;
#pragma omp parallel for num_threads(engine->threads) schedule(static) reduction(| : is_stale) reduction(min : runaway)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        Chunk *chunk = &engine->chunks[c];
        FastReal fresh[CHUNK_ATOMS][3], (*forces)[3] = is_one_pass ? fresh : engine->forces + chunk->list.first_atom;
        if (is_one_pass) engine->chunk_forces(&inputs, &chunk->list, forces, NULL);
        is_stale |=
            constants->moves_bodies ? move_bodies(engine, c, &runaway) : move_atoms(engine, chunk, forces, &runaway);
    }
    for (int64_t c = 0; constants->thermostat.kind == THERMOSTAT_LANGEVIN && c < engine->chunk_count; c++)
        engine->drive.thermostat.work += engine->chunks[c].work;
    engine->drive.present = engine->drive.next;
    Site *old_sites = engine->sites;
    engine->sites = engine->next_sites;
    engine->next_sites = old_sites;
    engine->is_stale = is_stale;
    engine->is_measured = false;
    engine->status.runaway = runaway;
    engine->status.is_half_step_behind = true;
    engine->status.step++;
}

POINTWISE void export_body(const Engine *engine, int64_t index, int size, MdField field, int64_t first, int64_t count,
                           double *values) {
    Body body;
    int64_t places[WATER_ATOMS];
    gather_body(engine, index, size, places, &body);
    export_rows_of_body(&body, size, &engine->constants, &engine->drive, field, first, count, values);
}

void export_synchronised(const Engine *engine, MdField field, int64_t first, int64_t count, double *values) {
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t index = 0; index < engine->tables.body_count; index++) {
        if (index < engine->tables.water_count) {
            export_body(engine, index, WATER_ATOMS, field, first, count, values);
        } else if (engine->tables.bodies || is_in_rows(&engine->atoms[index], first, count)) {
            export_body(engine, index, LONE_ATOM, field, first, count, values);
        }
    }
}
