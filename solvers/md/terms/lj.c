// Lennard-Jones:  u(r) = 4 epsilon ((sigma / r)^12 - (sigma / r)^6). The engines have the formula.
#include "solvers/md/terms/potential.h"

#include "solvers/md/parts.h"
#include <strings.h>

// In cutoffs. See lj_core.
#define SIGMA_OF_PURE_REPULSION 10

// The order of the choices of md.pair.mix.
enum { MIX_GEOMETRIC, MIX_ARITHMETIC, MIX_SIXTHPOWER };

static double mix_distance(int64_t rule, double a, double b) {
    if (a == b) return a;
    if (rule == MIX_GEOMETRIC) return sqrt(a * b);
    return rule == MIX_ARITHMETIC ? (a + b) / 2 : pow((pow(a, 6) + pow(b, 6)) / 2, 1.0 / 6);
}

// As LAMMPS does it, the cutoff mixes like sigma.
static LjCoefficients mix(int64_t rule, LjCoefficients a, LjCoefficients b) {
    LjCoefficients mixed = {.epsilon = sqrt(a.epsilon * b.epsilon),
                            .sigma = mix_distance(rule, a.sigma, b.sigma),
                            .cutoff = mix_distance(rule, a.cutoff, b.cutoff)};
    if (rule == MIX_SIXTHPOWER && mixed.sigma > 0)
        mixed.epsilon *= pow(a.sigma * b.sigma / (mixed.sigma * mixed.sigma), 3);
    return mixed;
}

static Setting *add_unit_coefficients(Setting *group, Arena *arena) {
    Setting *entry = setting_resolve(arena, setting_resolve(arena, group, "coefficients", NULL), NULL, NULL);
    setting_list_or(arena, entry, "types", 2, (double[]){1, 1});
    setting_resolve(arena, entry, "epsilon", "1");
    setting_resolve(arena, entry, "sigma", "1");
    return entry;
}

static bool is_listed(const PairInput *input, int index) {
    const Setting *entry = input->entries[index];
    const bool is_unlike = index / input->type_count != index % input->type_count;
    return entry ? !(is_unlike && setting_integer(entry, "mixed")) : input->rows[index] != NULL;
}

static bool names_charmm(const FileCoefficients *file) {
    return file->style && strcasecmp(file->style, "lj/charmm/coul/long") == 0;
}

// Whether a line of the data file is: epsilon sigma [epsilon14 sigma14].
static bool is_charmm_row(const PairInput *input, const CoefficientRow *row) {
    const FileCoefficients *file = &input->md->atoms.pair_coefficients;
    return names_charmm(file) || (!file->style && row->value_count == 4 && setting_find(input->group, "switch"));
}

// LAMMPS's lj/charmm styles have a switch, and mix arithmetically.
static void take_charmm_defaults(const PairInput *input) {
    const FileCoefficients *file = &input->md->atoms.pair_coefficients;
    if (names_charmm(file)) setting_or(input->arena, input->group, "switch", "charmm");
    const bool is_charmm = setting_integer(input->group, "switch") == SWITCH_CHARMM ||
                           (file->count > 0 && is_charmm_row(input, file->rows));
    if (is_charmm && !setting_is_given(input->group, "mix"))
        setting_resolve(input->arena, input->group, "mix", "arithmetic");
}

