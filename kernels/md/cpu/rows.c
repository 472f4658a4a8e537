#include "kernels/md/cpu/rows.h"

#include "kernels/runtime/host.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCK_ROWS = 256 };

// A row cannot be shared among threads, so rows follow x only if that is not much longer than another edge.
static int axis_of_rows(const Box *box) {
    const int other = box->is_flat || box_width(box, 1) <= box_width(box, 2) ? 1 : 2;
    return box_width(box, 0) > 2 * box_width(box, other) ? other : 0;
}

// The rows of a tilted box are not rectangular, so none is ruled out.
static void set_reach_along(RowGrid *grid, const double spacing[3], double radius, bool is_tilted) {
    for (int up = 0; up <= MAX_ROW_REACH; up++) {
        for (int across = 0; across <= MAX_ROW_REACH; across++) {
            const double gap =
                is_tilted ? 0 : hypot(fmax(0, across - 1) * spacing[ACROSS], fmax(0, up - 1) * spacing[UP]);
            grid->reach_along[up][across] =
                gap < radius ? (int)ceil(sqrt(radius * radius - gap * gap) / spacing[ALONG]) : -1;
        }
    }
}

RowGrid row_grid_for(const MdModel *model) {
    const CellGrid cells = cell_grid_for(model);
    const double radius = sqrt((double)cells.radius_squared), atom_count = (double)model->atom_count;
    const double cluster_width = cbrt(CLUSTER_SIZE * md_volume_of_atom(model));
    // The mean density says little of a droplet's, so rows are not much wider than half the radius if memory allows.
    const bool is_sparse = cells.reach[1] == 1;
    const double row_width = is_sparse ? radius : fmin(fmax(cluster_width, radius / MAX_ROW_REACH), 0.65 * radius);
    const int reach = (int)ceil(radius / row_width - 0.4); // rows are widened a little to save a layer of them
    const int along = axis_of_rows(&model->box);
    RowGrid grid = {.axis = {along, along == 0 ? 1 : 0, along == 2 ? 1 : 2}, .row_count = 1};
    double spacing[3];
    for (int direction = UP; direction >= ALONG; direction--) {
        grid.fold[direction] = cells.fold[grid.axis[direction]];
        const double period = ldexp(box_width(&model->box, grid.axis[direction]), -grid.fold[direction]);
        const double thin = direction == ALONG ? atom_count / (2 * grid.row_count) : 0; // two atoms to a cell
        grid.count[direction] = (int)fmax(1, fmax(period / fmax(row_width, radius / reach), thin));
        grid.reach[direction] = reach;
        spacing[direction] = period / grid.count[direction];
        if (direction != ALONG) grid.row_count *= grid.count[direction];
    }
    grid.cell_count = grid.row_count * grid.count[ALONG];
    set_reach_along(&grid, spacing, radius, cells.is_tilted);
    grid.reach[ALONG] = grid.reach_along[0][0];
    return grid;
}

