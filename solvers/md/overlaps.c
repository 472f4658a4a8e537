// Finding atoms on top of each other before a run, in linear time. Left to the run, a heap of them would
// first cost a neighbour list of quadratic size.
#include "solvers/md/atoms.h"

#include <inttypes.h>

// In sigmas. A pair this close has 57,000 epsilon of energy.
#define OVERLAP_DISTANCE 0.45

typedef struct {
    const Atoms *atoms;
    const MdModel *model;
    double inverse[TRIANGLE_SIZE];
    int64_t cells[3];
    double reach[3]; // the largest overlap distance, in cells
    int32_t *head;   // of each hash chain; atoms are counted from 1, and 0 ends a chain
    int32_t *next;
    uint64_t bucket_mask;
} Search;

static uint64_t bucket_of(const Search *search, const int64_t cell[3]) {
    uint64_t wrapped[3];
    for (int axis = 0; axis < 3; axis++)
        wrapped[axis] = (uint64_t)((cell[axis] + search->cells[axis]) % search->cells[axis]);
    return (wrapped[0] + ((wrapped[1] * 0x9E3779B97F4A7C15 + wrapped[2] * 0xC2B2AE3D27D4EB4F) >> 24)) &
           search->bucket_mask;
}

static bool check_pair(const Search *search, int64_t i, int64_t j, Error *error) {
    const Atoms *atoms = search->atoms;
    double apart[3];
    for (int axis = 0; axis < 3; axis++) apart[axis] = atoms->position[3 * i + axis] - atoms->position[3 * j + axis];
    double fraction[3] = TRIANGLE_TIMES(search->inverse, apart);
    for (int axis = 0; axis < 3; axis++) fraction[axis] -= rint(fraction[axis]);
    const double d[3] = TRIANGLE_TIMES(atoms->box.edges, fraction);
    const double distance = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    const LjCoefficients *pair = &search->model->pairs[atoms->type[i] * atoms->type_count + atoms->type[j]];
    if (pair->epsilon == 0 || distance >= OVERLAP_DISTANCE * pair->sigma) return true;
    return FAIL(error,
                "atoms %" PRId64 " and %" PRId64
                " overlap at step 0: they are %.3g apart, under %g sigma (sigma is %g); "
                "move or remove one, or check the units and the box",
                atoms->id[j], atoms->id[i], distance, OVERLAP_DISTANCE, pair->sigma);
}

// Tests atom i against the earlier ones, then adds it to them.
static bool check_atom(const Search *search, int64_t i, Error *error) {
    const double fraction[3] = TRIANGLE_TIMES(search->inverse, search->atoms->position + 3 * i);
    int64_t own[3], low[3], high[3], cell[3];
    for (int axis = 0; axis < 3; axis++) {
        const double place = (fraction[axis] - floor(fraction[axis])) * (double)search->cells[axis];
        own[axis] = (int64_t)place;
        low[axis] = (int64_t)floor(place - search->reach[axis]);
        high[axis] = (int64_t)floor(place + search->reach[axis]);
    }
    for (cell[2] = low[2]; cell[2] <= high[2]; cell[2]++) {
        for (cell[1] = low[1]; cell[1] <= high[1]; cell[1]++) {
            for (cell[0] = low[0]; cell[0] <= high[0]; cell[0]++) {
                for (int32_t j = search->head[bucket_of(search, cell)]; j != 0; j = search->next[j - 1]) {
                    if (!check_pair(search, i, j - 1, error)) return false;
                }
            }
        }
    }
    int32_t *head = &search->head[bucket_of(search, own)];
    search->next[i] = *head;
    *head = (int32_t)(i + 1);
    return true;
}

bool check_overlaps(const Atoms *atoms, int64_t count, const MdModel *model, Error *error) {
    double distance = 0;
    for (int k = 0; k < model->type_count * model->type_count; k++) {
        if (model->pairs[k].epsilon > 0) distance = fmax(distance, OVERLAP_DISTANCE * model->pairs[k].sigma);
    }
    if (distance == 0) return true;
    Search search = {.atoms = atoms, .model = model, .bucket_mask = 1};
    box_inverse(&atoms->box, search.inverse);
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(&atoms->box, axis);
        search.cells[axis] = (int64_t)fmin(fmax(1, width / (3 * distance)), 0x1p40);
        search.reach[axis] = fmin(1, distance / width * (double)search.cells[axis]);
    }
    while (search.bucket_mask < (uint64_t)count) search.bucket_mask = 2 * search.bucket_mask + 1;
    Arena arena = {0};
    search.head = ARENA_NEW(&arena, int32_t, (int64_t)search.bucket_mask + 1);
    search.next = ARENA_NEW(&arena, int32_t, count);
    bool ok = arena_ok(&arena, error);
    for (int64_t i = 0; ok && i < count; i++) ok = check_atom(&search, i, error);
    arena_free(&arena);
    return ok;
}
