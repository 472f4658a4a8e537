// Which atoms are bonded to which.
#include "solvers/md/topology/molecules.h"

#include <inttypes.h>
#include <stdlib.h>

// Far more than any molecule has. It bounds the special pairs of an atom.
enum { MAX_BONDS_OF_AN_ATOM = 64 };

bool make_bond_graph(const Atoms *atoms, Arena *arena, BondGraph *graph, Error *error) {
    const InteractionList *bonds = &atoms->topology.bonded[BONDED_BOND];
    int64_t *first = graph->first = ARENA_NEW(arena, int64_t, atoms->count + 1);
    graph->partners = ARENA_NEW(arena, uint32_t, 2 * bonds->count);
    if (!first || !graph->partners) return FAIL_ARENA(arena, error);
    for (int64_t k = 0; k < 2 * bonds->count; k++) {
        const uint32_t atom = bonds->items[k / 2].atoms[k % 2];
        if (++first[atom] > MAX_BONDS_OF_AN_ATOM)
            return FAIL(error, "atom %" PRId64 " has more than %d bonds; check the Bonds section", atoms->id[atom],
                        MAX_BONDS_OF_AN_ATOM);
    }
    for (int64_t i = 0; i < atoms->count; i++) first[i + 1] += first[i];
    for (int64_t k = 2 * bonds->count - 1; k >= 0; k--) {
        const uint32_t *ends = bonds->items[k / 2].atoms;
        graph->partners[--first[ends[k % 2]]] = ends[1 - k % 2];
    }
    return true;
}

typedef struct {
    const BondGraph *graph;
    bool is_special[3];
    uint32_t depth;
    uint32_t *queue;
    int64_t *last_visit; // of each atom
    int64_t visit;
} Walk;

// Goes outwards from `start` a bond at a time. Adds its pairs with later atoms to the count, and to `pairs` unless
// NULL.
static void walk_from(Walk *walk, uint32_t start, SpecialPair *pairs, int64_t *count) {
    int64_t head = 0, tail = 1;
    walk->queue[0] = start;
    walk->last_visit[start] = ++walk->visit;
    for (uint32_t apart = 1; apart <= walk->depth; apart++) {
        for (const int64_t end = tail; head < end; head++) {
            const int64_t *range = walk->graph->first + walk->queue[head];
            for (int64_t k = range[0]; k < range[1]; k++) {
                const uint32_t other = walk->graph->partners[k];
                if (walk->last_visit[other] == walk->visit) continue;
                walk->last_visit[other] = walk->visit;
                walk->queue[tail++] = other;
                if (other < start || !walk->is_special[apart - 1]) continue;
                if (pairs) pairs[*count] = (SpecialPair){.atoms = {start, other}, .bonds_apart = apart};
                (*count)++;
            }
        }
    }
}

static int64_t walk_all(Walk *walk, int64_t atom_count, SpecialPair *pairs) {
    int64_t count = 0;
    for (int64_t i = 0; i < atom_count; i++) walk_from(walk, (uint32_t)i, pairs, &count);
    return count;
}

bool find_special_pairs(const Atoms *atoms, const BondGraph *graph, Arena *arena, Topology *topology, Error *error) {
    Arena scratch = {0};
    Walk walk = {.graph = graph,
                 .queue = ARENA_NEW(&scratch, uint32_t, atoms->count),
                 .last_visit = ARENA_NEW(&scratch, int64_t, atoms->count)};
    for (uint32_t k = 0; k < 3; k++) {
        walk.is_special[k] = topology->pair_weight[k] != 1 || topology->coulomb_weight[k] != 1;
        if (walk.is_special[k]) walk.depth = k + 1;
    }
    bool ok = arena_ok(&scratch, error);
    SpecialPair *pairs = ok ? ARENA_NEW(arena, SpecialPair, walk_all(&walk, atoms->count, NULL)) : NULL;
    ok = ok && arena_ok(arena, error);
    if (ok) topology->special_count = walk_all(&walk, atoms->count, pairs);
    topology->specials = pairs;
    arena_free(&scratch);
    return ok;
}

static int compare_pairs(const void *a, const void *b) {
    const uint32_t *one = ((const SpecialPair *)a)->atoms, *other = ((const SpecialPair *)b)->atoms;
    const int end = one[0] == other[0];
    return (one[end] > other[end]) - (one[end] < other[end]);
}

void sort_special_pairs(Topology *topology) {
    SpecialPair *pairs = topology->specials;
    for (int64_t k = 0; k < topology->special_count; k++) {
        const uint32_t first = pairs[k].atoms[0], second = pairs[k].atoms[1];
        if (first > second) pairs[k].atoms[0] = second, pairs[k].atoms[1] = first;
    }
    if (topology->special_count > 1) qsort(pairs, (size_t)topology->special_count, sizeof *pairs, compare_pairs);
    int64_t kept = 0;
    for (int64_t k = 0; k < topology->special_count; k++) {
        const bool is_repeat = kept > 0 && compare_pairs(&pairs[kept - 1], &pairs[k]) == 0;
        if (!is_repeat && pairs[k].atoms[0] != pairs[k].atoms[1]) pairs[kept++] = pairs[k];
    }
    topology->special_count = kept;
}

bool check_bonds_fit_box(const Atoms *atoms, Error *error) {
    const InteractionList *bonds = &atoms->topology.bonded[BONDED_BOND];
    const Box *box = &atoms->box;
    const double most = (box->is_flat ? fmin(box_width(box, 0), box_width(box, 1)) : box_least_width(box)) / 2;
    for (int64_t k = 0; k < bonds->count; k++) {
        const uint32_t *ends = bonds->items[k].atoms;
        double vector[3];
        const double length = nearest_image(atoms, ends[0], ends[1], vector, NULL);
        if (length < most) continue;
        return FAIL(error,
                    "the bond between atoms %" PRId64 " and %" PRId64
                    " is %.6g long, which is half the box's width (%.6g) or more; "
                    "check their ids, their positions and the box",
                    atoms->id[ends[0]], atoms->id[ends[1]], length, most);
    }
    return true;
}
