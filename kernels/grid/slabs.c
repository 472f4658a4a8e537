#include "kernels/grid/slabs.h"

#include <inttypes.h>

enum { CELLS_PER_BAND = 2048 };

// The thinnest slabs that a rank halves, in depths of their ghosts.
enum { GPU_HALVED_DEPTHS = 16, CPU_HALVED_DEPTHS = 64 };

static int64_t grid_length(const GridPlan *plan) { return field_length(&plan->fields->shape, plan->split.axis); }

static int64_t rows_in_plane(const GridPlan *plan) {
    const Field *grid = &plan->fields->shape;
    return plan->split.axis == AXIS_Y ? grid->nz : grid->ny;
}

static Slab without_ghosts(int64_t first, int64_t end, int64_t length) {
    return (Slab){.owned = {first, end}, .held = {first, end}, .grid_length = length};
}

Slab whole_slab(const GridPlan *plan) { return without_ghosts(0, grid_length(plan), grid_length(plan)); }

Bands bands_of(const GridPlan *plan, Slab slab) {
    const Field *grid = &plan->fields->shape;
    const int64_t rows = grid->ny * grid->nz, in_plane = rows_in_plane(plan);
    const int64_t count = min_int64(MAX_BANDS, divide_up(field_cells(grid), CELLS_PER_BAND));
    return (Bands){.row_count = rows,
                   .count = count,
                   .first = divide_up(slab.owned.first * in_plane * count, rows),
                   .end = divide_up(slab.owned.end * in_plane * count, rows),
                   .origin_row = slab.held.first * in_plane,
                   .is_y_slowest = plan->split.axis == AXIS_Y};
}

static PlaneRange within_walls(const GridPlan *plan, PlaneRange range) {
    if (plan->split.is_periodic) return range;
    return (PlaneRange){.first = max_int64(range.first, 0), .end = min_int64(range.end, grid_length(plan))};
}

PlaneRange planes_read(const GridPlan *plan, const FieldRead *read, Slab slab) {
    int64_t end = slab.owned.end;
    const Bands bands = bands_of(plan, slab);
    if (read->pass == PASS_QUANTITIES && bands.end > bands.first)
        end = divide_up(bands.row_count * bands.end / bands.count, rows_in_plane(plan));
    return within_walls(plan, (PlaneRange){.first = slab.owned.first - read->reach, .end = end + read->reach});
}

static Slab with_ghosts(const GridPlan *plan, Slab slab) {
    PlaneRange held = slab.owned;
    for (const FieldRead *read = plan->reads; read < plan->reads + plan->read_count; read++) {
        const PlaneRange range = planes_read(plan, read, slab);
        held = (PlaneRange){.first = min_int64(held.first, range.first), .end = max_int64(held.end, range.end)};
    }
    bool has_wall_plane = false;
    for (int k = 0; k < plan->field_count; k++) has_wall_plane |= plan->fields[k].has_wall_plane;
    held.first -= has_wall_plane; // a plane that no exchange fills
    const int64_t multiple = max_int64(1, plan->split.origin_multiple);
    held.first -= (held.first % multiple + multiple) % multiple;
    slab.held = within_walls(plan, held);
    return slab;
}

// An end slab grows to hold its uncut planes, and the others share the rest evenly.
static void share_planes(const GridPlan *plan, int count, Slab *slabs) {
    const int64_t length = grid_length(plan), *uncut = plan->split.uncut_ends;
    int64_t first = 0;
    for (int k = 0; k < count - 1; k++) {
        const int left = count - k; // slabs, with this one
        const int64_t even = min_int64((length - first) / left, (length - first - uncut[1]) / (left - 1));
        const int64_t end = first + max_int64(even, k == 0 ? max_int64(1, uncut[0]) : 1);
        slabs[k] = without_ghosts(first, end, length);
        first = end;
    }
    slabs[count - 1] = without_ghosts(first, length, length);
}

bool cut_into_slabs(const GridPlan *plan, int count, Slab *slabs, Error *error) {
    const Split *split = &plan->split;
    const int64_t length = grid_length(plan);
    slabs[0] = whole_slab(plan);
    if (count == 1) return true;
    const int64_t most = length + 2 - max_int64(1, split->uncut_ends[0]) - max_int64(1, split->uncut_ends[1]);
    if (split->axis == AXIS_Y && length == 1 && plan->fields->shape.nz > 1)
        return FAIL(error, "this solver cuts its grid along y, which a 2-D grid in x and z lacks; run it on one rank");
    if (most <= 1)
        return FAIL(error, "the grid has too few cells along %c to be cut; run it on one rank", "xyz"[split->axis]);
    if (count > most)
        return FAIL(error, "the grid has room for %" PRId64 " slabs along %c, not %d; use fewer", most,
                    "xyz"[split->axis], count);
    share_planes(plan, count, slabs);
    for (int k = 0; k < count; k++) {
        slabs[k] = with_ghosts(plan, slabs[k]);
        if (slabs[k].held.end - slabs[k].held.first > length)
            return FAIL(error,
                        "with its ghosts, each of %d slabs would be longer than the grid's %" PRId64
                        " cells along %c; run it as one",
                        count, length, "xyz"[split->axis]);
    }
    return true;
}

// The extra cut costs two more layers of ghosts. A GPU's halos take longer beside its arithmetic than a CPU's do, so it
// has more to gain.
int subdomains_per_rank(const GridPlan *plan, int ranks, bool is_on_gpu) {
    const int64_t planes = grid_length(plan) / ranks, *uncut = plan->split.uncut_ends;
    int64_t depth = 0;
    for (int k = 0; k < plan->read_count; k++) depth = max_int64(depth, plan->reads[k].reach);
    const bool is_thick = planes >= (is_on_gpu ? GPU_HALVED_DEPTHS : CPU_HALVED_DEPTHS) * depth &&
                          planes >= 2 * max_int64(uncut[0], uncut[1]);
    return ranks > 1 && depth > 0 && is_thick ? 2 : 1;
}

Slab slab_of_field(const GridPlan *plan, int field, Slab slab) {
    const FieldPlan *own = &plan->fields[field];
    const int64_t length = field_length(&own->shape, plan->split.axis), low = plan->split.uncut_ends[0];
    if (own->placement == FIELD_SPLIT) return slab;
    if (own->placement != FIELD_AT_ENDS) return without_ghosts(0, length, length);
    return without_ghosts(slab.owned.first == 0 ? 0 : low, slab.owned.end == slab.grid_length ? length : low, length);
}

Field shape_in_slab(const GridPlan *plan, int field, Slab slab) {
    const PlaneRange held = slab_of_field(plan, field, slab).held;
    Field shape = plan->fields[field].shape;
    *(plan->split.axis == AXIS_Y ? &shape.ny : &shape.nz) = held.end - held.first;
    return shape;
}
