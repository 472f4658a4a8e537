#include "validation/reference/grid/cells.h"

#include "kernels/grid/slabs.h"
#include "kernels/runtime/philox.h"

// Rows of an array that are searched for active cells, and roughly the most values that this reads.
enum { SEARCHED_ROWS = 64, SEARCHED_VALUES = 1 << 25, SMALL_SEARCHED_VALUES = 1 << 20 };

// A small patch has the corner's box and an active one, and one of the landmarks.
enum { SMALL_BOXES = 2 };

// Of a grid with more seams between its subdomains, each patch takes the next so many from a seeded one.
enum { MAX_SEAM_BOXES = 16 };

static int64_t site_at(const GridProblem *grid, int64_t x, int64_t y, int64_t z) {
    const int64_t nx = grid->nx, ny = grid->ny, nz = grid->nz;
    return ((z % nz + nz) % nz * ny + (y % ny + ny) % ny) * nx + (x % nx + nx) % nx;
}

static GridPoint point_of_site(const GridProblem *grid, int64_t site) {
    return (GridPoint){{site % grid->nx, site / grid->nx % grid->ny, site / grid->nx / grid->ny}};
}

Cell *list_cells(const GridProblem *grid, const Patch *patch, int threads, Arena *arena) {
    const int64_t strides[AXIS_COUNT] = {1, grid->nx, grid->nx * grid->ny};
    const int64_t count = patch ? patch->count : grid->problem.site_count;
    Cell *cells = ARENA_NEW(arena, Cell, count);
    if (!cells) return NULL;
#pragma omp parallel for num_threads(threads) schedule(static) if (count > 100000)
    for (int64_t k = 0; k < count; k++) {
        cells[k].site = patch ? patch->sites[k] : k;
        const GridPoint point = point_of_site(grid, cells[k].site);
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            const int64_t at = point.at[axis], last = grid->axes[axis].length - 1;
            const int64_t above = find_site(patch, cells[k].site + (at == last ? -last : 1) * strides[axis]);
            const int64_t below = find_site(patch, cells[k].site + (at == 0 ? last : -1) * strides[axis]);
            cells[k].at[axis] = (int32_t)at;
            cells[k].neighbour[EAST + 2 * axis] = above < 0 ? k : above;
            cells[k].neighbour[WEST + 2 * axis] = below < 0 ? k : below;
        }
    }
    return cells;
}

static void add_box(const GridProblem *grid, const PatchShape *shape, GridPoint centre, int64_t **keys) {
    const int64_t *core = shape->core, *halo = shape->halo;
    int64_t corner[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) corner[axis] = centre.at[axis] - core[axis] / 2;
    for (int64_t z = -halo[2]; z < core[2] + halo[2]; z++) {
        for (int64_t y = -halo[1]; y < core[1] + halo[1]; y++) {
            for (int64_t x = -halo[0]; x < core[0] + halo[0]; x++) {
                const bool is_halo = x < 0 || y < 0 || z < 0 || x >= core[0] || y >= core[1] || z >= core[2];
                *(*keys)++ = 2 * site_at(grid, corner[0] + x, corner[1] + y, corner[2] + z) + is_halo;
            }
        }
    }
}

// Moves boxes to cells that are drawn in proportion to an array's magnitude, so that they do not all see still air.
// One pass serves them all: each box takes a row's own draw with that row's share of the weight so far.
static bool seek_active_cells(const GridProblem *grid, int array, Run run, PatchRequest request, GridPoint *centres,
                              int count, Error *error) {
    const uint64_t seed = request.seed;
    const int64_t most_values = request.is_small ? SMALL_SEARCHED_VALUES : SEARCHED_VALUES;
    const ArrayInfo *info = &grid->problem.arrays[array];
    const int64_t rows = info->axes[0].length, width = array_row_elements(info);
    const int64_t searched = min_int64(rows, max_int64(4, min_int64(SEARCHED_ROWS, most_values / width)));
    const int64_t shift = random_bits(seed, 0, 0, 1).word[0] % (rows / searched);
    Arena arena = {0};
    void *values = arena_alloc(&arena, width, element_size(info->type));
    bool ok = arena_ok(&arena, error);
    double whole = 0;
    for (int64_t k = 0; ok && k < searched; k++) {
        const int64_t row = rows * k / searched + shift;
        ok = run.stepper->read(run.instance, array, row, 1, values, error);
        double weight = 0;
        for (int64_t i = 0; ok && i < width; i++) weight += fabs(element_value(info->type, values, i));
        whole += weight;
        for (int box = 0; box < count; box++) {
            double left = whole * 0x1p-32 * random_bits(seed, (uint32_t)box, k, 2).word[0];
            if (!(left < weight)) continue;
            int64_t i = 0;
            while (i < width - 1 && (left -= fabs(element_value(info->type, values, i))) >= 0) i++;
            centres[box] = point_of_site(grid, row * width + i);
        }
    }
    arena_free(&arena);
    return ok;
}

