// A step on the CPU: the forces, any sums that steer it, and then the move.
#include "kernels/md/cpu/system.h"

#include "kernels/md/constraints/body_totals.h"

void start_drive(Engine *engine, const MdState *state) {
    engine->drive = drive_of_state(state);
    resume_box_motion(&engine->drive, &engine->constants, state->step);
}

POINTWISE Phase present_phase(const Engine *engine) {
    return phase_at(&engine->constants, engine->status.step, engine->status.is_half_step_behind);
}

// Without a table of bodies, a body's index is its atom's place.
POINTWISE void gather_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, int64_t places[],
                           Body *body) {
    if (form == LONE_ATOM && !engine->tables.bodies) {
        places[0] = index;
        make_lone_body(body, &engine->tables, &engine->atoms[index], engine->forces[index]);
    } else {
        const BodyTerms *terms = &engine->tables.bodies[index];
        describe_body(body, form, terms);
        FOR_EACH_MEMBER(k, body, form) {
            places[k] = engine->place_of_atom[terms->atoms[k]];
            body->atoms[k] = engine->atoms[places[k]];
            FOR_EACH_AXIS body->force[k][axis] = engine->forces[places[k]][axis];
        }
    }
    meet_surroundings(body, form, &engine->tables);
    catch_up(body, form, &engine->constants, &engine->drive, phase);
}

// A chunk has the bodies whose first atoms it has, so that a thread mostly moves atoms that are in its own cache.
typedef struct {
    int count;
    uint32_t index[CHUNK_ATOMS];
} ChunkBodies;

static void list_bodies(const Engine *engine, int64_t c, ChunkBodies *bodies) {
    const int64_t first = c * CHUNK_ATOMS, end = first + atoms_in_chunk(c, engine->model->atom_count);
    const bool has_copies = engine->constants.own_share < 1;
    int count = 0;
    for (int64_t place = first; place < end; place++) {
        const uint32_t index = engine->body_at_place ? engine->body_at_place[place] : (uint32_t)place;
        bodies->index[count] = index;
        count += index != NO_BODY && !(has_copies && is_copy(&engine->constants, engine->atoms[place].index));
    }
    bodies->count = count;
    for (int k = 0; engine->tables.bodies && k < count; k++)
        __builtin_prefetch(&engine->tables.bodies[bodies->index[k]]);
}

// A body's other atoms lie in other rows, where a processor would not think to look.
enum { PREFETCH_BODIES = 3 };

POINTWISE void prefetch_members(const Engine *engine, const ChunkBodies *bodies, int n) {
    if (!engine->tables.bodies || n >= bodies->count) return;
    const BodyTerms *terms = &engine->tables.bodies[bodies->index[n]];
    for (int k = 1; k < terms->member_count; k++) {
        const uint32_t place = engine->place_of_atom[terms->atoms[k]];
        __builtin_prefetch(&engine->atoms[place]);
        __builtin_prefetch(&engine->atoms[place].kind);
        __builtin_prefetch(&engine->forces[place]);
        __builtin_prefetch(&engine->sites[place]);
        FOR_EACH_AXIS __builtin_prefetch(&engine->anchors.fraction[axis][place]);
    }
}

// Runs the statement for each body of chunk c, with its `index` and its `form`, which is a constant there.
#define FOR_EACH_BODY_OF_CHUNK(engine, c, statement)                                                                   \
    ChunkBodies bodies;                                                                                                \
    list_bodies(engine, c, &bodies);                                                                                   \
    for (int n = 0; n < bodies.count; n++) {                                                                           \
        const int64_t index = bodies.index[n];                                                                         \
        prefetch_members(engine, &bodies, n + PREFETCH_BODIES);                                                        \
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
    gather_body(engine, phase, index, form, places, &body);
    add_body_totals(&body, form, &engine->constants, &engine->tables, totals);
}

// Adds the bodies' totals to `totals`.
static void sum_totals(Engine *engine, double totals[TOTAL_COUNT]) {
    const Phase phase = present_phase(engine);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        double sums[TOTAL_COUNT] = {0};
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

POINTWISE void sum_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, double sums[SUM_COUNT]) {
    Body body;
    int64_t places[MAX_CLUSTER_ATOMS];
    FastReal own[STEERING_SUM_COUNT] = {0};
    gather_body(engine, phase, index, form, places, &body);
    add_steering_sums(&body, form, &engine->constants, own);
    for (int k = 0; k < STEERING_SUM_COUNT; k++) sums[k] += (double)own[k];
    const int bath = bath_of(&body);
    if (bath != NO_BATH) sums[SUM_OF_BATH + bath] += (double)kinetic_in_bath(&body, form, bath);
}

// Stores the forces too.
static void steer_dynamics(Engine *engine, Phase phase) {
    double totals[TOTAL_COUNT] = {0}, sums[SUM_COUNT] = {0};
    store_forces(engine, engine->constants.barostat.is_on ? totals : NULL);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        double own[SUM_COUNT] = {0};
        FOR_EACH_BODY_OF_CHUNK(engine, c, sum_body(engine, phase, index, form, own))
        memcpy(engine->chunks[c].totals, own, sizeof own);
    }
    FOR_EACH_AXIS sums[SUM_STRESS + axis] = engine->constants.own_share * totals[TOTAL_VIRIAL_TENSOR + axis];
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        for (int k = 0; k < SUM_COUNT; k++) sums[k] += engine->chunks[c].totals[k];
    }
    steer(&engine->drive, &engine->constants, engine->tables.outside, sums, phase);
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
    double work, bath_work[MD_MAX_BATHS];
} Outcome;