// Leaves the cutoff 0 if nothing gives it.
static bool read_pair(const PairInput *input, int a, int b, double cutoff, LjCoefficients *pair) {
    const int index = a * input->type_count + b;
    Setting *entry = input->entries[index];
    const CoefficientRow *row = input->rows[index];
    Error error;
    if (entry) {
        *pair = (LjCoefficients){.epsilon = setting_real(entry, "epsilon"),
                                 .sigma = setting_real(entry, "sigma"),
                                 .cutoff = entry_cutoff(input, entry, cutoff)};
        const bool may_be_mixed = a == b && input->type_count > 1;
        return pair->sigma > 0 || pair->epsilon == 0 || may_be_mixed ||
               REFUSE(input, setting_find(entry, "sigma"), "must be above 0, unless epsilon is 0");
    }
    const bool is_charmm = is_charmm_row(input, row);
    const int most = !is_charmm ? 3 : row->value_count == 3 ? 2 : 4;
    if (!check_coefficient_row(row, 2, most, is_charmm ? "epsilon sigma [epsilon14 sigma14]" : "epsilon sigma [cutoff]",
                               &error))
        return REFUSE(input, input->group, "%s", error.message);
    const double own_cutoff = is_charmm ? 0 : row->values[2];
    *pair = (LjCoefficients){
        .epsilon = row->values[0], .sigma = row->values[1], .cutoff = own_cutoff > 0 ? own_cutoff : cutoff};
    if (pair->sigma > 0) note_file_cutoff(input, own_cutoff);
    if (pair->sigma == 0 && (a != b || input->type_count == 1)) pair->epsilon = 0;
    return true;
}

// Fills the pairs with a <= b that are listed, and gives them all a cutoff.
static bool read_pairs(const PairInput *input, double cutoff, LjCoefficients *pairs) {
    const int count = input->type_count;
    const int64_t faults_before = input->faults->count;
    bool lacks_cutoff = false;
    double longest = cutoff;
    for (int a = 0; a < count; a++) {
        for (int b = a; b < count; b++) {
            LjCoefficients *pair = &pairs[a * count + b];
            if (!is_listed(input, a * count + b)) continue;
            if (!read_pair(input, a, b, cutoff, pair)) return false;
            lacks_cutoff |= pair->cutoff == 0 && pair->epsilon > 0 && pair->sigma > 0;
            longest = fmax(longest, pair->cutoff);
        }
        if (is_listed(input, a * count + a)) continue;
        setting_fault(
            input->faults, input->group,
            "type %d has no coefficients; add { types = [%d, %d]; epsilon = ...; sigma = ...; } to \"coefficients\"",
            a + 1, a + 1, a + 1);
    }
    if (lacks_cutoff)
        setting_fault(input->faults, input->group, "\"cutoff\" is missing; it has a default only in lj units");
    for (int k = 0; k < count * count; k++) {
        if (pairs[k].cutoff == 0) pairs[k].cutoff = longest; // it does not interact, or is about to be mixed
    }
    return input->faults->count == faults_before;
}

static bool is_same(double a, double b) { return fabs(a - b) <= 1e-12 * fabs(b); }

// An edited copy of a resolved deck may have changed the rule, the like pairs or the entry itself.
static bool check_mixed_entry(const PairInput *input, const Setting *entry, LjCoefficients pair) {
    if (setting_find(entry, "epsilon14") || setting_find(entry, "sigma14"))
        return REFUSE(input, entry,
                      "is marked as mixed, but has 1-4 coefficients of its own; remove them, or \"mixed\"");
    if (is_same(setting_real(entry, "epsilon"), pair.epsilon) && is_same(setting_real(entry, "sigma"), pair.sigma) &&
        (!setting_find(entry, "cutoff") || is_same(setting_real(entry, "cutoff"), pair.cutoff)))
        return true;
    return REFUSE(input, entry,
                  "is marked as mixed, but the %s rule gives epsilon %g, sigma %g and cutoff %g; remove the entry to "
                  "have those, or \"mixed\" to keep these",
                  setting_text(input->group, "mix"), pair.epsilon, pair.sigma, pair.cutoff);
}

static bool mix_pairs(const PairInput *input, LjCoefficients *pairs) {
    const int count = input->type_count;
    const int64_t rule = setting_integer(input->group, "mix");
    int mixed_count = 0;
    bool does_rule_matter = false;
    for (int a = 0; a < count; a++) {
        for (int b = a + 1; b < count; b++) {
            const int index = a * count + b;
            if (is_listed(input, index)) continue;
            const LjCoefficients one = pairs[a * count + a], other = pairs[b * count + b];
            pairs[index] = mix(rule, one, other);
            mixed_count++;
            does_rule_matter |= one.epsilon > 0 && other.epsilon > 0 && one.sigma != other.sigma;
            if (input->entries[index] && !check_mixed_entry(input, input->entries[index], pairs[index])) return false;
        }
    }
    if (does_rule_matter && rule == MIX_GEOMETRIC && !setting_is_given(input->group, "mix")) {
        setting_note(input->group, "unlike pairs were mixed by the geometric rule, as in LAMMPS by default; AMBER, "
                                   "CHARMM and most models of ions need md.pair.mix = \"arithmetic\"");
    }
    if (mixed_count > 0) {
        setting_reading(input->group, "%d unlike pair%s mixed by the %s rule", mixed_count,
                        mixed_count == 1 ? " was" : "s were", setting_text(input->group, "mix"));
    }
    return true;
}

