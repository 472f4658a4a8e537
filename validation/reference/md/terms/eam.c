// The reference for pair style eam: a first pass for the densities, and then the pairs.
#include "validation/reference/md/pairs.h"

static inline const Embedding *embedding_of(const System *system, int64_t i) {
    return &system->model.embeddings[system->particles[i].type];
}

static inline Point density_at(const System *system, int64_t receiver, int64_t giver, double r) {
    return curve_at(md_density_curve(embedding_of(system, giver), system->particles[receiver].type), r);
}

static inline Radial given_density(const System *system, const Pair *pair) {
    if (pair->r >= cutoff_of_pair(&system->model, pair_of(system, pair->i, pair->j))) return (Radial){0};
    return unshifted(density_at(system, pair->i, pair->j, pair->r));
}

static Radial embedding_energy(const System *system, const Pair *alone) {
    return unshifted(curve_at(&embedding_of(system, alone->i)->energy, alone->r));
}

// The distance also changes each atom's density, and so its embedding energy.
static inline Radial embedded_pair(const System *system, const Pair *pair) {
    const PairCurve *curve = &system->model.curves[pair_of(system, pair->i, pair->j)];
    if (pair->r >= curve->cutoff) return (Radial){0};
    const bool are_alike = system->particles[pair->i].type == system->particles[pair->j].type;
    const double received = density_at(system, pair->i, pair->j, pair->r).slope;
    const double given = are_alike ? received : density_at(system, pair->j, pair->i, pair->r).slope;
    Point u = over_distance(curve_at(&curve->curve, pair->r), pair->r);
    u.slope += pair->embedding_slopes[0] * received + pair->embedding_slopes[1] * given;
    return unshifted(u);
}

static void visit_density(const System *system, int64_t i, int64_t j, const double apart[3], double r, Tally *tally) {
    add_density(system, given_density, &(Pair){.i = i, .j = j, .apart = apart, .r = r}, tally);
}

static void embed_particle(System *system, int64_t i, Tally *tally) {
    visit_neighbours(system, i, visit_density, tally);
    add_embedding(system, embedding_energy, TERM_PAIR, i, tally);
}

static void visit_embedded_pair(const System *system, int64_t i, int64_t j, const double apart[3], double r,
                                Tally *tally) {
    const Pair pair = {
        .i = i,
        .j = j,
        .apart = apart,
        .r = r,
        .embedding_slopes = {system->particles[i].embedding_slope, system->particles[j].embedding_slope}};
    check_table_start(system, &pair, tally);
    add_radial(system, embedded_pair, TERM_PAIR, &pair, tally);
}

const PairReference eam_pairs = {.visit = visit_embedded_pair, .first_pass = embed_particle};