POINTWISE void note_drift(Outcome *outcome, Drift drift, uint32_t atom_index) {
    if (drift >= DRIFT_RUNAWAY && atom_index < outcome->runaway) outcome->runaway = atom_index;
    outcome->is_stale |= drift == DRIFT_STALE;
}

static Outcome move_atoms(const Engine *engine, int64_t c) {
    const MdConstants constants = engine->constants; // a copy that stores to the atoms cannot alias
    Outcome outcome = {.runaway = NO_ATOM};
    for (int64_t i = c * CHUNK_ATOMS, end = i + atoms_in_chunk(c, engine->model->atom_count); i < end; i++) {
        Atom atom = engine->atoms[i];
        const TypeTerms *type = type_of(&engine->tables, &atom);
        if (engine->status.is_half_step_behind) half_kick(&atom, engine->forces[i], type);
        half_kick(&atom, engine->forces[i], type);
        const Anchor anchor = anchor_of(engine, i);
        note_drift(&outcome, drift(&atom, &anchor, &constants, engine->images), atom.index);
        engine->atoms[i] = atom;
        engine->sites[i] = site_of(&atom, &constants);
    }
    return outcome;
}

POINTWISE void step_body(const Engine *engine, Phase phase, int64_t index, BodyForm form, Outcome *outcome) {
    Body body;
    int64_t places[MAX_CLUSTER_ATOMS] = {0};
    Anchor anchors[MAX_CLUSTER_ATOMS] = {{{0}}};
    StepWork work = {0};
    gather_body(engine, phase, index, form, places, &body);
    FOR_EACH_MEMBER(k, &body, form) anchors[k] = anchor_of(engine, places[k]);
    const Drift drift =
        move_body(&body, form, anchors, &engine->constants, &engine->drive, phase, engine->images, &work);
    note_drift(outcome, drift, body.atoms[0].index);
    outcome->work += (double)(work.stirring + work.driving);
    const int bath = bath_of(&body);
    if (bath != NO_BATH) outcome->bath_work[bath] += (double)work.stirring;
    FOR_EACH_MEMBER(k, &body, form) {
        engine->atoms[places[k]] = body.atoms[k];
        engine->sites[places[k]] = site_of(&body.atoms[k], &engine->constants);
    }
}

static Outcome move_bodies(const Engine *engine, Phase phase, int64_t c) {
    Outcome outcome = {.runaway = NO_ATOM};
    FOR_EACH_BODY_OF_CHUNK(engine, c, step_body(engine, phase, index, form, &outcome))
    return outcome;
}

static Outcome move_all(Engine *engine, Phase phase) {
    bool is_stale = false;
    uint32_t runaway = NO_ATOM;
#pragma omp parallel for num_threads(engine->threads) schedule(static) reduction(| : is_stale) reduction(min : runaway)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        const Outcome own = engine->constants.moves_bodies ? move_bodies(engine, phase, c) : move_atoms(engine, c);
        is_stale |= own.is_stale;
        runaway = own.runaway < runaway ? own.runaway : runaway;
        engine->chunks[c].work = own.work;
        memcpy(engine->chunks[c].bath_work, own.bath_work, sizeof own.bath_work);
    }
    Outcome outcome = {.is_stale = is_stale, .runaway = runaway};
    for (int64_t c = 0; engine->constants.sums_work && c < engine->chunk_count; c++) {
        outcome.work += engine->chunks[c].work;
        for (int b = 0; b < MD_MAX_BATHS; b++) outcome.bath_work[b] += engine->chunks[c].bath_work[b];
    }
    return outcome;
}

static void move_copies(Engine *engine) {
    const MdConstants *constants = &engine->constants;
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t i = 0; i < engine->model->atom_count; i++) {
        Atom *atom = &engine->atoms[i];
        if (!is_copy(constants, atom->index)) continue;
        const Atom *original = &engine->atoms[engine->place_of_atom[original_of(constants, atom->index)]];
        memcpy(atom->position, original->position, sizeof atom->position);
        offset_copy(atom, constants);
        engine->sites[i] = site_of(atom, constants);
    }
}

void take_step(Engine *engine) {
    const MdConstants *constants = &engine->constants;
    const Phase phase = present_phase(engine);
    if (constants->minimiser.is_on) {
        steer_descent(engine);
    } else if (phase.is_steered) {
        steer_dynamics(engine, phase);
    } else {
        store_forces(engine, NULL);
    }
    const Outcome outcome = move_all(engine, phase);
    if (constants->own_share < 1) move_copies(engine);
    for (int b = 0; b < MD_MAX_BATHS; b++) engine->drive.baths[b].work += outcome.bath_work[b];
    engine->status.has_outgrown_box = conclude_step(&engine->drive, constants, phase, outcome.work);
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
    gather_body(engine, phase, index, form, places, &body);
    export_rows_of_body(&body, form, &engine->constants, &engine->drive, field, first, count, values);
}

void export_synchronised(const Engine *engine, MdField field, int64_t first, int64_t count, double *values) {
    const Phase phase = present_phase(engine);
#pragma omp parallel for num_threads(engine->threads) schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        FOR_EACH_BODY_OF_CHUNK(engine, c, export_body(engine, phase, index, form, field, first, count, values))
    }
}
