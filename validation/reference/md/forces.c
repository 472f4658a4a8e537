// Gathering all forces. Each particle finds its own, so a pair or a bonded interaction is worked out once for each of
// its atoms.
#include "validation/reference/md/judge.h"
#include "validation/reference/md/many_body.h"

enum { BLOCK_SIZE = 32 };

void forces_allocate(System *system) {
    pairs_allocate(system);
    system->blocks = ARENA_NEW(&system->arena, Block, divide_up(system->count, BLOCK_SIZE));
    cell_index_allocate(system);
}

void add_sums(Sums *total, const Sums *part) {
    for (int term = 0; term < TERM_COUNT; term++) {
        total->energy[term] += part->energy[term];
        total->shifted_energy[term] += part->shifted_energy[term];
    }
    for (int k = 0; k < TENSOR_SIZE; k++) total->virial[k] += part->virial[k];
}

void add_sum_errors(SumErrors *total, const SumErrors *part) {
    for (int term = 0; term < TERM_COUNT; term++) {
        total->energy[term] += part->energy[term];
        total->shifted_energy[term] += part->shifted_energy[term];
    }
    total->virial += part->virial;
}

static void find_force(System *system, int64_t i, Tally *tally) {
    add_pairs(system, i, tally);
    add_interactions(system, i, tally);
    if (system->model.coulomb.charge) add_kspace_force(system, i, tally);
    for (int axis = 0; axis < 3; axis++) system->particles[i].force[axis] = tally->force[axis];
    if (system->judge && tally->error)
        system->judge->atoms[i].force = sqrt(tally->error->force_squares) + tally->error->force_jumps;
}

static bool fail_at_fault(const System *system, const Fault *fault, Error *error) {
    const int64_t first = system->particles[fault->atoms[0]].atom_index,
                  second = system->particles[fault->atoms[1]].atom_index;
    if (fault->bond) {
        const Interaction bond = {.atoms = {(uint32_t)first, (uint32_t)second}, .type = fault->bond->type};
        md_describe_broken_bond(system->md, &bond, fault->distance, system->step, error);
    } else {
        md_describe_close_pair(system->md, first, second, fault->distance, system->step, error);
    }
    return false;
}

static bool gather(System *system, void (*find)(System *system, int64_t i, Tally *tally), Error *error) {
    const int64_t block_count = divide_up(system->count, BLOCK_SIZE);
#pragma omp parallel for num_threads(system->threads) schedule(dynamic) if (system->count > 128)
    for (int64_t b = 0; b < block_count; b++) {
        Block block = {0};
        for (int64_t i = b * BLOCK_SIZE; i < min_int64(system->count, (b + 1) * BLOCK_SIZE); i++) {
            if (!system->particles[i].is_active) continue;
            TallyError errors = {0};
            Tally tally = {.error = system->judge ? &errors : NULL};
            find(system, i, &tally);
            add_sums(&block.sums, &tally.sums);
            if (tally.error) add_sum_errors(&block.errors, &errors.sums);
            if (!block.fault.has_happened) block.fault = tally.fault;
        }
        system->blocks[b] = block;
    }
    for (const Block *block = system->blocks; block < system->blocks + block_count; block++) {
        if (block->fault.has_happened) return fail_at_fault(system, &block->fault, error);
        add_sums(&system->sums, &block->sums);
        if (system->judge) add_sum_errors(&system->judge->sums, &block->errors);
    }
    return true;
}

static void spread_site_errors(System *system) {
    for (const Body *body = system->bodies; body < system->bodies + system->body_count && body->cluster; body++) {
        if (!body->cluster->has_site) continue;
        const double weight = body->cluster->site_weight;
        AtomError *atoms = system->judge->atoms, *site = &atoms[body->atoms[3]];
        for (int a = 0; a < 3; a++) atoms[body->atoms[a]].force += fabs(a == 0 ? 1 - 2 * weight : weight) * site->force;
        site->force = 0;
    }
}

static bool find_forces(System *system, void *context, Error *error) {
    (void)context;
    system->sums = (Sums){0};
    if (system->judge) system->judge->sums = (SumErrors){0};
    cell_index_fill(system);
    system->has_forces = (!system->model.coulomb.charge || sum_kspace(system, error)) &&
                         (system->model.pair_form != PAIR_EMBEDDED || gather(system, find_embedding, error)) &&
                         (!system->model.many_body || find_many_body_forces(system, error)) &&
                         gather(system, find_force, error);
    if (system->judge) spread_site_errors(system);
    spread_site_forces(system);
    add_outside_forces(system);
    return system->has_forces;
}

bool system_find_forces(System *system, Error *error) {
    return system->has_forces || system->has_stale_halo || in_force_box(system, find_forces, NULL, error);
}
