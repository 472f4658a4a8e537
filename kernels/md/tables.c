#include "kernels/md/tables.h"

#include "kernels/runtime/basics.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEW_TABLE(tables, name, count, arena)                                                                          \
    (void *)((tables)->name = arena_alloc(arena, (tables)->name##_count = (count), sizeof *(tables)->name))

static void add_types(const MdModel *model, Arena *arena, MdTables *tables) {
    const Thermostat *thermostat = &model->thermostat;
    const double share_renewed =
        thermostat->kind == THERMOSTAT_LANGEVIN ? -expm1(-2 * model->dt / thermostat->damping) : 0;
    TypeTerms *types = NEW_TABLE(tables, types, model->type_count, arena);
    for (int type = 0; types && type < model->type_count; type++) {
        const double inertia = model->inertia[type];
        types[type] = (TypeTerms){.half_kick = (Real)(0.5 * model->dt / inertia),
                                  .noise = (Real)sqrt(share_renewed * thermostat->thermal_energy / inertia),
                                  .inertia = inertia,
                                  .mobility = 1 / inertia};
    }
    LjTerms *pairs =
        model->pairs ? NEW_TABLE(tables, pairs, (int64_t)model->type_count * model->type_count, arena) : NULL;
    for (int k = 0; pairs && k < tables->pairs_count; k++) pairs[k] = md_lj_terms(model->pairs[k], model->shifts_force);
}

static int compare_reals(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void add_kinds(const MdModel *model, Arena *arena, Arena *scratch, MdTables *tables) {
    const double *charge = model->coulomb.charge;
    uint32_t *kinds = NEW_TABLE(tables, kinds, model->atom_count, arena);
    for (int64_t i = 0; kinds && i < model->atom_count; i++) kinds[i] = (uint32_t)model->type[i];
    double *distinct = charge && kinds ? ARENA_NEW(scratch, double, model->atom_count) : NULL;
    if (!distinct) return;
    memcpy(distinct, charge, (size_t)model->atom_count * sizeof *distinct);
    qsort(distinct, (size_t)model->atom_count, sizeof *distinct, compare_reals);
    int64_t count = 1;
    for (int64_t i = 1; i < model->atom_count; i++) {
        if (distinct[i] != distinct[count - 1]) distinct[count++] = distinct[i];
    }
    FastReal *charges = NEW_TABLE(tables, charges, count, arena);
    for (int64_t k = 0; charges && k < count; k++) charges[k] = (FastReal)(sqrt(model->coulomb.constant) * distinct[k]);
    for (int64_t i = 0; i < model->atom_count; i++) {
        const double *found = bsearch(&charge[i], distinct, (size_t)count, sizeof *distinct, compare_reals);
        kinds[i] |= (uint32_t)(found - distinct) << TYPE_BITS;
    }
}

// Without `pieces`, it only counts them.
typedef struct {
    Cubic *pieces;
    int64_t count;
} PieceStore;

static void piece_of(const Curve *curve, int64_t index, double power[4]) {
    const int64_t last = curve->knots - 1, k = min_int64(index, last);
    const double slope = curve->slope[k] * curve->spacing;
    const double next_slope = k < last ? curve->slope[k + 1] * curve->spacing : slope;
    const double rise = k < last ? curve->value[k + 1] - curve->value[k] : slope;
    power[0] = curve->value[k] + (double)(index - k) * slope;
    power[1] = slope;
    power[2] = k < last ? 3 * rise - 2 * slope - next_slope : 0;
    power[3] = k < last ? slope + next_slope - 2 * rise : 0;
}

// A `cutoff` of 0 stands for an embedding energy, whose argument has no bound.
static CurveTerms add_curve(const Curve *curve, double cutoff, PieceStore *store) {
    const double end = cutoff > 0 ? fmax(0, (cutoff - curve->start) / curve->spacing) : curve->knots - 1;
    const int64_t count = (int64_t)end + 3, first = store->count + 1; // rounding may reach past the cutoff's piece
    store->count = first + count;
    double power[4];
    for (int64_t k = 0; store->pieces && k < count; k++) {
        piece_of(curve, k, power);
        for (int n = 0; n < 4; n++) store->pieces[first + k].power[n] = (FastReal)power[n];
    }
    piece_of(curve, (int64_t)end, power);
    const double t = end - floor(end);
    if (store->pieces)
        store->pieces[first - 1].power[0] = (FastReal)(power[0] + t * (power[1] + t * (power[2] + t * power[3])));
    return (CurveTerms){.per_spacing = (FastReal)(1 / curve->spacing),
                        .start = (FastReal)(curve->start / curve->spacing),
                        .limit = (FastReal)(cutoff > 0 ? cutoff * cutoff : end),
                        .first_piece = (FastWord)first};
}

static void add_curves(const MdModel *model, Arena *arena, MdTables *tables) {
    const int64_t types = model->type_count;
    CurveTerms *curves = NEW_TABLE(tables, curves, types * types, arena);
    CurveTerms *densities = NEW_TABLE(tables, densities, types, arena),
               *embeddings = NEW_TABLE(tables, embeddings, types, arena);
    PieceStore store = {0};
    for (int pass = 0; curves && densities && embeddings && pass < 2; pass++) {
        store = (PieceStore){.pieces = pass == 0 ? NULL : NEW_TABLE(tables, pieces, store.count, arena),
                             .count = 2}; // zeros come first
        for (int64_t a = 0; model->pair_form == PAIR_EMBEDDED && a < types; a++) {
            densities[a] = add_curve(&model->embeddings[a].density, model->cutoff, &store);
            tables->density_piece_count = store.count;
        }
        for (int64_t a = 0; a < types; a++) {
            for (int64_t b = a; b < types; b++) {
                const PairCurve *pair = &model->curves[a * types + b];
                curves[a * types + b] = curves[b * types + a] =
                    pair->cutoff > 0 ? add_curve(&pair->curve, pair->cutoff, &store) : (CurveTerms){.first_piece = 1};
            }
            if (model->pair_form == PAIR_EMBEDDED) embeddings[a] = add_curve(&model->embeddings[a].energy, 0, &store);
        }
        tables->first_curve = curves[0], tables->first_density = densities[0];
    }
}

static void add_special_partners(const MdModel *model, Arena *arena, MdTables *tables) {
    const SpecialPair *pairs = model->topology.specials;
    const int64_t end_count = 2 * model->topology.special_count;
    int64_t *start = NEW_TABLE(tables, special_start, model->atom_count + 1, arena);
    uint32_t *partners = NEW_TABLE(tables, special_partners, end_count, arena);
    if (!start || !partners) return;
    for (int64_t k = 0; k < end_count; k++) start[pairs[k / 2].atoms[k % 2]]++;
    for (int64_t i = 0; i < model->atom_count; i++) start[i + 1] += start[i];
    for (int64_t k = end_count - 1; k >= 0; k--)
        partners[--start[pairs[k / 2].atoms[k % 2]]] = pairs[k / 2].atoms[1 - k % 2];
}

// The two passes of a counting sort by atom. The first has no `entries`, and counts those of atom i in next[i + 1].
typedef struct {
    int64_t *next;
    BondedEntry *entries;
} EntrySort;

static void add_entry(EntrySort sort, uint32_t atom, BondedEntry entry) {
    if (sort.entries) {
        sort.entries[sort.next[atom]++] = entry;
    } else {
        sort.next[(int64_t)atom + 1]++;
    }
}

// Spare places name the atom itself.
static void add_member(EntrySort sort, int term, const Interaction *interaction, int slot) {
    for (int k = 0; k < md_entries_per_atom(term); k++) {
        BondedEntry entry = {.type = interaction->type & 0xffffff,
                             .term = (uint32_t)(k == 0 ? term : ENTRY_CONTINUED) & 31,
                             .slot = (uint32_t)slot & 7};
        for (int n = 0; n < ATOMS_IN_ENTRY; n++) {
            const int place = k * ATOMS_IN_ENTRY + n, other = place < slot ? slot - 1 - place : place + 1;
            entry.others[n] = interaction->atoms[other < bonded_atom_count(term) ? other : slot];
        }
        add_entry(sort, interaction->atoms[slot], entry);
    }
}

static void list_entries(const Topology *topology, EntrySort sort) {
    for (int64_t k = 0; k < 2 * topology->special_count; k++) {
        const SpecialPair *pair = &topology->specials[k / 2];
        add_entry(sort, pair->atoms[k % 2],
                  (BondedEntry){
                      .others = {pair->atoms[1 - k % 2]}, .type = (pair->bonds_apart - 1) & 3, .term = ENTRY_SPECIAL});
    }
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        FOR_EACH_INTERACTION(interaction, topology, term) {
            for (int slot = 0; slot < bonded_atom_count(term); slot++) add_member(sort, term, interaction, slot);
        }
    }
}

static void add_bonded_entries(const MdModel *model, Arena *arena, Arena *scratch, MdTables *tables) {
    int64_t *start = NEW_TABLE(tables, bonded_start, model->atom_count + 1, arena),
            *next = ARENA_NEW(scratch, int64_t, model->atom_count);
    BondedEntry *entries = NEW_TABLE(tables, bonded, md_bonded_entry_count(&model->topology), arena);
    if (!start || !next || !entries) return;
    list_entries(&model->topology, (EntrySort){.next = start});
    for (int64_t i = 0; i < model->atom_count; i++) next[i] = start[i], start[i + 1] += start[i];
    list_entries(&model->topology, (EntrySort){.next = next, .entries = entries});
}

static void add_bonded_parameters(const Topology *topology, Arena *arena, MdTables *tables) {
    int64_t first[BONDED_TERM_COUNT + 1] = {0};
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        const InteractionList *list = &topology->bonded[term];
        first[term + 1] = first[term] + (list->count > 0 ? list->type_count * bonded_parameter_count(term) : 0);
        tables->terms[term].style = list->style;
        tables->terms[term].first_parameter = first[term];
    }
    FastReal *parameters = NEW_TABLE(tables, parameters, first[BONDED_TERM_COUNT], arena);
    for (int term = 0; parameters && term < BONDED_TERM_COUNT; term++) {
        for (int64_t k = first[term]; k < first[term + 1]; k++)
            parameters[k] = (FastReal)topology->bonded[term].parameters[k - first[term]];
    }
}

static void add_bodies(const MdModel *model, Arena *arena, Arena *scratch, MdTables *tables) {
    uint32_t *bodies = NEW_TABLE(tables, bodies, model->atom_count, arena);
    bool *is_in_water = ARENA_NEW(scratch, bool, model->atom_count);
    if (!bodies || !is_in_water) return;
    int64_t count = 0;
    for (; count < 3 * tables->water_count; count++) {
        bodies[count] = model->topology.waters[count / 3].atoms[count % 3];
        is_in_water[bodies[count]] = true;
    }
    for (int64_t atom_index = 0; atom_index < model->atom_count; atom_index++) {
        if (!is_in_water[atom_index]) bodies[count++] = (uint32_t)atom_index;
    }
}

bool md_tables_for(const MdModel *model, Arena *arena, MdTables *tables, Error *error) {
    const int64_t waters = model->topology.water_count;
    *tables = (MdTables){.water_count = waters, .body_count = model->atom_count - 2 * waters};
    Arena scratch = {0};
    add_types(model, arena, tables);
    add_kinds(model, arena, &scratch, tables);
    if (model->pair_form != PAIR_LJ) add_curves(model, arena, tables);
    if (model->topology.special_count > 0) add_special_partners(model, arena, tables);
    if (md_bonded_entry_count(&model->topology) > 0) add_bonded_entries(model, arena, &scratch, tables);
    if (count_interactions(&model->topology) > 0) add_bonded_parameters(&model->topology, arena, tables);
    if (waters > 0) add_bodies(model, arena, &scratch, tables);
    const bool ok = arena_ok(arena, error) && arena_ok(&scratch, error);
    arena_free(&scratch);
    return ok;
}

double md_table_bytes(const MdModel *model) {
    const int64_t entries = md_bonded_entry_count(&model->topology);
    return (double)entries * sizeof(BondedEntry) +
           (double)model->atom_count * (double)(sizeof(uint32_t) + (entries > 0 ? 2 * sizeof(int64_t) : 0));
}
