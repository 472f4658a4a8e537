// The storm's Reference, and its patches: whole columns, where a few ranges of x meet one or two ranges of y.
#include "validation/reference/storm/quantities.h"

#include "kernels/grid/slabs.h"
#include "kernels/runtime/philox.h"

enum { HORIZON = 4, CORE_WIDTH_2D = 32, CORE_WIDTH_3D = 6, SEARCHED_LEVELS = 4 };

// For a judge, which also steps its twins.
#define SECONDS_2D 1e-5
#define SECONDS_3D 1.6e-5

static const GridModel model = {.step = reference_storm_step,
                                .element = storm_element,
                                .term = storm_term,
                                .has_twins = true,
                                .digest = storm_digest,
                                .prepare = prepare_box,
                                .diagnose = storm_diagnose};

static const StormModel *model_of(const Problem *problem) { return &((const StormProblem *)problem)->model; }

// How far a step reaches: a cell for each sub-step, four for each stage's advection, one for the limiter, and two for
// the slopes and the output.
static int64_t halo_of(const StormModel *storm) {
    return (storm->substeps + 2) / 3 + storm->substeps / 2 + storm->substeps + 3 * (GHOSTS + 1) + 3;
}

static int64_t core_of(const StormModel *storm) { return storm->cells[AXIS_Y] > 1 ? CORE_WIDTH_3D : CORE_WIDTH_2D; }

static ReferenceLimits limits(const Problem *problem) {
    const StormModel *storm = model_of(problem);
    const bool is_3d = storm->cells[AXIS_Y] > 1;
    const int64_t width = core_of(storm) + 2 * halo_of(storm);
    return (ReferenceLimits){.horizon = HORIZON,
                             .window_steps = is_3d ? 1 : 2,
                             .patch_steps = 1,
                             .seconds_per_site_step = (is_3d ? SECONDS_3D : SECONDS_2D) *
                                                      (1 + (storm->substeps + storm->tracer_count) / 10.0) / 1.6,
                             .small_patch_sites = min_int64(width, storm->cells[AXIS_X]) *
                                                  min_int64(width, storm->cells[AXIS_Y]) * storm->cells[AXIS_Z]};
}

// The column with the largest vertical momentum on a few levels. Still air has a bubble's density to go by, or else the
// seed.
static bool find_active_column(const GridProblem *grid, Run run, uint64_t seed, int64_t at[2], Error *error) {
    const int64_t columns = grid->nx * grid->ny;
    Arena arena = {0};
    void *values = arena_alloc(&arena, columns, element_size(grid->type));
    bool ok = arena_ok(&arena, error);
    int64_t best = random_bits(seed, 0, 0, 0).word[0] % columns;
    double strongest = 0;
    for (uint32_t k = 0; ok && k < SEARCHED_LEVELS; k++) {
        const int64_t level =
            1 + random_bits(seed, k, 0, 1).word[0] % ((grid->nz - 1) * (k + 1) / SEARCHED_LEVELS + 1) % (grid->nz - 1);
        for (int field = STORM_DENSITY; ok && field <= STORM_MOMENTUM_Z; field += STORM_MOMENTUM_Z - STORM_DENSITY) {
            ok = run.stepper->read(run.instance, storm_array_of_field(grid, field), level, 1, values, error);
            for (int64_t column = 0; ok && column < columns; column++) {
                const double size = fabs(element_value(grid->type, values, column));
                if (size > strongest) strongest = size, best = column;
            }
        }
    }
    arena_free(&arena);
    at[AXIS_X] = best % grid->nx, at[AXIS_Y] = best / grid->nx;
    return ok;
}

enum { OUTSIDE, IN_HALO, IN_CORE };

static void mark_range(const StormModel *storm, int axis, int64_t centre, uint8_t *marks) {
    const int64_t count = storm->cells[axis], half = core_of(storm) / 2, reach = half + halo_of(storm);
    for (int64_t offset = -reach; offset < reach; offset++) {
        const int64_t place = centre + offset;
        uint8_t *mark = &marks[(place % count + count) % count];
        if (*mark != IN_CORE) *mark = offset >= -half && offset < half ? IN_CORE : IN_HALO;
    }
}

