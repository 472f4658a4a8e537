// A stage's `deform`: stretching and shearing the box at set rates. docs/md-shapes.md has the equations.
#pragma once

#include "solvers/md/md.h"

// It needs the stage's steps and time step. `group` is NULL for a stage that does not deform.
void md_load_deformation(const Setting *group, const MdProblem *md, MdStage *stage, Faults *faults);

// What needs all the stages: md.sample_volume, restraints under shear, and a box that would get too thin.
void md_check_deformations(const Setting *md_group, MdProblem *md, Faults *faults);

// Whether any stage changes entry k of the edges, and whether any stage deforms at all.
bool md_ever_strains(const MdProblem *md, int k);
bool md_ever_deforms(const MdProblem *md);

// The engineering strain of entry k since the start, through all stages.
double md_strain_at(const MdProblem *md, int k, int64_t step);

// For a stage that begins with this box.
DeformationState md_begin_deformation(const MdStage *stage, const double origin[3], const double edges[TRIANGLE_SIZE]);
