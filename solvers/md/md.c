#include "solvers/md/analysis/analysis.h"
#include "solvers/md/formats/export.h"
#include "solvers/md/formats/molecule_export.h"
#include "solvers/md/parts.h"

static const Variant variants[REDUCTION_COUNT] = {
    [REDUCTION_TREE] = {.name = "tree", .is_deterministic = true},
    [REDUCTION_ATOMIC] = {.name = "atomic", .is_deterministic = false},
    [REDUCTION_ATOMIC_FIXED] = {.name = "atomic_fixed", .is_deterministic = true},
};

static const Export exports[] = {
    {.name = "lammps", .ending = ".data", .write = md_export_lammps, .check = md_check_lammps_can_hold},
    {.name = "xyz", .ending = ".xyz", .write = md_export_xyz},
    {.name = "rst7", .ending = ".rst7", .write = md_export_rst7, .check = md_check_has_names},
    {.name = "ncrst", .ending = ".ncrst", .write = md_export_ncrst, .check = md_check_has_names},
    {.name = "gro", .ending = ".gro", .write = md_export_gro, .check = md_check_has_names},
    {.name = "pdb", .ending = ".pdb", .write = md_export_pdb, .check = md_check_has_names},
    {.name = "dcd", .ending = ".dcd", .write_frames = md_export_dcd},
};

const Solver md_solver = {
    .schema = &md_schema,
    .layout = LAYOUT_H5MD,
    .has_precision = {true, true, true},
    .variants = variants,
    .variant_count = REDUCTION_COUNT,
    .check = md_check,
    .load = md_load,
    .refine = md_refine,
    .tuned = &md_analysis_stepper,
    .exports = exports,
    .export_count = COUNT_OF(exports),
};