// The coefficients of a listed pair for CHARMM's dihedrals. Returns whether it gives any of its own.
static bool read_pair14(const PairInput *input, int index, LjCoefficients *pair) {
    const Setting *entry = input->entries[index];
    const CoefficientRow *row = input->rows[index];
    if (entry) {
        if (setting_find(entry, "epsilon14")) pair->epsilon = setting_real(entry, "epsilon14");
        if (setting_find(entry, "sigma14")) pair->sigma = setting_real(entry, "sigma14");
        return setting_find(entry, "epsilon14") || setting_find(entry, "sigma14");
    }
    if (row->value_count == 4) pair->epsilon = row->values[2], pair->sigma = row->values[3];
    return is_charmm_row(input, row);
}

// They are listed and mixed as the ordinary pairs are.
static bool load_pairs14(const PairInput *input, const LjCoefficients *pairs) {
    const int count = input->type_count;
    bool has_own = false;
    for (int k = 0; k < count * count; k++)
        has_own |= is_listed(input, k) && read_pair14(input, k, &(LjCoefficients){0});
    LjCoefficients *table = has_own ? ARENA_NEW(input->arena, LjCoefficients, (int64_t)count * count) : NULL;
    for (int gap = 0; table && gap < count; gap++) { // like pairs first
        for (int a = 0, b = gap; b < count; a++, b++) {
            LjCoefficients pair = pairs[a * count + b];
            if (is_listed(input, a * count + b)) {
                read_pair14(input, a * count + b, &pair);
            } else {
                pair = mix(setting_integer(input->group, "mix"), table[a * count + a], table[b * count + b]);
            }
            table[a * count + b] = table[b * count + a] = pair;
        }
    }
    input->md->pairs14 = table;
    return table || !has_own;
}

// A sigma of 0 counts in the mixing, as in LAMMPS. Only then does it come to mean that a pair does not interact.
static void finish_table(const PairInput *input, LjCoefficients *pairs) {
    const int count = input->type_count;
    for (int a = 0; a < count; a++) {
        for (int b = a; b < count; b++) {
            LjCoefficients *pair = &pairs[a * count + b];
            const bool is_mixed = !is_listed(input, a * count + b);
            const LjCoefficients *pair14 = input->md->pairs14 && !is_mixed ? &input->md->pairs14[a * count + b] : pair;
            Setting *entry = record_pair(
                input, a, b, CHOICES("epsilon", "sigma", "cutoff", pair14 != pair ? "epsilon14" : NULL, "sigma14"),
                (double[]){pair->epsilon, pair->sigma, pair->cutoff, pair14->epsilon, pair14->sigma},
                is_mixed ? "mixed" : source_of_pair(input, a * count + b));
            if (is_mixed) setting_resolve(input->arena, entry, "mixed", "true");
            if (pair->sigma == 0) *pair = (LjCoefficients){.epsilon = 0, .sigma = 1, .cutoff = pair->cutoff};
            pairs[b * count + a] = *pair;
        }
    }
}

// Nobody wants such a pair, so it is the sign of coefficients in other units than the cutoff.
static bool check_cutoffs(const Setting *group, int count, const LjCoefficients *pairs, Faults *faults) {
    for (int k = 0; k < count * count; k++) {
        if (pairs[k].epsilon == 0 || pairs[k].cutoff >= pairs[k].sigma) continue;
        setting_fault(
            faults, group,
            "types %d and %d have a cutoff of %g, which is inside their sigma of %g; check md.units and md.pair.cutoff",
            k / count + 1, k % count + 1, pairs[k].cutoff, pairs[k].sigma);
        return false;
    }
    return true;
}

