// Tersoff's bond-order potential, from a file of LAMMPS's. kernels/md/many_body/tersoff.h has the equations.
#include "solvers/md/terms/triplets.h"

#include <string.h>

// The length and the depth are those of a dimer.
static void widen_scales(const double *p, MdModel *model) {
    const double cutoff = p[TERSOFF_MIDDLE] + p[TERSOFF_HALF_WIDTH];
    const double a = p[TERSOFF_REPULSION], b = p[TERSOFF_ATTRACTION];
    const double lambda1 = p[TERSOFF_LAMBDA1], lambda2 = p[TERSOFF_LAMBDA2];
    if (cutoff == 0 || (a == 0 && b == 0)) return;
    const double well = log(a * lambda1 / (b * lambda2)) / (lambda1 - lambda2);
    const double length = well > 0.2 * cutoff && well < cutoff ? well : 0.8 * cutoff;
    const double depth = fabs(a * exp(-lambda1 * length) - b * exp(-lambda2 * length));
    model->length_scale = fmin(model->length_scale, length);
    model->energy_scale = fmax(model->energy_scale, ENERGY_SCALE_OF_BOND * depth);
}

static bool convert(const Triplets *triplets, const int types[3], double *p) {
    const TripletEntry *entry = triplet_entry(triplets, types[0], types[1], types[2]);
    const bool is_bond = entry->elements[1] == entry->elements[2];
    memcpy(p, entry->numbers, TERSOFF_NUMBER_COUNT * sizeof *p);
    if (p[TERSOFF_M] != 1 && p[TERSOFF_M] != 3)
        return refuse_triplet(triplets, entry, "m is %g, and must be 1 or 3", p[TERSOFF_M]);
    if (p[TERSOFF_HALF_WIDTH] > p[TERSOFF_MIDDLE])
        return refuse_triplet(triplets, entry, "D is half the width of the switch around R, and cannot exceed R");
    if (p[TERSOFF_C] > 1e12 * p[TERSOFF_D]) return refuse_triplet(triplets, entry, "d must be above 0, since c is");
    if (is_bond && p[TERSOFF_N] == 0 && p[TERSOFF_ATTRACTION] > 0)
        return refuse_triplet(triplets, entry, "n must be above 0");
    p[TERSOFF_REPULSION] *= triplets->energy_factor, p[TERSOFF_ATTRACTION] *= triplets->energy_factor;
    MdModel *model = &triplets->input->md->model;
    model->cutoff = fmax(model->cutoff, p[TERSOFF_MIDDLE] + p[TERSOFF_HALF_WIDTH]);
    if (is_bond) widen_scales(p, model);
    return true;
}

static bool load(const PairInput *input) { return load_triplets(input, MANY_BODY_TERSOFF, convert); }

const PairStyle tersoff_style = {
    .options = CHOICES("file", "elements"),
    .most_types = MAX_TRIPLET_TYPES,
    .reach = 2,
    .skin = 0.2,
    .is_of_elements = true,
    .load = load,
};
