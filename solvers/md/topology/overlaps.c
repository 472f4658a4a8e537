// Finding atoms on top of each other before a run, in linear time. Left to the run, a heap of them would
// first cost a neighbour list of quadratic size.
#include "solvers/md/topology/atoms.h"

#include "solvers/io/text/text.h"
#include "solvers/md/terms/curves.h"
#include <inttypes.h>

// In sigmas. A pair this close has 57,000 epsilon of energy.
#define OVERLAP_DISTANCE 0.45

// In energy scales, for a curve. One that stays under it is soft, and lets atoms pass through each other.
#define OVERLAP_ENERGY 1000

// In length scales, which are about the shortest bond. It leaves room for the close pairs of a collision cascade.
#define MANY_BODY_OVERLAP_DISTANCE 0.15

// In sigmas or length scales: what a minimiser can part, and what leaves no direction for any force.
#define MINIMISABLE_DISTANCE 0.05
#define COINCIDENT_DISTANCE 1e-6

typedef struct {
    const Atoms *atoms;
    const MdModel *model;
    double *limit; // [type_count][type_count]: the distance under which a pair overlaps
    double inverse[TRIANGLE_SIZE];
    int64_t cells[3];
    double reach[3]; // the largest overlap distance, in cells
    int32_t *head;   // of each hash chain; atoms are counted from 1, and 0 ends a chain
    int32_t *next;
    uint64_t bucket_mask;
} Search;

static uint64_t bucket_of(const Search *search, const int64_t cell[3]) {
    uint64_t wrapped[3];
    for (int axis = 0; axis < 3; axis++) {
        const int64_t at = cell[axis], count = search->cells[axis];
        wrapped[axis] = (uint64_t)(at >= 0 && at < count ? at : (at + count) % count); // a division is slow
    }
    return (wrapped[0] + ((wrapped[1] * 0x9E3779B97F4A7C15 + wrapped[2] * 0xC2B2AE3D27D4EB4F) >> 24)) &
           search->bucket_mask;
}

static double overlap_distance(const MdModel *model, int pair) {
    const double coincident = COINCIDENT_DISTANCE * model->length_scale;
    const bool is_lj = model->pair_form == PAIR_LJ;
    if (model->many_body)
        return (model->minimiser.is_on ? MINIMISABLE_DISTANCE : MANY_BODY_OVERLAP_DISTANCE) * model->length_scale;
    if (is_lj ? model->pairs[pair].epsilon == 0 : model->curves[pair].cutoff == 0)
        return model->coulomb.charge ? coincident : 0;
    if (is_lj) return (model->minimiser.is_on ? MINIMISABLE_DISTANCE : OVERLAP_DISTANCE) * lj_core(&model->pairs[pair]);
    double core = pair_core(&model->curves[pair], model->pair_form, OVERLAP_ENERGY * model->energy_scale);
    if (model->minimiser.is_on) core = fmin(core, MINIMISABLE_DISTANCE * model->length_scale);
    return fmax(fmax(core, coincident), model->curves[pair].curve.start);
}

