#include "kernels/md/analysis/transport_layout.h"

#include "kernels/md/analysis/pair_shares.h"
#include "kernels/md/terms/packing.h"
#include <string.h>

ShareSearch share_search_for(const TransportPlan *plan, const Box *box) {
    const double reach = CELL_MARGIN * plan->model->cutoff;
    ShareSearch search = {.grid = {.buckets = (uint32_t)plan->model->atom_count, .range_squared = reach * reach}};
    memcpy(search.grid.edges, box->edges, sizeof search.grid.edges);
    for (int axis = 0; axis < 3; axis++) {
        const double fitting = box_width(box, axis) / reach;
        search.grid.cells[axis] = (int32_t)fmax(1, fmin(fitting, MAX_CELLS_ALONG));
        search.sides[axis] = box_is_tilted(box) ? 0 : box->edges[axis] / search.grid.cells[axis];
        search.is_open[axis] = box->is_open[axis];
        search.reach[axis] = box->is_open[axis] ? 1 : (int32_t)ceil(1 / fitting);
    }
    return search;
}

// Until the table has been allocated, it only counts the knots.
static KnotRange add_curve(PairPotential *potential, const Curve *curve) {
    const KnotRange range = {.start = curve->start,
                             .per_spacing = 1 / curve->spacing,
                             .first = potential->knot_count,
                             .count = curve->knots};
    for (int32_t k = 0; potential->knots && k < curve->knots; k++)
        potential->knots[range.first + k] = (Knot){.value = curve->value[k], .slope = curve->slope[k]};
    potential->knot_count += curve->knots;
    return range;
}

static void fill_terms(const MdModel *model, PairPotential *potential) {
    const int types = model->type_count;
    potential->knot_count = 0;
    for (int pair = 0; pair < types * types; pair++) {
        const int own = pair / types, other = pair % types;
        PairTerms *terms = &potential->pairs[pair];
        if (model->pair_form == PAIR_LJ) {
            const LjCoefficients *lj = &model->pairs[pair];
            *terms =
                (PairTerms){.cutoff = lj->epsilon == 0 ? 0 : lj->cutoff, .epsilon = lj->epsilon, .sigma = lj->sigma};
            continue;
        }
        terms->cutoff = model->curves[pair].cutoff;
        if (terms->cutoff > 0)
            terms->energy = other < own ? potential->pairs[other * types + own].energy
                                        : add_curve(potential, &model->curves[pair].curve);
        if (model->pair_form != PAIR_EMBEDDED) continue;
        const Embedding *giver = &model->embeddings[other];
        terms->received = own > 0 && !giver->densities ? potential->pairs[other].received
                                                       : add_curve(potential, md_density_curve(giver, own));
        if (own == other) potential->embeddings[own] = add_curve(potential, &giver->energy);
    }
}

// Of the evaluations that are special pairs, or of the others. A failure is left in the arena.
static Memberships list_by_atom(const Evaluation *evaluations, int64_t count, bool are_specials, int64_t atom_count,
                                Arena *arena) {
    Memberships list = {.starts = ARENA_NEW(arena, int64_t, atom_count + 1)};
    for (const Evaluation *own = evaluations; list.starts && own < evaluations + count; own++) {
        if ((own->kind == BATCH_OF_SPECIALS) != are_specials) continue;
        for (int slot = 0; slot < batch_atom_count(own->kind); slot++) list.starts[own->atoms[slot]]++, list.count++;
    }
    list.items = ARENA_NEW(arena, Membership, list.count);
    if (!list.starts || !list.items || list.count == 0) return (Memberships){0};
    for (int64_t k = 0; k < atom_count; k++) list.starts[k + 1] += list.starts[k]; // each atom's end, for now
    for (const Evaluation *own = evaluations; own < evaluations + count; own++) {
        if ((own->kind == BATCH_OF_SPECIALS) != are_specials) continue;
        Membership member = {.parameters = own->parameters,
                             .kind = (uint8_t)own->kind,
                             .atom_count = (uint8_t)batch_atom_count(own->kind)};
        memcpy(member.atoms, own->atoms, member.atom_count * sizeof *member.atoms);
        for (; member.slot < member.atom_count; member.slot++)
            list.items[--list.starts[own->atoms[member.slot]]] = member;
    }
    return list;
}

