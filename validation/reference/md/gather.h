// How a force term is added to a particle's tally. A term is a pure function of one interaction, and knows nothing of
// tolerances: in a judge, these functions call it again with its inputs jittered. They are inline, so that the term is
// too.
#pragma once

#include "validation/reference/md/judge.h"

// Two particles, as seen from i.
typedef struct {
    int64_t i, j;
    const double *apart; // from j to i
    double r;
    uint32_t type;              // of a bond
    double weight;              // of a special pair, and 1 for others
    double embedding_slopes[2]; // dF / d rho of i and of j
} Pair;

// The energy of a whole pair, the same less any shift to zero at the cutoff, and dE / dr.
typedef struct {
    double energy, shifted_energy, slope;
} Radial;

// A term of the distance alone. It applies its own cutoff, and is called up to 1% beyond the longest.
typedef Radial RadialTerm(const System *system, const Pair *pair);

// The energy of a whole interaction, and its force on each of its atoms.
typedef struct {
    double energy, force[MAX_BONDED_ATOMS][3];
    double energy_size, force_size; // if those are sums of parts that may cancel, the sums of their sizes
} Bonded;

// A term of three or more atoms. Arm k leads from the interaction's atom k to its atom k + 1.
typedef Bonded ChainTerm(const System *system, const LocalInteraction *interaction, double arms[][3]);

typedef struct {
    Spread energy, shifted_energy, slope;
} RadialSpread;

// How far the separation of two particles may be off: by its own rounding, and by where they are.
static inline double separation_error(const System *system, int64_t i, int64_t j, double r) {
    const Judge *judge = system->judge;
    return (judge->rounding.term + judge->rounding.curve + judge->strain) * r + judge->rounding.separation +
           sqrt(square(judge->atoms[i].position) + square(judge->atoms[j].position));
}

// The two reruns of a function of one input.
static inline RadialSpread rerun_radial(const System *system, RadialTerm *term, const Pair *pair, Radial value,
                                        double jitter) {
    RadialSpread spread = {{0}};
    for (int sign = -1; sign <= 1; sign += 2) {
        Pair moved = *pair;
        moved.r += sign * jitter;
        const Radial rerun = term(system, &moved);
        spread_add(&spread.energy, rerun.energy - value.energy);
        spread_add(&spread.shifted_energy, rerun.shifted_energy - value.shifted_energy);
        spread_add(&spread.slope, rerun.slope - value.slope);
    }
    return spread;
}

// The change in dE / dr from the errors of the embedding slopes. It is linear in them, so one rerun is enough.
static inline double rerun_embedded(const System *system, RadialTerm *term, const Pair *pair, Radial value) {
    if (system->model.pair_form != PAIR_EMBEDDED) return 0;
    Pair moved = *pair;
    moved.embedding_slopes[0] += system->judge->atoms[pair->i].embedding_slope;
    moved.embedding_slopes[1] += system->judge->atoms[pair->j].embedding_slope;
    return fabs(term(system, &moved).slope - value.slope);
}

// Errors of totals add in full, since in a lattice they all have one sign. Each end of a pair counts the whole pair's,
// which leaves room for the rounding of a thread's running sum. Engines sum an energy and its shift apart.
static inline void add_energy_errors(Term term, Radial value, const RadialSpread *spread, double relative,
                                     SumErrors *errors) {
    const double rounded = relative * (fabs(value.energy) + fabs(value.energy - value.shifted_energy));
    errors->energy[term] += spread_bound(spread->energy) + rounded;
    errors->shifted_energy[term] += spread_bound(spread->shifted_energy) + rounded;
}

// Adds particle i's half of a pair.
static inline void add_radial(const System *system, RadialTerm *radial, Term term, const Pair *pair, Tally *tally) {
    const Radial u = radial(system, pair);
    const double d[3] = {pair->apart[0], pair->apart[1], pair->apart[2]}, force_over_r = -u.slope / pair->r;
    const double outer[TENSOR_SIZE] = {d[0] * d[0], d[1] * d[1], d[2] * d[2], d[0] * d[1], d[0] * d[2], d[1] * d[2]};
    for (int axis = 0; axis < 3; axis++) tally->force[axis] += force_over_r * d[axis];
    for (int k = 0; k < TENSOR_SIZE; k++) tally->sums.virial[k] += force_over_r / 2 * outer[k];
    tally->sums.energy[term] += u.energy / 2;
    tally->sums.shifted_energy[term] += u.shifted_energy / 2;
    TallyError *error = tally->error;
    if (!error) return;

    const Rounding *rounding = &system->judge->rounding;
    const double jitter = separation_error(system, pair->i, pair->j, pair->r);
    const RadialSpread spread = rerun_radial(system, radial, pair, u, jitter);
    const double turned = fabs(force_over_r) * jitter; // the same jitter across the pair turns its force
    const double smooth = sqrt(spread_variance(spread.slope)) + turned + rerun_embedded(system, radial, pair, u);
    error->force_squares += square(smooth) + square(rounding->force);
    error->force_jumps += spread_jump(spread.slope);
    error->sums.virial += (smooth + spread_jump(spread.slope) + rounding->sum * fabs(u.slope)) * pair->r;
    add_energy_errors(term, u, &spread, rounding->term + rounding->curve + rounding->sum, &error->sums);
}

// Adds what j gives to the density at i, which is the term's `energy`.
static inline void add_density(const System *system, RadialTerm *density, const Pair *pair, Tally *tally) {
    const Radial given = density(system, pair);
    tally->density += given.energy;
    if (!tally->error) return;
    const double jitter = separation_error(system, pair->i, pair->j, pair->r);
    tally->error->density += spread_bound(rerun_radial(system, density, pair, given, jitter).energy) +
                             system->judge->rounding.term * fabs(given.energy);
}

// gather.c
// Adds the energy of particle i in the tally's density, which the term takes for `r`, and keeps its slope.
void add_embedding(System *system, RadialTerm *embedding, Term term, int64_t i, Tally *tally);
// Adds particle i's force, and an equal share of the energy and the virial.
void add_bonded(const System *system, ChainTerm *bonded, Term term, const LocalInteraction *interaction, int64_t i,
                Tally *tally);
// Adds a term of one atom and a point that moves with the box. The term sees the two as a chain, with `arm` from the
// point.
void add_tether(const System *system, ChainTerm *tether, Term term, const LocalInteraction *interaction,
                const double arm[3], Tally *tally);
