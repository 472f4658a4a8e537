// Profiles of density, velocity and temperature along an edge of the box.
#include "validation/reference/md/analysis.h"

#include <string.h>

// The run adds an atom's values as integers. This is their unit, as a share of the most that a bin could hold.
#define FIXED_POINT_UNIT 0x1p-58

enum { WIDEST_ROW = BIN_COUNTS + MAX_GROUPS + 1 };

typedef struct {
    double values[WIDEST_ROW], errors[WIDEST_ROW];
} Row;

static Row row_of_atom(const MdProblem *md, const Snapshot *atoms, int64_t i, double twice_kinetic) {
    const TransportPlan *plan = &transport_of(md)->plan;
    const double mass = md_inertia_of(&md->model, i), all_mass = md->total_mass * md->units->inertia_of_mass;
    const double per_volume = plan->bins / box_measure(&atoms->box);
    Row row = {{0}};
    row.values[BIN_MASS] = mass * per_volume;
    row.values[BIN_COUNTS + (plan->density_groups > 1 ? md->model.type[i] : 0)] = per_volume;
    for (int k = 0; k < bin_width(plan); k++) row.errors[k] = 3 * atoms->box_error * row.values[k];
    row.errors[BIN_MASS] += FIXED_POINT_UNIT * all_mass * per_volume;
    if (plan->freedom[i] == 0) return row;
    row.values[BIN_FREE_MASS] = mass, row.errors[BIN_FREE_MASS] = FIXED_POINT_UNIT * all_mass;
    row.values[BIN_FREEDOM] = plan->freedom[i], row.errors[BIN_FREEDOM] = FIXED_POINT_UNIT * 3 * (double)atoms->count;
    row.errors[BIN_TWICE_KINETIC] = FIXED_POINT_UNIT * twice_kinetic;
    for (int axis = 0; axis < 3; axis++) {
        const double v = atoms->velocities[3 * i + axis], error = atoms->velocity_errors[3 * i + axis];
        row.values[BIN_MOMENTUM + axis] = mass * v;
        row.errors[BIN_MOMENTUM + axis] = mass * error + FIXED_POINT_UNIT * sqrt(twice_kinetic * all_mass);
        row.values[BIN_TWICE_KINETIC] += mass * v * v;
        row.errors[BIN_TWICE_KINETIC] += mass * (2 * fabs(v) + error) * error;
    }
    return row;
}

static int64_t wrapped_bin(const TransportPlan *plan, double place) {
    return (int64_t)(floor(place) - plan->bins * floor(floor(place) / plan->bins));
}

// An atom that is within its error of a bin's edge may be on either side of it.
static void add_atom(const TransportPlan *plan, const Row *row, double place, double margin, Bounded newest) {
    const int64_t width = profile_width(plan), bin = wrapped_bin(plan, place), low = wrapped_bin(plan, place - margin),
                  high = wrapped_bin(plan, place + margin);
    for (int k = 0; k < bin_width(plan); k++) {
        newest.values[bin * width + k] += row->values[k];
        newest.errors[bin * width + k] += row->errors[k] + ROUNDING * fabs(newest.values[bin * width + k]);
        if (low == high) continue;
        newest.errors[low * width + k] += fabs(row->values[k]) + row->errors[k];
        newest.errors[high * width + k] += fabs(row->values[k]) + row->errors[k];
    }
}

void sample_profile(const MdProblem *md, const Snapshot *atoms, Bounded newest) {
    const TransportPlan *plan = &transport_of(md)->plan;
    const Box *box = &atoms->box;
    memset(newest.values, 0, (size_t)profile_size(plan) * sizeof(double));
    memset(newest.errors, 0, (size_t)profile_size(plan) * sizeof(double));
    double twice_kinetic = 0;
    for (int64_t k = 0; k < 3 * atoms->count; k++)
        twice_kinetic += md_inertia_of(&md->model, k / 3) * atoms->velocities[k] * atoms->velocities[k];
    bool is_sharp = true;
    for (int64_t i = 0; is_sharp && i < atoms->count; i++) {
        const double margin = atoms->errors[i] / box_width(box, plan->axis) * plan->bins;
        is_sharp = margin < 0.5;
        if (!is_sharp || plan->freedom[i] < 0) continue;
        const Row row = row_of_atom(md, atoms, i, twice_kinetic);
        add_atom(plan, &row, atoms->fractions[3 * i + plan->axis] * plan->bins, margin, newest);
    }
    for (int64_t bin = 0; bin < plan->bins; bin++) {
        const int64_t k = bin * profile_width(plan) + profile_position_column(plan);
        const double corner = box->origin[plan->axis], length = box->edges[plan->axis];
        newest.values[k] = corner + length / plan->bins * ((double)bin + 0.5);
        newest.errors[k] = atoms->box_error * (fabs(corner) + length);
    }
    for (int64_t k = 0; !is_sharp && k < profile_size(plan); k++) newest.errors[k] = INFINITY;
}

static double curve_of(const MdProblem *md, const double *sums, double samples, int array, int64_t column) {
    const Units *units = md->units;
    if (array == MD_PROFILE_POSITION) return sums[profile_position_column(&transport_of(md)->plan)] / samples;
    if (array == MD_PROFILE_DENSITY) return sums[BIN_MASS] / units->inertia_of_mass * units->density_of_mass / samples;
    if (array == MD_PROFILE_NUMBER_DENSITY) return sums[BIN_COUNTS + column] / samples;
    if (sums[BIN_FREE_MASS] == 0) return 0;
    if (array == MD_PROFILE_VELOCITY) return sums[BIN_MOMENTUM + column] / sums[BIN_FREE_MASS];
    double twice_heat = sums[BIN_TWICE_KINETIC];
    for (int axis = 0; axis < 3; axis++) twice_heat -= pow(sums[BIN_MOMENTUM + axis], 2) / sums[BIN_FREE_MASS];
    const double freedom = sums[BIN_FREEDOM] - box_dimensions(&md->model.box);
    return freedom >= 0.5 ? twice_heat / freedom / units->boltzmann : 0;
}

// The curve is worked out again with each sum moved by its error.
double profile_element(const MdProblem *md, Bounded sums, int64_t step, int array, int64_t element, double *tolerance) {
    if (array >= MD_PROFILE_SUMS) {
        *tolerance = sums.errors[element];
        return sums.values[element];
    }
    const MdTransport *transport = transport_of(md);
    const int64_t columns = array_row_elements(&md->problem.arrays[array]), width = profile_width(&transport->plan);
    const double *row = sums.values + element / columns * width, *errors = sums.errors + element / columns * width;
    const double samples = fmax(1, (double)profile_samples(transport, step)),
                 value = curve_of(md, row, samples, array, element % columns);
    *tolerance = 0;
    for (int64_t k = 0; k < 2 * width; k++) {
        double moved[WIDEST_ROW] = {0};
        memcpy(moved, row, (size_t)width * sizeof *moved);
        moved[k / 2] += (k % 2 ? 1 : -1) * (errors[k / 2] + ROUNDING * fabs(row[k / 2]));
        *tolerance += fabs(curve_of(md, moved, samples, array, element % columns) - value);
    }
    const bool may_be_empty = errors[BIN_FREE_MASS] > row[BIN_FREE_MASS] / 4;
    if (may_be_empty && array >= MD_PROFILE_VELOCITY) *tolerance = INFINITY;
    return value;
}
