#include "validation/reference/md/gather.h"

void add_embedding(System *system, RadialTerm *embedding, Term term, int64_t i, Tally *tally) {
    const Pair alone = {.i = i, .j = i, .r = tally->density};
    const Radial f = embedding(system, &alone);
    system->particles[i].embedding_slope = f.slope;
    tally->sums.energy[term] += f.energy;
    tally->sums.shifted_energy[term] += f.shifted_energy;
    if (!tally->error) return;
    const Rounding *rounding = &system->judge->rounding;
    const RadialSpread spread = rerun_radial(system, embedding, &alone, f, tally->error->density);
    system->judge->atoms[i].embedding_slope = spread_bound(spread.slope) + rounding->term * fabs(f.slope);
    add_energy_errors(term, f, &spread, rounding->term + rounding->sum, &tally->error->sums);
}

// What one atom takes from a bonded interaction.
typedef struct {
    double energy, force[3], virial[TENSOR_SIZE];
    double energy_size, force_size, virial_size; // of the terms that they are sums of
} Share;

static Share share_of(const System *system, ChainTerm *bonded, const LocalInteraction *interaction, int own,
                      double arms[][3]) {
    const Bonded whole = bonded(system, interaction, arms);
    const double part = 1.0 / bonded_atom_count(interaction->term);
    Share share = {.energy = part * whole.energy,
                   .energy_size = part * fmax(fabs(whole.energy), whole.energy_size),
                   .force_size = whole.force_size};
    double place[3] = {0}; // from the first atom
    for (int k = 1; k < interaction->count; k++) {
        for (int axis = 0; axis < 3; axis++) place[axis] += arms[k - 1][axis];
        add_outer(share.virial, part, place, whole.force[k]);
        share.force_size += length_of(whole.force[k]);
        share.virial_size += part * length_of(place) * (length_of(whole.force[k]) + whole.force_size);
    }
    for (int axis = 0; axis < 3; axis++) share.force[axis] = whole.force[own][axis];
    return share;
}

static void add_bonded_errors(const System *system, ChainTerm *bonded, Term term, const LocalInteraction *interaction,
                              int own, double arms[][3], const Share *share, TallyError *error) {
    const int arm_count = interaction->count - 1, reruns = reruns_for(3 * (int64_t)arm_count);
    double jitter[MAX_BONDED_ATOMS - 1] = {0};
    for (int k = 0; k < arm_count && k + 1 < MAX_BONDED_ATOMS; k++)
        jitter[k] = separation_error(system, interaction->atoms[k], interaction->atoms[k + 1], length_of(arms[k]));
    Spread energy = {0}, force[3] = {{0}}, virial[TENSOR_SIZE] = {{0}};
    for (int rerun = 0; rerun < reruns; rerun++) {
        double moved[MAX_BONDED_ATOMS - 1][3] = {{0}};
        for (int n = 0; n < 3 * arm_count; n++)
            moved[n / 3][n % 3] = arms[n / 3][n % 3] + jitter_sign(rerun, reruns, n) * jitter[n / 3];
        const Share other = share_of(system, bonded, interaction, own, moved);
        spread_add(&energy, other.energy - share->energy);
        for (int axis = 0; axis < 3; axis++) spread_add(&force[axis], other.force[axis] - share->force[axis]);
        for (int k = 0; k < TENSOR_SIZE; k++) spread_add(&virial[k], other.virial[k] - share->virial[k]);
    }
    const Rounding *rounding = &system->judge->rounding;
    error->force_squares += square(rounding->term * share->force_size) + square(rounding->force);
    for (int axis = 0; axis < 3; axis++) error->force_squares += spread_variance(force[axis]);
    error->force_jumps += length_of((double[]){spread_jump(force[0]), spread_jump(force[1]), spread_jump(force[2])});
    error->sums.virial += (rounding->term + rounding->sum) * share->virial_size;
    for (int k = 0; k < TENSOR_SIZE; k++) error->sums.virial += spread_bound(virial[k]);
    // Twice its share, as for a pair.
    const double energy_error = 2 * (spread_bound(energy) + (rounding->term + rounding->sum) * share->energy_size);
    error->sums.energy[term] += energy_error;
    error->sums.shifted_energy[term] += energy_error;
}

static void add_share(const System *system, ChainTerm *bonded, Term term, const LocalInteraction *interaction, int own,
                      double arms[][3], Tally *tally) {
    const Share share = share_of(system, bonded, interaction, own, arms);
    for (int axis = 0; axis < 3; axis++) tally->force[axis] += share.force[axis];
    for (int k = 0; k < TENSOR_SIZE; k++) tally->sums.virial[k] += share.virial[k];
    tally->sums.energy[term] += share.energy;
    tally->sums.shifted_energy[term] += share.energy;
    if (tally->error) add_bonded_errors(system, bonded, term, interaction, own, arms, &share, tally->error);
}

void add_bonded(const System *system, ChainTerm *bonded, Term term, const LocalInteraction *interaction, int64_t i,
                Tally *tally) {
    double arms[MAX_BONDED_ATOMS - 1][3] = {{0}};
    int own = 0;
    for (int k = 1; k < interaction->count && k < MAX_BONDED_ATOMS; k++) {
        nearest_separation(&system->model.box, system->particles[interaction->atoms[k]].position,
                           system->particles[interaction->atoms[k - 1]].position, arms[k - 1]);
        if (interaction->atoms[k] == i) own = k;
    }
    add_share(system, bonded, term, interaction, own, arms, tally);
}

void add_tether(const System *system, ChainTerm *tether, Term term, const LocalInteraction *interaction,
                const double arm[3], Tally *tally) {
    double arms[MAX_BONDED_ATOMS - 1][3] = {{arm[0], arm[1], arm[2]}};
    LocalInteraction chain = *interaction;
    chain.atoms[chain.count++] = interaction->atoms[0];
    add_share(system, tether, term, &chain, 1, arms, tally);
}
