#include "kernels/md/tables.h"

#include "kernels/md/terms/packing.h"
#include "kernels/runtime/basics.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEW_TABLE(tables, name, count, arena)                                                                          \
    (void *)((tables)->name = arena_alloc(arena, (tables)->name##_count = (count), sizeof *(tables)->name))

static void add_types(const MdModel *model, Arena *arena, MdTables *tables) {
    TypeTerms *types = NEW_TABLE(tables, types, model->type_count, arena);
    for (int type = 0; types && type < model->type_count; type++) {
        const double inertia = model->inertia[type];
        types[type] = (TypeTerms){
            .half_kick = (Real)(0.5 * model->dt / inertia), .fast_inertia = (FastReal)inertia, .inertia = inertia};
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
    CurveTerms *densities = NEW_TABLE(tables, densities, 2 * types * types, arena),
               *embeddings = NEW_TABLE(tables, embeddings, types, arena);
    PieceStore store = {0};
    for (int pass = 0; curves && densities && embeddings && pass < 2; pass++) {
        store = (PieceStore){.pieces = pass == 0 ? NULL : NEW_TABLE(tables, pieces, store.count, arena),
                             .count = 2}; // zeros come first
        for (int64_t a = 0; model->pair_form == PAIR_EMBEDDED && a < types; a++) {
            const Embedding *giver = &model->embeddings[a];
            CurveTerms *given = densities + (types + a) * types;
            for (int b = 0; b < types; b++) {
                given[b] = b > 0 && !giver->densities ? given[0]
                                                      : add_curve(md_density_curve(giver, b), model->cutoff, &store);
                densities[b * types + a] = given[b];
            }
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

static bool add_bonded(const MdModel *model, int tile_slots, Arena *arena, Arena *scratch, MdTables *tables,
                       Error *error) {
    Packing packing;
    Tiling tiling;
    if (count_interactions(&model->topology) + model->topology.special_count == 0) return true;
    if (!pack_interactions(model, scratch, &packing, error) ||
        !make_tiles(packing.evaluations, packing.evaluation_count, model->atom_count, tile_slots, arena, &tiling,
                    error))
        return false;
    tables->bonded = tiling.tiles, tables->bonded_count = tiling.tile_count;
    tables->batches = tiling.batches, tables->batches_count = tiling.batch_count;
    tables->batch_words = tiling.words, tables->batch_words_count = tiling.word_count;
    tables->slot_ends = tiling.slot_ends, tables->slot_ends_count = model->atom_count;
    FastReal *parameters = NEW_TABLE(tables, parameters, packing.parameter_count, arena);
    for (int64_t k = 0; parameters && k < packing.parameter_count; k++) parameters[k] = (FastReal)packing.parameters[k];
    for (int term = 0; term < BONDED_TERM_COUNT; term++) tables->styles[term] = model->topology.bonded[term].style;
    return true;
}

static BodyTerms terms_of_cluster(const MdModel *model, const Cluster *cluster) {
    BodyTerms terms = {.member_count = (uint16_t)(cluster->atom_count + cluster->has_site),
                       .side_count = (uint16_t)cluster->side_count,
                       .site_weight = (FastReal)cluster->site_weight};
    memcpy(terms.atoms, cluster->atoms, sizeof terms.atoms);
    for (int k = 0; k < cluster->atom_count; k++) terms.inertia[k] = (FastReal)md_inertia_of(model, cluster->atoms[k]);
    for (int c = 0; c < cluster->side_count; c++)
        terms.length_squared[c] = (FastReal)(cluster->lengths[c] * cluster->lengths[c]);
    return terms;
}

static int64_t count_bodies(const MdModel *model) {
    int64_t count = model->atom_count;
    FOR_EACH_CLUSTER(cluster, &model->topology) count -= cluster->atom_count + cluster->has_site - 1;
    return count;
}

static bool lists_bodies(const MdModel *model) { return model->topology.cluster_count > 0 || model->own_inertia; }

static void add_bodies(const MdModel *model, Arena *arena, Arena *scratch, MdTables *tables) {
    BodyTerms *next = NEW_TABLE(tables, bodies, tables->body_count, arena);
    bool *is_in_cluster = ARENA_NEW(scratch, bool, model->atom_count);
    if (!next || !is_in_cluster) return;
    FOR_EACH_CLUSTER(cluster, &model->topology) {
        *next = terms_of_cluster(model, cluster);
        for (int k = 0; k < next->member_count; k++) is_in_cluster[cluster->atoms[k]] = true;
        tables->water_count += cluster->is_water;
        next++;
    }
    for (int64_t i = 0; i < model->atom_count; i++) {
        if (!is_in_cluster[i]) *next++ = terms_of_cluster(model, &(Cluster){.atoms = {(uint32_t)i}, .atom_count = 1});
    }
}

static void share_bodies_among_threads(MdTables *tables) {
    const int64_t stars = tables->cluster_count - tables->water_count;
    tables->first_star_thread = divide_up(WATER_THREADS * tables->water_count, THREADS_IN_WARP) * THREADS_IN_WARP;
    tables->first_lone_thread =
        tables->first_star_thread + divide_up(STAR_THREADS * stars, THREADS_IN_WARP) * THREADS_IN_WARP;
    tables->thread_count = tables->first_lone_thread + tables->body_count - tables->cluster_count;
}

static void add_surroundings(const MdModel *model, Arena *arena, MdTables *tables) {
    OutsideTerms *outside = NEW_TABLE(tables, outside, 1, arena);
    if (outside) *outside = md_outside_terms(model);
    tables->memberships = model->surroundings.memberships;
    tables->memberships_count = md_own_count(model);
}

bool md_tables_for(const MdModel *model, int tile_slots, Arena *arena, MdTables *tables, Error *error) {
    *tables = (MdTables){.cluster_count = model->topology.cluster_count, .body_count = count_bodies(model)};
    Arena scratch = {0};
    add_types(model, arena, tables);
    add_kinds(model, arena, &scratch, tables);
    if (model->curves) add_curves(model, arena, tables);
    if (model->topology.special_count > 0) add_special_partners(model, arena, tables);
    if (lists_bodies(model)) add_bodies(model, arena, &scratch, tables);
    if (model->surroundings.memberships) add_surroundings(model, arena, tables);
    share_bodies_among_threads(tables);
    const bool ok = add_bonded(model, tile_slots, arena, &scratch, tables, error) && arena_ok(arena, error) &&
                    arena_ok(&scratch, error);
    arena_free(&scratch);
    return ok;
}

double md_table_bytes(const MdModel *model) {
    const double specials = (double)model->topology.special_count;
    return tile_bytes(model) + (lists_bodies(model) ? (double)count_bodies(model) * sizeof(BodyTerms) : 0) +
           2 * specials * sizeof(uint32_t) +
           (double)model->atom_count * (double)(2 * sizeof(uint32_t) + (specials > 0 ? sizeof(int64_t) : 0));
}
