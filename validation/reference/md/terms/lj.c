// The reference for pair style lj, with its switches and its corrections for the tail.
#include "validation/reference/md/pairs.h"

// p is 6 or 12.
static inline double inverse_power(double r, int p) {
    const double sixth = 1 / square(r * r * r);
    return p == 6 ? sixth : square(sixth);
}

// 1 / r^p, with a force that goes smoothly to zero.
static inline Point force_switched_power(const LjSwitch *own, int p, double r) {
    const double rc = own->cutoff, w = rc - own->from, s = r > own->from ? r - own->from : 0;
    const double at_cutoff = inverse_power(rc, p), power = inverse_power(r, p);
    const double a = -p * ((p + 4) * rc - (p + 1) * own->from) * at_cutoff / (rc * rc * w * w);
    const double b = p * ((p + 3) * rc - (p + 1) * own->from) * at_cutoff / (rc * rc * w * w * w);
    const double c = at_cutoff - a * w * w * w / 3 - b * w * w * w * w / 4;
    return (Point){power - a * s * s * s / 3 - b * s * s * s * s / 4 - c, -p * power / r - a * s * s - b * s * s * s};
}

// Out of line, so that the plain formula stays small enough to be inlined in the loop over pairs.
__attribute__((noinline)) static Point switched_lj_at(const LjSwitch *own, const LjCoefficients *pair, double r) {
    if (own->kind == SWITCH_FORCE) {
        const double s6 = square(pair->sigma * pair->sigma * pair->sigma), b = 4 * pair->epsilon * s6, a = b * s6;
        const Point high = force_switched_power(own, 12, r), low = force_switched_power(own, 6, r);
        return (Point){a * high.value - b * low.value, a * high.slope - b * low.slope};
    }
    const Point u = lj_at(pair->epsilon, pair->sigma, r);
    if (r <= own->from) return u;
    const double outer = square(own->cutoff), inner = square(own->from), width = outer - inner;
    const double factor = square(outer - r * r) * (outer + 2 * r * r - 3 * inner) / (width * width * width);
    const double slope = -12 * r * (outer - r * r) * (r * r - inner) / (width * width * width);
    return (Point){u.value * factor, u.slope * factor + u.value * slope};
}

static inline Point lj(const System *system, int types, double r) {
    const MdModel *model = &system->model;
    const LjCoefficients *pair = &model->pairs[types];
    return model->lj_switch.kind == SWITCH_NONE ? lj_at(pair->epsilon, pair->sigma, r)
                                                : switched_lj_at(&model->lj_switch, pair, r);
}

VISIT_PAIRS_OF(lj)

// With a uniform fluid beyond the cutoff, each pair of types adds the integrals from there outwards of
// u r^2 to the energy and of -(du/dr) r^3 to the virial, times 2 pi N_a N_b / V.
static void find_tail(System *system) {
    const MdModel *model = &system->model;
    double population[MD_MAX_TYPES] = {0};
    for (int64_t i = 0; i < model->atom_count; i++) population[model->type[i]] += 1;
    for (int a = 0; a < model->type_count; a++) {
        for (int b = 0; b < model->type_count; b++) {
            const LjCoefficients *pair = &model->pairs[a * model->type_count + b];
            if (pair->epsilon == 0) continue;
            const double repulsion = 4 * pair->epsilon * pow(pair->sigma, 12) / (9 * pow(pair->cutoff, 9));
            const double attraction = 4 * pair->epsilon * pow(pair->sigma, 6) / (3 * pow(pair->cutoff, 3));
            const double weight = 2 * M_PI * population[a] * population[b];
            system->tail_energy += weight * (repulsion - attraction);
            system->tail_virial += weight * (12 * repulsion - 6 * attraction);
        }
    }
}

// AMBER and GROMACS correct only for -B / r^6, and GROMACS leaves the excluded pairs out of the mean B.
static void find_dispersion_tail(System *system) {
    const Atoms *atoms = &system->md->atoms;
    const Topology *topology = &system->model.topology;
    const double *b = atoms->force_field.dispersion, count = (double)atoms->count;
    const int types = atoms->type_count;
    const bool counts_all = atoms->force_field.tail == TAIL_AMBER;
    double population[MD_MAX_TYPES] = {0}, sum = 0, pairs = 0;
    for (int64_t i = 0; i < atoms->count; i++) population[atoms->type[i]] += 1;
    for (int k = 0; k < types * types; k++) {
        const double number = population[k / types] * (population[k % types] - (!counts_all && k / types == k % types));
        sum += number * b[k], pairs += number;
    }
    for (int64_t k = 0; !counts_all && k < topology->special_count; k++) {
        const uint32_t *ends = topology->specials[k].atoms;
        sum -= 2 * b[atoms->type[ends[0]] * types + atoms->type[ends[1]]], pairs -= 2;
    }
    const double mean = pairs > 0 ? sum / pairs : 0;
    system->tail_energy = -2 * M_PI * count * count * mean / (3 * pow(system->model.pairs[0].cutoff, 3));
    system->tail_virial = 6 * system->tail_energy;
}

static void prepare(System *system) {
    if (!system->md->has_tail) return;
    if (system->md->atoms.force_field.tail == TAIL_LAMMPS) {
        find_tail(system);
    } else {
        find_dispersion_tail(system);
    }
}

const PairReference lj_pairs = {.visit = visit, .formula = lj, .prepare = prepare};
