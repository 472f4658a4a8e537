// From the deck's md.atoms group to the atoms that a run starts with.
#include "solvers/md/parts.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/amber/amber.h"
#include "solvers/md/formats/gromacs/gromacs.h"
#include "solvers/md/formats/topology_file.h"
#include "solvers/md/terms/bonded.h"
#include "solvers/md/terms/potential.h"
#include "solvers/md/topology/boundaries.h"
#include "solvers/md/topology/elements.h"
#include "solvers/md/topology/molecules.h"
#include "solvers/md/topology/region.h"
#include <inttypes.h>
#include <string.h>

// An image flag must stay within 32 bits.
#define FURTHEST_BOXES_AWAY 1e8

bool md_keeps_start_velocities(const Setting *md_group) {
    return !md_start_temperature_group(md_group) && !setting_find(md_first_stage_group(md_group), "minimise");
}

static bool read_atoms(Setting *group, Arena *arena, MdProblem *md, Error *error) {
    const char *path = setting_text(group, "file");
    if (!path) return atoms_from_lattice(group, arena, &md->atoms, error);
    FileFormat format = (FileFormat)setting_integer(group, "format");
    if (format == FORMAT_AUTO) {
        if (!detect_start_format(path, &format, error)) return false;
        setting_resolve(arena, group, "format", schema_member(group->key, "format")->choices[format]);
    }
    const bool has_topology = setting_find(group, "topology");
    if (format == FORMAT_LAMMPS && has_topology)
        return FAIL(error, "a LAMMPS data file has its own topology; remove \"topology\"");
    if (format >= FORMAT_AMBER && !has_topology)
        return FAIL(error, "this file has only coordinates; name its %s as md.atoms.topology",
                    format == FORMAT_AMBER ? "prmtop" : ".top");
    if (format != FORMAT_LAMMPS && !has_topology && setting_find(group, "style"))
        return FAIL(error, "this is not a LAMMPS data file, so it has no atom style; remove \"style\"");
    if (format == FORMAT_XYZ) return atoms_from_xyz(group, md->units, arena, &md->atoms, error);
    if (setting_find(group, "box") || setting_find(group, "species")) {
        return FAIL(error, "\"box\" and \"species\" do not apply to this kind of file, which has its own; remove them");
    }
    if (format == FORMAT_RESULT)
        return atoms_from_result(group, md->units, md_keeps_start_velocities(group->parent), arena, &md->atoms, error);
    if (format >= FORMAT_AMBER && strcmp(md->units->name, "real") != 0)
        return FAIL(error, "AMBER's and GROMACS's coordinates are read in real units; set md.units = \"real\"");
    if (format == FORMAT_AMBER && is_netcdf3_file(path))
        return atoms_from_amber_netcdf(group, arena, &md->atoms, error);
    if (setting_integer(group, "frame") != -1)
        return FAIL(error, "%s has no frames; remove \"frame\"",
                    format == FORMAT_LAMMPS ? "a LAMMPS data file" : "this file");
    if (format == FORMAT_LAMMPS) return atoms_from_lammps_data(path, group, md->units, arena, &md->atoms, error);
    return (format == FORMAT_AMBER ? atoms_from_amber_restart : atoms_from_gro)(path, arena, &md->atoms, error);
}

static void report_types(const Setting *group, const Atoms *atoms) {
    char names[300] = "";
    for (int type = 0; atoms->type_names && type < atoms->type_count; type++) {
        if (atoms->type_names[type])
            text_append(names, sizeof names, "%s%d is %s", names[0] ? ", " : "", type + 1, atoms->type_names[type]);
    }
    if (!names[0]) return;
    setting_reading(group, "atom type %s", names);
    // A file of elements is matched to the species by name.
    const Setting *species = setting_find(group, "species");
    if (species && species->is_default && species->child_count > 1 && !setting_find(group, "topology") &&
        !pair_style_at(setting_integer(group->parent, "pair.style"))->is_of_elements) {
        setting_note(group, "types are numbered as the species first appear (%s); md.atoms.species fixes the order",
                     names);
    }
}

