// The heat flux and each atom's stress, from the shares of the energy and the virial. With e an atom's kinetic and site
// energy, and w its flux virial,
//
//     J = sum of (e v + w . v),    conducted J = J - sum of h v
//
// where h is the mean of e + (m v.v + trace w) / 3 over the atom's type.
#include "validation/reference/md/analysis.h"

typedef struct {
    double value, error;
} Quantity;

static Quantity times(Quantity a, Quantity b) {
    const double product = a.value * b.value;
    return (Quantity){product,
                      fabs(a.value) * b.error + a.error * (fabs(b.value) + b.error) + ROUNDING * fabs(product)};
}

// The run adds in chunks, and a chunk's rounding grows with its length.
static void add(Quantity *sum, double factor, Quantity term) {
    sum->value += factor * term.value;
    sum->error += fabs(factor) * (term.error + 64 * ROUNDING * fabs(term.value));
}

static Quantity velocity_of(const Snapshot *atoms, int64_t i, int axis) {
    return (Quantity){atoms->velocities[3 * i + axis], atoms->velocity_errors[3 * i + axis]};
}

static Quantity flux_virial(const Shares *shares, int row, int column) {
    return (Quantity){shares->values[SHARE_FLUX_VIRIAL + 3 * row + column], shares->virial_error};
}

// The site energy, and so many times the kinetic energy.
static Quantity energy_of(const MdProblem *md, const Snapshot *atoms, const Shares *shares, int64_t i, double kinetic) {
    Quantity energy = {shares[i].values[SHARE_SITE_ENERGY], shares[i].energy_error};
    for (int axis = 0; axis < 3; axis++)
        add(&energy, kinetic * md_inertia_of(&md->model, i) / 2,
            times(velocity_of(atoms, i, axis), velocity_of(atoms, i, axis)));
    return energy;
}

void measure_flux(const MdProblem *md, const Snapshot *atoms, const Shares *shares, double values[],
                  double tolerance[]) {
    const int groups = transport_of(md)->plan.flux_groups;
    Quantity flux[FLUX_OBSERVABLE_COUNT] = {{0}}, enthalpies[MAX_FLUX_GROUPS] = {{0}};
    for (int64_t i = 0; i < atoms->count; i++) {
        const int group = groups > 1 ? md->model.type[i] : 0;
        const double share = 1 / group_size(md->analysis, groups, group);
        add(&enthalpies[group], share, energy_of(md, atoms, shares, i, 5.0 / 3));
        for (int axis = 0; axis < 3; axis++) add(&enthalpies[group], share / 3, flux_virial(&shares[i], axis, axis));
    }
    for (int64_t i = 0; i < atoms->count; i++) {
        const Quantity energy = energy_of(md, atoms, shares, i, 1),
                       enthalpy = enthalpies[groups > 1 ? md->model.type[i] : 0];
        for (int a = 0; a < 3; a++) {
            Quantity own = times(energy, velocity_of(atoms, i, a));
            add(&flux[CONVECTED_FLUX + a], 1, own);
            for (int b = 0; b < 3; b++) add(&own, 1, times(flux_virial(&shares[i], a, b), velocity_of(atoms, i, b)));
            add(&flux[HEAT_FLUX + a], 1, own);
            add(&own, -1, times(enthalpy, velocity_of(atoms, i, a)));
            add(&flux[CONDUCTED_FLUX + a], 1, own);
        }
    }
    for (int k = 0; k < FLUX_OBSERVABLE_COUNT; k++) values[k] = flux[k].value, tolerance[k] = flux[k].error;
}

double measure_atom(const MdProblem *md, const Snapshot *atoms, const Patch *patch, const Shares *shares, int array,
                    int64_t element, double *tolerance) {
    if (array == MD_ATOM_ENERGY) {
        *tolerance = shares[element].energy_error;
        return shares[element].values[SHARE_ENERGY];
    }
    static const int rows[] = {0, 1, 2, 0, 0, 1}, columns[] = {0, 1, 2, 1, 2, 2};
    const int64_t i = element / 6, k = element % 6;
    Quantity tensor = {shares[i].values[SHARE_VIRIAL + k], shares[i].virial_error};
    if (array == MD_ATOM_STRESS)
        add(&tensor, md_inertia_of(&md->model, patch ? patch->sites[i] : i),
            times(velocity_of(atoms, i, rows[k]), velocity_of(atoms, i, columns[k])));
    const double factor = array == MD_ATOM_STRESS ? -md->units->pressure_of_energy_density : 1;
    *tolerance = fabs(factor) * tensor.error;
    return factor * tensor.value;
}