// A Packing leaves out the pairs that have no weight, which the search must know of too.
static void list_specials(const MdModel *model, Arena *arena, PairPotential *potential) {
    const Topology *topology = &model->topology;
    Evaluation *pairs = topology->special_count > 0 ? ARENA_NEW(arena, Evaluation, topology->special_count) : NULL;
    if (!pairs) return;
    for (int64_t k = 0; k < topology->special_count; k++)
        pairs[k] = (Evaluation){.atoms = topology->specials[k].atoms,
                                .kind = BATCH_OF_SPECIALS,
                                .parameters = topology->specials[k].bonds_apart};
    potential->specials = list_by_atom(pairs, topology->special_count, true, model->atom_count, arena);
    memcpy(potential->special_weights, topology->pair_weight, sizeof potential->special_weights);
}

bool bonded_potential_for(const MdModel *model, Arena *arena, BondedPotential *potential, Error *error) {
    *potential = (BondedPotential){0};
    if (count_interactions(&model->topology) == 0) return true;
    Packing packing;
    if (!pack_interactions(model, arena, &packing, error)) return false;
    potential->interactions =
        list_by_atom(packing.evaluations, packing.evaluation_count, false, model->atom_count, arena);
    potential->parameters = packing.parameters, potential->parameter_count = packing.parameter_count;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) potential->styles[term] = model->topology.bonded[term].style;
    return arena_ok(arena, error);
}

bool pair_potential_for(const TransportPlan *plan, Arena *arena, PairPotential *potential, Error *error) {
    const MdModel *model = plan->model;
    *potential = (PairPotential){.form = model->pair_form,
                                 .shifts_energy = plan->shifts_energy,
                                 .shifts_force = model->shifts_force,
                                 .lj_switch = model->lj_switch,
                                 .type_count = model->type_count,
                                 .pairs = ARENA_NEW(arena, PairTerms, (int64_t)model->type_count * model->type_count),
                                 .embeddings = ARENA_NEW(arena, KnotRange, model->type_count)};
    if (!arena_ok(arena, error)) return false;
    fill_terms(model, potential);
    potential->knots = ARENA_NEW(arena, Knot, potential->knot_count + 1);
    list_specials(model, arena, potential);
    if (!arena_ok(arena, error)) return false;
    fill_terms(model, potential);
    for (int pair = 0; pair < model->type_count * model->type_count; pair++) {
        PairTerms *terms = &potential->pairs[pair];
        if (terms->cutoff > 0) terms->at_cutoff = pair_energy_at(potential, terms, terms->cutoff, 1 / terms->cutoff);
    }
    return true;
}

double transport_bytes_needed(const TransportPlan *plan) {
    const size_t for_all = sizeof(int32_t) + 5 * sizeof(double), for_shares = SHARE_COUNT * sizeof(double),
                 for_search = sizeof(ShareEntry) + 4 * sizeof(uint32_t) + 2 * sizeof(double);
    // An engine keeps a many-body potential's shares in an array of its own too.
    const size_t atom_bytes =
        for_all + (plan->has_shares ? for_shares + (shares_pairs(plan) ? for_search : for_shares) : 0);
    const Topology *topology = &plan->model->topology;
    int64_t memberships = 2 * topology->special_count;
    for (int term = 0; term < BONDED_TERM_COUNT; term++)
        memberships += bonded_atom_count(term) * topology->bonded[term].count;
    return (double)plan->model->atom_count * (double)atom_bytes +
           (plan->has_shares ? (double)memberships * sizeof(Membership) : 0) +
           (double)(flux_chunk_sum_count(plan) + (int64_t)plan->bins * bin_width(plan)) * sizeof(double);
}
