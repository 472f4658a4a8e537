#include "solvers/md/terms/terms.h"

static bool has_charges(const MdProblem *md) { return md->model.coulomb.charge; }

// With pairs alone, their energy is the potential energy.
static bool has_more_than_pairs(const MdProblem *md) {
    return has_charges(md) || count_interactions(&md->model.topology) > 0 || md->restrained.count > 0;
}

static bool reports_tail(const MdProblem *md) { return md->has_tail && has_more_than_pairs(md); }

static double pair_energy(const MdProblem *md, const double totals[TOTAL_COUNT], double dilution) {
    (void)dilution;
    return totals[TOTAL_PAIR_ENERGY] - (md->shifts_energy ? totals[TOTAL_ENERGY_SHIFT] : 0);
}

static double tail_energy(const MdProblem *md, const double totals[TOTAL_COUNT], double dilution) {
    (void)totals;
    return md->tail_energy * dilution;
}

static double self_energy(const MdProblem *md, const double totals[TOTAL_COUNT], double dilution) {
    (void)totals;
    return md->self_energy + md->background_energy * dilution;
}

// The model has only the first stage's restraints.
static bool has_term(const MdProblem *md, int term) {
    return (term == BONDED_RESTRAINT ? md->restrained : md->model.topology.bonded[term]).count > 0;
}

#define DEFINE_REPORTS(NAME, name, ...)                                                                                \
    static bool reports_##name(const MdProblem *md) { return has_term(md, BONDED_##NAME); }
MD_BONDED_TERMS(DEFINE_REPORTS)

#define BONDED_ROW(NAME, name, ...)                                                                                    \
    {.energy_name = #name "_energy", .is_reported = reports_##name, .total = TOTAL_BONDED_ENERGY + BONDED_##NAME},

// clang-format off
const ForceTerm md_force_terms[FORCE_TERM_COUNT] = {
    {.energy_name = "pair_energy", .is_reported = has_more_than_pairs, .energy = pair_energy},
    {.energy_name = "tail_energy", .is_reported = reports_tail, .energy = tail_energy},
    MD_BONDED_TERMS(BONDED_ROW)
    {.energy_name = "coulomb_real_energy", .is_reported = has_charges, .total = TOTAL_SCREENED_ENERGY},
    {.energy_name = "coulomb_wave_energy", .is_reported = has_charges, .total = TOTAL_KSPACE_ENERGY},
    {.energy_name = "coulomb_excluded_energy", .is_reported = has_charges, .total = TOTAL_EXCLUDED_ENERGY},
    {.energy_name = "coulomb_self_energy", .is_reported = has_charges, .energy = self_energy},
};
// clang-format on
