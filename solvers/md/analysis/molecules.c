// From the deck to what is taken from whole molecules: the trajectory, the RMSD and the radius of gyration.
#include "solvers/md/analysis/analysis.h"

#include "solvers/md/parts.h"
#include "solvers/md/topology/selection.h"
#include <string.h>

#define NO_ATOMS "none"

const Key md_trajectory_keys[] = {
    {"atoms", KEY_TEXT, .help = "A selection, such as \"protein\" or \"not water\"; \"none\" for no trajectory.",
     .default_value = "all"},
    {"precision", KEY_CHOICE, .help = "Of the positions that are stored.", .default_value = "single",
     .choices = CHOICES("single", "double")},
    {0},
};

static bool selects_any(const Atoms *atoms, const char *text) {
    Arena scratch = {0};
    Error ignored;
    bool *is_selected = ARENA_NEW(&scratch, bool, atoms->count);
    const bool has_any = is_selected && select_atoms(atoms, text, is_selected, &ignored) &&
                         memchr(is_selected, true, (size_t)atoms->count);
    arena_free(&scratch);
    return has_any;
}

// Copies of a system are not one complex, so they get no measure of its shape.
void md_imply_molecule_outputs(Setting *md_group, Arena *arena, const MdProblem *md) {
    const Atoms *atoms = &md->atoms;
    if (!atoms->force_field.format) return;
    setting_group_or(arena, md_group, "trajectory");
    const bool has_protein = selects_any(atoms, "backbone"), has_nucleic = selects_any(atoms, "nucleic");
    if ((!has_protein && !has_nucleic) || atoms->named_count < atoms->count) return;
    Setting *analysis = setting_group_or(arena, md_group, "analysis");
    setting_or(arena, analysis, "rmsd", has_protein ? "backbone" : "nucleic and heavy");
    setting_or(arena, analysis, "gyration", has_protein ? "protein" : "nucleic");
}

static bool is_wanted(const Setting *text) { return text && strcmp(text->text, NO_ATOMS) != 0; }

bool md_wants_molecules(const Setting *md_group) {
    return is_wanted(setting_find(md_group, "trajectory.atoms")) ||
           is_wanted(setting_find(md_group, "analysis.rmsd")) || is_wanted(setting_find(md_group, "analysis.gyration"));
}

static bool load_selection(const Setting *text, ComplexRule rule, Arena *arena, const MdProblem *md,
                           WholeSelection *selection, Faults *faults) {
    const uint32_t *indices = NULL;
    int64_t count = 0;
    Error error;
    if (!select_indices(&md->atoms, text, arena, &indices, &count, faults)) return false;
    if (plan_whole_selection(&md->atoms, indices, count, rule, arena, selection, &error)) return true;
    setting_fault(faults, text, "%s", error.message);
    return false;
}

static bool load_rmsd(const Setting *text, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults) {
    if (!load_selection(text, COMPLEX_OF_ALL, arena, md, &analysis->fitted, faults)) return false;
    Error error;
    double *start = new_whole_positions(&analysis->fitted, &md->atoms.box, md->atoms.position, arena, &error);
    if (!start) {
        setting_fault(faults, text, "%s", error.message);
        return false;
    }
    const int64_t count = analysis->fitted.count;
    double centre[3] = {0};
    for (int64_t k = 0; k < 3 * count; k++) centre[k % 3] += start[k] / (double)count;
    for (int64_t k = 0; k < 3 * count; k++) start[k] -= centre[k % 3];
    analysis->fitted_start = start;
    analysis->rmsd_place = problem_add_observable(
        &md->problem, (Observable){.name = "rmsd", .unit = md->units->length, .is_averaged = true}, arena);
    return true;
}

