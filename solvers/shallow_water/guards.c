// What a run must keep to: a positive depth, fronts that the grid resolves, its mass and its energy.
#include "solvers/shallow_water/parts.h"

// A front whose depth changes by this share in one cell is a bore, however the run began.
#define STEEPEST_FRONT 0.1

// A weaker front counts as a bore once it is this many times steeper than anything at the start, and spans the start's
// whole height within this many cells. Reflection and focusing steepen a wave by less than that.
#define STEEPENING 3.0
#define NARROWEST_FRONT 10.0

// The grid's dispersion spreads a weaker front faster than it steepens.
#define FAINTEST_FRONT 1e-4

// A wave this high, as a share of the least depth, breaks within a wavelength or so.
#define BREAKING_HEIGHT 0.5

// A step that is a smaller share of the start's height is taken for noise in the data.
#define LEAST_STEP_SHARE 0.1

static bool starts_with_step(const WaterLoader *loader, const StartMeasures *start) {
    return setting_find(loader->group, "initial") &&
           start->step > fmax(FAINTEST_FRONT, LEAST_STEP_SHARE * start->height);
}

bool choose_bores(const WaterLoader *loader, const StartMeasures *start, double capturing_limit) {
    WaterProblem *water = loader->water;
    const bool has_step = !water->is_sphere && starts_with_step(loader, start),
               needs_capture = has_step && start->step > STEEPEST_FRONT;
    const bool is_own_start =
        loader->which == WATER_CUSTOM || setting_find(loader->group, "initial") || setting_find(loader->group, "bumps");
    const bool expects_bores =
        is_own_start && (has_step || start->height > BREAKING_HEIGHT || STEEPENING * start->steepness > STEEPEST_FRONT);
    const bool can_capture = !water->is_sphere && setting_real(loader->group, "dt") <= capturing_limit;
    const Setting *choice = setting_or(loader->arena, loader->group, "bores",
                                       needs_capture || (expects_bores && can_capture) ? "capture" : "stop");
    if (!choice) return false;
    water->bores = (BoreTreatment)choice->integer;
    water->constants.captures_bores = water->bores == BORES_CAPTURE;
    if (water->is_sphere && water->bores == BORES_CAPTURE) {
        setting_fault(loader->faults, choice, "can be captured only on a plane; remove the key");
        return false;
    }
    if (!needs_capture || water->bores == BORES_CAPTURE) return true;
    setting_fault(
        loader->faults, loader->group,
        "the starting state has a step, and the scheme cannot carry a bore unless bores = \"capture\"" SEE_DAM_BREAK);
    return false;
}

void add_guards(WaterProblem *water, const StartMeasures *start) {
    grid_add_guard(&water->grid,
                   (Guard){.observable = TOTAL_LEAST_DEPTH,
                           .least = 0x1p-1022,
                           .most = INFINITY,
                           .array = "h",
                           .meaning =
                               "a cell has run dry, which the scheme does not allow; deepen the "
                               "shallows or lower the waves, or if the water is deep there, lower dt" SEE_DAM_BREAK});
    if (water->bores != BORES_STOP) return;
    const double steepest = fmax(FAINTEST_FRONT, fmax(STEEPENING * start->steepness, start->height / NARROWEST_FRONT));
    grid_add_guard(
        &water->grid,
        (Guard){.observable = TOTAL_MAX_COMPRESSION,
                .least = -INFINITY,
                .most = fmin(STEEPEST_FRONT, steepest),
                .array = "compression",
                .first_step = 1,
                .meaning = water->is_sphere
                               ? "a front has become too steep for the grid, and the scheme cannot carry a bore on "
                                 "the sphere; use more cells, lower waves or a shorter run"
                               : "a front has become too steep for the grid, and the scheme cannot carry a bore "
                                 "unless bores = \"capture\"" SEE_DAM_BREAK});
}

// Sadourny's scheme keeps energy only as far as the flow is resolved, and the time filter takes a share that goes with
// the square of the phase of a step. So energy may drift, but between two rows of the series it has little room.
static Invariant energy_invariant(const WaterProblem *water, const StartMeasures *start, Invariant mass,
                                  double departure) {
    const WaterMetric *rows = water->metrics;
    const double turn = water->grid.clock.dt * fmax(fabs(rows[0].coriolis), fabs(rows[water->grid.ny].coriolis));
    const double unresolved = 0.01 + start->roughness / 2 + 3 * turn * turn,
                 geopotential = water->constants.base_geopotential + departure;
    const double loss_rate = 1e-4 + 2 * water->constants.time_filter * fmin(1, 2 * unresolved);
    return (Invariant){.observable = TOTAL_ENERGY,
                       .scale_observable = TOTAL_ENERGY,
                       .scale_power = 1,
                       .absolute = start->available_energy * unresolved + 2 * geopotential * mass.absolute,
                       .absolute_per_step = start->available_energy * loss_rate + geopotential * mass.absolute_per_step,
                       .relative = 0x1p-50,
                       .cure = "if it fails again, the flow is too fine for the grid, so use more cells",
                       .is_from_row_to_row = true,
                       .may_fall = water->bores == BORES_CAPTURE};
}

void add_invariants(WaterProblem *water, const StartMeasures *start, double area, double departure) {
    GridProblem *grid = &water->grid;
    const double rounded = 2 * area * departure / water->constants.gravity; // only the departure is, and it may grow
    const Invariant mass = {TOTAL_MASS,
                            TOTAL_MASS,
                            1,
                            .absolute = (grid_summation_error(grid) + 2 * grid_rounding(grid)) * rounded,
                            .absolute_per_step = grid_rounding(grid) * rounded,
                            .relative = 0x1p-51};
    grid_add_invariant(grid, mass);
    grid_add_invariant(grid, energy_invariant(water, start, mass, departure));
}
