#include "solvers/md/parts.h"

#include <string.h>

static double mix_distance(int64_t rule, double a, double b) {
    if (a == b) return a;
    if (rule == MIX_GEOMETRIC) return sqrt(a * b);
    return rule == MIX_ARITHMETIC ? (a + b) / 2 : pow((pow(a, 6) + pow(b, 6)) / 2, 1.0 / 6);
}

// As LAMMPS does it, the cutoff mixes like sigma.
static LjCoefficients mix(int64_t rule, LjCoefficients a, LjCoefficients b) {
    LjCoefficients mixed = {sqrt(a.epsilon * b.epsilon), mix_distance(rule, a.sigma, b.sigma),
                            mix_distance(rule, a.cutoff, b.cutoff)};
    if (rule == MIX_SIXTHPOWER) mixed.epsilon *= pow(a.sigma * b.sigma / (mixed.sigma * mixed.sigma), 3);
    return mixed;
}

static void add_unit_coefficients(Setting *group, Arena *arena) {
    Setting *entry = setting_resolve(arena, setting_resolve(arena, group, "coefficients", NULL), NULL, NULL);
    Setting *types = setting_resolve(arena, entry, "types", NULL);
    for (int k = 0; k < 2; k++) setting_resolve(arena, types, NULL, "1");
    setting_resolve(arena, entry, "epsilon", "1");
    setting_resolve(arena, entry, "sigma", "1");
}

// `cutoff` is the group's, or 0 if there is none. `is_listed` has one zeroed flag for each pair.
static void apply_deck_coefficients(const Setting *group, double cutoff, Arena *arena, int64_t count,
                                    LjCoefficients *pairs, bool *is_listed, Faults *faults) {
    FOR_EACH_CHILD(entry, setting_find(group, "coefficients")) {
        const Setting *types = setting_find(entry, "types");
        const int64_t a = types->first->integer - 1, b = types->last->integer - 1;
        if (a >= count || b >= count) {
            setting_fault(faults, types, "the atoms have only %d type%s", (int)count, count == 1 ? "" : "s");
        } else if (is_listed[a * count + b]) {
            setting_fault(faults, types, "this pair is listed twice; remove one");
        } else {
            is_listed[a * count + b] = is_listed[b * count + a] = true;
            pairs[a * count + b] = pairs[b * count + a] = (LjCoefficients){
                setting_real(entry, "epsilon"), setting_real(entry, "sigma"),
                cutoff > 0 ? setting_real_or(arena, entry, "cutoff", cutoff) : setting_real(entry, "cutoff")};
        }
    }
}

// Gives every pair a cutoff, and mixes the unlike pairs that nothing lists.
static bool complete_table(const Setting *group, double cutoff, int count, LjCoefficients *pairs, Faults *faults) {
    const int64_t faults_before = faults->count;
    for (int type = 0; type < count; type++) {
        if (pairs[type * count + type].sigma > 0) continue;
        setting_fault(
            faults, group,
            "type %d has no coefficients; add { types = [%d, %d]; epsilon = ...; sigma = ...; } to \"coefficients\"",
            type + 1, type + 1, type + 1);
    }
    bool lacks_cutoff = false;
    for (int k = 0; k < count * count; k++) {
        if (pairs[k].cutoff == 0) pairs[k].cutoff = cutoff;
        lacks_cutoff |= pairs[k].cutoff == 0 && pairs[k].sigma > 0;
    }
    if (lacks_cutoff) setting_fault(faults, group, "\"cutoff\" is missing; it has a default only in lj units");
    if (faults->count > faults_before) return false;
    const int64_t rule = setting_integer(group, "mix");
    for (int k = 0; k < count * count; k++) {
        const int a = k / count, b = k % count;
        if (pairs[k].sigma == 0) pairs[k] = mix(rule, pairs[a * count + a], pairs[b * count + b]);
    }
    return true;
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

// As in LAMMPS, a pair's own cutoff wins. One in a data file is easily overlooked.
static void note_file_cutoffs(double cutoff, const LjCoefficients *pairs, const bool *is_listed, Arena *arena,
                              MdProblem *md) {
    const int count = md->atoms.type_count;
    for (int k = 0; cutoff > 0 && k < count * count; k++) {
        if (is_listed[k] || pairs[k].cutoff == 0 || pairs[k].cutoff == cutoff) continue;
        problem_add_note(
            &md->problem,
            arena_format(arena,
                         "the data file has cutoffs of its own, such as %g for types %d and %d, and they are "
                         "used in place of md.pair.cutoff (%g); md.pair.coefficients overrides them",
                         pairs[k].cutoff, k / count + 1, k % count + 1, cutoff));
        return;
    }
}

static void find_scales(MdModel *model) {
    const int pair_count = model->type_count * model->type_count;
    for (int k = 0; k < pair_count; k++) model->energy_scale = fmax(model->energy_scale, model->pairs[k].epsilon);
    model->length_scale = INFINITY;
    for (int k = 0; k < pair_count; k++) {
        const LjCoefficients *pair = &model->pairs[k];
        if (pair->epsilon == 0 && model->energy_scale > 0) continue;
        model->cutoff = fmax(model->cutoff, pair->cutoff);
        model->length_scale = fmin(model->length_scale, pair->sigma);
    }
    if (model->energy_scale == 0) model->energy_scale = 1; // an ideal gas
}

// The integrals beyond the cutoff for a uniform fluid.
static void add_tail(MdProblem *md) {
    const MdModel *model = &md->model;
    double population[MD_MOST_TYPES] = {0};
    for (int64_t i = 0; i < model->atom_count; i++) population[model->type[i]]++;
    for (int k = 0; k < model->type_count * model->type_count; k++) {
        const LjCoefficients *pair = &model->pairs[k];
        const double s3 = pow(pair->sigma / pair->cutoff, 3), s9 = s3 * s3 * s3;
        const double weight = 8 * M_PI * population[k / model->type_count] * population[k % model->type_count] *
                              pair->epsilon * pow(pair->sigma, 3) / box_volume(&model->box);
        md->tail_energy += weight * (s9 / 9 - s3 / 3);
        md->tail_virial += weight * (4 * s9 / 3 - 2 * s3);
    }
}

void md_load_pairs(Setting *pair_group, Arena *arena, MdProblem *md, Faults *faults) {
    const int count = md->atoms.type_count;
    const int64_t pair_count = (int64_t)count * count;
    const double cutoff =
        md->units->is_reduced ? setting_real_or(arena, pair_group, "cutoff", 2.5) : setting_real(pair_group, "cutoff");
    if (md->units->is_reduced && count == 1 && !md->atoms.pairs && !setting_find(pair_group, "coefficients")) {
        add_unit_coefficients(pair_group, arena);
    }
    LjCoefficients *pairs = md->atoms.pairs ? md->atoms.pairs : ARENA_NEW(arena, LjCoefficients, pair_count);
    bool *is_listed = ARENA_NEW(arena, bool, pair_count);
    if (!pairs || !is_listed) return;
    apply_deck_coefficients(pair_group, cutoff, arena, count, pairs, is_listed, faults);
    note_file_cutoffs(cutoff, pairs, is_listed, arena, md);
    if (!complete_table(pair_group, cutoff, count, pairs, faults) || !check_cutoffs(pair_group, count, pairs, faults))
        return;

    md->model.pairs = pairs;
    md->model.shifts_force = setting_integer(pair_group, "force_shift");
    md->shifts_energy = md->model.shifts_force || setting_integer(pair_group, "shift");
    md->has_tail = setting_integer(pair_group, "tail");
    find_scales(&md->model);
    if (md->has_tail) add_tail(md);
}