// The loader lists special pairs in the order of their first atom, which is the lower.
static bool is_excluded(const Topology *topology, int64_t lower, int64_t higher) {
    int64_t first = 0;
    for (int64_t end = topology->special_count; first < end;) {
        const int64_t middle = (first + end) / 2;
        if (topology->specials[middle].atoms[0] < lower) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    for (int64_t k = first; k < topology->special_count && topology->specials[k].atoms[0] == lower; k++) {
        if (topology->specials[k].atoms[1] == higher)
            return topology->pair_weight[topology->specials[k].bonds_apart - 1] == 0;
    }
    return false;
}

// Atom j is the earlier.
static bool check_pair(const Search *search, int64_t i, int64_t j, Error *error) {
    const Atoms *atoms = search->atoms;
    double apart[3];
    for (int axis = 0; axis < 3; axis++) apart[axis] = atoms->position[3 * i + axis] - atoms->position[3 * j + axis];
    double fraction[3] = TRIANGLE_TIMES(search->inverse, apart);
    for (int axis = 0; axis < 3; axis++) fraction[axis] -= atoms->box.is_open[axis] ? 0 : rint(fraction[axis]);
    const double d[3] = TRIANGLE_TIMES(atoms->box.edges, fraction);
    const double distance = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    const MdModel *model = search->model;
    const int pair = atoms->type[i] * atoms->type_count + atoms->type[j];
    const double limit = search->limit[pair];
    if (distance >= limit || is_excluded(&model->topology, j, i)) return true;
    const bool is_off_curve = model->curves && distance < model->curves[pair].curve.start;
    const bool can_be_parted =
        !model->minimiser.is_on && !is_off_curve && distance > MINIMISABLE_DISTANCE * model->length_scale;
    char reason[100] = "";
    if (model->pairs && model->pairs[pair].epsilon > 0) {
        text_append(reason, sizeof reason, "%g sigma (sigma is %g)", limit / lj_core(&model->pairs[pair]),
                    lj_core(&model->pairs[pair]));
    } else if (is_off_curve && model->curves[pair].barrier > 0) {
        text_append(reason, sizeof reason, "%.3g, far inside the barrier of their potential", limit);
    } else if (is_off_curve) {
        text_append(reason, sizeof reason, "%g, where their table starts", model->curves[pair].curve.start);
    } else {
        text_append(reason, sizeof reason, "%.3g, the least that their potential allows", limit);
    }
    return FAIL(error,
                "atoms %" PRId64 " and %" PRId64
                " overlap at step 0: they are %.3g apart, under %s; move or remove one, %s"
                "or check the units and the box",
                atoms->id[j], atoms->id[i], distance, reason, can_be_parted ? "minimise first, " : "");
}

// The heads of an atom's own chain, and of those in which an overlapping atom could be.
typedef struct {
    int32_t *own, *near[4 * 4 * 4]; // a reach of one cell spans three, or four by rounding
    int count;
} Chains;

static void find_chains(const Search *search, int64_t i, Chains *chains) {
    const double fraction[3] = TRIANGLE_TIMES(search->inverse, search->atoms->position + 3 * i);
    int64_t own[3], low[3], high[3], cell[3];
    for (int axis = 0; axis < 3; axis++) {
        const double place = (fraction[axis] - floor(fraction[axis])) * (double)search->cells[axis];
        own[axis] = (int64_t)place;
        low[axis] = (int64_t)floor(place - search->reach[axis]);
        high[axis] = (int64_t)floor(place + search->reach[axis]);
    }
    chains->own = &search->head[bucket_of(search, own)];
    chains->count = 0;
    for (cell[2] = low[2]; cell[2] <= high[2]; cell[2]++) {
        for (cell[1] = low[1]; cell[1] <= high[1]; cell[1]++) {
            for (cell[0] = low[0]; cell[0] <= high[0]; cell[0]++) {
                int32_t *head = &search->head[bucket_of(search, cell)];
                __builtin_prefetch(head);
                chains->near[chains->count++] = head;
            }
        }
    }
}

// For the atom at this depth in each chain. Always inlined, or GCC drops the call as having no effect.
__attribute__((always_inline)) static inline void prefetch_atoms(const Search *search, const Chains *chains,
                                                                 int depth) {
    for (int k = 0; k < chains->count; k++) {
        int64_t j = *chains->near[k];
        for (int passed = 1; j != 0 && passed < depth; passed++) j = search->next[j - 1];
        if (j == 0) continue;
        __builtin_prefetch(search->atoms->position + 3 * (j - 1));
        __builtin_prefetch(search->atoms->position + 3 * (j - 1) + 2);
        __builtin_prefetch(search->atoms->type + (j - 1));
        __builtin_prefetch(search->next + (j - 1));
    }
}

// Tests atom i against the earlier ones, then adds it to them.
static bool check_atom(const Search *search, int64_t i, const Chains *chains, Error *error) {
    for (int k = 0; k < chains->count; k++) {
        for (int32_t j = *chains->near[k]; j != 0; j = search->next[j - 1]) {
            if (!check_pair(search, i, j - 1, error)) return false;
        }
    }
    search->next[i] = *chains->own;
    *chains->own = (int32_t)(i + 1);
    return true;
}

// Neighbours in space may be anywhere in memory, so each atom's are fetched over the turns of the atoms before it.
static bool check_atoms(const Search *search, int64_t count, Error *error) {
    enum { AHEAD = 4 };
    Chains ring[AHEAD] = {0};
    for (int64_t i = 0; i < min_int64(count, AHEAD); i++) find_chains(search, i, &ring[i]);
    for (int64_t i = 0; i < count; i++) {
        for (int depth = 1; depth < AHEAD; depth++) prefetch_atoms(search, &ring[(i + AHEAD - depth) % AHEAD], depth);
        if (!check_atom(search, i, &ring[i % AHEAD], error)) return false;
        if (i + AHEAD < count) find_chains(search, i + AHEAD, &ring[i % AHEAD]);
    }
    return true;
}

static bool search_atoms(Search *search, int64_t count, Arena *arena, Error *error) {
    const int pair_count = search->model->type_count * search->model->type_count;
    search->limit = ARENA_NEW(arena, double, pair_count);
    if (!search->limit) return FAIL_ARENA(arena, error);
    double distance = 0;
    for (int k = 0; k < pair_count; k++) {
        search->limit[k] = overlap_distance(search->model, k);
        distance = fmax(distance, search->limit[k]);
    }
    if (distance == 0) return true;
    const Box *box = &search->atoms->box;
    box_inverse(box, search->inverse);
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(box, axis);
        search->cells[axis] = (int64_t)fmin(fmax(1, width / (3 * distance)), 0x1p40);
        search->reach[axis] = fmin(1, distance / width * (double)search->cells[axis]);
    }
    while (search->bucket_mask < (uint64_t)count) search->bucket_mask = 2 * search->bucket_mask + 1;
    search->head = ARENA_NEW(arena, int32_t, (int64_t)search->bucket_mask + 1);
    search->next = ARENA_NEW(arena, int32_t, count);
    return arena_ok(arena, error) && check_atoms(search, count, error);
}

bool check_overlaps(const Atoms *atoms, int64_t count, const MdModel *model, Error *error) {
    Search search = {.atoms = atoms, .model = model, .bucket_mask = 1};
    Arena arena = {0};
    const bool ok = search_atoms(&search, count, &arena, error);
    arena_free(&arena);
    return ok;
}
