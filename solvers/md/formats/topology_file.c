#include "solvers/md/formats/topology_file.h"

#include "solvers/io/files.h"
#include "solvers/md/formats/amber/amber.h"
#include "solvers/md/formats/gromacs/gromacs.h"
#include <inttypes.h>
#include <string.h>

// In angstroms.
#define AMBER_CUTOFF 9.0
#define GROMACS_CUTOFF 10.0
#define CHARMM_CUTOFF 12.0
#define SWITCH_WIDTH 2.0

bool md_list_includes(Setting *group, Arena *arena, Error *error) {
    const char *path = setting_text(group, "topology");
    FileFormat format = FORMAT_AUTO;
    if (path && !detect_topology_format(path, &format, error)) return false;
    if (format == FORMAT_GROMACS) return find_top_includes(group, arena, error);
    static const char *const own_keys[] = {"include_path", "defines", "includes"};
    for (int k = 0; k < COUNT_OF(own_keys); k++) {
        if (setting_find(group, own_keys[k]))
            return FAIL(error, "\"%s\" applies only to a GROMACS topology; remove it", own_keys[k]);
    }
    return true;
}

bool imply_units(Setting *group, Arena *arena, MdProblem *md, Error *error) {
    Setting *md_group = group->parent;
    if (setting_is_given(md_group, "units") && strcmp(md->units->name, "real") != 0)
        return FAIL(error, "an AMBER or GROMACS topology runs in real units; remove md.units");
    static const char *const own_keys[] = {"masses", "charges", "atoms.style"};
    for (int k = 0; k < COUNT_OF(own_keys); k++) {
        if (setting_find(md_group, own_keys[k]))
            return FAIL(error, "an AMBER or GROMACS topology describes each atom itself; remove md.%s", own_keys[k]);
    }
    if (!setting_is_given(md_group, "units")) setting_resolve(arena, md_group, "units", "real");
    md->units = &md_units[setting_integer(md_group, "units")];
    return arena_ok(arena, error);
}

bool atoms_from_topology_file(const Setting *group, FileFormat format, const Atoms *frame, Arena *arena, Atoms *atoms,
                              Error *error) {
    const bool ok = format == FORMAT_AMBER ? atoms_from_prmtop(setting_text(group, "topology"), arena, atoms, error)
                                           : atoms_from_top(group, frame->count, arena, atoms, error);
    atoms->box = frame->box;
    return ok;
}

// A .gro cuts names at five characters. Programs rename atoms freely, as OW to OH2, but a hydrogen keeps its H.
bool check_names_agree(const Setting *group, const Atoms *frame, const Atoms *whole, Error *error) {
    enum { WRITTEN_LENGTH = 5 };
    int64_t count = 0, first = 0;
    for (int64_t i = 0; frame->names && whole->names && i < whole->count; i++) {
        const AtomNames *own = names_of(frame, i), *other = names_of(whole, i);
        if (strncmp(own->atom.text, other->atom.text, WRITTEN_LENGTH) == 0) continue;
        if (is_hydrogen_name(own->atom.text) != is_hydrogen_name(other->atom.text)) {
            return FAIL(error,
                        "its atom %" PRId64 " is %s of %s, but that of md.atoms.topology is %s of %s; the two files "
                        "must list their molecules and atoms in the same order",
                        i + 1, own->atom.text, own->residue.text, other->atom.text, other->residue.text);
        }
        if (count++ == 0) first = i;
    }
    if (count > 0) {
        setting_note(group,
                     "%" PRId64
                     " atoms have other names in %s than in the topology, whose names are used; the first is "
                     "atom %" PRId64 ", %s and %s, so check that both files have the same order",
                     count, base_name(setting_text(group, "file")), first + 1, names_of(frame, first)->atom.text,
                     names_of(whole, first)->atom.text);
    }
    return true;
}

static bool has_charges(const Atoms *atoms) {
    int64_t i = 0;
    while (i < atoms->count && atoms->charge[i] == 0) i++;
    return i < atoms->count;
}

// Only CHARMM's force fields have Urey-Bradley terms, and they were fitted with a switch and no dispersion correction.
bool imply_forces(Setting *md_group, const Atoms *atoms, Arena *arena, Error *error) {
    Setting *pair = setting_find(md_group, "pair");
    const bool is_charmm = atoms->topology.bonded[BONDED_UREY_BRADLEY].count > 0;
    const bool is_shifted = setting_integer(pair, "shift") || setting_integer(pair, "force_shift");
    const double usual = is_charmm                               ? CHARMM_CUTOFF
                         : atoms->force_field.tail == TAIL_AMBER ? AMBER_CUTOFF
                                                                 : GROMACS_CUTOFF;
    const double cutoff = setting_real_or(arena, pair, "cutoff", usual);
    if (is_charmm && !is_shifted && !setting_integer(pair, "tail")) setting_or(arena, pair, "switch", "force");
    const bool is_switched = setting_integer(pair, "switch") != SWITCH_NONE;
    if (is_switched) setting_real_or(arena, pair, "switch_from", fmax(cutoff - SWITCH_WIDTH, cutoff / 2));
    if (!is_charmm && !is_shifted && !is_switched && !setting_is_given(pair, "tail"))
        setting_resolve(arena, pair, "tail", "true");
    setting_reading(pair, "Lennard-Jones is cut off at %g angstroms, with %s switch and %s dispersion correction%s",
                    cutoff, is_switched ? "a" : "no", setting_integer(pair, "tail") ? "a" : "no",
                    is_charmm ? "; the force field has CHARMM's terms" : "");
    if (has_charges(atoms)) setting_group_or(arena, md_group, "coulomb");
    return arena_ok(arena, error);
}
