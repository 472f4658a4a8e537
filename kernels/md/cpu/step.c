// A step on the CPU. Where no atom waits for a total or for another atom's position, one pass finds a chunk's forces
// and moves its atoms while they are in cache.
#include "kernels/md/cpu/system.h"

#include "kernels/md/constraints/body_totals.h"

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

POINTWISE Phase present_phase(const Engine *engine) {
    return phase_at(&engine->constants, engine->status.step, engine->status.is_half_step_behind);
}

// `forces` starts at the atom in place `first`. Without a table of bodies, a body's index is its atom's place.
POINTWISE void gather_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, FastReal (*forces)[3],
                           int64_t first, int64_t places[], Body *body) {
    if (form == LONE_ATOM && !engine->tables.bodies) {
        places[0] = index;
        make_lone_body(body, &engine->tables, &engine->atoms[index], forces[index - first]);
    } else {
        const BodyTerms *terms = &engine->tables.bodies[index];
        describe_body(body, form, terms);
        FOR_EACH_MEMBER (k, body, form) {
            places[k] = engine->place_of_atom[terms->atoms[k]];
            body->atoms[k] = engine->atoms[places[k]];
            FOR_EACH_AXIS body->force[k][axis] = forces[places[k] - first][axis];
        }
    }
    catch_up(body, form, &engine->constants, &engine->drive, phase);
}

// The bodies are shared evenly among the chunks. Without a table of bodies, each chunk has its own atoms.
static int64_t first_body_of(const Engine *engine, int64_t c) {
    const int64_t count = engine->tables.body_count;
    return engine->tables.bodies ? c * count / engine->chunk_count : min_int64(c * CHUNK_ATOMS, count);
}

// Runs the statement for each body of chunk c, with its `index` and its `form`, which is a constant there.
#define FOR_EACH_BODY_OF_CHUNK(engine, c, statement)                                                                   \
    for (int64_t index = first_body_of(engine, c), end = first_body_of(engine, (c) + 1); index < end; index++) {       \
        const BodyForm own_form = form_of_body(&(engine)->tables, index);                                              \
        if (own_form == LONE_ATOM) {                                                                                   \
            const BodyForm form = LONE_ATOM;                                                                           \
            statement;                                                                                                 \
        } else if (own_form == WATER) {                                                                                \
            const BodyForm form = WATER;                                                                               \
            statement;                                                                                                 \
        } else {                                                                                                       \
            const BodyForm form = STAR;                                                                                \
            statement;                                                                                                 \
        }                                                                                                              \
    }

POINTWISE void total_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, double totals[TOTAL_COUNT]) {
    Body body;
    int64_t places[MAX_CLUSTER_ATOMS];
    gather_body(engine, phase, index, form, engine->forces, 0, places, &body);
    add_body_totals(&body, form, &engine->constants, &engine->tables, totals);
}

// Adds the chunks' totals, and the bodies', to `totals`.
static void sum_totals(Engine *engine, double totals[TOTAL_COUNT]) {
    const Phase phase = present_phase(engine);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        double sums[TOTAL_COUNT];
        memcpy(sums, engine->chunks[c].totals, sizeof sums);
        FOR_EACH_BODY_OF_CHUNK(engine, c, total_body(engine, phase, index, form, sums))
        memcpy(engine->chunks[c].totals, sums, sizeof sums);
    }
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        for (int t = 0; t < TOTAL_COUNT; t++) totals[t] += engine->chunks[c].totals[t];
    }
}

void find_totals(Engine *engine, double totals[TOTAL_COUNT]) {
    memset(totals, 0, TOTAL_COUNT * sizeof *totals);
    store_forces(engine, totals);
    sum_totals(engine, totals);
}

POINTWISE void sum_body(const Engine *engine, Phase phase, int64_t index, BodyForm form,
                        double sums[STEERING_SUM_COUNT]) {
    Body body;
    int64_t places[MAX_CLUSTER_ATOMS];
    FastReal own[STEERING_SUM_COUNT] = {0};
    gather_body(engine, phase, index, form, engine->forces, 0, places, &body);
    add_steering_sums(&body, form, &engine->constants, own);
    for (int k = 0; k < STEERING_SUM_COUNT; k++) sums[k] += (double)own[k];
}

// Stores the forces too.
static void steer_dynamics(Engine *engine, Phase phase) {
    double totals[TOTAL_COUNT] = {0}, sums[STEERING_SUM_COUNT] = {0};
    store_forces(engine, engine->constants.barostat.is_on ? totals : NULL);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        double own[STEERING_SUM_COUNT] = {0};
        memcpy(own + SUM_STRESS, engine->chunks[c].totals + TOTAL_VIRIAL_TENSOR, 3 * sizeof *own);
        FOR_EACH_BODY_OF_CHUNK(engine, c, sum_body(engine, phase, index, form, own))
        memcpy(engine->chunks[c].totals, own, sizeof own);
    }
    memcpy(sums + SUM_STRESS, totals + TOTAL_VIRIAL_TENSOR, 3 * sizeof *sums);
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        for (int k = 0; k < STEERING_SUM_COUNT; k++) sums[k] += engine->chunks[c].totals[k];
    }
    steer(&engine->drive, &engine->constants, sums, phase);
}

// Stores the forces too.
static void steer_descent(Engine *engine) {
    double totals[TOTAL_COUNT] = {0};
    store_forces(engine, NULL);
    sum_totals(engine, totals);
    steer_minimiser(&engine->drive, &engine->constants, totals);
}

// What came of moving some atoms.
typedef struct {
    bool is_stale;
    uint32_t runaway; // the lowest index of a runaway atom, or NO_ATOM
    double work;
} Outcome;

