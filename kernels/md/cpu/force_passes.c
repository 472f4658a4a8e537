// The order in which a team of threads works out the forces. Spreading gives each thread a fixed share. Blocks of pairs
// and then the smaller tiles of bonded terms are handed out as threads come free, which evens out the work.
#include "kernels/md/cpu/system.h"

#include <omp.h>

static ForceInputs force_inputs(const Engine *engine) {
    const Positions positions = {.words = engine->atoms->position,
                                 .atom_stride = sizeof(Atom) / sizeof(uint64_t),
                                 .axis_stride = 1,
                                 .place_of_atom = engine->place_of_atom};
    return (ForceInputs){.constants = &engine->constants,
                         .tables = &engine->tables,
                         .metric = &engine->drive.present.metric,
                         .sites = engine->sites,
                         .strengths = engine->strengths,
                         .positions = positions,
                         .anchors = &engine->anchors,
                         .layout = &engine->layout,
                         .bonded_forces = engine->bonded_forces,
                         .slots = engine->slots};
}

// Each share_* function is for every thread of the team to call. Only share_embedding ends with a barrier.
static void share_blocks(Engine *engine, const ForceInputs *inputs, PairPass pass, bool wants_totals) {
    Site *copy = engine->scratch[omp_get_thread_num()].copy;
#pragma omp for schedule(dynamic) nowait
    for (int64_t b = 0; b < engine->layout.block_count; b++) {
        BlockState *state = &engine->blocks[b];
        engine->block_pairs(inputs, pass, &engine->layout.blocks[b], &state->list, copy,
                            wants_totals ? state->totals : NULL);
    }
}

static void share_embedding(Engine *engine, const ForceInputs *inputs) {
    share_blocks(engine, inputs, PASS_DENSITIES, false);
#pragma omp barrier
#pragma omp for schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) {
        engine->chunks[c].embedding_energy = engine->embed_atoms(
            inputs, c * CHUNK_ATOMS, atoms_in_chunk(c, engine->model->atom_count), engine->strengths);
    }
}

static void share_spreading(Engine *engine) {
#pragma omp for schedule(static)
    for (int64_t c = 0; c < engine->chunk_count; c++) mesh_locate(engine->mesh, c, engine->atoms, engine->strengths);
    mesh_spread(engine->mesh);
}

// A protein's tiles are slower than those of its water, and come first.
static void share_tiles(Engine *engine, const ForceInputs *inputs, bool wants_totals) {
#pragma omp for schedule(dynamic) nowait
    for (int64_t t = 0; t < engine->tables.bonded_count; t++)
        engine->tile_forces(inputs, &engine->tables.bonded[t], engine->bonded_forces,
                            wants_totals ? engine->tile_totals[t] : NULL);
}

static void add_totals(const Engine *engine, double totals[TOTAL_COUNT]) {
    for (int64_t c = 0; c < engine->chunk_count; c++) totals[TOTAL_PAIR_ENERGY] += engine->chunks[c].embedding_energy;
    for (int64_t b = 0; b < engine->layout.block_count; b++) {
        for (int k = 0; k < PAIR_TOTAL_COUNT; k++) totals[k] += engine->blocks[b].totals[k];
    }
    for (int64_t t = 0; t < engine->tables.bonded_count; t++) {
        for (int k = 0; k < BONDED_TOTAL_COUNT; k++) totals[k] += engine->tile_totals[t][k];
    }
    if (engine->mesh) mesh_add_totals(engine->mesh, totals);
}

void store_forces(Engine *engine, double *totals) {
    if (engine->many_body) {
        const SiteInputs sites = {.sites = engine->sites, .site_scale = engine->drive.present.metric.site_scale};
        many_body_forces(engine->many_body, &sites, engine->forces, totals);
        return;
    }
    const ForceInputs inputs = force_inputs(engine);
    Mesh *mesh = engine->mesh;
#pragma omp parallel num_threads(engine->threads)
    {
        if (engine->constants.loop >= LOOP_EMBEDDED) share_embedding(engine, &inputs);
        if (mesh) share_spreading(engine);
        share_blocks(engine, &inputs, PASS_FORCES, totals);
        if (engine->tables.bonded) share_tiles(engine, &inputs, totals);
#pragma omp barrier
        if (mesh) {
            mesh_convolve(mesh, inputs.metric, totals);
#pragma omp barrier
            mesh_transform_back(mesh, inputs.metric);
#pragma omp barrier
        }
#pragma omp for schedule(static) nowait
        for (int64_t c = 0; c < engine->chunk_count; c++) {
            engine->collect_forces(&inputs, c * CHUNK_ATOMS, atoms_in_chunk(c, engine->model->atom_count),
                                   engine->forces);
            if (mesh) mesh_add_forces(mesh, c, inputs.metric, engine->forces);
        }
    }
    if (totals) add_totals(engine, totals);
}
