// Stillinger and Weber's potential, from a file of LAMMPS's. kernels/md/many_body/sw.h has the equations.
#include "solvers/md/terms/triplets.h"

#include "solvers/io/files.h"
#include <inttypes.h>
#include <string.h>

// Two entries that give the same term may differ by this much, as their numbers are rounded. Their mean is used.
#define ROUNDING_OF_FILES 1e-3

static bool agree(double a, double b) { return fabs(a - b) <= ROUNDING_OF_FILES * fmax(fabs(a), fabs(b)); }

static bool refuse_twins(const Triplets *triplets, const TripletEntry *entry, const TripletEntry *twin,
                         const char *what, double own, double theirs) {
    return refuse_triplet(triplets, entry,
                          "%s is %g, but line %" PRId64 " has %g for the same term, so the energy would depend on the "
                          "order of the atoms; make them agree",
                          what, own, twin->line, theirs);
}

// Each atom of a pair works out half of its energy, by its own entry.
static bool check_pair(const Triplets *triplets, const TripletEntry *entry, const TripletEntry *twin) {
    const double *p = entry->numbers, *q = twin->numbers;
    if (!agree(p[SW_A] * p[SW_EPSILON], q[SW_A] * q[SW_EPSILON]))
        return refuse_twins(triplets, entry, twin, "A epsilon", p[SW_A] * p[SW_EPSILON], q[SW_A] * q[SW_EPSILON]);
    static const int shape[] = {SW_SIGMA, SW_CUTOFF, SW_B, SW_P, SW_Q};
    for (const int *k = shape; p[SW_A] * p[SW_EPSILON] > 0 && k < shape + COUNT_OF(shape); k++) {
        if (!agree(p[*k], q[*k]))
            return refuse_twins(triplets, entry, twin, triplet_number_names(MANY_BODY_SW)[*k], p[*k], q[*k]);
    }
    return true;
}

static bool merge_angles(const Triplets *triplets, const TripletEntry *entry, const TripletEntry *twin, double *p) {
    const double *q = twin->numbers, own = p[SW_LAMBDA] * p[SW_EPSILON], theirs = q[SW_LAMBDA] * q[SW_EPSILON];
    if (!agree(own, theirs)) return refuse_twins(triplets, entry, twin, "lambda epsilon", own, theirs);
    if (own > 0 && fabs(p[SW_COS_THETA0] - q[SW_COS_THETA0]) > ROUNDING_OF_FILES)
        return refuse_twins(triplets, entry, twin, "costheta0", p[SW_COS_THETA0], q[SW_COS_THETA0]);
    if (own != theirs) p[SW_LAMBDA] = (own + theirs) / (2 * p[SW_EPSILON]);
    p[SW_COS_THETA0] = (p[SW_COS_THETA0] + q[SW_COS_THETA0]) / 2;
    return true;
}

static bool convert(const Triplets *triplets, const int types[3], double *p) {
    const TripletEntry *entry = triplet_entry(triplets, types[0], types[1], types[2]);
    memcpy(p, entry->numbers, SW_NUMBER_COUNT * sizeof *p);
    if (!merge_angles(triplets, entry, triplet_entry(triplets, types[0], types[2], types[1]), p)) return false;
    p[SW_EPSILON] *= triplets->energy_factor;
    if (types[1] != types[2]) return true;
    if (!check_pair(triplets, entry, triplet_entry(triplets, types[1], types[0], types[0]))) return false;
    if (p[SW_TOL] > 0 && types[0] == types[1])
        setting_note(triplets->setting,
                     "%s:%" PRId64
                     ": tol is not used; LAMMPS would drop the terms that are under it, and they are kept",
                     base_name(triplets->setting->text), entry->line);
    MdModel *model = &triplets->input->md->model;
    const double cutoff = p[SW_CUTOFF] * p[SW_SIGMA];
    model->cutoff = fmax(model->cutoff, cutoff);
    if (cutoff == 0) return true;
    model->length_scale = fmin(model->length_scale, fmin(pow(2, 1.0 / 6) * p[SW_SIGMA], 0.8 * cutoff));
    model->energy_scale = fmax(model->energy_scale, ENERGY_SCALE_OF_BOND * p[SW_EPSILON]);
    return true;
}

static bool load(const PairInput *input) { return load_triplets(input, MANY_BODY_SW, convert); }

const PairStyle sw_style = {
    .options = CHOICES("file", "elements"),
    .most_types = MAX_TRIPLET_TYPES,
    .reach = 2,
    .skin = 0.2,
    .is_of_elements = true,
    .load = load,
};
