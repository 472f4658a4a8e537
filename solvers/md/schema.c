#include "solvers/md/parts.h"

#include "solvers/md/analysis/analysis.h"
#include "solvers/md/formats/gromacs/preprocessor.h"
#include "solvers/md/formats/topology_file.h"
#include "solvers/md/protocol/restraints.h"
#include "solvers/md/surroundings/surroundings.h"
#include "solvers/md/terms/bonded.h"
#include "solvers/md/topology/lattice.h"
#include "solvers/md/topology/region.h"
#include <inttypes.h>

static const Key atoms_keys[] = {
    {"file", KEY_FILE,
     .help = "An AMBER restart, a .gro, a LAMMPS data file or an extended XYZ file (any may be gzipped), or an earlier "
             "result.h5."},
    {"format", KEY_CHOICE, .help = "The file's format. auto goes by its content and name.", .default_value = "auto",
     .choices = CHOICES("auto", "lammps", "xyz", "result", "amber", "gromacs")},
    {"style", KEY_CHOICE, .help = "The atom style of a LAMMPS data file.",
     .derived = "what the file says, or its lines show",
     .choices = CHOICES("atomic", "charge", "bond", "angle", "molecular", "full")},
    {"topology", KEY_FILE,
     .help = "An AMBER prmtop, a GROMACS .top or a LAMMPS data file of the same atoms. It gives their types, charges, "
             "bonds and coefficients."},
    {"include_path", KEY_TEXT,
     .help = "Folders in which a .top's includes are looked for, after its own and before $GMXLIB.",
     .reach = REACH_NONE, .most_items = MAX_INCLUDES},
    {"defines", KEY_TEXT, .help = "Macros for a .top, each as NAME or NAME=VALUE.", .most_items = MAX_INCLUDES},
    {"includes", KEY_FILE, .help = "A resolved deck lists here the files that a .top included.",
     .derived = "those that are found", .most_items = MAX_INCLUDES},
    {"frame", KEY_INTEGER,
     .help = "The frame of an XYZ file, a NetCDF trajectory or a result, from 0; negative counts from the end.",
     .default_value = "-1"},
    {"species", KEY_TEXT,
     .help = "The XYZ species names in the order of their types. Otherwise they are numbered as they first appear.",
     .least_items = 1, .most_items = MD_MAX_TYPES},
    {"velocity_unit", KEY_CHOICE, .help = "The unit of an XYZ file's velocities. ase is the square root of eV/amu.",
     .derived = "what the file says; angstrom/fs for the columns velo and vel",
     .choices = CHOICES("angstrom/fs", "angstrom/ps", "ase")},
    {"lattice", KEY_CHOICE,
     .help = "Start from a lattice in place of a file. rock_salt and zincblende have two types; square and triangular "
             "have two dimensions.",
     .choices = LATTICE_CHOICES},
    {"cells", KEY_INTEGER, .help = "Lattice cells along x, y and z; two numbers in two dimensions.",
     .range = AT_LEAST(1), .least_items = 2, .most_items = 3},
    {"density", KEY_REAL, .help = "Lattice atoms per unit volume, or per unit area in two dimensions.",
     .range = POSITIVE},
    {"spacing", KEY_REAL, .help = "The lattice constant, in place of density.", .range = POSITIVE},
    {"c_over_a", KEY_REAL, .help = "The axial ratio of hcp, whose c axis is z.", .derived = "the ideal 1.633",
     .range = BETWEEN(1, 3)},
    {"fractions", KEY_REAL,
     .help = "The share of lattice sites that each type gets, at random. Otherwise there is one type.",
     .range = POSITIVE, .least_items = 1, .most_items = MD_MAX_TYPES},
    {"box", KEY_REAL,
     .help = "lx, ly, lz and optionally the tilts xy, xz, yz. Replaces the box of a lattice or an XYZ file.",
     .least_items = 3, .most_items = 6},
    {"replicate", KEY_INTEGER,
     .help = "Copies of the start along each edge of its box. A result or an XYZ file with a topology must have the "
             "copies already.",
     .range = BETWEEN(1, MD_MAX_ATOMS), .least_items = 3, .most_items = 3},
    {"region", KEY_GROUP, .help = "Keep only the atoms in this region, as for a wire, a particle or a void.",
     .is_optional = true, .members = md_region_keys},
    {"vacuum", KEY_REAL, .help = "Fits each open axis of the box round the atoms, with this much space on both sides.",
     .derived = "for a lattice, two cutoffs and a twentieth of its size, or sigma before a wall; a file keeps its box",
     .range = POSITIVE},
    {"temperature", KEY_REAL, .help = "Draw velocities at this temperature. Otherwise adjust_velocities decides.",
     .default_edition = 2, .range = AT_LEAST(0)},
    {"adjust_velocities", KEY_CHOICE,
     .help = "Without a temperature: keep the start's velocities, take away their net momentum, or draw new ones.",
     .derived = "draw for Nose-Hoover from rest, and for copies of a thermal start; remove_drift for an earlier run's "
                "output; otherwise none",
     .formerly = "none", .choices = CHOICES("none", "remove_drift", "draw")},
    {"seed", KEY_INTEGER, .help = "For drawn velocities and types. It changes all later noise too.",
     .derived = "a checksum of a file's atoms, if their velocities are drawn; otherwise 1", .default_edition = 2,
     .range = AT_LEAST(0)},
    {0},
};

