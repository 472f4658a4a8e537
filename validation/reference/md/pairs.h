// What the references of the pair styles share. A style called `name` defines name_pairs in terms/name.c. These
// functions are inline, so that the style's formula is too.
#pragma once

#include "validation/reference/md/many_body.h"
#include "validation/reference/md/terms/ewald.h"

// The energy of two atoms, by the index of their pair of types.
typedef Point PairFormula(const System *system, int types, double r);

typedef struct {
    VisitNeighbour *visit; // adds particle i's half of a pair
    SiteEnergy *site;      // a many-body potential has this alone

    // These may be NULL.
    PairFormula *formula;                                        // for the shift at the cutoff
    void (*prepare)(System *system);                             // once, when a system is made
    void (*first_pass)(System *system, int64_t i, Tally *tally); // over all particles, before any visit
} PairReference;

#define DECLARE_PAIR_REFERENCE(NAME, name) extern const PairReference name##_pairs;
MD_PAIR_STYLES(DECLARE_PAIR_REFERENCE)

const PairReference *pair_reference_of(const System *system);

// A formula with the pair's cutoff, shift and weight.
__attribute__((always_inline)) static inline Radial cut_off(const System *system, PairFormula *formula,
                                                            const Pair *pair) {
    const int types = pair_of(system, pair->i, pair->j);
    const double cutoff = cutoff_of_pair(&system->model, types);
    if (pair->r >= cutoff) return (Radial){0};
    const Point u = formula(system, types, pair->r), at_cutoff = system->pairs_at_cutoff[types];
    const double tilt = system->model.shifts_force ? at_cutoff.slope : 0;
    return (Radial){.energy = pair->weight * u.value,
                    .shifted_energy = pair->weight * (u.value - at_cutoff.value - (pair->r - cutoff) * tilt),
                    .slope = pair->weight * (u.slope - tilt)};
}

static inline void check_table_start(const System *system, const Pair *pair, Tally *tally) {
    const MdModel *model = &system->model;
    if (model->pair_form != PAIR_LJ && pair->r < model->curves[pair_of(system, pair->i, pair->j)].curve.start)
        tally->fault = (Fault){.has_happened = true, .atoms = {pair->i, pair->j}, .distance = pair->r};
}

// NULL unless they are a special pair.
static inline const LocalInteraction *special_pair(const System *system, int64_t i, int64_t j) {
    if (!system->interactions) return NULL;
    for (int64_t k = system->first_interaction[i];
         k < system->first_interaction[i + 1] && system->interactions[k].term == SPECIAL_PAIR; k++) {
        if (system->interactions[k].atoms[0] == j || system->interactions[k].atoms[1] == j)
            return &system->interactions[k];
    }
    return NULL;
}

// A potential of the distance alone, and any charges.
static inline void add_plain_pair(const System *system, RadialTerm *potential, Pair pair, Tally *tally) {
    const MdModel *model = &system->model;
    const LocalInteraction *special = special_pair(system, pair.i, pair.j);
    pair.weight = special ? model->topology.pair_weight[special->type] : 1;
    if (pair.weight != 0 && cutoff_of_pair(model, pair_of(system, pair.i, pair.j)) > 0) {
        check_table_start(system, &pair, tally);
        add_radial(system, potential, TERM_PAIR, &pair, tally);
    }
    pair.weight = special ? model->topology.coulomb_weight[special->type] : 1;
    if (model->coulomb.charge) add_screened_pair(system, &pair, tally);
}

// Defines `visit` for a style that is this PairFormula.
#define VISIT_PAIRS_OF(formula)                                                                                        \
    static inline Radial potential(const System *system, const Pair *pair) { return cut_off(system, formula, pair); }  \
    static void visit(const System *system, int64_t i, int64_t j, const double apart[3], double r, Tally *tally) {     \
        add_plain_pair(system, potential, (Pair){.i = i, .j = j, .apart = apart, .r = r}, tally);                      \
    }
