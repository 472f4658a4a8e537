// The deck's md.pair group: its keys, and the choice among the potentials.
#include "solvers/md/parts.h"

#include "kernels/md/many_body/potential.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include "solvers/md/terms/potential.h"
#include "solvers/md/topology/boundaries.h"
#include <inttypes.h>
#include <md_pair_key_includes.h> // written by the build: it includes every *_keys.h of this folder
#include <strings.h>

#define ADDRESS_OF_STYLE(NAME, name) &name##_style,
#define NAME_OF_STYLE(NAME, name) #name,
static const PairStyle *const styles[] = {MD_PAIR_STYLES(ADDRESS_OF_STYLE)};
static const char *const style_names[] = {MD_PAIR_STYLES(NAME_OF_STYLE) NULL};

#define ENTRY_KEYS_OF_STYLE(NAME, name) NAME##_ENTRY_KEYS
#define PAIR_KEYS_OF_STYLE(NAME, name) NAME##_PAIR_KEYS

static const Key coefficient_keys[] = {
    {"types", KEY_INTEGER, .help = "The two atom types, from 1.", .is_required = true,
     .range = BETWEEN(1, MD_MAX_TYPES), .least_items = 2, .most_items = 2},
    MD_PAIR_STYLES(ENTRY_KEYS_OF_STYLE) // epsilon, sigma and the like
    {"file", KEY_FILE, .help = "table: this pair's file. eam: the funcfl file of a like pair's type.",
     .derived = "md.pair.file"},
    {"cutoff", KEY_REAL, .help = "This pair's cutoff.", .derived = "md.pair.cutoff, or the end of a table",
     .range = POSITIVE},
    {0},
};

const Key md_pair_keys[] = {
    {"style", KEY_CHOICE,
     .help = "Lennard-Jones 12-6, Morse, a table, the embedded-atom method, Buckingham, Tersoff, Stillinger-Weber or "
             "NEP4. A data file's Coeffs may choose it.",
     .default_value = "lj", .choices = style_names},
    {"file", KEY_FILE,
     .help = "eam: a funcfl, setfl or eam/fs file. tersoff, sw: a file in LAMMPS's format. nep: GPUMD's nep.txt. "
             "table: a file in LAMMPS's format, for pairs that name none."},
    {"elements", KEY_TEXT, .help = "eam, tersoff, sw, nep: the file's element for each atom type.",
     .derived = "the start's species or type labels, or the only element", .least_items = 1,
     .most_items = NEP_MAX_TYPES},
    {"cutoff", KEY_REAL, .help = "For pairs that give none of their own. eam, tersoff, sw and nep have their file's.",
     .derived = "2.5 for lj, morse and buckingham in lj units", .range = POSITIVE},
    {"shift", KEY_BOOL, .help = "Shift the energy to zero at the cutoff. For lj, morse, table and buckingham.",
     .default_value = "false"},
    MD_PAIR_STYLES(PAIR_KEYS_OF_STYLE) // tail, mix and the like
    {"coefficients", KEY_GROUP, .help = "Coefficients by pair of types. They override a data file's.",
     .derived = "the data file's; for one type in lj units, epsilon = sigma = 1", .members = coefficient_keys,
     .most_items = MD_MAX_TYPES * (MD_MAX_TYPES + 1) / 2},
    {0},
};

const PairStyle *pair_style_at(int64_t index) { return styles[index]; }

static bool is_among(const char *name, const char *const *names) {
    for (; names && *names; names++) {
        if (strcasecmp(name, *names) == 0) return true;
    }
    return false;
}

static void check_entry(const Setting *entry, const PairStyle *style, const char *style_name, Faults *faults) {
    bool is_of_other_style = false;
    FOR_EACH_CHILD(key, entry) {
        if (!key->key || key->key == coefficient_keys || is_among(key->name, style->needed) ||
            is_among(key->name, style->allowed))
            continue;
        setting_fault(faults, key, "does not apply to pair style %s; remove it, or set md.pair.style", style_name);
        is_of_other_style = true;
    }
    for (const char *const *name = style->needed; name && *name && !is_of_other_style; name++)
        md_require_key(entry, *name, faults);
}

void md_check_pairs(const Setting *group, Faults *faults) {
    const Setting *choice = setting_find(group, "style");
    if (!choice || !choice->is_valid) return;
    const PairStyle *style = styles[choice->integer];
    FOR_EACH_CHILD(key, group) {
        // A resolved deck spells out the keys that have a default, whatever its style.
        if (key == choice || !key->key || (key->key->default_value && key->integer == 0) ||
            is_among(key->name, style->options))
            continue;
        setting_fault(faults, key, "does not apply to pair style %s; remove it, or set md.pair.style", choice->text);
    }
    FOR_EACH_CHILD(entry, setting_find(group, "coefficients")) {
        if (entry->key && entry->kind == VALUE_GROUP) check_entry(entry, style, choice->text, faults);
    }
    if (setting_integer(group, "tail") && (setting_integer(group, "shift") || setting_integer(group, "force_shift"))) {
        setting_fault(faults, setting_find(group, "tail"),
                      "corrects a potential that is not shifted; turn off the tail or the shift");
    }
}

