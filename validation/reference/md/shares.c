#include "validation/reference/md/shares.h"

#include "validation/reference/md/many_body.h"
#include "validation/reference/md/potentials.h"
#include <string.h>

// A particle's tally has the mean of its own and its neighbour's embedding terms. The heat flux has the neighbour's
// alone, and this adds the difference.
static void visit_embedding_difference(const System *system, int64_t i, int64_t j, const double apart[3], double r,
                                       Tally *tally) {
    const MdModel *model = &system->model;
    const Particle *own = &system->particles[i], *other = &system->particles[j];
    if (r >= cutoff_of_pair(model, pair_of(system, i, j))) return;
    const double given = curve_at(md_density_curve(&model->embeddings[own->type], other->type), r).slope,
                 received = curve_at(md_density_curve(&model->embeddings[other->type], own->type), r).slope;
    add_outer(tally->sums.virial, -(other->embedding_slope * given - own->embedding_slope * received) / (2 * r), apart,
              apart);
}

static void add_tally(const System *system, const Tally *tally, Shares *shares) {
    static const int places[9] = {0, 3, 4, 3, 1, 5, 4, 5, 2}; // of a full tensor's entries, in a symmetric one
    const Sums *sums = &tally->sums;
    double *row = shares->values;
    row[SHARE_ENERGY] += (system->md->shifts_energy ? sums->shifted_energy : sums->energy)[TERM_PAIR];
    row[SHARE_SITE_ENERGY] += sums->shifted_energy[TERM_PAIR];
    for (int k = 0; k < 9; k++) row[SHARE_FLUX_VIRIAL + k] += sums->virial[places[k]];
    if (!tally->error) return;
    shares->energy_error += fmax(tally->error->sums.energy[TERM_PAIR], tally->error->sums.shifted_energy[TERM_PAIR]);
    shares->virial_error += tally->error->sums.virial;
}

static void share_embedding(System *system, int64_t i, Tally *tally, Shares *shares) {
    find_embedding(system, i, tally);
    add_tally(system, tally, shares);
}

static void share_pairs(System *system, int64_t i, Tally *tally, Shares *shares) {
    add_pairs(system, i, tally);
    for (int k = 0; k < TENSOR_SIZE; k++) shares->values[SHARE_VIRIAL + k] = tally->sums.virial[k];
    if (system->model.pair_form == PAIR_EMBEDDED) visit_neighbours(system, i, visit_embedding_difference, tally);
    add_tally(system, tally, shares);
}

// From the centroid of the interaction's atoms to particle i.
static void find_lever(const System *system, const LocalInteraction *interaction, int64_t i, double lever[3]) {
    double place[3] = {0}, arm[3];
    for (int k = 1; k < interaction->count; k++) {
        nearest_separation(&system->model.box, system->particles[interaction->atoms[k]].position,
                           system->particles[interaction->atoms[k - 1]].position, arm);
        for (int axis = 0; axis < 3; axis++) {
            place[axis] += arm[axis];
            lever[axis] += ((interaction->atoms[k] == i) - 1.0 / interaction->count) * place[axis];
        }
    }
}

// An atom's flux virial is its lever times its force.
static void share_interaction(const System *system, int64_t i, const LocalInteraction *interaction, Shares *shares) {
    TallyError errors = {0};
    Tally tally = {.error = system->judge ? &errors : NULL};
    const Term term = TERM_BONDED + interaction->term;
    double lever[3] = {0}, *row = shares->values;
    tally_interaction(system, i, interaction, &tally);
    find_lever(system, interaction, i, lever);
    row[SHARE_ENERGY] += tally.sums.energy[term], row[SHARE_SITE_ENERGY] += tally.sums.energy[term];
    for (int k = 0; k < TENSOR_SIZE; k++) row[SHARE_VIRIAL + k] += tally.sums.virial[k];
    for (int k = 0; k < 9; k++) row[SHARE_FLUX_VIRIAL + k] += lever[k / 3] * tally.force[k % 3];
    shares->energy_error += errors.sums.energy[term];
    shares->virial_error += errors.sums.virial + length_of(lever) * (sqrt(errors.force_squares) + errors.force_jumps);
}

static void share_interactions(System *system, int64_t i, Tally *tally, Shares *shares) {
    (void)tally;
    for (int64_t k = system->first_interaction[i]; k < system->first_interaction[i + 1]; k++) {
        if (system->interactions[k].term != SPECIAL_PAIR)
            share_interaction(system, i, &system->interactions[k], shares);
    }
}

static void share_each(System *system, void (*share)(System *system, int64_t i, Tally *tally, Shares *shares),
                       Shares *shares) {
#pragma omp parallel for num_threads(system->threads) schedule(dynamic, 32) if (system->count > 128)
    for (int64_t i = 0; i < system->count; i++) {
        TallyError errors = {0};
        share(system, i, &(Tally){.error = system->judge ? &errors : NULL}, &shares[i]);
    }
}

// A share is made of the same terms as its atom's force, times distances under the cutoff. Its error is that of the
// force times the cutoff, with the mean error of a site, and the rounding of the engines' fixed point.
static void judge_site_shares(const System *system, int64_t i, Shares *shares) {
    const Judge *judge = system->judge;
    const MdModel *model = &system->model;
    const double own = judge->atoms[i].force * model->cutoff +
                       4 * (16 + md_mean_neighbours(model, model->cutoff)) * md_share_quantum(model);
    shares->energy_error = own + 2 * judge->sums.energy[TERM_PAIR] / (double)system->count;
    shares->virial_error = own + judge->sums.virial / (double)system->count;
}

static bool share_sites(const System *system, Shares *shares, Error *error) {
    Arena arena = {0};
    double (*rows)[SHARE_COUNT] = arena_alloc(&arena, system->count, sizeof *rows);
    const bool ok = arena_ok(&arena, error) && many_body_shares(system, rows, error);
    for (int64_t i = 0; ok && i < system->count; i++) {
        memcpy(shares[i].values, rows[i], sizeof *rows);
        if (system->judge) judge_site_shares(system, i, &shares[i]);
    }
    arena_free(&arena);
    return ok;
}

static bool share_terms(System *system, void *shares, Error *error) {
    if (system->model.many_body) return share_sites(system, shares, error);
    if (system->model.pair_form == PAIR_EMBEDDED) share_each(system, share_embedding, shares);
    share_each(system, share_pairs, shares);
    if (system->interactions) share_each(system, share_interactions, shares);
    return true;
}

bool reference_shares(void *dynamics, Shares *shares, Error *error) {
    System *system = dynamics;
    memset(shares, 0, (size_t)system->count * sizeof *shares);
    if (!system_find_forces(system, error) || !in_force_box(system, share_terms, shares, error)) return false;
    for (int64_t i = 0; system->judge && i < system->count; i++) {
        if (system->judge->is_lost || isnan(shares[i].energy_error + shares[i].virial_error))
            shares[i].energy_error = shares[i].virial_error = INFINITY;
    }
    return true;
}
