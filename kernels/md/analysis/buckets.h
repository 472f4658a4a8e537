// The cell of a PairGrid that an atom is in, and the bucket that holds that cell.
#pragma once

#include "kernels/md/analysis/layout.h"

POINTWISE double fraction_of(uint64_t word) { return 0x1p-53 * (double)(int64_t)(word >> 11); }

POINTWISE int32_t cell_along(const PairGrid *grid, const double fraction[3], int axis) {
    const int32_t cell = (int32_t)(fraction[axis] * grid->cells[axis]);
    return cell < grid->cells[axis] ? cell : grid->cells[axis] - 1;
}

POINTWISE uint64_t number_of_cell(const PairGrid *grid, const int32_t at[3]) {
    return ((uint64_t)at[2] * (uint64_t)grid->cells[1] + (uint64_t)at[1]) * (uint64_t)grid->cells[0] + (uint64_t)at[0];
}

// In a full box, cells are their own buckets, and neighbours stay close in memory.
POINTWISE uint32_t bucket_of(const PairGrid *grid, uint64_t cell) {
    const uint64_t scattered = cell * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    return (uint32_t)(cell < grid->buckets ? cell : scattered * grid->buckets >> 32);
}