static void report_start(const Setting *group, const Atoms *atoms) {
    if (!setting_find(group, "file")) return;
    const char *name = base_name(setting_text(group, "file"));
    if (atoms->may_be_cut) setting_note(group, "%s ends with no newline; check that its last number is whole", name);
    char counts[300] = "";
    for (int term = 0; count_interactions(&atoms->topology) > 0 && term < STYLED_TERM_COUNT; term++) {
        const int64_t count = atoms->topology.bonded[term].count;
        if (count > 0 || term <= BONDED_ANGLE)
            text_append(counts, sizeof counts, ", %" PRId64 " %ss", count, bonded_name(term));
    }
    setting_reading(group, "%s%s: %" PRId64 " atoms of %d type%s%s, %s charges, %s velocities", name,
                    setting_find(group, "replicate") ? ", replicated" : "", atoms->count, atoms->type_count,
                    atoms->type_count == 1 ? "" : "s", counts, atoms->charge ? "with" : "no",
                    atoms->motion != MOTION_NONE ? "with" : "no");
    report_types(group, atoms);
}

static bool check_start(const Atoms *atoms, Error *error) {
    const double volume = box_volume(&atoms->box);
    if (!(box_least_width(&atoms->box) > 0 && isfinite(volume) && volume > 0))
        return FAIL(error, "the box has no finite volume");
    double inverse[TRIANGLE_SIZE];
    box_inverse(&atoms->box, inverse);
    for (int64_t i = 0; i < atoms->count; i++) {
        double relative[3];
        for (int axis = 0; axis < 3; axis++) relative[axis] = atoms->position[3 * i + axis] - atoms->box.origin[axis];
        const double fraction[3] = TRIANGLE_TIMES(inverse, relative);
        for (int axis = 0; axis < 3; axis++) {
            if (fabs(fraction[axis]) < FURTHEST_BOXES_AWAY && isfinite(atoms->velocity[3 * i + axis])) continue;
            return FAIL(error, "atom %" PRId64 " is not finite, or is over %g boxes away; correct it", atoms->id[i],
                        FURTHEST_BOXES_AWAY);
        }
    }
    return true;
}

static bool replicate(const Setting *group, Arena *arena, Atoms *atoms, Error *error) {
    double copies[3];
    return setting_numbers(setting_find(group, "replicate"), 3, copies) == 0 ||
           (check_bonds_fit_box(atoms, error) && replicate_atoms(copies, arena, atoms, error));
}

// Two species in one of the topology's types mean that the two files list their atoms in different orders.
static bool check_species_fit(const Atoms *frame, const Atoms *whole, Error *error) {
    const char *species[MD_MAX_TYPES] = {0};
    for (int64_t i = 0; frame->type_names && i < whole->count; i++) {
        const char *own = frame->type_names[frame->type[i]], **known = &species[whole->type[i]];
        if (*known && *known != own && atomic_number_of(*known) != atomic_number_of(own)) {
            return FAIL(error,
                        "its atom %" PRId64 " is %.40s, but in md.atoms.topology has type %d, as an earlier %.40s has; "
                        "the atoms must be in the same order",
                        i + 1, own, whole->type[i] + 1, *known);
        }
        *known = own;
    }
    return true;
}