#define BONDED_GROUP(NAME, name, ...)                                                                                  \
    {#name, KEY_GROUP, .help = md_##name##_help, .is_optional = true, .members = md_##name##_keys},

static const Key md_keys[] = {
    {"units", KEY_CHOICE, .help = "The unit system, as LAMMPS defines it. An AMBER or GROMACS topology implies real.",
     .default_value = "lj", .choices = CHOICES("lj", "metal", "real")},
    {"atoms", KEY_GROUP, .help = "The start: a file or a lattice.", .is_required = true, .members = atoms_keys,
     .list_files = md_list_includes},
    {"dimensions", KEY_INTEGER, .help = "With 2, the atoms move in the xy plane.",
     .derived = "3, unless the lattice or an earlier run has 2", .range = BETWEEN(2, 3)},
    {"periodic", KEY_CHOICE, .help = "The axes that are periodic. An atom may not leave the box along the others.",
     .derived = "all, or those of an XYZ file or an earlier result", .choices = MD_AXIS_CHOICES, .most_items = 3},
    {"masses", KEY_REAL, .help = "The mass of each type. They override a file's.",
     .derived = "the file's, or 1 in lj units", .range = POSITIVE, .least_items = 1, .most_items = MD_MAX_TYPES},
    {"charges", KEY_REAL, .help = "The charge of each type. They override a file's.", .least_items = 1,
     .most_items = MD_MAX_TYPES},
    {"pair", KEY_GROUP, .help = "The pair potential.", .members = md_pair_keys},
    MD_STYLED_TERMS(BONDED_GROUP) // md.bond, md.angle and the like
    {"constraints", KEY_CHOICE, .help = "What is held rigid: nothing, water, or water and all bonds to hydrogen.",
     .derived = "h_bonds with an AMBER or GROMACS topology; water with md.rigid_water; otherwise none",
     .choices = CHOICES("none", "water", "h_bonds")},
    {"rigid_water", KEY_GROUP, .help = "Holds three-site waters rigid, and says what a data file does not.",
     .is_optional = true, .members = md_water_keys},
    {"hydrogen_mass", KEY_REAL,
     .help = "Gives each hydrogen outside water this mass, taken from its heavy atom. 3.024 allows steps of 4 fs.",
     .range = BETWEEN(1, 5)},
    {"integrator", KEY_CHOICE,
     .help = "The middle scheme takes the temperature and the pressure at half steps, and puts Langevin's noise there.",
     .derived = "middle with constraints = \"h_bonds\"; otherwise verlet", .formerly = "verlet", .default_edition = 3,
     .choices = CHOICES("verlet", "middle")},
    MD_PROTOCOL_KEYS,
    MD_RESTRAINTS_KEY,
    {"coulomb", KEY_GROUP, .help = "Electrostatics, by smooth particle-mesh Ewald.", .is_optional = true,
     .members = md_coulomb_keys},
    {"groups", KEY_GROUP, .help = "Named sets of atoms, for the keys that act on some atoms only.", .is_optional = true,
     .members = md_group_keys, .most_items = MD_MAX_GROUPS},
    {"frozen", KEY_TEXT, .help = "The groups that stand still.", .most_items = MD_MAX_HELD_GROUPS},
    {"walls", KEY_GROUP, .help = "Walls across axes that are not periodic.", .is_optional = true,
     .members = md_wall_keys, .most_items = MD_MAX_WALLS},
    MD_DRIVING_KEYS,
    {"sample_volume", KEY_REAL,
     .help = "With deform: the volume of the material at the start, which the stress is divided by.",
     .derived = "the box's; for a lattice with an open axis, that of its atoms' cells", .range = POSITIVE},
    {"analysis", KEY_GROUP, .help = "What to measure as the run goes.", .is_optional = true,
     .members = md_analysis_keys},
    {"trajectory", KEY_GROUP,
     .help = "Frames hold the positions of these atoms, with molecules whole, in place of the default output.fields. "
             "An AMBER or GROMACS topology implies it.",
     .is_optional = true, .members = md_trajectory_keys},
    {"dt", KEY_REAL, .help = "The time step.",
     .derived = "0.005 in lj units, 0.001 in metal and 1 in real, or less for stiff bonds or fast collisions; with "
                "constraints = \"h_bonds\", 2 fs, or 4 fs if the hydrogens are heavy",
     .default_edition = 2, .range = POSITIVE},
    {"steps", KEY_INTEGER, .reach = REACH_END,
     .help = "The number of steps. 0 gives the forces and energies of the start.",
     .derived = "required, unless there are stages", .range = BETWEEN(0, MD_MAX_STEPS)},
    {"stages", KEY_GROUP,
     .help = "Stages that run one after another, in place of steps, thermostat, barostat and minimise.",
     .is_optional = true, .members = md_stage_keys, .least_items = 1, .most_items = MD_MAX_STAGES},
    {"reduction", KEY_CHOICE, .help = "How the GPU adds up forces and totals. auto is tree.", .default_value = "auto",
     .choices = CHOICES("auto", "tree", "atomic", "atomic_fixed")},
    {"skin", KEY_REAL,
     .help = "How far neighbour lists reach past the cutoff. It affects speed and rounding, never which pairs count.",
     .derived = "0.4 of the least sigma or its like; with charges, 0.16 of the cutoff, kept between half the least and "
                "half the largest sigma; for eam, 0.25 of the nearest neighbours' distance",
     .default_edition = 3, .range = AT_LEAST(0)},
    {"frozen_list", KEY_BOOL,
     .help =
         "Build the neighbour lists once and never again, as some published timings do. The status is then inexact.",
     .derived = "false"},
    {"lanes", KEY_INTEGER,
     .help = "GPU threads for each atom: a power of two. Clusters use at most 4, and always 4 with charges.",
     .derived = "by the number of atoms; 8 with charges", .range = BETWEEN(1, 32)},
    {0},
};

const Key md_schema = {"md", KEY_GROUP, .help = "Molecular dynamics of atoms and molecules.", .is_required = true,
                       .members = md_keys};

void md_require_key(const Setting *group, const char *name, Faults *faults) {
    FOR_EACH_CHILD(child, group) {
        if (child->key ? child->key == schema_member(group->key, name) : edit_distance(child->name, name) <= 2) return;
    }
    char type[400];
    describe_key_type(schema_member(group->key, name), type, sizeof type);
    setting_fault(faults, group, "\"%s\" is missing; add it as %s", name, type);
}

void md_refuse_key(const Setting *group, const char *name, const char *reason, Faults *faults) {
    if (setting_is_given(group, name)) setting_fault(faults, setting_find(group, name), "%s; remove it", reason);
}

int64_t md_integer_or(Arena *arena, Setting *group, const char *name, int64_t default_value) {
    const char *text = setting_find(group, name) ? NULL : arena_format(arena, "%" PRId64, default_value);
    if (text) setting_resolve(arena, group, name, text);
    return setting_integer(group, name);
}

static void check_box(const Setting *box, Faults *faults) {
    if (!box || !box->is_valid) return;
    const Setting *x = box->first, *y = x->next, *z = y->next;
    if (box->child_count % 3 != 0 || x->real <= 0 || y->real <= 0 || z->real <= 0) {
        setting_fault(faults, box, "must be three lengths above 0, or those and three tilts");
    }
}

static void check_atoms(const Setting *atoms, Faults *faults) {
    const bool has_file = setting_find(atoms, "file"), has_lattice = setting_find(atoms, "lattice");
    check_box(setting_find(atoms, "box"), faults);
    if (has_file && has_lattice) {
        setting_fault(faults, atoms, "has both \"file\" and \"lattice\"; remove one");
    } else if (has_file) {
        static const char *const lattice_keys[] = {"cells", "density", "spacing", "c_over_a", "fractions"};
        for (int k = 0; k < COUNT_OF(lattice_keys); k++)
            md_refuse_key(atoms, lattice_keys[k], "applies only to a lattice", faults);
    } else if (has_lattice) {
        md_refuse_key(atoms, "species", "applies only to an XYZ file", faults);
        md_refuse_key(atoms, "velocity_unit", "applies only to an XYZ file", faults);
        md_refuse_key(atoms, "style", "applies only to a LAMMPS data file", faults);
        md_refuse_key(atoms, "topology", "does not apply to a lattice", faults);
        if (setting_find(atoms, "lattice")->is_valid && setting_integer(atoms, "lattice") != LATTICE_HCP)
            md_refuse_key(atoms, "c_over_a", "applies only to hcp", faults);
        if (setting_find(atoms, "density")) md_refuse_key(atoms, "spacing", "says again what \"density\" says", faults);
    }
    if (!atoms->is_valid) return; // what seems missing may be a misspelt key, which has been reported
    if (!has_file && !has_lattice) setting_fault(faults, atoms, "needs \"file\" or \"lattice\"; add one");
    if (has_file || !has_lattice) return;
    if (!setting_find(atoms, "cells"))
        setting_fault(faults, atoms, "a lattice needs \"cells\", as in cells = [10, 10, 10]");
    if (!setting_find(atoms, "density") && !setting_find(atoms, "spacing")) {
        setting_fault(faults, atoms, "a lattice needs \"density\" or \"spacing\"; add one");
    }
}

void md_check(const Setting *group, Faults *faults) {
    const Setting *atoms = setting_find(group, "atoms"), *lanes = setting_find(group, "lanes");
    if (atoms && atoms->kind == VALUE_GROUP) check_atoms(atoms, faults);
    md_check_pairs(setting_find(group, "pair"), faults);
    md_check_stages(group, faults);
    if (lanes && lanes->is_valid && (lanes->integer & (lanes->integer - 1)) != 0) {
        setting_fault(faults, lanes, "must be 1, 2, 4, 8, 16 or 32");
    }
}