static void find_scales(MdModel *model) {
    const int pair_count = model->type_count * model->type_count;
    for (int k = 0; k < pair_count; k++) model->energy_scale = fmax(model->energy_scale, model->pairs[k].epsilon);
    model->length_scale = INFINITY;
    for (int k = 0; k < pair_count; k++) {
        const LjCoefficients *pair = &model->pairs[k];
        if (pair->epsilon == 0 && model->energy_scale > 0) continue;
        model->cutoff = fmax(model->cutoff, pair->cutoff);
        model->length_scale = fmin(model->length_scale, lj_core(pair));
    }
}

// The mean B of the distinct pairs that are not excluded, from its sum over all ordered pairs of atoms.
static double mean_dispersion(const Atoms *atoms, double over_all_pairs) {
    const double *dispersion = atoms->force_field.dispersion, count = (double)atoms->count;
    const Topology *topology = &atoms->topology;
    double sum = over_all_pairs;
    for (int64_t i = 0; i < atoms->count; i++) sum -= dispersion[(int64_t)atoms->type[i] * (atoms->type_count + 1)];
    for (int64_t k = 0; k < topology->special_count; k++) {
        const uint32_t *ends = topology->specials[k].atoms;
        sum -= 2 * dispersion[atoms->type[ends[0]] * atoms->type_count + atoms->type[ends[1]]];
    }
    const double pair_count = count * (count - 1) - 2 * (double)topology->special_count;
    return pair_count > 0 ? sum / pair_count : 0;
}

// The integrals beyond the cutoff for a uniform fluid.
static void add_tail(MdProblem *md) {
    const MdModel *model = &md->model;
    const FileForceField *file = &md->atoms.force_field;
    const double volume = box_volume(&model->box), count = (double)model->atom_count;
    double population[MD_MAX_TYPES] = {0}, dispersion = 0;
    for (int64_t i = 0; i < model->atom_count; i++) population[model->type[i]]++;
    for (int k = 0; k < model->type_count * model->type_count; k++) {
        const LjCoefficients *pair = &model->pairs[k];
        const double first = population[k / model->type_count], second = population[k % model->type_count];
        const double s3 = pow(pair->sigma / pair->cutoff, 3), s9 = s3 * s3 * s3;
        const double weight = 8 * M_PI * first * second * pair->epsilon * pow(pair->sigma, 3) / volume;
        md->tail_energy += weight * (s9 / 9 - s3 / 3);
        md->tail_virial += weight * (4 * s9 / 3 - 2 * s3);
        if (file->tail != TAIL_LAMMPS) dispersion += first * second * file->dispersion[k];
    }
    if (file->tail == TAIL_LAMMPS) return;
    if (file->tail == TAIL_GROMACS) dispersion = count * count * mean_dispersion(&md->atoms, dispersion);
    md->tail_energy = -2 * M_PI * dispersion / (3 * volume * pow(model->pairs[0].cutoff, 3));
    md->tail_virial = 6 * md->tail_energy;
}

static bool take_topology_pairs(const PairInput *input, double cutoff, LjCoefficients *pairs) {
    const FileForceField *file = &input->md->atoms.force_field;
    if (setting_find(input->group, "coefficients") || setting_integer(input->group, "mix") != MIX_GEOMETRIC)
        return REFUSE(input, input->group, "the %s topology gives every pair; remove \"coefficients\" and \"mix\"",
                      file->format);
    if (cutoff == 0) return REFUSE(input, input->group, "\"cutoff\" is missing; it has a default only in lj units");
    for (int k = 0; k < input->type_count * input->type_count; k++) {
        const double a = file->repulsion[k], b = file->dispersion[k];
        const int first = k / input->type_count + 1, second = k % input->type_count + 1;
        if (!(a > 0 && b >= 0 && isfinite(a + b)) && !(a == 0 && b == 0))
            return REFUSE(input, input->group,
                          "types %d and %d have A = %g and B = %g in A / r^12 - B / r^6, but A must be above 0 and B "
                          "at least 0, unless both are 0; correct the topology",
                          first, second, a, b);
        const double sigma = a == 0 ? 1 : fmin(pow(a / b, 1.0 / 6), SIGMA_OF_PURE_REPULSION * cutoff);
        pairs[k] = (LjCoefficients){.epsilon = a / (4 * pow(sigma, 12)), .sigma = sigma, .cutoff = cutoff};
        if (a > 0 && pow(a, 1.0 / 12) > cutoff)
            return REFUSE(
                input, input->group,
                "the cutoff of %g is inside the repulsive core of types %d and %d; md.pair.cutoff is in angstroms",
                cutoff, first, second);
    }
    return true;
}