// The y of the sides, or of one of the seams between subdomains.
static bool choose_seam(const GridProblem *grid, int subdomains, uint32_t draw, int64_t *y, Error *error) {
    Arena arena = {0};
    Slab *slabs = ARENA_NEW(&arena, Slab, subdomains);
    const bool ok = arena_ok(&arena, error) && cut_into_slabs(&grid->plan, subdomains, slabs, error);
    if (ok) *y = slabs[draw % (uint32_t)subdomains].owned.first;
    arena_free(&arena);
    return ok;
}

// A patch lies on the strongest updraft, and in line with that across a side or a seam. A small one does one of the
// two.
static bool choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                         Error *error) {
    const GridProblem *grid = (const GridProblem *)problem;
    const StormModel *storm = model_of(problem);
    const RandomBits draw = random_bits(request.seed, 0, 0, 2);
    uint8_t *marks[2] = {ARENA_NEW(arena, uint8_t, grid->nx), ARENA_NEW(arena, uint8_t, grid->ny)};
    const int subdomains = run.stepper->profile(run.instance).subdomains;
    const int across = subdomains > 1 || (grid->ny > 1 && draw.word[0] % 2) ? AXIS_Y : AXIS_X;
    const bool has_edge = !request.is_small || draw.word[1] % 3 == 0;
    int64_t centre[2], edge = 0, counts[2] = {0};
    if (!arena_ok(arena, error) || !find_active_column(grid, run, request.seed, centre, error) ||
        (subdomains > 1 && !choose_seam(grid, subdomains, draw.word[2], &edge, error)))
        return false;
    for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
        if (axis == across && has_edge) mark_range(storm, axis, edge, marks[axis]);
        if (!(axis == across && has_edge && request.is_small)) mark_range(storm, axis, centre[axis], marks[axis]);
        for (int64_t k = 0; k < storm->cells[axis]; k++) counts[axis] += marks[axis][k] != OUTSIDE;
        for (int64_t k = 0; counts[axis] == storm->cells[axis] && k < counts[axis]; k++)
            marks[axis][k] = IN_CORE; // it is not cut
    }
    int64_t *keys = ARENA_NEW(arena, int64_t, counts[AXIS_X] * counts[AXIS_Y] * grid->nz), count = 0;
    if (!arena_ok(arena, error)) return false;
    for (int64_t row = 0; row < grid->ny * grid->nz; row++) {
        const uint8_t of_row = marks[AXIS_Y][row % grid->ny];
        for (int64_t x = 0; of_row != OUTSIDE && x < grid->nx; x++) {
            if (marks[AXIS_X][x] != OUTSIDE)
                keys[count++] = 2 * (row * grid->nx + x) + (of_row == IN_HALO || marks[AXIS_X][x] == IN_HALO);
        }
    }
    return patch_from_keys(keys, count, arena, patch, error);
}

static MemoryNeed memory_needed(const Problem *problem, Backend backend) {
    (void)backend;
    const int64_t *cells = model_of(problem)->cells;
    const double points = (double)(cells[AXIS_X] + 2 * GHOSTS + 1) *
                          (double)(cells[AXIS_Y] > 1 ? cells[AXIS_Y] + 2 * GHOSTS + 1 : 1) *
                          (double)(cells[AXIS_Z] + 3);
    MemoryNeed need = model_memory(&model, problem);
    need.host += points * arrays_in_box(model_of(problem)) * sizeof(double);
    return need;
}

static void *create_on(const Problem *problem, const Patch *patch, bool is_judge, int threads, Error *error) {
    return model_create(&model, problem, patch, is_judge, threads, error);
}

static void *create(const Problem *problem, InstanceOptions options, Error *error) {
    return create_on(problem, NULL, false, options.threads, error);
}

const Reference storm_reference = {.stepper = {.memory_needed = memory_needed,
                                               .create = create,
                                               .set_state = model_set_state,
                                               .advance = model_advance,
                                               .observe = model_observe,
                                               .read = model_read,
                                               .profile = model_profile,
                                               .destroy = model_destroy},
                                   .limits = limits,
                                   .choose_patch = choose_patch,
                                   .create_on = create_on,
                                   .expect = storm_expect,
                                   .expect_observables = storm_expect_observables};
