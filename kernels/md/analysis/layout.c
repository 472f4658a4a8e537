#include "kernels/md/analysis/layout.h"

#include <math.h>
#include <string.h>

PairGrid pair_grid_for(const AnalysisPlan *plan, const Box *box) {
    PairGrid grid = {.buckets = (uint32_t)plan->atom_count,
                     .range_squared = plan->range * plan->range,
                     .bins_per_length = plan->bins / plan->range,
                     .bins = plan->bins,
                     .groups = plan->pair_groups};
    memcpy(grid.edges, box->edges, sizeof grid.edges);
    for (int axis = 0; axis < 3; axis++) {
        const double fitting = CELL_REACH * box_width(box, axis) / (CELL_MARGIN * plan->range);
        grid.cells[axis] = (int32_t)fmax(1, fmin(fitting, MAX_CELLS_ALONG));
    }
    return grid;
}

void add_up_chunks(int64_t chunks, int64_t width, const double *chunk_sums, double *sums) {
    memset(sums, 0, (size_t)width * sizeof *sums);
    for (int64_t k = 0; k < chunks * width; k++) sums[k % width] += chunk_sums[k];
}

double analysis_bytes_needed(const AnalysisPlan *plan) {
    const size_t for_pairs = sizeof(PairEntry) + 3 * sizeof(uint32_t) + (plan->molecule ? sizeof(int64_t) : 0);
    const size_t for_moves = 3 * sizeof(double);
    return (double)plan->atom_count *
               (double)(sizeof(int32_t) + (plan->pair_groups ? for_pairs : 0) + (plan->move_groups ? for_moves : 0)) +
           (double)histogram_size(plan) * sizeof(uint64_t) + (double)chunk_sum_count(plan) * sizeof(double);
}