static int64_t cells_of_box(PatchShape shape) {
    int64_t count = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) count *= shape.core[axis] + 2 * shape.halo[axis];
    return count;
}

static int64_t cells_of_shape(PatchShape shape) {
    return (shape.box_count + shape.landmark_count) * cells_of_box(shape);
}

static PatchShape small_shape(PatchShape shape, uint64_t seed) {
    shape.box_count = SMALL_BOXES;
    if (shape.landmark_count == 0) return shape;
    shape.landmarks += random_bits(seed, 0, 0, 3).word[0] % (uint32_t)shape.landmark_count;
    shape.landmark_count = 1;
    return shape;
}

int64_t small_patch_cells(PatchShape shape) { return cells_of_shape(small_shape(shape, 0)); }

// A seam's box lies in line with an active one, so that it may see more than still air.
static bool add_seam_boxes(const GridProblem *grid, PatchShape shape, int subdomains, int count, uint64_t seed,
                           const GridPoint *centres, int64_t **keys, Error *error) {
    Arena arena = {0};
    Slab *slabs = ARENA_NEW(&arena, Slab, subdomains);
    const bool ok = arena_ok(&arena, error) && cut_into_slabs(&grid->plan, subdomains, slabs, error);
    for (int k = 0; ok && k < count; k++) {
        GridPoint centre = centres[shape.box_count > 1];
        const int64_t seam = (random_bits(seed, 0, 0, 4).word[0] + (int64_t)k) % (subdomains - 1);
        centre.at[grid->plan.split.axis] = slabs[seam].owned.end;
        add_box(grid, &shape, centre, keys);
    }
    arena_free(&arena);
    return ok;
}

bool choose_grid_patch(const GridProblem *grid, PatchShape shape, Run run, PatchRequest request, Arena *arena,
                       Patch *patch, Error *error) {
    if (request.is_small) shape = small_shape(shape, request.seed);
    const int subdomains = run.stepper->profile(run.instance).subdomains;
    const int seams = (int)min_int64(max_int64(0, subdomains - 1), request.is_small ? 1 : MAX_SEAM_BOXES);
    const int64_t count = cells_of_shape(shape) + seams * cells_of_box(shape);
    int64_t *keys = ARENA_NEW(arena, int64_t, count), *next = keys;
    GridPoint *centres = ARENA_NEW(arena, GridPoint, shape.box_count);
    if (!arena_ok(arena, error)) return false;
    for (int box = 1; box < shape.box_count; box++) {
        const RandomBits bits = random_bits(request.seed, (uint32_t)box, 0, 0);
        centres[box] = (GridPoint){{bits.word[0], bits.word[1], bits.word[2]}};
    }
    if (!seek_active_cells(grid, shape.active_array, run, request, centres + 1, shape.box_count / 2, error))
        return false;
    for (int box = 0; box < shape.box_count; box++) add_box(grid, &shape, centres[box], &next);
    for (int k = 0; k < shape.landmark_count; k++) add_box(grid, &shape, shape.landmarks[k], &next);
    return (seams == 0 || add_seam_boxes(grid, shape, subdomains, seams, request.seed, centres, &next, error)) &&
           patch_from_keys(keys, count, arena, patch, error);
}