// Two values are taken for epsilon and sigma. Three or four could as well be Morse's, or CHARMM's.
static bool check_unnamed_rows(const PairInput *input) {
    const FileCoefficients *file = &input->md->atoms.pair_coefficients;
    if (file->style || file->count == 0 || setting_is_given(input->group, "style") ||
        setting_find(input->group, "coefficients") || setting_find(input->group, "switch"))
        return true;
    for (const CoefficientRow *row = file->rows; row < file->rows + file->count; row++) {
        if (row->value_count != 3 && row->value_count != 4) continue;
        return REFUSE(input, input->group,
                      "%s:%" PRId64 ": this section names no pair style, and %d coefficients do not tell it; set "
                      "md.pair.style to \"lj\" (epsilon sigma cutoff) or \"morse\" (depth alpha r0 [cutoff]), or for "
                      "CHARMM's (epsilon sigma epsilon14 sigma14) give md.pair.switch",
                      file->path, file->line, row->value_count);
    }
    setting_note(input->group,
                 "%s:%" PRId64 ": these coefficients are of no named style, so it is assumed that "
                 "md.pair.style is lj",
                 base_name(file->path), file->line);
    return true;
}

// The style that a data file names serves a deck that says nothing of its own.
static bool heed_file_style(const PairInput *input, bool *uses_rows) {
    const FileCoefficients *file = &input->md->atoms.pair_coefficients;
    Setting *choice = setting_find(input->group, "style");
    int named = 0;
    while (file->style && named < COUNT_OF(styles) && !is_among(file->style, styles[named]->file_styles)) named++;
    if (named == COUNT_OF(styles)) {
        return REFUSE(input, input->group,
                      "%s:%" PRId64 ": these coefficients are for pair style \"%.40s\", which is not supported; remove "
                      "the section and give md.pair.coefficients",
                      file->path, file->line, file->style);
    }
    if (file->style && named != choice->integer && choice->is_default && !setting_find(input->group, "coefficients")) {
        const int64_t faults_before = input->faults->count;
        setting_resolve(input->arena, input->group, "style", style_names[named]);
        md_check_pairs(input->group, input->faults);
        if (input->faults->count > faults_before) return false;
    }
    *uses_rows = file->style ? named == choice->integer : styles[choice->integer]->file_styles != NULL;
    if (file->count > 0 && !*uses_rows) {
        setting_note(input->group, "%s:%" PRId64 ": these pair coefficients are not used, because md.pair.style is %s",
                     base_name(file->path), file->line, choice->text);
    }
    return check_unnamed_rows(input);
}

static bool index_coefficients(const PairInput *input, bool uses_rows) {
    const int64_t count = input->type_count, faults_before = input->faults->count;
    const FileCoefficients *file = &input->md->atoms.pair_coefficients;
    for (int64_t k = 0; uses_rows && k < file->count; k++) {
        const int32_t *types = file->rows[k].types;
        input->rows[types[0] * count + types[1]] = input->rows[types[1] * count + types[0]] = &file->rows[k];
    }
    FOR_EACH_CHILD(entry, setting_find(input->group, "coefficients")) {
        const Setting *types = setting_find(entry, "types");
        const int64_t a = types->first->integer - 1, b = types->last->integer - 1;
        if (a >= count || b >= count) {
            setting_fault(input->faults, types, "the atoms have only %d type%s", (int)count, count == 1 ? "" : "s");
        } else if (input->entries[a * count + b]) {
            setting_fault(input->faults, types, "this pair is listed twice; remove one");
        } else {
            input->entries[a * count + b] = input->entries[b * count + a] = entry;
        }
    }
    return input->faults->count == faults_before;
}

static bool load_style(const PairInput *input) {
    MdProblem *md = input->md;
    bool uses_rows = false;
    if (!heed_file_style(input, &uses_rows)) return false;
    md->pair_style = (PairStyleName)setting_integer(input->group, "style");
    const PairStyle *style = styles[md->pair_style];
    if (md->atoms.force_field.format && md->pair_style != STYLE_LJ)
        return REFUSE(input, input->group, "the %s topology has Lennard-Jones pairs; remove \"style\"",
                      md->atoms.force_field.format);
    if (input->type_count > style->most_types) {
        return REFUSE(input, input->group, "pair style %s takes at most %d atom types, and there are %d; merge some",
                      style_names[md->pair_style], style->most_types, input->type_count);
    }
    if (!index_coefficients(input, uses_rows) || !style->load(input)) return false;
    md->model.pair_reach = style->reach;
    md->shifts_energy = md->model.shifts_force || setting_integer(input->group, "shift");
    if (md->model.energy_scale == 0) md->model.energy_scale = 1; // an ideal gas
    return md->model.cutoff > 0 ||
           REFUSE(input, input->group, "no pair has a cutoff; give \"cutoff\", with style lj if no pair interacts");
}