static bool load_gyration(const Setting *text, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults) {
    const WholeSelection *selection = &analysis->gyrating;
    if (!load_selection(text, COMPLEX_OF_ALL, arena, md, &analysis->gyrating, faults)) return false;
    double *shares = ARENA_NEW(arena, double, selection->count), total = 0;
    if (!shares) return false;
    for (int64_t k = 0; k < selection->count; k++) total += mass_of(&md->atoms, selection->selected[k]);
    if (total == 0) {
        setting_fault(faults, text, "these atoms have no mass; select others");
        return false;
    }
    for (int64_t k = 0; k < selection->count; k++) shares[k] = mass_of(&md->atoms, selection->selected[k]) / total;
    analysis->mass_shares = shares;
    analysis->gyration_place = problem_add_observable(
        &md->problem, (Observable){.name = "radius_of_gyration", .unit = md->units->length, .is_averaged = true},
        arena);
    return true;
}

// It takes the place of the full arrays in the frames, unless output.fields names those too. The last state is kept
// whole.
static bool load_trajectory(const Setting *group, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults) {
    const WholeSelection *selection = &analysis->trajectory;
    if (!load_selection(setting_find(group, "atoms"), COMPLEX_OF_BIOPOLYMERS, arena, md, &analysis->trajectory, faults))
        return false;
    int64_t *ids = ARENA_NEW(arena, int64_t, selection->count);
    if (!ids) return false;
    for (int64_t k = 0; k < selection->count; k++) ids[k] = md->atoms.id[selection->selected[k]];
    ArrayInfo *arrays = md->problem.arrays;
    for (int k = 0; k < MD_ARRAY_COUNT; k++) {
        if (arrays[k].roles & ROLE_OUTPUT) arrays[k].roles |= ROLE_EXTRA;
    }
    for (int k = MD_LAST_POSITION; k <= MD_LAST_IMAGE; k++) {
        arrays[k] = arrays[original_array(k)];
        arrays[k].name = arena_format(arena, "last/%s", arrays[k].name);
        arrays[k].roles = ROLE_RESULT | ROLE_ANALYSIS | ROLE_LAST;
    }
    const Axis atom = {.name = "atom", .length = selection->count, .labels = ids};
    arrays[MD_WHOLE_POSITION] =
        (ArrayInfo){.name = "molecules/position",
                    .unit = md->units->length,
                    .type = strcmp(setting_text(group, "precision"), "single") == 0 ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64,
                    .rank = 2,
                    .axes = {atom, {.name = "component", .length = 3, .letters = "xyz"}},
                    .roles = ROLE_GEOMETRY | ROLE_VIEW};
    arrays[MD_WHOLE_ID] = (ArrayInfo){
        .name = "molecules/id", .type = ELEMENT_INT64, .rank = 1, .axes = {atom}, .roles = ROLE_VIEW, .constant = ids};
    return true;
}

bool md_load_molecules(const Setting *md_group, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults) {
    const Setting *trajectory = setting_find(md_group, "trajectory"), *rmsd = setting_find(md_group, "analysis.rmsd"),
                  *gyration = setting_find(md_group, "analysis.gyration");
    return arena->failed_bytes == 0 &&
           (!is_wanted(setting_find(trajectory, "atoms")) ||
            load_trajectory(trajectory, arena, md, analysis, faults)) &&
           (!is_wanted(rmsd) || load_rmsd(rmsd, arena, md, analysis, faults)) &&
           (!is_wanted(gyration) || load_gyration(gyration, arena, md, analysis, faults));
}

void copy_trajectory_rows(const MdProblem *md, const double *whole, int64_t first_row, int64_t row_count,
                          void *values) {
    const ArrayInfo *array = &md->problem.arrays[MD_WHOLE_POSITION];
    if (array->type == ELEMENT_FLOAT64) copy_rows(array, whole, first_row, row_count, values);
    for (int64_t k = 0; array->type == ELEMENT_FLOAT32 && k < 3 * row_count; k++)
        ((float *)values)[k] = (float)whole[3 * first_row + k];
}
