#include "solvers/md/parts.h"

#include <inttypes.h>

MdState md_unpack_state(const State *state) {
    return (MdState){
        state->step,
        .position = state->arrays[MD_POSITION],
        .image = state->arrays[MD_IMAGE],
        .velocity = state->arrays[MD_VELOCITY],
        .thermostat = *(const ThermostatState *)state->arrays[MD_THERMOSTAT],
        .exact = {state->arrays[MD_ANCHOR], state->arrays[MD_FRACTION], state->arrays[MD_HALF_STEP_VELOCITY]}};
}

void md_read_global(const MdProblem *md, const ThermostatState *thermostat, int array, int64_t first_row,
                    int64_t row_count, void *values) {
    const void *whole = array == MD_BOX_EDGES ? (const void *)md->edges : thermostat;
    copy_rows(&md->problem.arrays[array], whole, first_row, row_count, values);
}

void md_describe_runaway(const MdProblem *md, int64_t rank, int64_t step, Error *error) {
    error_set(error,
              "the run blew up at step %" PRId64 ": atom %" PRId64 " is too fast or too close to another to follow "
              "(the limit is a move of %g in one step); lower md.dt from %g, or relax the start",
              step, md->atoms.id[rank], md_longest_move(&md->model), md->model.dt);
}

static const Variant variants[REDUCTION_COUNT] = {
    [REDUCTION_TREE] = {"tree", .is_deterministic = true},
    [REDUCTION_ATOMIC] = {"atomic", .is_deterministic = false},
    [REDUCTION_ATOMIC_FIXED] = {"atomic_fixed", .is_deterministic = true},
};

const Solver md_solver = {
    .schema = &md_schema,
    .layout = LAYOUT_H5MD,
    .has_precision = {true, true, true},
    .variants = variants,
    .variant_count = REDUCTION_COUNT,
    .check = md_check,
    .load = md_load,
    .tuned = &md_stepper,
};