POINTWISE void note_drift(Outcome *outcome, Drift drift, uint32_t atom_index) {
    if (drift == DRIFT_RUNAWAY && atom_index < outcome->runaway) outcome->runaway = atom_index;
    outcome->is_stale |= drift == DRIFT_STALE;
}

// `forces` starts at the chunk's first atom.
static Outcome move_atoms(const Engine *engine, const ChunkList *list, FastReal (*forces)[3]) {
    const MdConstants constants = engine->constants; // a copy that stores to the atoms cannot alias
    Outcome outcome = {.runaway = NO_ATOM};
    for (int k = 0; k < list->atom_count; k++) {
        const int64_t i = list->first_atom + k;
        Atom atom = engine->atoms[i];
        const TypeTerms *type = type_of(&engine->tables, &atom);
        if (engine->status.is_half_step_behind) half_kick(&atom, forces[k], type);
        half_kick(&atom, forces[k], type);
        const Anchor anchor = anchor_of(engine, i);
        note_drift(&outcome, drift(&atom, &anchor, &constants, engine->images), atom.index);
        engine->atoms[i] = atom;
        engine->next_sites[i] = site_of(&atom, &constants);
    }
    return outcome;
}

POINTWISE void step_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, FastReal (*forces)[3],
                         int64_t first, Outcome *outcome) {
    Body body;
    int64_t places[MAX_CLUSTER_ATOMS] = {0};
    Anchor anchors[MAX_CLUSTER_ATOMS] = {{{0}}};
    FastReal work = 0;
    gather_body(engine, phase, index, form, forces, first, places, &body);
    FOR_EACH_MEMBER (k, &body, form)
        anchors[k] = anchor_of(engine, places[k]);
    const Drift drift =
        move_body(&body, form, anchors, &engine->constants, &engine->drive, phase, engine->images, &work);
    note_drift(outcome, drift, body.atoms[0].index);
    outcome->work += (double)work;
    FOR_EACH_MEMBER (k, &body, form) {
        engine->atoms[places[k]] = body.atoms[k];
        engine->next_sites[places[k]] = site_of(&body.atoms[k], &engine->constants);
    }
}

// `forces` starts at the atom in place `first`.
static Outcome move_bodies(const Engine *engine, Phase phase, int64_t c, FastReal (*forces)[3], int64_t first) {
    Outcome outcome = {.runaway = NO_ATOM};
    FOR_EACH_BODY_OF_CHUNK(engine, c, step_body(engine, phase, index, form, forces, first, &outcome))
    return outcome;
}

// Moves the atoms, with forces that are stored already unless it is `one_pass`.
static Outcome move_all(Engine *engine, Phase phase, bool is_one_pass) {
    const ForceInputs inputs = force_inputs(engine);
    if (is_one_pass) embed_atoms(engine, &inputs);
    bool is_stale = false;
    uint32_t runaway = NO_ATOM;
#pragma omp parallel for num_threads(engine->threads) schedule(static) reduction(| : is_stale) reduction(min : runaway)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        Chunk *chunk = &engine->chunks[c];
        FastReal fresh[CHUNK_ATOMS][3], (*forces)[3] = is_one_pass ? fresh : engine->forces;
        const int64_t first = is_one_pass ? chunk->list.first_atom : 0;
        if (is_one_pass) engine->chunk_forces(&inputs, &chunk->list, forces, NULL);
        const Outcome own = engine->constants.moves_bodies
                                ? move_bodies(engine, phase, c, forces, first)
                                : move_atoms(engine, &chunk->list, forces + (chunk->list.first_atom - first));
        is_stale |= own.is_stale;
        runaway = own.runaway < runaway ? own.runaway : runaway;
        chunk->work = own.work;
    }
    Outcome outcome = {.is_stale = is_stale, .runaway = runaway};
    for (int64_t c = 0; engine->constants.thermostat.kind == THERMOSTAT_LANGEVIN && c < engine->chunk_count; c++)
        outcome.work += engine->chunks[c].work;
    return outcome;
}

void take_step(Engine *engine) {
    const MdConstants *constants = &engine->constants;
    const Phase phase = present_phase(engine);
    const bool is_one_pass = !phase.is_steered && !constants->minimiser.is_on && !engine->tables.bodies &&
                             !engine->mesh && !engine->tables.bonded;
    if (constants->minimiser.is_on) {
        steer_descent(engine);
    } else if (phase.is_steered) {
        steer_dynamics(engine, phase);
    } else if (!is_one_pass) {
        store_forces(engine, NULL);
    }
    const Outcome outcome = move_all(engine, phase, is_one_pass);
    engine->status.has_outgrown_box = conclude_step(&engine->drive, constants, phase, outcome.work);

    Site *old_sites = engine->sites;
    engine->sites = engine->next_sites;
    engine->next_sites = old_sites;
    engine->is_stale = outcome.is_stale;
    engine->is_measured = false;
    engine->status.runaway = outcome.runaway;
    engine->status.is_half_step_behind = true;
    engine->status.step++;
}

POINTWISE void export_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, MdField field,
                           int64_t first, int64_t count, double *values) {
    if (!engine->tables.bodies && !is_in_rows(&engine->atoms[index], first, count)) return;
    Body body;
    int64_t places[MAX_CLUSTER_ATOMS];
    gather_body(engine, phase, index, form, engine->forces, 0, places, &body);
    export_rows_of_body(&body, form, &engine->constants, &engine->drive, field, first, count, values);
}

void export_synchronised(const Engine *engine, MdField field, int64_t first, int64_t count, double *values) {
    const Phase phase = present_phase(engine);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++)
        FOR_EACH_BODY_OF_CHUNK(engine, c, export_body(engine, phase, index, form, field, first, count, values))
}