bool md_load_pairs(Setting *pair_group, Arena *arena, MdProblem *md, Faults *faults) {
    const int count = md->atoms.type_count;
    Arena scratch = {0};
    const PairInput input = {.group = pair_group,
                             .type_count = count,
                             .entries = ARENA_NEW(&scratch, Setting *, (int64_t)count * count),
                             .rows = ARENA_NEW(&scratch, const CoefficientRow *, (int64_t)count *count),
                             .md = md,
                             .arena = arena,
                             .faults = faults};
    Error error;
    const bool ok = arena_ok(&scratch, &error) ? load_style(&input) : REFUSE(&input, pair_group, "%s", error.message);
    arena_free(&scratch);
    return ok;
}

// No cutoff may be shorter. That of a file of elements cannot be changed at all.
static double shortest_cutoff(const MdProblem *md) {
    const MdModel *model = &md->model;
    double shortest = pair_style_at(md->pair_style)->is_of_elements ? INFINITY : md->formula.least_cutoff;
    for (int k = 0; k < model->type_count * model->type_count; k++) {
        if (model->pairs && model->pairs[k].epsilon > 0) shortest = fmax(shortest, lj_core(&model->pairs[k]));
        if (model->curves) shortest = fmax(shortest, model->curves[k].curve.start);
    }
    return shortest;
}

static Label advise_larger_box(const Setting *atoms_group, const MdModel *model) {
    if (setting_find(atoms_group, "box") || setting_find(atoms_group, "topology")) return (Label){"use a larger box"};
    const char *key = setting_find(atoms_group, "lattice") ? "cells" : "replicate";
    double counts[3] = {1, 1, 1};
    setting_numbers(setting_find(atoms_group, key), 3, counts);
    for (int axis = 0; axis < 3; axis++)
        counts[axis] =
            fmax(counts[axis], ceil(counts[axis] * 2 * model->cutoff / box_width(&model->box, axis) - 1e-14));
    Label advice = {""};
    text_append(advice.text, sizeof advice.text, "set md.atoms.%s = [%.0f, %.0f, %.0f]", key, counts[0], counts[1],
                counts[2]);
    return advice;
}

void md_check_box_size(const Setting *pair_group, const MdProblem *md, Faults *faults) {
    const MdModel *model = &md->model;
    const char *obstacle = md_why_not_narrow(md);
    for (int axis = 0; obstacle && axis < 3; axis++) {
        const double width = box_width(&model->box, axis);
        if (model->box.is_open[axis] || width >= 2 * model->cutoff * (1 - 1e-14)) continue;
        const double half = box_least_width(&model->box) / 2, digit = pow(10, floor(log10(half)) - 3);
        const double fitting = floor(half / digit) * digit;
        char other[100] = "";
        if (fitting > shortest_cutoff(md))
            text_append(other, sizeof other, ", or make every cutoff at most %g", fitting);
        setting_fault(faults, pair_group,
                      "the box is %.6g wide along %c, under two cutoffs (%.6g), so an atom would meet two images of "
                      "another, which does not go with %s; %s%s",
                      width, "xyz"[axis], 2 * model->cutoff, obstacle,
                      advise_larger_box(setting_find(pair_group->parent, "atoms"), model).text, other);
        return;
    }
    if (box_extent(&model->box) > MD_LONGEST_BOX_IN_CUTOFFS * model->cutoff) {
        setting_fault(faults, pair_group, "the box is more than %g cutoffs long; use a smaller one",
                      MD_LONGEST_BOX_IN_CUTOFFS);
    }
}

double md_default_skin(const MdProblem *md) {
    const MdModel *model = &md->model;
    if (!model->coulomb.charge) return styles[md->pair_style]->skin * model->length_scale;
    // A force field's polar hydrogens have tiny cores, which say nothing of how far atoms move.
    double largest = 0;
    for (int k = 0; model->pairs && k < model->type_count * model->type_count; k++)
        largest = fmax(largest, model->pairs[k].epsilon > 0 ? lj_core(&model->pairs[k]) : 0);
    return fmax(0.5 * model->length_scale, fmin(0.5 * largest, 0.16 * model->cutoff));
}
