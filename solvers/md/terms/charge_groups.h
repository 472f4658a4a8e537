// How far the charges of a molecule cancel, which sets the errors of Ewald's sums.
#pragma once

#include "kernels/md/terms/mesh_plan.h"
#include "solvers/md/md.h"

// A group is an atom with the ends that are bonded to it, such as a water, a methyl or a carbonyl. The spectrum takes
// groups to be placed and turned at random. So it holds for a whole run, even if the start melts. The start's own Bragg
// peaks come on top. It is left as that of lone charges if memory is short.
ChargeSpectrum md_charge_spectrum(const MdProblem *md, const ChargeSums *sums, double cutoff);