// Atoms are matched in id order. The frame keeps its box and motion. With a LAMMPS data file it keeps its charges too,
// and a result its masses.
static bool add_topology(const Setting *group, FileFormat format, bool has_copies, Arena *arena, MdProblem *md,
                         Error *error) {
    const char *path = setting_text(group, "topology");
    Atoms *frame = &md->atoms, whole = {0};
    if (!(format == FORMAT_LAMMPS ? atoms_from_lammps_data(path, group, md->units, arena, &whole, error)
                                  : atoms_from_topology_file(group, format, frame, arena, &whole, error)) ||
        !check_start(&whole, error) || (has_copies && !replicate(group, arena, &whole, error)))
        return false;
    if (whole.count != frame->count) {
        return FAIL(
            error, "it has %" PRId64 " atoms, but md.atoms.topology%s has %" PRId64 "; they must be the same atoms",
            frame->count, has_copies && setting_find(group, "replicate") ? ", once replicated," : "", whole.count);
    }
    if ((format == FORMAT_LAMMPS && !check_species_fit(frame, &whole, error)) ||
        !check_names_agree(group, frame, &whole, error))
        return false;
    setting_reading(group, "%s gives the types, %s and coefficients", base_name(path),
                    list_bonded_names("s", ", ").text);
    const bool is_result = setting_integer(group, "format") == FORMAT_RESULT;
    for (int64_t i = 0; i < whole.count; i++) {
        if (is_result && (whole.id[i] != frame->id[i] || whole.type[i] != frame->type[i])) {
            return FAIL(error,
                        "it has an atom %" PRId64 " of type %d where md.atoms.topology has an atom %" PRId64
                        " of type %d; they must be the same atoms",
                        frame->id[i], frame->type[i] + 1, whole.id[i], whole.type[i] + 1);
        }
        if (format == FORMAT_LAMMPS &&
            ((is_result && frame->mass[frame->type[i]] > 0) || whole.mass[whole.type[i]] == 0))
            whole.mass[whole.type[i]] = frame->mass[frame->type[i]];
    }
    whole.box = frame->box;
    whole.position = frame->position;
    whole.image = frame->image;
    whole.velocity = frame->velocity;
    whole.is_own_output = frame->is_own_output;
    whole.has_loose_box = frame->has_loose_box;
    whole.held_axes = frame->held_axes;
    whole.motion = frame->motion;
    whole.may_be_cut = frame->may_be_cut;
    if (frame->charge && format == FORMAT_LAMMPS) whole.charge = frame->charge;
    *frame = whole;
    return true;
}

// An earlier run's output has any copies already, so only its topology is replicated.
static bool assemble(Setting *group, Arena *arena, MdProblem *md, Error *error) {
    Atoms *atoms = &md->atoms;
    const char *topology = setting_text(group, "topology");
    FileFormat format = FORMAT_LAMMPS;
    if ((topology && !detect_topology_format(topology, &format, error)) ||
        (format != FORMAT_LAMMPS && !imply_units(group, arena, md, error)) || !read_atoms(group, arena, md, error) ||
        !check_start(atoms, error) || !choose_boundaries(group->parent, arena, atoms, error))
        return false;
    const bool has_copies = topology && setting_integer(group, "format") < FORMAT_AMBER;
    return (!topology || add_topology(group, format, has_copies, arena, md, error)) &&
           bond_bare_waters(setting_find(group->parent, "rigid_water"), arena, atoms, error) &&
           (has_copies || replicate(group, arena, atoms, error)) &&
           (!setting_find(group, "region") ||
            carve_atoms(setting_find(group, "region"), setting_find(group, "file"), atoms, error)) &&
           (format == FORMAT_LAMMPS || imply_forces(group->parent, atoms, arena, error));
}

static bool load_charges(const Setting *given, Arena *arena, Atoms *atoms, Faults *faults) {
    double charges[MD_MAX_TYPES];
    if (!given) return true;
    if (setting_numbers(given, MD_MAX_TYPES, charges) != atoms->type_count) {
        setting_fault(faults, given, "must have one charge for each of the %d types, not %d", atoms->type_count,
                      (int)given->child_count);
        return false;
    }
    if (atoms->charge) setting_reading(given, "md.charges replaces the charges of the file");
    if (!atoms->charge) atoms->charge = ARENA_NEW(arena, double, atoms->count);
    for (int64_t i = 0; atoms->charge && i < atoms->count; i++) atoms->charge[i] = charges[atoms->type[i]];
    return atoms->charge;
}

bool md_load_start(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    Setting *group = setting_find(md_group, "atoms");
    const Setting *file = setting_find(group, "file");
    Error error;
    if (!assemble(group, arena, md, &error)) {
        setting_fault(faults, file ? file : group, "%s", error.message);
        return false;
    }
    report_start(group, &md->atoms);
    return load_charges(setting_find(md_group, "charges"), arena, &md->atoms, faults);
}
