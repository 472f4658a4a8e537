// The equations of docs/cosmo.md, in arithmetic that carries a worst-case bound on rounding with each value.
#include "validation/reference/cosmo/equations.h"

// What one operation may lose: a share of its operands, and whatever underflows.
typedef struct {
    double share, floor;
} Rounding;

static const Rounding exact = {0, 0};

// Half as much again as one rounding, for another order of evaluation. In double the reference rounds as much.
static Rounding rounding_of(const CosmoState *state) {
    return state->cosmo->grid.type == ELEMENT_FLOAT32 ? (Rounding){1.5 * 0x1p-24, 0x1p-126}
                                                      : (Rounding){3 * 0x1p-53, 1e-300};
}

static BoundedValue exactly(double value) { return (BoundedValue){value, 0}; }

static BoundedValue plus(BoundedValue a, BoundedValue b, Rounding u) {
    return (BoundedValue){a.value + b.value, a.bound + b.bound + u.floor + u.share * (fabs(a.value) + fabs(b.value))};
}

static BoundedValue minus(BoundedValue a, BoundedValue b, Rounding u) {
    return plus(a, (BoundedValue){-b.value, b.bound}, u);
}

static BoundedValue times(BoundedValue a, BoundedValue b, Rounding u) {
    return (BoundedValue){a.value * b.value, a.bound * (fabs(b.value) + b.bound) + b.bound * fabs(a.value) + u.floor +
                                                 u.share * fabs(a.value * b.value)};
}

static BoundedValue over(BoundedValue a, BoundedValue b, Rounding u) {
    const double quotient = a.value / b.value;
    return (BoundedValue){quotient,
                          (a.bound + fabs(quotient) * b.bound) / fabs(b.value) + u.floor + u.share * fabs(quotient)};
}

static BoundedValue input(const CosmoState *state, int field, int64_t cell) {
    return exactly(state->inputs[field][cell]);
}

// From cell `low` to the next one, `high`. If their values differ by less than their error bounds, the limiter may go
// either way, so the whole flux is added to the bound.
static BoundedValue limited_flux(const CosmoState *state, int64_t low, int64_t high, Rounding u) {
    const BoundedValue *laplacian = state->scratch[0], *field = state->field;
    BoundedValue flux = minus(laplacian[high], laplacian[low], u);
    const double rise = field[high].value - field[low].value;
    if (fabs(rise) < field[high].bound + field[low].bound) flux.bound += fabs(flux.value);
    if ((flux.value > 0 && rise > 0) || (flux.value < 0 && rise < 0)) flux.value = 0;
    return flux;
}

void reference_diffuse(CosmoState *state) {
    const Rounding u = rounding_of(state);
    BoundedValue *field = state->field, *laplacian = state->scratch[0], *next = state->scratch[1];
#pragma omp parallel for num_threads(state->threads) if (state->count > 4096)
    for (int64_t k = 0; k < state->count; k++) {
        laplacian[k] = times(exactly(4), field[k], exact);
        for (int side = EAST; side <= SOUTH; side++)
            laplacian[k] = minus(laplacian[k], field[state->cells[k].neighbour[side]], u);
        laplacian[k].value *= state->cosmo->constants.sign;
    }
#pragma omp parallel for num_threads(state->threads) if (state->count > 4096)
    for (int64_t k = 0; k < state->count; k++) {
        const int64_t *near = state->cells[k].neighbour;
        const BoundedValue along_x =
            minus(limited_flux(state, k, near[EAST], u), limited_flux(state, near[WEST], k, u), u);
        const BoundedValue along_y =
            minus(limited_flux(state, k, near[NORTH], u), limited_flux(state, near[SOUTH], k, u), u);
        next[k] = minus(field[k], times(input(state, DIFFUSION_COEFFICIENT, k), plus(along_x, along_y, u), u), u);
    }
    state->field = next;
    state->scratch[1] = field;
}

// W, at a cell's lower face.
static BoundedValue wind_at(const CosmoState *state, int64_t cell, Rounding u) {
    return over(plus(input(state, ADVECTION_WIND, cell), input(state, ADVECTION_WIND, state->count + cell), u),
                exactly(8), exact);
}

// Thomas's algorithm, from the column's lowest cell.
static void advect_column(const CosmoState *state, int64_t k, Rounding u) {
    const GridProblem *grid = &state->cosmo->grid;
    const BoundedValue r = {3.0 / 20, u.share * 3 / 20}, zero = {0, 0};
    BoundedValue *upper = state->scratch[0], *right = state->scratch[1];
    for (int64_t z = 0; z < grid->nz; z++, k = state->cells[k].neighbour[UP]) {
        const int64_t below = state->cells[k].neighbour[DOWN], above = state->cells[k].neighbour[UP];
        const BoundedValue a = z == 0 ? zero : minus(zero, wind_at(state, k, u), exact);
        const BoundedValue c = z == grid->nz - 1 ? zero : wind_at(state, above, u);
        const BoundedValue b = minus(minus(r, a, u), c, u), s = input(state, ADVECTION_STAGE, k);
        BoundedValue d = times(r, input(state, ADVECTION_POSITION, k), u);
        d = plus(plus(d, input(state, ADVECTION_SLOW_TENDENCY, k), u), input(state, ADVECTION_TENDENCY, k), u);
        d = minus(d, times(a, minus(input(state, ADVECTION_STAGE, below), s, u), u), u);
        d = minus(d, times(c, minus(input(state, ADVECTION_STAGE, above), s, u), u), u);
        const BoundedValue pivot = z == 0 ? b : minus(b, times(a, upper[below], u), u);
        right[k] = over(z == 0 ? d : minus(d, times(a, right[below], u), u), pivot, u);
        upper[k] = over(c, pivot, u);
    }
    BoundedValue x = zero;
    for (int64_t z = grid->nz - 1; z >= 0; z--) {
        k = state->cells[k].neighbour[DOWN];
        x = minus(right[k], times(upper[k], x, u), u);
        state->field[k] = times(r, minus(x, input(state, ADVECTION_POSITION, k), u), u);
    }
}

// Cells are in order of their sites, so the lowest of every column come first.
void reference_advect(CosmoState *state) {
    const int64_t columns = state->count / state->cosmo->grid.nz;
#pragma omp parallel for num_threads(state->threads) if (state->count > 4096)
    for (int64_t k = 0; k < columns; k++) advect_column(state, k, rounding_of(state));
}
