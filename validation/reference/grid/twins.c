#include "validation/reference/grid/twins.h"

#include "validation/reference/jitter.h"

// The size of a jitter varies from 1 to 2 times the rule's, since equal inputs with opposite signs would cancel
// exactly.
double jittered(const GridState *state, double value, int64_t cell, int use) {
    if (state->jitter == 0) return value;
    const uint64_t of_cell = ((uint64_t)cell + ((uint64_t)state->step << 40) + 1) * 0x9E3779B97F4A7C15;
    const int64_t input = (int64_t)(of_cell >> 24) + (1 << 20) + use; // a cell's inputs are consecutive
    const double size = 1 + 0x1p-32 * (uint32_t)((uint64_t)input * 0xD6E8FEB86659FD93 >> 32);
    return value + jitter_sign(state->rerun, TWIN_COUNT, input) * size * state->jitter * fabs(value);
}

static bool is_state(const GridState *state, int array) {
    return state->grid->problem.arrays[array].roles & ROLE_STATE;
}

// Twins take their steps in turn, so they share the judge's scratch.
void create_twins(GridState *state) {
    const int array_count = state->grid->problem.array_count;
    GridState *twins = ARENA_NEW(&state->arena, GridState, TWIN_COUNT);
    for (int k = 0; twins && k < TWIN_COUNT; k++) {
        twins[k] = *state;
        twins[k].arena = (Arena){0};
        twins[k].rerun = k;
        twins[k].jitter = relative_jitter(state->grid->type == ELEMENT_FLOAT64);
        twins[k].values = ARENA_NEW(&state->arena, double *, array_count);
        for (int array = 0; twins[k].values && array < array_count; array++) {
            if (is_state(state, array)) twins[k].values[array] = ARENA_NEW(&state->arena, double, state->count);
        }
    }
    state->twins = twins;
}

static void set_jittered(GridState *twin, const GridState *from) {
    for (int array = 0; array < twin->grid->problem.array_count; array++) {
        if (!is_state(twin, array)) continue;
        const int use = twin->grid->plan.field_count + 1 + array;
        FOR_EACH_CELL(k, twin) twin->values[array][k] = jittered(twin, from->values[array][k], k, use);
    }
}

void reset_twins(GridState *state) {
    for (GridState *twin = state->twins; twin < state->twins + TWIN_COUNT; twin++) {
        twin->step = state->step, twin->steps_taken = 0;
        set_jittered(twin, state);
    }
}

void step_twins(GridState *state, double dt) {
    for (GridState *twin = state->twins; twin < state->twins + TWIN_COUNT; twin++) {
        state->model->step(twin, dt);
        twin->step++, twin->steps_taken++;
        set_jittered(twin, twin);
    }
}

double spread_at(const GridState *state, CellFunction *function, int which, int64_t cell) {
    const double value = function(state, which, cell);
    Spread spread = {0};
    for (int k = 0; k < TWIN_COUNT; k++) spread_add(&spread, function(&state->twins[k], which, cell) - value);
    return spread_bound(spread);
}

static Bounded bounded_by_spread(const GridState *state, double value, double spread) {
    return (Bounded){.value = value,
                     .tolerance =
                         spread + state->twins->jitter * fabs(value) + JITTER_ROUNDOFFS * grid_underflow(state->grid)};
}

// With so few twins, one cell's spread may be small by chance, so it is pooled with its neighbours'.
Bounded bounded_by_twins(const GridState *state, CellFunction *function, int which, int64_t cell) {
    const double value = function(state, which, cell);
    if (!state->twins) return (Bounded){.value = value};
    double spread = spread_at(state, function, which, cell);
    for (int side = 0; side < SIDE_COUNT; side++) {
        const int64_t neighbour = state->cells[cell].neighbour[side];
        if (neighbour != cell) spread = fmax(spread, spread_at(state, function, which, neighbour));
    }
    return bounded_by_spread(state, value, spread);
}

Bounded bounded_by_spreads(const GridState *state, double value, const double *spreads, int64_t cell) {
    double spread = spreads[cell];
    for (int side = 0; side < SIDE_COUNT; side++) {
        const double beside = spreads[state->cells[cell].neighbour[side]];
        if (beside > spread) spread = beside;
    }
    return bounded_by_spread(state, value, spread);
}
