// The seeds that a deck leaves open. Two runs that feel the same Langevin noise fall into one trajectory, however they
// start. So each stage's numbers come from a checksum of all that leads up to it: the start, the forces and the
// protocol so far. Its own length, the precision, the tuning and the analysis have no part in that.
#include "solvers/md/parts.h"

#include "kernels/md/many_body/potential.h"
#include "kernels/runtime/philox.h"
#include "solvers/io/checksum.h"
#include "solvers/md/protocol/thermostats.h"
#include <inttypes.h>
#include <string.h>

// `values` is an array of doubles, or of structs of them, and may be NULL. They are rounded to single precision, so
// that the last bits of a machine's mathematical functions do not count.
static void add_reals(Checksum *history, const void *values, int64_t count, size_t size) {
    enum { BATCH = 512 };
    const int64_t total = values ? count * (int64_t)(size / sizeof(double)) : 0;
    for (int64_t first = 0; first < total; first += BATCH) {
        const int64_t length = min_int64(BATCH, total - first);
        double exact[BATCH];
        float rounded[BATCH];
        memcpy(exact, (const double *)values + first, (size_t)length * sizeof *exact);
        for (int64_t k = 0; k < length; k++) rounded[k] = (float)exact[k];
        checksum_add(history, rounded, length, sizeof *rounded);
    }
}

static void add_integer(Checksum *history, int64_t value) { checksum_add(history, &value, 1, sizeof value); }

static void add_curve(Checksum *history, const Curve *curve) {
    add_reals(history, curve->value, curve->knots, sizeof *curve->value);
}

static void add_forces(Checksum *history, const MdProblem *md) {
    const MdModel *model = &md->model;
    const Topology *topology = &model->topology;
    const int pair_count = model->type_count * model->type_count;
    add_reals(history, model->pairs, pair_count, sizeof *model->pairs);
    add_reals(history, md->formula.values, (int64_t)pair_count * md->formula.value_count, sizeof(double));
    // Curves that are drawn from a formula follow the precision.
    for (int k = 0; model->curves && !md->formula.values && k < pair_count; k++)
        add_curve(history, &model->curves[k].curve);
    for (int k = 0; model->embeddings && k < model->type_count; k++) {
        add_curve(history, &model->embeddings[k].energy);
        for (int receiver = 0; receiver < (model->embeddings[k].densities ? model->type_count : 1); receiver++)
            add_curve(history, md_density_curve(&model->embeddings[k], receiver));
    }
    if (model->many_body) add_reals(history, model->many_body->numbers, model->many_body->number_count, sizeof(double));
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        const InteractionList *list = &topology->bonded[term];
        // Decks from before there were dihedrals may have types of them that nothing uses, and keep their seeds.
        if (term > BONDED_ANGLE && list->count == 0) continue;
        add_reals(history, list->parameters, (int64_t)list->type_count * bonded_parameter_count(term), sizeof(double));
    }
    add_reals(history, topology->pair_weight, 3, sizeof(double));
    add_reals(history, topology->coulomb_weight, 3, sizeof(double));
    add_reals(history, model->coulomb.charge, model->atom_count, sizeof(double));
    const double others[] = {model->cutoff, model->shifts_force, md->has_tail, (double)topology->water_count};
    add_reals(history, others, 1, sizeof others);
    if (model->lj_switch.kind != SWITCH_NONE)
        add_reals(history, (double[]){model->lj_switch.kind, model->lj_switch.from}, 2, sizeof(double));
}

static Checksum checksum_of_start(const MdProblem *md) {
    const Atoms *atoms = &md->atoms;
    Checksum history = {{0}};
    add_reals(&history, atoms->box.edges, TRIANGLE_SIZE, sizeof(double));
    add_reals(&history, atoms->position, 3 * atoms->count, sizeof(double));
    add_reals(&history, atoms->velocity, 3 * atoms->count, sizeof(double));
    add_reals(&history, atoms->mass, atoms->type_count, sizeof(double));
    add_reals(&history, atoms->own_mass, atoms->count, sizeof(double));
    checksum_add(&history, atoms->type, atoms->count, sizeof *atoms->type);
    return history;
}

static void add_surroundings(Checksum *history, const Surroundings *surroundings) {
    for (const Wall *wall = surroundings->walls; wall < surroundings->walls + surroundings->wall_count; wall++)
        add_reals(history, (double[]){wall->position, wall->epsilon, wall->sigma}, 3, sizeof(double));
    for (int k = 0; k < surroundings->force_count; k++)
        add_reals(history, surroundings->forces[k].vector, 3, sizeof(double));
    for (int k = 0; k < surroundings->held_group_count; k++)
        add_reals(history, surroundings->held_groups[k].vector, 3, sizeof(double));
    for (int b = 0; b < surroundings->bath_count; b++) {
        const Thermostat *own = &surroundings->baths[b].thermostat;
        add_reals(history, (double[]){own->kind, own->thermal_energy, own->end_thermal_energy, own->damping}, 4,
                  sizeof(double));
    }
}

