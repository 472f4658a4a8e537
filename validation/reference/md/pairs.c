// The sums over neighbours in docs/md-forces.md: pair potentials, embedding, and the screened Coulomb term.
#include "validation/reference/md/potentials.h"

// 1 / r^p, with a force that goes smoothly to zero.
static Point force_switched_power(const LjSwitch *own, double p, double r) {
    const double rc = own->cutoff, w = rc - own->from, s = fmax(0, r - own->from);
    const double a = -p * ((p + 4) * rc - (p + 1) * own->from) / (pow(rc, p + 2) * w * w);
    const double b = p * ((p + 3) * rc - (p + 1) * own->from) / (pow(rc, p + 2) * w * w * w);
    const double c = pow(rc, -p) - a * w * w * w / 3 - b * w * w * w * w / 4, power = pow(r, -p);
    return (Point){power - a * s * s * s / 3 - b * s * s * s * s / 4 - c, -p * power / r - a * s * s - b * s * s * s};
}

static Point switched_lj_at(const LjSwitch *own, const LjCoefficients *pair, double r) {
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

static inline Point pair_at(const System *system, int pair, double r) {
    const MdModel *model = &system->model;
    if (model->lj_switch.kind != SWITCH_NONE) return switched_lj_at(&model->lj_switch, &model->pairs[pair], r);
    if (model->pair_form == PAIR_LJ) return lj_at(model->pairs[pair].epsilon, model->pairs[pair].sigma, r);
    if (system->md->pair_style == STYLE_MORSE) return morse_at(&system->md->morse[pair], r);
    return curve_at(&model->curves[pair].curve, r);
}

static inline Radial plain_pair(const System *system, const Pair *pair) {
    const int types = pair_of(system, pair->i, pair->j);
    const double cutoff = cutoff_of_pair(&system->model, types);
    if (pair->r >= cutoff) return (Radial){0};
    const Point u = pair_at(system, types, pair->r), at_cutoff = system->pairs_at_cutoff[types];
    const double tilt = system->model.shifts_force ? at_cutoff.slope : 0;
    return (Radial){.energy = pair->weight * u.value,
                    .shifted_energy = pair->weight * (u.value - at_cutoff.value - (pair->r - cutoff) * tilt),
                    .slope = pair->weight * (u.slope - tilt)};
}

static inline Radial screened_pair(const System *system, const Pair *pair) {
    const Coulomb *coulomb = &system->model.coulomb;
    if (pair->r >= coulomb->cutoff) return (Radial){0};
    const double strength = pair->weight * charge_product(system, pair);
    const Point u = scaled(strength, screened_at(coulomb->splitting, pair->r));
    return (Radial){
        .energy = u.value, .shifted_energy = u.value - strength * system->screened_at_cutoff.value, .slope = u.slope};
}

static inline const Embedding *embedding_of(const System *system, int64_t i) {
    return &system->model.embeddings[system->particles[i].type];
}

static inline Radial given_density(const System *system, const Pair *pair) {
    if (pair->r >= cutoff_of_pair(&system->model, pair_of(system, pair->i, pair->j))) return (Radial){0};
    return unshifted(curve_at(&embedding_of(system, pair->j)->density, pair->r));
}

static Radial embedding_energy(const System *system, const Pair *alone) {
    return unshifted(curve_at(&embedding_of(system, alone->i)->energy, alone->r));
}

// The distance also changes each atom's density, and so its embedding energy.
static inline Radial embedded_pair(const System *system, const Pair *pair) {
    const PairCurve *curve = &system->model.curves[pair_of(system, pair->i, pair->j)];
    if (pair->r >= curve->cutoff) return (Radial){0};
    const Embedding *own = embedding_of(system, pair->i), *other = embedding_of(system, pair->j);
    const double received = curve_at(&other->density, pair->r).slope;
    const double given = own == other ? received : curve_at(&own->density, pair->r).slope;
    Point u = over_distance(curve_at(&curve->curve, pair->r), pair->r);
    u.slope += pair->embedding_slopes[0] * received + pair->embedding_slopes[1] * given;
    return unshifted(u);
}

static void check_table_start(const System *system, const Pair *pair, Tally *tally) {
    const MdModel *model = &system->model;
    if (model->pair_form != PAIR_LJ && pair->r < model->curves[pair_of(system, pair->i, pair->j)].curve.start)
        tally->fault = (Fault){.has_happened = true, .atoms = {pair->i, pair->j}, .distance = pair->r};
}

// NULL unless they are a special pair.
static const LocalInteraction *special_pair(const System *system, int64_t i, int64_t j) {
    if (!system->interactions) return NULL;
    for (int64_t k = system->first_interaction[i];
         k < system->first_interaction[i + 1] && system->interactions[k].term == SPECIAL_PAIR; k++) {
        if (system->interactions[k].atoms[0] == j || system->interactions[k].atoms[1] == j)
            return &system->interactions[k];
    }
    return NULL;
}

static void visit_pair(const System *system, int64_t i, int64_t j, const double apart[3], double r, Tally *tally) {
    const MdModel *model = &system->model;
    const LocalInteraction *special = special_pair(system, i, j);
    Pair pair = {.i = i, .j = j, .apart = apart, .r = r};
    pair.weight = special ? model->topology.pair_weight[special->type] : 1;
    if (pair.weight != 0 && cutoff_of_pair(model, pair_of(system, i, j)) > 0) {
        check_table_start(system, &pair, tally);
        add_radial(system, plain_pair, TERM_PAIR, &pair, tally);
    }
    if (!model->coulomb.charge) return;
    pair.weight = special ? model->topology.coulomb_weight[special->type] : 1;
    if (pair.weight * charge_product(system, &pair) != 0)
        add_radial(system, screened_pair, TERM_SCREENED, &pair, tally);
    if (tally->error && r < model->coulomb.cutoff) allow_for_screening(system, i, j, r, tally->error);
}

static void visit_density(const System *system, int64_t i, int64_t j, const double apart[3], double r, Tally *tally) {
    add_density(system, given_density, &(Pair){.i = i, .j = j, .apart = apart, .r = r}, tally);
}

void find_embedding(System *system, int64_t i, Tally *tally) {
    visit_neighbours(system, i, visit_density, tally);
    add_embedding(system, embedding_energy, TERM_PAIR, i, tally);
}

static void visit_embedded_pair(const System *system, int64_t i, int64_t j, const double apart[3], double r,
                                Tally *tally) {
    const Pair pair = {
        .i = i,
        .j = j,
        .apart = apart,
        .r = r,
        .embedding_slopes = {system->particles[i].embedding_slope, system->particles[j].embedding_slope}};
    check_table_start(system, &pair, tally);
    add_radial(system, embedded_pair, TERM_PAIR, &pair, tally);
}

void add_pairs(const System *system, int64_t i, Tally *tally) {
    visit_neighbours(system, i, system->model.pair_form == PAIR_EMBEDDED ? visit_embedded_pair : visit_pair, tally);
}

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

void pairs_allocate(System *system) {
    const MdModel *model = &system->model;
    if (model->coulomb.charge)
        system->screened_at_cutoff = screened_at(model->coulomb.splitting, model->coulomb.cutoff);
    if (system->md->has_tail)
        (system->md->atoms.force_field.tail == TAIL_LAMMPS ? find_tail : find_dispersion_tail)(system);
    const int count = model->type_count * model->type_count;
    system->pairs_at_cutoff = ARENA_NEW(&system->arena, Point, count);
    for (int pair = 0; system->pairs_at_cutoff && pair < count; pair++) {
        const double cutoff = cutoff_of_pair(model, pair);
        if (cutoff > 0) system->pairs_at_cutoff[pair] = pair_at(system, pair, cutoff);
    }
}
