// The mean-square displacement from one time origin, less the drift of the centre of mass. Displacements are taken in
// fractions of the edges, so a barostat's scaling of the box does not count.
#include "validation/reference/md/analysis.h"

void mark_msd_origin(const Snapshot *atoms, Bounded origin) {
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(&atoms->box, axis);
        for (int64_t k = axis; k < 3 * atoms->count; k += 3) {
            origin.values[k] = atoms->images[k] + atoms->fractions[k];
            origin.errors[k] = atoms->errors[k / 3] / width + ROUNDING * fabs(origin.values[k]);
        }
    }
}

// Returns the bound on the displacement's error.
static double find_displacement(const Snapshot *atoms, Bounded origin, int64_t i, double move[3]) {
    double fraction[3], fraction_error = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t k = 3 * i + axis;
        fraction[axis] = atoms->images[k] + atoms->fractions[k] - origin.values[k];
        fraction_error +=
            origin.errors[k] + ROUNDING * fabs((double)atoms->images[k]) + atoms->box_error * fabs(fraction[axis]);
    }
    from_fractions(&atoms->box, fraction, move);
    return atoms->errors[i] + fraction_error * box_extent(&atoms->box);
}

// The value for all atoms comes first, and then each type's.
void measure_msd(const MdAnalysis *analysis, const Snapshot *atoms, Bounded origin, double msd[], double tolerance[]) {
    const AnalysisPlan *plan = &analysis->plan;
    double mass = 0, drift[3] = {0}, drift_error = 0, move[3];
    for (int64_t i = 0; i < plan->atom_count; i++) mass += plan->inertia[plan->type[i]];
    for (int64_t i = 0; i < plan->atom_count; i++) {
        const double share = plan->inertia[plan->type[i]] / mass;
        drift_error += share * find_displacement(atoms, origin, i, move);
        for (int axis = 0; axis < 3; axis++) drift[axis] += share * move[axis];
    }
    const double sum_rounding = ROUNDING * (16 + (double)plan->atom_count / 16);
    for (int64_t i = 0; i < plan->atom_count; i++) {
        const double bound = find_displacement(atoms, origin, i, move) + drift_error,
                     with_drift = length_of(move) + length_of(drift);
        for (int axis = 0; axis < 3; axis++) move[axis] -= drift[axis];
        const double length = length_of(move),
                     slack = (2 * length + bound) * bound + sum_rounding * with_drift * with_drift;
        msd[0] += length * length / (double)plan->atom_count;
        tolerance[0] += slack / (double)plan->atom_count;
        if (plan->move_groups == 1) continue;
        msd[1 + plan->type[i]] += length * length / (double)analysis->type_sizes[plan->type[i]];
        tolerance[1 + plan->type[i]] += slack / (double)analysis->type_sizes[plan->type[i]];
    }
}