static void add_protocol(Checksum *history, const MdStage *stage) {
    const Thermostat *thermostat = &stage->thermostat;
    const Barostat *barostat = &stage->barostat;
    const double numbers[] = {stage->dt,
                              stage->start_thermal_energy,
                              thermostat->kind,
                              thermostat->thermal_energy,
                              thermostat->end_thermal_energy,
                              thermostat->damping,
                              barostat->damping,
                              barostat->coupling,
                              stage->minimiser.force_tolerance,
                              stage->minimiser.longest_move};
    add_reals(history, numbers, 1, sizeof numbers);
    add_reals(history, barostat->pressure, 3, sizeof(double));
    checksum_add(history, barostat->moves, 3, sizeof(bool));
    add_integer(history, stage->first_step);
    if (stage->deformation.is_on) add_reals(history, stage->deformation.rate, TRIANGLE_SIZE, sizeof(double));
    add_surroundings(history, &stage->surroundings);
    add_reals(history, stage->restraints.parameters, stage->restraints.count * bonded_parameter_count(BONDED_RESTRAINT),
              sizeof(double));
}

// Odd, and exact as a double.
static int64_t seed_of(const Checksum *history) {
    const int64_t *sums = history->sums;
    const RandomBits bits = random_bits((uint64_t)sums[2], (uint32_t)sums[0], sums[1], RANDOM_FOR_SEEDS);
    return (int64_t)((uint64_t)(bits.word[0] >> 11) << 32 | bits.word[1] | 1);
}

// Langevin's noise is by atom, so the baths can share the stage's seed for it. Each needs its own for rescaling.
static void seed_baths(Checksum *history, MdStage *stage) {
    stage->thermostat.seed = (uint64_t)seed_of(history);
    for (int b = 0; b < stage->surroundings.bath_count; b++)
        stage->surroundings.baths[b].thermostat.seed = stage->thermostat.seed + 1 + (uint64_t)b;
    add_integer(history, (int64_t)stage->thermostat.seed);
}

// The atoms' seed enters apart from the stream too, so that it still counts in a copy of a resolved deck.
static void load_noise(Setting *group, int64_t atoms_seed, Arena *arena, Checksum *history, MdStage *stage) {
    if (!group) return;
    const int64_t seed = setting_integer(group, "seed");
    const int64_t stream = md_integer_or(arena, group, "stream", md_is_stochastic(stage) ? seed_of(history) : 0);
    stage->thermostat.seed = (uint64_t)seed + (uint64_t)stream * (2 * (uint64_t)atoms_seed + 1);
    if (md_is_stochastic(stage)) {
        add_integer(history, (int64_t)stage->thermostat.seed);
    } else if (seed != 1) {
        setting_note(group, "Nose-Hoover draws no noise, so its seed changes nothing; for independent runs, vary "
                            "md.atoms.seed and give md.atoms.temperature");
    }
}

void md_load_seeds(Setting *md_group, Arena *arena, MdProblem *md) {
    Setting *atoms = setting_find(md_group, "atoms"), *group = md_first_stage_group(md_group);
    const Setting *drawn = md_start_temperature_group(md_group);
    Checksum history = checksum_of_start(md);
    // Runs that continue one another would otherwise give each atom the same kick every time.
    const int64_t atoms_seed = md_integer_or(arena, atoms, "seed", drawn ? seed_of(&history) : 1);
    const double start_temperature = setting_real(drawn, "temperature");
    add_integer(&history, atoms_seed);
    add_reals(&history, &start_temperature, 1, sizeof start_temperature);
    add_forces(&history, md);
    bool is_seed_used = drawn || setting_find(atoms, "fractions");
    for (MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++, group = group->next) {
        add_protocol(&history, stage);
        const bool draws = setting_find(group, "temperature");
        if (draws) {
            const int64_t seed =
                md_integer_or(arena, group, "seed", stage == md->stages ? atoms_seed : seed_of(&history));
            stage->seed = (uint64_t)seed;
            add_integer(&history, seed);
        }
        load_noise(setting_find(group, "thermostat"), atoms_seed, arena, &history, stage);
        if (stage->thermostat.kind == THERMOSTAT_BY_GROUP) seed_baths(&history, stage);
        is_seed_used |= draws || md_is_stochastic(stage);
    }
    md->model.thermostat = md->stages[0].thermostat;
    md->model.surroundings = md->stages[0].surroundings;
    if (!is_seed_used && atoms_seed != 1) {
        setting_note(atoms, "this run draws nothing, so md.atoms.seed changes nothing; for independent runs, give "
                            "md.atoms.temperature");
    }
}
