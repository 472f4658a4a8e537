#include "solvers/grid/grid.h"

#include "kernels/runtime/host.h"

bool grid_set_size(GridProblem *grid, const int64_t cells[3], int field_count, Error *error) {
    Problem *problem = &grid->problem;
    grid->type = problem->precision == PRECISION_DOUBLE ? ELEMENT_FLOAT64 : ELEMENT_FLOAT32;
    const double bytes =
        (double)cells[0] * (double)cells[1] * (double)cells[2] * (double)element_size(grid->type) * field_count;
    if (!require_bytes("host memory", bytes, host_free_bytes(), error)) return false;
    grid->nx = cells[0], grid->ny = cells[1], grid->nz = cells[2];
    problem->site_count = grid->nx * grid->ny * grid->nz;
    problem->site_name = "cell";
    problem->steps_per_cycle = 2;
    problem->observables[GRID_MEAN] = (Observable){"mean", .is_in_frames = true};
    problem->observables[GRID_MINIMUM] = (Observable){"minimum", .is_in_frames = true};
    problem->observables[GRID_MAXIMUM] = (Observable){"maximum", .is_in_frames = true};
    problem->observable_count = GRID_OBSERVABLE_COUNT;
    return true;
}

ArrayInfo grid_array(const GridProblem *grid, const char *name, const char *unit) {
    return (ArrayInfo){name,
                       unit,
                       grid->type,
                       3,
                       {{"z", grid->nz, .unit = "1", .spacing = 1},
                        {"y", grid->ny, .unit = "1", .spacing = 1},
                        {"x", grid->nx, .unit = "1", .spacing = 1}},
                       ROLE_OUTPUT | ROLE_STATE,
                       .per_site = 1};
}