int64_t reserve_items(void *pointer_to_array, int64_t *capacity, int64_t count, size_t size) {
    if (count <= *capacity) return 0;
    const int64_t room = count + count / 4,
                  bytes = divide_up(room * (int64_t)size, CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
    void *array = NULL;
    memcpy(&array, pointer_to_array, sizeof array);
    const bool fits = bytes < (1 << 22) || (double)bytes < host_free_bytes();
    void *larger = fits ? aligned_alloc(CACHE_LINE_BYTES, (size_t)bytes) : NULL;
    if (!larger) return bytes;
    prefer_huge_pages(larger, (size_t)bytes);
    if (array) memcpy(larger, array, (size_t)*capacity * size);
    free(array);
    memcpy(pointer_to_array, &larger, sizeof larger);
    *capacity = room;
    return 0;
}

// Larger blocks copy fewer rows for each of their own, and smaller ones share out better among threads. So a system is
// cut into at least 48 blocks, unless they would be tiny.
static int64_t most_atoms_in_block(int64_t atom_count) { return min_int64(max_int64(atom_count / 48, 256), 4096); }

// The fullest row decides, so that a droplet or a slab still spans many blocks.
static void choose_block_shape(const RowGrid *grid, const uint32_t *cell_start, int shape[3]) {
    int64_t fullest = 1;
    for (int row = 0; row < grid->row_count; row++)
        fullest = max_int64(fullest, row_start(grid, cell_start, row + 1) - row_start(grid, cell_start, row));
    const int64_t most_atoms = most_atoms_in_block(cell_start[grid->cell_count]);
    shape[ACROSS] = shape[UP] = 1;
    for (int rows = 2; rows <= MAX_BLOCK_ROWS && rows * fullest <= most_atoms; rows *= 2)
        shape[shape[ACROSS] == shape[UP] ? ACROSS : UP] *= 2;
}

static bool has_atoms(const RowGrid *grid, const uint32_t *cell_start, const Block *block) {
    for (int k = 0; k < block->own[UP].length; k++) {
        const int row = (block->own[UP].first + k) * grid->count[ACROSS] + block->own[ACROSS].first;
        if (row_start(grid, cell_start, row + block->own[ACROSS].length) > row_start(grid, cell_start, row))
            return true;
    }
    return false;
}

// Appends the block's copies from its `first_copy`, and its slots.
static void copy_rows(const RowGrid *grid, const uint32_t *cell_start, Block *block, BlockLayout *layout) {
    int64_t index = block->first_copy;
    block->first_slot = layout->slot_count;
    for (int up = 0; up < block->copied[UP].length; up++) {
        for (int across = 0; across < block->copied[ACROSS].length; across++, index++) {
            const int row = span_cell(block->copied[UP], up, grid->count[UP]) * grid->count[ACROSS] +
                            span_cell(block->copied[ACROSS], across, grid->count[ACROSS]);
            const uint32_t first = row_start(grid, cell_start, row);
            layout->copies[index] = (RowCopy){.first_place = first,
                                              .length = row_start(grid, cell_start, row + 1) - first,
                                              .first_slot = block->first_slot + block->slot_count,
                                              .next = layout->first_copy_of_row[row]};
            layout->first_copy_of_row[row] = index;
            block->slot_count += layout->copies[index].length;
        }
    }
    // Rounding up also keeps two blocks out of one cache line.
    block->slot_count = divide_up(block->slot_count, LEAST_SLOTS) * LEAST_SLOTS;
    layout->slot_count += block->slot_count;
    layout->most_slots = max_int64(layout->most_slots, block->slot_count);
}

static Block block_from(const RowGrid *grid, const int first[3], const int shape[3]) {
    Block block = {0};
    for (int direction = ACROSS; direction <= UP; direction++) {
        const int count = grid->count[direction], reach = grid->reach[direction], low = first[direction];
        const int length = (int)min_int64(shape[direction], count - low);
        block.own[direction] = (CellSpan){.first = low, .length = length};
        block.copied[direction] = cell_span(direction == UP ? low : low - reach, low + length - 1 + reach, count);
    }
    return block;
}

int64_t lay_out_blocks(const RowGrid *grid, const uint32_t *cell_start, BlockLayout *layout) {
    int64_t lacking =
        reserve_items(&layout->first_copy_of_row, &layout->row_capacity, grid->row_count, sizeof(int64_t));
    if (lacking) return lacking;
    for (int row = 0; row < grid->row_count; row++) layout->first_copy_of_row[row] = NO_COPY;
    layout->block_count = layout->slot_count = layout->most_slots = 0;
    int shape[3], first[3] = {0};
    choose_block_shape(grid, cell_start, shape);
    int64_t copy_count = 0;
    for (first[UP] = 0; first[UP] < grid->count[UP]; first[UP] += shape[UP]) {
        for (first[ACROSS] = 0; first[ACROSS] < grid->count[ACROSS]; first[ACROSS] += shape[ACROSS]) {
            Block block = block_from(grid, first, shape);
            if (!has_atoms(grid, cell_start, &block)) continue;
            block.first_copy = copy_count;
            copy_count += (int64_t)block.copied[ACROSS].length * block.copied[UP].length;
            lacking = reserve_items(&layout->copies, &layout->copy_capacity, copy_count, sizeof(RowCopy));
            if (!lacking)
                lacking =
                    reserve_items(&layout->blocks, &layout->block_capacity, layout->block_count + 1, sizeof block);
            if (lacking) return lacking;
            copy_rows(grid, cell_start, &block, layout);
            layout->blocks[layout->block_count++] = block;
        }
    }
    return 0;
}

void free_block_layout(BlockLayout *layout) {
    free(layout->blocks);
    free(layout->copies);
    free(layout->first_copy_of_row);
}

// From one row to another by the shorter way round. It changes sign if they are swapped, even half way round.
static int rows_apart(int from, int to, int count) {
    const int apart = to - from;
    return 2 * apart > count ? apart - count : 2 * apart < -count ? apart + count : apart;
}

static int place_in_span(CellSpan span, int cell, int count) {
    return cell < span.first ? cell - span.first + count : cell - span.first;
}

// A row owns its pairs with the rows above it, and with those that are level with it and further across.
int find_partner_rows(const RowGrid *grid, const BlockLayout *layout, const Block *block, int across, int up,
                      PartnerRow partners[MAX_PARTNER_ROWS]) {
    const int *count = grid->count;
    const CellSpan acrosses = cell_span(across - grid->reach[ACROSS], across + grid->reach[ACROSS], count[ACROSS]);
    const CellSpan ups = cell_span(up - grid->reach[UP], up + grid->reach[UP], count[UP]);
    int found = 1;
    for (int u = 0; u < ups.length; u++) {
        const int other_up = span_cell(ups, u, count[UP]), rise = rows_apart(up, other_up, count[UP]);
        for (int a = 0; rise >= 0 && a < acrosses.length; a++) {
            const int other_across = span_cell(acrosses, a, count[ACROSS]);
            const int shift = rows_apart(across, other_across, count[ACROSS]);
            const int reach_along = grid->reach_along[rise][abs(shift)];
            if ((rise == 0 && shift < 0) || reach_along < 0) continue;
            const int64_t layer = place_in_span(block->copied[UP], other_up, count[UP]);
            const RowCopy *copy = &layout->copies[block->first_copy + layer * block->copied[ACROSS].length +
                                                  place_in_span(block->copied[ACROSS], other_across, count[ACROSS])];
            partners[rise == 0 && shift == 0 ? 0 : found++] =
                (PartnerRow){.row = other_up * count[ACROSS] + other_across,
                             .reach_along = reach_along,
                             .slot_less_place = (uint32_t)(copy->first_slot - block->first_slot) - copy->first_place};
        }
    }
    return found;
}
