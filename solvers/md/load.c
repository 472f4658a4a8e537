// From a bound deck to an MdProblem.
#include "solvers/md/parts.h"

#include "solvers/io/text/text.h"
#include "solvers/md/protocol/deformation.h"
#include "solvers/md/surroundings/surroundings.h"
#include "solvers/md/terms/potential.h"
#include "solvers/md/topology/boundaries.h"

// The first cells of a lattice show any overlap that the rest would.
enum { LATTICE_ATOMS_TO_CHECK = 100000 };

void md_find_inertia(Arena *arena, MdProblem *md) {
    const Atoms *atoms = &md->atoms;
    double *inertia = ARENA_NEW(arena, double, atoms->type_count);
    double *own = atoms->own_mass ? ARENA_NEW(arena, double, atoms->count) : NULL;
    if (!inertia || (atoms->own_mass && !own)) return;
    int64_t counts[MD_MAX_TYPES] = {0};
    md->total_mass = 0;
    for (int64_t i = 0; i < atoms->count; i++) {
        md->total_mass += mass_of(atoms, i);
        if (!own) continue;
        own[i] = atoms->own_mass[i] * md->units->inertia_of_mass;
        inertia[atoms->type[i]] += (own[i] - inertia[atoms->type[i]]) / (double)++counts[atoms->type[i]];
    }
    for (int type = 0; !own && type < atoms->type_count; type++)
        inertia[type] = atoms->mass[type] * md->units->inertia_of_mass;
    md->model.inertia = inertia;
    md->model.own_inertia = own;
}

static void load_masses(Setting *group, Arena *arena, MdProblem *md, Faults *faults) {
    Atoms *atoms = &md->atoms;
    if (atoms->own_mass) {
        md_refuse_key(group, "masses", "does not go with a topology, which gives each atom its own mass", faults);
        md_find_inertia(arena, md);
        return;
    }
    const Setting *given = setting_find(group, "masses");
    if (given && given->child_count != atoms->type_count) {
        setting_fault(faults, given, "must have one mass for each of the %d types, not %d", atoms->type_count,
                      (int)given->child_count);
        return;
    }
    int type = 0;
    FOR_EACH_CHILD(item, given) atoms->mass[type++] = item->real;
    Setting *resolved = given ? NULL : setting_resolve(arena, group, "masses", NULL);
    for (type = 0; type < atoms->type_count; type++) {
        if (atoms->mass[type] == 0 && !md->units->is_reduced) {
            setting_fault(faults, group, "type %d has no mass; add masses = [...], in g/mol, with one for each type",
                          type + 1);
        }
        if (atoms->mass[type] == 0 && md->units->is_reduced && setting_find(group, "atoms.file"))
            setting_reading(group, "neither md.atoms.file nor md.masses gives every type a mass; 1 is assumed");
        if (atoms->mass[type] == 0) atoms->mass[type] = 1;
        setting_resolve(arena, resolved, NULL, arena_format(arena, "%s", format_real(atoms->mass[type]).text));
    }
    md_find_inertia(arena, md);
}

// A small system needs several threads an atom to fill a GPU, and the long lists of charges gain from them anyway.
static int default_lanes(const MdModel *model) {
    const int64_t atom_count = model->atom_count;
    if (model->many_body) return 1; // its kernels choose their own teams
    if (model->coulomb.charge) return 8;
    return atom_count < 4096 ? 8 : atom_count < 16384 ? 4 : atom_count < 131072 ? 2 : 1;
}

// These affect rounding, so they come from fixed rules and never from a timing or the device.
static bool load_tuning(Setting *group, Arena *arena, MdProblem *md, Faults *faults) {
    MdModel *model = &md->model;
    model->skin = setting_real_or(arena, group, "skin", md_default_skin(md));
    if (!md_double_box(group, arena, md, faults)) return false;
    model->skin = md_skin_that_fits(model);
    model->has_frozen_list = setting_integer(group, "frozen_list");
    model->lanes = (int)setting_real_or(arena, group, "lanes", default_lanes(model));
    if (setting_integer(group, "reduction") == 0) setting_resolve(arena, group, "reduction", "tree");
    md->problem.variant = (int)setting_integer(group, "reduction") - 1;
    return true;
}

static bool check_start_overlaps(const Setting *atoms_group, const MdProblem *md, Faults *faults) {
    const Setting *file = setting_find(atoms_group, "file");
    const Atoms *atoms = &md->atoms;
    const bool is_periodic_lattice = !file && !setting_find(atoms_group, "box") && atoms->type_count == 1;
    Error error;
    if (check_overlaps(atoms, is_periodic_lattice ? min_int64(atoms->count, LATTICE_ATOMS_TO_CHECK) : atoms->count,
                       &md->model, &error))
        return true;
    setting_fault(faults, file ? file : atoms_group, "%s", error.message);
    return false;
}

static bool load(Setting *group, Arena *arena, MdProblem *md, Faults *faults) {
    const int64_t faults_before = faults->count;
    Setting *pair_group = setting_find(group, "pair");
    md->units = &md_units[setting_integer(group, "units")];
    if (setting_find(group, "atoms.lattice")) setting_or(arena, setting_find(group, "atoms"), "seed", "1");
    if (!md_load_start(group, arena, md, faults)) return false;
    const Atoms *atoms = &md->atoms;
    if (atoms->box.is_flat) md->units = md_flat_units(md->units, arena);
    if (!md->units) return false;
    md->model =
        (MdModel){.atom_count = atoms->count, .type = atoms->type, .type_count = atoms->type_count, .box = atoms->box};
    const bool has_pairs = md_load_pairs(pair_group, arena, md, faults);
    if (has_pairs && !md_fit_open_box(group, md, faults)) return false;
    if (has_pairs || !pair_style_at(md->pair_style)->is_of_elements) load_masses(group, arena, md, faults);
    const bool has_topology = md->model.inertia && md_load_topology(group, arena, md, faults);
    if (md->model.many_body && setting_integer(group, "lanes") > 1)
        md_refuse_key(group, "lanes", "does not apply to a many-body potential; remove it", faults);
    if (has_pairs) md_load_coulomb(group, arena, md, faults);
    const bool has_forces = has_pairs && has_topology && faults->count == faults_before;
    if (has_forces && !md_convert_velocities(group, arena, md, faults)) return false;
    if (has_forces && !md_load_surroundings(group, arena, md, faults)) return false;
    if (has_forces) md_report_start_temperature(group, md);
    if (has_forces && !md_load_time_step(group, arena, md, faults)) return false;
    const bool has_stages = md_load_stages(group, arena, md, faults);
    if (has_pairs) md_check_box_size(pair_group, md, faults);
    if (faults->count > faults_before || !has_forces || !has_stages ||
        !check_start_overlaps(setting_find(group, "atoms"), md, faults))
        return false;

    md_adjust_velocities(group, arena, md);
    md_load_seeds(group, arena, md);
    md_draw_start_velocities(group, md);
    if (!load_tuning(group, arena, md, faults)) return false;
    md_check_deformations(group, md, faults);
    if (faults->count > faults_before) return false;
    md->model.wants_tensors = md_analysis_wants_tensors(group);
    md_describe(md, arena);
    return md_load_analysis(group, arena, md, faults) && md_check_analysis_limits(group, md, faults);
}

Problem *md_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    MdProblem *md = ARENA_NEW(arena, MdProblem, 1);
    if (!md) return NULL;
    md->problem.precision = precision;
    return load(group, arena, md, faults) ? &md->problem : NULL;
}