static bool take_listed_pairs(const PairInput *input, double cutoff, LjCoefficients *pairs) {
    if (input->md->units->is_reduced && input->type_count == 1 && !input->rows[0] &&
        !setting_find(input->group, "coefficients"))
        input->entries[0] = add_unit_coefficients(input->group, input->arena);
    take_charmm_defaults(input);
    if (!read_pairs(input, cutoff, pairs) || !mix_pairs(input, pairs) || !load_pairs14(input, pairs)) return false;
    finish_table(input, pairs);
    return check_cutoffs(input->group, input->type_count, pairs, input->faults);
}

// It needs the model's pairs and cutoff.
static bool load_switch(const PairInput *input) {
    MdModel *model = &input->md->model;
    const Setting *group = input->group, *from = setting_find(group, "switch_from");
    const SwitchKind kind = (SwitchKind)setting_integer(group, "switch");
    if (kind == SWITCH_NONE)
        return !from || REFUSE(input, from, "has no use without a switch; remove it, or set md.pair.switch");
    if (!from) {
        md_require_key(group, "switch_from", input->faults);
        return false;
    }
    if (model->shifts_force || input->md->has_tail)
        return REFUSE(input, setting_find(group, "switch"), "does not go with %s; turn one of them off",
                      model->shifts_force ? "force_shift" : "tail, which corrects a potential that is cut off plainly");
    if (from->real > 0.99 * model->cutoff)
        return REFUSE(input, from, "must be at least 1%% under the cutoff of %g", model->cutoff);
    for (int k = 0; k < model->type_count * model->type_count; k++) {
        if (model->pairs[k].epsilon == 0 || model->pairs[k].cutoff == model->cutoff) continue;
        return REFUSE(input, setting_find(group, "switch"),
                      "needs one cutoff for all pairs, but there are %g and %g; give only md.pair.cutoff",
                      model->pairs[k].cutoff, model->cutoff);
    }
    model->lj_switch = (LjSwitch){.kind = kind, .from = from->real, .cutoff = model->cutoff};
    return true;
}

static bool load(const PairInput *input) {
    MdProblem *md = input->md;
    const double cutoff = default_pair_cutoff(input);
    LjCoefficients *pairs = ARENA_NEW(input->arena, LjCoefficients, (int64_t)input->type_count * input->type_count);
    if (!pairs || !(md->atoms.force_field.format ? take_topology_pairs : take_listed_pairs)(input, cutoff, pairs))
        return false;
    md->model.pairs = pairs;
    md->model.shifts_force = setting_integer(input->group, "force_shift");
    md->has_tail = setting_integer(input->group, "tail");
    find_scales(&md->model);
    if (md->has_tail) add_tail(md);
    return load_switch(input);
}

const PairStyle lj_style = {
    .options = CHOICES("cutoff", "shift", "force_shift", "switch", "switch_from", "tail", "mix", "coefficients"),
    .needed = CHOICES("epsilon", "sigma"),
    .allowed = CHOICES("epsilon14", "sigma14", "cutoff", "mixed"),
    .file_styles = CHOICES("lj/cut", "lj/cut/coul/long", "lj/cut/coul/cut", "lj/charmm/coul/long"),
    .most_types = MD_MAX_TYPES,
    .reach = 1,
    .skin = 0.4,
    .load = load,
};
